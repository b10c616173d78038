"""The cameras of one GPU, or of one share of the CPU: the same on one machine and in a cluster."""

import io
import logging
import threading
import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import cv2
import numpy as np

from gpu_bgs.backends import get_backend, to_host
from gpu_bgs.detection.result import Detection
from gpu_bgs.errors import GpuBgsError, InputError
from gpu_bgs.events import Event
from gpu_bgs.group import CameraGroup
from gpu_bgs.options import Options
from gpu_bgs.pipeline.item import Item
from gpu_bgs.pipeline.overlay import draw_overlay
from gpu_bgs.pipeline.reader import Arrival, Reader
from gpu_bgs.pipeline.settings import Camera
from gpu_bgs.pipeline.state import CameraState
from gpu_bgs.pipeline.warm_up import Rehearsal
from gpu_bgs.subtractor import BackgroundSubtractor

log = logging.getLogger(__name__)

PICTURE_WIDTH = 640
CONNECT_SPACING = 0.05
"""Seconds between cameras that start together. Each begins with a burst, and all at once would be dropped."""


class Snapshot(NamedTuple):
    """A camera's state and saved model at one moment. There is no model before the first frame."""

    state: CameraState
    model: bytes | None
    learned: int
    """The number of the last frame that the model has seen."""


@dataclass
class Report:
    """One step's results. `states` has at least every camera with an event."""

    items: list[Item] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    states: dict[str, CameraState] = field(default_factory=dict)


class WorkerLostError(GpuBgsError):
    """A worker in another process has died or fallen silent."""

    def __init__(self, message: str, *, grace: float) -> None:
        super().__init__(message)
        self.grace = grace
        """Seconds after which it has certainly let go of its cameras."""


class WorkerLike(Protocol):
    """A `Worker`, or a stand-in for one in another process."""

    name: str

    def add(self, camera: Camera, state: CameraState, model: bytes | None, learned: int) -> str | None: ...
    def remove(self, name: str) -> Snapshot: ...
    def snapshot(self, name: str) -> Snapshot: ...
    def step(self, wait: float) -> Report: ...
    def picture(self, name: str) -> bytes | None: ...
    def close(self) -> None: ...


@dataclass
class _Feed:
    camera: Camera
    state: CameraState
    reader: Reader
    learned: int
    layout: tuple[Any, ...] | None = None
    latest: Item | None = None


