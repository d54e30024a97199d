"""Chooses among state vectors, exact and compressed MPS, and light cones, by their cost."""

from collections import defaultdict
from functools import cached_property, lru_cache
from math import inf
from typing import NamedTuple

import numpy as np

from qfs.circuits import Circuit, Expectations, Probabilities, Weighted
from qfs.circuits.bounds import allowed_error
from qfs.core.errors import TooLargeError
from qfs.native.cones import ALWAYS_VECTORS, Cone, Evaluator, Rows
from qfs.native.mps.contraction import Contraction, contraction
from qfs.native.mps.dense_overlaps import Side, dense_overlaps, pair_work, prepared
from qfs.native.mps.overlaps import mps_overlaps
from qfs.native.mps.states import MPS, ExactMPS, PatternedMPS
from qfs.native.observables import terms_of
from qfs.native.statevector.overlaps import states_in_a_block
from qfs.native.statevector.program import state_work

Part = tuple[Evaluator, tuple[int, ...]]

_WORK_TO_LIST_A_SITE = 3 * 10**6
_ROWS_TO_FIND_ZEROS = 4  # finding an MPS's zeros costs about as much as this many rows
_MOST_BOND_TO_LIST = 8  # larger tensors without zeros are multiplied faster by BLAS
_ROWS_TO_TRY_FIRST = 100
_SHARE_FOR_SKETCHES = 0.05  # of the tolerance; the two states share the rest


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

    def parts(self, rows: Rows) -> list[Part]:
        """Evaluators, each with the numbers of its terms. Constant terms are in none."""
        if not self._groups:
            return []
        everything = sum(self._groups, ())
        whole, n_rows = self._cone(everything), len(rows.values)
        work, evaluator = whole.cheapest(n_rows, len(everything))
        parts, too_large = [(evaluator, everything)] if evaluator else [], whole
        if self._max_bond is None and len(whole.qubits) > ALWAYS_VECTORS:
            total, separate = 0.0, []
            for group in self._groups:
                cost, evaluator = self._cone(group).cheapest(n_rows, len(group))
                if evaluator is None or (total := total + cost) > work:
                    too_large = self._cone(group)
                    break
                separate.append((evaluator, group))
            else:
                work, parts = total, separate
        # A mean moves by up to twice its observable's norm times the trace distance.
        tolerance = rows.tolerance / max(1, 2 * max(self.terms[k].norm for k in everything))
        if evaluator := whole.compressing(Rows(rows.values, tolerance), work, len(everything)):
            return [(evaluator, everything)]
        if not parts:
            raise too_large.refusal()
        return parts


means_planner = lru_cache(maxsize=32)(MeansPlanner)


class _Way(NamedTuple):
    """Both sides' states, and the list of their products unless BLAS multiplies them."""

    bras: MPS
    kets: MPS
    products: Contraction | None


