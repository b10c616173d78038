"""The date and time of day at which a recording was made, where its name or its tags give them."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from gpu_bgs.video.containers import open_video

# 20240501143000, 2024-05-01T14-30-00, 2024-05-01 at 14.30.00, 2024-05-01/14h30m00s and so on.
_DATE_AND_TIME = re.compile(
    r"(?<!\d)(20\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?:[-_./ T]{0,2}| at )"
    r"(\d\d|(?<= )\d(?=[.:]))[-_.:h]?(\d\d)[-_.:m]?(\d\d)(?:\.?\d{3})?(?!\d)(Z?)(?:\s?([AP]M)\b)?"
)
# Apple's tag survives an export, which sets `creation_time` anew.
_TAGS = ("com.apple.quicktime.creationdate", "creation_time")
# A recorder whose clock was never set writes 1904, 1970 or the first day of 2000.
_EARLIEST = datetime(2000, 1, 3).timestamp()


class Clock(NamedTuple):
    """Turns a source's times into dates and times of day."""

    marks: Sequence[Sequence[float]] = ()
    """Pairs, in order: a time of the source, and the Unix time then. Joined files have one each."""

    def at(self, time: float) -> datetime | None:
        """In this machine's time zone, or None if the source does not say when it was made."""
        if not self.marks:
            return None
        mark, unix_time = self.marks[max(bisect_right(self.marks, time, key=itemgetter(0)) - 1, 0)]
        return datetime.fromtimestamp(unix_time + time - mark).astimezone()


LIVE_CLOCK = Clock([(0, 0)])
"""A camera's events are in Unix time already."""


def recorded_at(path: Path) -> float | None:
    """The Unix time of a video's or an image folder's first frame. A time with no zone is taken as local.

    The name comes first, because recorders name a file for its start but tag it when it is exported.
    """
    return _from_text(path.name) or _from_text(f"{path.parent.name}/{path.name}") or _from_tags(path)


def _from_text(text: str) -> float | None:
    for year, month, day, hour, minute, second, utc, half in _DATE_AND_TIME.findall(text):
        hour = int(hour) % 12 + 12 * (half == "PM") if half else int(hour)
        if time := _unix_time(f"{year}-{month}-{day}T{hour:02d}:{minute}:{second}{utc}"):
            return time
    return None


def _from_tags(path: Path) -> float | None:
    if not path.is_file():
        return None
    container, video = open_video(str(path))
    with container:
        tags = {name.lower(): value for name, value in (video.metadata | container.metadata).items()}
    return next(filter(None, (_unix_time(tags.get(name, "")) for name in _TAGS)), None)


def _unix_time(text: str) -> float | None:
    with suppress(ValueError, OverflowError, OSError):
        if (time := datetime.fromisoformat(text).timestamp()) >= _EARLIEST:
            return time
    return None
