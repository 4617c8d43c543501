"""Puts the hooks of `busytime.annotate` into PyTorch, and takes them out."""

import threading
import warnings
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch
from torch.autograd.profiler import record_function
from torch.nn.modules import module as modules

if torch.__version__ < "2.7":
    raise RuntimeError(f"busytime.annotate needs PyTorch 2.7 or later, not {torch.__version__}")

from .. import _native
from . import hooks, names, ranges

if not hooks.find_autograd():
    raise RuntimeError(f"busytime.annotate can't follow the nodes of PyTorch {torch.__version__}")

_lock = threading.Lock()
_installed = ExitStack()
_models: list[weakref.ref[Any] | None] = []  # None stands for all


def _wrap(owner: object, name: str, wrapper: Callable[[Any], Any]) -> None:
    original = getattr(owner, name)
    setattr(owner, name, wrapper(original))
    _installed.callback(setattr, owner, name, original)


def _install() -> None:
    hooks.is_installed = True
    # Hooks on the modules themselves would be pickled and scripted with them, and would turn off
    # the fused path of PyTorch's transformer layers.
    _installed.enter_context(modules.register_module_forward_pre_hook(hooks.enter))
    _installed.enter_context(modules.register_module_forward_hook(hooks.leave, always_call=True))
    warnings.filterwarnings("ignore", r"Using `torch.compile\(module\)` when there are global hook")
    # PyTorch has no hook for the beginning of a backward pass or of a range.
    _wrap(torch.autograd, "_engine_run_backward", hooks.timing_backward)
    _wrap(record_function, "__enter__", ranges.opening)
    _wrap(record_function, "__exit__", ranges.closing)


def _choose_modules() -> None:
    names.forget_all()
    hooks.takes_all = None in _models
    for each in _models:
        if each is not None and (model := each()) is not None:
            names.learn(model)


def _remove(model: weakref.ref[Any] | None) -> None:
    with _lock:
        _models.remove(model)
        _choose_modules()
        if not _models:
            hooks.is_installed = False
            _installed.close()
            _native.leave_on_all_threads()


def annotate(model: object) -> ExitStack:
    if model is not None and not isinstance(model, torch.nn.Module):
        raise TypeError(f"annotate takes a torch.nn.Module, not a {type(model).__name__}")
    entry = None if model is None else weakref.ref(model)
    with _lock:
        if not _models:
            _install()
        _models.append(entry)
        _choose_modules()
    undo = ExitStack()
    undo.callback(_remove, entry)
    return undo
