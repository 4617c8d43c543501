"""Profilers that call CUPTI as torch.profiler and JAX's profiler do, beside busytime."""

import json
import sys
import textwrap
from pathlib import Path

import pytest

LAUNCHER = Path(sys.executable).with_name("busytime-run")
V2 = {"FAKE_CUPTI_VERSION": "130501", "FAKE_DRIVER_VERSION": "13030"}
both = pytest.mark.parametrize("name", ["kineto", "xla"])


@pytest.fixture
def beside(run):
    """Runs a program in which `theirs` is a profiler. It is loaded after busytime, if that is."""

    def run_program(name, program, first="import busytime", **settings):
        start = f"{first}\nfrom profilers import *\ntheirs = Profiler({name!r})\n"
        return run(
            textwrap.dedent(program), start=start, PYTHONPATH=Path(__file__).parent, **settings
        )

    return run_program


REPEATEDLY = """
    import busytime
    for round in range(3):
        with busytime.scope("outside"):
            gpu.other_kernel(1000)
        with theirs, busytime.scope("inside"):
            assert theirs.native.enter_operator() == 0
            launch(500)
            gpu.fill(1000, 64)
        assert theirs.kernels() == ["kernel"] * 500
        assert [each for each in theirs.records() if each[0] != KERNEL] == [[CORRELATION]]
    report = busytime.collect()
    assert report.complete and not report.warnings, report
    assert (report.find("outside").operations, report.find("inside").operations) == (3, 1503)
    assert report.find("inside").json["busy_ns"] == 1503_000
    assert calls_of_own_cupti() == 0
"""


@both
@pytest.mark.parametrize("first", ["import busytime", ""])
@pytest.mark.parametrize("settings", [{}, V2])
def test_both_have_all_kernels_repeatedly(name, first, settings, beside):
    assert beside(name, REPEATEDLY, first, **settings).stderr == ""


@both
def test_the_package_and_the_launcher_together_serve_a_profiler(name, beside):
    beside(name, REPEATEDLY, launcher=[LAUNCHER])


@both
@pytest.mark.parametrize("first", ["", "import profilers; profilers.gpu.initialize()"])
def test_the_launcher_serves_a_profiler_from_before_or_after_cuinit(name, first, beside, tmp_path):
    program = """
        launch(2)
        with theirs:
            launch(3)
        launch(4)
        assert len(theirs.kernels()) == 3
    """
    beside(name, program, first, launcher=[LAUNCHER, "--output=run.json"])
    report = json.loads((tmp_path / "run.json").read_bytes())
    assert report["complete"]
    rows = [row for row in report["scopes"] if row["path"][0] not in ("(step)", "(warm-up)")]
    assert [row["operations"] for row in rows] == [9]


@both
def test_times_are_on_the_profilers_clock(name, beside):
    program = """
        with busytime.scope("step"), theirs:
            launch(5, 2_000_000)
        assert len(theirs.times()) == 5
        for start, end in theirs.times():
            assert theirs.began < start < end < theirs.ended + 20_000
            assert abs((end - start) / theirs.ticks_per_ns - 2_000_000) < 20_000
        assert busytime.collect().find("step").json["busy_ns"] == 10_000_000
    """
    beside(name, program)


def test_xla_gets_its_callbacks_with_a_word_of_its_own_and_only_in_a_profile(beside):
    program = """
        with busytime.scope("step"):
            with theirs:
                launch(4)
                gpu.allocate(64)
                gpu.fill(1000, 64)
            launch(2)
            gpu.allocate(64)
        assert theirs.native.calls() == 5
        report = busytime.collect()
        assert report.complete and report.find("step").operations == 7, report
    """
    beside("xla", program, BUSYTIME_API="1")


@both
def test_a_profile_may_be_the_first_use_and_gathers_nothing_for_busytime(name, beside):
    program = """
        with theirs:
            launch(2)
            with busytime.scope("first"):
                launch(3)
        assert len(theirs.kernels()) == 5
        report = busytime.collect()
        assert report.complete, report
        assert [(row.path, row.operations) for row in report.scopes] == [(("first",), 3)]
    """
    beside(name, program)


@both
@pytest.mark.parametrize("before", ["", "busytime.pause()"])
def test_cupti_is_finalised_between_profiles_while_nothing_is_measured(name, before, beside):
    program = f"""
        {before}
        for round in range(2):
            with theirs:
                launch(2)
            gpu.synchronize()
            assert theirs.kernels() == ["kernel"] * 2
            assert gpu.is_subscribed() == 0
    """
    beside(name, program, BUSYTIME_DETACH="1" if before else "")


@both
@pytest.mark.parametrize("cuda_first", [False, True])
def test_an_unused_cupti_goes_although_a_profiler_has_loaded_it(name, cuda_first, run, fakes):
    """As in JAX, CUPTI may be loaded before cuInit, and the profiler after."""
    program = f"""
        ctypes.CDLL({str(fakes / "stranger/libcupti.so.13")!r})
        import profilers
        if {cuda_first}:
            gpu.initialize()
        theirs = profilers.Profiler({name!r})
        gpu.initialize()
        assert gpu.is_subscribed()
        for _ in range(2000):
            gpu.whole_graph()
            gpu.synchronize()
        assert not gpu.is_subscribed()
        with theirs:
            profilers.launch(2)
        assert len(theirs.kernels()) == 2
    """
    run(program, PYTHONPATH=Path(__file__).parent)


