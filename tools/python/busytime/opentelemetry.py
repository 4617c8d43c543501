"""Gives each OpenTelemetry span the GPU time of the work that is launched while it is current.

provider.add_span_processor(busytime.opentelemetry.SpanProcessor(exporter))
"""

import copy
import threading
import time
import weakref
from collections.abc import Sequence
from typing import Any

from opentelemetry import context, trace
from opentelemetry.attributes import BoundedAttributes
from opentelemetry.sdk.trace import ReadableSpan, Span
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult

from . import _native
from ._context import innermost

_FIGURES = ("busy_ns", "gaps_ns", "delay_ns", "operations")
_WAIT_PER_BATCH = 10.0


class _Timing:
    """A span's one call. It opens when the span first becomes current, on whichever thread."""

    def __init__(self, name: str, parent: "_Timing | None") -> None:
        self.name, self.parent = name, parent
        self.lock = threading.Lock()
        self.call: Any = None
        self.link: object = None
        self.has_ended = False

    def enter(self, outer: "_Timing | None") -> None:
        with self.lock:
            if self.call is None and not self.has_ended:
                if self.parent is not outer:
                    innermost.set(self.parent and self.parent.link)
                self.call = _native.Scope(self.name)._open_for_steps()
                self.link, self.parent = self.call._resume(False), None
        if self.link is not None:
            innermost.set(self.link)

    def end(self) -> None:
        with self.lock:
            self.has_ended, self.parent = True, None
            if self.call is not None:
                self.call._close()

    def attributes(self, deadline: float) -> dict[str, Any]:
        if self.call is None:
            return {"busytime.reason": "the span was never the current one"}
        result = self.call.result(max(deadline - time.monotonic(), 0))
        if result is None:
            return {"busytime.reason": "its work was unfinished when the span was exported"}
        if not result.complete or result.busy is None:
            return {"busytime.reason": result.reason}
        figures = {f"busytime.{key}": result.json.get(key) for key in _FIGURES}
        return {key: value for key, value in figures.items() if value is not None}


def _timing_of(span: object) -> _Timing | None:
    return getattr(span, "_busytime", None)


class _FollowingContext:
    """Stands before OpenTelemetry's store of contexts, which tells nobody of a change."""

    def __init__(self, store: Any) -> None:
        self.store = store
        self.get_current = store.get_current

    def attach(self, new: context.Context) -> object:
        timing, outer = (_timing_of(trace.get_current_span(each)) for each in (new, None))
        before = None
        if timing is not None and timing is not outer:
            before = innermost.set(innermost.get(None))
            timing.enter(outer)
        return self.store.attach(new), before

    def detach(self, token: Any) -> None:
        token, before = token if isinstance(token, tuple) else (token, None)
        self.store.detach(token)
        if before is not None:
            innermost.reset(before)


class _Exporter(SpanExporter):
    def __init__(self, exporter: SpanExporter) -> None:
        self.exporter = exporter

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        deadline = time.monotonic() + _WAIT_PER_BATCH
        timed = [copy.copy(span) for span in spans]  # other processors share the originals
        for span in timed:
            if (timing := vars(span).pop("_busytime", None)) is not None:
                merged = {**(span.attributes or {}), **timing.attributes(deadline)}
                attributes = BoundedAttributes(attributes=merged)
                attributes.dropped, span._attributes = span.dropped_attributes, attributes
        return self.exporter.export(timed)

    def force_flush(self, timeout_millis: int = 30000) -> bool:
        return self.exporter.force_flush(timeout_millis)

    def shutdown(self) -> None:
        self.exporter.shutdown()


class SpanProcessor(BatchSpanProcessor):
    """A BatchSpanProcessor, with the same arguments. Only its own thread waits for the GPU."""

    def __init__(self, span_exporter: SpanExporter, *arguments: Any, **keywords: Any) -> None:
        super().__init__(_Exporter(span_exporter), *arguments, **keywords)
        # `on_end` is given a copy of the span.
        self._timings = weakref.WeakValueDictionary[object, _Timing]()
        if not isinstance(context._RUNTIME_CONTEXT, _FollowingContext):
            context._RUNTIME_CONTEXT = _FollowingContext(context._RUNTIME_CONTEXT)  # type: ignore[assignment]

    def on_start(self, span: Span, parent_context: context.Context | None = None) -> None:
        parent = _timing_of(trace.get_current_span(parent_context))
        timing = vars(span).setdefault("_busytime", _Timing(span.name, parent))
        self._timings[span.context.trace_id, span.context.span_id] = timing

    def on_end(self, span: ReadableSpan) -> None:
        timing = self._timings.pop((span.context.trace_id, span.context.span_id), None)
        if timing is not None:
            timing.end()
            vars(span)["_busytime"] = timing
        super().on_end(span)
