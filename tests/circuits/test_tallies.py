"""A tally from every kind of answer, against polynomials multiplied out for each outcome."""

from functools import reduce

import numpy as np
import pytest
from scipy.stats import binom

from qfs.circuits import Tally
from qfs.circuits.outcomes import bits_of, from_distribution, from_samples
from qfs.circuits.tallies import as_products, at_most
from qfs.mitigation import fully_mixed_values


def tally_of(n, limits=None):
    """The bits as read, and reweighted as the inversion of uneven readout errors would."""
    plain = Tally.of_ones(range(n), limits)
    shifts = np.random.default_rng(n).uniform(0, 0.1, (n, 2)) * [1, -1]
    return plain.with_weights([plain.array[0], plain.array[0] + shifts])


def multiplied_out(bits, tally):
    values = []
    for term in tally.array:
        factors = [[a, 1 - a] for a in term[np.arange(len(bits)), bits]]
        values += list(reduce(np.convolve, factors, [1.0]).cumsum()[list(tally.limits)])
    return values


@pytest.mark.parametrize(("n", "shots"), [(1, 5), (4, 40), (9, 40), (12, 3000), (100, 40)])
def test_shots_give_means_and_their_variances(n, shots):
    tally = tally_of(n, None if n < 12 else [0, 7])
    samples = (np.random.default_rng(0).random((2, shots, n)) < 0.1).astype(np.uint8)
    each = np.array([[multiplied_out(bits, tally) for bits in row] for row in samples])
    result = from_samples(samples, tally)
    np.testing.assert_allclose(result.values, each.mean(axis=1), atol=1e-11)
    np.testing.assert_allclose(result.variances, each.var(axis=1, ddof=1) / shots, atol=1e-9)


@pytest.mark.parametrize("n", [1, 4, 11])
def test_distributions_and_real_products_give_exact_values(n):
    tally = tally_of(n)
    distribution = np.random.default_rng(0).dirichlet(np.full(2**n, 0.1), size=3)
    expected = distribution @ [multiplied_out(bits, tally) for bits in bits_of(np.arange(2**n), n)]
    np.testing.assert_allclose(from_distribution(distribution, tally), expected, atol=1e-12)
    products, to_histograms = as_products(tally.qubits, tally.array)
    histograms = to_histograms(from_distribution(distribution, products))
    np.testing.assert_allclose(at_most(histograms, tally.limits), expected, atol=1e-12)


def test_the_fully_mixed_state_has_binomial_ones():
    values = fully_mixed_values(Tally.of_ones(range(100)))
    np.testing.assert_allclose(values, binom.cdf(np.arange(101), 100, 0.5), atol=1e-13)
