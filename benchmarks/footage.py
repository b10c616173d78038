"""Frames to time on: a video's, or a generated room's, at any size and with fresh sensor noise."""

import itertools
from pathlib import Path

import cv2
import numpy as np

from gpu_bgs.evaluation.synthetic import Scene, Walker

SIZES = {
    "320×240": (320, 240),
    "360p": (640, 360),
    "1080p": (1920, 1080),
    "4K": (3840, 2160),
    "8K": (7680, 4320),
}
SCENES = ("empty", "busy", "relit")
FRAMES = 24
_SWITCH_EVERY = 3  # frames, so that the light is always fresh


class Footage:
    """Busy is the liveliest second, with six generated people on top. Relit adds a switching light."""

    def __init__(self, video: Path | None = None) -> None:
        self.name = video.name if video else "a generated room"
        self.empty, liveliest = (
            _read(video) if video else (room := Scene(size=(640, 360)).empty, [room] * FRAMES)
        )
        self.busy = [frame.copy() for frame in liveliest]
        for person in range(6):
            start, floor = 0.1 + 0.15 * person, 0.6 + 0.07 * person
            walker = Walker([(0, start, floor), (FRAMES, start + 0.2 * (-1) ** person, floor)], outfit=person)
            for number, frame in enumerate(self.busy):
                walker.draw(frame, np.zeros(frame.shape[:2], np.uint8), number)

    def frames(
        self, scene: str, size: tuple[int, int], *, colour: bool, count: int = FRAMES
    ) -> list[np.ndarray]:
        width, height = size
        random = np.random.default_rng(SCENES.index(scene))
        noise = np.empty((height + 256, width, 3) if colour else (height + 256, width), np.uint8)
        cv2.randn(noise.reshape(len(noise), -1), 16, 2)
        frames = []
        for number in range(count):
            picture = self.empty if scene == "empty" else self.busy[there_and_back(number, FRAMES)]
            picture = cv2.resize(picture if colour else cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), size)
            gain = (0.55, 1.0, 0.75)[number // _SWITCH_EVERY % 3] if scene == "relit" else 1.0
            frames.append(cv2.addWeighted(picture, gain, noise[random.integers(256) :][:height], 1, -16))
        return frames


def there_and_back(number: int, count: int) -> int:
    """An index that replays a few frames for ever without a jump."""
    return count - 1 - abs(number % (2 * count - 2) - (count - 1))


def _read(video: Path) -> tuple[np.ndarray, list[np.ndarray]]:
    from gpu_bgs.pipeline.overlay import to_display
    from gpu_bgs.video.sources import open_source

    with open_source(video) as source:
        frames = [to_display(frame.image) for frame in itertools.islice(source, 300)]
    if len(frames) < FRAMES:
        raise SystemExit(f"{video} has fewer than {FRAMES} frames.")
    empty = np.median(frames[:: len(frames) // 15], axis=0).astype(np.uint8)
    activity = [cv2.norm(frame, empty, cv2.NORM_L1) for frame in frames]
    first = np.convolve(activity, np.ones(FRAMES), "valid").argmax()
    return empty, frames[first : first + FRAMES]
