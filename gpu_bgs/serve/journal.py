"""Where a site's events go: the event log, listeners and, for the cameras' troubles, the program's log."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from pathlib import Path

from gpu_bgs.events import Event, to_json_line
from gpu_bgs.pipeline.sinks.event_log import EventLog

log = logging.getLogger(__name__)

_MESSAGES = {
    "camera_down": (logging.WARNING, "%(camera)s is down. %(reason)s"),
    "camera_up": (logging.INFO, "%(camera)s is up: %(width)d x %(height)d, decoded on %(decoder)s."),
    "camera_reset": (logging.WARNING, "%(camera)s now sends %(width)d x %(height)d, and begins a new model."),
}


class Journal:
    """Takes events from any thread, and passes them on in one order. Listeners must not block."""

    def __init__(self, path: Path | None) -> None:
        self.file = EventLog(path) if path else None
        self.recent: deque[Event] = deque(maxlen=40)
        """For the status page. Updates would crowd out all else."""
        self.listeners: list[Callable[[list[str]], None]] = []
        """Each gets the events as JSON lines."""
        self._lock = threading.Lock()

    def emit(self, events: list[Event]) -> None:
        lines = [to_json_line(event) for event in events]
        with self._lock:
            if self.file:
                self.file.append(lines)
            self.recent.extend(event for event in events if event["type"] != "motion_update")
            if lines:
                for listener in self.listeners:
                    listener(lines)
        for event in events:
            if event["type"] in _MESSAGES:
                log.log(*_MESSAGES[event["type"]], event)

    def close(self) -> None:
        if self.file:
            self.file.close()
