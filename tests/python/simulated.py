"""A model of a host thread and a GPU that writes JSON reports, so that every time is seeded."""

import contextlib
import json
import random
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

US = 1000
Json = dict[str, Any]


def _causes(waits: Counter[str]) -> Json:
    return {f"{cause}_ns": time for cause, time in waits.items()}


class Row:
    def __init__(self) -> None:
        self.calls: list[Counter[str]] = []  # each has busy, gaps and host
        self.gaps: Counter[str] = Counter()
        self.delay: Counter[str] = Counter()
        self.kernels: dict[tuple[str, int], list[int]] = {}

    def as_json(self, path: tuple[str, ...]) -> Json:
        sums = sum(self.calls, Counter())
        slowest = max(self.calls, key=lambda call: call["busy"] + call["gaps"])
        return {
            "path": path or ["(unscoped)"],
            "calls": len(self.calls) if path else 0,
            "partial_calls": sums["partial"],
            "operations": sum(map(len, self.kernels.values())),
            **{f"{key}_ns": sums[key] for key in ("busy", "gaps", "host")},
            "span_ns": sums["busy"] + sums["gaps"] if path else 0,
            "first_call_host_ns": self.calls[0]["host"],
            "slowest": {"busy_ns": slowest["busy"], "span_ns": slowest["busy"] + slowest["gaps"]},
            "gap_causes": _causes(self.gaps),
            "delay_causes": _causes(self.delay),
            "kernels": [
                {"name": name, "calls": len(ns), "sum_ns": sum(ns), "launches": [{"grid": [grid]}]}
                for (name, grid), ns in self.kernels.items()
            ],
            "copies": [],
        }


class Program:
    """Times are in microseconds. Kernels run in one stream, and a launch takes no time."""

    def __init__(self, dice: random.Random) -> None:
        self.dice = dice
        self.sample = 1
        self.now = self.gpu_free = self.busy = 0
        self.first: int | None = None
        self.path: tuple[str, ...] = ()
        self.rows: dict[tuple[str, ...], Row] = {}
        self.idle: Counter[tuple[str, tuple[str, ...]]] = Counter()
        self.idle_since_launch: Counter[tuple[str, tuple[str, ...]]] = Counter()

    @contextlib.contextmanager
    def scope(self, name: str, partial: bool = False) -> Iterator[None]:
        self.path += (name,)
        call, opened = Counter(partial=int(partial)), self.now
        self.rows.setdefault(self.path, Row()).calls.append(call)
        yield
        call["host"] = self.now - opened
        self.path = self.path[:-1]

    def host(self, us: float) -> None:
        start, self.now = max(self.now, self.gpu_free), self.now + round(us * US)
        if self.first is not None and self.now > start:
            self.idle_since_launch["host", self.path] += self.now - start

    def synchronize(self) -> None:
        self.now = max(self.now, self.gpu_free)

    def kernel(self, us: float, name: str = "kernel", grid: int = 1, **waits: float) -> None:
        """`waits` hold it back, by cause, once it is free to run."""
        length, held = round(us * US), Counter({key: round(w * US) for key, w in waits.items()})
        ready = max(self.now, self.gpu_free)
        start = ready + held.total()
        if self.first is None:
            self.first = start
        else:
            self.idle += self.idle_since_launch
            for cause, time in held.items():
                self.idle[cause if cause == "other_process" else "other", self.path] += time
        self.idle_since_launch = Counter()
        for path in [self.path[: n + 1] for n in range(len(self.path))] or [()]:
            row = self.rows.setdefault(path, Row())
            row.calls = row.calls or [Counter()]
            call = row.calls[-1]
            if path and call["busy"]:
                row.gaps += held + Counter(host=ready - self.gpu_free)
                call["gaps"] += start - self.gpu_free
            elif path:
                row.delay += held + Counter(dependency=ready - self.now)
            call["busy"] += length
            row.kernels.setdefault((name, grid), []).append(length)
        self.gpu_free, self.busy = start + length, self.busy + length

    def report(self) -> Json:
        window = self.gpu_free - (self.first or 0)
        assert window == self.busy + self.idle.total()
        account = {
            "window_ns": window,
            "kernels_ns": self.busy,
            "idle_ns": self.idle.total(),
            "idle_by": [{"cause": c, "path": p, "ns": ns} for (c, p), ns in self.idle.items()],
        }
        return {
            "schema": 1,
            "source": "cupti",
            "complete": True,
            "warnings": [],
            "wall_ns": self.gpu_free,
            "sample": self.sample,
            "host": "model",
            "process": self.dice.getrandbits(30),
            "api_traced": False,
            "devices": [{"name": "model", "busy_ns": self.busy, "account": account}],
            "scopes": [row.as_json(path) for path, row in self.rows.items()],
        }


def write_runs(
    folder: Path, dice: random.Random, runs: int, body: Callable[[Program], None]
) -> Path:
    folder.mkdir()
    for run in range(runs):
        body(program := Program(dice))
        (folder / f"{run}.json").write_text(json.dumps(program.report()), encoding="utf-8")
    return folder
