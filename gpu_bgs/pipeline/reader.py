"""The thread that reads, decodes and reconnects one camera."""

import math
import random
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from gpu_bgs.detection.pacing import next_due
from gpu_bgs.errors import GpuBgsError
from gpu_bgs.pipeline.settings import Camera
from gpu_bgs.pipeline.state import CameraState
from gpu_bgs.pipeline.warm_up import Rehearsal
from gpu_bgs.video.frames import Frame, Source
from gpu_bgs.video.sources import open_source

LIVE_QUEUE = 16
RECORDING_QUEUE = 4
STALE_AFTER = 2.0
"""Seconds that a live frame may wait before a newer one displaces it."""
FIRST_BACKOFF, LONGEST_BACKOFF = 0.5, 8.0


@dataclass(slots=True)
class Arrival:
    """A frame with the number and time that its events get, and the monotonic time at which it came."""

    frame: Frame
    number: int
    time: float
    arrived: float


class LiveClock:
    """Unix time for a stream's frames. They keep the camera's spacing when the network bunches them."""

    _CATCH_UP = 1.01  # A camera's clock may run slow.

    def __init__(self) -> None:
        self._time = 0.0
        self._last_arrival = math.inf
        self._longest_delay = 2.0

    def place(self, interval: float, now: float) -> float:
        expected = self._time + interval * self._CATCH_UP
        self._time = expected if now - self._longest_delay < expected < now else now
        # HLS sends seconds of video at a time, so a pause that was seen once is allowed for from then on.
        self._longest_delay = max(self._longest_delay, 2 * (now - self._last_arrival))
        self._last_arrival = now
        return self._time


class Reader:
    """Fills a bounded queue. When that is full, a live source drops its oldest frame and a recording waits.

    Args:
        rehearsal: That of the worker. If its backend is a GPU, that decodes if it can.
        wake: Set whenever there is something new to take.
        skip: A recording's frames up to this number are passed over.
        start_at: The monotonic time at which to connect.
    """

    def __init__(
        self,
        camera: Camera,
        state: CameraState,
        rehearsal: Rehearsal,
        wake: threading.Event,
        skip: int,
        start_at: float,
    ):
        self.queue: deque[Arrival] = deque()
        self.failure: str | None = None
        """Why the last connection ended, until the next gives a frame."""
        self.done = False
        """A recording has no more to give."""
        self.heard = start_at
        """When the last usable frame came, or the first attempt to connect begins."""
        self._camera, self._state, self._wake, self._skip = camera, state, wake, skip
        self._rehearsal = rehearsal
        self._layout: tuple[Any, ...] | None = None
        self._number = state.number
        self._room = threading.Condition()
        self._stopped = threading.Event()
        self.thread = threading.Thread(target=self._run, name=f"camera {camera.name}", daemon=True)
        self.thread.start()

    def take(self) -> Arrival | None:
        with self._room:
            # A recording's frame waits for its successor, so that the last one is known as such.
            if len(self.queue) < (1 if self._state.live or self.done else 2):
                return None
            self._room.notify()
            return self.queue.popleft()

    def stop(self) -> None:
        """Does not wait: a frozen camera holds the thread until its timeout."""
        self._stopped.set()
        with self._room:
            self.queue.clear()
            self._room.notify()

    def _run(self) -> None:
        backoff = FIRST_BACKOFF
        if self._stopped.wait(self.heard - time.monotonic()):
            return
        while True:
            began = time.monotonic()
            self.failure = self._connect()
            self.done = not self._state.live
            self._wake.set()
            if time.monotonic() - began > 4 * LONGEST_BACKOFF:
                backoff = FIRST_BACKOFF
            # The jitter keeps cameras that one switch cut off from all coming back in the same instant.
            if self.done or self._stopped.wait(backoff * random.uniform(0.5, 1)):
                return
            backoff = min(2 * backoff, LONGEST_BACKOFF)
            self._state.reconnects += 1

    def _connect(self) -> str | None:
        """Read the source until it stops; the reason, if that is a failure."""
        camera, device = self._camera, self._rehearsal.backend
        try:
            # One decoding thread: cameras run side by side already, and more threads hold frames back.
            # A frozen stream is given up after two of the source's timeouts.
            with open_source(
                camera.source, device=device, threads=1, timeout=camera.timeout / 2, fps=camera.fps
            ) as source:
                # A camera that once answers with a still picture, as while it boots, has not become a file.
                if not self._number:
                    self._state.live = source.is_live
                self._read(source)
        except Exception as error:
            return camera.hide_secrets(str(error) if isinstance(error, GpuBgsError) else repr(error))
        return "The stream ended." if self._state.live else None

    def _read(self, source: Source) -> None:
        state, clock = self._state, LiveClock()
        previous, period, due = 0.0, 1 / source.fps, -math.inf
        passed, passed_at = 0.0, 0.0
        for count, frame in enumerate(source):
            if self._stopped.is_set():
                return
            interval, previous = frame.time - previous, frame.time
            if count and state.live:
                period += (interval - period) / min(count, 50)
            state.fps, state.decoder = 1 / period, source.decoder
            self._number = self._number + 1 if state.live else frame.number
            moment = clock.place(interval, time.time()) if state.live else frame.time
            if frame.corrupt:
                state.corrupt += 1
                continue
            self.heard = time.monotonic()
            # Here and not in the detector, so that a skipped frame is neither converted nor queued.
            if (then := next_due(frame.time, due, self._camera.options.max_fps)) is None:
                continue
            due, arrival = then, Arrival(frame, self._number, moment, self.heard)
            if state.live:
                # A burst, as on connecting or from HLS, is let in at twice its own pace and not dropped.
                self._put(arrival, LIVE_QUEUE, passed_at + min(frame.time - passed, 1) / 2 - self.heard)
                passed, passed_at = frame.time, time.monotonic()
            elif frame.number > self._skip:
                self._put(arrival, RECORDING_QUEUE, None)

    def _put(self, arrival: Arrival, limit: int, patience: float | None) -> None:
        """Wait for room, for `patience` seconds if that is given, and then make room."""
        image = arrival.frame.image  # Converted here, beside the other cameras, and not by the worker.
        if self._layout != (image.shape, image.dtype):
            self._layout = image.shape, image.dtype
            with suppress(GpuBgsError, MemoryError):  # The worker meets the same error, and reports it.
                self._rehearsal.run(self._camera.options, image)
        queue = self.queue
        with self._room:
            self._room.wait_for(lambda: len(queue) < limit, patience)
            if self._stopped.is_set():
                return
            stale = arrival.arrived - STALE_AFTER
            while patience is not None and queue and (len(queue) >= limit or queue[0].arrived < stale):
                queue.popleft()
                self._state.dropped += 1
            self.failure = None
            queue.append(arrival)
        self._wake.set()
