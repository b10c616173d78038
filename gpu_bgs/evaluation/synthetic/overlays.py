"""What shines in a scene, or comes between it and the camera, and is never an object."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from .paint import Colour, Field, Point, Size, in_colour

SUBPIXEL = 4  # bits of the coordinates that OpenCV draws with


class Overlay(ABC):
    @abstractmethod
    def add_to(self, light: Field, truth: NDArray[np.uint8], time: float) -> None:
        """Change the light that reaches the sensor: height x width x 3 levels."""


@dataclass(frozen=True)
class _Veil(Overlay):
    """White strokes, out of focus by `blur` pixels."""

    opacity: float = 0.5
    blur: float = 0.8
    seed: int = 0
    start: float = 0.0

    @abstractmethod
    def strokes(self, size: Size, time: float) -> list[tuple[NDArray[np.float64], float, float]]:
        """Each stroke's points and width in pixels, and its share of the opacity."""

    def add_to(self, light: Field, truth: NDArray[np.uint8], time: float) -> None:
        if time < self.start or not (strokes := self.strokes((light.shape[1], light.shape[0]), time)):
            return
        cover = np.zeros(light.shape[:2], np.uint8)
        for points, width, share in strokes:
            line = (points * 2**SUBPIXEL).astype(np.int32)
            cv2.polylines(cover, [line], False, 255 * share, max(round(width), 1), cv2.LINE_8, SUBPIXEL)
        soft = cv2.GaussianBlur(cover * np.float32(self.opacity / 255), (0, 0), self.blur)
        light += in_colour(soft) * (255 - light)


@dataclass(frozen=True)
class Rain(_Veil):
    """About `count` streaks that each show in one frame."""

    count: float = 10
    length: float = 20
    slant: float = 0.2

    def strokes(self, size: Size, time: float) -> list[tuple[NDArray[np.float64], float, float]]:
        rng = np.random.default_rng([self.seed, round(time * 1e4)])
        drops = rng.random((rng.poisson(self.count), 5))
        tops, falls = drops[:, :2] * size, np.outer(0.4 + drops[:, 2], [self.slant, 1]) * self.length
        lines = np.stack([tops - falls / 2, tops + falls / 2], 1)
        return list(zip(lines, 0.6 + 1.8 * drops[:, 3], 0.3 + 0.7 * drops[:, 4], strict=True))


@dataclass(frozen=True)
class Snow(_Veil):
    """Flakes that drift down at about `speed` pixels a second. The near ones are larger and faster."""

    count: int = 60
    speed: float = 120
    width: float = 3
    slant: float = 0.2

    def strokes(self, size: Size, time: float) -> list[tuple[NDArray[np.float64], float, float]]:
        flakes = np.random.default_rng(self.seed).random((self.count, 5))
        near = 0.5 + 0.8 * flakes[:, 2] ** 2
        velocity = (
            self.speed
            * near[:, None]
            * np.column_stack([self.slant + flakes[:, 3] / 2 - 0.25, np.ones(self.count)])
        )
        places = flakes[:, :2] * size + velocity * time
        laps, places[:, 1] = np.divmod(places[:, 1], size[1])
        places[:, 0] = (
            places[:, 0] + 3 * np.sin(4 * time + 7 * flakes[:, 4]) + 0.618 * size[0] * laps
        ) % size[0]
        lines = np.stack([places, places + velocity / 100], 1)
        return list(zip(lines, self.width * near, 0.4 + 0.6 * flakes[:, 4], strict=True))


@dataclass(frozen=True)
class Insect(_Veil):
    """Close to the lens, it darts across the view in `seconds`, once in each `period`."""

    seconds: float = 0.3
    period: float = 2.0
    width: float = 6
    exposure: float = 0.03

    def strokes(self, size: Size, time: float) -> list[tuple[NDArray[np.float64], float, float]]:
        visit, since = divmod(time - self.start, self.period)
        if since > self.seconds:
            return []
        rng = np.random.default_rng([self.seed, int(visit)])
        middle, heading = rng.uniform(0.2, 0.8, 2) * size, rng.uniform(0, 7)
        along = (since + np.linspace(0, self.exposure, 3)) / self.seconds - 0.5
        aside = rng.uniform(0, 0.15) * np.sin(rng.uniform(3, 10) * along + heading)
        path = (along + 1j * aside) * np.exp(1j * heading) * size[0]
        return [(middle + np.column_stack([path.real, path.imag]), self.width, 1.0)]


@dataclass(frozen=True)
class Web(_Veil):
    """A spider's threads across the lens, which swing by `reach` pixels."""

    count: int = 3
    reach: float = 5
    width: float = 2
    hertz: float = 1.0

    def strokes(self, size: Size, time: float) -> list[tuple[NDArray[np.float64], float, float]]:
        rng, along = np.random.default_rng(self.seed), np.linspace(-1, 1, 12)[:, None]
        strokes = []
        for x, y, heading, phase, pace in rng.random((self.count, 5)):
            way = np.array([np.cos(7 * heading), np.sin(7 * heading)])
            swing = np.sin(
                2 * np.pi * self.hertz * (0.5 + pace) * time * np.array([1, 0.37]) + 7 * phase
            ).mean()
            sag = (0.05 * size[1] + 1.5 * self.reach * swing) * (1 - along**2) * way[::-1] * (1, -1)
            strokes.append(
                (np.multiply((x, y), size) + along * way * 0.7 * size[0] + sag, self.width, 0.5 + pace / 2)
            )
        return strokes


@dataclass(frozen=True)
class Clock(Overlay):
    """Digits that a recorder burns into the picture."""

    corner: Point = (0.05, 0.1)
    scale: float = 0.4

    def add_to(self, light: Field, truth: NDArray[np.uint8], time: float) -> None:
        digits = np.zeros(light.shape[:2], np.uint8)
        corner = round(self.corner[0] * light.shape[1]), round(self.corner[1] * light.shape[0])
        cv2.putText(
            digits,
            f"17:{int(time) // 60 % 60:02}:{int(time + 7) % 60:02}",
            corner,
            cv2.FONT_HERSHEY_SIMPLEX,
            self.scale,
            1,
        )
        light[digits > 0] = 235


class Bulbs(Overlay):
    """Lamps in view, which shine when `lit(time)` and light their surroundings by up to `glow` times.

    Each is an ellipse: its centre in fractions of the frame, its width and height in pixels, and its angle.
    """

    def __init__(
        self,
        size: Size,
        ellipses: Sequence[tuple[Point, Point, float]],
        lit: Callable[[float], float],
        colour: Colour = (255, 255, 255),
        glow: float = 1.0,
        blur: float = 1.2,
    ) -> None:
        shape = np.zeros(size[::-1], np.float32)
        for (x, y), axes, angle in ellipses:
            cv2.ellipse(shape, ((x * size[0], y * size[1]), axes, angle), 1, -1)
        halo = cv2.GaussianBlur(shape, (0, 0), 2 + max(ellipses[0][1]) / 4)
        self.face = cv2.GaussianBlur(shape, (0, 0), blur)[..., None] * np.array(colour, np.float32)
        self.halo, self.lit = in_colour(glow * halo / halo.max()), lit

    def add_to(self, light: Field, truth: NDArray[np.uint8], time: float) -> None:
        if share := float(self.lit(time)):
            light += share * (light * self.halo + self.face * (truth != 255)[..., None])
