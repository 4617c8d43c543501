"""The configurations, and the processes that run them."""

import importlib.util
import itertools
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

Reply = dict[str, Any]

NATIVE = [
    "untraced",
    "floor",
    "busytime",
    "events",
    "floor+events",
    "busytime+stream",
    "off",
    "paused",
    "sampled",
    "detached",
    "records-off",
    "whole",
]
SAMPLED = ["sampled", "detached", "records-off"]
PEERS = ["nsys", "kineto", "proton"]
REAL = ["untraced", "untraced again", "unused", "paused", "budget", "busytime", *PEERS]
PATIENCE_S = 120
HERE = Path(__file__).resolve().parent


@dataclass
class Configuration:
    name: str
    command: list[str]
    marks: str = "none"
    environment: dict[str, str] = field(default_factory=dict)
    part: str = ""  # tells apart those of one name, in the real section


def find_cupti() -> str | None:
    """The newest CUPTI of the toolkit, or failing that of the Python environment."""
    toolkit = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parents[1]
    folders = [toolkit / name for name in ("lib64", "lib", "extras/CUPTI/lib64")]
    folders += [Path("/usr/lib/x86_64-linux-gnu")]
    folders += [folder for entry in sys.path for folder in Path(entry).glob("nvidia/*/lib")]
    found = (max(folder.glob("libcupti.so.1?"), default=None) for folder in folders)
    return next((str(library) for library in found if library), None)


def find_nsys() -> str | None:
    bundled = Path("/opt/nvidia/nsight-compute").glob("*/host/target-linux-*/nsys")
    return shutil.which("nsys") or max(map(str, bundled), default=None)


def installed(binaries: Path, baseline: Path | None, sample: int) -> dict[str, Configuration]:
    """Every configuration that this machine can run."""
    worker = str(binaries / "busytime_bench_worker")
    traced = [worker, "busytime"]
    sampled = {"BUSYTIME_SAMPLE": str(sample)}
    found = [
        Configuration("untraced", [worker, "none"]),
        Configuration("floor", [worker, "floor"]),
        Configuration("busytime", traced, "scope"),
        Configuration("events", [worker, "none"], "events"),
        Configuration("floor+events", [worker, "floor"], "events"),
        Configuration("busytime+stream", traced, "scope_with_stream"),
        Configuration("off", traced, "scope", {"BUSYTIME": "off"}),
        Configuration("paused", traced, "scope"),
        Configuration("sampled", traced, "scope", sampled),
        Configuration("detached", traced, "scope", sampled | {"BUSYTIME_DETACH": "1"}),
        Configuration("records-off", traced, "scope", sampled | {"BUSYTIME_DETACH": "records"}),
        Configuration("whole", traced, "scope", {"BUSYTIME_GRAPHS": "whole"}),
    ]
    if baseline:
        other = str(baseline / "busytime_bench_worker")
        found.append(Configuration("baseline", [other, "busytime"], "scope"))
    loads = str(binaries / "libbusytime_bench_loads.so")
    found += peers([worker, "none"], lambda name: [sys.executable, f"{HERE}/peer.py", name, loads])
    return {configuration.name: configuration for configuration in found}


def peers(untraced: list[str], profiled: Callable[[str], list[str]]) -> list[Configuration]:
    """Those that are installed. They get no ranges, which favours them."""
    found = []
    if nsys := find_nsys():
        options = "-t cuda,nvtx --cuda-graph-trace=node -s none --cpuctxsw=none -o trace"
        found.append(Configuration("nsys", [nsys, "profile", *options.split(), *untraced]))
    settings = {"KINETO_CONFIG": f"{HERE}/kineto.conf"}
    for peer, package in (("kineto", "torch"), ("proton", "triton")):
        if importlib.util.find_spec(package):
            found.append(Configuration(peer, profiled(peer), environment=settings))
    return found


