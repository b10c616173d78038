"""Opening a file, a stream or a webcam with FFmpeg, and finding its picture."""

import errno
from pathlib import Path
from time import monotonic
from typing import Any

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition
from av.video.stream import VideoStream

from gpu_bgs.backends.images import MAX_SIDE
from gpu_bgs.errors import InputError
from gpu_bgs.video.addresses import escape_password, is_live, is_url, redact, webcam_device
from gpu_bgs.video.frames import DEFAULT_FPS

# FFmpeg decodes a frame to probe a file, so it must know the limit before we can check the size.
SIZE_LIMIT = {"max_pixels": str(MAX_SIDE * MAX_SIDE)}
# PyAV 18 fails on tags that are not UTF-8 unless told otherwise; 19 has dropped the argument.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
NO_ANSWER = "no answer in time"
_BROKEN = "the connection broke"
# Only these containers state their length; for the others FFmpeg estimates it.
STATED_LENGTH = ("mov", "matroska")


def file_address(path: str | Path) -> str:
    """A path as FFmpeg must get it, or it takes the `12` of `12:30.mp4` for a protocol."""
    return f"file:{path}"


def open_video(
    source: str,
    *,
    name: str | None = None,
    timeout: float | None = None,
    hwaccel: HWAccel | None = None,
    sound: bool = False,
) -> tuple[InputContainer, VideoStream]:
    """The open container and its main video stream. With `sound`, an RTSP camera is asked for that too."""
    name, live, began = name or redact(source), is_live(source), monotonic()
    options, demuxer = dict(SIZE_LIMIT), None
    if is_url(source):
        address = escape_password(source)
        media = "video+audio" if sound else "video"
        options |= {"rtsp_transport": "tcp", "allowed_media_types": media, "fpsprobesize": "0"}
    elif device := webcam_device(source):
        address, demuxer = device, "v4l2"
        if demuxer not in av.formats_available:
            raise InputError(f"Cannot open webcam {name}: webcams work on Linux only. Use a stream's URL.")
    else:
        address = file_address(source)
    try:
        container = av.open(
            address,
            "r",
            demuxer,
            options=options,
            timeout=timeout if live else None,
            hwaccel=hwaccel,
            **_ANY_TAGS,
        )
    except av.FFmpegError as error:
        # When the wait runs out while FFmpeg is guessing the format, it blames the data.
        silent = live and timeout is not None and monotonic() - began >= timeout
        cause = NO_ANSWER if silent else describe(error, source)
        # FFmpeg has one error for a broken connection and for a host name that it cannot look up.
        doubt = ", or its host name is not known" if cause == _BROKEN else ""
        raise InputError(f"Cannot open {name}: {cause}{doubt}.") from None
    try:
        return container, _main_stream(container, name)
    except InputError:
        container.close()
        raise


def is_still(container: InputContainer) -> bool:
    """Whether FFmpeg took the data for an image file."""
    return container.format.name.startswith("image2") or container.format.name.endswith("_pipe")


def has_no_times(container: InputContainer) -> bool:
    """Whether FFmpeg makes the times up, as for an MJPEG camera: at 25 frames/s, whatever its rate."""
    return is_still(container) or Flags.no_timestamps in Flags(container.format.flags)


def is_recording(container: InputContainer) -> bool:
    """Whether what a URL serves has an end. Unlike a camera, a recording states its length or its size."""
    kind, size = container.format.name, container.size or 0
    if is_still(container) or kind == "mpjpeg":  # The second is MJPEG in parts, which only cameras send.
        return False
    # A playlist's size is that of the list, which a live stream has too.
    if size <= 0 or kind in ("hls", "dash"):
        return bool(container.duration)
    # Some cameras promise a huge round number of bytes, such as 99,999,999 or 2**31 - 1, and never finish.
    is_made_up = size > 10**12 or (size > 9 * 10**6 and any((size + 1) % unit < 2 for unit in (10**6, 2**20)))
    return not is_made_up or (kind.startswith(STATED_LENGTH) and bool(container.duration))


def nominal_fps(stream: VideoStream) -> float:
    """The stream's usual frame rate. With variable timing FFmpeg may offer the clock's rate instead."""
    rates = (stream.guessed_rate, stream.average_rate)
    return next((float(rate) for rate in rates if rate and 0 < rate < 1000), DEFAULT_FPS)


def describe(error: av.FFmpegError, source: str) -> str:
    """The cause alone: FFmpeg's full message holds the address, with its password."""
    if isinstance(error, av.InvalidDataError | EOFError):
        return "it sends no video" if is_live(source) else "it is not a video, or it is damaged or unfinished"
    if isinstance(error, av.ExitError):
        return NO_ANSWER
    return _BROKEN if error.errno == errno.EIO and is_url(source) else str(error.strerror)


def _main_stream(container: InputContainer, name: str) -> VideoStream:
    videos = [
        stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic
    ]
    # FFmpeg shows any text file as a film of a terminal.
    if not videos or container.format.name == "tty":
        raise InputError(f"{name} has no video{', only sound' if container.streams.audio else ''}.")
    videos = [stream for stream in videos if stream.codec_context]
    if not videos:
        raise InputError(f"{name} is in a video format that FFmpeg cannot decode. Convert it to H.264.")
    stream = max(videos, key=lambda stream: stream.codec_context.width * stream.codec_context.height)
    width, height = stream.codec_context.width, stream.codec_context.height
    if max(width, height) > MAX_SIDE:
        raise InputError(f"{name} claims {width} x {height} pixels; the longest side allowed is {MAX_SIDE}.")
    return stream
