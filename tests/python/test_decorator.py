"""The decorator above other decorators: it has the work, or refuses at once."""

import asyncio
import contextlib
import functools

import busytime
import pytest
from figures import busy_ns, calls


def test_above_contextmanager_it_has_the_whole_block(gpu):
    @busytime.scope("managed")
    @contextlib.contextmanager
    def managed(value):
        gpu.kernel(1)
        with contextlib.suppress(KeyError):
            yield value
        gpu.kernel(20)

    with managed(300) as value:
        gpu.kernel(value)
        raise KeyError
    managed(0)(gpu.kernel)(4000)
    gpu.kernel(50000)
    assert (busy_ns(), calls()) == ({"managed": 4342, "(unscoped)": 50000}, {"managed": 2})


def test_above_asynccontextmanager_it_has_the_whole_block(gpu):
    @busytime.scope("managed")
    @contextlib.asynccontextmanager
    async def managed():
        gpu.kernel(1)
        yield 300
        gpu.kernel(20)

    async def main():
        async with managed() as value:
            await asyncio.to_thread(gpu.kernel, value)

    asyncio.run(main())
    assert (busy_ns(), calls()) == ({"managed": 321}, {"managed": 1})


def test_static_and_class_methods_stay_what_they_are(gpu):
    class Model:
        @busytime.scope("static")
        @staticmethod
        def launch(length):
            gpu.kernel(length)

        @busytime.scope
        @classmethod
        def make(cls):
            gpu.kernel(300)
            return cls

    Model.launch(1000)
    Model().launch(20)
    assert Model.make() is Model().make() is Model
    assert busy_ns() == {"static": 1020, f"{Model.__qualname__}.make": 600}


@pytest.mark.parametrize("decorator", [busytime.scope, busytime.scope("named")])
@pytest.mark.parametrize("target", [dict, property(len), functools.cached_property(len)])
def test_a_class_or_a_property_is_refused(decorator, target):
    with pytest.raises(TypeError, match="can't decorate"):
        decorator(target)


def through(consume):
    """A decorator that hides what kind of function it wraps."""
    return lambda function: functools.wraps(function)(lambda: consume(function()))


@pytest.mark.parametrize("runs_inside", [False, True])
@pytest.mark.parametrize("kind", ["generator", "coroutine", "stream"])
def test_it_has_the_work_of_what_another_decorator_hides(kind, runs_inside, gpu):
    def generator():
        yield gpu.kernel(1000)

    async def coroutine():
        return [await asyncio.to_thread(gpu.kernel, 1000)]

    async def stream():
        yield gpu.kernel(1000)

    async def read(items):
        return [item async for item in items]

    function, consume = {
        "generator": (generator, list),
        "coroutine": (coroutine, asyncio.run),
        "stream": (stream, lambda items: asyncio.run(read(items))),
    }[kind]
    made = busytime.scope("hidden")(through(consume if runs_inside else lambda it: it)(function))()
    gpu.kernel(20)
    assert len(made if runs_inside else consume(made)) == 1
    assert (busy_ns(), calls()) == ({"hidden": 1000, "(unscoped)": 20}, {"hidden": 1})


def test_it_has_the_work_of_an_object_whose_call_is_a_coroutine(gpu):
    class Handler:
        async def __call__(self):
            gpu.kernel(1000)

    asyncio.run(busytime.scope("handler")(Handler())())
    assert (busy_ns(), calls()) == ({"handler": 1000}, {"handler": 1})
