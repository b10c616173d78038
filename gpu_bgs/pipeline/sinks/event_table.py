"""Motion events as CSV, for a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path

from gpu_bgs.events import Event
from gpu_bgs.video.clock import Clock

# Without the byte-order mark, Excel reads UTF-8 in the machine's old code page.
HEADER = "\ufeffid,camera,start,end,duration,start_clock,end_clock,zones,objects,snapshot,clip\r\n"
# What a spreadsheet would run as a formula, or turn into a number, a date or a truth value.
_NOT_TEXT = re.compile(r"\s*[=+\-@\t\r]|[\d\s.,:/%-]*\d([eE][+-]?\d+)?[\s%]*\Z|(?i:true|false)\Z")


def is_table(path: Path) -> bool:
    return path.suffix.lower() == ".csv"


def as_text(name: str) -> str:
    """A name that a spreadsheet will leave as it is. Bytes that are not UTF-8 are spelt out."""
    name = name.encode(errors="backslashreplace").decode()
    return f"'{name}" if _NOT_TEXT.match(name) else name


def _to_line(cells: Iterable[object]) -> str:
    csv.writer(line := io.StringIO()).writerow(cells)
    return line.getvalue()


def clips_of(end: Event) -> list[str]:
    """The names of a `motion_end`'s clip, or of its pieces."""
    return end.get("clips") or ([end["clip"]] if "clip" in end else [])


def to_row(event: Event, clock: Clock) -> str:
    """The line for a `motion_end`. Other events have none."""
    if event["type"] != "motion_end":
        return ""
    times = event["start"], event["time"]
    moments = [f"{moment:%Y-%m-%d %H:%M:%S}" if (moment := clock.at(time)) else "" for time in times]
    zones = "; ".join(map(as_text, event["zones"]))
    files = as_text(event.get("snapshot", "")), "; ".join(map(as_text, clips_of(event)))
    where = [event["id"], as_text(event["camera"])]
    return _to_line([*where, *times, event["duration"], *moments, zones, len(event["objects"]), *files])


def rows_of(path: Path) -> list[tuple[str, str]]:
    """A table's whole rows: each one's `camera` cell, and its line."""
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = list(csv.reader(file))[1:]
    return [(row[1], _to_line(row)) for row in rows if len(row) == HEADER.count(",") + 1]
