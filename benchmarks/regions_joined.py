"""When the detector's `denoise=True` and `threshold="local"` pay: F-measure on clips with added impulses.

    python -m benchmarks.regions_joined FOOTAGE [--method paper] [--only hall,sofa] [--rates 0 0.05]

FOOTAGE is a data set as `gpu-bgs evaluate` takes it. Prints a Markdown table of means over the clips.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

import gpu_bgs
from gpu_bgs.evaluation.datasets import Clip, find_clips
from gpu_bgs.evaluation.metrics import Counts

PLAIN: dict[str, dict[str, Any]] = {"Alone": {}, "`denoise=True`": {"denoise": True}}
SETTINGS = {
    "adaptive": PLAIN,
    "paper": PLAIN
    | {'`threshold="local"`': {"threshold": "local"}, "Both": {"denoise": True, "threshold": "local"}},
}
LEARNING_FRAMES = 25
SCORE_EVERY = 10


def f_measures(clip: Clip, method: str, rate: float) -> list[float]:
    random = np.random.default_rng(0)
    subtractors = [
        gpu_bgs.BackgroundSubtractor(method=method, **options) for options in SETTINGS[method].values()
    ]
    counts = [Counts() for _ in subtractors]
    for index, sample in enumerate(clip.samples()):
        is_learning, is_scored = (
            index < LEARNING_FRAMES,
            sample.truth is not None and index % SCORE_EVERY == 0,
        )
        if method == "paper" and not is_learning and not is_scored:
            continue  # once it has its background, that method remembers nothing
        frame = sample.image.copy()
        hits = random.random(frame.shape[:2]) < rate
        frame[hits] = 255 * random.integers(0, 2, (hits.sum(), *[1] * (frame.ndim - 2)))
        for subtractor, count in zip(subtractors, counts, strict=True):
            mask = subtractor.detect(frame, time=sample.time).mask
            if is_scored and not is_learning:
                count.add(mask, sample.truth)
    return [count.f_measure for count in counts]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("footage", type=Path)
    parser.add_argument("--method", choices=SETTINGS, default="adaptive")
    parser.add_argument("--only", type=lambda names: names.split(","), default=())
    parser.add_argument("--rates", type=float, nargs="+", default=[0, 0.001, 0.01, 0.05, 0.2])
    arguments = parser.parse_args()
    clips, names = find_clips(arguments.footage, only=arguments.only), SETTINGS[arguments.method]
    print(f"| Salt and pepper | {' | '.join(names)} |\n|{'---|' * (len(names) + 1)}")
    for rate in arguments.rates:
        means = np.mean([f_measures(clip, arguments.method, rate) for clip in clips], axis=0)
        print(f"| {100 * rate:g}% | {' | '.join(f'{mean:.2f}' for mean in means)} |", flush=True)


if __name__ == "__main__":
    main()
