from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from gpu_bgs import BackgroundSubtractor, InputError
from gpu_bgs.backends import host
from tests.conftest import why_unavailable
from tests.core.scenes import FRAMES, ZONES, assert_same, clip, masks_of, subtractor

HEIGHT, WIDTH = FRAMES[0].shape[:2]
GREY = [cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) for frame in FRAMES]


def test_masks_are_new_binary_arrays(backend, method):
    model = subtractor(backend=backend, method=method)
    masks, copies = zip(*((mask := model.apply(frame), mask.copy()) for frame in FRAMES), strict=True)
    assert_same(masks, copies)
    assert {(mask.shape, mask.dtype.name, mask.flags.writeable) for mask in masks} == {
        ((HEIGHT, WIDTH), "uint8", True)
    }
    assert not masks[0].any()
    assert np.unique(masks[-1]).tolist() == [0, 255]


def test_detect_gives_the_mask_of_apply_with_its_boxes_and_zones(backend, method):
    model = subtractor(backend=backend, method=method, zones=ZONES)
    found = [model.detect(frame) for frame in FRAMES]
    masks = masks_of(subtractor(backend=backend, method=method, zones=ZONES), FRAMES)
    assert_same([each.mask for each in found], masks)
    assert found[0].boxes.shape == (0, 4) and found[0].zones == ()
    assert found[-1].boxes.dtype == np.int32 and found[-1].zones == ("right",)
    for x, y, width, height in found[-1].boxes:
        assert masks[-1][y : y + height, x : x + width].any() and x + width <= WIDTH and y + height <= HEIGHT


def padded(frame):
    return np.pad(frame, [(0, 0), (0, 5), (0, 0)])[:, :-5]


FORMS = {
    "uint16": (lambda frame: frame * np.uint16(257), {}),
    "rgb": (lambda frame: frame[..., ::-1], {"pixel_format": "rgb"}),
    "float32": (lambda frame: frame / np.float32(255), {}),
    "float64": (lambda frame: frame / 255, {}),
    "float to 255": (lambda frame: frame.astype(np.float32), {"white": 255}),
    "12-bit": (lambda frame: frame * np.uint16(16), {"white": 255 * 16}),
    "thermal": (lambda frame: frame * np.uint16(4) + 30_000, {"black": 30_000, "white": 31_020}),
    "alpha": (lambda frame: np.dstack([frame, frame[::-1, :, 0]]), {}),
    "padded rows": (padded, {}),
    "reversed": (lambda frame: frame[::-1, :, ::-1].copy()[::-1, :, ::-1], {}),
    "planes first": (lambda frame: np.moveaxis(np.moveaxis(frame, 2, 0).copy(), 0, 2), {}),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_same_picture_gives_the_same_mask_in_any_form(backend, method, form):
    convert, options = FORMS[form]
    frames = FRAMES[::2]
    masks = masks_of(subtractor(backend=backend, method=method, **options), map(convert, frames))
    assert_same(masks, masks_of(subtractor(backend=backend, method=method), frames))


def test_grey_may_have_a_channel_axis(backend, method):
    masks = masks_of(subtractor(backend=backend, method=method), [frame[..., None] for frame in GREY])
    assert_same(masks, masks_of(subtractor(backend=backend, method=method), GREY))
    assert masks[-1].any()


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame.astype(np.float32),
        lambda frame: frame / 127.5 - 1,
        lambda frame: frame / 65535,
    ],
    ids=["floats to 255", "-1 to 1", "tiny floats"],
)
def test_a_float_picture_that_does_not_fit_its_range_names_white(convert):
    with pytest.raises(InputError, match="white"):
        masks_of(subtractor(backend="numpy"), map(convert, FRAMES))


