"""`record_function` ranges as scopes. PyTorch's loaders and optimisers open such ranges too."""

import functools
from collections.abc import Callable
from typing import Any

from .._native import Scope
from .eager import eager

# By what precedes the "#" in PyTorch's own ranges.
_ROWS = {
    "enumerate(DataLoader)": "DataLoader",
    "Optimizer.step": "optimizer",
    "Optimizer.zero_grad": "zero_grad",
    "ProfilerStep": "ProfilerStep",
}


def opening(enter: Callable[[Any], Any]) -> Callable[[Any], Any]:
    # By this name, a scope in a generator knows that it is opened for the caller.
    @eager
    def __enter__(self: Any) -> Any:
        result = enter(self)
        if "_busytime" not in vars(self):  # as a decorator, it is entered again and again
            row = _ROWS.get(self.name.partition("#")[0], self.name)
            self._busytime = Scope(row)._of_pytorch()
        self._busytime.__enter__()
        return result

    return functools.wraps(enter)(__enter__)


def closing(leave: Callable[..., Any]) -> Callable[..., Any]:
    @eager
    def __exit__(self: Any, *exception: object) -> Any:
        if "_busytime" in vars(self):
            self._busytime.__exit__(*exception)
        return leave(self, *exception)

    return functools.wraps(leave)(__exit__)
