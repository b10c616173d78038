"""Copying the stretches that hold motion out of a ring of packets, while that motion is still being found."""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import av

from gpu_bgs.video.clip_muxer import ClipFormat, ClipMuxer, choose_format
from gpu_bgs.video.packet_ring import PICTURE, PacketRing, StoredPacket

# Seconds after which a clip whose packets have not come, as from a camera with no key frames, is dropped.
_GIVE_UP_AFTER = 60.0


class ClipFiles(Protocol):
    def create(self, motion: int, suffix: str) -> str:
        """Begin an empty file for this motion event, and return its name."""

    def write(self, name: str, offset: int, data: bytes) -> None: ...


class Piece(NamedTuple):
    """One file of a clip, and the time of its first frame."""

    name: str
    start: float


@dataclass(eq=False)
class Clip:
    """Its owner moves `end` on while the motion lasts, and then sets `is_final`."""

    motion: int
    start: float
    end: float
    is_final: bool = False
    pieces: list[Piece] = field(default_factory=list)

    muxer: ClipMuxer | None = None
    copied: list[float] = field(default_factory=list)
    """For each track, the ring's time of the last packet that was copied."""


class ClipCutter:
    """Cuts one camera's clips. Times are those of its events.

    Args:
        merge: A clip that would overlap the one before continues that one.
        longest: A clip goes on in a new file at the first key frame after so many seconds.
        same_kind: Prefer the source's kind of container to MP4.
    """

    def __init__(self, files: ClipFiles, *, merge: bool, longest: float, same_kind: bool) -> None:
        self.ring: PacketRing | None = None
        self._files, self._merge, self._longest, self._same_kind = files, merge, longest, same_kind
        self._clips: list[Clip] = []
        self._format: ClipFormat | None = None
        self._ring_zero = 0.0

    def follow(self, ring: PacketRing | None, ring_zero: float) -> None:
        """Copy from this ring, whose time 0 is `ring_zero`. In another ring, open clips get a new piece."""
        if ring is not self.ring and self.ring:
            self.advance(math.inf, look_ahead=False)
            for clip in self._clips:
                self._close_piece(clip)
            self._clips = [clip for clip in self._clips if not clip.is_final]
            self.ring.close()
            self._format = None
        self.ring, self._ring_zero = ring, ring_zero

    def begin(self, motion: int, start: float, end: float) -> Clip:
        if self._merge and self._clips:
            self.advance(start)
        if self._merge and self._clips:
            clip = self._clips[0]
            clip.motion, clip.end, clip.is_final = motion, max(end, clip.end), False
        else:
            self._clips.append(clip := Clip(motion, start, end))
        return clip

    def advance(self, next_start: float, *, look_ahead: bool = True) -> None:
        """Copy what has come. No clip that begins later will start before `next_start`."""
        if (ring := self.ring) is None:
            return
        ends = [self._last_time(ring, clip) for clip in self._clips]
        next_start -= self._ring_zero
        needed = max([*ends, next_start if look_ahead else -math.inf])
        while True:
            for clip in self._clips.copy():
                self._copy(ring, clip)
                if self._is_complete(ring, clip, next_start):
                    self._close_piece(clip)
                    self._clips.remove(clip)
            positions = [c.copied[PICTURE] if c.muxer else c.start - self._ring_zero for c in self._clips]
            # When merging, a clip that started before an open one's position would continue that one.
            ring.forget_before(min(positions if self._merge and positions else [*positions, next_start]))
            if not ring.load(needed):
                return

    def _last_time(self, ring: PacketRing, clip: Clip) -> float:
        return clip.end - self._ring_zero + ring.reorder_time + 0.001

    def _is_complete(self, ring: PacketRing, clip: Clip, next_start: float) -> bool:
        last = self._last_time(ring, clip)
        if not clip.is_final:
            return False
        if not ring.has_passed(last):
            return clip.muxer is None and next_start > last + _GIVE_UP_AFTER and not ring.load(last)
        if not self._merge:
            return True
        key = ring.key_frame_for(next_start)
        return key is not None and last < key.time

    def _copy(self, ring: PacketRing, clip: Clip) -> None:
        last = self._last_time(ring, clip)
        if clip.muxer and clip.copied[PICTURE] < ring.dropped_until:
            self._close_piece(clip)  # The ring overflowed. What follows needs a key frame again.
        if clip.muxer is None:
            start = clip.start - self._ring_zero
            key = ring.key_frame_for(start) if ring.has_passed(start) else None
            if key is None or key.time > last:
                return
            self._open_piece(ring, clip, key)
            clip.copied = [math.nextafter(key.time, -math.inf)] * len(ring.tracks)
        for packet in ring.between(clip.copied, last):
            is_long = packet.shown + self._ring_zero - clip.pieces[-1].start >= self._longest
            if is_long and packet.track == PICTURE and packet.is_key and not clip.is_final:
                self._close_piece(clip)
                self._open_piece(ring, clip, packet)
            assert clip.muxer
            with suppress(av.FFmpegError):  # A damaged packet costs only itself.
                clip.muxer.add(packet)
            clip.copied[packet.track] = packet.time
        self._write_output(clip)

    def _open_piece(self, ring: PacketRing, clip: Clip, key: StoredPacket) -> None:
        self._format = self._format or choose_format(ring, key, same_kind=self._same_kind)
        name = self._files.create(clip.motion, self._format.suffix)
        clip.pieces.append(Piece(name, key.shown + self._ring_zero))
        clip.muxer = ClipMuxer(ring, self._format, key)

    def _close_piece(self, clip: Clip) -> None:
        if clip.muxer:
            clip.muxer.close()
            self._write_output(clip)
            clip.muxer = None

    def _write_output(self, clip: Clip) -> None:
        for offset, data in clip.muxer.take_output() if clip.muxer else ():
            self._files.write(clip.pieces[-1].name, offset, data)
