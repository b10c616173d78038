"""A site's events in SQLite: searchable, and numbered in order so that receivers can follow them."""

import itertools
import json
import logging
import math
import sqlite3
import threading
import time
from collections import Counter, deque
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from gpu_bgs.errors import InputError
from gpu_bgs.events import Event, to_json_line
from gpu_bgs.serve.stores import event_index
from gpu_bgs.serve.stores.database import Database
from gpu_bgs.serve.stores.event_index import EventIndex, Place
from gpu_bgs.serve.stores.old_events import LogReader

log = logging.getLogger(__name__)

LARGEST_PAGE = 1000
MOST_WAITING = 100_000
"""Events kept in memory while the disk is full."""

_BATCH = 2000
# Each transaction writes a page of the index for every series that it touches, so large ones are far quicker.
_LOG_BATCH = 25_000
_SCHEMA = """
CREATE TABLE IF NOT EXISTS events (number INTEGER PRIMARY KEY, logged REAL, type TEXT, line TEXT);
CREATE INDEX IF NOT EXISTS events_by_age ON events (logged);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT);
"""


class Entry(NamedTuple):
    number: int
    logged: float
    """Unix time, also for a recording's event."""
    line: str
    """The event as in the log, without the line break."""
    event: Event


class History:
    """Safe to use from any thread. Call `open` first; only `add` may come earlier.

    `add` does not wait for the disk. What it takes is written by the next `flush`, or the next read.
    """

    def __init__(self, path: Path | None) -> None:
        self.problem: str | None = None
        self.lost = 0
        self.last_number = 0
        self._database = Database(path, _SCHEMA + event_index.SCHEMA)
        self._index = EventIndex()
        self._arrivals: deque[tuple[Event, float, bool]] = deque()
        self._unwritten: list[Entry] = []
        self._notes: dict[str, Any] = {}
        self._changed_notes: set[str] = set()
        self._lock = threading.RLock()

    def open(self) -> None:
        """Raises `sqlite3.Error`, and can then be tried again."""
        self._unwritten.clear()  # From an attempt to take in a log, which will be made again.
        with self._database.transaction() as database:
            self._index.load(database)
            self._notes = {name: json.loads(text) for name, text in database.execute("SELECT * FROM notes")}
        self.last_number = self._notes.get("last", [0])[0]

    def add(self, events: Iterable[Event], *, may_repeat: bool = False) -> None:
        """With `may_repeat`, events that are here already are left out."""
        for event in events:
            if len(self._arrivals) + len(self._unwritten) < MOST_WAITING:
                self._arrivals.append((event.copy(), time.time(), may_repeat))
            else:
                self.lost += 1

    def take_in(self, reader: LogReader, *, not_before: float, as_new: bool, stop: threading.Event) -> bool:
        """Add what a log has beyond the history's last event. Whether that was finished.

        Events logged before `not_before` are left out. With `as_new`, all count as logged now.
        """
        known, last_line = self._notes.get("last", (0, ""))
        may_repeat = not reader.skip_past(last_line) and known
        now, lines = time.time(), iter(reader)
        while batch := list(itertools.islice(lines, _LOG_BATCH)):
            with self._lock:
                for event, line, logged in batch:
                    if (as_new or logged >= not_before) and not (
                        may_repeat and self._has(event, line, known)
                    ):
                        self._append(event, line, now if as_new else logged)
                self._write(_LOG_BATCH)
            if stop.is_set() or self.problem:
                return False
        if self.last_number > known:
            log.info("The history took in %d events from the event log.", self.last_number - known)
        return True

    def flush(self) -> None:
        with self._lock:
            while self._arrivals:
                event, logged, may_repeat = self._arrivals.popleft()
                line = to_json_line(event).rstrip()
                if not (may_repeat and self._has(event, line, self.last_number)):
                    self._append(event, line, logged)
            self._write()

    def note(self, name: str) -> Any:
        return self._notes.get(name)

    def set_note(self, name: str, value: Any) -> None:
        """Keep a JSON value, which is written with the next events."""
        with self._lock:
            if self._notes.get(name) != value:
                self._notes[name] = value
                self._changed_notes.add(name)

    def after(self, number: int, limit: int) -> list[Entry]:
        """The next events in order of arrival, also those that wait for a full disk."""
        with self._lock:
            if self._arrivals:
                self.flush()
            if number >= self.last_number:
                return []
            with self._database.transaction() as database:
                rows = database.execute(
                    "SELECT number, logged, line FROM events WHERE number > ? ORDER BY number LIMIT ?",
                    (number, limit),
                ).fetchall()
            unwritten = (entry for entry in self._unwritten if entry.number > number)
            entries = [Entry(number, logged, line, json.loads(line)) for number, logged, line in rows]
            return entries + list(itertools.islice(unwritten, limit - len(entries)))

    def count_after(self, number: int) -> dict[str, int]:
        """How many later events there are of each type."""
        with self._lock:
            counts = Counter(entry.event["type"] for entry in self._unwritten if entry.number > number)
            with suppress(sqlite3.Error), self._database.transaction() as database:  # `problem` tells of it.
                query = "SELECT type, count(*) FROM events WHERE number > ? GROUP BY type"
                counts.update(dict(database.execute(query, (number,))))
        return counts

    def find(
        self,
        *,
        cameras: Collection[str] = (),
        types: Collection[str] = (),
        zone: str | None = None,
        since: float | None = None,
        until: float | None = None,
        limit: int = 100,
        cursor: str | None = None,
    ) -> tuple[list[Entry], str | None]:
        """A page of events, newest first, and the `cursor` of the next page if there is one."""
        if limit < 1:
            raise InputError(f"limit should be 1 or more, got {limit}.")
        limit = min(limit, LARGEST_PAGE)
        before = (math.inf if until is None else until, self.last_number + MOST_WAITING + 1)
        before = min(before, _read_cursor(cursor)) if cursor else before
        since = -math.inf if since is None else since
        with self._lock:
            self.flush()
            with self._database.transaction() as database:
                places = self._index.newest(database, cameras, types, zone, since, before, limit + 1)
                entries = [_entry(database, number) for _, number in places[:limit]]
        return entries, "{!r}_{}".format(*places[limit - 1]) if len(places) > limit else None

    def expire(self, logged_before: float, up_to_number: int) -> bool:
        """Delete some old events. Whether more may be due."""
        with self._lock, self._database.transaction() as database:
            rows = database.execute(
                "SELECT number, line FROM events INDEXED BY events_by_age "
                "WHERE logged < ? AND number <= ? LIMIT ?",
                (logged_before, up_to_number, _BATCH),
            ).fetchall()
            self._index.remove(database, [(number, json.loads(line)) for number, line in rows])
            database.executemany("DELETE FROM events WHERE number = ?", [row[:1] for row in rows])
        return len(rows) == _BATCH

    def close(self) -> None:
        self._database.close()

    def _append(self, event: Event, line: str, logged: float) -> None:
        self.last_number += 1
        self._unwritten.append(Entry(self.last_number, logged, line, event))

    def _has(self, event: Event, line: str, up_to_number: int) -> bool:
        with suppress(sqlite3.Error), self._database.transaction() as database:
            alike = self._index.alike(database, event)
            return any(_entry(database, number).line == line for number in alike if number <= up_to_number)
        return False  # The file cannot be read, which the next write reports.

    def _write(self, batch_size: int = _BATCH) -> None:
        """A batch at a time, so that a full disk is found cheaply. Notes never get ahead of the events."""
        try:
            while batch := self._unwritten[:batch_size]:
                with self._database.transaction() as database:
                    rows = [(entry.number, entry.logged, entry.event["type"], entry.line) for entry in batch]
                    database.executemany("INSERT INTO events VALUES (?, ?, ?, ?)", rows)
                    self._index.add(database, [(entry.number, entry.event) for entry in batch])
                    _save_note(database, "last", last := [batch[-1].number, batch[-1].line])
                self._notes["last"] = last
                del self._unwritten[:batch_size]
            if self._changed_notes:
                with self._database.transaction() as database:
                    for name in self._changed_notes:
                        _save_note(database, name, self._notes[name])
                self._changed_notes.clear()
        except sqlite3.Error as error:
            if self.problem is None:
                log.error("Cannot write the history: %s. Events wait in memory.", error)
            self.problem = f"Cannot write the history: {error}."
        else:
            self.problem = None


def _save_note(database: sqlite3.Connection, name: str, value: Any) -> None:
    database.execute("REPLACE INTO notes VALUES (?, ?)", (name, json.dumps(value)))


def _entry(database: sqlite3.Connection, number: int) -> Entry:
    logged, line = database.execute("SELECT logged, line FROM events WHERE number = ?", (number,)).fetchone()
    return Entry(number, logged, line, json.loads(line))


def _read_cursor(cursor: str) -> Place:
    moment, _, number = cursor.partition("_")
    try:
        if math.isfinite(float(moment)) and 0 <= int(number) < 1 << 62:
            return float(moment), int(number)
    except ValueError:
        pass
    raise InputError("cursor should be the `next` of an earlier page.")
