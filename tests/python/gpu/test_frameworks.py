"""Scopes among the streams, threads and compilers of the frameworks."""

import asyncio
import os
import signal
import threading

import busytime
import pytest


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(autouse=True)
def fresh_report(kernels):
    kernels.synchronize()
    busytime.reset()


def stream_of(library):
    """The stream, and its handle as that library gives it."""
    module = pytest.importorskip(library)
    if library == "torch":
        return (stream := module.cuda.Stream()), stream.cuda_stream
    if library == "cupy":
        return (stream := module.cuda.Stream(non_blocking=True)), stream.ptr
    if library == "cuda.core":
        (device := module.Device()).set_current()
        return (stream := device.create_stream()), int(stream.handle)
    create = getattr(module, "cuStreamCreate", None) or module.cudaStreamCreateWithFlags
    return (stream := create(1)[1]), int(stream)


@pytest.mark.parametrize(
    "library", ["torch", "cupy", "cuda.core", "cuda.bindings.driver", "cuda.bindings.runtime"]
)
def test_events_are_recorded_on_the_stream_of(library, torch):
    stream, handle = stream_of(library)
    with torch.cuda.stream(torch.cuda.ExternalStream(handle)):
        torch.cuda._sleep(1)
        with busytime.scope("sleep", stream) as call:
            torch.cuda._sleep(20_000_000)
    result = call.result()
    print(result)
    # On another stream, the events would not wait for the kernel.
    assert result.elapsed > 0.99 * result.busy > 0.002


def test_the_scopes_of_an_extension_nest_in_pythons(kernels):
    with busytime.scope("python"):
        kernels.spin_in_scope(200_000)
    row = busytime.collect().find("python/extension")
    assert row.busy == pytest.approx(kernels.spun() / 1e9, rel=0.02)


def test_a_scope_around_backward_has_the_backward_pass(torch, kernels):
    threads = []

    class Spin(torch.autograd.Function):
        @staticmethod
        def forward(context, values):
            return values * 2

        @staticmethod
        def backward(context, gradient):
            threads.append(threading.get_ident())
            kernels.spin(2_000_000)
            return gradient

    weights = torch.ones(8, device="cuda", requires_grad=True)
    for _ in range(3):
        with busytime.scope("forward"):
            loss = Spin.apply(weights).sum()
        with busytime.scope("backward") as backward:
            loss.backward()
    assert threading.get_ident() not in threads
    assert backward.result().busy == pytest.approx(0.002, rel=0.02)
    report = busytime.collect()
    assert report.find("backward").busy == pytest.approx(0.006, rel=0.02)
    assert report.find("forward").operations == 6


@pytest.mark.parametrize("fullgraph", [False, True])
def test_scopes_inside_torch_compile_change_no_result(fullgraph, torch):
    @busytime.scope("decorated")
    def double(values):
        return values * 2

    def model(values):
        with busytime.scope("inside"):
            busytime.add_work(flops=8)
            return double(values).sin()

    torch.compiler.reset()
    compiled = torch.compile(model, backend="aot_eager", fullgraph=fullgraph)
    values = torch.arange(8.0, device="cuda")
    assert torch.equal(compiled(values), (values * 2).sin())
    with busytime.scope("around") as around:
        compiled(values)
    assert around.result().operations == 2


@pytest.mark.parametrize("breaks", [False, True])
def test_a_scope_inside_torch_compile_has_a_result_or_says_why_not(breaks, torch):
    def model(values):
        with busytime.scope("inside") as call:
            values = values * 2
            if breaks:
                torch._dynamo.graph_break()
        return values, call.result()

    torch.compiler.reset()
    values = torch.arange(8.0, device="cuda")
    doubled, result = torch.compile(model, backend="aot_eager")(values)
    assert torch.equal(doubled, values * 2)
    assert result.operations == 1 if result.complete else "torch.compile" in result.reason


def test_a_scope_in_a_captured_graph_is_charged_at_each_replay(torch):
    values, graph = torch.ones(1 << 20, device="cuda").sin_(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph), busytime.scope("captured"):
        values.sin_()
    with busytime.scope("replay"):
        for _ in range(5):
            graph.replay()
    assert busytime.collect().find("replay/captured").operations == 5


def test_concurrent_requests_each_have_their_own_kernels(kernels):
    async def launch(owner):
        await asyncio.sleep(0)
        kernels.spin_for(owner, 200_000 + 50_000 * owner)

    async def serve(owner):
        with busytime.scope("request") as call:
            await launch(owner)
            await asyncio.gather(launch(owner), asyncio.wait_for(launch(owner), 60))
            await asyncio.to_thread(kernels.spin_for, owner, 300_000)
        return call

    async def all_of():
        return await asyncio.gather(*map(serve, range(12)), launch(12))

    kernels.spin_for(15, 1000)  # loads the kernel
    calls = asyncio.run(all_of())[:12]
    truths = [kernels.spun_for(owner) / 1e9 for owner in range(12)]
    for call, truth in zip(calls, truths, strict=True):
        result = call.result()
        assert (result.complete, result.operations) == (True, 4), result.reason
        assert result.busy == pytest.approx(truth, rel=0.02)
    report = busytime.collect()
    assert report.complete, report.reason
    assert report.find("request").calls == 12
    assert report.find("request").busy == pytest.approx(sum(truths), rel=0.02)


def test_ctrl_c_ends_the_wait_for_a_running_kernel(kernels):
    with busytime.scope("long") as call:
        kernels.spin(1_000_000_000)
    # The timer's thread needs the GIL.
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        call.result()
    assert call.result(timeout=0) is None
    assert call.result().busy == pytest.approx(1, rel=0.02)
