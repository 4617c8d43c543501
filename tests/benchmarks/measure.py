"""Takes the measurements.

All configurations' processes are alive together and take turns at rounds of about 15 ms, so that
a change in the host's speed meets them alike. Each repeat starts new processes.
"""

import os
import random
import time
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor

from checks import check_counts, check_report
from results import ALL_REAL_LOADS, CALLS_PER_ROUND, SAMPLED_LOADS, Results
from workers import SAMPLED, Configuration, Reply, Worker, started

SCOPES_PER_ROUND = 20000
SAMPLED_TURN_S = 0.1


def run(worker: Worker, load: str, processor: int = -1, verb: str = "run") -> float | None:
    calls = CALLS_PER_ROUND[load]
    reply = worker.ask(f"{verb} {load} {calls} {processor}")
    if reply is None:
        return None
    is_per_call = "sort" in load or load in ALL_REAL_LOADS
    return float(reply["ns"] / 1000 / (calls if is_per_call else reply["operations"]))


def pause(workers: list[Worker]) -> dict[str, Reply]:
    """Pauses those that are meant to be, and gives what each had launched by then."""
    launched = {}
    for worker in workers:
        if worker.name == "paused":
            launched[worker.label] = worker.ask("launched") or {}
            worker.ask("report")  # waits for the warm-up's records
            worker.ask("pause")
    return launched


def launch_rounds(
    workers: list[Worker], loads: list[str], rounds: range, args: Namespace, results: Results
) -> None:
    processors = sorted(os.sched_getaffinity(0))
    for index in rounds:
        processor = -1 if args.no_pin else random.choice(processors)
        for load in loads:
            for worker in random.sample(workers, len(workers)):
                if (value := run(worker, load, processor)) is not None:
                    results.series[load][worker.name][index] = value


def scope_rounds(workers: list[Worker], rounds: range, results: Results) -> None:
    scoped = [w for w in workers if w.name in ("busytime", "baseline", "off", "paused")]
    for index in rounds:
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
    """Alternates for one whole period, so that the traced turn and both switches have their share."""
    processors = sorted(os.sched_getaffinity(0))
    for load in SAMPLED_LOADS if chosen[1:] else ():
        series = results.series[f"sampled {load}"]
        deadline = time.monotonic() + args.sample * SAMPLED_TURN_S
        while time.monotonic() < deadline:
            processor = -1 if args.no_pin else random.choice(processors)
            for worker in random.sample(chosen, len(chosen)):
                if (value := run(worker, load, processor, "step")) is None:
                    return
                series[worker.name][len(series[worker.name])] = value


def one_repeat(chosen: list[Configuration], repeat: int, args: Namespace, results: Results) -> None:
    last = repeat == args.repeats - 1
    rounds = range(repeat * args.rounds, (repeat + 1) * args.rounds)
    with started(chosen, results.failures) as workers:
        results.device = results.device or max(worker.device for worker in workers)
        for worker in workers:
            for load in args.loads:
                run(worker, load)
        before_pause = pause(workers)
        if "launch" in args.sections:
            launch_rounds(workers, args.loads, rounds, args, results)
        if "latency" in args.sections:
            ticket_latency(workers, results)
        if "scope" in args.sections:
            scope_rounds(workers, rounds, results)
        if "idle" in args.sections and last:
            idle_share(workers, results)
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(lambda worker: check_counts(worker, results, last), workers))
        for worker in workers:
            if worker.label in before_pause and (report := worker.ask("report")):
                check_report(worker, report, before_pause[worker.label], results)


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
