"""A whole comparison: the scopes' changes, what makes it doubtful, and the gate."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass

from . import gate
from .changes import ScopeChange, compare_scopes
from .headline import headline
from .markup import name, path_name
from .runs import STEP, InputError, Run
from .steps import have_same_step
from .wording import plural

CLOCK_TOLERANCE = 0.02


@dataclass
class Comparison:
    request: gate.Request
    before: list[Run]
    after: list[Run]
    total: ScopeChange | None  # None if scopes were chosen
    scopes: list[ScopeChange]
    headline: str
    warnings: list[str]
    refusal: str  # why the gate was not applied; empty if it was, or there is none
    failed: list[gate.Failure]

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
    if any(STEP in run.scopes for run in runs) and not have_same_step(before, after):
        yield "the runs do not have the same step, so they are compared whole, warm-up included"
    for run in runs:
        if run.flaw:
            yield f"{name(run.file)} is incomplete: {name(run.flaw, 400)}"
        elif run.untraced:
            yield f"{name(run.file)} has no busy time: {name(run.untraced, 400)}"
    for warning in dict.fromkeys(warning for run in runs for warning in run.warnings):
        yield f"a report warns: {name(warning, 400)}"
    both = [scope for scope in scopes if scope.presence == "both"]
    rows = {s.path: [run.scopes[s.path] for run in runs if s.path in run.scopes] for s in both}
    odd = {
        "missing from some runs": [s for s in both if len(rows[s.path]) < len(runs)],
        "called a different number of times": [
            s for s in both if s.calls[0] != s.calls[1] and s.path != STEP
        ],
        "with calls that are open or partly measured": [
            s for s in both if any(row.cut_calls for row in rows[s.path])
        ],
        "whose energy or counters are estimates": [
            s for s in both if any(row.has_estimates for row in rows[s.path])
        ],
    }
    for what, found in odd.items():
        if found:
            yield f"{plural(len(found), 'scope')} {what}, such as {path_name(found[0].path)}"


def compare(before: list[Run], after: list[Run], request: gate.Request) -> Comparison:
    known = {"/".join(path) for run in before + after for path in run.scopes}
    for path in request.scopes:
        if path not in known:
            raise InputError(f"--scope {path}: no report has that scope")
    total, scopes, is_scaled = compare_scopes(
        before, after, request.figures, request.tolerance, request.scopes
    )
    rows = [*scopes, total] if total else scopes
    trusted = not any(run.flaw for run in before + after)
    worse = list(gate.failures(total, scopes, request)) if trusted else []
    held_up = gate.held_up(rows, request) if trusted else []
    warnings = list(_warnings(before, after, scopes))
    if is_scaled and total:
        warnings.append("the runs differ in length, so totals are scaled to that of those before")
    if held_up:
        warnings.append(f"another process had the GPU, and held up {path_name(held_up[0].path)}")
    refusal = ""
    if request.fail_over is not None:
        refusal = gate.refusal(before, after, rows, request)
        if held_up and not worse and not refusal:
            refusal = "the slowdown is time in which the GPU ran another process; run again"
    failed = worse if request.fail_over is not None and not refusal else []
    first_line = headline(rows, request, worse, held_up)
    return Comparison(request, before, after, total, scopes, first_line, warnings, refusal, failed)
