"""A program that knows nothing of busytime: unmodified.py RUNTIME SCENARIO.

lines_test.py finds its lines by their comments, and gives it a `torch` to import.
"""

import ctypes
import dis
import sys
import threading
import time
import types

import torch
from torch.utils.data.dataloader import DataLoader

gpu = ctypes.CDLL(sys.argv[1])


def größe_berechnen(seconds: float) -> None:
    end = time.perf_counter() + seconds
    while time.perf_counter() < end: pass  # fmt: skip  # long stall


def step() -> None:
    gpu.cudaLaunch(b"direct", 100)  # direct
    größe_berechnen(0.012)  # computes
    time.sleep(0.004)  # short stall
    torch.Linear(gpu)()  # module


def train() -> None:
    for _ in range(40):
        step()  # calls step


def load() -> None:
    for _ in DataLoader(40, lambda: größe_berechnen(0.01)):  # fetches
        gpu.cudaLaunch(b"direct", 100)


def backward() -> None:
    gpu.cudaLaunch(b"forward", 100)
    torch.backward(gpu)  # backward


def shut_down() -> None:
    """Threads launch from frames that come and go, and are still at it when the interpreter ends."""

    def churn() -> None:
        while True:
            exec("(lambda: [gpu.cudaLaunch(b'churn', 1) for _ in range(3)])()")  # noqa: S102

    for _ in range(3):
        threading.Thread(target=churn, daemon=True).start()
    größe_berechnen(0.5)


def positions() -> None:
    """Every instruction of some large modules is where the interpreter says."""
    found = (ctypes.c_uint32 * 3)()
    codes: list[types.CodeType] = []
    for module in (dis, threading):
        with open(str(module.__file__), encoding="utf-8") as source:
            codes.append(compile(source.read(), str(module.__file__), "exec"))
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, types.CodeType)]
        table = code.co_linetable
        truth: list[tuple[int | None, ...]]
        if sys.version_info >= (3, 11):
            truth = list(code.co_positions())
        else:
            truth = [(n, n, None, None) for a, b, n in code.co_lines() for _ in range(a, b, 2)]
        for index, (line, last_line, column, end_column) in enumerate(truth):
            gpu.position_in(table, len(table), code.co_firstlineno, index, found)
            assert line is None or found[0] == line, (code, index)
            if column is not None:
                assert found[1:] == [column, end_column if last_line == line else 2**32 - 1]
    print(len(codes))


globals()[sys.argv[2]]()
