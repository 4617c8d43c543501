"""Takes the measurements.

All configurations' processes are alive together and take turns at rounds of about 15 ms, so that
a change in the host's speed meets them alike. Each repeat starts new processes.
"""

import os
import random
import time
from argparse import Namespace
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from workers import SAMPLED, Configuration, Reply, Worker, started

CALLS_PER_ROUND = {
    "empty": 4000,
    "10us": 1000,
    "blocks": 15,
    "graph": 50,
    "update": 20,
    "poll-10us": 4000,
    "poll-20us": 2000,
    "threads": 4000,
    "sort": 200,
    "large-sort": 30,
}
SAMPLED_LOADS = ["empty", "graph", "blocks"]
SCOPES_PER_ROUND = 20000
SAMPLE_WINDOW_S = 0.1

# configuration -> round -> value; values of the same round were taken side by side
Series = dict[str, dict[int, float]]


@dataclass
class Results:
    device: str = ""
    # By load, microseconds per call (per node for the graph); "sampled empty" likewise; "scope" and
    # "clock" in nanoseconds; "latency" in microseconds; "idle" in percent of a core.
    series: dict[str, Series] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(dict))
    )
    memory: list[Reply] = field(default_factory=list)
    compile_s: dict[str, float] = field(default_factory=dict)
    counts: dict[str, str] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    def miscounted(self, message: str) -> None:
        self.failures.append(message)
        print(f"FAILED {message}", flush=True)


def run(worker: Worker, load: str, processor: int = -1, verb: str = "run") -> float | None:
    calls = CALLS_PER_ROUND[load]
    reply = worker.ask(f"{verb} {load} {calls} {processor}")
    if reply is None:
        return None
    return float(reply["ns"] / 1000 / (calls if "sort" in load else reply["operations"]))


def check_busytime(worker: Worker, launched: Reply, results: Results) -> None:
    """Holds the report against what the loads launched while they were being watched."""
    report = worker.ask("report")
    if report is None:
        return
    rows = {row["path"][-1]: row for row in report["scopes"]}
    counted = sum(rows[name]["operations"] for name in launched if name in rows)
    expected = sum(tally["operations"] for tally in launched.values())
    results.counts[worker.name] = f"{counted:,} of {expected:,} operations"
    if detached := report.get("detached"):
        results.counts[worker.name] += f", detached: {detached}"
    faults = [f"{count} {kind}" for kind, count in report["lost"].items() if count]
    if report["source"] != "cupti" or not report["complete"]:
        faults.append(f"source {report['source']}, reason: {report['reason']}")
    for name, tally in launched.items():
        for figure in tally:
            made, seen = tally[figure], rows.get(name, {}).get(figure, 0)
            if figure == "operations" and worker.name == "whole" and name in ("graph", "update"):
                made = tally["calls"]
            if seen > made or (seen < made and worker.name not in SAMPLED):
                faults.append(f"{name}: {seen:,} of {made:,} {figure}")
    if faults:
        results.miscounted(f"{worker.name} miscounted: {'; '.join(faults)}")


def check_counts(worker: Worker, results: Results, python_peers: bool = False) -> None:
    """A tracer that had stopped tracing would look cheap, so each must show what it saw."""
    launched = worker.ask("launched")
    if not launched:
        return
    expected = sum(tally["operations"] for tally in launched.values())
    if worker.name in ("busytime", "busytime+stream", "baseline", "whole", "open scope", *SAMPLED):
        check_busytime(worker, launched, results)
    elif worker.name.startswith("floor") and (report := worker.ask("report")):
        results.counts[worker.name] = f"{report['bytes'] / expected:.0f} bytes per operation"
        if report["bytes"] < 64 * expected:
            results.miscounted(f"{worker.name} received only {results.counts[worker.name]}")
    elif python_peers and worker.name in ("kineto", "proton") and (report := worker.ask("report")):
        results.counts[worker.name] = f"{report['operations']:,} of {expected:,} operations"
        if report["operations"] < 0.8 * expected:  # Proton leaves out the sort's memsets
            results.miscounted(f"{worker.name} saw only {results.counts[worker.name]}")


def launch_rounds(workers: list[Worker], repeat: int, args: Namespace, results: Results) -> None:
    processors = sorted(os.sched_getaffinity(0))
    for index in range(repeat * args.rounds, (repeat + 1) * args.rounds):
        processor = -1 if args.no_pin else random.choice(processors)
        for load in args.loads:
            for worker in random.sample(workers, len(workers)):
                if (value := run(worker, load, processor)) is not None:
                    results.series[load][worker.name][index] = value


