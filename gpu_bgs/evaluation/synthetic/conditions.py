"""The light and the camera, and how they turn a picture into a frame."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from .lights import lamp
from .paint import Field, Point, Size, in_colour

NOISE_OFFSETS = 1 << 20
# Dyes that differ to the eye look alike in the near infrared, which is closest to red.
INFRARED_MIX = np.tile(np.array([0.1, 0.2, 0.7], np.float32), (3, 1))


@lru_cache(maxsize=2)
def noise_bank(samples: int) -> Field:
    """Drawing fresh noise would cost more than all the rest, so each frame takes a random stretch of this."""
    return np.random.default_rng(0).standard_normal(samples + NOISE_OFFSETS, np.float32)


@dataclass(frozen=True, eq=False)
class Conditions:
    """One moment: frame = gain · 255 · (picture / 255)^gamma + offset + noise."""

    gain: float | Field = 1.0
    gamma: float = 1.0
    offset: float = 0.0
    noise: float = 2.0  # standard deviation, in grey levels
    reshade: float = 0.0  # each surface of the room gets a gain of its own, within 1 ± this
    shift: Point = (0.0, 0.0)  # of the camera, in fractions of the frame
    infrared: bool = False
    roll: float = 0.0  # of the camera, in degrees
    blur: float = 0.0  # of the lens, in pixels
    grain: float = 0.0  # the noise's blur, in pixels, as a camera's own filter leaves it
    grey_noise: bool = False  # the same in each channel

    def expose(self, picture: NDArray[np.uint8], rng: np.random.Generator) -> NDArray[np.uint8]:
        """The frame that the camera gives of a BGR picture."""
        return self.record(self.illuminate(picture), rng)

    def illuminate(self, picture: NDArray[np.uint8]) -> Field:
        seen = cv2.transform(picture, INFRARED_MIX) if self.infrared else picture
        tone = 255 * np.linspace(0, 1, 256, dtype=np.float32) ** np.float32(self.gamma)
        if isinstance(self.gain, np.ndarray):
            return np.asarray(cv2.multiply(cv2.LUT(seen, tone), self.gain), np.float32)
        return np.asarray(cv2.LUT(seen, tone * np.float32(self.gain)), np.float32)

    def record(self, light: Field, rng: np.random.Generator) -> NDArray[np.uint8]:
        if self.blur:
            light = np.asarray(cv2.GaussianBlur(light, (0, 0), self.blur), np.float32)
        start = rng.integers(NOISE_OFFSETS)
        noise = noise_bank(light.size)[start : start + light.size].reshape(light.shape)
        if self.grey_noise:
            noise = in_colour(noise[..., 0])
        if self.grain:
            noise = np.asarray(cv2.GaussianBlur(noise, (0, 0), self.grain) * (1 + 2 * self.grain), np.float32)
        frame = cv2.addWeighted(light, 1, noise, self.noise, self.offset, dtype=cv2.CV_8U)
        return np.asarray(
            cv2.cvtColor(frame[..., 0], cv2.COLOR_GRAY2BGR) if self.infrared else frame, np.uint8
        )


Schedule = Callable[[float], Conditions]


def switch(first: Conditions, *later: tuple[float, Conditions]) -> Schedule:
    """Start with `first`, and change at once to each of `later` at its time, in seconds."""
    return lambda time: next((conditions for start, conditions in reversed(later) if time >= start), first)


def random_light(size: Size, rng: np.random.Generator) -> Conditions:
    """Another exposure and tone curve, and a tinted lamp somewhere."""
    centre, radius = (rng.random(), rng.random()), rng.uniform(0.25, 0.6)
    blue, green, red = rng.uniform(0.7, 1.5) * rng.uniform(0.92, 1.08, 3)
    gain = rng.uniform(0.45, 1.15) * lamp(size, centre, radius, (blue, green, red))
    return Conditions(gain, gamma=1.5 ** rng.uniform(-1, 1), offset=rng.uniform(-5, 10))
