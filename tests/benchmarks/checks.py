"""A tracer that had stopped tracing would look cheap, so each must show what it saw."""

from results import Results
from workers import SAMPLED, Reply, Worker

# Processes that take turns earn this reason, with a CUPTI that does not record time slices.
NEIGHBOURS = "another process used the GPU"


def rows_of(report: Reply) -> dict[str, Reply]:
    return {row["path"][-1]: row for row in report["scopes"]}


def check_report(worker: Worker, report: Reply, launched: Reply, results: Results) -> None:
    """Holds busytime's report against what the loads launched while they were being watched."""
    rows = rows_of(report)
    counted = sum(rows[name]["operations"] for name in launched if name in rows)
    expected = sum(tally.get("operations", 0) for tally in launched.values())
    out_of = f" of {expected:,}" if expected else ""
    results.counts[worker.label] = f"{counted:,}{out_of} operations"
    if detached := report.get("detached"):
        results.counts[worker.label] += f", detached: {detached}"
    faults = [f"{count} {kind}" for kind, count in report["lost"].items() if count]
    is_sound = report["complete"] or all(
        reason.startswith(NEIGHBOURS) for reason in str(report["reason"]).split("; ")
    )
    if report["source"] != "cupti" or not is_sound:
        faults.append(f"source {report['source']}, reason: {report['reason']}")
    if worker.name == "paused" and worker.part and not (detached and detached["finalized"]):
        faults.append(f"CUPTI was not finalised: {report['warnings']}")
    for name, tally in launched.items():
        is_due = worker.name not in SAMPLED and tally.get("operations") != 0
        if is_due and not rows.get(name, {}).get("operations"):
            faults.append(f"{name}: nothing was traced")
        for figure in tally:
            made, seen = tally[figure], rows.get(name, {}).get(figure, 0)
            if figure == "operations" and worker.name == "whole" and name in ("graph", "update"):
                made = tally["calls"]
            if seen > made or (seen < made and worker.name not in [*SAMPLED, "budget"]):
                faults.append(f"{name}: {seen:,} of {made:,} {figure}")
    if faults:
        results.miscounted(f"{worker.label} miscounted: {'; '.join(faults)}")


def check_bytes(worker: Worker, size: float, least: int, results: Results) -> None:
    results.counts[worker.label] = f"{size:.0f} bytes per operation"
    if size < least:
        results.miscounted(f"{worker.label} received only {results.counts[worker.label]}")


def check_peer(worker: Worker, expected: int, results: Results) -> None:
    """This ends the peer's tracing."""
    if not expected:
        return
    if worker.name in ("kineto", "proton") and (report := worker.ask("report")):
        results.counts[worker.label] = f"{report['operations']:,} of {expected:,} operations"
        if report["operations"] < 0.8 * expected:  # Proton leaves out memsets and copies
            results.miscounted(f"{worker.label} saw only {results.counts[worker.label]}")
    elif worker.name == "nsys" and worker.alive:
        # The nsys that comes with Nsight Compute can't read its own trace, so its size must do.
        worker.close()
        size = sum(trace.stat().st_size for trace in worker.folder.glob("trace.*"))
        check_bytes(worker, size / expected, 8, results)


def check_counts(worker: Worker, results: Results, peers: bool = False) -> None:
    launched = worker.ask("launched")
    if not launched:
        return
    expected = sum(tally["operations"] for tally in launched.values())
    if worker.name in ("busytime", "busytime+stream", "baseline", "whole", "open scope", *SAMPLED):
        if report := worker.ask("report"):
            check_report(worker, report, launched, results)
    elif worker.name.startswith("floor") and (report := worker.ask("report")):
        check_bytes(worker, report["bytes"] / expected, 64, results)
    elif peers:
        check_peer(worker, expected, results)
