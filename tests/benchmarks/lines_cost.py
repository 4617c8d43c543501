"""Prints what source lines cost PyTorch loops that are bound by their launches.

Usage: lines_cost.py PATH_OF_BUSYTIME_RUN. Fails if they take over 1.05 times as long as --no-lines,
or add half of what torch.profiler adds with stacks.
"""

import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from subprocess import PIPE

ROUNDS, STEPS = 9, 5
LOADS = ("train", "infer")
Worker = subprocess.Popen[str]


def serve() -> None:
    """Answers each line on stdin, which names a load, with the seconds per step of one round."""
    import torch
    from torch import nn
    from torch.profiler import profile

    model = nn.Transformer(128, 4, 2, 2, 256, batch_first=True, device="cuda")
    tokens = torch.randn(8, 16, 128, device="cuda")
    weights = list(model.parameters())

    def train() -> None:
        model(tokens, tokens).square().mean().backward()
        with torch.no_grad():
            torch._foreach_add_(weights, [weight.grad for weight in weights], alpha=-1e-3)
        model.zero_grad()

    def infer() -> None:
        with torch.no_grad():
            for _ in range(3):
                model(tokens, tokens).sum().item()

    for line in sys.stdin:
        load, *profiled = line.split()
        with profile(with_stack=True) if profiled else contextlib.nullcontext():
            began = time.perf_counter()
            for _ in range(STEPS):
                train() if load == "train" else infer()
            torch.cuda.synchronize()
            seconds = time.perf_counter() - began
        print(seconds / STEPS, flush=True)


def ask(workers: list[Worker], request: str) -> list[float]:
    for worker in workers:
        print(request, file=worker.stdin, flush=True)
    return [float(worker.stdout.readline()) for worker in workers if worker.stdout]


def start(prefix: list[str]) -> Worker:
    command = [*prefix, sys.executable, __file__, "--serve"]
    return subprocess.Popen(command, stdin=PIPE, stdout=PIPE, text=True)


def main(launcher: str) -> int:
    """Processes differ in speed, so each kind has three. They take turns, to share any drift."""
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        traced = [launcher, "-q", "-o", f"{folder}/%p.txt"]
        kinds = {"untraced": [], "--no-lines": [*traced, "--no-lines"], "default": traced}
        workers = [(kind, stack.enter_context(start(kinds[kind]))) for kind in 3 * list(kinds)]
        times: dict[tuple[str, str], float] = {}
        for load in LOADS:
            ask([worker for _, worker in workers], load)
            rounds = [[ask([worker], load)[0] for _, worker in workers] for _ in range(ROUNDS)]
            for (kind, _), own in zip(workers, zip(*rounds)):
                times[load, kind] = min(times.get((load, kind), 1e9), statistics.median(own))
        # Last, as a process stays slower once it has been profiled.
        for load in LOADS:
            times[load, "profiler"] = min(ask([workers[0][1]], f"{load} yes")[0] for _ in range(2))
    failed = False
    for load in LOADS:
        bare, without, default, profiler = (times[load, kind] for kind in (*kinds, "profiler"))
        print(
            f"{load}: {bare * 1e3:.2f} ms per step untraced, {without * 1e3:.2f} with --no-lines, "
            f"{default * 1e3:.2f} with lines ({default / without:.3f} x), "
            f"{profiler * 1e3:.2f} under torch.profiler with stacks"
        )
        failed |= default > 1.05 * without or default - without > (profiler - bare) / 2
    return int(failed)


if __name__ == "__main__":
    if sys.argv[1:] == ["--serve"]:
        serve()
    else:
        sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
