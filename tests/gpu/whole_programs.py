"""Runs programs as users have them under busytime-run, and holds each report against the program.

Usage: whole_programs.py BUSYTIME_RUN [CUPTI]...    Each program runs under each CUPTI, or under the
one that busytime finds. They import their frameworks side by side, and use the GPU in turn.
"""

import fcntl
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

Json = dict[str, Any]
STEPS = 20


def wait_for_turn() -> None:
    """The lock lasts until the process ends."""
    fcntl.flock(os.open(os.environ["TURN_FILE"], os.O_CREAT | os.O_RDWR), fcntl.LOCK_EX)


def training() -> Json:
    import torch

    layer = torch.nn.TransformerEncoderLayer(1024, 8, 4096, batch_first=True)
    optimizer = torch.optim.AdamW(layer.parameters())
    wait_for_turn()
    layer.cuda()
    batch = torch.randn(32, 512, 1024, device="cuda")

    def run(name: str) -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        for _ in range(STEPS):
            with torch.cuda.nvtx.range(name):
                optimizer.zero_grad()
                layer(batch).square().mean().backward()
                optimizer.step()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end))

    run("warm-up")
    return {"events_ms": run("step")}


def decoding() -> Json:
    import torch

    wait_for_turn()
    state = torch.zeros(1, 256, device="cuda")
    history = torch.zeros(STEPS, 256, device="cuda")
    nodes = 3000
    history[0].copy_(state.add_(0)[0])
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(nodes):
            state.add_(1)
    for token in range(STEPS):
        with torch.cuda.nvtx.range("step"):
            graph.replay()
        history[token].copy_(state[0])
        additions = int(state[0, 0].item())
    return {"operations": additions}


def profiled() -> Json:
    import torch

    wait_for_turn()
    values = torch.zeros(256, device="cuda")
    kernels = 0
    for _ in range(2):
        with torch.profiler.profile() as profile:
            for _ in range(STEPS // 2):
                with torch.cuda.nvtx.range("step"):
                    values.add_(1)
        kernels += sum(len(each.kernels) for each in profile.events() if each.name == "aten::add_")
        values.mul_(1).sum().item()
    return {"kernels": kernels}


def jax_graph() -> Json:
    import jax
    import jax.numpy as jnp

    wait_for_turn()
    layers = jax.jit(lambda x, a, b: jnp.tanh(jnp.tanh(x @ a) @ b))
    x = jnp.ones((2048, 2048))
    a, b = x * 0.001, x * 0.002
    for _ in range(STEPS):
        x = layers(x, a, b)
    x.block_until_ready()
    return {}


def step_of(report: Json) -> Json:
    (row,) = (row for row in report["scopes"] if row["path"] == ["step"])
    assert row["calls"] == STEPS, row["calls"]
    return dict(row)


def check_training(report: Json, facts: Json) -> None:
    """The GPU is kept busy, so the events read what the kernels took."""
    share = step_of(report)["busy_ns"] / 1e6 / facts["events_ms"]
    assert 0.95 < share <= 1.001, share


def check_decoding(report: Json, facts: Json) -> None:
    """Before each replay, PyTorch may set its generator's state with up to two kernels."""
    extra = step_of(report)["operations"] - facts["operations"]
    assert extra in (0, STEPS, 2 * STEPS), extra


def check_profiled(report: Json, facts: Json) -> None:
    """torch.profiler has tied each kernel to its operator, and busytime to its range."""
    counts = facts["kernels"], step_of(report)["operations"]
    assert counts == (STEPS, STEPS), counts


def check_jax(report: Json, _facts: Json) -> None:
    replayed = [row for row in report["scopes"] if row["replayed_calls"] >= STEPS]
    assert replayed, "XLA made no graph"
    assert not any(row["delay_causes"]["contention_ns"] for row in replayed)
    assert "blocked" not in [finding["kind"] for finding in report["findings"]]


PROGRAMS: dict[str, tuple[Callable[[], Json], Callable[[Json, Json], None]]] = {
    "training": (training, check_training),
    "decoding": (decoding, check_decoding),
    "profiled": (profiled, check_profiled),
    "jax": (jax_graph, check_jax),
}


def passes(launcher: str, cupti: str, name: str, folder: Path) -> bool:
    path = Path(tempfile.mkdtemp(dir=folder), "report.json")
    settings = {
        "TURN_FILE": str(folder / "turn"),
        "BUSYTIME_CUPTI": cupti,
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        "XLA_FLAGS": "--xla_gpu_graph_min_graph_size=1 --xla_gpu_enable_triton_gemm=false"
        " --xla_gpu_autotune_level=0 --xla_gpu_enable_command_buffer=FUSION,CUBLAS,CUBLASLT",
    }
    command = [launcher, "-o", str(path), sys.executable, __file__, name]
    done = subprocess.run(
        command, check=False, env=os.environ | settings, capture_output=True, text=True
    )
    try:
        assert done.returncode == 0, f"exit status {done.returncode}"
        report = json.loads(path.read_text())
        assert report["source"] == "cupti" and report["complete"], report["reason"]
        PROGRAMS[name][1](report, json.loads(done.stdout))
    except (AssertionError, ValueError, OSError) as error:
        print(f"{name} under {cupti} FAILED: {error!r}\n{done.stderr[-4000:]}")
        return False
    return True


def main(first: str, *libraries: str) -> int:
    if first in PROGRAMS:
        print(json.dumps(PROGRAMS[first][0]()))
        return 0
    runs = [(cupti, name) for cupti in libraries or [""] for name in PROGRAMS]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(len(runs)) as pool:
        started = [pool.submit(passes, first, cupti, name, Path(folder)) for cupti, name in runs]
    return 0 if all(each.result() for each in started) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
