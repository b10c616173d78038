"""A video file, a stream or a webcam as a source."""

import logging
from collections.abc import Iterator
from functools import partial

import av
from av import Packet, VideoFrame

from gpu_bgs.errors import InputError
from gpu_bgs.video.addresses import is_live, redact
from gpu_bgs.video.containers import SIZE_LIMIT, describe, open_video
from gpu_bgs.video.frames import Frame, Source
from gpu_bgs.video.pictures import Converter
from gpu_bgs.video.sources import DEFAULT_FPS
from gpu_bgs.video.timeline import Timeline

log = logging.getLogger(__name__)

# Damage spreads until the next key frame. Some cameras send none, and heal gradually within this many frames.
_LONGEST_DAMAGE = 250


class VideoSource(Source):
    """See `open_source`."""

    def __init__(
        self,
        source: str,
        *,
        device: str,
        threads: int | None,
        timeout: float,
        fps: float | None,
        start: float,
        end: float,
    ) -> None:
        self.name, self.is_live = redact(source), is_live(source)
        self._start, self._end = start, end
        self._container, self._stream = open_video(source, timeout=timeout)
        codec = self._stream.codec_context
        codec.options = dict(SIZE_LIMIT)
        codec.thread_type = "AUTO"
        codec.thread_count = threads or 0
        self.fps = fps or float(self._stream.guessed_rate or DEFAULT_FPS)
        if self._container.duration:
            self.duration = self._container.duration / av.time_base

    def __iter__(self) -> Iterator[Frame]:
        convert, timeline = Converter(), Timeline(self.fps)
        for number, (picture, corrupt) in enumerate(self._pictures(), 1):
            time = timeline.place(picture.time)
            if time >= self._end:
                return
            if time >= self._start:
                yield Frame(number, time, partial(convert, picture), corrupt)

    def close(self) -> None:
        self._container.close()

    def _pictures(self) -> Iterator[tuple[VideoFrame, bool]]:
        doubtful = 0
        for packet in self._packets():
            try:
                pictures = self._stream.codec_context.decode(packet)
            except av.InvalidDataError:
                doubtful = _LONGEST_DAMAGE
                continue
            for picture in pictures:
                if picture.is_corrupt:
                    doubtful = _LONGEST_DAMAGE
                else:
                    doubtful = 0 if picture.key_frame else max(doubtful - 1, 0)
                yield picture, doubtful > 0

    def _packets(self) -> Iterator[Packet]:
        try:
            yield from self._container.demux(self._stream)
        except av.FFmpegError as error:
            raise InputError(f"Cannot read {self.name}: {describe(error)}.") from None
