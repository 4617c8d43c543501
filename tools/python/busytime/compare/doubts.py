"""How much of a difference needs no change in the program, and does not show as noise either."""

import math
import statistics
from dataclasses import dataclass, field

from . import noise
from .figures import ScopeRun
from .runs import STEP, TOTAL, UNSCOPED, ScopePath

Rows = tuple[list[ScopeRun], list[ScopeRun]]  # one scope, in the runs before and after

HALF = 0.5  # of an operation per call: less may be work that only some calls do
TIME_SLICE_NS = 5_000_000


@dataclass
class Doubt:
    bias: dict[str, float] = field(default_factory=dict)  # by figure
    operations: float = 0
    least: float = 1  # the share that applies of the least change in a call's time


def calls_of(rows: Rows) -> tuple[float, float]:
    old, new = (statistics.median([run.calls for run in side] or [0]) for side in rows)
    return old, new


def values_of(rows: Rows, key: str) -> noise.Sides | None:
    if not all(rows) or any(key not in run.figures for side in rows for run in side):
        return None
    return [run.figures[key] for run in rows[0]], [run.figures[key] for run in rows[1]]


def _of_calls(rows: Rows, sampled: bool) -> Doubt:
    """Work that is done once is spread over the calls, and a call that was cut counts as whole."""
    runs = rows[0] + rows[1]
    calls = {run.calls for run in runs}
    if not all(rows) or 0 in calls or (len(calls) == 1 and not any(r.cut_calls for r in runs)):
        return Doubt()
    old, new = calls_of(rows)
    spread = 1 / new - 1 / old
    cut = 0.0
    if sampled or len(calls) > 1:
        cut = max(r.cut_calls / n if (n := r.calls - r.cut_calls) > 0 else math.inf for r in runs)
    bias = {}
    for key in runs[0].figures:
        if sides := values_of(rows, key):
            before, after = map(noise.centre, sides)
            excess = min((run.excess[key] for run in runs if key in run.excess), default=0)
            once = excess * abs(spread) if spread * (after - before) > 0 else 0
            bias[key] = once + (cut * before if before else 0)
    totals = [{(key, work.count * run.calls) for key, work in run.work.items()} for run in runs]
    done_once = sum(count for _, count in set.intersection(*totals) if count < max(calls))
    operations = runs[0].counts.get("operations") or 1
    return Doubt(bias, HALF + done_once * abs(spread) + cut * operations)


def _of_scope(rows: Rows, sampled: bool) -> Doubt:
    doubt = _of_calls(rows, sampled)
    if len(rows[0]) == len(rows[1]) == 1 and (run := rows[1][0]).calls:
        # The host's scheduler may have held up one call, and no second run tells.
        held_up = min(run.excess.get("time", 0), TIME_SLICE_NS) / run.calls
        doubt.bias["time"] = doubt.bias.get("time", 0) + held_up
    return doubt


def _allow_for_ends(rows: Rows, steps: Doubt, total: Doubt) -> None:
    """The last step's host time ends early, and a part of a step may be left over."""
    old, new = calls_of(rows)
    step = rows[0][0]
    # The steps stand for the whole run, which a few microseconds in each can make much longer.
    steps.least = 1 / old
    for key in {"time", "host"} & step.figures.keys():
        steps.bias[key] = steps.bias.get(key, 0) + step.figures[key] * abs(1 / new - 1 / old)
    total.bias["busy"] = total.bias.get("busy", 0) + step.figures["busy"]
    total.operations += float(step.counts["operations"])


def doubts_of(
    rows: dict[ScopePath, Rows], sampled: bool, is_scaled: bool
) -> dict[ScopePath, Doubt]:
    """Of each scope, and of the total."""
    doubts = {path: _of_scope(sides, sampled) for path, sides in rows.items()}
    outermost = {path: calls_of(sides)[0] for path, sides in rows.items() if len(path) == 1}
    operations = math.inf if sampled else max([1, *outermost.values()]) * HALF if is_scaled else 0
    doubts[UNSCOPED], total = Doubt(operations=operations), Doubt(operations=operations)
    for path, calls in outermost.items():
        if calls:
            for key, bias in doubts[path].bias.items():
                total.bias[key] = total.bias.get(key, 0) + bias * calls
            total.operations += max(doubts[path].operations - HALF, 0) * calls
    if STEP in rows and all(rows[STEP]):
        _allow_for_ends(rows[STEP], doubts[STEP], total)
    return doubts | {TOTAL: total}
