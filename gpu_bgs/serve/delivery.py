"""What becomes of a site's events once they are logged: their pictures, the history, and the receivers."""

import logging
import socket
import sqlite3
import threading
import time
from contextlib import closing, nullcontext, suppress
from pathlib import Path
from typing import Any

from gpu_bgs.events import Event
from gpu_bgs.serve.config import Config
from gpu_bgs.serve.names import short_hash
from gpu_bgs.serve.outputs import SiteSink
from gpu_bgs.serve.receivers.base import Receiver
from gpu_bgs.serve.receivers.camera_status import CameraLayout
from gpu_bgs.serve.receivers.mqtt import Mqtt
from gpu_bgs.serve.receivers.sender import Sender
from gpu_bgs.serve.receivers.webhook import Webhook
from gpu_bgs.serve.stores.database import SECONDS_PER_DAY
from gpu_bgs.serve.stores.history import History
from gpu_bgs.serve.stores.media import MediaStore, check_writable
from gpu_bgs.serve.stores.media_parcels import MediaParcel
from gpu_bgs.serve.stores.old_events import LogReader
from gpu_bgs.video.addresses import is_live

log = logging.getLogger(__name__)

DEFAULT_KEEP_DAYS = 14.0
LAST_DELIVERY = 3.0
"""Seconds for which a stopping server goes on delivering. The rest is delivered after the next start."""

_FLUSH_EVERY = 0.5
_MEMORY_LASTS = 600.0
"""Seconds for which a history with no `state_dir` keeps its events."""
_LONGEST_SEARCH_WAIT = 60.0


