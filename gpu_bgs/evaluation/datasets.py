"""Labelled footage: CDnet's folders, and videos with their truth beside them."""

import logging
import os
import re
import zlib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from natsort import natsorted
from numpy.typing import NDArray

from gpu_bgs.errors import InputError
from gpu_bgs.evaluation.masks import Mask, numbered_files, open_masks, read_mask
from gpu_bgs.evaluation.metrics import LABELS, MOVING, OUTSIDE, SHADOW
from gpu_bgs.evaluation.synthetic.conditions import Conditions, random_light
from gpu_bgs.video.frames import DEFAULT_FPS
from gpu_bgs.video.sources import VIDEO_SUFFIXES, open_source

log = logging.getLogger(__name__)

RELIGHT_EVERY = 40  # frames


class Sample(NamedTuple):
    number: int
    time: float
    image: NDArray[Any]
    truth: Mask | None
    """None if the frame is not scored."""


@dataclass
class Clip:
    name: str
    category: str
    frames: Path
    truth: Path
    fps: float | None = None
    """For frames that have no timestamps."""
    relight: bool = False

    @property
    def title(self) -> str:
        return f"{self.category}/{self.name}" if self.category else self.name

    @property
    def _fps(self) -> float | None:
        """A data set's images are frames of a video, not stills."""
        return self.fps or (DEFAULT_FPS if self.frames.is_dir() else None)

    @cached_property
    def frame_numbers(self) -> list[int] | None:
        return list(numbered_files(self.frames)) if self.frames.is_dir() else None

    def estimate_length(self) -> int:
        with open_source(self.frames, fps=self._fps) as source:
            return round((source.duration or 0) * source.fps)

    def samples(self) -> Iterator[Sample]:
        """Every frame, with truth that is `OUTSIDE` beyond the region of interest."""
        samples = self._read()
        return _relit(samples, zlib.crc32(self.name.encode())) if self.relight else samples

    def _read(self) -> Iterator[Sample]:
        scored, region = self._temporal_roi(), self._spatial_roi()
        complete = scored is not None or not self.truth.is_dir()
        labels = np.zeros(256, bool)
        with (
            open_source(self.frames, fps=self._fps, threads=1) as source,
            open_masks(self.truth, self.frame_numbers) as read_truth,
        ):
            number = 0
            for frame in source:
                number, truth = frame.number, None
                if scored is None or number in scored:
                    truth = read_truth(number)
                    if truth is None and complete:
                        raise InputError(f"{self.truth} has no mask for frame {number} of {self.frames}.")
                if truth is not None:
                    check_size(truth, frame.image, self.truth, number)
                    if region is not None:
                        # Some of CDnet's regions are not of their frames' size.
                        inside = cv2.resize(region, truth.shape[::-1], interpolation=cv2.INTER_NEAREST)
                        truth = np.where(inside > 0, truth, np.uint8(OUTSIDE))
                    present = cv2.calcHist([truth], [0], None, [256], [0, 256]).ravel() > 0
                    labels |= present
                    if not (present[: SHADOW + 1].any() or present[MOVING]):
                        truth = None
                yield Sample(number, frame.time, frame.image, truth)
            if source.problems:
                raise InputError(f"{self.frames} cannot be scored, because frames are damaged or missing.")
            if read_truth(number + 1) is not None:
                raise InputError(f"{self.truth} has more masks than the {number} frames of {self.frames}.")
        self._check_labels(set(np.flatnonzero(labels).tolist()))

    def _check_labels(self, labels: set[int]) -> None:
        if not any(label <= SHADOW or label == MOVING for label in labels):
            raise InputError(f"{self.truth} labels no pixel of any frame as 0 (still) or 255 (moving).")
        if strays := sorted(labels - set(LABELS)):
            problem = f"{self.truth} has labels that CDnet lacks, such as {strays[-1]}"
            if MOVING not in labels:
                raise InputError(f"{problem}, and no 255. Label what moves 255, and save it losslessly.")
            log.warning("%s. Those under 50 count as still, and the others are skipped.", problem)

    def _temporal_roi(self) -> set[int] | None:
        """The places, counted from 1, of the frames to score."""
        path = self.frames.parent / "temporalROI.txt"
        if not (self.frame_numbers and path.exists()):
            return None
        numbers = [int(number) for number in re.findall(rb"\d+", path.read_bytes())]
        if len(numbers) != 2 or numbers[0] > numbers[1]:
            raise InputError(f"{path} must hold the first and the last frame to score, such as: 470 1700")
        # The names decide, so that a trimmed copy scores the same frames.
        first, last = (number - (0 in self.frame_numbers) for number in numbers)
        places = {place for place, number in enumerate(self.frame_numbers, 1) if first <= number <= last}
        if absent := last - first + 1 - len(places):
            log.warning("%s lacks %d of the frames that %s names.", self.frames, absent, path.name)
        return places

    def _spatial_roi(self) -> Mask | None:
        path = self.frames.parent / "ROI.bmp"
        return read_mask(path) if self.frames.is_dir() and path.exists() else None


