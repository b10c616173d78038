"""Random objects: their looks, their paths and their shadows."""

import cv2
import numpy as np

from gpu_bgs.evaluation.synthetic import Shadowed, Shape, Swarm
from gpu_bgs.evaluation.synthetic.actors import OUTFITS, POSES, Drawn, Waypoint, scaled_figure
from gpu_bgs.evaluation.synthetic.paint import Size
from training.dice import Dice
from training.material import Material, recolouring

FINE = 2  # sprites are drawn this much larger, and shrunk


def _colour(dice: Dice, ground: np.ndarray, faint_share: float) -> np.ndarray:
    if dice.chance(faint_share):  # hard to tell from the ground, or from a shadow on it
        return ground * dice.scale(1.12, 1.7) ** dice.pick([1, -1]) * dice.normal(1, dice.pick([0, 0.04]), 3)
    if dice.chance(0.15):  # as bright as a lamp, but with a sharp edge and no glow
        return dice.uniform(200, 255) * dice.uniform(dice.pick([1, 0.95, 0.1]), 1, 3)
    return dice.uniform(8, 240) * np.exp(dice.normal(0, dice.pick([0.02, 0.1, 0.25, 0.6]), 3))


def _person(dice: Dice, height: float) -> list[np.ndarray]:
    colours, outfit, leftwards = recolouring(dice), int(dice.integers(len(OUTFITS))), dice.chance(0.5)
    colours = np.vstack([colours, [0, 0, 0, 1]])  # the offset scales with the opacity
    return [
        cv2.transform(scaled_figure(outfit, pose, round(height), leftwards), colours)
        for pose in range(0, POSES, 2)
    ]


def _glint(dice: Dice) -> np.ndarray:
    """A far light that travels: headlights, a torch or an aircraft."""
    across, down = np.ogrid[-7:8, -7:8]
    cover = np.clip(0.5 + (dice.scale(1, 3.5) - np.hypot(across, down)) / dice.uniform(1, 3), 0, 1)[..., None]
    return (cover * [*(dice.uniform(120, 255) * dice.uniform(0.85, 1, 3)), 1]).astype(np.float32)


def _jointed(
    dice: Dice, material: Material, extent: np.ndarray, ground: np.ndarray, *, plain: bool = False
) -> list[np.ndarray]:
    """Ellipses and boxes, of which all but the first two may swing."""
    size = tuple(int(side) + 3 for side in 1.5 * extent)
    large, count = (FINE * size[0], FINE * size[1]), 1 if plain else dice.pick([1, 1, 2, 3, 4, 6, 8])
    parts = [
        (
            np.array(large) / 2 + (part > 0) * dice.uniform(-0.35, 0.35, 2) * FINE * extent,
            FINE * extent * (dice.uniform(0.15, 0.7, 2) if part else 1 if count == 1 else 0.75),
            dice.pick([0, dice.normal(0, 15)]),
            dice.uniform(0, 25) * (part > 1),
            dice.chance(0.6 if plain else 0.45),
            _colour(dice, ground, 0.65 if plain else 0.25).clip(0, 255).tolist(),
        )
        for part in range(count)
    ]
    texture = cv2.resize(material.picture(dice, (96, 72)), size, interpolation=cv2.INTER_AREA)
    textured, blur = (not plain) * dice.pick([0, 0, 0.05, 0.15, 0.4, 0.7, 1]), dice.pick([0.3, 0.3, 0.6, 0.9])
    poses = []
    for phase in np.linspace(0, 2 * np.pi, 6, endpoint=False)[: 6 if count > 2 and dice.chance(0.6) else 1]:
        canvas = np.zeros((*large[::-1], 4), np.uint8)
        for centre, axes, tilt, swing, boxy, colour in parts:
            box = tuple(centre), tuple(axes), tilt + swing * np.sin(phase + centre[0])
            if boxy:
                cv2.fillConvexPoly(canvas, cv2.boxPoints(box).round().astype(np.int32), [*colour, 255])
            else:
                cv2.ellipse(canvas, box, [*colour, 255], -1)
        sprite = cv2.resize(canvas.astype(np.float32), size, interpolation=cv2.INTER_AREA)
        sprite[..., 3] /= 255
        sprite[..., :3] += textured * (texture * sprite[..., 3:] - sprite[..., :3])
        poses.append(cv2.GaussianBlur(sprite, (3, 3), blur))
    return poses


def _waypoints(centres: list[tuple[float, np.ndarray]], extent: np.ndarray) -> list[Waypoint]:
    return [(time + 1e-9 * i, x, y + extent[1] / 2) for i, (time, (x, y)) in enumerate(centres)]


