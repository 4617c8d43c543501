"""A comparison as text, Markdown or JSON."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from .._native import width
from .changes import ScopeChange
from .comparison import Comparison
from .figures import SHARES, TRAFFIC
from .markup import as_markdown, as_text, path_name
from .verdicts import Change
from .wording import (
    causes_text,
    from_to,
    label,
    number_text,
    per,
    plural,
    relative,
    unit_of,
    work_text,
)

# With these, Markdown fits the 65,536 characters of a comment on GitHub.
MOST_ROWS = 30
MOST_ITEMS = 10
MOST_KERNELS = 3
HEADINGS = ["scope", "calls", "before", "after", "change", "verdict"]
OTHERS = {"time": "time", "gaps": "gaps", "operations": "ops", "bytes": "bytes"}
LEFT_ALIGNED = (0, 5)


def _cut(items: list[str], most: int, full: bool) -> list[str]:
    if full or len(items) <= most:
        return items
    return [*items[:most], f"and {len(items) - most} more"]


def _shown(result: Comparison, full: bool) -> list[ScopeChange]:
    """In the order of the tree: those that failed, and then those that changed most."""
    failed = {scope.path for scope, _ in result.failed}

    def weight(scope: ScopeChange) -> tuple[bool, bool, float]:
        change = scope.figures.get(result.request.figure)
        changes = [*scope.figures.values(), *scope.counts.values()]
        decided = scope.presence != "both" or any(each.is_decided for each in changes)
        return scope.path in failed, decided, abs(scope.per_run(change)) if change else 0

    kept = {scope.path for scope in sorted(result.scopes, key=weight, reverse=True)[:MOST_ROWS]}
    return [scope for scope in result.scopes if full or scope.path in kept]


def _verdict(scope: ScopeChange, figures: list[str]) -> str:
    """That of the first figure, unless another has more to say."""
    changes = [scope.figures[key] for key in figures if key in scope.figures]
    decided = [change for change in changes if change.is_decided]
    return max(decided, key=lambda change: change.difference, default=changes[0]).verdict


def _row(scope: ScopeChange, figures: list[str]) -> list[str]:
    figure = figures[0]
    calls = " -> ".join(map(number_text, dict.fromkeys(scope.calls))) if any(scope.calls) else "-"
    change, unit = scope.figures.get(figure), unit_of(figure)
    cells = ["-", "-", "-", "-"]
    if change:
        verdict = _verdict(scope, figures)
        cells = [unit(change.before), unit(change.after), relative(figure, change), verdict]
    if not scope.is_compared:
        cells[0 if scope.presence == "came" else 1] = cells[2] = "-"
        cells[3] = scope.presence
    for key in OTHERS:
        other = scope.change_of(key)
        cells.append(relative(key, other) if other else "-")
    return [path_name(scope.path), calls, *cells]


def _details(scope: ScopeChange, result: Comparison, full: bool) -> Iterator[str]:
    def has_moved(change: Change) -> bool:
        return change.is_decided or change.is_far or (change.is_large and change.margin is None)

    if not scope.is_compared:
        return
    if scope.former:
        yield f"compared with {path_name(scope.former)}, which launched the same work"
    for key in ("time", "other_process") if scope.path else ("busy", "time", "other_process"):
        if (change := scope.figures.get(key)) and has_moved(change):
            yield from_to(key, change)
    if (gaps := scope.figures.get("gaps")) and has_moved(gaps):
        yield ", by cause: ".join(filter(None, [from_to("gaps", gaps), causes_text(scope)]))
    yield from (from_to(key, count) for key, count in scope.counts.items() if count.is_decided)
    for key in ("energy", *TRAFFIC, *SHARES):
        if change := scope.figures.get(key):
            yield f"{from_to(key, change)}: {change.verdict}"
    busy = scope.figures.get("busy")
    least = abs(busy.difference) / 10 if busy and has_moved(busy) else float("inf")
    work = [
        work_text(each)
        for each in scope.work
        if each.presence != "both" or each.count.is_decided or abs(each.time) >= least
    ]
    yield from _cut(work, MOST_KERNELS, full)


def _is_noisy(change: Change) -> bool:
    return change.verdict == "undecided" and change.margin is not None


def _lists(result: Comparison, full: bool) -> Iterator[tuple[str, list[str]]]:
    """What follows the table: titles, each with its items."""
    for scope in filter(None, [*_shown(result, full), result.total]):
        if details := list(_details(scope, result, full)):
            yield f"{path_name(scope.path)}, {per(scope)}", details
    if result.warnings:
        yield "warnings", _cut(result.warnings, MOST_ITEMS, full)
    limit = f"{result.request.tolerance * 100:g}%"
    if result.gate == "refused":
        yield "The gate was not applied", [result.refusal]
    elif result.gate == "failed":
        reasons = [
            f"{path_name(scope.path)}: {from_to(key, (scope.figures | scope.counts)[key])}"
            + (", undecided" if key in scope.figures and _is_noisy(scope.figures[key]) else "")
            for scope, key in result.failed
        ]
        yield f"The gate of {limit} failed", _cut(reasons, MOST_ITEMS, full)
    elif result.gate == "passed":
        changes = (s.figures.get(result.request.figure) for s in result.scopes if s.is_compared)
        undecided = sum(change.verdict == "undecided" for change in changes if change)
        doubt = f", with {plural(undecided, 'scope')} undecided" if undecided else ""
        yield f"The gate of {limit} passed{doubt}", []


def _table(result: Comparison, full: bool) -> tuple[str, list[list[str]]]:
    """Its caption and its rows."""
    rows = [_row(scope, result.request.figures) for scope in _shown(result, full)]
    caption = (
        f"{label(result.request.figure)} per call, and the change in time, gaps, operations and "
        f"bytes; {plural(len(result.before), 'run')} before, {len(result.after)} after"
    )
    if len(rows) < len(result.scopes):
        caption += f"; {len(rows)} of {len(result.scopes)} scopes, and --full shows all"
    return caption, [[*HEADINGS, *OTHERS.values()], *rows]


def text(result: Comparison, full: bool) -> str:
    caption, marked = _table(result, full)
    rows = [[as_text(cell) for cell in row] for row in marked]
    widths = [max(map(width, column)) for column in zip(*rows)]

    def padded(column: int, cell: str) -> str:
        padding = " " * (widths[column] - width(cell))
        return cell + padding if column in LEFT_ALIGNED else padding + cell

    lines = [result.headline, "", caption]
    lines += ["  ".join(padded(*cell) for cell in enumerate(row)) for row in rows]
    for title, items in _lists(result, full):
        lines += ["", title, *(f"  {item}" for item in items)]
    return as_text("\n".join(lines)) + "\n"


def markdown(result: Comparison, full: bool) -> str:
    caption, rows = _table(result, full)
    rows.insert(1, [":--" if n in LEFT_ALIGNED else "--:" for n in range(len(rows[0]))])
    lines = [f"**busytime:** {result.headline}", "", caption, ""]
    lines += ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows]
    for title, items in _lists(result, full):
        lines += ["", f"#### {title}", *(f"- {item}" for item in items)]
    return as_markdown("\n".join(lines)) + "\n"


def _json_key(key: str) -> str:
    suffix = "" if key in (*TRAFFIC, *SHARES) else "_j" if key == "energy" else "_ns"
    return key.replace("gaps.", "gap_").replace(".", "_") + suffix


def _json_change(change: Change) -> dict[str, Any]:
    return {
        "before": change.before,
        "after": change.after,
        "change": change.difference / change.before if change.before else None,
        "margin": change.margin,
        "verdict": change.verdict,
    }


def _json_scope(scope: ScopeChange) -> dict[str, Any]:
    return {
        "path": scope.path,
        "presence": scope.presence,
        "formerly": scope.former,
        "calls": {"before": scope.calls[0], "after": scope.calls[1]},
        **{_json_key(key): _json_change(change) for key, change in scope.figures.items()},
        **{key: _json_change(change) for key, change in scope.counts.items()},
        "work": [
            {
                "name": work.name,
                "presence": work.presence,
                "count": _json_change(work.count),
                "difference_ns": work.time,
            }
            for work in scope.work
        ],
    }


def as_json(result: Comparison, full: bool) -> str:
    document = {
        "schema": 1,
        "headline": as_text(result.headline),
        "figure": result.request.figure,
        "figures": result.request.figures,
        "tolerance": result.request.tolerance,
        "gate": result.gate,
        "refusal": as_text(result.refusal) or None,
        "failures": [{"path": scope.path, "figure": key} for scope, key in result.failed],
        "warnings": [as_text(warning) for warning in result.warnings],
        "before": [run.file for run in result.before],
        "after": [run.file for run in result.after],
        "total": _json_scope(result.total) if result.total else None,
        "scopes": [_json_scope(scope) for scope in result.scopes],
    }
    return json.dumps(document, indent=1) + "\n"


FORMATS: dict[str, Callable[[Comparison, bool], str]] = {
    "text": text,
    "markdown": markdown,
    "json": as_json,
}
