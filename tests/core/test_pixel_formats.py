"""Frames as decoders hold them give the results of the same pictures in BGR."""

import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpu_bgs import CameraGroup, InputError, YuvImage
from gpu_bgs.backends import get_backend, to_host
from tests.core.scenes import assert_same, clip, masks_of, subtractor, yuv_of

FRAMES = clip((132, 98))
HEIGHT, WIDTH = FRAMES[0].shape[:2]
I420 = [cv2.cvtColor(frame, cv2.COLOR_BGR2YUV_I420) for frame in FRAMES]


def planes(frame):
    return frame[:HEIGHT], *frame[HEIGHT:].reshape(2, HEIGHT // 2, WIDTH // 2)


def nv12(frame):
    luma, *chroma = planes(frame)
    return np.vstack([luma, np.dstack(chroma).reshape(-1, WIDTH)])


def padded(plane):
    return np.hstack([plane, ~plane])[:, : plane.shape[1]]


FORMS = {
    "planes": ("yuv420p", lambda frame: tuple(map(padded, planes(frame)))),
    "described planes": ("bgr", lambda frame: YuvImage(planes(frame))),
    "nv12": ("nv12", nv12),
    "padded nv12": ("nv12", lambda frame: padded(nv12(frame))),
    "nv12 planes": ("nv12", lambda frame: (frame[:HEIGHT], padded(nv12(frame)[HEIGHT:]))),
    "nv12 pairs": ("nv12", lambda frame: [frame[:HEIGHT], np.dstack(planes(frame)[1:])]),
    "10 bits": ("yuv420p", lambda frame: frame * np.uint16(4)),
    "p010": ("nv12", lambda frame: nv12(frame) * np.uint16(256)),
}


def test_yuv_gives_the_masks_and_the_background_of_opencvs_conversion(backend):
    yuv, bgr = subtractor(backend=backend, pixel_format="yuv420p"), subtractor(backend=backend)
    masks = np.array(masks_of(yuv, I420))
    expected = np.array(masks_of(bgr, [cv2.cvtColor(frame, cv2.COLOR_YUV2BGR_I420) for frame in I420]))
    assert (masks != expected).sum() < 0.03 * np.count_nonzero(expected)
    assert yuv.frame_shape == (HEIGHT, WIDTH, 3)
    assert cv2.absdiff(yuv.getBackgroundImage(), bgr.getBackgroundImage()).mean() < 0.6


@pytest.mark.parametrize("form", FORMS)
def test_every_layout_gives_the_same_masks(backend, form):
    pixel_format, convert = FORMS[form]
    masks = np.array(masks_of(subtractor(backend=backend, pixel_format=pixel_format), map(convert, I420)))
    expected = np.array(masks_of(subtractor(backend=backend, pixel_format="yuv420p"), I420))
    assert (masks != expected).sum() < 0.002 * np.count_nonzero(expected)


def cells_and_picture(backend, frame, scale):
    model = subtractor(backend=backend, max_height=-(-frame.shape[0] // scale), background=frame)
    assert model._camera.detector.grid.scale == scale
    return to_host(model._camera.detector.grid.cells), model.getBackgroundImage()


@pytest.mark.parametrize(
    ("turns", "kind", "scale"), [(0, "nv12", 4), (1, "nv12", 3), (2, "yuv420p", 4), (3, "p010", 2)]
)
@settings(derandomize=True, deadline=None, max_examples=8)
@given(height=st.integers(20, 90), width=st.integers(20, 300))
def test_turned_planes_of_any_size_are_the_upright_picture(turns, kind, scale, height, width):
    image = yuv_of(np.random.default_rng(0).integers(90, 160, (height, width, 3), np.uint8), kind)
    luma, *chroma = (plane * np.float32(255 / np.iinfo(plane.dtype).max) for plane in image.planes)
    blue, red = cv2.split(np.dstack(chroma).repeat(2, 0).repeat(2, 1)[:height, :width])
    upright = np.rot90(cv2.cvtColor(np.dstack([luma, red, blue]) / 255, cv2.COLOR_YCrCb2BGR), turns)
    expected_cells, expected = cells_and_picture("numpy", upright, scale)
    for backend in {"numpy", get_backend().name}:
        cells, picture = cells_and_picture(backend, replace(image, turns=turns), scale)
        assert np.abs(cells - expected_cells).max() < 1.5
        assert np.abs(picture / np.iinfo(picture.dtype).max - expected).max() < 0.012


def test_deep_video_keeps_its_own_range_after_a_dark_background_image():
    model = subtractor(background=FRAMES[0] * np.uint16(20))
    model.apply(yuv_of(FRAMES[0], "p010"))
    assert to_host(model._camera.detector.ingest.range)[:2].tolist() == [0, 65535]


def test_the_format_is_kept_by_a_saved_model_and_in_a_group(backend):
    model = subtractor(backend=backend, pixel_format="nv12", background=nv12(I420[0]))
    group = CameraGroup(backend=backend)
    group.add("planes", pickle.loads(pickle.dumps(model)))
    group.add("colour", subtractor(backend=backend))
    output = np.empty((HEIGHT, WIDTH), np.uint8)
    for frame, colour in zip(I420, FRAMES, strict=True):
        found = group.detect({"planes": nv12(frame), "colour": colour})["planes"]
        assert_same([found.mask], [model.apply(nv12(frame), output)])
    assert output.any()


@pytest.mark.parametrize("form", ["nv12", "p010"])
def test_the_background_image_starts_another_model_of_the_format(backend, form):
    pixel_format, convert = FORMS[form]
    first = subtractor(backend=backend, pixel_format=pixel_format, background=convert(I420[0]))
    second = subtractor(backend=backend, pixel_format=pixel_format, background=first.getBackgroundImage())
    masks, expected = (np.array(masks_of(model, map(convert, I420))) for model in (second, first))
    assert (masks != expected).sum() < 0.1 * np.count_nonzero(expected)


LUMA, U, V = planes(I420[0])


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (FRAMES[0], "yuv420p frame.*got shape"),
        (I420[0][1:], "1.5 times"),
        (None, "got NoneType"),
        ((LUMA, U), "got 2 planes"),
        ((LUMA, U, None), "arrays"),
        ((LUMA, U, V[1:]), r"chroma of shape \(49, 66\)"),
        ((LUMA, U, V * np.uint16(4)), "uint16"),
        (I420[0] / 255, "float64"),
        (YuvImage((LUMA, U, V), matrix="709"), "bt709"),
        (YuvImage(None), "arrays"),
        (I420[0] * np.uint16(16), "10 bits at the low end"),
        (YuvImage((LUMA * np.uint16(4), np.dstack([U, V]) * np.uint16(4))), "10 bits at the high end"),
    ],
)
def test_a_frame_that_is_not_of_the_format_is_refused(frame, message):
    with pytest.raises(InputError, match=message):
        subtractor(backend="numpy", pixel_format="yuv420p").apply(frame)


def test_peek_changes_nothing(backend, method):
    model, masks = subtractor(backend=backend, method=method), []
    for frame in FRAMES:
        model.peek(~frame, time=99)
        expected = model.peek(frame).mask
        masks.append(model.detect(frame).mask)
        assert_same(masks[-1:], [expected])
    assert_same(masks, masks_of(subtractor(backend=backend, method=method), FRAMES))
