from functools import partial

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from gpu_bgs import denoise
from gpu_bgs.errors import InputError
from gpu_bgs.regions.elements import structure_of
from gpu_bgs.regions.selection import chi_square_limit
from tests.regions.pictures import letters, rmse, spoil

Y, X = np.mgrid[:64, :80]


def median_error(noisy, clean):
    return min(rmse(cv2.medianBlur(noisy, side), clean) for side in (3, 5))


def textured():
    """Detail at every scale, as a photograph has."""
    random = np.random.default_rng(0)
    layers = [cv2.GaussianBlur(random.normal(size=(128, 128)), (0, 0), scale) for scale in (1, 2, 6)]
    return np.rint(128 + sum(15 * layer / layer.std() for layer in layers)).astype(np.uint8)


def test_the_papers_experiment_halves_the_medians_error(backend):
    noisy = spoil(letters(), 10, 0.1)
    assert rmse(denoise(noisy, backend=backend), letters()) <= 0.5 * median_error(noisy, letters())


@pytest.mark.parametrize(
    ("sigma", "rate", "salt"),
    [(2, 0, True), (30, 0, True), (10, 0.5, True), (30, 0.1, False), (10, 0.4, False)],
)
def test_it_beats_the_median_at_any_noise(backend, sigma, rate, salt):
    clean = letters()[:128]
    noisy = spoil(clean, sigma, rate, salt=salt)
    assert rmse(denoise(noisy, backend=backend), clean) < median_error(noisy, clean)


def test_light_noise_on_texture_is_reduced(backend):
    assert rmse(denoise(spoil(textured(), 5, seed=1), backend=backend), textured()) < 4.5


@pytest.mark.parametrize("levels", [(0, 255), (80, 180), (255, 0)])
def test_a_clean_drawing_keeps_every_tip_and_line(backend, levels):
    clean = letters(*levels)
    clean[128, 10:200] = levels[1]
    np.testing.assert_array_equal(denoise(clean, backend=backend), clean)


def test_clean_smooth_type_is_unchanged(backend):
    page = cv2.putText(
        np.full((60, 300), 255, np.uint8), "Small print, 0123", (4, 40), 0, 0.9, 0, 1, cv2.LINE_AA
    )
    np.testing.assert_array_equal(denoise(page, backend=backend), page)


def test_padding_does_not_hide_the_noise(backend):
    padded = np.pad(spoil(np.full((48, 48), 128), 10), 48, constant_values=128)
    assert denoise(padded, backend=backend)[52:92, 52:92].std() < 4


def test_faint_noise_on_a_steep_16_bit_ramp_is_found(backend):
    clean = 1000 + 300 * X + 200 * Y
    noisy = np.rint(clean + np.random.default_rng(0).normal(0, 8, X.shape)).astype(np.uint16)
    assert rmse(denoise(noisy, backend=backend)[2:-2, 2:-2], clean[2:-2, 2:-2]) < 5


def test_repair_can_be_turned_off(backend):
    image = spoil(np.full((40, 40), 100), 3)
    image[20, 20] = 255
    assert denoise(image, backend=backend)[20, 20] < 110
    assert denoise(image, repair=False, backend=backend)[20, 20] > 240


def test_a_given_sigma_is_in_the_images_units(backend):
    noisy = spoil(letters()[:64], 10)
    gentle, right = (
        denoise(257 * noisy.astype(np.uint16), sigma=s, repair=False, backend=backend) / 257
        for s in (10, 2570)
    )
    assert rmse(gentle, noisy) < 0.2
    assert rmse(right, letters()[:64]) < 4


@pytest.mark.parametrize(
    "options",
    [
        {"order": 0},
        {"order": 1},
        {"elements": "cross"},
        {"elements": "disk", "order": 2},
        {"elements": ["square", "lines"]},
        {"elements": np.ones((2, 3), bool)},
        {"mode": "map", "order": 0},
        {"mode": "map", "order": 0, "law": "gauss"},
        {"mode": "map", "law": "laplace"},
        {"mode": "map", "elements": ["cross5", "lines"]},
    ],
    ids=str,
)
def test_each_variant_filters_and_agrees_with_the_reference(backend, options):
    clean = letters()[:75, :141]
    noisy = spoil(clean, 8, 0.03)
    result = denoise(noisy, backend=backend, **options)
    assert rmse(result, clean) < 7
    assert np.mean(result != denoise(noisy, backend="numpy", **options)) < 0.005


@pytest.mark.parametrize(
    ("order", "surface"), [(1, 3 * X - 2 * Y), (2, (X - 30) ** 2 + X * Y / 2)], ids=[1, 2]
)
def test_a_polynomial_of_the_order_passes_any_smoothing(backend, order, surface):
    result = denoise(surface.astype(float), sigma=1e4, elements="disk", order=order, backend=backend)
    np.testing.assert_allclose(result[4:-4, 4:-4], surface[4:-4, 4:-4], atol=0.01)


def test_lines_keep_a_thin_line_that_the_papers_square_erases(backend):
    clean = np.where(Y == 30, 180, 80)
    run = partial(denoise, spoil(clean, 5), mode="map", order=0, backend=backend)
    assert run()[30].mean() < 130
    assert run(elements=["square", "lines"])[30].mean() > 175


