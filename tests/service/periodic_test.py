"""BUSYTIME_EVERY_MS, with prometheus_client's parser as the reader of .prom files."""

import json
import os
import re
import time
import uuid
from pathlib import Path

import jsonschema
import service_rig as rig
from prometheus_client.parser import text_string_to_metric_families
from service_rig import calls_in, eventually, read_json, read_lines

SCHEMA = json.loads((Path(__file__).parents[2] / "docs/report.schema.json").read_text())


def series_of(path):
    """Each series' value and type, by its name and labels. Fails if one comes twice."""
    found = {}
    for family in text_string_to_metric_families(path.read_text() if path.exists() else ""):
        for sample in family.samples:
            key = sample.name, frozenset(sample.labels.items())
            assert key not in found, key
            found[key] = sample.value, family.type
    return found


def total(series, name, **labels):
    wanted = set(labels.items())
    return sum(
        v for (n, has), (v, _) in series.items() if n == f"busytime_{name}" and wanted <= has
    )


class Served(rig.Case):
    def metrics(self, name="run.prom"):
        return series_of(self.folder / name)

    def await_calls(self, number, name="run.prom", **labels):
        def reached():
            series = self.metrics(name)
            return series if total(series, "scope_calls_total", **labels) == number else None

        return eventually(reached)

    def logged(self, name="run.jsonl"):
        return sum(calls_in(line, "step") for line in read_lines(self.folder / name))


