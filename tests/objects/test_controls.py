"""`hold`, `confidence` and `configure`."""

import pickle

import numpy as np
import pytest

from gpu_bgs import BackgroundSubtractor, CameraGroup, InputError
from gpu_bgs.detection.hold import held_cells
from gpu_bgs.evaluation.synthetic import Scene, Walker
from gpu_bgs.pipeline.overlay import draw_overlay
from tests.core import scenes
from tests.objects.stage import FLOOR, HALVES, UPRIGHT, Run, path, subtractor

WALK = path((0, 0, 100), (6, 290, 100))


@pytest.mark.parametrize(
    "boxes", [[(-5, 40, 65.5, 30), (200, 0, 999, 10)], np.array([[0, 40, 61, 30], [200, 0, 120, 10]])]
)
def test_hold_takes_boxes_as_it_takes_a_mask(backend, boxes):
    camera, mask = subtractor(backend=backend, max_height=120)._camera, np.zeros_like(FLOOR)
    mask[40:70, :61] = mask[:10, 200:] = 255
    with camera.backend.scope():
        cells = [
            camera.backend.fetch(held_cells(camera.detector.grid, hold, camera.tracker))()
            for hold in (boxes, mask)
        ]
    np.testing.assert_array_equal(*cells)


@pytest.mark.parametrize(
    "hold", [[1, 2, 3, 4], [[1, 2, 3]], [[1, 2, -3, 4]], [[1, 2, np.nan, 4]], "box", [[1], []]]
)
def test_a_bad_hold_is_refused(hold):
    model = subtractor()
    model.detect(FLOOR, hold=[]), model.detect(FLOOR, hold=np.empty((0, 4)))
    with pytest.raises(InputError, match="hold as"):
        model.detect(FLOOR, hold=hold)


@pytest.mark.parametrize("method", scenes.METHODS)
@pytest.mark.parametrize("options", [{}, {"max_height": 40, "zones": scenes.ZONES}])
def test_pictures_that_are_read_late_are_their_own_frames(backend, method, options):
    early, late = (scenes.subtractor(backend=backend, method=method, **options) for _ in range(2))
    masks = [early.apply(frame) for frame in scenes.FRAMES]
    detections = [late.detect(frame) for frame in scenes.FRAMES]
    assert any(mask.any() for mask in masks)
    for mask, found in zip(masks, detections, strict=True):
        np.testing.assert_array_equal(found.mask, mask)
        confidence = found.confidence
        assert confidence.dtype == np.float32 and confidence.shape == mask.shape
        assert 0 <= confidence.min() <= confidence.max() <= 1 and found.confidence is confidence
        assert not mask.any() or confidence[mask > 0].mean() > 0.5 > confidence[mask == 0].mean()


@pytest.mark.parametrize("method", scenes.METHODS)
def test_configure_keeps_the_model(backend, method):
    changed, steady = (scenes.subtractor(backend=backend, method=method) for _ in range(2))
    for index, frame in enumerate(scenes.FRAMES):
        changed.configure(event_gap=index, lines=UPRIGHT if index % 2 else None)
        found, expected = changed.detect(frame), steady.detect(frame)
        np.testing.assert_array_equal(found.mask, expected.mask)
        assert [thing.id for thing in found.objects] == [thing.id for thing in expected.objects]


def test_configure_takes_effect_on_an_object_under_way():
    run = Run(
        WALK,
        seconds=6,
        each=lambda run, t, _: t == 1 and run.subtractor.configure(lines=UPRIGHT, zones=HALVES),
    )
    assert run.of("line_cross", "object") == [(1,)] and run.of("zone_enter", "zone") == [("west",), ("east",)]


def test_configure_to_other_cells_keeps_the_background_and_the_object():
    scene = Scene([Walker([(1, -0.1, 0.9), (6, 1.1, 0.9)])], size=(320, 240))
    model = BackgroundSubtractor(fps=10, max_height=120)
    for index, shot in enumerate(scene.film(4, fps=10)):
        if index == 30:
            model.configure(max_height=None)
        found = model.detect(shot.frame)
        if index >= 30:
            marked, true = found.mask > 0, shot.truth == 255
            assert (marked & true).sum() > 0.6 * (marked | true).sum()
            assert [thing.id for thing in found.objects] == [1]


def test_a_new_max_fps_applies_to_the_next_frame():
    model = subtractor(fps=10, max_fps=0.1)
    assert [model.detect(FLOOR).skipped for _ in range(2)] == [False, True]
    model.configure(max_fps=None)
    assert not model.detect(FLOOR).skipped


def test_the_papers_options_go_with_its_method():
    model = subtractor(threshold=500)
    model.configure(method="adaptive")
    assert model.options == BackgroundSubtractor().options


def test_a_bad_change_changes_nothing():
    model = BackgroundSubtractor(sensitivity=0.6)
    with pytest.raises(InputError, match="Did you mean 'sensitivity'"):
        model.configure(event_gap=9, sensitivty=0.7)
    with pytest.raises(AttributeError, match=r"configure\(sensitivity=0.9\)"):
        model.sensitivity = 0.9
    assert (model.options.sensitivity, model.options.event_gap) == (0.6, 2)


def test_ids_count_on_after_a_reset():
    run = Run(WALK, seconds=6, each=lambda run, t, _: t == 3 and run.subtractor.forget_objects())
    assert run.ids == [1, 2]
    run.subtractor.reset()
    assert run.subtractor.next_object_id == 3


def test_a_used_group_pickles(backend):
    group = CameraGroup(backend=backend)
    group.add("door", fps=4)
    for frame in scenes.FRAMES[:-1]:
        group.detect({"door": frame})
    copy = pickle.loads(pickle.dumps(group))
    np.testing.assert_array_equal(
        *(each.apply({"door": scenes.FRAMES[-1]})["door"] for each in (copy, group))
    )


@pytest.mark.parametrize("size", [(320, 240), (160, 120)])
def test_the_overlay_shows_zones_lines_ids_and_trails(size):
    run = Run(WALK, seconds=2, lines={"gate": [[0.75, 0], [0.75, 1]]}, zones={"west": HALVES["west"]})
    found, blank = run.found[-1], np.zeros(size[::-1], np.uint8)
    drawn = draw_overlay(blank, objects=found.objects, options=run.subtractor.options, size=found.size).any(
        axis=2
    )
    x, y, _, height = found.objects[0].box

    def shows(left, top, width=4, height=4):
        window = np.array([top, top + height, left, left + width]) * size[0] // 320
        return drawn[window[0] : window[1], window[2] : window[3]].any()

    assert shows(158, 200) and shows(238, 200) and shows(50, y + height - 2) and shows(x, y - 20, 20, 14)
    assert not shows(200, 200) and not shows(50, 60)
