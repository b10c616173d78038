"""The tracker on what the default detector marks."""

import numpy as np
import pytest

from gpu_bgs import BackgroundSubtractor
from gpu_bgs.evaluation.synthetic import Conditions, Scene, Walker, switch
from gpu_bgs.events import EventTracker
from tests.objects.stage import HALVES, UPRIGHT


@pytest.mark.parametrize("fps", [2, 10, 30])
def test_two_who_cross_as_the_light_switches_keep_their_ids(fps):
    people = [Walker([(2, -0.1, 0.9), (8, 1.1, 0.9)]), Walker([(2.5, 1.1, 0.8), (8.5, -0.1, 0.8)], outfit=1)]
    scene = Scene(people, switch(Conditions(), (4, Conditions(gain=0.5))), size=(240, 180))
    model, crossings = BackgroundSubtractor(fps=fps, lines=UPRIGHT), []
    for shot in scene.film(7.5, fps=fps):
        crossings += [
            (thing.id, side) for thing in model.detect(shot.frame).objects for _, side in thing.crossed
        ]
    assert sorted(crossings) == [(1, "left"), (2, "right")] and model.next_object_id == 3


def test_a_zone_has_its_own_min_size(backend):
    people = [Walker([(1, x, 0.9), (4, x + 0.25, 0.9)], height=0.4) for x in (0.1, 0.6)]
    zones = HALVES | {"east": {"points": HALVES["east"], "min_size": 80}}
    model = BackgroundSubtractor(backend=backend, fps=5, zones=zones)
    found = [model.detect(shot.frame) for shot in Scene(people, size=(160, 120)).film(3, fps=5)][-1]
    assert [thing.zones for thing in found.objects] == [("west",)] and not found.mask[:, 80:].any()


@pytest.mark.parametrize("arrives", [3, 9])
def test_being_absorbed_is_no_motion(arrives):
    scene = Scene([Walker([(1, -0.1, 0.9), (arrives, 0.4, 0.9), (99, 0.4, 0.9)])], size=(160, 120))
    model = BackgroundSubtractor(fps=10, absorb_after=8)
    tracker, shots = EventTracker("", model.options), scene.film(arrives + 22, fps=10)
    events = [
        e for n, shot in enumerate(shots, 1) for e in tracker.update(model.detect(shot.frame), shot.time, n)
    ]
    kinds = [event["type"] for event in events if event["type"] != "motion_update"]
    assert kinds == ["motion_start", "object_start", "object_stop", "motion_end", "object_end"]


def test_600_particles_are_followed_one_by_one():
    random = np.random.default_rng(0)
    model = BackgroundSubtractor(fps=10, min_size=3)
    for step in range(-10, 10):
        frame = random.normal(60, 2, (440, 660))
        for x, y in np.ndindex(30, 20) if step >= 0 else ():
            frame[10 + 21 * y :][:6, 4 + 21 * x + 2 * step :][:, :6] = 200
        found = model.detect(frame.astype(np.uint8))
    assert len(found.boxes) == pytest.approx(600, rel=0.03) == len(found.objects)
