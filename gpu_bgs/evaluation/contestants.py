"""What is scored: our detector, OpenCV's, and masks that any other program wrote."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from gpu_bgs.errors import InputError
from gpu_bgs.evaluation.datasets import Clip, Sample, check_size, eight_bits
from gpu_bgs.evaluation.masks import Mask, open_masks
from gpu_bgs.subtractor import BackgroundSubtractor

OURS = "gpu_bgs"
PEERS: dict[str, Callable[[], cv2.BackgroundSubtractor]] = {
    "MOG2": cv2.createBackgroundSubtractorMOG2,
    "KNN": cv2.createBackgroundSubtractorKNN,
}

Segmenter = Callable[[Sample], Mask | None]
"""Gets every frame of one clip in order. It owes a mask only for those that are scored."""


class Contestant(Protocol):
    timed: ClassVar[bool]

    def start(self, clip: Clip) -> AbstractContextManager[Segmenter]: ...


@dataclass
class Ours:
    arguments: dict[str, Any]
    timed: ClassVar[bool] = True

    def start(self, clip: Clip) -> AbstractContextManager[Segmenter]:
        subtractor = BackgroundSubtractor(**self.arguments)
        return nullcontext(lambda sample: subtractor.detect(sample.image, time=sample.time).mask)


def opencv_subtractor(name: str) -> Callable[[NDArray[Any]], Mask]:
    """A peer as its users run it: default settings, shadows dropped, then a 5 x 5 median."""
    cv2.setRNGSeed(0)  # KNN draws from OpenCV's generator.
    model = PEERS[name]()

    def apply(image: NDArray[Any]) -> Mask:
        _, foreground = cv2.threshold(model.apply(eight_bits(image)), 254, 255, cv2.THRESH_BINARY)
        return np.asarray(cv2.medianBlur(foreground, 5), np.uint8)

    return apply


@dataclass
class Peer:
    name: str
    timed: ClassVar[bool] = True

    def start(self, clip: Clip) -> AbstractContextManager[Segmenter]:
        apply = opencv_subtractor(self.name)
        return nullcontext(lambda sample: apply(sample.image))


@dataclass
class Stored:
    root: Path
    only_clip: bool
    """There is one clip, so that `root` itself may be its masks."""
    timed: ClassVar[bool] = False

    def locate(self, clip: Clip) -> Path:
        places = [
            self.root / f"{name}{suffix}" for name in (clip.title, clip.name) for suffix in ("", ".mkv")
        ]
        for place in places + [self.root] * self.only_clip:
            if place.exists():
                return place
        raise InputError(f"No masks for {clip.title}: expected the folder {places[0]}, or {places[1].name}.")

    @contextmanager
    def start(self, clip: Clip) -> Iterator[Segmenter]:
        place = self.locate(clip)

        def segment(sample: Sample) -> Mask | None:
            if sample.truth is None:
                return None
            if (mask := read(sample.number)) is None:
                raise InputError(f"{place} has no mask for frame {sample.number}.")
            check_size(mask, sample.image, place, sample.number)
            # A mask of 0 and 1 would otherwise score as empty.
            return mask * 255 if mask.max() == 1 else mask

        with open_masks(place, clip.frame_numbers) as read:
            yield segment
