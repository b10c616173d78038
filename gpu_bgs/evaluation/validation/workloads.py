"""The calls that are made on every backend. Between them they launch every kernel."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

import gpu_bgs
from gpu_bgs.backends import Backend
from gpu_bgs.detection.objects.crops import cut_crops
from gpu_bgs.errors import InputError
from gpu_bgs.evaluation.datasets import Sample, eight_bits
from gpu_bgs.evaluation.synthetic import Conditions, Scene, Walker, lamp, switch
from gpu_bgs.regions.filtering import Selection
from gpu_bgs.video.frames import DEFAULT_FPS
from gpu_bgs.video.sources import open_source

# Odd, and over two blocks wide on every backend, so that there are inner, border and partial tiles.
SIZE = (301, 171)
LARGE = (1283, 723)
FPS = 12


class Output(NamedTuple):
    image: NDArray[Any]
    boxes: NDArray[np.int32] | None = None
    truth: NDArray[np.uint8] | None = None


class Workload(NamedTuple):
    name: str
    run: Callable[[Backend], Iterator[Output]]


def generated_clip(frames: int) -> list[Sample]:
    """Two people, one of whom stops, through two changes of light."""
    end = frames / FPS
    people = [
        Walker([(0.2 * end, 1.1, 0.78), (0.6 * end, 0.6, 0.78), (end, 0.6, 0.78)], outfit=1),
        Walker([(0.05 * end, -0.1, 0.95), (end, 1.1, 0.95)], height=0.6),
    ]
    dim, lit = (
        Conditions(gain=0.5, gamma=1.2),
        Conditions(gain=0.7 * lamp(SIZE, (0.6, 0.4), 0.4, 1.8), reshade=0.2),
    )
    scene = Scene(people, switch(Conditions(), (0.4 * end, dim), (0.7 * end, lit)), size=SIZE)
    return [Sample(number, *shot) for number, shot in enumerate(scene.film(end, fps=FPS), 1)]


def read_clip(source: str, frames: int) -> list[Sample]:
    with open_source(source, fps=DEFAULT_FPS if Path(source).is_dir() else None) as opened:
        clip = [Sample(frame.number, frame.time, frame.image, None) for frame in islice(opened, frames)]
        if len(clip) < 2:
            raise InputError(
                f"{opened.name} has fewer than two frames. Give a video, or a folder of its frames."
            )
    return clip


def workloads(
    clip: Sequence[Sample], options: dict[str, Any], large: tuple[int, int] | None = None
) -> list[Workload]:
    """The detector with `options` on the whole clip; all else, which is slow on NumPy, on a small part.

    `large` is the size of the largest camera.
    """
    few = [_middle(clip[index]) for index in np.unique(np.linspace(0, len(clip) - 1, 10, dtype=int))]
    grey = [sample._replace(image=_grey(sample.image)) for sample in few]
    first, last = few[0].image, few[len(few) // 2].image
    noisy = _with_impulses(_grey(last))
    paper = {"method": "paper", "init_frames": 1}

    def call(name: str, function: Callable[..., Any], *images: Any, **keywords: Any) -> Workload:
        def run(backend: Backend) -> Iterator[Output]:
            result = function(*images, backend=backend, **keywords)
            if isinstance(result, Selection):
                result = result.image, result.chosen, *result.log_likelihoods
            return map(Output, result if isinstance(result, tuple) else [result])

        return Workload(name, run)

    return [
        call(
            "change_score 3x3, float",
            gpu_bgs.change_score,
            _grey(first) / 255,
            _grey(last) / 255,
            window=3,
            white=1,
        ),
        call(
            "change_score 5x5, uint16", gpu_bgs.change_score, _deep(first), _deep(last), window=5, white=65535
        ),
        call("fit_disturbance 7x7", gpu_bgs.fit_disturbance, first, last),
        call("denoise", gpu_bgs.denoise, _with_impulses(last)),
        call("denoise, map", gpu_bgs.denoise, noisy.astype(np.float32), mode="map", return_regions=True),
        call("denoise, order 2", gpu_bgs.denoise, noisy[:60] / 255, elements=["disk", "lines"], order=2),
        call("binarize", gpu_bgs.binarize, noisy),
        call("binarize, map", gpu_bgs.binarize, _deep(noisy), mode="map"),
        Workload("detector", partial(_detect, clip, options)),
        Workload("detector, paper", partial(_detect, grey, paper)),
        Workload("crops", partial(_crops, last)),
        Workload("camera group", partial(_group, few[::2], large or LARGE)),
    ]


def _detect(clip: Sequence[Sample], options: dict[str, Any], backend: Backend) -> Iterator[Output]:
    subtractor = gpu_bgs.BackgroundSubtractor(backend=backend, **options)
    for sample in clip:
        found = subtractor.detect(sample.image, time=sample.time)
        yield Output(found.mask, found.boxes, sample.truth)
    yield Output(np.uint8(255) * (found.confidence > 0.5))


def _crops(image: NDArray[np.uint8], backend: Backend) -> Iterator[Output]:
    """A square that is enlarged, one that is shrunk, and one that is larger than the frame."""
    sides = min(image.shape[:2]) // 4 + 1, min(image.shape[:2]), max(image.shape[:2]) + 6
    squares = [(left, left, side, side) for left, side in zip((2, 0, -3), sides, strict=True)]
    yield Output(np.hstack(list(cut_crops(backend, gpu_bgs.Options(), image, squares, 50, like=image))))


def _group(clip: Sequence[Sample], large: tuple[int, int], backend: Backend) -> Iterator[Output]:
    """Two cameras that share launches, and others of other sizes and types."""
    zones = {"left": [[0, 0], [0.6, 0], [0.4, 1], [0, 1]]}
    cameras: dict[str, tuple[Callable[[Any], Any], dict[str, Any]]] = {
        "plain": (np.asarray, {}),
        "mirrored": (np.fliplr, {"zones": zones}),
        "deep": (_deep, {"white": 65535, "max_height": 60, "min_size": 12}),
        "thermal": (lambda image: _grey(image) * np.uint16(6) + 29_000, {}),
        "turned planes": (_turned_planes, {"max_height": 100}),
        "filtered planes": (lambda image: _turned_planes(image[:60, :60]), {"denoise": True}),
        "large": (partial(cv2.resize, dsize=large), {"max_height": large[1] // 3 + 9}),
    }
    group = gpu_bgs.CameraGroup(backend=backend)
    for name, (_, options) in cameras.items():
        group.add(name, **options)
    for sample in clip:
        for found in group.detect({name: view(sample.image) for name, (view, _) in cameras.items()}).values():
            yield Output(found.mask, found.boxes)


def _middle(sample: Sample) -> Sample:
    top, left = (
        max(side - wanted, 0) // 2 for side, wanted in zip(sample.image.shape, SIZE[::-1], strict=False)
    )
    area = np.s_[top : top + SIZE[1], left : left + SIZE[0]]
    return sample._replace(
        image=eight_bits(sample.image[area]), truth=None if sample.truth is None else sample.truth[area]
    )


def _grey(image: NDArray[np.uint8]) -> NDArray[Any]:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def _deep(image: NDArray[np.uint8]) -> NDArray[Any]:
    return _grey(image) * np.uint16(257)


def _turned_planes(image: NDArray[np.uint8]) -> gpu_bgs.YuvImage:
    colour = image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
    luma, red, blue = cv2.split(cv2.cvtColor(colour, cv2.COLOR_BGR2YCrCb))
    return gpu_bgs.YuvImage((luma, blue[::2, ::2], red[::2, ::2]), full_range=True, turns=1)


def _with_impulses(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Gaussian noise of σ 8, and 4% salt and pepper."""
    rng = np.random.default_rng(0)
    noisy = rng.normal(image, 8) + rng.choice([-999, 0, 999], image.shape, p=[0.02, 0.96, 0.02])
    return noisy.clip(0, 255).round().astype(np.uint8)
