"""Source lines of unmodified programs on the fake GPU: lines_test.py FOLDER_OF_THE_PROGRAMS.

LINES_TEST_PYTHONS names further interpreters to try, separated by colons.
"""

import ctypes
import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
BIN = Path(sys.argv.pop(1)).resolve()
PYTHONS = [sys.executable, *filter(None, os.environ.get("LINES_TEST_PYTHONS", "").split(":"))]

TORCH = {
    "__init__.py": """
import ctypes, threading

class Linear:
    def __init__(self, gpu): self.gpu = gpu
    def _call_impl(self): self.forward()
    def forward(self): self.gpu.cudaLaunch(b"in_module", 200)
    __call__ = _call_impl

def backward(gpu):
    def work():
        ctypes.CDLL(None).prctl(15, b"pt_autograd_0")
        gpu.cudaLaunch(b"gradient", 200)
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
""",
    "utils/data/dataloader.py": """
def DataLoader(batches, fetch):
    for _ in range(batches):
        yield fetch()
""",
}

# Thread 0 synchronises at line 10, computes at lines 20 and 30, and launches at line 40. The first
# sample lies before the gap, and stack 7 never gets a line.
RECORDING = """busytime-recording 4
run 1000000000 1 0 0 0
batch 1100000000 0 0 0
text "cudaLaunchKernel"
text "cudaStreamSynchronize"
text "kernel"
text "/home/<b>/main.cu"
text ""
work 0 2 4 0 1 1 1 1 1 1 1 0 0 1 0 0 0 0
device 0 1 1024 "GPU"
enter 90000000 0 3 0 0 1
leave 89995000 0 0 4294967297 0 0
stack 89000000 0 1 500000000 0 1
blocked 87990000 0 0 1010010000 0 1
stack 87980000 0 0 2010000 1 0
stack 84000000 0 1 3000000 0 1
stack 83000000 0 1 1000000 0 2
stack 82000000 0 1 4000000 0 7
enter 78000000 0 3 0 0 2
leave 77995000 0 0 4294967297 0 0
stack 77990000 0 0 10000 1 3
op 89990000 88000000 1 0 4294967297 0 1
op 77990000 76000000 2 0 4294967297 0 1
end
batch 1200000000 0 0 0
line 0 3 4 4 4 10 0
line 1 3 4 4 4 20 0
line 2 3 4 4 4 30 0
line 3 3 4 4 4 40 0
end
exit ""
"""


def line_of(file, comment):
    lines = (HERE / file).read_text(encoding="utf-8").splitlines()
    (number,) = (
        n for n, line in enumerate(lines, 1) if line.endswith(("/ " + comment, "# " + comment))
    )
    return number


def idle_of(report, cause):
    (idle,) = (
        each for each in report["devices"][0]["account"]["idle_by"] if each["cause"] == cause
    )
    return idle


def launched_at(report, kernel):
    (row,) = (each for each in report["kernels"] if each["name"] == kernel)
    return row["lines"][0]


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def launch(self, *command, status=0, **variables):
        """Returns the report, and keeps its text."""
        fakes = BIN / "engine_fakes"
        settings = {"LD_LIBRARY_PATH": fakes, "BUSYTIME_CUPTI": fakes / "libengine_fake_cupti.so"}
        done = subprocess.run(
            [BIN / "busytime-run", "-o", "run.json", "--record=run.recording", *command],
            env=os.environ | settings | variables,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        self.assertEqual(done.returncode, status, done.stderr)
        self.text = " ".join(done.stderr.split())
        return json.loads((self.folder / "run.json").read_text(encoding="utf-8"))

    def replay(self):
        command = [BIN / "busytime-report", "run.recording", "-o", "replay.json"]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)
        return json.loads((self.folder / "replay.json").read_text(encoding="utf-8"))

    def check_stalls(self, report, file):
        (found,) = (each for each in report["findings"] if each["kind"] == "host_stall")
        for holder in (found, idle_of(report, "host")):
            self.assertEqual(
                [(Path(each["file"]).name, each["line"]) for each in holder["lines"][:2]],
                [(file, line_of(file, f"{which} stall")) for which in ("long", "short")],
            )
        self.assertGreater(
            sum(each["ns"] for each in found["lines"][:2]), 0.8 * found["at_stake_ns"]
        )
        self.assertLessEqual(sum(each["ns"] for each in found["lines"]), found["at_stake_ns"] + 5)
        self.assertIn(f"at {file}:{line_of(file, 'long stall')} in ", self.text)


