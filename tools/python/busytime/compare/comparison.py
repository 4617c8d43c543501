"""A whole comparison: the scopes' changes, what makes it doubtful, and the gate."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field

from .changes import Change, ScopeChange, compare_scopes
from .headline import headline
from .names import name, path_name
from .runs import InputError, Run
from .wording import label, plural

DEFAULT_TOLERANCE = 0.02
CLOCK_TOLERANCE = 0.02
WITHOUT_CUPTI = ("elapsed", "host")


@dataclass
class Request:
    figure: str = "busy"
    fail_over: float | None = None  # None for no gate
    fail_undecided: bool = False
    ignore_counts: bool = False
    scopes: list[str] = field(default_factory=list)

    @property
    def tolerance(self) -> float:
        return DEFAULT_TOLERANCE if self.fail_over is None else self.fail_over


@dataclass
class Comparison:
    request: Request
    before: list[Run]
    after: list[Run]
    scopes: list[ScopeChange]
    headline: str
    warnings: list[str]
    refusal: str  # why the gate was not applied; empty if it was, or there is none
    failed: list[tuple[ScopeChange, str]]  # each with the figure or count that failed

    @property
    def gate(self) -> str | None:
        if self.request.fail_over is None:
            return None
        return "refused" if self.refusal else "failed" if self.failed else "passed"


def _settings_warnings(before: list[Run], after: list[Run]) -> Iterator[str]:
    def values(runs: list[Run], key: str) -> list[str]:
        return sorted({run.setting[key] for run in runs if key in run.setting})

    for key in dict.fromkeys(key for run in before + after for key in run.setting):
        if len(values(before + after, key)) > 1:
            old, new = (
                " and ".join(map(name, values(side, key))) or "unknown" for side in (before, after)
            )
            yield f"the runs differ in {key}: {old} before, {new} after"
    clocks = [[run.clock_hz for run in side if run.clock_hz] for side in (before, after)]
    if all(clocks):
        old_hz, new_hz = map(statistics.median, clocks)
        if abs(new_hz - old_hz) > CLOCK_TOLERANCE * old_hz:
            yield f"the SM clock differs: {old_hz / 1e6:.0f} MHz before, {new_hz / 1e6:.0f} after"


def _warnings(before: list[Run], after: list[Run], scopes: list[ScopeChange]) -> Iterator[str]:
    runs = before + after
    yield from _settings_warnings(before, after)
    if len(before) == len(after) == 1:
        yield "one run per side can't tell a change in time from noise; give folders of 5 runs"
    for run in runs:
        if run.flaw:
            yield f"{name(run.file)} is incomplete: {name(run.flaw, 400)}"
        elif run.untraced:
            yield f"{name(run.file)} has no busy time: {name(run.untraced, 400)}"
    for warning in dict.fromkeys(warning for run in runs for warning in run.warnings):
        yield f"a report warns: {name(warning, 400)}"
    both = [scope for scope in scopes if scope.presence == "both"]
    odd = {
        "missing from some runs": [s for s in both if any(s.path not in r.scopes for r in runs)],
        "called a different number of times": [s for s in both if s.calls[0] != s.calls[1]],
        "with calls that are open or partly measured": [
            s for s in both if any(s.path in r.scopes and r.scopes[s.path].cut_calls for r in runs)
        ],
        "whose energy or counters are estimates": [
            s
            for s in both
            if any(s.path in r.scopes and r.scopes[s.path].has_estimates for r in runs)
        ],
    }
    for what, found in odd.items():
        if found:
            yield f"{plural(len(found), 'scope')} {what}, such as {path_name(found[0].path)}"


def _refusal(runs: list[Run], scopes: list[ScopeChange], figure: str) -> str:
    for run in runs:
        if run.flaw:
            return f"{name(run.file)} is incomplete: {name(run.flaw, 400)}"
        if run.untraced and figure not in WITHOUT_CUPTI:
            return f"{name(run.file)} has no {label(figure)}: {name(run.untraced, 400)}"
    both = [scope for scope in scopes if scope.presence == "both"]
    for scope in both:
        rows = [(run, run.scopes[scope.path]) for run in runs if scope.path in run.scopes]
        lacking = [run for run, row in rows if figure not in row.figures]
        if 0 < len(lacking) < len(rows):
            return f"{name(lacking[0].file)} has no {label(figure)} of {path_name(scope.path)}"
    if not any(figure in scope.figures for scope in both):
        return f"no scope has {label(figure)} on both sides"
    return ""


def _fails(change: Change, request: Request) -> bool:
    allowed = request.tolerance * change.base
    if change.verdict != "undecided":
        return change.is_decided and change.difference > 0
    # One run per side has no noise to plead.
    if change.margin is None:
        return change.difference > allowed
    return request.fail_undecided and change.difference + change.margin > allowed


def _failures(scopes: list[ScopeChange], request: Request) -> Iterator[tuple[ScopeChange, str]]:
    for scope in scopes:
        change, operations = scope.figures.get(request.figure), scope.counts.get("operations")
        if scope.presence == "both" and change and _fails(change, request):
            yield scope, request.figure
        if operations and operations.verdict == "more" and not request.ignore_counts:
            yield scope, "operations"


def compare(before: list[Run], after: list[Run], request: Request) -> Comparison:
    known = {"/".join(path) for run in before + after for path in run.scopes}
    for path in request.scopes:
        if path not in known:
            raise InputError(f"--scope {path}: no report has that scope")
    scopes = compare_scopes(before, after, request.figure, request.tolerance, request.scopes)
    gated = request.fail_over is not None
    refusal = _refusal(before + after, scopes, request.figure) if gated else ""
    failed = list(_failures(scopes, request)) if gated and not refusal else []
    first_line = headline(scopes, request.figure, request.tolerance, failed)
    warnings = list(_warnings(before, after, scopes))
    return Comparison(request, before, after, scopes, first_line, warnings, refusal, failed)
