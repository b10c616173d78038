"""Zones and excluded areas: checking them, and drawing them at a detector's size."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from gpu_bgs.errors import InputError

MAX_ZONES = 31  # one bit each in an int32
UNNAMED_ZONE = "zone"

Polygon: TypeAlias = list[list[float]]
Shape: TypeAlias = Polygon | np.ndarray


def checked_zones(zones: Any) -> dict[str, Shape] | None:
    """Return each zone's polygon or mask by name. A lone mask image is one zone."""
    if zones is None:
        return None
    if _is_mask(zones):
        zones = {UNNAMED_ZONE: zones}
    if not isinstance(zones, Mapping) or not all(isinstance(name, str) for name in zones):
        raise InputError(f"zones must be {{name: [[x, y], ...]}} or a mask image, got {zones!r:.80}.")
    if len(zones) > MAX_ZONES:
        raise InputError(f"A camera can have {MAX_ZONES} zones, got {len(zones)}.")
    shapes = {
        name: (_mask if _is_mask(shape) else _polygon)(shape, f"zones.{name}")
        for name, shape in zones.items()
    }
    for name, shape in shapes.items():
        if isinstance(shape, np.ndarray) and not shape.any():
            raise InputError(f"zones.{name}: the mask is all black, so nothing would be watched.")
    return shapes or None


def checked_exclude(exclude: Any) -> list[Polygon] | np.ndarray | None:
    if exclude is None:
        return None
    if _is_mask(exclude):
        return _mask(exclude, "exclude")
    if not isinstance(exclude, list | tuple | np.ndarray):
        raise InputError(f"exclude must be a list of polygons or a mask image, got {exclude!r:.80}.")
    return [_polygon(polygon, f"exclude[{index}]") for index, polygon in enumerate(exclude)] or None


def _is_mask(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return not (value.dtype.kind == "f" and value.shape[-1:] == (2,))  # else an array of points
    return isinstance(value, str | os.PathLike)


def _polygon(points: Any, where: str) -> Polygon:
    try:
        array = np.asarray(points, float)
    except (TypeError, ValueError):
        array = np.empty(0)
    if array.ndim != 2 or array.shape[1] != 2 or len(array) < 3:
        raise InputError(f"{where} must be a polygon of three or more [x, y] points, got {points!r:.80}.")
    if not ((array >= 0) & (array <= 1)).all():
        raise InputError(f"{where} must be in fractions of the frame, 0 to 1, got {points!r:.80}.")
    if np.linalg.matrix_rank(array - array[0]) < 2:
        raise InputError(f"{where} has no area: its points lie on one line.")
    return array.tolist()


def _mask(source: Any, where: str) -> np.ndarray:
    """Bright is inside. Paint on a transparent layer is inside too, whatever its colour."""
    image = source if isinstance(source, np.ndarray) else _read_mask(Path(source), where)
    if image.ndim not in (2, 3) or image.size == 0 or image.dtype.kind not in "buif":
        raise InputError(f"{where} must be a mask image, got an array of {image.dtype}, shape {image.shape}.")
    if image.ndim == 3:
        layer = image.shape[2] == 4 and image[..., 3].min() < image[..., 3].max()
        image = image[..., 3] if layer else image[..., :3].max(axis=2)
    return image > image.max() / 2


def _read_mask(path: Path, where: str) -> np.ndarray:
    import cv2

    try:
        data = np.fromfile(path, np.uint8)
    except OSError as error:
        raise InputError(f"{where}: cannot read the mask image {path}: {error.strerror}.") from None
    image = cv2.imdecode(data, cv2.IMREAD_UNCHANGED) if data.size else None
    if image is None:
        raise InputError(f"{where}: {path} is not an image.")
    return image


def draw(shape: Shape, height: int, width: int) -> np.ndarray:
    """Return which pixels of a frame a polygon or a mask, of any size, covers."""
    import cv2

    if isinstance(shape, np.ndarray):
        return cv2.resize(shape.view(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST_EXACT) > 0
    points = np.rint((np.array(shape) * (width, height) - 0.5) * 256).astype(np.int32)
    return cv2.fillPoly(np.zeros((height, width), np.uint8), [points], 1, shift=8) > 0
