"""Prints what `busytime-run --modules` adds to the launcher, and what torch.profiler adds.

Usage: modules_cost.py [--rounds N] [load]...    It needs torchvision and transformers.
A process with the flag and one without take turns. Fails if the flag costs over 1.05 times, or over
half of what torch.profiler adds with stacks.
"""

import argparse
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import torch

Load = Callable[[], object]


def training(model: Any, loss_of: Callable[[], Any], steps: int) -> Load:
    optimizer = torch.optim.AdamW(model.parameters())

    def train() -> None:
        for _ in range(steps):
            optimizer.zero_grad()
            loss_of().backward()
            optimizer.step()

    return train


def resnet(images: int) -> Load:
    import torchvision

    model, batch = torchvision.models.resnet50(), torch.randn(images, 3, 224, 224)
    return training(model, lambda: model(batch).square().mean(), steps=2)


def llama() -> Any:
    import transformers

    sizes = {"hidden_size": 2048, "intermediate_size": 5632, "num_hidden_layers": 8}
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes)).bfloat16()


def llama_training() -> Load:
    model, tokens = llama(), torch.randint(1000, (4, 1024))
    return training(model, lambda: model(tokens, labels=tokens).loss, steps=1)


def decoding() -> Load:
    model, prompt = llama().eval(), torch.randint(1000, (1, 16))
    return lambda: model.generate(prompt, min_new_tokens=5, max_new_tokens=5, pad_token_id=0)


LOADS: dict[str, Callable[[], Load]] = {
    "decoding": decoding,
    "ResNet-50, 64 images": lambda: resnet(64),
    "ResNet-50, 2 images": lambda: resnet(2),
    "Llama training": llama_training,
}


def serve() -> None:
    """Answers each load's name on stdin with its seconds. After a "+" it is profiled."""
    loads: dict[str, Load] = {}
    for line in sys.stdin:
        if (name := line.strip("+\n")) not in loads:
            with torch.device("cuda"):
                loads[name] = LOADS[name]()
        is_profiled = line.startswith("+")
        with torch.profiler.profile(with_stack=True) if is_profiled else contextlib.nullcontext():
            began = time.perf_counter()
            loads[name]()
            torch.cuda.synchronize()
            took = time.perf_counter() - began
        print(took, flush=True)


def seconds(worker: subprocess.Popen[str], request: str) -> float:
    assert worker.stdin is not None and worker.stdout is not None
    print(request, file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def measure(name: str, workers: list[subprocess.Popen[str]], rounds: int) -> tuple[float, float]:
    """The seconds without the flag, and how many times as long it takes with it."""
    warm_up = 2
    pairs = [[seconds(each, name) for each in workers] for _ in range(warm_up + rounds)][warm_up:]
    bare = statistics.median(without for without, _ in pairs)
    low, ours, high = statistics.quantiles(named / without for without, named in pairs)
    print(f"{name}: {bare * 1e3:.1f} ms; --modules {ours:.3f} x, quartiles {low:.3f} to {high:.3f}")
    return bare, ours


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=41)
    parser.add_argument("loads", nargs="*", default=list(LOADS))
    arguments = parser.parse_args()
    passes = True
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as running:
        workers = []
        for flags in ([], ["--modules"]):
            report = os.path.join(folder, f"{len(flags)}.json")
            command = [
                "busytime-run",
                *flags,
                "-q",
                "-o",
                report,
                sys.executable,
                __file__,
                "serve",
            ]
            pipe = subprocess.PIPE
            worker = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)
            workers.append(running.enter_context(worker))
        costs = {name: measure(name, workers, arguments.rounds) for name in arguments.loads}
        for name, (bare, ours) in costs.items():  # last, as the profiler may leave a cost behind
            theirs = seconds(workers[0], f"+{name}") / bare
            print(f"{name}: torch.profiler with stacks {theirs:.2f} x")
            passes &= ours <= min(1.05, 1 + max(theirs - 1, 0) / 2)
    return 0 if passes else 1


if __name__ == "__main__":
    serve() if sys.argv[1:] == ["serve"] else sys.exit(main())
