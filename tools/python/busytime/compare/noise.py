"""How far the difference between two sets of runs can be trusted: Yuen's test on trimmed means.

It is a t-test with the fastest and the slowest fifth of the runs set aside, so one disturbed run in
five neither makes a change nor hides one. Five runs say little about one scope's noise, so the
scopes share what they show of it, as in Smyth's moderated t-test.
"""

import functools
import math
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

Sides = tuple[Sequence[float], Sequence[float]]

# Caps what the other scopes count for, in degrees of freedom: a few may be noisier than they.
MOST_SHARED_FREEDOM = 12
FEWEST_TO_SHARE = 5


class Noise(NamedTuple):
    variance: float  # of one run, over the square of the figure
    freedom: int


UNKNOWN = Noise(0, 0)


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


def _level(sides: Sides) -> float:
    return max(map(centre, sides)) or 1


def _noise(sides: Sides) -> Noise:
    squares, freedom = 0.0, 0
    for values in sides:
        kept = _kept(values)
        freedom += len(kept) - 1
        if kept[0] < kept[-1]:
            clamped = [min(max(value, kept[0]), kept[-1]) for value in values]
            mean = statistics.fmean(clamped)
            spread = math.fsum((value - mean) ** 2 for value in clamped)
            squares += spread * len(values) / len(kept)
    return Noise(squares / freedom / _level(sides) ** 2, freedom) if freedom else UNKNOWN


def typical(scopes: Iterable[Sides]) -> Noise:
    """The scopes' common noise. The more they differ in it, the less it counts."""
    known = [noise for noise in map(_noise, scopes) if noise.variance]
    if len(known) < FEWEST_TO_SHARE:
        return UNKNOWN
    # The logarithm of an estimated variance is about 1/freedom low, and has a variance of
    # 2/(freedom - 1) by chance alone. The rest is how much the scopes differ.
    logarithms = [math.log(noise.variance) + 1 / noise.freedom for noise in known]
    chance = statistics.fmean(2 / max(noise.freedom - 1, 0.4) for noise in known)
    unlike = max(statistics.variance(logarithms) - chance, 2 / MOST_SHARED_FREEDOM)
    freedom = min(round(2 / unlike), len(known) - 1)
    return Noise(math.exp(statistics.fmean(logarithms)), freedom)


def margin(
    before: Sequence[float], after: Sequence[float], confidence: float, shared: Noise = UNKNOWN
) -> float | None:
    """Half the confidence interval of the difference of the centres; None with one run per side."""
    sides = before, after
    own = _noise(sides)
    if own is UNKNOWN:
        return None
    freedom = own.freedom + shared.freedom
    variance = (own.variance * own.freedom + shared.variance * shared.freedom) / freedom
    error = variance * sum(1 / len(values) for values in sides)
    return critical_t(confidence, freedom) * math.sqrt(error) * _level(sides)
