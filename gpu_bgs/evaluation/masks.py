"""Stored masks, whether the truth or a detector's: a folder of numbered images, or a lossless video."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gpu_bgs.errors import InputError
from gpu_bgs.video.sources import open_source
from gpu_bgs.video.stills import list_files, read_image

Mask = NDArray[np.uint8]
MaskReader = Callable[[int], Mask | None]
"""The mask of a frame, counted from 1, if there is one. Frames are asked for in order."""


def numbered_files(folder: Path) -> dict[int, Path]:
    """A folder's images, by the last number in their names."""
    files: dict[int, Path] = {}
    for path in list_files(folder):
        if not (numbers := re.findall(r"\d+", path.stem)):
            raise InputError(f"{path} has no frame number in its name. Rename it, or move it away.")
        if (other := files.setdefault(int(numbers[-1]), path)) != path:
            raise InputError(f"{other} and {path.name} have the same frame number. Keep one.")
    return files


def read_mask(path: Path) -> Mask:
    return _as_mask(read_image(path), path)


def _as_mask(image: NDArray[Any], origin: Path) -> Mask:
    if image.dtype != np.uint8:
        raise InputError(f"{origin} has {image.dtype} pixels. Masks have 8 bits, with 255 for what moves.")
    return np.asarray(image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), np.uint8)


@contextmanager
def open_masks(path: Path, frame_numbers: Sequence[int] | None) -> Iterator[MaskReader]:
    """Read the masks of a video or, given the numbers in their names, of a folder of frames."""
    if path.is_dir():
        files = _by_position(numbered_files(path), frame_numbers)
        yield lambda number: read_mask(files[number]) if number in files else None
        return
    with open_source(path, threads=1) as source:
        frames = iter(source)
        yield lambda number: next((_as_mask(f.image, path) for f in frames if f.number == number), None)


def _by_position(files: dict[int, Path], frame_numbers: Sequence[int] | None) -> dict[int, Path]:
    """Programs count from 0 or 1, or keep the frames' own numbers, and some label only a few frames."""
    if frame_numbers is None:
        return {number + (0 in files): path for number, path in files.items()}
    if len(files) == len(frame_numbers):
        return dict(enumerate(files.values(), 1))
    return {position: files[number] for position, number in enumerate(frame_numbers, 1) if number in files}
