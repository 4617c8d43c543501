"""Scopes, as context managers and as decorators."""

import functools
import inspect
import os
import sys
import types
from collections.abc import AsyncGenerator, Callable, Generator
from typing import TYPE_CHECKING, Any, TypeVar, overload

from . import _native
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
        text = self._read(milliseconds(timeout))
        return None if text is None else Measurement.from_report(text)

    def add_work(self, *, bytes: float = 0, flops: float = 0) -> None:
        """Adds to this call's declared work, which reports divide by its busy time."""
        self._add_work(bytes, flops)


_native.set_call_type(Call)


class Scope(_native.Scope):
    """What `scope` returns. It may be entered any number of times, also from several threads."""

    __slots__ = ()

    if TYPE_CHECKING:

        def __enter__(self) -> Call: ...

    def __call__(self, function: Function) -> Function:
        code = getattr(inspect.unwrap(function), "__code__", None)
        place = (os.fsencode(code.co_filename), code.co_firstlineno) if code else (b"", 0)
        return _decorated(function, self._at(*place))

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

    def add_work(self, *, bytes: float = 0, flops: float = 0) -> None:
        """There is no call to add it to."""


def _is_compiling() -> bool:
    """Whether torch.compile is tracing the caller. It can't trace into an extension module."""
    compiler = sys.modules.get("torch.compiler")
    try:
        return compiler is not None and compiler.is_dynamo_compiling()
    except AttributeError:  # PyTorch is still being imported, or is older than 2.3
        return False


@overload
def scope(name: str, stream: object = None, *, all_threads: bool = False) -> Scope: ...
@overload
def scope(name: Function) -> Function: ...


def scope(name: Any, stream: object = None, *, all_threads: bool = False) -> Any:
    """Charges the GPU work that this thread launches inside it to `name`. It never synchronises.

    Given a `stream`, it also records an event pair there, for `elapsed`; the stream filters
    nothing. With `all_threads`, it also takes the launches of the threads that have no scope of
    their own. As a bare decorator, it takes the function's name.
    """
    if _is_compiling():
        return name if callable(name) else _CompiledScope()
    if callable(name):
        return scope(getattr(name, "__qualname__", type(name).__qualname__))(name)
    if stream is None and not all_threads:
        return Scope(name)
    return Scope(name, 0 if stream is None else handle_of(stream), all_threads, stream)


def add_work(*, bytes: float = 0, flops: float = 0) -> None:
    """`Call.add_work` for this thread's innermost scope."""
    if not _is_compiling():
        _native.add_work(bytes, flops)


@types.coroutine
def _in_steps(timed: _native.Scope, steps: Any) -> Generator[Any, Any, Any]:
    """Drives a generator or a coroutine. The scope is open only while that runs."""
    resume, value = steps.send, None
    while True:
        try:
            with timed:
                yielded = resume(value)
        except StopIteration as end:
            return end.value
        finally:
            value = None  # an exception would hold this frame, and the tensors of its own
        try:
            resume, value = steps.send, (yield yielded)
        except BaseException as error:  # noqa: BLE001
            resume, value = steps.throw, error


def _decorated(function: Any, timed: _native.Scope) -> Any:
    def call(*arguments: Any, **keywords: Any) -> Any:
        if _is_compiling():
            return function(*arguments, **keywords)
        with timed:
            return function(*arguments, **keywords)

    def generate(*arguments: Any, **keywords: Any) -> Generator[Any, Any, Any]:
        steps = function(*arguments, **keywords)
        return (yield from steps if _is_compiling() else _in_steps(timed, steps))

    async def wait(*arguments: Any, **keywords: Any) -> Any:
        return await _in_steps(timed, function(*arguments, **keywords))

    async def stream(*arguments: Any, **keywords: Any) -> AsyncGenerator[Any, Any]:
        items = function(*arguments, **keywords)
        step = items.asend(None)
        while True:
            try:
                item = await _in_steps(timed, step)
            except StopAsyncIteration:
                return
            try:
                step = items.asend((yield item))
            except GeneratorExit:
                await _in_steps(timed, items.aclose())
                raise
            except BaseException as error:  # noqa: BLE001
                step = items.athrow(error)

    kinds: list[tuple[Callable[[Any], bool], Callable[..., Any]]] = [
        (inspect.isgeneratorfunction, generate),
        (inspect.iscoroutinefunction, wait),
        (inspect.isasyncgenfunction, stream),
    ]
    wrapper = next((wrapper for is_kind, wrapper in kinds if is_kind(function)), call)
    return functools.wraps(function)(wrapper)
