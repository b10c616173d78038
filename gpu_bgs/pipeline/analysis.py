"""Running the detector over a recording, with decoding, detection and the caller's work side by side."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpu_bgs.backends import to_host
from gpu_bgs.backends.images import fills_range
from gpu_bgs.detection.result import Detection
from gpu_bgs.errors import InputError
from gpu_bgs.events import Event, EventTracker, make_event
from gpu_bgs.options import Options
from gpu_bgs.subtractor import BackgroundSubtractor
from gpu_bgs.video.frames import Frame, Source
from gpu_bgs.video.read_ahead import read_ahead

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Step:
    """Events, and the frame that brought them, if one did. A damaged frame has no `detection`."""

    events: list[Event]
    frame: Frame | None = None
    detection: Detection | None = None
    options: Options | None = None
    """Those that the frame was judged with."""


@contextmanager
def analyse(
    source: Source, make_subtractor: Callable[..., BackgroundSubtractor], stopped: Callable[[], bool]
) -> Iterator[Iterator[Step]]:
    """A step for each frame until the source ends or `stopped()`, and a last one that ends any motion.

    `make_subtractor(**options)` is called at the start, and again if the frames' size or type changes.
    """
    analysis = _Analysis(source.name, make_subtractor)
    # Asking for the image converts it, in the decoder's thread.
    decoded = (frame for frame in source if frame.image is not None)
    with read_ahead(decoded) as frames, read_ahead(analysis.steps(frames, stopped)) as steps:
        yield steps


class _Analysis:
    def __init__(self, camera: str, make_subtractor: Callable[..., BackgroundSubtractor]) -> None:
        self._camera, self._make_subtractor = camera, make_subtractor
        self._subtractor = make_subtractor()
        self._tracker = EventTracker(camera, self._subtractor.options)
        self._layout: tuple[Any, ...] | None = None

    def steps(self, frames: Iterable[Frame], stopped: Callable[[], bool]) -> Iterator[Step]:
        try:
            for frame in frames:
                if stopped():
                    break
                yield Step([], frame) if frame.corrupt else self._judge(frame)
        except Exception:
            yield Step(self._tracker.finish())
            raise
        yield Step(self._tracker.finish())

    def _judge(self, frame: Frame) -> Step:
        try:
            events = self._adapt_to(frame) if self._layout != (frame.image.shape, frame.image.dtype) else []
            detection = self._subtractor.detect(frame.image, time=frame.time)
        except InputError as error:
            raise InputError(f"{self._camera}, frame {frame.number}: {error}") from None
        events += self._tracker.update(detection, frame.time, frame.number)
        return Step(events, frame, detection, self._subtractor.options)

    def _adapt_to(self, frame: Frame) -> list[Event]:
        """Get ready for the first frame, or for one of a new size or type."""
        image, events = frame.image, []
        if self._layout is not None:
            size = {"width": image.shape[1], "height": image.shape[0]}
            events = [*self._tracker.finish(), make_event(self._camera, "camera_reset", frame.time, **size)]
            self._subtractor = self._make_subtractor(background=None)
        options = self._subtractor.options
        if options.white is None and not options.black and (band := _narrow_band(image)):
            log.info("%s uses few of its 16 bits: taking --black %d --white %d", self._camera, *band.values())
            self._subtractor = self._make_subtractor(**band)
        self._layout = image.shape, image.dtype
        return events


def _narrow_band(image: Any) -> dict[str, int]:
    """`black` and `white` for 16-bit data that uses little of its range, as no file states; else nothing."""
    try:
        if image.dtype == np.uint16:
            fills_range(image.reshape(*image.shape[:2], -1))
    except InputError:
        low, high = (int(value) for value in np.quantile(to_host(image), [0.002, 0.998]))
        spread = high - low
        if low <= spread:  # It reaches toward zero: a sensor of fewer bits.
            return {"black": 0, "white": 2 ** max(high.bit_length(), 8) - 1}
        # Thermal: leave room for what is warmer or colder than the empty scene.
        margin = max(spread, 256)
        return {"black": max(low - margin, 0), "white": high + margin}
    return {}
