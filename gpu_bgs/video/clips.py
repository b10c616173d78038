"""Copying stretches of a recording into files of their own, with sound and without re-encoding."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
from av import Packet
from av.container import InputContainer
from av.video.stream import VideoStream

from gpu_bgs.errors import InputError
from gpu_bgs.video.containers import file_address, nominal_fps, open_video
from gpu_bgs.video.packets import AnyPacket, read_packets, seconds
from gpu_bgs.video.timeline import Timeline
from gpu_bgs.video.writer import writing

# A clip stays in its source's kind of container if it can, or goes in the first other that holds its codecs.
_SAME_KIND = {
    "mov": ("mp4", ".mp4"),
    "avi": ("avi", ".avi"),
    "asf": ("asf", ".wmv"),
    "mpegts": ("mpegts", ".ts"),
    "mpeg": ("mpegts", ".ts"),
    "flv": ("flv", ".flv"),
    "yuv4mpegpipe": ("yuv4mpegpipe", ".y4m"),
    "gif": ("gif", ".gif"),
    "h264": ("h264", ".h264"),
    "hevc": ("hevc", ".hevc"),
}
_OTHERS = [("matroska", ".mkv"), ("mov", ".mov"), ("nut", ".nut")]
# Sound is stored up to about this many seconds away from its picture.
_INTERLEAVE = 3.0


@dataclass(frozen=True)
class Span:
    """The seconds to copy, and the clip's path without a suffix."""

    start: float
    end: float
    stem: Path


@dataclass(frozen=True)
class _Timed:
    packet: AnyPacket
    time: float
    """When it is decoded, on the time axis of events."""
    origin: float
    """The timestamp of time 0."""

    @property
    def shown(self) -> float:
        stamp = seconds(self.packet, self.packet.pts)
        return self.time if stamp is None else max(stamp - self.origin, self.time)


def cut_clips(source: str | Path, spans: Iterable[Span], *, fps: float | None = None) -> list[Path]:
    """Write each span, from the key frame at or before its start, in one pass. Returns the files."""
    waiting = deque(sorted(spans, key=lambda span: span.start))
    container, video = open_video(str(source))
    clips: list[_Clip] = []
    paths = []
    backlog: list[_Timed] = []  # From the latest key frame on.
    with container, ExitStack() as cleanup:

        def begin_before(time: float) -> None:
            while backlog and waiting and waiting[0].start < time:
                clips.append(_Clip(waiting.popleft(), container, video, backlog[0].shown))
                cleanup.callback(clips[-1].close)
                paths.append(clips[-1].path)
                for earlier in backlog:
                    clips[-1].add(earlier)

        for item in _timed_packets(container, video, fps or nominal_fps(video)):
            if item.packet.stream is video:
                if item.packet.is_keyframe:
                    begin_before(item.shown)
                    sound = [
                        old for old in backlog if old.packet.stream is not video and old.time >= item.shown
                    ]
                    for clip in clips:
                        clip.add(item)
                    backlog[:] = [item, *sound]
                    continue
                begin_before(item.time)
            if backlog:
                backlog.append(item)
            for clip in clips.copy():
                clip.add(item)
                if item.time > clip.span.end + _INTERLEAVE:
                    clip.close()
                    clips.remove(clip)
            if not (clips or waiting):
                break
        begin_before(float("inf"))
    return paths


def _timed_packets(container: InputContainer, video: VideoStream, fps: float) -> Iterator[_Timed]:
    """Picture and sound from the first key frame on, up to the end or to where the file is cut."""
    timeline = None
    sounds = {stream.index for stream in container.streams.audio}
    try:
        for packet in read_packets(container):
            stamp = seconds(packet, packet.dts)
            if packet.stream is video and timeline is None and packet.is_keyframe:
                first = [value for value in (packet.pts, video.start_time) if value is not None]
                timeline = Timeline(fps, seconds(packet, max(first)) if first else stamp)
            if timeline is None:
                continue
            if packet.stream is video:
                time = timeline.place(stamp)
                yield _Timed(packet, time, timeline.origin or 0)
            elif packet.stream_index in sounds and stamp is not None:
                yield _Timed(packet, stamp - (timeline.origin or 0), timeline.origin or 0)
    except av.FFmpegError:
        return  # Detection has reported the cut already.


class _Clip:
    def __init__(self, span: Span, source: InputContainer, video: VideoStream, zero: float) -> None:
        self.span, self._zero, self._video_index = span, zero, video.index
        copied = [video, *(stream for stream in source.streams.audio if stream.codec_context)]
        kind = source.format.name.split(",")[0]
        # Recorders put G.711 sound in program streams. A transport stream would take it, as mute data.
        lost = kind == "mpeg" and any(str(stream.name).startswith("pcm") for stream in copied)
        for muxer, suffix in [_SAME_KIND[kind], *_OTHERS] if kind in _SAME_KIND and not lost else _OTHERS:
            self.path = span.stem.with_name(span.stem.name + suffix)
            self._output = av.open(file_address(self.path), "w", muxer)
            with suppress(ValueError):  # This container cannot hold one of the codecs.
                self._streams: dict[int, Any] = {
                    stream.index: self._output.add_stream_from_template(stream, opaque=True)
                    for stream in copied
                }
                break
        else:
            raise InputError(f"Cannot copy clips of {span.stem.name}: no container holds its codecs.")
        # The last frames to be shown can be stored after later ones.
        self._end = span.end + video.codec_context.reorder_depth / nominal_fps(video)
        self._last_stamp: dict[int, int] = {}

    def add(self, item: _Timed) -> None:
        packet, index = item.packet, item.packet.stream_index
        is_video = index == self._video_index
        if index not in self._streams or item.time > self._end or (not is_video and item.time < self._zero):
            return
        copy = Packet(packet)
        shift = round((item.origin + self._zero) / (packet.time_base or 1))
        copy.pts = None if packet.pts is None else packet.pts - shift
        copy.dts = None if packet.dts is None else packet.dts - shift
        if copy.pts is None:
            copy.pts = copy.dts = round((item.time - self._zero) / (packet.time_base or 1))
        if copy.dts is not None:
            if copy.dts <= self._last_stamp.get(index, copy.dts - 1):
                copy.dts = self._last_stamp[index] + 1  # Muxers refuse a stamp that does not grow.
                copy.pts = max(copy.pts or 0, copy.dts)
            self._last_stamp[index] = copy.dts
        copy.stream, copy.time_base = self._streams[index], packet.time_base
        copy.duration, copy.is_keyframe = packet.duration, packet.is_keyframe
        with writing(self.path):
            self._output.mux(copy)

    def close(self) -> None:
        with writing(self.path):
            self._output.close()