def check_size(mask: Mask, image: NDArray[Any], origin: Path, number: int) -> None:
    if mask.shape != image.shape[:2]:
        sizes = "{1} x {0}, and the frame {3} x {2}".format(*mask.shape, *image.shape)
        raise InputError(f"In {origin}, the mask of frame {number} is {sizes}.")


def eight_bits(image: NDArray[Any]) -> NDArray[np.uint8]:
    if image.dtype == np.uint8:
        return image
    return np.asarray(
        cv2.convertScaleAbs(image, alpha=1 / 257 if image.dtype == np.uint16 else 255), np.uint8
    )


def _relit(samples: Iterable[Sample], seed: int) -> Iterator[Sample]:
    rng, light = np.random.default_rng(seed), Conditions()
    for sample in samples:
        image = eight_bits(sample.image)
        if sample.number % RELIGHT_EVERY == 0:
            light = random_light((image.shape[1], image.shape[0]), rng)
        if image.ndim == 2:
            yield sample._replace(image=light.expose(np.dstack([image] * 3), rng)[..., 1])
        else:
            yield sample._replace(image=light.expose(image, rng))


def find_clips(root: Path, only: Collection[str] = ()) -> list[Clip]:
    """The clips under `root`, or the one that it is. `only` names clips, categories, or category/clip."""
    if not root.exists():
        raise InputError(f"{root} does not exist.")
    if root.is_file():
        clips = [clip for clip in _pairs(root.parent, "", root.stem) if clip.frames == root]
    else:
        clips = natsorted(_walk(root), key=lambda clip: (clip.category, clip.name))
    if not clips:
        raise InputError(
            f"No labelled footage at {root}. Expected folders that hold input/ and groundtruth/, "
            "as CDnet's do, or videos such as NAME.mp4 beside NAME.truth.mkv."
        )
    for name in only:
        if not any(name in (clip.name, clip.category, clip.title) for clip in clips):
            titles = ", ".join(clip.title for clip in clips)
            raise InputError(f"{root} has no clip or category {name!r}. It has: {titles}.")
    return [clip for clip in clips if not only or {clip.name, clip.category, clip.title} & set(only)]


def _walk(root: Path) -> Iterator[Clip]:
    for place, inner, _ in os.walk(root, followlinks=True):
        folder = Path(place)
        parts = folder.relative_to(root).parts
        if {"input", "groundtruth"} <= set(inner):
            name = Path(os.path.abspath(folder)).name  # noqa: PTH100  (A link keeps its own name.)
            yield Clip(name, "/".join(parts[:-1]), folder / "input", folder / "groundtruth")
            inner.clear()
        else:
            yield from _pairs(folder, "/".join(parts))
            inner[:] = [name for name in inner if not name.startswith(".") and ".truth" not in name]


def _pairs(folder: Path, category: str, wanted: str | None = None) -> Iterator[Clip]:
    """NAME.mp4, or any other video, beside the video NAME.truth.mkv or the folder NAME.truth."""
    entries = [path for path in folder.iterdir() if not path.name.startswith(".")]
    for truth in entries:
        match = re.fullmatch(r"(.+)\.truth(\.\w+)?", truth.name)
        if not match or wanted not in (None, match[1]):
            continue
        videos = [path for path in entries if path.stem == match[1] and path.suffix.lower() in VIDEO_SUFFIXES]
        if len(videos) != 1:
            raise InputError(f"{truth} needs one video named {match[1]} beside it, and has {len(videos)}.")
        yield Clip(match[1], category, videos[0], truth)
