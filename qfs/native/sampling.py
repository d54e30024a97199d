"""Shortcuts for drawing shots, and the long way round for pairs that none of them fits."""

from collections.abc import Callable

import numpy as np

from qfs.backends.simulators import blocks
from qfs.circuits import Batch, Measurement, PairBatch, Result, Weighted
from qfs.circuits.outcomes import from_moments


def pair_by_pair(batch: PairBatch, run: Callable[[Batch], Result]) -> Result:
    """Run each pair as one whole circuit, in parts that keep the table of angles small."""
    parts = [run(part) for part in blocks(batch, 16 * max(1, batch.circuit.n_columns))]
    return Result.merged(parts, np.concatenate)


def is_one_event(measurement: Measurement) -> bool:
    """Whether each shot only says yes or no, so that the count is binomial."""
    return (
        isinstance(measurement, Weighted)
        and len(measurement.weights) == 1
        and {weight for pair in measurement.weights[0] for weight in pair} <= {0.0, 1.0}
    )


def picks_one_outcome(weights: np.ndarray) -> bool:
    """Whether the first term is one outcome's probability, and at most one other follows it."""
    return len(weights) <= 2 and bool((np.sort(weights[0], axis=1) == [0, 1]).all())


def drawn_around_one_outcome(
    moments: np.ndarray, weights: np.ndarray, shots: int, rng: np.random.Generator
) -> Result:
    """Shots for terms that pass :func:`picks_one_outcome`, without all 2**n probabilities.

    ``moments`` holds the mean of each term, and then that of the second term's square. The
    outcome's count is binomial. For the second term, which readout inversion adds, the other
    shots' sum is drawn from a normal distribution. Means, variances and covariance are exact.
    """
    probability = np.clip(moments[:, 0], 0, 1)
    hits = rng.binomial(shots, probability)
    sums, squares = [hits], [hits]
    if len(weights) == 2:
        on_hit = (weights[0] * weights[1]).sum(axis=1).prod()
        misses, miss_probability = shots - hits, np.maximum(1 - probability, 1e-12)
        mean = (moments[:, 1] - probability * on_hit) / miss_probability
        square = (moments[:, 2] - probability * on_hit**2) / miss_probability
        variance = np.maximum(square - mean**2, 0)
        rest = rng.normal(misses * mean, np.sqrt(misses * variance))
        scatter = np.maximum(misses - 1, 0) * variance
        sums.append(hits * on_hit + rest)
        squares.append(hits * on_hit**2 + rest**2 / np.maximum(misses, 1) + scatter)
    return from_moments(np.column_stack(sums) / shots, np.column_stack(squares) / shots, shots)
