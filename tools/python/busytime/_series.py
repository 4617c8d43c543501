"""Every call's measurement, for programs that never wait for the GPU."""

from . import _native
from ._engine import milliseconds, whole_number
from ._results import Measurement
from ._scope import Call

DEFAULT_CAPACITY = 32768


class Series:
    """Gives each call's measurement once, in the order of `add`. Any thread may add and take."""

    def __init__(self, capacity: int = DEFAULT_CAPACITY) -> None:
        self._native = _native.open_series(whole_number("capacity", capacity, 1))

    def add(self, call: Call, number: int | None = None) -> None:
        """Takes over the result of a call whose block has ended. A full series drops its oldest.

        `number` comes back as `Measurement.number`; without one, that is the call's position.
        """
        _native.add_to_series(self._native, call, number)

    def take(self, timeout: float | None = 0) -> list[Measurement]:
        """The finished calls, up to the first unfinished one. By default it never waits.

        It waits up to `timeout` seconds for the calls that were added so far, and with None up to
        BUSYTIME_TIMEOUT_MS for each.
        """
        taken = _native.take_from_series(self._native, milliseconds(timeout))
        return [Measurement(fields) for fields in taken]

    def __len__(self) -> int:
        """The calls that have been added, and neither taken nor lost."""
        return _native.count_series(self._native)[0]

    @property
    def lost(self) -> int:
        """The calls that were dropped because the series was full."""
        return _native.count_series(self._native)[1]


def series(capacity: int = DEFAULT_CAPACITY) -> Series:
    """Begins a series that holds at most `capacity` calls."""
    return Series(capacity)
