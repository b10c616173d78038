"""Crops for a heavier model, and its answers."""

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpu_bgs
from gpu_bgs import InputError, Options
from gpu_bgs.backends import get_backend, to_host
from gpu_bgs.detection.objects.crops import cut_crops, square_around
from gpu_bgs.evaluation.synthetic import Scene, Walker
from gpu_bgs.pipeline.pictures import picture_of
from gpu_bgs.video.writer import VideoWriter
from tests.objects.stage import FLOOR, Run, path, picture, subtractor

WALK = path((0.5, -24, 100), (6.5, 320, 100))
PARK = path((0.5, -24, 100), (3, 150, 100), (99, 150, 100))


def looks(actor, *, label, **options):
    """The time and the object of each crop."""
    seen = []

    def look(run, t, found):
        for thing in run.subtractor.crops(FLOOR, found, size=8)[0]:
            seen.append((t, thing))
            if label:
                run.subtractor.label(thing.id, label)

    Run(actor, each=look, **options)
    return seen


@pytest.mark.parametrize("fps", [2, 10, 30])
def test_a_labelled_walker_is_looked_at_once_when_whole(fps):
    ((t, thing),) = looks(WALK, label="person", seconds=8, fps=fps)
    assert thing.box[2:] == (26, 50) and t <= 1.5


def test_frames_that_max_fps_skips_give_no_crops():
    assert len(looks(WALK, label="person", seconds=8, fps=30, max_fps=5)) == 1


def test_crops_need_the_detection():
    model = subtractor()
    with pytest.raises(InputError, match="then its Detection"):
        model.crops(model.detect(FLOOR), FLOOR)


def test_what_never_shows_whole_is_looked_at_within_a_second():
    ((t, thing),) = looks(path((1, 0, 220), (6, 250, 220)), label="person", seconds=6)
    assert t <= 2 and not thing.clear


def test_a_stop_is_worth_one_more_look():
    assert [thing.moving for _, thing in looks(PARK, label="car", seconds=30, fps=5)] == [True, False]


def test_growth_is_worth_more_looks():
    areas = [
        thing.area
        for _, thing in looks(lambda t: [(20 * t + 5, 20, *[10 + 15 * t] * 2)], label="car", seconds=6)
    ]
    assert len(areas) >= 3 and all(np.divide(areas[1:], areas[:-1]) > 2.5)


def test_the_unlabelled_are_shown_again_ever_less_often():
    times = [t for t, _ in looks(PARK, label=None, seconds=40, fps=5)]
    assert np.diff(times[1:]) == pytest.approx([4, 8, 16], abs=0.21)


def test_a_label_names_later_events():
    run = Run(PARK, seconds=6, each=lambda run, t, found: t == 2 and run.subtractor.label(1, "car"))
    assert run.of("object_stop", "label") == run.of("object_end", "label") == [("car",)]
    assert "label" not in run.of("object_start")[0] and run.found[-1].objects[0].label == "car"


@pytest.mark.parametrize(("actor", "when"), [(PARK, 5), (WALK, 2)], ids=["at rest", "moving"])
def test_a_dismissed_object_ends_and_does_not_come_back(actor, when):
    run = Run(actor, seconds=8, each=lambda run, t, found: t == when and run.subtractor.dismiss(1))
    assert run.ids == [1] and run.of("object_end", "time") == [(when,)]
    assert actor is WALK or not any(found.mask.any() for found in run.found[10 * when + 1 :])


def test_what_was_dismissed_while_moving_is_learned_where_it_stops():
    run = Run(PARK, seconds=6, each=lambda run, t, found: t == 2 and run.subtractor.dismiss(1))
    assert run.ids == [1] and not run.found[-1].mask[:, 140:].any()


def test_a_dismissed_object_does_not_hide_a_larger_one_that_comes_out_of_it():
    def actor(t):
        return [(50 + 30 * t, 100, 10, 10) if t < 3 else (50 + 30 * t, 80, 30, 60)]

    assert Run(actor, seconds=5, each=lambda run, t, found: t == 2 and run.subtractor.dismiss(1)).ids == [
        1,
        2,
    ]


@pytest.mark.parametrize("answer", ["keep", "nothing", "dismiss", "hold"])
def test_answers_steer_the_default_detector(backend, answer):
    scene = Scene([Walker([(1, -0.1, 0.9), (3, 0.5, 0.9), (99, 0.5, 0.9)])], size=(160, 120))
    model = gpu_bgs.BackgroundSubtractor(
        backend=backend, fps=5, absorb_after=60 if answer == "dismiss" else 3
    )
    hold = None
    for index, shot in enumerate(scene.film(11, fps=5)):
        found = model.detect(shot.frame, hold=hold)
        if index == 22:
            (thing,) = found.objects
            hold = [thing.box] if answer == "hold" else None
            if answer == "keep":
                model.label(thing.id, "person", keep=True)
            elif answer == "dismiss":
                model.dismiss(thing.id)
    assert found.mask.any() == bool(found.objects) == (answer in ("keep", "hold"))


