"""Results as typed views of the engine's JSON. Times are in seconds, and None where absent."""

import html
import os
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from . import _native
from ._native import time_text

PathLike = str | os.PathLike[str]
Value = TypeVar("Value")


class Record:
    """An object of the JSON report. Each of its keys is an attribute, a time without its "_ns".

    The subclasses declare the documented ones, which gives them types.
    """

    def __init__(self, fields: dict[str, Any]) -> None:
        self.json = fields

    if not TYPE_CHECKING:  # a misspelt attribute stays a type error

        def __getattr__(self, name):
            # Pickle asks for special names before the state is there.
            fields = {} if name.startswith("_") or name == "json" else self.json
            if name in fields:
                return fields[name]
            if (key := f"{name}_ns") in fields:
                return None if fields[key] is None else fields[key] / 1e9
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __repr__(self) -> str:
        names = [
            name
            for base in reversed(type(self).__mro__)
            for name, member in vars(base).items()
            if isinstance(member, Field)
        ]
        values = ((name, getattr(self, name)) for name in names)
        shown = [f"{name}={value!r}" for name, value in values if value not in (None, [])]
        return f"{type(self).__name__}({', '.join(shown)})"


class Field(Generic[Value]):
    """An attribute that reads the key of its own name, with `suffix`."""

    def __init__(self, convert: Callable[[Any], Any] = lambda same: same, suffix: str = "") -> None:
        self.convert = convert
        self.suffix = suffix

    def __set_name__(self, owner: type, name: str) -> None:
        self.key = name + self.suffix

    def __get__(self, record: Record | None, owner: type) -> Value:
        if record is None:
            return self  # type: ignore[return-value]
        value = record.json.get(self.key)
        return value if value is None else self.convert(value)  # type: ignore[return-value]


def seconds() -> Field[Any]:
    return Field(lambda nanoseconds: nanoseconds / 1e9, "_ns")


def each(kind: type[Record]) -> Field[Any]:
    return Field(lambda rows: [kind(row) for row in rows])


class Causes(Record):
    """A wait split by cause, with nothing left over. See docs/figures.md."""

    host: Field[float] = seconds()
    dependency: Field[float] = seconds()
    contention: Field[float] = seconds()
    launch: Field[float] = seconds()
    other: Field[float] = seconds()
    other_process: Field[float | None] = seconds()


class Distribution(Record):
    """A time per call. Min and max are exact, the rest within 1%."""

    min: Field[float] = seconds()
    median: Field[float] = seconds()
    p95: Field[float] = seconds()
    p99: Field[float] = seconds()
    max: Field[float] = seconds()


class SourceLine(Record):
    """A line of the program's own code. See docs/lines.md."""

    file: Field[str] = Field()
    line: Field[int | None] = Field()
    function: Field[str | None] = Field()
    callee: Field[str | None] = Field()
    caller_file: Field[str | None] = Field()
    caller_line: Field[int | None] = Field()

    @property
    def time(self) -> float:
        return float(self.json["ns"]) / 1e9


class Statistics(Record):
    calls: Field[int] = Field()
    sum: Field[float] = seconds()
    average: Field[float] = seconds()
    median: Field[float] = seconds()
    min: Field[float] = seconds()
    max: Field[float] = seconds()


class WhatIf(Record):
    """Its time on the critical path, and what the run would gain if it were twice as fast."""

    critical: Field[float] = seconds()
    gain: Field[float | None] = seconds()


class Kernel(Statistics):
    name: Field[str] = Field()
    short_name: Field[str] = Field()
    variant: Field[str | None] = Field()
    what_if: Field[WhatIf | None] = Field(WhatIf)
    lines: Field[list[SourceLine] | None] = each(SourceLine)


class Copy(Statistics):
    kind: Field[str] = Field()
    memory: Field[str] = Field()
    lines: Field[list[SourceLine] | None] = each(SourceLine)
    bytes: Field[int] = Field()


