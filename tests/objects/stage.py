"""Rectangles on a plain floor. The paper's test marks them exactly, so what is tested is the tracking."""

import numpy as np

from gpu_bgs import BackgroundSubtractor
from gpu_bgs.events import EventTracker

WIDTH, HEIGHT = 320, 240
FLOOR = np.full((HEIGHT, WIDTH), 100, np.uint8)
UPRIGHT = {"gate": [[0.5, 0], [0.5, 1]]}
HALVES = {"west": [[0, 0], [0.5, 0], [0.5, 1], [0, 1]], "east": [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]}


def subtractor(floor=FLOOR, **options):
    return BackgroundSubtractor(method="paper", window=3, background=floor, **options)


def picture(boxes, behind=(), floor=FLOOR):
    """Checked boxes (x, y, width, height). Those `behind` show the floor again."""
    image = floor.copy()
    checks = (np.indices(floor.shape).sum(0) % 2 * 200 + 20).astype(np.uint8)
    for paint, rectangles in ((checks, boxes), (floor, behind)):
        for x, y, width, height in np.rint(np.reshape(rectangles, (-1, 4))).astype(int):
            window = np.s_[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)]
            image[window] = paint[window]
    return image


def path(*points, size=(24, 48)):
    """A box whose corner goes through points (time, x, y), and that is there only between their times."""
    times, xs, ys = np.transpose(points)
    return lambda t: (
        [(np.interp(t, times, xs), np.interp(t, times, ys), *size)] * int(times[0] <= t <= times[-1])
    )


class Run:
    """Films `actors` (time to boxes), and keeps the detections and the events."""

    def __init__(
        self, *actors, seconds, fps=10, behind=lambda t: (), clock=lambda t: t, each=None, **options
    ):
        self.subtractor = subtractor(fps=fps, **options)
        self.tracker = EventTracker("stage", self.subtractor.options)
        self.found, self.events = [], []
        for index in range(round(seconds * fps)):
            t = index / fps
            image = picture([box for actor in actors for box in actor(t)], behind(t))
            self.found.append(found := self.subtractor.detect(image, time=clock(t)))
            self.events += self.tracker.update(found, clock(t), index + 1)
            if each:
                each(self, t, found)
        self.before_finish = list(self.events)
        self.events += self.tracker.finish()

    def of(self, kind, *fields):
        events = [event for event in self.events if event["type"] == kind]
        return [tuple(event[field] for field in fields) for event in events] if fields else events

    @property
    def ids(self):
        return [event["object"] for event in self.of("object_start")]

    @property
    def kinds(self):
        return [event["type"] for event in self.events if event["type"] != "motion_update"]
