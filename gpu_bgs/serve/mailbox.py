"""The items that wait for `watch`'s caller."""

import copy
import threading
from collections import deque
from collections.abc import Iterable

from gpu_bgs.pipeline.item import Item
from gpu_bgs.pipeline.settings import CameraSettings
from gpu_bgs.pipeline.sinks.base import Sink
from gpu_bgs.serve.workers.worker import Results

_RECORDING_AHEAD = 2


class _Gate(Sink):
    """Holds a recording back while its items are not collected."""

    def __init__(self, waiting: deque[Item]) -> None:
        self._waiting = waiting

    @property
    def ready(self) -> bool:
        return len(self._waiting) < _RECORDING_AHEAD

    def write(self, item: Item) -> None:
        """Items come through `Mailbox.deliver` instead, once their events are logged."""


class Mailbox:
    """Workers never wait for it. A live camera's frame replaces the one before, and inherits its events."""

    def __init__(self, cameras: Iterable[str]) -> None:
        self._waiting: dict[str, deque[Item]] = {name: deque() for name in cameras}
        self._running = set(self._waiting)
        self._gates: dict[str, _Gate] = {}
        self._with_items: dict[str, None] = {}
        """The cameras that have items waiting, the longest waiting first."""
        self._changed = threading.Condition()

    @property
    def finished(self) -> bool:
        """Every source is a recording that has ended, and all its items were collected."""
        return not self._running and not self._with_items

    def gate(self, settings: CameraSettings) -> list[Sink]:
        self._gates[settings.name] = _Gate(self._waiting[settings.name])
        return [self._gates[settings.name]]

    def deliver(self, results: Results) -> None:
        with self._changed:
            for item in results.items:
                waiting = self._waiting[item.camera]
                item = copy.copy(item)  # The caller's to change, while the worker keeps the original.
                if item.live and waiting and waiting[-1].frame:
                    item.events = waiting.pop().events + item.events
                waiting.append(item)
                self._with_items[item.camera] = None
            self._running -= {name for name, state in results.states.items() if state.finished}
            self._changed.notify()

    def collect(self, wait: float) -> list[Item]:
        """The next item of each camera of one device. It is empty if none comes within `wait` seconds."""
        with self._changed:
            self._changed.wait_for(lambda: self._with_items or not self._running, wait)
            heads = [self._waiting[name][0] for name in self._with_items]
            batch = [item for item in heads if item.device == heads[0].device]
            for item in batch:
                del self._with_items[item.camera]
                self._waiting[item.camera].popleft()
                if self._waiting[item.camera]:
                    self._with_items[item.camera] = None
                    self._gates[item.camera].wake()
        return batch
