"""The judge in PyTorch: the same layers as the kernels', which it must agree with."""

import math
from collections.abc import Mapping

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from gpu_bgs.detection.judge import LAYERS
from gpu_bgs.reference.adaptive.model import C


class Judge(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        # Matrices, as the Muon optimiser wants them: outputs x (row, column, input).
        shapes = {name: (layer.outputs, layer.window**2 * layer.inputs) for name, layer in LAYERS.items()}
        self.weights = nn.ParameterDict(
            {name: torch.randn(shape) / math.sqrt(shape[1]) for name, shape in shapes.items()}
        )
        self.biases = nn.ParameterDict({name: torch.zeros(shape[0]) for name, shape in shapes.items()})

    def _layer(self, name: str, image: torch.Tensor) -> torch.Tensor:
        window, inputs, outputs = LAYERS[name]
        weight = self.weights[name].view(outputs, window, window, inputs).permute(0, 3, 1, 2)
        return functional.conv2d(image, weight, self.biases[name], 2 if window == 2 else 1, window // 3)

    def forward(self, features: torch.Tensor, awake: torch.Tensor) -> torch.Tensor:
        """From N x rows x columns x FEATURES and the patches' flags, return each cell's odds as log2."""
        layer, relu = self._layer, functional.relu

        def doubled(image: torch.Tensor, times: int = 2) -> torch.Tensor:
            return functional.interpolate(image, scale_factor=times)

        masks = {
            level: doubled(awake[:, None].to(features.dtype), C.PATCH >> level) for level in (1, 2, 3, 4)
        }

        def load(level: int, own: torch.Tensor, coarser: torch.Tensor | None = None) -> torch.Tensor:
            return relu(own if coarser is None else own + doubled(coarser)) * masks[level]

        full = layer("cells0", features.permute(0, 3, 1, 2))
        half = relu(layer("halve1", relu(full)))
        level2 = layer("down2", load(2, layer("halve2", half)))
        level3 = layer("down3", load(3, layer("halve3", relu(level2))))
        level4 = layer("down4", load(4, layer("halve4", relu(level3))))
        rising = layer("up4", load(4, level4))
        rising = layer("up3", load(3, level3, rising))
        rising = layer("up2", load(2, level2, rising))
        squares = layer("up1", load(1, half, rising))
        # Channels are picked by convolutions: the gradient of a slice has the other, slow memory layout.
        pick = torch.eye(C.NARROW)[..., None, None]
        details = relu(
            functional.conv2d(full, pick[: C.DETAILS])
            + doubled(functional.conv2d(squares, pick[: C.DETAILS]))
        )
        terms = functional.pixel_shuffle(functional.conv2d(squares, pick[C.DETAILS : C.DETAILS + 4]), 2)
        return layer("odds0", details)[:, 0].float() + terms[:, 0].float()

    def export(self) -> dict[str, np.ndarray]:
        """The layers as the kernels read them."""
        with torch.no_grad():
            return {name: torch.vstack([self.weights[name].T, self.biases[name]]).numpy() for name in LAYERS}

    def adopt(self, layers: Mapping[str, np.ndarray]) -> None:
        with torch.no_grad():
            for name in LAYERS:
                self.weights[name].copy_(torch.from_numpy(layers[name][:-1].T))
                self.biases[name].copy_(torch.from_numpy(layers[name][-1]))
