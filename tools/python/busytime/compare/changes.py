"""What changed in each scope, with a verdict."""

import statistics
from dataclasses import dataclass
from fractions import Fraction

from . import noise
from .runs import SHARES, TRAFFIC, Run, ScopePath, ScopeRun

CONFIDENCE = 0.95


@dataclass
class Change:
    """Of one figure per call."""

    before: float
    after: float
    margin: float | None  # of the difference; None if the noise is unknown
    base: float  # what the tolerance is a share of
    verdict: str

    @property
    def difference(self) -> float:
        return self.after - self.before

    @property
    def is_decided(self) -> bool:
        return self.verdict not in ("same", "undecided")


@dataclass
class WorkChange:
    """Of one kernel, or kind of copy, per call of its scope."""

    name: str
    label: str
    count: Change
    time: float  # the difference
    presence: str  # "came", "went" or "both"


@dataclass
class ScopeChange:
    path: ScopePath
    presence: str  # "came", "went" or "both"
    calls: tuple[float, float]  # per run
    figures: dict[str, Change]
    counts: dict[str, Change]
    work: list[WorkChange]  # the largest change in time first

    def per_run(self, change: Change) -> float:
        """What a change per call adds up to. A row without calls has its figures per run."""
        return change.difference * (self.calls[1] or self.calls[0] or 1)


@dataclass
class Rules:
    tolerance: float
    confidence: float
    trusted: bool  # no verdict rests on an incomplete report


def judge(
    before: list[float], after: list[float], rules: Rules, base: float | None = None
) -> Change:
    old, new = noise.centre(before), noise.centre(after)
    base = old if base is None else base
    margin = noise.margin(before, after, rules.confidence)
    size, allowed = abs(new - old), rules.tolerance * base
    if not rules.trusted:
        verdict = "undecided"
    elif margin is None:
        verdict = "same" if size == 0 else "undecided"
    elif size > max(margin, allowed):
        verdict = "slower" if new > old else "faster"
    else:
        verdict = "same" if size + margin <= allowed else "undecided"
    return Change(old, new, margin, base, verdict)


def judge_count(before: list[Fraction], after: list[Fraction], exact: bool, rules: Rules) -> Change:
    """A count has changed if every run of one side has more than every run of the other.

    Unless all runs made the same whole calls, one-time work is spread over different numbers of
    them, and only half an operation per call is a change.
    """
    least = 0 if exact else Fraction(1, 2)
    if not rules.trusted:
        verdict = "undecided"
    elif min(after) - max(before) > least:
        verdict = "more"
    elif min(before) - max(after) > least:
        verdict = "fewer"
    else:
        verdict = "same" if len({*before, *after}) == 1 else "undecided"
    old, new = float(statistics.median(before)), float(statistics.median(after))
    return Change(old, new, None, old, verdict)


def _figures(before: list[ScopeRun], after: list[ScopeRun], rules: Rules) -> dict[str, Change]:
    changes: dict[str, Change] = {}
    for key in before[0].figures:
        if any(key not in run.figures for run in before + after):
            continue
        # Gaps are often next to nothing, so they are weighed against the span that they are in.
        span = changes.get("span") if key.startswith("gaps") else None
        old, new = ([run.figures[key] for run in side] for side in (before, after))
        change = changes[key] = judge(old, new, rules, span.before if span else None)
        if change.is_decided and key in ("energy", *TRAFFIC, *SHARES):
            change.verdict = "more" if change.difference > 0 else "less"
    return changes


def _work(
    before: list[ScopeRun], after: list[ScopeRun], exact: bool, rules: Rules
) -> list[WorkChange]:
    changes = []
    labels = {key: work.label for run in before + after for key, work in run.work.items()}
    for key, label in labels.items():
        sides = [[run.work.get(key) for run in side] for side in (before, after)]
        old, new = ([work.count if work else Fraction() for work in side] for side in sides)
        times = [noise.centre([work.time if work else 0 for work in side]) for side in sides]
        presence = "came" if not any(old) and all(new) else "both"
        presence = "went" if not any(new) and all(old) else presence
        count = judge_count(old, new, exact, rules)
        changes.append(WorkChange(key, label, count, times[1] - times[0], presence))
    return sorted(changes, key=lambda change: -abs(change.time))


def _scope(
    path: ScopePath, before: list[ScopeRun], after: list[ScopeRun], rules: Rules
) -> ScopeChange:
    old, new = (statistics.median([run.calls for run in side] or [0]) for side in (before, after))
    if not before or not after:
        times = [run.figures["busy"] for run in before + after if "busy" in run.figures]
        figures = {}
        if times:
            ends = (0.0, noise.centre(times)) if after else (noise.centre(times), 0.0)
            figures["busy"] = Change(*ends, None, ends[0], "undecided")
        return ScopeChange(path, "came" if after else "went", (old, new), figures, {}, [])
    runs = before + after
    exact = len({run.calls for run in runs}) == 1 and not any(run.cut_calls for run in runs)
    counts: dict[str, Change] = {}
    work: list[WorkChange] = []
    if all(run.counts for run in runs):
        for key in runs[0].counts:
            earlier, later = ([run.counts[key] for run in side] for side in (before, after))
            counts[key] = judge_count(earlier, later, exact, rules)
        work = _work(before, after, exact, rules)
    return ScopeChange(path, "both", (old, new), _figures(before, after, rules), counts, work)


def _in_tree_order(runs: list[Run]) -> list[ScopePath]:
    order: dict[ScopePath, int] = {}
    for run in runs:
        for path in run.scopes:
            order.setdefault(path, len(order))
    return sorted(order, key=lambda path: [order.get(path[: n + 1], 0) for n in range(len(path))])


def compare_scopes(
    before: list[Run], after: list[Run], figure: str, tolerance: float, chosen: list[str]
) -> list[ScopeChange]:
    """Of the `chosen` paths and what is inside them, or of all."""
    runs = after + before
    paths = [
        path
        for path in _in_tree_order(runs)
        if not chosen or any("/".join(path[: n + 1]) in chosen for n in range(len(path)))
    ]
    tested = sum(
        any(path in run.scopes and run.scopes[path].figures.get(figure) for run in runs)
        for path in paths
    )
    # Bonferroni's correction: the confidence holds for all the scopes together.
    confidence = 1 - (1 - CONFIDENCE) / max(tested, 1)
    rules = Rules(tolerance, confidence, trusted=not any(run.flaw for run in runs))

    def of(side: list[Run], path: ScopePath) -> list[ScopeRun]:
        return [run.scopes[path] for run in side if path in run.scopes]

    return [_scope(path, of(before, path), of(after, path), rules) for path in paths]
