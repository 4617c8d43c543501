"""The corpus's PyTorch programs. Its arguments and its dialogue are those of main.cpp."""

import contextlib
import os
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import nn

named = contextlib.nullcontext if os.environ.get("CORPUS_RANGES") == "0" else torch.cuda.nvtx.range


@dataclass
class Loop:
    steps: int
    step: Callable[[int], object]
    first_call: bool = False  # the first call is what is measured, so there is no warm-up


PROGRAMS: dict[str, Callable[[bool], Loop]] = {}


def program(make: Callable[[bool], Loop]) -> Callable[[bool], Loop]:
    PROGRAMS[f"torch_{make.__name__}"] = make
    return make


def random(*shape: int) -> torch.Tensor:
    return torch.randn(*shape, device="cuda")


def perceptron(inputs: int) -> nn.Module:
    """On an H100, training it on 8,192 rows takes 14 ms per step, of which the host needs 5."""
    layers = [nn.Linear(inputs, 2048, device="cuda")]
    for outputs in (2048, 2048, 2048, 256):
        layers += [nn.ReLU(), nn.Linear(2048, outputs, device="cuda")]
    return nn.Sequential(*layers)


def trainer(inputs: int) -> Callable[[torch.Tensor], torch.Tensor]:
    model = perceptron(inputs)
    weights = list(model.parameters())

    def train(batch: torch.Tensor) -> torch.Tensor:
        with named("forward"):
            loss = model(batch).square().mean()
        with named("backward"):
            loss.backward()
        # What torch.optim.SGD does. That would import torch._dynamo, which takes many seconds.
        with named("optimizer"), torch.no_grad():
            torch._foreach_add_(weights, [weight.grad for weight in weights], alpha=-1e-3)
            model.zero_grad()
        return loss.detach()

    return train


def as_graph(work: Callable[[], object]) -> Callable[[], None]:
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        work()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return graph.replay


@program
def logged_loss(remedied: bool) -> Loop:
    """An .item() and a blocking upload per step."""
    train = trainer(32)
    samples = [torch.randn(32, 32) for _ in range(256)]
    staging = torch.empty(6, 8192, 32).pin_memory()
    losses = []

    def step(index: int) -> None:
        with named("load"):
            batch = torch.cat([sample * 0.5 for sample in samples])
            if remedied:
                batch = staging[index].copy_(batch)
            # Planted: torch_logged_loss
            batch = batch.to("cuda", non_blocking=remedied)
        loss = train(batch)
        with named("log"):
            # Planted: torch_logged_loss
            losses.append(loss if remedied else loss.item())

    return Loop(6, step)


@program
def power_iteration(remedied: bool) -> Loop:
    """Takes a norm to the host only to divide by it."""
    matrix, vectors = random(2048, 2048), random(2048, 768)

    def step(_: int) -> None:
        product = matrix @ vectors
        with named("normalise"):
            norm = product.norm()
            # Planted: torch_power_iteration
            torch.div(product, norm if remedied else norm.item(), out=vectors)

    return Loop(150, step)


@program
def oscillators(remedied: bool) -> Loop:
    """Many small elementwise kernels. The remedy is a graph."""
    position, velocity = random(1 << 18), random(1 << 18)

    def integrate() -> None:
        for _ in range(40):
            # Planted: torch_oscillators
            velocity.sub_(torch.sin(position), alpha=0.01)
            position.add_(velocity, alpha=0.01)

    advance = as_graph(integrate) if remedied else integrate
    return Loop(15, lambda _: advance())


@program
def weight_average(remedied: bool) -> Loop:
    """A kernel per parameter. The remedy is one call for all."""
    weights = [random(1 << 17) for _ in range(150)]
    averages = [weight.clone() for weight in weights]

    def step(_: int) -> None:
        with named("average"):
            if remedied:
                torch._foreach_lerp_(averages, weights, 0.01)
            else:
                for average, weight in zip(averages, weights, strict=True):
                    # Planted: torch_weight_average
                    average.lerp_(weight, 0.01)

    return Loop(12, step)


@program
def emptied_cache(remedied: bool) -> Loop:
    """Calls empty_cache() in every step, so that the next has to allocate again."""
    train, batch = trainer(256), random(8192, 256)

    def step(_: int) -> None:
        train(batch)
        if not remedied:
            # Planted: torch_emptied_cache
            torch.cuda.empty_cache()

    return Loop(6, step)


