"""The folder of snapshots and clips, with a list of the files that the server wrote. No other is touched."""

import errno
import json
import math
import os
import shutil
import sqlite3
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from gpu_bgs.files import nearest_existing, replacing
from gpu_bgs.serve.stores.database import Database
from gpu_bgs.serve.stores.media_parcels import FileData, NewFile

LARGEST_RESERVE = 100_000_000
"""Media leave this much of their disk free, or a tenth of a small one, for events and models."""

_SCHEMA = """
CREATE TABLE IF NOT EXISTS files (name TEXT UNIQUE, camera TEXT, motion INTEGER, size INTEGER, modified REAL);
CREATE INDEX IF NOT EXISTS files_by_age ON files (modified);
"""
_BATCH = 1000
_TYPICAL_FILE = 100_000


class OwnFiles:
    """One thread writes and deletes; any may ask for a `path`. The rest raise the disk's errors."""

    def __init__(self, folder: Path, listing: Path | None) -> None:
        self.folder = folder
        self.size = 0
        self.crowded_at = -math.inf
        """The monotonic time at which the disk was last found to be nearly full."""
        self._database = Database(listing, _SCHEMA)
        self._growing: dict[str, os.stat_result] = {}
        """Files written since `record_growth`. Listing each write would cost as much as the write."""
        self._deleted: set[str] = set()
        """Files that a full disk has kept on the list. Deleting must go on, or it would never have room."""
        self._spare = 0.0
        """Bytes that can be written before the limits need another look."""

    def path(self, name: str) -> Path | None:
        """The file, if the server wrote it and it is still there."""
        with suppress(OSError, sqlite3.Error):
            if name.isascii() and self._size_of(name) is not None and (self.folder / name).is_file():
                return self.folder / name
        return None

    def of_last_events(self) -> list[NewFile]:
        """The files of each camera's last motion event, which a kill may have left without its end."""
        with self._database.transaction() as database:
            rows = database.execute(
                "SELECT camera, motion, name FROM files WHERE (camera, motion) IN "
                "(SELECT camera, motion FROM (SELECT camera, motion, max(rowid) FROM files GROUP BY camera)) "
                "ORDER BY rowid"
            ).fetchall()
        files = [NewFile(*row) for row in rows]
        return [file for file in files if (path := self.path(file.name)) and path.stat().st_size]

    def take_stock(self) -> None:
        """Bring the list in line with the folder, after a kill or after someone has deleted files."""
        total, last_name = 0, ""
        while rows := self._listed_after(last_name):
            last_name = rows[-1][0]
            for name, size, modified in rows:
                try:
                    status = (self.folder / name).lstat()
                except (FileNotFoundError, NotADirectoryError):
                    status = None
                if status is None or not status.st_size:
                    self.delete(name)
                    continue
                total += status.st_size
                if (size, modified) != (status.st_size, status.st_mtime):
                    self._growing[name] = status
            self.record_growth()
        self.size = total

    def create(self, file: NewFile) -> None:
        path = self.folder / file.name
        if os.path.lexists(path):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
        # Listed first, so that a kill cannot leave a file that nothing would ever delete.
        with self._database.transaction() as database:
            values = file.name, file.camera, file.motion, time.time()
            database.execute("REPLACE INTO files VALUES (?, ?, ?, 0, ?)", values)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(exist_ok=False)

    def write(self, part: FileData) -> None:
        """Does nothing if the file has been deleted meanwhile."""
        path, size = self.folder / part.name, self._size_of(part.name)
        if size is None or not path.exists():
            return
        self._spare -= len(part.data)
        try:
            with replacing(path) if part.offset is None else path.open("r+b") as file:
                file.seek(part.offset or 0)
                file.write(part.data)
        finally:
            status = self._growing[part.name] = path.stat()
            self.size += status.st_size - size

    def record_growth(self) -> None:
        rows = [(status.st_size, status.st_mtime, name) for name, status in self._growing.items()]
        with self._database.transaction() as database:
            database.executemany("UPDATE files SET size = ?, modified = ? WHERE name = ?", rows)
        self._growing = {}

    def make_room(self, needed: int, *, most_bytes: float, not_before: float) -> bool:
        """Delete the oldest files until the limits allow `needed` more bytes. Whether the disk has them."""
        if 0 < needed < self._spare:
            return True
        while True:
            with self._database.transaction() as database:
                oldest = database.execute(
                    "SELECT name, modified FROM files WHERE name NOT IN (SELECT value FROM json_each(?)) "
                    "ORDER BY modified LIMIT 1",
                    (json.dumps(list(self._deleted)),),
                ).fetchone()
            is_due = oldest and (oldest[1] < not_before or self.size + needed > most_bytes)
            if not is_due:
                room = self._room_on_disk()
                self._spare = min(room, most_bytes - self.size)
                if needed <= room:
                    return True
                self.crowded_at = time.monotonic()
                if not oldest:
                    return False
            self.delete(oldest[0])

    def delete(self, name: str) -> None:
        path, size = self.folder / name, self._size_of(name)
        if size is None:
            return
        with suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()
        self._deleted.add(name)
        with suppress(sqlite3.OperationalError):
            with self._database.transaction() as database:
                database.executemany("DELETE FROM files WHERE name = ?", [(name,) for name in self._deleted])
            self._deleted.clear()
        self._growing.pop(name, None)
        self.size -= size
        with suppress(OSError):  # The day's and the camera's folder, if they are empty now.
            path.parent.rmdir()
            path.parent.parent.rmdir()

    def try_writing(self) -> None:
        with tempfile.TemporaryFile(dir=nearest_existing(self.folder)) as file:
            file.write(bytes(_TYPICAL_FILE))

    def is_empty(self, name: str) -> bool:
        return not self._size_of(name)

    def close(self) -> None:
        self._database.close()

    def _listed_after(self, name: str) -> list[tuple[str, int, float]]:
        with self._database.transaction() as database:
            query = "SELECT name, size, modified FROM files WHERE name > ? ORDER BY name LIMIT ?"
            return database.execute(query, (name, _BATCH)).fetchall()

    def _room_on_disk(self) -> float:
        disk = shutil.disk_usage(nearest_existing(self.folder))
        return disk.free - min(LARGEST_RESERVE, disk.total / 10)

    def _size_of(self, name: str) -> int | None:
        if name in self._deleted:
            return None
        if status := self._growing.get(name):
            return status.st_size
        with self._database.transaction() as database:
            row = database.execute("SELECT size FROM files WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None
