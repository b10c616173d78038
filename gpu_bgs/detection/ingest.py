"""From a caller's frame to the grid's cells: checks, the range of its values, the filter, the average."""

from functools import cache
from typing import Any

import numpy as np

from gpu_bgs.backends import Backend, to_host
from gpu_bgs.backends.images import (
    NARROW_BAND,
    check_values,
    checked_image,
    colour_channels,
    fills_range,
    holds_measurements,
    levels_of,
)
from gpu_bgs.backends.launch import Array, Job, Kernel, Launch, Plan
from gpu_bgs.detection.grid import FrameFormat, Grid
from gpu_bgs.errors import InputError
from gpu_bgs.options import Options
from gpu_bgs.pixels.reading import Pixels, Reading, convert, point_at, reading_of, upload
from gpu_bgs.pixels.yuv import YuvImage
from gpu_bgs.reference.follow_range import C, follow_range
from gpu_bgs.reference.frame import LAYOUTS
from gpu_bgs.reference.reduce import reduce
from gpu_bgs.regions.filtering import denoise_plan


def checked_frame(
    frame: Any, backend: Backend, options: Options, earlier: FrameFormat | None, range_trusted: bool
) -> tuple[Pixels, FrameFormat, bool]:
    """Return a frame as the kernels can read it, and its format, which is new if the model must be.

    Args:
        earlier: The format of the camera's earlier frames.
        range_trusted: One of them has shown that floats run from 0 to 1. The new state is returned last.
    """
    image: Pixels = frame.checked(backend) if isinstance(frame, YuvImage) else checked_image(frame, backend)
    came = FrameFormat(image.shape[0], image.shape[1], colour_channels(image), image.dtype.type.__name__)
    if earlier and came[:4] != earlier[:4]:
        raise InputError(
            f"Expected a frame like the earlier ones, {earlier}, got {came}. "
            "Call reset() to start again with the new format."
        )
    if isinstance(image, YuvImage):
        if not earlier:
            image.check_bits()
        return image, earlier or came, range_trusted
    by_default = came.dtype == "float32" and options.white is None
    came = earlier or came
    # Blank frames, as from a camera that is warming up, leave open what the floats are.
    if by_default and not (came.measured or range_trusted or options.black):
        came = came._replace(measured=holds_measurements(image))
    check_values(image, None if came.measured else levels_of(image.dtype, options.white, options.black))
    return image, came, range_trusted or (by_default and not came.measured and fills_range(image))


@cache
def _reduce_kernel(reading: Reading, scale: int) -> Kernel:
    gpu_tile = (32, max(1, min(8, 32 // scale)))
    host_tile = (max(16, 2048 // scale), 4)
    return Kernel(reduce, "reduce.cu", reading.defines(scale=scale), gpu_tile, host_tile)


@cache
def _range_kernel(reading: Reading, scale: int) -> Kernel:
    return Kernel(follow_range, "follow_range.cu", reading.defines(scale=scale), threads=C.SAMPLES)


class Ingest:
    """The stages that fill one camera's `grid.cells`."""

    frame: Pixels
    """The last frame, in the backend's memory and filtered, for a later stage that reads pixels."""
    reading = Reading()
    """How that frame is stored."""

    def __init__(self, backend: Backend, options: Options, grid: Grid) -> None:
        self.grid, self._backend, self._rgb = grid, backend, options.pixel_format == "rgb"
        frame = grid.frame
        self.stated = levels_of(np.dtype(frame.dtype), options.white, options.black)
        """The levels by `white` and `black`, or by the frames' type."""
        followed = options.white is None and not options.black and (frame.dtype == "uint16" or frame.measured)
        values = np.zeros(C.RANGE_HEAD + C.SAMPLES if followed else 2, np.float32)
        values[:2] = self.stated.black, self.stated.black + 255 / self.stated.gain
        self._unset = values
        self.range = backend.upload(values.copy())
        """Begins with the values that levels 0 and 255 stand for."""
        self.state: dict[str, Array] = {"range": self.range} if followed else {}

        self.job_fields = {"range": self.range, "frame_width": frame.width, "frame_height": frame.height}
        self._reduce = Job(_reduce_kernel(Reading(), 1), cells=grid.cells, **grid.size, **self.job_fields)
        self._follow = Job(_range_kernel(Reading(), 1), width=grid.width, **self.job_fields)
        self._reduce.watched = self._follow.watched = grid.visible
        if options.method == "paper" and not frame.measured:
            # The paper's thresholds are in levels of the type's own range, so data that uses it keeps it.
            self._follow.widest_band = NARROW_BAND * 257
        self._denoise: Plan = ()
        if options.denoise:
            self._filtered = backend.xp.empty(frame[:3], frame.dtype)
            self._denoise = denoise_plan(backend, self._filtered, self._filtered, self.range[:2])

    def stages(self, frame: Pixels, seconds: float) -> list[Launch]:
        """Return the launches for a checked frame that comes `seconds` after the last."""
        grid, stages = self.grid, []
        is_yuv = isinstance(frame, YuvImage)
        frame = self._backend.upload(frame) if self._denoise and not is_yuv else upload(frame, self._backend)
        if self.state and is_yuv and self.reading.layout < LAYOUTS.PLANAR:
            # Video states its range, which replaces the one that was found from a `background` image.
            self.range[...] = self._backend.upload(self._unset)
        elif self.state and not is_yuv:
            self._follow.pixels, self._follow.seconds = frame, seconds
            stages.append(Launch(_range_kernel(reading_of(frame), grid.scale), self._follow))
        if self._denoise:
            if is_yuv:
                stages.append(convert(frame, self._filtered))
            else:
                self._filtered[...] = frame[..., :3]
            stages += self._denoise
            frame = self._filtered
        self.frame, self.reading = frame, reading_of(frame, rgb=self._rgb and not is_yuv)
        point_at(self._reduce, frame)
        width, height = (grid.height, grid.width) if self.reading.turns % 2 else (grid.width, grid.height)
        return [*stages, Launch(_reduce_kernel(self.reading, grid.scale), self._reduce, width, height)]

    def as_frame(self, levels: np.ndarray) -> np.ndarray:
        """Return height x width x channels of grey levels in the frames' type, range and order of colours."""
        black, white = to_host(self.range)[:2].tolist()
        values, dtype = np.clip(levels, 0, 255) * ((white - black) / 255) + black, self.grid.frame.dtype
        if dtype != "float32":
            values = np.clip(np.rint(values), 0, np.iinfo(dtype).max)
        values = values[..., 0] if values.shape[2] == 1 else values[..., ::-1] if self._rgb else values
        return np.ascontiguousarray(values, dtype)
