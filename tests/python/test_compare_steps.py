"""Programs without scopes are judged per step, on simulated reports."""

import json
import random
import re

import pytest
from busytime.compare.command import main
from simulated import Program


def report_of(dice, *, warm_up=1000, steps=40, launches=2, kernel=100, grid=1, host=20, after=0):
    """As the analysis makes it: "(unscoped)" has all work, and the account none of the warm-up."""
    whole, views, steady = Program(dice), Program(dice), Program(dice)

    def step(p):
        for _ in range(launches):
            p.kernel(kernel * dice.gauss(1, 0.002), grid=grid)
        p.synchronize()
        p.host(host)

    def tune(p):
        for _ in range(warm_up // 100):
            p.kernel(50, "tuning")
            p.host(100)

    tune(whole)
    with views.scope("(warm-up)"):
        tune(views)
    for _ in range(steps):
        step(whole)
        step(steady)
        with views.scope("(step)"):
            step(views)
    for p in (whole, steady) if after else ():
        p.kernel(after, "checkpoint")
    report = whole.report()
    report["scopes"][:0] = views.report()["scopes"]
    report["devices"][0]["account"] = steady.report()["devices"][0]["account"]
    return report


@pytest.fixture(params=[1, 5])
def gate(request, tmp_path, capfd):
    def run_gate(before, after, edit=lambda _: None):
        dice = random.Random(1)
        for side, arguments in ("before", before), ("after", after):
            (tmp_path / side).mkdir()
            for run in range(request.param):
                report = report_of(dice, **arguments)
                if side == "before":
                    edit(report)
                (tmp_path / side / f"{run}.json").write_text(json.dumps(report), encoding="utf-8")
        main([str(tmp_path / "before"), str(tmp_path / "after"), "--fail-over=2%", "--format=json"])
        return json.loads(capfd.readouterr().out)

    return run_gate


@pytest.mark.parametrize("after", [{"warm_up": 90_000}, {"steps": 120}, {"steps": 15}])
def test_neither_the_warm_up_nor_the_length_is_judged(gate, after):
    result = gate({}, after)
    assert result["gate"] == "passed"
    assert [scope["path"] for scope in result["scopes"]] == [["(step)"]]


def test_a_slower_step_fails_however_much_shorter_the_run_and_its_warm_up_are(gate):
    result = gate({"warm_up": 90_000}, {"kernel": 110, "steps": 20})
    assert result["gate"] == "failed"
    assert re.match(
        r"\(step\) is (probably )?slower: busy time 200 us -> 220 us", result["headline"]
    )
    assert "per step; most of it: kernel" in result["headline"]


def test_a_stall_between_steps_fails_and_has_its_cause(gate):
    result = gate({}, {"host": 300})
    assert result["gate"] == "failed"
    assert "with the GPU idle by cause: host +27" in result["headline"]


def test_a_few_microseconds_more_in_each_of_many_short_steps_fail(gate):
    short = {"steps": 500, "launches": 1, "kernel": 4}
    assert gate({**short, "host": 2}, {**short, "host": 6})["gate"] == "failed"


def test_new_work_outside_the_steps_fails(gate):
    result = gate({}, {"after": 10_000})
    assert result["gate"] == "failed"
    assert "checkpoint came" in result["headline"]


@pytest.mark.parametrize(
    "fused", [{"launches": 20}, {"launches": 2, "kernel": 950, "grid": 10}], ids=["graph", "batch"]
)
def test_runs_whose_steps_are_other_units_are_compared_whole(gate, fused):
    result = gate({}, {"steps": 4, **fused})
    assert result["gate"] == "passed"
    assert [scope["path"] for scope in result["scopes"]] == [["(unscoped)"]]
    assert any("not have the same step" in warning for warning in result["warnings"])


def test_a_report_without_steps_is_compared_with_the_whole_run(gate):
    def as_an_older_release(report):
        warm_up = report["scopes"][0]
        account = report["devices"][0]["account"]
        account["window_ns"] += warm_up["span_ns"]
        account["idle_ns"] += warm_up["gaps_ns"]
        del report["scopes"][:2]

    result = gate({"warm_up": 50_000}, {"warm_up": 50_000}, as_an_older_release)
    assert result["gate"] == "passed"
    assert abs(result["total"]["time_ns"]["change"]) < 0.01
