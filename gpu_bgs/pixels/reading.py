"""Handing a frame to the kernels that include `frame.cuh`."""

from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gpu_bgs.backends import Backend
from gpu_bgs.backends.images import PIXEL_TYPES, colour_channels
from gpu_bgs.backends.launch import Array, Job, Kernel, Launch
from gpu_bgs.pixels.yuv import MATRICES, YuvImage
from gpu_bgs.reference.frame import LAYOUTS
from gpu_bgs.reference.to_bgr import to_bgr

Pixels: TypeAlias = Any
"""A checked frame: a `YuvImage`, or an array of height x width x channels."""


class Reading(NamedTuple):
    """How a frame is stored: the compile-time parameters of `frame.cuh`."""

    pixel: str = "u8"
    layout: int = LAYOUTS.BGR
    channels: int = 1
    pixel_step: int = 1
    turns: int = 0

    def defines(self, **more: int) -> dict[str, Any]:
        return {name.upper(): value for name, value in (more | self._asdict()).items()}


def reading_of(frame: Pixels, *, rgb: bool = False) -> Reading:
    if isinstance(frame, YuvImage):
        layout = LAYOUTS.PLANAR if len(frame.planes) == 3 else LAYOUTS.SEMI_PLANAR
        return Reading(PIXEL_TYPES[frame.dtype], layout, 3, 3, int(frame.turns))
    layout = LAYOUTS.RGB if rgb and frame.shape[2] > 1 else LAYOUTS.BGR
    return Reading(PIXEL_TYPES[frame.dtype], layout, colour_channels(frame), frame.shape[2])


def upload(frame: Pixels, backend: Backend) -> Pixels:
    """Return a frame in the backend's memory. One that is there already is not copied."""
    if isinstance(frame, YuvImage):
        return replace(frame, planes=tuple(map(backend.upload_rows, frame.planes)))
    return backend.upload_rows(frame)


def point_at(job: Job, frame: Pixels) -> None:
    """Fill the fields of a job's `Frame` that differ between frames of one size."""
    if not isinstance(frame, YuvImage):
        job.pixels = frame
        return
    job.pixels, job.u, job.v = (*frame.planes, None)[:3]
    bits = 8 if frame.dtype == np.uint8 else 10 if len(frame.planes) == 3 else 16
    conversion = _conversion(bits, bool(frame.full_range), frame.matrix)
    if job.red_per_v != conversion["red_per_v"]:  # no two conversions share this value
        for name, value in conversion.items():
            setattr(job, name, value)


@cache
def _conversion(bits: int, full_range: bool, matrix: str) -> dict[str, float]:
    """Return the coefficients from YUV of so many bits to BGR that fills a uint8 or a uint16."""
    level, white = 2 ** (bits - 8), 255 if bits == 8 else 65535
    most = 2**bits - 1
    black, luma_span, chroma_span = (0, most, most) if full_range else (16 * level, 219 * level, 224 * level)
    red, blue = MATRICES[matrix]
    blue_per_u, red_per_v = (2 * (1 - weight) * white / chroma_span for weight in (blue, red))
    return {
        "luma_black": black,
        "luma_gain": white / luma_span,
        "chroma_zero": 128 * level,
        "blue_per_u": blue_per_u,
        "green_per_u": -blue_per_u * blue / (1 - red - blue),
        "green_per_v": -red_per_v * red / (1 - red - blue),
        "red_per_v": red_per_v,
    }


@cache
def _bgr_kernel(reading: Reading) -> Kernel:
    return Kernel(to_bgr, "to_bgr.cu", reading.defines(), host_tile=(256, 16))


def convert(frame: YuvImage, image: Array) -> Launch:
    """Return the launch that writes an uploaded frame to a BGR image of its shape and type."""
    kernel, (height, width, _) = _bgr_kernel(reading_of(frame)), frame.shape
    job = Job(kernel, image=image, frame_width=width, frame_height=height)
    point_at(job, frame)
    return Launch(kernel, job, width, height)
