import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qfs.mitigation.extrapolation import Points, exponential, linear_weights, richardson_weights

SCALES = np.array([1.0, 3.0, 5.0])


def fitted(values, variances, limit, step=0.0):
    return exponential(Points(SCALES, values, variances, np.zeros((0, *values.shape)), step), limit)


def test_the_weights_and_their_variance_factors():
    np.testing.assert_allclose(linear_weights(SCALES), np.array([13, 4, -5]) / 12)
    np.testing.assert_allclose(richardson_weights(SCALES), [15 / 8, -5 / 4, 3 / 8])
    assert np.sum(richardson_weights(np.array([1.0, 2.0, 3.0])) ** 2) == pytest.approx(19)


def test_the_exponential_standard_error_matches_a_bootstrap():
    clean = (0.25 + 0.55 * 0.9**SCALES)[:, None]
    values = clean + np.random.default_rng(0).normal(0, 0.005, (3, 20_000))
    estimate, failed = fitted(values, np.full_like(values, 0.005**2), 0.25)
    assert not failed.any()
    assert estimate.values.mean() == pytest.approx(0.8, abs=3e-4)
    assert estimate.variances.mean() == pytest.approx(estimate.values.var(), rel=0.04)


def test_a_negative_pauli_decays_upwards():
    values = (-0.7 * 0.8**SCALES)[:, None]
    assert fitted(values, 0 * values, 0.0)[0].values == pytest.approx(-0.7)


@pytest.mark.parametrize("offsets", [[0.2, -0.1, 0.05], [0.2, 0.1, -0.1], [0.015, 0.01, 0.005]])
def test_a_change_of_sign_or_a_faint_signal_falls_back_to_a_line(offsets):
    values = 0.25 + np.array(offsets)[:, None]
    estimate, failed = fitted(values, np.full((3, 1), 0.01**2), 0.25)
    assert failed.all()
    assert estimate.values == pytest.approx(np.polyfit(SCALES, values, 1)[1])


@given(st.lists(st.floats(-1, 1), min_size=3, max_size=3), st.sampled_from([0, 1e-8, 1e-4]))
def test_no_data_gives_a_wild_exponential(values, variance):
    values = np.array(values)[:, None]
    estimate, _ = fitted(values, np.full((3, 1), variance), 0.0)
    assert np.abs(estimate.values) <= 20 * np.abs(values).max() + 1e-12
    assert np.isfinite(estimate.variances).all()


@pytest.mark.parametrize(
    ("shots", "limit"), [(200, 1 / 16), (1000, 1 / 64), (1000, 0), (8000, 1 / 8)]
)
@pytest.mark.parametrize("ideal", [0.2, 0.56, 0.9])
def test_standard_errors_cover_the_jump_between_the_curve_and_the_line(shots, limit, ideal):
    mixed = 0
    for survival in (0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.7, 0.9):
        chances = limit + (ideal - limit) * survival ** SCALES[:, None]
        values = np.random.default_rng(0).binomial(shots, chances, (3, 2000)) / shots
        runs, failed = fitted(values, values * (1 - values) / (shots - 1), limit, 1 / shots)
        assert np.mean(np.abs(runs.values - runs.values.mean()) < 2 * runs.standard_errors) > 0.85
        if failed.mean() < 0.8:
            assert np.median(runs.standard_errors) < 2.2 * runs.values.std()
        mixed += 0.1 < failed.mean() < 0.9
    assert mixed
