"""These tests need a GPU and nvcc. Each skips itself if its framework is not installed."""

import ctypes
import os
import subprocess
from pathlib import Path

import busytime
import pytest

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@pytest.fixture(scope="session", autouse=True)
def real_gpu():
    try:
        found = ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        found = False
    if not found:
        (pytest.fail if os.environ.get("BUSYTIME_REQUIRE_GPU") else pytest.skip)("there is no GPU")


@pytest.fixture(scope="session")
def extension(real_gpu, tmp_path_factory):
    library = tmp_path_factory.mktemp("extension") / "kernels.so"
    options = ["-std=c++17", "-arch=native", "-shared", "-Xcompiler=-fPIC"]
    source = Path(__file__).with_name("kernels.cu")
    subprocess.run(
        ["nvcc", *options, "-I", busytime.get_include(), source, "-o", library], check=True
    )
    return library


@pytest.fixture(scope="session")
def kernels(extension):
    loaded = ctypes.CDLL(extension)
    loaded.spin(1000)
    loaded.fill_sms(1000)
    assert loaded.synchronize() == 0
    return loaded
