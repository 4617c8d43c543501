"""The backward pass as a scope, with each autograd node under the module that made it."""

import bisect
import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

from torch._guards import TracingContext

from .. import _native
from .eager import eager
from .forward import Place, Thread, local
from .names import scope

_BACKWARD = scope("backward")
_RECOMPUTE: Place = (scope("recompute"), None)


class _Path:
    """The calls that one pass has open on one thread."""

    def __init__(self) -> None:
        self.places: list[Place] = []
        self.calls: list[object] = []  # each closes when it is dropped
        self.of_node: Place = None

    def move(self, place: Place) -> None:
        wanted = []
        while place is not None:
            wanted.append(place)
            place = place[1]
        kept = 0
        for each in self.places:
            if not wanted or each is not wanted[-1]:
                break
            wanted.pop()
            kept += 1
        del self.places[kept:]
        while len(self.calls) > kept:
            self.calls.pop()
        for each in reversed(wanted):
            self.places.append(each)
            self.calls.append(each[0]._open())

    def on_recompute(self, begins: bool) -> None:
        """A checkpoint runs its modules again inside whichever node first needs their results."""
        self.move(_RECOMPUTE if begins else self.of_node)


@eager
def _before_node(paths: dict[Thread, _Path], place: Place, gradients: object) -> None:
    thread = local.thread
    if (path := paths.get(thread)) is None:
        path = paths[thread] = _Path()
        thread.on_recompute = path.on_recompute
    path.of_node = place
    path.move(place)


def _nodes(outputs: Sequence[Any]) -> list[Any]:
    """An output is a tensor or a GradientEdge."""
    roots = [each.grad_fn if hasattr(each, "grad_fn") else each.node for each in outputs]
    found = list(set(roots) - {None})
    seen = {None, *found}
    for node in found:
        for child, _ in node.next_functions:
            if child not in seen:
                seen.add(child)
                found.append(child)
    return found


def _why_not_split(thread: Thread) -> str:
    if thread.has_foreign_nodes:
        return "after create_graph=True, as PyTorch does not say where its nodes come from"
    compiler = sys.modules.get("torch._dynamo.compiled_autograd")
    return "under compiled autograd" if compiler and compiler.compiled_autograd_enabled else ""


@eager
def _hook_nodes(outputs: Sequence[Any], runs_all: bool, paths: dict[Thread, _Path]) -> list[Any]:
    """Nodes run from the highest number down, so if all run, only a module's first needs a hook."""
    thread = local.thread
    if why := _why_not_split(thread):
        _native.warn(f"backward passes are not split by module {why}")
        return []
    nodes = _nodes(outputs)
    numbers = [node._sequence_nr() for node in nodes]
    handles = []
    latest: object = ()
    for index in sorted(range(len(nodes)), key=numbers.__getitem__, reverse=True):
        if numbers[index] >= 1 << 63:  # it accumulates a gradient, as soon as that is made
            continue
        run = bisect.bisect_right(thread.ends, numbers[index])
        place = thread.places[run] if run < len(thread.places) else None
        if place is not latest or not runs_all:
            hook = functools.partial(_before_node, paths, place)
            handles.append(nodes[index].register_prehook(hook))
        latest = place
    return handles


@eager
def _finish(paths: dict[Thread, _Path], handles: list[Any]) -> None:
    for thread, path in paths.items():
        thread.on_recompute = None
        path.move(None)
    for handle in handles:
        handle.remove()


def timed(run: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps the function by which `backward` and `grad` call autograd's engine."""

    def run_backward(outputs: Sequence[Any], *arguments: Any, **keywords: Any) -> Any:
        if TracingContext.try_get() is not None:  # the compiler derives a graph
            return run(outputs, *arguments, **keywords)
        given = dict(zip(("gradients", "keep_graph", "create_graph", "inputs"), arguments))
        given.update(keywords)
        thread = local.thread
        outer = thread.on_recompute  # of the pass that a reentrant checkpoint runs this one in
        paths: dict[Thread, _Path] = {}
        handles = []
        call = _BACKWARD._open() if outer is None else None
        try:
            handles = _hook_nodes(outputs, not given.get("inputs"), paths)
            return run(outputs, *arguments, **keywords)
        finally:
            _finish(paths, handles)
            del call
            thread.on_recompute = outer
            thread.has_foreign_nodes |= bool(given.get("create_graph"))

    return eager(run_backward, with_callees=False)
