"""Noisy states and observables of any width, as matrix product states of Pauli coefficients.

A site has the four coefficients of I, X, Y and Z, each divided by sqrt(2) so that the length of
the whole vector is the operator's Hilbert-Schmidt norm. A mean is the overlap of two such vectors.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from math import prod
from typing import NamedTuple

import numpy as np

from qfs.circuits import Circuit
from qfs.circuits.angles import evaluate
from qfs.core.errors import TooLargeError
from qfs.native.density.steps import NoisyStep, Transfer, ZRotation
from qfs.native.mps.compression import (
    FINEST_GRAM_TOLERANCE,
    Applied,
    compressed,
    in_layers,
    without_dependence,
)
from qfs.native.mps.layout import banded_order
from qfs.native.mps.states import bonds_of

MAX_EXACT_BOND = 256  # that a layer may make
SHALLOWER = (
    "Use fewer repetitions or linear entanglement, or the projected kernel, or about 12 qubits at "
    "most. Or leave out the noise."
)
_LARGE_BOND = 512
_LIKELY_BOND = 7  # for each layer, after truncation
_WORK_FOR_A_SITE = 10**5  # of one row and layer, whatever its size
_LAYERS_TO_JUDGE = 6
_TRIALS = 8
_ROUNDING = 1e-14
_TO_COEFFICIENTS = np.array([[1, 0, 0, 1], [1, 0, 0, -1]]) / np.sqrt(2)

Turns = dict[ZRotation, np.ndarray]  # each rotation's (rows, 4, 4) matrices


def diagonal_operator(weights: np.ndarray) -> np.ndarray:
    """From the (..., 2) weights of a qubit's states 0 and 1 to its (..., 4) coefficients."""
    return weights @ _TO_COEFFICIENTS


class Vectors(NamedTuple):
    """Some rows' tensors, their norms, and bounds on their distances from the true vectors."""

    tensors: list[np.ndarray]
    norms: np.ndarray
    errors: np.ndarray


@dataclass(frozen=True, eq=False)
class _Block:
    """Steps on two qubits, as a sum of products of a map on each.

    The maps of one qubit are the same for all rows. A noisy ZZ rotation needs 6 of the 16.
    """

    qubits: tuple[int, ...]
    steps: list[NoisyStep]

    def _by_qubit(self, turns: Turns) -> np.ndarray:
        """(rows or 1, the first qubit's output and input, the second's)."""
        product = np.eye(16)[None]
        for step in self.steps:
            if len(step.qubits) == 2:
                assert isinstance(step, Transfer)
                product = step.widened(self.qubits) @ product
                continue
            shape = (1, 4, 64) if step.qubits[0] == self.qubits[0] else (4, 4, 16)
            product = _matrices(step, turns)[:, None] @ product.reshape(-1, *shape)
            product = product.reshape(-1, 16, 16)
        return product.reshape(-1, 4, 4, 4, 4).swapaxes(2, 3).reshape(-1, 16, 16)

    @cached_property
    def _fixed(self) -> tuple[int, np.ndarray]:
        """Which qubit has the fewer maps, and these as orthonormal rows."""
        rotations = [step for step in self.steps if isinstance(step, ZRotation)]
        angles = np.random.default_rng(0).uniform(0, 2 * np.pi, (len(rotations), _TRIALS))
        trials = self._by_qubit(_turns(rotations, angles))
        _, sizes, bases = np.linalg.svd(
            np.stack([trials.mT, trials]).reshape(2, -1, 16), full_matrices=False
        )
        ranks = (sizes > _ROUNDING * sizes[:, :1]).sum(axis=1)
        side = int(ranks.argmin())
        return side, bases[side, : ranks[side]]

    @property
    def rank(self) -> int:
        return len(self._fixed[1])

    def factors(self, turns: Turns) -> list[np.ndarray]:
        """For each qubit (rows or 1, rank, output, input)."""
        (side, basis), whole = self._fixed, self._by_qubit(turns)
        pair = [basis @ whole.mT, basis] if side else [basis, basis @ whole]
        return [factor.reshape(-1, self.rank, 4, 4) for factor in pair]


Piece = _Block | NoisyStep


