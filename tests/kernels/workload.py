"""The workloads of `gpu-bgs validate` on tiny frames, some extreme cases, and a record of their launches."""

import dataclasses
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

import gpu_bgs
from gpu_bgs.backends.launch import Kernel
from gpu_bgs.backends.reference import NumpyBackend
from gpu_bgs.evaluation.validation.workloads import generated_clip, workloads
from tests.core.scenes import yuv_of
from tests.kernels.planning import Planner

SIZE = (77, 43)  # several blocks each way, the last ones cut short
ZONES = {
    "left": [[0, 0], [0.6, 0], [0.6, 1], [0, 1]],
    "right": {"points": [[0.5, 0.1], [1, 0.1], [1, 1]], "sensitivity": 0.7, "min_size": 9},
}


def clip(size=SIZE, frames=16):
    return [
        sample._replace(image=cv2.resize(sample.image, size, interpolation=cv2.INTER_AREA), truth=None)
        for sample in generated_clip(frames)
    ]


def film(size=SIZE, frames=16):
    return [sample.image for sample in clip(size, frames)]


def watch(backend, frames, **options):
    subtractor = gpu_bgs.BackgroundSubtractor(backend=backend, fps=8, **options)
    for frame in frames[:-1]:
        subtractor.detect(frame)
    found = subtractor.detect(frames[-1], hold=np.eye(*frames[0].shape[:2], dtype=np.uint8))
    assert found.confidence.shape == found.mask.shape
    subtractor.crops(frames[-1], found, size=37)
    for thing in found.objects:
        subtractor.dismiss(thing.id)
    subtractor.apply(frames[-1], learningRate=0.5)
    subtractor.getBackgroundImage()


def speckled(image):
    image = image.copy()
    image[np.random.default_rng(0).random(image.shape[:2]) < 0.05] = 255
    return image


def default_calls(backend, size):
    """What a user who sets no option launches."""
    frames = film(size, 2)
    watch(backend, frames)
    watch(backend, [frame[..., 1] for frame in frames])
    gpu_bgs.change_score(frames[0][..., 1], frames[-1][..., 1], backend=backend)
    gpu_bgs.denoise(speckled(frames[-1][..., 1]), backend=backend)
    gpu_bgs.binarize(speckled(frames[-1][..., 1]), backend=backend)


def extreme_calls(backend):
    """Layouts, sizes and options that strain a kernel's bounds or its registers."""
    frames = film()
    first, last = frames[0], frames[-1]
    wide = [cv2.cvtColor(frame, cv2.COLOR_BGR2BGRA).astype(np.uint16) * 257 for frame in film((131, 71))]
    watch(backend, wide, max_height=24, zones=ZONES)
    watch(backend, [speckled(frame[..., 1]) / 255 for frame in frames[::4]], denoise=True)
    watch(backend, frames[::4], pixel_format="rgb", max_height=20)
    for turns, kind in enumerate(["nv12", "yuv420p", "p010", "yuv420p10"]):
        planes = [dataclasses.replace(yuv_of(frame, kind), turns=turns) for frame in frames[::4]]
        watch(backend, planes, max_height=[11, 26, 15, 77][turns], denoise=turns == 3)
    watch(backend, frames[::3], method="paper", window=3, init_frames=2, min_size=3, zones=ZONES)
    watch(backend, frames[::3], method="paper", window=5, init_frames=2, threshold="local")
    gpu_bgs.fit_disturbance(first / 255, last / 255, backend=backend)
    gpu_bgs.binarize(last, mode="map", backend=backend)
    for mode in ("blend", "map"):  # the most registers and shared memory
        gpu_bgs.denoise(speckled(last[..., 1]), elements="square7", order=2, mode=mode, backend=backend)
    for height, width in ((1, 1), (2, 3)):  # smaller than any halo
        watch(backend, [frame[:height, :width] for frame in frames[::8]])
        gpu_bgs.change_score(first[:height, :width, 1], last[:height, :width, 1], backend=backend)
        gpu_bgs.denoise(last[:height, :width, 1], backend=backend)
        gpu_bgs.binarize(last[:height, :width, 1], backend=backend)


class Case(NamedTuple):
    """One launch, with its job's fields before and after the NumPy twin ran."""

    width: int
    height: int
    before: dict
    after: dict

    def activity(self):
        return sum(np.count_nonzero(array != self.after[name]) for name, array in arrays_of(self.before))


def arrays_of(fields):
    return [(name, value) for name, value in fields.items() if isinstance(value, np.ndarray)]


def snapshot(fields):
    """Fields that shared memory share it in the copy too."""
    copies = {}
    return fields | {
        name: copies.setdefault((array.ctypes.data, array.shape), array.copy())
        for name, array in arrays_of(fields)
    }


class Recorder(NumpyBackend):
    def __init__(self):
        self.cases: dict[Kernel, list[Case]] = {}

    def run(self, plans):
        for launch in (launch for plan in plans for launch in plan):
            before = snapshot(launch.job.fields)
            super().run([[launch]])
            case = Case(launch.width, launch.height, before, snapshot(launch.job.fields))
            self.cases.setdefault(launch.kernel, []).append(case)


def validation_calls(backend):
    for workload in workloads(clip(), {}, large=(131, 71)):
        list(workload.run(backend))


def small_calls(backend):
    validation_calls(backend)
    extreme_calls(backend)


@cache
def recorded() -> dict[Kernel, list[Case]]:
    small_calls(recorder := Recorder())
    return recorder.cases


@cache
def planned(calls, *arguments) -> list[Kernel]:
    calls(planner := Planner(), *arguments)
    return list(dict.fromkeys(launch.kernel for launch in planner.launches))


def label(kernel):
    """The same in every process, as pytest-xdist needs."""
    shown = (f"{name.lower()}{value}" for name, value in kernel.defines.items() if len(str(value)) < 12)
    return "-".join((kernel.name, *shown))
