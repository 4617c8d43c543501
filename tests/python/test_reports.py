"""Reports, intervals, switches, `bench` and the collector for Prometheus."""

import copy
import ctypes
import html
import json
import pickle
import re
from pathlib import Path

import busytime
import pytest
from busytime._results import Field, Record

ROOT = Path(__file__).parents[2]


def step(gpu, length=1000, name="step"):
    with busytime.scope(name):
        gpu.kernel(length)


def test_a_report_has_typed_rows(gpu):
    for length in (1000, 2000, 6000):
        step(gpu, length)
    report = busytime.collect()
    row = report.find("step")
    assert (report.source, report.complete, report.find("absent")) == ("cupti", True, None)
    assert (row.path, row.calls, row.busy) == (("step",), 3, 9e-6)
    assert (row.busy_per_call.min, row.busy_per_call.max) == (1e-6, 6e-6)
    assert [(kernel.name, kernel.calls, kernel.sum) for kernel in row.kernels] == [
        ("kernel", 3, 9e-6)
    ]


def test_every_attribute_is_a_field_that_the_engine_writes(run, tmp_path):
    program = """
        import time
        busytime.start(lines=True, counters=True, energy=True, memory=True, host=True)
        gpu.kernel(1000)
        time.sleep(0.5)
        with busytime.scope("step"):
            busytime.add_work(bytes=1, flops=1, items=1)
            gpu.allocate(4096)
            gpu.fill(1000, 4096)
            time.sleep(0.1)
            gpu.kernel(300_000_000)
        print(busytime.collect().to_json())
    """
    sampled = """
        import time
        busytime.start(sample=2)
        for _ in range(200):
            for _ in range(50):
                with busytime.scope("step"):
                    gpu.kernel(1000)
                time.sleep(0.002)
            text = busytime.collect().to_json()
            if '"margin_ns"' in text:
                break
        print(text)
    """
    with_budget = """
        import json
        busytime.start(budget="2%")
        print(busytime.collect().to_json())
        calls = busytime.series()
        with busytime.scope("step") as call:
            gpu.kernel(1000)
        calls.add(call)
        print(json.dumps(calls.take(timeout=None)[0].json))
    """
    written = "".join(run(each).stdout for each in (program, sampled, with_budget))
    # A second configuration of a kernel gets other registers, as an autotuned one has.
    recorded = (ROOT / "examples" / "sort.recording").read_text(encoding="utf-8")
    tuned = recorded.replace(" 2185 1 1 384 1 1 74 ", " 2185 1 1 384 1 1 80 ")
    (tmp_path / "tuned.recording").write_text(tuned, encoding="utf-8")
    written += busytime.replay(tmp_path / "tuned.recording").to_json()
    keys = set(re.findall(r'"(\w+)":', written))
    kinds = [Record]
    for kind in kinds:
        kinds += kind.__subclasses__()
        assert {each.key for each in vars(kind).values() if isinstance(each, Field)} <= keys


def test_a_result_has_the_counters_energy_memory_and_host_time_of_its_row(run):
    program = """
        import json, time
        busytime.start(counters=True, energy=True, memory=True, host=True)
        gpu.kernel(1000)
        time.sleep(0.5)
        with busytime.scope("step") as step:
            step.add_work(bytes=7)
            gpu.allocate(4096)
            gpu.kernel(1000)
            time.sleep(0.1)
            gpu.kernel(300_000_000)
        for each in step.result(), busytime.collect().find("step"):
            host = each.host_gaps
            print(json.dumps([
                each.memory.allocated_bytes, each.work.bytes, each.energy, each.counters.sm_active,
                host.computing + host.waiting_for_cpu + host.system_calls + host.unknown,
            ]))
    """
    result, row = map(json.loads, run(program).stdout.splitlines())
    assert result[:2] == [4096, 7]
    assert min(result) > 0
    assert result == pytest.approx(row, rel=0.01)


