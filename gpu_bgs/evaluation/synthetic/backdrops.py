"""Pictures of no place, with the statistics of real ones."""

import cv2
import numpy as np
from numpy.typing import NDArray

from .paint import Size, blotches


def collage(size: Size, seed: int) -> NDArray[np.uint8]:
    """A "dead leaves" picture: overlapping shapes, many small and few large, with some areas left plain."""
    rng, large = np.random.default_rng(seed), (2 * size[0], 2 * size[1])
    palette = rng.uniform(20, 240, (20, 1)) * np.exp(rng.normal(0, rng.uniform(0.02, 0.3), (20, 3)))
    picture = np.full((*large[::-1], 3), palette[0].clip(0, 255), np.uint8)
    cluttered = blotches(rng, large, large[1] / 2) > rng.uniform(-1.5, 1)
    built = rng.random()  # the share of upright boxes
    for side in large[1] * 0.45 ** np.arange(6):
        for _ in range(2 + int(rng.random() ** 2 * 3 * (large[1] / side) ** 1.7)):
            x, y = rng.integers(large)
            if side < large[1] / 3 and not cluttered[y, x]:
                continue
            width, height = side * np.exp(rng.normal(0, 0.6, 2))
            ink = (palette[rng.integers(20)] * rng.uniform(0.85, 1.15)).tolist()
            if rng.random() < built:
                corners = cv2.boxPoints(((float(x), float(y)), (width, height), rng.normal(0, 6)))
                cv2.fillConvexPoly(picture, corners.astype(np.int32), ink)
            else:
                cv2.ellipse(picture, ((float(x), float(y)), (width, height), rng.uniform(0, 180)), ink, -1)
    soft = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.4, 1.8))
    weathering = sum(
        rng.uniform(0, 0.025) * grain**0.35 * blotches(rng, size, grain) for grain in (1.5, 5, 20, 80)
    )
    shaded = cv2.resize(soft, size, interpolation=cv2.INTER_AREA) * np.exp(weathering)[..., None]
    return shaded.clip(0, 255).astype(np.uint8)
