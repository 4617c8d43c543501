"""Puts a scope around the work of a function, whenever that work runs."""

import contextlib
import functools
import inspect
import os
import sys
import types
from collections.abc import AsyncGenerator, Callable, Generator
from contextvars import Token
from typing import Any

from . import _native
from ._context import innermost


def explain_compiled() -> bool:
    _native.warn(
        "scopes and modules inside code that torch.compile has compiled have no rows, as it fuses"
        " their work: that counts for the scope around the compiled call"
    )
    return True


# The mark of torch.compiler.assume_constant_result, which has it called once, while compiling.
explain_compiled._dynamo_marked_constant = True  # type: ignore[attr-defined]


def is_compiling() -> bool:
    """Whether torch.compile is tracing the caller. It can't trace into an extension module."""
    compiler = sys.modules.get("torch.compiler")
    try:
        return compiler is not None and compiler.is_dynamo_compiling() and explain_compiled()
    except AttributeError:  # PyTorch is still being imported, or is older than 2.3
        return False


class _Steps:
    """One call that is entered once per step. A generator has no context of its own to hold it."""

    def __init__(self, timed: _native.Scope) -> None:
        self.timed = timed
        self.call: _native.Call | None = None
        self.token: Token[object] | None = None
        self.inner: object = None
        self.is_closing = False

    def __enter__(self) -> None:
        fits = self.call is not None and self.call._resume(self.is_closing) is not False
        # Closing is worth no new call. The garbage collector may do it, and before Python 3.12 it
        # is not safe to set a context variable there.
        if self.is_closing:
            return
        if not fits:
            self.close()
            self.call = self.timed._open_for_steps()
            self.inner = self.call._resume(False)
        self.token = innermost.set(self.inner)

    def __exit__(self, *exception: object) -> None:
        if token := self.token:
            self.inner, self.token = innermost.get(None), None
            with contextlib.suppress(ValueError):  # collected in mid-step, in another context
                innermost.reset(token)
        if self.call is not None:
            self.call._suspend()

    def close(self) -> None:
        self.call = None


def _generate(steps: _Steps, items: Any) -> Generator[Any, Any, Any]:
    resume, value = items.send, None
    with contextlib.closing(steps):
        while True:
            try:
                with steps:
                    item = [resume(value)]
            except StopIteration as end:
                return end.value
            finally:
                value = None  # an exception would hold this frame, and the tensors of its own
            try:
                # Popped, so that the consumer can free the item before it asks for the next.
                resume, value = items.send, (yield item.pop())
            except BaseException as error:  # noqa: BLE001
                steps.is_closing = isinstance(error, GeneratorExit)
                resume, value = items.throw, error


async def _wait(steps: _Steps, coroutine: Any) -> Any:
    with contextlib.closing(steps), steps:
        return await coroutine


def _streaming(begin: Callable[..., tuple[_Steps, Any]]) -> Callable[..., Any]:
    """An asynchronous generator can't delegate to another, so this one is given its source."""

    async def stream(*arguments: Any, **keywords: Any) -> AsyncGenerator[Any, Any]:
        steps, items = begin(*arguments, **keywords)
        # The event loop is to close only this generator, which closes the other.
        hooks = sys.get_asyncgen_hooks()
        sys.set_asyncgen_hooks(None, lambda abandoned: None)
        step = items.asend(None)
        sys.set_asyncgen_hooks(*hooks)
        with contextlib.closing(steps):
            while True:
                try:
                    with steps:
                        item = [await step]
                except StopAsyncIteration:
                    return
                try:
                    step = items.asend((yield item.pop()))
                except GeneratorExit:
                    steps.is_closing = True
                    with steps:
                        await items.aclose()
                    raise
                except BaseException as error:  # noqa: BLE001
                    step = items.athrow(error)

    return stream


_DRIVERS: dict[type, Callable[[_Steps, Any], Any]] = {
    types.GeneratorType: _generate,
    types.CoroutineType: _wait,
    types.AsyncGeneratorType: _streaming(lambda steps, items: (steps, items)),
}


def _runs_later(function: Any) -> bool:
    kinds = inspect.isgeneratorfunction, inspect.iscoroutinefunction, inspect.isasyncgenfunction
    return any(is_kind(function) for is_kind in kinds)


def _is_made_by(decorator: Callable[[Any], Any], function: Any) -> bool:
    code = decorator(print).__code__

    def is_it(layer: Any) -> bool:
        return getattr(layer, "__code__", None) is code

    return is_it(inspect.unwrap(function, stop=is_it))


def _wrapper(function: Any, timed: _native.Scope) -> Callable[..., Any]:
    def call(*arguments: Any, **keywords: Any) -> Any:
        if is_compiling():
            return function(*arguments, **keywords)
        with timed:
            return function(*arguments, **keywords)

    def generate(*arguments: Any, **keywords: Any) -> Generator[Any, Any, Any]:
        items = function(*arguments, **keywords)
        return (yield from items if is_compiling() else _generate(_Steps(timed), items))

    async def wait(*arguments: Any, **keywords: Any) -> Any:
        with timed:
            return await function(*arguments, **keywords)

    def manage(*arguments: Any, **keywords: Any) -> Generator[Any, None, None]:
        around = contextlib.nullcontext() if is_compiling() else timed
        with around, function(*arguments, **keywords) as value:
            yield value

    async def manage_async(*arguments: Any, **keywords: Any) -> AsyncGenerator[Any, None]:
        with timed:
            async with function(*arguments, **keywords) as value:
                yield value

    def call_and_drive(*arguments: Any, **keywords: Any) -> Any:
        if is_compiling():
            return function(*arguments, **keywords)
        steps = _Steps(timed)
        with contextlib.ExitStack() as unless_driven:
            unless_driven.callback(steps.close)
            with steps:
                made = function(*arguments, **keywords)
            if type(made) not in _DRIVERS:
                return made
            unless_driven.pop_all()
        return _DRIVERS[type(made)](steps, made)

    if inspect.isgeneratorfunction(function):
        return generate
    if inspect.iscoroutinefunction(function):
        return wait
    if inspect.isasyncgenfunction(function):
        return _streaming(lambda *given, **named: (_Steps(timed), function(*given, **named)))
    if _is_made_by(contextlib.contextmanager, function):
        return contextlib.contextmanager(manage)
    if _is_made_by(contextlib.asynccontextmanager, function):
        return contextlib.asynccontextmanager(manage_async)
    # Another decorator in between may run the generator or coroutine, or hand it on.
    innermost_function = inspect.unwrap(function, stop=_runs_later)
    is_lazy = _runs_later(innermost_function) or _runs_later(type(innermost_function).__call__)
    return call_and_drive if is_lazy else call


def decorated(function: Any, timed: _native.Scope) -> Any:
    if isinstance(function, staticmethod | classmethod):
        return type(function)(decorated(function.__func__, timed))
    if isinstance(function, type):
        raise TypeError(f"a scope can't decorate the class {function.__name__}: decorate a method")
    if not callable(function):
        kind = type(function).__name__
        raise TypeError(f"a scope can't decorate a {kind}: put it directly above the function")
    code = getattr(inspect.unwrap(function), "__code__", None)
    place = (os.fsencode(code.co_filename), code.co_firstlineno) if code else (b"", 0)
    return functools.wraps(function)(_wrapper(function, timed._at(*place)))
