"""Timing contestants side by side, and printing Markdown."""

import statistics
import time
from collections.abc import Callable, Iterable

# Calls in a row. OpenCV's threads spin for a while after a call, which slows whoever comes next.
TURN = 24


def race(
    contestants: dict[str, Callable[[int], object]], rounds: int, average=statistics.median
) -> dict[str, float]:
    """Return milliseconds a call. Contestants take turns, so that all meet the same load on the machine.

    Each is called with the round's number.
    """
    times: dict[str, list[float]] = {name: [] for name in contestants}
    for first in range(0, rounds, TURN):
        for name, call in contestants.items():
            for number in range(first, min(first + TURN, rounds)):
                start = time.perf_counter()
                call(number)
                times[name].append(1000 * (time.perf_counter() - start))
    return {name: average(taken) for name, taken in times.items()}


def figure(value: object) -> str:
    """Three significant digits are more than a timing has."""
    if not isinstance(value, float):
        return "" if value is None else str(value)
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def print_table(rows: Iterable[dict[str, object]]) -> None:
    """Print each row as it is measured. The first one names the columns."""
    columns = None
    for row in rows:
        if columns is None:
            columns = list(row)
            print(f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
        print(f"| {' | '.join(figure(row.get(column)) for column in columns)} |", flush=True)
    print()
