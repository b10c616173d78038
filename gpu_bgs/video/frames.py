"""What every source is, and what it yields."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

log = logging.getLogger(__name__)

DEFAULT_FPS = 30.0
STILLS_FPS = 1.0
"""For stills of unknown times: so far apart that each is judged alone, and one is enough for an event."""


@dataclass
class Frame:
    """One upright picture. It stays valid after the next is read, and is converted only when first used."""

    number: int
    """Counted from 1, from the beginning of the source."""
    time: float
    """Seconds since the source's first frame, by its own timestamps. It always grows."""
    convert: Callable[[], Any]
    corrupt: bool = False
    """The decoder patched this picture, or one that it builds on. It must not be learned."""
    planes: Callable[[], Any] | None = None
    """Gives the decoder's own planes as a `YuvImage`, or None if they are not 4:2:0."""
    late: bool = False
    """It was decoded some time after it arrived, because the source was idle then."""
    source: "Source | None" = field(default=None, repr=False)
    source_time: float = 0.0
    """`time` in `source`, which stays as it is when recordings are joined."""

    _image: Any = field(default=None, init=False, repr=False)

    @property
    def pixels(self) -> Any:
        """What to give to a subtractor: `image` or, to save converting it, planes of its shape and type."""
        return (self.planes() if self.planes else None) or self.image

    # Not a cached_property: Python 3.11's has one lock for all instances, so cameras would take turns.
    @property
    def image(self) -> Any:
        """Grey or BGR, as the source is; uint16 if that has over 8 bits. A CuPy array if a GPU decoded it."""
        if self._image is None:
            self._image = self.convert()
        return self._image

    @property
    def white(self) -> float:
        """The value of full brightness. Video of 9 to 15 bits is stretched to 16."""
        dtype = self.pixels.dtype
        return float(np.iinfo(dtype).max) if dtype.kind in "ui" else 1.0


class Idle(NamedTuple):
    """How a source asks whether it may rest. It calls both functions from the thread that iterates it."""

    interval: float
    """Seconds between looks."""
    is_quiet: Callable[[], bool]
    """Whether nothing is going on, as of the last frame that the source has yielded."""
    shows: Callable[[Frame], bool]
    """Whether a frame, which comes after all that were yielded, shows something. It must not be learned."""


class Source(ABC):
    """Frames, in order, for one pass by one thread. Use it in a `with` block."""

    name: str
    """The path, or what is safe to show of the address."""
    fps: float
    """The nominal frame rate."""
    duration: float | None = None
    """Seconds, if the source states them. Headers can be wrong, so this is only an estimate."""
    is_live = False
    decoder = "cpu"
    """What decodes: "cpu" or "cuda:N". Final once the first frame has come."""
    problems: tuple[str, ...] = ()
    """What was wrong with the frames read so far. Each is also logged as a warning."""
    idle: Idle | None = None
    """Set this before iterating, and a video decodes only some key frames while nothing happens."""
    rested = 0.0
    """The last monotonic time at which it was alive, but gave no frame: idle, or between snapshots."""

    @abstractmethod
    def __iter__(self) -> Iterator[Frame]: ...

    def close(self) -> None:  # noqa: B027
        """Release the file or the connection."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _report(self, problem: str) -> None:
        self.problems += (problem,)
        log.warning(problem)
