"""Random films for training: a still or a labelled clip, with objects, light and real cameras' troubles."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpu_bgs.evaluation import synthetic
from gpu_bgs.evaluation.synthetic import Scene, Shot
from gpu_bgs.evaluation.synthetic.actors import Drawn
from gpu_bgs.evaluation.synthetic.overlays import Overlay
from gpu_bgs.evaluation.synthetic.paint import Size
from training.dice import Dice
from training.lighting import random_conditions
from training.material import Material, Replay
from training.objects import random_object, random_swarm, with_shadows

SIZES = ((192, 144), (192, 144), (184, 136), (208, 128), (160, 120))
THEME_ODDS = {"any": 9, "far": 3, "plain": 5, "creeping": 2, "leaving": 2}
REAL_SHARE = 0.4
CLIP_FPS = 25


class Film(NamedTuple):
    shots: Iterator[Shot]
    size: Size
    interval: float
    """The seconds between frames that the detector is told. Users' `fps` is often wrong, and so is this."""


def _restless_ground(dice: Dice, size: Size, often: float) -> list[Drawn]:
    hertz = dice.scale(0.25, 2.5)
    drawn: list[Drawn] = []
    if dice.chance(0.17 * often):
        drawn.append(synthetic.Wind(size, dice.scale(0.3, 5), dice.scale(4, 50), hertz, dice.seed()))
    if dice.chance(0.17 * often):
        grain, sky = dice.scale(10, 150), dice.pick([0, dice.uniform(0.5, 1)])
        drawn.append(synthetic.Foliage(size, dice.scale(0.6, 2 + grain / 12), grain, hertz, dice.seed(), sky))
    if dice.chance(0.13 * often):
        depth, grain = dice.scale(0.08, 0.7), dice.scale(1.3, 9)
        drawn.append(synthetic.Ripples(size, depth, grain, 2 * hertz, dice.seed(), dice.scale(0.5, 7)))
    return drawn


def _bulbs(dice: Dice, size: Size, seconds: float, interval: float) -> Overlay:
    """A lamp that comes on or goes off, perhaps stuttering, or a row of small ones that blink."""
    start, was_on, period = dice.uniform(0, 0.8) * seconds, dice.chance(0.3), np.inf
    centre, angle = dice.uniform(0.05, 0.95, 2), dice.normal(0, 15)
    ellipses = [(tuple(centre), (dice.scale(3, 55), dice.scale(3, 16)), angle)]
    if dice.chance(0.4):
        step, side, period = dice.normal(0, [0.07, 0.03]), dice.scale(2, 8), interval * dice.scale(2, 25)
        ellipses = [(tuple(centre + k * step), (side, side), 0) for k in range(dice.pick([1, 1, 3, 6, 9]))]
    stutter, fade = dice.random(12) < dice.pick([0, 0.4]), interval * dice.pick([1, 1, 4])

    def lit(time: float) -> float:
        frames = int((time - start) / interval)
        on = time >= start and (time - start) // period % 2 == 0 and not (frames < 12 and stutter[frames])
        return abs(was_on - on * min((time - start + interval) / fade, 1))

    colour = dice.uniform(180, 420) * (
        dice.uniform(0.85, 1, 3) if dice.chance(0.6) else dice.uniform(0.3, 1, 3)
    )
    return synthetic.Bulbs(
        size,
        ellipses,
        lit,
        tuple(colour),
        dice.pick([0, 1, 1, 1]) * dice.uniform(0.1, 1),
        dice.uniform(1, 2.2),
    )


