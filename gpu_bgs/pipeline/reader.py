"""The thread that reads, decodes and reconnects one camera."""

import math
import random
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from gpu_bgs.detection.pacing import next_due
from gpu_bgs.errors import GpuBgsError
from gpu_bgs.pipeline.clock import LiveClock
from gpu_bgs.pipeline.idling import Lookout
from gpu_bgs.pipeline.settings import CameraSettings
from gpu_bgs.pipeline.sinks.base import Sink
from gpu_bgs.pipeline.state import CameraState
from gpu_bgs.pipeline.warm_up import KernelWarmUp
from gpu_bgs.video.frames import Frame, Source

LIVE_QUEUE = 16
RECORDING_QUEUE = 4
_BURST_QUEUE = 2
"""From this many frames on, a burst is slowed. A decoder never frees the buffers that it once had in use."""
STALE_AFTER = 2.0
"""Seconds that a live frame may wait before a newer one displaces it."""
FIRST_BACKOFF, LONGEST_BACKOFF = 0.5, 8.0


@dataclass(slots=True)
class Arrival:
    """A frame in a reader's queue, with the number and time that its events get."""

    frame: Frame
    number: int
    time: float
    arrived: float
    """The monotonic time at which it was decoded."""
    pixels: Any = None
    """What the detector takes. None for a frame that is damaged or that `max_fps` skips."""
    layout: Hashable = None
    """Equal for frames that one model can take."""
    size: tuple[int, int] = (0, 0)
    """Width and height."""


def _for_detector(arrival: Arrival) -> None:
    """Fill in the pixels. Any conversion happens here, in each camera's own thread."""
    pixels = arrival.frame.pixels
    shape = pixels.shape
    arrival.pixels, arrival.layout, arrival.size = pixels, (shape, pixels.dtype), shape[1::-1]