class Device(Record):
    id: Field[int] = Field()
    name: Field[str | None] = Field()
    operations: Field[int] = Field()
    busy: Field[float | None] = seconds()


class Finding(Record):
    kind: Field[str] = Field()
    path: Field[tuple[str, ...]] = Field(tuple)
    at_stake: Field[float] = seconds()
    evidence: Field[str] = Field()
    remedy: Field[str] = Field()
    latency: Field[bool | None] = Field()
    kernel: Field[str | None] = Field()
    command: Field[str | None] = Field()
    lines: Field[list[SourceLine] | None] = each(SourceLine)


class Work(Record):
    """What `add_work` declared. The rates are over busy time."""

    bytes: Field[float] = Field()
    flops: Field[float] = Field()
    bytes_per_second: Field[float | None] = Field()
    flops_per_second: Field[float | None] = Field()
    items: Field[float | None] = Field()
    items_per_second: Field[float | None] = Field()
    busy_per_item: Field[float | None] = seconds()
    joules_per_item: Field[float | None] = Field()


class Counters(Record):
    """Hardware counters. Shares are from 0 to 1."""

    dram_read_bytes: Field[int | None] = Field()
    dram_write_bytes: Field[int | None] = Field()
    sm_active: Field[float | None] = Field()
    occupancy: Field[float | None] = Field()
    issue: Field[float | None] = Field()
    tensor: Field[float | None] = Field()
    estimate: Field[bool] = Field()


class Memory(Record):
    allocations: Field[int] = Field()
    allocated_bytes: Field[int] = Field()
    peak_bytes: Field[int] = Field()


class HostGaps(Record):
    """What the launching thread did in the gaps that the host caused."""

    computing: Field[float] = seconds()
    waiting_for_cpu: Field[float] = seconds()
    system_calls: Field[float] = seconds()
    unknown: Field[float] = seconds()
    estimate: Field[bool] = Field()


class Figures(Record):
    """What a call and a row have in common. docs/figures.md defines the figures."""

    busy: Field[float | None] = seconds()
    self_busy: Field[float | None] = seconds()
    sum: Field[float | None] = seconds()
    span: Field[float | None] = seconds()
    gaps: Field[float | None] = seconds()
    delay: Field[float | None] = seconds()
    shared: Field[float | None] = seconds()
    elapsed: Field[float | None] = seconds()
    host: Field[float | None] = seconds()
    loading: Field[float | None] = seconds()
    preempted: Field[float | None] = seconds()
    operations: Field[int] = Field()
    gap_causes: Field[Causes | None] = Field(Causes)
    delay_causes: Field[Causes | None] = Field(Causes)
    devices: Field[list[Device]] = each(Device)
    reason: Field[str | None] = Field()
    work: Field[Work | None] = Field(Work)
    counters: Field[Counters | None] = Field(Counters)
    memory: Field[Memory | None] = Field(Memory)
    energy: Field[float | None] = Field(suffix="_j")
    energy_estimate: Field[bool | None] = Field()
    host_gaps: Field[HostGaps | None] = Field(HostGaps)
    usage_reason: Field[str | None] = Field()

    def __str__(self) -> str:
        times = [
            (name, self.json.get(f"{name}_ns")) for name in ("gaps", "delay", "elapsed", "host")
        ]
        busy = "busy n/a"
        if self.busy is not None:
            plural = "" if self.operations == 1 else "s"
            busy = f"busy {time_text(self.json['busy_ns'])} in {self.operations} operation{plural}"
        known = [f"{name} {time_text(time)}" for name, time in times if time is not None]
        return ", ".join([busy, *known]) + (f" ({self.reason})" if self.reason else "")


class Measurement(Figures):
    """One call of a scope. `complete` is false if some of it went unmeasured; see `reason`."""

    complete: Field[bool] = Field()
    latency: Field[float | None] = seconds()
    number: Field[int] = Field()