def test_a_report_prints_as_text_and_shows_as_the_page_in_a_frame(gpu, tmp_path):
    step(gpu, name='"><script>alert(1)</script>')
    report = busytime.collect()
    for ending in ("txt", "html", "json"):
        report.write(tmp_path / f"run.{ending}")
    assert f"{report}\n" == (tmp_path / "run.txt").read_text(encoding="utf-8")
    assert report.json == json.loads((tmp_path / "run.json").read_bytes())
    frame = re.fullmatch(
        r'<iframe [^<>]* srcdoc="([^"<>]*)" [^<>]*></iframe>', report._repr_html_()
    )
    assert html.unescape(frame[1]) == (tmp_path / "run.html").read_text(encoding="utf-8")


def test_a_file_that_can_not_be_written_or_read_is_named(gpu, tmp_path):
    for action in (busytime.collect().write, busytime.replay):
        with pytest.raises(OSError, match="absent/run.json"):
            action(tmp_path / "absent/run.json")


def test_a_recording_of_a_real_gpu_can_be_replayed():
    report = busytime.replay(ROOT / "tests/recordings/overlap.recording")
    assert report.complete
    assert "NVIDIA" in report.devices[0].name
    assert sum(kernel.calls for kernel in report.kernels) > 0


def test_a_recording_of_tasks_and_threads_replays_as_it_ran(run, tmp_path):
    program = """
        import asyncio
        async def serve(name, length):
            with busytime.scope(name):
                await asyncio.to_thread(gpu.kernel, length)
                gpu.kernel(length)
        async def main():
            await asyncio.gather(serve("a", 1000), serve("b", 7000))
        asyncio.run(main())
    """
    run(program, BUSYTIME_RECORD="run.recording")
    rows = busytime.replay(tmp_path / "run.recording").scopes
    assert {row.path: (row.calls, row.busy) for row in rows} == {
        ("a",): (1, 2e-6),
        ("b",): (1, 14e-6),
    }


def test_a_damaged_recording_keeps_the_batches_before_the_fault(run, tmp_path):
    program = """
        for name in ("first", "second"):
            with busytime.scope(name):
                gpu.kernel(1000)
            busytime.collect()
    """
    run(program, BUSYTIME_RECORD="run.recording")
    path = tmp_path / "run.recording"
    whole = path.read_text(encoding="ascii")
    assert busytime.replay(path).find("second").busy == 1e-6
    path.write_text(whole[: whole.index('"second"') + 3], encoding="ascii")
    report = busytime.replay(path)
    assert (report.find("first").busy, report.find("second"), report.complete) == (
        1e-6,
        None,
        False,
    )
    assert "line" in report.reason
    path.write_text("no recording", encoding="ascii")
    with pytest.raises(OSError, match="run.recording"):
        busytime.replay(path)


def test_results_survive_pickling_and_copying(gpu):
    with busytime.scope("step") as call:
        gpu.kernel(1000)
    report = busytime.collect()
    for copied in (pickle.loads(pickle.dumps(report)), copy.deepcopy(report)):
        assert copied.find("step").busy == 1e-6
        assert (copied.json, str(copied)) == (report.json, str(report))
        assert copied.to_html() == report.to_html()
    for record in (call.result(), report.find("step")):
        assert pickle.loads(pickle.dumps(record)).busy == 1e-6
    with pytest.raises(ValueError, match="damaged"):
        report.__setstate__(report.__getstate__()[:-1])
    with pytest.raises(ValueError, match="not of busytime"):
        report.__setstate__(report.__getstate__().replace(busytime.__version__.encode(), b"0.0.0"))


def test_a_field_that_no_class_declares_is_an_attribute_too(gpu):
    with busytime.scope("step") as call:
        gpu.kernel(1000)
    row = busytime.collect().find("step")
    assert (row.open_calls, row.first_call_host) == (0, row.json["first_call_host_ns"] / 1e9)
    assert call.result().blockers == []
    assert not hasattr(row, "misspelt")


