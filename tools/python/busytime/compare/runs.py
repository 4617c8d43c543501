"""Reads JSON reports, of any release, into the figures per call that are compared."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from .figures import IDLE_CAUSES, ScopeRun, read_scope, read_total
from .node import Node

ScopePath = tuple[str, ...]
UNSCOPED = ("(unscoped)",)
STEP = ("(step)",)
TOTAL: ScopePath = ()
LARGEST_FILE = 512 << 20


class InputError(Exception):
    """Its message names the file and the cause."""


@dataclass
class Run:
    file: str
    flaw: str  # why the report is incomplete; empty if it is not
    untraced: str  # why it has no figures of CUPTI; empty if it has
    warnings: list[str]
    setting: dict[str, str]  # what should be equal in runs that are compared
    clock_hz: float | None
    identity: tuple[object, ...]
    sampled: bool
    total: dict[str, float]
    scopes: dict[ScopePath, ScopeRun]


def _idle_in_scopes(devices: list[Node]) -> dict[ScopePath, Counter[str]] | None:
    """Nested scopes included, and all of it for the steps. None for a release that does not tell."""
    if not any("account" in device.fields for device in devices):
        return None
    idle: dict[ScopePath, Counter[str]] = defaultdict(Counter)
    for device in devices:
        for part in device.child("account").children("idle_by", required=False):
            path, cause = tuple(part.texts("path")), part.text("cause")
            if cause in IDLE_CAUSES:
                for within in STEP, *(path[: depth + 1] for depth in range(len(path))):
                    idle[within][cause] += part.count("ns")
    return idle


def _setting(report: Node) -> dict[str, str]:
    """Leaves out what an older release does not tell."""
    sample = report.count("sample")
    known = {
        "GPU": ", ".join(sorted({device.text("name") for device in report.children("devices")})),
        "sampling": "none" if sample == 1 else f"one window in {sample}",
        "budget": f"{budget:.1%}" if (budget := report.child("cost").number("budget")) else "none",
        "source": report.text("source"),
        "timing of API calls": "on" if report.flag("api_traced") else "off",
        "tracing of graphs": "whole" if report.number("whole_replays") else "by node",
        "driver": report.text("driver_version", False),
        "CUPTI": report.number("cupti_version"),
        "MPI rank": report.number("rank"),
    }
    return {key: str(value) for key, value in known.items() if value not in (None, "")}


def _run(file: str, report: Node) -> Run:
    if "traceEvents" in report.fields:
        raise ValueError("it is a timeline; write the report to a .json file too")
    if "ranks" in report.fields:
        raise ValueError("it is the report of an MPI job; compare the reports of one rank")
    if report.count("schema") != 1:
        raise ValueError(f"it has schema {report.count('schema')}, and this release reads schema 1")
    reason = report.text("reason", False) or "it gives no reason"
    traced = report.text("source") == "cupti"
    devices = list(report.children("devices"))
    idle = _idle_in_scopes(devices)
    scopes: dict[ScopePath, ScopeRun] = {}
    for row in report.children("scopes"):
        path = tuple(row.texts("path"))
        if not path:
            raise ValueError(f"{row.place}path is empty")
        # JSON gives one spelling to names that differ only in invalid bytes.
        unique, number = path, 1
        while unique in scopes:
            number += 1
            unique = (*path[:-1], f"{path[-1]} ({number})")
        scopes[unique] = read_scope(row, traced, None if idle is None else idle[path])
    clocks = [hz for device in devices if (hz := device.number("clock_hz"))]
    return Run(
        file=file,
        flaw="" if report.flag("complete") else reason,
        untraced="" if traced else reason,
        warnings=report.texts("warnings"),
        setting=_setting(report),
        clock_hz=sum(clocks) / len(clocks) if clocks else None,
        identity=(report.text("host"), report.number("process"), report.count("wall_ns")),
        sampled=report.count("sample") > 1 or bool(report.number("scale")),
        total=read_total(devices) if traced else {},
        scopes=scopes,
    )


def read_run(path: Path) -> Run:
    try:
        with path.open("rb") as file:
            data = b"" if (large := path.stat().st_size > LARGEST_FILE) else file.read(LARGEST_FILE)
        if large or len(data) == LARGEST_FILE:
            raise InputError(f"{path}: it is larger than {LARGEST_FILE >> 20} MiB")
        if not data.strip():
            raise InputError(f"{path}: it is empty")
        return _run(str(path), Node(json.loads(data), ""))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path}: it is not valid JSON: {error}") from None
    except ValueError as error:
        raise InputError(f"{path}: it is not a report of busytime: {error}") from None


def read_side(path: Path) -> list[Run]:
    """One report, or all those in a folder."""
    try:
        if not path.is_dir():
            return [read_run(path)]
        files = sorted(path.iterdir())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    runs = [
        read_run(file)
        for file in files
        if file.suffix.lower() == ".json"
        and not file.name.startswith(".")
        and not file.name.endswith(".trace.json")
    ]
    if not runs:
        raise InputError(f"{path}: the folder has no .json report")
    # A copy of a run would count as evidence that there is no noise.
    first: dict[tuple[object, ...], Run] = {}
    for run in runs:
        if (same := first.setdefault(run.identity, run)) is not run and same.scopes == run.scopes:
            raise InputError(f"{run.file}: it is the same run as {same.file}")
    return runs