class Estimate(Record):
    """A row's totals over traced and untraced turns. `margin` is that of `busy`, for about 95%."""

    calls: Field[int | None] = Field()
    operations: Field[int] = Field()
    busy: Field[float] = seconds()
    margin: Field[float | None] = seconds()


class Cost(Record):
    """What busytime has cost under a budget. `reason` says why the budget could not be held."""

    budget: Field[float] = Field()
    share: Field[float] = Field()
    turns: Field[int] = Field()
    reason: Field[str | None] = Field()

    @property
    def time(self) -> float:
        return float(self.json["ns"]) / 1e9


class Row(Figures):
    """The calls of one path, added up."""

    path: Field[tuple[str, ...]] = Field(tuple)
    file: Field[str | None] = Field()
    line: Field[int | None] = Field()
    calls: Field[int] = Field()
    busy_per_call: Field[Distribution | None] = Field(Distribution)
    latency_per_call: Field[Distribution | None] = Field(Distribution)
    estimated: Field[Estimate | None] = Field(Estimate)
    untraced_calls: Field[int | None] = Field()
    untraced_host: Field[float | None] = seconds()
    what_if: Field[WhatIf | None] = Field(WhatIf)
    kernels: Field[list[Kernel]] = each(Kernel)
    copies: Field[list[Copy]] = each(Copy)


class Report(Record):
    """Prints as the text report, and shows as the HTML page in a notebook."""

    source: Field[str] = Field()
    complete: Field[bool] = Field()
    reason: Field[str | None] = Field()
    warnings: Field[list[str]] = Field()
    lost: Field[dict[str, int]] = Field()
    wall: Field[float] = seconds()
    observed: Field[float] = seconds()
    untraced: Field[float | None] = seconds()
    sample: Field[int] = Field()
    cost: Field[Cost | None] = Field(Cost)
    devices: Field[list[Device]] = each(Device)
    scopes: Field[list[Row]] = each(Row)
    findings: Field[list[Finding]] = each(Finding)
    kernels: Field[list[Kernel]] = each(Kernel)
    copies: Field[list[Copy]] = each(Copy)

    def __init__(self, native: object) -> None:
        self._native = native

    def __getstate__(self) -> bytes:
        return _native.to_bytes(self._native)

    def __setstate__(self, state: bytes) -> None:
        self._native = _native.from_bytes(state)

    @cached_property
    def json(self) -> dict[str, Any]:  # type: ignore[override]
        """Everything, as docs/report.schema.json describes it. Its times are nanoseconds."""
        return _native.to_dict(self._native)

    def find(self, path: str) -> Row | None:
        """The row whose names, joined by "/", spell `path`."""
        return next(
            (Row(row) for row in self.json["scopes"] if "/".join(row["path"]) == path), None
        )

    def what_if(self, name: str) -> WhatIf | None:
        """Of the scope with this path, or else of the kernel, which needs no parameter list."""
        kernels = (row for row in self.kernels if f"{row.name}(".startswith(f"{name}("))
        found = self.find(name) or next(kernels, None)
        return found.what_if if found else None

    def to_text(
        self, *, full: bool = False, depth: int = 0, filter: str = "", domain: str = ""
    ) -> str:
        """The text report. The arguments are those of docs/reports.md."""
        return _native.to_text(self._native, full, depth, filter, domain)

    def to_json(self) -> str:
        return _native.to_json(self._native)

    def to_html(self) -> str:
        return _native.to_html(self._native)

    def write(self, path: PathLike) -> None:
        """Writes a file whose ending picks the format, whole or not at all."""
        if error := _native.write(self._native, os.fsencode(path)):
            raise OSError(error)

    def __repr__(self) -> str:
        return self.to_text().rstrip("\n")

    def _repr_html_(self) -> str:
        # In a frame, the page's styles and script can't touch the notebook.
        return (
            f'<iframe sandbox="allow-scripts" srcdoc="{html.escape(self.to_html())}" '
            'style="width:100%;height:36em;border:0;resize:vertical"></iframe>'
        )
