"""Squared overlaps of state vectors, by blocked BLAS products within a memory budget.

With states A + iB, the overlaps follow from three real products: P = (A + B)(A' + B')^T,
M = B A'^T and W = A B'^T. The real part is P - M - W and the imaginary part M - W. Between a set
of states and itself, P is symmetric and W is M^T, which leaves three quarters of zherk's work.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from qfs.core.memory import available_memory, require_memory
from qfs.core.progress import Advance, track
from qfs.native.jit import kernel
from qfs.native.threads import for_slices

MEMORY_FOR_STATES = 2**31
_ROWS_IN_A_TILE = 2048
_AMPLITUDES_IN_A_PASS = 2048

Prepare = Callable[[np.ndarray], np.ndarray]


def states_in_a_block(n_qubits: int) -> int:
    # Two blocks are held at once, and joining a block from its jobs briefly doubles it.
    return max(1, min(MEMORY_FOR_STATES, available_memory() // 2) // (3 * 16 << n_qubits))


def squared_overlaps(
    n_qubits: int, left: tuple[Prepare, np.ndarray], right: tuple[Prepare, np.ndarray] | None
) -> np.ndarray:
    """|<left_i|right_j>|^2. A side is a function from rows to states, and its rows.

    ``right=None`` means ``left`` again. Each state is prepared once if all fit in the budget, and
    else once for each block of rows.
    """
    require_memory(
        4 * 16 << n_qubits, f"Simulating {n_qubits} qubits", "Use fewer features or qubits."
    )
    most = max(len(left[1]), len((right or left)[1]))
    # Asking for the free memory takes longer than a small matrix does.
    block = most if 16 * most << n_qubits < MEMORY_FOR_STATES >> 8 else states_in_a_block(n_qubits)

    def states(side: tuple[Prepare, np.ndarray], start: int) -> np.ndarray:
        prepare, rows = side
        return np.require(prepare(rows[start : start + block]), complex, ["C", "W"])

    other, mirror = right or left, right is None
    matrix = np.empty((len(left[1]), len(other[1])))
    whole = states(other, 0) if not mirror and len(other[1]) <= block else None
    with track("Overlaps", matrix.size) as advance:
        for top in range(0, len(matrix), block):
            bras = states(left, top)
            for side in range(top if mirror else 0, matrix.shape[1], block):
                kets = bras if mirror and side == top else whole
                kets = states(other, side) if kets is None else kets
                _fill_block(bras, kets, matrix, top, side, mirror, advance)
            del bras, kets
    return matrix


def _fill_block(
    bras: np.ndarray,
    kets: np.ndarray,
    matrix: np.ndarray,
    top: int,
    side: int,
    mirror: bool,
    advance: Advance,
) -> None:
    step, same = _ROWS_IN_A_TILE, mirror and top == side
    for i in range(0, len(bras), step):
        for j in range(i if same else 0, len(kets), step):
            hermitian = same and i == j
            p, m, w = _products(bras[i : i + step], None if hermitian else kets[j : j + step])
            _square(p, m, w, matrix, top + i, side + j, hermitian, mirror)
            advance(p.size * (2 if mirror and not hermitian else 1))


def _products(bras: np.ndarray, kets: np.ndarray | None) -> list[np.ndarray]:
    """P, M and W; without ``kets``, M once more in place of W."""
    width = min(bras.shape[1], _AMPLITUDES_IN_A_PASS)
    left = np.empty((3, len(bras), width))
    right = left if kets is None else np.empty((3, len(kets), width))
    factors = [(2, 2), (1, 0)] if kets is None else [(2, 2), (1, 0), (0, 1)]
    totals = np.empty((len(factors) + 1, left.shape[1], right.shape[1]))
    for start in range(0, bras.shape[1], width):
        _split_rows(bras, start, left)
        if kets is not None:
            _split_rows(kets, start, right)
        for total, (a, b) in zip(totals, factors, strict=False):
            # NumPy calls syrk for an array times its own transpose.
            np.matmul(left[a], right[b].T, out=totals[-1] if start else total)
            if start:
                total += totals[-1]
    return [totals[0], totals[1], totals[len(factors) - 1]]


def _split_rows(states: np.ndarray, start: int, planes: np.ndarray) -> None:
    for_slices(
        lambda rows: _split(states, rows.start, rows.stop, start, planes), len(states), planes.size
    )


@kernel
def _split(states: Any, first: int, end: int, start: int, planes: Any) -> None:
    for row in range(first, end):
        source = states[row, start:]
        for k in range(planes.shape[2]):
            z = source[k]
            planes[0, row, k], planes[1, row, k] = z.real, z.imag
            planes[2, row, k] = z.real + z.imag


@kernel
def _square(
    p: Any, m: Any, w: Any, matrix: Any, top: int, side: int, hermitian: bool, mirror: bool
) -> None:
    n_rows, n_columns = p.shape
    for strip in range(0, n_rows, 8):  # eight rows fill the cache lines of a transpose
        for j in range(strip if hermitian else 0, n_columns):
            for i in range(strip, strip + 8 if strip + 8 < n_rows else n_rows):
                crossed = m[j, i] if hermitian else w[i, j]
                real, imaginary = p[i, j] - (m[i, j] + crossed), m[i, j] - crossed
                matrix[top + i, side + j] = value = real * real + imaginary * imaginary
                if mirror:
                    matrix[side + j, top + i] = value
