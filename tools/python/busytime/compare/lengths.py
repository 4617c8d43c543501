"""Brings whole runs, and their work outside scopes, to the length of the runs before the change.

Those have no calls to divide by. Some of their work is done once and some in every round, so each
part is scaled by its own count, as far as the scopes' calls show that the run had more rounds.
"""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TypeVar

from .figures import ScopeRun, Work
from .runs import UNSCOPED, Run, ScopePath

Key = TypeVar("Key")
ONE = Fraction(1)
NO_WORK = ScopeRun(0, {"busy": 0})
# Windows cut rounds, so a sampled run's counts are only roughly in proportion.
SAMPLING_SLACK = Fraction(5, 4)


@dataclass
class Scaled:
    """One run, at the common length."""

    total: ScopeRun
    unscoped: ScopeRun
    factors: set[Fraction]  # by which its parts were divided


def _outermost(run: Run, former: dict[ScopePath, ScopePath]) -> dict[ScopePath, Work]:
    """With their calls as the count, and their time per run."""
    return {
        former.get(path, path): Work(
            path[0], Fraction(row.calls), row.figures.get("busy", 0) * (row.calls or 1)
        )
        for path, row in run.scopes.items()
        if len(path) == 1 and path != UNSCOPED
    }


def _usual(runs: list[dict[Key, Work]]) -> dict[Key, Work]:
    """The median run, of each part that every run has."""
    return {
        key: sorted((run[key] for run in runs), key=lambda part: part.count)[len(runs) // 2]
        for key in runs[0]
        if all(key in run and run[key].count for run in runs)
    }


def _ratios(parts: dict[Key, Work], usual: dict[Key, Work]) -> dict[Key, Fraction]:
    return {
        key: part.count / usual[key].count
        for key, part in parts.items()
        if key in usual and part.count
    }


def _rounds(usual: dict[Key, Work]) -> Fraction | None:
    """Of the main loop: the count of the repeated part that takes longest."""
    repeated = (part for part in usual.values() if part.count > 1)
    main = max(repeated, key=lambda part: part.time, default=None)
    return main.count if main else None


def _length(parts: dict[Key, Work], usual: dict[Key, Work]) -> Fraction | None:
    """The least that the main loop's parts agree on. None if there is no loop."""
    rounds = _rounds(usual)
    in_loop = (
        ratio
        for key, ratio in _ratios(parts, usual).items()
        if (usual[key].count >= rounds if rounds else ratio > 1)
    )
    return min(in_loop, key=lambda ratio: max(ratio, 1 / ratio), default=None)


def _length_without_scopes(work: dict[str, Work], usual: dict[str, Work]) -> Fraction:
    """A run is longer only if it repeats the same launches, and not if it splits or fuses them."""
    length = _length(work, usual) or ONE
    for key, ratio in _ratios(work, usual).items():
        growth = (work[key].time or 1) / (usual[key].time or 1)
        is_resized = (growth**2 - ratio) * (ratio - 1) < 0
        if ratio == length and (is_resized or work[key].shapes != usual[key].shapes):
            return ONE
    return length


def _within(ratio: float | Fraction, factors: Iterable[Fraction]) -> Fraction:
    return min(max(Fraction(ratio), min(factors)), max(factors))


def _unscoped(
    row: ScopeRun, usual: dict[str, Work], factors: set[Fraction], sampled: bool
) -> ScopeRun:
    if sampled:
        factors = factors | {min(factors) / SAMPLING_SLACK, max(factors) * SAMPLING_SLACK}
    ratios, work = _ratios(row.work, usual), {}
    for key, each in row.work.items():
        by_count = by_time = _within(ratios[key], factors) if key in ratios else max(factors)
        # Its count is partly fixed, and those launches may be of any length.
        if by_count not in factors and not sampled:
            by_time = _within(each.time / (usual[key].time or 1), factors)
        work[key] = replace(each, count=each.count / by_count, time=each.time / float(by_time))
    if work == row.work:
        return row
    share = sum(w.time for w in work.values()) / (sum(w.time for w in row.work.values()) or 1)
    figures = {key: time * share for key, time in row.figures.items() if key.endswith("busy")}
    operations = sum((each.count for each in work.values()), Fraction())
    return replace(row, figures=figures, counts={"operations": operations}, work=work)


def _times(
    total: dict[str, float], busy_share: float, usual: dict[str, float], factors: set[Fraction]
) -> dict[str, float]:
    """Idle time has no count, so it is scaled as far as that explains its difference."""
    idle = total.get("gaps", 0)
    factor = float(_within(idle / (usual["gaps"] or 1), factors))
    times = {
        key: time * busy_share if key == "busy" else time / factor for key, time in total.items()
    }
    if "span" in total:
        by_parts = (total["span"] - idle) * busy_share + times["gaps"]
        # Set-up on the GPU hides some of the host's time, and more of a shorter run's.
        in_one_piece = max(total["span"] / float(max(factors)), usual["span"])
        times["span"] = min(by_parts, in_one_piece) if max(factors) > 1 else by_parts
        times["time"] = max(times["span"] - times["other_process"], 0)
    return times


def _total(
    run: Run,
    parts: list[tuple[ScopeRun, Fraction]],
    unscoped: ScopeRun,
    usual: dict[str, float],
    factors: set[Fraction],
) -> ScopeRun:
    """`parts` are the outermost scopes, each with its calls at the common length."""

    def busy(rows: list[tuple[ScopeRun, Fraction]]) -> float:
        return sum(row.figures.get("busy", 0) * float(calls) for row, calls in rows)

    scaled = [*parts, (unscoped, ONE)]
    measured = [(row, Fraction(row.calls or 1)) for p, row in run.scopes.items() if len(p) == 1]
    share = busy(scaled) / busy(measured) if busy(measured) else 1
    figures = _times(run.total, share, usual, factors)
    work: dict[str, Work] = {}
    for row, calls in scaled:
        for key, each in row.work.items():
            sums = work.setdefault(key, Work(each.label))
            sums.count += each.count * calls
            sums.time += each.time * float(calls)
    operations = sum((row.counts.get("operations", 0) * n for row, n in scaled), Fraction())
    return ScopeRun(0, figures, {"operations": operations} if run.total else {}, work)


def at_common_length(
    before: list[Run], after: list[Run], former: dict[ScopePath, ScopePath]
) -> list[Scaled]:
    """The runs of `before`, and then those of `after`."""
    runs = before + after
    outermost = [_outermost(run, former) for run in runs]
    sides = outermost[: len(before)], outermost[len(before) :]
    usual = _usual(sides[0])
    usual_work = _usual([run.scopes.get(UNSCOPED, NO_WORK).work for run in before])
    usual_total = {
        key: statistics.median(run.total.get(key, 0) for run in before) for key in ("gaps", "span")
    }
    rounds = _rounds(usual) or _rounds(usual_work)
    sampled = any(run.sampled for run in runs)
    # A benchmark that runs for a given time makes more calls of what got faster. So more calls than
    # the run's length explains are more work only where repeated runs agree on their number.
    fixed = {
        path
        for path in usual
        if not sampled
        and all(len(side) > 1 and all(path in run for run in side) for side in sides)
        and all(len({run[path].count for run in side}) == 1 for side in sides)
    }

    def scale(run: Run, scopes: dict[ScopePath, Work]) -> Scaled:
        row = run.scopes.get(UNSCOPED, NO_WORK)
        length = _length(scopes, usual) or _length_without_scopes(row.work, usual_work)
        ratios = {
            path: _within(ratio, (ONE, length)) if path in fixed else ratio
            for path, ratio in _ratios(scopes, usual).items()
        }
        factors = {ONE, length, *ratios.values()}
        parts = [
            (part, (part.calls or 1) / ratios.get(former.get(path, path), max(ONE, length)))
            for path, part in run.scopes.items()
            if len(path) == 1 and path != UNSCOPED
        ]
        unscoped = _unscoped(row, usual_work, factors, sampled)
        # There is one pause fewer than there are rounds.
        pauses = {(length * rounds - 1) / (rounds - 1)} if rounds and length > 1 else set()
        total = _total(run, parts, unscoped, usual_total, factors | pauses)
        return Scaled(total, unscoped, factors)

    return list(map(scale, runs, outermost))
