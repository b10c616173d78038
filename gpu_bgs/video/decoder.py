"""Turning one stream's packets into frames, and telling which of them are damaged."""

from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import av
from av import VideoFrame
from av.video.frame import PictureType
from av.video.stream import VideoStream

from gpu_bgs.video.containers import SIZE_LIMIT
from gpu_bgs.video.frames import Frame
from gpu_bgs.video.nvdec import GpuDecoder
from gpu_bgs.video.packets import AnyPacket
from gpu_bgs.video.pictures import Converter, host_planes
from gpu_bgs.video.timeline import Timeline

# Damage spreads until the next key frame. Some cameras send none, and heal within this many frames.
_LONGEST_DAMAGE = 250
# A GPU reports a bad picture and a fault of its own alike. This many failures in a row are its own.
_MOST_GPU_FAILURES = 8
_MOST_HELD_BACK = 32  # pictures that a decoder keeps, for reordering and for its threads


class Picture(NamedTuple):
    decoded: VideoFrame
    corrupt: bool
    """It is damaged, or built on one that is."""


class Decoder:
    """Decodes a stream, and places each picture on a timeline.

    Args:
        time_base: That of the packets' timestamps.
        by_place: Time pictures by their place in the file, not by their display timestamps.
    """

    def __init__(
        self,
        stream: VideoStream,
        timeline: Timeline,
        *,
        time_base: Any,
        by_place: bool,
        threads: int | None,
        gpu: GpuDecoder | None,
    ) -> None:
        self.timeline = timeline
        self.lost = 0
        """Packets that gave no picture."""
        self._time_base, self._by_place, self._gpu = time_base, by_place, gpu
        self._convert = Converter()
        self._doubtful = self._failures = 0
        self._has_begun = False
        self._before_losses: deque[int] = deque(maxlen=_MOST_HELD_BACK)
        """The timestamps of pictures that `mark_losses` has marked."""
        self._codec = codec = stream.codec_context
        codec.options = dict(SIZE_LIMIT)
        if codec.name == "hevc":  # Or it drops, in silence, every picture that builds on a lost one.
            codec.options["flags"] = "+output_corrupt"
        codec.thread_type = "AUTO"
        codec.thread_count = 1 if gpu else threads or 0

    def frames(self, packets: Iterator[AnyPacket]) -> Iterator[Frame]:
        """Every frame of these packets."""
        owed = 0
        for packet in chain(packets, [None]):
            pictures = self.decode(packet)
            owed += (packet is not None and not packet.is_discard) - len(pictures)
            yield from map(self.frame, pictures)
        # H.265's decoder passes over a bad picture with no error. Each of its packets holds exactly one.
        if self._codec.name == "hevc":
            self.lost = max(self.lost, owed)

    def decode(self, packet: "AnyPacket | None") -> list[Picture]:
        """The pictures that a packet completes, in display order. None gives all that are held back."""
        if packet is not None and packet.is_corrupt and packet.pts is not None:
            self._before_losses.append(packet.pts)
        try:
            decoded = self._codec.decode(packet)
        except av.FFmpegError as error:
            self._failures += not isinstance(error, av.InvalidDataError)
            if self._gpu and self._failures >= _MOST_GPU_FAILURES:
                raise
            self._doubtful = _LONGEST_DAMAGE
            self.lost += 1
            if self.timeline.count and packet is not None and packet.pts is None and packet.dts is None:
                self.timeline.place(None)  # Counting is all that times the later frames.
            return []
        pictures = []
        for picture in decoded:
            if self._lacks_reference(picture) or picture.is_corrupt or picture.pts in self._before_losses:
                self._doubtful = _LONGEST_DAMAGE
            else:
                self._doubtful = 0 if picture.key_frame else max(self._doubtful - 1, 0)
            if not self._doubtful:
                self._failures = 0
            pictures.append(Picture(picture, self._doubtful > 0))
        return pictures

    def pass_over(self, packets: list[AnyPacket]) -> None:
        """Put these packets' frames on the timeline, and go on from a later key frame."""
        for packet in (*packets, None):
            for picture in self.decode(packet):
                self._place(picture.decoded)
        self.restart()
        self.lost = 0

    def restart(self) -> None:
        """Forget all pictures, so that decoding can go on from any key frame."""
        self._codec.flush_buffers()

    def seconds(self, stamp: int | None) -> float | None:
        return None if stamp is None else float(stamp * self._time_base)

    def frame(self, picture: Picture) -> Frame:
        """Give a picture the next number and its time."""
        decoded, corrupt = picture
        time = self._place(decoded)
        if self._gpu:
            planes = self._gpu.planes(decoded, self._codec.width, self._codec.height)
            return Frame(
                self.timeline.count, time, partial(self._gpu.to_bgr, planes), corrupt, lambda: planes
            )
        convert, planes_of = partial(self._convert, decoded), partial(host_planes, decoded)
        return Frame(self.timeline.count, time, convert, corrupt, planes_of)

    def _lacks_reference(self, picture: VideoFrame) -> bool:
        """Whether the first picture builds on another. MPEG-4's decoder puts grey in that one's place."""
        is_first, self._has_begun = not self._has_begun, True
        # H.264's decoder waits until the picture is whole, which needs no key frame.
        return is_first and self._codec.name != "h264" and picture.pict_type in (PictureType.P, PictureType.B)

    def _place(self, decoded: VideoFrame) -> float:
        return self.timeline.place(self.seconds(decoded.dts if self._by_place else decoded.pts))
