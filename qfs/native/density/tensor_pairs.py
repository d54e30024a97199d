"""Noisy pair circuits of any width, as overlaps of each row's state and observable.

Truncation bounds an error in the Hilbert-Schmidt norm. That bounds the mean of an observable whose
own norm is small, such as one outcome. The observable "w ones" has the norm sqrt(n choose w), so
histograms take exact tensors.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from math import inf
from typing import Any, TypeVar

import numpy as np

from qfs.circuits import Circuit, PairBatch, Pairs
from qfs.circuits.batch import Tile
from qfs.core.errors import TooLargeError
from qfs.core.memory import available_memory
from qfs.core.progress import track
from qfs.native.density.cones import MAX_WORK
from qfs.native.density.steps import NoisyStep
from qfs.native.density.tensors import (
    MAX_BOND,
    SHALLOWER,
    PauliMPS,
    Vectors,
    diagonal_operator,
    line_order,
)
from qfs.native.jit.threads import for_slices
from qfs.native.mps.states import carried

Left, Right = TypeVar("Left"), TypeVar("Right")

# Of the largest mean that two rows could have. A device's figures are known to about a tenth.
TOLERANCE = 1e-4
BYTES_OF_TENSORS = 2**28  # for each side; further rows are taken in turns

_LARGEST_NORM = 16
_NEGLIGIBLE = 1e-9  # a chance of so many ones that is not followed further
_BYTES_FOR_A_SLICE = 2**26
_BYTES_OF_COUNTS = 2**20
_WORK_FOR_A_SITE = 10**5  # what handling one row's tensor costs, whatever its size
_TYPICAL_BOND = 14  # after truncation, for two layers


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
        sides = self._states, self._observables
        left, right = (np.minimum(s.bonds, _TYPICAL_BOND * max(1, s.n_layers - 1)) for s in sides)
        rows = pairs.n_left * _row_work(sides[0]) + len(weights) * pairs.n_right * _row_work(
            sides[1]
        )
        return rows + len(weights) * len(pairs) * _overlap_work(left, right)

    def means(self, batch: PairBatch, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(pairs, terms), and each term's bound. ``weights`` is (terms, all qubits, true bit)."""
        starts = diagonal_operator(weights)
        tolerance = TOLERANCE / 2 / max(1, _norms(weights).min())

        def states(values: np.ndarray) -> Vectors:
            return self._states.truncated(values, self._zeros, tolerance)

        def observables(values: np.ndarray) -> list[Vectors]:
            return [self._observables.truncated(values, start, tolerance) for start in starts]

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

        # One row shows at once whether the bonds stay small, and how much memory a row takes.
        trial = states(batch.left[:1]).tensors
        grown = max(self._states.bonds.max(), self._observables.bonds.max())
        side = np.clip(_BYTES_FOR_A_SLICE // (32 * self._n * grown**2), 1, 32)
        row_bytes = 2 * len(weights) * sum(tensor.nbytes for tensor in trial)
        work = self.means_work(batch.pairs.whole, weights[:1]) * len(weights)
        return _over_pairs(batch, states, observables, measure, int(side), row_bytes, work)

    def histograms_work(self, pairs: Pairs, n_terms: int, most: int) -> float:
        """Infinite where the exact tensors are too large."""
        left, right = self._states.bonds, self._observables.bonds
        if max(left.max(), right.max()) > MAX_BOND:
            return inf
        counts = min(most + 1, 4 + self._n // 8) * (2 * n_terms - 1)
        rows = (pairs.n_left + 2 * pairs.n_right) * self._n * _WORK_FOR_A_SITE
        pair = counts * 1.5 * _overlap_work(left, right)
        return rows + len(pairs) * pair if pair <= MAX_WORK else inf

    def counting_refusal(self) -> TooLargeError:
        bond = max(self._states.bonds.max(), self._observables.bonds.max())
        return TooLargeError(
            f"The noisy counts of ones on {self._n} qubits, which `bit_flips` needs, cannot be "
            f"simulated for this circuit. They take exact tensors, whose bond dimension would be "
            f"{bond if bond <= MAX_BOND else f'above {MAX_BOND}'}, where two layers of ZZ on a "
            f"line have 36. Leave out `bit_flips`. {SHALLOWER}"
        )

    def histograms(
        self, batch: PairBatch, weights: np.ndarray, most: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The chances of 0 to ``most`` ones as (pairs, terms, most + 1), and each term's bound.

        ``weights`` is (terms, all qubits, true bit): the chance that the bit counts as a zero.
        """
        bits = np.repeat(diagonal_operator(np.eye(2))[:, None], self._n, axis=1)

        def observables(values: np.ndarray) -> list[np.ndarray]:
            """For each term (rows, zero or one and the left bond, 4, right)."""
            zero, one = (self._observables.exact(values, start) for start in bits)
            return [np.stack(pair, axis=1) for pair in zip(zero, one, strict=True)]

        def measure(
            left: list[np.ndarray], i: np.ndarray, right: list[np.ndarray], j: np.ndarray
        ) -> tuple[np.ndarray, np.ndarray]:
            found, dropped = np.empty((len(i), len(weights), most + 1)), np.zeros(len(weights))
            for start in range(0, len(i), together):
                part = slice(start, start + together)
                bras, kets = [t[i[part]] for t in left], [t[j[part]] for t in right]
                for k, term in enumerate(weights[:, self._order]):
                    found[part, k], lost = _histograms(bras, kets, term, most)
                    dropped[k] = max(dropped[k], lost)
            return found, dropped

        bonds = np.maximum(self._states.bonds, self._observables.bonds)
        row_bytes = 64 * int(bonds[:-1] @ bonds[1:])
        side = int(np.clip(_BYTES_FOR_A_SLICE // (2 * row_bytes), 1, 32))
        together = max(1, _BYTES_OF_COUNTS // (32 * int(bonds.max()) ** 2 * min(most + 1, 16)))
        work = self.histograms_work(batch.pairs.whole, len(weights), most)
        return _over_pairs(
            batch,
            lambda values: self._states.exact(values, self._zeros),
            observables,
            measure,
            side,
            row_bytes,
            work,
        )


def _norms(weights: np.ndarray) -> np.ndarray:
    return np.linalg.norm(weights, axis=2).prod(axis=1)


def _row_work(mps: PauliMPS) -> float:
    return max(1, mps.n_layers - 1) * float((_WORK_FOR_A_SITE + 30 * mps.bonds**3).sum())


def _overlap_work(left: np.ndarray, right: np.ndarray) -> float:
    return float((4 * left[:-1] * right[1:] * (right[:-1] + left[1:]) + 5000).sum())


def _histograms(
    bras: list[np.ndarray], kets: list[np.ndarray], weights: np.ndarray, most: int
) -> tuple[np.ndarray, float]:
    """(pairs, most + 1), and the largest chance that was dropped.

    Each end of the line counts its own ones up to the middle, so neither holds many counts.
    """
    shares = np.stack([weights, 1 - weights], axis=1)
    sites = []
    for bra, ket, share in zip(bras, kets, shares, strict=True):
        sites.append((bra, (share @ ket.reshape(len(ket), 2, -1)).reshape(ket.shape)))
    backwards = [(bra.swapaxes(1, 3).copy(), ket.swapaxes(2, 4).copy()) for bra, ket in sites[::-1]]
    # Where weights are negative, a small sum does not show that its parts are small.
    prunes = (shares >= 0).all() and most > 8
    middle = len(sites) // 2
    left, lost = _counted(sites[:middle], most, _marginals(backwards) if prunes else [])
    right, more = _counted(
        backwards[: len(sites) - middle], most, _marginals(sites) if prunes else []
    )
    joint = np.einsum("kpab,lpab->kpl", left, right, optimize=True)
    histograms = np.zeros((joint.shape[1], max(most + 1, len(left) + len(right))))
    for ones, chances in enumerate(joint):
        histograms[:, ones : ones + len(right)] += chances
    return histograms[:, : most + 1], lost + more


def _marginals(sites: Sequence[tuple[np.ndarray, np.ndarray]]) -> list[np.ndarray]:
    """For each cut from the last to the first, the sum over all outcomes before it."""
    sums = [np.ones((1, 1, 1))]
    for bra, ket in sites[:-1]:
        sums.append(carried(sums[-1], bra, ket[:, 0] + ket[:, 1]))
    return sums[::-1]


def _counted(
    sites: Iterable[tuple[np.ndarray, np.ndarray]], most: int, beyond: list[np.ndarray]
) -> tuple[np.ndarray, float]:
    """(ones, pairs, the two bonds) after these sites, and the chance that was dropped."""
    inside, dropped = np.ones((1, 1, 1, 1)), 0.0
    for site, (bra, ket) in enumerate(sites):
        n_counts, rows, a, b = inside.shape
        both = np.zeros((n_counts + 1, rows, a, 2, b))
        both[:-1, :, :, 0] = both[1:, :, :, 1] = inside
        both = both[: most + 1].reshape(-1, rows, a, 2 * b)
        inside = carried(both, bra, ket.reshape(len(ket), 2 * b, 4, -1))
        if beyond and len(inside) > 1:
            chance = np.abs((inside[-1] * beyond[site]).sum(axis=(1, 2))).max()
            if chance < _NEGLIGIBLE:
                inside, dropped = inside[:-1], dropped + chance
    return inside, dropped


def _over_pairs(
    batch: PairBatch,
    states: Callable[[np.ndarray], Left],
    observables: Callable[[np.ndarray], Right],
    measure: Callable[[Left, np.ndarray, Right, np.ndarray], tuple[np.ndarray, np.ndarray]],
    side: int,
    row_bytes: int,
    work: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The values of all pairs, and the largest bounds. Rows are prepared ``side`` at a time."""
    pairs = batch.pairs.whole
    held = side * max(1, min(BYTES_OF_TENSORS, available_memory() // 8) // (side * row_bytes))
    turns: dict[tuple[int, int], list[Tile]] = defaultdict(list)
    for tile in _tiles(pairs, side):
        turns[tile.rows.start // held, tile.columns.start // held].append(tile)
    known: list[dict[int, Any]] = [{}, {}]
    found: list[tuple[Tile, np.ndarray, np.ndarray]] = []

    def prepare(job: tuple[int, int]) -> None:
        half, start = job
        build, table = (observables, batch.right) if half else (states, batch.left)
        known[half][start] = build(table[start : start + side])

    def fill(tile: Tile) -> None:
        i, j = pairs.within(tile).indices()
        left, right = known[0][tile.rows.start], known[1][tile.columns.start]
        found.append((tile, *measure(left, i, right, j)))
        advance(len(i))

    with track("Noisy overlaps", len(pairs)) as advance:
        for tiles in turns.values():
            jobs = []
            for half, rows in enumerate(zip(*tiles, strict=True)):
                starts = {part.start for part in rows}
                known[half] = {start: known[half][start] for start in starts & known[half].keys()}
                jobs += [(half, start) for start in starts - known[half].keys()]
            _each(prepare, jobs, work)
            _each(fill, tiles, work)
    values = np.empty((len(pairs), *found[0][1].shape[1:]))
    for tile, part, _ in found:
        values[tile.rows if pairs.shape == "diagonal" else pairs.positions(tile)] = part
    return values[batch.pairs.share], np.max([bounds for *_, bounds in found], axis=0)


def _each(task: Callable[[Any], None], items: list[Any], work: float) -> None:
    for_slices(lambda part: task(items[part.start]), len(items), work, most=1)


def _tiles(pairs: Pairs, side: int) -> list[Tile]:
    if pairs.shape != "diagonal":
        return [tile for tile in pairs.tiles(side) if len(pairs.within(tile))]
    edges = [*range(0, pairs.n_left, side), pairs.n_left]
    return [Tile(slice(*ends), slice(*ends)) for ends in pairwise(edges)]
