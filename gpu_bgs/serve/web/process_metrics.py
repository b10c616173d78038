"""Prometheus's usual `process_*` metrics, for the server and its worker processes together."""

import os
from collections.abc import Callable, Iterable, Iterator

from prometheus_client import ProcessCollector
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

_ADDED = ("process_cpu_seconds", "process_resident_memory_bytes", "process_virtual_memory_bytes")


class FamilyCollector(Collector):
    """CPU time and memory are sums. Open files, whose limit is for each process, are the server's."""

    def __init__(self, children: Callable[[], Iterable[int]]) -> None:
        self._children = children

    def collect(self) -> Iterator[Metric]:
        times = os.times()
        # Workers that have ended still count, or the counter would seem to have been reset.
        added = dict.fromkeys(_ADDED, 0.0) | {_ADDED[0]: times.children_user + times.children_system}
        for child in self._children():
            for metric in ProcessCollector(pid=child.__int__, registry=None).collect():
                if metric.name in added:
                    added[metric.name] += metric.samples[0].value
        for metric in ProcessCollector(registry=None).collect():
            (sample,) = metric.samples
            metric.samples = [sample._replace(value=sample.value + added.get(metric.name, 0))]
            yield metric
