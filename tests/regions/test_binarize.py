import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from gpu_bgs import binarize
from gpu_bgs.errors import InputError
from tests.regions.pictures import blobs, f_measure, letters, spoil

Y, X = np.mgrid[:200, :256]


def disk(x, radius):
    return np.hypot(X - x, Y - 100) < radius


def smoothed_noise():
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(size=X.shape), (0, 0), 1.5)
    return spoil(128 + 8 * noise / noise.std(), 1)


@pytest.mark.parametrize(("snr", "least"), [(1, 0.8), (2, 0.95), (5, 0.99)])
def test_faint_blobs_on_a_slope_are_found(backend, snr, least):
    scores = [
        f_measure(binarize(image, backend=backend), truth)
        for image, truth in (blobs(snr, k) for k in range(3))
    ]
    assert np.mean(scores) > least


@pytest.mark.parametrize(
    "image",
    [
        pytest.param(np.full(X.shape, 90, np.uint8), id="constant"),
        pytest.param(spoil(np.full(X.shape, 128), 10), id="noise"),
        pytest.param(spoil(60 + X / 3 + Y / 5, 5, 0.1), id="slope with impulses"),
        pytest.param(spoil(60 + X / 20 + Y / 30, 0), id="clean gradient"),
        pytest.param(smoothed_noise(), id="smoothed noise"),
        pytest.param(spoil(40 + 150 * np.exp(-(((Y - 100) / 45) ** 2)), 2), id="weld bead"),
        pytest.param(spoil(200 - 60 * np.exp(-((np.hypot(X - 128, Y - 100) / 35) ** 2)), 3), id="stain"),
    ],
)
def test_an_image_without_objects_stays_empty(backend, image):
    assert not binarize(image, backend=backend).any()


@pytest.mark.parametrize("sigma", [0, 5])
def test_a_faint_object_beside_a_strong_one_is_kept_unless_asked(backend, sigma):
    strong, faint = disk(90, 15), disk(140, 12)
    image = spoil(180 - 100 * strong - 24 * faint, sigma)
    assert f_measure(binarize(image, backend=backend), strong | faint) > 0.97
    assert f_measure(binarize(image, min_contrast=40, backend=backend), strong) > 0.99


@pytest.mark.parametrize("radius", [2, 10, 50])
def test_small_and_large_objects_are_filled(backend, radius):
    assert (
        f_measure(binarize(spoil(180 - 60 * disk(120, radius), 5), backend=backend), disk(120, radius)) > 0.98
    )


def test_one_level_finds_only_a_large_objects_rim(backend):
    mask = binarize(spoil(180 - 60 * disk(120, 30), 5), levels=1, backend=backend)
    assert mask[disk(120, 30) & ~disk(120, 29)].mean() > 240
    assert not mask[disk(120, 20)].any()


def test_bright_objects_are_the_negatives_dark_ones(backend):
    image, _ = blobs(3)
    np.testing.assert_array_equal(
        binarize(255 - image, dark=False, backend=backend), binarize(image, backend=backend)
    )


def test_impulses_are_repaired_first(backend):
    image, truth = blobs(3)
    speckled = spoil(image, 0, 0.05, seed=1)
    assert f_measure(binarize(speckled, backend=backend), truth) > 0.95
    assert f_measure(binarize(speckled, repair=False, backend=backend), truth) < 0.9


def test_the_papers_form_finds_clear_objects(backend):
    image, truth = blobs(10)
    assert f_measure(binarize(image, mode="map", backend=backend), truth) > 0.95
    rims = binarize(image, mode="map", levels=1, backend=backend)
    assert rims.any()
    assert not rims[cv2.erode(truth.astype(np.uint8), np.ones((5, 5))) > 0].any()


@pytest.mark.parametrize(("mode", "snr"), [("fragments", 2), ("map", 8)])
def test_a_higher_prior_for_the_background_shrinks_objects(backend, mode, snr):
    image, _ = blobs(snr)
    sizes = [
        np.count_nonzero(binarize(image, mode=mode, prior_ratio=ratio, backend=backend))
        for ratio in (1e-4, 1, 1e4)
    ]
    assert sizes[0] > sizes[1] > sizes[2]


def test_a_high_separation_asks_for_sharp_objects(backend):
    image = spoil(180 - 60 * disk(60, 12) - 60 * cv2.GaussianBlur(disk(190, 12) * 1.0, (0, 0), 2), 2)
    assert binarize(image, levels=2, backend=backend)[:, 128:].any()
    strict = binarize(image, separation=7, levels=2, backend=backend)
    assert (strict[:, :128].any(), strict[:, 128:].any()) == (True, False)


@pytest.mark.parametrize(
    "convert",
    [
        lambda image: image.astype(np.uint16) * 257,
        lambda image: image.astype(np.uint16) + 30000,
        lambda image: image / 255,
        lambda image: image.astype(np.float32),
        lambda image: np.dstack([image] * 3),
        lambda image: np.asfortranarray(image)[..., None],
    ],
)
def test_any_type_and_range_gives_the_same_mask(backend, convert):
    image, _ = blobs(5)
    mask = binarize(convert(image), backend=backend)
    assert mask.dtype == np.uint8
    np.testing.assert_array_equal(mask, binarize(image, backend=backend))


@pytest.mark.parametrize("mode", ["fragments", "map"])
def test_it_agrees_with_the_reference(backend, mode):
    image = spoil(np.tile(letters(150, 90), (2, 2))[:301, :283], 8, 0.02)
    assert (
        np.mean(binarize(image, mode=mode, backend=backend) != binarize(image, mode=mode, backend="numpy"))
        < 0.001
    )


@given(
    arrays.arrays(np.uint8, arrays.array_shapes(min_dims=2, max_dims=2, max_side=20)),
    st.sampled_from(["fragments", "map"]),
)
def test_any_small_image_gives_a_mask(backend, image, mode):
    mask = binarize(image, mode=mode, backend=backend)
    assert mask.shape == image.shape
    assert set(mask.flat) <= {0, 255}


@pytest.mark.parametrize(
    "options",
    [{"dark": "yes"}, {"levels": 0}, {"mode": "otsu"}, {"min_contrast": -1}, {"prior_ratio": 0}],
    ids=str,
)
def test_a_bad_option_is_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        binarize(letters(), backend="numpy", **options)


def test_a_small_object_does_not_lower_the_threshold_far_from_itself(backend):
    for seed in range(3):
        mask = binarize(spoil(100 + X / 4 - 25 * disk(150, 12), 8, seed=seed), backend=backend)
        assert not mask[~disk(150, 20)].any()
