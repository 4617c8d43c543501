"""One planted slow call in 10,000 leaves a file that names its cause."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


def evidence_of(plant, extension, folder):
    program = Path(__file__).with_name("slow_service.py")
    environment = {**os.environ, "BUSYTIME_SLOW_CALLS": str(folder)}
    subprocess.run([sys.executable, program, extension, plant], env=environment, check=True)
    found = [json.loads(each.read_bytes())["findings"][0] for each in folder.iterdir()]
    print(*found, sep="\n")
    return [each["evidence"] for each in found]


def test_a_healthy_run_leaves_no_file(extension, tmp_path):
    assert evidence_of("nothing", extension, tmp_path) == []


@pytest.mark.parametrize(
    ("plant", "cause"),
    [
        ("collection", "went to garbage collection"),
        ("rival", "went to waiting behind spin_kernel in rival"),
    ],
)
def test_a_planted_cause_is_named(plant, cause, extension, tmp_path):
    (evidence,) = evidence_of(plant, extension, tmp_path)
    assert cause in evidence
