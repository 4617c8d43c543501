"""A worker under a profiler that is driven from Python: `peer.py kineto|proton LOADS SOCKET`."""

import ctypes
import importlib
import json
import os
import socket
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any


def start_kineto() -> Callable[[], int]:
    """Starts torch.profiler; returns a function that stops it and counts its operations."""
    torch = importlib.import_module("torch")
    torch.cuda.init()
    session = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])
    session.start()

    def count() -> int:
        session.stop()
        events = session.profiler.kineto_results.events()
        return sum(event.device_type() == torch.autograd.DeviceType.CUDA for event in events)

    return count


def start_proton() -> Callable[[], int]:
    """Starts triton.profiler; returns a function that stops it and counts its kernels."""
    proton = importlib.import_module("triton.profiler")
    proton.start("proton", backend="cupti")

    def kernels(node: dict[str, Any]) -> int:
        return int(node["metrics"].get("count", 0)) + sum(map(kernels, node["children"]))

    def count() -> int:
        proton.finalize()
        return kernels(json.loads(Path("proton.hatchet").read_text())[0])

    return count


PROFILERS = {"kineto": start_kineto, "proton": start_proton}


def serve(address: str, answer: Callable[[str], str]) -> None:
    with socket.socket(socket.AF_UNIX) as channel:
        channel.connect(address)
        for request in channel.makefile():
            channel.sendall(answer(request).encode() + b"\n")


def main() -> None:
    peer, library, address = sys.argv[1:]
    ask_loads = ctypes.CDLL(library).busytime_bench_answer
    ask_loads.argtypes = [ctypes.c_char_p]
    ask_loads.restype = ctypes.c_char_p
    ask_loads(b"context")
    count = PROFILERS[peer]()

    def answer(request: str) -> str:
        if request == "report\n":
            return json.dumps({"operations": count()})
        return str(ask_loads(request.encode()).decode())

    serve(address, answer)
    os._exit(0)  # a profiler that is still running would spend seconds on its records


if __name__ == "__main__":
    main()
