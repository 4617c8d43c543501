"""Holds the findings in a folder of JSON reports against the labels and the untraced times."""

import json
import math
import statistics
import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from labels import HEALTHY, IN_FP32, PAIRS

Finding = dict[str, Any]


@dataclass
class Score:
    """For each criterion, the programs that miss it. One without a report misses all."""

    not_top: list[str] = field(default_factory=list)
    stake_off: list[str] = field(default_factory=list)
    advice_off: list[str] = field(default_factory=list)
    not_gone: list[str] = field(default_factory=list)
    false_alarms: list[str] = field(default_factory=list)
    fp32_missed: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        lines = [*self.lines, ""]
        for what, misses, total in (
            ("the planted problem is the top finding, apart from FP32", self.not_top, len(PAIRS)),
            ("its stake is within a factor of 2 of the gain", self.stake_off, len(PAIRS)),
            ("it gives the remedy that was applied", self.advice_off, len(PAIRS)),
            ("it is gone after the remedy", self.not_gone, len(PAIRS)),
            ("a healthy program has no other finding", self.false_alarms, len(HEALTHY)),
            ("a program in FP32 is told so", self.fp32_missed, len(IN_FP32)),
        ):
            missed = f" (not {', '.join(misses)})" if misses else ""
            line = f"{total - len(misses)} of {total}: {what}{missed}"
            lines += textwrap.wrap(line, 100, subsequent_indent=" " * 10)
        return "\n".join(lines)


def findings_of(folder: Path, program: str) -> list[Finding] | None:
    """None if there is no report, or if it has no GPU work."""
    try:
        report = json.loads((folder / f"{program}.json").read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return None
    return report["findings"] if any(each["operations"] for each in report["devices"]) else None


def kinds(findings: list[Finding] | None) -> str:
    if findings is None:
        return "no report"
    return ", ".join(dict.fromkeys(each["kind"] for each in findings)) or "-"


def column(value: float) -> str:
    return f"{'n/a':>8}" if math.isnan(value) else f"{value:8.1f}"


def score_pair(result: Score, folder: Path, name: str, times: dict[str, list[float]]) -> None:
    label = PAIRS[name]
    before, after = findings_of(folder, name), findings_of(folder, f"{name}.remedied")
    slow, fast = (
        statistics.median(times.get(n, [float("nan")])) for n in (name, f"{name}.remedied")
    )
    gain = slow - fast
    planted = next((each for each in before or [] if each["kind"] == label.kind), None)
    stake = planted["at_stake_ns"] / 1e6 if planted else float("nan")
    top = next((each for each in before or [] if each["kind"] != "fp32_products"), None)
    if top is None or top is not planted:
        result.not_top.append(name)
    if not gain / 2 <= stake <= gain * 2:
        result.stake_off.append(name)
    if not planted or label.advice not in planted["remedy"]:
        result.advice_off.append(name)
    if after is None or any(each["kind"] == label.kind for each in after):
        result.not_gone.append(name)
    result.lines.append(
        f"{name:26}{column(slow)}{column(gain)}{column(stake)}  {kinds(before)} / {kinds(after)}".replace(
            "fp32_products", "fp32"
        )
    )


def score(folder: Path) -> Score:
    times = json.loads((folder / "times.json").read_text(encoding="utf-8"))["untraced"]
    result = Score()
    result.lines.append(f"{'ms':26}{'untraced':>8}{'gain':>8}{'stake':>8}  findings / remedied")
    for name in PAIRS:
        score_pair(result, folder, name, times)
    for name in HEALTHY:
        findings = findings_of(folder, name)
        # That a run's first calls are slow is true, and the finding says how to leave them out.
        allowed = ["slow_first_call"] if name.endswith(".whole") else []
        if name in IN_FP32:
            allowed.append("fp32_products")
            if "fp32_products" not in kinds(findings):
                result.fp32_missed.append(name)
        if findings is None or any(each["kind"] not in allowed for each in findings):
            result.false_alarms.append(name)
        result.lines.append(f"{name:52}{kinds(findings)}")
    return result
