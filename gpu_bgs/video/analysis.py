"""Running the detector over a recording, with decoding, detection and the caller's work side by side."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpu_bgs.backends import to_host
from gpu_bgs.errors import InputError
from gpu_bgs.events import Event, EventTracker, make_event
from gpu_bgs.images import fills_range
from gpu_bgs.options import Options
from gpu_bgs.subtractor import BackgroundSubtractor, Detection
from gpu_bgs.video.frames import Frame, Source
from gpu_bgs.video.read_ahead import read_ahead

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Step:
    """One frame and what it brought. A damaged frame has no `detection`; events with no frame, no `image`."""

    time: float
    events: list[Event]
    number: int = 0
    image: Any = None
    detection: Detection | None = None
    options: Options | None = None
    """Those that the frame was judged with."""


@contextmanager
def analyse(
    source: Source, make_subtractor: Callable[..., BackgroundSubtractor], stopped: Callable[[], bool]
) -> Iterator[Iterator[Step]]:
    """A step for each frame until the source ends or `stopped()`, and a last one that ends any motion.

    `make_subtractor(**options)` is called at the first frame, and again if the frames' size or type changes.
    """
    decoded = (frame for frame in source if frame.image is not None)  # Converts in the decoder's thread.
    with (
        read_ahead(decoded) as frames,
        read_ahead(_steps(source.name, frames, make_subtractor, stopped)) as steps,
    ):
        yield steps


def _steps(
    camera: str,
    frames: Iterable[Frame],
    make_subtractor: Callable[..., BackgroundSubtractor],
    stopped: Callable[[], bool],
) -> Iterator[Step]:
    subtractor = make_subtractor()
    tracker = EventTracker(camera, subtractor.options)
    layout, time = None, 0.0
    try:
        for frame in frames:
            if stopped():
                break
            image, time, events = frame.image, frame.time, []
            if frame.corrupt:
                yield Step(time, [], frame.number, image)
                continue
            if layout != (image.shape, image.dtype):
                if layout is not None:
                    size = {"width": image.shape[1], "height": image.shape[0]}
                    events = [*tracker.finish(), make_event(camera, "camera_reset", time, **size)]
                    subtractor = make_subtractor(background=None)
                if subtractor.options.white is None and (band := narrow_band(image)):
                    log.info(
                        "%s uses few of its 16 bits: taking --black %d --white %d", camera, *band.values()
                    )
                    subtractor = make_subtractor(**band)
                layout = image.shape, image.dtype
            try:
                detection = subtractor.detect(image, time=time)
            except InputError as error:
                raise InputError(f"{camera}, frame {frame.number}: {error}") from None
            events += tracker.update(detection, time, frame.number)
            yield Step(time, events, frame.number, image, detection, subtractor.options)
    except Exception:
        yield Step(time, tracker.finish())
        raise
    yield Step(time, tracker.finish())


def narrow_band(image: Any) -> dict[str, int]:
    """`black` and `white` for 16-bit data that uses little of its range, as no file states; else nothing."""
    try:
        if image.dtype == np.uint16:
            fills_range(image)
    except InputError:
        low, high = (int(value) for value in np.quantile(to_host(image), [0.002, 0.998]))
        spread = high - low
        if low <= spread:  # It reaches toward zero: a sensor of fewer bits.
            return {"black": 0, "white": 2 ** max(high.bit_length(), 8) - 1}
        # Thermal: leave room for what is warmer or colder than the empty scene.
        margin = max(spread // 2, (255 - spread) // 2)
        return {"black": max(low - margin, 0), "white": high + margin}
    return {}
