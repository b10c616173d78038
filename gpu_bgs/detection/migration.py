"""Turns the adaptive detector's state in a saved model of format version 1 into today's."""

import cv2
import numpy as np

from gpu_bgs import shapes
from gpu_bgs.detection.grid import Grid
from gpu_bgs.options import Options
from gpu_bgs.reference.adaptive.model import C

_ABSORB_TICKS = 30000  # the age that stood for `absorb_after`


def _resampled(old: dict[str, np.ndarray], shape: tuple[int, int]) -> dict[str, np.ndarray]:
    """Version 1's planes on finer cells. The full-size picture supplies the background's detail."""

    def resized(planes: np.ndarray, shape: tuple[int, ...], how: int) -> np.ndarray:
        flat = planes.reshape(-1, *planes.shape[-2:])
        return np.stack([cv2.resize(plane, shape[::-1], interpolation=how) for plane in flat]).reshape(
            *planes.shape[:-2], *shape
        )

    picture = np.moveaxis(old["picture"], 2, 0) + np.float32(C.BLACK)
    coarse, fine = (np.log2(resized(picture, each, cv2.INTER_AREA)) for each in (old["marked"].shape, shape))
    nearest = {name: resized(old[name], shape, cv2.INTER_NEAREST) for name in ("noise", "age", "marked")}
    return old | nearest | {"background": fine + resized(old["background"] - coarse, shape, cv2.INTER_LINEAR)}


def from_version_1(old: dict[str, np.ndarray], options: Options, grid: Grid) -> dict[str, np.ndarray]:
    """Keep the background, its light and noise, and the objects. `options` are the file's own."""
    if old["marked"].shape != grid.shape:
        old = _resampled(old, grid.shape)
    # Variances of levels were stored as the middle 16 bits of a float, from 2^-8 up.
    variances = ((old["noise"].astype(np.uint32) << 12) + (119 << 23)).view(np.float32)
    steps_a_level = C.STEPS / np.log(2) / np.exp2(old["background"].mean(0))
    # Nothing outside the zones was learned, and a noise of 0 says so.
    watched = shapes.watched_pixels(options.zone_shapes.values(), options.exclude, *grid.frame[:2])
    noise = (variances * steps_a_level**2 * ~grid.any_in_cell(~watched)).astype(np.float32)
    habits = np.zeros((C.HABITS, *grid.shape), np.float32)
    habits[[C.RECENT_STEP, C.USUAL_STEP]], habits[C.USUAL_SPREAD] = np.sqrt(noise[0]), noise[0]
    objects = old["marked"] * np.uint8(C.HELD)
    planes = {
        "background": old["background"],
        "noise": noise,
        "habits": habits,
        "stirred_at": np.zeros(grid.shape, np.float32),
        "age": (old["age"] * min(options.absorb_after / _ABSORB_TICKS, 1e9)).astype(np.float32),
        "belief": objects,
        "credit": objects,
    }
    overhang = [(0, -side % C.PATCH) for side in grid.shape]
    scene = np.zeros(C.SCENE_SIZE, np.float32)
    scene[[C.CURVE_1, C.CURVE_2, C.ANCHOR]] = old["scene"][:3]
    return {
        **{name: np.pad(plane, [(0, 0)] * (plane.ndim - 2) + overhang) for name, plane in planes.items()},
        **{name: old[name] for name in ("marked", "field", "picture") if name in old},
        "confidence": objects,
        "brightness": np.zeros((3, C.NODES_Y, C.NODES_X), np.float32),
        "scene": scene,
    }
