"""Holds the model's untraced time and its stakes against untraced runs of host-bound Python loops.

Usage: stakes.py [ROUNDS]    It needs the busytime package, JAX, Flax, PyTorch, torchvision,
transformers and CuPy. Fails if a loop's stakes add up to more than it takes untraced.

A shared host's CPU changes its speed by half from one turn to the next. So in each round, two
untraced processes and the traced ones run on the same CPU, and a figure is the median of the
rounds' ratios. That of the two untraced ones shows how much noise is left.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from operator import truediv
from typing import Any

Steps = dict[str, Callable[[], Any]]
FOLDER = tempfile.TemporaryDirectory()


def jax_steps() -> tuple[Steps, Callable[[Any], Any]]:
    import jax
    import numpy as np
    import optax
    from flax import linen

    layers = [each for _ in range(4) for each in (linen.Dense(256), linen.LayerNorm(), linen.gelu)]
    model, optimizer = linen.Sequential(layers), optax.adamw(1e-3)
    batch, square = jax.numpy.ones((32, 256)), jax.numpy.ones((4096, 4096))
    weights = model.init(jax.random.key(0), batch)
    state = weights, optimizer.init(weights)

    @jax.jit
    def update(old: Any, inputs: Any) -> Any:
        loss, slopes = jax.value_and_grad(lambda w: model.apply(w, inputs).var())(old[0])
        changes, moments = optimizer.update(slopes, old[1], old[0])
        return (optax.apply_updates(old[0], changes), moments), loss

    def train(inputs: Any = batch) -> Any:
        nonlocal state
        state, loss = update(state, inputs)
        return loss

    product = jax.jit(lambda x: (x @ x).mean())
    return {
        "eager model": lambda: model.apply(weights, batch),
        "training": train,
        "training, item()": lambda: train().item(),
        "training, host data": lambda: train(np.random.default_rng().random((32, 256), "f")),
        "product": lambda: product(square),
        "product, waited for": lambda: product(square).block_until_ready(),
        "random keys": lambda: jax.random.normal(jax.random.split(jax.random.key(1))[0], (64,)),
    }, jax.block_until_ready


def torch_steps() -> tuple[Steps, Callable[[Any], Any]]:
    import torch
    import torchvision
    import transformers

    torch.set_default_device("cuda")
    resnet = torchvision.models.resnet18().eval().requires_grad_(False)
    sizes = {"hidden_size": 96, "intermediate_size": 256, "num_hidden_layers": 4}
    bert = transformers.BertModel(transformers.BertConfig(vocab_size=1000, **sizes))
    cell, optimizer = torch.nn.GRUCell(64, 64), torch.optim.SGD(bert.parameters(), 1e-4)
    image, values = torch.ones(1, 3, 64, 64), torch.ones(8, 64)
    tokens = torch.randint(1000, (2, 32))

    def train() -> None:
        optimizer.zero_grad()
        bert(tokens).last_hidden_state.var().backward()
        optimizer.step()

    return {
        "ResNet-18": lambda: resnet(image),
        "BERT training": train,
        "GRU cell": lambda: cell(values, values),
        "sampling": lambda: values.softmax(1).multinomial(1).tolist(),
    }, lambda _: torch.cuda.synchronize()


def cupy_steps() -> tuple[Steps, Callable[[Any], Any]]:
    import cupy

    grid = cupy.ones((128, 128), "f")
    return {
        "stencil": lambda: (grid[2:] + grid[:-2]) / 2 - grid[1:-1],
        "FFT and norm": lambda: float(abs(cupy.fft.rfft2(grid)).max()),
    }, lambda _: cupy.cuda.runtime.deviceSynchronize()


FRAMEWORKS = {"JAX": jax_steps, "PyTorch": torch_steps, "CuPy": cupy_steps}


def serve(framework: str, way: str) -> int:
    """Answers each line of a loop's name, length and CPU with the figures of one run."""
    steps, wait = FRAMEWORKS[framework]()

    def seconds(name: str, count: int) -> float:
        began = time.perf_counter()
        for _ in range(count):
            result = steps[name]()
        wait(result)
        return time.perf_counter() - began

    for name in steps:
        seconds(name, 3)
    print(json.dumps(list(steps)), flush=True)
    for name, count, cpu in map(json.loads, sys.stdin):
        os.sched_setaffinity(0, {cpu})  # of this thread alone
        seconds(name, count // 4 + 1)
        if way == "untraced":
            print(json.dumps([seconds(name, count)]), flush=True)
            continue
        import busytime

        busytime.collect()
        busytime.reset()
        took, report = seconds(name, count), busytime.collect()
        stakes = sum(each.at_stake for each in report.findings if not each.latency)
        kinds = ", ".join(each.kind for each in report.findings)
        # The report may have set slow first steps apart as the warm-up.
        device: Any = report.devices[0]
        whole = took * 1e9 / device.account["window_ns"]
        print(json.dumps([took, report.untraced * whole, stakes * whole, kinds]), flush=True)
    return 0


class Process:
    def __init__(self, framework: str, way: str) -> None:
        self.way = way
        launcher = [
            "busytime-run",
            "-q",
            "-o",
            f"{FOLDER.name}/%p.txt",
            *([way] if way[0] == "-" else []),
        ]
        command = [*(launcher if way != "untraced" else []), sys.executable, __file__]
        self.child: Any = subprocess.Popen(
            [*command, framework, way], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )

    def answer(self) -> Any:
        return json.loads(self.child.stdout.readline())

    def run(self, name: str, count: int, cpu: int) -> Any:
        self.child.stdin.write(json.dumps([name, count, cpu]).encode() + b"\n")
        return self.answer()


def measure(name: str, processes: list[Process], rounds: int) -> bool:
    cpus = random.choices(sorted(os.sched_getaffinity(0)), k=rounds)
    count = 10
    for _ in range(2):
        count = max(round(count * 0.03 / processes[0].run(name, count, cpus[0])[0]), 2)
    runs: dict[Process, list[Any]] = {each: [] for each in processes}
    for cpu in cpus:
        for each in random.sample(processes, len(processes)):
            runs[each].append(each.run(name, count, cpu))
    first, second = ([run[0] for run in runs.pop(each)] for each in processes[:2])
    untraced = list(map(statistics.geometric_mean, zip(first, second, strict=True)))
    noise = statistics.median(map(truediv, first, second))
    print(f"{name}: {statistics.median(untraced) / count * 1e6:.0f} us, {noise:.2f} x itself")
    passes = True
    for each, found in runs.items():
        *times, kinds = zip(*found, strict=True)
        took, model, stakes = (statistics.median(map(truediv, time, untraced)) for time in times)
        print(
            f"  {each.way}: {took:.2f} x, the model {model:.2f}, stakes {stakes:.2f}:",
            statistics.mode(kinds),
        )
        passes &= stakes <= 1
    return passes


def main(rounds: str = "25") -> int:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    ways = ["untraced", "untraced", "traced"]
    groups = [
        [Process(name, way) for way in ways + ["--modules"] * (name == "PyTorch")]
        for name in FRAMEWORKS
    ]
    loops = [[each.answer() for each in group][-1] for group in groups]
    passed = [
        measure(name, group, int(rounds))
        for group, names in zip(groups, loops, strict=True)
        for name in names
    ]
    for each in (process.child for group in groups for process in group):
        each.communicate()
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(serve(*sys.argv[1:]) if len(sys.argv) == 3 else main(*sys.argv[1:]))
