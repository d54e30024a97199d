import numpy as np
import pytest
from scipy.stats import binom, chisquare

from qfs.native.binomial import many_frequencies

DRAWS = 2**19


@pytest.mark.parametrize(
    ("shots", "p"),
    [(1, 0.3), (19, 0.5), (20, 0.5), (100, 0.9), (1000, 0.002), (1000, 0.37), (10**6, 0.999)],
)
def test_counts_follow_the_binomial_distribution(shots, p):
    found = many_frequencies(np.full((DRAWS, 1), p), shots, 0)
    low, high = binom.ppf([1e-4, 1 - 1e-4], shots, p).astype(int)
    counts = np.rint(shots * found.values[:, 0]).astype(int).clip(low, high)
    expected = np.diff([0, *binom.cdf(np.arange(low, high), shots, p), 1])
    assert chisquare(np.bincount(counts - low), DRAWS * expected).pvalue > 1e-3
    if shots > 1:
        assert found.variances.mean() == pytest.approx(p * (1 - p) / shots, rel=0.01)


def test_each_count_has_its_own_probability_and_is_independent():
    p = np.random.default_rng(0).random(DRAWS).clip(0.01, 0.99)
    errors = (many_frequencies(p, 300, 1).values - p) / np.sqrt(p * (1 - p) / 300)
    correlations = np.fft.irfft(abs(np.fft.rfft(errors)) ** 2) / DRAWS  # at every lag
    assert correlations[0] == pytest.approx(1, abs=0.01)
    assert abs(correlations[1:]).max() < 6 / np.sqrt(DRAWS)


def test_certain_events_have_no_noise_and_nan_is_no_count():
    found = many_frequencies(np.tile([-1e-17, 0, 1, 1 + 1e-15, np.nan], DRAWS // 5), 50, 0).values
    assert (found.reshape(-1, 5)[:, :4] == [0, 0, 1, 1]).all()
    assert not np.isfinite(found[4::5]).any()


def test_the_seed_alone_fixes_the_counts(monkeypatch):
    p = np.full(DRAWS, 0.4)
    first = many_frequencies(p, 50, 3).values
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    np.testing.assert_array_equal(many_frequencies(p, 50, 3).values, first)
    assert (many_frequencies(p, 50, 4).values != first).mean() > 0.8
    assert (many_frequencies(p, 50, None).values != many_frequencies(p, 50, None).values).any()
