"""Random light and random cameras, as schedules of a scene's conditions."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from gpu_bgs.evaluation.synthetic import Conditions, beam, lamp, rolling_bands, spot
from gpu_bgs.evaluation.synthetic.conditions import Schedule
from gpu_bgs.evaluation.synthetic.paint import blotches, in_colour, patches
from training.dice import Dice

Change = Callable[[Conditions, float], Conditions]


def _pool(dice: Dice, size: tuple[int, int]) -> np.ndarray:
    """The gains of a beam, a spot or a lamp."""
    gain = dice.uniform(1.2, 2.1) * dice.uniform(0.9, 1.1, 3)
    return dice.pick([beam, spot, spot, lamp])(
        size, (dice.random(), dice.random()), dice.uniform(0.15, 0.45), tuple(gain)
    )


def _light(dice: Dice, picture: np.ndarray) -> Conditions:
    """A gain for each pixel: overall, smooth, with edges, by surface, and by the surfaces' slope."""
    size = picture.shape[1], picture.shape[0]
    level = (
        dice.uniform(-1.3, 0.35)
        if dice.chance(0.85)
        else dice.pick([dice.uniform(-4.5, -1.5), dice.uniform(0.4, 1)])
    )
    stops = level + dice.uniform(0, 0.3) * blotches(dice, size, 90)
    if dice.chance(0.3):
        stops += dice.uniform(-0.8, 0.8) * patches(dice, size, dice.scale(0.03, 1))
    smooth = cv2.GaussianBlur(picture, (0, 0), dice.uniform(0.7, 3)).astype(np.float32)
    if dice.chance(0.45):
        surfaces = smooth @ dice.normal(0, 0.015, 3).astype(np.float32)
        surfaces = np.floor(2 * surfaces) * 2.4 if dice.chance(0.3) else surfaces
        stops += dice.uniform(0, 0.3) * np.sin(surfaces + dice.uniform(0, 7))
    if dice.chance(0.25):
        grey = np.log2(smooth[..., 1] + 16)
        stops += dice.uniform(0, 0.4) * (np.roll(grey, dice.integers(-3, 4, 2), (0, 1)) - grey)
    gain = np.exp2(stops)[..., None] * dice.uniform(0.92, 1.08, 3)
    if dice.chance(0.25):
        gain *= _pool(dice, size)
    gamma, offset = dice.scale(0.7, 1.45) if dice.chance(0.6) else 1, dice.pick([0, dice.uniform(-6, 14)])
    reshade = dice.chance(0.1) * dice.uniform(0.05, 0.3)
    return Conditions(gain.astype(np.float32), gamma, offset, reshade=reshade, infrared=dice.chance(0.08))


def _switches(dice: Dice, picture: np.ndarray, seconds: float, interval: float) -> Schedule:
    """Lights that follow one another, at once or over some frames."""
    lights = [_light(dice, picture) if dice.chance(0.5) else Conditions(np.ones(picture.shape, np.float32))]
    starts, ramps = [0.0], [interval]
    if dice.chance(0.1):  # a lamp that is on from the start, and goes off
        lights.insert(0, replace(lights[0], gain=lights[0].gain * _pool(dice, picture.shape[1::-1])))
        starts, ramps = [0.0, dice.uniform(0.1, 0.5) * seconds], [interval] * 2
    while (start := starts[-1] + interval * dice.uniform(1 if len(starts) == 1 else 15, 70)) < seconds:
        local = replace(lights[-1], gain=lights[-1].gain * _pool(dice, picture.shape[1::-1]))
        back = lights[max(len(lights) - 2, 0)]
        lights.append(dice.pick([local, back]) if dice.chance(0.35) else _light(dice, picture))
        starts.append(start)
        ramps.append(interval * dice.pick([1, 1, 1, 3, 6, 12, 30]))

    def schedule(time: float) -> Conditions:
        index = int(np.searchsorted(starts, time, "right")) - 1
        old, new, share = (
            lights[max(index - 1, 0)],
            lights[index],
            (time - starts[index] + interval) / ramps[index],
        )
        if share >= 1:
            return new
        gamma, offset = (
            old.gamma + share * (new.gamma - old.gamma),
            old.offset + share * (new.offset - old.offset),
        )
        return replace(
            new, gain=cv2.addWeighted(old.gain, 1 - share, new.gain, share, 0), gamma=gamma, offset=offset
        )

    return schedule


