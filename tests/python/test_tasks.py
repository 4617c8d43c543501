"""Scopes follow Python's context through tasks, threads and greenlets."""

import asyncio
import contextlib
import contextvars
import random
import threading

import busytime
import pytest
from figures import backward_pass, busy_ns, calls


def together(*coroutines):
    async def all_of():
        return await asyncio.gather(*coroutines)

    return asyncio.run(all_of())


async def launch(gpu, length):
    await asyncio.sleep(0)
    gpu.kernel(length)


CHILDREN = {
    "gather": lambda gpu, ns: asyncio.gather(launch(gpu, ns // 2), launch(gpu, ns // 2)),
    "wait_for": lambda gpu, ns: asyncio.wait_for(launch(gpu, ns), 60),
    "to_thread": lambda gpu, ns: asyncio.to_thread(gpu.kernel, ns),
}


@pytest.mark.parametrize("child", CHILDREN)
def test_a_decorated_coroutine_is_one_call_with_its_childrens_work(child, gpu):
    async def serve(length):
        for _ in range(3):
            await CHILDREN[child](gpu, length)
        return length

    warnings = busytime.collect().warnings
    tasks = [busytime.scope(name)(serve)(ns) for name, ns in (("a", 1000), ("b", 7000))]
    assert together(*tasks, serve(50)) == [1000, 7000, 50]
    assert busy_ns() == {"a": 3000, "b": 21000, "(unscoped)": 150}
    assert calls() == {"a": 1, "b": 1}
    assert busytime.collect().warnings == warnings


@pytest.mark.parametrize("entered_by", ["with", "exit stack"])
def test_twelve_requests_at_once_each_have_their_own_work(entered_by, gpu):
    shared = busytime.scope("request")

    async def work(length):
        for _ in range(length // 1000):
            await launch(gpu, 1000)
        busytime.add_work(bytes=length)
        await asyncio.to_thread(gpu.kernel_in_scope, 10)

    async def serve(length):
        if entered_by == "with":
            with shared as call:
                await work(length)
        else:
            with contextlib.ExitStack() as stack:
                call = stack.enter_context(shared)
                await work(length)
        result = call.result()
        return result.json["busy_ns"], result.work.bytes, result.complete

    lengths = random.Random(1).sample(range(1000, 13000, 1000), 12)
    assert together(*map(serve, lengths)) == [(each + 10, each, True) for each in lengths]
    assert busy_ns() == {"request": sum(lengths) + 120, "request/extension": 120}
    assert calls() == {"request": 12, "request/extension": 12}


@pytest.mark.parametrize("seed", range(5))
def test_a_random_tree_of_tasks_and_threads_has_what_each_part_launched(seed, gpu):
    chance, launched = random.Random(seed), []

    def kernel(path):
        length = chance.randrange(1, 1000)
        launched.extend(("/".join(path[: i + 1]), length) for i in range(len(path)))
        gpu.kernel(length)

    def in_thread(path):
        kernel(path)
        with busytime.scope("thread"):
            kernel((*path, "thread"))

    async def node(around):
        path = (*around, chance.choice("abc"))
        with busytime.scope(path[-1]):
            for step in chance.choices(range(3), k=4):
                await asyncio.sleep(0)
                kernel(path)
                if step == 1:
                    await asyncio.to_thread(in_thread, path)
                elif step == 2 and len(path) < 4:
                    await asyncio.gather(node(path), node(path))

    together(*(node(()) for _ in range(4)))
    report = busytime.collect()
    assert report.complete
    # Not busy time, as the kernels of two threads may overlap.
    assert {"/".join(row.path): row.json["sum_ns"] for row in report.scopes} == {
        path: sum(length for each, length in launched if each == path) for path, _ in launched
    }


def test_many_requests_with_a_stream_each_have_an_elapsed_time(gpu):
    stream = gpu.create_stream()

    async def serve():
        with busytime.scope("request", stream) as call:
            await launch(gpu, 1000)
        return call

    results = [call.result() for call in together(*(serve() for _ in range(300)))]
    assert {(each.busy, each.complete, each.elapsed is None) for each in results} == {
        (1e-6, True, False)
    }


def test_scopes_that_are_too_deep_leave_the_others_whole(gpu):
    async def down(levels):
        with busytime.scope("down"):
            await (down(levels - 1) if levels else launch(gpu, 1000))

    async def serve():
        with busytime.scope("request"):
            await down(200)
            await launch(gpu, 20)

    together(serve(), serve())
    report = busytime.collect()
    assert [report.find(path).json["busy_ns"] for path in ("request", "(overflow)")] == [2040, 2000]


def test_a_block_around_the_event_loop_has_even_the_tasks_that_were_made_before(gpu):
    with contextlib.closing(asyncio.new_event_loop()) as loop:
        earlier = loop.create_task(launch(gpu, 1000))
        with busytime.scope("all"):
            loop.run_until_complete(earlier)
            loop.run_until_complete(launch(gpu, 20))
    assert busy_ns() == {"all": 1020}


def test_a_scope_of_cpp_around_the_event_loop_has_its_tasks(gpu):
    serve = busytime.scope("request")(launch)
    with busytime.scope("all"):
        gpu.push_scope()
        together(serve(gpu, 1000), serve(gpu, 300), launch(gpu, 20))
        gpu.pop_scope()
    assert busy_ns() == {"all": 1320, "all/pushed": 1320, "all/pushed/request": 1300}


def test_a_scope_of_cpp_that_is_open_across_an_await_is_marked(gpu):
    @busytime.scope("request")
    async def serve():
        gpu.push_scope()
        await launch(gpu, 1000)
        gpu.pop_scope()

    together(launch(gpu, 20), serve())
    report = busytime.collect()
    assert not report.complete
    assert '"pushed" belongs to its thread' in report.reason


def test_a_task_that_outlives_a_call_leaves_it(gpu):
    async def background(go_on):
        with busytime.scope("background"):
            await go_on.wait()
            gpu.kernel(1000)
        gpu.kernel(20)

    async def serve():
        with busytime.scope("request") as request:
            task = asyncio.create_task(background(go_on := asyncio.Event()))
            await asyncio.sleep(0)
        early = request.result()
        go_on.set()
        await task
        return early, request.result()

    early, late = asyncio.run(serve())
    assert (early.complete, early.busy, late.complete, late.busy) == (False, None, True, 1e-6)
    assert "still has a scope open" in early.reason
    assert busy_ns() == {"request": 1000, "request/background": 1000, "(unscoped)": 20}


def test_a_copy_of_the_context_is_in_no_call_that_opens_later(gpu):
    with busytime.scope("earlier"):
        copy = contextvars.copy_context()
    go_on = threading.Barrier(2)
    thread = threading.Thread(target=copy.run, args=[lambda: (go_on.wait(), gpu.kernel(1000))])
    thread.start()
    with busytime.scope("later"):
        go_on.wait()
        thread.join()
    assert busy_ns() == {"earlier": 0, "later": 0, "(unscoped)": 1000}


def test_a_cancelled_task_closes_its_call(gpu):
    @busytime.scope("slow")
    async def slow():
        try:
            await asyncio.sleep(60)
        finally:
            gpu.kernel(1000)

    with pytest.raises(asyncio.TimeoutError):
        asyncio.run(asyncio.wait_for(slow(), 0.01))
    assert (busy_ns(), calls()) == ({"slow": 1000}, {"slow": 1})


def test_a_reset_restarts_the_calls_of_suspended_tasks(gpu):
    @busytime.scope("request")
    async def serve():
        gpu.kernel(7000)
        await launch(gpu, 1000)

    async def reset():
        gpu.kernel(20)
        busytime.reset()

    together(serve(), reset())
    assert busy_ns() == {"request": 1000}


def test_a_scope_is_found_among_many_variables_and_leaves_them_alone(gpu):
    def work():
        variables = [contextvars.ContextVar(str(i)) for i in range(500)]
        with busytime.scope("step"):
            for each in variables:
                each.set(contextvars.Context())
                gpu.kernel(2)
        return all(isinstance(each.get(), contextvars.Context) for each in variables)

    assert contextvars.Context().run(work)
    assert busy_ns() == {"step": 1000}


@pytest.mark.parametrize("launches_first", [True, False])
def test_a_backward_pass_in_a_task_is_its_own_or_marked(launches_first, gpu):
    async def train():
        with busytime.scope("train") as call:
            await asyncio.sleep(0)
            if launches_first:
                with busytime.scope("loss"):
                    gpu.kernel(20)
            backward_pass(gpu, 1000)
        return call.result()

    async def other():
        with busytime.scope("other"):
            gpu.kernel(300)
            await asyncio.sleep(0)

    result, _ = together(train(), other())
    report = busytime.collect()
    assert result.complete == report.complete == launches_first
    assert result.busy == 1.02e-6 if launches_first else "backward pass" in result.reason
    assert report.find("other").busy == 3e-7


def test_an_idle_thread_of_a_pool_is_not_taken_for_the_caller_of_backward(gpu):
    async def train():
        with busytime.scope("forward"):
            gpu.kernel(20)
            await asyncio.to_thread(gpu.kernel, 300)
        with busytime.scope("backward"):
            backward_pass(gpu, 1000)

    asyncio.run(train())
    assert busy_ns() == {"forward": 320, "backward": 1000}


# In processes of their own, as they hook into the interpreter.
LIBRARIES = {
    "gevent": """
        import gevent
        def child(length):
            gevent.sleep(0)
            gpu.kernel(length)
        def serve(name, length):
            with busytime.scope(name):
                child(length)
                gevent.spawn(child, length).join()
        requests = [gevent.spawn(serve, "a", 1000), gevent.spawn(serve, "b", 7000)]
        gevent.joinall([*requests, gevent.spawn(child, 50)], raise_error=True)
    """,
    "trio": """
        import trio
        async def child(length):
            await trio.sleep(0)
            gpu.kernel(length)
        async def serve(name, length):
            with busytime.scope(name):
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(child, length)
                    await trio.to_thread.run_sync(gpu.kernel, length)
        async def main():
            async with trio.open_nursery() as nursery:
                nursery.start_soon(serve, "a", 1000)
                nursery.start_soon(serve, "b", 7000)
                nursery.start_soon(child, 50)
        trio.run(main)
    """,
}


@pytest.mark.parametrize("library", LIBRARIES)
def test_requests_have_their_own_and_their_childrens_work_under(library, run):
    pytest.importorskip(library)
    report = """
        report = busytime.collect()
        print(report.complete, *sorted((*row.path, row.json["busy_ns"]) for row in report.scopes))
    """
    printed = run(LIBRARIES[library] + report).stdout
    assert printed == "True ('(unscoped)', 50) ('a', 2000) ('b', 14000)\n"
