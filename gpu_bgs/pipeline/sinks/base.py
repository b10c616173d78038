"""What every output of a camera is."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from gpu_bgs.pipeline.item import Item
from gpu_bgs.video.frames import Source


class Sink(ABC):
    """Takes one camera's items, in the process that has its frames.

    `write` runs in the thread that analyses, so it must be quick: wrap a slow sink in a `QueuedSink`. An
    exception is reported, and harms neither the camera nor the other sinks.
    """

    every_frame = False
    """Also take the frames that are damaged or that `max_fps` skips. Their `detection` is None."""
    wake: Callable[[], None]
    """Set by the monitor. Call it, from any thread, when `ready` has become true again."""

    @property
    def ready(self) -> bool:
        """While this is false, a recording waits. A live camera does not."""
        return True

    def connected(self, source: Source) -> None:  # noqa: B027
        """Called in the reader's thread for each connection, before its first frame."""

    @abstractmethod
    def write(self, item: Item) -> None:
        """Take the next item. Its events are not yet logged, so fields can still be added to them."""

    def close(self) -> None:  # noqa: B027
        """Called after the last item."""
