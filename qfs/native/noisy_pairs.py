"""Noisy means for all pairs of rows, from one evolution for each row and a matrix product.

With rho_i the noisy state after the first half, and E_j the measured observable taken back through
the noisy second half, the mean for the pair (i, j) is Tr[E_j rho_i].
"""

import numpy as np

from qfs.circuits import PairBatch, Result
from qfs.circuits.outcomes import from_moments
from qfs.core.memory import available_memory
from qfs.native.density import TO_CHANCES, ZERO_STATE, evolved, operator_bytes
from qfs.native.density_program import DensityProgram

# States beyond this are taken in turns, and each turn evolves the observables again.
BYTES_OF_STATES = 2**30
BYTES_OF_OBSERVABLES = 2**26
_ENTRIES_IN_A_TILE = 2**22


def pair_means(
    batch: PairBatch, forward: DensityProgram, backward: DensityProgram, weights: np.ndarray
) -> np.ndarray:
    """(pairs, terms) for a triangle or rectangle. ``weights`` is (terms, all qubits, true bit)."""
    n_qubits, pairs = batch.first.n_qubits, batch.pairs
    size, triangle = operator_bytes(n_qubits), pairs.shape == "triangle"
    observables = np.zeros((len(weights), n_qubits, 4))
    observables[..., [0, 3]] = weights @ TO_CHANCES
    held = max(1, min(BYTES_OF_STATES, available_memory() // 4) // size)
    means = np.empty((len(pairs), len(weights)))
    for top in range(0, pairs.n_left - triangle, held):
        states = evolved(forward, batch.left[top : top + held], np.tile(ZERO_STATE, (n_qubits, 1)))
        i = np.arange(top, top + len(states))[:, None]
        row_start = i * (2 * pairs.n_left - i - 3) // 2 - 1 if triangle else i * pairs.n_right
        step = max(1, min(BYTES_OF_OBSERVABLES // size, _ENTRIES_IN_A_TILE // len(states)))
        for first in range(top if triangle else 0, pairs.n_right, step):
            right = batch.right[first : first + step]
            j = np.arange(first, first + len(right))
            rows = slice(j[-1] - top if triangle else None)  # none below the diagonal
            wanted = i[rows] < j if triangle else ...
            places = (row_start[rows] + j)[wanted]
            for term, observable in enumerate(observables):
                tile = states[rows] @ evolved(backward, right, observable).T
                means[places, term] = tile[wanted]
        del states  # before the next are made
    return means


def picks_one_outcome(weights: np.ndarray) -> bool:
    """Whether the first term is the chance of one outcome, and at most one other follows it."""
    return len(weights) <= 2 and bool((np.sort(weights[0], axis=1) == [0, 1]).all())


def moment_terms(weights: np.ndarray) -> np.ndarray:
    """The terms whose means :func:`drawn_around_one_outcome` needs."""
    return np.concatenate([weights, weights[1:] ** 2])


def drawn_around_one_outcome(
    moments: np.ndarray, weights: np.ndarray, shots: int, rng: np.random.Generator
) -> Result:
    """Shots for terms that pass :func:`picks_one_outcome`, without all 2**n probabilities.

    The outcome's count is binomial. For the second term, which readout inversion adds, the other
    shots' sum is drawn from a normal distribution. Means, variances and covariance are exact.
    """
    chance = np.clip(moments[:, 0], 0, 1)
    hits = rng.binomial(shots, chance)
    sums, squares = [hits], [hits]
    if len(weights) == 2:
        on_hit = (weights[0] * weights[1]).sum(axis=1).prod()
        misses, miss_chance = shots - hits, np.maximum(1 - chance, 1e-12)
        mean = (moments[:, 1] - chance * on_hit) / miss_chance
        square = (moments[:, 2] - chance * on_hit**2) / miss_chance
        variance = np.maximum(square - mean**2, 0)
        rest = rng.normal(misses * mean, np.sqrt(misses * variance))
        scatter = np.maximum(misses - 1, 0) * variance
        sums.append(hits * on_hit + rest)
        squares.append(hits * on_hit**2 + rest**2 / np.maximum(misses, 1) + scatter)
    return from_moments(np.column_stack(sums) / shots, np.column_stack(squares) / shots, shots)