@program
def pageable_batches(remedied: bool) -> Loop:
    model = perceptron(2048).requires_grad_(False)
    batch = torch.randn(2048, 2048)
    if remedied:
        batch = batch.pin_memory()

    def step(_: int) -> None:
        with named("upload"):
            # Planted: torch_pageable_batches
            on_device = batch.to("cuda", non_blocking=remedied)
        with named("infer"):
            model(on_device)

    return Loop(12, step)


@program
def tokenizer(remedied: bool) -> Loop:
    """Tokenises in the loop, which takes longer than the model. The remedy does so beforehand."""
    model = perceptron(256).requires_grad_(False)
    table = random(4096, 256)
    text = " ".join(f"Word{number}" for number in range(16384))
    staging = torch.zeros(10, 2048, dtype=torch.int64).pin_memory()

    def tokenize() -> torch.Tensor:
        # Planted: torch_tokenizer
        return torch.tensor([sum(word.lower().encode()) % 4096 for word in text.split()][:2048])

    prepared = tokenize()

    def step(index: int) -> None:
        with named("tokenize"):
            staging[index].copy_(prepared if remedied else tokenize())
        with named("infer"):
            model(table[staging[index].to("cuda", non_blocking=True)])

    return Loop(10, step)


@program
def first_request(remedied: bool) -> Loop:
    """The first request pays for loading cuBLAS and the kernels. The remedy warms up beforehand."""
    batch = random(2048, 256)
    model = perceptron(256).requires_grad_(False)
    if remedied:
        model(batch)

    def step(_: int) -> None:
        with named("request"):
            # Planted: torch_first_request
            model(batch)

    return Loop(15, step, first_call=True)


@program
def training(_: bool) -> Loop:
    train, batch = trainer(256), random(8192, 256)
    return Loop(5, lambda _: train(batch))


@program
def long_steps(_: bool) -> Loop:
    """An .item() per step is harmless when steps are long."""
    train, batch = trainer(256), random(16384, 256)
    return Loop(4, lambda _: train(batch).item())


@program
def graphed_inference(_: bool) -> Loop:
    model, batch = perceptron(256).requires_grad_(False), random(1024, 256)
    replay = as_graph(lambda: model(batch))
    return Loop(40, lambda _: replay())


@program
def attention(_: bool) -> Loop:
    tokens = random(8, 2048, 1024).bfloat16()
    layer = nn.TransformerEncoderLayer(
        1024, 8, 4096, dropout=0.0, batch_first=True, device="cuda", dtype=torch.bfloat16
    ).requires_grad_(False)
    return Loop(20, lambda _: layer(tokens))


def warm_up(loop: Loop) -> None:
    for index in range(0 if loop.first_call else 2):
        loop.step(index)
    torch.cuda.synchronize()


def prepare(name: str) -> Loop:
    base, _, variant = name.partition(".")
    loop = PROGRAMS[base](variant == "remedied")
    warm_up(loop)
    return loop


def milliseconds(loop: Loop) -> float:
    torch.cuda.profiler.start()
    start = time.perf_counter()
    for index in range(loop.steps):
        loop.step(index)
    torch.cuda.synchronize()
    end = time.perf_counter()
    torch.cuda.profiler.stop()
    return (end - start) * 1000


def main() -> None:
    repeats, names = int(sys.argv[1]), sys.argv[2:]
    torch.set_num_threads(1)
    whole = names[0].endswith(".whole")
    loops = {}
    for name in [] if whole else names:
        try:
            loops[name] = prepare(name)
        except Exception:  # noqa: BLE001 - the other programs go on
            traceback.print_exc()
    print("ready", flush=True)
    sys.stdin.readline()
    if whole:
        loops[names[0]] = prepare(names[0])
    for name, loop in loops.items():
        try:
            warm_up(loop)
            times = [milliseconds(loop) for _ in range(1 if loop.first_call else repeats)]
            print("time", name, *times, flush=True)
        except Exception:  # noqa: BLE001 - the other programs go on
            traceback.print_exc()
    if not whole:
        print("done", flush=True)
        sys.stdin.readline()


if __name__ == "__main__":
    main()
