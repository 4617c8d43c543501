"""busytime-compare, on the engine's own reports with planted changes and noise."""

import itertools
import json
import random
import re
import subprocess
import sys
from pathlib import Path

import busytime
import pytest
from busytime.compare import noise
from busytime.compare.command import main

# Release 0.1.0 (143a9a9) wrote it, from its tests/recordings/causes.recording.
FIRST_RELEASE = Path(__file__).with_name("first_release.json")
GATE = "--fail-over=2%"


@pytest.fixture
def record(gpu, tmp_path):
    """Writes a folder of runs of a program. Each kernel is off by `noise` in a whole run."""
    dice, numbers = random.Random(1), itertools.count()

    def record_runs(*, runs=5, noise=0.003, solve=1.0, finish=lambda: None, name="solve", steps=4):
        (folder := tmp_path / str(next(numbers))).mkdir()
        for run in range(runs):
            lengths = [round(dice.gauss(1, noise) * ns) for ns in (20_000, 100_000 * solve)]
            busytime.reset()
            for _ in range(steps):
                with busytime.scope("step"):
                    with busytime.scope(name):
                        gpu.kernel(lengths[1])
                    with busytime.scope("finish"):
                        gpu.kernel(lengths[0])
                        finish()
            busytime.collect().write(folder / f"{run}.json")
        return edit(folder, without_waits)

    return record_runs


@pytest.fixture
def compare(capfd):
    def run_command(*arguments, status=0):
        capfd.readouterr()
        returned = main([str(argument) for argument in arguments])
        out, err = capfd.readouterr()
        assert status in (None, returned), out + err
        return json.loads(out) if "--format=json" in arguments else out + err

    return run_command


def edit(folder, change):
    for file in folder.iterdir():
        report = json.loads(file.read_bytes())
        change(report)
        file.write_text(json.dumps(report), encoding="utf-8")
    return folder


def without_waits(report):
    """The fake GPU's kernels take what they are told to, but its waits are this machine's."""
    for row in report["scopes"]:
        row.update(span_ns=row["busy_ns"], gaps_ns=0, host_ns=0, first_call_host_ns=0, slowest=None)
        row.update(gap_causes={"host_ns": 0}, delay_causes={"host_ns": 0})
    for device in report["devices"]:
        device["account"].update(window_ns=device["busy_ns"], idle_ns=0, idle_by=[])


def verdicts(result):
    return {"/".join(row["path"]): row["busy_ns"]["verdict"] for row in result["scopes"]}


def test_a_slowdown_fails_the_gate_and_the_first_line_names_scope_and_kernel(record, compare):
    before, after = record(), record(solve=1.05)
    first = compare(before, after, GATE, status=1).splitlines()[0]
    assert re.fullmatch(
        r"step/solve is slower: busy time .* \(\+[45]\.\d% .*most of it: kernel .*", first
    )
    assert verdicts(compare(before, after, "--format=json")) == {
        "step": "slower",
        "step/solve": "slower",
        "step/finish": "same",
    }
    assert verdicts(compare(after, before, GATE, "--format=json"))["step/solve"] == "faster"
    compare(before, after, "--fail-over=10%")
    compare(before, after, GATE, "--scope=step/finish")


def test_one_extra_launch_fails_the_gate_however_short(record, compare, gpu):
    before, after = record(), record(finish=lambda: gpu.other_kernel(1))
    first = compare(before, after, GATE, status=1).splitlines()[0]
    assert first.startswith("step/finish has more operations: operations 1 -> 2")
    assert "other came" in first
    compare(before, after, GATE, "--ignore-counts")
    assert "other went" in compare(after, before, GATE)


def test_a_stall_of_the_host_is_named_as_the_cause_of_gaps(record, compare):
    def side(stall):
        def plant(report):
            for row in report["scopes"]:
                gaps = 1000 + (stall if row["path"][-1] != "solve" else 0)
                row.update(
                    gaps_ns=gaps, span_ns=row["busy_ns"] + gaps, gap_causes={"host_ns": gaps}
                )

        return edit(record(), plant)

    before, after = side(0), side(400_000)
    for figure, status, state in [
        ([], 1, "is slower: time"),
        (["--figure=span"], 1, "is slower: span"),
        (["--figure=busy"], 0, "has longer gaps"),
    ]:
        first = compare(before, after, GATE, *figure, status=status).splitlines()[0]
        assert first.startswith(f"step/finish {state}")
        assert first.endswith("gaps by cause: host +100 us")


