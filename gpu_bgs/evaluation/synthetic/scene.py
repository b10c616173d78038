"""Film a place and its actors."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from .actors import Drawn
from .conditions import Conditions, Schedule, switch
from .overlays import Overlay
from .paint import Size
from .room import room


class Shot(NamedTuple):
    time: float
    frame: NDArray[np.uint8]  # BGR
    truth: NDArray[np.uint8]  # CDnet's labels


class Scene:
    """A room with `actors`, drawn back to front, under `conditions` that are fixed or follow the time.

    A `backdrop`, a BGR picture of any size, takes the room's place. `overlays` are weather and lamps.

    >>> scene = Scene(conditions=switch(Conditions(), (1.0, Conditions(gain=0.5))))
    >>> [shot.frame.mean() > 100 for shot in scene.film(2, fps=1)] == [True, False]
    True
    """

    def __init__(
        self,
        actors: Sequence[Drawn] = (),
        conditions: Conditions | Schedule | None = None,
        *,
        size: Size = (320, 240),
        seed: int = 0,
        backdrop: NDArray[np.uint8] | None = None,
        overlays: Sequence[Overlay] = (),
    ) -> None:
        self.actors, self.overlays, self.size, self.seed = actors, overlays, size, seed
        self.schedule = conditions if callable(conditions) else switch(conditions or Conditions())
        if backdrop is None:
            self.empty, self.surfaces = room(size, seed)
        else:
            self.empty = np.asarray(cv2.resize(backdrop, size, interpolation=cv2.INTER_AREA), np.uint8)
            self.surfaces = self.empty[..., 1] // 32  # areas of like brightness stand in for surfaces

    def film(self, end: float, *, fps: float = 15, start: float = 0) -> Iterator[Shot]:
        """The shots from `start` up to `end` seconds."""
        return (self.shot(index / fps) for index in range(round(start * fps), round(end * fps)))

    def shot(self, time: float) -> Shot:
        """The same time always gives the same frame."""
        conditions = self.schedule(time)
        picture = self.reshaded(conditions.reshade) if conditions.reshade else self.empty.copy()
        truth = np.zeros(picture.shape[:2], np.uint8)
        for actor in self.actors:
            actor.draw(picture, truth, time)
        if conditions.shift != (0, 0) or conditions.roll:
            move = cv2.getRotationMatrix2D((self.size[0] / 2, self.size[1] / 2), conditions.roll, 1)
            move[:, 2] += np.multiply(conditions.shift, self.size)
            picture[:] = cv2.warpAffine(picture, move, self.size, None, cv2.INTER_LINEAR, cv2.BORDER_REFLECT)
            truth[:] = cv2.warpAffine(truth, move, self.size, None, cv2.INTER_NEAREST, cv2.BORDER_REFLECT)
        rng = np.random.default_rng([self.seed, round(time * 1e4)])
        light = conditions.illuminate(picture)
        for overlay in self.overlays:
            overlay.add_to(light, truth, time)
        return Shot(time, conditions.record(light, rng), truth)

    def reshaded(self, spread: float) -> NDArray[np.uint8]:
        gains = 1 + spread * np.random.default_rng(self.seed).uniform(-1, 1, 256)
        field = cv2.blur(cv2.LUT(self.surfaces, gains.astype(np.float32)), (3, 3))
        shaded = cv2.multiply(self.empty, cv2.cvtColor(field, cv2.COLOR_GRAY2BGR), dtype=cv2.CV_8U)
        return np.asarray(shaded, np.uint8)
