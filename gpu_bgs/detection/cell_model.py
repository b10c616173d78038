"""The adaptive detector on cells: its arrays, and the stages from a frame's cells to the marked ones."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gpu_bgs.backends import Backend
from gpu_bgs.backends.launch import Array, Launch
from gpu_bgs.detection.judge import judge_stages
from gpu_bgs.detection.stages import stage
from gpu_bgs.reference.adaptive.align import align
from gpu_bgs.reference.adaptive.compare import compare
from gpu_bgs.reference.adaptive.confirm import confirm
from gpu_bgs.reference.adaptive.fit_light import fit_light
from gpu_bgs.reference.adaptive.learn import learn
from gpu_bgs.reference.adaptive.model import C
from gpu_bgs.reference.adaptive.sample_light import sample_light


class CellModel:
    """Align, relight, judge, confirm and learn. The kernels' jobs say what each array is.

    Args:
        weights: The network's, from `upload_weights`.
        cells: Channels x rows x columns of levels, which the caller fills for each frame.
        settings: The jobs' other inputs: `visible`, `watched`, `sensitivity`, `strictness`, `min_area` and
            `absorb_after`, and if wanted `sensitivities`, `min_areas` and `features`.
    """

    def __init__(self, backend: Backend, weights: Mapping[str, Array], cells: Array, **settings: Any) -> None:
        channels, rows, columns = cells.shape
        height, width = shape = -(-rows // C.PATCH) * C.PATCH, -(-columns // C.PATCH) * C.PATCH
        zeros, nodes = backend.aligned, (C.NODES_Y, C.NODES_X)
        self.state = {
            "background": zeros((channels, *shape), np.float32),
            "noise": zeros((min(channels, 2), *shape), np.float32),
            "habits": zeros((C.HABITS, *shape), np.float32),
            "stirred_at": zeros(shape, np.float32),
            "age": zeros(shape, np.float32),
            "belief": zeros(shape, np.uint8),
            "credit": zeros(shape, np.uint8),
            "marked": zeros((rows, columns), np.uint8),
            "confidence": zeros((rows, columns), np.uint8),
            "field": zeros((channels, *nodes), np.float32),
            "brightness": zeros((3, *nodes), np.float32),
            "scene": zeros(C.SCENE_SIZE, np.float32),
        }
        """What one frame hands to the next."""
        words = -(-width // 32)
        self.passing = {
            "light_changed": zeros(1, np.int32),
            "samples": zeros((2 * channels + 2, C.NODES_Y, C.SUB, C.SUB, C.NODES_X), np.float32),
            "wide_field": zeros((channels, C.NODES_Y, width), np.float32),
            "row_light": zeros(height, np.float32),
            "expected": zeros(shape, np.float32),
            "errors": zeros((channels, *shape), np.float32),
            "seen": zeros(shape, np.uint8),
            "restless": zeros((height // C.QUARTER, width // C.QUARTER), np.uint8),
            "signs": zeros(shape, np.uint8),
            "verdict": zeros(shape, np.uint8),
            "words": zeros((height, words), np.uint32),
            "parents": zeros(shape, np.int32),
            "tallies": zeros((height * width // 4, C.REGION_TALLY), np.int32),
            "earned": zeros(shape, np.uint8),
        }
        """What one stage hands to the next."""
        sizes = {"width": width, "height": height, "columns": columns, "rows": rows}
        values = {"cells": cells, **self.state, **self.passing, **sizes, **settings}
        self._stages = [
            stage(align, (1, 1), values, CHANNELS=channels),
            stage(sample_light, (C.NODES_X * C.SUB, C.NODES_Y * C.SUB), values, CHANNELS=channels),
            stage(fit_light, (1, 1), values, CHANNELS=channels),
            stage(compare, (width, height), values, CHANNELS=channels),
            *judge_stages(backend, weights, values, channels),
            stage(confirm, (words, height), values),
            stage(learn, (width, height), values, CHANNELS=channels),
        ]
        self.jobs = {launch.kernel.name: launch.job for launch in self._stages}

    def stages(self, learned: int, seconds: float, rate: float | None, hold: Array | None) -> list[Launch]:
        """Return the launches for the next frame. The arguments are those of a `Step`."""
        light, describing, confirming, learning = map(
            self.jobs.__getitem__, ("fit_light", "describe", "confirm", "learn")
        )
        light.seconds = describing.seconds = confirming.seconds = learning.seconds = min(seconds, 1e9)
        light.rate = learning.rate = -1.0 if rate is None else rate
        describing.learned = learning.learned = min(learned, 2**30)
        learning.hold = hold
        return self._stages
