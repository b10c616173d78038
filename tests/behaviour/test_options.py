"""Each option does what it says."""

from itertools import pairwise

import cv2
import numpy as np
import pytest

import gpu_bgs
from gpu_bgs.evaluation.synthetic import Board, Conditions, Scene, Walker, switch
from gpu_bgs.events import EventTracker
from tests.behaviour.harness import FPS, Run, crossing, grey, run, stopping, two_people

LEFT = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]
RIGHT = [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]


def marked(steps, area=np.s_[:]):
    return sum(np.count_nonzero(step.found.mask[area]) for step in steps)


def test_sensitivity_decides_how_faint_an_object_is_found():
    # From 4 to 36 grey levels above the floor, in a colour a little off the floor's own.
    crates = [
        Board(
            [(1 + i, 0.92, 0.9), (1.9 + i, 0.72, 0.9)], (0.1, 0.15), (128 + step, 128 + step, 128 + step / 2)
        )
        for i, step in enumerate([4, 8, 12, 18, 26, 36])
    ]
    shots = list(Scene(crates).film(7))
    recalls = [run(shots, sensitivity=value).counts.metrics()["recall"] for value in (0, 0.5, 1)]
    assert recalls[0] < recalls[1] < recalls[2], f"recall at sensitivity 0, 0.5 and 1: {recalls}"


@pytest.mark.parametrize("sensitivity", [0, 1])
def test_both_ends_of_sensitivity_are_usable(sensitivity):
    run(Scene(two_people(1)).film(5.5), sensitivity=sensitivity).assert_f_above(0.7)


@pytest.mark.parametrize("max_height", [None, 120])
@pytest.mark.parametrize(("min_size", "boxes"), [(8, 2), (30, 1), (100, 0)])
def test_min_size_is_a_side_in_source_pixels(min_size, boxes, max_height):
    squares = [
        Board([(1, 0.7, y), (2, 0.85, y)], (side / 320, side / 240), (40, 40, 200))
        for side, y in [(16, 0.7), (48, 0.98)]
    ]
    steps = run(Scene(squares).film(2), min_size=min_size, max_height=max_height).during(1.3)
    counted = [len(step.found.boxes) for step in steps]
    assert set(counted) == {boxes}, f"squares of 16 and 48 pixels gave {counted} boxes"
    assert bool(marked(steps)) == bool(boxes)


def test_zones_name_where_the_motion_is():
    steps = run(Scene([crossing(1)]).film(4.4), zones={"rug": LEFT, "door": RIGHT})
    for start, end, names in [
        (0, 1, set()),
        (1.6, 2.4, {"rug"}),
        (3, 3.05, {"rug", "door"}),
        (3.6, 5, {"door"}),
    ]:
        seen = [set(step.found.zones) for step in steps.during(start, end)]
        assert all(zones == names for zones in seen), f"from {start} s the zones are {seen}, not {names}"


@pytest.mark.parametrize("form", ["polygons", "array", "image"])
@pytest.mark.parametrize("option", ["zones", "exclude"])
def test_only_the_watched_half_is_marked(option, form, tmp_path):
    picture = np.zeros((240, 320), np.uint8)
    picture[:, np.s_[160:] if option == "zones" else np.s_[:160]] = 255
    cv2.imwrite(str(tmp_path / "mask.png"), picture)
    polygons = {"door": RIGHT} if option == "zones" else [LEFT]
    area = {"polygons": polygons, "array": picture, "image": str(tmp_path / "mask.png")}[form]
    steps = run(Scene([crossing(1)]).film(4.4), **{option: area})
    assert marked(steps, np.s_[:, :159]) == 0
    assert not any(len(step.found.boxes) for step in steps.during(0, 2.4))
    steps.during(3.6).assert_found()


def test_an_excluded_clock_affects_nothing_around_it():
    def with_clock(shot):
        frame = shot.frame.copy()
        frame[100:130, 130:230] = 0
        cv2.putText(
            frame, f"{shot.time * 7919:07.1f}", (134, 122), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255,) * 3, 2
        )
        return shot._replace(frame=frame)

    # The clock's own rectangle and one pixel more. The walker's head passes behind it.
    left, top, right, bottom = 129 / 320, 99 / 240, 231 / 320, 131 / 240
    exclude = [[[left, top], [right, top], [right, bottom], [left, bottom]]]
    shots = list(Scene([crossing(1)], switch(Conditions(), (3.5, Conditions(gain=0.6)))).film(5))
    plain, clocked = run(shots, exclude=exclude), run(map(with_clock, shots), exclude=exclude)
    assert marked(clocked, np.s_[100:130, 130:230]) == 0
    differing = sum(
        np.count_nonzero(a.found.mask != b.found.mask) for a, b in zip(plain, clocked, strict=True)
    )
    assert marked(plain) > 0
    assert differing == 0, f"the clock changed {differing} pixels around it, of {marked(plain)} marked"


def test_max_height_keeps_masks_and_boxes_in_source_pixels():
    steps = run(Scene([crossing(1)], size=(640, 480)).film(4.4), max_height=160)
    assert {step.found.mask.shape for step in steps} == {(480, 640)}
    steps.during(1.6).assert_boxed()
    steps.assert_f_above(0.8)


