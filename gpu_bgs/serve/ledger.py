"""What the server must remember to neither lose nor repeat an event after a kill."""

import json
import logging
import sqlite3
from pathlib import Path
from typing import Any

from gpu_bgs.errors import InputError

log = logging.getLogger(__name__)

_SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS cameras (name TEXT PRIMARY KEY, state TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS unlogged (line TEXT NOT NULL);
"""


class Ledger:
    """Each camera's open events, next ids and place in its recording, in SQLite.

    Events go in here first, in one transaction with the states that follow from them, and are cleared once
    the event log has them. So a kill at any moment leaves states and events that agree. Use it from one
    thread at a time.
    """

    def __init__(self, path: Path | None) -> None:
        """With no path it lasts as long as the process."""
        self.problem: str | None = None
        self._path = path
        self._unsaved: set[str] = set()
        self._has_lines = False
        try:
            self._open()
        except sqlite3.OperationalError as error:
            raise InputError(f"state_dir: cannot use {path}: {error}.") from None
        except (sqlite3.DatabaseError, ValueError) as error:
            assert path
            self._database.close()
            aside = path.replace(path.with_suffix(".damaged"))
            log.error("%s is damaged (%s), and is now %s. Recordings begin again.", path, error, aside.name)
            self._open()

    def record(self, states: dict[str, dict[str, Any]], lines: list[str]) -> None:
        """Store the cameras' new states, with the events that led to them and are not yet logged."""
        self.states |= states
        self._unsaved |= states.keys()
        if self._path and self._unsaved:
            rows = [(name, json.dumps(self.states[name])) for name in self._unsaved]
            self._has_lines |= bool(lines)
            if self._run(
                ("REPLACE INTO cameras VALUES (?, ?)", rows),
                ("INSERT INTO unlogged VALUES (?)", [(line,) for line in lines]),
            ):
                self._unsaved.clear()

    def all_logged(self) -> None:
        if self._has_lines and self._run(("DELETE FROM unlogged", [()])):
            self._has_lines = False

    def close(self) -> None:
        self._database.close()

    def _open(self) -> None:
        self._database = database = sqlite3.connect(self._path or ":memory:", check_same_thread=False)
        database.executescript(_SCHEMA)
        self.states = {name: json.loads(state) for name, state in database.execute("SELECT * FROM cameras")}
        """What `CameraState.save` last gave, also for cameras that have left the config."""
        self.unlogged = [line for (line,) in database.execute("SELECT line FROM unlogged ORDER BY rowid")]
        """The lines that the last run may not have logged."""
        self._has_lines = bool(self.unlogged)

    def _run(self, *statements: tuple[str, list[Any]]) -> bool:
        try:
            with self._database:
                for statement, rows in statements:
                    self._database.executemany(statement, rows)
        except sqlite3.Error as error:
            if not self.problem:
                log.error("Cannot write to %s: %s.", self._path, error)
            self.problem = f"Cannot save the cameras' progress: {error}."
            return False
        self.problem = None
        return True
