"""Stopping a command in good order."""

import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SAME_REQUEST = 1.0
"""`timeout` and some shells send a signal twice, milliseconds apart."""


@contextmanager
def stopping_on_signals(stop: threading.Event) -> Iterator[None]:
    """Ctrl-C or SIGTERM sets `stop`, and ends the process after the block. A later Ctrl-C ends it at once."""
    caught: list[tuple[int, float]] = []

    def handle(number: int, frame: object) -> None:
        caught.append((number, time.monotonic()))
        if len(caught) == 1:
            stop.set()
        elif number == signal.SIGINT and caught[-1][1] - caught[0][1] > _SAME_REQUEST:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

    earlier = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        # The request's repeat may come only now, and must not cut the exit short.
        for number, handler in earlier.items():
            signal.signal(number, signal.SIG_IGN if caught else handler)
    if caught:
        sys.exit(128 + caught[0][0])
