"""Work of PyTorch and JAX. As a program, it prints torch.profiler's time per call in JSON."""

import ctypes
import importlib.util
import json
import statistics
import sys
import tempfile
from collections.abc import Callable

import torch

CALLS = 21
FILLING_NS = 5_000_000


def pytorch_work() -> Callable[[], object]:
    matrix = torch.ones(2048, 2048, device="cuda")
    return lambda: (matrix @ matrix).relu().softmax(0)


def jax_work() -> Callable[[], object]:
    import jax

    # No product of matrices, as each process would tune its own kernel for that.
    @jax.jit
    def iterate(values: jax.Array) -> jax.Array:
        for _ in range(16):
            values = jax.numpy.sin(values + 1)
        return values

    values = jax.numpy.ones(1 << 25)
    return lambda: iterate(values).block_until_ready()


WORK = {"torch": pytorch_work, "jax": jax_work}


def profile(work: Callable[[], object], kernels: ctypes.CDLL, crowded: bool) -> float:
    activities = [torch.profiler.ProfilerActivity.CUDA]
    with torch.profiler.profile(activities=activities) as profiler:
        for _ in range(CALLS):
            if crowded:
                kernels.fill_sms(FILLING_NS)
            work()
            kernels.synchronize()
    with tempfile.NamedTemporaryFile(suffix=".json") as file:
        profiler.export_chrome_trace(file.name)
        with open(file.name, encoding="utf-8") as written:
            events = json.load(written)["traceEvents"]
    times = [
        event["dur"] / 1e6
        for event in sorted(events, key=lambda event: event.get("ts", 0))
        if event.get("cat") in ("kernel", "gpu_memcpy", "gpu_memset")
        and "spin_kernel" not in event["name"]
    ]
    per_call, rest = divmod(len(times), CALLS)
    assert per_call > 0 and rest == 0, len(times)
    return statistics.median(sum(times[n : n + per_call]) for n in range(0, len(times), per_call))


def main() -> None:
    kernels = ctypes.CDLL(sys.argv[1])
    kernels.fill_sms(1000)
    times = {}
    for framework in filter(importlib.util.find_spec, WORK):
        work = WORK[framework]()
        work()
        kernels.synchronize()
        times[framework] = [profile(work, kernels, crowded) for crowded in (False, True)]
    print(json.dumps(times))


if __name__ == "__main__":
    main()
