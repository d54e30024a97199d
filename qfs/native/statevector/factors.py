"""Overlaps of states that are products of small factors, such as one for each qubit.

The squared overlap of two such states is the product of their factors', so a pair costs a few
multiplications for each qubit.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from qfs.circuits import Circuit
from qfs.core.progress import track
from qfs.native.fusion import Block, Fused, PhaseLayer, fuse
from qfs.native.jit import jitted
from qfs.native.jit.lanes import LANES, buffer, conj, constant, load, mul, mul_add, splat, store
from qfs.native.jit.threads import for_slices
from qfs.native.statevector.evolution import evolved
from qfs.native.statevector.program import Program, compile_program

_MOST_QUBITS_IN_A_FACTOR = 4
_KET_BYTES_IN_A_PASS = 2**18
_ROWS_IN_A_STRIP = 128


class ProductStates:
    """Two lowered circuits that entangle qubits only within the same small groups."""

    def __init__(
        self, groups: Sequence[Sequence[int]], left: Sequence[Fused], right: Sequence[Fused]
    ) -> None:
        self._widths = [len(group) for group in groups]
        self._ends = np.cumsum([1 << width for width in self._widths])
        self._left = _programs(left, groups)
        self._right = self._left if right is left else _programs(right, groups)

    def overlaps(self, left: np.ndarray, right: np.ndarray | None) -> np.ndarray:
        """|<left_i|right_j>|^2 for two tables of values. ``right=None`` means ``left``."""
        bras = self._amplitudes(self._left, left)
        kets = bras if right is None else self._amplitudes(self._right, right)
        (n_kets, width), n_groups = kets.shape, -(-len(kets) // LANES)
        packed = buffer(n_groups * width).reshape(n_groups, width, 2, LANES)
        packed[-1] = 0  # for its spare lanes
        group, lane = np.divmod(np.arange(n_kets), LANES)
        packed[group, :, 0, lane], packed[group, :, 1, lane] = kets.real, kets.imag
        matrix, step = np.empty((len(bras), n_kets)), -(-_KET_BYTES_IN_A_PASS // packed[0].nbytes)

        def task(rows: slice) -> None:
            skipped = rows.start if right is None else 0
            groups, out = packed[skipped // LANES :], matrix[rows]
            _multiply(bras[rows], groups, self._ends, step, buffer(1), out, skipped)
            if right is None:
                matrix[rows.stop :, rows] = out[:, rows.stop :].T
                out[:, rows] = np.triu(out[:, rows]) + np.triu(out[:, rows], 1).T
            advance(out.size)

        with track("Overlaps", matrix.size) as advance:
            for_slices(task, len(bras), matrix.size * width, _ROWS_IN_A_STRIP, unit=LANES)
        return matrix

    def _amplitudes(self, programs: Sequence[Program], values: np.ndarray) -> np.ndarray:
        """Each row's factors, one after another."""
        factors = zip(programs, self._widths, strict=True)
        return np.hstack([evolved(program, values, n, threads=True) for program, n in factors])


@lru_cache(maxsize=32)
def product_states(first: Circuit, second: Circuit) -> ProductStates | None:
    """None where a group of entangled qubits is large, or is the whole of a wider circuit."""
    left = fuse(_without_swaps(first))
    right = left if second == first else fuse(_without_swaps(second))
    joined = DisjointSet(range(first.n_qubits))
    for qubits in _coupled([*left, *right]):
        for q in qubits[1:]:
            joined.merge(qubits[0], q)
            if joined.subset_size(q) > min(_MOST_QUBITS_IN_A_FACTOR, first.n_qubits // 2):
                return None
    return ProductStates(sorted(map(sorted, joined.subsets())), left, right)


def _without_swaps(circuit: Circuit) -> Circuit:
    """The same state: each gate goes straight to where its qubits end up."""
    if all(op.name != "swap" for op in circuit.gates):
        return circuit
    ends, ops = list(range(circuit.n_qubits)), []
    for op in reversed(circuit.gates):
        if op.name == "swap":
            a, b = op.qubits
            ends[a], ends[b] = ends[b], ends[a]
        else:
            ops.append(op._replace(qubits=tuple(ends[q] for q in op.qubits)))
    return circuit.with_ops(reversed(ops))


def _coupled(fused: Sequence[Fused]) -> Iterator[tuple[int, ...]]:
    for item in fused:
        yield from [item.qubits] if isinstance(item, Block) else (key[0] for key in item.terms)


def _programs(fused: Sequence[Fused], groups: Sequence[Sequence[int]]) -> list[Program]:
    """One for each group. Global phases are left out."""
    parts: list[list[Fused]] = [[] for _ in groups]
    part_of = {q: part for group, part in zip(groups, parts, strict=True) for q in group}
    for item in fused:
        if isinstance(item, Block):
            part_of[item.qubits[0]].append(item)
            continue
        for (qubits, column), scale in item.terms.items():
            if qubits:
                part_of[qubits[0]].append(PhaseLayer({(qubits, column): scale}))
    return [compile_program(part, group) for group, part in zip(groups, parts, strict=True)]


@jitted
def _multiply(
    bras: Any, kets: Any, ends: Any, step: int, scratch: Any, matrix: Any, side: int
) -> None:
    """Fills the columns from ``side`` on, with so many groups of kets at a time as ``step``."""
    n_bras, n_kets = matrix.shape
    for first in range(0, len(kets), step):
        for i in range(n_bras):
            for group in range(first, min(first + step, len(kets))):
                ket, product, start = kets[group], constant(scratch, 1), 0
                for end in ends:
                    overlap = mul(conj(splat(bras[i, start])), load(ket, start))
                    for k in range(start + 1, end):
                        overlap = mul_add(conj(splat(bras[i, k])), load(ket, k), overlap)
                    product, start = mul(product, overlap), end
                store(scratch, 0, mul(product, conj(product)))
                column = side + LANES * group
                for lane in range(min(LANES, n_kets - column)):
                    matrix[i, column + lane] = scratch[lane]