class Native(Case):
    def stripped(self, flag):
        subprocess.run(
            ["strip", flag, "-o", self.folder / "solver", BIN / "lines_program"], check=True
        )
        return self.launch("./solver", LD_LIBRARY_PATH=f"{BIN / 'engine_fakes'}:{BIN}")

    def test_stalls_and_launches_are_named_and_the_program_notices_nothing(self):
        report = self.launch("--every-ms=50", BIN / "lines_program")
        self.check_stalls(report, "program.cpp")
        direct, inlined = launched_at(report, "direct"), launched_at(report, "in_helper")
        self.assertEqual(
            (direct["line"], direct["function"], direct["callee"]),
            (line_of("program.cpp", "direct"), "step", "cudaLaunch"),
        )
        self.assertEqual(
            (inlined["line"], inlined["function"], inlined["caller_line"]),
            (line_of("program.cpp", "in helper"), "helper", line_of("program.cpp", "calls helper")),
        )
        replayed = self.replay()
        self.assertEqual(replayed["findings"], report["findings"])
        self.assertEqual(replayed["kernels"], report["kernels"])

    def test_binutils_alone_give_the_same(self):
        (self.folder / "addr2line").symlink_to(shutil.which("addr2line"))
        report = self.launch(BIN / "lines_program", PATH=self.folder)
        self.check_stalls(report, "program.cpp")
        self.assertEqual(launched_at(report, "in_helper")["function"], "helper")

    def test_threads_may_end_and_the_process_may_fork(self):
        report = self.launch(BIN / "lines_program", "threads")
        self.assertEqual(launched_at(report, "direct")["line"], line_of("program.cpp", "direct"))

    def test_without_debug_information_there_is_the_function(self):
        found = launched_at(self.stripped("--strip-debug"), "direct")
        self.assertEqual((found["function"], found["line"]), ("step", None))

    def test_without_symbols_there_is_an_offset_that_leads_to_the_line(self):
        found = launched_at(self.stripped("--strip-all"), "direct")
        module, offset = found["file"].split("+")
        self.assertEqual((Path(module).name, found["function"]), ("solver", None))
        place = subprocess.check_output(
            ["addr2line", "-e", BIN / "lines_program", offset], text=True
        )
        self.assertTrue(
            place.split()[0].endswith(f"program.cpp:{line_of('program.cpp', 'direct')}")
        )

    def test_a_tool_that_is_missing_or_fails_is_named(self):
        report = self.launch(BIN / "lines_program", PATH=self.folder)
        self.assertIn("addr2line, of binutils, is not on the PATH", self.text)
        self.assertIn("lines_program+0x", launched_at(report, "direct")["file"])
        (self.folder / "addr2line").write_text(
            "#!/bin/sh\necho noise >&2\nexit 1\n", encoding="utf-8"
        )
        (self.folder / "addr2line").chmod(0o755)
        self.assertTrue(self.launch(BIN / "lines_program", PATH=self.folder)["complete"])
        self.assertIn("addr2line failed", self.text)
        self.assertNotIn("noise", self.text)

    def test_a_slow_tool_does_not_cost_the_report_after_a_signal(self):
        (self.folder / "addr2line").write_text("#!/bin/sh\nexec /bin/sleep 12\n", encoding="utf-8")
        (self.folder / "addr2line").chmod(0o755)
        report = self.launch(BIN / "lines_program", "signal", status=-15, PATH=self.folder)
        self.assertTrue(report["kernels"])
        self.assertIn("were not looked up in time", self.text)

    def test_it_can_be_switched_off(self):
        self.assertNotIn('"lines"', json.dumps(self.launch("--no-lines", BIN / "lines_program")))
        self.assertNotIn("\nstack ", (self.folder / "run.recording").read_text(encoding="utf-8"))


