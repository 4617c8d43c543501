"""busytime-run --job on NCCL ranks that share the GPU."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = Path(__file__).parents[2] / "mpi/nccl_ranks.py"
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
LAUNCHERS = {
    "torchrun": [*TORCHRUN, "--nproc-per-node=2"],
    "mpirun": ["mpirun", "-n", "3", "--oversubscribe", "--bind-to", "none", sys.executable],
}
OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_plm_rsh_agent": "false",
}
CAUSES = {
    "even": None,
    "work": "more_work",
    "pause": "host",
    "collection": "collection",
    "loader": "loader",
    "stall": "host",
}

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="no PyTorch")


def run_job(launcher, folder, phases):
    """The job's report, which covers the last phase."""
    if not shutil.which(LAUNCHERS[launcher][0]):
        pytest.skip(f"no {launcher}")
    flags = ["--job", folder / "job.json", "-o", folder / "exit.%r.json"]
    flags += ["--modules"] if launcher == "mpirun" else []
    command = ["busytime-run", *flags, *LAUNCHERS[launcher], PROGRAM, folder, *phases]
    subprocess.run(command, env=os.environ | OPEN_MPI, check=True, timeout=120)
    job = json.loads((folder / "job.json").read_bytes())
    assert len(list(folder.glob("exit.*"))) == job["ranks"]  # and none from torchrun itself
    assert job["missing_ranks"] == 0
    return job


@pytest.fixture(scope="module", params=LAUNCHERS)
def jobs(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    found = {"stall": run_job(request.param, folder, CAUSES)}
    for phase in CAUSES.keys() - found.keys():
        merged = folder / f"job_{phase}.json"
        subprocess.run(["busytime-report", "-o", merged, *folder.glob(f"{phase}.*")], check=True)
        found[phase] = json.loads(merged.read_bytes())
    return found


@pytest.mark.parametrize("phase", CAUSES)
def test_the_late_rank_and_its_cause_are_named(jobs, phase):
    named = [(each["rank"], each["cause"]) for each in jobs[phase]["findings"]]
    assert named == ([(1, CAUSES[phase])] if CAUSES[phase] else [])


def test_a_stall_costs_its_length_and_is_the_other_ranks_waiting(jobs):
    planted = 32 * 20e6
    job = jobs["stall"]
    assert 0.6 * planted < job["findings"][0]["at_stake_ns"] < 1.1 * planted
    assert job["findings"][0]["path"] == ["step", "prepare"]
    waited = [row["other_rank_ns"] for row in job["by_rank"]]
    # Ranks that wait at the same time take turns on the GPU, and each counts only its own.
    assert sum(waited) - waited[1] > 0.7 * planted
    assert waited[1] < 0.3 * planted


def test_kinds_of_collectives_have_their_names_and_bytes_also_in_groups_and_graphs(tmp_path):
    job = run_job("torchrun", tmp_path, ["kinds"])
    found = {row["name"]: (row["ranks"], row["calls"], row["bytes"]) for row in job["collectives"]}
    eager = dict.fromkeys(("AllGather", "ReduceScatter", "Broadcast", "SendRecv"), (2, 10, 65536))
    assert found == eager | {"AllReduce": (2, 10, 1024)}
    assert all(row["bus_bytes_per_second"] > 0 for row in job["collectives"])
