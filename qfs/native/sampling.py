"""Shortcuts for drawing shots, and the long way round for pairs that none of them fits."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from qfs.backends.simulators import blocks, from_outcome_probabilities
from qfs.circuits import Batch, Measurement, PairBatch, Probabilities, Result, Weighted
from qfs.circuits.outcomes import as_weighted, from_moments

LOCAL_QUBITS = 4  # a mean on so few is drawn from their whole distribution
_ROUNDING = 1e-13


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


def by_support(measurement: Weighted) -> list[tuple[Weighted, list[int]]]:
    """The terms that depend on the same qubits, on those alone, with their numbers."""
    weights, groups = measurement.array, defaultdict(list)
    matters = np.abs(weights[..., 0] - weights[..., 1]) > _ROUNDING * np.abs(weights[..., 0])
    for k, flags in enumerate(matters):
        groups[tuple(np.flatnonzero(flags).tolist()) or (0,)].append(k)
    parts = []
    for support, numbers in groups.items():
        own = weights[numbers][:, list(support)]
        own[:, 0] *= np.delete(weights[numbers, :, 0], support, axis=1).prod(axis=1)[:, None]
        parts.append((Weighted.of([measurement.qubits[at] for at in support], own), numbers))
    return parts


def in_order(results: Sequence[Result], numbers: Sequence[Sequence[int]]) -> Result:
    """The results of parts of a measurement as one, given the numbers of each part's terms."""
    order = np.argsort(np.concatenate(numbers))
    return Result.merged(results, lambda parts: np.hstack(parts)[:, order])


def drawn_locally(batch: Batch, exact: Callable[[Batch], np.ndarray]) -> Result | None:
    """Shots of each mean from the distribution of its own qubits. None if some mean has many.

    Means on different qubits are drawn independently, as they are under noise.
    """
    if not isinstance(wanted := batch.measurement, Weighted):
        return None
    parts, numbers = zip(*by_support(wanted), strict=True)
    if any(len(part.qubits) > LOCAL_QUBITS for part in parts):
        return None
    outcomes = []
    for part in parts:
        own = np.ones((2 ** len(part.qubits), len(wanted.qubits), 2))
        own[:, [*map(wanted.qubits.index, part.qubits)]] = as_weighted(
            Probabilities(part.qubits)
        ).array
        outcomes.append(own)
    chances = exact(replace(batch, measurement=Weighted.of(wanted.qubits, np.vstack(outcomes))))
    distributions = np.hsplit(chances, np.cumsum([len(own) for own in outcomes])[:-1])
    seeds = np.random.default_rng(batch.seed).integers(2**62, size=len(parts)).tolist()
    results = [
        from_outcome_probabilities(distribution, replace(batch, measurement=part, seed=seed))
        for distribution, part, seed in zip(distributions, parts, seeds, strict=True)
    ]
    return in_order(results, numbers)
