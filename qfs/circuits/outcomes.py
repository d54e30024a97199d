"""Derives a measurement's values from states, whole distributions or samples."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from qfs.circuits.batch import Result
from qfs.circuits.gates import PAULIS
from qfs.circuits.measurements import (
    Expectations,
    Measurement,
    Probabilities,
    States,
    Tally,
    Weighted,
)
from qfs.circuits.tallies import at_most, is_plain, of_distribution, of_outcomes

_SHOTS_AT_ONCE = 2**11


def bits_of(indices: np.ndarray, n_bits: int) -> np.ndarray:
    """Outcome numbers as uint8 bits along a new last axis, most significant first."""
    bits = np.empty((*np.shape(indices), n_bits), dtype=np.uint8)
    for position in range(n_bits):
        bits[..., position] = (indices >> (n_bits - 1 - position)) & 1
    return bits


def marginal(probabilities: np.ndarray, qubits: Sequence[int]) -> np.ndarray:
    """From (rows, 2**n) over all qubits to the distribution of ``qubits``, in their order."""
    rows, size = probabilities.shape
    n = size.bit_length() - 1
    if list(qubits) == list(range(n)):
        return probabilities
    others = [q for q in range(n) if q not in qubits]
    ordered = probabilities.reshape(rows, *[2] * n).transpose(
        0, *[q + 1 for q in [*qubits, *others]]
    )
    return ordered.reshape(rows, 2 ** len(qubits), 2 ** len(others)).sum(axis=2)


def as_weighted(measurement: Probabilities | Weighted) -> Weighted:
    if isinstance(measurement, Weighted):
        return measurement
    n = len(measurement.qubits)
    outcomes = measurement.outcomes
    bits = bits_of(np.arange(2**n), n) if outcomes is None else np.array(outcomes, dtype=int)
    return Weighted.of(measurement.qubits, np.eye(2)[bits.reshape(-1, n)])


def outcome_weights(term: np.ndarray) -> np.ndarray:
    """One term's (qubits, 2) weights, as the product for each of the 2**qubits outcomes."""
    table = np.ones(1)
    for pair in term:
        table = np.multiply.outer(table, pair).ravel()
    return table


def from_distribution(
    distribution: np.ndarray, measurement: Probabilities | Weighted | Tally
) -> np.ndarray:
    """The values, given the probability of every outcome of the measured qubits."""
    if isinstance(measurement, Probabilities):
        if measurement.outcomes is None:
            return distribution
        return distribution[:, [int("".join(map(str, bits)), 2) for bits in measurement.outcomes]]
    if isinstance(measurement, Tally):
        histograms = of_distribution(distribution, measurement.array)
        return at_most(histograms, measurement.limits)
    return np.column_stack([distribution @ outcome_weights(term) for term in measurement.array])


def _pauli_mean(states: np.ndarray, pauli: str) -> np.ndarray:
    rows, size = states.shape
    turned = states
    for q, letter in enumerate(pauli):
        if letter != "I":
            halves = turned.reshape(rows, 2**q, 2, size >> (q + 1))
            flipped = halves if letter == "Z" else halves[:, :, ::-1]
            turned = flipped * PAULIS[letter].sum(axis=1)[:, None]
    return np.vecdot(states, turned.reshape(rows, size)).real


def from_states(states: np.ndarray, measurement: Measurement) -> np.ndarray:
    """The exact values of any measurement but samples."""
    if isinstance(measurement, States):
        return states
    if isinstance(measurement, Expectations):
        return np.column_stack([_pauli_mean(states, pauli) for pauli in measurement.paulis])
    assert isinstance(measurement, Probabilities | Weighted | Tally)
    distribution = marginal(states.real**2 + states.imag**2, measurement.qubits)
    return from_distribution(distribution, measurement)


