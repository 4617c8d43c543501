"""`busytime-run --modules` on the fake GPU."""

import json
import sys
from pathlib import Path

import pytest

LAUNCHER = [Path(sys.executable).with_name("busytime-run"), "--modules", "-q", "-o", "run.json"]


@pytest.fixture
def unmodified(run, fakes):
    start = f"import ctypes, sys\ngpu = ctypes.CDLL({str(fakes / 'libextension.so')!r})\n"
    return lambda program, **variables: run(program, launcher=LAUNCHER, start=start, **variables)


def test_an_unmodified_program_has_rows_of_its_modules(unmodified, tmp_path):
    pytest.importorskip("torch")
    unmodified("""
        import importlib.util
        assert importlib.util.find_spec("torch")
        import torch.nn

        class Net(torch.nn.Module):
            def forward(self):
                gpu.kernel(1000)

        for _ in torch.utils.data.DataLoader(range(4), num_workers=1):
            Net()()
    """)
    rows = json.loads((tmp_path / "run.json").read_text())["scopes"]
    assert [row["busy_ns"] for row in rows if row["path"] == ["Net"]] == [4000]
    assert [row["calls"] for row in rows if row["path"] == ["DataLoader"]] == [5]


def test_it_imports_nothing_early_and_the_users_sitecustomize_still_runs(unmodified, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("OWNER = 'the user'")
    program = """
        import sitecustomize
        print(sitecustomize.OWNER, {"torch", "busytime"} & set(sys.modules))
        gpu.kernel(1000)
    """
    done = unmodified(program, PYTHONPATH=tmp_path)
    assert (done.stdout, done.stderr) == ("the user set()\n", "")


def test_without_the_package_the_program_runs_and_is_told_why_there_are_no_rows(
    unmodified, tmp_path
):
    (tmp_path / "torch.py").write_text("ANSWER = 42")
    program = """
        sys.modules["busytime"] = None
        import torch
        print(torch.ANSWER)
        gpu.kernel(1000)
    """
    done = unmodified(program, PYTHONPATH=tmp_path)
    assert done.stdout == "42\n"
    assert "--modules has no effect" in done.stderr
