"""Generated pictures with known truth, for the benchmarks and tests of `denoise` and `binarize`."""

import cv2
import numpy as np


def letters(ground: int = 80, ink: int = 180) -> np.ndarray:
    """A bilevel "AZ" above "KW", 256 x 256: edges at many angles, corners and sharp tips."""
    strokes = [
        [(6, 56), (26, 8), (34, 8), (54, 56), (44, 56), (30, 20), (16, 56)],
        [(17, 38), (43, 38), (43, 45), (17, 45)],
        [(70, 8), (118, 8), (118, 15), (84, 48), (119, 48), (119, 56), (68, 56), (68, 49), (103, 16),
         (70, 16)],
        [(8, 70), (17, 70), (17, 90), (39, 70), (52, 70), (26, 93), (54, 120), (41, 120), (17, 97),
         (17, 120), (8, 120)],
        [(60, 70), (69, 70), (77, 106), (87, 70), (95, 70), (105, 106), (113, 70), (122, 70), (110, 120),
         (100, 120), (91, 85), (82, 120), (72, 120)],
    ]  # fmt: skip
    image = np.full((256, 256), ground, np.uint8)
    for stroke in strokes:
        cv2.fillPoly(image, [2 * np.array(stroke)], ink)
    return image


def spoil(
    image: np.ndarray, sigma: float, rate: float = 0, *, salt: bool = True, seed: int = 0
) -> np.ndarray:
    """Add Gaussian noise, then turn a share of the pixels into salt and pepper, or else into any values."""
    random = np.random.default_rng(seed)
    noisy = np.clip(np.rint(image + random.normal(0, sigma, image.shape)), 0, 255)
    impulses = 255 * random.integers(0, 2, image.shape) if salt else random.integers(0, 256, image.shape)
    return np.where(random.random(image.shape) < rate, impulses, noisy).astype(np.uint8)


def blobs(snr: float, seed: int = 0, sigma: float = 10) -> tuple[np.ndarray, np.ndarray]:
    """Nine dark ellipses, 10 to 30 pixels across, on a noisy slope; and where they are."""
    random = np.random.default_rng(seed)
    truth = np.zeros((256, 256), np.uint8)
    for cell in np.ndindex(3, 3):
        centre = 42 + 85 * np.array(cell) + random.integers(-15, 15, 2)
        cv2.ellipse(
            truth, centre.tolist(), random.integers(5, 16, 2).tolist(), random.uniform(0, 180), 0, 360, 1, -1
        )
    y, x = np.mgrid[:256, :256] / 256
    return spoil(90 + 60 * x + 30 * y - snr * sigma * truth, sigma, seed=seed), truth > 0


def rmse(image: np.ndarray, truth: np.ndarray) -> float:
    return float(np.sqrt(np.mean((image.astype(float) - truth) ** 2)))


def f_measure(mask: np.ndarray, truth: np.ndarray) -> float:
    return 2 * np.count_nonzero((mask > 0) & truth) / (np.count_nonzero(mask) + np.count_nonzero(truth))