def test_a_dark_start_is_no_reason_to_refuse_16_bits():
    frames = [np.zeros_like(FRAMES[0]), FRAMES[0] // 32, FRAMES[0]]
    assert len(masks_of(subtractor(backend="numpy"), [frame * np.uint16(257) for frame in frames])) == 3


@pytest.mark.parametrize("shape", [(1, 1), (1, 70), (70, 1), (2, 3, 3), (5, 16_384)])
def test_any_size_works(backend, method, shape):
    model, frame = subtractor(backend=backend, method=method), np.full(shape, 90, np.uint8)
    for _ in range(5):
        found = model.detect(frame)
    assert found.mask.shape == shape[:2] and not found.mask.any()


def with_value(value):
    frame = FRAMES[0] / 255
    frame[-1, -1, 2] = value
    return frame


FLOATS = [frame / 255 for frame in FRAMES]
BAD_CALLS = {
    "None": (lambda model: model.apply(None), "got None"),
    "list": (lambda model: model.apply([[1.0]]), "got list"),
    "path": (lambda model: model.apply("frame.png"), "got str"),
    "empty": (lambda model: model.apply(np.zeros((0, 9, 3))), r"\(0, 9, 3\)"),
    "huge": (lambda model: model.apply(np.broadcast_to(0.0, (16_385, 16_385))), "16,384"),
    "channels first": (lambda model: model.apply(np.moveaxis(FLOATS[0], 2, 0)), "channels last"),
    "size": (lambda model: model.apply(FLOATS[0][1:]), f"{WIDTH}x{HEIGHT}.*got {WIDTH}x{HEIGHT - 1}"),
    "grey": (lambda model: model.apply(FLOATS[0][..., 0]), "colour.*got.*grey"),
    "type": (lambda model: model.apply(FRAMES[0]), "float32.*got.*uint8"),
    "int64": (lambda model: model.apply(FRAMES[0].astype(int)), "got int64"),
    "bool": (lambda model: model.apply(FRAMES[0] > 9), "got bool"),
    "NaN": (lambda model: model.apply(with_value(np.nan)), "NaN"),
    "NaN on a restart": (lambda model: model.apply(with_value(np.nan), learningRate=1), "NaN"),
    "infinity": (lambda model: model.apply(with_value(np.inf)), "infinity"),
    "range": (lambda model: model.apply(with_value(200)), "white"),
    "rate as fgmask": (lambda model: model.apply(FLOATS[0], 0.01), "learningRate=0.01"),
    "small fgmask": (lambda model: model.apply(FLOATS[0], np.zeros((4, 4), np.uint8)), "fgmask"),
    "read-only fgmask": (lambda model: model.apply(FLOATS[0], FRAMES[0][..., 0]), "read-only"),
    "rate": (lambda model: model.apply(FLOATS[0], learningRate=2), "learningRate.*got 2"),
    "time": (lambda model: model.detect(FLOATS[0], time=np.nan), "time.*got nan"),
    "hold": (lambda model: model.detect(FLOATS[0], time=99, hold=np.ones((4, 5))), r"hold.*\(4, 5\)"),
}


def test_bad_input_is_named_and_leaves_the_model_as_it_was(backend, method):
    model, masks = subtractor(backend=backend, method=method), []
    for frame in FLOATS:
        masks.append(model.apply(frame))
        for call, message in BAD_CALLS.values():
            with pytest.raises(InputError, match=message):
                call(model)
    assert_same(masks, masks_of(subtractor(backend=backend, method=method), FLOATS))


def test_a_bad_first_frame_does_not_fix_the_format():
    model = subtractor(backend="numpy")
    with pytest.raises(InputError):
        model.apply(with_value(np.nan))
    assert model.frame_shape is None and model.getBackgroundImage() is None
    model.apply(GREY[0][:9])
    assert model.frame_shape == (9, WIDTH)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sensitivty": 1}, "Did you mean 'sensitivity'"),
        ({"sensitivity": 1.5}, "from 0 to 1, got 1.5"),
        ({"sensitivity": "high"}, "got 'high'"),
        ({"fps": 0}, "fps must be a number above 0"),
        ({"max_height": 2.5}, "whole number"),
        ({"absorb_after": None}, "absorb_after"),
        ({"method": "mog2"}, "'adaptive' or 'paper'"),
        ({"method": "adaptive", "window": 3}, "method='paper'"),
        ({"white": 10, "black": 10}, "above black"),
        ({"zones": {"gate": [[0, 0], [640, 0], [640, 480]]}}, "fractions"),
        ({"zones": {"gate": [[0, 0], [1, 1]]}}, "three or more"),
        ({"exclude": "missing.png"}, "missing.png"),
        ({"backend": "gpu"}, "backend must be"),
        ({"threads": 0}, "threads must be"),
    ],
)
def test_bad_options_are_named_at_once(options, message):
    with pytest.raises(InputError, match=message):
        BackgroundSubtractor(**options)


