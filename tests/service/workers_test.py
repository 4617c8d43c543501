"""Processes that share their settings, and what their reports give away."""

import json
import shlex

import service_rig as rig
from service_rig import LAUNCHER, PLAIN, WITH_ENGINE, calls_in, eventually, read_json


def script_of(calls):
    return f"echo calls {calls} 10 {b'step'.hex()} | {shlex.quote(str(WITH_ENGINE))}"


class Workers(rig.Case):
    def steps(self):
        """The calls in each JSON report."""
        return {path.name: calls_in(read_json(path), "step") for path in self.folder.glob("*.json")}

    def assert_traced(self, name, calls):
        report = read_json(self.folder / name)
        (row,) = [row for row in report["scopes"] if row["path"] == ["step"]]
        self.assertEqual((report["complete"], row["operations"]), (True, calls))
        self.assertAlmostEqual(row["busy_ns"], calls * 1e6, delta=calls * 2e4)


class Spawned(Workers):
    def test_workers_that_inherit_the_paths_get_a_file_each(self):
        for every_ms in [0, 20]:
            with self.subTest(every_ms):
                self.new_folder()
                first, second = (self.serve("run.json,api.%r.prom", every_ms) for _ in range(2))
                first.calls(500, "step")
                if every_ms:
                    eventually((self.folder / "api.0.prom").exists)
                other = second.calls(3, "step")
                self.assertEqual((first.finish(), second.finish()), (0, 0))
                self.assertEqual(self.steps(), {"run.json": 500, f"run.{other}.json": 3})
                for name, calls in [("api.0", 500), (f"api.0.{other}", 3)]:
                    self.assertIn(
                        f'busytime_scope_calls_total{{scope="step",report="{name}"}} {calls}\n',
                        (self.folder / f"{name}.prom").read_text(),
                    )
                self.assertEqual(len(self.names()), 4)
                self.assertEqual(first.stderr(), "")
                self.assertIn(f"run.{other}.json", second.stderr())

    def test_workers_that_end_at_once_lose_nothing(self):
        workers = [self.serve("run.json", 0) for _ in range(6)]
        for calls, worker in enumerate(workers, 1):
            worker.calls(calls, "step")
        for worker in workers:
            worker.pipes[0].close()
        self.assertEqual([worker.wait() for worker in workers], [0] * 6)
        self.assertEqual(sorted(self.steps().values()), [1, 2, 3, 4, 5, 6])

    def test_a_running_process_keeps_its_file_from_a_later_one(self):
        first = self.start(LAUNCHER, "-o", "run.json", PLAIN)
        first.calls(5, "step")
        self.assertEqual(self.start(LAUNCHER, "--report-now", str(first.process.pid)).wait(), 0)
        second = self.serve("run.json", 0)
        other = second.calls(3, "step")
        self.assertEqual((second.finish(), first.finish()), (0, 0))
        self.assertEqual(self.steps(), {"run.json": 5, f"run.{other}.json": 3})

    def test_workers_in_turn_get_a_file_each_but_a_new_run_replaces_the_last(self):
        script = f"sleep 0.05; {script_of(5)}; {script_of(3)}"
        self.assertEqual(self.start("sh", "-c", script, BUSYTIME_REPORT="run.json").wait(), 0)
        self.assertEqual(sorted(self.steps().values()), [3, 5])
        self.new_folder()
        runs = self.start("sh", "-c", f"export BUSYTIME_REPORT=run.json; {script}")
        self.assertEqual((runs.wait(), runs.stderr()), (0, ""))
        self.assertEqual(self.steps(), {"run.json": 3})


class Forked(Workers):
    def test_a_worker_is_traced_whatever_its_parent_did_before_cuda(self):
        for before in ["interval", "start", "scope", "reset"]:
            for launcher in [[], [LAUNCHER]]:
                with self.subTest(before, launcher=launcher):
                    self.new_folder()
                    job = self.start(*launcher, WITH_ENGINE, BUSYTIME_REPORT="run.json")
                    job.do(before)
                    child = job.do("fork")
                    job.calls(3, "step", 1000)
                    job.do("exit")
                    job.calls(2, "step", 1000)
                    self.assertEqual(job.finish(), 0)
                    self.assert_traced(f"run.{child}.json", 3)
                    self.assert_traced("run.json", 2)

    def test_a_worker_that_skips_the_exit_handlers_reports_and_leaves_nothing_over(self):
        for before, ending in [("nothing", "_exit"), ("start", "_exit"), ("start", "quick_exit")]:
            with self.subTest(before=before, ending=ending):
                self.new_folder()
                job = self.serve("run.%p.json,run.%p.prom", every_ms=1)
                job.do(before)
                child = job.do("fork")
                job.calls(3, "step", 1000)
                job.do(ending)
                self.assertEqual((job.finish(), job.stderr()), (0, ""))
                self.assert_traced(f"run.{child}.json", 3)
                metrics = (self.folder / f"run.{child}.prom").read_text()
                self.assertRegex(metrics, r"\nbusytime_running\S* 0\n")
                self.assertEqual(len(self.names()), 2 if before == "nothing" else 4)

    def test_a_child_that_does_nothing_writes_nothing(self):
        job = self.serve("run.json", 0)
        job.calls(2, "step")
        job.do("fork")
        job.do("_exit")
        self.assertEqual(self.names(), [])

    def test_a_start_of_cuda_that_went_unseen_is_named(self):
        job = self.serve("run.json", 0)
        job.do("start")
        job.do("unset CUDA_INJECTION64_PATH")
        job.calls(2, "step")
        self.assertEqual(job.finish(), 0)
        report = read_json(self.folder / "run.json")
        self.assertIn("CUDA_INJECTION64_PATH", report["reason"])
        self.assertIsNone(report["scopes"][0]["busy_ns"])


class Settings(Workers):
    def run_with(self, *command, **env):
        self.new_folder()
        reports = "run.json,run.html,run.jsonl,run.trace.json,run.txt,run.csv,run.prom"
        job = self.start(*command, BUSYTIME_REPORT=reports, **env)
        job.calls(2, "step", 1000)
        self.assertEqual(job.finish(), 0)
        self.assertEqual(len(self.names()), 7)
        return json.loads((self.folder / "run.json").read_text())

    def test_arguments_are_in_no_report_unless_they_are_asked_for(self):
        secret = "--api-key=hunter2"
        titled = ["bash", "-c", f'exec -a "api {secret}" "$0"', WITH_ENGINE]
        for command in [[WITH_ENGINE, secret], [LAUNCHER, WITH_ENGINE, secret], titled]:
            report = self.run_with(*command, BUSYTIME_RECORD=str(self.scratch / "record"))
            self.assertEqual(report["command_line"], [str(WITH_ENGINE)])
            for path in [*self.folder.iterdir(), self.scratch / "record"]:
                self.assertNotIn(b"hunter2", path.read_bytes(), path)
        for report in [
            self.run_with(WITH_ENGINE, secret, BUSYTIME_ARGUMENTS="1"),
            self.run_with(LAUNCHER, "--arguments", WITH_ENGINE, secret),
        ]:
            self.assertEqual(report["command_line"], [str(WITH_ENGINE), secret])

    def test_an_injection_path_of_none_is_no_tool(self):
        for command in [[WITH_ENGINE], [LAUNCHER, PLAIN]]:
            self.run_with(*command, CUDA_INJECTION64_PATH="none", NVTX_INJECTION64_PATH="none")
            self.assert_traced("run.json", 2)


if __name__ == "__main__":
    rig.main()
