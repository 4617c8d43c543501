"""For the programs of test_profilers.py: the fake profilers, loaded as the real ones are."""

import contextlib
import ctypes
import importlib.machinery
import os
from pathlib import Path

FAKES = Path(os.environ["LD_LIBRARY_PATH"])
KERNEL, CORRELATION = "10", "39"

gpu = ctypes.CDLL(str(FAKES / "libextension.so"))


def imported(path: Path) -> ctypes.CDLL:
    """Python loads the file and looks for a module's entry, although there is none."""
    loader = importlib.machinery.ExtensionFileLoader("profiler", str(path))
    with contextlib.suppress(ImportError):
        loader.create_module(importlib.machinery.ModuleSpec("profiler", loader, origin=str(path)))
    return ctypes.CDLL(str(path))


class Profiler:
    def __init__(self, name: str) -> None:
        if name == "xla":
            path = FAKES / "xla_cuda_plugin.so"
            imported(FAKES / "libjax_common.so").load_plugin(bytes(path))
            self.native = ctypes.CDLL(str(path))
        else:
            self.native = imported(FAKES / {"kineto": "."}.get(name, name) / "libtorch_cpu.so")
        self.native.now.restype = ctypes.c_uint64
        self.native.records.restype = ctypes.c_char_p
        self.ticks_per_ns = 3 if name == "kineto" else 1

    def __enter__(self) -> None:
        assert self.native.start() == 0
        self.began = self.native.now()

    def __exit__(self, *exception: object) -> None:
        self.ended = self.native.now()
        self.native.stop()

    def buffers(self) -> list[list[list[str]]]:
        texts = self.native.records().decode().split("end\n")
        return [[line.split() for line in text.splitlines()] for text in texts if text]

    def records(self) -> list[list[str]]:
        return [record for buffer in self.buffers() for record in buffer]

    def kernels(self) -> list[str]:
        return [fields[3] for fields in self.records() if fields[0] == KERNEL]

    def times(self) -> list[tuple[int, int]]:
        return [(int(each[1]), int(each[2])) for each in self.records() if each[0] == KERNEL]


def launch(count: int, nanoseconds: int = 1000) -> None:
    for _ in range(count):
        gpu.kernel(nanoseconds)


def calls_of_own_cupti() -> int:
    return int(ctypes.CDLL(str(FAKES / "libcupti_of_profiler.so")).fake_cupti_calls())
