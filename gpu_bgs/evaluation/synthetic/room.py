"""The empty room: plain plaster and concrete, beside brick, wood, books and a patterned rug."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from .paint import Colour, Field, Point, Size, mottle

# The room is painted once at this size and resampled, so that it is the same room at every size.
CANVAS = (1280, 960)
TEXTURE = (320, 320)
HORIZON = 0.58


def box(left: float, top: float, right: float, bottom: float) -> list[Point]:
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def tiling(rng: np.random.Generator, colour: Colour, joint: Colour, cells: Size, depth: float) -> Field:
    """Staggered tiles, each of its own shade: bricks or boards."""
    texture = np.full((*TEXTURE, 3), joint, np.float32)
    width, height = TEXTURE[0] // cells[0], TEXTURE[1] // cells[1]
    for row, top in enumerate(range(0, TEXTURE[1], height)):
        for left in range(-(row % 2) * (width // 2), TEXTURE[0], width):
            shade = rng.normal(1, depth)
            texture[top : top + height - 2, max(left, 0) : left + width - 2] = np.multiply(colour, shade)
    return texture * mottle(rng, TEXTURE, (30, 90), 0.04)


def books(rng: np.random.Generator) -> Field:
    texture = np.full((*TEXTURE, 3), (28, 38, 52), np.float32)
    for floor in range(72, TEXTURE[1], 80):
        texture[floor : floor + 8] = (70, 105, 140)
        left = 4
        while left < TEXTURE[0] - 30:
            width, height = rng.integers(12, 30), rng.integers(42, 66)
            texture[floor - height : floor, left : left + width - 2] = rng.uniform(50, 150) + rng.normal(
                0, 28, 3
            )
            left += int(width)
    return texture


def view(rng: np.random.Generator) -> Field:
    """Sky and trees, through four panes."""
    down = np.linspace(0, 1, TEXTURE[1], dtype=np.float32)[:, None, None]
    sky = (np.array([232, 196, 156]) + down * np.array([4, 30, 60])) * mottle(rng, TEXTURE, (4, 9), 0.025)
    trees = np.array([78, 132, 96]) * mottle(rng, TEXTURE, (40, 40), 0.16)
    texture = np.where(down * mottle(rng, TEXTURE, (12, 12), 0.1) > 0.6, trees, sky).astype(np.float32)
    texture[154:166] = texture[:, 155:165] = (212, 216, 218)
    return texture


def rug(rng: np.random.Generator) -> Field:
    down, across = np.abs(np.indices(TEXTURE) - TEXTURE[0] // 2)
    dyes = np.array([(58, 62, 138), (120, 152, 176), (58, 62, 138), (104, 78, 58)], np.float32)
    rings = np.where(np.maximum(down, across) > 130, np.maximum(down, across) // 8, (down + across) // 20)
    return dyes[rings % len(dyes)] * mottle(rng, TEXTURE, (100, 60), 0.06)


class Canvas:
    """A picture, and the number of the surface that each of its pixels shows."""

    def __init__(self) -> None:
        self.picture = np.zeros((*CANVAS[::-1], 3), np.float32)
        self.surfaces = np.zeros(CANVAS[::-1], np.uint8)
        self.count = 0

    def add(self, corners: Sequence[Point], paint: Colour | Field) -> None:
        """Paint a quadrilateral, given clockwise from its top left, with a texture in perspective."""
        texture = np.full((*TEXTURE, 3), paint, np.float32)
        outline = np.multiply(corners, CANVAS).round().astype(np.int32)
        self.count += 1
        cv2.fillConvexPoly(self.surfaces, outline, self.count)
        left, top, width, height = cv2.boundingRect(outline.clip(0, np.subtract(CANVAS, 1)))
        square = np.multiply(box(0, 0, 1, 1), TEXTURE).astype(np.float32)
        warp = cv2.getPerspectiveTransform(square, (outline - (left, top)).astype(np.float32))
        patch = cv2.warpPerspective(texture, warp, (width, height), borderMode=cv2.BORDER_REPLICATE)
        area = np.s_[top : top + height, left : left + width]
        np.copyto(self.picture[area], patch, where=self.surfaces[area][..., None] == self.count)


@lru_cache(maxsize=4)
def paint_room(seed: int) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    rng = np.random.default_rng(seed)
    canvas = Canvas()
    add = canvas.add
    add(box(0, 0, 1, HORIZON), (172, 188, 196))
    add(box(0, HORIZON, 1, 1), (138, 138, 138))
    boards = tiling(rng, (84, 124, 164), (50, 72, 98), (3, 16), 0.07).transpose(1, 0, 2)
    add([(0.14, HORIZON), (0.58, HORIZON), (0.62, 1), (-0.42, 1)], boards)
    bricks = tiling(rng, (84, 100, 158), (150, 158, 164), (5, 22), 0.1)
    add([(0, -0.14), (0.14, 0), (0.14, HORIZON), (0, 0.685)], bricks)
    add(box(0.14, HORIZON - 0.022, 1, HORIZON), (204, 208, 210))
    add([(0.2, 0.67), (0.52, 0.67), (0.52, 0.88), (0.04, 0.88)], rug(rng))
    add(box(0.17, 0.17, 0.34, 0.605), (62, 94, 128))
    add(box(0.178, 0.18, 0.332, 0.6), books(rng))
    add(box(0.4, 0.09, 0.63, 0.39), (212, 216, 218))
    add(box(0.41, 0.103, 0.62, 0.377), view(rng))
    add(box(0.392, 0.39, 0.638, 0.402), (140, 152, 160))
    add(box(0.675, 0.16, 0.765, 0.31), (44, 46, 50))
    dyes = np.dstack([mottle(rng, TEXTURE, (4, 5), 0.25) for _ in range(3)])
    add(box(0.681, 0.168, 0.759, 0.302), dyes * np.array([140, 150, 170], np.float32))
    add(box(0.812, 0.125, 0.958, HORIZON), (204, 208, 210))
    add(box(0.822, 0.14, 0.948, HORIZON), (128, 116, 88))
    add(box(0.84, 0.17, 0.93, 0.33), (116, 104, 78))
    add(box(0.84, 0.39, 0.93, 0.55), (116, 104, 78))
    add(box(0.828, 0.355, 0.85, 0.363), (196, 200, 200))

    # Uneven paint, light that falls off towards the corners, and a lens that is not quite sharp.
    down, across = np.ogrid[-0.45 : 0.55 : CANVAS[1] * 1j, -0.5 : 0.5 : CANVAS[0] * 1j]
    falloff = (1.03 - 0.45 * (down**2 + across**2)).astype(np.float32)[..., None]
    shading = falloff * mottle(rng, CANVAS, (10, 8), 0.012) * mottle(rng, CANVAS, (200, 150), 0.005)
    picture = cv2.GaussianBlur(canvas.picture * shading, (0, 0), 1.0)
    return picture.clip(0, 255).round().astype(np.uint8), canvas.surfaces


def room(size: Size, seed: int) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """The room in ordinary light (BGR), and its surface numbers. The floor on the right is plain grey."""
    picture, surfaces = paint_room(seed)
    resampling = cv2.INTER_AREA if size[0] < CANVAS[0] else cv2.INTER_LINEAR
    return (
        np.asarray(cv2.resize(picture, size, interpolation=resampling), np.uint8),
        np.asarray(cv2.resize(surfaces, size, interpolation=cv2.INTER_NEAREST_EXACT), np.uint8),
    )
