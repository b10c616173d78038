"""`detect()` beside what a careful OpenCV user runs. Prints two tables of docs/speed.md.

    python -m benchmarks.shrunk_mog2 [--video CLIP] [--labelled FOLDER]

That is MOG2 on frames shrunk to our cells, with shadows dropped, a 5x5 median, boxes and an enlarged mask.
With --labelled, a folder as `gpu-bgs evaluate` takes it, the peer's accuracy follows.
"""

import argparse
import statistics
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np

import gpu_bgs
from benchmarks.footage import SCENES, SIZES, Footage
from benchmarks.python_speed import on
from benchmarks.timing import print_table, race
from gpu_bgs.evaluation.accuracy import score_clip, summarise
from gpu_bgs.evaluation.contestants import opencv_subtractor
from gpu_bgs.evaluation.datasets import find_clips


@cache
def cells_of(shape):
    """The width and height of the default detector's grid for frames of this shape."""
    model = gpu_bgs.BackgroundSubtractor(background=np.zeros(shape, np.uint8))
    return model._camera.detector.grid.shape[::-1]


class ShrunkMog2:
    timed = True

    def __init__(self):
        self._apply = opencv_subtractor("MOG2")

    def detect(self, frame):
        """Return the mask at the frame's size, and the boxes."""
        small = cv2.resize(frame, cells_of(frame.shape), interpolation=cv2.INTER_AREA)
        marked = self._apply(small)
        outlines, _ = cv2.findContours(marked, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        boxes = np.multiply([cv2.boundingRect(outline) for outline in outlines], len(frame) / len(small))
        return cv2.resize(marked, frame.shape[1::-1], interpolation=cv2.INTER_NEAREST), boxes

    @classmethod
    def start(cls, clip):
        peer = cls()
        return nullcontext(lambda sample: peer.detect(sample.image)[0])


def speed_rows(footage, rounds):
    plain, masked, planar = (
        gpu_bgs.BackgroundSubtractor(backend="cpu", pixel_format=name) for name in ("bgr", "bgr", "yuv420p")
    )
    peer = ShrunkMog2()
    for scene in SCENES:
        frames = footage.frames(scene, SIZES["1080p"], colour=True)
        contestants = {
            "Shrunk MOG2, ms": on(frames, peer.detect),
            "`detect`": on(frames, plain.detect),
            "with its mask read": on(frames, lambda frame: masked.detect(frame).mask),
            "on `yuv420p`": on(
                [cv2.cvtColor(frame, cv2.COLOR_BGR2YUV_I420) for frame in frames], planar.detect
            ),
        }
        if scene == "empty":
            race(contestants, rounds)  # compiles, and lets the models settle
        times = race(contestants, rounds, statistics.mean)
        theirs, *ours = times.items()
        ratios = {name: f"{taken:.2f} ms, {theirs[1] / taken:.1f}×" for name, taken in ours}
        yield {"1080p colour": scene, theirs[0]: theirs[1]} | ratios


def accuracy_rows(folder):
    for light, relight in (("As recorded", False), ("Relit", True)):
        clips = [replace(clip, relight=relight) for clip in find_clips(folder)]
        summary = summarise([score_clip(clip, {"": ShrunkMog2})[""] for clip in clips])
        scores = {name: metrics["f_measure"] for name, metrics in summary["clips"].items()}
        yield {"Shrunk MOG2, F-measure": light, "Mean": summary["overall"]["f_measure"]} | scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--video", type=Path, help="footage to time on, in place of a generated room")
    parser.add_argument("--labelled", type=Path, metavar="FOLDER")
    parser.add_argument("--rounds", type=int, default=192)
    arguments = parser.parse_args()
    print_table(speed_rows(Footage(arguments.video), arguments.rounds))
    if arguments.labelled:
        print_table(accuracy_rows(arguments.labelled))


if __name__ == "__main__":
    main()
