"""A video of each motion event, copied from the source's own packets."""

import math
from pathlib import Path
from weakref import WeakKeyDictionary

from gpu_bgs.detection.objects.track import MOST_PATIENCE
from gpu_bgs.events import Event
from gpu_bgs.pipeline.item import Item
from gpu_bgs.pipeline.settings import MediaSettings
from gpu_bgs.pipeline.sinks.base import Sink
from gpu_bgs.video.clip_cutter import Clip, ClipCutter, ClipFiles
from gpu_bgs.video.decoding import VideoSource
from gpu_bgs.video.frames import Frame, Source
from gpu_bgs.video.packet_ring import PacketRing, RecordedPackets

RING_BYTES = 12_000_000

_COPY_EVERY = 1.0


class Clips(Sink):
    """Adds `clip` to each `motion_end`, and `clips` if it has several pieces. Images have no clips.

    Args:
        merge: Clips that would overlap are one. `clip_offset` then gives an event's start within its clip.
        for_browser: Prefer MP4 to the source's kind of container.
        recording_bytes: What a recording's packets may take in memory. A camera's take `RING_BYTES`.
    """

    def __init__(
        self,
        files: ClipFiles,
        settings: MediaSettings,
        *,
        merge: bool,
        for_browser: bool,
        recording_bytes: float = math.inf,
    ) -> None:
        self._cutter = ClipCutter(files, merge=merge, longest=settings.clip_length, same_kind=not for_browser)
        self._before, self._after, self._merge = settings.before, settings.after, merge
        self._recording_bytes = recording_bytes
        self._rings: WeakKeyDictionary[Source, PacketRing] = WeakKeyDictionary()
        self._clip: Clip | None = None
        self._copied_at = -math.inf

    def connected(self, source: Source) -> None:
        if isinstance(source, VideoSource) and (source.is_live or not Path(source.address).is_file()):
            ring = self._rings[source] = PacketRing(
                source.stream, source.fps, live=source.is_live, limit=RING_BYTES
            )
            source.on_packet = ring.add

    def write(self, item: Item) -> None:
        assert item.subtractor
        # Motion is announced late, with the time of its first frame.
        next_start = item.time - 2 * MOST_PATIENCE - item.subtractor.options.min_duration - self._before
        ring = self._ring_of(item.decoded) if item.decoded else None
        for event in item.events:
            if event["type"] == "motion_end":
                self._end(event, next_start)
            elif event["type"] in ("motion_start", "motion_update"):
                self._follow(item, ring)
                start, end = event["time"] - self._before, event["time"] + self._after
                self._clip = self._clip or self._cutter.begin(event["id"], start, end)
                self._clip.end, self._copied_at = max(end, self._clip.end), -math.inf
            elif event["type"] == "camera_down":
                self._cutter.follow(None, 0)
        if not 0 <= item.time - self._copied_at < _COPY_EVERY or ring is not self._cutter.ring:
            self._follow(item, ring)
            self._cutter.advance(next_start)
            self._copied_at = item.time

    def close(self) -> None:
        self._cutter.follow(None, 0)

    def _follow(self, item: Item, ring: PacketRing | None) -> None:
        if frame := item.decoded:
            source = frame.source
            delay = ring.delay_from(source.first_stamp) if ring and isinstance(source, VideoSource) else 0
            self._cutter.follow(ring, item.time - frame.source_time + delay)

    def _ring_of(self, frame: Frame) -> PacketRing | None:
        source = frame.source
        if isinstance(source, VideoSource) and source not in self._rings:
            self._rings[source] = RecordedPackets(source.address, source.fps, limit=self._recording_bytes)
        return self._rings.get(source) if source else None

    def _end(self, event: Event, next_start: float) -> None:
        clip, self._clip = self._clip, None
        if clip is None:
            return
        clip.end = event["time"] + self._after
        self._cutter.advance(next_start)
        clip.is_final, self._copied_at = True, -math.inf
        first = max((i for i, piece in enumerate(clip.pieces) if piece.start <= event["start"]), default=0)
        if pieces := clip.pieces[first:]:
            event["clip"] = pieces[0].name
            if self._merge:
                event["clip_offset"] = round(max(event["start"] - pieces[0].start, 0), 3)
            if len(pieces) > 1:
                event["clips"] = [piece.name for piece in pieces]
