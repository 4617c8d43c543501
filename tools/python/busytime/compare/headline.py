"""The first line: the scope, and the kernel or cause in it, that explain most of the change."""

from collections.abc import Callable

from .changes import Change, ScopeChange
from .names import path_name
from .wording import causes_text, from_to, label, per, plural, signed, work_text

Test = Callable[[Change], bool]
Lead = tuple[ScopeChange, str, Change]


def _change(scope: ScopeChange, key: str) -> Change | None:
    return scope.figures.get(key) or scope.counts.get(key)


def _largest(scopes: list[ScopeChange], keys: list[str], test: Test) -> Lead | None:
    leads = [
        (scope, key, change)
        for scope in scopes
        for key in keys
        if (change := _change(scope, key)) and test(change)
    ]
    return max(leads, key=lambda lead: abs(lead[0].per_run(lead[2])), default=None)


def _innermost(scopes: list[ScopeChange], lead: Lead) -> Lead:
    """Goes down the tree for as long as one child holds over half of the change."""
    scope, key, change = lead
    whole = scope.per_run(change)
    while whole != 0:
        children = [each for each in scopes if each.path[:-1] == lead[0].path]
        child = _largest(children, [key], lambda part: part.difference * whole > 0)
        if child is None or child[0].per_run(child[2]) / whole <= 0.5:
            break
        lead = child
    return lead


def _cause(scope: ScopeChange, key: str, change: Change) -> str:
    if key in ("operations", "bytes"):
        counted = [work for work in scope.work if work.count.is_decided][:2]
        return "; " + ", ".join(map(work_text, counted)) if counted else ""
    gaps, busy = scope.figures.get("gaps"), scope.figures.get("busy")
    in_gaps = gaps and busy and abs(gaps.difference) > abs(busy.difference)
    if key == "gaps" or (key in ("span", "elapsed") and in_gaps):
        return f"; gaps by cause: {causes}" if (causes := causes_text(scope)) else ""
    along = [work for work in scope.work if work.time * change.difference > 0]
    if not along or key in ("host", "energy"):
        return ""
    share = "most of it" if along[0].time / change.difference > 0.5 else "the largest part"
    return f"; {share}: {work_text(along[0])}"


def _sentence(scope: ScopeChange, key: str, change: Change) -> str:
    where = path_name(scope.path)
    if scope.presence != "both":
        return f"{where} {scope.presence}: busy time {signed(key, scope.per_run(change))} per run"
    state = {
        "slower": "is slower",
        "faster": "is faster",
        "same": "holds most of the change",
        "undecided": "may have changed",
    }.get(change.verdict, f"has {change.verdict} {'bytes' if key == 'bytes' else label(key)}")
    if key == "gaps" and change.is_decided:
        state = f"has {'longer' if change.difference > 0 else 'shorter'} gaps"
    return f"{where} {state}: {from_to(key, change)} {per(scope)}{_cause(scope, key, change)}"


def headline(
    scopes: list[ScopeChange], figure: str, tolerance: float, failed: list[tuple[ScopeChange, str]]
) -> str:
    def is_decided(change: Change) -> bool:
        return change.is_decided

    def is_large(change: Change) -> bool:
        return abs(change.difference) > tolerance * change.base

    def failing(key: str) -> list[ScopeChange]:
        return [scope for scope, by in failed if by == key]

    both = [scope for scope in scopes if scope.presence == "both"]
    single = [scope for scope in scopes if scope.presence != "both"]
    times = [figure, "gaps"] if figure == "busy" else [figure]
    leads = [
        _largest(failing(figure), [figure], lambda _: True),
        _largest(failing("operations"), ["operations"], lambda _: True),
        max(
            filter(None, [_largest(both, times, is_decided), _largest(single, ["busy"], is_large)]),
            key=lambda lead: abs(lead[0].per_run(lead[2])),
            default=None,
        ),
        _largest(both, ["operations"], is_decided),
        _largest(both, ["bytes"], is_decided),
        _largest(both, [figure], is_large),
    ]
    if lead := next(filter(None, leads), None):
        return _sentence(*_innermost(scopes, lead))
    verdicts = [scope.figures[figure].verdict for scope in both if figure in scope.figures]
    if not verdicts:
        return f"Nothing to compare: no scope has {label(figure)} on both sides"
    limit = f"{tolerance * 100:g}%"
    if undecided := verdicts.count("undecided"):
        return (
            f"No change found: {label(figure)} moved by no more than {limit} in any scope, but is "
            f"undecided in {undecided} of {plural(len(verdicts), 'scope')}"
        )
    return f"Same: {label(figure)} is within {limit} in {plural(len(verdicts), 'scope')}"
