"""Prints what `--modules` adds to the launcher, beside empty hooks and torch.profiler.

Usage: busytime-run -q -o report.txt python3 modules_cost.py [--seconds N] [load]...
It needs torchvision and transformers. Two processes can differ by more than the hooks cost, so the
ways take turns in one. Fails if the flag costs over 1.05 times, or over half of what torch.profiler
adds with stacks.
"""

import argparse
import contextlib
import random
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import busytime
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
    "ResNet-50, 256 images": lambda: resnet(256),
    "Llama training": llama_training,
}


def empty_hooks() -> contextlib.ExitStack:
    """The least that PyTorch's hooks on modules can cost."""
    modules, installed = torch.nn.modules.module, contextlib.ExitStack()
    installed.enter_context(modules.register_module_forward_pre_hook(lambda module, given: None))
    installed.enter_context(modules.register_module_forward_hook(lambda module, given, made: None))
    return installed


WAYS: dict[str, Callable[[], Any]] = {
    "bare": contextlib.nullcontext,
    "empty hooks": empty_hooks,
    "--modules": busytime.annotate,
}


def seconds(load: Load, way: Callable[[], Any]) -> float:
    """Of a second call, as the first learns the modules' names."""
    with way():
        for _ in range(2):
            began = time.perf_counter()
            load()
            torch.cuda.synchronize()
        return time.perf_counter() - began


def measure(name: str, load: Load, duration: float) -> tuple[float, float]:
    """The seconds without the flag, and how many times as long it takes with it."""
    seconds(load, busytime.annotate)
    rounds: list[dict[str, float]] = []
    end = time.monotonic() + duration
    while len(rounds) < 3 or time.monotonic() < end:
        rounds.append({way: seconds(load, WAYS[way]) for way in random.sample([*WAYS], len(WAYS))})
    bare = statistics.median(each["bare"] for each in rounds)
    print(f"{name}: {bare * 1e3:.1f} ms, {len(rounds)} rounds")
    for way in ("empty hooks", "--modules"):
        low, times, high = statistics.quantiles(each[way] / each["bare"] for each in rounds)
        print(f"  {way} {times:.3f} x, quartiles {low:.3f} to {high:.3f}")
    return bare, times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="per load")
    parser.add_argument("loads", nargs="*", default=list(LOADS))
    arguments = parser.parse_args()
    with torch.device("cuda"):
        loads = {name: LOADS[name]() for name in arguments.loads}
    costs = {name: measure(name, load, arguments.seconds) for name, load in loads.items()}
    passes = True
    for name, (bare, ours) in costs.items():  # last, as the profiler may leave a cost behind
        theirs = seconds(loads[name], lambda: torch.profiler.profile(with_stack=True)) / bare
        print(f"{name}: torch.profiler with stacks {theirs:.2f} x")
        passes &= ours <= min(1.05, 1 + max(theirs - 1, 0) / 2)
    return 0 if passes else 1


if __name__ == "__main__":
    sys.exit(main())
