"""A profiler for Lightning, whose actions become scopes.

trainer = lightning.Trainer(profiler=busytime.lightning.Profiler())
"""

from pathlib import Path

from . import _native
from ._engine import collect

try:
    from lightning.pytorch import profilers
except ModuleNotFoundError:  # the same code is also published under its former name
    from pytorch_lightning import profilers


class Profiler(profilers.Profiler):
    """Its summary is the text report, which Lightning logs, or writes to `dirpath` and `filename`."""

    def __init__(self, dirpath: str | Path | None = None, filename: str | None = None) -> None:
        super().__init__(dirpath=dirpath, filename=filename)
        self._calls: dict[str, _native.Call] = {}  # each closes when it is dropped

    def start(self, action_name: str) -> None:
        self._calls.pop(action_name, None)  # an exception may have skipped its `stop`
        self._calls[action_name] = _native.Scope(action_name)._open()

    def stop(self, action_name: str) -> None:
        self._calls.pop(action_name, None)

    def summary(self) -> str:
        return str(collect())

    def teardown(self, stage: str | None) -> None:
        while self._calls:
            self._calls.popitem()
        super().teardown(stage)
