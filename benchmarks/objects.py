"""Crossings and ids on real footage, and what tracking costs. Prints Markdown.

    python -m benchmarks.objects [FOOTAGE]

FOOTAGE is a folder with NAME.mp4 and NAME.truth.mkv for `highway`, `shadows` and `hall`, and with
`unlabelled/car-detection.mp4`. Without it, only the costs are measured.
"""

import argparse
import math
import pickle
import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np

import gpu_bgs
from benchmarks.timing import print_table
from gpu_bgs.detection.objects.places import Places
from gpu_bgs.detection.objects.track import View
from gpu_bgs.detection.objects.tracker import ObjectTracker
from gpu_bgs.evaluation.metrics import MOVING
from gpu_bgs.events import EventTracker
from gpu_bgs.video.sources import open_source

ROADS = {"highway": (0.6, 150), "shadows": (0.5, 50)}
"""The line's height, and the first frame that counts."""
CASTS = {"hall": 2, "unlabelled/car-detection": 4}
LEAST_WIDTH = 8  # pixels; what is narrower is a wing mirror
FPS = 25


def true_masks(path: Path) -> Iterator[np.ndarray]:
    with open_source(path.with_suffix(".truth.mkv")) as source:
        for frame in source:
            yield (np.atleast_3d(frame.image)[..., 0] == MOVING).view(np.uint8)


def true_crossings(path: Path, height: float, first: int) -> int:
    """One row of the labelled masks, stacked over time, shows each vehicle as one blob."""
    rows = np.array([mask[round(height * len(mask))] for mask in true_masks(path)])
    stats = cv2.connectedComponentsWithStats(rows)[2][1:]
    wide = stats[:, cv2.CC_STAT_WIDTH] >= LEAST_WIDTH
    return int((wide & (stats[:, cv2.CC_STAT_TOP] >= first)).sum())


def events_of(path: Path, every: int, **options: object) -> list[tuple[int, dict]]:
    """Each event with the index of its frame, when only one frame in `every` is looked at."""
    subtractor = gpu_bgs.BackgroundSubtractor(**options)
    tracker, events = EventTracker(path.name, subtractor.options), []
    with open_source(path) as source:
        for index, frame in enumerate(source):
            if index % every == 0:
                found = subtractor.detect(frame.image, time=frame.time)
                events += [(index, event) for event in tracker.update(found, frame.time, frame.number)]
    return events


def counts(footage: Path) -> Iterator[dict[str, object]]:
    columns = {1: "Every frame", 2: "One frame in 2", 5: "One in 5"}
    for name, (height, first) in ROADS.items():
        path, line = footage / f"{name}.mp4", {"road": [[0, height], [1, height]]}
        row: dict[str, object] = {"": f"`{name}`: crossings", "True": true_crossings(path, height, first)}
        for every, column in columns.items():
            events = events_of(path, every, lines=line)
            row[column] = sum(event["type"] == "line_cross" for index, event in events if index >= first)
        yield row
    for name, cast in CASTS.items():
        row = {"": f"`{Path(name).name}`: ids", "True": cast}
        for every, column in columns.items():
            row[column] = sum(
                event["type"] == "object_start" for _, event in events_of(footage / f"{name}.mp4", every)
            )
        yield row


class Rig:
    """The tracker and its events, fed with blobs as the kernels report them, on a frame with a line."""

    def __init__(self, width: int = 1920, height: int = 1080, cell: int = 4) -> None:
        options = gpu_bgs.Options(lines={"gate": [[0.5, 0], [0.5, 1]]})
        self.objects, self._events = ObjectTracker(), EventTracker("", options)
        self._places, self._frame = Places(options, View(width, height, cell), None), 0

    def step(self, corners: list[tuple[int, int]], side: int) -> float:
        """Return the seconds of CPU time for one frame of squares."""
        blobs = [[x, y, x + side, y + side, side * side, 0] for x, y in corners]
        self._frame += 1
        now, objects, start = self._frame / FPS, self.objects, time.thread_time()
        objects.update(blobs, now, self._places, self._events.options)
        found = {"boxes": blobs, "objects": objects.in_view, "hidden": objects.hidden, "time": now}
        self._events.update(SimpleNamespace(**found, skipped=False, light_changed=False), now, self._frame)
        return time.thread_time() - start


def costs() -> Iterator[dict[str, object]]:
    for count in (0, 10, 50, 500, 5000):
        rig, columns = Rig(), math.ceil(math.sqrt(2 * count)) or 1
        pitch = 1600 // columns
        corners = [(pitch * (n % columns), 4 + pitch * (n // columns)) for n in range(count)]
        shifts = (4 * round(40 - 39 * math.cos(frame / 60)) for frame in range(40 + 20_000 // (count + 10)))
        seconds = [rig.step([(x + shift, y) for x, y in corners], pitch // 2) for shift in shifts]
        assert len(rig.objects.in_view) == count
        microseconds = 1e6 * float(np.median(seconds[30:]))
        yield {
            "Objects": count,
            "µs a frame": microseconds,
            "µs an object": microseconds / count if count else None,
        }


def memory(total: int = 100_000) -> Iterator[dict[str, object]]:
    """Rows of squares cross a narrow frame without a pause, so the motion never ends."""
    rig, frame, lanes = Rig(56, 500, 1), 0, range(2, 500, 25)
    for passed in (total // 10, total):
        while rig.objects.next_id <= passed:
            rig.step([(frame % 5 * 12, y) for y in lanes] if frame % 5 < 4 else [], 20)
            frame += 1
        yield {"Objects so far": passed, "Tracker and events, kB": size_of(rig) / 1000}


def size_of(value: object) -> int:
    """The bytes that a full copy takes."""
    tracemalloc.start()
    copy = pickle.loads(pickle.dumps(value))
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    del copy
    return size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("footage", type=Path, nargs="?")
    if footage := parser.parse_args().footage:
        print_table(counts(footage))
    print_table(costs())
    print_table(memory())


if __name__ == "__main__":
    main()
