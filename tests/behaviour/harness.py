"""Run the default detector over a generated scene, and measure what a user would see."""

from dataclasses import dataclass

import cv2
import numpy as np

import gpu_bgs
from gpu_bgs.evaluation.metrics import Counts
from gpu_bgs.evaluation.synthetic import Walker

FPS = 15
SIZE = (320, 240)


def crossing(start, *, seconds=4, leftwards=False, floor=0.9, **look):
    """Someone who walks right across the view."""
    first, last = (1.1, -0.1) if leftwards else (-0.1, 1.1)
    return Walker([(start, first, floor), (start + seconds, last, floor)], **look)


def two_people(start):
    """Four and a half seconds in which two people pass each other."""
    return [crossing(start + 0.5, leftwards=True, floor=0.78, height=0.42, outfit=1), crossing(start)]


def stopping(start, until, x=0.45):
    """Someone who walks in for two seconds, and stands until `until`."""
    return Walker([(start, -0.1, 0.9), (start + 2, x, 0.9), (until, x, 0.9)])


@dataclass
class Step:
    time: float
    truth: np.ndarray
    found: object

    @property
    def counts(self):
        counts = Counts()
        counts.add(self.found.mask, self.truth)
        return counts

    @property
    def false_share(self):
        """The share of the frame that is marked where nothing is."""
        return self.counts.fp / self.truth.size

    @property
    def recall(self):
        return self.counts.metrics()["recall"]

    @property
    def overlap(self):
        """The best intersection over union between a box and the box around all that moves."""
        x, y, width, height = cv2.boundingRect(np.uint8(self.truth == 255))
        left, top, widths, heights = self.found.boxes.T
        across = np.minimum(left + widths, x + width) - np.maximum(left, x)
        down = np.minimum(top + heights, y + height) - np.maximum(top, y)
        shared = across.clip(0) * down.clip(0)
        return (shared / (widths * heights + width * height - shared)).max(initial=0)


class Run(list):
    """The steps of a run, with checks whose messages give the measured figure."""

    def during(self, start, end=np.inf):
        steps = Run(step for step in self if start - 1e-6 <= step.time < end - 1e-6)
        assert steps, f"no frames from {start} to {end} s"
        return steps

    @property
    def counts(self):
        counts = Counts()
        for step in self:
            counts.add(step.found.mask, step.truth)
        return counts

    def assert_f_above(self, least):
        counts = self.counts
        assert counts.tp + counts.fn, "nothing moves in these frames"
        assert counts.f_measure > least, (
            f"F is {counts.f_measure:.3f}, not above {least} "
            f"({counts.tp} pixels found, {counts.fn} missed, {counts.fp} false)"
        )

    def assert_false_share_under(self, most):
        """In every frame."""
        worst = max(self, key=lambda step: step.false_share)
        over = [step.time for step in self if step.false_share >= most]
        assert not over, (
            f"{worst.false_share:.2%} of the frame is wrongly marked at {worst.time:.2f} s; {len(over)} of "
            f"{len(self)} frames, from {over[0]:.2f} to {over[-1]:.2f} s, are not under {most:.2%}"
        )

    def assert_found(self):
        """In every frame, most of what moves is marked."""
        worst = min(self, key=lambda step: step.recall)
        assert worst.recall > 0.7, f"only {worst.recall:.0%} of the object is marked at {worst.time:.2f} s"

    def assert_not_found(self):
        worst = max(self, key=lambda step: step.recall)
        assert worst.recall < 0.05, f"{worst.recall:.0%} of the object is marked at {worst.time:.2f} s"

    def assert_boxed(self):
        """In every frame, a box overlaps the object's own by at least a half."""
        lost = [f"{step.overlap:.2f} at {step.time:.2f} s" for step in self if step.overlap < 0.5]
        assert not lost, f"the box's IoU is under 0.5 in {len(lost)} of {len(self)} frames: {lost[:8]}"


def run(shots, subtractor=None, *, convert=None, hold=None, timed=True, **options):
    """Detect on each shot, after `convert(frame)` and with `hold(shot)` if they are given."""
    if subtractor is None:
        subtractor = gpu_bgs.BackgroundSubtractor(**options)
    steps = Run()
    for shot in shots:
        found = subtractor.detect(
            convert(shot.frame) if convert else shot.frame,
            time=shot.time if timed else None,
            hold=hold(shot) if hold else None,
        )
        steps.append(Step(shot.time, shot.truth, found))
    return steps


def grey(frame):
    return cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
