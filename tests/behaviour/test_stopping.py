"""What stops is held for `absorb_after` seconds; what is still for an hour stays as it was."""

from itertools import chain

import cv2
import numpy as np
import pytest

import gpu_bgs
from gpu_bgs.evaluation.synthetic import Conditions, Scene, Walker, switch
from tests.behaviour.harness import crossing, run, stopping

STOPS = 3  # seconds: when `stopping(1, ...)` comes to rest


def seconds_held(steps):
    """How long after stopping most of the person was still marked."""
    return next((step.time for step in steps.during(STOPS) if step.recall < 0.5), np.inf) - STOPS


def test_someone_who_stops_is_held_for_a_minute_then_absorbed():
    scene = Scene([stopping(1, 70)])
    steps = run(chain(scene.film(4), scene.film(70, start=4, fps=4)))
    steps.during(STOPS, STOPS + 59).assert_found()
    steps.during(STOPS + 64).assert_not_found()


@pytest.mark.parametrize("clock", ["time", "fps"])
@pytest.mark.parametrize("fps", [5, 30])
def test_absorb_after_is_in_seconds_at_any_frame_rate(fps, clock):
    options = {"fps": fps, "timed": False} if clock == "fps" else {}
    steps = run(Scene([stopping(1, 10)]).film(9.5, fps=fps), absorb_after=4, **options)
    held = seconds_held(steps)
    assert 3.5 <= held <= 5, f"held for {held:.2f} s, with absorb_after=4"
    steps.during(STOPS + 6).assert_not_found()


def test_absorb_after_holds_with_one_frame_in_five_seconds():
    steps = run(Scene([stopping(20, 90)]).film(70, fps=0.2), absorb_after=20)
    steps.during(25, 45).assert_found()
    steps.during(55).assert_not_found()


def test_someone_who_came_during_an_outage_is_not_absorbed_at_once():
    scene = Scene([stopping(100, 4000)])
    run(chain(scene.film(2), scene.film(3605, start=3600))).during(3600).assert_found()


def test_5_and_30_frames_a_second_score_alike():
    scene = Scene([crossing(1)], switch(Conditions(), (3, Conditions(gain=0.6))))
    slow, fast = (run(scene.film(5, fps=fps)).counts.f_measure for fps in (5, 30))
    assert abs(slow - fast) <= 0.03, f"F is {slow:.3f} at 5 frames a second and {fast:.3f} at 30"


def test_hold_keeps_someone_past_absorb_after_and_only_while_it_is_given():
    def around_the_person(shot):
        return cv2.dilate(shot.truth, np.ones((9, 9), np.uint8)) if shot.time < 10 else None

    steps = run(Scene([stopping(1, 15)]).film(15), absorb_after=2, hold=around_the_person)
    steps.during(STOPS, 10).assert_found()
    steps.during(14).assert_not_found()


def test_hold_keeps_only_what_it_covers():
    elsewhere = np.zeros((240, 320), np.uint8)
    elsewhere[:, 260:] = 255
    steps = run(Scene([stopping(1, 8)]).film(8), absorb_after=2, hold=lambda shot: elsewhere)
    steps.during(7).assert_not_found()


@pytest.mark.parametrize("absorb_after", [2, 60], ids=["absorbed", "held"])
def test_someone_who_walks_on_leaves_no_lasting_ghost(absorb_after):
    person = Walker([*stopping(1, 8).path, (10, 1.1, 0.9)])
    steps = run(Scene([person]).film(11.5), absorb_after=absorb_after)
    steps.during(8.6, 9.5).assert_boxed()
    steps.during(10.6).assert_false_share_under(0.002)


def test_an_hour_of_still_scene_does_not_drift():
    scene = Scene([crossing(3601)])
    subtractor = gpu_bgs.BackgroundSubtractor()
    for start in range(0, 3600, 600):
        run(scene.film(start + 600, start=start, fps=0.5), subtractor).assert_false_share_under(1e-3)
    drift = subtractor.getBackgroundImage().astype(float) - scene.empty
    assert abs(drift.mean()) < 0.5, f"the background has moved by {drift.mean():.2f} grey levels"
    assert drift.std() < 2, f"the background is off by {drift.std():.2f} grey levels, as much as the noise"
    run(scene.film(3605, start=3600), subtractor).assert_f_above(0.88)
