"""Delivering the history's events to one receiver: in order, at least once, and from a thread of its own."""

import logging
import sqlite3
import threading
import time
from contextlib import closing

from gpu_bgs.serve.receivers.base import DeliveryError, Receiver
from gpu_bgs.serve.stores.history import History

log = logging.getLogger(__name__)

BACKLOG = 100_000
"""How many of the site's events, of any type, a receiver may fall behind. Older ones are given up."""
LATE_AFTER = 10.0
FIRST_RETRY, LONGEST_RETRY = 0.25, 5.0

_BATCH = 100


class Sender:
    """The history is its queue, and holds its place, so a restart loses nothing."""

    def __init__(self, receiver: Receiver, history: History) -> None:
        self.receiver = receiver
        self.position: int | None = None
        """The number of the last event that has been dealt with."""
        self.delivered = self.failures = 0
        self._history = history
        self._overflowed = 0
        self._failure: str | None = None
        self._oldest_waiting: float | None = None
        self._news, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name=receiver.name, daemon=True)

    @property
    def lost(self) -> int:
        return self._overflowed + self.receiver.refused

    @property
    def is_up(self) -> bool:
        return self.problem is None

    @property
    def waiting(self) -> int:
        counts = {} if self.position is None else self._history.count_after(self.position)
        return sum(counts.get(kind, 0) for kind in self.receiver.types)

    @property
    def problem(self) -> str | None:
        failure, oldest = self._failure, self._oldest_waiting
        if failure:
            return f"Cannot deliver to {self.receiver.name}: {failure}."
        if oldest is not None and (delay := time.time() - oldest) > LATE_AFTER:
            return f"Delivery to {self.receiver.name} is slow: an event has waited for {delay:.0f} s."
        return None

    def start(self, position: int) -> None:
        """Deliver the events that come after this number."""
        self._move_to(position)
        self._thread.start()

    def wake(self) -> None:
        self._news.set()

    def stop(self) -> None:
        """Deliver what waits, unless the receiver fails, and then end."""
        self._stopping.set()
        self._news.set()

    def join(self, seconds: float) -> None:
        if self._thread.is_alive():
            self._thread.join(seconds)

    def _run(self) -> None:
        retry = FIRST_RETRY
        with closing(self.receiver):
            while True:
                self._news.clear()
                is_last_round = self._stopping.is_set()
                try:
                    while self._deliver_some():
                        retry = FIRST_RETRY
                except (DeliveryError, sqlite3.Error) as error:
                    self._note_failure(str(error))
                except Exception as error:
                    self._note_failure(f"unexpected {type(error).__name__}")  # Its text may hold a secret.
                if is_last_round:
                    return
                if self._failure:
                    self._stopping.wait(retry)
                    retry = min(2 * retry, LONGEST_RETRY)
                else:
                    retry = FIRST_RETRY
                    self._news.wait(1)

    def _deliver_some(self) -> bool:
        """Whether there were events."""
        assert self.position is not None
        entries = self._history.after(self.position, _BATCH)
        too_old = [entry for entry in entries if entry.number <= self._history.last_number - BACKLOG]
        wanted = [entry for entry in too_old or entries if entry.event["type"] in self.receiver.types]
        if too_old:
            self.receiver.pass_over(too_old)
            self._overflowed += len(wanted)
            self._move_to(too_old[-1].number)
            return True
        self._oldest_waiting = wanted[0].logged if wanted else None
        refused = self.receiver.refused
        for number in self.receiver.deliver(entries):
            unconfirmed = [entry for entry in wanted if entry.number > number]
            self.delivered += len(wanted) - len(unconfirmed) - (self.receiver.refused - refused)
            wanted, refused = unconfirmed, self.receiver.refused
            self._oldest_waiting = wanted[0].logged if wanted else None
            self._move_to(number)
            self._note_failure(None)
        self._note_failure(None)
        return bool(entries)

    def _move_to(self, number: int) -> None:
        self.position = number
        self._history.set_note(self.receiver.key, number)

    def _note_failure(self, failure: str | None) -> None:
        """An outage is logged once, however often sending fails."""
        self.failures += failure is not None
        if failure and not self._failure:
            log.warning("Cannot deliver to %s: %s. Its events wait.", self.receiver.name, failure)
        elif self._failure and not failure:
            log.info("Delivering to %s again; %d events were lost.", self.receiver.name, self.lost)
        self._failure = failure
