"""Each kind of trouble that real cameras have: what must raise no alarm, and what must not be missed."""

import cv2
import numpy as np
import pytest

import gpu_bgs
from gpu_bgs.evaluation import synthetic
from gpu_bgs.evaluation.synthetic import Board, Bulbs, Conditions, Scene, Shape, Walker, switch
from gpu_bgs.events import EventTracker
from tests.behaviour.harness import SIZE, crossing, run

DAY, DUSK, NIGHT = Conditions(), Conditions(gain=0.5), Conditions(gain=0.45, infrared=True)
YARD = synthetic.collage(SIZE, 7)
TUBE = [((0.55, 0.08), (46, 11), 0)]
STRING = [((0.4 + 0.05 * k, 0.3), (4, 4), 0) for k in range(7)]


def motions(steps):
    """The start and the end of each motion event."""
    tracker = EventTracker("yard", gpu_bgs.Options())
    events = [
        event
        for number, step in enumerate(steps, 1)
        for event in tracker.update(step.found, step.time, number)
    ]
    ends = [event for event in events + tracker.finish() if event["type"] == "motion_end"]
    return [(round(end["start"], 2), round(end["start"] + end["duration"], 2)) for end in ends]


def shaken(reach, start, ringing=np.inf):
    def conditions(time):
        swing = reach * np.exp((start - time) / ringing) * np.sin(np.array([14, 21]) * time) * (time >= start)
        return Conditions(shift=tuple(swing / SIZE))

    return conditions


def refocusing(time):
    return Conditions(blur=1.6 * np.sin(np.pi * (time - 3)) if 3.05 < time < 3.95 else 0)


TROUBLES = {
    "a breeze": {"actors": [synthetic.Wind(SIZE, 0.7)]},
    "water": {"actors": [synthetic.Ripples(SIZE)]},
    "rain": {"conditions": NIGHT, "overlays": [synthetic.Rain(0.4, start=2, count=8, length=28)]},
    "snow": {"conditions": DUSK, "overlays": [synthetic.Snow(0.7, start=2, count=150, speed=160)]},
    "an insect": {"conditions": NIGHT, "overlays": [synthetic.Insect(0.7, 2.5, start=2, period=1.5)]},
    "a web": {"conditions": NIGHT, "overlays": [synthetic.Web(0.5, 1.8, start=2)]},
    "a clock": {"overlays": [synthetic.Clock()]},
    "blinking lamps": {
        "conditions": DUSK,
        "overlays": [Bulbs(SIZE, STRING, lambda time: time % 1 > 0.5, glow=0)],
    },
    "a tube that stutters on": {
        "conditions": switch(DUSK, (2.5, Conditions(gain=0.75))),
        "overlays": [Bulbs(SIZE, TUBE, lambda time: 3 < time < 3.1 or time > 3.3, glow=0.4)],
    },
    "a shaken pole": {"conditions": shaken(2.5, 2)},
    "a jolt": {"conditions": shaken(7, 3, 0.3)},
    "autofocus": {"conditions": refocusing},
}


@pytest.mark.parametrize("name", TROUBLES)
def test_trouble_is_no_event_and_hides_nobody(name):
    trouble = TROUBLES[name]
    scene = Scene(**trouble | {"actors": [*trouble.get("actors", ()), crossing(7, seconds=3)]}, backdrop=YARD)
    steps = run(scene.film(10, fps=25))
    settling = 3 if "actors" in trouble else 0  # a background that never rests has to be learned
    assert [end for start, end in motions(steps.during(0, 7)) if end > settling] == []
    assert len(motions(steps.during(7))) == 1
    steps.during(7).assert_f_above(0.8)


@pytest.mark.parametrize(
    "restless", [synthetic.Wind(SIZE, 2), synthetic.Foliage(SIZE, 5, 60, sky=0.8)], ids=["wind", "a tree"]
)
def test_a_gale_marks_little_and_hides_nobody(restless):
    """Sharp edges and lone leaves that swing by several cells can still raise events."""
    steps = run(Scene([restless, crossing(7, seconds=3)], backdrop=YARD).film(10, fps=25))
    assert np.mean([step.false_share for step in steps.during(3, 7)]) < 0.01
    steps.during(7).assert_f_above(0.7)


