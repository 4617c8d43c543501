"""Programs that use torch.profiler or JAX's profiler beside busytime. Each needs its own process.

Usage: beside_profilers.py PROGRAM
"""

import json
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

NODES = 10


def row_of(path: str) -> Any:
    import busytime

    report = busytime.collect()
    assert report.source == "cupti" and report.complete, report
    return report.find(path)


def operations(path: str) -> int:
    return int(row_of(path).operations)


def kernels_of(profile: Any) -> tuple[list[Any], list[Any]]:
    with tempfile.NamedTemporaryFile(suffix=".json") as file:
        profile.export_chrome_trace(file.name)
        events = json.loads(Path(file.name).read_bytes())["traceEvents"]
    return [each for each in events if each.get("cat") == "kernel"], events


class Steps:
    """Plain kernels, one of a millisecond or so, and a graph."""

    def __init__(self) -> None:
        import torch

        self.torch = torch
        self.values = torch.zeros(1000, device="cuda").add_(0).mul_(1)
        torch.cuda._sleep(1)
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph):
            for _ in range(NODES):
                self.values.mul_(1)
        torch.cuda.synchronize()

    def __call__(self, additions: int = 49) -> int:
        for _ in range(additions):
            self.values.add_(1)
        self.torch.cuda._sleep(2_000_000)
        self.graph.replay()
        self.torch.cuda.synchronize()
        return additions + 1 + NODES

    def check(self, profile: Any, count: int) -> float:
        """Returns the long kernel's time in seconds."""
        kernels, events = kernels_of(profile)
        assert len(kernels) == count, len(kernels)
        operators = {e["args"]["External id"] for e in events if e.get("name") == "aten::add_"}
        tied = sum(each["args"].get("External id") in operators for each in kernels)
        assert tied == count - 1 - NODES, tied
        calls = {e["args"]["correlation"]: e for e in events if e.get("cat") == "cuda_runtime"}
        assert all(calls[each["args"]["correlation"]]["ts"] < each["ts"] + 20 for each in kernels)
        (long,) = (each["dur"] for each in kernels if "spin_kernel" in each["name"])
        return float(long / 1e6)


def repeatedly() -> None:
    import busytime
    import torch

    steps = Steps()
    for additions in (49, 30_000, 49):
        busytime.reset()
        with busytime.scope("before"):
            steps()
        with torch.profiler.profile() as profile:
            with busytime.scope("inside") as inside:
                count = steps(additions)
            assert inside.result().operations == count
        with busytime.scope("after"):
            steps()
        assert [operations(path) for path in ("before", "inside", "after")] == [60, count, 60]
        row = row_of("inside")
        (ours,) = (each.sum for each in row.kernels if "spin_kernel" in each.name)
        assert abs(steps.check(profile, count) / ours - 1) < 0.002


def torch_first() -> None:
    import torch

    torch.zeros(1, device="cuda")
    repeatedly()


def profile_first() -> None:
    """CUPTI may be finalised between a profile and the reading of its results."""
    import busytime
    import torch

    steps = Steps()
    profiles = []
    for _ in range(3):
        with torch.profiler.profile() as profile:
            count = steps()
        profiles.append(profile)
        for _ in range(20):
            steps()
    with torch.profiler.profile() as profile, busytime.scope("first"):
        steps()
    assert operations("first") == count
    for each in [*profiles, profile]:
        steps.check(each, count)


def scheduled() -> None:
    """With warm-up steps, a switch in the middle, and the records of synchronisation."""
    import busytime
    import torch

    steps = Steps()
    counts: list[int] = []
    with torch.profiler.profile(
        schedule=torch.profiler.schedule(wait=1, warmup=1, active=2, repeat=2),
        on_trace_ready=lambda done: counts.append(len(kernels_of(done)[0])),
        experimental_config=torch.profiler._ExperimentalConfig(enable_cuda_sync_events=True),
    ) as profile:
        for _ in range(8):
            with busytime.scope("step"):
                steps()
            profile.step()
    with torch.profiler.profile() as profile:
        for is_on in (False, True, False):
            with busytime.scope("step"):
                steps()
            profile.toggle_collection_dynamic(is_on, [torch.profiler.ProfilerActivity.CUDA])
    assert [*counts, len(kernels_of(profile)[0])] == [120, 120, 120], counts
    assert operations("step") == 11 * 60


def threads() -> None:
    """Profiles begin and end while other threads have work in flight."""
    import busytime
    import torch

    steps, has_ended = Steps(), threading.Event()
    counts: list[int] = []

    def launch() -> None:
        with torch.cuda.stream(torch.cuda.Stream()):
            values, count = torch.ones(10, device="cuda"), 0
            while not has_ended.is_set():
                with busytime.scope("other"):
                    values.sub_(1)
                count += 1
        counts.append(count)

    others = [threading.Thread(target=launch, daemon=True) for _ in range(3)]
    for each in others:
        each.start()
    for _ in range(10):
        with torch.profiler.profile() as profile, busytime.scope("step"):
            steps()
        seen = sum("MulFunctor" in each["name"] for each in kernels_of(profile)[0])
        assert seen == NODES, seen
    has_ended.set()
    for each in others:
        each.join()
    assert (operations("step"), operations("other")) == (600, sum(counts))


def jax_kernels(work: Callable[[], object]) -> list[Any]:
    import jax

    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder):
            work()
        (path,) = Path(folder).rglob("*.xplane.pb")
        planes = jax.profiler.ProfileData.from_file(str(path)).planes
        lines = [line for plane in planes if "GPU" in plane.name for line in plane.lines]
        return [event for line in lines if "Stream" in line.name for event in line.events]


def jax_repeatedly() -> None:
    import busytime
    import jax

    step = jax.jit(lambda values: jax.numpy.sin(values + 1))
    values = step(jax.numpy.ones(1 << 24)).block_until_ready()

    def work(name: str = "inside") -> None:
        with busytime.scope(name):
            for _ in range(500):
                step(values).block_until_ready()

    for _ in range(3):
        busytime.reset()
        kernels = jax_kernels(work)
        work("after")
        assert (len(kernels), operations("inside"), operations("after")) == (500, 500, 500)
        assert all("hlo_op" in dict(each.stats) for each in kernels)
        theirs = sum(each.duration_ns for each in kernels) / 1e9
        assert abs(theirs / row_of("inside").sum - 1) < 0.002


PROGRAMS = [repeatedly, torch_first, profile_first, scheduled, threads, jax_repeatedly]

if __name__ == "__main__":
    {each.__name__: each for each in PROGRAMS}[sys.argv[1]]()
