"""Running a slow sink in a thread of its own."""

import queue
import threading

from gpu_bgs.pipeline.item import Item
from gpu_bgs.pipeline.sinks.base import Sink
from gpu_bgs.video.frames import Source


class QueuedSink(Sink):
    """Holds up to `limit` frames for a sink. Beyond that a recording waits, and a live camera's are dropped.

    Events are never dropped. The sink's exception is raised by the next `write`, or by `close`.
    """

    def __init__(self, sink: Sink, limit: int = 4) -> None:
        self.every_frame = sink.every_frame
        self.dropped = 0
        self._sink, self._limit = sink, limit
        self._error: Exception | None = None
        self._items: queue.SimpleQueue[Item | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, name=type(sink).__name__, daemon=True)
        self._thread.start()

    @property
    def ready(self) -> bool:
        return self._items.qsize() < self._limit

    def connected(self, source: Source) -> None:
        self._sink.connected(source)

    def write(self, item: Item) -> None:
        if self.ready or item.frame is None:
            self._items.put(item)
        else:
            self.dropped += 1
            if item.events:
                self._items.put(Item(item.camera, item.time, item.events, subtractor=item.subtractor))
        self._raise_error()

    def close(self) -> None:
        self._items.put(None)
        self._thread.join()
        self._sink.close()
        self._raise_error()

    def _run(self) -> None:
        while item := self._items.get():
            self.wake()
            try:
                self._sink.write(item)
            except Exception as error:
                self._error = self._error or error

    def _raise_error(self) -> None:
        error, self._error = self._error, None
        if error:
            raise error
