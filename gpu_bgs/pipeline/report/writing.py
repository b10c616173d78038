"""Writing a report's `index.html` and `events.csv`."""

import os
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from urllib.parse import quote

import jinja2

from gpu_bgs.events import Event
from gpu_bgs.files import replacing
from gpu_bgs.pipeline.report.review import Review, summed
from gpu_bgs.pipeline.sinks.event_table import HEADER, clips_of, to_row

_TICKS = 5


@dataclass(frozen=True)
class Report:
    folder: Path
    clips: Path | None
    """The folder that events name their clips from. Without clips, an event opens its recording."""
    before: float
    after: float
    """The seconds that are played around an event."""

    def write(self, reviews: Sequence[Review], problems: Sequence[str] = ()) -> None:
        """`problems` are shown at the top: whatever makes the report incomplete."""
        rows = [to_row(motion, review.clock) for review in reviews for motion in review.motions]
        with replacing(self.folder / "events.csv") as file:
            file.write("".join([HEADER, *rows]).encode())
        totals = {kind: summed(getattr(review, kind) for review in reviews) for kind in ("lines", "zones")}
        moments = filter(None, (review.clock.at(review.start) for review in reviews))
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__, "."),
            autoescape=True,
            trim_blocks=True,
            lstrip_blocks=True,
            undefined=jinja2.StrictUndefined,
        )
        templates.filters |= {
            "counted": _counted,
            "span": _span,
            "url": _url,
            "zone_number": list(totals["zones"]).index,
        }
        page = templates.get_template("page.html").render(
            reviews=reviews,
            problems=problems,
            totals=totals,
            time_zones=sorted({str(moment.tzname()) for moment in moments}),
            label=_label,
            percent=_percent,
            ticks=_ticks,
            video_links=self._video_links,
        )
        with replacing(self.folder / "index.html") as file:
            file.write(page.encode(errors="backslashreplace"))

    def _video_links(self, review: Review, motion: Event) -> list[str]:
        """Relative addresses of the files that show an event, with fragments that play its stretch."""
        start, end = motion["start"], motion["time"]
        if self.clips and (clips := clips_of(motion)):
            begins = [start - motion["clip_offset"], *[None] * (len(clips) - 1)]
            files = [(begin, self.clips / clip) for begin, clip in zip(begins, clips, strict=True)]
        else:
            first, last = (bisect_right(review.files, time, key=itemgetter(0)) for time in (start, end))
            files = [(begin, Path(path)) for begin, path in review.files[max(first - 1, 0) : last]]
        links = []
        for begin, path in files:
            link = _url(os.path.relpath(path.resolve(), self.folder.resolve()))
            if begin is not None:
                link += f"#t={max(start - begin - self.before, 0):.1f}"
            if begin is not None and len(files) == 1:
                link += f",{end - begin + self.after + 0.1:.1f}"
            links.append(link)
        return links


def _url(path: str) -> str:
    return quote(os.fsencode(Path(path).as_posix()))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _span(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes} min {seconds} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def _label(review: Review, time: float, date: bool = False) -> str:
    """The time of day where it is known, and otherwise the place in the recording."""
    if moment := review.clock.at(time):
        is_later_day = moment.date() != (review.clock.at(review.start) or moment).date()
        return moment.strftime("%Y-%m-%d %H:%M:%S" if date or is_later_day else "%H:%M:%S")
    minutes, seconds = divmod(int(time), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{seconds:02d}"


def _percent(review: Review, time: float) -> float:
    return round(100 * (time - review.start) / (review.seconds or 1), 3)


def _ticks(review: Review) -> list[float]:
    return [review.start + review.seconds * index / (_TICKS - 1) for index in range(_TICKS)]