def for_real_loads(known: dict[str, Configuration]) -> list[Configuration]:
    """The configurations of the real section, for C++ and, if it can run here, for PyTorch."""

    def family(part: str, worker: list[str], others: list[Configuration]) -> list[Configuration]:
        traced = [*worker, "busytime"]
        own = [
            Configuration("untraced", [*worker, "none"]),
            Configuration("untraced again", [*worker, "none"]),
            Configuration("unused", [*worker, "unused"]),
            Configuration("paused", traced, "scope", {"BUSYTIME_DETACH": "1"}),
            Configuration("budget", traced, "scope", {"BUSYTIME_BUDGET": "2%"}),
            Configuration("busytime", traced, "scope"),
        ]
        return [replace(each, part=part) for each in own + others]

    native_peers = [each for name, each in known.items() if name in PEERS]
    found = family("C++", known["untraced"].command[:1], native_peers)
    packages = ("torch", "transformers", "busytime")
    if missing := [name for name in packages if not importlib.util.find_spec(name)]:
        print(f"PyTorch's loads are skipped; not installed: {', '.join(missing)}")
        return found
    worker = [sys.executable, f"{HERE}/torch_worker.py"]
    return found + family("PyTorch", worker, peers([*worker, "none"], lambda name: [*worker, name]))


class Worker:
    """One configuration's process. After a failure, added to `failures`, it answers None."""

    def __init__(self, configuration: Configuration, folder: Path, failures: list[str]) -> None:
        self.name = configuration.name
        self.part = configuration.part
        self.label = f"{self.name} ({self.part})" if self.part else self.name
        self.marks = configuration.marks
        self.folder = folder
        self.failures = failures
        self.alive = True
        self.device = ""
        self.process: subprocess.Popen[bytes] | None = None
        self.channel: socket.socket | None = None
        try:
            self.start(configuration)
        except OSError as error:
            self.fail(f"did not start: {error}")
        if self.name != "budget":  # its rests lengthen with its age, so it begins when it is needed
            self.begin()

    def begin(self) -> None:
        """Starts the tracer and CUDA, and builds the loads."""
        if context := self.ask("context"):
            self.device = context["device"]
        self.ask(f"prepare {self.marks}")

    def start(self, configuration: Configuration) -> None:
        self.folder.mkdir()
        address = str(self.folder / "socket")
        switches = (
            "BUSYTIME",
            "BUSYTIME_BUDGET",
            "BUSYTIME_SAMPLE",
            "BUSYTIME_REPORT",
            "BUSYTIME_DETACH",
            "BUSYTIME_GRAPHS",
        )
        inherited = {name: value for name, value in os.environ.items() if name not in switches}
        with socket.socket(socket.AF_UNIX) as listener, (self.folder / "log").open("w") as log:
            listener.bind(address)
            listener.listen()
            listener.settimeout(0.1)
            self.process = subprocess.Popen(
                [*configuration.command, address],
                env=inherited | configuration.environment,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            deadline = time.monotonic() + PATIENCE_S
            while self.channel is None:
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise ConnectionError(f"no connection, status {self.process.returncode}")
                with suppress(TimeoutError):
                    self.channel = listener.accept()[0]
        self.channel.settimeout(PATIENCE_S)

    def ask(self, request: str) -> Reply | None:
        if not self.alive or self.channel is None:
            return None
        try:
            self.channel.sendall(request.encode() + b"\n")
            with self.channel.makefile("rb") as replies:
                reply: Reply = json.loads(replies.readline() or '{"error": "the process ended"}')
        except (OSError, ValueError) as error:
            reply = {"error": str(error)}
        if "error" in reply:
            self.fail(f"'{request}' failed: {reply['error']}")
            return None
        return reply

    def fail(self, why: str) -> None:
        """Ends the process, which might otherwise go on using the GPU beside the others."""
        self.alive = False
        self.close(patience_s=0.5)
        status = self.process.returncode if self.process else None
        log = self.folder / "log"
        output = log.read_text(errors="replace")[-1500:] if log.exists() else ""
        self.failures.append(f"{self.label}: {why} (status {status})\n{output}".rstrip())
        print(f"FAILED {self.failures[-1]}", flush=True)

    def close(self, patience_s: float = 15) -> None:
        if self.channel:
            self.channel.close()
        if self.process:
            try:
                self.process.wait(patience_s)
            except subprocess.TimeoutExpired:
                os.killpg(self.process.pid, signal.SIGKILL)
                self.process.wait()


@contextmanager
def started(configurations: list[Configuration], failures: list[str]) -> Iterator[list[Worker]]:
    """A process for each configuration, all started at once and all ended afterwards."""
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(32) as pool:
        folders = (Path(folder, str(index)) for index in itertools.count())
        workers = list(pool.map(Worker, configurations, folders, itertools.repeat(failures)))
        try:
            yield workers
        finally:
            list(pool.map(Worker.close, workers))
