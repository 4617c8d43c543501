"""Runs busytime-report. Usage: tool_test.py WRITE_SAMPLES BUSYTIME_REPORT

The reports in earlier/ were written by earlier releases, from their samples.
"""

import gzip
import json
import os
import re
import subprocess
import sys
import tarfile
import tempfile
import unittest
from pathlib import Path

WRITER, TOOL = sys.argv.pop(1), sys.argv.pop(1)
TESTS = Path(__file__).parents[1]
RECORDING = TESTS / "recordings/causes.recording"
SAMPLES = ["empty", "labelled", "small", "full", "launches", "usage", "events", "hostile"]
scratch = tempfile.TemporaryDirectory()
folder = Path(scratch.name)


def setUpModule():
    subprocess.run([WRITER, folder], check=True, stdout=subprocess.PIPE)


def tearDownModule():
    scratch.cleanup()


def run(*arguments, status=0, stdin=b"", **variables):
    """What it printed, or after a failure its message."""
    plain = {key: value for key, value in os.environ.items() if not key.startswith("BUSYTIME")}
    done = subprocess.run(
        [TOOL, *arguments], input=stdin, env=plain | variables, capture_output=True, check=False
    )
    assert done.returncode == status, (done.returncode, done.stderr)
    return (done.stderr if status else done.stdout).decode()


