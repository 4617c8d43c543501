"""The first line: the scope, and the kernel or cause in it, that explain most of the change."""

from collections.abc import Callable
from operator import attrgetter

from .changes import ScopeChange
from .gate import Failure, Request, is_worse
from .markup import path_name
from .runs import STEP, TOTAL
from .verdicts import Change
from .wording import causes, causes_text, from_to, label, per, plural, signed, work_text

Test = Callable[[Change], bool]
Lead = tuple[ScopeChange, str, Change]


def _size(lead: Lead) -> float:
    return abs(lead[0].per_run(lead[2]))


def _largest(scopes: list[ScopeChange], keys: list[str], test: Test) -> Lead | None:
    leads = [
        (scope, key, change)
        for scope in scopes
        for key in keys
        if (change := scope.change_of(key)) and test(change)
    ]
    return max(leads, key=_size, default=None)


def _innermost(scopes: list[ScopeChange], lead: Lead) -> Lead:
    """Goes down the tree for as long as one child holds over half of the change."""
    scope, key, change = lead
    total = scope.per_run(change)
    while total != 0:
        children = [each for each in scopes if each.path and each.path[:-1] == lead[0].path]
        child = _largest(children, [key], lambda part: part.difference * total > 0)
        if child is None or child[0].per_run(child[2]) / total <= 0.5:
            break
        # What fails the gate says more than a guess at where it lies.
        if child[0].is_compared and is_worse(lead[2]) and not is_worse(child[2]):
            break
        lead = child
    return lead


def _work_cause(scope: ScopeChange, change: Change) -> str:
    along = [work for work in scope.work if work.time * change.difference > 0]
    busy, added_up = scope.figures.get("busy"), sum(work.time for work in scope.work)
    if scope.work and busy and busy.is_large and added_up / busy.difference < 0.5:
        return f"; its operations overlap {'less' if busy.difference > 0 else 'more'}"
    if not along:
        return ""
    share = "most of it" if along[0].time / change.difference > 0.5 else "the largest part"
    return f"; {share}: {work_text(along[0])}"


def _largest_part(scope: ScopeChange, key: str, change: Change) -> str:
    """Of a change in a time that holds waiting: "busy", "gaps", "delay", or "idle" for the rest."""
    parts = {part: c.difference for part in ("busy", "gaps") if (c := scope.figures.get(part))}
    if key == "time":
        parts["gaps"] = parts.get("gaps", 0) - causes(scope, "gaps").get("other_process", 0)
        parts["delay"] = sum(causes(scope, "delay").values())
        parts["idle"] = change.difference - sum(parts.values())
    return max(parts, key=lambda part: parts[part] * change.difference, default="busy")


def _cause(scope: ScopeChange, key: str, change: Change) -> str:
    if key in ("operations", "bytes"):
        counted = [work for work in scope.work if work.count.is_decided][:2]
        return "; " + ", ".join(map(work_text, counted)) if counted else ""
    if key in ("host", "energy", "other_process"):
        return ""
    part = _largest_part(scope, key, change) if key in ("time", "span", "elapsed") else key
    if part not in ("gaps", "delay", "idle"):
        return _work_cause(scope, change)
    if scope.path == STEP:  # only the GPU's account splits its gaps
        part = "idle"
    text = causes_text(scope, part)
    if part == "idle":
        return "; most of it on the host" + (
            f", with the GPU idle by cause: {text}" if text else ""
        )
    return f"; {part} by cause: {text}" if text else ""


def _sentence(scope: ScopeChange, key: str, change: Change) -> str:
    where = path_name(scope.path)
    if scope.former:
        where += f", formerly {path_name(scope.former)},"
    if not scope.is_compared:
        return f"{where} {scope.presence}: busy time {signed(key, scope.per_run(change))} per run"
    state = {
        "slower": "is slower",
        "faster": "is faster",
        "same": "holds most of the change",
        "undecided": "may have changed",
    }.get(change.verdict, f"has {change.verdict} {'bytes' if key == 'bytes' else label(key)}")
    if change.verdict == "undecided" and is_worse(change):
        state = "is probably slower"
    if key == "other_process":
        state = "was held up by another process on the GPU"
    if key == "gaps" and change.is_decided:
        state = f"has {'longer' if change.difference > 0 else 'shorter'} gaps"
    return f"{where} {state}: {from_to(key, change)} {per(scope)}{_cause(scope, key, change)}"


def _worst(worse: list[Failure], figures: list[str]) -> Lead | None:
    """A kernel or a count names the change better than a time that grew no more than they."""
    figure, time, count = (
        _largest([scope for scope, by in worse if by == key], [key], lambda _: True)
        for key in (figures[0], "time", "operations")
    )
    if time and (_size(time) > 2 * _size(figure) if figure else time[2].is_far):
        return time
    return figure or count or time


def headline(
    scopes: list[ScopeChange], request: Request, worse: list[Failure], held_up: list[ScopeChange]
) -> str:
    """`scopes` include the total."""
    is_decided, is_large = attrgetter("is_decided"), attrgetter("is_large")
    figure = request.figure
    renamed = {scope.former for scope in scopes}
    scopes = [scope for scope in scopes if scope.path not in renamed]
    both = [scope for scope in scopes if scope.is_compared]
    single = [scope for scope in scopes if not scope.is_compared]
    times = [*request.figures, "gaps"] if request.only == "busy" else request.figures
    decided = [
        (scope, key)
        for scope in both
        for key in times
        if (c := scope.figures.get(key)) and c.is_decided
    ]
    leads = [
        _worst(worse, request.figures),
        _largest(held_up, ["other_process"], is_large),
        max(
            filter(None, [_worst(decided, times), _largest(single, ["busy"], is_large)]),
            key=_size,
            default=None,
        ),
        _largest(both, times, is_decided),
        _largest(both, ["operations"], is_decided),
        _largest(both, ["bytes"], is_decided),
        _largest(both, request.figures, is_large),
    ]
    if lead := next(filter(None, leads), None):
        return _sentence(*_innermost(scopes, lead))
    both = [scope for scope in both if scope.path != TOTAL] or both
    verdicts = [scope.figures[figure].verdict for scope in both if figure in scope.figures]
    if not verdicts:
        return f"Nothing to compare: no scope has {label(figure)} on both sides"
    limit = f"{request.tolerance * 100:g}%"
    if undecided := verdicts.count("undecided"):
        return (
            f"No change found: {label(figure)} moved by no more than {limit} in any scope, but is "
            f"undecided in {undecided} of {plural(len(verdicts), 'scope')}"
        )
    return f"Same: {label(figure)} is within {limit} in {plural(len(verdicts), 'scope')}"
