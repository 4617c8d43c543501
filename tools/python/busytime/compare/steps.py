"""Programs without scopes are compared per step, where their reports have found the same step.

The rows "(step)" and "(warm-up)" hold work that other rows hold too. So a run is judged either by
them or by the others, and never by both.
"""

import statistics
from dataclasses import replace
from fractions import Fraction

from .figures import ScopeRun, Work
from .runs import STEP, UNSCOPED, Run, ScopePath

WARM_UP = ("(warm-up)",)
SLOW_STEPS = (*WARM_UP, *STEP)
VIEWS = (STEP, WARM_UP, SLOW_STEPS)
NOTHING = ScopeRun(0, {})


def _count(run: Run) -> int:
    return run.scopes[STEP].calls + run.scopes.get(SLOW_STEPS, NOTHING).calls


def have_same_step(before: list[Run], after: list[Run]) -> bool:
    """Fusing a loop's launches, or capturing it in a graph, makes another unit the step."""
    if not all(STEP in run.scopes and run.scopes[STEP].work for run in before + after):
        return False
    usual = before[0].scopes[STEP].work
    main = max(usual, key=lambda key: usual[key].time)
    count = statistics.median(map(_count, before))

    def is_same(run: Run) -> bool:
        if abs(_count(run) - count) <= min(2, count / 4):
            return True
        own = run.scopes[STEP].work.get(main)
        if not own or not 0.8 <= own.count / usual[main].count <= 1.25:
            return False
        return own.shapes == usual[main].shapes or bool(own.shapes & usual[main].shapes)

    return all(map(is_same, before + after))


def without_steps(run: Run) -> Run:
    """The whole run. Its account began after the warm-up, which is put back."""
    total = dict(run.total)
    if (warm_up := run.scopes.get(WARM_UP)) and "span" in total:
        for key, part in ("span", "span"), ("time", "span"), ("gaps", "gaps"):
            total[key] += warm_up.figures.get(part, 0)
    scopes = {path: row for path, row in run.scopes.items() if path not in VIEWS}
    return replace(run, total=total, scopes=scopes)


def _outside_steps(run: Run) -> ScopeRun:
    """What ran after the warm-up, but in no step."""
    sums: dict[str, Work] = {}
    for path, row in run.scopes.items():
        times = (row.calls or 1) * (-1 if path in VIEWS else 1)
        for key, each in row.work.items() if len(path) == 1 else ():
            part = sums.setdefault(key, Work(each.label, shapes=each.shapes))
            part.count += each.count * times
            part.time += each.time * times
    work = {key: each for key, each in sums.items() if each.count > 0}
    operations = sum((each.count for each in work.values()), Fraction())
    busy = sum(each.time for each in work.values())
    return ScopeRun(0, {"busy": busy}, {"operations": operations}, work)


def in_parts(run: Run) -> Run:
    """The steps and the other work after the warm-up, which make up the total.

    The total has no time of its own: the steps' time holds what lies between them.
    """
    steps, rest = run.scopes[STEP], _outside_steps(run)
    busy = steps.figures["busy"] * steps.calls + rest.figures["busy"]
    return replace(run, total={"busy": busy}, scopes={STEP: steps, UNSCOPED: rest})


def per_step(run: Run) -> Run:
    """The steps, and libraries' ranges. Those hold the warm-up, so only their work is judged."""
    scopes: dict[ScopePath, ScopeRun] = {STEP: run.scopes[STEP]}
    for path, row in run.scopes.items():
        if path not in (*VIEWS, UNSCOPED):
            figures = {key: time for key, time in row.figures.items() if key in ("busy", "median")}
            scopes[path] = replace(row, figures=figures)
    return replace(run, scopes=scopes)
