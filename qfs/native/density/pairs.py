"""Noisy means for all pairs of rows, from one evolution for each row and a matrix product.

With rho_i the noisy state after the first half, and E_j the measured observable taken back through
the noisy second half, the mean for the pair (i, j) is Tr[E_j rho_i].
"""

import numpy as np

from qfs.circuits import PairBatch
from qfs.core.memory import available_memory
from qfs.native.density.evolution import TO_PROBABILITIES, ZERO_STATE, evolved, operator_bytes
from qfs.native.density.program import DensityProgram

# States beyond this are taken in turns, and each turn evolves the observables again.
BYTES_OF_STATES = 2**30
BYTES_OF_OBSERVABLES = 2**26
_ENTRIES_IN_A_TILE = 2**22


def pair_means(
    batch: PairBatch, forward: DensityProgram, backward: DensityProgram, weights: np.ndarray
) -> np.ndarray:
    """(pairs, terms) for a triangle or rectangle. ``weights`` is (terms, all qubits, true bit)."""
    n_qubits, pairs = batch.first.n_qubits, batch.pairs.whole
    size, triangle = operator_bytes(n_qubits), pairs.shape == "triangle"
    observables = np.zeros((len(weights), n_qubits, 4))
    observables[..., [0, 3]] = weights @ TO_PROBABILITIES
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
    return np.ascontiguousarray(means[batch.pairs.share])
