"""The busy time of one call of a function."""

import contextlib
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ._engine import whole_number
from ._native import time_text
from ._results import Measurement
from ._scope import scope

FEWEST_CALLS = 5


@dataclass(frozen=True, repr=False)
class Benchmark:
    """The busy times of a function's calls, in seconds."""

    times: tuple[float, ...]
    """Of each call, in their order."""
    operations: int
    """The kernels, copies and memsets of the median call."""

    def quantile(self, share: float) -> float:
        """From 0 for the shortest call to 1 for the longest, with linear interpolation."""
        if not 0 <= share <= 1:
            raise ValueError(f"a quantile lies between 0 and 1, not at {share}")
        times = sorted(self.times)
        place = share * (len(times) - 1)
        below, above = times[math.floor(place)], times[math.ceil(place)]
        return below + (above - below) * (place % 1)

    @property
    def median(self) -> float:
        return self.quantile(0.5)

    @property
    def spread(self) -> float:
        """The interquartile range."""
        return self.quantile(0.75) - self.quantile(0.25)

    @property
    def min(self) -> float:
        return min(self.times)

    @property
    def max(self) -> float:
        return max(self.times)

    def __repr__(self) -> str:
        median, spread, least, most = (
            time_text(round(each * 1e9)) for each in (self.median, self.spread, self.min, self.max)
        )
        return (
            f"busy {median}, spread {spread}, min {least}, max {most}; "
            f"calls: {len(self.times)}, operations per call: {self.operations}"
        )


def _timed_call(function: Callable[[], object], name: str, all_threads: bool) -> Measurement:
    with scope(name, all_threads=all_threads) as call:
        function()
    result = call.result()
    if result.busy is None or not result.complete:
        raise RuntimeError(f"busytime.bench has no busy time: {result.reason}")
    return result


def _summary(calls: Sequence[tuple[float, int]]) -> Benchmark:
    if not any(operations for _, operations in calls):
        raise RuntimeError(
            "busytime.bench saw no GPU work: if the function launches from other threads, pass "
            "all_threads=True and let it wait for them"
        )
    return Benchmark(tuple(busy for busy, _ in calls), sorted(calls)[len(calls) // 2][1])


def bench(
    function: Callable[[], object],
    *,
    warmup: float = 0.025,
    duration: float = 0.1,
    calls: int | None = None,
    cold_l2: bool = False,
    all_threads: bool = False,
    name: str = "bench",
) -> Benchmark:
    """Calls `function` repeatedly, each time once the work of the last call has ended.

    One call compiles and loads, and more warm up for `warmup` seconds. Then it times `calls` calls,
    or as many as fit in `duration` seconds but at least 5. With `cold_l2`, the L2 cache is
    overwritten before each. The timed calls are also the row `name` of the report.

    Raises RuntimeError if busy time can't be measured, or the function launches nothing.
    """
    for argument, value in (("warmup", warmup), ("duration", duration)):
        if not 0 <= value < math.inf:
            raise ValueError(f"{argument} must be 0 or more seconds, not {value}")
    fewest = FEWEST_CALLS if calls is None else whole_number("calls", calls, 1)

    # A first call may take longer than a result waits, or do work that CUPTI does not record.
    with scope(f"{name} (warm-up)", all_threads=all_threads) as first:
        function()
    last = first.result()
    end = time.perf_counter() + warmup
    while time.perf_counter() < end:
        last = _timed_call(function, f"{name} (warm-up)", all_threads)

    timed: list[tuple[float, int]] = []
    with contextlib.ExitStack() as held:
        clearers = []
        if cold_l2:
            from ._cold_cache import cache_clearer

            clearers = [held.enter_context(cache_clearer(device.id)) for device in last.devices]
        end = time.perf_counter() + (duration if calls is None else 0)
        while len(timed) < fewest or time.perf_counter() < end:
            for clear in clearers:
                with scope(f"{name} (clearing L2)"):
                    clear()
            result = _timed_call(function, name, all_threads)
            timed.append((result.busy or 0.0, result.operations))
    return _summary(timed)