class Files(Served):
    def test_every_format_is_rewritten_whole_while_the_program_launches(self):
        names = [
            f"run.{each}" for each in ["txt", "json", "csv", "trace.json", "html", "prom", "jsonl"]
        ]
        program = self.serve(",".join([*names, "stderr"]))
        program.calls(1, "step")
        program.do("chdir")
        seen = set()
        while len(seen) < 5:
            program.calls(20, "step")
            seen.add(calls_in(read_json(self.folder / "run.json"), "step"))
        eventually((self.folder / "run.jsonl").exists)
        for name in names:
            self.assertIn("step", (self.folder / name).read_text())
        self.assertEqual(program.stderr(), "")
        self.assertEqual(program.finish(), 0)
        self.assertEqual(self.names(), sorted(names))

    def test_the_metrics_add_up_what_the_log_has_with_and_without_turns(self):
        for turns in ({}, {"BUSYTIME_SAMPLE": "2"}):
            with self.subTest(turns):
                self.new_folder()
                program = self.serve("run.prom,run.jsonl", **turns)
                for _ in range(40):
                    program.calls(10, "step", microseconds=1000)
                    program.do("batch 3")
                self.assertEqual(program.finish(), 0)
                self.check_metrics_against_log(has_turns=bool(turns))

    def check_metrics_against_log(self, has_turns):
        series, lines = self.metrics(), read_lines(self.folder / "run.jsonl")
        rows = [row for line in lines for row in line["scopes"]]
        steps = [row for row in rows if row["path"] == ["step"]]
        unbroken = sum(row["calls"] - row["partial_calls"] for row in steps)
        wanted = {
            "scope_calls_total": sum(row["calls"] for row in steps),
            "scope_busy_seconds_total": sum(row["busy_ns"] or 0 for row in steps) / 1e9,
            "scope_gpu_busy_seconds_total": sum(row["busy_ns"] or 0 for row in steps) / 1e9,
            "call_latency_seconds_count": unbroken,
            "scope_estimated_calls_total": 400 if has_turns else 0,
        }
        for name, value in wanted.items():
            self.assertAlmostEqual(total(series, name, scope="step"), value, 6, name)
        self.assertEqual(total(series, "call_busy_seconds_bucket", scope="step", le="0.0005"), 0)
        items = sum(row["work"]["items"] for row in rows if row.get("work"))
        self.assertEqual(total(series, "scope_declared_items_total"), items)
        self.assertTrue(has_turns or (items, unbroken) == (120, 400))

    def test_the_library_catches_no_signal_and_opens_no_socket(self):
        program = self.serve("run.prom,run.jsonl")
        process = Path(f"/proc/{program.calls(1, 'step')}")
        self.await_calls(1)
        caught = int((process / "status").read_text().partition("SigCgt:")[2].split()[0], 16)
        self.assertEqual(caught & 0x7FFFFFFF, 0)
        if not rig.ON_GPU:  # the driver has its own
            self.assertFalse([each for each in (process / "fd").iterdir() if each.is_socket()])

    def test_a_missing_folder_gives_one_message_and_loses_nothing(self):
        program = self.serve("later/run.prom,later/run.jsonl,other.prom")
        for _ in range(4):
            program.calls(5, "step")
            failed = total(self.metrics("other.prom"), "failed_writes_total")
            eventually(
                lambda n=failed: total(self.metrics("other.prom"), "failed_writes_total") > n
            )
        (self.folder / "later").mkdir()
        self.await_calls(20, "later/run.prom")
        eventually(lambda: self.logged("later/run.jsonl") == 20)
        self.assertEqual(program.finish(), 0)
        messages = program.stderr().splitlines()
        self.assertEqual(len(messages), 2, messages)
        for message, name in zip(messages, ["run.prom", "run.jsonl"], strict=True):
            self.assertIn(f'{name}": No such file or directory', message)

    def test_a_full_disk_leaves_whole_files_and_loses_nothing(self):
        program = self.serve("run.prom,run.jsonl")
        program.calls(5, "step")
        self.await_calls(5)
        program.do("limit 100")
        eventually(lambda: "run.prom" in program.stderr())
        program.do(f"limit {(self.folder / 'run.jsonl').stat().st_size + 100}")
        eventually(lambda: "run.jsonl" in program.stderr())
        program.calls(5, "step")
        time.sleep(0.1)
        self.assertIn(total(self.metrics(), "scope_calls_total"), [5, 10])
        program.do("limit 0")
        self.assertEqual(program.finish(), 0)
        self.assertEqual(total(self.metrics(), "scope_calls_total"), 10)
        self.assertEqual(self.logged(), 10)
        numbers = [line["interval"]["number"] for line in read_lines(self.folder / "run.jsonl")]
        self.assertEqual(numbers, list(range(1, len(numbers) + 1)))
        self.assertEqual(program.stderr().count("File too large"), 2)
        self.assertEqual(self.names(), ["run.jsonl", "run.prom"])

    def test_a_writer_that_is_stuck_holds_up_neither_launches_nor_their_records(self):
        os.mkfifo(self.folder / "stuck.json")
        pipe = os.open(self.folder / "stuck.json", os.O_RDWR | os.O_NONBLOCK)
        with open(pipe, "r+b", buffering=0) as reader:
            while reader.write(b"." * 4096):
                pass
            program = self.serve("stuck.json,run.json")
            program.calls(100000, "step", microseconds=0)
            program.pipes[0].close()
            eventually(lambda: reader.read(1 << 20) is None and program.process.poll() is not None)
        report = read_json(self.folder / "run.json")
        self.assertEqual((calls_in(report, "step"), report["complete"]), (100000, True))

    def test_a_period_without_a_file_is_named(self):
        program = self.serve("stderr")
        program.calls(1, "step")
        self.assertEqual(program.finish(), 0)
        self.assertRegex(program.stderr(), r"BUSYTIME_EVERY_MS has no effect")


