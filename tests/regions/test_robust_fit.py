import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpu_bgs import robust_fit
from gpu_bgs.errors import InputError

LINE = np.stack([np.ones(12), np.arange(12.0)], axis=1)


@pytest.mark.parametrize("law", ["flat", "cpr", "gauss", "laplace"])
@pytest.mark.parametrize("sigma", [0.1, None])
def test_a_line_is_found_among_outliers(law, sigma):
    values = LINE @ [5, -2] + np.random.default_rng(0).normal(0, 0.1, 12)
    values[[0, 4, 5, 11]] += [40, -25, 300, 18]
    fit = robust_fit(LINE, values, sigma=sigma, law=law)
    assert np.flatnonzero(~fit.inliers).tolist() == [0, 4, 5, 11]
    np.testing.assert_allclose(fit.coefficients, [5, -2], atol=0.2)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.dictionaries(st.integers(0, 8), st.floats(-1e12, 1e12), max_size=4), st.sampled_from([1.0, None]))
def test_a_minority_cannot_carry_the_estimate_away(outliers, sigma):
    values = np.random.default_rng(1).normal(0, 1, 9)
    values[list(outliers)] = list(outliers.values())
    assert abs(robust_fit(np.ones(9), values, sigma=sigma).coefficients[0]) < 15


def test_clean_data_is_used_more_efficiently_than_by_the_median():
    samples = np.random.default_rng(2).normal(0, 1, (150, 9))
    ours = [robust_fit(np.ones(9), values, sigma=1).coefficients[0] for values in samples]
    assert np.std(ours) < 0.9 * np.std(np.median(samples, axis=1))


def test_exact_data_far_from_the_origin_has_no_outliers():
    design = np.stack([np.ones(12), 1.7e9 + 60 * np.arange(12)], axis=1)
    fit = robust_fit(design, 3 + np.arange(12) / 2)
    assert fit.inliers.all()
    assert fit.coefficients[1] == pytest.approx(1 / 120)


def test_subsets_that_cannot_determine_the_model_are_skipped():
    groups = np.repeat(np.eye(2), [7, 3], axis=0)
    fit = robust_fit(groups, [1, 1, 1, 50, 1, 1, 1, 4, 4, 4], sigma=0.1)
    np.testing.assert_allclose(fit.coefficients, [1, 4])


@pytest.mark.parametrize(
    ("design", "values", "options", "message"),
    [
        (np.ones(21), np.ones(21), {}, "at most 20 samples"),
        (np.ones(5), np.ones(4), {}, "n values"),
        (np.ones(3), [1, np.nan, 2], {}, "finite"),
        (np.ones((5, 2)), np.ones(5), {}, "depend on each other"),
        (np.eye(2), [1, 2], {}, "more than 2 samples"),
        (None, None, {}, "n values"),
        (np.ones(2), ["a", "b"], {}, "numbers"),
        (np.ones(3), np.ones(3), {"sigma": -1}, "sigma"),
        (np.ones(3), np.ones(3), {"law": "cauchy"}, "law"),
    ],
)
def test_bad_input_is_refused(design, values, options, message):
    with pytest.raises(InputError, match=message):
        robust_fit(design, values, **options)