def scope_rounds(workers: list[Worker], repeat: int, args: Namespace, results: Results) -> None:
    scoped = [w for w in workers if w.name in ("busytime", "baseline", "off", "paused")]
    for index in range(repeat * args.rounds, (repeat + 1) * args.rounds):
        for worker in scoped:
            if reply := worker.ask(f"scopes {SCOPES_PER_ROUND}"):
                results.series["scope"][worker.name][index] = reply["scopes_ns"] / SCOPES_PER_ROUND
                results.series["clock"][worker.name][index] = reply["clock_ns"] / SCOPES_PER_ROUND


def ticket_latency(workers: list[Worker], results: Results) -> None:
    for worker in workers:
        if worker.name in ("busytime", "baseline") and (reply := worker.ask("latency 200")):
            known = results.series["latency"][worker.name]
            known.update(enumerate((ns / 1000 for ns in reply["ns"]), len(known)))
            if not reply["complete"]:
                results.miscounted(f"{worker.name}: get() gave an incomplete measurement")


def idle_share(workers: list[Worker], results: Results) -> None:
    time.sleep(0.3)  # for the tracers to finish with the last round's records
    before = [(worker.ask("usage"), time.monotonic_ns()) for worker in workers]
    time.sleep(2)
    for worker, (first, start) in zip(workers, before, strict=True):
        if first and (second := worker.ask("usage")):
            share = (second["cpu_ns"] - first["cpu_ns"]) / (time.monotonic_ns() - start)
            results.series["idle"][worker.name][0] = 100 * share


def sampling(chosen: list[Configuration], args: Namespace, results: Results) -> None:
    """In processes of its own, as CUPTI is not finalised after a load with several threads."""
    wanted = [each for each in chosen if each.name in ("untraced", *SAMPLED)]
    with started(wanted, results.failures) as workers:
        results.device = results.device or max((worker.device for worker in workers), default="")
        for worker in workers:
            for load in SAMPLED_LOADS:
                run(worker, load, verb="step")
        sampling_rounds(workers, args, results)
        for worker in workers:
            check_counts(worker, results)


def sampling_rounds(chosen: list[Worker], args: Namespace, results: Results) -> None:
    """Alternates for one whole period, so that the window and both switches have their share."""
    processors = sorted(os.sched_getaffinity(0))
    for load in SAMPLED_LOADS if chosen[1:] else ():
        series = results.series[f"sampled {load}"]
        deadline = time.monotonic() + args.sample * SAMPLE_WINDOW_S
        while time.monotonic() < deadline:
            processor = -1 if args.no_pin else random.choice(processors)
            for worker in random.sample(chosen, len(chosen)):
                if (value := run(worker, load, processor, "step")) is None:
                    return
                series[worker.name][len(series[worker.name])] = value


def one_repeat(chosen: list[Configuration], repeat: int, args: Namespace, results: Results) -> None:
    last = repeat == args.repeats - 1
    with started(chosen, results.failures) as workers:
        results.device = results.device or max(worker.device for worker in workers)
        for worker in workers:
            for load in args.loads:
                run(worker, load)
        paused = [(w, w.ask("launched")) for w in workers if w.name == "paused"]
        for worker, _ in paused:
            worker.ask("report")  # waits for the warm-up's records
            worker.ask("pause")
        if "launch" in args.sections:
            launch_rounds(workers, repeat, args, results)
        if "latency" in args.sections:
            ticket_latency(workers, results)
        if "scope" in args.sections:
            scope_rounds(workers, repeat, args, results)
        if "idle" in args.sections and last:
            idle_share(workers, results)
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(lambda worker: check_counts(worker, results, last), workers))
        for worker, before_pause in paused:
            check_busytime(worker, before_pause or {}, results)


def memory(configuration: Configuration, millions: list[float], results: Results) -> None:
    """Runs alone, as the device's memory can only be read for all processes together."""
    with started([configuration], results.failures) as (worker,):
        results.device = results.device or worker.device
        if configuration.name == "open scope":
            worker.ask("open")
        operations = peak = 0
        for goal in millions:
            while operations < goal * 1e6:
                # Mostly graphs, the fastest source of operations.
                for load, calls in (("graph", 1000), ("empty", 1000), ("threads", 1000)):
                    worker.ask(f"run {load} {calls} -1")
                launched, usage = worker.ask("launched"), worker.ask("usage")
                if launched is None or usage is None:
                    return
                operations = sum(tally["operations"] for tally in launched.values())
                peak = max(peak, usage["host_bytes"])
                device = usage["device_bytes"]
            results.memory.append(
                {"name": worker.name, "millions": goal, "host": peak / 1e6, "device": device / 1e6}
            )
        check_counts(worker, results)
