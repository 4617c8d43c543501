"""Training that pauses CYCLES times, for pytorch.cpp.

detaching.py threads CYCLES          runs beside seven more threads, under `busytime-run
                                     --window=profiler`, and prints a checksum of its results
detaching.py ddp|bare CYCLES FILE    runs with DDP, a loader and a graph, with the Python package
                                     or without it, and writes its results and report to FILE
"""

import importlib
import json
import os
import resource
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import torch
from torch import distributed, nn
from torch.cuda import nvtx, profiler

GRAPH_NODES = 100


def checksum(tensors):
    return sum(each.double().sum().item() for each in tensors).hex()


def resident_kb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1000


class Bare:
    """Stands for the package in a run without it."""

    scope = staticmethod(nullcontext)
    pause = resume = staticmethod(lambda: None)


def beside_threads(cycles):
    torch.manual_seed(0)
    weights = torch.randn(64, 64, device="cuda", requires_grad=True)
    batch = torch.randn(32, 64, device="cuda")
    sums = [torch.zeros(32, 64, device="cuda") for _ in range(8)]
    streams = [torch.cuda.Stream() for _ in sums]
    graph = torch.cuda.CUDAGraph()
    sums[0].add_(batch)
    with torch.cuda.graph(graph):
        sums[0].add_(batch)

    def help_out(index):
        with torch.cuda.stream(streams[index]):
            sums[index].add_(batch)
            streams[index].synchronize()

    def step(name):
        with nvtx.range(name):
            weights.grad = None
            (batch @ weights).square().mean().backward()
            weights.data.sub_(weights.grad, alpha=1e-4)
            graph.replay()
        torch.cuda.synchronize()

    step("warm-up")
    with ThreadPoolExecutor(7) as pool:
        for _ in range(cycles):
            profiler.start()
            step("observed")
            profiler.stop()
            torch.cuda.current_stream().synchronize()  # CUPTI 12 misses CUDA 13's on a device
            list(pool.map(help_out, range(1, 8)))
            step("paused")
            others = pool.map(help_out, range(1, 8))
            step("paused")
            list(others)
    print(checksum([weights, *sums]))


def with_ddp(cycles, path, busytime):
    warm_up_steps, batch_size, width = 12, 16, 256
    torch.manual_seed(0)
    os.environ["NCCL_SOCKET_IFNAME"] = "lo"
    distributed.init_process_group(
        "nccl",
        store=distributed.HashStore(),
        rank=0,
        world_size=1,
        device_id=torch.device("cuda:0"),
    )
    layers = nn.Sequential(*(nn.Linear(width, width) for _ in range(4)))
    model = nn.parallel.DistributedDataParallel(layers.cuda())
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    samples = torch.randn((warm_up_steps + 1 + 3 * cycles) * batch_size, width)
    loader = torch.utils.data.DataLoader(samples, batch_size, num_workers=2, pin_memory=True)
    batches = iter(loader)
    additions, losses = (torch.zeros((), device="cuda") for _ in range(2))
    additions.add_(0)
    graph = torch.cuda.CUDAGraph()
    # In the default mode, a call by the loader's or NCCL's thread would end the capture.
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        for _ in range(GRAPH_NODES):
            additions.add_(1)

    def step(name):
        with busytime.scope(name):
            batch = next(batches).cuda(non_blocking=True)
            optimizer.zero_grad()
            loss = nn.functional.mse_loss(model(batch), batch)
            loss.backward()
            optimizer.step()
            losses.add_(loss.detach())
            with busytime.scope("graph"):
                graph.replay()
        torch.cuda.synchronize()

    for _ in range(warm_up_steps):
        step("warm-up")
    step("reference")
    settled = cycles // 10
    for cycle in range(cycles):
        if cycle == settled:
            began, resident = time.perf_counter(), resident_kb()
        busytime.pause()
        step("paused")
        step("paused")  # this one runs with CUPTI gone
        busytime.resume()
        step("observed")
    facts = {
        "cycle_ms": 1000 * (time.perf_counter() - began) / (cycles - settled),
        "growth_kb": (resident_kb() - resident) / (cycles - settled),
        "report": None if busytime is Bare else busytime.collect().json,
        "additions": additions.item(),
        "losses": losses.item(),
        "weights": checksum(model.parameters()),
    }
    Path(path).write_text(json.dumps(facts, allow_nan=False))
    distributed.destroy_process_group()


def main(name, cycles, path=None):
    if name == "threads":
        beside_threads(int(cycles))
    else:
        with_ddp(int(cycles), path, Bare if name == "bare" else importlib.import_module("busytime"))


if __name__ == "__main__":
    main(*sys.argv[1:])
