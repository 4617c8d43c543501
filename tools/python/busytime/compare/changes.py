"""What changed in each scope and in the whole run."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from fractions import Fraction

from . import noise, steps
from .doubts import Doubt, Rows, calls_of, doubts_of, values_of
from .figures import SHARES, TRAFFIC, ScopeRun
from .lengths import at_common_length
from .renames import former_paths
from .runs import TOTAL, UNSCOPED, Run, ScopePath
from .verdicts import FAR, Allowance, Change, Rules, judge, judge_count

CONFIDENCE = 0.95
# A call's time moves by a launch's latency with nothing changed.
LEAST_TIME_NS = 5000
LEAST_TIME_OF_ONE_RUN_NS = 20_000
WAITING = ("time", "other_process")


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
    counts: dict[str, Change] = field(default_factory=dict)
    work: list[WorkChange] = field(default_factory=list)  # the largest change in time first
    former: ScopePath | None = None  # of a scope that came: the one that it is compared with

    @property
    def is_compared(self) -> bool:
        return self.presence == "both" or self.former is not None

    def change_of(self, key: str) -> Change | None:
        return self.figures.get(key) or self.counts.get(key)

    def per_run(self, change: Change) -> float:
        """What a change per call adds up to. A row without calls has its figures per run."""
        return change.difference * (self.calls[1] or self.calls[0] or 1)


def _figures(rows: Rows, rules: Rules, doubt: Doubt) -> dict[str, Change]:
    changes: dict[str, Change] = {}
    for key in sorted(rows[0][0].figures, key=lambda key: key not in ("busy", "span", "time")):
        if not (sides := values_of(rows, key)):
            continue
        # Waits are often next to nothing, so they are weighed against the time that they are in.
        within = "span" if key.startswith("gaps") else "time"
        is_part = key.startswith(("gaps", "delay", "idle", "other_process")) and within in changes
        base = changes[within].before if is_part else noise.centre(sides[0])
        allowance = Allowance(base, bias=doubt.bias.get(key, 0), is_waiting=key in WAITING)
        if key in WAITING:
            allowance.least = LEAST_TIME_NS * doubt.least
        if key == "time" and len(rows[0]) == len(rows[1]) == 1:
            # No second run shows how much the host's part varies.
            waiting = base - (changes["busy"].before if "busy" in changes else 0)
            share = FAR * waiting + rules.tolerance * (base - waiting)
            allowance.least = max(LEAST_TIME_OF_ONE_RUN_NS * doubt.least, share)
        change = changes[key] = judge(key, sides, rules, allowance)
        if change.is_decided and key in ("energy", *TRAFFIC, *SHARES):
            change.verdict = "more" if change.difference > 0 else "less"
    return changes


def _work(rows: Rows, least: float, rules: Rules) -> list[WorkChange]:
    changes = []
    labels = {key: work.label for side in rows for run in side for key, work in run.work.items()}
    for key, label in labels.items():
        sides = [[run.work.get(key) for run in side] for side in rows]
        old, new = ([work.count if work else Fraction() for work in side] for side in sides)
        times = [noise.centre([work.time if work else 0 for work in side]) for side in sides]
        presence = "came" if not any(old) and all(new) else "both"
        presence = "went" if not any(new) and all(old) else presence
        count = judge_count(old, new, least, rules)
        changes.append(WorkChange(key, label, count, times[1] - times[0], presence))
    return sorted(changes, key=lambda change: -abs(change.time))


def _scope(path: ScopePath, rows: Rows, rules: Rules, doubt: Doubt) -> ScopeChange:
    before, after = rows
    runs = before + after
    if not before or not after:
        times = [run.figures["busy"] for run in runs if "busy" in run.figures]
        figures = {}
        if times:
            ends = (0.0, noise.centre(times)) if after else (noise.centre(times), 0.0)
            figures["busy"] = Change(*ends)
        return ScopeChange(path, "came" if after else "went", calls_of(rows), figures)
    counts = {}
    for key in runs[0].counts:
        if all(key in run.counts for run in runs):
            earlier, later = ([run.counts[key] for run in side] for side in rows)
            counts[key] = judge_count(earlier, later, doubt.operations, rules)
    work = _work(rows, doubt.operations, rules) if counts else []
    return ScopeChange(path, "both", calls_of(rows), _figures(rows, rules, doubt), counts, work)


def _in_tree_order(runs: list[Run]) -> list[ScopePath]:
    paths = dict.fromkeys(path for run in runs for path in run.scopes)
    order = {path: place for place, path in enumerate(paths)}
    return sorted(order, key=lambda path: [order.get(path[: n + 1], 0) for n in range(len(path))])


def _rules(scopes: Collection[Rows], figures: list[str], tolerance: float, trusted: bool) -> Rules:
    tested = {
        key: [sides for rows in scopes if (sides := values_of(rows, key)) and any(map(any, sides))]
        for key in figures
    }
    # Bonferroni's correction: the confidence holds for all the scopes together.
    confidence = 1 - (1 - CONFIDENCE) / max(1, *map(len, tested.values()))
    typical = {key: noise.typical(sides) for key, sides in tested.items()}
    return Rules(tolerance, confidence, trusted, typical)


def compare_scopes(
    before: list[Run], after: list[Run], figures: list[str], tolerance: float, chosen: list[str]
) -> tuple[ScopeChange | None, list[ScopeChange], bool]:
    """The total, unless paths are `chosen`; the scopes; and whether runs had to be scaled."""
    sides = before, after
    if steps.have_same_step(before, after):
        before, after = (list(map(steps.per_step, side)) for side in sides)
        parts = [list(map(steps.in_parts, side)) for side in sides]
    else:
        before, after = parts = [list(map(steps.without_steps, side)) for side in sides]
    former = former_paths(before, after)
    scaled = at_common_length(parts[0], parts[1], former)
    runs = [
        replace(run, scopes=run.scopes | {UNSCOPED: each.unscoped})
        if UNSCOPED in run.scopes
        else run
        for run, each in zip(before + after, scaled)
    ]
    before, after = runs[: len(before)], runs[len(before) :]

    def is_chosen(path: ScopePath) -> bool:
        return not chosen or any("/".join(path[: n + 1]) in chosen for n in range(len(path)))

    def of(side: list[Run], path: ScopePath) -> list[ScopeRun]:
        return [run.scopes[path] for run in side if path in run.scopes]

    rows = {
        path: (of(before, former.get(path, path)), of(after, path))
        for path in _in_tree_order(after + before)
        if is_chosen(path) or is_chosen(former.get(path, path))
    }
    is_scaled = any(each.factors != {1} for each in scaled)
    doubts = doubts_of(rows, any(run.sampled for run in runs), is_scaled)
    if not chosen:
        totals = [each.total for each in scaled]
        rows[TOTAL] = totals[: len(before)], totals[len(before) :]
    rules = _rules(rows.values(), figures, tolerance, not any(run.flaw for run in runs))
    changes = {path: _scope(path, both, rules, doubts[path]) for path, both in rows.items()}
    for path in former.keys() & changes.keys():
        changes[path].presence, changes[path].former = "came", former[path]
    return changes.pop(TOTAL, None), list(changes.values()), is_scaled
