"""Decoding on an NVIDIA GPU, into CuPy arrays. Any failure here makes the source decode on the CPU."""

from contextlib import AbstractContextManager
from types import ModuleType
from typing import Any

import av
from av.codec.hwaccel import HWAccel
from av.video.reformatter import ColorRange

from gpu_bgs.video.pictures import quarter_turns

# The weights of red and blue in luma, by FFmpeg's colour space number. Untagged video is BT.601.
_BT601 = (0.299, 0.114)
_WEIGHTS = {1: (0.2126, 0.0722), 4: (0.30, 0.11), 7: (0.212, 0.087), 9: (0.2627, 0.0593)}


class GpuDecoder:
    """The decoder of the GPU that a backend is named for, such as "cuda:1"."""

    def __init__(self, device: str) -> None:
        import cupy

        self._cupy = cupy
        self._index = int(device.partition(":")[2] or 0)
        # FFmpeg refuses a primary context that CuPy has already started, so it borrows the current one.
        options: dict[str, object] = {"primary_ctx": "0", "current_ctx": "1"}
        self.hwaccel = HWAccel("cuda", str(self._index), options=options, is_hw_owned=True)
        with self.current():
            cupy.cuda.runtime.free(0)  # Starts the context.
            # Fail now if the driver cannot decode, so that it is not taken for a fault of the source.
            self.hwaccel.create(av.Codec("h264"))

    def current(self) -> AbstractContextManager[Any]:
        """Makes this GPU's context current, as opening a video needs."""
        return self._cupy.cuda.Device(self._index)

    def convert(self, picture: av.VideoFrame) -> Any:
        """The upright BGR image, on the device and ready for any stream."""
        if picture.sw_format is None:
            raise NotImplementedError(f"it does not decode this {picture.format.name} video")
        cupy = self._cupy
        # FFmpeg fills the planes on the null stream. They refuse a `stream` argument, so pass capsules.
        with self.current(), cupy.cuda.Stream.null as stream:
            luma, chroma = (cupy.from_dlpack(plane.__dlpack__()) for plane in picture.planes)
            image = planes_to_bgr(cupy, luma, chroma, picture)
            stream.synchronize()
        return image


def planes_to_bgr(xp: ModuleType, luma: Any, chroma: Any, picture: av.VideoFrame) -> Any:
    """NV12 or P010 planes as an upright full-range BGR image of their own type. `xp` is NumPy or CuPy."""
    height, width = luma.shape
    step = 256 ** (luma.itemsize - 1)  # One 8-bit level.
    white = 256 * step - 1
    limited = picture.color_range != ColorRange.JPEG
    black, luma_span, chroma_span = (16 * step, 219 * step, 224 * step) if limited else (0, white, white)
    red, blue = _WEIGHTS.get(picture.colorspace, _BT601)
    green = 1 - red - blue
    gain, chroma_gain = white / luma_span, 2 * white / chroma_span

    centred = chroma.astype(xp.float32) - 128 * step
    to_blue = centred[..., 0] * (chroma_gain * (1 - blue))
    to_red = centred[..., 1] * (chroma_gain * (1 - red))
    tint = xp.stack([to_blue, (blue * to_blue + red * to_red) / -green, to_red], axis=-1)
    # Each chroma sample covers two by two pixels. The half rounds to the nearest level.
    brightness = (luma.astype(xp.float32) * gain + (0.5 - black * gain)).reshape(
        height // 2, 2, width // 2, 2, 1
    )
    image = (brightness + tint[:, None, :, None]).clip(0, white).astype(luma.dtype).reshape(height, width, 3)
    return xp.ascontiguousarray(xp.rot90(image, quarter_turns(picture)))
