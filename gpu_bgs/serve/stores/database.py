"""An SQLite file that several threads share, and that survives a kill, a full disk and damage."""

import logging
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

log = logging.getLogger(__name__)

SECONDS_PER_DAY = 86_400

# A kill loses no transaction, and a power cut only the last few. The short journal suits a nearly full disk.
_SETTINGS = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA wal_autocheckpoint = 200;
PRAGMA journal_size_limit = 1000000;
"""
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


class Database:
    """Opened when first used, so that a server starts on a full disk too. With no path it is in memory."""

    def __init__(self, path: Path | None, schema: str) -> None:
        self._path, self._schema = path, schema
        self._connection: sqlite3.Connection | None = None
        self._closed = False
        self._lock = threading.Lock()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Raises `sqlite3.Error`. If that is for damage, the next transaction has a new, empty file."""
        with self._lock:
            if self._closed:
                raise sqlite3.ProgrammingError("the server is stopping")
            try:
                self._connection = self._connection or self._open()
                with self._connection:
                    yield self._connection
            except sqlite3.DatabaseError as error:
                if self._path and getattr(error, "sqlite_errorname", "").startswith(_DAMAGE):
                    self._set_aside(self._path)
                raise

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._disconnect()

    def _open(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self._path or ":memory:", check_same_thread=False)
        try:
            connection.executescript(_SETTINGS + self._schema)
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _set_aside(self, path: Path) -> None:
        self._disconnect()
        kept = path.rename(path.with_name(f"{path.name}.damaged-{time.time():.0f}"))
        log.error("%s is damaged. It is kept as %s, and a new one is begun.", path, kept.name)