class Worker:
    """Reads its cameras and runs them as one `CameraGroup`. It writes nothing and knows no other worker.

    `picture` may be called from any thread, the other methods from one at a time.
    """

    def __init__(self, backend: str, threads: int | None) -> None:
        self.name = get_backend(backend, threads).name
        self._threads = threads
        self._group = CameraGroup(backend=self.name, threads=threads)
        self._feeds: dict[str, _Feed] = {}
        self._leaving: list[threading.Thread] = []
        self._wake = threading.Event()
        self._last_start = 0.0
        self._rehearsal = Rehearsal(self.name, threads)
        # The usual kernels are compiled now, before any camera's timeout runs.
        self._rehearsal.run(Options(), np.zeros((64, 64, 3), np.uint8))

    def add(self, camera: Camera, state: CameraState, model: bytes | None, learned: int) -> str | None:
        """Start a camera from `model`, or with a new one; if `model` could not be used, returns why.

        A recording goes on after frame `learned`. Frames up to `state.number` were reported before, so they
        only teach the model.
        """
        options = camera.options.as_dict() | {"max_fps": None}  # The reader skips frames.
        subtractor, refusal = None, None
        if model is not None:
            try:
                subtractor = BackgroundSubtractor.load(
                    io.BytesIO(model), backend=self.name, threads=self._threads, **options
                )
            except (GpuBgsError, MemoryError) as error:
                refusal = str(error)
        if subtractor is None:
            self._group.add(camera.name, **options)
        else:
            self._group.add(camera.name, subtractor)
        self._last_start = max(time.monotonic(), self._last_start + CONNECT_SPACING * state.live)
        reader = Reader(camera, state, self._rehearsal, self._wake, learned, self._last_start)
        self._feeds[camera.name] = _Feed(camera, state, reader, learned)
        return refusal

    def remove(self, name: str) -> Snapshot:
        reader = self._feeds[name].reader
        reader.stop()
        self._leaving = [thread for thread in self._leaving if thread.is_alive()] + [reader.thread]
        snapshot = self.snapshot(name)
        del self._feeds[name]
        self._group.remove(name)
        return snapshot

    def snapshot(self, name: str) -> Snapshot:
        feed = self._feeds[name]
        if self._group[name].frame_shape is None:
            return Snapshot(feed.state, None, feed.learned)
        file = io.BytesIO()
        self._group[name].save(file)
        return Snapshot(feed.state, file.getvalue(), feed.learned)

    def states(self) -> dict[str, CameraState]:
        return {name: feed.state for name, feed in self._feeds.items()}

    def step(self, wait: float) -> Report:
        """Analyse one frame of each camera that has one, waiting up to `wait` seconds for the first."""
        self._wake.wait(wait)
        self._wake.clear()
        arrivals = self._take()
        items = {
            name: Item(name, came.time, [], came.number, device=self.name) for name, came in arrivals.items()
        }
        for name, found in self._detect(arrivals, items).items():
            self._account(self._feeds[name], arrivals[name], found, items[name])

        report = Report()
        for name, feed in self._feeds.items():
            state, was_finished = feed.state, feed.state.finished
            if events := self._check_source(feed):
                items.setdefault(name, Item(name, state.time, [])).events.extend(events)
            item = items.get(name)
            if item and (item.events or item.detection):
                report.items.append(item)
                report.events += item.events
            if (item and item.events) or state.finished != was_finished:
                report.states[name] = state
        return report

    def picture(self, name: str) -> bytes | None:
        """The camera's latest frame with its overlay, as a small JPEG."""
        feed = self._feeds.get(name)
        item = feed.latest if feed else None
        if item is None or item.detection is None:
            return None
        image, mask = to_host(item.decoded), to_host(item.detection.mask)
        scale = min(PICTURE_WIDTH / max(mask.shape), 1)
        size = [max(round(side * scale), 1) for side in mask.shape[::-1]]
        overlay = draw_overlay(
            cv2.resize(image, size),
            np.asarray(cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST), np.uint8),
            item.boxes * scale,
            light_changed=item.detection.light_changed,
        )
        return cv2.imencode(".jpg", overlay, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()

    def close(self) -> None:
        for feed in self._feeds.values():
            feed.reader.stop()
            self._leaving.append(feed.reader.thread)
        self._feeds = {}
        deadline = time.monotonic() + 1.5
        for thread in self._leaving:
            thread.join(max(deadline - time.monotonic(), 0))

    def _take(self) -> dict[str, Arrival]:
        """The next frame of each camera. Recordings can wait, so they do while a live camera is behind."""
        waiting = {name: feed for name, feed in self._feeds.items() if feed.reader.queue}
        behind = any(feed.state.live and len(feed.reader.queue) > 1 for feed in waiting.values())
        arrivals = {}
        for name, feed in waiting.items():
            if (feed.state.live or not behind) and (arrival := feed.reader.take()):
                arrivals[name] = arrival
        if arrivals and any(feed.reader.queue for feed in waiting.values()):
            self._wake.set()
        return arrivals

    def _detect(self, arrivals: dict[str, Arrival], items: dict[str, Item]) -> dict[str, Detection]:
        """A camera that the group refuses is reset or reported down, and the others go on without it."""
        frames = {name: arrival.frame.image for name, arrival in arrivals.items()}
        while frames:
            try:
                return self._group.detect(frames, times={name: arrivals[name].time for name in frames})
            except GpuBgsError as error:
                if (name := error.camera) is None:
                    raise
                feed, image, subtractor = self._feeds[name], frames[name], self._group[name]
                state = feed.state
                changed = subtractor.frame_shape is not None and feed.layout != (image.shape, image.dtype)
                state.time = arrivals[name].time
                if changed and isinstance(error, InputError):
                    subtractor.reset()
                    reset = state.event("camera_reset", width=image.shape[1], height=image.shape[0])
                    items[name].events += [*state.tracker.finish(), reset]
                else:
                    del frames[name]
                    items[name].events += state.go_down(str(error))
                    items[name].frame = None
        return {}

    def _account(self, feed: _Feed, arrival: Arrival, found: Detection, item: Item) -> None:
        state, image = feed.state, arrival.frame.image
        feed.learned, feed.layout = arrival.number, (image.shape, image.dtype)
        if arrival.number <= state.number:
            return
        state.number, state.time = arrival.number, arrival.time
        state.height, state.width = image.shape[:2]
        state.count_frame(time.monotonic() - arrival.arrived)
        item.events += state.come_up() + state.tracker.update(found, arrival.time, arrival.number)
        item.detection, item.decoded = found, image
        feed.latest = item

    def _check_source(self, feed: _Feed) -> list[Event]:
        """The events of a source that has failed, frozen or ended."""
        reader, state = feed.reader, feed.state
        done, failure = reader.done, reader.failure  # Read before the queue, which fills first.
        if reader.queue or state.finished:
            return []
        state.finished = done
        if failure:
            return state.go_down(failure)
        if done and state.status != "down":
            state.status = "ended"
            log.info("%s has ended, at frame %d.", feed.camera.name, state.number)
            return state.tracker.finish()
        if state.live and state.status != "down" and time.monotonic() - reader.heard > feed.camera.timeout:
            return state.go_down(f"No usable picture for {feed.camera.timeout:g} s.")
        return []
