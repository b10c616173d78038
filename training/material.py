"""The real pictures that training draws on: photos, and labelled clips to replay or to cut objects from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

from gpu_bgs.evaluation.metrics import MOVING
from gpu_bgs.evaluation.synthetic import collage
from gpu_bgs.evaluation.synthetic.paint import Size, patches
from gpu_bgs.evaluation.synthetic.room import room
from training.dice import Dice

PHOTO_HEIGHT = 480


class Clip(NamedTuple):
    name: str
    frames: list[np.ndarray]
    truths: list[np.ndarray]
    labelled: np.ndarray
    """The numbers of the frames that are scored."""


def read_clip(truth_file: Path) -> Clip:
    """Read `NAME.truth.mkv`, and `NAME.mp4` beside it."""

    def decode(path: Path, form: str) -> list[np.ndarray]:
        with av.open(str(path)) as video:
            return [frame.to_ndarray(format=form).copy() for frame in video.decode(video=0)]

    name = truth_file.name.removesuffix(".truth.mkv")
    truths = decode(truth_file, "gray")
    labelled = np.flatnonzero([(truth == 0).any() for truth in truths])
    return Clip(name, decode(truth_file.with_name(f"{name}.mp4"), "bgr24"), truths, labelled)


def read_photo(path: Path) -> np.ndarray:
    photo = cv2.imread(str(path), cv2.IMREAD_COLOR)
    if photo is None:
        raise ValueError(f"{path} is not a picture.")
    shrink = min(PHOTO_HEIGHT / photo.shape[0], 1)
    return cv2.resize(photo, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)


def random_view(dice: Dice, shape: Sequence[int], size: Size, most_zoom: float) -> np.ndarray:
    """The affine map of a crop, perhaps mirrored, that fills `size`."""
    least = max(size[0] / shape[1], size[1] / shape[0])
    zoom = dice.scale(least, max(most_zoom, 1.001 * least))
    left, top = (
        dice.uniform(0, max(zoom * side - wanted, 0)) for side, wanted in zip(shape[1::-1], size, strict=True)
    )
    if dice.chance(0.5):
        return np.array([[-zoom, 0, size[0] - 1 + left], [0, zoom, -top]])
    return np.array([[zoom, 0, -left], [0, zoom, -top]])


@dataclass
class Material:
    photos: list[np.ndarray]
    clips: list[Clip]

    def picture(self, dice: Dice, size: Size) -> np.ndarray:
        """A still to use as a backdrop or as an object's texture."""
        kind = dice.random()
        if kind < 0.04:  # white noise, as in people's first experiments
            low = dice.integers(0, 100)
            noise = dice.integers(
                low, low + dice.integers(30, 156), (*size[::-1], dice.pick([1, 3])), np.uint8
            )
            return noise.repeat(3 // noise.shape[2], 2)
        if kind < 0.3:
            return collage(size, dice.seed())
        source = room((400, 300), 0)[0] if kind < 0.36 else dice.pick(self.photos)
        if kind > 0.75 and self.clips:
            clip = dice.pick(self.clips)
            source = dice.pick(clip.frames)
        view = random_view(dice, source.shape, size, 1.1)
        picture = cv2.warpAffine(source, view, size, borderMode=cv2.BORDER_REFLECT)
        return cv2.transform(picture, recolouring(dice)) if dice.chance(0.5) else picture

    def cutout(self, dice: Dice, height: float) -> np.ndarray:
        """A labelled object as a sprite of about this height."""
        while True:
            clip = dice.pick(self.clips)
            number = dice.pick(clip.labelled)
            _, objects, measures, _ = cv2.connectedComponentsWithStats(
                (clip.truths[number] == MOVING).view(np.uint8)
            )
            if len(large := np.flatnonzero(measures[1:, cv2.CC_STAT_AREA] > 150)):
                break
        left, top, width, tall, _ = measures[chosen := 1 + dice.pick(large)]
        box = np.s_[top : top + tall, left : left + width]
        cover = (objects[box] == chosen)[..., None].astype(np.float32)
        sprite = np.dstack([cv2.transform(clip.frames[number][box], recolouring(dice)) * cover, cover])
        zoom = min(height / max(tall, width), 1.5)
        size = max(round(width * zoom), 2), max(round(tall * zoom), 2)
        return np.pad(cv2.resize(sprite, size, interpolation=cv2.INTER_AREA), [(1, 1), (1, 1), (0, 0)])

    def backdrop(self, dice: Dice, size: Size, plain_share: float) -> np.ndarray:
        """Floors and roads are plain, and so is all of an arena or a sky."""
        picture = self.picture(dice, size)
        if not dice.chance(plain_share):
            return picture
        plain = patches(dice, size, 0.03)[..., None] if dice.chance(0.6) else 1
        floor = dice.uniform(10, 210) * dice.uniform(0.92, 1.08, 3) + dice.pick([0, 0.05, 0.15]) * (
            picture - 128.0
        )
        return (picture + plain * (floor - picture)).clip(0, 255).astype(np.uint8)


def recolouring(dice: Dice) -> np.ndarray:
    """A 3 x 4 map of BGR colours that may swap channels, fade or deepen them, and change their levels."""
    mix = np.eye(3)[dice.permutation(3) if dice.chance(0.5) else slice(None)]
    mix += dice.uniform(-0.3, 0.9) * (1 / 3 - mix)
    gains = dice.scale(0.55, 1.35) * dice.uniform(0.92, 1.08, (3, 1))
    return np.column_stack([gains * mix, np.full(3, dice.pick([0, 0, dice.uniform(0, 40)]))])


class Replay:
    """Plays a labelled clip at `pace` of its frames a second: all of it, or `only_objects`.

    With `still` it opens on a frozen frame, whose objects then move off and leave ghosts.
    """

    def __init__(
        self,
        dice: Dice,
        clip: Clip,
        size: Size,
        seconds: float,
        pace: float,
        *,
        only_objects: bool,
        still: bool,
    ) -> None:
        self.clip, self.size, self.only_objects = clip, size, only_objects
        self.view = random_view(dice, clip.frames[0].shape, size, 1.25)
        self.colours = recolouring(dice) if only_objects or dice.chance(0.5) else np.eye(3, 4)
        self.pace = pace * dice.pick([1, 1, -1])
        self.appears = dice.uniform(-0.1, 0.3) * seconds if only_objects else 0
        # Most clips open on the empty scene, which the model then starts from, as on a real camera.
        self.opening = 0 if only_objects or dice.chance(0.45) else dice.uniform(0.05, 0.3) * seconds
        self.frozen = still * dice.uniform(0, 0.4) * seconds
        if still:
            self.appears = self.opening = 0
        spare = clip.labelled[-1] - clip.labelled[0] - pace * (seconds - self.opening)
        first = clip.labelled[0] + dice.uniform(0, max(spare, 0))
        self.first = first if self.pace > 0 else clip.labelled[-1] - (first - clip.labelled[0])

    def draw(self, picture: np.ndarray, truth: np.ndarray, time: float) -> None:
        if time < self.appears:
            return
        time = max(time - self.frozen, 0)
        place = (
            abs(self.pace) * time if time < self.opening else self.first + self.pace * (time - self.opening)
        )
        last = len(self.clip.frames) - 1
        number = last - abs(round(place) % (2 * last) - last)  # back and forth
        labels = cv2.warpAffine(
            self.clip.truths[number], self.view, self.size, None, cv2.INTER_NEAREST, cv2.BORDER_REFLECT
        )
        frame = cv2.warpAffine(self.clip.frames[number], self.view, self.size, borderMode=cv2.BORDER_REFLECT)
        frame = cv2.transform(frame, self.colours)
        if not self.only_objects:
            picture[:], truth[:] = frame, labels
            return
        cover = cv2.GaussianBlur((labels == MOVING).astype(np.float32), (3, 3), 0.6)
        picture[:] = cv2.blendLinear(picture, frame, 1 - cover, cover)
        truth[labels == MOVING] = MOVING
