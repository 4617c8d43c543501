"""The commands busytime-run and busytime-report: each becomes a program in the package."""

import os
import signal
import sys
from pathlib import Path

from . import _native


def _become(name: str) -> None:
    # Python ignores these two, and the timed program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    program = str(Path(_native.__file__).parent / "bin" / name)
    # The environment as it came: Python may have set LC_CTYPE, and the engine has set its hook.
    entries = Path("/proc/self/environ").read_bytes().split(b"\0")
    environment = {name: value for name, _, value in (e.partition(b"=") for e in entries) if name}
    os.execve(program, [program, *sys.argv[1:]], environment)


def run() -> None:
    _become("busytime-run")


def report() -> None:
    _become("busytime-report")
