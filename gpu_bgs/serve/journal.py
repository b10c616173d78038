"""Where a site's events go: the ledger, the event log, the site's sinks and its listeners."""

import json
import logging
import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Any

from gpu_bgs.events import Event, EventTracker, to_json_line
from gpu_bgs.options import Options
from gpu_bgs.pipeline.settings import CameraSettings
from gpu_bgs.pipeline.state import CameraState
from gpu_bgs.serve.config import Config
from gpu_bgs.serve.event_log import EventLog
from gpu_bgs.serve.ledger import Ledger
from gpu_bgs.serve.outputs import SiteSink, site_sinks

log = logging.getLogger(__name__)

_MESSAGES = {
    "camera_down": (logging.WARNING, "%(camera)s is down. %(reason)s"),
    "camera_up": (logging.INFO, "%(camera)s is up: %(width)d x %(height)d, decoded on %(decoder)s."),
    "camera_reset": (logging.WARNING, "%(camera)s now sends %(width)d x %(height)d, and begins a new model."),
}


class Journal:
    """Takes events from any thread, and passes them on in one order. Listeners must not block.

    It begins by completing what a killed server left: events that were not yet logged, and missing ends.
    """

    def __init__(self, config: Config) -> None:
        self.recent: deque[Event] = deque(maxlen=40)
        """For the status page. Updates would crowd out all else."""
        self.listeners: list[Callable[[list[str]], None]] = []
        """Each gets the events as JSON lines."""
        self._lock = threading.Lock()
        self._failures: dict[tuple[SiteSink, str], str] = {}
        with ExitStack() as resources:
            self.ledger = Ledger(config.state_dir and config.state_dir / "ledger.sqlite")
            resources.callback(self.ledger.close)
            self.file = EventLog(config.events) if config.events else None
            if self.file:
                resources.callback(self.file.close)
                self.file.complete(self.ledger.unlogged)
            self.sinks = site_sinks(config)
            resources.callback(self._call_sinks, "close")
            self._recover()
            self._resources = resources.pop_all()

    @property
    def problems(self) -> list[str]:
        found = [problem for sink in self.sinks for problem in sink.problems] + list(self._failures.values())
        return [self.file.problem, *found] if self.file and self.file.problem else found

    def first_state(self, settings: CameraSettings) -> CameraState:
        """The state of a camera that starts, going on from all that was logged under its name."""
        return CameraState.begin(settings, self.ledger.states.get(settings.name))

    def emit(self, events: list[Event], states: Iterable[CameraState], parcels: Iterable[Any] = ()) -> None:
        """`states` has at least each camera with an event, as it is after those events."""
        self._emit(events, {state.tracker.camera: state.save() for state in states}, parcels)

    def configure(self, config: Config) -> None:
        with self._lock:
            self._call_sinks("configure", config)

    def close(self) -> None:
        self._resources.close()

    def _emit(self, events: list[Event], saved: dict[str, Any], parcels: Iterable[Any] = ()) -> None:
        with self._lock:
            for parcel in parcels:
                self._call_sinks("receive", parcel)
            if events:
                self._call_sinks("annotate", events)
            lines = [to_json_line(event) for event in events]
            self.ledger.record(saved, lines)
            if self.file:
                self.file.append(lines)
            if events:
                self._call_sinks("write", events)
                self.recent.extend(event for event in events if event["type"] != "motion_update")
                for listener in self.listeners:
                    listener(lines)
            if not (self.file and self.file.problem):
                self.ledger.all_logged()
        for event in events:
            if event["type"] in _MESSAGES:
                log.log(*_MESSAGES[event["type"]], event)

    def _recover(self) -> None:
        if self.ledger.unlogged:
            self._call_sinks("recover", [json.loads(line) for line in self.ledger.unlogged])
        events, states = [], {}
        for name, saved in self.ledger.states.items():
            tracker = EventTracker(name, Options())
            tracker.restore(saved["tracker"])
            if ends := tracker.finish():
                events += ends
                states[name] = saved | {"tracker": tracker.save()}
        self._emit(events, states)

    def _call_sinks(self, method: str, *arguments: Any) -> None:
        """A sink that fails is reported, and harms no other."""
        for sink in self.sinks:
            try:
                getattr(sink, method)(*arguments)
            except Exception as error:
                problem = f"{type(sink).__name__} fails: {error}"
                if (sink, method) not in self._failures:
                    log.error("%s", problem)
                self._failures[sink, method] = problem
            else:
                self._failures.pop((sink, method), None)