def from_samples(samples: np.ndarray, measurement: Probabilities | Weighted | Tally) -> Result:
    """Means over the shots, each with the unbiased estimate of its variance."""
    rows, shots, n_bits = samples.shape
    if 2**n_bits <= shots:  # counting first is the shorter way
        narrowest = np.int32 if rows * shots < 2**31 else np.int64
        indices: np.ndarray = np.arange(rows, dtype=narrowest)[:, None]
        for position in range(n_bits):
            indices = (indices << 1) | samples[:, :, position]
        counts = np.bincount(indices.ravel(), minlength=rows << n_bits)
        return from_counts(counts.reshape(rows, 2**n_bits), measurement)
    if isinstance(measurement, Tally):
        return _tally_of_samples(samples, measurement)
    weights = as_weighted(measurement).array
    means, squares = np.empty((2, rows, len(weights)))
    for k, term in enumerate(weights):
        products = np.ones((rows, shots))
        for bit in np.flatnonzero((term != 1).any(axis=1)):
            products *= term[bit][samples[:, :, bit]]
        means[:, k], squares[:, k] = products.mean(axis=1), np.vecdot(products, products) / shots
    return from_moments(means, squares, shots)


def _tally_of_samples(samples: np.ndarray, tally: Tally) -> Result:
    rows, shots, n_bits = samples.shape
    limits = list(tally.limits)
    sums, squares = np.zeros((2, rows, len(tally.weights), len(limits)))
    for k, term in enumerate(tally.array):
        if is_plain(term):
            cells = samples.sum(axis=2, dtype=int) + (n_bits + 1) * np.arange(rows)[:, None]
            counts = np.bincount(cells.ravel(), minlength=rows * (n_bits + 1))
            sums[:, k] = squares[:, k] = at_most(counts.reshape(rows, 1, -1), limits)
            continue
        step = max(1, _SHOTS_AT_ONCE // shots)
        for top, first in product(range(0, rows, step), range(0, shots, _SHOTS_AT_ONCE)):
            bits = samples[top : top + step, first : first + _SHOTS_AT_ONCE]
            each = of_outcomes(bits, term).cumsum(axis=2)[..., limits]
            sums[top : top + step, k] += each.sum(axis=1)
            squares[top : top + step, k] += np.einsum("rsl,rsl->rl", each, each)
    return from_moments(sums.reshape(rows, -1) / shots, squares.reshape(rows, -1) / shots, shots)


def from_counts(counts: np.ndarray, measurement: Probabilities | Weighted | Tally) -> Result:
    """As :func:`from_samples`, given how often each row gave each outcome."""
    shots = int(counts[0].sum()) if len(counts) else 1
    if isinstance(measurement, Tally):
        seen = np.flatnonzero(counts.any(axis=0))
        bits, counts = bits_of(seen, len(measurement.qubits)), counts[:, seen].astype(float)
        histograms = np.stack([of_outcomes(bits, t) for t in measurement.array], axis=1)
        each = at_most(histograms, measurement.limits)
        return from_moments(counts @ each / shots, counts @ each**2 / shots, shots)
    means = from_distribution(counts, measurement) / shots
    if isinstance(measurement, Probabilities):
        return from_moments(means, means, shots)
    squared = Weighted.of(measurement.qubits, measurement.array**2)
    return from_moments(means, from_distribution(counts, squared) / shots, shots)


def from_moments(means: np.ndarray, mean_squares: np.ndarray, shots: int) -> Result:
    return Result(means, np.maximum(mean_squares - means**2, 0) / max(shots - 1, 1))


def frequencies(probabilities: np.ndarray, shots: int, seed: int | None) -> Result:
    """How often each event turns up in so many shots."""
    means = np.random.default_rng(seed).binomial(shots, np.clip(probabilities, 0, 1)) / shots
    return from_moments(means, means, shots)


def draw_samples(distribution: np.ndarray, shots: int, rng: np.random.Generator) -> np.ndarray:
    """Shots from each row's distribution over all outcomes, shaped as ``Samples`` states."""
    rows, size = distribution.shape
    cumulative = np.cumsum(np.maximum(distribution, 0), axis=1)
    indices = np.empty((rows, shots), dtype=np.min_scalar_type(size))
    for row, edges in enumerate(cumulative):
        indices[row] = np.searchsorted(edges[:-1], rng.random(shots) * edges[-1], side="right")
    return bits_of(indices, size.bit_length() - 1)