def _moving_light(dice: Dice, size: tuple[int, int], interval: float) -> Change:
    """The shadows of clouds, or a torch or headlights."""
    velocity = dice.normal(0, 1, 2) * dice.scale(0.3, 4) / interval
    if dice.chance(0.5):
        depth = dice.uniform(0.15, 0.6) * patches(dice, size, dice.scale(0.25, 2))
        pattern, border = (
            1 - in_colour(depth) * np.float32([dice.uniform(0.8, 1), 0.97, 1]),
            cv2.BORDER_REFLECT,
        )
    elif dice.chance(0.4):
        pattern, border = (
            lamp(size, (0.5, 0.5), dice.uniform(0.12, 0.3), dice.uniform(0.4, 0.8)),
            cv2.BORDER_WRAP,
        )
    else:
        shine = dice.pick([spot, *[lamp] * 7])(
            size, (0.5, 0.5), dice.uniform(0.13, 0.28), dice.uniform(1.2, 2.2)
        )
        pattern, border = shine, cv2.BORDER_WRAP

    def change(conditions: Conditions, time: float) -> Conditions:
        move = np.column_stack([np.eye(2), velocity * time % (2 * np.array(size)) + size[0] / 2])
        return replace(
            conditions, gain=conditions.gain * cv2.warpAffine(pattern, move, size, borderMode=border)
        )

    return change


def _flicker(dice: Dice, size: tuple[int, int], interval: float) -> Change:
    """Mains lamps, through a rolling shutter or not, or an exposure that hunts."""
    depth, pace, bands = dice.scale(0.01, 0.16), dice.uniform(0.03, 0.5) / interval, dice.uniform(1, 5)
    if dice.chance(0.3):
        return lambda now, time: replace(now, gain=now.gain * rolling_bands(size, pace * time, depth, bands))
    return lambda now, time: replace(now, gain=now.gain * float(1 + depth * np.sin(2 * np.pi * pace * time)))


def _shake(dice: Dice, size: tuple[int, int], seconds: float, interval: float) -> Change:
    """A pole in the wind from some moment on, or a jolt that rings out and may leave the camera turned."""
    reach, roll = dice.scale(0.3, 7) * dice.uniform(0.3, 1, 2), dice.pick([0, 0.03, 0.1])
    paces, phases = dice.uniform(0.1, 1.6, (3, 3)) / interval, dice.uniform(0, 7, (3, 3))
    start = dice.pick([-1, dice.uniform(0, 0.7) * seconds])
    ringing, left = np.inf, np.zeros(2)
    if start > 0 and dice.chance(0.65):
        ringing, left = interval * dice.uniform(1, 10), dice.normal(0, 1, 2) * dice.pick([0, 1, 4, 14, 25])

    def change(conditions: Conditions, time: float) -> Conditions:
        if time < start:
            return conditions
        swing = 0.6 * np.sin(paces * time + phases).sum(1) * np.exp((start - time) / ringing)
        x, y = (reach * swing[:2] + left) / size
        return replace(conditions, shift=(x, y), roll=roll * reach[0] * swing[2])

    return change


def _refocus(dice: Dice, seconds: float, interval: float) -> Change:
    start, length, most = (
        dice.uniform(-0.1, 0.7) * seconds,
        interval * dice.uniform(4, 40),
        dice.uniform(0.7, 2.8),
    )

    def change(conditions: Conditions, time: float) -> Conditions:
        blur = most * np.sin(np.pi * np.clip((time - start) / length, 0, 1))
        return replace(conditions, blur=blur) if blur > 0.25 else conditions

    return change


def _sensor(dice: Dice, *, real: bool) -> Change:
    """Noise, and perhaps the little contrast of night, fog or a thermal band."""
    noise = dice.pick([0, 1, 1, 1, 1, 1]) * dice.scale(0.4, 3 if real else 6)
    contrast, lift = 1.0, 0.0
    if dice.chance(0.17):
        contrast, lift = dice.scale(0.1, 0.5), dice.pick([0, dice.uniform(0, 30), dice.uniform(0, 110)])
        noise = contrast * dice.scale(2, 40)
    grain, grey_noise, infrared = dice.pick([0, 0, 0, 0.6, 1.2]), dice.chance(0.3), dice.chance(0.08)
    return lambda now, time: replace(
        now,
        gain=now.gain * contrast,
        offset=now.offset * contrast + lift,
        noise=noise / (1 + grain),
        grain=grain,
        grey_noise=grey_noise,
        infrared=now.infrared or infrared,
    )


def random_conditions(
    dice: Dice, picture: np.ndarray, seconds: float, interval: float, *, real: bool
) -> Schedule:
    size = picture.shape[1], picture.shape[0]
    light = _switches(dice, picture, seconds, interval) if dice.chance(0.5) else lambda time: Conditions()
    changes = []
    if dice.chance(0.2):
        changes.append(_moving_light(dice, size, interval))
    if dice.chance(0.18):
        changes.append(_flicker(dice, size, interval))
    if dice.chance(0.12 if real else 0.24):
        changes.append(_shake(dice, size, seconds, interval))
    if dice.chance(0.14):
        changes.append(_refocus(dice, seconds, interval))
    changes.append(_sensor(dice, real=real))

    def schedule(time: float) -> Conditions:
        conditions = light(time)
        for change in changes:
            conditions = change(conditions, time)
        return conditions

    return schedule
