"""Some of a site's cameras on one device: the same in a thread, in a process and on a cluster."""

import io
import logging
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from gpu_bgs.errors import GpuBgsError
from gpu_bgs.events import Event
from gpu_bgs.options import Options
from gpu_bgs.pipeline.group import MonitorGroup
from gpu_bgs.pipeline.item import Item
from gpu_bgs.pipeline.monitor import Monitor
from gpu_bgs.pipeline.settings import CameraSettings
from gpu_bgs.pipeline.sinks.base import Sink
from gpu_bgs.pipeline.state import CameraState
from gpu_bgs.pipeline.warm_up import KernelWarmUp
from gpu_bgs.serve.outputs import camera_sinks
from gpu_bgs.serve.preview import Preview, make_preview

log = logging.getLogger(__name__)


@dataclass
class Results:
    """What a worker has for the server."""

    items: list[Item] = field(default_factory=list)
    """Empty from a worker in another process: frames stay where they were decoded."""
    events: list[Event] = field(default_factory=list)
    states: dict[str, CameraState] = field(default_factory=dict)
    """At least each camera that has an event, or has finished."""
    parcels: list[Any] = field(default_factory=list)
    """From the cameras' sinks to the site's."""


class Checkpoint(NamedTuple):
    """A camera at one moment. There is no model before its first frame."""

    results: Results
    """With the camera's state."""
    model: bytes | None


class WorkerLostError(GpuBgsError):
    """A worker in another process has died or fallen silent."""

    def __init__(self, message: str, *, grace: float = 0) -> None:
        super().__init__(message)
        self.grace = grace
        """Seconds after which it has certainly let go of its cameras."""


class WorkerLike(Protocol):
    """A `Worker`, or the proxy of one in another process."""

    name: str

    def add(self, settings: CameraSettings, state: CameraState, models: list[bytes]) -> list[str]: ...
    def remove(self, name: str, finish: bool) -> Checkpoint: ...
    def checkpoint(self, name: str) -> Checkpoint: ...
    def step(self, wait: float) -> Results: ...
    def preview(self, name: str, side: int, marked: bool) -> Preview | None: ...
    def close(self) -> None: ...


class Worker:
    """Runs its cameras as one `MonitorGroup`. It writes no file and knows no other worker.

    Args:
        more_sinks: A camera's sinks beside those of its settings.
    """

    def __init__(
        self,
        backend: str,
        threads: int | None,
        more_sinks: Callable[[CameraSettings], list[Sink]] = lambda settings: [],
    ) -> None:
        self._group = MonitorGroup(backend, threads, warm_up=True)
        self.name = self._group.backend
        self._more_sinks = more_sinks
        self._parcels: deque[Any] = deque()
        self._logged_problems: dict[str, str | None] = {}
        # The usual kernels are compiled now, before any camera's timeout runs.
        KernelWarmUp(self.name, threads).run(Options(), np.zeros((64, 64, 3), np.uint8), None)

    def add(self, settings: CameraSettings, state: CameraState, models: list[bytes]) -> list[str]:
        """Start a camera from the first of `models` that fits, if any. Returns why those before did not."""
        refusals = []
        for model in (*models, None):
            try:
                subtractor = self._group.make_subtractor(settings, model)
                break
            except (GpuBgsError, MemoryError) as error:
                refusals.append(str(error))
        sinks = camera_sinks(settings, self._parcels.append) + self._more_sinks(settings)
        self._group.add(settings, state, sinks, subtractor)
        return refusals

    def remove(self, name: str, finish: bool) -> Checkpoint:
        """Without `finish` the camera's open events stay open, for the next worker."""
        monitor = self._group.monitors[name]
        last = self._group.remove(name, finish=finish)
        return self._checkpoint(monitor, last.events if last else [])

    def checkpoint(self, name: str) -> Checkpoint:
        return self._checkpoint(self._group.monitors[name], [])

    def states(self) -> dict[str, CameraState]:
        return {name: monitor.state for name, monitor in self._group.monitors.items()}

    def step(self, wait: float) -> Results:
        """Analyse one frame of each camera that has one, waiting up to `wait` seconds for the first."""
        results = Results()
        for item in self._group.step(wait):
            state = self._group.monitors[item.camera].state
            if item.events or item.detection:
                results.items.append(item)
                results.events += item.events
            if item.events or state.finished:
                results.states[item.camera] = state
            if state.problem and state.problem != self._logged_problems.get(item.camera):
                self._logged_problems[item.camera] = state.problem
                log.error("%s", state.problem)
            if state.finished and state.status == "ended":
                log.info("%s has ended, at frame %d.", item.camera, state.number)
        results.parcels = self._take_parcels()
        return results

    def preview(self, name: str, side: int, marked: bool) -> Preview | None:
        monitor = self._group.monitors.get(name)
        return make_preview(monitor.latest, side, marked) if monitor else None

    def close(self) -> None:
        self._group.close()

    def _checkpoint(self, monitor: Monitor, events: list[Event]) -> Checkpoint:
        results = Results([], events, {monitor.settings.name: monitor.state}, self._take_parcels())
        if monitor.subtractor.frame_shape is None:
            return Checkpoint(results, None)
        monitor.subtractor.save(file := io.BytesIO())
        return Checkpoint(results, file.getvalue())

    def _take_parcels(self) -> list[Any]:
        return [self._parcels.popleft() for _ in range(len(self._parcels))]
