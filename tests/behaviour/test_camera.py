"""The detector recovers from what happens to a camera."""

import numpy as np
import pytest

import gpu_bgs
from gpu_bgs.evaluation.synthetic import Board, Conditions, Scene, Walker, lamp, switch
from tests.behaviour.harness import SIZE, crossing, run, stopping, two_people

DAY = Conditions()
BLINDED = {
    "black": Conditions(gain=0, noise=0),
    "noisy black": Conditions(gain=0, offset=4),
    "blown out": Conditions(gain=30),
}
UPSETS = {
    "infrared": Conditions(
        gain=0.45 * lamp(SIZE, (0.5, 0.55), 0.4, 2.0), reshade=0.4, noise=4, infrared=True
    ),
    "nudged": Conditions(shift=(0.008, 0.006)),
    "knocked": Conditions(shift=(0.06, -0.04)),
}


@pytest.mark.parametrize("seconds", [0.05, 3], ids=["one frame", "three seconds"])
@pytest.mark.parametrize("name", BLINDED)
def test_blank_frames_do_not_damage_the_model(name, seconds):
    back = 2 + seconds
    person = Walker([(back, 0.3, 0.9), (back + 1.5, 0.75, 0.9)])
    scene = Scene([person], switch(DAY, (2, BLINDED[name]), (back, DAY)))
    steps = run(scene.film(back + 1.5)).during(back)
    steps.assert_false_share_under(0.01)
    steps.assert_f_above(0.85)


def test_someone_who_stopped_is_still_held_after_blank_frames():
    scene = Scene([stopping(1, 7)], switch(DAY, (4, BLINDED["black"]), (5, DAY)))
    run(scene.film(7)).during(5.2).assert_found()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("shape", [(700, 1), (60, 80, 3)])
def test_the_model_recovers_from_any_frames_at_any_times(backend, shape, seed):
    random, time = np.random.default_rng(seed), 0.0
    subtractor = gpu_bgs.BackgroundSubtractor(backend=backend)
    for _ in range(100):
        levels = [[0], [255], [0, 255], range(4), range(256)][random.integers(5)]
        time += random.choice([0, 0.03, 5, 1e5])
        subtractor.detect(random.choice(levels, shape).astype(np.uint8), time=time)
    scene = random.integers(60, 200, shape, np.uint8)
    for _ in range(80):
        found = subtractor.detect(scene, time=(time := time + 1))
    assert not found.mask.any()
    assert np.abs(subtractor.getBackgroundImage().astype(int) - scene).mean() < 2


def test_a_camera_that_starts_black_learns_the_scene():
    steps = run(Scene([crossing(3.5)], switch(BLINDED["black"], (1, DAY))).film(7.5))
    steps.during(3, 3.5).assert_false_share_under(0.01)
    steps.during(3.5).assert_f_above(0.85)


@pytest.mark.parametrize("name", UPSETS)
def test_under_one_percent_is_marked_two_seconds_after_an_upset(name):
    steps = run(Scene([crossing(5)], switch(DAY, (2, UPSETS[name]))).film(9))
    steps.during(4, 5).assert_false_share_under(0.01)
    steps.during(5).assert_f_above(0.7)


def test_colour_returns_after_infrared():
    steps = run(Scene([], switch(UPSETS["infrared"], (2, DAY))).film(5))
    steps.during(4).assert_false_share_under(0.01)


def crate(path):
    return Board(path, (0.16, 0.25), (60, 110, 170), texture=0.1)


def test_what_moved_into_place_is_held():
    pushed = crate([(1, 1.1, 0.9), (2.5, 0.75, 0.9), (8, 0.75, 0.9)])
    run(Scene([pushed]).film(8)).during(2.5).assert_found()


@pytest.mark.parametrize("name", ["infrared", "knocked"])
def test_what_appeared_with_a_change_of_the_whole_frame_and_never_moved_is_absorbed(name):
    revealed = crate([(2, 0.75, 0.9), (6, 0.75, 0.9)])
    run(Scene([revealed], switch(DAY, (2, UPSETS[name]))).film(6)).during(4).assert_not_found()


@pytest.mark.parametrize("pixels", [0.5, 1.5])
def test_people_are_found_through_camera_shake(pixels):
    def shaking(time):
        across, down = np.sin(np.array([[17.3, 7.9], [23.1, 5.3]]) * time).mean(axis=1) * 2 * pixels
        return Conditions(shift=(across / SIZE[0], down / SIZE[1]))

    steps = run(Scene(two_people(4), shaking).film(8.5))
    steps.during(3, 4).assert_false_share_under(0.01)
    steps.during(4).assert_f_above(0.7)


def test_a_saved_model_goes_on_as_the_original_does(tmp_path):
    scene = Scene([stopping(1, 6)], switch(DAY, (4.5, Conditions(gain=0.6))))
    original = gpu_bgs.BackgroundSubtractor()
    run(scene.film(4), original)
    original.save(tmp_path / "room.npz")
    restored = gpu_bgs.BackgroundSubtractor.load(tmp_path / "room.npz")
    first, second = (run(scene.film(6, start=4), subtractor) for subtractor in (original, restored))
    second.assert_boxed()
    differing = sum(
        np.count_nonzero(a.found.mask != b.found.mask) for a, b in zip(first, second, strict=True)
    )
    assert differing == 0, f"{differing} pixels differ"
