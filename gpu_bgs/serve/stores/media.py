"""Writing the snapshots and clips that workers send, in a thread of its own, and deleting the old ones."""

import errno
import logging
import os
import sqlite3
import threading
import time
from collections import defaultdict, deque
from contextlib import suppress
from pathlib import Path

from gpu_bgs.errors import InputError
from gpu_bgs.events import Event
from gpu_bgs.files import nearest_existing
from gpu_bgs.pipeline.sinks.media_files import SNAPSHOT_SUFFIX
from gpu_bgs.serve.stores.database import SECONDS_PER_DAY
from gpu_bgs.serve.stores.media_parcels import FileData, MediaParcel, NewFile
from gpu_bgs.serve.stores.own_files import OwnFiles

log = logging.getLogger(__name__)

MOST_WAITING_BYTES = 200_000_000

_TIDY_EVERY = 1.0
_LONGEST_WAIT = 0.25
"""Seconds that an event waits for its files. Once a disk has taken longer, none waits until it catches up."""
_LONGEST_CLOSE = 10.0
_CROWDING_LASTS = 5.0
_REMEMBERED_FAILURES = 1000


def check_writable(folder: Path) -> None:
    nearest = nearest_existing(folder)
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"media: cannot write to {folder}. Name another folder, or set snapshots = false.")


class MediaStore:
    """Keeps to `keep_days` and `keep_gb`, which may be changed while it runs."""

    def __init__(self, folder: Path, listing: Path | None, *, keep_days: float, keep_gb: float) -> None:
        self.files = OwnFiles(folder, listing)
        self.keep_days, self.keep_gb = keep_days, keep_gb
        self.failures = 0
        """Files that were not written, or not to their end."""
        self._failure: str | None = None
        self._abandoned: dict[str, None] = {}
        self._unnamed: defaultdict[str, list[NewFile]] = defaultdict(list)
        self._queue: deque[MediaParcel] = deque()
        self._waiting_bytes = self._received = self._handled = 0
        self._is_late = self._is_closing = False
        self._changed = threading.Condition()
        with suppress(sqlite3.Error):  # The thread meets the same error, and reports it.
            for file in self.files.of_last_events():
                self._unnamed[file.camera].append(file)
        self._thread = threading.Thread(target=self._run, name="media", daemon=True)
        self._thread.start()

    @property
    def problem(self) -> str | None:
        if time.monotonic() - self.files.crowded_at < _CROWDING_LASTS:
            return "The disk is nearly full, so snapshots and clips are deleted. Make room, or lower keep_gb."
        return self._failure

    def receive(self, parcel: MediaParcel) -> None:
        """Does not wait for the disk."""
        with self._changed:
            if isinstance(parcel, NewFile):
                self._unnamed[parcel.camera].append(parcel)
            if self._waiting_bytes + _weight(parcel) > MOST_WAITING_BYTES:
                self._abandon(parcel.name, "the disk is too slow")
                return
            self._queue.append(parcel)
            self._waiting_bytes += _weight(parcel)
            self._received += 1
            self._changed.notify_all()

    def name_files(self, end: Event) -> None:
        """Give a `motion_end` the names of its files: those that the disk took, also before a restart."""
        with self._changed:
            files = self._unnamed.pop(end["camera"], [])
            self._unnamed[end["camera"]] = [file for file in files if file.motion > end["id"]]
            if files and not self._is_late:
                sent = self._received
                self._is_late = not self._changed.wait_for(lambda: self._handled >= sent, _LONGEST_WAIT)
            names = [file.name for file in files if file.motion == end["id"]]
            if self._is_late:
                names = [name for name in names if name not in self._abandoned]
            else:
                names = [name for name in names if self.files.path(name)]
        for field in ("snapshot", "clip", "clips"):
            end.pop(field, None)
        clips = [name for name in names if not name.endswith(SNAPSHOT_SUFFIX)]
        if snapshots := [name for name in names if name.endswith(SNAPSHOT_SUFFIX)]:
            end["snapshot"] = snapshots[-1]
        if clips:
            end["clip"] = clips[0]
        if len(clips) > 1:
            end["clips"] = clips

    def open_snapshot(self, camera: str) -> str | None:
        """The best picture so far of a camera's motion that has not yet ended."""
        with self._changed:
            names = [file.name for file in self._unnamed.get(camera, ()) if file.name not in self._abandoned]
        return next((name for name in reversed(names) if name.endswith(SNAPSHOT_SUFFIX)), None)

    def close(self) -> None:
        with self._changed:
            self._is_closing = True
            self._changed.notify_all()
        self._thread.join(_LONGEST_CLOSE)
        self.files.close()

    def _run(self) -> None:
        has_stock, tidy_at = False, 0.0
        while True:
            if time.monotonic() >= tidy_at:
                try:
                    if not has_stock:
                        self.files.take_stock()
                        has_stock = True
                    self._make_room(0)
                    self.files.record_growth()
                    if self._failure and not self._queue:
                        self.files.try_writing()
                        self._failure = None
                except (OSError, sqlite3.Error) as error:
                    self._report(_cause(error))
                tidy_at = time.monotonic() + _TIDY_EVERY
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._is_closing, _TIDY_EVERY)
                if not self._queue:
                    if self._is_closing:
                        return
                    continue
                parcel = self._queue.popleft()
            self._store(parcel)
            with self._changed:
                self._waiting_bytes -= _weight(parcel)
                self._handled += 1
                self._is_late &= bool(self._queue)
                self._changed.notify_all()

    def _store(self, parcel: MediaParcel) -> None:
        if parcel.name in self._abandoned:
            return
        try:
            if not self._make_room(_weight(parcel)):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            if isinstance(parcel, NewFile):
                self.files.create(parcel)
            else:
                self.files.write(parcel)
        except (OSError, sqlite3.Error) as error:
            with suppress(OSError, sqlite3.Error):
                if self.files.is_empty(parcel.name):
                    self.files.delete(parcel.name)
            with self._changed:
                self._abandon(parcel.name, _cause(error))

    def _make_room(self, needed: int) -> bool:
        not_before = time.time() - self.keep_days * SECONDS_PER_DAY
        return self.files.make_room(needed, most_bytes=self.keep_gb * 1e9, not_before=not_before)

    def _abandon(self, name: str, cause: str) -> None:
        """Nothing more is written to this file. A clip plays up to where it stops, but not across a hole."""
        if name not in self._abandoned:
            self._abandoned[name] = None
            self.failures += 1
            if len(self._abandoned) > _REMEMBERED_FAILURES:
                del self._abandoned[next(iter(self._abandoned))]
        self._report(cause)

    def _report(self, cause: str) -> None:
        failure = f"Cannot write snapshots and clips: {cause}."
        if self._failure is None:
            log.error("%s Their folder is %s.", failure, self.files.folder)
        self._failure = failure


def _weight(parcel: MediaParcel) -> int:
    return len(parcel.data) if isinstance(parcel, FileData) else len(parcel.name)


def _cause(error: OSError | sqlite3.Error) -> str:
    return getattr(error, "strerror", None) or str(error)
