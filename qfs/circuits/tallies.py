"""The arithmetic of counting ones.

A term of a ``Tally`` gives each bit the factor a + (1 - a) z, where a is its weight. In the mean of
their product, the coefficient of z**w is the chance of w ones. Together they are the histogram.
"""

from collections.abc import Callable, Sequence

import numpy as np

from qfs.circuits.measurements import Weighted
from qfs.core.errors import TooLargeError

MAX_QUBITS_AS_PRODUCTS = 32


def is_plain(term: np.ndarray) -> bool:
    """Whether its (qubits, 2) weights count each bit as it was read."""
    return bool((term == [1, 0]).all())


def at_most(histograms: np.ndarray, limits: Sequence[int]) -> np.ndarray:
    """From (rows, terms, ones) to a tally's values."""
    rows, terms, _ = histograms.shape
    return histograms.cumsum(axis=2)[..., list(limits)].reshape(rows, terms * len(limits))


def roots(n_qubits: int) -> np.ndarray:
    """The roots of unity z that fix a histogram, from 1 on and without their conjugates.

    Their order is odd, so none is -1, where a factor can vanish.
    """
    order = (n_qubits + 1) | 1
    return np.exp(-2j * np.pi * np.arange(order // 2 + 1) / order)


def from_roots(products: np.ndarray, n_qubits: int) -> np.ndarray:
    """From the product at each of :func:`roots` to the histogram, along the last axis."""
    return np.fft.irfft(products, (n_qubits + 1) | 1)[..., : n_qubits + 1]


def of_outcomes(bits: np.ndarray, term: np.ndarray) -> np.ndarray:
    """What each of (..., qubits) outcomes adds to a term's histogram, as (..., qubits + 1)."""
    n = len(term)
    if is_plain(term):
        return np.eye(n + 1)[bits.sum(axis=-1, dtype=int)]
    # As a sum of logarithms, the products for all outcomes are one matrix product.
    logs = np.log(term[..., None] + (1 - term[..., None]) * roots(n))
    steps = np.ascontiguousarray(logs[:, 1] - logs[:, 0]).view(float)
    return from_roots(np.exp(logs[:, 0].sum(axis=0) + (bits @ steps).view(complex)), n)


def of_distribution(distribution: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """From (rows, 2**qubits) to the histograms, as (rows, terms, qubits + 1)."""
    n = weights.shape[1]
    cut = max(0, min(n - 10, n // 2))  # two short tables stand for one of all outcomes
    histograms = np.zeros((len(distribution), len(weights), n + 1))
    for k, term in enumerate(weights):
        low = distribution.reshape(-1, 2 ** (n - cut)) @ _of_every_outcome(term[cut:])
        low = low.reshape(len(distribution), 2**cut, n - cut + 1)
        for ones, high in enumerate(_of_every_outcome(term[:cut]).T):
            histograms[:, k, ones : ones + n - cut + 1] += high @ low
    return histograms


def _of_every_outcome(term: np.ndarray) -> np.ndarray:
    return of_outcomes(np.arange(2 ** len(term))[:, None] >> np.arange(len(term))[::-1] & 1, term)


def as_products(
    qubits: Sequence[int], weights: np.ndarray
) -> tuple[Weighted, Callable[[np.ndarray], np.ndarray]]:
    """Real products, and the way from their means to histograms of (rows, terms, qubits + 1).

    The way magnifies errors by about 2**(qubits / 2), so it suits exact values on few qubits.
    """
    if (n := len(qubits)) > MAX_QUBITS_AS_PRODUCTS:
        raise TooLargeError(
            f"This backend can count the ones of {MAX_QUBITS_AS_PRODUCTS} qubits at most, not "
            f"{n}. Use fewer qubits, or leave out `bit_flips`."
        )
    angles, ones = np.pi * np.arange(n + 1)[:, None] / (n + 1), np.arange(n + 1)
    cos, sin = np.cos(angles), np.sin(angles)
    products = weights[:, None] * cos[..., None] + (1 - weights[:, None]) * sin[..., None]
    back = np.linalg.inv(cos ** (n - ones) * sin**ones).T
    return (
        Weighted.of(qubits, products.reshape(-1, n, 2)),
        lambda means: means.reshape(len(means), len(weights), n + 1) @ back,
    )