def test_bytes_are_compared_exactly(record, compare, gpu):
    before, after = (record(finish=lambda n=n: gpu.fill(1000, n)) for n in (1 << 20, (1 << 20) + 1))
    change = compare(before, after, "--format=json")["scopes"][0]["bytes"]
    assert (change["after"] - change["before"], change["verdict"]) == (1, "more")


def test_figures_are_per_call(record, compare):
    result = compare(record(steps=2), record(steps=6), GATE, "--format=json")
    assert set(verdicts(result).values()) == {"same"}
    assert "different number of times" in str(result["warnings"])


def test_scopes_that_came_or_went_are_listed(record, compare):
    rows = compare(record(), record(name="renamed"), "--format=json")["scopes"]
    presence = {row["path"][-1]: row["presence"] for row in rows}
    assert presence == {"step": "both", "solve": "went", "renamed": "came", "finish": "both"}


def test_noise_is_undecided_and_seldom_fails_the_gate(record, compare):
    results = [
        compare(record(noise=0.05), record(noise=0.05), GATE, "--format=json", status=None)
        for _ in range(20)
    ]
    assert sum(result["gate"] == "failed" for result in results) <= 1
    assert sum(verdicts(result)["step"] == "undecided" for result in results) >= 17
    compare(record(noise=0.2), record(noise=0.2), GATE, "--fail-undecided", status=1)


def test_one_run_per_side_gives_no_verdict_but_can_be_gated(record, compare):
    before, after = (record(runs=1, solve=solve) / "0.json" for solve in (1, 1.1))
    result = compare(before, after, GATE, "--format=json", status=1)
    assert verdicts(result)["step/solve"] == "undecided"
    assert "one run per side" in str(result["warnings"])


def test_an_incomplete_report_is_not_gated_on(record, compare, gpu):
    before, after = record(), record(solve=2, finish=gpu.dropped_kernel)
    assert f"cannot apply the gate: {after}/0.json is incomplete" in compare(
        before, after, GATE, status=2
    )
    assert set(verdicts(compare(before, after, "--format=json")).values()) == {"undecided"}


@pytest.mark.parametrize(
    ("key", "values", "warning"),
    [
        ("name", ("H100", "H200"), "differ in GPU: H100 before, H200 after"),
        ("clock_hz", (1.98e9, 1.5e9), "clock differs: 1980 MHz before, 1500 after"),
        ("sample", (1, 10), "differ in sampling: none before, one window in 10 after"),
        ("whole_replays", (0, 8), "differ in tracing of graphs: by node before, whole after"),
    ],
)
def test_different_conditions_are_warned_of(key, values, warning, record, compare):
    def side(value):
        return edit(
            record(),
            lambda r: (r if key in ("sample", "whole_replays") else r["devices"][0]).update(
                {key: value}
            ),
        )

    assert warning in compare(*map(side, values))


def test_energy_and_counters_are_compared_where_both_sides_have_them(record, compare):
    def side(amount):
        figures = {
            "energy_j": amount,
            "counters": {"dram_read_bytes": amount << 20, "estimate": True},
        }
        return edit(record(), lambda report: report["scopes"][0].update(figures))

    text = compare(side(4), side(8))
    assert "energy 1.00 J -> 2.00 J (+100.0%): more" in text
    assert "DRAM reads 1.00 MiB -> 2.00 MiB" in text
    assert "energy or counters are estimates" in text
    assert "J ->" not in compare(record(), side(8))
    assert "has no energy" in compare(record(), side(8), GATE, "--figure=energy", status=2)


