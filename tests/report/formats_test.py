"""Reads the sample reports with parsers that are not ours. Usage: formats_test.py WRITE_SAMPLES"""

import csv
import json
import re
import subprocess
import sys
import tempfile
import unicodedata
import unittest
from collections import defaultdict
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

import jsonschema

WRITER = sys.argv.pop(1)
SCHEMA = Path(__file__).parents[2] / "docs" / "report.schema.json"
SAMPLES = ["empty", "small", "full", "launches", "usage", "events", "hostile"]
USAGE_GROUPS = ["counters", "memory", "host_gaps", "work"]
scratch = tempfile.TemporaryDirectory()
folder = Path(scratch.name)


def setUpModule():
    subprocess.run([WRITER, folder], check=True, stdout=subprocess.PIPE)


def tearDownModule():
    scratch.cleanup()


def load(name):
    return json.loads((folder / name).read_text(encoding="utf-8"), parse_float=Decimal)


def table(name, delimiter=","):
    with open(folder / name, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter, strict=delimiter == ","))


def closed(node):
    """The schema lets later releases add fields; this release must describe all of its own."""
    if "properties" in node:
        node["additionalProperties"] = False
    return node


class Json(unittest.TestCase):
    schema = json.loads(SCHEMA.read_text(), object_hook=closed)

    def test_every_sample_matches_the_schema(self):
        jsonschema.Draft202012Validator.check_schema(self.schema)
        for sample in SAMPLES:
            with self.subTest(sample):
                jsonschema.validate(load(f"{sample}.json"), self.schema)

    def test_the_schema_accepts_a_report_from_before_the_newer_launch_fields(self):
        report = load("launches.json")
        launch = report["kernels"][0]["launches"][0]
        del launch["multiprocessors"], launch["slowed_by_tracing"]
        jsonschema.validate(report, self.schema)

    def test_the_schema_accepts_a_report_without_the_account_and_the_run(self):
        report = load("full.json")
        for key in ["started_unix_ms", "command_line", "driver_version", "cupti_version"]:
            del report[key]
        del report["devices"][0]["uuid"], report["devices"][0]["account"]
        del report["scopes"][0]["domain"], report["timeline"]["waits"]
        jsonschema.validate(report, self.schema)

    def test_the_schema_refuses_a_fraction_of_a_nanosecond(self):
        report = load("full.json")
        report["scopes"][0]["busy_ns"] = 1.5
        with self.assertRaises(jsonschema.ValidationError):
            jsonschema.validate(report, self.schema)


class EveryFormat(unittest.TestCase):
    def test_files_are_utf8_without_control_characters(self):
        files = list(folder.glob("hostile.*"))
        self.assertEqual(len(files), 7)
        for file in files:
            text = file.read_text(encoding="utf-8-sig").replace("\n", "")
            hidden = {c for c in text if unicodedata.category(c) in ("Cc", "Cf", "Zl", "Zp")}
            self.assertEqual(hidden, set(), file)

    def test_a_sampled_run_and_a_recording_are_labelled(self):
        for name, sample, recording in [("full", 1, False), ("labelled", 20, True)]:
            trace = load(f"{name}.trace.json")
            for data in [load(f"{name}.json"), trace["otherData"]]:
                self.assertEqual((data["sample"], data["recording"]), (sample, recording))
            cells = dict(zip(*table(f"{name}.csv")[:2], strict=True))
            self.assertEqual((int(cells["sample"]), int(cells["recording"])), (sample, recording))
            host = next(e for e in trace["traceEvents"] if e["name"] == "process_name")
            for shown in [host["args"]["name"], (folder / f"{name}.txt").read_text("utf-8")]:
                self.assertEqual("sampled: one window in 20" in shown, sample > 1)
                self.assertEqual("a recording" in shown, recording)