class Delivery(SiteSink):
    """Every call but `find` returns at once: disks and receivers are waited for in other threads."""

    def __init__(self, config: Config) -> None:
        self._config, state_dir = config, config.state_dir
        self.media: MediaStore | None = None
        if config.media:
            if any(camera.media.snapshots or camera.media.clips for camera in config.cameras.values()):
                check_writable(config.media)
            self.media = MediaStore(
                config.media,
                state_dir and state_dir / "media.sqlite",
                keep_days=self._keep_days,
                keep_gb=config.keep_gb,
            )
        self.history = History(state_dir and state_dir / "history.sqlite")
        receivers: list[Receiver] = [Webhook(settings) for settings in config.webhooks]
        if config.mqtt:
            client_id = f"gpu-bgs-{short_hash(f'{socket.gethostname()} {state_dir} {config.mqtt.topic}')}"
            receivers.append(Mqtt(config.mqtt, client_id, self.history, self.media_path))
        self.senders = [Sender(receiver, self.history) for receiver in receivers]
        self.configure(config)
        self._problem: str | None = None
        self._is_ready, self._stop_reading, self._stop = (
            threading.Event(),
            threading.Event(),
            threading.Event(),
        )
        # Opened now, so that it ends before this run's first event.
        old_log = (
            LogReader(config.events) if state_dir and config.events and config.events.is_file() else None
        )
        self._thread = threading.Thread(target=self._run, args=(old_log,), name="history", daemon=True)
        self._thread.start()

    @property
    def problems(self) -> list[str]:
        found = [self._problem, self.history.problem, self.media.problem if self.media else None]
        return [problem for problem in (*found, *(sender.problem for sender in self.senders)) if problem]

    def receive(self, parcel: MediaParcel) -> None:
        if self.media:
            self.media.receive(parcel)

    def annotate(self, events: list[Event]) -> None:
        for event in events:
            if self.media and event["type"] == "motion_end":
                self.media.name_files(event)

    def write(self, events: list[Event]) -> None:
        self.history.add(events)
        for sender in self.senders:
            sender.wake()

    def recover(self, events: list[Event]) -> None:
        self.history.add(events, may_repeat=True)

    def configure(self, config: Config) -> None:
        self._config = config
        if self.media:
            self.media.keep_days, self.media.keep_gb = self._keep_days, config.keep_gb
        for sender in self.senders:
            if isinstance(sender.receiver, Mqtt):
                sender.receiver.cameras = {
                    name: CameraLayout(
                        tuple(camera.options.zones or ()),
                        tuple(camera.options.lines or ()),
                        is_live(camera.source),
                        camera.media.snapshots,
                    )
                    for name, camera in config.cameras.items()
                }

    def find(self, **search: Any) -> dict[str, Any]:
        """A page of `/history`, for the arguments of `History.find`. It names only files that still exist."""
        if not self._is_ready.wait(_LONGEST_SEARCH_WAIT):
            raise sqlite3.OperationalError(self._problem or "The history is still taking in the event log.")
        entries, cursor = self.history.find(**search)
        events: list[Event] = [entry.event | {"logged": round(entry.logged, 3)} for entry in entries]
        for event in events:
            for field in ("snapshot", "clip"):
                if field in event and not self.media_path(event[field]):
                    del event[field]
            if pieces := [name for name in event.pop("clips", ()) if self.media_path(name)]:
                event |= {"clip": pieces[0], "clips": pieces}
        return {"events": events, "next": cursor}

    def media_path(self, name: str) -> Path | None:
        """A snapshot or a clip. None for any file that the server did not write."""
        return self.media.files.path(name) if self.media else None

    def close(self) -> None:
        deadline = time.monotonic() + LAST_DELIVERY
        self._is_ready.wait(1)
        self._stop_reading.set()
        for sender in self.senders:
            sender.stop()
        for sender in self.senders:
            sender.join(max(deadline - time.monotonic(), 0))
        self._stop.set()
        self._thread.join()
        self.history.close()
        if self.media:
            self.media.close()

    @property
    def _keep_days(self) -> float:
        return self._config.keep_days or DEFAULT_KEEP_DAYS

    @property
    def _oldest_kept(self) -> float:
        return time.time() - self._keep_days * SECONDS_PER_DAY

    def _run(self, old_log: LogReader | None) -> None:
        with closing(old_log) if old_log else nullcontext():
            while not self._open(old_log):
                if self._stop_reading.wait(1):
                    return  # This run's events are in the log, and the next run takes them in.
        # A receiver of the last run goes on where it stopped. A new one is not sent the past.
        positions = {key: self.history.note(key) for key in self.history.note("receivers") or ()}
        newest = self.history.last_number
        for sender in self.senders:
            sender.start(positions.get(sender.receiver.key, newest))
        self.history.set_note("receivers", [sender.receiver.key for sender in self.senders])
        self._is_ready.set()
        while True:
            self.history.flush()
            self._expire()
            if self._stop.wait(_FLUSH_EVERY):
                self.history.flush()
                return

    def _open(self, old_log: LogReader | None) -> bool:
        """Open the history, and bring it up to the end of the log. Whether that was done."""
        try:
            self.history.open()
            self._problem = None
            # A user who upgrades should find the old events, unless they have asked for a shorter memory.
            as_new = self._config.keep_days is None and self.history.note("receivers") is None
            return old_log is None or self.history.take_in(
                old_log, not_before=self._oldest_kept, as_new=as_new, stop=self._stop_reading
            )
        except (sqlite3.Error, OSError) as error:
            if self._problem is None:
                log.error("Cannot open the history: %s. Trying again.", error)
            self._problem = f"Cannot open the history: {error}."
            return False

    def _expire(self) -> None:
        """An event that a receiver still waits for is kept."""
        delivered = min([self.history.last_number, *(sender.position or 0 for sender in self.senders)])
        oldest_kept = self._oldest_kept if self._config.state_dir else time.time() - _MEMORY_LASTS
        with suppress(sqlite3.Error):  # The next write meets the same error, and reports it.
            while self.history.expire(oldest_kept, delivered) and not self._stop.wait(0.05):
                self.history.flush()
