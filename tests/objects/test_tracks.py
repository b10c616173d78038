"""One object keeps one id, and only what moves is an object."""

import pickle

import numpy as np
import pytest

from tests.objects.stage import Run, path, picture, subtractor

RATES = pytest.mark.parametrize("fps", [2, 5, 10, 30])
WALK = (0.5, -24, 100), (6.5, 320, 100)


@RATES
def test_a_walker_is_described(fps):
    run = Run(path(*WALK), seconds=8, fps=fps)
    assert run.ids == [1]
    (thing,) = run.found[round(3.5 * fps)].objects
    assert thing.box == pytest.approx((148, 100, 24, 48), abs=7)
    assert thing.centre == pytest.approx((160, 124), abs=7)
    assert thing.area == thing.box[2] * thing.box[3]
    assert thing.velocity == pytest.approx((57, 0), abs=6)
    assert thing.moving and thing.since == pytest.approx(0.5, abs=1.01 / fps)
    assert not run.found[-1].objects and not run.found[-1].hidden


@RATES
@pytest.mark.parametrize("post", [6, 20, 50])
def test_behind_a_post(fps, post):
    assert Run(path(*WALK), seconds=8, fps=fps, behind=lambda t: [(150, 0, post, 240)]).ids == [1]


@RATES
@pytest.mark.parametrize(
    "gaps",
    [
        lambda t: [(0, 120, 320, 6)],
        lambda t: [(0, 115, 320, 14)] * (2 < t < 5),
        lambda t: [(0, 112, 320, 6), (0, 130, 320, 6)] * (t % 1 > 0.4 and t > 2),
    ],
    ids=["always", "for a while", "on and off"],
)
def test_in_pieces(fps, gaps):
    run = Run(path(*WALK), seconds=8, fps=fps, behind=gaps)
    assert run.ids == [1]
    assert run.found[round(3.5 * fps)].objects[0].box[3] == 50


@RATES
@pytest.mark.parametrize(("speed", "lower"), [(1, 0), (1, 20), (0.5, 10)])
def test_two_who_cross_keep_their_ids(fps, speed, lower):
    other = path((1, 310, 100 + lower), (7, 310 - 300 * speed, 100 + lower))
    run = Run(path(*WALK), other, seconds=6.1, fps=fps)
    assert run.ids == [1, 2]
    assert all(np.sign(thing.velocity[0]) == (1, -1)[thing.id - 1] for thing in run.found[-1].objects)
    assert len(run.found[-1].objects) == 2


@RATES
def test_passing_one_who_stands(fps):
    run = Run(
        path((0, 320, 100), (2, 150, 100), (12, 150, 100)),
        path((4, -24, 110), (10, 300, 110)),
        seconds=10,
        fps=fps,
    )
    assert run.ids == [1, 2]
    stander, walker = run.found[-1].objects
    assert stander.box[0] == 149 and walker.box[0] > 250
    assert not run.of("object_move")


@RATES
def test_stopping_and_going_on(fps):
    run = Run(path((0.5, -24, 100), (3, 150, 100), (9, 150, 100), (12, 320, 100)), seconds=16, fps=fps)
    assert run.kinds == [
        *("motion_start", "object_start", "object_stop", "motion_end"),
        *("motion_start", "object_move", "object_end", "motion_end"),
    ]
    assert run.of("motion_end", "time", "objects") == [(pytest.approx(t, abs=0.55), [1]) for t in (3, 12)]
    assert run.of("motion_start")[1]["time"] == pytest.approx(9, abs=1.01 / min(fps, 10))
    resting = run.found[6 * fps]
    assert resting.mask.any() and not resting.objects[0].moving and resting.objects[0].velocity == (0, 0)


@RATES
def test_two_who_come_together_and_part_are_two(fps):
    first = path((0, 0, 100), (2, 100, 100), (6, 290, 20))
    second = path((0, 0, 130), (2, 100, 130), (6, 290, 190))
    assert len(Run(first, second, seconds=6, fps=fps).ids) == 2


def test_coming_straight_at_the_camera_is_motion():
    def walker(t):
        height = 40 + 16 * max(t - 1, 0)
        return [(100 + 40 * min(t, 1) - height / 4, 120 - height / 2, height / 2, height)]

    assert Run(walker, seconds=8).of("motion_end", "start", "duration") == [(0, pytest.approx(7.9))]


def test_a_few_blank_frames_are_bridged():
    assert Run(path(*WALK), seconds=8, behind=lambda t: [(0, 0, 320, 240)] * (3 < t < 3.6)).ids == [1]


def test_creeping_is_one_event_from_its_first_frame():
    run = Run(path((2, -23, 100), (42, 17, 100)), seconds=42, fps=5)
    assert run.of("motion_end", "start") == [(2,)]
    assert run.of("motion_start", "frame") == [(11,)]


@pytest.mark.parametrize("fps", [1, 1 / 60, 1 / 3600])
def test_one_still_of_a_slow_camera_is_enough(fps):
    run = Run(lambda t: [(100, 100, 24, 48)] * (round(t * fps) == 3), seconds=8 / fps, fps=fps)
    assert run.of("motion_end", "start", "duration") == [(pytest.approx(3 / fps), 0)]


def rain(t):
    random = np.random.default_rng(round(t * 25))
    return [
        (*random.integers(0, (320, 240)), random.integers(3, 7), random.integers(12, 40)) for _ in range(6)
    ]


def flicker(t):
    left, top, right, bottom = np.random.default_rng(round(t * 25)).integers(0, 3, 4)
    return [(100 - left, 100 - top, 30 + left + right, 30 + top + bottom)]


@pytest.mark.parametrize(
    "actor",
    [rain, flicker, path((1, 20, 80), (1.24, 290, 110), size=(45, 8)), path((1, 50, 50), (20, 50, 50))],
    ids=["rain", "flicker", "moth", "motionless"],
)
def test_what_is_no_object(actor):
    run = Run(actor, seconds=16, fps=25)
    assert any(len(found.boxes) for found in run.found)
    assert run.events == []


def test_a_stall_of_the_stream_confirms_nothing():
    assert Run(path((2, 50, 50), (9, 50, 50)), seconds=4, clock=lambda t: t + 3 * (t >= 2)).events == []


def test_thousands_of_particles_each_have_a_box_and_an_id():
    floor = np.full((620, 1220), 100, np.uint8)
    corners = np.indices((100, 50)).reshape(2, -1).T * 12 + 2
    model = subtractor(floor, fps=10, min_size=3, threshold=1000)
    for step in range(8):
        found = model.detect(picture([(x + step, y, 3, 3) for x, y in corners], floor=floor))
        assert len(found.boxes) == 5000
    assert [thing.id for thing in found.objects] == list(range(1, 5001))
    assert all(thing.velocity == pytest.approx((10, 0)) and thing.since == 0 for thing in found.objects)


def test_a_detection_pickles():
    found = Run(path(*WALK), seconds=3, max_height=120).found[-1]
    copy = pickle.loads(pickle.dumps(found))
    assert copy.objects == found.objects != ()
    np.testing.assert_array_equal(copy.mask, found.mask)
