"""Decoding on an NVIDIA GPU, into CuPy arrays. Any failure here makes the source decode on the CPU."""

import ctypes
from contextlib import AbstractContextManager
from typing import Any

import av
from av.codec.hwaccel import HWAccel

from gpu_bgs.backends import get_backend
from gpu_bgs.backends.launch import Array
from gpu_bgs.errors import BackendError
from gpu_bgs.pixels.reading import convert
from gpu_bgs.pixels.yuv import YuvImage
from gpu_bgs.video.pictures import described

_LIBRARY = "libnvcuvid.so.1"


class GpuDecoder:
    """The decoder of the GPU that a backend is named for, such as "cuda:1"."""

    def __init__(self, device: str) -> None:
        self._backend = get_backend(device)
        try:
            ctypes.CDLL(_LIBRARY)  # FFmpeg loads it only at the first picture, and then names no cause.
        except OSError:
            raise BackendError(
                f"{_LIBRARY} is missing. Install the driver's decoding library (libnvidia-decode); "
                "in a container, add `video` to NVIDIA_DRIVER_CAPABILITIES."
            ) from None
        # FFmpeg refuses a primary context that CuPy has already started, so it borrows the current one.
        options: dict[str, object] = {"primary_ctx": "0", "current_ctx": "1"}
        index = self._backend.name.partition(":")[2]
        self.hwaccel = HWAccel("cuda", index, options=options, is_hw_owned=True)
        with self.current():
            # Fail now if the driver cannot decode, so that it is not taken for a fault of the source.
            self.hwaccel.create(av.Codec("h264"))

    def current(self) -> AbstractContextManager[Any]:
        """Makes this GPU's context current, as opening a video needs."""
        return self._backend.scope()

    def planes(self, picture: av.VideoFrame, width: int, height: int) -> YuvImage:
        """A picture where FFmpeg has put it, ready for any stream, and cropped: NVDEC rounds sizes up."""
        if picture.sw_format is None or picture.sw_format.name not in ("nv12", "p010le"):
            raise NotImplementedError(
                f"it does not decode this {(picture.sw_format or picture.format).name} video"
            )
        cupy = self._backend.xp
        with self.current():
            # The planes refuse a `stream` argument, so pass capsules.
            luma, chroma = (cupy.from_dlpack(plane.__dlpack__()) for plane in picture.planes)
            # FFmpeg copies each picture out of the decoder on the null stream. This thread sleeps until then.
            cupy.cuda.Stream.null.record(cupy.cuda.Event(block=True, disable_timing=True)).synchronize()
        if 0 <= luma.shape[0] - height <= 1 and 0 <= luma.shape[1] - width <= 1:  # Or the size is changing.
            luma = luma[:height, :width]
        return described((luma, chroma), picture)

    def to_bgr(self, planes: YuvImage) -> Array:
        """The upright BGR image, on the device and ready for any stream."""
        backend = self._backend
        with backend.scope(planes.planes):
            image = backend.xp.empty(planes.shape, planes.dtype)
            backend.run([[convert(planes, image)]])
            written = backend.mark()
        written.synchronize()
        return image
