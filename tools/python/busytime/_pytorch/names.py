"""The names of modules' rows. A module is named by the way to it from the module that calls it."""

import weakref
from typing import Any

from .. import _native

known: dict[int, "Name"] = {}  # by id, as a module may have an equality of its own


class Name:
    __slots__ = ("alive", "label", "parent")

    def __init__(self, module: Any) -> None:
        key, forget, forget_row = id(module), known.pop, _native.forget_module
        self.alive = weakref.ref(module, lambda dead: (forget(key, None), forget_row(key)))
        self.label: str = unwrapped(module)._get_name()
        self.parent: Name | None = None
        known[key] = self

    def row_under(self, caller: "Name | None") -> str:
        """Empty if the caller is torch.compile's wrapper of this module, whose row it shares."""
        labels: list[str] = []
        each: Name | None = self
        while each is not None and (each is not caller or not labels):
            labels.append(each.label)
            each = each.parent
        if each is None and any(labels[:-1]):
            labels.pop()  # the class of the whole model
        return ".".join(filter(None, reversed(labels)))


def forget_all() -> None:
    while known:
        _native.forget_module(known.popitem()[0])


def unwrapped(module: Any) -> Any:
    """The module that was given to torch.compile, if this is its result."""
    return module._orig_mod if "_orig_mod" in module._modules else module


def learn(model: Any) -> Name:
    """Names a model's modules. Those with a number go by their class, so repeated layers fold."""
    if (root := known.get(id(model))) is not None:
        return root
    root = Name(model)
    parents = [(model, root)]
    for parent, parent_name in parents:
        for label, module in parent._modules.items():  # named_children() would hash them
            if module is None:
                continue
            name = known.get(id(module))
            if name is None:
                parents.append((module, name := Name(module)))
            elif name.parent is not None or name is root:
                continue
            name.parent = parent_name
            _native.forget_module(id(module))
            if not label.isdigit():
                name.label = "" if label == "_orig_mod" else label
    return root
