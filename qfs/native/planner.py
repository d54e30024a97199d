"""Chooses among state vectors, MPS and light cones, by their cost on a circuit's structure."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from math import inf

import numpy as np

from qfs.circuits import Circuit, Expectations, Probabilities, Weighted
from qfs.core.errors import TooLargeError
from qfs.core.memory import available_memory, describe_size
from qfs.native.fusion import Block, Fused, PhaseLayer, fuse, unfused
from qfs.native.mps.contraction import Contraction, contraction
from qfs.native.mps.evaluator import MPSEvaluator
from qfs.native.mps.layout import MPSLayout, banded_order, gate_qubits
from qfs.native.mps.states import MAX_BOND_BITS, MPS, ExactMPS
from qfs.native.mps.truncation import TruncatedMPS
from qfs.native.observables import terms_of
from qfs.native.statevector.evaluator import VectorEvaluator, vectors_fit
from qfs.native.statevector.overlaps import states_in_a_block
from qfs.native.statevector.program import state_work

Evaluator = VectorEvaluator | MPSEvaluator

# Up to this width nothing beats a state vector by enough to repay the search.
_ALWAYS_VECTORS = 10
_WORK_TO_LIST_A_SITE = 3 * 10**6
_ROWS_TO_FIND_ZEROS = 4  # finding an MPS's zeros costs about as much as this many rows


def light_cone(
    fused: Sequence[Fused], measured: Iterable[int], flipped: Iterable[int] = ()
) -> tuple[list[Fused], list[int]]:
    """The gates and qubits in the cone of an observable that is diagonal but on ``flipped``.

    Going back in time, the observable spreads to the qubits of each gate that it does not commute
    with. A phase spreads it only as Z, with which all other phases commute.
    """
    reached, flipped = set(measured), set(flipped)
    kept: list[Fused] = []
    for item in reversed(fused):
        if isinstance(item, Block):
            if not reached.isdisjoint(item.qubits):
                kept.append(item)
                reached.update(item.qubits)
                flipped.update(item.qubits)
        elif terms := {k: s for k, s in item.terms.items() if not flipped.isdisjoint(k[0])}:
            kept.append(PhaseLayer(terms))
            reached.update(kept[-1].qubits)
    return kept[::-1], sorted(reached)


class Cone:
    """What a measurement sees of a lowered circuit, and the ways to simulate that.

    With ``max_bond`` the only way is an MPS. ``order`` fixes the places of the qubits on it.
    """

    def __init__(
        self,
        circuit: Circuit,
        measured: Iterable[int],
        flipped: Iterable[int],
        max_bond: int | None,
        order: Sequence[int] | None = None,
    ) -> None:
        self._circuit, self._max_bond, self._order = circuit, max_bond, order
        self._seen = frozenset(measured), frozenset(flipped)
        self.fused, self.qubits = light_cone(fuse(circuit), *self._seen)

    @cached_property
    def layout(self) -> MPSLayout:
        tried = [MPSLayout(self.fused, self._order or self.qubits)]
        if max(tried[0].bond_bits) > 2:
            # Fusing CX gates into phases can make many long wires out of a few short ones.
            separate, qubits = light_cone(unfused(self._circuit), *self._seen)
            tried.append(MPSLayout(separate, self._order or qubits))
            if self._order is None:
                banded = banded_order(gate_qubits(self.fused), self.qubits)
                tried.append(MPSLayout(self.fused, banded))
        return min(tried, key=lambda layout: sum(8**bits for bits in layout.bond_bits))

    @cached_property
    def mps(self) -> MPS | None:
        """None where a state vector is sure to be better, or the bonds are too large."""
        if self._max_bond is None and len(self.qubits) <= _ALWAYS_VECTORS:
            return None
        bond, n_columns = 1 << max(self.layout.bond_bits), self._circuit.n_columns
        if self._max_bond is None or bond <= self._max_bond:
            return ExactMPS(self.layout, n_columns) if bond <= 1 << MAX_BOND_BITS else None
        return TruncatedMPS(self.layout, n_columns, self._max_bond)

    @property
    def takes_vectors(self) -> bool:
        return self._max_bond is None and vectors_fit(len(self.qubits))

    @cached_property
    def _vector_evaluator(self) -> VectorEvaluator:
        return VectorEvaluator(self.fused, self.qubits)

    def cheapest(self, n_rows: int, n_terms: int, shots: int = 0) -> tuple[float, Evaluator | None]:
        evaluators: list[Evaluator] = [self._vector_evaluator] if self.takes_vectors else []
        if self.mps is not None:
            evaluators.append(MPSEvaluator(self.mps))
        costs = [(evaluator.work(n_rows, n_terms, shots), evaluator) for evaluator in evaluators]
        return min(costs, key=lambda cost: cost[0], default=(inf, None))

    def evaluator(self, n_rows: int, n_terms: int, shots: int = 0) -> Evaluator:
        evaluator = self.cheapest(n_rows, n_terms, shots)[1]
        if evaluator is None:
            raise self.refusal()
        return evaluator

    def distribution(self, values: np.ndarray, qubits: Sequence[int]) -> tuple[np.ndarray, float]:
        evaluator = self.evaluator(len(values), 1)
        # An MPS holds a matrix over its bond for each outcome.
        held = max(self.mps.bonds) ** 2 << len(qubits) if self.mps else 0
        if self.takes_vectors and held > 1 << len(self.qubits):
            evaluator = self._vector_evaluator
        return evaluator.distribution(values, qubits)

    def refusal(self) -> TooLargeError:
        n, whole, bits = len(self.qubits), self._circuit.n_qubits, max(self.layout.bond_bits)
        what = f"{n} qubits" if n == whole else f"a light cone of {n} of its {whole} qubits"
        excess = (
            "with too few zeros to compare two of them"
            if self.mps
            else f"and the limit is 2^{MAX_BOND_BITS}"
        )
        return TooLargeError(
            f"This circuit is too large to simulate exactly. A state vector of {what} takes "
            f"{describe_size(16 << n)}, four are needed, and {describe_size(available_memory())} "
            f"of memory is free. A matrix product state would need a bond dimension of 2^{bits}, "
            f"{excess}. "
            "Use fewer features or qubits, or linear entanglement with few repetitions. Or accept "
            "a reported error: backend={'name': 'native', 'options': {'max_bond': 16}}."
        )


@lru_cache(maxsize=32)
def cone_of(circuit: Circuit, measured: tuple[int, ...], max_bond: int | None) -> Cone:
    """The cone for reading these qubits' bits."""
    return Cone(circuit, measured, (), max_bond)