class Csv(unittest.TestCase):
    def test_cells_equal_the_json(self):
        for sample in SAMPLES:
            header, *rows = table(f"{sample}.csv")
            scopes = load(f"{sample}.json")["scopes"]
            for row, scope in zip(rows, scopes, strict=True):
                for group, prefix in [
                    ("gap_causes", "gap_"),
                    ("delay_causes", "delay_"),
                    ("busy_per_call", "busy_"),
                    ("latency_per_call", "latency_"),
                    *((group, f"{group}_") for group in USAGE_GROUPS),
                ]:
                    scope |= {prefix + key: ns for key, ns in (scope.get(group) or {}).items()}
                for name, cell in zip(header, row, strict=True):
                    if name.endswith("_ns") or name in ("calls", "operations", "line"):
                        self.assertEqual(int(cell) if cell else None, scope.get(name), name)

    def test_names_stay_readable(self):
        names = [row[0] for row in table("hostile.csv")]
        for name in ['say "hi", \\ back', "排序 Сортировка فرز 🚀", '\'=HYPERLINK("x")']:
            self.assertIn(name, names)
        self.assertIn("'1/2", names)
        self.assertEqual(table("full.csv")[2][0], "step/upload")

    def test_no_cell_is_a_formula_whatever_the_separator(self):
        for delimiter in ",;\t":
            rows = table("hostile.csv", delimiter)
            self.assertGreater(len(rows), 10)
            for row in rows:
                for cell in row:
                    self.assertIsNone(re.match(r'[\s"]*[-=+@＝]', cell), cell)


class Trace(unittest.TestCase):
    def setUp(self):
        self.events = load("full.trace.json")["traceEvents"]
        self.spans = [e for e in self.events if e["ph"] == "X"]
        self.tracks = {
            (e["pid"], e["tid"]): e["args"]["name"]
            for e in self.events
            if e["name"] == "thread_name"
        }

    def drawn(self, category):
        return sorted(
            (e["ts"], e["dur"], e["name"], self.tracks.get((e["pid"], e["tid"]), e["tid"]))
            for e in self.spans
            if e["cat"] == category
        )

    def test_scopes_are_on_their_thread_and_operations_on_their_stream(self):
        self.assertEqual(
            self.drawn("scope"),
            [(980, 2020, "step", 4242), (990, 510, "upload", 4242), (1690, 30, "sort", 4242)],
        )
        self.assertEqual(self.drawn("copy"), [(1010, 400, "[copy HtoD]", "stream 14 (copy)")])
        kernel = "cub::DeviceRadixSortOnesweepKernel"
        self.assertEqual(
            self.drawn("kernel"),
            [(2900, 30, kernel, "stream 13"), (2920, 30, kernel, "stream 13 overlap")],
        )

    def test_synchronising_calls_are_on_their_thread(self):
        self.assertEqual(
            self.drawn("synchronization"), [(1750, 1210, "cudaStreamSynchronize", 4242)]
        )

    def test_operations_have_their_size_where_it_is_known(self):
        sizes = [
            [e["args"].get(key) for key in ("grid", "block", "bytes")]
            for e in self.spans
            if e["cat"] in ("copy", "kernel")
        ]
        self.assertEqual(
            sizes, [[None, None, 4 << 20], [[132, 2, 1], [256, 1, 1], None], [None] * 3]
        )

    def test_waits_are_labelled_by_cause_and_follow_each_other(self):
        self.assertEqual(
            self.drawn("wait"),
            [
                (1000, 10, "launch", "stream 14 (copy) waits"),
                (1410, 290, "host", "stream 13 waits"),
                (1700, 1200, "contention", "stream 13 waits"),
                (2900, 20, "dependency", "stream 13 waits"),
            ],
        )

    def test_each_operation_has_an_arrow_from_its_launch(self):
        starts = {(e["pid"], e["tid"], e["ts"]): e["cat"] for e in self.spans}
        arrows = defaultdict(dict)
        for e in self.events:
            if e["ph"] in "sf":
                arrows[e["id"]][e["ph"]] = starts[e["pid"], e["tid"], e["ts"]]
        self.assertEqual(
            sorted((arrow["s"], arrow["f"]) for arrow in arrows.values()),
            [("launch", "copy"), ("launch", "kernel"), ("launch", "kernel")],
        )

    def test_slices_on_a_stream_track_never_overlap(self):
        self.assertTrue(self.tracks)
        for track in self.tracks:
            own = sorted((e["ts"], e["dur"]) for e in self.spans if (e["pid"], e["tid"]) == track)
            for (start, length), (following, _) in pairwise(own):
                self.assertLessEqual(start + length, following)

    def test_hostile_names_stay_text(self):
        names = {e["name"] for e in load("hostile.trace.json")["traceEvents"]}
        self.assertLessEqual({'say "hi", \\ back', "a\\u202eb\\u2066\\u2028"}, names)


