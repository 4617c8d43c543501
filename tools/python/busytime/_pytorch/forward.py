"""The hooks around each call of a module, and the record of which call made which autograd node."""

import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any

from torch.autograd import _get_sequence_nr as next_node_number
from torch.compiler import is_dynamo_compiling

from .. import _native
from .._decorator import explain_compiled
from . import names
from .eager import eager

# One call of a module: its scope, and the call around it. None is outside every module.
Place = tuple[_native.Scope, Any] | None

MOST_RUNS = 1 << 17

takes_all = False


class Thread:
    def __init__(self) -> None:
        # The module, its name, its place, and its call, which closes when it is dropped.
        self.stack: list[tuple[object, names.Name | None, Place, object]] = []
        self.outermost: FrameType | None = None
        # Autograd numbers a thread's nodes. Those of a run end before a number, and have one place.
        self.ends = [next_node_number()]
        self.places: list[Place] = [None]
        # Set by a backward pass that runs here, and told when a recomputation begins and ends.
        self.on_recompute: Callable[[bool], None] | None = None
        self.has_foreign_nodes = False

    def end_run(self, end: int) -> None:
        self.ends.append(end)
        self.places.append(self.stack[-1][2] if self.stack else None)
        if len(self.ends) > MOST_RUNS:
            del self.ends[: MOST_RUNS // 2], self.places[: MOST_RUNS // 2]
            self.places[0] = None

    def close_to(self, depth: int) -> None:
        if (end := next_node_number()) != self.ends[-1]:
            self.end_run(end)
        while len(self.stack) > depth:
            self.stack.pop()
        if depth == 0:
            self.outermost = None
            if self.on_recompute is not None:
                self.on_recompute(False)

    def was_interrupted(self) -> bool:
        """PyTorch calls no hook when Ctrl-C ends a module's call."""
        frame: FrameType | None = sys._getframe()
        while frame is not None and frame is not self.outermost:
            frame = frame.f_back
        return frame is None


class _Local(threading.local):
    def __init__(self) -> None:
        self.thread = Thread()


local = _Local()


@eager
def enter(module: object, arguments: object) -> None:
    if is_dynamo_compiling():
        explain_compiled()
        return
    thread = local.thread
    stack = thread.stack
    if stack and stack[0][0] is module and thread.was_interrupted():
        thread.close_to(0)
    name = names.known.get(id(module))
    if name is None:
        if not (stack or takes_all or id(names.unwrapped(module)) in names.known):
            return
        name = names.learn(module)
    if stack:
        _, caller, place, _ = stack[-1]
    else:
        caller = place = None
        thread.outermost = sys._getframe(1)
        if thread.on_recompute is not None:
            thread.on_recompute(True)
    if (end := next_node_number()) != thread.ends[-1]:
        thread.end_run(end)
    latest_caller, scope = name.latest
    if latest_caller is not caller:
        scope = name.scope_under(caller)
    if scope is None:
        stack.append((module, name, place, None))
    else:
        stack.append((module, name, (scope, place), scope._open()))


@eager
def leave(module: object, arguments: object, result: object) -> None:
    if is_dynamo_compiling():
        return
    thread = local.thread
    stack = thread.stack
    if len(stack) > 1 and stack[-1][0] is module:  # the usual case, for speed
        if (end := next_node_number()) != thread.ends[-1]:
            thread.end_run(end)
        del stack[-1]
    elif depths := [depth for depth, each in enumerate(stack) if each[0] is module]:
        thread.close_to(depths[-1])
