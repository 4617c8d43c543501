"""busytime-run: reports before SIGTERM and SIGINT, and on request."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import service_rig as rig
from service_rig import LAUNCHER, PLAIN, calls_in, eventually, read_json

ENDING = [signal.SIGTERM, signal.SIGINT]
HEADER = "busytime: source CUPTI"


def is_asleep(process):
    return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2].startswith("S")


class Launched(rig.Case):
    def launch(self, *options, program=(PLAIN,)):
        self.new_folder()
        job = self.start(LAUNCHER, "-o", "run.json", *options, *program)
        self.pid = job.calls(7, "step")
        return job

    def steps(self, name="run.json"):
        return calls_in(read_json(self.folder / name), "step")

    def send(self, job, number, to):
        if to == "group":
            os.killpg(job.process.pid, number)
        else:
            os.kill(self.pid if to == "program" else job.process.pid, number)


class Ending(Launched):
    def test_the_report_comes_once_and_then_the_signal_ends_the_job(self):
        for number in ENDING:
            for to in ["launcher", "program", "group"]:
                with self.subTest(signal=number, to=to):
                    job = self.launch()
                    self.send(job, number, to)
                    self.assertEqual(job.wait(), -number)
                    self.assertEqual(self.steps(), 7)
                    self.assertTrue(read_json(self.folder / "run.json")["complete"])
                    self.assertEqual(job.stderr().count(HEADER), 1)
                    self.assertNotIn("busytime-run:", job.stderr())
                    self.assertEqual(self.names(), ["run.json"])

    def test_threads_that_are_launching_do_not_keep_the_report_from_being_written(self):
        for threads in [1, 4]:
            with self.subTest(threads=threads):
                job = self.launch()
                job.do(f"launch {threads}")
                self.send(job, signal.SIGTERM, "program")
                self.assertEqual(job.wait(), -signal.SIGTERM)
                self.assertEqual(self.steps(), 7)
                self.assertGreater(calls_in(read_json(self.folder / "run.json"), "load"), 0)

    def test_a_wait_is_not_cut_short_while_the_report_is_written(self):
        job = self.launch()
        job.do("pause")
        eventually(lambda: is_asleep(self.pid))
        self.send(job, signal.SIGTERM, "program")
        self.assertEqual(job.wait(), -signal.SIGTERM)
        self.assertEqual(self.steps(), 7)

    def test_a_program_that_ends_by_itself_meanwhile_still_ends_by_the_signal(self):
        job = self.launch()
        self.send(job, signal.SIGTERM, "program")
        self.assertEqual(job.finish(), -signal.SIGTERM)
        self.assertEqual(self.steps(), 7)

    def test_the_programs_own_handler_decides_the_ending(self):
        for how, status in [("exit", 5), ("_exit", 6), ("raise", -signal.SIGTERM)]:
            for to in ["launcher", "program"]:
                with self.subTest(how=how, to=to):
                    job = self.launch()
                    job.do(f"on {signal.SIGTERM} {how}")
                    self.send(job, signal.SIGTERM, to)
                    self.assertEqual(job.wait(), status)
                    self.assertEqual(self.steps(), 7)
                    self.assertEqual(job.stderr().count(HEADER), 1)

    def test_a_handler_that_calls_its_predecessor_keeps_the_program_alive(self):
        job = self.launch()
        job.do(f"on {signal.SIGTERM} chain")
        self.send(job, signal.SIGTERM, "launcher")
        job.answer()
        self.assertEqual(self.steps(), 7, "the report comes before the signal")
        job.calls(3, "step")
        self.assertEqual(job.finish(), 0)
        self.assertEqual(self.steps(), 10)
        self.assertEqual(job.stderr().count(HEADER), 1)

    def test_a_handler_that_ends_the_program_unless_it_has_a_predecessor_finds_none(self):
        job = self.launch()
        job.do(f"on {signal.SIGTERM} polite")
        self.send(job, signal.SIGTERM, "program")
        self.assertEqual(job.wait(), 8)
        self.assertEqual(self.steps(), 7)

    def test_a_program_that_puts_the_default_back_still_gets_its_report(self):
        job = self.launch()
        job.do(f"on {signal.SIGTERM} ignore")
        job.do(f"on {signal.SIGTERM} default")
        self.send(job, signal.SIGTERM, "program")
        self.assertEqual(job.wait(), -signal.SIGTERM)
        self.assertEqual(self.steps(), 7)

    def test_an_ignored_signal_stays_ignored(self):
        job = self.launch(program=["env", "--ignore-signal=TERM", PLAIN])
        self.send(job, signal.SIGTERM, "group")
        job.calls(3, "step")
        self.assertEqual(job.finish(), 0)
        self.assertEqual(self.steps(), 10)

    def test_a_program_that_raises_the_signal_gets_its_report_and_does_not_go_on(self):
        for words in ["", "default"]:
            with self.subTest(words):
                job = self.launch()
                job.send(f"raise {signal.SIGINT} {words}")
                self.assertEqual(job.wait(), -signal.SIGINT)
                self.assertEqual(job.pipes[1].read(), b"")
                self.assertEqual(self.steps(), 7)

    def test_python_reports_after_an_uncaught_keyboard_interrupt(self):
        start = "CDLL('libcuda.so.1').cuInit(0)" if rig.ON_GPU else "gpu._ZN4fake10initializeEv()"
        fake = "" if rig.ON_GPU else f"gpu = CDLL('{rig.BIN}/libengine_fake_gpu.so')"
        script = f"from ctypes import CDLL\n{fake}\n{start}\nraise KeyboardInterrupt"
        job = self.start(LAUNCHER, "-o", "run.json", sys.executable, "-c", script)
        self.assertEqual(job.wait(), -signal.SIGINT)
        self.assertEqual(self.names(), ["run.json"])

    def test_a_scripts_child_reports_whoever_gets_the_signal(self):
        for to, note in [("group", ""), ("launcher", "is still running")]:
            with self.subTest(to):
                job = self.launch(program=["sh", "-c", '"$0"; true', PLAIN])
                self.send(job, signal.SIGTERM, to)
                self.assertEqual(job.wait(), -signal.SIGTERM)
                self.assertEqual(self.steps(f"run.{self.pid}.json"), 7)
                self.assertEqual(job.stderr().count(HEADER), 1)
                self.assertEqual("from when the signal came" in job.stderr(), bool(note))
                self.assertIn(note, job.stderr())

    def test_a_child_that_was_forked_after_cuda_started_just_ends(self):
        job = self.launch()
        os.kill(job.do("fork"), signal.SIGTERM)
        self.assertEqual(job.answer(), self.pid)
        self.assertEqual(job.finish(), 0)
        self.assertEqual(self.names(), ["run.json"])

    def test_without_handlers_the_launcher_still_has_the_report_first(self):
        job = self.launch("--no-handlers")
        status = Path(f"/proc/{self.pid}/status").read_text()
        caught = int(status.partition("SigCgt:")[2].split()[0], 16)
        self.assertFalse(caught & (1 << signal.SIGTERM - 1 | 1 << signal.SIGINT - 1))
        self.send(job, signal.SIGTERM, "launcher")
        self.assertEqual(job.wait(), -signal.SIGTERM)
        self.assertEqual(self.steps(), 7)
        self.assertEqual(job.stderr().count(HEADER), 1)
        self.assertIn("wrote none at its end", job.stderr())

    def test_the_last_metrics_and_log_line_count_a_range_that_is_still_open(self):
        job = self.launch("-o", "run.prom", "-o", "run.jsonl", "--every-ms=20")
        job.do("open " + b"serve".hex())
        eventually((self.folder / "run.prom").exists)
        self.send(job, signal.SIGTERM, "group")
        self.assertEqual(job.wait(), -signal.SIGTERM)
        metrics = (self.folder / "run.prom").read_text()
        self.assertIn('busytime_running{report="run"} 0\n', metrics)
        self.assertIn('busytime_scope_calls_total{scope="serve",report="run"} 1\n', metrics)
        lines = rig.read_lines(self.folder / "run.jsonl")
        self.assertEqual(sum(calls_in(line, "step") for line in lines), 7)
        self.assertEqual(calls_in(lines[-1], "serve"), 1)


COUNT_SIGNALS = """
import os, signal, sys
if "apart" in sys.argv:
    os.setpgrp()
