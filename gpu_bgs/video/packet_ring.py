"""The latest compressed packets of a camera or a recording, from which clips are copied."""

import bisect
import io
import math
import threading
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from operator import attrgetter
from time import monotonic
from typing import Any, NamedTuple

import av
from av.video.stream import VideoStream

from gpu_bgs.video.containers import has_no_times, nominal_fps, open_video
from gpu_bgs.video.packets import AnyPacket, read_packets
from gpu_bgs.video.timeline import Timeline

PICTURE = 0
"""The number of the video track. Sound tracks follow it."""

# Sound is stored up to about this many seconds away from its picture.
_INTERLEAVE = 3.0
# Sound that is further from its picture than this runs on another clock.
_OTHER_CLOCK = 10.0
_LONGEST_REORDERING = 1.0
# What Python needs to hold a packet, beside its data.
_BYTES_PER_PACKET = 300
_BYTES_PER_LOAD = 1 << 19
_TIME = attrgetter("time")


class StoredPacket(NamedTuple):
    """Its times are seconds since the first key frame of its source."""

    track: int
    time: float
    """When it is decoded. Within a track this always grows."""
    shown: float
    duration: float
    is_key: bool
    data: bytes


class Track(NamedTuple):
    template: Any
    """A stream with the codec's parameters, which outlives the source."""
    time_base: Fraction


