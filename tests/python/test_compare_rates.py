"""How often the gate is right: on the corpus's recordings, and in seeded trials."""

import random
import tarfile
from pathlib import Path

import busytime
import pytest
from busytime.compare.command import main
from busytime.compare.comparison import compare
from busytime.compare.figures import ScopeRun, Work
from busytime.compare.gate import Request
from busytime.compare.runs import Run

CORPUS = Path(__file__).parents[1] / "corpus/recorded.tar.xz"
TRIALS = 200
# In each of these remedies the busy time of one scope does grow by over 2%.
SLOWER_IN_PART = {
    "convergence_check",
    "pinned_upload",
    "torch_logged_loss",
    "torch_power_iteration",
    "urgent_requests",
}


def test_undoing_any_remedy_of_the_corpus_fails_the_gate(tmp_path):
    with tarfile.open(CORPUS) as archive:
        files = {member.name: archive.extractfile(member).read() for member in archive}
    names = {name.split(".")[0] for name in files if ".remedied." in name}
    for program in (name + variant for name in names for variant in ("", ".remedied")):
        (tmp_path / "recording").write_bytes(files[f"{program}.recording"])
        busytime.replay(tmp_path / "recording").write(tmp_path / f"{program}.json")

    def status(*programs):
        return main([*(str(tmp_path / f"{each}.json") for each in programs), "--fail-over=2%"])

    assert len(names) == 25
    assert {name for name in names if status(f"{name}.remedied", name) != 1} == set()
    assert {name for name in names if status(name, f"{name}.remedied") != 0} <= SLOWER_IN_PART


def run_of(dice, noises, slowdown):
    """Each scope runs for 100 us and waits for about 20, with five times the noise."""
    scopes = {}
    for number, noise in enumerate(noises):
        busy = 100_000 * dice.gauss(1, noise) * (slowdown if number == 0 else 1)
        time = busy + 20_000 * dice.lognormvariate(0, 5 * noise)
        scopes[str(number),] = ScopeRun(10, {"busy": busy, "time": time}, work={"k": Work("k")})
    total = {key: 10 * sum(row.figures[key] for row in scopes.values()) for key in ("busy", "time")}
    return Run("", "", "", [], {}, None, (), False, total, scopes)


def share_failed(noises, slowdown):
    dice, failed = random.Random(3), 0
    for _ in range(TRIALS):
        sides = ([run_of(dice, noises, factor) for _ in range(5)] for factor in (1, slowdown))
        result = compare(*sides, Request(fail_over=0.02))
        assert not result.refusal
        paths = [scope.path for scope, _ in result.failed]
        failed += bool(paths) if slowdown == 1 else ("0",) in paths
    print(f"{failed} of {TRIALS} failed")
    return failed / TRIALS


def test_a_slowdown_of_10_percent_in_one_scope_of_50_fails_19_times_in_20():
    assert share_failed([0.02] * 50, 1.1) >= 0.95


@pytest.mark.parametrize("noises", [[0.02] * 50, [0.01] * 45 + [0.05] * 5], ids=["alike", "mixed"])
def test_the_same_program_of_50_scopes_fails_at_most_once_in_20(noises):
    assert share_failed(noises, 1) <= 0.05
