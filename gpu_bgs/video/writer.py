"""Writing video files."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import av
import cv2
import numpy as np
from av.video.stream import VideoStream
from numpy.typing import NDArray

from gpu_bgs.errors import InputError
from gpu_bgs.video.containers import file_address, open_video

_FORMATS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".avi": "avi"}
# Fragments keep the file playable after a full disk or a kill; closing makes it an ordinary MP4.
_MP4_OPTIONS = {"movflags": "hybrid_fragmented+frag_keyframe+delay_moov"}
# The quickest preset, or encoding takes longer than detecting. It has no B-frames, which would upset AVI.
# FFmpeg converts BGR by BT.601; untagged, players would take a large picture for BT.709.
_H264_OPTIONS = {"preset": "ultrafast", "crf": "22", "colorspace": "smpte170m"}
_SIGNATURE = "Written by gpu-bgs"
_TIME_BASE = Fraction(1, 60_000)


def check_video_suffix(path: Path) -> None:
    """Refuse a name that `VideoWriter` has no format for."""
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"Cannot write a video to {path}. End its name in one of: {', '.join(_FORMATS)}.")


def is_foreign_video(path: Path) -> bool:
    """Whether there is a video at this path that no `VideoWriter` made."""
    if not path.is_file():
        return False
    try:
        with open_video(str(path))[0] as container:
            return _SIGNATURE not in container.metadata.values()
    except InputError:
        return False


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name the file in FFmpeg's failures: an `InputError` if it refuses the data, else an `OSError`."""
    try:
        yield
    except av.FFmpegError as error:
        if error.errno == errno.EINVAL or isinstance(error, av.InvalidDataError):
            raise InputError(f"Cannot write {path}: its format cannot hold this video.") from None
        raise OSError(error.errno, error.strerror, str(path)) from None


class VideoWriter:
    """Writes uint8 grey or BGR frames as H.264, or with `lossless` (for `.mkv`) as FFV1.

    Frames of another size are scaled to the first one's. H.264 pads an odd side by one pixel.
    """

    def __init__(self, path: str | Path, *, fps: float, lossless: bool = False) -> None:
        self.path = Path(path)
        check_video_suffix(self.path)
        self._rate = Fraction(fps).limit_denominator(1001)
        self._lossless = lossless
        muxer = _FORMATS[self.path.suffix.lower()]
        # AVI has no timestamps, only a rate.
        self._time_base = 1 / self._rate if muxer == "avi" else _TIME_BASE
        options = _MP4_OPTIONS if muxer in ("mp4", "mov") else {}
        self._container = av.open(file_address(path), "w", muxer, container_options=options)
        self._container.metadata["comment"] = _SIGNATURE
        self._stream: VideoStream | None = None
        self._size = (0, 0)
        self._count = 0
        self._first_time = 0.0
        self._last_stamp = -1

    def write(self, image: NDArray[Any], time: float | None = None) -> None:
        """Add a frame at `time` seconds, or 1/`fps` after the last. The file starts at the first frame."""
        time = float(self._count / self._rate) if time is None else time
        if self._stream is None:
            self._size, self._first_time = (image.shape[1], image.shape[0]), time
            self._stream = self._add_stream(grey=image.ndim == 2)
        if image.shape[1::-1] != self._size:
            image = cv2.resize(image, self._size, interpolation=cv2.INTER_NEAREST)
        if not self._lossless and (self._size[0] % 2 or self._size[1] % 2):
            image = cv2.copyMakeBorder(
                image, 0, self._size[1] % 2, 0, self._size[0] % 2, cv2.BORDER_REPLICATE
            )
        picture = av.VideoFrame.from_ndarray(
            np.ascontiguousarray(image), "gray" if image.ndim == 2 else "bgr24"
        )
        self._last_stamp = max(round((time - self._first_time) / self._time_base), self._last_stamp + 1)
        picture.pts, picture.time_base = self._last_stamp, self._time_base
        self._count += 1
        try:
            self._encode(self._stream, picture)
        except (OSError, InputError):
            self._stream = None  # FFmpeg crashes if it is given more after failing to write a header.
            raise

    def close(self) -> None:
        """Finish the file. With no frames, there is none."""
        stream, self._stream = self._stream, None
        with writing(self.path), self._container:
            if stream is not None:
                self._encode(stream, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _add_stream(self, *, grey: bool) -> VideoStream:
        width, height = self._size
        if self._lossless:
            codec, pixels, options = "ffv1", "gray" if grey else "bgr0", {}
        else:
            codec, pixels, options = "libx264", "yuv420p", dict(_H264_OPTIONS)
            width, height = width + width % 2, height + height % 2
        stream = self._container.add_stream(codec, self._rate, options)
        assert isinstance(stream, VideoStream)
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = width, height, pixels
        encoder.thread_type = "AUTO"
        stream.time_base = encoder.time_base = self._time_base
        return stream

    def _encode(self, stream: VideoStream, picture: av.VideoFrame | None) -> None:
        with writing(self.path):
            for packet in stream.encode(picture):
                packet.duration = round(1 / self._rate / self._time_base)
                self._container.mux(packet)