class Processes(Served):
    def test_a_forked_child_has_its_own_files_which_start_at_zero(self):
        parent = self.serve("run.prom,run.jsonl", every_ms=1, BUSYTIME="events")
        children = []
        for _ in range(10):
            parent.calls(5, "step")
            children.append(parent.do("fork"))
            if not rig.ON_GPU:
                parent.calls(2, "step")
                self.await_calls(2, f"run.{children[-1]}.prom")
            parent.do("exit")
        self.assertEqual(parent.finish(), 0)
        self.assertEqual((total(self.metrics(), "scope_calls_total"), self.logged()), (50, 50))
        if not rig.ON_GPU:
            self.assertEqual([self.logged(f"run.{each}.jsonl") for each in children], [2] * 10)
        self.assertEqual(len(self.names()), 2 if rig.ON_GPU else 22)

    def test_the_thread_does_not_keep_a_process_alive(self):
        program = self.serve("run.prom", BUSYTIME="events")
        program.calls(3, "step")
        self.await_calls(3)
        if not rig.ON_GPU:  # the driver's threads do
            program.send("leave")
            self.assertEqual(program.wait(), 0)

    def test_processes_can_share_a_log_whose_last_line_is_torn(self):
        (self.folder / "run.jsonl").write_text('{"schema":1,"ver')
        programs = [self.serve("run.jsonl", every_ms=1) for _ in range(3)]
        for _ in range(20):
            for program in programs:
                program.calls(5, "step")
        self.assertEqual([program.finish() for program in programs], [0, 0, 0])
        lines = (self.folder / "run.jsonl").read_text().splitlines()[1:]
        self.assertEqual(sum(calls_in(json.loads(line), "step") for line in lines), 300)


