"""A site as Prometheus metrics, read from its cameras' states at each scrape."""

import itertools
from collections.abc import Iterator
from typing import get_args

from prometheus_client import CollectorRegistry
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from gpu_bgs.pipeline.state import LATENCY_BOUNDS, Status
from gpu_bgs.serve.delivery import Delivery
from gpu_bgs.serve.site import Site
from gpu_bgs.serve.web.process_metrics import FamilyCollector

_COUNTERS = {
    "frames": ("gpu_bgs_frames", "Frames analysed."),
    "dropped": ("gpu_bgs_dropped_frames", "Live frames dropped because the server was behind."),
    "corrupt": ("gpu_bgs_corrupt_frames", "Frames skipped because they were damaged."),
    "reconnects": ("gpu_bgs_reconnects", "Attempts to connect again."),
}
_OF_RECEIVERS: dict[str, tuple[type[CounterMetricFamily | GaugeMetricFamily], str, str]] = {
    "is_up": (GaugeMetricFamily, "gpu_bgs_receiver_up", "1 unless the receiver fails or is slow."),
    "waiting": (GaugeMetricFamily, "gpu_bgs_delivery_backlog", "Events that wait for the receiver."),
    "delivered": (CounterMetricFamily, "gpu_bgs_delivered_events", "Events that the receiver confirmed."),
    "failures": (CounterMetricFamily, "gpu_bgs_delivery_failures", "Attempts that failed."),
    "lost": (CounterMetricFamily, "gpu_bgs_undelivered_events", "Events that were given up."),
}


def registry_for(site: Site) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_SiteCollector(site))
    registry.register(FamilyCollector(lambda: site.pool.processes))
    return registry


class _SiteCollector(Collector):
    def __init__(self, site: Site) -> None:
        self._site = site

    def collect(self) -> Iterator[Metric]:
        site = self._site
        states = {name: camera.state for name, camera in site.cameras.items()}
        for attribute, (metric, meaning) in _COUNTERS.items():
            counter = CounterMetricFamily(metric, meaning, labels=["camera"])
            for name, state in states.items():
                counter.add_metric([name], getattr(state, attribute))
            yield counter

        status = GaugeMetricFamily(
            "gpu_bgs_camera_state", "1 for the camera's state.", labels=["camera", "state"]
        )
        motion = GaugeMetricFamily("gpu_bgs_motion", "1 during a motion event.", labels=["camera"])
        latency = HistogramMetricFamily(
            "gpu_bgs_latency_seconds", "From a decoded frame to its result.", labels=["camera"]
        )
        bounds = [*map(str, LATENCY_BOUNDS), "+Inf"]
        for name, state in states.items():
            for kind in get_args(Status):
                status.add_metric([name, kind], state.status == kind)
            motion.add_metric([name], state.tracker.in_motion)
            buckets = list(zip(bounds, itertools.accumulate(state.latency_counts), strict=True))
            latency.add_metric([name], buckets, state.latency_sum)
        yield from (status, motion, latency)

        lost = site.journal.file.lost if site.journal.file else 0
        yield CounterMetricFamily("gpu_bgs_lost_events", "Events that a full disk kept out of the log.", lost)
        yield GaugeMetricFamily("gpu_bgs_workers", "Workers that are running.", len(site.drivers))
        yield GaugeMetricFamily("gpu_bgs_problems", "Problems that /healthz lists.", len(site.problems()))
        yield from _delivery_metrics(site.delivery)


def _delivery_metrics(delivery: Delivery) -> Iterator[Metric]:
    for attribute, (family, metric, meaning) in _OF_RECEIVERS.items():
        samples = family(metric, meaning, labels=["receiver"])
        for sender in delivery.senders:
            samples.add_metric([sender.receiver.name], getattr(sender, attribute))
        yield samples
    lost = delivery.history.lost
    yield CounterMetricFamily("gpu_bgs_history_lost_events", "Events that a full disk kept out of it.", lost)
    if media := delivery.media:
        yield GaugeMetricFamily("gpu_bgs_media_bytes", "Size of the snapshots and clips.", media.files.size)
        yield CounterMetricFamily(
            "gpu_bgs_media_failures", "Files that could not be written.", media.failures
        )
