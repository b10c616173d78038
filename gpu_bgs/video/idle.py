"""`idle_interval`: decoding only key frames while nothing happens, and going back when something does."""

import copy
import math
from collections import deque
from collections.abc import Generator, Iterator
from itertools import dropwhile
from time import monotonic

from gpu_bgs.video.decoder import Decoder
from gpu_bgs.video.frames import Frame, Idle, Source
from gpu_bgs.video.packets import AnyPacket, shown_at

# In units of the interval: a look takes the first key frame after _EARLIEST; key frames further apart than
# _RAREST are too rare to rely on; and with no look for _LONGEST, the stream is decoded after all.
_EARLIEST, _RAREST, _LONGEST = 0.75, 1.5, 2.25
_MOST_KEPT = 3000  # packets, in a stream that sends no key frames


class IdleDecoding:
    """Yields all frames of a busy stretch, and only some key frames of a quiet one.

    Frames keep the numbers and times that they have in a full decoding, and come in order.
    """

    def __init__(self, source: Source, idle: Idle, decoder: Decoder, packets: Iterator[AnyPacket]) -> None:
        self._source, self._idle, self._decoder, self._packets = source, idle, decoder, packets
        self._again: deque[AnyPacket] = deque()
        """Packets to be read a second time. The first is always the last key frame that was yielded."""

    def __iter__(self) -> Iterator[Frame]:
        while kept := (yield from self._decode_until_quiet()):
            self._again.extendleft(reversed(kept))
            kept = yield from self._look_until_busy()
            self._again.extendleft(reversed(kept))
            self._decoder.restart()

    def _next(self) -> "AnyPacket | None":
        return self._again.popleft() if self._again else next(self._packets, None)

    def _decode_until_quiet(self) -> Generator[Frame, None, list[AnyPacket]]:
        """Return the packets from the quiet key frame on, or none at the stream's end."""
        kept: list[AnyPacket] = []
        skip_to = self._again[0].pts if self._again else None  # That key frame was yielded already.
        last_key = -math.inf
        while True:
            if (packet := self._next()) is not None:
                kept.append(packet)
            for picture in self._decoder.decode(packet):
                stamp = picture.decoded.pts
                if skip_to is not None and (stamp is None or stamp <= skip_to):
                    skip_to = None if stamp == skip_to else skip_to
                    continue
                frame, skip_to = self._decoder.frame(picture), None
                frame.late = bool(self._again)
                yield frame
                if picture.decoded.key_frame:
                    kept = _from_key_frame(kept, stamp)
                    is_frequent = frame.time - last_key <= _RAREST * self._idle.interval
                    last_key = frame.time
                    can_rest = kept and is_frequent and not (packet is None or frame.corrupt or frame.late)
                    if can_rest and self._idle.is_quiet():
                        return kept
            if packet is None:
                return []
            if len(kept) > _MOST_KEPT:
                kept = []

    def _look_until_busy(self) -> Generator[Frame, None, list[AnyPacket]]:
        """Return the packets from the last quiet key frame on, once they must be decoded."""
        held, interval = [self._again.popleft()], self._idle.interval
        key = 0  # the place in `held` of the key frame to look at next, once it has come
        while (packet := self._next()) is not None:
            held.append(packet)
            self._source.rested = monotonic()
            # In an open group, frames that are shown before the key frame follow it, and must be counted.
            if key and shown_at(packet) > shown_at(held[key]):
                passed = _without_leading(held[:key])[1:] + held[key + 1 : -1]
                if not (frame := self._look(held[key], passed)):
                    break
                yield frame
                held, key = held[key:], 0
            since = self._decoder.seconds(shown_at(packet) - shown_at(held[0])) or 0.0
            if packet.pts is None or packet.is_corrupt or not -1 < since < _LONGEST * interval:
                break
            if packet.is_keyframe and not key and since >= _EARLIEST * interval:
                key = len(held) - 1
        return held

    def _look(self, key: AnyPacket, passed: list[AnyPacket]) -> Frame | None:
        """Decode a key frame alone. Return it if it is quiet; otherwise leave the timeline as it was."""
        decoder, before = self._decoder, copy.copy(self._decoder.timeline)
        decoder.restart()
        pictures = decoder.decode(key) + decoder.decode(None)
        if len(pictures) == 1 and not pictures[0].corrupt:
            for packet in sorted(passed, key=shown_at):
                decoder.timeline.place(decoder.seconds(packet.pts))
            if not self._idle.shows(frame := decoder.frame(pictures[0])):
                return frame
        decoder.timeline = before
        return None


def _from_key_frame(packets: list[AnyPacket], stamp: int | None) -> list[AnyPacket]:
    """The packets from the key frame with this timestamp on. Without timestamps it cannot be found."""
    found = dropwhile(lambda packet: not packet.is_keyframe or packet.pts != stamp, packets)
    return [] if stamp is None else list(found)


def _without_leading(group: list[AnyPacket]) -> list[AnyPacket]:
    """A key frame's packet and those after it, less the frames that are shown before it."""
    return [group[0], *dropwhile(lambda packet: shown_at(packet) < shown_at(group[0]), group[1:])]
