"""The change tests that the paper compares itself with.

Both are reconstructed from the paper's account of them, not from their authors' papers or code. Each takes
grey float32 images and, like `change_score`, mirrors them at the border.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.float32]


def _window_sum(image: NDArray[np.floating], window: int) -> NDArray[np.float64]:
    return np.asarray(cv2.boxFilter(image, cv2.CV_64F, (window, window), normalize=False), np.float64)


def difference_score(background: Image, frame: Image, *, window: int) -> Image:
    """The sum of squared differences, which allows for no change of light at all."""
    return _window_sum((frame - background) ** 2, window).astype(np.float32)


def ohta_score(background: Image, frame: Image, *, window: int) -> Image:
    """Ohta's linear test: the total-least-squares residual of y = k·x.

    The camera's offset, which Ohta calibrates, is taken as zero, and both images as equally noisy.
    """
    x, y = background.astype(np.float64), frame.astype(np.float64)
    xx, xy, yy = (_window_sum(product, window) for product in (x * x, x * y, y * y))
    # The smaller eigenvalue of the scatter matrix.
    return ((xx + yy) / 2 - np.hypot((xx - yy) / 2, xy)).astype(np.float32)


def xie_score(background: Image, frame: Image, *, window: int) -> Image:
    """Xie's order-consistency test: how unlikely it is that noise swapped the pairs whose order differs.

    Noise must have undone the smaller of a pair's two differences, d. For Gaussian noise the log-likelihood
    of that is proportional to −d², so the score sums d² over every swapped pair of the window.
    """
    height, width = background.shape
    x, y = (np.pad(image, window // 2, mode="reflect") for image in (background, frame))
    score = np.zeros((height, width), np.float32)
    for down in range(window):
        for across in range(1 - window if down else 1, window):
            # All pairs that lie this far apart, then those of them that fit in each window.
            left, right = max(-across, 0), max(across, 0)
            first = np.s_[: x.shape[0] - down, left : x.shape[1] - right]
            second = np.s_[down:, right : x.shape[1] - left]
            dx, dy = x[first] - x[second], y[first] - y[second]
            cost = np.minimum(dx * dx, dy * dy) * (dx * dy < 0)
            fitting = (window - abs(across), window - down)
            score += cv2.boxFilter(cost, -1, fitting, anchor=(0, 0), normalize=False)[:height, :width]
    return score
