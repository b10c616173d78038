"""python -m training --footage CLIPS --photos PHOTOS OUT: train the judge, or go on with an interrupted run.

Each round runs the detector with the present weights over fresh films, and fits the network to what it met.
So the network learns to recover from its own mistakes.
"""

import argparse
import time
from collections import deque
from pathlib import Path

import cv2
import numpy as np
import torch

from gpu_bgs.backends import get_backend
from gpu_bgs.detection.judge import upload_weights
from gpu_bgs.files import replacing
from training.dice import Dice
from training.films import random_film
from training.fitting import Fitter
from training.material import Material, read_clip, read_photo
from training.rollout import Example, roll_out

FRESH_EXAMPLES = 800  # in each round
KEPT_EXAMPLES = 9000  # about 6 GB
STEPS = 1000  # in each round
LEARNING_RATE = 3e-3
HELD_OUT_SHARE = 0.71  # of the rounds go without the held-out clips
SETTLING_SHARE = 0.24  # of the rounds, at the end, whose mean is shipped: one round alone has whims
COOLING_SHARE = 0.65  # of the rounds, at the end, in which the learning rate falls


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("out", type=Path, help="Gets judge.npz, held-out.npz and a checkpoint.")
    parser.add_argument("--footage", type=Path, required=True, help="Clips as NAME.mp4 and NAME.truth.mkv.")
    parser.add_argument("--photos", type=Path, required=True, help="A folder of pictures.")
    parser.add_argument(
        "--hold-out", nargs="*", default=[], metavar="NAME", help="Clips that held-out.npz never sees."
    )
    parser.add_argument("--rounds", type=int, default=168)
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def gather(
    dice: Dice, material: Material, layers: dict[str, np.ndarray], count: int, *, taught: bool
) -> list[Example]:
    if taught:
        layers["odds0"][-1] = -100  # it believes nothing
    weights, examples = upload_weights(get_backend("cpu", 1), layers), []
    while len(examples) < count:
        examples += roll_out(dice, random_film(dice, material), weights, taught=taught)
    return examples


def main() -> None:
    arguments = parse_arguments()
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(arguments.seed)
    photos = [read_photo(path) for path in sorted(arguments.photos.iterdir())]
    clips = [read_clip(path) for path in sorted(arguments.footage.glob("*.truth.mkv"))]
    if unknown := set(arguments.hold_out) - {clip.name for clip in clips}:
        raise SystemExit(f"{arguments.footage} has no clip {sorted(unknown)}.")

    fitter, first, checkpoint = Fitter(), 0, arguments.out / "checkpoint.pt"
    arguments.out.mkdir(parents=True, exist_ok=True)
    if checkpoint.exists():
        first, states = torch.load(checkpoint)
        for part, state in zip(fitter.parts(), states, strict=True):
            part.load_state_dict(state)
    left = np.linspace(1, 0, arguments.rounds * STEPS, endpoint=False).reshape(-1, STEPS)
    rates = LEARNING_RATE * np.minimum(left / COOLING_SHARE + 0.01, 1)
    examples: deque[Example] = deque(maxlen=KEPT_EXAMPLES)
    for number in range(first, arguments.rounds):
        dice, began = Dice(arguments.seed, number), time.monotonic()
        holding_out = number < HELD_OUT_SHARE * arguments.rounds
        material = Material(
            photos, [clip for clip in clips if not (holding_out and clip.name in arguments.hold_out)]
        )
        count = FRESH_EXAMPLES * (1 if examples or not number else 6)  # a resumed run starts with none
        examples += gather(dice, material, fitter.average.module.export(), count, taught=not number)
        gathered = time.monotonic()
        loss = fitter.fit(dice, list(examples), rates[number].tolist())
        if not number:
            examples.clear()  # the detector never meets such a model again

        if number >= (1 - SETTLING_SHARE) * arguments.rounds:
            fitter.settled.update_parameters(fitter.average.module)
        best = fitter.settled if fitter.settled.n_averaged else fitter.average
        for name in ["judge.npz", "held-out.npz"][: 1 + holding_out]:
            with replacing(arguments.out / name) as file:
                np.savez(file, **best.module.export())
        with replacing(checkpoint) as file:
            torch.save((number + 1, [part.state_dict() for part in fitter.parts()]), file)
        took = f"{gathered - began:.0f} s to film, {time.monotonic() - gathered:.0f} s to fit"
        print(f"round {number + 1} of {arguments.rounds}: loss {loss:.4f}, {took}", flush=True)


if __name__ == "__main__":
    main()