class MeansPlanner:
    """Terms are measured on one state, or in groups, each on its own light cone."""

    def __init__(
        self,
        circuit: Circuit,
        measurement: Expectations | Probabilities | Weighted,
        max_bond: int | None,
    ) -> None:
        self._circuit, self._max_bond = circuit, max_bond
        self.terms = terms_of(measurement)
        groups = defaultdict(list)
        for k, term in enumerate(self.terms):
            if term.operators:
                groups[frozenset(term.operators)].append(k)
        self._groups = [tuple(group) for group in groups.values()]
        self._cones: dict[tuple[int, ...], Cone] = {}

    def _cone(self, group: tuple[int, ...]) -> Cone:
        if group not in self._cones:
            measured = [q for k in group for q in self.terms[k].operators]
            flipped = [q for k in group for q, op in self.terms[k].operators.items() if op.flips]
            self._cones[group] = Cone(self._circuit, measured, flipped, self._max_bond)
        return self._cones[group]

    def parts(self, n_rows: int) -> list[tuple[Evaluator, tuple[int, ...]]]:
        """Evaluators, each with the numbers of its terms. Constant terms are in none."""
        if not self._groups:
            return []
        everything = sum(self._groups, ())
        whole = self._cone(everything)
        if self._max_bond is None and len(whole.qubits) > _ALWAYS_VECTORS:
            left, parts = whole.cheapest(n_rows, len(everything))[0], []
            for group in self._groups:
                work, evaluator = self._cone(group).cheapest(n_rows, len(group))
                if evaluator is None and left == inf:
                    raise self._cone(group).refusal()
                if evaluator is None or (left := left - work) < 0:
                    break
                parts.append((evaluator, group))
            else:
                return parts
        return [(whole.evaluator(n_rows, len(everything)), everything)]


means_planner = lru_cache(maxsize=32)(MeansPlanner)


class OverlapPlanner:
    """How to compare the states of two lowered circuits."""

    def __init__(self, first: Circuit, second: Circuit, max_bond: int | None) -> None:
        self._second, self._max_bond, self._same = second, max_bond, first == second
        self._n, self._qubits = first.n_qubits, range(first.n_qubits)
        self._left = Cone(first, self._qubits, self._qubits, max_bond)

    @cached_property
    def _right(self) -> Cone:
        if self._same:
            return self._left
        order = self._left.layout.order
        return Cone(self._second, self._qubits, self._qubits, self._max_bond, order)

    @cached_property
    def _contraction(self) -> Contraction | None:
        assert self._left.mps and self._right.mps
        return contraction(self._left.mps.patterns, self._right.mps.patterns)

    def by_mps(self, n_rows: int, n_pairs: int) -> tuple[Contraction, MPS, MPS] | None:
        """None if state vectors are the way. Refuses if nothing is."""
        left = self._left.mps
        vectors = self._vector_work(n_rows, n_pairs) if self._left.takes_vectors else inf
        if left and (right := self._right.mps):
            states = n_rows * left.entries_work
            # Zeros can make a pair a thousand times cheaper, and only their list tells how much.
            if _WORK_TO_LIST_A_SITE * self._n + _ROWS_TO_FIND_ZEROS * left.work + states < vectors:
                products = self._contraction
                if products and states + n_pairs * products.work < vectors:
                    return products, left, right
        if vectors == inf:
            raise (self._right if left else self._left).refusal()
        return None

    def _vector_work(self, n_rows: int, n_pairs: int) -> int:
        block = states_in_a_block(self._n)
        prepared = n_rows + (n_pairs // block if n_rows > block else 0)
        return prepared * state_work(self._left.fused, self._n) + (n_pairs << self._n)


overlap_planner = lru_cache(maxsize=16)(OverlapPlanner)
