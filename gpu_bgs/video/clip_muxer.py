"""Putting stored packets into a container of their own, with sound and without re-encoding."""

import math
import os
from contextlib import suppress
from typing import NamedTuple

import av

from gpu_bgs.errors import InputError
from gpu_bgs.video.packet_ring import PICTURE, PacketRing, StoredPacket


class ClipFormat(NamedTuple):
    muxer: str
    suffix: str
    sound: bool = True


_MP4, _MOV, _MATROSKA = ClipFormat("mp4", ".mp4"), ClipFormat("mov", ".mov"), ClipFormat("matroska", ".mkv")
_SAME_KIND = {
    "mov": _MP4,
    "matroska": _MATROSKA,
    "avi": ClipFormat("avi", ".avi"),
    "asf": ClipFormat("asf", ".wmv"),
    "mpegts": ClipFormat("mpegts", ".ts"),
    "mpeg": ClipFormat("mpegts", ".ts"),
    "flv": ClipFormat("flv", ".flv"),
    "yuv4mpegpipe": ClipFormat("yuv4mpegpipe", ".y4m"),
    "gif": ClipFormat("gif", ".gif"),
    "h264": ClipFormat("h264", ".h264"),
    "hevc": ClipFormat("hevc", ".hevc"),
}
_GENERAL = [_MATROSKA, _MOV, ClipFormat("nut", ".nut")]
_PLAYED_BY_BROWSERS = ("h264", "hevc", "av1", "libdav1d", "vp9")

# Each second goes out as it is complete, so that a kill leaves a clip that plays.
_FLUSHING = {"flush_packets": "1", "max_interleave_delta": "1000000"}
# Closing turns the fragments into an ordinary MP4.
_FRAGMENTS = {"movflags": "hybrid_fragmented+delay_moov", "frag_duration": "1000000"}
_MUXER_OPTIONS = {"mp4": _FRAGMENTS, "mov": _FRAGMENTS, "matroska": {"cluster_time_limit": "1000"}}


def choose_format(ring: PacketRing, key_frame: StoredPacket, *, same_kind: bool) -> ClipFormat:
    """The first container that takes the ring's codecs: the source's own kind if asked, then MP4, and so on.

    Each is tried with a real frame, since muxers refuse more than they declare: AVI takes H.264, but not in
    the form in which MP4 stores it.
    """
    codec = ring.tracks[PICTURE].template.name
    formats = [_MP4, *_GENERAL] if codec in _PLAYED_BY_BROWSERS else list(_GENERAL)
    # Recorders put G.711 sound in program streams. A transport stream would take it, as mute data.
    is_muted = ring.container_kind == "mpeg" and any(t.template.name.startswith("pcm") for t in ring.tracks)
    if same_kind and ring.container_kind in _SAME_KIND and not is_muted:
        formats.insert(0, _SAME_KIND[ring.container_kind])
    for candidate in [*formats, *(silent._replace(sound=False) for silent in formats)]:
        with suppress(ValueError, av.FFmpegError):
            trial = ClipMuxer(ring, candidate, key_frame)
            trial.add(key_frame)
            trial.close()
            return candidate
    raise InputError(f"Cannot copy clips: no container holds {codec} video.")


class ClipMuxer:
    """One clip, whose time 0 is `key_frame`. It touches no disk: `take_output` gives what to write where."""

    def __init__(self, ring: PacketRing, clip_format: ClipFormat, key_frame: StoredPacket) -> None:
        self._zero = key_frame.shown
        self._tracks = ring.tracks if clip_format.sound else ring.tracks[:1]
        self._period, self._decoding_lead = 1 / ring.fps, ring.decoding_lead
        self._file = _NotedWrites()
        options = _FLUSHING | _MUXER_OPTIONS.get(clip_format.muxer, {})
        self._container = av.open(self._file, "w", clip_format.muxer, container_options=options)
        self._streams = [
            self._container.add_stream_from_template(track.template, opaque=True) for track in self._tracks
        ]
        self._last_stamps = [-math.inf] * len(self._tracks)

    def add(self, stored: StoredPacket) -> None:
        """Add the next packet. Sound from before the key frame is left out."""
        track = stored.track
        if track >= len(self._tracks) or (track != PICTURE and stored.time < self._zero):
            return
        time_base = self._tracks[track].time_base
        tick = float(time_base)
        packet = av.Packet(stored.data)
        packet.stream, packet.time_base, packet.is_keyframe = self._streams[track], time_base, stored.is_key
        time = stored.time - self._zero - self._decoding_lead * (track == PICTURE)
        # Muxers refuse a stamp that does not grow.
        decoded = round(max(time / tick, self._last_stamps[track] + 1))
        self._last_stamps[track] = packet.dts = decoded
        packet.pts = max(round((stored.shown - self._zero) / tick), decoded)
        packet.duration = round((stored.duration or self._period * (track == PICTURE)) / tick)
        self._container.mux(packet)

    def take_output(self) -> list[tuple[int, bytes]]:
        """The offsets and data of what was written since the last call."""
        writes, self._file.writes = self._file.writes, []
        return [(offset, bytes(data)) for offset, data in writes]

    def close(self) -> None:
        self._container.close()


class _NotedWrites:
    """A file for FFmpeg that only notes what is written to it."""

    def __init__(self) -> None:
        self.writes: list[tuple[int, bytearray]] = []
        self._position = self._size = 0

    def write(self, data: bytes) -> int:
        if self.writes and self.writes[-1][0] + len(self.writes[-1][1]) == self._position:
            self.writes[-1][1].extend(data)
        else:
            self.writes.append((self._position, bytearray(data)))
        self._position += len(data)
        self._size = max(self._size, self._position)
        return len(data)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = (
            offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        )
        return self._position

    def tell(self) -> int:
        return self._position