class Reader:
    """Fills a bounded queue. When that is full, a live source drops its oldest frame and a recording waits.

    Args:
        sinks: They are told of each connection, and may ask for frames that are not analysed.
        wake: Called whenever there is something new to take.
    """

    def __init__(
        self,
        settings: CameraSettings,
        state: CameraState,
        sinks: Sequence[Sink],
        warm_up: KernelWarmUp | None,
        wake: Callable[[], None],
    ) -> None:
        self.queue: deque[Arrival] = deque()
        self.error: Exception | None = None
        """What ended the last connection, until the next gives a frame."""
        self.done = False
        """A recording has no more to give."""
        self.lookout: Lookout | None = None
        """Set before `start`, it lets sources be idle."""
        self._heard = math.inf
        self._source: Source | None = None
        self._settings, self._state, self._sinks = settings, state, sinks
        self._warm_up, self._wake = warm_up, wake
        self._layout: Hashable = None
        self._number = state.number
        self._room = threading.Condition()
        self._stopped = threading.Event()

    def start(self, connect: Callable[[], Source], *, delay: float, seen_until: float) -> threading.Thread:
        """Begin after `delay` seconds. A recording's frames up to the time `seen_until` were read before."""
        self._heard = time.monotonic() + delay
        name, arguments = f"camera {self._settings.name}", (connect, delay, seen_until)
        thread = threading.Thread(target=self._run, args=arguments, name=name, daemon=True)
        thread.start()
        return thread

    @property
    def heard(self) -> float:
        """The monotonic time of the last usable frame or idle packet, or of the first attempt to connect."""
        source = self._source
        return max(self._heard, source.rested) if source else self._heard

    @property
    def has_frame(self) -> bool:
        # A recording's frame waits for the next, so that the last one can carry the closing events.
        is_last = self.done or (self.lookout and self.lookout.is_waiting)
        return len(self.queue) >= (1 if self._state.live or is_last else 2)

    def take(self) -> Arrival:
        with self._room:
            self._room.notify()
            return self.queue.popleft()

    def stop(self) -> None:
        """Does not wait: a frozen camera holds the thread until its timeout."""
        self._stopped.set()
        if self.lookout:
            self.lookout.stop()
        with self._room:
            self.queue.clear()
            self._room.notify()

    def _run(self, connect: Callable[[], Source], delay: float, seen_until: float) -> None:
        state, backoff = self._state, FIRST_BACKOFF
        while not self._stopped.wait(delay):
            state.reconnects += self.error is not None
            heard = self.heard
            try:
                with connect() as source:
                    # A camera that once answers with a still picture, as while it boots, is no file.
                    if not (state.live and self._number):
                        state.live = source.is_live
                    for sink in self._sinks:
                        sink.connected(source)
                    self._read(source, seen_until)
                self.error = GpuBgsError("The stream ended.") if state.live else None
            except Exception as error:
                self.error = error.with_traceback(None)  # The traceback would hold the decoder's memory.
            self._heard, self._source = self.heard, None
            self.done = not state.live
            self._wake()
            if self.done:
                return
            if self.heard != heard:  # Only attempts that bring no picture lengthen the wait.
                backoff = FIRST_BACKOFF
            # The jitter keeps cameras that one switch cut off from all coming back in the same instant.
            delay, backoff = backoff * random.uniform(0.5, 1), min(2 * backoff, LONGEST_BACKOFF)

    def _read(self, source: Source, seen_until: float) -> None:
        state, clock, max_fps = self._state, LiveClock(), self._settings.options.max_fps
        every_frame = any(sink.every_frame for sink in self._sinks)
        self._source = source
        if self.lookout and not every_frame:
            source.idle = self.lookout.idle
        previous, period, count = 0.0, 1 / source.fps, 0
        due = -math.inf if state.live else next_due(seen_until, -math.inf, max_fps) or -math.inf
        queued, queued_at = 0.0, 0.0
        for frame in source:
            if self._stopped.is_set():
                return
            now, interval, previous = time.monotonic(), frame.time - previous, frame.time
            passed = frame.number - count  # More than one where frames were idled through.
            if count and state.live:
                period += (interval / passed - period) / min(count, 50)
            count = frame.number
            state.fps, state.decoder = 1 / period, source.decoder
            self._number = self._number + passed if state.live else frame.number
            moment = clock.place(interval, time.time(), late=frame.late) if state.live else frame.time
            if self.lookout:
                self.lookout.time_offset = moment - frame.source_time
            arrival = Arrival(frame, self._number, moment, now)
            if frame.corrupt:
                state.corrupt += 1
            else:
                self._heard = now
                if (then := next_due(frame.time, due, max_fps)) is not None:
                    due = then
                    self._prepare(arrival)
            if arrival.pixels is not None or every_frame:
                # A burst, as on connecting or from HLS, is let in at twice its own pace and not dropped.
                patience = queued_at + min(frame.time - queued, 1) / 2 - now
                self._put(arrival, patience if state.live and not frame.late else None)
                queued, queued_at = frame.time, time.monotonic()

    def _prepare(self, arrival: Arrival) -> None:
        _for_detector(arrival)
        if self._warm_up and self._layout != arrival.layout:
            self._layout = arrival.layout
            self._warm_up.run(self._settings.options, arrival.pixels, arrival.layout)

    def _put(self, arrival: Arrival, patience: float | None) -> None:
        """Wait for room. A live camera waits only `patience` seconds, and then drops its oldest frames."""
        queue, limit = self.queue, RECORDING_QUEUE if patience is None else LIVE_QUEUE
        with self._room:
            roomy = limit if patience is None else _BURST_QUEUE
            if len(queue) >= roomy:
                self._room.wait_for(lambda: len(queue) < roomy, patience)
            if self._stopped.is_set():
                return
            stale = arrival.arrived - STALE_AFTER
            while patience is not None and queue and (len(queue) >= limit or queue[0].arrived < stale):
                queue.popleft()
                self._state.dropped += 1
            if arrival.pixels is not None:
                self.error = None
            queue.append(arrival)
        self._wake()
