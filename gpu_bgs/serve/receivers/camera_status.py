"""What one camera's events add up to: whether it has motion, what is occupied, and how many have crossed."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from gpu_bgs.events import Event
from gpu_bgs.serve.names import safe_name

DIRECTIONS = ("left", "right")


class CameraLayout(NamedTuple):
    zones: Collection[str]
    lines: Collection[str]
    is_live: bool
    has_snapshots: bool


def zone_topic(zone: str, kind: str) -> str:
    return f"zones/{safe_name(zone)}/{kind}"


def line_topic(line: str, direction: str) -> str:
    return f"lines/{safe_name(line)}/{direction}"


@dataclass
class CameraStatus:
    is_up: bool | None = None
    in_motion: bool = False
    objects: set[int] = field(default_factory=set)
    stopped: set[int] = field(default_factory=set)
    occupants: dict[str, set[int]] = field(default_factory=dict)
    """The objects in each zone."""
    stirred_zones: Collection[str] = ()
    """The zones that the last motion event names. A zone can have motion with no object standing in it."""

    def apply(self, event: Event) -> None:
        kind, thing = event["type"], event.get("object", 0)
        if kind in ("camera_up", "camera_down", "motion_start"):
            self.is_up = kind != "camera_down"
        match kind:
            case "motion_start" | "motion_update":
                self.in_motion, self.stirred_zones = True, event["zones"]
            case "motion_end":
                self.in_motion = False
            case "object_start":
                self.objects.add(thing)
            case "object_stop":
                self.stopped.add(thing)
            case "object_move":
                self.stopped.discard(thing)
            case "zone_enter":
                self.occupants.setdefault(event["zone"], set()).add(thing)
            case "zone_leave":
                self.occupants.get(event["zone"], set()).discard(thing)
            case "object_end":
                for group in (self.objects, self.stopped, *self.occupants.values()):
                    group.discard(thing)

    def payloads(self, layout: CameraLayout, crossings: dict[str, int]) -> dict[str, str]:
        """By topic under the camera's. `crossings` has the counts by their topics."""
        # A recording that simply starts gives no `camera_up`.
        is_up = not layout.is_live if self.is_up is None else self.is_up
        switches = {"motion": self.in_motion, "occupancy": bool(self.objects)}
        for zone in layout.zones:
            occupants = self.occupants.get(zone, set())
            is_stirred = zone in self.stirred_zones or not occupants <= self.stopped
            switches[zone_topic(zone, "motion")] = self.in_motion and is_stirred
            switches[zone_topic(zone, "occupancy")] = bool(occupants)
        counts = [line_topic(line, direction) for line in layout.lines for direction in DIRECTIONS]
        return (
            {"availability": "online" if is_up else "offline"}
            | {topic: "ON" if is_on else "OFF" for topic, is_on in switches.items()}
            | {topic: str(crossings.get(topic, 0)) for topic in counts}
        )
