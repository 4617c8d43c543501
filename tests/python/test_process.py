"""The installed package in processes of its own: commands, settings, fork and exit."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import busytime
import pytest

LAUNCHER = Path(sys.executable).with_name("busytime-run")
STEP = """
with busytime.scope("step") as step:
    gpu.kernel(2000)
"""


def test_importing_loads_no_framework_and_no_driver():
    program = (
        "import sys, busytime; print(*sys.modules); print(open('/proc/self/maps').read().lower())"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert not {"torch", "numpy", "asyncio", "prometheus_client"} & set(loaded.split())
    assert "libcupti" not in loaded


def test_the_report_is_written_at_exit(run, tmp_path):
    run(STEP, BUSYTIME_REPORT="run.json")
    (row,) = json.loads((tmp_path / "run.json").read_bytes())["scopes"]
    assert (row["path"], row["busy_ns"]) == (["step"], 2000)


def test_the_launcher_shares_its_engine_with_the_package(run, tmp_path):
    run(STEP + "raise SystemExit(7)", launcher=[LAUNCHER, "--output=run.json"], status=7)
    (row,) = json.loads((tmp_path / "run.json").read_bytes())["scopes"]
    assert (row["path"], row["calls"], row["busy_ns"]) == (["step"], 1, 2000)


def test_the_launcher_hands_on_nothing_of_pythons():
    def show(*launcher):
        command = [*launcher, "sh", "-c", "grep SigIgn /proc/self/status; echo $LC_CTYPE"]
        return subprocess.check_output(command, env={"PATH": os.environ["PATH"]})

    assert show(LAUNCHER) == show()


@pytest.mark.parametrize("mode", ["off", "events"])
def test_busy_time_is_absent_with_a_reason_without_cupti(mode, run):
    program = STEP + "result = step.result(); print(result.busy, result.reason is not None)"
    assert run(program, BUSYTIME=mode).stdout == "None True\n"


def test_scopes_work_without_a_driver(run, tmp_path):
    (tmp_path / "libcuda.so.1").touch()
    program = """
        with busytime.scope("step") as step:
            pass
        print(step.result().busy, step.result().host > 0, busytime.collect().reason)
    """
    assert run(program, LD_LIBRARY_PATH=tmp_path).stdout.startswith("None True ")


@pytest.mark.parametrize("place", ["cu13/lib/libcupti.so.13", "cuda_cupti/lib/libcupti.so.12"])
def test_the_cupti_that_pip_put_beside_the_package_is_found(place, run, fakes, tmp_path):
    # Python finds this copy in its working folder, so no variable tells of it.
    packages = tmp_path / "[odd] env" / "site-packages"
    shutil.copytree(Path(busytime.__file__).parent, packages / "busytime")
    cupti = packages / "nvidia" / place
    cupti.parent.mkdir(parents=True)
    shutil.copy(fakes / "libfake_cupti.so", cupti)
    version = {"13": "13000", "12": "12080"}[place[-2:]]
    program = STEP + f"print(step.result().busy, {str(cupti)!r} in open('/proc/self/maps').read())"
    done = run(
        program, launcher=["env", "-C", packages], BUSYTIME_CUPTI="", FAKE_DRIVER_VERSION=version
    )
    assert done.stdout == "2e-06 True\n"


def test_a_forked_child_may_use_and_drop_what_it_inherits(run):
    program = """
        import os
        interval = busytime.interval()
        with busytime.scope("earlier") as earlier:
            gpu.kernel(1000)
        with busytime.scope("step") as step:
            child = os.fork()
            if child:
                gpu.kernel(2000)
        if not child:
            str(step.result()), str(earlier.result()), str(interval.next()), str(busytime.collect())
            raise SystemExit
        print(os.waitpid(child, 0)[1], step.result().busy)
    """
    assert run(program).stdout == "0 2e-06\n"


def test_python_ends_while_daemon_threads_are_in_scopes_and_waits(run):
    program = """
        import threading, time
        def work():
            while True:
                with busytime.scope("work") as call:
                    gpu.kernel(1000)
                call.result(), str(busytime.snapshot())
        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        busytime.scope("never closed").__enter__()
        time.sleep(0.2)
    """
    assert run(program).stderr == ""


def test_scopes_and_their_results_are_freed(run):
    program = """
        import sys
        def work():
            for _ in range(2000):
                with busytime.scope("step", 0) as call:
                    busytime.scope(lambda: None)()
            call.result(), busytime.collect().json
        work()
        before = sys.getallocatedblocks()
        work()
        print(sys.getallocatedblocks() - before)
    """
    assert int(run(program).stdout) < 500


def test_generators_that_take_turns_for_ever_keep_no_closed_calls(run):
    program = """
        import itertools, sys
        def items():
            while True:
                with busytime.scope("item"):
                    yield
        pairs = zip(items(), busytime.scope(items)(), items())
        def work():
            for _ in itertools.islice(pairs, 2000):
                pass
        work()
        before = sys.getallocatedblocks()
        work()
        print(sys.getallocatedblocks() - before)
    """
    assert int(run(program).stdout) < 500