def test_max_fps_skips_frames_and_repeats_the_last_result():
    steps = run(Scene([crossing(1)]).film(4, fps=30), max_fps=5)
    judged = Run(step for step in steps if not step.found.skipped)
    assert 19 <= len(judged) <= 21, f"{len(judged)} frames were judged in 4 s, with max_fps=5"
    judged.during(1.6).assert_boxed()
    for before, step in pairwise(steps):
        assert not step.found.skipped or np.array_equal(step.found.mask, before.found.mask)


def motion_starts(scene, end, **options):
    subtractor = gpu_bgs.BackgroundSubtractor(**options)
    tracker = EventTracker("room", subtractor.options)
    steps = enumerate(run(scene.film(end), subtractor), 1)
    events = [event for number, step in steps for event in tracker.update(step.found, step.time, number)]
    return [event["time"] for event in events if event["type"] == "motion_start"]


@pytest.mark.parametrize(("options", "events"), [({}, 1), ({"min_duration": 1.5}, 0)])
def test_min_duration_drops_brief_motion(options, events):
    starts = motion_starts(Scene([crossing(1, seconds=1)]), 3, **options)
    assert len(starts) == events, f"under a second of motion started events at {starts}"


@pytest.mark.parametrize(("options", "events"), [({}, 1), ({"event_gap": 0.5}, 2)])
def test_event_gap_joins_or_splits_motion(options, events):
    starts = motion_starts(Scene([crossing(1, seconds=2), crossing(4, seconds=2)]), 6, **options)
    assert len(starts) == events, f"two passes a second apart started events at {starts}"


def test_with_a_background_the_first_frame_is_judged():
    scene = Scene([Walker([(0, 0.45, 0.9), (3, 0.45, 0.9)])], Conditions(gain=0.7))
    steps = run(scene.film(3), background=scene.empty)
    steps.assert_found()
    steps.assert_false_share_under(0.01)


@pytest.mark.parametrize(
    ("convert", "white"),
    [
        (lambda frame: frame.astype(np.uint16) * 257, None),
        (lambda frame: frame.astype(np.float32) / 255, None),
        (lambda frame: frame.astype(np.uint16) * 16, 4080),
        (lambda frame: frame.astype(np.float64), 255),
        (lambda frame: cv2.cvtColor(frame, cv2.COLOR_BGR2BGRA), None),
    ],
    ids=["uint16", "float32", "12 bits", "float64 to 255", "BGRA"],
)
def test_the_same_picture_gives_the_same_mask_in_any_type(convert, white):
    shots = list(Scene([crossing(0.2)]).film(2))
    usual, other = run(shots), run(shots, convert=convert, **({"white": white} if white else {}))
    differing = sum(np.count_nonzero(a.found.mask != b.found.mask) for a, b in zip(usual, other, strict=True))
    assert differing < 0.002 * marked(usual), f"{differing} of {marked(usual)} marked pixels differ"


class TestLearningRate:
    scene = Scene([stopping(1, 7)])

    def recall_after_standing(self, rate, **options):
        subtractor = gpu_bgs.BackgroundSubtractor(fps=FPS, **options)
        for shot in self.scene.film(7):
            mask = subtractor.apply(shot.frame, learningRate=rate if shot.time > 1 else -1)
        return np.mean(mask[shot.truth == 255] == 255)

    def test_zero_freezes_the_model(self):
        subtractor = gpu_bgs.BackgroundSubtractor(fps=FPS)
        run(self.scene.film(1), subtractor)
        before = subtractor.getBackgroundImage()
        for shot in self.scene.film(3, start=1):
            subtractor.apply(shot.frame, learningRate=0)
        assert np.array_equal(subtractor.getBackgroundImage(), before)

    def test_zero_absorbs_nothing(self):
        assert self.recall_after_standing(0, absorb_after=1) > 0.7

    def test_a_high_rate_learns_someone_who_stops(self):
        assert self.recall_after_standing(0.3) < 0.05

    def test_one_restarts_from_this_frame(self):
        subtractor = gpu_bgs.BackgroundSubtractor(fps=FPS)
        run(self.scene.film(4), subtractor)
        frame = self.scene.shot(4).frame
        subtractor.apply(frame, learningRate=1)
        assert np.abs(subtractor.getBackgroundImage().astype(int) - frame).max() <= 1
        assert not subtractor.apply(self.scene.shot(4.1).frame).any()


class TestPaperMethod:
    shots = tuple(Scene([crossing(0.5, outfit=1)], switch(Conditions(), (2, Conditions(gain=0.6)))).film(2.5))

    def run(self, **options):
        return run(self.shots, convert=grey, **{"method": "paper", "init_frames": 7} | options)

    def test_it_finds_a_walker_through_a_switch_untuned(self):
        steps = self.run()
        steps.during(1.2).assert_boxed()
        steps.assert_false_share_under(0.03)

    def test_masks_are_empty_for_init_frames(self):
        steps = self.run(init_frames=20)
        assert marked(steps[:20]) == 0
        assert marked(steps[20:21]) > 0

    def test_a_larger_window_draws_a_wider_halo(self):
        halos = [self.run(window=window, threshold=40 * window**2).counts.fp for window in (3, 5, 7)]
        assert halos[0] < halos[1] < halos[2]

    def test_a_higher_threshold_marks_less(self):
        counts = [marked(self.run(threshold=threshold)) for threshold in (500, 5000, 50000)]
        assert counts[0] > counts[1] > counts[2]

    def test_a_larger_phi_forgives_less_offset(self):
        assert marked(self.run(phi=100, threshold=2000)) > marked(self.run(phi=0.001, threshold=2000))
