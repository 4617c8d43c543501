"""A scope in a generator counts only while that runs."""

import asyncio
import contextlib
import contextvars
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import busytime
import pytest
from figures import busy_ns, calls


@pytest.fixture(params=["decorated", "block"])
def batches(request, gpu):
    """Makes a generator that launches 50 ns for each of three items, and 1 ns as it ends."""

    def items():
        try:
            for item in range(3):
                gpu.kernel(50)
                yield item
        finally:
            gpu.kernel(1)

    def in_block(name):
        with busytime.scope(name), contextlib.closing(items()) as inner:
            for item in inner:  # noqa: UP028
                yield item

    if request.param == "block":
        return in_block
    return lambda name: busytime.scope(name)(items)()


def test_a_generator_is_one_call_without_its_consumers_work(batches, gpu):
    with busytime.scope("epoch"):
        for _ in batches("load"):
            gpu.kernel(5000)
            with busytime.scope("train"):
                gpu.kernel(700)
    assert busy_ns() == {"epoch": 17251, "epoch/load": 151, "epoch/train": 2100}
    assert calls() == {"epoch": 1, "epoch/load": 1, "epoch/train": 3}


def test_generators_that_take_turns_keep_their_own_work(batches, gpu):
    for _ in zip(batches("a"), batches("b"), strict=True):
        gpu.kernel(5000)
    assert busy_ns() == {"a": 151, "b": 151, "(unscoped)": 15000}


def test_a_generator_may_go_on_in_other_threads_and_contexts(batches):
    items, warnings = batches("load"), busytime.collect().warnings
    for _ in range(4):
        with ThreadPoolExecutor() as pool:
            pool.submit(contextvars.Context().run, next, items, None).result()
    assert (busy_ns(), calls()) == ({"load": 151}, {"load": 1})
    assert busytime.collect().warnings == warnings


def test_a_generator_that_is_collected_closes_its_call(batches, gpu):
    cycle = [batches("load")]
    cycle.append(cycle)
    next(cycle[0])
    gpu.kernel(5000)
    del cycle
    gc.collect()
    assert (busy_ns(), calls()) == ({"load": 51, "(unscoped)": 5000}, {"load": 1})


def test_a_generator_that_each_step_resumes_is_in_that_step_or_marked(batches, gpu, request):
    items = batches("load")
    for _ in range(3):
        with busytime.scope("step") as step:
            next(items)
            gpu.kernel(5000)
        assert (step.result().json["busy_ns"], step.result().complete) == (5050, True)
    if "decorated" in request.node.name:
        assert busy_ns() == {"step": 15150, "step/load": 150}
    else:
        report = busytime.collect()
        assert not report.complete
        assert 'scope "load" is open across a yield' in report.reason
    items.close()


def test_a_block_per_item_is_in_the_step_that_asked_for_it(gpu):
    def load():
        while True:
            with busytime.scope("load"):
                gpu.kernel(50)
                yield

    with contextlib.closing(load()) as items:
        for _ in range(3):
            with busytime.scope("step") as step:
                next(items)
                gpu.kernel(5000)
            assert step.result().json["busy_ns"] == 5050
    assert busy_ns() == {"step": 15150, "step/load": 150}
    assert calls() == {"step": 3, "step/load": 3}


def test_the_scopes_of_nested_generators_and_their_callees_nest(batches, gpu):
    def pipeline():
        with busytime.scope("outer"), busytime.scope("inner"):
            for item in batches("load"):
                busytime.scope("decode")(gpu.kernel)(300)
                yield item

    for _ in pipeline():
        gpu.kernel(5000)
    assert busy_ns() == {
        "outer": 1051,
        "outer/inner": 1051,
        "outer/inner/load": 151,
        "outer/inner/decode": 900,
        "(unscoped)": 15000,
    }


def test_a_decorated_generator_passes_values_on_and_holds_none(gpu):
    class Batch:
        pass

    @busytime.scope("load")
    def load():
        with contextlib.suppress(KeyError):
            while True:
                gpu.kernel((yield Batch()))
        return "end"

    steps = load()
    first = weakref.ref(next(steps))
    assert first() is None
    assert isinstance(steps.send(1000), Batch)
    with pytest.raises(StopIteration, match="end"):
        steps.throw(KeyError())
    assert busy_ns() == {"load": 1000}


@contextlib.contextmanager
def timed_by_generator(name):
    with busytime.scope(name):
        yield


class TimedByClass:
    def __init__(self, name):
        self.scope = busytime.scope(name)

    def __enter__(self):
        self.scope.__enter__()

    def __exit__(self, *exception):
        self.scope.__exit__(*exception)


@pytest.mark.parametrize("timed", [timed_by_generator, TimedByClass])
def test_a_context_manager_opens_a_scope_for_its_caller(timed, gpu):
    def load():
        with timed("load"):
            gpu.kernel(50)
            yield

    with timed("epoch"):
        for _ in load():
            gpu.kernel(5000)
    assert busy_ns() == {"epoch": 5050, "epoch/load": 50}


@pytest.fixture
def timed_test(gpu):
    with busytime.scope("test"):
        yield


def test_a_fixture_of_pytest_opens_a_scope_for_its_test(timed_test, gpu):
    gpu.kernel(1000)
    assert busy_ns() == {"test": 1000}


@pytest.mark.parametrize("threaded", [False, True])
@pytest.mark.parametrize("decorated", [False, True])
def test_an_asynchronous_generator_is_right_or_marked(decorated, threaded, gpu):
    async def launch(length):
        await asyncio.sleep(0)
        await asyncio.to_thread(gpu.kernel, length) if threaded else gpu.kernel(length)

    async def tokens():
        with contextlib.nullcontext() if decorated else busytime.scope("tokens"):
            for token in range(3):
                await launch(50)
                yield token

    @busytime.scope("request")
    async def serve():
        async for _ in (busytime.scope("tokens")(tokens) if decorated else tokens)():
            await launch(5000)

    async def both():
        await asyncio.gather(serve(), serve())

    asyncio.run(both())
    assert calls() == {"request": 2, "request/tokens": 2}
    if decorated or not threaded:
        assert busy_ns() == {"request": 30300, "request/tokens": 300}
    else:
        report = busytime.collect()
        assert (report.complete, report.find("request").json["busy_ns"]) == (False, 30300)
        assert "decorate the generator function" in report.reason


def test_an_asynchronous_generator_that_is_left_open_ends_quietly_with_its_loop(gpu, caplog):
    @busytime.scope("tokens")
    async def tokens():
        try:
            yield
        finally:
            await asyncio.sleep(0)
            gpu.kernel(1000)

    async def begin(items):
        await anext(items)

    asyncio.run(begin(items := tokens()))
    assert (items.ag_frame, caplog.text) == (None, "")
    assert (busy_ns(), calls()) == ({"tokens": 1000}, {"tokens": 1})
