"""Scoped timers that report how long CUDA work really ran, and why it waited.

    with busytime.scope("step") as step:
        train()
    print(step.result().busy)  # seconds
    print(busytime.collect())

Import it before the program's first CUDA call where you can. See docs/python.md.
"""

from pathlib import Path

from . import _native
from ._annotate import annotate
from ._bench import Benchmark, bench
from ._engine import Interval, collect, interval, pause, replay, reset, resume, snapshot, start
from ._results import Figures, Measurement, Report, Row
from ._scope import Call, Scope, add_work, scope
from ._series import Series, series
from ._streams import name_stream

__version__ = _native.version

__all__ = [
    "Benchmark",
    "Call",
    "Figures",
    "Interval",
    "Measurement",
    "Report",
    "Row",
    "Scope",
    "Series",
    "add_work",
    "annotate",
    "bench",
    "collect",
    "get_cmake_dir",
    "get_include",
    "interval",
    "name_stream",
    "pause",
    "replay",
    "reset",
    "resume",
    "scope",
    "series",
    "snapshot",
    "start",
]


def get_include() -> str:
    """The folder to give a compiler, for `#include <busytime/scope.hpp>`."""
    return str(Path(_native.__file__).parent / "include")


def get_cmake_dir() -> str:
    """The value of `busytime_DIR`, for `find_package(busytime)`."""
    return str(Path(_native.__file__).parent / "share/cmake/busytime")
