"""torch.profiler and JAX's profiler, and busytime at the same time."""

import importlib.util
import subprocess
import sys

import beside_profilers
import pytest


@pytest.mark.parametrize("program", [each.__name__ for each in beside_profilers.PROGRAMS])
def test_both_have_all_kernels(program):
    framework = "jax" if "jax" in program else "torch"
    if importlib.util.find_spec(framework) is None:
        pytest.skip(f"{framework} is not installed")
    subprocess.run([sys.executable, beside_profilers.__file__, program], check=True, timeout=300)