def _path(
    dice: Dice, size: Size, sprite: np.ndarray, seconds: float, interval: float, theme: str
) -> list[Waypoint]:
    """It enters from the side, appears at once, or is there from the start; then it may stop for a while."""
    extent, heading = np.array(sprite.shape[1::-1]) / size, dice.uniform(0, 2 * np.pi)
    way = np.array([np.cos(heading), 0.6 * np.sin(heading)]) / size
    step = dice.scale(0.2, 6) * (max(sprite.shape[:2]) / 30) ** 0.5
    velocity = way * (step * dice.pick([1, 1, 1, 1, 4]) if interval < 0.4 else dice.scale(1, 100)) / interval
    place, kind = dice.uniform(0.1, 0.9, 2), dice.random()
    start = 0.0 if kind < 0.2 else dice.uniform(0.01, 0.7) * seconds
    if start and dice.chance(0.25):  # while the model is young, not all that appears is a ghost
        start = interval * (dice.integers(1, 6) - 0.5)
    if theme == "leaving":  # it is part of the background at first, and leaves a ghost
        stays = dice.uniform(0, 0.45) * seconds
        points = [(0, place), (stays, place), (stays + seconds, place + velocity * seconds)]
        return _waypoints(points, extent)
    if creeping := dice.chance(0.8 if theme == "creeping" else 0.05):
        velocity, start = way * dice.scale(0.6, 6), start / 5
    if kind > 0.5:  # back along the way to just outside the view
        outside = np.where(way > 0, place + extent / 3, 1 + extent / 3 - place) / np.abs(way)
        place = place - way * outside.min()
    moving = (0 if kind < 0.5 and dice.chance(0.3) else dice.uniform(0.05, 1)) * seconds
    moving = seconds if creeping else moving
    resting = dice.pick([0, 0.2, 0.5, 1]) * seconds
    stop = place + velocity * moving
    if dice.chance(0.4) and moving and not creeping:  # make sure that it stops in view
        moving = min(moving, (np.abs(dice.uniform(0.3, 0.7) - place) / np.abs(velocity)).min())
        stop = place + velocity * moving
    onwards = stop + velocity * dice.pick([1, 1, -1]) * seconds
    points = [
        (start, place),
        (start + moving, stop),
        (start + moving + resting, stop),
        (start + moving + resting + seconds, onwards),
    ]
    if kind < 0.5 and dice.chance(0.1):  # it vanishes, as between stills
        points = points[:3]
    return _waypoints(points, extent)


def random_object(
    dice: Dice, material: Material, backdrop: np.ndarray, seconds: float, interval: float, theme: str
) -> Drawn:
    """The themes are "far", "plain", "creeping", "leaving" and "any"."""
    size, ground = (backdrop.shape[1], backdrop.shape[0]), np.median(backdrop[::8, ::8], (0, 1))
    height = dice.scale(3, 16) if theme == "far" else dice.scale(10, 140)
    if theme == "far" and dice.chance(0.3):
        poses, stride = [_glint(dice)], 1.0
    elif theme != "plain" and material.clips and dice.chance(0.3):
        poses, stride = [material.cutout(dice, height)], 1.0
    elif theme != "plain" and dice.chance(0.25):
        poses, stride = _person(dice, height), height / 10
    else:
        side = (
            dice.scale(1.8, 7)
            if theme == "far"
            else dice.scale(5, 70)
            if dice.chance(0.9)
            else dice.scale(70, 190)
        )
        side = dice.scale(8, 80) if theme == "plain" else side
        tall = dice.pick([1, dice.scale(0.55, 1.9), dice.scale(0.55, 1.9)])
        poses = _jointed(dice, material, side * np.array([1 / tall, tall]), ground, plain=theme == "plain")
        stride = side / 8
    return Shape(_path(dice, size, poses[0], seconds, interval, theme), poses, stride)


def random_swarm(dice: Dice, backdrop: np.ndarray, seconds: float, interval: float) -> Swarm:
    """Unlike snow, particles are sharp, and slow for their size."""
    side, ground = dice.scale(2.5, 10), np.median(backdrop[::8, ::8], (0, 1))
    count = min(3 + int(dice.scale(0.03, 0.25) * backdrop[..., 0].size / side**2), 500)
    step = min(side / 2, 2.5) * dice.pick([0, 1, 1, 1]) * dice.uniform(0.1, 1) / interval
    drift, scatter = dice.normal(0, 0.7 * step, 2).tolist(), dice.pick([0, 0.5]) * step
    colour = (
        np.full(3, dice.uniform(0, 255)) if dice.chance(0.7) else _colour(dice, ground, 0.15).clip(0, 255)
    )
    start = dice.uniform(0.02, 0.4) * seconds * dice.chance(0.9)
    look = dice.chance(0.5), dice.seed(), dice.pick([0, 0.4, 2])
    return Swarm(count, side, tuple(colour.tolist()), tuple(drift), scatter, start, *look)


def with_shadows(dice: Dice, actors: list[Drawn]) -> list[Drawn]:
    """One sun, or one shiny floor, for all of them."""
    if dice.chance(0.2):
        depth = dice.uniform(0.08, 0.35)
        return [Shadowed(actor, (depth,) * 3, 0, -dice.uniform(0.5, 1), 2, mirror=True) for actor in actors]
    depth = dice.uniform(0.12, 0.75)
    tint = depth * dice.uniform(0.82, 1), depth * 0.98, depth
    lean, length = dice.uniform(-1.4, 1.4), dice.uniform(0.1, 0.6) * dice.pick([1, -1])
    blur = dice.scale(0.6, 2.5) if depth > 0.45 else dice.scale(1, 7)
    return [Shadowed(actor, tint, lean, length, blur) for actor in actors]