class Figures(Served):
    def test_a_log_has_a_line_per_interval_also_when_it_is_rotated(self):
        program = self.serve("run.jsonl")
        program.calls(50, "step", microseconds=100)
        eventually(lambda: self.logged() == 50)
        (self.folder / "run.jsonl").rename(self.folder / "old.jsonl")
        program.do("reset")
        program.calls(5, "step", microseconds=3000)
        self.assertEqual(program.finish(), 0)
        self.assertEqual((self.logged("old.jsonl"), self.logged()), (50, 5))
        for line in read_lines(self.folder / "run.jsonl"):
            jsonschema.validate(line, SCHEMA)
            self.assertAlmostEqual(line["written_unix_ms"] / 1000, time.time(), delta=600)
            for row in line["scopes"]:
                if row["calls"]:
                    self.assertAlmostEqual(row["busy_per_call"]["median_ns"], 3e6, delta=6e4)

    def test_metrics_are_the_reports_figures_in_base_units(self):
        program = self.serve("run.prom,run.json", RANK="3")
        for microseconds, number in [(2, 1), (70, 2), (700, 4), (7000, 8)]:
            program.calls(number, "step", microseconds)
            eventually(lambda: total(self.metrics(), "running") == 1)
        self.assertEqual(program.finish(), 0)
        series, report = self.metrics(), read_json(self.folder / "run.json")
        (row,) = report["scopes"]
        for figure in ["busy", "self_busy", "gaps", "delay", "host"]:
            seconds = total(series, f"scope_{figure}_seconds_total", scope="step", rank="3")
            self.assertAlmostEqual(seconds, row[f"{figure}_ns"] / 1e9, places=7)
        for cause in ["host", "dependency", "contention", "launch", "other"]:
            wait = row["gap_causes"][f"{cause}_ns"] + row["delay_causes"][f"{cause}_ns"]
            self.assertAlmostEqual(
                total(series, "scope_wait_seconds_total", cause=cause), wait / 1e9, places=7
            )
        for name in ["gpu_busy_seconds_total", "scope_gpu_busy_seconds_total"]:
            self.assertAlmostEqual(total(series, name, gpu="0"), row["busy_ns"] / 1e9, places=7)
        bounds = ["0.00001", "0.00005", "0.0001", "0.001", "0.005", "0.01", "+Inf"]
        buckets = [total(series, "call_busy_seconds_bucket", le=bound) for bound in bounds]
        self.assertEqual(buckets, [1, 1, 3, 7, 7, 15, 15])
        self.assertAlmostEqual(total(series, "call_busy_seconds_sum"), row["busy_ns"] / 1e9)
        self.assertEqual(total(series, "running"), 0)
        self.assertEqual(total(series, "incomplete_updates_total"), 0)
        self.assertAlmostEqual(
            total(series, "last_update_timestamp_seconds"), time.time(), delta=600
        )

    def test_figures_that_were_not_measured_have_no_series(self):
        program = self.serve("run.prom", BUSYTIME="events")
        program.calls(3, "step")
        names = {name for name, labels in self.await_calls(3) if ("scope", "step") in labels}
        self.assertEqual(names, {"busytime_scope_calls_total", "busytime_scope_host_seconds_total"})

    def test_counters_never_fall_over_resets_and_merged_rows(self):
        program = self.serve("run.prom", every_ms=100)
        calls, before = 0, {}
        for number, command in [(500, "reset"), (2000, "nothing"), (20000, "reset")]:
            program.do(f"numbered {number} {b'step'.hex()}")
            program.do(command)
            calls += number
            count = re.compile(r"^busytime_scope_calls_total\{.*\} (\d+)$", re.MULTILINE)
            path = self.folder / "run.prom"
            eventually(
                lambda n=calls, count=count, path=path: (
                    path.exists() and sum(map(int, count.findall(path.read_text()))) == n
                )
            )
            series = self.metrics()
            for key, (value, kind) in before.items():
                if kind != "gauge" and not re.search(r"step \d", dict(key[1]).get("scope", "")):
                    self.assertGreaterEqual(series[key][0], value, key)
            before = series
        self.assertEqual(total(before, "scope_operations_total", scope="step #"), calls)

    def calls_by_scope(self):
        return {
            dict(labels)["scope"]: value
            for (name, labels), (value, _) in self.metrics().items()
            if name == "busytime_scope_calls_total"
        }

    def test_scopes_that_are_named_after_one_request_merge_as_in_the_report(self):
        ids = [uuid.uuid5(uuid.NAMESPACE_OID, str(i)) for i in range(9000)]
        for every_ms, family, names in [
            (100, "request #", [f"request+{i}" for i in range(1, 40001)]),
            (0, "request #", [f"request+{each}" for each in ids]),
            (100, "job_#", [f"job_{each.hex[:10]}" for each in ids]),
            (0, "#", [str(each).upper() for each in ids]),
            (0, "#", [hex(each.time_low) for each in ids]),
        ]:
            with self.subTest(names[0]):
                self.new_folder()
                program = self.serve("run.prom,run.json", every_ms)
                program.do("requests " + " ".join(names[:300]))
                if every_ms:
                    self.await_calls(600)
                program.do("requests " + " ".join(names[300:]))
                program.calls(1, "checkpoint")
                self.assertEqual(program.finish(), 0)
                expected = {family: len(names), f"{family}/decode": len(names), "checkpoint": 1}
                self.assertEqual(self.calls_by_scope(), expected)
                rows = read_json(self.folder / "run.json")["scopes"]
                self.assertEqual({"/".join(row["path"]): row["calls"] for row in rows}, expected)

    def test_the_overflow_counts_nested_scopes_once(self):
        names = ["".join(chr(ord("k") + int(digit)) for digit in str(i)) for i in range(2000)]
        program = self.serve("run.prom", every_ms=0)
        program.do("requests " + " ".join(names))
        self.assertEqual(program.finish(), 0)
        series = self.metrics()
        self.assertLessEqual(len(series), 100000)
        self.assertEqual(total(series, "scope_operations_total", scope="(overflow)"), 2000 - 512)
        busy = total(series, "gpu_busy_seconds_total")
        self.assertLess(total(series, "scope_busy_seconds_total", scope="(overflow)"), busy)
        self.assertAlmostEqual(total(series, "scope_self_busy_seconds_total"), busy, places=6)


if __name__ == "__main__":
    rig.main()
