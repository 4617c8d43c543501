"""The tests run on the installed package. Those outside gpu/ need no GPU: they use a fake one."""

import ctypes
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import busytime
import pytest


@pytest.fixture(scope="session")
def fakes(tmp_path_factory):
    """The folder of the fake GPU, and of an extension that CMake built with the package."""
    folder = Path(os.environ.get("BUSYTIME_TEST_FAKES") or tmp_path_factory.mktemp("fakes"))
    source = Path(__file__).with_name("extension")
    package = f"-Dbusytime_DIR={busytime.get_cmake_dir()}"
    subprocess.run(["cmake", "-S", source, "-B", folder, package], check=True)
    subprocess.run(["cmake", "--build", folder], check=True)
    return folder


@pytest.fixture(scope="session")
def fake_engine(fakes):
    if "libcuda.so" in Path("/proc/self/maps").read_text(encoding="utf-8"):
        pytest.fail("a real driver is loaded: run tests/python/gpu in a process of its own")
    ctypes.CDLL(fakes / "libcuda.so.1")
    busytime.start(cupti=fakes / "libfake_cupti.so")
    extension = ctypes.CDLL(fakes / "libextension.so")
    extension.create_stream.restype = ctypes.c_void_p
    extension.kernel(1)
    return extension


@pytest.fixture
def gpu(fake_engine):
    """Launches on the fake GPU, in this process and with a fresh report."""
    busytime.collect()
    busytime.reset()
    yield fake_engine
    fake_engine.hold_buffers(False)
    busytime.resume()


@pytest.fixture
def run(fakes, tmp_path):
    """Runs a program with `busytime` and the fake `gpu`, and returns how it ended."""
    usual_start = (
        f"import busytime, ctypes\ngpu = ctypes.CDLL({str(fakes / 'libextension.so')!r})\n"
    )

    def run_program(program, *, launcher=(), status=0, start=usual_start, **variables):
        settings = {"LD_LIBRARY_PATH": fakes, "BUSYTIME_CUPTI": fakes / "libfake_cupti.so"}
        done = subprocess.run(
            [*launcher, sys.executable, "-c", start + textwrap.dedent(program)],
            env={**os.environ, **settings, **variables},
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert done.returncode == status, done.stderr
        return done

    return run_program
