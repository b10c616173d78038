"""16-bit and thermal frames, with no `white`."""

import pickle
from functools import cache

import cv2
import numpy as np
import pytest

from gpu_bgs import BackgroundSubtractor
from gpu_bgs.backends import to_host
from gpu_bgs.evaluation.synthetic import Scene, Walker
from gpu_bgs.pixels.display import to_8_bits
from tests.core.scenes import assert_same, masks_of

FPS, ENTERS = 10, 35


@cache
def shots():
    walker = Walker([(ENTERS / FPS, -0.15, 0.9), (6, 0.9, 0.9)], height=0.7)
    filmed = Scene([walker], size=(160, 120)).film(5.5, fps=FPS)
    return [(cv2.cvtColor(shot.frame, cv2.COLOR_BGR2GRAY) / 255, shot.truth == 255) for shot in filmed]


def film(counts):
    noise = np.random.default_rng(0).normal
    values = (counts(scene, body, i) + noise(0, 3, body.shape) for i, (scene, body) in enumerate(shots()))
    return [frame.clip(0, 65535).astype(np.uint16) for frame in values]


def painted(frame, where, value):
    frame[where] = value
    return frame


CAMERAS = {
    "narrow band": lambda x, body, i: 8000 + 400 * x,
    "wide band": lambda x, body, i: 20_000 + 9000 * x,
    "flat scene": lambda x, body, i: 29_000 + 120 * body,
    "hot body": lambda x, body, i: 29_000 + 300 * x + 2500 * body,
    "hot spot": lambda x, body, i: painted(29_000 + 900 * x, np.s_[:30, -50:], 52_000),
    "dead rows": lambda x, body, i: painted(29_000 + 900 * x, np.s_[20:23], -99),
    "drift": lambda x, body, i: 29_000 + 900 * x + 45 * i,
    "jumps": lambda x, body, i: 29_000 + 900 * x + 4000 * (i >= 20) - 6500 * (i >= 45),
    "shutter": lambda x, body, i: 29_000 + 900 * x * (not 15 <= i < 18) + 700 * (i >= 15),
    "black first frame": lambda x, body, i: (29_000 + 900 * x) if i else 0 * x - 99,
    "dark first frame": lambda x, body, i: (29_000 + 900 * x) * (1 if i else 0.02),
    "flat first frame": lambda x, body, i: 29_000 + 900 * x * (i > 0),
    "12 bits": lambda x, body, i: 4095 * x,
    "14 bits from the dark": lambda x, body, i: 16_383 * x * min(0.02 + i / 15, 1),
}


def assert_finds_only_the_walker(masks):
    marked, bodies = np.array(masks) > 0, np.array([body for _, body in shots()])
    assert not marked[ENTERS - 3 : ENTERS].any()
    hits = (marked & bodies)[ENTERS + 5 :].sum()
    assert hits > 0.7 * bodies[ENTERS + 5 :].sum() and hits > 0.6 * marked[ENTERS + 5 :].sum()


def ranges(model, frames):
    return np.array(
        [(model.apply(frame), to_host(model._camera.detector.ingest.range)[:2].copy())[1] for frame in frames]
    )


@pytest.mark.parametrize("camera", CAMERAS)
def test_the_walker_is_found(camera):
    assert_finds_only_the_walker(masks_of(BackgroundSubtractor(fps=FPS), film(CAMERAS[camera])))


@pytest.mark.parametrize("camera", CAMERAS)
def test_every_backend_follows_the_same_range(camera, backend):
    frames = film(CAMERAS[camera])[:24]
    found, expected = (
        ranges(BackgroundSubtractor(backend=name, fps=FPS), frames) for name in (backend, "numpy")
    )
    assert (np.abs(found - expected) <= 0.005 * np.diff(expected)).all()


@pytest.mark.parametrize("options", [{"denoise": True}, {"method": "paper"}], ids=str)
def test_other_stages_use_the_range_too(options):
    masks = masks_of(BackgroundSubtractor(fps=FPS, **options), film(CAMERAS["jumps"]))
    assert masks[ENTERS - 1].mean() < 1 and masks[-1][shots()[-1][1]].mean() > 100


@pytest.mark.parametrize(("camera", "zero"), [("drift", 273.15), ("black first frame", 0)])
def test_temperatures_as_floats(camera, zero):
    frames = [frame * np.float32(0.01) - zero for frame in film(CAMERAS[camera])]
    assert_finds_only_the_walker(masks_of(BackgroundSubtractor(fps=FPS), frames))


@pytest.mark.parametrize("camera", ["flat scene", "hot body"])
def test_a_warm_object_does_not_swing_the_range(camera):
    followed = ranges(BackgroundSubtractor(fps=FPS), film(CAMERAS[camera]))
    assert np.ptp(followed, axis=0).max() < 0.02 * np.diff(followed[0])


def test_what_is_excluded_does_not_set_the_range():
    frames = film(lambda x, body, i: painted(29_000 + 900 * x, np.s_[:, :96], 40_000 + 500 * (i % 7)))
    followed = ranges(BackgroundSubtractor(exclude=[[[0, 0], [0.62, 0], [0.62, 1], [0, 1]]]), frames[:ENTERS])
    assert followed.min() > 28_000 and followed.max() < 31_000


def test_the_background_is_in_the_frames_counts_after_a_jump(backend):
    model, frames = BackgroundSubtractor(backend=backend, fps=FPS), film(CAMERAS["jumps"])[:22]
    masks_of(model, frames)
    background = model.getBackgroundImage()
    assert background.dtype == np.uint16 and np.abs(background - frames[-1].astype(int)).mean() < 15


def test_a_saved_model_keeps_its_range(backend):
    model, frames = BackgroundSubtractor(backend=backend, fps=FPS), film(CAMERAS["jumps"])
    masks_of(model, frames[30:42])
    assert_same(masks_of(pickle.loads(pickle.dumps(model)), frames[42:]), masks_of(model, frames[42:]))


@pytest.mark.parametrize("options", [{"white": 65535}, {"black": 100}, {"method": "paper"}], ids=str)
def test_a_stated_range_is_not_moved_nor_is_the_papers_for_data_that_uses_it(options):
    followed = ranges(
        BackgroundSubtractor(**options), film(lambda x, body, i: 20_000 + 30_000 * x + 900 * i)[:5]
    )
    assert (followed == [options.get("black", 0), 65535]).all()


@pytest.mark.parametrize("camera", ["hot spot", "dead rows", "12 bits"])
def test_a_picture_to_look_at_shows_the_scene(camera):
    picture = to_8_bits(film(CAMERAS[camera])[0])
    assert picture.dtype == np.uint8 and picture[40:].std() > 0.6 * 255 * shots()[0][0][40:].std()
