"""Spans on the fake GPU."""

import asyncio
import gc
import weakref

import busytime
import pytest

pytest.importorskip("opentelemetry.sdk")
from opentelemetry import baggage, context, trace
from opentelemetry.sdk.trace import SpanLimits
from spans import REQUESTS, SERVERS, Tracing


@pytest.fixture
def tracing(gpu):
    with Tracing() as made:
        yield made


@pytest.mark.parametrize("server", SERVERS)
def test_each_of_64_concurrent_requests_has_its_own_time(server, gpu, tracing):
    SERVERS[server](tracing.tracer, lambda owner: gpu.kernel(1000 + owner))
    spans = tracing.finished()
    assert len(spans) == 2 * REQUESTS
    for span in spans:
        launches = 3 if span.name == "request" else 1
        assert span.attributes["busytime.operations"] == launches
        assert span.attributes["busytime.busy_ns"] == launches * (1000 + span.attributes["owner"])
    report = busytime.collect()
    assert report.complete, report.reason
    assert report.find("request").calls == report.find("request/model").calls == REQUESTS


def test_a_span_takes_work_only_while_it_is_current(gpu, tracing):
    idle, twice = tracing.tracer.start_span("idle"), tracing.tracer.start_span("twice")
    for length in (1000, 2000):
        with trace.use_span(twice):
            gpu.kernel(length)
        gpu.kernel(4000)
    idle.end()
    twice.end()
    with trace.use_span(twice):
        gpu.kernel(8000)
    idle, twice = tracing.finished()
    assert dict(idle.attributes) == {"busytime.reason": "the span was never the current one"}
    assert twice.attributes["busytime.busy_ns"] == 3000


def test_scopes_nest_in_spans_whatever_else_is_attached(gpu, tracing):
    with tracing.tracer.start_as_current_span("request"), busytime.scope("solve"):
        token = context.attach(baggage.set_baggage("user", "someone"))
        with tracing.tracer.start_as_current_span("model"):
            gpu.kernel(1000)
        gpu.kernel(2000)
        context.detach(token)
    report = busytime.collect()
    assert report.find("request/solve").json["busy_ns"] == 3000
    assert report.find("request/solve/model").json["busy_ns"] == 1000


def test_ending_a_span_does_not_wait_for_its_work(gpu, tracing):
    gpu.hold_buffers(True)
    with tracing.tracer.start_as_current_span("request"):
        gpu.kernel(1000)
    assert busytime.snapshot().find("request").operations == 0
    gpu.hold_buffers(False)
    assert tracing.finished()[0].attributes["busytime.busy_ns"] == 1000


def test_a_span_with_lost_work_has_a_reason_and_no_figure(gpu, tracing):
    with tracing.tracer.start_as_current_span("request"):
        gpu.dropped_kernel()
    assert list(tracing.finished()[0].attributes) == ["busytime.reason"]


def test_a_task_that_outlives_its_span_leaves_it(gpu, tracing):
    async def later():
        await asyncio.sleep(0)
        gpu.kernel(2000)

    async def serve():
        with tracing.tracer.start_as_current_span("request"):
            gpu.kernel(1000)
            task = asyncio.create_task(later())
        await task

    asyncio.run(serve())
    assert tracing.finished()[0].attributes["busytime.busy_ns"] == 1000


def test_the_rest_of_a_span_is_kept(gpu):
    with Tracing(span_limits=SpanLimits(max_span_attributes=1)) as tracing:
        with pytest.raises(KeyError), tracing.tracer.start_as_current_span("request") as span:
            span.set_attributes({"first": 1, "second": 1})
            raise KeyError
        (span,) = tracing.finished()
    assert span.dropped_attributes == 1
    assert len({"first", "second"} & span.attributes.keys()) == 1
    assert (span.status.is_ok, span.events[0].name) == (False, "exception")


def test_a_span_that_is_never_ended_is_freed_and_its_scope_closes(gpu, tracing):
    span = tracing.tracer.start_span("abandoned")
    with trace.use_span(span):
        gpu.kernel(1000)
    alive = weakref.ref(span)
    del span
    gc.collect()
    assert alive() is None
    assert busytime.collect().find("abandoned").calls == 1
