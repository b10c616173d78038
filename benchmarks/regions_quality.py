"""How well `denoise` and `binarize` do at their defaults, beside peers. Prints Markdown tables.

    python -m benchmarks.regions_quality [STILLS] [--plot FILE]

STILLS has the folders set12 (clean photos), dibco (*_source.png and *_target.png) and weld (weld.png and
weld_gt.png). Without it only generated pictures are used.
"""

import argparse
from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import gpu_bgs
from tests.regions.pictures import blobs, f_measure, letters, rmse, spoil

Filter = Callable[[np.ndarray], np.ndarray]
Labelled = list[tuple[np.ndarray, np.ndarray]]


def least_median_of_squares(image: np.ndarray, side: int) -> np.ndarray:
    """The reweighted filter: the mean of the values near the middle of the window's shortest half."""
    windows = sliding_window_view(np.pad(image, side // 2, mode="reflect"), (side, side))
    values, half = np.sort(windows.reshape(*image.shape, -1)).astype(np.float32), side**2 // 2
    first = (values[..., half:] - values[..., : half + 1]).argmin(-1, keepdims=True)
    low, high = np.take_along_axis(values, first, -1), np.take_along_axis(values, first + half, -1)
    scale = 1.4826 * (1 + 5 / (side**2 - 1)) * (high - low) / 2
    return values.mean(-1, where=np.abs(values - (low + high) / 2) <= 2.5 * scale)


# A peer is scored by the best of its variants.
FILTERS: dict[str, list[Filter]] = {
    "Unfiltered": [lambda image: image],
    "Median": [partial(cv2.medianBlur, ksize=side) for side in (3, 5)],
    "Least median of squares": [partial(least_median_of_squares, side=side) for side in (3, 5)],
    'mode="map", order 0': [partial(gpu_bgs.denoise, mode="map", order=0)],
    'mode="map"': [partial(gpu_bgs.denoise, mode="map")],
    "Default": [gpu_bgs.denoise],
}


def errors(images: list[np.ndarray], sigma: float, rate: float, salt: bool = True) -> dict[str, float]:
    pairs = [(spoil(image, sigma, rate, salt=salt, seed=seed), image) for seed, image in enumerate(images)]
    return {
        name: min(float(np.mean([rmse(run(noisy), clean) for noisy, clean in pairs])) for run in variants)
        for name, variants in FILTERS.items()
    }


def print_table(header: list[str], rows: Iterable[list[str]]) -> None:
    print("", "| " + " | ".join(header) + " |", "|" + "---|" * len(header), sep="\n")
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)


def filter_rows(sets: dict[str, list[np.ndarray]]) -> Iterable[list[str]]:
    cases = [(5, 0, True), (10, 0, True), (10, 0.1, True), (10, 0.1, False), (20, 0.2, True), (10, 0.5, True)]
    for (name, images), (sigma, rate, salt) in product(sets.items(), cases):
        impulses = f"{rate:.0%} {'salt and pepper' if salt else 'random'}" if rate else "none"
        yield [
            name,
            str(sigma),
            impulses,
            *(f"{error:.1f}" for error in errors(images, sigma, rate, salt).values()),
        ]


def plot_letters(path: Path) -> None:
    """The paper's figure 4."""
    from matplotlib.figure import Figure

    sigmas = [2, 5, 10, 15, 20, 25, 30]
    figure = Figure(figsize=(11, 3.6), layout="constrained")
    panels = {"No impulses": (0, True), "10% salt and pepper": (0.1, True), "10% random values": (0.1, False)}
    for axes, (title, noise) in zip(figure.subplots(1, 3, sharey=True), panels.items(), strict=True):
        results = [errors([letters()], sigma, *noise) for sigma in sigmas]
        for name, marker in zip(
            ("Median", "Least median of squares", 'mode="map", order 0', "Default"), "s^vo", strict=True
        ):
            axes.plot(sigmas, [result[name] for result in results], marker=marker, label=name)
        axes.set(title=title, xlabel="σ of the Gaussian noise")
        axes.grid(alpha=0.3)
    figure.axes[0].set(ylabel="RMSE, grey levels", ylim=(0, None))
    figure.axes[0].legend()
    figure.savefig(path, dpi=90)


def mean_f(run: Filter, pairs: Labelled) -> float:
    return float(np.mean([f_measure(run(image), truth) for image, truth in pairs]))


def best_adaptive_threshold(pairs: Labelled, blurs: Iterable[float]) -> float:
    """OpenCV's, at the one setting that suits this set best."""
    methods = cv2.ADAPTIVE_THRESH_MEAN_C, cv2.ADAPTIVE_THRESH_GAUSSIAN_C
    scores = []
    for blur, method, block in product(blurs, methods, (15, 25, 35, 51, 75, 101)):
        smoothed = [
            (cv2.GaussianBlur(image, (0, 0), blur) if blur else image, truth) for image, truth in pairs
        ]
        settings = {
            "maxValue": 255,
            "adaptiveMethod": method,
            "thresholdType": cv2.THRESH_BINARY_INV,
            "blockSize": block,
        }
        scores += [
            mean_f(partial(cv2.adaptiveThreshold, **settings, C=offset), smoothed)
            for offset in (2, 4, 7, 10, 15, 20, 25, 30, 40)
        ]
    return max(scores)


def threshold_rows(sets: dict[str, Labelled]) -> Iterable[list[str]]:
    def otsu(image: np.ndarray) -> np.ndarray:
        return cv2.threshold(image, 0, 255, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1]

    for name, pairs in sets.items():
        peers = (
            mean_f(otsu, pairs),
            best_adaptive_threshold(pairs, [0]),
            best_adaptive_threshold(pairs, [1, 2, 3]),
        )
        ours = mean_f(partial(gpu_bgs.binarize, mode="map"), pairs), mean_f(gpu_bgs.binarize, pairs)
        yield [name, *(f"{score:.3f}" for score in peers + ours)]


def read_grey(path: Path) -> np.ndarray:
    image = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    if image is None:
        raise SystemExit(f"Cannot read {path}")
    return image


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("stills", nargs="?", type=Path)
    parser.add_argument("--plot", type=Path, help="write the plot of the letters' errors")
    arguments = parser.parse_args()

    clean = {"Letters": [letters()]}
    labelled = {f"Blobs, SNR {snr}": [blobs(snr, seed) for seed in range(10, 18)] for snr in (1, 2, 5)}
    if stills := arguments.stills:
        clean["Set12"] = [read_grey(path) for path in sorted(stills.glob("set12/*.png"))]
        labelled["DIBCO 2009"] = [
            (read_grey(path), read_grey(path.with_name(path.name.replace("source", "target"))) < 128)
            for path in sorted(stills.glob("dibco/*_source.png"))
        ]
        labelled["Weld"] = [
            (read_grey(stills / "weld/weld.png"), read_grey(stills / "weld/weld_gt.png") > 127)
        ]
    if arguments.plot:
        plot_letters(arguments.plot)
    print_table(["Images", "σ", "Impulses", *FILTERS], filter_rows(clean))
    peers = ["Otsu", "`adaptiveThreshold`, tuned", "The same after a tuned blur"]
    print_table(["Images", *peers, 'mode="map"', "Default"], threshold_rows(labelled))


if __name__ == "__main__":
    main()