class OverlapPlanner:
    """How to compare the states of two lowered circuits."""

    def __init__(self, first: Circuit, second: Circuit, max_bond: int | None) -> None:
        self._second, self._max_bond, self._same = second, max_bond, first == second
        self._n, self._qubits = first.n_qubits, range(first.n_qubits)
        self._left = Cone(first, self._qubits, self._qubits, max_bond, for_overlaps=self._same)

    @cached_property
    def _right(self) -> Cone:
        if self._same:
            return self._left
        order = self._left.layout.order
        return Cone(self._second, self._qubits, self._qubits, self._max_bond, order)

    @cached_property
    def _contraction(self) -> Contraction | None:
        left, right = self._left.mps, self._right.mps
        assert isinstance(left, PatternedMPS) and isinstance(right, PatternedMPS)
        return contraction(left.patterns, right.patterns)

    def takes_vectors(self, n_rows: int, n_pairs: int) -> bool:
        """Whether state vectors are the way whatever the angles. Refuses if nothing can be."""
        if self._max_bond is not None:
            return False
        forecast = self._forecast(n_rows, n_pairs, allowed_error(None))
        if forecast < inf and forecast <= self._vector_work(n_rows, n_pairs):
            return False
        work, products = self._exact(n_rows, n_pairs)
        if work == inf:
            raise self._refusal()
        return products is None

    def by_mps(
        self,
        left: np.ndarray,
        right: np.ndarray | None,
        tolerance: float,
        kept: Side | None = None,
    ) -> tuple[np.ndarray, float] | None:
        """The squared overlaps, and a bound on their error. None if state vectors are the way.

        ``right=None`` means ``left`` again, and then only the entries above the diagonal count.
        ``kept`` is what :meth:`kept` gave for ``right``, and holds for both sides' circuit.
        """
        way = _Way(kept.mps, kept.mps, None) if kept else self._way(left, right, tolerance)
        if way is None:
            return None
        bras, kets, products = way
        if products is None:
            others = None if right is None else kept or Side(kets, right)
            return dense_overlaps(Side(bras, left), others, self._slack(tolerance))
        assert isinstance(bras, PatternedMPS) and isinstance(kets, PatternedMPS)
        return mps_overlaps(products, (bras, left), None if right is None else (kets, right))

    def kept(
        self, left: np.ndarray, right: np.ndarray, tolerance: float, memory: int
    ) -> Side | None:
        """The right side with its states, where they cost more than their overlaps do."""
        way = self._way(left, right, tolerance)
        if way is None or way.products is not None:
            return None
        return prepared(Side(way.kets, right), memory, self._slack(tolerance))

    def _slack(self, tolerance: float) -> float:
        return 0.0 if self._max_bond else _SHARE_FOR_SKETCHES * tolerance

    def _way(self, left: np.ndarray, right: np.ndarray | None, tolerance: float) -> _Way | None:
        """None for state vectors. Refuses if there is none."""
        n_rows = len(left) + (0 if right is None else len(right))
        n_pairs = len(left) * (len(left) - 1) // 2 if right is None else len(left) * len(right)
        forecast = self._forecast(n_rows, n_pairs, tolerance)
        work, products = self._exact(n_rows, n_pairs)
        if forecast < inf and forecast <= work:
            each = (tolerance - self._slack(tolerance)) / 2
            if compressed := self._compressed(left, right, each, work, n_rows, n_pairs):
                return _Way(*compressed, None)
        if self._max_bond and self._max_bond <= _MOST_BOND_TO_LIST:
            products = self._contraction
        if products or self._max_bond:
            assert self._left.mps and self._right.mps
            return _Way(self._left.mps, self._right.mps, products)
        if work == inf:
            raise self._refusal()
        return None

    def _refusal(self) -> TooLargeError:
        return (self._right if self._left.mps else self._left).refusal()

    def _exact(self, n_rows: int, n_pairs: int) -> tuple[float, Contraction | None]:
        """The work of the cheapest exact way, and its list unless that is state vectors."""
        left, vectors = self._left.mps, self._vector_work(n_rows, n_pairs)
        if isinstance(left, ExactMPS) and isinstance(self._right.mps, ExactMPS):
            states = n_rows * left.entries_work
            # Zeros can make a pair a thousand times cheaper, and only their list tells how much.
            if _WORK_TO_LIST_A_SITE * self._n + _ROWS_TO_FIND_ZEROS * left.work + states < vectors:
                products = self._contraction
                if products and (work := states + n_pairs * products.work) < vectors:
                    return work, products
        return vectors, None

    def _forecast(self, n_rows: int, n_pairs: int, tolerance: float) -> float:
        """The work of compressed states, if the angles are small."""
        left = self._left.forecast(tolerance)
        if left is None or (right := self._right.forecast(tolerance)) is None:
            return inf
        return left.work(n_rows) + n_pairs * pair_work(left.bonds, right.bonds)

    def _compressed(
        self,
        left: np.ndarray,
        right: np.ndarray | None,
        tolerance: float,
        rival: float,
        n_rows: int,
        n_pairs: int,
    ) -> tuple[MPS, MPS] | None:
        """Both sides' states, if they cost less than ``rival``.

        Without one, a trial only spares a long table from being refused at its last row.
        """

        def states(cone: Cone, values: np.ndarray) -> MPS | None:
            is_tried = rival < inf or len(values) >= _ROWS_TO_TRY_FIRST
            return cone.compressed(Rows(values, tolerance), rival, n_rows, is_tried)

        bras = kets = states(self._left, left)
        if bras and right is not None:
            kets = states(self._right, right)
        if bras is None or kets is None:
            return None
        work = n_rows * max(bras.work, kets.work) + n_pairs * pair_work(bras.bonds, kets.bonds)
        return (bras, kets) if work < rival else None

    def _vector_work(self, n_rows: int, n_pairs: int) -> float:
        if not self._left.takes_vectors:
            return inf
        block = states_in_a_block(self._n)
        n_states = n_rows + (n_pairs // block if n_rows > block else 0)
        return n_states * state_work(self._left.fused, self._n) + (n_pairs << self._n)


overlap_planner = lru_cache(maxsize=16)(OverlapPlanner)
