"""One way to open a video file, an image folder, a stream or a webcam."""

import math
from pathlib import Path

from gpu_bgs.video.addresses import is_url
from gpu_bgs.video.frames import Source

VIDEO_SUFFIXES = frozenset(
    {".3gp", ".asf", ".avi", ".dav", ".flv", ".gif", ".m4v", ".mkv", ".mov", ".mp4", ".mxf", ".nut", ".ogv"}
    | {".webm", ".wmv", ".m2ts", ".mpeg", ".mpg", ".mts", ".ts", ".vob"}
    | {".264", ".265", ".h264", ".h265", ".hevc", ".mjpeg", ".mjpg", ".y4m"}
)


def open_source(
    source: str | Path,
    *,
    device: str = "cpu",
    threads: int | None = None,
    timeout: float = 4.0,
    fps: float | None = None,
    start: float = 0.0,
    end: float = math.inf,
    name: str | None = None,
    sound: bool = False,
) -> Source:
    """Open a source of frames. It starts no thread and never reconnects.

    Args:
        source: A video file, a folder of images, a webcam (`0` or `/dev/video0`), or the URL of a stream,
            a recording or a snapshot. A snapshot is fetched again and again.
        device: "cpu", or "cuda:N": that GPU decodes if it can, and the images stay on it.
        threads: For the CPU decoder; by default, one per core. More than one delays frames a little.
        timeout: Seconds to wait for a stream to open or to send. A frozen one is given up after twice this.
        fps: The rate of a source with no timestamps; by default, the one that it states, or 30. Stills
            follow their EXIF times, or else are a second apart.
        start, end: Of a recording, only frames with `start <= time < end`, numbered as in the whole.
        name: What messages call it; by default, the path, or the scheme, host and port of the address.
        sound: Ask an RTSP camera for its sound too, for `on_packet`.

    Raises:
        InputError: The source cannot be opened or, while iterating, a stream fails. No secret is shown.
    """
    if not is_url(source) and Path(source).is_dir():
        from gpu_bgs.video.folder import FolderSource

        return FolderSource(Path(source), fps=fps, start=start, end=end)

    from gpu_bgs.video.decoding import VideoSource

    return VideoSource(
        str(source),
        device=device,
        threads=threads,
        timeout=timeout,
        fps=fps,
        start=start,
        end=end,
        name=name,
        sound=sound,
    )
