"""Recognises a scope under another name or parent by the work that it launches."""

from collections import defaultdict

from .figures import ScopeRun
from .runs import UNSCOPED, Run, ScopePath


def _only_in(side: list[Run], other: list[Run]) -> dict[ScopePath, ScopeRun]:
    """Of those that launch work in every run, shortest first."""
    known = {UNSCOPED, *(path for run in other for path in run.scopes)}
    rows = [
        (path, row)
        for path, row in side[0].scopes.items()
        if row.work and path not in known and all(path in run.scopes for run in side)
    ]
    return dict(sorted(rows, key=lambda pair: (pair[1].figures.get("busy", 0), -len(pair[0]))))


def _groups(rows: dict[ScopePath, ScopeRun], by_name: bool) -> dict[object, list[ScopePath]]:
    groups: dict[object, list[ScopePath]] = defaultdict(list)
    for path, row in rows.items():
        work = frozenset((key, round(each.count)) for key, each in row.work.items())
        groups[work, path[-1] if by_name else None].append(path)
    return groups


def former_paths(before: list[Run], after: list[Run]) -> dict[ScopePath, ScopePath]:
    """The old path of each new one. Scopes that were merged or split have none."""
    went, came = _only_in(before, after), _only_in(after, before)
    former = {}
    for by_name in True, False:
        old = _groups(went, by_name)
        for key, paths in _groups(came, by_name).items():
            if len(old[key]) == len(paths):
                for path, old_path in zip(paths, old[key]):
                    former[path] = old_path
                    del came[path], went[old_path]
    return former