def test_fgmask_is_filled_and_returned(backend, method):
    model, wider = subtractor(backend=backend, method=method), np.full((HEIGHT, 2 * WIDTH), 7, np.uint8)
    output = wider[:, ::2]
    for frame, mask in zip(FRAMES, masks_of(subtractor(backend=backend, method=method), FRAMES), strict=True):
        assert model.apply(frame, output) is output
        assert_same([output], [mask])
    assert (wider[:, 1::2] == 7).all()


def difference(image, other):
    return np.abs(image.astype(float) - other).mean()


def test_a_given_background_judges_the_first_frame(backend, method):
    model = subtractor(backend=backend, method=method, background=FRAMES[0])
    assert difference(model.getBackgroundImage(), FRAMES[0]) < 0.5
    assert len(model.detect(FRAMES[8]).boxes)


@pytest.mark.parametrize("form", ["uint16", "float32", "thermal", "rgb"])
def test_the_background_image_has_the_frames_type_and_range(backend, method, form):
    convert, options = FORMS[form]
    frame = convert(FRAMES[0])
    image = subtractor(backend=backend, method=method, background=frame, **options).getBackgroundImage()
    assert (image.shape, image.dtype) == (frame.shape, frame.dtype)
    assert difference(image, frame) < 0.002 * np.ptp(frame)


def test_a_learning_rate_of_0_freezes_the_model(backend, method):
    model = subtractor(backend=backend, method=method, background=FRAMES[0], absorb_after=0.5)
    masks = [model.apply(FRAMES[8], learningRate=0) for _ in range(20)]
    assert masks[-1].sum() > 0.9 * masks[0].sum() > 0
    assert not len(model.detect(FRAMES[1]).boxes)


def test_a_learning_rate_of_1_restarts_from_the_frame(backend, method):
    model = subtractor(backend=backend, method=method, background=FRAMES[0])
    assert not model.apply(FRAMES[8], learningRate=1).any()
    assert difference(model.getBackgroundImage(), FRAMES[8]) < 0.5


def test_a_learning_rate_between_is_the_frames_share(backend, method):
    model = subtractor(backend=backend, method=method, background=FRAMES[0])
    person = np.abs(FRAMES[8].astype(int) - FRAMES[0]).min(axis=2) > 30
    model.apply(FRAMES[8], learningRate=0.25)
    model.apply(FRAMES[8], learningRate=0)
    expected = 0.75 * FRAMES[0] + 0.25 * FRAMES[8]
    assert difference(model.getBackgroundImage()[person], expected[person]) < 3


def test_reset_forgets_the_model_and_its_format(backend, method):
    model = subtractor(backend=backend, method=method)
    masks_of(model, [frame[:50] for frame in GREY])
    model.reset()
    assert_same(masks_of(model, FRAMES), masks_of(subtractor(backend=backend, method=method), FRAMES))


def test_max_fps_repeats_the_last_result(backend, method):
    model = subtractor(backend=backend, method=method, background=FRAMES[0], max_fps=2.5)
    found = [model.detect(frame) for frame in FRAMES]
    assert [each.skipped for each in found] == [False, True] * 7
    assert_same([each.mask for each in found[1::2]], [each.mask for each in found[::2]])
    assert_same([each.boxes for each in found[1::2]], [each.boxes for each in found[::2]])


def test_the_thread_count_changes_nothing(method, monkeypatch):
    if reason := why_unavailable("cpu"):
        pytest.skip(reason)
    monkeypatch.setattr(host, "_POSITIONS_PER_THREAD", 1)
    frames = clip((320, 200))
    one, many = (masks_of(subtractor(backend="cpu", method=method, threads=n), frames) for n in (1, 8))
    assert_same(one, many)


def test_subtractors_run_side_by_side_in_threads(backend, method):
    def run(seed):
        return masks_of(subtractor(backend=backend, method=method), clips[seed])

    clips = [clip(seed=seed) for seed in range(3)]
    with ThreadPoolExecutor(3) as pool:
        for seed, masks in enumerate(list(pool.map(run, range(3)))):
            assert_same(masks, run(seed))
