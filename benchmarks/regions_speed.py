"""Times `denoise` and `binarize` at their defaults beside peers, in one run. Prints a Markdown table.

    python -m benchmarks.regions_speed [--backend cuda] [--memory]

On `cuda` the images are already on the GPU, and the peer is CuPy's median filter. On the others the peers
are OpenCV's non-local means and scikit-image's Sauvola threshold.
"""

import argparse
import resource
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np

import gpu_bgs
from gpu_bgs.backends import Backend, get_backend
from tests.regions.pictures import letters, spoil

SIZES = {"256x256": (256, 256), "1080p": (1080, 1920), "4K": (2160, 3840)}


def picture(height: int, width: int, rate: float) -> np.ndarray:
    return spoil(np.tile(letters(180, 80), (height // 256 + 1, width // 256 + 1))[:height, :width], 10, rate)


def milliseconds(run: Callable[[Any], Any], image: Any, backend: Backend) -> float:
    """The median of the calls that fit in half a second, after one that compiles."""
    on_gpu = backend.name.startswith("cuda")
    calls, times = 20 if on_gpu else 1, []
    while len(times) < 2 or sum(times[1:]) < 0.5:
        start = time.perf_counter()
        for _ in range(calls):
            run(image)
        if on_gpu:
            image.device.synchronize()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[1:]) / calls


def peers(backend: Backend) -> dict[str, tuple[Callable[[Any], Any], float]]:
    if backend.name.startswith("cuda"):
        from cupyx.scipy.ndimage import median_filter

        return {
            f"CuPy's `median_filter`, {side}x{side}": (partial(median_filter, size=side), 0.1)
            for side in (3, 5)
        }
    from skimage.filters import threshold_sauvola

    return {
        "`cv2.fastNlMeansDenoising`": (partial(cv2.fastNlMeansDenoising, h=10), 0),
        "scikit-image's Sauvola": (lambda image: image < threshold_sauvola(image), 0),
    }


def print_memory(backend: Backend) -> None:
    tile = 257 * picture(500, 500, 0.01).astype(np.uint16)
    image = np.tile(tile, (20, 20))
    for function in (gpu_bgs.denoise, gpu_bgs.binarize):
        start = time.perf_counter()
        function(image, backend=backend)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        seconds = time.perf_counter() - start
        print(f"{function.__name__}, 10,000x10,000 uint16: {seconds:.1f} s, peak {peak / 1e9:.2f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--backend", default="auto")
    parser.add_argument(
        "--memory", action="store_true", help="measure the host memory of a large image instead"
    )
    arguments = parser.parse_args()
    backend = get_backend(arguments.backend)
    print(backend.description)
    if arguments.memory:
        return print_memory(backend)

    denoise, binarize = partial(gpu_bgs.denoise, backend=backend), partial(gpu_bgs.binarize, backend=backend)
    cases = {
        "`denoise`": (denoise, 0),
        "`denoise`, 10% impulses": (denoise, 0.1),
        '`denoise`, mode="map"': (partial(denoise, mode="map"), 0),
        "`binarize`": (binarize, 0),
        "`binarize`, 10% impulses": (binarize, 0.1),
        **peers(backend),
    }
    print(f"| Milliseconds | {' | '.join(SIZES)} |\n|{'---|' * (len(SIZES) + 1)}")
    for name, (run, rate) in cases.items():
        images = (backend.xp.asarray(picture(*size, rate)) for size in SIZES.values())
        print(
            f"| {name} | {' | '.join(f'{milliseconds(run, image, backend):.2f}' for image in images)} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