def test_names_stay_text(record, compare):
    name = "<img src=x>|@all `a` [b](c)\n\x1b[2J\u202e"
    sides = record(name=name), record(name=name, solve=2)
    assert r"[b](c)\n\x1b[2J\u202e is slower" in compare(*sides)
    markdown = compare(*sides, "--format=markdown")
    assert not re.search("[<@\x1b\u202e]", re.sub("``.*?``", "", markdown))
    rows = [line for line in markdown.splitlines() if line.startswith("|")]
    assert len(rows) == 5 and len({row.replace("\\|", "").count("|") for row in rows}) == 1
    assert f"step/{name}" in verdicts(compare(*sides, "--format=json"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_json_of_the_first_release_is_read_as_an_editor_saves_it(encoding, compare, tmp_path):
    text = json.dumps(json.loads(FIRST_RELEASE.read_bytes()), indent=1)
    (tmp_path / "old.json").write_text(text, encoding=encoding, newline="\r\n")
    recording = Path(__file__).parents[1] / "recordings/causes.recording"
    busytime.replay(recording).write(tmp_path / "new.json")
    assert compare(tmp_path / "old.json", tmp_path / "new.json", GATE).endswith("passed\n")


def test_whole_numbers_may_be_written_with_a_point(compare, tmp_path):
    rewritten = json.dumps(json.loads(FIRST_RELEASE.read_bytes(), parse_int=float))
    (tmp_path / "points.json").write_text(rewritten, encoding="utf-8")
    same = compare(FIRST_RELEASE, FIRST_RELEASE, GATE)
    assert compare(FIRST_RELEASE, tmp_path / "points.json", GATE) == same


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: "", "it is empty"),
        (lambda text: text[:500], "it is not valid JSON"),
        (lambda text: "[" * 200_000, "it is not valid JSON"),
        (lambda text: "[]", "not a JSON object"),
        (lambda text: '{"traceEvents": []}', "it is a timeline"),
        (lambda text: re.sub(r'"schema": ?1', '"schema":2', text), "it has schema 2"),
        (lambda text: re.sub(r'"busy_ns": ?\d+', '"busy_ns":NaN', text), "busy_ns is NaN"),
        (lambda text: re.sub(r'"calls": ?\d+', '"calls":1.5', text), "calls is 1.5"),
        (lambda text: re.sub(r'"calls": ?\d+', '"calls":"1"', text), 'calls is "1"'),
    ],
)
def test_a_bad_file_gets_an_error_that_names_it_and_the_cause(spoil, cause, compare, tmp_path):
    (bad := tmp_path / "bad.json").write_text(spoil(FIRST_RELEASE.read_text(encoding="utf-8")))
    error = compare(FIRST_RELEASE, bad, status=2)
    assert error.startswith(f"busytime-compare: {bad}: ") and cause in error


def test_a_bad_path_or_folder_is_an_error(compare, tmp_path):
    assert "No such file" in compare(FIRST_RELEASE, tmp_path / "absent", status=2)
    assert "no .json report" in compare(FIRST_RELEASE, tmp_path, status=2)
    assert "no report has" in compare(FIRST_RELEASE, FIRST_RELEASE, "--scope=absent", status=2)
    for name in ("a.json", "b.json"):
        (tmp_path / name).write_bytes(FIRST_RELEASE.read_bytes())
    assert "the same run" in compare(FIRST_RELEASE, tmp_path, status=2)


@pytest.mark.parametrize(("limit", "status"), [("5%", 0), ("0.05", 2)])
def test_the_command_is_installed_and_wants_a_percentage(limit, status):
    command = [Path(sys.executable).with_name("busytime-compare"), FIRST_RELEASE, FIRST_RELEASE]
    assert subprocess.run([*command, "--fail-over", limit], check=False).returncode == status


@pytest.mark.parametrize(
    ("confidence", "freedom", "tabled"),
    [(0.95, 1, 12.706), (0.95, 4, 2.776), (0.99, 7, 3.499), (0.999, 30, 3.646)],
)
def test_critical_values_are_those_of_the_tables(confidence, freedom, tabled):
    assert noise.critical_t(confidence, freedom) == pytest.approx(tabled, abs=0.001)


@pytest.mark.parametrize("runs", [(5, 5), (3, 3), (1, 5), (10, 20)])
def test_the_margin_holds_the_difference_of_equal_programs_19_times_in_20(runs):
    dice, trials, outside = random.Random(2), 2000, 0
    for _ in range(trials):
        before, after = ([dice.gauss(100, 3) for _ in range(count)] for count in runs)
        difference = noise.centre(after) - noise.centre(before)
        outside += abs(difference) > noise.margin(before, after, 0.95)
    assert 0.02 < outside / trials < 0.07
