"""What moves through a generated scene: people, boards and other shapes, and their shadows."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from ..metrics import MOVING, SHADOW
from .paint import Colour, Field, Size, in_colour, mottle

Waypoint = tuple[float, float, float]  # seconds, then x and y as fractions of the frame

POSES = 16  # in one cycle of two steps
CYCLE_LENGTH = 0.8  # in body heights
FIGURE = (224, 400)  # the size at which a person is drawn
# Shirt, the shirt's stripes, trousers, skin.
OUTFITS: tuple[tuple[Colour, Colour, Colour, Colour], ...] = (
    ((58, 58, 186), (58, 58, 186), (92, 62, 44), (128, 156, 204)),
    ((150, 104, 48), (206, 198, 188), (52, 50, 50), (72, 98, 142)),
    ((62, 176, 214), (62, 176, 214), (70, 84, 72), (112, 142, 190)),
    ((84, 120, 66), (64, 92, 50), (132, 160, 178), (92, 122, 170)),
)


class Drawn(Protocol):
    def draw(self, picture: NDArray[np.uint8], truth: NDArray[np.uint8], time: float) -> None:
        """Paint over a BGR picture, and over its labels."""


@dataclass(frozen=True)
class Actor(ABC):
    """Follows `path` with the middle of its lower edge, and exists from its first waypoint to its last."""

    path: Sequence[Waypoint]

    @abstractmethod
    def sprite(self, frame: Size, x: float, leftwards: bool) -> Field:
        """BGR times opacity, then opacity, when standing `x` pixels from the left."""

    def draw(self, picture: NDArray[np.uint8], truth: NDArray[np.uint8], time: float) -> None:
        if not self.path[0][0] <= time <= self.path[-1][0]:
            return
        times, xs, ys = np.transpose(self.path)
        height, width = truth.shape
        x, y = float(np.interp(time, times, xs)) * width, float(np.interp(time, times, ys)) * height
        steps = np.diff(xs)[times[:-1] <= time]
        steps = steps[steps != 0]
        sprite = self.sprite((width, height), x, leftwards=bool(steps.size and steps[-1] < 0))

        left, top = x - sprite.shape[1] / 2, y - sprite.shape[0]
        x0, x1 = max(math.floor(left), 0), min(math.ceil(left) + sprite.shape[1], width)
        y0, y1 = max(math.floor(top), 0), min(math.ceil(y), height)
        if x0 >= x1 or y0 >= y1:
            return
        placed = cv2.warpAffine(sprite, np.array([[1, 0, left - x0], [0, 1, top - y0]]), (x1 - x0, y1 - y0))
        opacity, behind, labels = placed[..., 3], picture[y0:y1, x0:x1], truth[y0:y1, x0:x1]
        through = cv2.multiply(behind, cv2.cvtColor(1 - opacity, cv2.COLOR_GRAY2BGR), dtype=cv2.CV_32F)
        behind[:] = cv2.add(through, cv2.cvtColor(placed, cv2.COLOR_BGRA2BGR), dtype=cv2.CV_8U)
        labels[(opacity > 0.05) & (labels != MOVING)] = SHADOW
        labels[opacity >= 0.5] = MOVING


@dataclass(frozen=True)
class Walker(Actor):
    """A person in profile, with a soft shadow at their feet. `height` is a fraction of the frame's."""

    height: float = 0.48
    outfit: int = 0

    def sprite(self, frame: Size, x: float, leftwards: bool) -> Field:
        height = round(self.height * frame[1])
        # The pose follows the position, so that someone who stops is quite still.
        pose = round((-x if leftwards else x) / (CYCLE_LENGTH * height) * POSES) % POSES
        return scaled_figure(self.outfit % len(OUTFITS), pose, height, leftwards)


@dataclass(frozen=True)
class Board(Actor):
    """A flat rectangle. `extent` is in fractions of the frame; `texture` is its contrast, 0 for plain."""

    extent: tuple[float, float]
    colour: Colour
    texture: float = 0.0

    def sprite(self, frame: Size, x: float, leftwards: bool) -> Field:
        size = round(self.extent[0] * frame[0]), round(self.extent[1] * frame[1])
        return board(size, self.colour, self.texture)


@dataclass(frozen=True, eq=False)
class Shape(Actor):
    """Sprites of any look. It takes the next of its `poses` whenever it has gone `stride` pixels across."""

    poses: Sequence[Field]
    stride: float = 1.0

    def sprite(self, frame: Size, x: float, leftwards: bool) -> Field:
        return self.poses[round(x / self.stride) % len(self.poses)]


@dataclass(frozen=True)
class Swarm:
    """From `start` on, `count` particles of about `side` pixels, as under a microscope.

    They drift at `drift` pixels a second, and each also goes its own way at about `scatter`.
    """

    count: int
    side: float
    colour: Colour
    drift: tuple[float, float] = (30, 0)
    scatter: float = 0
    start: float = 0
    square: bool = False
    seed: int = 0
    disorder: float = 2
    """0 starts them on a lattice."""

    def draw(self, picture: NDArray[np.uint8], truth: NDArray[np.uint8], time: float) -> None:
        if time < self.start:
            return
        rng, span = np.random.default_rng(self.seed), np.add(truth.shape[::-1], 2 * self.side)
        columns = math.ceil(math.sqrt(self.count * span[0] / span[1]))
        lattice = np.column_stack(np.divmod(np.arange(self.count), columns)[::-1])
        starts = (lattice + self.disorder * rng.random((self.count, 2))) * span[0] / columns
        velocities = rng.normal(self.drift, self.scatter, (self.count, 2))
        places = (starts + velocities * time) % span - self.side
        for (x, y), radius in zip(
            places.astype(int).tolist(), self.side / 2 * rng.uniform(0.8, 1.2, self.count), strict=True
        ):
            for canvas, ink in ((picture, self.colour), (truth, MOVING)):
                if self.square:
                    cv2.rectangle(canvas, (x, y, round(2 * radius), round(2 * radius)), ink, -1)
                else:
                    cv2.circle(canvas, (x, y), round(radius), ink, -1)


