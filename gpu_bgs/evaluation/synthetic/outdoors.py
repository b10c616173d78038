"""Background that never rests. List these first among a scene's actors; they leave its truth alone."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from .paint import Field, Size, blotches, in_colour, patches


class _Waves:
    """A field that oscillates in gusts, as a sum of a few standing waves."""

    def __init__(self, rng: np.random.Generator, shapes: list[NDArray[Any]], hertz: float) -> None:
        self.shapes = shapes
        self.speeds = 2 * np.pi * hertz * rng.uniform(0.4, 1.6, len(shapes))
        self.phases, self.gusts = rng.uniform(0, 7, len(shapes)), (rng.uniform(0.3, 2), rng.uniform(0, 7))

    def at(self, time: float) -> Field:
        gust = 0.65 + 0.35 * np.sin(self.gusts[0] * time + self.gusts[1])
        weights = (gust * np.sin(self.speeds * time + self.phases)).tolist()
        field = self.shapes[0] * weights[0]
        for shape, weight in zip(self.shapes[1:], weights[1:], strict=True):
            cv2.scaleAdd(shape, weight, field, field)
        return field


class Wind:
    """Bends parts of the picture by about `reach` pixels, in pieces of `grain` pixels."""

    def __init__(
        self, size: Size, reach: float = 2, grain: float = 15, hertz: float = 1, seed: int = 0
    ) -> None:
        rng = np.random.default_rng(seed)
        self.where = patches(rng, size, 0.3)
        sizes = grain * np.exp(rng.uniform(-0.7, 0.7, 4))
        shapes = [np.dstack([blotches(rng, size, each), 0.7 * blotches(rng, size, each)]) for each in sizes]
        self.waves = _Waves(rng, [reach * shape * self._freedom()[..., None] for shape in shapes], hertz)
        self.places = np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in size)))

    def _freedom(self) -> Field:
        return self.where

    def _bent(self, image: NDArray[np.uint8], time: float) -> NDArray[np.uint8]:
        places = self.places + self.waves.at(time)
        return np.asarray(cv2.remap(image, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT))

    def draw(self, picture: NDArray[np.uint8], truth: NDArray[np.uint8], time: float) -> None:
        cv2.copyTo(self._bent(picture, time), np.uint8(truth != 255), picture)  # type: ignore[call-overload]


class Foliage(Wind):
    """Leaves that sway before the picture, or before bright `sky`."""

    def __init__(
        self, size: Size, reach: float = 3, grain: float = 30, hertz: float = 1, seed: int = 0, sky: float = 0
    ) -> None:
        super().__init__(size, reach, grain, hertz, seed)
        rng = np.random.default_rng([seed, 1])
        clumps = blotches(rng, size, rng.uniform(1.5, 6)) + 0.7 * blotches(rng, size, rng.uniform(8, 25))
        cover = np.clip(rng.uniform(1.5, 6) * (clumps + 3.5 * self.where - rng.uniform(2.2, 3.4)), 0, 1)
        green = rng.uniform(20, 130) * rng.uniform([0.5, 0.85, 0.6], [1.1, 1.2, 1.2])
        shading = np.exp(rng.uniform(0.1, 0.5) * blotches(rng, size, rng.uniform(1.5, 5)))
        self.leaves = np.dstack([(shading[..., None] * green).clip(0, 255), 255 * cover]).astype(np.uint8)
        self.sky, self.behind = np.full((*cover.shape, 3), (245, 230, 215), np.uint8), sky * self.where

    def _freedom(self) -> Field:
        return np.ones_like(self.where)

    def draw(self, picture: NDArray[np.uint8], truth: NDArray[np.uint8], time: float) -> None:
        leaves = self._bent(self.leaves, time)
        cover = leaves[..., 3] * np.float32(1 / 255)
        behind = cv2.blendLinear(picture, self.sky, 1 - self.behind, self.behind)
        tree = cv2.blendLinear(behind, cv2.cvtColor(leaves, cv2.COLOR_BGRA2BGR), 1 - cover, cover)
        cv2.copyTo(tree, np.uint8(truth != 255), picture)  # type: ignore[call-overload]


class Ripples:
    """Water, a fountain or dappled shade: brightness that shimmers by about `depth` stops."""

    def __init__(
        self,
        size: Size,
        depth: float = 0.3,
        grain: float = 3,
        hertz: float = 2,
        seed: int = 0,
        stretch: float = 4,
    ) -> None:
        rng = np.random.default_rng(seed)
        where = depth * patches(rng, size, rng.uniform(0.02, 0.5))
        shapes = [where * blotches(rng, size, grain * rng.uniform(0.7, 1.5), stretch) for _ in range(6)]
        self.waves = _Waves(rng, shapes, hertz)

    def draw(self, picture: NDArray[np.uint8], truth: NDArray[np.uint8], time: float) -> None:
        gain = cv2.exp(0.5 * self.waves.at(time) * (truth != 255))
        cv2.multiply(picture, in_colour(gain), picture, dtype=cv2.CV_8U)