def test_a_starved_codec_is_no_event():
    shots = Scene([], Conditions(gain=0.6, noise=4, grey_noise=True), backdrop=YARD).film(10, fps=25)
    assert motions(run(synthetic.through_h264(shots, 36, 50))) == []


@pytest.mark.parametrize("fps", [5, 1, 1 / 60])
def test_an_empty_scene_is_no_event_at_a_low_frame_rate(fps):
    def exposure(time):
        return Conditions(gain=1 + 0.04 * np.sin(7.3 * time * fps))

    assert motions(run(Scene([], exposure, backdrop=YARD).film(40 / fps, fps=fps))) == []


def test_a_visitor_in_one_still_is_found_although_the_exposure_moves():
    visitor = Walker([(9.5, 0.5, 0.9), (10.5, 0.5, 0.9)])
    steps = run(Scene([visitor], switch(DAY, (10, Conditions(gain=0.95)), (11, DAY))).film(14, fps=1))
    steps.during(10, 11).assert_found()
    assert len(motions(steps)) == 1


def test_people_are_found_in_a_dark_and_flat_picture():
    steps = run(Scene([crossing(1)], Conditions(gain=0.12, offset=20, noise=1.5, infrared=True)).film(5))
    steps.assert_f_above(0.7)


@pytest.mark.parametrize(("level", "pixels_a_second"), [(175, 40), (105, 4)])
def test_a_plain_disc_on_plain_ground_is_found(level, pixels_a_second):
    cover = cv2.circle(np.zeros((14, 14), np.float32), (7, 7), 6, 1, -1)
    disc = Shape(
        [(1, -0.02, 0.5), (6, 5 * pixels_a_second / SIZE[0], 0.5)], [np.dstack([level * cover] * 3 + [cover])]
    )
    run(Scene([disc], backdrop=np.full((8, 8, 3), 145, np.uint8)).film(6)).during(4).assert_f_above(0.75)


def test_someone_who_creeps_in_is_an_event():
    creeper = Walker([(2, -0.04, 0.9), (42, -0.04 + 40 / SIZE[0], 0.9)], height=0.3)
    assert motions(run(Scene([creeper], backdrop=YARD).film(42, fps=10)))


def test_a_speck_that_travels_is_an_event():
    speck = Board([(1, 0.3, 0.4), (2.5, 0.5, 0.42)], (4 / SIZE[0], 4 / SIZE[1]), (200, 200, 200))
    assert motions(run(Scene([speck], backdrop=YARD // 6).film(2.5, fps=25), min_size=3))


def test_a_swarm_of_particles_is_not_snow():
    swarm = synthetic.Swarm(120, 6, (200, 200, 200), start=0.5, scatter=8)
    run(Scene([swarm], backdrop=np.full((8, 8, 3), 60, np.uint8)).film(3)).during(1).assert_f_above(0.85)


def test_a_ghost_that_fills_a_small_zone_clears():
    person = Walker([(-1, 0.5, 0.9), (2, 0.5, 0.9), (4, 1.2, 0.9)])
    zone = [[0.48, 0.52], [0.52, 0.52], [0.52, 0.64], [0.48, 0.64]]
    run(Scene([person]).film(7), zones={"desk": zone}).during(5).assert_false_share_under(1e-5)


def test_a_lamp_without_a_glow_is_gone_in_three_seconds():
    lamp = Bulbs(SIZE, [((0.7, 0.3), (30, 14), 0)], lambda time: time >= 2, glow=0)
    run(Scene([], DUSK, overlays=[lamp]).film(7)).during(5).assert_false_share_under(1e-4)


@pytest.mark.parametrize("option", ["zones", "exclude"])
def test_watching_more_of_the_frame_is_no_change_of_light(option):
    def strip(left, right):
        return [[left, 0], [right, 0], [right, 1], [left, 1]]

    narrow, wide = (
        ({"z": strip(0, 0.2)}, {"z": strip(0, 0.9)})
        if option == "zones"
        else ([strip(0.2, 1)], [strip(0.9, 1)])
    )
    scene, subtractor = Scene([crossing(3)]), gpu_bgs.BackgroundSubtractor(**{option: narrow})
    run(scene.film(2), subtractor)
    subtractor.configure(**{option: wide})
    steps = run(scene.film(6, start=2), subtractor)
    assert not any(step.found.light_changed for step in steps)
    steps.assert_false_share_under(0.005)
    steps.during(4).assert_found()
