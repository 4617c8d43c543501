"""Prints what busytime-run costs an eager PyTorch training loop that is bound by its launches.

Usage: launcher_cost.py [path of busytime-run]; by default the one beside this script.
Fails if the default takes over 1.1 times as long as --no-api.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from subprocess import PIPE

ROUNDS = 15
STEPS = 20


def serve() -> None:
    """Answers each line on stdin with the seconds per step of one round."""
    import torch
    from torch import nn

    layers = [nn.Sequential(nn.Linear(256, 256), nn.LayerNorm(256), nn.GELU()) for _ in range(12)]
    model = nn.Sequential(*layers).cuda()
    batch = torch.randn(64, 256, device="cuda")
    optimizer = torch.optim.Adam(model.parameters())
    for _ in sys.stdin:
        began = time.perf_counter()
        for _ in range(STEPS):
            optimizer.zero_grad()
            with torch.cuda.nvtx.range("forward"):
                loss = model(batch).square().mean()
            with torch.cuda.nvtx.range("backward"):
                loss.backward()
            with torch.cuda.nvtx.range("optimizer"):
                optimizer.step()
        torch.cuda.synchronize()
        print((time.perf_counter() - began) / STEPS, flush=True)


def time_round(worker: subprocess.Popen[str]) -> float:
    assert worker.stdin is not None and worker.stdout is not None
    print(file=worker.stdin, flush=True)
    answer = worker.stdout.readline()
    if not answer:
        sys.exit(f"{worker.args!r} ended early")
    return float(answer)


def measure(prefixes: dict[str, list[str]]) -> dict[str, float]:
    """Processes differ in speed, so each kind has two. They take turns, to share any drift."""
    command = [sys.executable, __file__, "--serve"]
    workers = [
        (name, subprocess.Popen(prefix + command, stdin=PIPE, stdout=PIPE, text=True))
        for name, prefix in 2 * list(prefixes.items())
    ]
    for _, worker in workers:
        time_round(worker)
    rounds = [[time_round(worker) for _, worker in workers] for _ in range(ROUNDS)]
    best: dict[str, float] = {}
    for (name, worker), times in zip(workers, zip(*rounds)):
        assert worker.stdin is not None
        worker.stdin.close()
        best[name] = min(best.get(name, float("inf")), statistics.median(times))
    for _, worker in workers:
        worker.wait()
    return best


def main() -> int:
    launcher = (
        sys.argv[1] if sys.argv[1:] else str(Path(__file__).resolve().parent / "busytime-run")
    )
    with tempfile.TemporaryDirectory() as folder:
        traced = [launcher, "-q", "-o", f"{folder}/%p.txt"]
        times = measure(
            {
                "untraced": [],
                "--no-api": [*traced, "--no-api"],
                "default": traced,
                "--all-api": [*traced, "--all-api"],
            }
        )
    for name, seconds in times.items():
        print(f"{name:10} {seconds * 1e3:7.3f} ms per step  {seconds / times['untraced']:.3f} x")
    ratio = times["default"] / times["--no-api"]
    print(f"the default takes {ratio:.3f} x as long as --no-api")
    return int(ratio > 1.1)


if __name__ == "__main__":
    if sys.argv[1:] == ["--serve"]:
        serve()
    else:
        sys.exit(main())
