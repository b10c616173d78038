"""What users are told about an object."""

from typing import NamedTuple

from gpu_bgs.detection.objects.geometry import Box


class TrackedObject(NamedTuple):
    """One object in one frame. Lengths are in source pixels, and times are on `detect`'s clock."""

    id: int
    box: Box
    """x, y, width and height, around all of its pieces."""
    area: int
    """Marked pixels."""
    centre: tuple[float, float]
    """Of the box."""
    velocity: tuple[float, float]
    """Pixels a second."""
    moving: bool
    zones: tuple[str, ...]
    """The zones in which it stands: those of the middle of its lower edge."""
    since: float
    """When it was first seen."""
    label: str | None
    trail: tuple[tuple[int, int], ...]
    """The last places where it stood, oldest first."""
    crossed: tuple[tuple[str, str], ...]
    """The lines that it crossed in this frame, each with the side that it came to."""
    view: float
    """How well it shows: its area, less if the frame's edge cuts it or it overlaps another."""
    touches: tuple[str, ...]
    """The zones that any part of it is in."""
    onset: "Onset"
    """The first frame of its latest motion."""
    moved: float
    """When it last moved."""

    @property
    def clear(self) -> bool:
        """Whether it is clear of the frame's edge and of other objects."""
        return self.view == self.area


class Onset(NamedTuple):
    time: float
    box: Box
    touches: tuple[str, ...]
