"""A short clip for tests of the interface: what is detected matters less than that it is not nothing."""

import cv2
import numpy as np

from gpu_bgs import BackgroundSubtractor, Options, YuvImage
from gpu_bgs.evaluation.synthetic import Conditions, Scene, Walker, switch

METHODS = ["adaptive", "paper"]
ZONES = {"left": [[0, 0], [0.25, 0], [0.25, 1], [0, 1]], "right": [[0.3, 0], [1, 0], [1, 1], [0.3, 1]]}


def clip(size=(131, 97), seed=0):
    """Fourteen frames. Somebody enters in the seventh, and the light dims a little in the tenth."""
    walker = Walker([(1.0, -0.3, 0.9), (1.2, 0.2, 0.9), (3.0, 0.8, 0.9)], height=0.7)
    scene = Scene([walker], switch(Conditions(), (1.8, Conditions(gain=0.9))), size=size, seed=seed)
    frames = [shot.frame for shot in scene.film(2.8, fps=5)]
    for frame in frames:
        frame.flags.writeable = False
    return frames


FRAMES = clip()


def yuv_of(frame, kind="yuv420p"):
    """A BGR frame of any size as full-range planes with padded rows: yuv420p, nv12, yuv420p10 or p010."""
    luma, red, blue = cv2.split(cv2.cvtColor(frame, cv2.COLOR_BGR2YCrCb))
    chroma = blue[::2, ::2], red[::2, ::2]
    planes = (luma, *chroma) if kind.startswith("yuv") else (luma, np.dstack(chroma))
    factor = {"yuv420p10": np.uint16(4), "p010": np.uint16(256)}.get(kind, np.uint8(1))
    padded = (np.concatenate([plane, ~plane], axis=1) * factor for plane in planes)
    return YuvImage(tuple(plane[:, : plane.shape[1] // 2] for plane in padded), full_range=True)


def subtractor(**options):
    quick = {"window": 3, "init_frames": 3} if options.get("method", Options.method) == "paper" else {}
    return BackgroundSubtractor(**{"fps": 5} | quick | options)


def masks_of(model, frames):
    return [model.apply(frame) for frame in frames]


def assert_same(found, expected):
    assert len(found) == len(expected)
    for index, (array, other) in enumerate(zip(found, expected, strict=True)):
        np.testing.assert_array_equal(array, other, f"at index {index}", strict=True)
