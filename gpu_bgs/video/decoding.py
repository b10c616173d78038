"""A video file, a stream or a webcam as a source."""

import itertools
import logging
import math
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from time import monotonic

import av
from av import VideoFrame
from av.format import Flags

from gpu_bgs.errors import InputError
from gpu_bgs.video.addresses import is_live, redact
from gpu_bgs.video.containers import SIZE_LIMIT, describe, nominal_fps, open_video
from gpu_bgs.video.frames import Frame, Source
from gpu_bgs.video.nvdec import GpuDecoder
from gpu_bgs.video.packets import AnyPacket, read_packets, seconds, skip_to
from gpu_bgs.video.pictures import Converter
from gpu_bgs.video.timeline import Timeline

log = logging.getLogger(__name__)

# Damage spreads until the next key frame. Some cameras send none, and heal within this many frames.
_LONGEST_DAMAGE = 250
# Only these containers state their length; for the others FFmpeg estimates it.
_STATED_LENGTH = ("mov", "matroska")
_LENGTH_TOLERANCE = 0.25
# Their size is that of the list, which a live stream has too.
_PLAYLISTS = ("hls", "dash")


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
        self.name = redact(source)
        self._source, self._threads, self._timeout = source, threads, timeout
        self._gpu: GpuDecoder | None = None
        # A pipe cannot be opened again, as falling back to the CPU needs.
        if device.startswith("cuda") and (is_live(source) or Path(source).is_file()):
            try:
                self._gpu, self.decoder = GpuDecoder(device), device
            except Exception as error:
                self._leave_gpu(error)
        self._open()
        self.fps = fps or nominal_fps(self._stream)
        if (self._container.duration or 0) > 0:
            self.duration = (self._container.duration or 0) / av.time_base
        # A recording is often served over HTTP or RTSP too. Unlike a camera, it has a length.
        has_size = self._container.size and self._container.format.name not in _PLAYLISTS
        self.is_live = is_live(source) and not (self.duration or has_size)
        self._start, self._end = (0.0, math.inf) if self.is_live else (start, end)
        self._timeline = Timeline(self.fps)

    def __iter__(self) -> Iterator[Frame]:
        if self._gpu:
            try:
                for frame in self._frames():
                    self._start = math.nextafter(frame.time, math.inf)
                    yield frame
                return
            except InputError:
                raise
            except Exception as error:
                self._leave_gpu(error)
            self.close()
            self._open()
            if not self.is_live:
                self._timeline = Timeline(self.fps)
        yield from self._frames()

    def close(self) -> None:
        self._container.close()

    def _open(self) -> None:
        with self._gpu.current() if self._gpu else nullcontext():
            hwaccel = self._gpu.hwaccel if self._gpu else None
            self._container, self._stream = open_video(self._source, timeout=self._timeout, hwaccel=hwaccel)
        codec = self._stream.codec_context
        codec.options = dict(SIZE_LIMIT)
        codec.thread_type = "AUTO"
        codec.thread_count = 1 if self._gpu else self._threads or 0

    def _leave_gpu(self, error: Exception) -> None:
        log.warning("%s is decoded on the CPU, because the GPU failed: %s", self.name, redact(error))
        self._gpu, self.decoder = None, "cpu"

    def _frames(self) -> Iterator[Frame]:
        timeline, convert = self._timeline, Converter()
        # AVI times frames by their place in the file; the display times that FFmpeg guesses are out of order.
        by_place = self._container.format.name == "avi"
        # An MJPEG camera sends no times. FFmpeg makes them up at 25 frames/s, whatever its rate.
        by_arrival = self.is_live and Flags.no_timestamps in Flags(self._container.format.flags)
        packets = self._packets()
        if self._start > 0 and not (self.is_live or by_place):
            packets = skip_to(self._start, packets, timeline)
        damaged = 0
        for picture, corrupt in self._pictures(packets):
            stamp: float | None = monotonic() if by_arrival else picture.time
            if by_place:
                stamp = None if picture.dts is None else float(picture.dts * (self._stream.time_base or 0))
            time = timeline.place(stamp)
            if time >= self._end:
                break
            if time < self._start:
                continue
            damaged += corrupt
            if self._gpu:
                # Not left until it is used, so that a failure is met here.
                image = self._gpu.convert(picture)
                yield Frame(timeline.count, time, image.view, corrupt)
            else:
                yield Frame(timeline.count, time, partial(convert, picture), corrupt)
        if not timeline.count:
            raise (RuntimeError if self._gpu else InputError)(
                f"{self.name} has no frame that can be decoded."
            )
        if damaged and not self.is_live:
            self._report(f"{self.name} is damaged: {damaged} of its frames are skipped.")

    def _pictures(self, packets: Iterator[AnyPacket]) -> Iterator[tuple[VideoFrame, bool]]:
        """Each picture, and whether it is damaged or built on one that is."""
        doubtful = 0
        # From a GPU, any error but bad data may be the GPU's own.
        bad_data = av.InvalidDataError if self._gpu else av.FFmpegError
        for packet in itertools.chain(packets, [None]):
            try:
                pictures = self._stream.codec_context.decode(packet)
            except bad_data:
                doubtful = _LONGEST_DAMAGE
                continue
            for picture in pictures:
                picture.time_base = self._stream.time_base  # The flush has no packet to take it from.
                if picture.is_corrupt:
                    doubtful = _LONGEST_DAMAGE
                else:
                    doubtful = 0 if picture.key_frame else max(doubtful - 1, 0)
                yield picture, doubtful > 0

    def _packets(self) -> Iterator[AnyPacket]:
        """The picture's packets. It watches the other streams' too, to notice a stall or an early end."""
        reached, cut, heard = 0.0, False, monotonic()
        ready: list[AnyPacket] = []
        try:
            for packet in read_packets(self._container):
                reached = max(reached, seconds(packet, (packet.pts or 0) + (packet.duration or 0)) or 0)
                cut = packet.is_corrupt
                if packet.stream is self._stream:
                    ready.append(packet)
                    # An incomplete packet waits for the next. If it is the file's last, it is left out.
                    if not cut:
                        yield from ready
                        ready.clear()
                    heard = monotonic()
                elif self.is_live and monotonic() - heard > 2 * self._timeout:
                    raise InputError(f"Cannot read {self.name}: it sends sound or data, but no picture.")
        except av.FFmpegError as error:
            if self.is_live:
                raise InputError(f"Cannot read {self.name}: {describe(error)}.") from None
            cut = True
        if self.duration and self._container.format.name.startswith(_STATED_LENGTH):
            cut |= reached < self.duration - _LENGTH_TOLERANCE
        if cut and not self.is_live:
            self._report(f"{self.name} is cut short. What it holds up to the cut is used.")
