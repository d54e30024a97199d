"""What a measurement sees of a circuit, and what each engine would cost on that."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from math import inf
from typing import NamedTuple

import numpy as np

from qfs.circuits import Circuit
from qfs.core.errors import TooLargeError
from qfs.core.memory import available_memory, describe_size
from qfs.native.fusion import Block, Fused, PhaseLayer, amplitude_work, fusions, unfused
from qfs.native.mps.evaluator import MPSEvaluator
from qfs.native.mps.layout import MPSLayout, banded_order, gate_qubits
from qfs.native.mps.states import MAX_BOND_BITS, MPS, ExactMPS
from qfs.native.mps.truncation import (
    MAX_ROW_WORK,
    CappedMPS,
    CompressedMPS,
    Forecast,
    IncompressibleError,
    Layer,
    layers_of,
)
from qfs.native.statevector.evaluator import VectorEvaluator, vectors_fit

Evaluator = VectorEvaluator | MPSEvaluator

# Up to this width nothing beats a state vector by enough to repay the search.
ALWAYS_VECTORS = 10
_ROWS_TO_A_TRIAL = 4  # so a failed trial of compression adds at most a quarter to the work
_LEEWAY = 4  # other rows may take this many times what the trial was allowed
_DEEP = 500  # with so many fused gates, laying out an MPS takes a time that shows
_WORK_TO_LAY_OUT_A_GATE = 10**5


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


def without_fixed_end(fused: Sequence[Fused]) -> list[Fused]:
    """Without the last blocks that are the same for all rows. They cancel in every overlap."""
    kept: list[Fused] = []
    reached: set[int] = set()
    for item in reversed(fused):
        if not (isinstance(item, Block) and item.is_fixed and reached.isdisjoint(item.qubits)):
            kept.append(item)
            reached.update(item.qubits)
    return kept[::-1]


class Rows(NamedTuple):
    """A table of values, and the trace distance by which compression may move each state."""

    values: np.ndarray
    tolerance: float


class Cone:
    """What a measurement sees of a lowered circuit, and the ways to simulate that.

    With ``max_bond`` the only way is an MPS. ``order`` fixes the places of the qubits on it. With
    ``for_overlaps`` its states are fit only to be compared with each other.
    """

    def __init__(
        self,
        circuit: Circuit,
        measured: Iterable[int],
        flipped: Iterable[int],
        max_bond: int | None,
        order: Sequence[int] | None = None,
        for_overlaps: bool = False,
    ) -> None:
        self._circuit, self._max_bond, self._order = circuit, max_bond, order
        self._seen, self._for_overlaps = (frozenset(measured), frozenset(flipped)), for_overlaps
        cones = [light_cone(fused, *self._seen) for fused in fusions(circuit)]
        cones.sort(key=lambda cone: amplitude_work(cone[0]) << len(cone[1]))
        (self.fused, self.qubits), *self._others = cones

    @cached_property
    def layout(self) -> MPSLayout:
        def laid_out(fused: Sequence[Fused], qubits: Sequence[int]) -> MPSLayout:
            needed = without_fixed_end(fused) if self._for_overlaps else fused
            return MPSLayout(needed, self._order or qubits)

        tried = [laid_out(self.fused, self.qubits)]
        if max(tried[0].bond_bits) > 2:
            # Fusing CX gates into phases can make many long wires out of a few short ones.
            separate = light_cone(unfused(self._circuit), *self._seen)
            others = [*self._others, separate]
            tried += [laid_out(*cone) for cone in others if len(cone[1]) <= 2 * len(self.qubits)]
            if self._order is None:
                banded = banded_order(gate_qubits(self.fused), self.qubits)
                tried.append(laid_out(self.fused, banded))
        return min(tried, key=lambda layout: sum(8**bits for bits in layout.bond_bits))

    @cached_property
    def _layers(self) -> list[Layer]:
        return layers_of(self.layout, self._circuit.n_columns)

    @cached_property
    def mps(self) -> MPS | None:
        """Exact, or cut to ``max_bond``. None if a state vector is sure to be better, or is all."""
        if self._max_bond is None and len(self.qubits) <= ALWAYS_VECTORS:
            return None
        bond, n_columns = 1 << max(self.layout.bond_bits), self._circuit.n_columns
        if self._max_bond is None or bond <= self._max_bond:
            return ExactMPS(self.layout, n_columns) if bond <= 1 << MAX_BOND_BITS else None
        return CappedMPS(self._layers, self.layout, self._max_bond)

    @cached_property
    def _may_compress(self) -> bool:
        return (
            self._max_bond is None
            and len(self.qubits) > ALWAYS_VECTORS
            and max(self.layout.bond_bits) > 2
            and max(map(len, gate_qubits(self.layout.fused))) <= MAX_BOND_BITS + 1
        )

    def forecast(self, tolerance: float) -> Forecast | None:
        """None where compression has no place, or its layers alone would take too long."""
        if not tolerance or not self._may_compress:
            return None
        forecast = Forecast.of(self.layout, tolerance)
        return forecast if forecast.call_work < MAX_ROW_WORK else None

    def compressed(
        self, rows: Rows, rival: float, n_rows: int, is_tried: bool = True
    ) -> MPS | None:
        """An MPS within the tolerance, unless a trial row takes more than its share of ``rival``.

        How far a state can be compressed depends on its angles, so another row may still fail.
        """
        if (forecast := self.forecast(rows.tolerance)) is None or not len(rows.values):
            return None
        share = rival / max(n_rows, _ROWS_TO_A_TRIAL)
        most = min(MAX_ROW_WORK, _LEEWAY * share)
        mps = CompressedMPS(self._layers, self.layout.order, forecast.bonds, rows.tolerance, most)
        if is_tried:
            with suppress(IncompressibleError):
                return mps.tried(rows.values, min(most, share))
            return None
        return mps

    @property
    def takes_vectors(self) -> bool:
        return self._max_bond is None and vectors_fit(len(self.qubits))

    @cached_property
    def _vector_evaluator(self) -> VectorEvaluator:
        return VectorEvaluator(self.fused, self.qubits)

    def _repays_a_search(self, work: float) -> bool:
        """Whether an MPS could save more of this work than laying it out would take."""
        return len(self.fused) < _DEEP or work > _WORK_TO_LAY_OUT_A_GATE * len(self.fused)

    def cheapest(self, n_rows: int, n_terms: int, shots: int = 0) -> tuple[float, Evaluator | None]:
        work: float = inf
        best: Evaluator | None = None
        if self.takes_vectors:
            best = self._vector_evaluator
            work = best.work(n_rows, n_terms, shots)
        if self._repays_a_search(work) and self.mps is not None:
            evaluator = MPSEvaluator(self.mps)
            if (own := evaluator.work(n_rows, n_terms, shots)) < work:
                return own, evaluator
        return work, best

    def compressing(
        self, rows: Rows, rival: float, n_terms: int, shots: int = 0
    ) -> MPSEvaluator | None:
        """An evaluator on a compressed MPS, if that costs less than ``rival``."""
        if not self._repays_a_search(rival):
            return None
        n_rows, forecast = len(rows.values), self.forecast(rows.tolerance)
        if forecast is None or forecast.work(n_rows) > rival:
            return None
        if (mps := self.compressed(rows, rival, n_rows)) is None:
            return None
        evaluator = MPSEvaluator(mps)
        return evaluator if evaluator.work(n_rows, n_terms, shots) < rival else None

    def evaluator(self, rows: Rows, n_terms: int, shots: int = 0) -> Evaluator:
        work, exact = self.cheapest(len(rows.values), n_terms, shots)
        if (evaluator := self.compressing(rows, work, n_terms, shots) or exact) is None:
            raise self.refusal()
        return evaluator

    def for_distribution(self, rows: Rows, qubits: Sequence[int]) -> Evaluator:
        evaluator = self.evaluator(rows, 1)
        # An MPS holds a matrix over its bond for each outcome.
        held = evaluator.bond**2 << len(qubits) if isinstance(evaluator, MPSEvaluator) else 0
        if self.takes_vectors and held > 1 << len(self.qubits):
            return self._vector_evaluator
        return evaluator

    def refusal(self) -> TooLargeError:
        n, whole, bits = len(self.qubits), self._circuit.n_qubits, max(self.layout.bond_bits)
        what = f"{n} qubits" if n == whole else f"a light cone of {n} of its {whole} qubits"
        excess = (
            "with too few zeros to compare two of them"
            if self.mps
            else f"and the limit is 2^{MAX_BOND_BITS}"
        )
        tried = " It is too entangled to be compressed." if self._may_compress else ""
        return TooLargeError(
            f"This circuit is too large to simulate exactly. A state vector of {what} takes "
            f"{describe_size(16 << n)}, four are needed, and {describe_size(available_memory())} "
            f"of memory is free. A matrix product state would need a bond dimension of 2^{bits}, "
            f"{excess}.{tried} "
            "Use fewer features or qubits, or linear entanglement with few repetitions. Or accept "
            "a reported error: backend={'name': 'native', 'options': {'max_bond': 16}}."
        )


@lru_cache(maxsize=32)
def cone_of(circuit: Circuit, measured: tuple[int, ...], max_bond: int | None) -> Cone:
    """The cone for reading these qubits' bits."""
    return Cone(circuit, measured, (), max_bond)
