"""Runs the corpus on a GPU, untraced and under busytime-run, and prints the findings' score.

Processes start together, which is most of their cost, and then take turns on the GPU.
"""

import argparse
import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from labels import HEALTHY, VARIANTS
from score import score

PYTORCH = Path(__file__).resolve().parent / "programs" / "pytorch.py"
REPEATS = 3
PROCESSES_PER_WAVE = 24
# Seconds for a wave to start, and for one process to have its turn.
START_LIMIT, TURN_LIMIT = 35, 15
# Untraced programs share a process, except those whose time depends on what PyTorch has cached.
NEED_OWN_PROCESS = ("torch_emptied_cache", "torch_first_request")

Times = dict[str, list[float]]


class Process:
    """One side of the dialogue that programs/main.cpp describes."""

    def __init__(self, command: list[str], log: Path, times: Times, **variables: str) -> None:
        self.name, self.times = log.stem, times
        self.lines: queue.Queue[str | None] = queue.Queue()
        if str(PYTORCH) in command:
            variables["OMP_NUM_THREADS"] = "1"
        else:
            variables["CUDA_CACHE_DISABLE"] = "1"  # so that the driver compiles PTX in every run
        with log.open("w", encoding="utf-8") as errors:
            self.child = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                env=os.environ | variables,
                start_new_session=True,
            )
        threading.Thread(target=self.read, daemon=True).start()

    def read(self) -> None:
        for line in self.child.stdout or ():
            self.lines.put(line)
        self.lines.put(None)

    def wait_for(self, word: str, deadline: float) -> bool:
        """False if the process ends first. One that is not there by the deadline is killed."""
        try:
            while line := self.lines.get(timeout=max(deadline - time.monotonic(), 0.01)):
                first, *rest = line.split() or [""]
                if first == word:
                    return True
                if first == "time":
                    self.times[rest[0]] = [float(each) for each in rest[1:]]
        except queue.Empty:
            self.kill()
        return False

    def take_turn(self) -> None:
        with contextlib.suppress(BrokenPipeError):
            print(file=self.child.stdin, flush=True)
        self.wait_for("done", time.monotonic() + TURN_LIMIT)

    def dismiss(self) -> None:
        with contextlib.suppress(BrokenPipeError):
            if self.child.stdin:
                self.child.stdin.close()

    def join(self, deadline: float) -> None:
        try:
            self.child.wait(max(deadline - time.monotonic(), 0.01))
        except subprocess.TimeoutExpired:
            self.kill()
        if self.child.wait() != 0:
            print(f"{self.name} ended with status {self.child.returncode}; see its log")

    def kill(self) -> None:
        print(f"{self.name} took too long")
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.child.pid, signal.SIGKILL)


class Corpus:
    def __init__(self, programs: Path, out: Path) -> None:
        self.programs, self.out = programs.resolve(), out.resolve()
        self.times: dict[str, Times] = {"untraced": {}, "traced": {}}

    def command(self, names: list[str], repeats: int) -> list[str]:
        python = names[0].startswith("torch_")
        program = [sys.executable, str(PYTORCH)] if python else [str(self.programs / "corpus")]
        return [*program, str(repeats), *names]

    def untraced(self, names: list[str]) -> Process:
        log = self.out / f"untraced_{names[0]}.log"
        return Process(self.command(names, REPEATS), log, self.times["untraced"])

    def traced(self, name: str) -> Process:
        launcher = [str(self.programs / "busytime-run"), "-o", str(self.out / f"{name}.json")]
        if not name.endswith(".whole"):
            launcher.append("--window=profiler")
        return Process(
            launcher + self.command([name], 1),
            self.out / f"{name}.log",
            self.times["traced"],
            BUSYTIME_RECORD=str(self.out / f"{name}.recording"),
        )

    def run_wave(self, processes: list[Process]) -> None:
        start = time.monotonic()
        ready = [each for each in processes if each.wait_for("ready", start + START_LIMIT)]
        started = time.monotonic()
        for process in ready:
            process.take_turn()
        for process in processes:
            process.dismiss()
        deadline = time.monotonic() + TURN_LIMIT
        for process in processes:
            process.join(deadline)
        (self.out / "times.json").write_text(json.dumps(self.times, indent=1), encoding="utf-8")
        print(
            f"{len(processes)} processes started in {started - start:.1f} s "
            f"and ran in {time.monotonic() - started:.1f} s",
            flush=True,
        )

    def run(self, names: list[str]) -> None:
        """The names are those of one language."""
        paired = [name for name in names if name in VARIANTS]
        alone = [[name] for name in paired if name in NEED_OWN_PROCESS]
        together = [name for name in paired if [name] not in alone]
        for first in range(0, len(names), PROCESSES_PER_WAVE):
            groups = [group for group in (together, *alone) if group and first == 0]
            wave = names[first : first + PROCESSES_PER_WAVE]
            self.run_wave([*map(self.untraced, groups), *map(self.traced, wave)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, required=True, help="holds corpus and busytime-run")
    parser.add_argument("--out", type=Path, required=True, help="for recordings, reports and times")
    parser.add_argument("--only", default="", help="run only the programs whose name holds this")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    corpus = Corpus(arguments.bin, arguments.out)
    names = [name for name in (*VARIANTS, *HEALTHY) if arguments.only in name]
    if not names:
        parser.error(f"no program's name holds {arguments.only!r}")
    for python in (False, True):
        corpus.run([name for name in names if name.startswith("torch_") == python])
    print(score(arguments.out))


if __name__ == "__main__":
    main()
