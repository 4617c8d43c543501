"""How far the difference between two sets of runs can be trusted: Yuen's test on trimmed means.

It is Welch's t-test with the fastest and the slowest fifth of the runs set aside, so one disturbed
run in five neither makes a change nor hides one.
"""

import functools
import math
import statistics
from collections.abc import Sequence


def _within(angle: float, freedom: int) -> float:
    """P(|T| < tan(angle) * sqrt(freedom)) for Student's T, by its finite series in the cosine."""
    cosine = math.cos(angle)
    odd = freedom % 2
    term, series = cosine if odd else 1.0, 0.0
    for power in range(odd, freedom - 1, 2):
        series += term
        term *= cosine**2 * (power + 1) / (power + 2)
    series *= math.sin(angle)
    return (angle + series) * 2 / math.pi if odd else series


@functools.cache
def critical_t(confidence: float, freedom: int) -> float:
    """The t for which P(|T| < t) is `confidence`."""
    low, high = 0.0, math.pi / 2
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if _within(middle, freedom) < confidence else (low, middle)
    return math.tan(high) * math.sqrt(freedom)


def _kept(values: Sequence[float]) -> list[float]:
    cut = len(values) // 5
    return sorted(values)[cut : len(values) - cut]


def centre(values: Sequence[float]) -> float:
    kept = _kept(values)
    return kept[0] if kept[0] == kept[-1] else statistics.fmean(kept)


def _squared_error(values: Sequence[float]) -> tuple[float, int]:
    """Of the centre, and its degrees of freedom."""
    kept = _kept(values)
    clamped = [min(max(value, kept[0]), kept[-1]) for value in values]
    mean = kept[0] if kept[0] == kept[-1] else statistics.fmean(clamped)
    squares = math.fsum((value - mean) ** 2 for value in clamped)
    return squares / (len(kept) * (len(kept) - 1)), len(kept) - 1


def margin(before: Sequence[float], after: Sequence[float], confidence: float) -> float | None:
    """Half the confidence interval of the difference of the centres; None with one run per side."""
    few, many = sorted((before, after), key=len)
    if len(many) == 1:
        return None
    if len(few) == 1:  # the single run is taken to be as noisy as each of the others
        error, freedom = _squared_error(many)
        return critical_t(confidence, freedom) * math.sqrt(error * (1 + len(many)))
    sides = [_squared_error(before), _squared_error(after)]
    error = sum(part for part, _ in sides)
    if error == 0:
        return 0.0
    freedom = round(1 / sum((part / error) ** 2 / degrees for part, degrees in sides))
    return critical_t(confidence, freedom) * math.sqrt(error)
