"""The twins work strip by strip, so that their temporaries stay small whatever the image's size."""

from collections.abc import Iterator

import numpy as np

from gpu_bgs.reference.regions.structure import Points

_STRIP_PIXELS = 65_536


def row_strips(height: int, width: int) -> Iterator[slice]:
    rows = max(16, _STRIP_PIXELS // width)
    return (slice(top, min(top + rows, height)) for top in range(0, height, rows))


def mirrored_strips(plane: np.ndarray, halo: int) -> Iterator[tuple[slice, np.ndarray]]:
    """Each strip's rows, and its levels with a halo that is mirrored at the plane's edges."""
    height, width = plane.shape
    mirrored_rows = np.pad(np.arange(height), halo, mode="reflect")
    for rows in row_strips(height, width):
        strip = plane[mirrored_rows[rows.start : rows.stop + 2 * halo]]
        yield rows, np.pad(strip, ((0, 0), (halo, halo)), mode="reflect")


def moved(padded: np.ndarray, halo: int, dy: int = 0, dx: int = 0) -> np.ndarray:
    """The values at an offset from each position inside the halo."""
    height, width = padded.shape[-2:]
    return padded[..., halo + dy : height - halo + dy, halo + dx : width - halo + dx]


def gather(padded: np.ndarray, halo: int, points: Points) -> np.ndarray:
    """The same for several offsets, along a new first axis."""
    return np.stack([moved(padded, halo, dy, dx) for dy, dx in points])
