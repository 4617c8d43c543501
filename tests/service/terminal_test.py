"""busytime-run on a terminal, whose screen an emulator keeps: --live and Ctrl-C."""

import contextlib
import fcntl
import os
import pty
import re
import signal
import struct
import subprocess
import termios

import pyte
import service_rig as rig
from service_rig import LAUNCHER, PLAIN, calls_in, eventually, read_json

ROWS, COLUMNS = 24, 110


def calls(number, name):
    return f"calls {number} 10 {name.hex()}\n"


class Terminal(rig.Case):
    def open(self, *command):
        self.keyboard, device = pty.openpty()
        self.addCleanup(os.close, self.keyboard)
        fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
        os.set_blocking(self.keyboard, False)
        self.screen = pyte.HistoryScreen(COLUMNS, ROWS, history=1000)
        self.stream = pyte.ByteStream(self.screen)

        def take_terminal():
            rig.default_signals()
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)

        self.process = subprocess.Popen(
            command,
            stdin=device,
            stdout=device,
            stderr=device,
            cwd=self.folder,
            env=rig.environment({"TERM": "xterm", "TMPDIR": str(self.scratch)}),
            start_new_session=True,
            preexec_fn=take_terminal,  # noqa: PLW1509 (no test starts a thread)
        )
        os.close(device)
        self.addCleanup(self.process.wait)
        self.addCleanup(self.process.kill)

    def type(self, text):
        os.write(self.keyboard, text.encode())

    def text(self):
        """The lines that have scrolled away, and then the screen."""
        with contextlib.suppress(OSError):
            while part := os.read(self.keyboard, 65536):
                self.stream.feed(part)
        old = ["".join(line[x].data for x in range(COLUMNS)) for line in self.screen.history.top]
        return "".join(line.rstrip() + "\n" for line in old + self.screen.display)

    def see(self, pattern):
        eventually(lambda: re.search(pattern, self.text(), re.MULTILINE))

    def wait(self):
        eventually(lambda: self.text() and self.process.poll() is not None)
        return self.process.returncode

    def test_ctrl_c_gives_the_report_and_the_same_ending(self):
        self.open(LAUNCHER, "-o", "run.json", PLAIN)
        self.type(calls(7, b"step"))
        self.see(r"^\d+$")
        self.type("\x03")
        self.assertEqual(self.wait(), -signal.SIGINT)
        self.assertEqual(calls_in(read_json(self.folder / "run.json"), "step"), 7)
        self.assertEqual(self.text().count("busytime: source"), 1)

    def test_the_table_refreshes_in_place_and_spares_the_programs_output(self):
        self.open(LAUNCHER, "--live=20", PLAIN)
        for total in range(1, 31):
            self.type(calls(1, b"step"))
            self.see(rf"^step +{total} ")
        self.type(calls(1, b"\x1b[2J"))
        self.see(r"^\\x1b\[2J +1 ")
        self.assertEqual(self.text().count("busytime: process"), 1)
        self.assertEqual(len(re.findall(r"^\d+$", self.text(), re.MULTILINE)), 31)
        self.type("\x04")
        self.assertEqual(self.wait(), 0)
        self.assertNotIn("busytime: process", self.text())
        self.assertEqual(len(re.findall(r"^calls 1 10 ", self.text(), re.MULTILINE)), 31)
        self.assertIn("busytime: source CUPTI", self.text())
        self.assertIn(self.screen.margins, [None, (0, ROWS - 1)])

    def test_many_scopes_leave_a_third_of_the_screen(self):
        self.open(LAUNCHER, "--live=20", PLAIN)
        for letter in range(ord("a"), ord("z") + 1):
            self.type(calls(1, bytes([letter]) * 3))
        self.see(r"^and \d+ more scope")
        self.assertGreaterEqual(self.screen.margins.bottom + 1, ROWS // 3)

    def test_another_terminal_can_watch_until_the_job_ends(self):
        job = self.start(LAUNCHER, PLAIN)
        job.calls(7, "step")
        self.open(LAUNCHER, "--report-now", str(job.process.pid), "--live=20")
        self.see(r"^step +7 ")
        self.assertEqual(job.finish(), 0)
        self.assertEqual(self.wait(), 0)
        self.assertNotIn("busytime: process", job.stderr())

    def test_a_log_gets_plain_tables_and_kernels_where_there_are_no_scopes(self):
        job = self.start(LAUNCHER, "--live=20", "--no-nvtx", PLAIN)
        job.calls(7, "step")
        eventually(lambda: job.stderr().count("busytime: process") > 1)
        self.assertRegex(job.stderr(), r"\nkernel +")
        self.assertNotIn("\x1b", job.stderr())

    def test_with_untraced_turns_the_table_has_all_calls(self):
        job = self.start(LAUNCHER, "--live=20", "--sample=1000", PLAIN)
        job.calls(7, "step")
        eventually(lambda: "estimated totals" in job.stderr())
        job.calls(5, "step")
        eventually(lambda: re.search(r"^step +12 ", job.stderr(), re.MULTILINE))

    def test_a_closed_stderr_does_not_harm_the_job(self):
        job = self.start(LAUNCHER, "--live=20", "--report-signal=USR1", "-o", "run.json", PLAIN)
        job.calls(7, "step")
        job.pipes[2].close()
        job.process.send_signal(signal.SIGUSR1)
        eventually((self.folder / "run.json").exists)
        for _ in range(20):
            job.calls(1, "step", microseconds=10000)
        job.finish()
        self.assertEqual(calls_in(read_json(self.folder / "run.json"), "step"), 27)


if __name__ == "__main__":
    rig.main()
