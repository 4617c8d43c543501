"""The hooks around each call of a module and each backward pass. native/modules.cpp does the rest."""

import os
import sys
import threading
import traceback
from collections.abc import Callable
from typing import Any

import torch
from torch._guards import TracingContext
from torch.compiler import is_dynamo_compiling

from .. import _native
from .._decorator import explain_compiled
from .._native import enter_module, leave_module
from . import names
from .eager import eager

is_installed = takes_all = False
_thread = threading.local()


def find_autograd() -> bool:
    """Runs one node with a known number, by which the extension learns to read any node's."""
    number = 0x5EED_0F_B05_7133
    with torch.inference_mode(False), torch.enable_grad():
        values = torch.ones(1, device="cpu", requires_grad=True)
        node, other = values.neg().grad_fn, values.neg().grad_fn
        node._set_sequence_nr(number)
        other._set_sequence_nr(0)  # overwrites the copies of `number` that are left on the stack
        return _native.find_autograd(os.fsencode(torch._C.__file__), lambda: node(values), number)


def _running_modules() -> int:
    code = torch.nn.Module._call_impl.__code__
    return sum(frame.f_code is code for frame, _ in traceback.walk_stack(sys._getframe()))


def _name_and_enter(module: object) -> None:
    around = _native.open_modules()
    # PyTorch calls no hook when Ctrl-C ends a call, so the model's last one may still seem open.
    if around and around[0] == id(module) and _running_modules() <= len(around):
        leave_module(None)
        around = []
    if around or takes_all or id(names.unwrapped(module)) in names.known:
        row = names.learn(module).row_under(names.known.get(around[-1]) if around else None)
        _native.enter_named(module, row.encode(errors="backslashreplace").replace(b"\0", b""))
        if not is_installed:  # another thread has just taken the hooks out
            leave_module(None)


@eager
def enter(module: object, arguments: object) -> None:
    if is_dynamo_compiling():
        explain_compiled()
    elif not enter_module(module):
        _name_and_enter(module)


@eager
def leave(module: object, arguments: object, result: object) -> None:
    if not is_dynamo_compiling():
        leave_module(module)


@eager
def _begin_backward() -> None:
    compiler = sys.modules.get("torch._dynamo.compiled_autograd")
    why = "under compiled autograd" if compiler and compiler.compiled_autograd_enabled else ""
    if hasattr(_thread, "has_made_a_graph"):  # autograd's threads have numbered its nodes
        why = "after create_graph=True"
    if why:
        _native.warn(f"backward passes are not split by module {why}")
    _native.begin_backward(not why)


def timing_backward(run: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps the function by which `backward` and `grad` call autograd's engine."""

    def run_backward(*arguments: Any, **keywords: Any) -> Any:
        if TracingContext.try_get() is not None:  # the compiler derives a graph
            return run(*arguments, **keywords)
        try:
            _begin_backward()
            return run(*arguments, **keywords)
        finally:
            _native.end_backward()
            if keywords.get("create_graph") or any(arguments[3:4]):
                _thread.has_made_a_graph = True

    return eager(run_backward, with_callees=False)
