"""The rows of jax.named_scope, however XLA launches the work."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

STEPS = 20
GRAPHS = "--xla_gpu_graph_min_graph_size=1 --xla_gpu_enable_command_buffer=FUSION,CUBLAS,CUBLASLT"
WAYS = {
    "default": "",
    "launches": "--xla_gpu_enable_command_buffer= --xla_gpu_autotune_level=0",
    "child_graphs": f"{GRAPHS} --xla_gpu_enable_triton_gemm=false --xla_gpu_autotune_level=0",
}


@pytest.mark.parametrize("way", WAYS)
def test_a_named_scope_has_its_layers_with_their_products(way, tmp_path):
    pytest.importorskip("jax")
    launcher = shutil.which("busytime-run") or Path(sys.executable).with_name("busytime-run")
    program, path = Path(__file__).with_name("jax_layers.py"), tmp_path / "run.json"
    command = [launcher, "-o", path, sys.executable, program]
    subprocess.run(command, env=os.environ | {"XLA_FLAGS": WAYS[way]}, check=True, timeout=300)
    report = json.loads(path.read_text())
    assert report["complete"], report["reason"]
    rows = {"/".join(row["path"]): row for row in report["scopes"]}
    assert not [path for path in rows if "#" in path]
    ops = {path: row["operations"] for path, row in rows.items()}

    layer = ops["jit_network/decoder"]
    assert layer >= STEPS and rows["jit_network"]["calls"] == STEPS
    assert (ops["jit_network/encoder"], ops["jit_network"]) == (3 * layer, 4 * layer)
    assert ops["jit_looped/encoder/while/body/cell"] == 3 * layer
    assert ops["jit_train/backward/encoder"] >= 2 * STEPS  # the last may be fused with the update
    assert rows["jit_train"]["self_busy_ns"] < 0.25 * rows["jit_train"]["busy_ns"]
    assert not [path for path in rows if "fusion" in path]
    if way == "child_graphs":
        assert rows["jit_network/encoder"]["replayed_calls"] >= STEPS
