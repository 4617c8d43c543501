"""Scopes, on a fake GPU whose kernels take exactly the nanoseconds that they are given."""

import copy
import inspect
import os
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import busytime
import pytest
from figures import backward_pass, busy_ns


def test_a_call_has_the_work_of_its_block_in_seconds(gpu):
    with busytime.scope("step") as step:
        gpu.kernel(3000)
        gpu.fill(2000, 64)
    gpu.kernel(7000)
    result = step.result()
    assert (result.busy, result.operations, result.complete) == (5e-6, 2, True)
    assert result.elapsed is None
    assert result.busy + result.gaps == pytest.approx(result.span)
    assert str(result).startswith("busy 5.00 us in 2 operations")


def test_the_scopes_of_an_extension_nest_in_pythons(gpu):
    with busytime.scope("python"):
        gpu.kernel(1000)
        gpu.kernel_in_scope(2000)
    assert busy_ns() == {"python": 3000, "python/extension": 2000}


def test_a_row_tells_where_its_scope_stands(gpu):
    line = inspect.currentframe().f_lineno
    with busytime.scope("placed"):
        pass
    row = busytime.collect().find("placed")
    assert (row.file, row.line) == (__file__, line + 1)


def test_an_exception_closes_scopes_and_goes_on(gpu):
    @busytime.scope("inner")
    def fail():
        gpu.kernel(1000)
        raise KeyError

    with pytest.raises(KeyError), busytime.scope("outer") as outer:
        fail()
    gpu.kernel(4000)
    assert outer.result().busy == 1e-6
    assert busy_ns() == {"outer": 1000, "outer/inner": 1000, "(unscoped)": 4000}


def test_a_decorated_function_keeps_its_signature_and_may_recurse(gpu):
    @busytime.scope("down")
    def down(levels, *, length=1000):
        """Its text."""
        gpu.kernel(length)
        return down(levels - 1) + 1 if levels else 0

    assert down(1, length=5000) == 1
    assert (down.__doc__, str(inspect.signature(down))) == ("Its text.", "(levels, *, length=1000)")
    assert busy_ns() == {"down": 6000, "down/down": 1000}


def test_a_bare_decorator_takes_the_name_of_the_method(gpu):
    class Model:
        @busytime.scope
        def forward(self):
            gpu.kernel(1000)

    Model().forward()
    (path,) = busy_ns()
    assert path.endswith("Model.forward")


def test_a_scope_survives_copying_and_pickling(gpu):
    original = busytime.scope("copied")
    for scope in (copy.deepcopy(original), pickle.loads(pickle.dumps(original))):
        with scope:
            gpu.kernel(1000)
    assert busy_ns() == {"copied": 2000}
    with pytest.raises(TypeError, match="stream"):
        pickle.dumps(busytime.scope("timed", 0))


def test_one_scope_object_serves_several_threads_at_once(gpu):
    shared, all_inside = busytime.scope("shared"), threading.Barrier(4)

    def work(length):
        with shared as call:
            all_inside.wait()
            gpu.kernel(length)
        return call.result().json["busy_ns"]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, [1000, 2000, 3000, 4000])) == [1000, 2000, 3000, 4000]


@pytest.mark.parametrize("all_threads", [False, True])
def test_other_threads_count_only_if_asked(all_threads, gpu):
    with busytime.scope("step", all_threads=all_threads) as step, ThreadPoolExecutor() as pool:
        pool.submit(gpu.kernel, 1000).result()
    assert step.result().operations == all_threads


def test_the_autograd_thread_of_pytorch_works_for_the_caller_of_backward(gpu):
    with busytime.scope("forward"):
        gpu.kernel(1000)
    with busytime.scope("backward") as backward:
        backward_pass(gpu, 2000)
    assert backward.result().busy == 2e-6
    assert busy_ns() == {"forward": 1000, "backward": 2000}


def test_a_result_can_not_be_read_inside_its_block(gpu):
    with busytime.scope("open") as call, pytest.raises(RuntimeError, match="still open"):
        call.result()


@pytest.mark.parametrize("wait", ["call.result(3600)", "busytime.collect(3600)"])
def test_a_wait_lets_other_threads_run_and_ends_at_ctrl_c(wait, run):
    program = f"""
        import os, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        gpu.hold_buffers(True)
        with busytime.scope("held") as call:
            gpu.kernel(1000)
        print(call.result(timeout=0), call.result(timeout=0.01), busytime.snapshot().complete)
        try:
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            {wait}
        except KeyboardInterrupt:
            gpu.hold_buffers(False)
            print(call.result().busy)
    """
    assert run(program).stdout == "None None False\n1e-06\n"


STREAMS = {
    "int": lambda handle: handle,
    "protocol": lambda handle: SimpleNamespace(__cuda_stream__=lambda: (0, handle)),
    "pytorch": lambda handle: SimpleNamespace(cuda_stream=handle),
    "cupy": lambda handle: SimpleNamespace(ptr=handle, wait_event=None),
    "default": lambda handle: 0,
}


@pytest.mark.parametrize("kind", STREAMS)
def test_a_stream_gives_elapsed_time(kind, gpu):
    with busytime.scope("timed", STREAMS[kind](gpu.create_stream())) as call:
        gpu.kernel(100_000)
    assert call.result().elapsed >= 99e-6


@pytest.mark.parametrize("stream", ["0", True, -1, 2**64, 1.5, SimpleNamespace(ptr=4096)])
def test_what_is_no_stream_is_refused(stream):
    with pytest.raises((TypeError, ValueError), match="stream"):
        busytime.scope("timed", stream)


@pytest.mark.parametrize("name", [None, 3, b"bytes"])
def test_a_name_must_be_a_string(name):
    with pytest.raises(TypeError):
        busytime.scope(name)


@pytest.mark.parametrize("name", ["<b>&\"'", "a\nb", "nul\0inside", "\u6b65\U0001f600"])
def test_a_name_comes_back_as_it_was(name, gpu):
    with busytime.scope(name):
        gpu.kernel(1000)
    assert busy_ns() == {name: 1000}


def test_an_undecodable_name_is_spelt_out(gpu):
    with busytime.scope(os.fsdecode(b"\xff")):
        gpu.kernel(1000)
    assert busy_ns() == {"\\udcff": 1000}