@dataclass(frozen=True)
class Shadowed:
    """An actor whose outline falls on the ground, `lean` across and `length` up for each pixel of height.

    The shadow takes `depth` of the light, or with `mirror` it is a reflection of that strength.
    """

    actor: Drawn
    depth: Colour = (0.4, 0.45, 0.45)
    lean: float = 0.8
    length: float = 0.3
    blur: float = 1.0
    mirror: bool = False

    def draw(self, picture: NDArray[np.uint8], truth: NDArray[np.uint8], time: float) -> None:
        own = np.zeros_like(truth)
        self.actor.draw(picture, own, time)
        np.copyto(truth, MOVING, where=(body := own == MOVING))
        _, top, _, height = cv2.boundingRect(body.view(np.uint8))
        if not height:
            return
        foot, size = top + height - 1, truth.shape[::-1]
        onto_ground = np.array(
            [[1, -self.lean, self.lean * foot], [0, self.length, foot * (1 - self.length)]]
        )
        outline = cv2.warpAffine(body.astype(np.float32), onto_ground, size)
        cover = cv2.GaussianBlur(outline, (0, 0), self.blur) * (truth != MOVING)
        if self.mirror:
            image = cv2.blur(cv2.warpAffine(picture, onto_ground, size), (3, 5))
            picture[:] = cv2.blendLinear(picture, image, 1 - self.depth[1] * cover, self.depth[1] * cover)
        else:
            shade = cv2.transform(in_colour(cover), np.column_stack([-np.diag(self.depth), np.ones(3)]))
            cv2.multiply(picture, shade, picture, dtype=cv2.CV_8U)


@lru_cache(maxsize=8)
def board(size: Size, colour: Colour, texture: float) -> Field:
    face = np.array(colour, np.float32) * mottle(np.random.default_rng(0), size, (40, 30), texture)
    return np.dstack([face.clip(0, 255), np.ones(size[::-1], np.float32)])


@lru_cache(maxsize=8 * POSES)
def scaled_figure(outfit: int, pose: int, height: int, leftwards: bool) -> Field:
    size = max(round(height * FIGURE[0] / FIGURE[1]), 1), max(height, 1)
    sprite = cv2.resize(figure(outfit, pose).astype(np.float32), size, interpolation=cv2.INTER_AREA)
    sprite = sprite / np.array([1, 1, 1, 255])
    return np.ascontiguousarray(sprite[:, ::-1] if leftwards else sprite, np.float32)


@lru_cache(maxsize=len(OUTFITS) * POSES)
def figure(outfit: int, pose: int) -> NDArray[np.uint8]:
    """A person facing right, in BGRA."""
    shirt, stripes, trousers, skin = OUTFITS[outfit]
    hair, shoes = (34, 42, 56), (38, 38, 42)
    centre, phase = FIGURE[0] // 2, 2 * math.pi * pose / POSES
    image = np.zeros((*FIGURE[::-1], 4), np.uint8)
    cv2.ellipse(image, (centre, 378), (84, 10), 0, 0, 360, (0, 0, 0, 70), -1)
    image[340:] = cv2.blur(image[340:], (31, 15))

    def bone(
        start: tuple[int, int], angle: float, length: int, width: int, colour: Colour
    ) -> tuple[int, int]:
        end = round(start[0] + length * math.sin(angle)), round(start[1] + length * math.cos(angle))
        cv2.line(image, start, end, (*colour, 255), width)
        return end

    def limbs(side: int, shade: float) -> None:
        """One leg and the arm that swings against it."""
        sleeve, cloth, hand = ((b * shade, g * shade, r * shade) for b, g, r in (shirt, trousers, skin))
        swing, bend = 0.36 * side * math.sin(phase), 0.55 * max(side * math.cos(phase), 0)
        knee = bone((centre, 206), swing + bend / 3, 86, 40, cloth)
        ankle = bone(knee, swing - bend, 80, 30, cloth)
        bone((ankle[0] - 4, ankle[1] + 8), math.pi / 2, 26, 18, shoes)
        elbow = bone((centre, 92), -swing, 58, 26, sleeve)
        bone(bone(elbow, 0.35 - swing, 42, 21, sleeve), 0.35 - swing, 16, 17, hand)

    limbs(-1, 0.75)
    bone((centre + 2, 50), 0, 24, 22, skin)
    bone((centre, 102), 0, 84, 68, shirt)
    for top in range(96, 190, 26):
        image[top : top + 11, centre - 34 : centre + 35] = (*stripes, 255)
    limbs(1, 0.9)
    cv2.ellipse(image, (centre + 2, 30), (25, 28), 0, 0, 360, (*hair, 255), -1)
    cv2.ellipse(image, (centre + 9, 39), (19, 22), 0, 0, 360, (*skin, 255), -1)
    folds = mottle(np.random.default_rng(outfit), FIGURE, (14, 20), 0.06)
    image[..., :3] = (image[..., :3] * folds).clip(0, 255)
    return image
