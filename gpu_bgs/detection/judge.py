"""The small U-net that judges each cell: its layers, its weights, and the launches that run it."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gpu_bgs.backends import Backend
from gpu_bgs.backends.launch import Array, Launch
from gpu_bgs.detection.stages import stage
from gpu_bgs.reference.adaptive.decide import decide
from gpu_bgs.reference.adaptive.describe import describe
from gpu_bgs.reference.adaptive.mix_level import mix_level
from gpu_bgs.reference.adaptive.model import C

WEIGHTS_FILE = Path(__file__).with_name("judge.npz")


class Layer(NamedTuple):
    """Its weights have a row for each place in the window and input, and a last row of biases."""

    window: int
    inputs: int
    outputs: int


# The number in a name is the level: each has half the positions a side of the one before.
LAYERS = {
    "cells0": Layer(1, C.FEATURES, C.NARROW),
    "halve1": Layer(2, C.NARROW, C.NARROW),
    "halve2": Layer(2, C.NARROW, C.WIDE),
    "down2": Layer(3, C.WIDE, C.NARROW),
    "halve3": Layer(2, C.NARROW, C.WIDE),
    "down3": Layer(3, C.WIDE, C.WIDE),
    "halve4": Layer(2, C.WIDE, C.WIDE),
    "down4": Layer(3, C.WIDE, C.WIDE),
    "up4": Layer(3, C.WIDE, C.WIDE),
    "up3": Layer(3, C.WIDE, C.NARROW),
    "up2": Layer(3, C.NARROW, C.NARROW),
    "up1": Layer(3, C.NARROW, C.NARROW),
    "odds0": Layer(1, C.DETAILS, 1),
}


def upload_weights(backend: Backend, layers: Mapping[str, np.ndarray]) -> dict[str, Array]:
    """Return each layer's weights in the backend's memory. `describe` takes its three as one array."""
    joined = np.concatenate([layers[name].ravel() for name in ("cells0", "halve1", "halve2")])
    weights = {}
    for name, array in {**layers, "describe": joined}.items():
        weights[name] = backend.aligned(array.shape, np.float32)
        weights[name][...] = backend.upload(array)
    return weights


@cache
def shipped_weights(backend: Backend) -> dict[str, Array]:
    with np.load(WEIGHTS_FILE) as layers:
        weights = upload_weights(backend, layers)
    backend.fetch(weights["odds0"])()  # other streams will read them without waiting for this one
    return weights


def judge_stages(
    backend: Backend, weights: Mapping[str, Array], values: Mapping[str, Any], channels: int
) -> list[Launch]:
    """Return the launches from `compare`'s results to the `verdict`. `values` has the model's arrays."""
    width, height = values["width"], values["height"]

    def activations(level: int, count: int) -> Array:
        return backend.aligned((height >> level, width >> level, count), np.float32)

    shared = {"awake": backend.xp.empty((height // C.PATCH, width // C.PATCH), np.uint8)}
    details = backend.aligned((C.DETAILS, height, width), np.float32)
    half, entering = activations(1, C.NARROW), activations(2, C.WIDE)
    first = {"weights": weights["describe"], "details": details, "halved": half, "quartered": entering}
    stages = [stage(describe, (width, height), {**values, **shared, **first}, CHANNELS=channels)]

    def mix(name: str, level: int, source: Array, coarser: Array | None = None, halving: str = "") -> Array:
        layer, size = LAYERS[name], (width >> level, height >> level)
        halved = LAYERS[halving].outputs if halving else 0
        fields = {
            "input": source,
            "coarser": coarser,
            "weights": weights[name],
            "halving_weights": weights.get(halving),
            "output": activations(level, layer.outputs),
            "halved": activations(level + 1, halved) if halving else None,
            "width": size[0],
            "height": size[1],
        }
        defines = {
            "SIDE": C.PATCH >> level,
            "INPUTS": layer.inputs,
            "OUTPUTS": layer.outputs,
            "HALVED": halved,
        }
        stages.append(stage(mix_level, size, shared | fields, **defines))
        return stages[-1].job

    level2 = mix("down2", 2, entering, halving="halve3")
    level3 = mix("down3", 3, level2.halved, halving="halve4")
    level4 = mix("down4", 4, level3.halved)
    rising = mix("up4", 4, level4.output).output
    rising = mix("up3", 3, level3.output, rising).output
    rising = mix("up2", 2, level2.output, rising).output
    last = {"input": half, "coarser": rising, "details": details}
    last |= {"weights": weights["up1"], "detail_weights": weights["odds0"]}
    return [*stages, stage(decide, (width // 2, height // 2), {**values, **shared, **last})]
