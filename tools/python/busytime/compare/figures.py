"""What is compared of a scope or a whole run, from its part of a JSON report."""

from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction

from .node import Node

TIMES = ("busy", "self_busy", "span", "gaps")
CAUSES = ("host", "dependency", "contention", "launch", "other", "other_process")
IDLE_CAUSES = ("host", "synchronization", "api_call", "launch", "other", "collection")
# The rest of a delay is a host that runs ahead of the GPU, and the latency of every launch.
DELAYING = ("host", "contention", "other")
TRAFFIC = ("dram_read_bytes", "dram_write_bytes")
SHARES = ("sm_active", "occupancy", "issue", "tensor")


@dataclass
class Work:
    """A kernel, or a kind of copy, per call of its scope."""

    label: str
    count: Fraction = Fraction()
    time: float = 0
    shapes: frozenset[str] = frozenset()  # its grids and blocks


@dataclass
class ScopeRun:
    """One scope in one run. Figures and counts are per call, or per run for a row without calls."""

    calls: int
    figures: dict[str, float]  # without those that are absent
    counts: dict[str, Fraction] = field(default_factory=dict)
    work: dict[str, Work] = field(default_factory=dict)
    cut_calls: int = 0
    # How much longer than the others one call took, as the first does without warm-up.
    excess: dict[str, float] = field(default_factory=dict)
    has_estimates: bool = False  # among its energy and counters


def _ns(node: Node, key: str) -> float:
    return node.number(f"{key}_ns") or 0


def _other_process(row: Node) -> float:
    """Within the span. Reports of older releases have neither part."""
    return _ns(row, "preempted") + _ns(row.child("gap_causes"), "other_process")


def _time(row: Node, calls: int, on_host: int, idle: Counter[str] | None) -> float | None:
    """What a call takes: the longest of what the GPU, the host and its events saw."""
    delays = row.child("delay_causes")
    foreign = (_other_process(row) + _ns(delays, "other_process")) / calls
    on_gpu = _ns(row, "span") - _other_process(row) + sum(_ns(delays, each) for each in DELAYING)
    # A call that synchronises also waits for earlier calls' work, the longer the faster the host.
    host = _ns(row, "host") - _ns(delays, "dependency")
    if row.number("busy_ns") == 0:
        if idle is None:
            return None
        host = min(host, idle.total())
    times = [on_gpu / calls]
    for total, count in (host, on_host), (_ns(row, "elapsed"), row.number("elapsed_calls") or 0):
        if count > 0:
            times.append(total / count - foreign)
    return max(0, *times)


def _figures(row: Node, calls: int, idle: Counter[str] | None) -> dict[str, float]:
    on_host = calls - (row.number("replayed_calls") or 0)
    gaps, delays, counters = map(row.child, ("gap_causes", "delay_causes", "counters"))
    per_call = calls or 1
    totals = {
        **{key: (row.number(f"{key}_ns"), per_call) for key in TIMES},
        "time": (_time(row, calls, on_host, idle) if calls else None, 1),
        "other_process": (_other_process(row) + _ns(delays, "other_process"), calls),
        **{f"gaps.{cause}": (_ns(gaps, cause), per_call) for cause in CAUSES if gaps.fields},
        **{f"delay.{cause}": (_ns(delays, cause), calls) for cause in DELAYING if delays.fields},
        **{f"idle.{cause}": (idle[cause], calls) for cause in IDLE_CAUSES if idle is not None},
        "median": (row.child("busy_per_call").number("median_ns"), 1),
        "elapsed": (row.number("elapsed_ns"), row.number("elapsed_calls") or 0),
        "host": (row.number("host_ns"), on_host),
        "energy": (row.number("energy_j"), per_call),
        **{key: (counters.number(key), per_call) for key in TRAFFIC},
        **{key: (counters.number(key), 1) for key in SHARES},
    }
    return {key: total / n for key, (total, n) in totals.items() if total is not None and n > 0}


def _excess(row: Node, calls: int) -> dict[str, float]:
    def over_the_others(one: float, key: str) -> float:
        return max(one - (_ns(row, key) - one) / (calls - 1), 0)

    if calls < 2:
        return {}
    busy, span = (over_the_others(_ns(row.child("slowest"), key), key) for key in ("busy", "span"))
    host = over_the_others(_ns(row, "first_call_host"), "host")
    return {"busy": busy, "span": span, "gaps": span, "host": host, "time": max(span, host)}


def _work(row: Node, per_call: int) -> dict[str, Work]:
    work: dict[str, Work] = {}

    def add(key: str, label: str, entry: Node) -> None:
        sums = work.setdefault(key, Work(label))
        sums.count += Fraction(entry.count("calls"), per_call)
        sums.time += entry.count("sum_ns") / per_call
        sums.shapes |= {
            f"{launch.fields.get('grid')} {launch.fields.get('block')}"
            for launch in entry.children("launches", required=False)
        }

    for kernel in row.children("kernels"):
        add(kernel.text("name"), kernel.text("short_name", False) or kernel.text("name"), kernel)
    for copy in row.children("copies"):
        kind = copy.text("kind")
        label = "[memset]" if kind == "memset" else f"[copy {kind}, {copy.text('memory')}]"
        add(label, label, copy)
    return work


def read_scope(row: Node, traced: bool, idle: Counter[str] | None) -> ScopeRun:
    """`idle` is how long the GPUs idled while the host was in this scope, by cause."""
    calls = row.count("calls")
    per_call = calls or 1
    # A scope that no traced turn has seen did not stop launching.
    traced = traced and not (calls == 0 and row.number("untraced_calls"))
    counts = {
        "operations": Fraction(row.count("operations"), per_call),
        "bytes": Fraction(sum(copy.count("bytes") for copy in row.children("copies")), per_call),
    }
    estimates = row.fields.get("energy_estimate") or row.child("counters").fields.get("estimate")
    return ScopeRun(
        calls=calls,
        figures=_figures(row, calls, idle),
        counts=counts if traced else {},
        work=_work(row, per_call),
        cut_calls=sum(int(row.number(f"{how}_calls") or 0) for how in ("open", "partial")),
        excess=_excess(row, calls),
        has_estimates=bool(estimates),
    )


def read_total(devices: list[Node]) -> dict[str, float]:
    """Busy time is that of all GPUs. The others are of the one that was in use for longest."""
    figures = {"busy": sum(_ns(device, "busy") for device in devices)}
    accounts = [account for device in devices if (account := device.child("account")).fields]
    if accounts:
        longest = max(accounts, key=lambda account: _ns(account, "window"))
        figures |= {"span": _ns(longest, "window"), "gaps": _ns(longest, "idle")}
        figures |= {f"gaps.{cause}": 0 for cause in (*IDLE_CAUSES, "other_process")}
        for part in longest.children("idle_by"):
            if (key := f"gaps.{part.text('cause')}") in figures:
                figures[key] += part.count("ns")
        figures["other_process"] = figures["gaps.other_process"]
        figures["time"] = max(figures["span"] - figures["other_process"], 0)
    return figures