class Usage(unittest.TestCase):
    def test_json_has_the_documented_keys(self):
        report = load("usage.json")
        step, upload, sort, _ = report["scopes"]
        self.assertEqual(step["counters"]["dram_read_bytes"], 3 * 10**9)
        self.assertEqual(step["counters"]["sm_active"], Decimal("0.97"))
        self.assertEqual(step["counters"]["verdict"], "memory")
        self.assertEqual(
            [step[key] for key in ("energy_j", "clock_hz", "throttled_ns")],
            [40, 1760 * 10**6, 25 * 10**6],
        )
        self.assertEqual(
            step["memory"],
            {"allocations": 200, "allocated_bytes": 300 << 20, "peak_bytes": 2 << 20},
        )
        self.assertEqual(step["system_calls"], [{"name": "read", "ns": 17 * 10**6}])
        self.assertEqual((sort["counters"]["estimate"], sort["energy_estimate"]), (True, True))
        self.assertEqual((upload["counters"], upload["energy_j"]), (None, None))
        self.assertIn("no counters", upload["usage_reason"])
        self.assertEqual(report["devices"][0]["energy_j"], 70)
        self.assertEqual(report["kernels"][0]["counters"]["verdict"], "latency")

    def test_what_was_not_asked_for_is_left_out(self):
        self.assertFalse({*USAGE_GROUPS, "energy_j"} & load("full.json")["scopes"][0].keys())
        plain = table("full.csv")[0]
        self.assertEqual(
            plain[plain.index("reason") + 1 :],
            ["preempted_ns", "gap_other_process_ns", "delay_other_process_ns"]
            + [f"latency_{name}_ns" for name in ("min", "median", "p95", "p99", "max")],
        )
        self.assertEqual(table("usage.csv")[0][: len(plain)], plain)

    def test_csv_marks_estimates_and_says_why_a_cell_is_empty(self):
        header, *rows = table("usage.csv")
        step, upload, sort, _ = (dict(zip(header, row, strict=True)) for row in rows)
        self.assertEqual([row["counters_estimate"] for row in (step, upload, sort)], ["0", "", "1"])
        self.assertEqual((float(step["energy_j"]), step["counters_verdict"]), (40, "memory"))
        self.assertRegex(upload["usage_reason"], "^no counters: .*NVML gave")

    def test_a_counter_track_falls_to_zero_between_samples_and_memory_does_not(self):
        tracks = defaultdict(list)
        for e in load("usage.trace.json")["traceEvents"]:
            if e["ph"] == "C":
                tracks[e["name"]].append((e["ts"], e["args"]["value"]))
        self.assertEqual(
            tracks,
            {
                "DRAM read (GB/s)": [(1000, 900), (2000, 50), (3000, 0), (5000, 7), (6000, 0)],
                "allocated memory (MiB)": [(1000, 3), (4000, 1)],
            },
        )

    def test_prometheus_has_no_series_for_an_absent_figure(self):
        text = (folder / "usage.prom").read_text(encoding="utf-8")
        series = re.findall(
            r'^busytime_scope_energy_joules_total{scope="(.*?)".*} (.*)', text, re.MULTILINE
        )
        self.assertEqual(dict(series), {"step": "40", "step/sort": "2", "(unscoped)": "30"})


if __name__ == "__main__":
    unittest.main(verbosity=2)