def test_map_reports_the_region_inside_a_corner(backend):
    noisy = spoil(np.where((Y >= 20) & (X >= 30), 180, 80), 4)
    found = denoise(noisy, mode="map", order=0, return_regions=True, backend=backend)
    assert found.regions[found.chosen[20, 30]] == tuple(np.ndindex(3, 3))
    assert np.mean(found.chosen[30:, 40:] == 0) > 0.99
    edges = found.chosen > 0
    of_chosen = np.take_along_axis(found.log_likelihoods, found.chosen[None], 0)[0]
    np.testing.assert_allclose(of_chosen[edges], found.log_likelihoods[1:].max(0)[edges], rtol=1e-3)
    np.testing.assert_array_equal(found.image, denoise(noisy, mode="map", order=0, backend=backend))


def test_significance_is_the_share_of_false_edges(backend):
    noise = np.random.default_rng(0).normal(size=(128, 128))
    options = {"mode": "map", "sigma": 1, "significance": 0.05, "repair": False, "return_regions": True}
    assert np.mean(denoise(noise, backend=backend, **options).chosen > 0) == pytest.approx(0.05, abs=0.012)


@pytest.mark.parametrize(("freedom", "limit"), [(2, 13.816), (3, 16.266), (8, 26.124), (45, 80.077)])
def test_chi_square_limits_are_the_tabulated_ones(freedom, limit):
    assert chi_square_limit(freedom, 0.001) == pytest.approx(limit, abs=0.001)


@pytest.mark.parametrize(
    ("elements", "count"),
    [("square", 9), ("cross", 5), ("disk", 21), (["square", "lines"], 29), (["square"] * 2, 9)],
)
def test_regions_are_the_distinct_shifts_that_hold_the_pixel(elements, count):
    regions = structure_of(elements, 0).regions
    assert len(regions) == count
    assert all((0, 0) in region for region in regions)
    assert not np.sum(regions[0], axis=0).any()


def test_a_region_that_contains_another_is_dropped():
    assert [len(region) for region in structure_of(["square5", "square"], 0).regions] == [25] + 9 * [9]


def test_colours_are_filtered_alone_and_alpha_is_kept(backend):
    image = np.dstack([spoil(letters()[:50, :70], 3 + 4 * k, 0.05, seed=k) for k in range(4)])
    result = denoise(image, backend=backend)
    for channel in range(3):
        np.testing.assert_array_equal(result[..., channel], denoise(image[..., channel], backend=backend))
    np.testing.assert_array_equal(result[..., 3], image[..., 3])
    found = denoise(image, mode="map", return_regions=True, backend=backend)
    assert (found.chosen.shape, found.log_likelihoods.shape) == ((50, 70, 3), (9, 50, 70, 3))


@pytest.mark.parametrize(
    ("dtype", "gain", "offset"),
    [("u2", 257, 0), ("u2", 16, 0), (">u2", 4, 30000), ("f4", 1 / 255, 0), ("f8", 8, -1000), ("f2", 1, 0)],
)
def test_any_type_and_range_gives_the_same_picture(backend, dtype, gain, offset):
    noisy = spoil(letters()[:64, :90], 10, 0.05)
    result = denoise((noisy * float(gain) + offset).astype(dtype), backend=backend)
    assert result.dtype.name == np.dtype(dtype).name
    np.testing.assert_allclose(
        (result.astype(float) - offset) / gain, denoise(noisy, backend=backend), atol=0.7
    )


def test_white_sets_the_extreme_values(backend):
    noisy = 16 * spoil(letters()[:64], 10, 0.1).astype(np.uint16)
    np.testing.assert_array_equal(
        denoise(noisy, white=4080, backend=backend), denoise(noisy, backend=backend)
    )
    with pytest.raises(InputError, match="white"):
        denoise(noisy, white=255, backend=backend)


@given(
    arrays.arrays(np.uint8, arrays.array_shapes(min_dims=2, max_dims=2, max_side=12)),
    st.sampled_from(["blend", "map"]),
)
def test_any_small_image_stays_within_its_range(backend, image, mode):
    levels = (image / np.float32(255))[::-1, ::-1]
    levels.flags.writeable = False
    result = denoise(levels, mode=mode, backend=backend)
    assert result.shape == image.shape
    assert levels.min() <= result.min() <= result.max() <= levels.max()


def test_threads_do_not_change_the_result(backend):
    noisy = spoil(letters(), 10, 0.1)
    np.testing.assert_array_equal(*(denoise(noisy, backend=backend, threads=count) for count in (1, 2)))


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (None, {}, "got None"),
        (np.zeros((0, 4), np.uint8), {}, "sides"),
        (np.array([[1, np.nan]]), {}, "NaN"),
        (X / 80, {"mode": "median"}, "mode"),
        (X / 80, {"order": 3}, "order"),
        (X / 80, {"sigma": 0}, "sigma"),
        (X / 80, {"elements": "star"}, "cross"),
        (X / 80, {"elements": []}, "at least one"),
        (X / 80, {"elements": np.ones((9, 9))}, "at most 7"),
        (X / 80, {"elements": "cross", "order": 2}, "too small"),
        (X / 80, {"return_regions": True}, "mode='map'"),
    ],
)
def test_bad_input_is_refused(image, options, message):
    with pytest.raises(InputError, match=message):
        denoise(image, backend="numpy", **options)
