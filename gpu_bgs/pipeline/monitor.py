"""One camera, from its source to its events."""

import math
import time
from collections.abc import Callable, Hashable, Sequence

from gpu_bgs.detection.result import Detection
from gpu_bgs.errors import GpuBgsError, InputError
from gpu_bgs.events import Event
from gpu_bgs.pipeline.fingerprint import fingerprint
from gpu_bgs.pipeline.idling import Lookout
from gpu_bgs.pipeline.item import Item
from gpu_bgs.pipeline.reader import Arrival, Reader
from gpu_bgs.pipeline.settings import CameraSettings
from gpu_bgs.pipeline.sinks.base import Sink
from gpu_bgs.pipeline.state import CameraState
from gpu_bgs.pipeline.warm_up import KernelWarmUp
from gpu_bgs.subtractor import BackgroundSubtractor
from gpu_bgs.video.frames import Source

_RELEARN = 60.0
"""Seconds before its stopping place that a recording reads again, when it goes on with no saved model."""


class Monitor:
    """Turns a camera's frames into items, and writes those to its sinks. A `MonitorGroup` drives it.

    For each frame the group calls `take`, runs the subtractor together with the other cameras', and then
    calls `accept` or `refuse`, and `publish`.
    """

    def __init__(
        self,
        settings: CameraSettings,
        state: CameraState,
        subtractor: BackgroundSubtractor,
        sinks: Sequence[Sink],
        warm_up: KernelWarmUp | None,
        wake: Callable[[], None],
    ) -> None:
        self.settings, self.state, self.subtractor, self.sinks = settings, state, subtractor, sinks
        self.reader = Reader(settings, state, sinks, warm_up, wake)
        if settings.idle_interval:
            self.reader.lookout = Lookout(settings.idle_interval, subtractor, wake)
        self.latest: Item | None = None
        """The last frame that was analysed."""
        self.error: Exception | None = None
        """Why the camera is down."""
        self.sink_errors: dict[Sink, Exception] = {}
        """The sinks whose last call failed."""
        self._item: Item | None = None
        self._layout: Hashable = None
        if state.tracks and subtractor.frame_shape:
            subtractor._camera.tracker = state.tracks
        state.tracks = None
        subtractor.next_object_id = state.tracker.next_object_id
        for sink in sinks:
            sink.wake = wake

    def start(self, delay: float = 0, source: Source | None = None) -> None:
        """Begin to read after `delay` seconds. An open `source` serves as the first connection."""
        seen_until = -math.inf if self.state.live else self._resume_point()
        opened = [source] if source else []

        def connect() -> Source:
            start = math.nextafter(seen_until, math.inf)
            return opened.pop() if opened else self.settings.open(self.subtractor.backend, start)

        self.thread = self.reader.start(connect, delay=delay, seen_until=seen_until)

    @property
    def has_frame(self) -> bool:
        """Whether `take` may be called. A recording waits for its sinks; a live camera never does."""
        return self.reader.has_frame and (self.state.live or all(sink.ready for sink in self.sinks))

    def take(self) -> Arrival:
        """The next frame. Unless its `pixels` are None, the subtractor must now judge it."""
        arrival = self.reader.take()
        if arrival.pixels is None:
            self._show(arrival, None)
        return arrival

    def accept(self, arrival: Arrival, found: Detection) -> None:
        state, self._layout, self.error = self.state, arrival.layout, None
        if arrival.number <= state.number:
            return  # It was reported before the recording was resumed, and has only taught the model.
        state.number, state.time, (state.width, state.height) = arrival.number, arrival.time, arrival.size
        state.count_frame(time.monotonic() - arrival.arrived)
        self.latest = self._show(arrival, found)
        self.latest.events += state.come_up() + state.tracker.update(found, arrival.time, arrival.number)

    def refuse(self, arrival: Arrival, error: GpuBgsError) -> bool:
        """The subtractor would not take the frame. Returns whether to try again, with a new model."""
        state = self.state
        if is_new := arrival.number > state.number:
            state.time = arrival.time
        stale_model = self.subtractor.frame_shape is not None and self._layout != arrival.layout
        wrong_background = self._layout is None and self.settings.background is not None
        if isinstance(error, InputError) and stale_model and not wrong_background:
            self.subtractor.reset()
            if is_new:
                width, height = arrival.size
                self._add([*state.tracker.finish(), state.event("camera_reset", width=width, height=height)])
            return True
        self._go_down(error)
        return False

    def publish(self) -> Item | None:
        """Check the source, and write what has happened since the last call to the sinks."""
        self._check_source()
        if (lookout := self.reader.lookout) and lookout.is_waiting and not self.reader.queue:
            lookout.answer(
                self.latest.detection if self.latest else None, in_motion=self.state.tracker.in_motion
            )
        return self._flush()

    def close(self, *, finish: bool) -> Item | None:
        """Stop reading, and close the sinks. Without `finish`, another monitor can go on from `state`."""
        self.reader.stop()
        if not finish:
            self.state.tracks = self.subtractor._camera.tracker
        elif events := self.state.tracker.finish():
            self._add(events)
        item = self._flush()
        for sink in self.sinks:
            try:
                sink.close()
            except Exception as error:
                self._sink_failed(sink, error)
        return item

    def _resume_point(self) -> float:
        """The time of the last frame of a recording that the model need not see again."""
        state, source = self.state, self.settings.source
        if found := fingerprint(source, state.fingerprint):
            if found != state.fingerprint:
                state.number, state.time = 0, 0.0
            state.fingerprint = fingerprint(source)  # Of a file that has grown, more now counts.
        if not state.number:
            return -math.inf
        learned = self.subtractor._camera.progress.time
        return state.time - _RELEARN if learned is None else min(learned, state.time)

    def _show(self, arrival: Arrival, found: Detection | None) -> Item:
        item = self._add([])
        item.time, item.frame, item.detection, item.decoded = (
            arrival.time,
            arrival.number,
            found,
            arrival.frame,
        )
        return item

    def _add(self, events: list[Event]) -> Item:
        """Add events to the item that is being made, which this begins if there is none."""
        if self._item is None:
            name, state = self.settings.name, self.state
            self._item = Item(name, state.time, [], subtractor=self.subtractor, live=state.live)
        self._item.events += events
        return self._item

    def _go_down(self, error: Exception) -> None:
        self.error = error
        reason = self.settings.hide_secrets(str(error) if isinstance(error, GpuBgsError) else repr(error))
        self.subtractor.forget_objects()
        if events := self.state.go_down(reason):
            self._add(events)

    def _check_source(self) -> None:
        reader, state, timeout = self.reader, self.state, self.settings.timeout
        # The reader fills the queue before it sets these, so they are read first.
        done, error = reader.done, reader.error
        if state.finished or reader.queue:
            return
        if error:
            if error is not self.error:
                self._go_down(error)
        elif done and self.error is None:
            self._add(state.end())
        elif state.live and state.status != "down" and time.monotonic() - reader.heard > timeout:
            self._go_down(GpuBgsError(f"No usable picture for {timeout:g} s."))
        if done:
            state.finished = True
            self._add([])

    def _flush(self) -> Item | None:
        item, self._item = self._item, None
        if item is None or not (item.frame or item.events):
            return item
        unjudged = item.detection is None and not item.events
        for sink in self.sinks:
            if unjudged and not sink.every_frame:
                continue
            try:
                sink.write(item)
            except Exception as error:
                self._sink_failed(sink, error)
            else:
                self.sink_errors.pop(sink, None)
        if not self.sink_errors:
            self.state.problem = None
        return item

    def _sink_failed(self, sink: Sink, error: Exception) -> None:
        self.sink_errors.setdefault(sink, error)
        self.state.problem = self.settings.hide_secrets(f"{self.settings.name}: an output fails: {error}")
