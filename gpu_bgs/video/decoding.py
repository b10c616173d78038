"""A video file, a stream, a snapshot URL or a webcam as a source."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from fractions import Fraction
from pathlib import Path
from time import monotonic, sleep
from typing import Any

import av

from gpu_bgs.errors import InputError
from gpu_bgs.video.addresses import is_live, is_url, redact
from gpu_bgs.video.containers import (
    NO_ANSWER,
    STATED_LENGTH,
    describe,
    has_no_times,
    is_recording,
    is_still,
    nominal_fps,
    open_video,
)
from gpu_bgs.video.decoder import Decoder
from gpu_bgs.video.frames import STILLS_FPS, Frame, Source
from gpu_bgs.video.idle import IdleDecoding
from gpu_bgs.video.nvdec import GpuDecoder
from gpu_bgs.video.packets import AnyPacket, mark_losses, read_packets, seconds, skip_to
from gpu_bgs.video.timeline import Timeline

log = logging.getLogger(__name__)

_LENGTH_TOLERANCE = 0.25  # seconds that a whole file may fall short of the length that it states
_ARRIVAL_TIME_BASE = Fraction(1, 1_000_000)


class VideoSource(Source):
    """See `open_source`."""

    on_packet: Callable[[AnyPacket], None] | None = None
    """Called, in the thread that reads, with each packet of every stream."""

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
        name: str | None,
        sound: bool,
    ) -> None:
        self.address, self.name = source, name or redact(source)
        self._threads, self._timeout, self._sound = threads, timeout, sound
        self._gpu: GpuDecoder | None = None
        # A pipe cannot be opened again, as falling back to the CPU needs.
        if device.startswith("cuda") and (is_live(source) or Path(source).is_file()):
            try:
                self._gpu, self.decoder = GpuDecoder(device), device
            except Exception as error:
                self._leave_gpu(error)
        self._open()
        self.is_live = is_live(source) and not is_recording(self._container)
        self.fps = fps or (STILLS_FPS if self._is_snapshot else nominal_fps(self.stream))
        if (self._container.duration or 0) > 0 and not self.is_live:
            self.duration = (self._container.duration or 0) / av.time_base
        self._start, self._end = (0.0, math.inf) if self.is_live else (start, end)
        self._timeline = Timeline(self.fps)

    def __iter__(self) -> Iterator[Frame]:
        while True:
            try:
                yield from self._frames()
            except Exception as error:
                if isinstance(error, InputError) or not self._gpu:
                    raise
                self._leave_gpu(error)
                self.close()
                if not self.is_live:
                    self._timeline = Timeline(self.fps)
            else:
                if not self._is_snapshot:
                    return
                # The next answer may be a stream: some cameras show a still while they start.
                self.close()
                while (wait := self._opened + 1 / self.fps - monotonic()) > 0:
                    sleep(min(wait, 1))
                    self.rested = monotonic()
            self._open()

    @property
    def first_stamp(self) -> float | None:
        """The timestamp of time 0, in seconds, once a frame has had one."""
        return self._timeline.first_origin

    def close(self) -> None:
        self._container.close()

    def _open(self) -> None:
        self._opened = monotonic()
        with self._gpu.current() if self._gpu else nullcontext():
            self._container, self.stream = open_video(
                self.address,
                name=self.name,
                timeout=self._timeout,
                hwaccel=self._gpu.hwaccel if self._gpu else None,
                sound=self._sound,
            )
        self._is_snapshot = is_url(self.address) and is_still(self._container)

    def _leave_gpu(self, error: Exception) -> None:
        log.warning("%s is decoded on the CPU, because the GPU failed: %s", self.name, redact(error))
        self._gpu, self.decoder = None, "cpu"

    def _frames(self) -> Iterator[Frame]:
        """The frames of one connection."""
        decoder, frames = self._decode()
        damaged, first = 0, self._timeline.count
        for frame in frames:
            self._timeline = decoder.timeline
            if frame.time >= self._end:
                break
            if frame.time >= self._start:
                damaged += frame.corrupt
                frame.source, frame.source_time = self, frame.time
                self._start = math.nextafter(frame.time, math.inf)  # If the GPU fails, the CPU goes on here.
                yield frame
        if decoder.timeline.count == first:
            cause = "sends no picture" if self.is_live else "has no frame"
            raise (RuntimeError if self._gpu else InputError)(f"{self.name} {cause} that can be decoded.")
        if (damaged or decoder.lost) and not self.is_live:
            self._report(f"{self.name} is damaged: {damaged + decoder.lost} of its frames are skipped.")

    def _decode(self) -> tuple[Decoder, Iterable[Frame]]:
        packets = mark_losses(self._packets(), 1 / nominal_fps(self.stream))
        time_base: Any = self.stream.time_base
        # AVI times frames by their place in the file; the display times that FFmpeg guesses are out of order.
        by_place = self._container.format.name == "avi"
        is_untimed = has_no_times(self._container)
        if is_untimed and self.is_live:
            packets, time_base = map(_stamp_arrival, packets), _ARRIVAL_TIME_BASE
        decoder = Decoder(
            self.stream,
            self._timeline,
            time_base=time_base,
            by_place=by_place,
            threads=self._threads,
            gpu=self._gpu,
        )
        if self._start > 0 and not (self.is_live or by_place):
            packets = skip_to(self._start, packets, self._timeline, decoder.pass_over)
        # Frames that are passed over are counted in the order of their display times, so those must be known.
        if self.idle and not ((by_place or is_untimed) and self.stream.codec_context.has_b_frames):
            return decoder, IdleDecoding(self, self.idle, decoder, packets)
        return decoder, decoder.frames(packets)

    def _packets(self) -> Iterator[AnyPacket]:
        """The picture's packets. It watches the other streams' too, to notice a stall or an early end."""
        reached, cut, waiting_since = 0.0, False, monotonic()
        states_length = self.duration and self._container.format.name.startswith(STATED_LENGTH)
        ready: list[AnyPacket] = []
        try:
            for packet in read_packets(self._container):
                if states_length:
                    reached = max(reached, seconds(packet, (packet.pts or 0) + (packet.duration or 0)) or 0)
                if self.on_packet:
                    self.on_packet(packet)
                cut = packet.is_corrupt
                if packet.stream is self.stream:
                    ready.append(packet)
                    # An incomplete packet waits for the next. If it is the file's last, it is left out.
                    if not cut:
                        yield from ready
                        ready.clear()
                    waiting_since = monotonic()
                elif self.is_live and monotonic() - waiting_since > 2 * self._timeout:
                    raise InputError(f"Cannot read {self.name}: it sends sound or data, but no picture.")
        except av.FFmpegError as error:
            if self.is_live:
                silent = monotonic() - waiting_since >= self._timeout
                cause = NO_ANSWER if silent else describe(error, self.address)
                raise InputError(f"Cannot read {self.name}: {cause}.") from None
            cut = True
        if states_length and self.duration:
            cut |= reached < self.duration - _LENGTH_TOLERANCE
        if cut and not self.is_live:
            self._report(f"{self.name} is cut short. What it holds up to the cut is used.")


def _stamp_arrival(packet: AnyPacket) -> AnyPacket:
    packet.pts = packet.dts = round(monotonic() / _ARRIVAL_TIME_BASE)
    packet.time_base = _ARRIVAL_TIME_BASE
    return packet
