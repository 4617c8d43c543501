"""Prints what `busytime-run --modules` adds to the launcher, and what torch.profiler adds.

Usage: busytime-run -q -o /tmp/run.json python3 modules_cost.py [load]...
It needs torchvision and transformers. Rounds with and without the hooks take turns in one process.
Fails if they cost over 1.05 times, or half of what torch.profiler adds with stacks.
"""

import contextlib
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import busytime
import torch
import torchvision
import transformers

ROUNDS = 41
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
    model, batch = torchvision.models.resnet50(), torch.randn(images, 3, 224, 224)
    return training(model, lambda: model(batch).square().mean(), steps=2)


def llama() -> Any:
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


def seconds(load: Load, around: Callable[[], Any]) -> float:
    with around():
        load()  # names the modules
        torch.cuda.synchronize()
        began = time.perf_counter()
        load()
        torch.cuda.synchronize()
        return time.perf_counter() - began


def is_cheap(name: str, load: Load) -> bool:
    pairs = [
        (seconds(load, contextlib.nullcontext), seconds(load, busytime.annotate))
        for _ in range(ROUNDS)
    ]
    bare = statistics.median(without for without, _ in pairs)
    low, ours, high = statistics.quantiles(named / without for without, named in pairs)
    theirs = seconds(load, lambda: torch.profiler.profile(with_stack=True)) / bare
    print(
        f"{name}: {bare * 1e3:.1f} ms; --modules {ours:.3f} x (quartiles {low:.3f} and {high:.3f});"
        f" torch.profiler with stacks {theirs:.2f} x",
        flush=True,
    )
    return ours <= 1.05 and ours - 1 <= max(theirs - 1, 0) / 2


def main(*chosen: str) -> int:
    verdicts = []
    for name in chosen or LOADS:
        with torch.device("cuda"):
            load = LOADS[name]()
        verdicts.append(is_cheap(name, load))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
