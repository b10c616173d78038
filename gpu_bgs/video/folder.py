"""A folder of images as a source."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from gpu_bgs.errors import InputError
from gpu_bgs.video.frames import Frame, Source
from gpu_bgs.video.stills import list_files, read_image


class FolderSource(Source):
    """Images in natural order, 1/`fps` apart. An unreadable one is reported and keeps its number."""

    def __init__(self, folder: Path, *, fps: float, start: float, end: float) -> None:
        self.name, self.fps = str(folder), fps
        self._start, self._end = start, end
        self._paths = list_files(folder)
        if not self._paths:
            raise InputError(
                f"{folder} holds no images or videos. To search the folders in it, add --recursive."
            )
        self.duration = len(self._paths) / fps

    def __iter__(self) -> Iterator[Frame]:
        dimensions = None
        for index, path in enumerate(self._paths):
            time = index / self.fps
            if not self._start <= time < self._end:
                continue
            try:
                image = read_image(path)
            except InputError as error:
                self._report(f"{error} Frame {index + 1} is skipped.")
                continue
            # Programs save a colourless picture as grey or as colour at will; it is still the same camera.
            dimensions = dimensions or image.ndim
            if image.ndim != dimensions:
                image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR if image.ndim == 2 else cv2.COLOR_BGR2GRAY)
            yield Frame(index + 1, time, partial(np.asarray, image))
        if dimensions is None and self.problems:
            raise InputError(f"None of the images in {self.name} can be read.")
