"""4:2:0 pictures, as video decoders give them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gpu_bgs.backends import Backend, to_host
from gpu_bgs.backends.images import MAX_SIDE
from gpu_bgs.backends.launch import Array
from gpu_bgs.errors import InputError

MATRICES = {
    "bt601": (0.299, 0.114),
    "bt709": (0.2126, 0.0722),
    "bt2020": (0.2627, 0.0593),
    "fcc": (0.30, 0.11),
    "smpte240m": (0.212, 0.087),
}
"""The weights of red and blue in luma."""
_PLANES = {"nv12": 2, "yuv420p": 3}


@dataclass(frozen=True, eq=False, slots=True)
class YuvImage:
    """A frame as 4:2:0 planes, with what is needed to read them. Any subtractor takes one as a frame.

    Attributes:
        planes: Y, U and V, or Y and interleaved UV (NV12), on the host or the GPU, with any row pitch.
            uint8, or uint16 for 10 bits: the low ones of three planes, or the high ones of two (P010).
        full_range: Y runs from 0 to 255, as in JPEG, and not from 16 to 235.
        matrix: "bt601", "bt709", "bt2020", "fcc" or "smpte240m".
        turns: Counterclockwise quarter turns that set the picture upright. Results are upright.

    Example:
        >>> luma, chroma = np.zeros((120, 160), np.uint8), np.full((60, 80, 2), 128, np.uint8)
        >>> YuvImage((luma, chroma), matrix="bt709", turns=1).shape
        (160, 120, 3)
    """

    planes: tuple[Array, ...]
    full_range: bool = False
    matrix: str = "bt601"
    turns: int = 0

    @property
    def shape(self) -> tuple[int, int, int]:
        """That of the upright BGR picture."""
        height, width = self.planes[0].shape
        return (width, height, 3) if self.turns % 2 else (height, width, 3)

    @property
    def dtype(self) -> np.dtype:
        return self.planes[0].dtype

    def checked(self, backend: Backend) -> Self:
        """Return the image with planes that `backend` can read, where they already are."""
        if str(self.matrix) not in MATRICES or self.turns not in (0, 1, 2, 3):
            raise InputError(
                f"Expected turns of 0 to 3 and a matrix out of {', '.join(MATRICES)}, "
                f"got {self.turns!r} and {self.matrix!r}."
            )
        planes = self.planes if isinstance(self.planes, tuple | list) else ()
        if len(planes) not in (2, 3) or not all(hasattr(plane, "shape") for plane in planes):
            raise InputError("Expected a YUV frame's planes as two arrays (Y, UV) or three (Y, U, V).")
        luma, *chroma = map(backend.view, self.planes)
        if luma.ndim != 2 or min(luma.shape) == 0 or max(luma.shape) > MAX_SIDE:
            raise InputError(
                f"Expected the Y plane as height x width, 1 to {MAX_SIDE:,} each, got shape {luma.shape}."
            )
        rows, columns = (luma.shape[0] + 1) // 2, (luma.shape[1] + 1) // 2
        if len(chroma) == 1 and chroma[0].shape == (rows, 2 * columns):
            chroma = [chroma[0].reshape(rows, columns, 2)]
        shape = (rows, columns, 2) if len(chroma) == 1 else (rows, columns)
        for plane in chroma:
            if plane.shape != shape or plane.dtype != luma.dtype or luma.dtype not in (np.uint8, np.uint16):
                raise InputError(
                    f"Expected chroma of shape {shape} beside a Y plane of {luma.shape}, both uint8 or both "
                    f"uint16; got {plane.dtype} of {plane.shape} beside {luma.dtype}."
                )
        return replace(self, planes=(luma, *chroma))

    def check_bits(self) -> None:
        """Refuse uint16 planes whose bits lie at the other end, which would give one flat colour."""
        if self.dtype == np.uint8:
            return
        # Colourless chroma is half of the range, so this holds for a dark picture too.
        most, is_planar = int(to_host(self.planes[1]).max()), len(self.planes) == 3
        if most and (most < 2**10) != is_planar:
            raise InputError(
                f"Expected 10 bits at the {'low end of three' if is_planar else 'high end of two'} uint16 "
                f"planes, got chroma of up to {most}. Shift the values there."
            )


def as_yuv(frame: Any, pixel_format: str, backend: Backend) -> Any:
    """In a YUV format, describe a tuple of planes or one array of them all. Other frames pass unchanged."""
    if (count := _PLANES.get(pixel_format)) is None or isinstance(frame, YuvImage):
        return frame
    if isinstance(frame, tuple | list) and len(frame) == count:
        return YuvImage(tuple(frame))
    shape = tuple(getattr(frame, "shape", ()))
    if len(shape) < 2 or shape[2:] not in ((), (1,)) or shape[0] % 3 or shape[1] % 2:
        came = f"{len(frame)} planes" if isinstance(frame, tuple | list) else type(frame).__name__
        raise InputError(
            f"Expected a {pixel_format} frame as a tuple of {count} planes, or as one array with 1.5 times "
            f"the picture's rows and an even width; got {f'shape {shape}' if shape else came}."
        )
    height, width = shape[0] * 2 // 3, shape[1]
    whole = backend.view(frame).reshape(shape[:2])
    if count == 2:
        return YuvImage((whole[:height], whole[height:]))
    chroma = whole[height:].reshape(2, height // 2, width // 2)
    return YuvImage((whole[:height], chroma[0], chroma[1]))


def first_plane(frame: Any) -> Any:
    """Return the array that says where a frame of any format lives: on the host, or on which GPU."""
    planes = frame.planes if isinstance(frame, YuvImage) else frame
    return planes[0] if isinstance(planes, tuple | list) and planes else frame


def mask_shape(frame: Any, pixel_format: str) -> tuple[int, ...]:
    """Return the height and width of a frame that is not yet checked; nothing if it is no image."""
    shape = tuple(getattr(first_plane(frame), "shape", ()))[:2]
    if isinstance(frame, YuvImage):
        return shape[::-1] if frame.turns % 2 else shape
    is_stacked = pixel_format in _PLANES and hasattr(frame, "shape")
    return (shape[0] * 2 // 3, *shape[1:]) if is_stacked and shape else shape