def test_each_call_is_in_one_interval_and_a_reset_disturbs_none(gpu):
    with busytime.interval() as first:
        step(gpu, 1000)
        assert first.next(timeout=None).find("step").busy == 1e-6
        second = busytime.interval()
        step(gpu, 2000)
        busytime.collect()
        busytime.reset()
        step(gpu, 4000)
        assert first.next(timeout=5).find("step").busy == 6e-6
        assert first.next().find("step") is None
    assert second.next().find("step").calls == 2
    assert busytime.collect().find("step").busy == 4e-6
    with pytest.raises(ValueError, match="closed"):
        first.next()


def test_declared_work_is_divided_by_busy_time(gpu):
    with busytime.scope("outer") as outer, busytime.scope("inner"):
        gpu.kernel(2000)
        busytime.add_work(bytes=4000)
        outer.add_work(flops=10**6)
    report = busytime.collect()
    assert (report.find("outer/inner").work.bytes, report.find("outer/inner").work.flops) == (
        4000,
        0,
    )
    assert report.find("outer").work.bytes_per_second == pytest.approx(2e9)
    assert report.find("outer").work.flops_per_second == pytest.approx(5e11)
    with pytest.raises(RuntimeError, match="closed"):
        outer.add_work(bytes=1)


def test_a_stream_can_be_named(gpu):
    stream = gpu.create_stream()
    busytime.name_stream(stream, "copies")
    gpu.kernel_in_stream(ctypes.c_void_p(stream))
    assert "copies" in [each["name"] for each in busytime.collect().scopes[0].json["streams"]]


def test_a_pause_leaves_work_out(gpu):
    step(gpu, 1000)
    busytime.pause()
    step(gpu, 2000)
    busytime.resume()
    step(gpu, 4000)
    assert busytime.collect().find("step").busy == 5e-6


@pytest.mark.parametrize(
    "options", [{"mode": "of"}, {"sample": 0}, {"timeout": float("nan")}, {"every_ms": 2**32}]
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        busytime.start(**options)


def test_bench_times_each_call_and_leaves_out_the_first(gpu):
    lengths = iter([900_000, 3000, 1000, 5000, 2000, 4000])
    timed = busytime.bench(lambda: gpu.kernel(next(lengths)), warmup=0, calls=5)
    assert timed.times == (3e-6, 1e-6, 5e-6, 2e-6, 4e-6)
    assert (timed.median, timed.min, timed.max, timed.operations) == (3e-6, 1e-6, 5e-6, 1)
    assert timed.spread == pytest.approx(2e-6)


def test_bench_gives_no_figure_that_it_has_not_measured(gpu):
    with pytest.raises(RuntimeError, match="no GPU work"):
        busytime.bench(lambda: None, warmup=0, duration=0)
    with pytest.raises(RuntimeError, match="no busy time"):
        busytime.bench(gpu.dropped_kernel, warmup=0, duration=0)


def test_the_counters_of_the_collector_grow_across_scrapes_and_resets(gpu):
    import prometheus_client
    from busytime.prometheus import Collector

    registry = prometheus_client.CollectorRegistry(auto_describe=True)
    registry.register(Collector())
    name = 'a"b\\n\nc'
    for calls in (1, 2):
        step(gpu, 20_000, name)
        busytime.collect()
        busytime.reset()

        def value(metric, **labels):
            return registry.get_sample_value(f"busytime_{metric}", {"scope": name, **labels})

        assert value("scope_calls_total") == calls
        assert value("scope_busy_seconds_total") == calls * 20e-6
        assert value("call_busy_seconds_bucket", le="+Inf") == calls
    assert b"# TYPE busytime_scope_calls_total counter" in prometheus_client.generate_latest(
        registry
    )
    assert (
        b"busytime_scope_calls_total{"
        in prometheus_client.openmetrics.exposition.generate_latest(registry)
    )
