import numpy as np
import pytest

from gpu_bgs.evaluation.synthetic import Board, Conditions, Scene, Walker

WALKER = Walker([(0, -0.1, 0.9), (4, 1.1, 0.9)])


def test_a_seed_and_a_time_fix_the_frame():
    frame = Scene([WALKER]).shot(2).frame
    assert np.array_equal(frame, list(Scene([WALKER]).film(2.1))[30].frame)
    assert not np.array_equal(frame, Scene([WALKER], seed=1).shot(2).frame)


@pytest.mark.parametrize("shift", [(0, 0), (0.05, -0.05)])
def test_the_truth_marks_what_differs_from_the_empty_room(shift):
    conditions = Conditions(noise=0, shift=shift)
    shot = Scene([WALKER], conditions).shot(2.5)
    difference = np.abs(shot.frame.astype(int) - Scene([], conditions).shot(2.5).frame).max(axis=2)
    assert difference[shot.truth == 0].max() < 15
    assert np.mean(difference[shot.truth == 255] > 15) > 0.95


def test_a_board_covers_its_share_of_the_view_only_while_it_exists():
    scene = Scene([Board([(1, 0.4, 1), (2, 0.4, 1)], (0.8, 1), (90, 90, 90))])
    assert [np.mean(scene.shot(time).truth == 255) for time in (0.9, 1.5, 2.1)] == [0, 0.8, 0]


def test_light_follows_its_formula_and_noise_is_fresh_in_each_frame():
    scene = Scene([], Conditions(gain=0.6, gamma=1.3, offset=40, noise=5))
    expected = 0.6 * 255 * (scene.empty / 255) ** 1.3 + 40
    first, second = (shot.frame - expected for shot in scene.film(2, fps=1))
    assert first.mean() == pytest.approx(0, abs=0.05)
    assert first.std() == pytest.approx(5, abs=0.05)
    assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.01
