"""Keeps torch.compile from compiling the hooks, as it does any function called at a graph break."""

from collections.abc import Callable
from typing import Any, TypeVar

from torch._C._dynamo import eval_frame

Function = TypeVar("Function", bound=Callable[..., Any])


def eager(function: Function, *, with_callees: bool = True) -> Function:
    """Unlike torch.compiler.disable, it costs nothing per call, and is no graph break if traced."""
    action = eval_frame._FrameAction
    strategy = eval_frame._FrameExecStrategy(
        action.SKIP, action.SKIP if with_callees else action.DEFAULT
    )
    eval_frame.set_code_exec_strategy(function.__code__, strategy)
    return function