class PauliMPS:
    """Takes a product of one-qubit operators through noisy steps, with ``order[k]`` at site k.

    The steps come in layers, of which each has at most one block across any cut.
    """

    def __init__(self, circuit: Circuit, steps: Sequence[NoisyStep], order: Sequence[int]) -> None:
        self._circuit, self._order = circuit, list(order)
        self._site = {q: site for site, q in enumerate(order)}
        self._rotations = list({step for step in steps if isinstance(step, ZRotation)})
        self._layers = in_layers(_pieces(steps), lambda p: (self._sites(p), 1), len(order), 1)
        self._known_ranks: dict[int, np.ndarray] = {}

    def _sites(self, piece: Piece) -> list[int]:
        return sorted(self._site[q] for q in piece.qubits)

    def _ranks(self, number: int) -> np.ndarray:
        """By how much a layer multiplies the bond left of each site, and right of the last."""
        if number not in self._known_ranks:
            ranks = np.ones(len(self._order) + 1, dtype=int)
            for piece in chain(*self._layers[number : number + 1]):
                if isinstance(piece, _Block):
                    first, last = self._sites(piece)
                    ranks[first + 1 : last + 1] = piece.rank
            self._known_ranks[number] = ranks
        return self._known_ranks[number]

    @cached_property
    def _first_ranks(self) -> np.ndarray:
        """Finding ranks takes time, so the first layers stand for all in estimates."""
        return np.array([*map(self._ranks, range(min(len(self._layers), _LAYERS_TO_JUDGE)))])

    @cached_property
    def likely_bonds(self) -> np.ndarray:
        """An estimate of those after truncation."""
        return np.minimum(self._first_ranks.prod(axis=0), _LIKELY_BOND * len(self._first_ranks))

    @cached_property
    def work(self) -> float:
        """An estimate of the multiplications for one row."""
        grown = np.minimum(self._first_ranks.prod(axis=0), 2 * self.likely_bonds)
        return len(self._layers) * _layer_work(grown)

    @cached_property
    def working_bytes(self) -> int:
        """About the most that truncating one row takes."""
        return 8 * int((np.minimum(self._first_ranks.prod(axis=0), _LARGE_BOND) ** 2).sum())

    @cached_property
    def exact_bonds(self) -> np.ndarray | None:
        """Those for random angles, and so for all. None if a layer makes them too large."""
        values = np.random.default_rng(0).uniform(1, 2, (1, self._circuit.n_columns))
        starts = diagonal_operator(np.eye(2))[:, None].repeat(len(self._order), axis=1)
        for number, tensors in enumerate(self._exact_layers(values, starts), start=1):
            bonds = np.array(bonds_of(tensors))
            if (bonds * self._ranks(number)).max() > MAX_EXACT_BOND:
                return None
        return bonds

    def exact(self, values: np.ndarray, starts: np.ndarray) -> list[np.ndarray]:
        """(rows, left, choices * 4, right), where each qubit has its own choice of ``starts``.

        These are (choices, qubits, 4).
        """
        *_, tensors = self._exact_layers(values, starts)
        return [*map(np.ascontiguousarray, tensors)]

    def _exact_layers(self, values: np.ndarray, starts: np.ndarray) -> Iterator[list[np.ndarray]]:
        tensors, turns = self._product(len(values), starts), self._turns(values)
        for layer in self._layers:
            tensors = without_dependence(Applied(self._operators(layer, turns), tensors))
            yield tensors

    def truncated(
        self, values: np.ndarray, start: np.ndarray, tolerance: float, most_work: float
    ) -> Vectors:
        """Within about ``tolerance`` times each row's norm.

        What a compression loses is carried through the later steps, which can lengthen it only
        where noise is not unital, and then by no more than the norms of their matrices. The rows
        are refused as soon as the layers to come, at the present bonds, would pass ``most_work``.
        """
        tensors, turns = self._product(len(values), start[None]), self._turns(values)
        norms, errors, n_layers = np.ones(len(values)), np.zeros(len(values)), len(self._layers)
        for number, layer in enumerate(self._layers):
            bonds = self._ranks(number) * bonds_of(tensors)
            if (n_layers - number) * _layer_work(bonds) > most_work:
                raise TooLargeError(
                    f"The noise of this circuit on {len(self._order)} qubits cannot be simulated. "
                    f"It has {n_layers} layers of two-qubit gates along a line, and its tensors "
                    f"reach a bond dimension of {bonds.max()} in layer {number + 1}. {SHALLOWER}"
                )
            grown = Applied(self._operators(layer, turns), tensors)
            gain = self._gains[number + 1 :].prod()
            share = max(tolerance / n_layers / gain, FINEST_GRAM_TOLERANCE)
            tensors, kept, lost = compressed(grown, bonds.max(), share)
            errors += norms * lost * gain
            norms *= kept
        tensors[-1] = tensors[-1] * norms[:, None, None, None]
        return Vectors(tensors, norms, errors)

    @cached_property
    def _gains(self) -> np.ndarray:
        """For each layer, the most by which it can lengthen a vector."""

        def gain(piece: Piece) -> float:
            if isinstance(piece, _Block):
                return prod(map(gain, piece.steps))
            return float(np.linalg.norm(piece.matrix, 2)) if isinstance(piece, Transfer) else 1.0

        return np.array([prod(map(gain, layer)) for layer in self._layers])

    def _product(self, n_rows: int, starts: np.ndarray) -> list[np.ndarray]:
        return [np.tile(starts[:, q].reshape(-1, 1), (n_rows, 1, 1, 1)) for q in self._order]

    def _turns(self, values: np.ndarray) -> Turns:
        angles = [
            evaluate(step.angle, lambda slot: values[:, self._circuit.column(slot)])
            for step in self._rotations
        ]
        return _turns(self._rotations, np.reshape(angles, (len(angles), len(values))))

    def _operators(self, layer: list[Piece], turns: Turns) -> dict[int, np.ndarray]:
        operators: dict[int, np.ndarray] = {}
        for site, factor in self._factors(layer, turns):
            operators[site] = factor @ operators[site] if site in operators else factor
        return {site: operator.swapaxes(2, 3).copy() for site, operator in operators.items()}

    def _factors(self, layer: list[Piece], turns: Turns) -> Iterator[tuple[int, np.ndarray]]:
        """Sites with their (rows, left, right, output, input), where an axis of 1 broadcasts."""
        for piece in layer:
            sites = self._sites(piece)
            if not isinstance(piece, _Block):
                yield sites[0], _matrices(piece, turns)[:, None, None]
                continue
            for q, factor in zip(piece.qubits, piece.factors(turns), strict=True):
                site = self._site[q]
                yield site, factor[:, None] if site == sites[0] else factor[:, :, None]
            for site in range(sites[0] + 1, sites[1]):
                yield site, np.multiply.outer(np.eye(piece.rank), np.eye(4))[None]


