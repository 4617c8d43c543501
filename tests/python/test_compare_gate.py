"""What the gate of busytime-compare fails and passes by default, on simulated programs."""

import contextlib
import itertools
import json
import random
from functools import partial

import pytest
from busytime.compare.command import main
from simulated import write_runs

one_run_or_five = pytest.mark.parametrize("runs", [1, 5])


@pytest.fixture
def gate(tmp_path, capfd):
    """Gates `program` with the arguments `after` against it with those of `before`."""
    dice, numbers = random.Random(1), itertools.count()

    def run_gate(program, before, after, *options, runs=5, edit=None):
        sides = [
            write_runs(tmp_path / str(next(numbers)), dice, runs, partial(program, **arguments))
            for arguments in (before, after)
        ]
        for file in sides[1].iterdir() if edit else ():
            edit(report := json.loads(file.read_bytes()))
            file.write_text(json.dumps(report), encoding="utf-8")
        command = [*map(str, sides), "--fail-over=2%", *options]
        status = main([*command, "--format=json"])
        result = json.loads(capfd.readouterr().out)
        assert ["passed", "failed", "refused"][status] == result["gate"]
        assert main(command) == status and capfd.readouterr().out.startswith(result["headline"])
        return result

    return run_gate


def server(p, *, kernel=110, parse=0, between=19, think=100, calls=20, first=0, **waits):
    for call in range(calls):
        with p.scope("request"):
            p.host(parse)
            p.kernel(kernel * p.dice.gauss(1, 0.003))
            p.synchronize()
            p.host(between + (first if call == 0 else 0))
            p.kernel(kernel, **waits)
            p.synchronize()
        p.host(think)


def solver(p, *, rounds=20, solve=100, name="solve", each=0, times=1, once=0, new=0, warm_up=0):
    """`each` and `once` are unscoped kernels: `times` per round, and at the start."""
    if once:
        p.kernel(once, "set_up")
        p.host(50 * once)
    for _ in range(warm_up):
        with p.scope("warm_up"):
            p.kernel(300)
    for _ in range(rounds):
        with p.scope("assemble"):
            p.kernel(20_000 * p.dice.gauss(1, 0.001), "assemble")
        with p.scope(name):
            p.kernel(solve)
        for _ in range(times if each else 0):
            p.kernel(each, "log")
    if new:
        p.kernel(new, "log")


def bare_loop(p, *, rounds=20, length=100, grid=1, others=0):
    p.kernel(500, "set_up")
    for _ in range(rounds):
        p.kernel(length, grid=grid)
        p.host(150)
    for _ in range(others):
        p.kernel(10, "other")


@one_run_or_five
def test_a_request_that_takes_twice_as_long_with_faster_kernels_fails(gate, runs):
    result = gate(server, {}, {"kernel": 105, "between": 295}, runs=runs)
    assert result["gate"] == "failed"
    assert "slower: time 239 us -> 505 us" in result["headline"]
    assert result["headline"].startswith("request is")
    assert result["headline"].endswith("gaps by cause: host +276 us")


@pytest.mark.parametrize("cause", ["dependency", "contention", "launch", "other"])
def test_longer_gaps_fail_and_their_cause_is_named(gate, cause):
    result = gate(server, {}, {cause: 266})
    assert result["gate"] == "failed" and result["headline"].endswith(f"{cause} +266 us")


def test_host_work_before_the_first_launch_fails_though_the_run_takes_no_longer(gate):
    result = gate(server, {"think": 1000}, {"parse": 266, "think": 734})
    assert result["failures"] == [{"path": ["request"], "figure": "time"}]
    assert "most of it on the host" in result["headline"]


@one_run_or_five
def test_host_work_between_scopes_fails_through_the_total(gate, runs):
    result = gate(server, {}, {"think": 300}, runs=runs)
    assert result["failures"] == [{"path": [], "figure": "time"}]
    assert result["headline"].startswith("the whole run is")
    assert gate(server, {}, {"think": 300}, "--scope=request", runs=runs)["gate"] == "passed"


