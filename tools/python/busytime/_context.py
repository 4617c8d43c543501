"""The context variable by which scopes follow tasks, threads and greenlets."""

import atexit
import contextvars
from collections.abc import Iterator
from typing import Any

from . import _native

innermost = contextvars.ContextVar[object]("busytime")


def _inherit(greenlet: Any) -> None:
    """Unlike a task, a greenlet begins with an empty context."""
    if greenlet.gr_context is None and (link := innermost.get(None)) is not None:
        greenlet.gr_context = contextvars.Context()
        greenlet.gr_context.run(innermost.set, link)


def _follow_gevent(gevent: Any) -> None:
    gevent.Greenlet.add_spawn_callback(_inherit)


def _show_running_state() -> None:
    """Lets the extension find where this interpreter keeps what a thread is running."""

    def learn() -> None:
        tree = [kind for kind in object.__subclasses__() if _holds_variables(kind)]
        size = type(inner).__basicsize__
        _native.learn(context, outer, inner, size, tree, innermost.set, _follow_gevent)

    def call() -> Iterator[None]:
        learn()
        yield

    def delegate() -> Iterator[None]:
        yield from inner

    context, inner, outer = contextvars.Context(), call(), delegate()
    context.run(list, outer)


def _holds_variables(kind: type) -> bool:
    return kind.__name__.startswith("hamt") and kind.__module__ == "builtins"


_show_running_state()
atexit.register(_native.stop_following)
