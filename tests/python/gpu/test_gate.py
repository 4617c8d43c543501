"""busytime-compare on real runs, each a process of its own."""

import contextlib
import json
import subprocess
import sys
from pathlib import Path

RUNS = 5
COMPARISONS = 20
COMPARISONS_PER_PLANT = 10
PROGRAM = Path(__file__).with_name("gated_program.py")


def record(extension, folder, variants):
    """The processes start together, which saves time, and then have the GPU in turn."""
    with contextlib.ExitStack() as stack:
        processes = []
        for side, variant in variants.items():
            (folder / side).mkdir(parents=True)
            for run in range(RUNS):
                command = [
                    sys.executable,
                    PROGRAM,
                    extension,
                    folder / side / f"{run}.json",
                    variant,
                ]
                pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
                processes.append(stack.enter_context(subprocess.Popen(command, **pipes)))
        assert all(process.stdout.readline() == "ready\n" for process in processes)
        for process in processes:
            print(file=process.stdin, flush=True)
            assert process.stdout.readline() == "done\n"
        for process in processes:
            process.stdin.close()


def gate(before, after):
    command = [sys.executable, "-m", "busytime.compare", before, after]
    done = subprocess.run(
        [*command, "--fail-over=2%", "--format=json"], capture_output=True, text=True, check=False
    )
    assert done.returncode in (0, 1), done.stderr
    result = json.loads(done.stdout)
    print(done.returncode, result["headline"], flush=True)
    return done.returncode, result


def test_the_gate_catches_planted_changes_and_passes_identical_programs(extension, tmp_path):
    false_alarms = 0
    for number in range(COMPARISONS):
        folder = tmp_path / str(number)
        if number % COMPARISONS_PER_PLANT == 0:
            planted = folder
            record(extension, planted, {each: each for each in ("slower", "extra", "stalled")})
        record(extension, folder, {"before": "same", "after": "same"})
        false_alarms += gate(folder / "before", folder / "after")[0]

        status, result = gate(folder / "before", planted / "slower")
        assert status == 1
        assert result["headline"].startswith("step/solve is slower")
        assert "iterate_kernel" in result["headline"]

        status, result = gate(folder / "before", planted / "extra")
        assert status == 1
        assert result["headline"].startswith("step/finish has more operations")
        assert "spin_kernel" in result["headline"]

        status, result = gate(folder / "before", planted / "stalled")
        assert status == 1
        assert result["headline"].startswith("step/prepare is slower: time")
        assert "gaps by cause: host" in result["headline"]
    print(f"{false_alarms} of {COMPARISONS} comparisons of identical programs failed the gate")
    assert false_alarms <= 1
