"""A benchmark: the cost of an empty scope, beside its rivals', and `bench` beside `do_bench`.

Each needs a process of its own, as CUPTI serves one client. Run `nvtx` under Nsight Systems.
"""

import argparse
import statistics
import timeit
from typing import Any

CALLS = 20_000


def show(statement: str, **names: Any) -> None:
    times = [
        1e9 / CALLS * t for t in timeit.repeat(statement, number=CALLS, repeat=9, globals=names)
    ]
    print(f"{statistics.median(times):6.0f} ns ({min(times):.0f} to {max(times):.0f})  {statement}")


def scope() -> None:
    import busytime

    busytime.start()
    show("with busytime.scope('empty'): pass", busytime=busytime)
    show("with busytime.scope('empty') as call: pass", busytime=busytime)
    show("with reused: pass", reused=busytime.scope("empty"))
    show("decorated()", decorated=busytime.scope("empty")(lambda: None))
    print(busytime.collect())


def scope_with_pytorch() -> None:
    import torch

    torch.ones(1, device="cuda")
    scope()


def record_function() -> None:
    import torch

    with torch.profiler.profile():
        show("with torch.profiler.record_function('empty'): pass", torch=torch)


def nvtx() -> None:
    import nvtx

    show("with nvtx.annotate('empty'): pass", nvtx=nvtx)


def bench() -> None:
    import busytime
    import torch
    from triton.testing import do_bench
    from triton_spin import spin

    length = torch.zeros(1, dtype=torch.int64, device="cuda")

    def launch() -> None:
        spin[(1,)](length, 5000)

    print(f"do_bench: {do_bench(launch, return_mode='median') * 1000:.2f} us")
    print(f"bench: {busytime.bench(launch)}")
    print(f"bench with a cold L2: {busytime.bench(launch, cold_l2=True)}")
    print(f"the kernel's own clock: {length.item() / 1000:.2f} us")


if __name__ == "__main__":
    cases = {f.__name__: f for f in (scope, scope_with_pytorch, record_function, nvtx, bench)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=cases)
    cases[parser.parse_args().case]()
