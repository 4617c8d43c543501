"""The switches of the engine, and its reports."""

import gc
import os

from . import _native
from ._results import PathLike, Report

DEFAULT_TIMEOUT = -1.0

gc.callbacks.append(_native.on_collection)


def milliseconds(timeout: float | None) -> float:
    if timeout is None:
        return DEFAULT_TIMEOUT
    if not timeout >= 0:
        raise ValueError(f"timeout must be None, or 0 or more seconds, not {timeout}")
    return timeout * 1000


def whole_number(name: str, value: int, least: int = 0) -> int:
    if not least <= value < 2**32:
        raise ValueError(f"{name} must be from {least} to {2**32 - 1}, not {value}")
    return value


def start(**options: object) -> None:
    """Begins tracing now and not at the first scope. The environment overrides the arguments.

    The keywords are the members of C++'s `options`, such as `report="run.json"`, `sample=10` or
    `graphs="whole"`, with `timeout` in seconds.

    Raises RuntimeError if a setting could not take effect; busytime then runs without it. A
    fall-back to events or host time is no error: the report explains it.
    """
    error = _native.start(options)
    if error:
        raise RuntimeError(error)


def collect(timeout: float | None = None) -> Report:
    """The report, after waiting at most `timeout` seconds for the work launched so far."""
    return Report(_native.collect(milliseconds(timeout)))


def snapshot() -> Report:
    """The report as it stands, without waiting; unfinished work is counted as pending."""
    return collect(0)


class Interval:
    """Each call and operation is in exactly one of the reports that `next` gives."""

    def __init__(self) -> None:
        self._native: object = _native.open_interval()

    def next(self, timeout: float | None = 0) -> Report:
        """What finished since the last `next`, after waiting for work as `collect` would."""
        native = self._native
        if native is None:
            raise ValueError("the interval is closed")
        if timeout != 0:
            # Apart from the reading, so that Ctrl-C in the wait loses nothing.
            collect(timeout)
        return Report(_native.next_interval(native))

    def close(self) -> None:
        """Frees it now, and not when it is collected."""
        self._native = None

    def __enter__(self) -> "Interval":  # noqa: PYI034
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def interval() -> Interval:
    """Begins a series of reports. It disturbs neither other intervals nor the totals."""
    return Interval()


def reset() -> None:
    """Drops what was gathered, and the work that is still in flight. Open scopes begin anew."""
    _native.reset()


def pause() -> None:
    """Stops gathering, on all threads, until `resume`."""
    _native.pause()


def resume() -> None:
    """Goes on gathering after `pause`."""
    _native.resume()


def replay(path: PathLike) -> Report:
    """The report of a run that was recorded with BUSYTIME_RECORD. It needs no GPU.

    Of a damaged file it gives the batches before the fault, as an incomplete report. Raises OSError
    if there are none.
    """
    native, error = _native.replay(os.fsencode(path))
    report = Report(native)
    if error and not (report.scopes or report.devices):
        raise OSError(error)
    return report