def test_an_unused_cupti_is_left_to_a_client_that_is_not_served(beside):
    program = """
        gpu.initialize()
        assert gpu.is_subscribed()
        imported(FAKES / "libproton.so")
        assert not gpu.is_subscribed()
    """
    beside("kineto", program)


@both
def test_names_outlive_those_of_cupti(name, beside):
    program = """
        import ctypes
        text = ctypes.create_string_buffer(b"early")
        with theirs:
            gpu.named_kernel(text)
        text.value = b"freed"
        assert theirs.kernels() == ["early"]
    """
    beside(name, program)


def test_a_profiler_gets_nothing_from_while_it_had_switched_its_records_off(beside):
    program = """
        with busytime.scope("step"), theirs:
            launch(1)
            theirs.native.flush()
            theirs.native.switch_records(0)
            gpu.other_kernel(1000)
            theirs.native.flush()
            theirs.native.switch_records(1)
            launch(1)
            theirs.native.switch_records(0)
            gpu.other_kernel(1000)
        assert theirs.kernels() == ["kernel"] * 2
        assert busytime.collect().find("step").operations == 4
    """
    beside("kineto", program)


@both
def test_a_profile_ends_with_the_records_that_cupti_holds_back(name, beside):
    program = """
        with busytime.scope("step"), theirs:
            launch(3)
            gpu.hold_buffers(1)
        assert len(theirs.kernels()) == 3
        assert busytime.collect().find("step").operations == 3
    """
    beside(name, program)


def test_a_correlation_is_in_the_same_buffer_as_its_kernel(beside):
    program = """
        with theirs:
            for count in range(2000):
                theirs.native.enter_operator()
                launch(1 + count % 2)
        assert len(theirs.buffers()) > 10
        assert all(buffer[0] == [CORRELATION] for buffer in theirs.buffers())
    """
    beside("kineto", program)


def test_a_program_may_exit_in_the_middle_of_a_profile(beside, tmp_path):
    first = "import busytime, profilers; busytime.start(report='run.json'); profilers.launch(1)"
    beside("kineto", "theirs.native.start(); gpu.hold_buffers(1); launch(500)", first)
    assert json.loads((tmp_path / "run.json").read_bytes())["scopes"][-1]["operations"] == 501


def test_kineto_changes_no_setting_and_does_not_tear_cupti_down(beside):
    program = """
        with busytime.scope("step"), theirs:
            launch(1)
        assert theirs.native.begin_teardown() != 0
        assert gpu.has_buffers_per_thread()
    """
    beside("kineto", program)


@both
@pytest.mark.parametrize(
    ("before", "mode"),
    [
        ("", "off"),
        ("", "events"),
        ("busytime.start(mode='off')", ""),
        ("gpu.initialize(); busytime.start(mode='off')", ""),
        ("gpu.initialize(); busytime.start(mode='events')", ""),
        ("busytime.start(); launch(1); busytime.collect(); gpu.detach()", ""),
    ],
)
def test_a_profiler_works_alone_where_busytime_does_not_trace(name, before, mode, beside):
    program = f"""
        {before}
        for round in range(2):
            with theirs:
                launch(3)
            assert len(theirs.kernels()) == 3
            assert theirs.native.calls() == (3 if {name == "xla"} else 0)
    """
    assert beside(name, program, BUSYTIME=mode).stderr == ""


def test_kineto_keeps_cupti_if_it_ran_before_the_import_and_the_report_says_so(beside):
    program = """
        with theirs:
            launch(1)
        import busytime
        with theirs, busytime.scope("step"):
            launch(3)
        assert len(theirs.kernels()) == 3
        assert "CUPTI is held by" in busytime.collect().reason
    """
    beside("kineto", program, "")


def test_the_second_of_two_profilers_is_told_and_has_its_turn_later(beside):
    program = """
        second = Profiler("xla")
        with theirs:
            assert second.native.start() != 0
            second.native.stop()
            launch(1)
        with second:
            launch(2)
        assert (len(theirs.kernels()), len(second.kernels())) == (1, 2)
    """
    said = beside("kineto", program).stderr
    assert said == "busytime: JAX's profiler records no GPU work while torch.profiler does\n"


def test_a_profiler_is_told_that_graphs_are_traced_whole(beside):
    program = """
        with theirs:
            gpu.whole_graph()
            gpu.whole_graph()
    """
    said = beside("kineto", program, BUSYTIME_GRAPHS="whole").stderr
    assert said.count("torch.profiler lacks the kernels in CUDA graphs") == 1


def test_busytime_steps_aside_for_a_build_that_it_cannot_serve_and_comes_back(beside, fakes):
    program = """
        for round in range(3):
            with busytime.scope("outside"):
                launch(2)
            gpu.synchronize()
            with theirs:
                launch(3)
            assert len(theirs.kernels()) == 3
        with busytime.scope("outside"):
            launch(2)
        report = busytime.collect()
        assert report.find("outside").operations == 8, report
        assert any("torch.profiler" in each for each in report.warnings), report
    """
    beside("stranger", program, BUSYTIME_CUPTI=fakes / "libcupti_of_profiler.so")


def test_dlsym_still_searches_the_module_that_calls_it(beside):
    program = """
        assert theirs.native.finds_itself() & 1
        assert imported(FAKES / "libjax_common.so").finds_itself() & 1
    """
    beside("xla", program)