class Python(Case):
    def reports(self, scenario):
        packages = self.folder / "site-packages"
        for name, source in TORCH.items():
            (packages / "torch" / name).parent.mkdir(parents=True, exist_ok=True)
            (packages / "torch" / name).write_text(source, encoding="utf-8")
        program = [HERE / "unmodified.py", BIN / "liblines_runtime.so", scenario]
        for python in PYTHONS:
            if scenario == "positions":
                yield subprocess.check_output([python, *program], env={"PYTHONPATH": packages})
            else:
                yield self.launch(python, *program, PYTHONPATH=packages)

    def test_stalls_and_launches_are_named(self):
        for report in self.reports("train"):
            self.check_stalls(report, "unmodified.py")
            stall, sleep = idle_of(report, "host")["lines"][:2]
            self.assertEqual(stall["function"], "größe_berechnen")
            self.assertEqual(stall["caller_line"], line_of("unmodified.py", "computes"))
            module = launched_at(report, "in_module")
            self.assertEqual(module["line"], line_of("unmodified.py", "module"))
            self.assertEqual(module["caller_line"], line_of("unmodified.py", "calls step"))
            # Python 3.10 has neither qualified names nor columns.
            self.assertIn(
                (module["callee"], sleep["callee"], launched_at(report, "direct")["callee"]),
                [("Linear.forward", "time.sleep", "gpu.cudaLaunch"), ("forward", None, None)],
            )

    def test_a_slow_loader_is_named_where_its_batch_is_fetched(self):
        for report in self.reports("load"):
            found = report["findings"][0]
            self.assertIn("num_workers", found["remedy"])
            self.assertEqual(
                (found["lines"][0]["line"], found["lines"][0]["callee"]),
                (line_of("unmodified.py", "fetches"), "DataLoader"),
            )

    def test_a_backward_pass_is_at_the_line_that_waits_for_it(self):
        for report in self.reports("backward"):
            self.assertEqual(
                launched_at(report, "gradient")["line"], line_of("unmodified.py", "backward")
            )

    def test_the_interpreter_may_end_while_threads_launch(self):
        for report in self.reports("shut_down"):
            self.assertEqual(Path(launched_at(report, "churn")["file"]).name, "unmodified.py")

    def test_positions_are_the_interpreter_s(self):
        for functions in self.reports("positions"):
            self.assertGreater(int(functions), 100)


class Parts(Case):
    def test_times_are_shared_out_by_the_stacks_that_fall_into_them(self):
        (self.folder / "run.recording").write_text(RECORDING, encoding="utf-8")
        report = self.replay()

        def shares(holder, whole="ns"):
            return [
                (each["line"], round(each["ns"] / holder[whole], 3)) for each in holder["lines"]
            ]

        self.assertEqual(shares(idle_of(report, "synchronization")), [(10, 1)])
        self.assertEqual(shares(idle_of(report, "host")), [(20, 0.375), (30, 0.125)])
        self.assertEqual(shares(idle_of(report, "launch")), [(40, 1)])
        self.assertEqual(shares(report["kernels"][0], "sum_ns"), [(40, 1)])

    def test_a_sample_stands_for_little_more_than_its_gap(self):
        after_pause = RECORDING.replace("0 1 1000000 0 2", "0 1 900000000000 0 2")
        (self.folder / "run.recording").write_text(after_pause, encoding="utf-8")
        idle = idle_of(self.replay(), "host")
        self.assertEqual({each["line"] for each in idle["lines"]}, {20, 30})
        self.assertLess(idle["lines"][0]["ns"], idle["ns"] / 2)

    def test_a_line_that_refers_to_nothing_is_refused(self):
        for bad in ("line 16384 3 4 4 4 40 0", "line 3 5 4 4 4 40 0", "line 3 3 4 4 4 -1 0"):
            damaged = RECORDING.replace("line 3 3 4 4 4 40 0", bad)
            (self.folder / "run.recording").write_text(damaged, encoding="utf-8")
            with self.assertRaises(subprocess.CalledProcessError) as refusal:
                self.replay()
            self.assertIn(b"line 29: ", refusal.exception.stderr)

    def test_every_kind_of_call_is_picked_at_about_a_hundredth_of_the_time(self):
        runtime = ctypes.CDLL(BIN / "liblines_runtime.so")
        calls = 3_000_000
        for kinds, pace, cost in (
            (1, 10_000, 20_000),
            (30, 10_000, 200_000),
            (300, 60_000, 100_000),
        ):
            picks, counted = (ctypes.c_int * kinds)(), (ctypes.c_int * kinds)()
            runtime.pick_calls(calls, kinds, pace, cost, picks, counted)
            self.assertTrue(0.004 < sum(picks) * cost / (calls * pace) < 0.02, (kinds, sum(picks)))
            self.assertTrue(all(0.9 * calls < each * kinds <= calls for each in counted))


if __name__ == "__main__":
    unittest.main()