def test_one_figure_can_be_judged_alone(gate):
    assert gate(server, {}, {"between": 295}, "--figure=busy")["gate"] == "passed"
    assert gate(server, {}, {"between": 295}, "--figure=time")["gate"] == "failed"


@pytest.mark.parametrize("runs", [2, 3, 5, 10])
def test_runs_that_are_each_30_to_200_percent_slower_fail(gate, runs):
    def program(p, slower):
        server(p, kernel=110 * (p.dice.uniform(1.3, 3) if slower else 1), between=0, calls=2)

    for _ in range(10):
        assert gate(program, {"slower": False}, {"slower": True}, runs=runs)["gate"] == "failed"


def test_waits_that_are_far_longer_in_every_run_fail_though_undecided(gate):
    stalls = iter([0] * 5 + [80, 90, 100, 450, 480])
    result = gate(lambda p: server(p, between=19 + next(stalls)), {}, {})
    assert (result["gate"], result["scopes"][0]["time_ns"]["verdict"]) == ("failed", "undecided")
    assert result["headline"].startswith("request is probably slower")


@pytest.mark.parametrize(
    "stalls",
    [[0] * 5 + [0, 4000, 4000, 4000, 4000], [0, 4000, 0, 0, 0, 0, 0, 8000, 4000, 0], [0, 4000]],
)
def test_runs_that_the_hosts_scheduler_held_up_pass(gate, stalls):
    each = iter(stalls)
    result = gate(lambda p: server(p, first=next(each)), {}, {}, runs=len(stalls) // 2)
    assert result["gate"] == "passed"


@one_run_or_five
def test_a_renamed_scope_is_compared_however_small_its_share(gate, runs):
    result = gate(solver, {"solve": 10}, {"solve": 100, "name": "solve2"}, runs=runs)
    assert result["gate"] == "failed" and result["total"]["busy_ns"]["change"] < 0.02
    assert result["headline"].startswith("solve2, formerly solve, is")
    assert gate(solver, {}, {"name": "solve2"}, runs=runs)["gate"] == "passed"
    chosen = gate(solver, {}, {"solve": 1000, "name": "solve2"}, "--scope=solve", runs=runs)
    assert chosen["gate"] == "failed"


def test_scopes_that_moved_into_another_are_compared(gate):
    def program(p, solve=None):
        with p.scope("main") if solve else contextlib.nullcontext():
            solver(p, solve=solve or 10)

    assert gate(program, {}, {"solve": 10})["gate"] == "passed"
    assert gate(program, {}, {"solve": 20})["headline"].startswith("main/solve, formerly solve, is")


def regrouped(p, *, names, length=100, kernel="kernel"):
    for _ in range(10):
        p.kernel(50, "log")
        for name, group in itertools.groupby(names):
            if name is None:
                for _ in group:
                    p.kernel(length, kernel)
                continue
            with p.scope(name):
                for _ in group:
                    p.kernel(length, kernel)


@pytest.mark.parametrize(
    ("before", "after"), [("ab", "cc"), ("cc", "ab"), ("ab", ["a", None]), ([None, None], "ab")]
)
def test_scopes_may_be_merged_split_or_removed_but_hide_nothing(gate, before, after):
    assert gate(regrouped, {"names": before}, {"names": after})["gate"] == "passed"
    slower = {"names": after, "length": 110, "kernel": "new"}
    assert {"path": [], "figure": "busy"} in gate(regrouped, {"names": before}, slower)["failures"]


def test_a_chosen_scope_that_went_is_not_passed(gate):
    result = gate(regrouped, {"names": "ab"}, {"names": ["a", None]}, "--scope=a", "--scope=b")
    assert result["refusal"] == "only one side has the scope b"


@one_run_or_five
@pytest.mark.parametrize("each", [0, 30])
@pytest.mark.parametrize("rounds", [5, 10])
def test_ten_milliseconds_of_new_unscoped_work_fail(gate, runs, each, rounds):
    before, after = {"rounds": 5, "each": each}, {"rounds": rounds, "each": each, "new": 10_000}
    result = gate(solver, before, after, "--ignore-counts", runs=runs)
    assert result["gate"] == "failed" and result["headline"].startswith("(unscoped)")


@one_run_or_five
@pytest.mark.parametrize("rounds", [10, 40])
@pytest.mark.parametrize("fixed", [{}, {"once": 9000}, {"warm_up": 5}, {"new": 9000}])
def test_a_loop_with_an_unscoped_kernel_per_round_may_run_for_any_length(gate, runs, rounds, fixed):
    before = {"each": 500, **fixed}
    result = gate(solver, before, before | {"rounds": rounds}, runs=runs)
    assert result["gate"] == "passed" and "differ in length" in str(result["warnings"])


@pytest.mark.parametrize("rounds", [10, 20, 40])
@pytest.mark.parametrize("change", [{"each": 550}, {"times": 3}])
def test_a_different_length_does_not_hide_slower_unscoped_work(gate, rounds, change):
    before = {"each": 500, "once": 1000}
    assert gate(solver, before, before | change | {"rounds": rounds})["gate"] == "failed"


@pytest.mark.parametrize(
    ("after", "verdict"),
    [
        ({"rounds": 40}, "passed"),
        ({"rounds": 10}, "passed"),
        ({"rounds": 5, "length": 390}, "passed"),
        ({"rounds": 40, "length": 110}, "failed"),
        ({"rounds": 10, "length": 130}, "failed"),
        ({"rounds": 80, "length": 30}, "failed"),
        ({"rounds": 80, "length": 70, "grid": 2}, "failed"),
    ],
)
def test_a_program_without_scopes_is_longer_only_if_it_repeats_its_launches(gate, after, verdict):
    assert gate(bare_loop, {}, after)["gate"] == verdict


def test_more_launches_of_one_kernel_beside_the_same_of_another_are_no_longer_run(gate):
    assert gate(bare_loop, {"others": 20}, {"others": 20, "rounds": 40})["gate"] == "failed"


@one_run_or_five
@pytest.mark.parametrize("calls", [(2, 6), (6, 2), (4, 400)])
def test_a_loop_that_pauses_between_rounds_may_run_for_any_length(gate, runs, calls):
    before, after = ({"calls": n, "think": 5000} for n in calls)
    assert gate(server, before, after, runs=runs)["gate"] == "passed"
    if calls[1] > calls[0]:
        assert gate(server, before, after | {"think": 12_000}, runs=runs)["gate"] == "failed"


@pytest.mark.parametrize("calls", [5, 80])
def test_warm_up_is_not_held_against_the_shorter_run(gate, calls):
    assert gate(server, {"first": 9000}, {"first": 9000, "calls": calls})["gate"] == "passed"
    slower = {"first": 900, "calls": calls, "between": 295}
    assert gate(server, {"first": 900}, slower)["gate"] == "failed"


def test_launches_of_the_first_call_are_not_held_against_the_shorter_run(gate):
    def program(p, calls):
        for call in range(calls):
            with p.scope("step"):
                for _ in range(10 * (call == 0)):
                    p.kernel(20, "set_up")
                p.kernel(100)

    assert gate(program, {"calls": 20}, {"calls": 5})["gate"] == "passed"


def test_a_scope_that_is_called_twice_as_often_per_round_fails(gate):
    def program(p, times):
        for name in ["forward"] * times * 10 + ["backward"] * 10:
            with p.scope(name):
                p.kernel(100, name)

    assert gate(program, {"times": 1}, {"times": 2})["gate"] == "failed"


@one_run_or_five
def test_a_benchmark_of_fixed_duration_may_make_more_calls_of_what_got_faster(gate, runs):
    def program(p, length):
        for name, us in ("sort", 100), ("scan", length):
            for _ in range(round(p.dice.uniform(2000, 3000) / us)):
                with p.scope(name):
                    p.kernel(us, name)

    assert gate(program, {"length": 100}, {"length": 50}, runs=runs)["gate"] == "passed"


def sampled(p, *, host, length=40, around=False):
    """Three windows, each of which ends inside a call."""
    if around:
        with p.scope("main", partial=True):
            return sampled(p, host=host, length=length)
    p.sample = 10
    p.kernel(300, "set_up")
    for _ in range(3):
        end = p.now + p.dice.uniform(9, 10) * 1e6
        while p.now < end:
            with p.scope("step", partial=(is_cut := p.now + host * 1000 >= end)):
                for _ in range(1 if is_cut else 4):
                    p.kernel(length)
                p.host(host)
            p.kernel(20, "log")


@one_run_or_five
def test_a_scope_that_no_traced_turn_has_seen_has_not_changed(gate, runs):
    def program(p):
        sampled(p, host=600)
        with p.scope("save"):
            p.kernel(50, "save")

    def under_a_budget(report):
        report.update(sample=1, scale=10, cost={"budget": 0.02})
        row = next(row for row in report["scopes"] if row["path"] == ["save"])
        row.update({key: None for key in row if key != "path"})
        row.update(calls=0, operations=0, host_ns=0, untraced_calls=1, kernels=[], copies=[])

    result = gate(program, {}, {}, runs=runs, edit=under_a_budget)
    assert result["gate"] == "passed"
    assert "differ in budget: none before, 2.0% after" in " ".join(result["warnings"])
    save = next(scope for scope in result["scopes"] if scope["path"] == ["save"])
    assert save["presence"] == "both" and not {"operations", "busy"} & save.keys()


@one_run_or_five
@pytest.mark.parametrize("around", [False, True])
def test_sampled_runs_on_a_faster_host_pass(gate, runs, around):
    before, after = ({"host": host, "around": around} for host in (600, 250))
    assert gate(sampled, before, after, runs=runs)["gate"] == "passed"
    assert gate(sampled, before, after | {"length": 48}, runs=runs)["gate"] == "failed"


@pytest.mark.parametrize("reads", [True, False])
def test_a_faster_host_that_then_waits_longer_for_the_gpu_passes(gate, reads):
    def program(p, host):
        for _ in range(10):
            with p.scope("train"):
                p.kernel(1000)
                p.host(host)
            with p.scope("log"):
                if reads:
                    p.kernel(2)
                p.synchronize()

    assert gate(program, {"host": 800}, {"host": 100})["gate"] == "passed"


@pytest.mark.parametrize("is_in_gaps", [True, False])
def test_a_slowdown_by_another_process_is_named_and_not_blamed_on_the_change(gate, is_in_gaps):
    def with_preempted(report):
        row = report["scopes"][0]
        row["preempted_ns"] = moved = 0 if is_in_gaps else row["gap_causes"]["other_process_ns"]
        row["gaps_ns"] -= moved
        row["gap_causes"]["other_process_ns"] -= moved

    result = gate(server, {}, {"other_process": 266}, edit=with_preempted)
    assert result["headline"] == (
        "request was held up by another process on the GPU: "
        "waiting for another process 0 -> 266 us (+266 us) per call"
    )
    assert "another process" in result["refusal"]
    assert result["scopes"][0]["time_ns"]["verdict"] == "same"
    busy = gate(server, {}, {"other_process": 266}, "--figure=busy", edit=with_preempted)
    assert busy["gate"] == "passed"


def test_another_process_hides_no_slowdown(gate):
    assert gate(server, {"other_process": 266}, {"between": 200})["gate"] == "failed"
    result = gate(server, {}, {"other_process": 266, "between": 200})
    assert result["gate"] == "failed" and "another process" in str(result["warnings"])


@pytest.mark.parametrize(
    ("edit", "refusal"),
    [
        (lambda report: report["devices"][0].update(name="faster"), "the runs differ in GPU"),
        (lambda report: report.update(whole_replays=1), "the runs differ in tracing of graphs"),
        (lambda report: report.update(api_traced=True), "the runs differ in timing of API calls"),
        (lambda report: report.update(scopes=[], devices=[]), "has no GPU work"),
    ],
)
def test_runs_that_cannot_be_compared_are_not_passed(gate, edit, refusal):
    assert gate(server, {}, {}, edit=edit)["refusal"].endswith(refusal)
