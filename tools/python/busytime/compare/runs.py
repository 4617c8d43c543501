"""Reads JSON reports, of any release, into the figures per call that are compared."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

ScopePath = tuple[str, ...]
UNSCOPED = ("(unscoped)",)
CAUSES = ("host", "dependency", "contention", "launch", "other")
TRAFFIC = ("dram_read_bytes", "dram_write_bytes")
SHARES = ("sm_active", "occupancy", "issue", "tensor")
LARGEST_FILE = 512 << 20


class InputError(Exception):
    """Its message names the file and the cause."""


class Node:
    """An object of a report. Reading a field checks it."""

    def __init__(self, fields: Any, place: str) -> None:
        if not isinstance(fields, dict):
            raise ValueError(f"{place.rstrip('.') or 'its content'} is not a JSON object")  # noqa: TRY004
        self.fields = fields
        self.place = place

    def _read(self, key: str, kinds: tuple[type, ...], expected: str, required: bool) -> Any:
        value = self.fields.get(key)
        if value is None and required:
            raise ValueError(f"{self.place}{key} is missing")
        is_number = type(value) in (int, float)
        if value is not None and (type(value) not in kinds or is_number and not 0 <= value < 2**64):
            raise ValueError(f"{self.place}{key} is {json.dumps(value)[:40]}, not {expected}")
        return value

    def count(self, key: str) -> int:
        return int(self._read(key, (int,), "a whole number from 0", True))

    def number(self, key: str) -> Any:
        return self._read(key, (int, float), "a number from 0", False)

    def flag(self, key: str) -> bool:
        return bool(self._read(key, (bool,), "true or false", True))

    def text(self, key: str, required: bool = True) -> str:
        return self._read(key, (str,), "a string", required) or ""

    def texts(self, key: str) -> list[str]:
        items: list[str] = self._read(key, (list,), "a list", True)
        if not all(isinstance(item, str) for item in items):
            raise ValueError(f"{self.place}{key} is not a list of strings")
        return items

    def child(self, key: str) -> "Node":
        """Empty if it is absent."""
        return Node(self._read(key, (dict,), "an object", False) or {}, f"{self.place}{key}.")

    def children(self, key: str) -> Iterator["Node"]:
        for index, item in enumerate(self._read(key, (list,), "a list", True)):
            yield Node(item, f"{self.place}{key}[{index}].")


@dataclass
class Work:
    """A kernel, or a kind of copy, per call of its scope."""

    label: str
    count: Fraction
    time: float


@dataclass
class ScopeRun:
    """One scope in one run. Figures and counts are per call, or per run for a row without calls."""

    calls: int
    cut_calls: int
    figures: dict[str, float]  # without those that are absent
    counts: dict[str, Fraction]
    work: dict[str, Work]
    has_estimates: bool  # among its energy and counters


@dataclass
class Run:
    file: str
    flaw: str  # why the report is incomplete; empty if it is not
    untraced: str  # why it has no figures of CUPTI; empty if it has
    warnings: list[str]
    setting: dict[str, str]  # what should be equal in runs that are compared
    clock_hz: float | None
    identity: tuple[object, ...]
    scopes: dict[ScopePath, ScopeRun]


def _figures(row: Node, calls: int) -> dict[str, float]:
    on_host = calls - (row.number("replayed_calls") or 0)
    causes, counters = row.child("gap_causes"), row.child("counters")
    per_call = calls or 1
    totals = {
        **{
            key: (row.number(f"{key}_ns"), per_call)
            for key in ("busy", "self_busy", "span", "gaps")
        },
        **{f"gaps.{cause}": (causes.number(f"{cause}_ns"), per_call) for cause in CAUSES},
        "median": (row.child("busy_per_call").number("median_ns"), 1),
        "elapsed": (row.number("elapsed_ns"), row.number("elapsed_calls") or 0),
        "host": (row.number("host_ns"), on_host),
        "energy": (row.number("energy_j"), per_call),
        **{key: (counters.number(key), per_call) for key in TRAFFIC},
        **{key: (counters.number(key), 1) for key in SHARES},
    }
    return {key: total / n for key, (total, n) in totals.items() if total is not None and n > 0}


def _scope(row: Node, traced: bool) -> ScopeRun:
    calls = row.count("calls")
    per_call = calls or 1
    work: dict[str, Work] = {}

    def add(key: str, label: str, entry: Node) -> None:
        sums = work.setdefault(key, Work(label, Fraction(), 0))
        sums.count += Fraction(entry.count("calls"), per_call)
        sums.time += entry.count("sum_ns") / per_call

    for kernel in row.children("kernels"):
        add(kernel.text("name"), kernel.text("short_name", False) or kernel.text("name"), kernel)
    for copy in row.children("copies"):
        kind = copy.text("kind")
        label = "[memset]" if kind == "memset" else f"[copy {kind}, {copy.text('memory')}]"
        add(label, label, copy)
    counts = {
        "operations": Fraction(row.count("operations"), per_call),
        "bytes": Fraction(sum(copy.count("bytes") for copy in row.children("copies")), per_call),
    }
    cut = (row.number("open_calls") or 0) + (row.number("partial_calls") or 0)
    estimates = row.fields.get("energy_estimate") or row.child("counters").fields.get("estimate")
    figures = _figures(row, calls)
    return ScopeRun(calls, cut, figures, counts if traced else {}, work, bool(estimates))


def _setting(report: Node) -> dict[str, str]:
    """Leaves out what an older release does not tell."""
    sample = report.count("sample")
    known = {
        "GPU": ", ".join(sorted({device.text("name") for device in report.children("devices")})),
        "sampling": "none" if sample == 1 else f"one window in {sample}",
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
        scopes[unique] = _scope(row, traced)
    clocks = [hz for device in report.children("devices") if (hz := device.number("clock_hz"))]
    return Run(
        file=file,
        flaw="" if report.flag("complete") else reason,
        untraced="" if traced else reason,
        warnings=report.texts("warnings"),
        setting=_setting(report),
        clock_hz=sum(clocks) / len(clocks) if clocks else None,
        identity=(report.text("host"), report.number("process"), report.count("wall_ns")),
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
