"""What every source is, and what it yields."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

log = logging.getLogger(__name__)

DEFAULT_FPS = 30.0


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

    _image: Any = field(default=None, init=False, repr=False)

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
        dtype = self.image.dtype
        return float(np.iinfo(dtype).max) if dtype.kind in "ui" else 1.0


class Source(ABC):
    """Frames, in order, for one pass by one thread. Use it in a `with` block."""

    name: str
    """The path, or the address without its password."""
    fps: float
    """The nominal frame rate."""
    duration: float | None = None
    """Seconds, if the source states them. Headers can be wrong, so this is only an estimate."""
    is_live = False
    decoder = "cpu"
    """What decodes: "cpu" or "cuda:N". Final once the first frame has come."""
    problems: tuple[str, ...] = ()
    """What was wrong with the frames read so far. Each is also logged as a warning."""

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
