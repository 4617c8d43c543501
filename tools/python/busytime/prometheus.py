"""busytime's metrics, for a program that already serves those of prometheus_client.

prometheus_client.REGISTRY.register(busytime.prometheus.Collector())
"""

import os
from collections.abc import Iterable

from prometheus_client import Metric, registry
from prometheus_client.parser import text_string_to_metric_families

from . import _native


class Collector(registry.Collector):
    """The metrics of a .prom file, counted from now on. A scrape never waits for the GPU."""

    def __init__(self) -> None:
        self._interval = _native.open_interval()
        self._totals = _native.open_metrics()
        self._process = os.getpid()

    def collect(self) -> Iterable[Metric]:
        if self._process != os.getpid():  # a forked worker counts only its own work
            self._totals, self._process = _native.open_metrics(), os.getpid()
        text = _native.add_metrics(self._totals, _native.next_interval(self._interval))
        return text_string_to_metric_families(text)
