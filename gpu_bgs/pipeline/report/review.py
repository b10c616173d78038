"""What the report says about one recording."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from gpu_bgs.events import Event
from gpu_bgs.pipeline.settings import CameraSettings
from gpu_bgs.video.addresses import is_live
from gpu_bgs.video.clock import LIVE_CLOCK, Clock, recorded_at
from gpu_bgs.video.frames import Source
from gpu_bgs.video.joined import JoinedSource


@dataclass
class Review:
    """It holds only what JSON can, so that an interrupted run can keep it."""

    camera: str
    start: float = 0.0
    end: float = 0.0
    """The times of the first and the last frame."""
    clock: Clock = field(default_factory=Clock)
    files: list[tuple[float, str]] = field(default_factory=list)
    """The video files that it was read from, each after the time at which it begins."""
    motions: list[Event] = field(default_factory=list)
    """Its `motion_end` events."""
    lines: dict[str, dict[str, int]] = field(default_factory=dict)
    """For each line, the crossings to its `left` and `right`."""
    zones: dict[str, dict[str, int]] = field(default_factory=dict)
    """For each zone, its motion `events` and the `entries` of objects."""
    objects: int = 0
    light_changes: int = 0
    heat_map: str | None = None
    problems: list[str] = field(default_factory=list)

    @classmethod
    def begin(cls, settings: CameraSettings, source: Source) -> Self:
        """Before the first frame. Every zone and line is there, since a count of 0 is a finding too."""
        review, path = cls(settings.name), Path(settings.source)
        review.zones = {name: {"events": 0, "entries": 0} for name in settings.options.zones or ()}
        review.lines = {name: {"left": 0, "right": 0} for name in settings.options.lines or ()}
        if isinstance(source, JoinedSource):
            review.clock, review.files = source.clock, source.files
        elif source.is_live:
            review.clock = LIVE_CLOCK
        elif not is_live(settings.source):
            review.clock = Clock([(0, time)] if (time := recorded_at(path)) else ())
            review.files = [(0, os.path.realpath(path))] if path.is_file() else []
        return review

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        return replace(cls(**fields), clock=Clock(*fields["clock"]))

    @property
    def seconds(self) -> float:
        return self.end - self.start

    @property
    def motion_seconds(self) -> float:
        return sum(motion["duration"] for motion in self.motions)

    def count(self, event: Event) -> None:
        match event["type"]:
            case "motion_end":
                self.motions.append(event)
                for zone in event["zones"]:
                    self.zones[zone]["events"] += 1
            case "zone_enter":
                self.zones[event["zone"]]["entries"] += 1
            case "line_cross":
                self.lines[event["line"]][event["direction"]] += 1
            case "object_start":
                self.objects += 1
            case "light_change":
                self.light_changes += 1


def summed(tables: Iterable[dict[str, dict[str, int]]]) -> dict[str, Counter[str]]:
    """Several recordings' `lines`, or their `zones`, added up by name."""
    totals: dict[str, Counter[str]] = {}
    for table in tables:
        for name, counts in table.items():
            totals.setdefault(name, Counter()).update(counts)
    return totals
