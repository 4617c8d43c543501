"""Trains a perceptron. The argument is how many of the remedies in docs/guide.md to apply."""

import sys
import time

import busytime
import torch
from torch import nn

remedies = int(sys.argv[1]) if len(sys.argv) > 1 else 0
torch.manual_seed(0)
batches = [torch.rand(8192, 1024) for _ in range(2)]
if remedies >= 1:
    batches = [batch.pin_memory() for batch in batches]
layers = [nn.Linear(1024, 2048), nn.ReLU(), nn.Linear(2048, 2048), nn.ReLU(), nn.Linear(2048, 1024)]
model = nn.Sequential(*layers).cuda()


@busytime.scope("step")
def step(batch: torch.Tensor) -> torch.Tensor:
    with busytime.scope("upload"):
        batch = batch.to("cuda", non_blocking=remedies >= 1)
    with busytime.scope("forward"):
        loss = nn.functional.mse_loss(model(batch), batch)
    with busytime.scope("backward"):
        loss.backward()
    with busytime.scope("update"), torch.no_grad():
        for weight in model.parameters():
            weight.sub_(weight.grad, alpha=0.1)
        model.zero_grad()
    if remedies < 2:
        torch.cuda.empty_cache()
    return loss.detach()


def train(epochs: int) -> float:
    losses = [step(batch) for _ in range(epochs) for batch in batches]
    return losses[-1].item()


if remedies >= 3:
    torch.set_float32_matmul_precision("high")
train(1)
busytime.reset()  # leaves the warm-up out

start = time.perf_counter()
loss = train(10)
print(f"{(time.perf_counter() - start) * 1000 / 20:.1f} ms per step, loss {loss:.4f}")
