"""Servers whose requests all run at once. Each launches three kernels, one of them in "model"."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import busytime.opentelemetry
from opentelemetry import context, trace
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

REQUESTS = 64
Launch = Callable[[int], object]


class Tracing:
    def __init__(self, **settings: Any) -> None:
        self.exporter = InMemorySpanExporter()
        self.provider = TracerProvider(**settings)
        self.provider.add_span_processor(busytime.opentelemetry.SpanProcessor(self.exporter))
        self.tracer = self.provider.get_tracer("test")

    def finished(self) -> tuple[ReadableSpan, ...]:
        assert self.provider.force_flush()
        return self.exporter.get_finished_spans()

    def __enter__(self) -> "Tracing":  # noqa: PYI034
        return self

    def __exit__(self, *exception: object) -> None:
        self.provider.shutdown()


def with_asyncio(tracer: trace.Tracer, launch: Launch) -> None:
    async def model(owner: int) -> None:
        with tracer.start_as_current_span("model", attributes={"owner": owner}):
            await asyncio.sleep(0)
            launch(owner)

    async def serve(owner: int) -> None:
        with tracer.start_as_current_span("request", attributes={"owner": owner}):
            await asyncio.sleep(0)
            launch(owner)
            await asyncio.gather(model(owner), asyncio.to_thread(launch, owner))

    async def serve_all() -> None:
        await asyncio.gather(*map(serve, range(REQUESTS)))

    asyncio.run(serve_all())


def with_a_thread_each(tracer: trace.Tracer, launch: Launch) -> None:
    together = threading.Barrier(REQUESTS, timeout=60)

    def serve(owner: int) -> None:
        with tracer.start_as_current_span("request", attributes={"owner": owner}):
            launch(owner)
            together.wait()
            with tracer.start_as_current_span("model", attributes={"owner": owner}):
                launch(owner)
            together.wait()
            launch(owner)

    with ThreadPoolExecutor(REQUESTS) as pool:
        list(pool.map(serve, range(REQUESTS)))


def with_a_small_pool(tracer: trace.Tracer, launch: Launch) -> None:
    """One thread starts all spans, and each goes to the pool in OpenTelemetry's own way."""
    spans = [tracer.start_span("request", attributes={"owner": n}) for n in range(REQUESTS)]

    def work(owner: int) -> None:
        token = context.attach(trace.set_span_in_context(spans[owner]))
        launch(owner)
        context.detach(token)

    def model(owner: int) -> None:
        parent = trace.set_span_in_context(spans[owner])
        with tracer.start_as_current_span("model", parent, attributes={"owner": owner}):
            launch(owner)

    with ThreadPoolExecutor(4) as pool:
        for stage in (work, model, work):
            list(pool.map(stage, range(REQUESTS)))
    for span in spans:
        span.end()


SERVERS = {each.__name__: each for each in (with_asyncio, with_a_thread_each, with_a_small_pool)}
