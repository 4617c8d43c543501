"""busytime's metrics, for a program that already serves those of prometheus_client.

prometheus_client.REGISTRY.register(busytime.prometheus.Collector())
"""

from collections.abc import Iterable

from prometheus_client import Metric, registry
from prometheus_client.parser import text_string_to_metric_families

from . import _native


class Collector(registry.Collector):
    """The metrics of a .prom file, counted from now on. A scrape never waits for the GPU."""

    def __init__(self) -> None:
        self._interval = _native.open_interval()
        self._totals = _native.open_metrics()

    def collect(self) -> Iterable[Metric]:
        text = _native.add_metrics(self._totals, _native.next_interval(self._interval))
        return text_string_to_metric_families(text)
