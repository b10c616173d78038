"""A picture of each motion event, from the frame that shows best what moved."""

import math
from dataclasses import dataclass

import numpy as np

from gpu_bgs.pipeline.item import Item
from gpu_bgs.pipeline.overlay import draw_overlay
from gpu_bgs.pipeline.pictures import picture_of, to_jpeg
from gpu_bgs.pipeline.sinks.base import Sink
from gpu_bgs.pipeline.sinks.media_files import SNAPSHOT_SUFFIX, MediaFiles


@dataclass
class _Motion:
    id: int
    best: Item | None = None
    """The best frame so far, unless it has been written."""
    best_view: float = -math.inf
    name: str | None = None
    written_at: float = -math.inf


class Snapshots(Sink):
    """Adds `snapshot` to each `motion_end`. A frame is only referred to until it is written.

    With `draft_every`, an open event's picture is written at once, and replaced at most that often in seconds
    when a better frame has come. So there is one after a kill, and during an event that never ends.
    """

    def __init__(
        self, files: MediaFiles, *, longest_side: int = 1920, draft_every: float | None = None
    ) -> None:
        self._files, self._longest_side, self._draft_every = files, longest_side, draft_every
        self._motion: _Motion | None = None

    def write(self, item: Item) -> None:
        for event in item.events:
            # An update with no start is that of a camera that has come from another worker.
            if event["type"] in ("motion_start", "motion_update") and self._motion is None:
                self._motion = _Motion(event["id"])
                self._consider(self._motion, item)
            elif event["type"] == "motion_end" and self._motion:
                ended, self._motion = self._motion, None
                self._save(ended)
                if ended.name:
                    event["snapshot"] = ended.name
        if motion := self._motion:
            self._consider(motion, item)
            if self._draft_every and motion.best and item.time >= motion.written_at + self._draft_every:
                motion.written_at = item.time
                self._save(motion)

    def close(self) -> None:
        if self._motion:
            self._save(self._motion)

    def _consider(self, motion: _Motion, item: Item) -> None:
        if item.detection and (view := item.detection.view) > motion.best_view:
            motion.best, motion.best_view = item, view

    def _save(self, motion: _Motion) -> None:
        item, motion.best = motion.best, None
        if item:
            picture = _encode(item, self._longest_side)
            motion.name = motion.name or self._files.create(motion.id, SNAPSHOT_SUFFIX)
            self._files.replace(motion.name, picture)


def _encode(item: Item, longest_side: int) -> bytes:
    """The frame as a JPEG, with a box round each moving object."""
    assert item.detection
    picture = picture_of(item, longest_side)
    boxes = np.array([thing.box for thing in item.detection.objects if thing.moving])
    return to_jpeg(draw_overlay(picture, None, boxes * picture.shape[1] / item.detection.size[0]))
