"""Squared overlaps of state vectors, by blocked BLAS products within a memory budget.

With states A + iB, the overlaps follow from three real products: P = (A + B)(A' + B')^T,
M = B A'^T and W = A B'^T. The real part is P - M - W and the imaginary part M - W. Between a set
of states and itself, P is symmetric and W is M^T, which leaves three quarters of zherk's work.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from qfs.core.memory import available_memory, require_memory
from qfs.core.progress import Advance, track
from qfs.native.jit import jitted
from qfs.native.jit.threads import for_slices

MEMORY_FOR_STATES = 2**31
_ROWS_IN_A_TILE = 2048
_AMPLITUDES_IN_A_PASS = 2048

Prepare = Callable[[np.ndarray], np.ndarray]


class StateBlock(NamedTuple):
    """Rows whose states are held together: of the left table if they are bras."""

    are_bras: bool
    rows: slice


def states_in_a_block(n_qubits: int) -> int:
    # Two blocks are held at once, and joining a block from its chunks briefly doubles it.
    return max(1, min(MEMORY_FOR_STATES, available_memory() // 2) // (3 * 16 << n_qubits))


def state_blocks(n_qubits: int, n_left: int, n_right: int | None) -> list[StateBlock]:
    """The blocks to prepare, in order. ``n_right=None`` means the left table again.

    Each state is prepared once if all fit in the budget, and else once for each block of bras.
    """
    require_memory(
        4 * 16 << n_qubits, f"Simulating {n_qubits} qubits", "Use fewer features or qubits."
    )
    size = max(n_left, n_right or 1)
    # Asking for the free memory takes longer than a small matrix does.
    if 16 * size << n_qubits >= MEMORY_FOR_STATES >> 8:
        size = states_in_a_block(n_qubits)
    bras = [StateBlock(True, slice(at, at + size)) for at in range(0, n_left, size)]
    kets = [StateBlock(False, slice(at, at + size)) for at in range(0, n_right or n_left, size)]
    if n_right is None:
        return [block for k, bra in enumerate(bras) for block in (bra, *kets[k + 1 :])]
    return [*kets, *bras] if len(kets) == 1 else [block for bra in bras for block in (bra, *kets)]


def overlaps_of_blocks(
    blocks: Sequence[StateBlock], states: Iterator[np.ndarray], n_left: int, n_right: int | None
) -> np.ndarray:
    """|<left_i|right_j>|^2, from the states of each of :func:`state_blocks` in turn."""

    def take() -> np.ndarray:
        return np.require(next(states), complex, ["C", "W"])

    matrix, mirror = np.empty((n_left, n_right or n_left)), n_right is None
    all_kets = None if blocks[0].are_bras else take()
    with track("Overlaps", matrix.size) as advance:
        for are_bras, rows in blocks[all_kets is not None :]:
            if are_bras:
                bras = np.empty(0)  # the old ones leave memory before the new come
                bras, top = take(), rows.start
                if mirror:
                    _fill_block(bras, bras, matrix, top, top, mirror, advance)
                elif all_kets is not None:
                    _fill_block(bras, all_kets, matrix, top, 0, mirror, advance)
            else:
                _fill_block(bras, take(), matrix, top, rows.start, mirror, advance)
    return matrix


def squared_overlaps(
    n_qubits: int, left: tuple[Prepare, np.ndarray], right: tuple[Prepare, np.ndarray] | None
) -> np.ndarray:
    """A side is a function from rows to states, and its rows. ``right=None`` means ``left``."""
    sizes = len(left[1]), right and len(right[1])
    blocks = state_blocks(n_qubits, *sizes)

    def states(block: StateBlock) -> np.ndarray:
        prepare, table = left if block.are_bras else right or left
        return prepare(table[block.rows])

    return overlaps_of_blocks(blocks, map(states, blocks), *sizes)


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


@jitted
def _split(states: Any, first: int, end: int, start: int, planes: Any) -> None:
    for row in range(first, end):
        source = states[row, start:]
        for k in range(planes.shape[2]):
            z = source[k]
            planes[0, row, k], planes[1, row, k] = z.real, z.imag
            planes[2, row, k] = z.real + z.imag


@jitted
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
