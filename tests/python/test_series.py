"""Series, items, and garbage collection as a cause."""

import asyncio
import gc
import json
import os
import signal
import threading
import time

import busytime
import pytest


def step(gpu, nanoseconds):
    with busytime.scope("step") as call:
        gpu.kernel(nanoseconds)
    return call


class SlowGarbage:
    """Makes the next collection take 50 ms."""

    def __init__(self):
        self.cycle = self

    def __del__(self):
        time.sleep(0.05)


def test_a_series_gives_each_call_once_with_its_number(gpu):
    steps = busytime.series(capacity=3)
    gpu.hold_buffers(True)
    for i in range(1, 5):
        steps.add(step(gpu, 1000 * i), 2**62 + i)
    assert (steps.take(), len(steps), steps.lost) == ([], 3, 1)
    gpu.hold_buffers(False)
    taken = steps.take(None)
    assert [(m.number - 2**62, m.busy) for m in taken] == [(2, 2e-6), (3, 3e-6), (4, 4e-6)]
    assert all(m.complete and m.latency >= m.busy for m in taken)
    steps.add(step(gpu, 1000))
    assert [m.number for m in steps.take(60)] == [4]
    assert (steps.take(), len(steps)) == ([], 0)


def test_a_mistake_is_named_and_loses_nothing(gpu):
    steps = busytime.series()
    with busytime.scope("step") as call, pytest.raises(RuntimeError, match="still open"):
        steps.add(call)
    for wrong, error in [(1.5, TypeError), (2**63, OverflowError)]:
        with pytest.raises(error):
            steps.add(call, wrong)
    with pytest.raises(TypeError, match="call"):
        steps.add(busytime.scope("step"))
    with pytest.raises(ValueError, match="capacity"):
        busytime.series(0)
    steps.add(call)
    for again in (call.result, lambda: steps.add(call)):
        with pytest.raises(RuntimeError, match="series"):
            again()
    assert [m.number for m in steps.take(None)] == [0]


def test_an_interrupted_wait_loses_nothing(gpu, request):
    # A shell starts its background jobs with SIGINT ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    steps = busytime.series()
    steps.add(step(gpu, 1000))
    busytime.collect()
    gpu.hold_buffers(True)
    steps.add(step(gpu, 2000))
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
        steps.take(60)
    gpu.hold_buffers(False)
    assert [m.busy for m in steps.take(60)] == [1e-6, 2e-6]


def test_a_thread_that_waits_holds_up_neither_another_nor_a_forked_child(run):
    program = """
        import os, signal, threading, time
        signal.alarm(60)
        steps = busytime.series()
        gpu.initialize()
        gpu.hold_buffers(True)
        with busytime.scope("step") as call:
            gpu.kernel(1000)
        steps.add(call, 1)
        waiter = threading.Thread(target=lambda: print([m.number for m in steps.take(1000)]))
        waiter.start()
        time.sleep(0.1)
        assert steps.take(0.01) == []
        if os.fork() == 0:
            signal.alarm(60)
            with busytime.scope("step") as call:
                pass
            steps.add(call, 2)
            print([m.number for m in steps.take(30)], flush=True)
            os._exit(0)
        os.wait()
        gpu.hold_buffers(False)
        waiter.join()
    """
    assert run(program).stdout == "[2]\n[1]\n"


def test_concurrent_requests_each_get_their_own_time(gpu):
    requests = busytime.series()

    async def answer(number):
        with busytime.scope("request") as call:
            for _ in range(2):
                gpu.kernel(1000 * number)
                await asyncio.sleep(0)
        requests.add(call, number)

    async def answer_all():
        await asyncio.gather(*map(answer, range(1, 65)))

    asyncio.run(answer_all())
    got = {m.number: m.json["busy_ns"] for m in requests.take(None)}
    assert got == {number: 2000 * number for number in range(1, 65)}


def test_switched_off_a_series_still_gives_every_call(run):
    program = """
        steps = busytime.series()
        with busytime.scope("step") as call:
            pass
        steps.add(call, 7)
        print([(m.number, m.complete, "switched off" in m.reason) for m in steps.take()])
    """
    assert run(program, BUSYTIME="off").stdout == "[(7, False, True)]\n"


def test_items_give_time_per_item(gpu):
    with busytime.scope("batch") as call:
        gpu.kernel(12000)
        call.add_work(items=3)
        busytime.add_work(items=1)
    for work in (call.result().work, busytime.collect().find("batch").work):
        assert (work.items, work.busy_per_item) == (4, 3e-6)


def test_a_collection_is_the_cause_of_a_gap(gpu):
    with busytime.scope("step") as call:
        gpu.kernel(1000)
        SlowGarbage()
        gc.collect()
        gpu.kernel(1000)
    longest = call.result().host_stalls[0]
    assert longest["call"] == "garbage collection" and longest["ns"] >= 49e6
    idle = busytime.collect().devices[0].account["idle_by"]
    assert sum(each["ns"] for each in idle if each["cause"] == "collection") >= 49e6


def test_a_slow_collection_leaves_a_file_that_names_it(run, tmp_path):
    program = """
        import gc, time
        gc.callbacks.append(lambda phase, _: time.sleep(0.5 * (phase == "start" and i == 200)))
        for i in range(201):
            with busytime.scope("step"):
                if i == 200:
                    gc.collect()
                gpu.kernel(1000)
    """
    run(program, BUSYTIME_SLOW_CALLS="slow")
    files = [json.loads(each.read_bytes()) for each in (tmp_path / "slow").iterdir()]
    assert any("went to garbage collection" in each["findings"][0]["evidence"] for each in files)


def test_a_folder_that_cannot_be_made_is_named_once(run, tmp_path):
    (tmp_path / "taken").write_text("a file")
    program = """
        for length in ([1000] * 200 + [100_000_000]) * 2:
            with busytime.scope("step"):
                gpu.kernel(length)
    """
    said = run(program, BUSYTIME_SLOW_CALLS="taken/slow").stderr
    assert said.count("\n") == 1 and "taken/slow" in said and "Not a directory" in said
