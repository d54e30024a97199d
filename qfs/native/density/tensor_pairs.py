"""Noisy pair circuits of any width, as overlaps of each row's state and observable.

Truncation bounds an error in the Hilbert-Schmidt norm. That bounds the mean of an observable whose
own norm is small, such as one outcome. The observable "w ones" has the norm sqrt(n choose w), so
histograms take exact tensors.
"""

from itertools import product
from math import inf

import numpy as np

from qfs.circuits import Circuit, PairBatch, Pairs
from qfs.core.errors import TooLargeError
from qfs.native.density.steps import NoisyStep
from qfs.native.density.tensors import (
    MAX_EXACT_BOND,
    SHALLOWER,
    PauliMPS,
    Vectors,
    diagonal_operator,
    line_order,
)
from qfs.native.density.tiling import over_pairs
from qfs.native.mps.counting import ROUNDING, Halves, counted, halves
from qfs.native.mps.states import carried

# As a share of the largest mean that two rows could have, which is about their mean with
# themselves. A device's error rates are known to about a tenth.
TOLERANCE = 1e-4
MAX_ROW_WORK = 4e10  # a few seconds

# Rows after the two trial rows may take this many times the work, so that few refusals come late.
_LEEWAY = 20
_LARGEST_NORM = 16  # of an observable whose mean truncation can bound
_NEGLIGIBLE = 1e-9  # higher numbers of ones are dropped below this share of the overlap
_BYTES_FOR_A_SLICE = 2**27
_BYTES_OF_COUNTS = 2**20


class TensorPairs:
    """The two halves of a pair circuit on one line of sites. Work is in multiplications."""

    def __init__(
        self, first: Circuit, forward: list[NoisyStep], second: Circuit, backward: list[NoisyStep]
    ) -> None:
        self._n = first.n_qubits
        self._order = line_order([*forward, *backward], self._n)
        self._states = PauliMPS(first, forward, self._order)
        self._observables = PauliMPS(second, backward, self._order)
        self._zeros = diagonal_operator(np.tile([1.0, 0.0], (self._n, 1)))

    def means_work(self, pairs: Pairs, weights: np.ndarray) -> float:
        """Infinite for observables whose means truncation cannot bound."""
        if not _norms(weights).max() <= _LARGEST_NORM:
            return inf
        left, right, n_terms = self._states, self._observables, len(weights)
        rows = pairs.n_left * left.work + n_terms * pairs.n_right * right.work
        return rows + n_terms * len(pairs) * _overlap_work(left.likely_bonds, right.likely_bonds)

    def means(self, batch: PairBatch, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(pairs, terms), and each term's bound. ``weights`` is (terms, all qubits, true bit)."""
        starts = diagonal_operator(weights)
        tolerance = TOLERANCE / 2 / max(1, _norms(weights).min())

        def states(values: np.ndarray, work: float = _LEEWAY * MAX_ROW_WORK) -> Vectors:
            return self._states.truncated(values, self._zeros, tolerance, work)

        def observables(values: np.ndarray) -> list[Vectors]:
            work = _LEEWAY * MAX_ROW_WORK
            return [self._observables.truncated(values, each, tolerance, work) for each in starts]

        def measure(
            left: Vectors, i: np.ndarray, terms: list[Vectors], j: np.ndarray
        ) -> tuple[np.ndarray, np.ndarray]:
            means, errors = [], []
            for right in terms:
                inside = np.ones((1, 1, 1))
                for bra, ket in zip(left.tensors, right.tensors, strict=True):
                    inside = carried(inside, bra[i], ket[j])
                means.append(inside[:, 0, 0])
                longest = right.norms[j] + right.errors[j]
                errors.append(left.errors[i] * longest + left.norms[i] * right.errors[j])
            return np.column_stack(means), np.max(errors, axis=1)

        # Two unlike rows show at once whether the bonds stay small, and what memory a row takes.
        farthest = np.abs(batch.left - batch.left[0]).sum(axis=1).argmax()
        trial = states(batch.left[np.unique([0, farthest])], MAX_ROW_WORK).tensors
        largest = max(self._states.working_bytes, self._observables.working_bytes)
        side = np.clip(_BYTES_FOR_A_SLICE // largest, 1, 16)
        row_bytes = 2 * len(weights) * sum(tensor[0].nbytes for tensor in trial)
        work = self.means_work(batch.pairs.whole, weights[:1]) * len(weights)
        return over_pairs(batch, states, observables, measure, int(side), row_bytes, work)

    def histograms_work(self, pairs: Pairs, n_terms: int, most: int) -> float:
        """Infinite where the exact tensors are too large."""
        if (left := self._states.exact_bonds) is None:
            return inf
        if (right := self._observables.exact_bonds) is None:
            return inf
        rows = pairs.n_left * self._states.work + n_terms * pairs.n_right * self._observables.work
        counts = min(most + 2, 4 + self._n // 10) * (2 * n_terms - 1)
        return 5 * rows + len(pairs) * counts * 1.5 * _overlap_work(left, right)

    def counting_refusal(self) -> TooLargeError:
        return TooLargeError(
            f"The noisy counts of ones on {self._n} qubits, which `bit_flips` needs, cannot be "
            "simulated for this circuit. They take exact tensors, whose bond dimension would pass "
            f"{MAX_EXACT_BOND}. Leave out `bit_flips`. {SHALLOWER}"
        )

    def histograms(
        self, batch: PairBatch, weights: np.ndarray, most: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The chances of 0 to ``most`` ones as (pairs, terms, most + 1), and each term's bound.

        ``weights`` is (terms, all qubits, true bit): the chance that the bit counts as a zero.
        """
        starts = diagonal_operator(np.stack([weights, 1 - weights], axis=1))
        # With negative weights, what is missing from the sum does not bound what was dropped.
        least = np.where(((weights >= 0) & (weights <= 1)).all(axis=(1, 2)), _NEGLIGIBLE, ROUNDING)

        def states(values: np.ndarray) -> Halves:
            return halves(self._states.exact(values, self._zeros[None]))

        def observables(values: np.ndarray) -> list[Halves]:
            return [halves(self._observables.exact(values, start)) for start in starts]

        def measure(
            left: Halves, i: np.ndarray, terms: list[Halves], j: np.ndarray
        ) -> tuple[np.ndarray, np.ndarray]:
            found, dropped = np.empty((len(i), len(terms), most + 1)), np.zeros(len(terms))
            for start, k in product(range(0, len(i), together), range(len(terms))):
                part = slice(start, start + together)
                found[part, k], lost = counted(left, i[part], terms[k], j[part], most, least[k])
                dropped[k] = max(dropped[k], lost)
            return found, dropped

        assert self._states.exact_bonds is not None and self._observables.exact_bonds is not None
        bonds = np.maximum(self._states.exact_bonds, self._observables.exact_bonds)
        row_bytes = 64 * len(weights) * int(bonds[:-1] @ bonds[1:])
        side = int(np.clip(_BYTES_FOR_A_SLICE // (4 * row_bytes), 1, 8))
        together = max(1, _BYTES_OF_COUNTS // (32 * int(bonds.max()) ** 2 * min(most + 1, 16)))
        work = self.histograms_work(batch.pairs.whole, len(weights), most)
        return over_pairs(batch, states, observables, measure, side, row_bytes, work)


def _norms(weights: np.ndarray) -> np.ndarray:
    return np.linalg.norm(weights, axis=2).prod(axis=1)


def _overlap_work(left: np.ndarray, right: np.ndarray) -> float:
    return float((4 * left[:-1] * right[1:] * (right[:-1] + left[1:]) + 5000).sum())
