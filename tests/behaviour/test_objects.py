"""What the default detector finds: objects of any size, in grey or colour, from the second frame."""

import cv2
import numpy as np
import pytest

from gpu_bgs.evaluation.synthetic import Board, Scene, Shot, Walker
from tests.behaviour.harness import FPS, crossing, grey, run, two_people


@pytest.fixture(scope="module")
def in_colour():
    return run(Scene(two_people(1)).film(5.5))


def test_people_in_steady_light_are_found(in_colour):
    in_colour.assert_f_above(0.88)


def test_an_empty_room_is_never_marked():
    steps = run(Scene().film(4))
    steps.assert_false_share_under(1e-4)
    assert not [step.time for step in steps if len(step.found.boxes) or step.found.light_changed]


def test_four_times_the_size_scores_alike(in_colour):
    large = run(Scene(two_people(1), size=(1280, 960)).film(5.5)).counts.f_measure
    small = in_colour.counts.f_measure
    assert abs(large - small) <= 0.03, f"F is {small:.3f} at 320x240 and {large:.3f} at 1280x960"


def test_grey_scores_nearly_as_well_as_colour(in_colour):
    in_grey = run(Scene(two_people(1)).film(5.5), convert=grey).counts.f_measure
    colour = in_colour.counts.f_measure
    assert abs(in_grey - colour) <= 0.06, f"F is {colour:.3f} in colour and {in_grey:.3f} in grey"


def test_a_person_12_pixels_wide_is_found_at_1080p():
    person = Walker([(0.5, 0.7, 0.75), (1.7, 0.72, 0.75)], height=38 / 1080)
    steps = run(Scene([person], size=(1920, 1080)).film(1.7))
    width = np.mean([cv2.boundingRect(np.uint8(step.truth == 255))[2] for step in steps.during(0.5)])
    assert 11 <= width <= 13, f"the scene's person is {width:.1f} pixels wide"
    steps.during(0.7).assert_boxed()
    steps.assert_false_share_under(1e-3)


def test_it_detects_from_the_second_frame():
    person = Walker([(0.5 / FPS, 0.5, 0.9), (1, 0.8, 0.9)])
    steps = run(Scene([person]).film(1)).during(1 / FPS)
    steps.assert_boxed()
    steps.assert_found()


@pytest.mark.parametrize("leaves", [0.0, 3.0], ids=["walking", "standing"])
@pytest.mark.parametrize("x", [0.27, 0.72], ids=["textured", "plain"])
def test_someone_in_the_first_frame_leaves_a_ghost_for_under_two_seconds(x, leaves):
    # They are clear of the place where they stood within 0.6 s.
    person = Walker([(-1, x, 0.9), (leaves, x, 0.9), (leaves + 3, x + 1, 0.9)])
    run(Scene([person]).film(leaves + 4)).during(leaves + 2.6).assert_false_share_under(0.002)


@pytest.mark.parametrize("texture", [0.0, 0.25], ids=["plain", "textured"])
@pytest.mark.parametrize("entry", [2.0, 0.01], ids=["slides in", "appears at once"])
@pytest.mark.parametrize("share", [0.4, 0.8])
def test_an_object_that_fills_much_of_the_view_is_found(share, entry, texture):
    path = [(1, -share / 2, 1), (1 + entry, share / 2, 1), (4.5, share / 2 + 0.1, 1)]
    steps = run(Scene([Board(path, (share, 1), (120, 104, 96), texture)]).film(4.5))
    steps.assert_f_above(0.8)
    steps.during(1.2 + entry).assert_found()


@pytest.mark.parametrize("level", [95, 165], ids=["darker", "lighter"])
def test_a_grey_object_on_a_grey_floor_is_found(level):
    # The floor there is about 128.
    crate = Board([(1, 1.1, 0.9), (3, 0.72, 0.9)], (0.14, 0.2), (level, level, level))
    steps = run(Scene([crate]).film(3)).during(2)
    steps.assert_found()
    steps.assert_boxed()


def test_an_object_that_differs_only_in_colour_is_found():
    # The floor there is about 128, which is the mean of these channels.
    crate = Board([(1, 0.95, 0.9), (3, 0.72, 0.9)], (0.1, 0.15), (80, 80, 224))
    run(Scene([crate]).film(3)).during(1.2).assert_found()


def test_a_plain_object_that_hides_faint_texture_is_no_shadow():
    random = np.random.default_rng(0)
    floor = cv2.normalize(
        cv2.GaussianBlur(random.random((240, 320)), (0, 0), 2), None, 50, 200, cv2.NORM_MINMAX
    )

    def shot(number):
        truth = np.zeros(floor.shape, np.uint8)
        truth[80:128, 5 * number :][:, :48] = 255 * (number >= 5)
        frame = np.where(truth, 175, floor) + random.normal(0, 2, floor.shape)
        return Shot(number / 30, frame.astype(np.uint8), truth)

    run(map(shot, range(40))).assert_f_above(0.9)


@pytest.mark.parametrize("outfit", range(4))
def test_a_walker_has_one_box_whatever_they_wear(outfit):
    steps = run(Scene([crossing(1, outfit=outfit)]).film(4.4)).during(1.6)
    steps.assert_boxed()
    boxes = np.mean([len(step.found.boxes) for step in steps])
    assert boxes < 1.5, f"one person has {boxes:.2f} boxes on average"
