"""The configurations, and the processes that run them."""

import importlib.util
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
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
PATIENCE_S = 60


@dataclass
class Configuration:
    name: str
    command: list[str]
    marks: str = "none"
    environment: dict[str, str] = field(default_factory=dict)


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
    """Every configuration that this machine can run. Peers get no ranges, which favours them."""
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
    if nsys := find_nsys():
        options = "-t cuda,nvtx --cuda-graph-trace=node -s none --cpuctxsw=none -o trace"
        found.append(Configuration("nsys", [nsys, "profile", *options.split(), worker, "none"]))
    script = str(Path(__file__).resolve().with_name("peer.py"))
    loads = str(binaries / "libbusytime_bench_loads.so")
    for peer, package in (("kineto", "torch"), ("proton", "triton")):
        if importlib.util.find_spec(package):
            found.append(Configuration(peer, [sys.executable, script, peer, loads]))
    return {configuration.name: configuration for configuration in found}


class Worker:
    """One configuration's process. After a failure, added to `failures`, it answers None."""

    def __init__(self, configuration: Configuration, folder: Path, failures: list[str]) -> None:
        self.name = configuration.name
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
        if context := self.ask("context"):
            self.device = context["device"]
        self.ask(f"prepare {configuration.marks}")

    def start(self, configuration: Configuration) -> None:
        self.folder.mkdir()
        address = str(self.folder / "socket")
        switches = (
            "BUSYTIME",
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
        output = log.read_text(errors="replace")[-600:] if log.exists() else ""
        self.failures.append(f"{self.name}: {why} (status {status})\n{output}".rstrip())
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
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(16) as pool:
        workers = list(
            pool.map(lambda each: Worker(each, Path(folder, each.name), failures), configurations)
        )
        try:
            yield workers
        finally:
            list(pool.map(Worker.close, workers))
