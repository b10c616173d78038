"""Consecutive files as one recording."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from gpu_bgs.video.clock import Clock, recorded_at
from gpu_bgs.video.decoding import VideoSource
from gpu_bgs.video.frames import Frame, Source

# Files whose timestamps run on, with at most this many seconds missing at the joint, keep those timestamps.
_LONGEST_JOINT = 10.0
# Of a file that lies before the stretch to read, this many last seconds are decoded, to find where it ends.
_TAIL = 2.0


class JoinedSource(Source):
    """Times and frame numbers count on from one file to the next.

    Args:
        open_piece: Opens a path, from so many seconds into it.
        start, end: The stretch to read, on the joined timeline.
    """

    def __init__(
        self, paths: Sequence[str], open_piece: Callable[[str, float], Source], *, start: float, end: float
    ) -> None:
        self._paths, self._open_piece, self._start, self._end = paths, open_piece, start, end
        self.files: list[tuple[float, str]] = []
        """The video files reached so far: the time at which each begins, and its real path."""
        self._marks: list[tuple[float, float]] = []
        self.clock = Clock(self._marks)
        # Each is opened now, so that a bad one is named before hours of work on those before it.
        self._durations: list[float] = []
        self._stamps: list[float | None] = []
        for path in reversed(paths):
            with open_piece(path, 0) as piece:
                self.name, self.fps = piece.name, piece.fps
                self._durations.insert(0, piece.duration or 0)
                self._stamps.insert(0, _first_stamp(piece))
        self.duration = sum(self._durations) if all(self._durations) else None

    def __iter__(self) -> Iterator[Frame]:
        offset, count = 0.0, 0
        for index, path in enumerate(self._paths):
            self._reach(Path(path), offset)
            last = None
            # A header may overstate the length, and then the first attempt finds no frame.
            for skip in dict.fromkeys([max(min(self._start - offset, self._durations[index] - _TAIL), 0), 0]):
                with self._open_piece(path, skip) as piece:
                    piece.idle = self.idle
                    for last in piece:
                        self.decoder, time = piece.decoder, round(offset + last.time, 6)
                        if time >= self._end:
                            break
                        if time >= self._start:
                            yield replace(last, number=count + last.number, time=time)
                self.problems += piece.problems
                if last:
                    break
            if last is None:
                continue
            count, step = count + last.number, _step(self._stamps[index : index + 2])
            offset += step if last.time < step <= last.time + _LONGEST_JOINT else last.time + 1 / piece.fps
            if offset >= self._end:
                return

    def _reach(self, path: Path, offset: float) -> None:
        if path.is_file():
            self.files.append((offset, str(path.resolve())))
        # Cutting a recording copies its one tag to every piece, so a time that has not advanced is no news.
        if (time := recorded_at(path)) and not (self._marks and time <= self._marks[-1][1]):
            self._marks.append((offset, time))


def _step(stamps: Sequence[float | None]) -> float:
    """The seconds from one file's first timestamp to the next file's, or 0 if they are not known."""
    known = [stamp for stamp in stamps if stamp is not None]
    return known[1] - known[0] if len(known) == 2 else 0


def _first_stamp(piece: Source) -> float | None:
    """That of the first frame that can be decoded, which is late in a file that begins between key frames."""
    return piece.first_stamp if isinstance(piece, VideoSource) and next(iter(piece), None) else None
