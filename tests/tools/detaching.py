"""Trains beside seven more threads, and pauses CYCLES times: detaching.py CYCLES.

It is run under `busytime-run --window=profiler`, and prints a checksum of all its results.
"""

import sys
from concurrent.futures import ThreadPoolExecutor

import torch
from torch.cuda import nvtx, profiler


def main():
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
        for _ in range(int(sys.argv[1])):
            profiler.start()
            step("observed")
            profiler.stop()
            torch.cuda.current_stream().synchronize()  # CUPTI 12 misses CUDA 13's on a device
            list(pool.map(help_out, range(1, 8)))
            step("paused")
            others = pool.map(help_out, range(1, 8))
            step("paused")
            list(others)
    print(sum(each.double().sum().item() for each in [weights, *sums]).hex())


main()
