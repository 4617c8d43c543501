"""Which changes fail the gate, and when it can't be applied."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from .changes import ScopeChange
from .markup import name, path_name
from .runs import UNSCOPED, Run
from .verdicts import Change
from .wording import label

DEFAULT_TOLERANCE = 0.02
WITHOUT_CUPTI = ("elapsed", "host", "time")
# Unlike a new driver, these are never the change under test, and can hide or feign any slowdown.
MUST_BE_EQUAL = ("GPU", "tracing of graphs")
MUST_BE_EQUAL_FOR_TIME = ("source", "timing of API calls")

Failure = tuple[ScopeChange, str]  # with the figure or count that failed


@dataclass
class Request:
    only: str | None = None  # the one figure to judge
    fail_over: float | None = None  # None for no gate
    fail_undecided: bool = False
    ignore_counts: bool = False
    scopes: list[str] = field(default_factory=list)

    @property
    def figures(self) -> list[str]:
        return [self.only] if self.only else ["busy", "time"]

    @property
    def figure(self) -> str:
        """The one that the table shows."""
        return self.figures[0]

    @property
    def tolerance(self) -> float:
        return DEFAULT_TOLERANCE if self.fail_over is None else self.fail_over


def is_worse(change: Change) -> bool:
    if change.verdict != "undecided":
        return change.is_decided and change.difference > 0
    # One run per side has no noise to plead.
    return change.is_far or (change.margin is None and change.difference > change.allowed)


def _has_moved_out_of_scopes(scope: ScopeChange, total: ScopeChange | None) -> bool:
    if scope.path != UNSCOPED or not total or "operations" not in scope.counts:
        return False
    return scope.counts["operations"].verdict == "more" != total.counts["operations"].verdict


def _is_queued_deeper(scope: ScopeChange, total: ScopeChange | None) -> bool:
    """Where a run gains by overlapping its calls, each waits longer for those before it."""
    overall = total.figures.get("time") if total else None
    time, queued = scope.figures["time"], scope.figures.get("gaps.dependency")
    if not overall or not queued:
        return False
    is_explained = time.difference - queued.difference <= time.allowed
    return is_explained and overall.difference < -overall.allowed


def failures(
    total: ScopeChange | None, scopes: list[ScopeChange], request: Request
) -> Iterator[Failure]:
    for scope in filter(None, [*scopes, total]):
        if not scope.is_compared or _has_moved_out_of_scopes(scope, total):
            continue
        for key in request.figures:
            change = scope.figures.get(key)
            if change and not (key == "time" and _is_queued_deeper(scope, total)):
                could_hide = change.difference + (change.margin or 0) > change.allowed
                is_strict = request.fail_undecided and key == request.figure
                if is_worse(change) or (is_strict and change.verdict == "undecided" and could_hide):
                    yield scope, key
        operations = scope.counts.get("operations")
        if operations and operations.verdict == "more" and not request.ignore_counts:
            yield scope, "operations"


def held_up(scopes: list[ScopeChange], request: Request) -> list[ScopeChange]:
    """Those that waited longer for another process, if a judged figure would hold that time."""
    if not {"time", "span", "gaps", "elapsed", "host"} & {*request.figures}:
        return []
    return [s for s in scopes if (wait := s.figures.get("other_process")) and is_worse(wait)]


def refusal(
    before: list[Run], after: list[Run], scopes: list[ScopeChange], request: Request
) -> str:
    """Empty if the gate can be applied. `scopes` include the total."""
    runs, figure = before + after, request.figure
    for run in runs:
        if run.flaw:
            return f"{name(run.file)} is incomplete: {name(run.flaw, 400)}"
        if run.untraced and figure not in WITHOUT_CUPTI:
            return f"{name(run.file)} has no {label(figure)}: {name(run.untraced, 400)}"
        if figure not in WITHOUT_CUPTI and not any(row.work for row in run.scopes.values()):
            return f"{name(run.file)} has no GPU work"
    for key in MUST_BE_EQUAL + (MUST_BE_EQUAL_FOR_TIME if "time" in request.figures else ()):
        if len({run.setting[key] for run in runs if key in run.setting}) > 1:
            return f"the runs differ in {key}"
    compared = [scope for scope in scopes if scope.is_compared]
    known = {"/".join(path) for scope in compared for path in (scope.path, scope.former or ())}
    for path in request.scopes:
        if path not in known:
            return f"only one side has the scope {name(path)}"
    for scope in compared:
        rows = [(run, run.scopes[scope.path]) for run in runs if scope.path in run.scopes]
        # A rare scope may have missed every traced turn, and then has neither calls nor figures.
        rows = [(run, row) for run, row in rows if row.calls or row.figures]
        lacking = [run for run, row in rows if figure not in row.figures]
        if 0 < len(lacking) < len(rows):
            return f"{name(lacking[0].file)} has no {label(figure)} of {path_name(scope.path)}"
    if not any(figure in scope.figures for scope in compared):
        return f"no scope has {label(figure)} on both sides"
    return ""
