"""Usage: adapters_test.py FOLDER_OF_PROGRAMS benchmark|kokkos [--gpu]"""

import ctypes
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BIN, ADAPTER, ON_GPU = Path(sys.argv[1]).resolve(), sys.argv[2], "--gpu" in sys.argv
PROGRAM = BIN / f"adapters_{ADAPTER}{'' if ON_GPU else '_fake'}"
TOLERANCE = 0.02 if ON_GPU else 1e-9


def run(*arguments, launcher=(), **variables):
    settings = {name: value for name, value in os.environ.items() if "BUSYTIME" not in name}
    if not ON_GPU:
        settings["LD_LIBRARY_PATH"] = BIN / "engine_fakes"
        settings["BUSYTIME_CUPTI"] = BIN / "engine_fakes/libengine_fake_cupti.so"
    command = [*launcher, PROGRAM, *arguments]
    done = subprocess.run(
        command, env=settings | variables, capture_output=True, text=True, timeout=120, check=False
    )
    assert done.returncode == 0, done.stderr
    return done


class Benchmark(unittest.TestCase):
    def results(self, **variables):
        done = run("--benchmark_format=json", **variables)
        return {each["name"].split("/m")[0]: each for each in json.loads(done.stdout)["benchmarks"]}

    def test_the_manual_time_is_busy_time_and_the_sleep_is_a_gap(self):
        results = self.results()
        for microseconds in (200, 500):
            result = results[f"two_kernels/{microseconds}"]
            self.assertGreater(result["iterations"], 5)
            self.assertAlmostEqual(result["real_time"] / 2000 / microseconds, 1, delta=TOLERANCE)
            self.assertEqual(result["operations"], 2)
            self.assertGreater(result["gaps"], 0.0015)
        self.assertEqual(results["nothing"]["error_message"], "the iteration launched no GPU work")

    def test_without_busy_time_the_benchmark_is_skipped_with_the_reason(self):
        results = self.results(BUSYTIME="events")
        self.assertIn("BUSYTIME=events", results["two_kernels/200"]["error_message"])


class Kokkos(unittest.TestCase):
    def run_with_tool(self, **keywords):
        tool = BIN / "libbusytime_kokkos.so"
        # Kokkos 3.7 renamed the variable.
        return run(KOKKOS_TOOLS_LIBS=tool, KOKKOS_PROFILE_LIBRARY=tool, **keywords)

    def test_regions_and_kernels_are_scopes_and_nothing_is_fenced(self):
        for launcher in ([], [BIN / "busytime-run"]):
            with self.subTest(launcher), tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "run.json")
                done = self.run_with_tool(launcher=launcher, BUSYTIME_REPORT=path)
                self.check(json.loads(path.read_text()), *done.stdout.splitlines()[-2:])

    def check(self, report, back_end, fences):
        self.assertEqual((report["complete"], fences), (True, "no fences"))
        rows = {"/".join(row["path"]): row for row in report["scopes"]}
        lengths = {"step": 3000, "step/update": 2000, "step/norm": 1000, "offsets": 500}
        for path, microseconds in lengths.items():
            self.assertEqual(rows[path]["calls"], 20)
            share = rows[path]["busy_ns"] / 20_000 / microseconds
            self.assertAlmostEqual(share, 1, delta=2 * TOLERANCE, msg=path)
        self.assertEqual(rows["Kokkos::deep_copy"]["calls"], 20)
        if back_end == "Cuda":  # a fence would make each kernel start on an idle stream
            self.assertGreater(rows["step/norm"]["delay_causes"]["dependency_ns"], 20 * 1_000_000)

    def test_it_prints_the_report_by_default(self):
        self.assertRegex(self.run_with_tool().stderr, r"\n  update +20 ")


def has_gpu():
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


if __name__ == "__main__":
    if ON_GPU and not has_gpu():
        print("SKIPPED: there is no GPU")
        sys.exit(1 if os.environ.get("BUSYTIME_REQUIRE_GPU") else 77)
    if not PROGRAM.exists():
        print(f"SKIPPED: the {ADAPTER} library was not found when the tests were built")
        sys.exit(77)
    unittest.main(argv=[sys.argv[0], ADAPTER.title()])