class PacketRing:
    """Holds at most `limit` bytes, and drops the oldest first. One thread may add while another reads."""

    def __init__(self, video: VideoStream, fps: float, *, live: bool, limit: float) -> None:
        self.size = 0
        self.dropped_until = -math.inf
        """The time of the last picture that is no longer held."""
        self.decoding_lead = 0.0
        """How much earlier pictures must be decoded than their times say. RTSP sends only display times."""
        self.ended = False
        self._is_live, self._limit = live, limit
        self._packets: list[list[StoredPacket]] = []
        self._key_frames: list[StoredPacket] = []
        self._timeline = Timeline(fps)
        self._lock = threading.Lock()
        self._adopt(video)

    def _adopt(self, video: VideoStream) -> None:
        """Hold this picture and its sound from now on."""
        source: Any = video.container
        self._source = source
        streams = [video, *(stream for stream in source.streams.audio if stream.codec_context)]
        self.container_kind = source.format.name.split(",")[0]
        self.fps = nominal_fps(video)
        self.reorder_time = video.codec_context.reorder_depth / self.fps
        """How much later than it is shown a frame can be timed, if the source has no display times."""
        self._start_stamp = video.start_time
        self._by_arrival = self._is_live and has_no_times(source)
        time_bases = [Fraction(str(stream.time_base)) for stream in streams]
        self._ticks = list(map(float, time_bases))
        templates = av.open(io.BytesIO(), "w", "null")
        self._track_of = {stream.index: track for track, stream in enumerate(streams)}
        self._sound_shift = [0.0] * len(streams)
        with self._lock:
            self._drop_before(math.inf)
            self._packets = [[] for _ in streams]
            self._newest = [-math.inf] * len(streams)
            self.tracks = [
                Track(
                    templates.add_stream_from_template(stream, opaque=True),
                    Fraction(1, 1000) if self._by_arrival else time_base,
                )
                for stream, time_base in zip(streams, time_bases, strict=True)
            ]

    def add(self, packet: AnyPacket) -> None:
        """Keep a packet of any of the source's streams. Nothing before the first key frame is of use."""
        # A snapshot's address is opened anew for each picture, and may one day answer with a stream.
        if packet.stream and (source := packet.stream.container) is not self._source:
            self._source = source
            if source.streams.video[0].name != self.tracks[PICTURE].template.name:
                self._adopt(source.streams.video[0])
        track = self._track_of.get(packet.stream_index)
        if track is None or not (self._timeline.count or (track == PICTURE and packet.is_keyframe)):
            return
        time, shown = self._time_picture(packet) if track == PICTURE else self._time_sound(packet, track)
        if time <= self._newest[track]:
            return
        duration = (packet.duration or 0) * self._ticks[track]
        stored = StoredPacket(track, time, shown, duration, packet.is_keyframe, bytes(packet))
        with self._lock:
            self._packets[track].append(stored)
            self._newest[track] = time
            if track == PICTURE and stored.is_key:
                self._key_frames.append(stored)
            self.size += len(stored.data) + _BYTES_PER_PACKET
            while self.size > self._limit:
                oldest = min(packets[0].time for packets in self._packets if packets)
                self._drop_before(math.nextafter(oldest, math.inf))

    def load(self, until: float) -> bool:
        """Read some more of a recording; whether there was more to read. A camera's packets come unasked."""
        return False

    def delay_from(self, first_stamp: float | None) -> float:
        """How long after a decoder's first frame, which has this timestamp, the ring's time 0 comes.

        A stream may be joined between key frames. Some decoders give pictures at once, and others wait.
        """
        own = self._timeline.first_origin
        return 0 if own is None or first_stamp is None else max(own - first_stamp, 0)

    def has_passed(self, time: float) -> bool:
        """Whether all the picture and sound up to this time have come."""
        return self.ended or min(self._newest) > time or self._newest[PICTURE] > time + _INTERLEAVE

    def key_frame_for(self, time: float) -> StoredPacket | None:
        """The key frame that is shown at or before this time, or else the oldest that is held."""
        with self._lock:
            return self._key_frame_for(time)

    def between(self, after: list[float], until: float) -> list[StoredPacket]:
        """In order of time, the packets up to `until` that come later than each track's time in `after`."""
        found = []
        with self._lock:
            for packets, time in zip(self._packets, after, strict=False):
                first, last = (bisect.bisect_right(packets, edge, key=_TIME) for edge in (time, until))
                found += packets[first:last]
        return sorted(found, key=_TIME)

    def forget_before(self, time: float) -> None:
        """Keep only what a clip that starts at this time needs."""
        with self._lock:
            if (key := self._key_frame_for(time)) and key.shown <= time:
                self._drop_before(key.time)

    def close(self) -> None:
        with self._lock:
            self._drop_before(math.inf)

    def _key_frame_for(self, time: float) -> StoredPacket | None:
        later = bisect.bisect_right(self._key_frames, time, key=attrgetter("shown"))
        return self._key_frames[max(later - 1, 0)] if self._key_frames else None

    def _drop_before(self, time: float) -> None:
        for track, packets in enumerate(self._packets):
            if count := bisect.bisect_left(packets, time, key=_TIME):
                self.size -= sum(len(packet.data) + _BYTES_PER_PACKET for packet in packets[:count])
                if track == PICTURE:
                    self.dropped_until = packets[count - 1].time
                del packets[:count]
        del self._key_frames[: bisect.bisect_left(self._key_frames, time, key=_TIME)]

    def _seconds(self, track: int, stamp: int | None) -> float | None:
        return None if stamp is None else stamp * self._ticks[track]

    def _time_picture(self, packet: AnyPacket) -> tuple[float, float]:
        timeline = self._timeline
        if self._by_arrival:
            time = timeline.place(monotonic())
            return time, time
        decoded, shown = self._seconds(PICTURE, packet.dts), self._seconds(PICTURE, packet.pts)
        if not timeline.count:
            # Time 0 is the first frame that is shown, which an edit list can put after the key frame.
            stamps = [stamp for stamp in (packet.pts, self._start_stamp) if stamp is not None]
            timeline.origin = self._seconds(PICTURE, max(stamps)) if stamps else decoded
            if shown is not None:
                decoded = shown - self.reorder_time if decoded is None else decoded
                if self.container_kind != "avi":  # Its display times are FFmpeg's guesses.
                    self.reorder_time = 0
        time = timeline.place(decoded)
        if shown is None or timeline.origin is None:
            return time, time
        shown = max(round(shown - timeline.origin, 6), time - _LONGEST_REORDERING)
        self.decoding_lead = max(self.decoding_lead, time - shown)
        return time, shown

    def _time_sound(self, packet: AnyPacket, track: int) -> tuple[float, float]:
        stamp = self._seconds(track, packet.dts)
        if stamp is None:
            return -math.inf, -math.inf
        time = stamp - (self._timeline.origin or 0)
        if abs(time + self._sound_shift[track] - self._newest[PICTURE]) > _OTHER_CLOCK:
            near = abs(time - self._newest[PICTURE]) <= _OTHER_CLOCK
            self._sound_shift[track] = 0 if near else self._newest[PICTURE] - time
        time += self._sound_shift[track]
        return time, time


class RecordedPackets(PacketRing):
    """Reads a recording for itself, so that a clip can reach beyond the stretch that is analysed."""

    def __init__(self, address: str, fps: float, *, limit: float) -> None:
        self._container, video = open_video(address)
        super().__init__(video, fps, live=False, limit=limit)
        self._unread = self._read()
        while not self._timeline.count and self.load(-_INTERLEAVE):
            pass  # Until the first key frame, which sets time 0.

    def load(self, until: float) -> bool:
        if self.has_passed(until):
            return False
        loaded = 0
        for packet in self._unread:
            self.add(packet)
            loaded += packet.size + _BYTES_PER_PACKET
            if loaded > _BYTES_PER_LOAD or self.has_passed(until):
                return True
        self.ended = True
        return True

    def close(self) -> None:
        super().close()
        self.ended = True
        self._container.close()

    def _read(self) -> Iterator[AnyPacket]:
        with suppress(av.FFmpegError):  # The file is cut short, which its decoder reports.
            yield from read_packets(self._container)
