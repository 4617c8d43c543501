"""Recognises a scope under another name or parent by the work that it launches."""

from collections import defaultdict

from .runs import UNSCOPED, Run, ScopePath


def _by_work(side: list[Run], other: list[Run]) -> dict[object, list[ScopePath]]:
    """The scopes that only `side` has, grouped by their operations per call, shortest first."""
    known = {UNSCOPED, *(path for run in other for path in run.scopes)}
    rows = {path: row for run in side for path, row in run.scopes.items() if path not in known}
    groups: dict[object, list[ScopePath]] = defaultdict(list)
    for path in sorted(rows, key=lambda path: (rows[path].figures.get("busy", 0), -len(path))):
        if work := rows[path].work:
            groups[frozenset((key, round(each.count)) for key, each in work.items())].append(path)
    return groups


def former_paths(before: list[Run], after: list[Run]) -> dict[ScopePath, ScopePath]:
    """The old path of each new one. Scopes that were merged or split have none."""
    went, came = _by_work(before, after), _by_work(after, before)
    former = {}
    for work, new in came.items():
        old = went.get(work, [])
        for path in list(new):
            namesakes = [each for each in old if each[-1] == path[-1]]
            if len(namesakes) == 1:
                former[path] = namesakes[0]
                old.remove(namesakes[0])
                new.remove(path)
        if len(old) == len(new):
            former.update(zip(new, old))
    return former
