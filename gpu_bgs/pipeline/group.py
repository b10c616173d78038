"""The cameras that one thread analyses together."""

import contextlib
import io
import queue
import threading
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from gpu_bgs.backends import get_backend
from gpu_bgs.errors import GpuBgsError
from gpu_bgs.group import CameraGroup
from gpu_bgs.pipeline.item import Item
from gpu_bgs.pipeline.monitor import Monitor
from gpu_bgs.pipeline.settings import CameraSettings
from gpu_bgs.pipeline.sinks.base import Sink
from gpu_bgs.pipeline.state import CameraState
from gpu_bgs.pipeline.warm_up import KernelWarmUp
from gpu_bgs.subtractor import BackgroundSubtractor
from gpu_bgs.video.frames import Source

CONNECT_SPACING = 0.05
"""Seconds between cameras that start together. Each begins with a burst, and all at once would be dropped."""
_CHECK_ALL_EVERY = 0.25
"""A silent camera wakes nobody, so this often every monitor looks at its timeout."""
_READERS_END_WITHIN = 1.5


class MonitorGroup:
    """Monitors whose frames go through the kernels in one batch. Use it from one thread at a time.

    `gpu-bgs detect` has a group for each source, and a server has one in each worker.

    Args:
        warm_up: Compile kernels in the readers' threads. It keeps one camera from holding up the others.
    """

    def __init__(self, backend: str, threads: int | None, *, warm_up: bool = False) -> None:
        self.monitors: dict[str, Monitor] = {}
        self._models = CameraGroup(backend=backend, threads=threads)
        self.backend, self._threads = self._models.backend, threads
        self._device = get_backend(self.backend, threads)
        self._warm_up = KernelWarmUp(self.backend, threads) if warm_up else None
        self._woken: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._with_frames: list[str] = []
        self._leaving: list[threading.Thread] = []
        self._check_all_at = self._last_start = 0.0

    def add(
        self,
        settings: CameraSettings,
        state: CameraState,
        sinks: Sequence[Sink],
        subtractor: BackgroundSubtractor,
        source: Source | None = None,
    ) -> Monitor:
        """Start a camera, with a subtractor from `make_subtractor`, and perhaps a source that is open."""
        name, now = settings.name, time.monotonic()
        self._models.add(name, subtractor)
        monitor = Monitor(settings, state, subtractor, sinks, self._warm_up, partial(self._woken.put, name))
        self._last_start = max(now, self._last_start + CONNECT_SPACING * state.live)
        monitor.start(self._last_start - now, source)
        self.monitors[name] = monitor
        return monitor

    def make_subtractor(self, settings: CameraSettings, model: bytes | None = None) -> BackgroundSubtractor:
        """A new subtractor, or one from a saved model."""
        options: dict[str, Any] = settings.options.as_dict()
        # The reader has applied `max_fps`.
        options |= {"max_fps": None, "backend": self.backend, "threads": self._threads}
        if model is None:
            return BackgroundSubtractor(background=settings.background, **options)
        return BackgroundSubtractor.load(io.BytesIO(model), **options)

    def remove(self, name: str, *, finish: bool) -> Item | None:
        """Stop a camera. With `finish` its open events end, and the item has their ends."""
        monitor = self.monitors.pop(name)
        self._models.remove(name)
        self._leaving = [thread for thread in self._leaving if thread.is_alive()] + [monitor.thread]
        return monitor.close(finish=finish)

    def step(self, wait: float) -> list[Item]:
        """Analyse one frame of each camera that has one, waiting up to `wait` seconds for the first.

        An item with neither a frame nor events means that a recording has finished.
        """
        self._device.adopt_thread()
        monitors = self._wait(wait)
        # Recordings can wait, so they do while a live camera is behind.
        behind = any(monitor.state.live and len(monitor.reader.queue) > 1 for monitor in monitors)
        self._device.spare_cores(not behind and all(monitor.state.live for monitor in monitors))
        self._analyse([each for each in monitors if (each.state.live or not behind) and each.has_frame])
        items = [item for monitor in monitors if (item := monitor.publish())]
        self._with_frames = [monitor.settings.name for monitor in monitors if monitor.has_frame]
        self._device.spare_cores(False)
        return items

    def close(self) -> None:
        for name in list(self.monitors):
            self.remove(name, finish=False)
        deadline = time.monotonic() + _READERS_END_WITHIN
        for thread in self._leaving:
            thread.join(max(deadline - time.monotonic(), 0))

    def _wait(self, wait: float) -> list[Monitor]:
        """The monitors that may have something to do. Its cost does not grow with the idle ones."""
        names = self._with_frames
        if not names:
            with contextlib.suppress(queue.Empty):
                names.append(self._woken.get(timeout=wait))
        while not self._woken.empty():
            names.append(self._woken.get())
        if (now := time.monotonic()) >= self._check_all_at:
            self._check_all_at = now + _CHECK_ALL_EVERY
            names += self.monitors
        return [self.monitors[name] for name in dict.fromkeys(names) if name in self.monitors]

    def _analyse(self, monitors: list[Monitor]) -> None:
        """A camera whose frame is refused is reset or reported down, and the others go on without it."""
        arrivals = {
            monitor.settings.name: arrival
            for monitor in monitors
            if (arrival := monitor.take()).pixels is not None
        }
        while arrivals:
            frames = {name: arrival.pixels for name, arrival in arrivals.items()}
            times = {name: arrival.time for name, arrival in arrivals.items()}
            try:
                detections = self._models.detect(frames, times=times)
            except GpuBgsError as error:
                if error.camera is None:
                    raise
                if not self.monitors[error.camera].refuse(arrivals[error.camera], error):
                    del arrivals[error.camera]
            else:
                for name, found in detections.items():
                    self.monitors[name].accept(arrivals[name], found)
                return