number = int(sys.argv[1])
signal.pthread_sigmask(signal.SIG_BLOCK, [number, signal.SIGRTMIN])
print(os.getpid(), flush=True)
count = 0
while signal.sigwait([number, signal.SIGRTMIN]) == number:
    count += 1
    print(count, flush=True)
sys.exit(count)
"""


class Once(Launched):
    def count(self, number, *words):
        job = self.start(LAUNCHER, sys.executable, "-c", COUNT_SIGNALS, str(number), *words)
        self.pid = job.answer()
        children = Path(f"/proc/{job.process.pid}/task/{job.process.pid}/children")
        self.witness = eventually(lambda: set(map(int, children.read_text().split())) - {self.pid})
        return job

    def total(self, job):
        """The launcher forwards this signal after any that it has yet to."""
        job.process.send_signal(signal.SIGRTMIN)
        return job.wait()

    def test_a_signal_to_the_group_arrives_once(self):
        for number in [*ENDING, signal.SIGHUP, signal.SIGUSR1]:
            with self.subTest(number):
                job = self.count(number)
                self.send(job, number, "group")
                self.assertEqual(self.total(job), 1)

    def test_so_does_one_to_the_launcher_and_then_to_the_group_as_timeout_sends_it(self):
        job = self.count(signal.SIGTERM)
        self.send(job, signal.SIGTERM, "launcher")
        self.send(job, signal.SIGTERM, "group")
        self.assertEqual(self.total(job), 1)

    def test_so_does_one_to_each_process_as_a_scheduler_sends_it(self):
        job = self.count(signal.SIGTERM)
        for process in [self.pid, *self.witness, job.process.pid]:
            os.kill(process, signal.SIGTERM)
        self.assertEqual(self.total(job), 1)

    def test_a_later_signal_to_the_launcher_alone_arrives_too(self):
        job = self.count(signal.SIGUSR1)
        self.send(job, signal.SIGUSR1, "launcher")
        self.assertEqual(job.answer(), 1)
        self.send(job, signal.SIGUSR1, "launcher")
        self.assertEqual(self.total(job), 2)

    def test_a_program_that_has_left_the_group_gets_the_groups_signal(self):
        job = self.count(signal.SIGTERM, "apart")
        self.send(job, signal.SIGTERM, "group")
        self.assertEqual(self.total(job), 1)

    def test_the_witness_does_not_pass_for_the_launcher_and_ends_with_it(self):
        job = self.count(signal.SIGTERM)
        witness = Path(f"/proc/{self.witness.pop()}")
        eventually(lambda: (witness / "exe").readlink().name != "busytime-run")
        self.assertNotIn(b"busytime-run", (witness / "cmdline").read_bytes())
        with (witness / "stat").open("rb", buffering=0) as state:
            job.process.kill()

            def has_ended():
                try:
                    return b") Z" in os.pread(state.fileno(), 100, 0)
                except ProcessLookupError:
                    return True

            eventually(has_ended)

    def test_a_program_under_timeout_finishes_its_finally(self):
        script = (
            "import os, time\ntry:\n print(os.getpid(), flush=True); time.sleep(60)\n"
            "finally:\n time.sleep(0.4); open('saved', 'w').close()"
        )
        job = self.start("timeout", "-s", "INT", "60", LAUNCHER, sys.executable, "-c", script)
        job.answer()
        time.sleep(0.1)
        job.process.send_signal(signal.SIGALRM)  # its time is up
        self.assertEqual(job.wait(), 124)
        self.assertEqual(self.names(), ["saved"])


class Stuck(Launched):
    def test_a_report_that_hangs_does_not_keep_the_program_alive(self):
        job = self.launch()
        with open(f"/proc/{self.pid}/fd/2", "wb", buffering=0) as stderr:
            os.set_blocking(stderr.fileno(), False)
            while stderr.write(b"." * 4096):
                pass
        self.send(job, signal.SIGTERM, "program")
        eventually(lambda: not Path(f"/proc/{self.pid}").exists())
        job.stderr()
        self.assertEqual(job.wait(), -signal.SIGTERM)

    def test_a_stopped_program_gets_the_signal_and_what_follows_it(self):
        job = self.launch()
        self.send(job, signal.SIGSTOP, "program")
        self.send(job, signal.SIGTERM, "launcher")
        time.sleep(0.05)
        self.send(job, signal.SIGCONT, "launcher")
        self.assertEqual(job.wait(), -signal.SIGTERM)
        self.assertEqual(self.steps(), 7)


class Request(Launched):
    def ask(self, process, *options):
        command = [LAUNCHER, "--report-now", str(process), *options]
        return subprocess.run(
            command, capture_output=True, text=True, timeout=rig.PATIENCE, check=False
        )

    def test_the_job_writes_its_files_and_goes_on(self):
        job = self.launch("-o", "run.jsonl")
        for total in [7, 10]:
            asked = self.ask(job.process.pid)
            self.assertEqual((asked.returncode, asked.stderr), (0, ""))
            self.assertRegex(asked.stdout, rf"\nstep +{total} ")
            self.assertEqual(self.steps(), total)
            job.calls(3, "step")
        self.assertEqual(job.stderr(), "")
        self.assertEqual(job.finish(), 0)
        self.assertEqual(self.steps(), 13)
        lines = rig.read_lines(self.folder / "run.jsonl")
        self.assertEqual(sum(calls_in(line, "step") for line in lines), 13)
        self.assertEqual(len(lines), 3)

    def test_the_chosen_signal_reports_and_does_not_reach_the_program(self):
        job = self.launch("--report-signal=USR1")
        self.send(job, signal.SIGUSR1, "launcher")
        eventually(lambda: HEADER in job.stderr())
        self.assertEqual(self.steps(), 7)
        job.calls(3, "step")
        self.assertEqual(job.finish(), 0)

    def test_a_file_that_cannot_be_written_fails_the_request_but_not_the_job(self):
        job = self.launch()
        (self.folder / "run.json").mkdir()
        self.assertEqual(self.ask(job.process.pid, "-q").returncode, 125)
        (self.folder / "run.json").rmdir()
        self.assertEqual(job.finish(), 0)
        self.assertEqual(self.steps(), 7)

    def test_a_process_that_is_no_launcher_is_left_alone(self):
        job = self.launch()
        asked = self.ask(self.pid)
        self.assertEqual(asked.returncode, 125)
        self.assertIn("is not a running busytime-run", asked.stderr)
        self.assertEqual(job.finish(), 0)

    def test_a_job_that_has_not_used_cuda_says_so(self):
        job = self.start(LAUNCHER, PLAIN)
        job.do("nothing")
        asked = self.ask(job.process.pid)
        self.assertEqual(asked.returncode, 125)
        self.assertIn("no process of the job is using CUDA", asked.stderr)


if __name__ == "__main__":
    rig.main()
