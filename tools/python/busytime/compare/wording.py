"""Changes in words."""

from collections.abc import Callable

from .._native import bytes_text, energy_text, time_text
from .changes import ScopeChange, WorkChange
from .figures import SHARES, TRAFFIC
from .markup import name
from .runs import STEP
from .verdicts import Change

LABELS = {
    "busy": "busy time",
    "self_busy": "self busy time",
    "median": "median busy time",
    "elapsed": "elapsed time",
    "host": "host time",
    "other_process": "waiting for another process",
    "bytes": "bytes copied or set",
    "dram_read_bytes": "DRAM reads",
    "dram_write_bytes": "DRAM writes",
    "sm_active": "SMs active",
}
IN_UNIT = ("operations", "bytes", "other_process")


def label(key: str) -> str:
    return LABELS.get(key, key)


def number_text(value: float) -> str:
    return f"{value:,.6f}".rstrip("0").rstrip(".")


def plural(count: int, word: str) -> str:
    return f"{count} {word}{'' if count == 1 else 's'}"


def unit_of(key: str) -> Callable[[float], str]:
    if key in SHARES:
        return lambda share: f"{share:.1%}"
    if key in ("bytes", *TRAFFIC):
        return bytes_text
    return {"energy": energy_text, "operations": number_text}.get(key, time_text)


def signed(key: str, value: float) -> str:
    return ("+" if value > 0 else "") + unit_of(key)(value)


def relative(key: str, change: Change) -> str:
    """As "+5.0% +-0.2%", or in the figure's unit where a share would say nothing."""
    in_unit = change.before == 0 or key.startswith("gaps") or key in IN_UNIT
    if change.difference == 0 and not change.margin:
        return "0"
    if in_unit:
        margin = f" +-{unit_of(key)(change.margin)}" if change.margin else ""
        return signed(key, change.difference) + margin
    margin = f" +-{change.margin / change.before:.1%}" if change.margin else ""
    return f"{change.difference / change.before:+.1%}{margin}"


def from_to(key: str, change: Change) -> str:
    unit = unit_of(key)
    return f"{label(key)} {unit(change.before)} -> {unit(change.after)} ({relative(key, change)})"


def per(scope: ScopeChange) -> str:
    return "per step" if scope.path == STEP else "per call" if any(scope.calls) else "per run"


def causes(scope: ScopeChange, wait: str) -> dict[str, float]:
    """The differences in "gaps", "delay" or "idle", by cause."""
    return {
        key.removeprefix(f"{wait}."): part.difference
        for key, part in scope.figures.items()
        if key.startswith(f"{wait}.") and part.difference
    }


def causes_text(scope: ScopeChange, wait: str = "gaps") -> str:
    """The causes that make up most of the change."""
    moved = sorted(causes(scope, wait).items(), key=lambda pair: -abs(pair[1]))
    return ", ".join(
        f"{cause} {signed('gaps', time)}"
        for cause, time in moved
        if abs(time) >= abs(moved[0][1]) / 10
    )


def work_text(work: WorkChange) -> str:
    time = signed("busy", work.time)
    if work.presence != "both":
        return f"{name(work.label)} {work.presence} ({time})"
    if work.count.is_decided:
        counts = f"{number_text(work.count.before)} -> {number_text(work.count.after)}"
        return f"{name(work.label)} runs {counts} times ({time})"
    return f"{name(work.label)} {time}"
