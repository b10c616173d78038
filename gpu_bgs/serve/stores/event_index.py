"""Finding events by camera, type, zone and time, in the same short time however many there are.

Each combination of camera, type and zone that occurs is a series, and one table lists every series' events by
time. A search merges the newest of the series that match, so no filter makes it read events that it rejects.
"""

import json
import sqlite3
from collections.abc import Collection, Iterable

from gpu_bgs.events import Event

SCHEMA = """
CREATE TABLE IF NOT EXISTS series (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS places (
    series INTEGER, time REAL, number INTEGER, PRIMARY KEY (series, time, number)
) WITHOUT ROWID;
"""

Place = tuple[float, int]
"""An event's time and its number in the history. Events are ordered by this."""


class EventIndex:
    """Use it inside the history's transactions."""

    def __init__(self) -> None:
        # By camera, type and zone. Every event is also in the series whose zone is None.
        self._series: dict[tuple[str, str, str | None], int] = {}

    def load(self, database: sqlite3.Connection) -> None:
        rows = database.execute("SELECT id, name FROM series ORDER BY id")
        self._series = {tuple(json.loads(name)): series for series, name in rows}

    def add(self, database: sqlite3.Connection, events: Iterable[tuple[int, Event]]) -> None:
        database.executemany("INSERT INTO places VALUES (?, ?, ?)", sorted(self._rows(events)))
        # Asked each time, since an earlier transaction may have been rolled back.
        (saved,) = database.execute("SELECT coalesce(max(id) + 1, 0) FROM series").fetchone()
        if saved < len(self._series):
            unsaved = [(series, json.dumps(name)) for name, series in self._series.items() if series >= saved]
            database.executemany("INSERT INTO series VALUES (?, ?)", unsaved)

    def remove(self, database: sqlite3.Connection, events: Iterable[tuple[int, Event]]) -> None:
        database.executemany(
            "DELETE FROM places WHERE (series, time, number) = (?, ?, ?)", self._rows(events)
        )

    def alike(self, database: sqlite3.Connection, event: Event) -> list[int]:
        """The numbers of the events with this one's camera, type and time."""
        key = self._series.get((event["camera"], event["type"], None)), float(event["time"])
        return [
            row[0] for row in database.execute("SELECT number FROM places WHERE (series, time) = (?, ?)", key)
        ]

    def newest(
        self,
        database: sqlite3.Connection,
        cameras: Collection[str],
        types: Collection[str],
        zone: str | None,
        since: float,
        before: Place,
        limit: int,
    ) -> list[Place]:
        """No cameras, or no types, means any."""
        matching = [
            series
            for (camera, kind, its_zone), series in self._series.items()
            if its_zone == zone and (not cameras or camera in cameras) and (not types or kind in types)
        ]
        # SQLite leaves each series at the first row that is too old to be among the `limit` newest.
        return database.execute(
            "SELECT time, number FROM places WHERE series IN (SELECT value FROM json_each(?)) "
            "AND time >= ? AND (time, number) < (?, ?) ORDER BY time DESC, number DESC LIMIT ?",
            (json.dumps(matching), since, *before, limit),
        ).fetchall()

    def _rows(self, events: Iterable[tuple[int, Event]]) -> list[tuple[int, float, int]]:
        series = self._series
        return [
            (
                series.setdefault((event["camera"], event["type"], zone), len(series)),
                float(event["time"]),
                number,
            )
            for number, event in events
            for zone in {None, *_zones(event)}
        ]


def _zones(event: Event) -> list[str]:
    zones = event.get("zones")
    return [
        zone for zone in (zones if isinstance(zones, list) else [event.get("zone")]) if isinstance(zone, str)
    ]
