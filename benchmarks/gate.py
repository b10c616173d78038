"""How many calls of a heavier model `crops` saves, and how many objects that model still finds.

    python -m benchmarks.gate FOOTAGE [--only hall,sofa] [--model [NAME]]

FOOTAGE is a folder with NAME.mp4 and NAME.truth.mkv. The true objects are those that stay a second in the
labelled masks, followed through them by the tracker. `--model` runs DETR, or another detector that
`transformers` loads, on the crops and on every frame; it needs `pip install transformers timm`, and minutes.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

import gpu_bgs
from benchmarks.objects import true_masks
from benchmarks.timing import print_table
from gpu_bgs.detection.objects.geometry import area_of, overlap
from gpu_bgs.detection.objects.places import Places
from gpu_bgs.detection.objects.track import View
from gpu_bgs.detection.objects.tracker import ObjectTracker
from gpu_bgs.video.sources import open_source

CLIPS_WITH_PEOPLE = "board,bus,clouds,corridor,hall,office,sofa,switch"
CROP_SIZE, FRAME_HEIGHT = 224, 480
LEAST_SCORE, LEAST_FIT = 0.7, 0.3

Model = Callable[[np.ndarray], np.ndarray]
"""From a BGR picture to N x 4 edges, in fractions of it."""


def load_model(name: str) -> Model:
    import torch
    from transformers import AutoImageProcessor, AutoModelForObjectDetection

    processor, network = (
        AutoImageProcessor.from_pretrained(name),
        AutoModelForObjectDetection.from_pretrained(name),
    )

    @torch.inference_mode()
    def find(image: np.ndarray) -> np.ndarray:
        inputs = processor(images=image[..., ::-1].copy(), do_resize=False, return_tensors="pt")
        return processor.post_process_object_detection(network(**inputs), LEAST_SCORE)[0]["boxes"].numpy()

    return find


def edges(box: tuple[int, ...]) -> tuple[int, ...]:
    return box[0], box[1], box[0] + box[2], box[1] + box[3]


def true_objects(path: Path, fps: float) -> list[dict[int, tuple[int, ...]]]:
    """For each frame, the edges of each object that stays a second."""
    tracker, places, frames, lives = ObjectTracker(), None, [], {}
    options = gpu_bgs.Options()
    for index, mask in enumerate(true_masks(path)):
        places = places or Places(options, View(*mask.shape[::-1], 1), None)
        stats = cv2.connectedComponentsWithStats(mask)[2][1:].tolist()
        tracker.update([(*edges(row), row[4], 0) for row in stats], index / fps, places, options)
        frames.append({thing.id: edges(thing.box) for thing in tracker.in_view})
        lives |= {thing.id: index / fps - thing.since for thing in tracker.in_view}
    return [{number: rect for number, rect in frame.items() if lives[number] >= 1} for frame in frames]


def named(
    model: Model, picture: np.ndarray, region: tuple[int, ...], truth: dict[int, tuple[int, ...]]
) -> set[int]:
    """The true objects that the model boxes in a picture of a region of the frame."""
    rects = model(picture) * np.tile(region[2:], 2) + np.tile(region[:2], 2)
    return {
        number
        for number, true in truth.items()
        for rect in rects
        if (common := overlap(rect, true)) >= LEAST_FIT * (area_of(rect) + area_of(true) - common)
    }


def found_in_frames(
    model: Model, images: list[np.ndarray], truths: list[dict[int, tuple[int, ...]]]
) -> set[int]:
    """The objects that the model finds in any frame. Trying the best views first saves most of the calls."""
    views = [
        (area_of(rect), index, number) for index, truth in enumerate(truths) for number, rect in truth.items()
    ]
    height, width = images[0].shape[:2]
    found, tried = set(), set()
    for _, index, number in sorted(views, reverse=True):
        if number not in found and index not in tried:
            tried.add(index)
            picture = cv2.resize(images[index], (round(width * FRAME_HEIGHT / height), FRAME_HEIGHT))
            found |= named(model, picture, (0, 0, width, height), truths[index])
    return found


def measure(path: Path, model: Model | None) -> Counter[str]:
    subtractor, crops, images = gpu_bgs.BackgroundSubtractor(), 0, []
    everyone, cropped, in_crops, in_frames = set(), set(), set(), set()
    with open_source(path) as source:
        truths = true_objects(path, source.fps)
        for frame, truth in zip(source, truths, strict=True):
            found = subtractor.detect(frame.image, time=frame.time)
            everyone |= truth.keys()
            for thing, image in zip(*subtractor.crops(frame.image, found, size=CROP_SIZE), strict=True):
                crops, square = crops + 1, found.square_around(thing)
                cropped |= {
                    n for n, rect in truth.items() if overlap(edges(square), rect) > area_of(rect) / 2
                }
                # Without a model no label comes, which is the gate's worst case.
                if model and (seen := named(model, image, square, truth)):
                    in_crops |= seen
                    subtractor.label(thing.id, "found")
            images.append(frame.image)
    if model:
        in_frames = found_in_frames(model, images, truths)
    counts = {"Frames": len(truths), "Crops": crops, "Objects": len(everyone), "In a crop": len(cropped)}
    return Counter(
        counts | ({"Found in crops": len(in_crops), "Found in frames": len(in_frames)} if model else {})
    )


def rows(footage: Path, names: list[str], model: Model | None) -> Iterator[dict[str, object]]:
    total: Counter[str] = Counter()
    for name in [*names, None]:
        if name:
            total.update(counts := measure(footage / f"{name}.mp4", model))
        else:
            counts = total
        yield {
            "Clip": f"`{name}`" if name else "In all",
            **counts,
            "Calls saved": f"{1 - counts['Crops'] / counts['Frames']:.1%}",
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("footage", type=Path)
    parser.add_argument("--only", default=CLIPS_WITH_PEOPLE)
    parser.add_argument("--model", nargs="?", const="facebook/detr-resnet-50")
    arguments = parser.parse_args()
    model = load_model(arguments.model) if arguments.model else None
    print_table(rows(arguments.footage, arguments.only.split(","), model))


if __name__ == "__main__":
    main()