def _layer_work(bonds: np.ndarray) -> float:
    return float((_WORK_FOR_A_SITE + 16.0 * bonds**3).sum())


def line_order(steps: Iterable[NoisyStep], n_qubits: int) -> list[int]:
    """The qubits as they are numbered, unless another order has fewer gates across its cuts."""
    groups = [step.qubits for step in steps if len(step.qubits) > 1]
    ends = np.array(groups, dtype=int).reshape(-1, 2)

    def crowding(order: list[int]) -> int:
        first, last = np.sort(np.argsort(order)[ends], axis=1).T
        across = (np.bincount(first, None, n_qubits) - np.bincount(last, None, n_qubits)).cumsum()
        return int((across**3).sum())

    qubits = list(range(n_qubits))
    return min(qubits, banded_order(groups, qubits), key=crowding)


def _pieces(steps: Sequence[NoisyStep]) -> list[Piece]:
    """Steps on two qubits join those before on the same two, with all that lies between."""
    pieces: list[Piece] = []
    waiting: dict[int, list[NoisyStep]] = defaultdict(list)
    latest: dict[int, _Block] = {}
    for step in steps:
        if len(step.qubits) == 1:
            waiting[step.qubits[0]].append(step)
            continue
        a, b = step.qubits
        between = waiting.pop(a, []) + waiting.pop(b, [])
        if a in latest and latest[a] is latest.get(b):
            latest[a].steps.extend([*between, step])
        else:
            latest[a] = latest[b] = _Block(step.qubits, [step])
            pieces += [*between, latest[a]]
    return pieces + [step for steps in waiting.values() for step in steps]


def _turns(rotations: Sequence[ZRotation], angles: np.ndarray) -> Turns:
    matrices = np.zeros((*angles.shape, 4, 4))
    matrices[..., 0, 0] = matrices[..., 3, 3] = 1
    matrices[..., 1, 1] = matrices[..., 2, 2] = np.cos(angles)
    matrices[..., 2, 1] = np.sin(angles)
    matrices[..., 1, 2] = -matrices[..., 2, 1]
    return dict(zip(rotations, matrices, strict=True))


def _matrices(step: NoisyStep, turns: Turns) -> np.ndarray:
    return step.matrix[None] if isinstance(step, Transfer) else turns[step]
