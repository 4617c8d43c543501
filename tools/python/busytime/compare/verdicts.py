"""The verdict on one figure or count of one scope."""

import math
import statistics
from dataclasses import dataclass, field
from fractions import Fraction

from . import noise

# A change of this share that the noise leaves undecided does not pass.
FAR = 0.25


@dataclass
class Change:
    """Of one figure per call."""

    before: float
    after: float
    margin: float | None = None  # of the difference; None if the noise is unknown
    allowed: float = 0  # the tolerance, in the figure's unit
    verdict: str = "undecided"
    is_far: bool = False  # above the tolerance

    @property
    def difference(self) -> float:
        return self.after - self.before

    @property
    def is_decided(self) -> bool:
        return self.verdict not in ("same", "undecided")

    @property
    def is_large(self) -> bool:
        return abs(self.difference) > self.allowed


@dataclass
class Rules:
    tolerance: float
    confidence: float
    trusted: bool  # no verdict rests on an incomplete report
    typical: dict[str, noise.Noise] = field(default_factory=dict)  # by figure


@dataclass
class Allowance:
    """What a difference is held against, besides the noise."""

    base: float  # what the tolerance is a share of
    least: float = 0  # the tolerance is no less than this
    bias: float = 0  # what the runs' different lengths can explain
    is_waiting: bool = False  # so a busy machine can make any run far longer


def judge(key: str, sides: noise.Sides, rules: Rules, allowance: Allowance) -> Change:
    old, new = map(noise.centre, sides)
    margin = noise.margin(*sides, rules.confidence, rules.typical.get(key, noise.UNKNOWN))
    allowed = max(rules.tolerance * allowance.base, allowance.least)
    size = abs(new - old) - allowance.bias
    far = max(FAR * allowance.base, 2 * allowed)
    is_far = new > old and size > far
    is_agreed = True
    if allowance.is_waiting:
        # A disturbance only adds time, so even the fastest of the slower runs must be slower.
        faster, slower = sorted(sides, key=noise.centre)
        is_agreed = min(slower) - min(faster) - allowance.bias > allowed
        is_far = is_far and min(slower) - old - allowance.bias > far / 2
    if not rules.trusted or math.isinf(size):
        verdict = "undecided"
    elif margin is None:
        verdict = "same" if new == old else "undecided"
    elif size > max(margin, allowed) and is_agreed:
        verdict = "slower" if new > old else "faster"
    else:
        verdict = "same" if abs(new - old) + margin <= allowed else "undecided"
    return Change(old, new, margin, allowed + allowance.bias, verdict, is_far)


def judge_count(
    before: list[Fraction], after: list[Fraction], least: float, rules: Rules
) -> Change:
    """It has changed if every run of one side has `least` more than every run of the other."""
    if not rules.trusted:
        verdict = "undecided"
    elif min(after) - max(before) > least:
        verdict = "more"
    elif min(before) - max(after) > least:
        verdict = "fewer"
    else:
        verdict = "same" if len({*before, *after}) == 1 else "undecided"
    old, new = float(statistics.median(before)), float(statistics.median(after))
    return Change(old, new, None, least, verdict)
