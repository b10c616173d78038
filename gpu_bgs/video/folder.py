"""A folder of images as a source."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from gpu_bgs.errors import InputError
from gpu_bgs.video.frames import STILLS_FPS, Frame, Source
from gpu_bgs.video.stills import list_files, read_image, time_taken
from gpu_bgs.video.timeline import Timeline


class FolderSource(Source):
    """Images in natural order. An unreadable one is reported and keeps its number.

    They are 1/`fps` apart if that is given, and otherwise as far as their EXIF times say, or a second.
    """

    def __init__(self, folder: Path, *, fps: float | None, start: float, end: float) -> None:
        self.name, self.fps = str(folder), fps or STILLS_FPS
        self._start, self._end = start, end
        self._paths = list_files(folder)
        if not self._paths:
            raise InputError(
                f"{folder} holds no images or videos. To search the folders in it, add --recursive."
            )
        times = None if fps else _exif_times(self._paths)
        self._times = times or [index / self.fps for index in range(len(self._paths))]
        self.duration = self._times[-1] + 1 / self.fps

    def __iter__(self) -> Iterator[Frame]:
        dimensions = None
        for index, (path, time) in enumerate(zip(self._paths, self._times, strict=True)):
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
            yield Frame(index + 1, time, partial(np.asarray, image), source=self, source_time=time)
        if dimensions is None and self.problems:
            raise InputError(f"None of the images in {self.name} can be read.")


def _exif_times(paths: list[Path]) -> list[float] | None:
    """Seconds from the first picture, always growing; None if EXIF does not tell the pictures apart."""
    stamps = [time_taken(path) for path in paths]
    counts = Counter(stamp for stamp in stamps if stamp is not None)
    if len(counts) < 2:
        return None
    timeline, earlier, times = Timeline(STILLS_FPS), Counter[float](), []
    for stamp in stamps:
        if stamp is not None:
            # Most cameras state whole seconds, so the pictures of a burst share out their second.
            earlier[stamp] += 1
            stamp += (earlier[stamp] - 1) / counts[stamp] * (1 - stamp % 1)
        times.append(timeline.place(stamp))
    return times
