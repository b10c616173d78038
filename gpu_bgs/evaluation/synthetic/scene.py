"""Film the room: actors, then light, then the camera."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from .actors import Actor
from .paint import Field, Point, Size
from .room import room

NOISE_OFFSETS = 1 << 20
# Dyes that differ to the eye look alike in the near infrared, which is closest to red.
INFRARED_MIX = np.tile(np.array([0.1, 0.2, 0.7], np.float32), (3, 1))


@dataclass(frozen=True, eq=False)
class Conditions:
    """The light and the camera at one moment: frame = gain · 255 · (picture / 255)^gamma + offset + noise."""

    gain: float | Field = 1.0
    gamma: float = 1.0
    offset: float = 0.0
    noise: float = 2.0  # standard deviation, in grey levels
    reshade: float = 0.0  # each surface of the room gets a gain of its own, within 1 ± this
    shift: Point = (0.0, 0.0)  # of the camera, in fractions of the frame
    infrared: bool = False


Schedule = Callable[[float], Conditions]


def switch(first: Conditions, *later: tuple[float, Conditions]) -> Schedule:
    """Start with `first`, and change at once to each of `later` at its time, in seconds."""
    return lambda time: next((conditions for start, conditions in reversed(later) if time >= start), first)


class Shot(NamedTuple):
    time: float
    frame: NDArray[np.uint8]  # BGR
    truth: NDArray[np.uint8]  # CDnet's labels


@lru_cache(maxsize=2)
def noise_bank(samples: int) -> Field:
    """Drawing fresh noise would cost more than all the rest, so each frame takes a random stretch of this."""
    return np.random.default_rng(0).standard_normal(samples + NOISE_OFFSETS, np.float32)


class Scene:
    """A room with `actors`, drawn back to front, under `conditions` that are fixed or follow the time.

    >>> scene = Scene(conditions=switch(Conditions(), (1.0, Conditions(gain=0.5))))
    >>> [shot.frame.mean() > 100 for shot in scene.film(2, fps=1)] == [True, False]
    True
    """

    def __init__(
        self,
        actors: Sequence[Actor] = (),
        conditions: Conditions | Schedule | None = None,
        *,
        size: Size = (320, 240),
        seed: int = 0,
    ) -> None:
        self.actors, self.size, self.seed = actors, size, seed
        self.schedule = conditions if callable(conditions) else switch(conditions or Conditions())
        self.empty, self.surfaces = room(size, seed)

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
        if conditions.infrared:
            cv2.transform(picture, INFRARED_MIX, picture)

        tone = 255 * np.linspace(0, 1, 256, dtype=np.float32) ** np.float32(conditions.gamma)
        if isinstance(conditions.gain, np.ndarray):
            light = cv2.multiply(cv2.LUT(picture, tone), conditions.gain)
        else:
            light = cv2.LUT(picture, tone * np.float32(conditions.gain))
        if conditions.shift != (0, 0):
            move = np.column_stack([np.eye(2), np.multiply(conditions.shift, self.size)])
            light = cv2.warpAffine(light, move, self.size, borderMode=cv2.BORDER_REFLECT)
            truth[:] = cv2.warpAffine(truth, move, self.size, None, cv2.INTER_NEAREST, cv2.BORDER_REFLECT)

        start = np.random.default_rng([self.seed, round(time * 1e4)]).integers(NOISE_OFFSETS)
        noise = noise_bank(light.size)[start : start + light.size].reshape(light.shape)
        frame = cv2.addWeighted(light, 1, noise, conditions.noise, conditions.offset, dtype=cv2.CV_8U)
        if conditions.infrared:
            frame = cv2.cvtColor(frame[..., 0], cv2.COLOR_GRAY2BGR)
        return Shot(time, np.asarray(frame, np.uint8), truth)

    def reshaded(self, spread: float) -> NDArray[np.uint8]:
        gains = 1 + spread * np.random.default_rng(self.seed).uniform(-1, 1, 256)
        field = cv2.blur(cv2.LUT(self.surfaces, gains.astype(np.float32)), (3, 3))
        shaded = cv2.multiply(self.empty, cv2.cvtColor(field, cv2.COLOR_GRAY2BGR), dtype=cv2.CV_8U)
        return np.asarray(shaded, np.uint8)