def test_a_late_answer_is_harmless_and_a_wrong_one_is_named():
    model = Run(WALK, seconds=8).subtractor
    model.label(1, "person"), model.dismiss(np.int64(1))
    for wrong in (2, 0, "1", None, 1.5, True):
        with pytest.raises(InputError, match=f"no object {wrong!r}"):
            model.dismiss(wrong)
    with pytest.raises(InputError, match="label of object 1"):
        model.label(1, 7)


@given(st.integers(0, 319), st.integers(0, 239), st.integers(1, 320), st.integers(1, 240))
def test_a_square_holds_its_box_and_stays_in_the_frame_if_it_can(x, y, width, height):
    width, height = min(width, 320 - x), min(height, 240 - y)
    left, top, side, _ = square_around((x, y, width, height), (320, 240))
    assert left <= x and top <= y and left + side >= x + width and top + side >= y + height
    assert side >= min(1.45 * max(width, height), 240)
    assert width > 240 or (left >= 0 and top >= 0 and left + side <= 320 and top + side <= 240)


@pytest.mark.parametrize("channels", [np.s_[1], np.s_[:3], np.s_[:]], ids=["grey", "colour", "alpha"])
def test_crops_equal_opencvs(backend, channels):
    image = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (90, 130, 4), np.uint8), (0, 0), 1)
    colour = image[..., [1, 1, 1]] if channels == 1 else image[..., :3]
    padded = np.pad(colour, [(15, 15), (0, 0), (0, 0)])
    squares = [(5, 7, 40, 40), (50, 10, 80, 80), (10, -15, 120, 120), (60, 50, 25, 25)]
    crops = to_host(cut_crops(get_backend(backend), Options(), image[..., channels], squares, 40, None))
    for crop, (x, y, side, _) in zip(crops, squares, strict=True):
        method = cv2.INTER_AREA if side > 40 else cv2.INTER_LINEAR
        expected = cv2.resize(padded[15 + y :][:side, x : x + side], (40, 40), interpolation=method)
        np.testing.assert_allclose(crop[1:-1, 1:-1], expected[1:-1, 1:-1], atol=1)


def test_crops_of_yuv_and_deep_frames_are_8_bit_colour():
    frames = {
        "bgr": lambda image: image * np.uint16(257),
        "yuv420p": lambda image: cv2.cvtColor(cv2.merge([image] * 3), cv2.COLOR_BGR2YUV_I420),
    }
    for pixel_format, convert in frames.items():
        model = subtractor(convert(FLOOR), pixel_format=pixel_format, fps=0.5)
        model.detect(convert(FLOOR))
        frame = convert(image := picture([(100, 100, 30, 30)]))
        (thing,), crops = model.crops(frame, found := model.detect(frame), size=64)
        x, y, side, _ = found.square_around(thing)
        assert crops.dtype == np.uint8
        np.testing.assert_allclose(crops[0], cv2.merge([image[y : y + side, x : x + side]] * 3), atol=2)


def test_watch_gates_a_model(tmp_path, backend):
    pytest.importorskip("aiohttp", reason="`watch` needs the extra `serve`.")
    with VideoWriter(tmp_path / "door.mp4", fps=10) as video:
        for shot in Scene([Walker([(2, -0.1, 0.9), (6, 1.1, 0.9)])], size=(160, 120)).film(7, fps=10):
            video.write(shot.frame)
    events, crops = [], 0
    for (item,) in gpu_bgs.watch(
        {"backend": backend, "cameras": {"door": {"source": tmp_path / "door.mp4"}}}
    ):
        objects, images = item.crops(size=32)
        assert images.shape == (len(objects), 32, 32, 3) and item.crops(size=32)[0] == objects
        for thing in objects:
            item.label(thing.id, "person")
        events, crops = events + item.events, crops + len(objects)
    assert 1 <= crops <= 2
    assert [event["label"] for event in events if event["type"] == "object_end"] == ["person"]


def test_dim_10_bit_video_is_shown_as_it_is(tmp_path, backend):
    pytest.importorskip("aiohttp", reason="`watch` needs the extra `serve`.")
    with av.open(tmp_path / "dusk.mkv", "w") as video:
        stream = video.add_stream("ffv1", rate=1, width=320, height=240, pix_fmt="yuv420p10le")
        for boxes in ([], [], [(100, 100, 30, 30)]):
            video.mux(
                stream.encode(av.VideoFrame.from_ndarray(cv2.merge([picture(boxes) // 4] * 3), "bgr24"))
            )
        video.mux(stream.encode())
    camera = {"source": tmp_path / "dusk.mkv", "method": "paper", "init_frames": 1}
    *_, (item,) = (
        batch for batch in gpu_bgs.watch({"backend": backend, "cameras": {"a": camera}}) if batch[0].frame
    )
    for shown in (to_host(item.crops()[1]), picture_of(item)):
        assert np.median(shown) == pytest.approx(FLOOR[0, 0] / 4, abs=2)
