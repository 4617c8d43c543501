"""Measures loads as programs have them, in PyTorch and in C++.

Most configurations take turns at short rounds, as in measure.py. A budget can't: it grows with wall
time, so a process would spend what it had earned while it waited, and its cost comes in rare lumps.
"""

import itertools
import os
import time
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from statistics import mean

import checks
from measure import launch_rounds, pause, run
from results import CALLS_PER_ROUND, REAL_LOADS, Results
from workers import Configuration, Reply, Worker, started

GRAPH_LOADS = ["graphed", "token"]
# An unused program is freed of CUPTI after about 1,000 graph launches, or 0.25 s inside them.
LAUNCHES_TO_FREE = 1200
WARM_UP_S = 0.3


def side_by_side(
    workers: list[Worker], loads: list[str], args: Namespace, results: Results
) -> None:
    """The graph comes last, so that the other loads meet an unused CUPTI that is still there."""
    for load in loads:
        if load in GRAPH_LOADS:
            for worker in (worker for worker in workers if worker.name == "unused"):
                worker.ask(f"step {load} {LAUNCHES_TO_FREE} -1")
        for worker in 2 * workers:  # a pause detaches in the second of these at the latest
            run(worker, load)
        launch_rounds(workers, [load], range(args.real_rounds), args, results)
        series = results.series[load]
        for index, again in series["untraced again"].items():
            if index in series["untraced"]:
                series["both untraced"][index] = (series["untraced"][index] + again) / 2


def stretch(worker: Worker, load: str, seconds: float, args: Namespace) -> list[float]:
    """Rounds without a break. They visit all processors, as those differ in speed."""
    processors = itertools.cycle([-1] if args.no_pin else sorted(os.sched_getaffinity(0)))
    rounds: list[float] = []
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if (value := run(worker, load, next(processors), "step")) is None:
            return []
        rounds.append(value)
    return rounds


def budgeted(
    worker: Worker, untraced: list[Worker], load: str, args: Namespace, results: Results
) -> None:
    """A new process, which never waits, runs between a stretch of each untraced one."""

    def timed(each: Worker, seconds: float) -> list[float]:
        stretch(each, load, WARM_UP_S, args)
        if each is worker:
            worker.ask("reset")
        return stretch(each, load, seconds, args)

    before = timed(untraced[0], args.budget_seconds / 5)
    worker.begin()
    rounds = timed(worker, args.budget_seconds)
    report = worker.ask("report")
    after = timed(untraced[1], args.budget_seconds / 5)
    worker.close()
    if before and rounds and after and report:
        calls = len(rounds) * CALLS_PER_ROUND[load]
        checks.check_report(worker, report, {load: {"calls": calls}}, results)
        results.budgets[load] = {
            "before": before,
            "rounds": rounds,
            "after": after,
            "slowdown": mean(rounds) / mean([mean(before), mean(after)]),
            "calls": calls,
            "report": report,
        }


def check_family(workers: list[Worker], before_pause: Reply, results: Results) -> None:
    """Ends the tracers. The peers must have seen about as many operations as busytime did."""
    operations = 0
    for worker in workers:
        if worker.name == "busytime" and (report := worker.ask("report")):
            checks.check_report(worker, report, worker.ask("launched") or {}, results)
            rows = checks.rows_of(report)
            operations = sum(row["operations"] for row in rows.values())
            for load, row in rows.items():
                if row["calls"] and row["busy_ns"]:
                    results.busy_per_call_ns[load] = row["busy_ns"] / row["calls"]

    def check(worker: Worker) -> None:
        if worker.name in ("paused", "unused") and (report := worker.ask("report")):
            checks.check_report(worker, report, before_pause.get(worker.label, {}), results)
        checks.check_peer(worker, operations, results)
        if not worker.name.startswith("untraced"):
            worker.close()

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(check, workers))


def measure(chosen: list[Configuration], args: Namespace, results: Results) -> None:
    loads = {
        family: [load for load in known if load in args.real_loads]
        for family, known in REAL_LOADS.items()
    }
    configurations = [
        replace(each, part=part)
        for each in chosen
        if loads[each.part]
        for part in (loads[each.part] if each.name == "budget" else [each.part])
    ]
    began = time.monotonic()

    def note(done: str) -> None:
        print(f"{time.monotonic() - began:4.0f} s: {done}")

    with started(configurations, results.failures) as workers:
        results.device = results.device or max(worker.device for worker in workers)
        note("the real loads are built")
        families = {name: [worker for worker in workers if worker.part == name] for name in loads}
        before_pause: Reply = {}
        for family, members in families.items():
            for worker in members:
                if worker.name in ("busytime", "paused"):
                    worker.ask("reset")  # all the processes have just used the GPU at once
                for load in loads[family]:
                    run(worker, load)
            before_pause |= pause(members)
            side_by_side(members, loads[family], args, results)
        note("their rounds are done")
        with ThreadPoolExecutor() as pool:
            list(
                pool.map(lambda each: check_family(each, before_pause, results), families.values())
            )
        note("their counts are checked")
        untraced = {
            load: [worker for worker in families[family] if worker.name.startswith("untraced")]
            for family in loads
            for load in loads[family]
        }
        waiting = {worker.part: worker for worker in workers if worker.name == "budget"}
        for load in (load for load in args.real_loads if load in waiting):
            budgeted(waiting[load], untraced[load], load, args, results)
            note(f"{waiting[load].label} is done")
