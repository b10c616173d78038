"""Reading a container's packets, and passing over those before a given time."""

import copy
import itertools
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from av import Packet
from av.container import InputContainer

from gpu_bgs.video.timeline import Timeline

AnyPacket: TypeAlias = "Packet[Any]"

# With key frames further apart than this, decoding everything beats holding the packets between them.
_LONGEST_GROUP = 3000


def read_packets(container: InputContainer) -> Iterator[AnyPacket]:
    """Every stream's packets that hold data."""
    for packet in container.demux():
        if packet.size:
            yield packet
        elif packet.dts is None and packet.pts is None:
            return  # The end. PyAV's further flush packets fail for streams that appeared mid-file.


def seconds(packet: AnyPacket, stamp: int | None) -> float | None:
    """One of a packet's timestamps, in seconds."""
    return None if stamp is None or packet.time_base is None else float(stamp * packet.time_base)


def mark_losses(packets: Iterator[AnyPacket], period: float) -> Iterator[AnyPacket]:
    """The same video packets, with `is_corrupt` left only on one that whole frames were lost after.

    The decoder notices a picture that lacks a part, but not one that is missing, nor two that were spliced.
    The MPEG-TS demuxer does, but flags a packet or two early, and also where whole recordings are joined.
    """
    held: list[AnyPacket] = []
    for packet in packets:
        if held:
            last = held[-1]
            gap = None if packet.dts is None or last.dts is None else seconds(last, packet.dts - last.dts)
            was_flagged, last.is_corrupt = last.is_corrupt, gap is not None and gap > 1.5 * period
            held.append(packet)
            if was_flagged or packet.is_corrupt:
                continue
            yield from held
            held.clear()
        elif packet.is_corrupt:
            held.append(packet)
        else:
            yield packet
    yield from held


def skip_to(
    start: float,
    packets: Iterator[AnyPacket],
    timeline: Timeline,
    place_decoded: Callable[[list[AnyPacket]], None],
) -> Iterator[AnyPacket]:
    """Video packets from the last key frame at or before `start`; the frames before it go on the timeline.

    Counting packets is far quicker than decoding them, and unlike a seek it keeps frame numbers exact.
    The first group goes to `place_decoded` instead. In a file that was cut from a longer one, it holds frames
    that build on missing ones, and some decoders show those while others drop them.
    """
    group: list[AnyPacket] = []
    skipped = False
    for packet in packets:
        reached = packet.pts is None or len(group) > _LONGEST_GROUP
        if packet.is_keyframe and not reached and any(each.is_keyframe for each in group):
            trial = copy.copy(timeline)
            _place(group, trial)
            reached = trial.place(seconds(packet, packet.pts)) > start
            if not reached:
                if skipped:
                    _place(group, timeline)
                else:
                    place_decoded(group)
                group, skipped = [], True
        if reached:
            packets = itertools.chain([packet], packets)
            break
        group.append(packet)
    if skipped:
        # Frames shown before the key frame are built on the group that was just passed over.
        key = shown_at(group[0])
        _place([packet for packet in group if shown_at(packet) < key], timeline)
        group = [packet for packet in group if shown_at(packet) >= key]
    yield from group
    yield from packets


def shown_at(packet: AnyPacket) -> int:
    """Its display timestamp, to order packets by."""
    return packet.pts or 0


def _place(group: list[AnyPacket], timeline: Timeline) -> None:
    """Put a group's frames on the timeline, in display order."""
    for packet in sorted(group, key=shown_at):
        if not packet.is_discard:
            timeline.place(seconds(packet, packet.pts))
