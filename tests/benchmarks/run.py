#!/usr/bin/env python3
"""Measures what busytime costs beside no tracing, bare CUPTI, plain events and other profilers.

The status is 1 if a configuration failed or miscounted; a missed target is only printed.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import measure
import real
import tables
import workers
from compile_time import compile_seconds
from results import ALL_REAL_LOADS, LAUNCH_LOADS, Results

TIMED_SECTIONS = ["launch", "sampling", "latency", "scope", "idle"]
SECTIONS = [*TIMED_SECTIONS, "real", "memory", "compile"]


def list_of(names: list[str], **groups: list[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        chosen = [name for word in text.split(",") for name in groups.get(word, [word])]
        if unknown := set(chosen) - set(names):
            known = ", ".join([*names, *groups])
            raise argparse.ArgumentTypeError(f"unknown: {', '.join(unknown)}; choose from {known}")
        return list(dict.fromkeys(chosen))

    return parse


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--bin", type=Path, default="build/bin", help="the folder of busytime_bench_worker")
    add("--baseline", type=Path, help="another build's folder, run as one more configuration")
    add(
        "--configurations",
        type=list_of(workers.NATIVE + workers.PEERS, native=workers.NATIVE, peers=workers.PEERS),
        default="native,peers",
        help=f"native ({', '.join(workers.NATIVE)}), peers ({', '.join(workers.PEERS)})",
    )
    for flag, loads, section in (
        ("--loads", LAUNCH_LOADS, "launch"),
        ("--real-loads", ALL_REAL_LOADS, "real"),
    ):
        add(flag, type=list_of(loads), default=",".join(loads), help=f"of the {section} section")
    add(
        "--sections",
        type=list_of(SECTIONS, timed=TIMED_SECTIONS),
        default="timed,real,memory,compile",
        help=f"timed ({', '.join(TIMED_SECTIONS)}), real, memory, compile",
    )
    add("--repeats", type=positive, default=3, help="processes per configuration")
    add("--rounds", type=positive, default=9, help="timed rounds per process and load")
    add("--real-rounds", type=positive, default=25, help="timed rounds per real load")
    add("--budget-seconds", type=positive, default=60, help="of each real load under a budget")
    add("--sample", type=positive, default=100, help="BUSYTIME_SAMPLE, where it is set")
    add("--millions", type=positive, nargs="+", default=[5, 50], help="operations, for memory")
    add("--no-pin", action="store_true", help="let the launching thread move between processors")
    add("--nvcc", type=shlex.split, default="nvcc", help="the command whose time is measured")
    add("--json", type=Path, help="a file for every round's figures")
    return parser.parse_args()


def measure_on_gpu(args: argparse.Namespace, results: Results) -> None:
    cupti = os.environ.get("BUSYTIME_CUPTI") or workers.find_cupti()
    if cupti is None:
        sys.exit("CUPTI was not found: set BUSYTIME_CUPTI to its path")
    os.environ["BUSYTIME_CUPTI"] = cupti  # the floor and busytime use the same one
    baseline = args.baseline.resolve() if args.baseline else None
    known = workers.installed(args.bin.resolve(), baseline, args.sample)
    if missing := [name for name in args.configurations if name not in known]:
        print(f"not installed: {', '.join(missing)}")
    chosen = [each for name, each in known.items() if name in [*args.configurations, "baseline"]]

    if chosen and set(args.sections) & set(TIMED_SECTIONS):
        for repeat in range(args.repeats):
            measure.one_repeat(chosen, repeat, args, results)
            if not results.device:
                sys.exit("no configuration could use a GPU")
        if "sampling" in args.sections:
            measure.sampling(chosen, args, results)
        print(f"{results.device}, {cupti}; {args.repeats} processes x {args.rounds} rounds")
        tables.print_times(results)
    if "real" in args.sections:
        unwanted = set(workers.PEERS) - set(args.configurations)
        wanted = [each for each in workers.for_real_loads(known) if each.name not in unwanted]
        try:
            real.measure(wanted, args, results)
        finally:  # an interrupted run has taken minutes
            print(f"{results.device}, {cupti}; {args.real_rounds} rounds")
            tables.print_real_loads(results)
    if "memory" in args.sections:
        millions = sorted(set(args.millions))
        # The floor's peak can only grow, so its first reading is the strictest base.
        measure.memory(known["floor"], millions[:1], results)
        measure.memory(known["busytime"], millions, results)
        measure.memory(replace(known["busytime"], name="open scope"), millions, results)
        tables.print_memory(results)


def main() -> int:
    args = parse_arguments()
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    results = Results()
    start = time.monotonic()
    try:
        if set(args.sections) - {"compile"}:
            measure_on_gpu(args, results)
        if "compile" in args.sections:
            results.compile_s = compile_seconds(args.nvcc, args.repeats)
    except (OSError, subprocess.CalledProcessError) as error:
        results.failures.append(str(error))
    finally:
        if args.json:
            args.json.write_text(json.dumps(vars(results)))
        tables.print_verdicts(results)
        print(f"\n{time.monotonic() - start:.0f} s in all")
    return 1 if results.failures else 0


if __name__ == "__main__":
    sys.exit(main())
