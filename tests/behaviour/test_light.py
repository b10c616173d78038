"""Light is not motion, and never hides it."""

import numpy as np
import pytest

from gpu_bgs.evaluation.synthetic import Conditions, Scene, Walker, beam, lamp, rolling_bands, spot, switch
from tests.behaviour.harness import FPS, SIZE, crossing, run, stopping, two_people

DAY = Conditions()
# Changes that add no edge to the picture, so that one frame is enough to tell them from an object.
SWITCHES = {
    "dimmer": (DAY, Conditions(gain=0.5)),
    "brighter": (Conditions(gain=0.55), DAY),
    "gamma and offset": (DAY, Conditions(gain=0.8, gamma=1.5, offset=12)),
    "warm lamp": (
        Conditions(gain=0.55),
        Conditions(gain=0.55 * lamp(SIZE, (0.7, 0.4), 0.35, (1.4, 1.7, 2.0))),
    ),
    "a gain for each surface": (DAY, Conditions(gain=0.6, reshade=0.25)),
    "clipped highlights": (DAY, Conditions(gain=1.6)),
}
# Changes that draw new edges, or show what the camera could not see before.
REVELATIONS = {
    "beam": (Conditions(gain=0.6), Conditions(gain=0.6 * beam(SIZE, (0.5, 0.5), 0.25, 1.7))),
    "spot": (Conditions(gain=0.6), Conditions(gain=0.6 * spot(SIZE, (0.35, 0.6), 0.25, 1.7))),
    "spot on plain wall and floor": (
        Conditions(gain=0.6),
        Conditions(gain=0.6 * spot(SIZE, (0.72, 0.58), 0.18, (1.4, 1.6, 1.7))),
    ),
    "beam goes": (Conditions(gain=0.6 * beam(SIZE, (0.5, 0.5), 0.25, 1.7)), Conditions(gain=0.6)),
    "lights on in a dark room": (Conditions(gain=0.04), Conditions(reshade=0.15)),
    "highlights return": (Conditions(gain=1.6), DAY),
}


def at(seconds, name):
    before, after = (SWITCHES | REVELATIONS)[name]
    return switch(before, (seconds, after))


@pytest.mark.parametrize("name", SWITCHES)
def test_a_switch_in_an_empty_room_is_a_light_change_and_not_motion(name):
    steps = run(Scene([], at(2, name)).film(4.5))
    steps.assert_false_share_under(0.005)
    reported = [round(step.time, 2) for step in steps if step.found.light_changed]
    assert reported and 2 <= reported[0] < 2.5, f"light changed at 2 s, and was reported at {reported}"


@pytest.mark.parametrize("name", SWITCHES)
def test_someone_walking_through_a_switch_keeps_their_box(name):
    steps = run(Scene([crossing(1)], at(3, name)).film(4.4))
    steps.during(1.6).assert_boxed()
    steps.assert_f_above(0.85)


@pytest.mark.parametrize("name", SWITCHES)
def test_someone_who_enters_with_a_switch_has_a_box_within_three_frames(name):
    person = Walker([(2, 0.88, 0.85), (4, 0.28, 0.85)])
    run(Scene([person], at(2, name)).film(4)).during(2 + 3 / FPS).assert_boxed()


@pytest.mark.parametrize("name", ["dimmer", "a gain for each surface"])
def test_someone_who_walked_in_and_stopped_is_held_through_a_switch(name):
    steps = run(Scene([stopping(1, 8)], at(4.5, name)).film(8)).during(3)
    steps.assert_boxed()
    steps.assert_false_share_under(0.01)


@pytest.mark.parametrize("name", REVELATIONS)
def test_hard_light_clears_within_two_seconds_and_people_are_then_found(name):
    steps = run(Scene([crossing(4.5)], at(2, name)).film(8.5))
    steps.during(4, 4.5).assert_false_share_under(0.01)
    steps.during(4.5).assert_f_above(0.8)


@pytest.mark.parametrize("name", ["beam", "spot"])
def test_hard_light_does_not_swamp_someone_walking(name):
    run(Scene([crossing(1)], at(2.5, name)).film(5)).assert_f_above(0.7)


def test_a_moving_spot_does_not_swamp_someone_walking():
    def torch(time):
        return Conditions(gain=0.6 * spot(SIZE, (1.5 - 0.3 * time, 0.55), 0.18, 1.6))

    run(Scene([crossing(1)], torch).film(5)).assert_f_above(0.7)


def test_a_cloud_shadow_passes_unmarked():
    def cloud(time):
        return Conditions(gain=lamp(SIZE, (0.6 * time - 1.3, 0.6), 0.35, 0.5))

    run(Scene([], cloud).film(6)).assert_false_share_under(0.005)


FLICKERS = {
    "whole frame": lambda time: Conditions(gain=0.85 * (1 + 0.15 * np.sin(2 * np.pi * 4.1 * time))),
    "rolling": lambda time: Conditions(gain=0.85 * rolling_bands(SIZE, 1.7 * time, 0.15)),
}


@pytest.mark.parametrize("name", FLICKERS)
def test_flicker_is_not_motion(name):
    steps = run(Scene(two_people(3), FLICKERS[name]).film(7.5))
    steps.during(2, 3).assert_false_share_under(0.005)
    steps.during(3).assert_f_above(0.7)


def test_people_are_found_at_night():
    run(Scene(two_people(2), Conditions(gain=0.3, noise=10)).film(6.5)).assert_f_above(0.7)


def test_people_are_found_through_a_slow_dusk():
    def dusk(time):
        gone = time / 36
        return Conditions(gain=0.3**gone, noise=2 + 8 * gone)

    starts = range(2, 36, 6)
    steps = run(Scene([crossing(start, outfit=i) for i, start in enumerate(starts)], dusk).film(36, fps=10))
    scores = [round(steps.during(start - 2, start + 4).counts.f_measure, 3) for start in starts]
    assert min(scores) > 0.7, f"F for each walker, from day to night: {scores}"
