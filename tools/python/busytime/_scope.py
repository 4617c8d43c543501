"""Scopes, as context managers and as decorators."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, overload

from . import _native
from ._decorator import decorated, is_compiling
from ._engine import milliseconds
from ._results import Measurement
from ._streams import handle_of

Function = TypeVar("Function", bound=Callable[..., Any])


class Call(_native.Call):
    """One call of a scope: what `with ... as` gives."""

    __slots__ = ()

    @overload
    def result(self, timeout: None = None) -> Measurement: ...
    @overload
    def result(self, timeout: float) -> Measurement | None: ...

    def result(self, timeout: float | None = None) -> Measurement | None:
        """The call's figures, once its block has ended. It does not synchronise the device.

        Given `timeout` in seconds, it returns None if the work is unfinished by then; 0 never
        waits. Without one it gives up after BUSYTIME_TIMEOUT_MS, with an incomplete measurement.
        """
        fields = self._read(milliseconds(timeout))
        return None if fields is None else Measurement(fields)

    def add_work(self, *, bytes: float = 0, flops: float = 0, items: float = 0) -> None:
        """Adds to this call's declared work, which reports divide by its busy time."""
        self._add_work(bytes, flops, items)


_native.set_call_type(Call)


class Scope(_native.Scope):
    """What `scope` returns. It may be entered any number of times, also from several threads."""

    __slots__ = ()

    if TYPE_CHECKING:

        def __enter__(self) -> Call: ...

    def __call__(self, function: Function) -> Function:
        return decorated(function, self)

    def __deepcopy__(self, memo: object) -> "Scope":
        """For a model that holds one."""
        return self


class _CompiledScope:
    """Stands for a scope and its call in code that torch.compile traces, where none opens.

    contextlib.nullcontext would not do: given a value for `as`, it fails at a graph break.
    """

    def __enter__(self) -> "_CompiledScope":  # noqa: PYI034
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        pass

    def __call__(self, function: Function) -> Function:
        return function

    def result(self, timeout: float | None = None) -> Measurement:
        reason = "the scope is inside torch.compile; put it around the compiled function"
        return Measurement({"complete": False, "reason": reason, "operations": 0, "devices": []})

    def add_work(self, *, bytes: float = 0, flops: float = 0, items: float = 0) -> None:
        """There is no call to add it to."""


@overload
def scope(name: str, stream: object = None, *, all_threads: bool = False) -> Scope: ...
@overload
def scope(name: Function) -> Function: ...


def scope(name: Any, stream: object = None, *, all_threads: bool = False) -> Any:
    """Charges the GPU work that is launched inside it to `name`. It never synchronises.

    It follows Python's context: it takes the work of the tasks that it starts, and leaves out what
    runs while its own task or generator is suspended.

    Given a `stream`, it also records an event pair there, for `elapsed`; the stream filters
    nothing. With `all_threads`, it also takes the launches of the threads that have no scope of
    their own. As a bare decorator, it takes the function's name.
    """
    if is_compiling():
        return name if callable(name) else _CompiledScope()
    if not isinstance(name, str) and (callable(name) or hasattr(name, "__get__")):
        return scope(getattr(name, "__qualname__", type(name).__qualname__))(name)
    if stream is None and not all_threads:
        return Scope(name)
    return Scope(name, 0 if stream is None else handle_of(stream), all_threads, stream)


def add_work(*, bytes: float = 0, flops: float = 0, items: float = 0) -> None:
    """`Call.add_work` for the innermost scope."""
    if not is_compiling():
        _native.add_work(bytes, flops, items)