def saved(contents, name="input"):
    (folder / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return folder / name


def converted(path, ending=".json"):
    run(path, "-o", folder / f"converted{ending}")
    return (folder / f"converted{ending}").read_bytes()


def altered(change):
    report = json.loads((folder / "full.json").read_bytes())
    change(report)
    return saved(json.dumps(report))


class RoundTrip(unittest.TestCase):
    def assert_same_text(self, original, copy):
        """JSON is rounded, so the last digit of a median, deviation or share can differ by one."""
        self.assertEqual(len(original.splitlines()), len(copy.splitlines()))
        for first, second in zip(original.splitlines(), copy.splitlines(), strict=True):
            if first == second:
                continue
            self.assertRegex(first, r"\d% +\S+ [num]?s +\d+ ")  # a row of statistics
            changed = [(a, b) for a, b in zip(first.split(), second.split(), strict=True) if a != b]
            for a, b in changed:
                digits = [int(re.sub("[.%]", "", number)) for number in (a, b)]
                self.assertEqual(max(digits) - min(digits), 1, first)

    def test_every_stored_recording_gives_the_same_json_and_text_through_json(self):
        with tarfile.open(TESTS / "corpus/recorded.tar.xz") as corpus:
            members = [each for each in corpus if each.name.endswith(".recording")]
            stored = [saved(corpus.extractfile(each).read(), each.name) for each in members]
        stored += [*TESTS.glob("recordings/*.recording"), TESTS.parent / "examples/sort.recording"]
        self.assertGreater(len(stored), 60)
        for recording in stored:
            with self.subTest(recording.name):
                report, text = folder / "replayed.json", folder / "replayed.txt"
                run(recording, "--full", "-o", report, "-o", text)
                self.assertEqual(converted(report), report.read_bytes())
                self.assert_same_text(text.read_text(encoding="utf-8"), run(report, "--full"))

    def test_a_sample_gives_the_same_file_in_every_format_that_json_has_the_figures_for(self):
        for name in SAMPLES:
            original = folder / f"{name}.json"
            with self.subTest(name):
                self.assertEqual(json.loads(converted(original)), json.loads(original.read_bytes()))
            # JSON has U+FFFD for the invalid bytes in hostile names.
            for ending in (".txt", ".csv", ".trace.json") if name != "hostile" else ():
                if (expected := folder / f"{name}{ending}").exists():
                    with self.subTest(expected.name):
                        self.assertEqual(converted(original, ending), expected.read_bytes())

    def test_job_reports_of_earlier_releases_keep_every_value(self):
        reports = list(TESTS.glob("report/earlier_jobs/*.json"))
        self.assertEqual(len(reports), 2)
        for path in reports:
            with self.subTest(path.name):
                self.assert_holds(json.loads(path.read_bytes()), json.loads(converted(path)))
                self.assertIn("4 ranks", run(path))

    def assert_holds(self, old, new):
        if isinstance(old, dict):
            for key in old.keys() - {"version"}:
                self.assert_holds(old[key], new[key])
        elif isinstance(old, list):
            for pair in zip(old, new, strict=True):
                self.assert_holds(*pair)
        else:
            self.assertEqual(old, new)

    def test_reports_of_earlier_releases_keep_every_value(self):
        reports = [*TESTS.glob("report/earlier/*.json"), TESTS / "python/first_release.json"]
        self.assertEqual(len(reports), 5)
        for path in reports:
            with self.subTest(path.name):
                old, new = json.loads(path.read_bytes()), json.loads(converted(path))
                self.assert_holds(old, new)
                self.assertIsNone(new["scopes"][0]["preempted_ns"])
                self.assertIn(old["scopes"][0]["path"][0], run(path))

    def test_the_way_that_a_report_was_saved_does_not_matter(self):
        text = (folder / "hostile.json").read_text(encoding="utf-8")
        report = json.loads(text)
        expected = converted(folder / "hostile.json")
        forms = {
            "mark": text.encode("utf-8-sig"),
            "PowerShell": text.replace("\n", "\r\n").encode("utf-16"),
            "escaped and sorted": json.dumps(report, sort_keys=True, indent="\t"),
            "doubles": json.dumps(json.loads(text, parse_int=float)),
            "later keys": json.dumps({"later": [{"a": None}], **report}),
            "a line of a log": (folder / "hostile.jsonl").read_bytes(),
        }
        for name, contents in forms.items():
            with self.subTest(name):
                self.assertEqual(converted(saved(contents)), expected)
        self.assertEqual(run("-", stdin=text.encode()), run(folder / "hostile.json"))


class Options(unittest.TestCase):
    def test_flags_and_variables_choose_the_text_and_a_flag_wins(self):
        report = folder / "full.json"
        self.assertIn("  sort", run(report))
        self.assertNotIn("\n  sort", run(report, "--depth=1"))
        for flag, value in (("full", "1"), ("depth", "1"), ("filter", "sort"), ("domain", "x")):
            chosen = run(report, f"--{flag}" if flag == "full" else f"--{flag}={value}")
            self.assertNotEqual(chosen, run(report))
            self.assertEqual(chosen, run(report, **{f"BUSYTIME_{flag.upper()}": value}))
        self.assertEqual(run(report, "--depth=0", BUSYTIME_DEPTH="1"), run(report))

    def test_hints_name_what_works_on_a_recording(self):
        text = " ".join(run(RECORDING, "--depth=1", "--filter=absent").split())
        self.assertIn("busytime-report --full", text)
        self.assertNotIn("BUSYTIME_FULL", text)
        untimed = altered(lambda report: report.update(recording=True, timeline=None))
        self.assertIn("record it again", run(untimed, "-o", folder / "no.trace.json", status=1))

    def test_misuse_is_refused_before_anything_is_written(self):
        report, output = folder / "small.json", folder / "unwritten.csv"
        before = report.read_bytes()
        for arguments, cause in (
            ([], "name a JSON report or a recording"),
            ([report, report], "unwritten.csv.: unknown ending; use .txt, .json or .html"),
            ([report, "-o", folder / "run.xml"], "unknown ending"),
            ([report, "-o", report], "the file that is being read"),
            ([report, "--depth=x"], "bad depth"),
            ([report, "--fully"], "unknown option"),
        ):
            self.assertRegex(run("-o", output, *arguments, status=2), cause)
        self.assertFalse(output.exists())
        self.assertEqual(report.read_bytes(), before)
        self.assertIn("--filter", run("--help"))

    def test_an_output_that_fails_does_not_stop_the_others(self):
        lost, kept = folder / "absent/run.csv", folder / "kept.html"
        self.assertIn("absent/run.csv", run(RECORDING, "-o", lost, "-o", kept, status=1))
        self.assertIn("<title>busytime report", kept.read_text(encoding="utf-8"))


class Jobs(unittest.TestCase):
    def rank(self, rank, name=None, **more):
        report = json.loads((folder / "full.json").read_bytes()) | {"rank": rank} | more
        return saved(json.dumps(report), name or f"rank.{rank}.json")

    def job(self, *arguments, status=0):
        run(*arguments, "-o", folder / "job.json", status=status)
        return json.loads((folder / "job.json").read_bytes())

    def test_missing_and_damaged_ranks_are_named_and_the_rest_is_reported(self):
        files = [self.rank(rank, ranks=8) for rank in (0, 2, 3, 4)]
        files[2].write_bytes(files[2].read_bytes()[:900])
        job = self.job(*files, status=1)
        self.assertEqual((job["ranks"], job["missing_ranks"]), (8, 5))
        self.assertEqual(job["warnings"][0], "no report from ranks 1, 3, 5-7")
        self.assertRegex(job["warnings"][1], "rank.3.json: it is cut short")
        self.assertEqual(job["scopes"][0]["ranks"], 3)
        self.assertIn("8 ranks; 5 missing", run(folder / "job.json"))
        self.assertIn("none of the files", run(files[2], folder / "absent", status=1))

    def test_real_ranks_name_what_was_planted_in_rank_1(self):
        """These are reports of tests/mpi/nccl_ranks.py, from an H200."""
        with tarfile.open(TESTS / "report/nccl_ranks.tar.xz") as stored:
            for each in stored:
                saved(stored.extractfile(each).read(), each.name)
        for launcher in ("torchrun", "mpirun"):
            for phase, expected in (
                ("even", []),
                ("stall", [(1, "host", ["step", "prepare"])]),
                ("pause", [(1, "host", ["step", "prepare"])]),
                ("collection", [(1, "collection", ["step", "prepare"])]),
                ("work", [(1, "more_work", ["step", "compute"])]),
                ("loader", [(1, "loader", [])]),
            ):
                found = self.job(*folder.glob(f"{launcher}.{phase}.*"))["findings"]
                named = [(each["rank"], each["cause"], each["path"]) for each in found]
                self.assertEqual(named, expected, (launcher, phase))

    def test_of_two_reports_of_a_rank_the_later_counts(self):
        first, restart = (self.rank(1, f"{at}.json", started_unix_ms=at) for at in (10, 9))
        job = self.job(self.rank(0), first, restart, self.rank(None))
        self.assertEqual(job["ranks"], 2)
        self.assertRegex(" ".join(job["warnings"]), "9.json is left out.*None.json is left out")

    def test_files_without_ranks_are_numbered(self):
        job = self.job(RECORDING, folder / "empty.json", self.rank(None))
        self.assertEqual([row["rank"] for row in job["by_rank"]], [0, 1])
        self.assertEqual(job["ranks"], 2)
        self.assertIn("no ranks", job["warnings"][0])
        self.assertEqual(self.job("--job", RECORDING)["ranks"], 1)

    def test_many_ranks_fit_two_screens_and_flags_choose_the_scopes(self):
        files = [self.rank(rank) for rank in range(100)]
        self.assertLess(len(run(*files).splitlines()), 60)
        self.assertGreater(len(run(*files, "--full").splitlines()), 100)
        self.assertIn("\n  sort", run(*files[:2], "--filter=sort"))
        self.assertNotIn("\n  sort", run(*files[:2], "--depth=1"))


class BadInput(unittest.TestCase):
    def test_a_file_that_is_no_report_gets_its_cause(self):
        text = (folder / "full.json").read_text(encoding="utf-8")
        for contents, cause in (
            (" \n", "it is empty"),
            ((folder / "full.txt").read_bytes(), "neither a JSON report nor a recording"),
            (gzip.compress(text.encode()), "compressed"),
            ((folder / "full.trace.json").read_bytes(), "timeline for Perfetto"),
            ((folder / "full.jsonl").read_bytes() * 3, "holds 3 JSON values.*tail -n 1"),
            ('{"job_schema": 1}', "ranks is missing"),
            ('{"job_schema": 2}', "has schema 2"),
            ("[1]", 'no "schema"'),
            ('{"schema": 2}', "has schema 2"),
            ('{"schema": 1}', "source is missing"),
            ('{"schema": 1, "schema": 1}', "schema is there twice"),
            ('{"schema": 1,\n}', "line 2, at byte 1"),
            ('{"schema": 01}', "not valid JSON"),
            ('{"a": "\\q"}', "a known escape"),
            (b'{"a": "caf\xe9"}', "expected UTF-8"),
            ("[" * 100_000, "levels of nesting"),
            (text.encode("utf-16")[:-1], "UTF-16, but is cut short"),
            (RECORDING.read_text(encoding="utf-8").encode("utf-16"), "recording in UTF-16"),
        ):
            with self.subTest(cause):
                self.assertRegex(run(saved(contents), status=1), f"cannot read .*input: .*{cause}")
        self.assertIn("No such file", run(folder / "absent.json", status=1))
        self.assertIn("directory", run(folder, status=1))
        self.assertIn("pipe", run("-", stdin=RECORDING.read_bytes()[:4000], status=1))

    def test_a_report_that_is_cut_anywhere_is_refused(self):
        text = (folder / "full.json").read_bytes()
        for size in range(1, len(text) - 1, 97):
            self.assertIn("cut short", run(saved(text[:size]), status=1), size)

    def test_a_wrong_value_is_named_with_its_place(self):
        for key, value, cause in (
            ("calls", -1, "calls must be a count in range, not -1"),
            ("calls", 2**64, "calls must be a count in range"),
            ("calls", None, "calls must be a count in range, not null"),
            ("busy_ns", 1.5, "busy_ns must be an integer"),
            ("busy_ns", "1", "busy_ns must be an integer"),
            ("path", [1], "path[0] must be a string"),
            ("gap_causes", {}, "gap_causes.host_ns is missing"),
        ):
            path = altered(lambda report, k=key, v=value: report["scopes"][1].update({k: v}))
            self.assertIn(f"scopes[1].{cause}", run(path, status=1))
        message = run(altered(lambda report: report.update(source="\x1b[2J")), status=1)
        self.assertIn("source must be one of none, events, cupti", message)
        self.assertNotIn("\x1b", message)

    def test_figures_that_contradict_each_other_are_written_in_every_format(self):
        text = (folder / "usage.json").read_text(encoding="utf-8")
        endings = (".txt", ".json", ".csv", ".trace.json", ".html", ".prom")
        outputs = [f"--output={folder}/odd{ending}" for ending in endings]
        for keys, value in (
            (r"(?:\w+_)?ns", 2**63 - 1),
            (r"(?:\w+_)?ns", -(2**63)),
            (r"(?:\w+_)?ns|\w*calls", 0),
            ("name|scope|stream", 2**32 - 1),
        ):
            run(saved(re.sub(rf'"({keys})": ?\d+', rf'"\1":{value}', text)), "--full", *outputs)
            self.assertEqual(json.loads((folder / "odd.json").read_bytes())["schema"], 1)

    def test_a_damaged_recording_gives_what_came_before_and_fails(self):
        text = RECORDING.read_bytes()
        path, output = saved(text + b"batch\n"), folder / "partial.json"
        self.assertIn("cannot replay", run(path, "-o", output, status=1))
        report = json.loads(output.read_bytes())
        self.assertFalse(report["complete"])
        self.assertTrue(report["scopes"])


if __name__ == "__main__":
    unittest.main()
