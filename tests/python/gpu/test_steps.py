"""The steps that busytime-run finds in unmodified programs, against those that they count."""

import importlib.util
import json
import subprocess
import sys
from pathlib import Path

import pytest

NEEDS = {
    "resnet": "torchvision",
    "generate": "transformers",
    "varying_lengths": "transformers",
    "inference": "torch",
    "graph_per_token": "torch",
    "lightning": "lightning",
    "jax_training": "jax",
    "jacobi": "cupy",
    "conjugate_gradients": "torch",
    "no_loop": "torch",
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """They run side by side, as most of their time goes into imports."""
    folder = tmp_path_factory.mktemp("steps")
    program = Path(__file__).with_name("stepping.py")
    started = {
        name: subprocess.Popen(
            ["busytime-run", "-q", "-o", f"{name}.json", "--record", f"{name}.recording"]
            + [sys.executable, program, name],
            cwd=folder,
            stdout=subprocess.PIPE,
            text=True,
        )
        for name, package in NEEDS.items()
        if importlib.util.find_spec(package)
    }
    yield folder, started
    for process in started.values():
        process.terminate()
        process.communicate()


@pytest.mark.parametrize("name", NEEDS)
def test_steps_are_counted_within_two(runs, name):
    folder, started = runs
    if name not in started:
        pytest.skip(f"{NEEDS[name]} is not installed")
    printed = started[name].communicate(timeout=300)[0]
    assert started[name].returncode == 0
    truth = int(printed.split()[-1])
    report = json.loads((folder / f"{name}.json").read_text())
    calls = {"/".join(row["path"]): row["calls"] for row in report["scopes"]}
    steady, slow = calls.get("(step)", 0), calls.get("(warm-up)/(step)", 0)
    print(f"{name}: {steady} steps after {slow} slow ones, of {truth}")
    assert abs(steady + slow - truth) <= (2 if truth else 0)
    assert steady >= slow
    kinds = {found["kind"] for found in report["findings"] if "(warm-up)" in found["path"]}
    assert kinds <= {"slow_first_call"}
