"""NCCL ranks that share one GPU over loopback: `nccl_ranks.py FOLDER PHASE...`, under a launcher.

In each phase but "even" and "kinds", rank 1 is late. A phase leaves FOLDER/PHASE.RANK.json, and
the report at exit covers the last one.
"""

import gc
import os
import sys
import time

RANK = int(os.environ.get("RANK") or os.environ["OMPI_COMM_WORLD_RANK"])
RANKS = int(os.environ.get("WORLD_SIZE") or os.environ["OMPI_COMM_WORLD_SIZE"])
# NCCL refuses two ranks of one host on one GPU.
os.environ.update(
    NCCL_HOSTID=f"host{RANK}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1", NCCL_CUMEM_ENABLE="0"
)

import busytime
import torch
import torch.distributed as dist
from torch.cuda import nvtx

STEPS = 32
LATE = RANK == 1
FLOATS = 1 << 14


def plain(phase):
    """The ranks take turns of about 2 ms on the GPU, so what is planted is far longer."""
    weights, gradients = torch.randn(2048, 4096, device="cuda"), torch.ones(FLOATS, device="cuda")
    garbage = [[] for _ in range(200_000 if phase == "collection" else 0)]
    for step in range(STEPS):
        with nvtx.range("step"):
            with nvtx.range("prepare"):
                if LATE and phase == "stall":
                    time.sleep(0.02)
                if LATE and phase == "pause" and step % 10 == 7:
                    time.sleep(0.15)
                if LATE and garbage and step % 10 == 7:
                    gc.collect()
            with nvtx.range("compute"):
                for _ in range(8 if LATE and phase == "work" else 1):
                    weights @ weights.T
            with nvtx.range("reduce"):
                dist.all_reduce(gradients.fill_(1))
            torch.cuda.synchronize()


class Samples(torch.utils.data.Dataset):
    def __len__(self):
        return STEPS

    def __getitem__(self, index):
        time.sleep(0.04 if LATE else 0)
        return torch.ones(64, 128)


def loader(_):
    layers = torch.nn.Sequential(*(torch.nn.Linear(128, 128) for _ in range(3))).cuda()
    model = torch.nn.parallel.DistributedDataParallel(layers)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for batch in torch.utils.data.DataLoader(Samples(), batch_size=None):
        loss = model(batch.cuda()).sum()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        loss.item()


def kinds(_):
    one, other = torch.ones(FLOATS, device="cuda"), torch.ones(FLOATS, device="cuda")
    every, small = torch.ones(RANKS * FLOATS, device="cuda"), torch.ones(256, device="cuda")
    sends = [dist.P2POp(dist.isend, one, 1 - RANK), dist.P2POp(dist.irecv, other, 1 - RANK)]
    for _ in range(5):
        dist.all_gather_into_tensor(every, one)
        dist.reduce_scatter_tensor(one, every)
        dist.broadcast(one, 0)
        for request in dist.batch_isend_irecv(sends):
            request.wait()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        dist.all_reduce(small)
    for _ in range(5):
        graph.replay()
    torch.cuda.synchronize()


def main(folder, *phases):
    store = dist.FileStore(f"{folder}/store", RANKS)
    device = torch.device("cuda", 0)
    dist.init_process_group("nccl", store=store, rank=RANK, world_size=RANKS, device_id=device)
    for phase in phases:
        dist.barrier()
        busytime.reset()
        {"loader": loader, "kinds": kinds}.get(phase, plain)(phase)
        busytime.collect().write(f"{folder}/{phase}.{RANK}.json")
    dist.destroy_process_group()


main(*sys.argv[1:])
