"""Calls busytime.annotate() once PyTorch is imported. `busytime-run --modules` puts it on the path.

Every Python that the job starts runs this, also one that is too old for the package.
"""

import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType


def annotate() -> None:
    try:
        import busytime

        busytime.annotate()
    except Exception as error:  # noqa: BLE001
        print(
            f"busytime-run: --modules has no effect in {sys.executable}: {error}", file=sys.stderr
        )


class TorchFinder:
    is_searching = False

    def find_spec(self, name: str, path: object, target: object = None) -> "ModuleSpec | None":
        if name != "torch" or self.is_searching:
            return None
        self.is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.is_searching = False
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_and_annotate(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == "torch":
                annotate()

        spec.loader.exec_module = execute_and_annotate  # type: ignore[method-assign]
        return spec


def run_hidden_namesake() -> None:
    """The installation or the user may have a sitecustomize too."""
    folder = os.path.dirname(__file__)
    sys.path[:] = [each for each in sys.path if each != folder]
    own = sys.modules.pop(__name__)
    try:
        if importlib.util.find_spec(__name__) is not None:
            importlib.import_module(__name__)
    finally:
        sys.modules.setdefault(__name__, own)


sys.meta_path.insert(0, TorchFinder())
run_hidden_namesake()
