"""The demo: people cross a room while its light changes, seen by MOG2 and by us."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gpu_bgs.evaluation.contestants import OURS, opencv_subtractor
from gpu_bgs.evaluation.metrics import MOVING, Counts
from gpu_bgs.evaluation.synthetic import Conditions, Scene, Shot, Walker, lamp, switch
from gpu_bgs.evaluation.synthetic.paint import Colour
from gpu_bgs.subtractor import BackgroundSubtractor
from gpu_bgs.video.stills import write_image
from gpu_bgs.video.writer import VideoWriter

SIZE, FPS, SECONDS = (512, 288), 20, 14
FRAMES = SECONDS * FPS
# When each light begins. The picture shows the frame `STILL_DELAY` seconds after each change.
CAPTIONS = {0: "Steady light", 5: "The lights go down", 8: "A warm lamp comes on", 11: "The exposure jumps"}
STILL_DELAY = 0.5

GAP, BAR = 6, 44
PAGE, TEXT = (30, 24, 20), (240, 236, 232)
FOUND, FALSE, MISSED = (130, 220, 70), (72, 62, 235), (255, 170, 70)

Picture = NDArray[np.uint8]


def demo_scene() -> Scene:
    lights = [
        Conditions(),
        Conditions(gain=0.45, gamma=1.1, noise=2.5),
        Conditions(gain=0.45 * lamp(SIZE, (0.7, 0.35), 0.5, (1.7, 2.2, 2.6)), gamma=1.1),
        Conditions(gain=1.15, gamma=0.75, offset=4),
    ]
    people = [
        Walker([(2.5, 1.1, 0.76), (9.5, -0.1, 0.76)], height=0.46, outfit=1),
        Walker([(8.5, -0.1, 0.8), (14.5, 1.1, 0.8)], height=0.5, outfit=3),
        Walker([(6.5, 1.1, 0.88), (9, 0.62, 0.88), (11, 0.62, 0.88), (14, 0.1, 0.88)], height=0.54, outfit=2),
        Walker([(1, -0.1, 0.97), (7, 1.1, 0.97)], height=0.6),
    ]
    return Scene(people, switch(lights[0], *zip(CAPTIONS, lights, strict=True)), size=SIZE)


def run_demo(video: Path, picture: Path, advance: Callable[[], None], **arguments: Any) -> dict[str, Counts]:
    """Write the video and the picture, and return each detector's counts. `arguments` configure ours."""
    detectors = {
        "OpenCV MOG2": opencv_subtractor("MOG2"),
        OURS: BackgroundSubtractor(fps=FPS, **arguments).apply,
    }
    counts = {name: Counts() for name in detectors}
    stills = []
    with VideoWriter(video, fps=FPS) as writer:
        for shot in demo_scene().film(SECONDS, fps=FPS):
            masks = [detect(shot.frame) for detect in detectors.values()]
            for tally, mask in zip(counts.values(), masks, strict=True):
                tally.add(mask, shot.truth)
            since = max(start for start in CAPTIONS if start <= shot.time)
            row = _row([_captioned(shot.frame, CAPTIONS[since]), *(_judged(shot, mask) for mask in masks)])
            writer.write(_page([row], counts))
            if since and round((shot.time - since - STILL_DELAY) * FPS) == 0:
                stills.append(row)
            advance()
    write_image(picture, _page(stills, counts))
    return counts


def _write(picture: Picture, text: str, x: int, y: int, scale: float, colour: Colour = TEXT) -> int:
    """Write from (x, y) on the baseline, and return where the text ends."""
    cv2.putText(picture, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, scale, colour, 1, cv2.LINE_AA)
    return x + cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)[0][0]


def _blank(height: int, width: int) -> Picture:
    picture = np.empty((height, width, 3), np.uint8)
    cv2.rectangle(picture, (0, 0), (width, height), PAGE, cv2.FILLED)
    return picture


def _captioned(frame: Picture, caption: str) -> Picture:
    picture = frame.copy()
    cv2.rectangle(picture, (0, 0), (_write(picture, caption, 10, 23, 0.65) + 10, 32), PAGE, cv2.FILLED)
    _write(picture, caption, 10, 23, 0.65)
    return picture


def _judged(shot: Shot, mask: Picture) -> Picture:
    """The frame in grey, coloured where the mask is right, false or missing."""
    palette = np.zeros((256, 1, 3), np.uint8)
    palette[1:4, 0] = FALSE, MISSED, FOUND
    verdict = (mask == MOVING).view(np.uint8) + 2 * (shot.truth == MOVING).view(np.uint8)
    grey = cv2.cvtColor(cv2.cvtColor(shot.frame, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    return np.asarray(cv2.addWeighted(grey, 0.4, cv2.applyColorMap(verdict, palette), 0.72, 0), np.uint8)


def _row(panels: Sequence[Picture]) -> Picture:
    row = _blank(SIZE[1] + GAP, GAP + len(panels) * (SIZE[0] + GAP))
    for index, panel in enumerate(panels):
        left = GAP + index * (SIZE[0] + GAP)
        row[: SIZE[1], left : left + SIZE[0]] = panel
    return row


def _page(rows: Sequence[Picture], counts: Mapping[str, Counts]) -> Picture:
    """Rows of panels under their titles, with the scores so far, and above the key."""
    head, key = _blank(BAR, rows[0].shape[1]), _blank(BAR - GAP, rows[0].shape[1])
    titles = ["Generated scene", *(f"{name}    F = {tally.f_measure:.2f}" for name, tally in counts.items())]
    for index, title in enumerate(titles):
        _write(head, title, 2 * GAP + index * (SIZE[0] + GAP), 31, 0.8)
    x = 3 * GAP + SIZE[0]
    for meaning, colour in (("found", FOUND), ("false alarm", FALSE), ("missed", MISSED)):
        cv2.rectangle(key, (x, 8), (x + 15, 23), colour, cv2.FILLED)
        x = _write(key, meaning, x + 24, 22, 0.65) + 28
    return np.vstack([head, *rows, key])