def _overlays(dice: Dice, size: Size, seconds: float, interval: float) -> list[Overlay]:
    def veil(least_blur: float, most_blur: float) -> tuple[float, float, int, float]:
        start = dice.pick([0, dice.uniform(0, 0.5) * seconds])
        return dice.uniform(0.15, 0.95), dice.scale(least_blur, most_blur), dice.seed(), start

    overlays = [_bulbs(dice, size, seconds, interval) for _ in range(dice.chance(0.25) * dice.integers(1, 4))]
    if dice.chance(0.08):
        overlays.append(
            synthetic.Rain(*veil(0.5, 1.2), dice.scale(0.5, 40), dice.scale(8, 45), dice.normal(0, 0.25))
        )
    if dice.chance(0.1):
        speed, width = dice.scale(5, 22) / interval, dice.scale(1.5, 6)
        overlays.append(
            synthetic.Snow(*veil(0.5, 1.6), int(dice.scale(10, 150)), speed, width, dice.normal(0, 0.4))
        )
    if dice.chance(0.09):
        flight, period = interval * dice.scale(2.5, 14), interval * dice.uniform(15, 40)
        overlays.append(
            synthetic.Insect(*veil(1, 4), flight, period, dice.scale(2, 12), interval * dice.uniform(0.3, 1))
        )
    if dice.chance(0.13):
        look = veil(0.8, 3.5)
        overlays.append(
            synthetic.Web(
                *look,
                int(dice.integers(1, 5)),
                dice.scale(1, 12),
                look[1] * dice.uniform(0.8, 2),
                dice.scale(0.3, 3),
            )
        )
    if dice.chance(0.04):
        overlays.append(
            synthetic.Clock((dice.uniform(0, 0.6), dice.pick([0.1, 0.97])), dice.uniform(0.25, 0.55))
        )
    return overlays


def random_film(dice: Dice, material: Material) -> Film:
    size, frames = dice.pick(SIZES), dice.pick([30, 60, 100, 140, 200])
    real = bool(material.clips) and dice.chance(REAL_SHARE)
    interval = 1 / dice.pick([30, 30, 30, 25, 25, 15, 15, 15, 10, 8, 5, 5, 2, 1])
    theme = dice.pick([theme for theme, odds in THEME_ODDS.items() for _ in range(odds)])
    if theme == "creeping" and not real:
        frames, interval = 170, 1 / dice.pick([25, 15, 10, 6])
    if interval > 0.4:
        frames = 35
    seconds = frames * interval

    def replay(*, only_objects: bool) -> Replay:
        pace = max(round(CLIP_FPS * interval * dice.scale(0.7, 2.2)), 1) / interval
        return Replay(
            dice,
            dice.pick(material.clips),
            size,
            seconds,
            pace,
            only_objects=only_objects,
            still=theme == "leaving",
        )

    backdrop = material.backdrop(dice, size, 0.9 if theme == "plain" else 0.35)
    ground = _restless_ground(dice, size, 0.35 if real or theme != "any" else 1.5)
    if real:
        ground.insert(0, replay(only_objects=False))
        ground[0].draw(backdrop, np.zeros(size[::-1], np.uint8), 0)
    objects = [
        replay(only_objects=True)
        if material.clips and theme in ("any", "leaving") and dice.chance(0.35)
        else random_object(dice, material, backdrop, seconds, interval, theme)
        for _ in range(
            dice.pick([0, 0, 0, 1, 2] if real else [0, 1, 1, 2, 2, 3, 4, 6])
            * (1 + (theme in ("far", "plain")))
        )
    ]
    if theme == "plain" and not real and dice.chance(0.45):
        ground.append(random_swarm(dice, backdrop, seconds, interval))
    scene = Scene(
        ground + (with_shadows(dice, objects) if dice.chance(0.6) else objects),
        random_conditions(dice, backdrop, seconds, interval, real=real),
        size=size,
        seed=dice.seed(),
        backdrop=backdrop,
        overlays=_overlays(dice, size, seconds, interval)
        if dice.chance(0.45 if real or theme != "any" else 1)
        else (),
    )
    shots = scene.film(seconds, fps=1 / interval)
    if dice.chance(0.4):
        kbits = int(dice.scale(12, 60)) if dice.chance(0.25) else None
        shots = synthetic.through_h264(shots, int(dice.integers(18, 41)), int(dice.integers(10, 60)), kbits)
    told = (
        interval * dice.pick([1, 10, 100]) if interval > 0.4 else min(interval * dice.scale(0.7, 1.3), 0.35)
    )
    return Film(shots, size, told)
