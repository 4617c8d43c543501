"""PyTorch by name. Nothing of PyTorch is imported until it is asked for."""

from contextlib import ExitStack


def annotate(model: object = None) -> ExitStack:
    """Makes scopes of the modules of a `torch.nn.Module`, or of all modules if none is given.

    Loaders, backward passes, optimisers and `record_function` ranges become scopes too. It lasts
    until the result is closed, or until the end of a `with` block on it.
    """
    from . import _pytorch

    return _pytorch.annotate(model)
