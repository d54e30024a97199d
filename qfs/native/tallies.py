"""A tally's values, exact or drawn, from an engine's exact histograms of ones."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from qfs.circuits import AnyBatch, Result, Tally
from qfs.circuits.outcomes import from_moments
from qfs.circuits.tallies import as_products, at_most, is_plain, of_outcomes

# From (terms, qubits, 2) weights and the most ones that matter to (rows, terms, 0 to most or more).
Histograms = Callable[[np.ndarray, int], np.ndarray]

_ROWS_AT_ONCE = 2**14
_PLACEMENTS = 64  # random choices of the qubits on which a shot's ones fall


def tallied(batch: AnyBatch, histograms: Histograms) -> Result:
    """The batch's result. Its shots are drawn as numbers of ones, without their bits.

    A term that readout inversion has reweighted depends on where the ones are too. It gets its
    exact mean, and the scatter that it would have if a shot's ones fell on any qubits alike.
    """
    tally, shots = batch.measurement, batch.shots
    assert isinstance(tally, Tally)
    weights, limits, n = tally.array, list(tally.limits), len(tally.qubits)
    if shots is None:
        return Result(at_most(histograms(weights, max(limits)), limits))
    rng = np.random.default_rng(batch.seed)
    reweighted = [k for k, term in enumerate(weights) if not is_plain(term)]
    most = n if reweighted else max(limits)
    exact = histograms(np.array([Tally.of_ones(range(n)).array[0], *weights[reweighted]]), most)
    # What a shot with so many ones adds to each value: its mean, and its variance around that.
    adds = np.tile(np.arange(most + 1)[:, None, None] <= limits, (len(weights), 1)).astype(float)
    spreads = np.zeros_like(adds)
    for k in reweighted:
        places = rng.permuted(np.tile(np.arange(n), (_PLACEMENTS, 1)), axis=1)
        bits = places < np.arange(n + 1)[:, None, None]
        each = of_outcomes(bits, weights[k]).cumsum(axis=2)[..., limits]
        adds[:, k], spreads[:, k] = each.mean(axis=1), each.var(axis=1)
    adds, spreads = adds.reshape(most + 1, -1), spreads.reshape(most + 1, -1)
    columns = np.repeat([k in reweighted for k in range(len(weights))], len(limits))
    values, variances = np.empty((2, len(exact), adds.shape[1]))
    for start in range(0, len(exact), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        chances = np.maximum(exact[rows, 0, : most + 1], 0)
        chances /= np.maximum(chances.sum(axis=1, keepdims=True), 1)
        # The last class takes whatever chance is left, and is that of more ones.
        counts = rng.multinomial(shots, np.pad(chances, ((0, 0), (0, 1))))[:, :-1]
        means = counts @ adds / shots
        squares = counts @ (adds**2 + spreads) / shots if reweighted else means
        variances[rows] = from_moments(means, squares, shots).variances
        if reweighted:
            offsets = at_most(exact[rows, 1:], limits) - chances @ adds[:, columns]
            means[:, columns] += rng.normal(offsets, np.sqrt(counts @ spreads[:, columns]) / shots)
        values[rows] = means
    return Result(values, variances)


def from_means(batch: AnyBatch, run: Callable[[Any], Result]) -> Result:
    """The batch's result on few qubits, where ``run`` gives the exact means of real products."""
    assert isinstance(tally := batch.measurement, Tally)

    def histograms(weights: np.ndarray, most: int) -> np.ndarray:
        products, to_histograms = as_products(tally.qubits, weights)
        return to_histograms(run(replace(batch, measurement=products, shots=None)).values)

    return tallied(batch, histograms)
