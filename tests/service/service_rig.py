"""What this suite's tests share. Each is run as: TEST.py FOLDER_OF_PROGRAMS [--gpu] [TEST]..."""

import contextlib
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

BIN = Path(sys.argv.pop(1)).resolve()
ON_GPU = sys.argv[1:2] == ["--gpu"] and bool(sys.argv.pop(1))
LAUNCHER = BIN / "busytime-run"
PLAIN = BIN / ("service_plain" if ON_GPU else "service_plain_fake")
WITH_ENGINE = BIN / ("service_engine" if ON_GPU else "service_engine_fake")
SKIPPED = 77
PATIENCE = 60

T = TypeVar("T")


def environment(more: Mapping[str, str] | None = None) -> dict[str, str]:
    found = {name: value for name, value in os.environ.items() if not name.startswith("BUSYTIME")}
    if not ON_GPU:
        found["LD_LIBRARY_PATH"] = str(BIN / "engine_fakes")
        found["BUSYTIME_CUPTI"] = str(BIN / "engine_fakes/libengine_fake_cupti.so")
    elif "BUSYTIME_CUPTI" in os.environ:
        found["BUSYTIME_CUPTI"] = os.environ["BUSYTIME_CUPTI"]
    return found | dict(more or {})


def eventually(condition: Callable[[], T | None]) -> T:
    """The first true value of `condition`."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        if value := condition():
            return value
        time.sleep(0.01)
    raise AssertionError("the condition never came true")


def calls_in(report: dict[str, Any], name: str) -> int:
    return sum(row["calls"] for row in report["scopes"] if row["path"][-1] == name)


def read_json(path: Path) -> dict[str, Any]:
    report: dict[str, Any] = json.loads(path.read_text()) if path.exists() else {"scopes": []}
    return report


def read_lines(path: Path) -> list[dict[str, Any]]:
    """A line that is being written is left out."""
    text = path.read_text() if path.exists() else ""
    return [json.loads(line) for line in text.split("\n")[:-1]]


def default_signals() -> None:
    """A shell starts its background jobs with SIGINT ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class Program:
    """A run of program.cpp, in a process group of its own."""

    def __init__(self, command: Sequence[str | Path], folder: Path, env: Mapping[str, str]) -> None:
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            cwd=folder,
            env=environment(env),
            start_new_session=True,
            preexec_fn=default_signals,  # noqa: PLW1509 (no test starts a thread)
        )
        assert self.process.stdin and self.process.stdout and self.process.stderr
        self.pipes = self.process.stdin, self.process.stdout, self.process.stderr
        os.set_blocking(self.process.stderr.fileno(), False)
        self.said = b""

    def send(self, line: str) -> None:
        self.pipes[0].write(line.encode() + b"\n")

    def answer(self) -> int:
        """The id of the process that answered."""
        assert select.select([self.pipes[1]], [], [], PATIENCE)[0], "no answer"
        line = self.pipes[1].readline()
        assert line, f"it ended with {self.wait()}: {self.stderr()}"
        return int(line)

    def do(self, line: str) -> int:
        self.send(line)
        return self.answer()

    def calls(self, number: int, name: str | bytes, microseconds: int = 10) -> int:
        spelt = name.encode() if isinstance(name, str) else name
        return self.do(f"calls {number} {microseconds} {spelt.hex()}")

    def stderr(self) -> str:
        while part := self.pipes[2].read(65536):
            self.said += part
        return self.said.decode()

    def wait(self) -> int:
        """The exit status, or the negated signal."""
        return self.process.wait(PATIENCE)

    def finish(self) -> int:
        self.pipes[0].close()
        return self.wait()

    def close(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        for pipe in self.pipes:
            pipe.close()


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.scratch)
        self.new_folder()

    def new_folder(self) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=self.scratch))

    def names(self) -> list[str]:
        return sorted(path.name for path in self.folder.iterdir())

    def start(self, *command: str | Path, **env: str) -> Program:
        program = Program(command, self.folder, {"TMPDIR": str(self.scratch), **env})
        self.addCleanup(program.close)
        return program

    def serve(self, reports: str, every_ms: int = 20, **env: str) -> Program:
        return self.start(
            WITH_ENGINE, BUSYTIME_REPORT=reports, BUSYTIME_EVERY_MS=str(every_ms), **env
        )


def main() -> None:
    if ON_GPU:
        probe = subprocess.run(
            [PLAIN], input=b"calls 1 1 61\n", stdout=subprocess.DEVNULL, check=False
        )
        if probe.returncode == SKIPPED:
            print("skipped: there is no GPU")
            sys.exit(SKIPPED)
    unittest.main()
