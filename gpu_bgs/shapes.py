"""The shapes that users draw on a frame (zones, excluded areas and lines), checked."""

import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from gpu_bgs.errors import InputError

MAX_ZONES = 31  # one bit each in an int32
UNNAMED_ZONE = "zone"
ZONE_SETTINGS = ("sensitivity", "min_size")
"""The options that a zone may have its own value of."""
_SAMPLE_SIDE = 512  # polygons are drawn at this size to see whether they leave anything watched

Polygon: TypeAlias = list[list[float]]
Shape: TypeAlias = Polygon | np.ndarray
Zone: TypeAlias = Shape | dict[str, Any]
"""A shape, or a table with the shape as `points` or `mask`, and any of `ZONE_SETTINGS`."""


def checked_zones(zones: Any) -> dict[str, Zone] | None:
    """Return each zone by name. A lone mask image is one zone."""
    if zones is None:
        return None
    if _is_mask(zones):
        zones = {UNNAMED_ZONE: zones}
    if not isinstance(zones, Mapping) or not all(isinstance(name, str) for name in zones):
        raise InputError(f"zones must be {{name: [[x, y], ...]}} or a mask image, got {zones!r:.80}.")
    if len(zones) > MAX_ZONES:
        raise InputError(f"A camera can have {MAX_ZONES} zones, got {len(zones)}.")
    return {name: _zone(zone, f"zones.{name}") for name, zone in zones.items()} or None


def _zone(zone: Any, where: str) -> Zone:
    if not isinstance(zone, Mapping):
        return _zone_shape(zone, where)
    keys = ("points", "mask", *ZONE_SETTINGS)
    if unknown := [key for key in zone if key not in keys]:
        raise InputError(f"{where}.{unknown[0]} is not a known key. A zone's keys are {', '.join(keys)}.")
    if ("points" in zone) == ("mask" in zone):
        raise InputError(f"{where} needs either `points` or `mask`.")
    key = "points" if "points" in zone else "mask"
    return {name: value for name, value in zone.items() if value is not None} | {
        key: _zone_shape(zone[key], where)
    }


def _zone_shape(shape: Any, where: str) -> Shape:
    if not _is_mask(shape):
        return _polygon(shape, where)
    if not (mask := _mask(shape, where)).any():
        raise InputError(f"{where}: the mask is all black, so nothing would be watched.")
    return mask


def shape_of(zone: Zone) -> Shape:
    return zone["points" if "points" in zone else "mask"] if isinstance(zone, dict) else zone


def checked_lines(lines: Any) -> dict[str, Polygon] | None:
    """Return each line's two points by name."""
    if lines is None:
        return None
    if not isinstance(lines, Mapping) or not all(isinstance(name, str) for name in lines):
        raise InputError(f"lines must be {{name: [[x, y], [x, y]]}}, got {lines!r:.80}.")
    return {name: _line(points, f"lines.{name}") for name, points in lines.items()} or None


def _line(points: Any, where: str) -> Polygon:
    array = _points(points, where, "a line of two [x, y] points", range(2, 3))
    if np.allclose(array[0], array[1]):
        raise InputError(f"{where} has no length: its two points are the same.")
    if ((array[0] == array[1]) & (array[0] % 1 == 0)).any():
        raise InputError(f"{where} lies on the frame's edge, so nothing can be seen to cross it.")
    return array.tolist()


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


def _points(points: Any, where: str, wanted: str, counts: range) -> np.ndarray:
    try:
        array = np.asarray(points, float)
    except (TypeError, ValueError, OverflowError):
        array = np.empty(0)
    if array.ndim != 2 or array.shape[1] != 2 or len(array) not in counts:
        raise InputError(f"{where} must be {wanted}, got {points!r:.80}.")
    if not ((array >= 0) & (array <= 1)).all():
        raise InputError(f"{where} must be in fractions of the frame, 0 to 1, got {points!r:.80}.")
    return array


def _polygon(points: Any, where: str) -> Polygon:
    array = _points(points, where, "a polygon of three or more [x, y] points", range(3, sys.maxsize))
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


def watched_pixels(zones: Iterable[Shape], exclude: Any, height: int, width: int) -> np.ndarray:
    """Return which pixels of a frame are in a zone, if there are any, and not excluded."""
    zones = list(zones)
    watched = np.full((height, width), not zones)
    for shape in zones:
        watched |= draw(shape, height, width)
    for shape in [exclude] if isinstance(exclude, np.ndarray) else exclude or ():
        watched &= ~draw(shape, height, width)
    return watched


def check_something_is_watched(zones: list[Shape], exclude: Any) -> None:
    if exclude is None:
        return
    masks = [shape.shape for shape in (*zones, exclude) if isinstance(shape, np.ndarray)]
    if not watched_pixels(
        zones, exclude, *np.max([(_SAMPLE_SIDE, _SAMPLE_SIDE), *masks], axis=0).tolist()
    ).any():
        raise InputError(
            f"exclude covers {'every zone' if zones else 'the whole frame'}, so nothing would be watched."
        )


def draw(shape: Shape, height: int, width: int) -> np.ndarray:
    """Return which pixels of a frame a polygon or a mask, of any size, covers."""
    import cv2

    if isinstance(shape, np.ndarray):
        return cv2.resize(shape.view(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST_EXACT) > 0
    points = np.rint((np.array(shape) * (width, height) - 0.5) * 256).astype(np.int32)
    return cv2.fillPoly(np.zeros((height, width), np.uint8), [points], 1, shift=8) > 0
