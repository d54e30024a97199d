"""Squared overlaps of matrix product states whose tensors have no known zeros, by BLAS."""

from itertools import chain, combinations_with_replacement, product

import numpy as np

from qfs.core.blas import one_blas_thread
from qfs.core.progress import Advance, track
from qfs.native.jit.threads import for_slices, thread_count
from qfs.native.mps.overlaps import memory_for_states
from qfs.native.mps.states import MPS, Group, trace_distance

_TILE = 128  # rows times bond dimension; the matrices of two such groups fit the second-level cache
_WORK_FOR_A_SITE = 200  # of one pair, whatever its size

Side = tuple[MPS, np.ndarray]


def pair_work(bras: list[int], kets: list[int]) -> int:
    """For one pair with these bonds."""
    return sum(_WORK_FOR_A_SITE + 2 * a * b * (a + b + 8) for a, b in zip(bras, kets, strict=True))


def dense_overlaps(left: Side, right: Side | None) -> tuple[np.ndarray, float]:
    """|<left_i|right_j>|^2, and a bound on how far truncation moved any of them.

    A side is an MPS and its rows. ``right=None`` means ``left`` again, and then only the entries
    above the diagonal are sure to be filled. Bras take most of the memory, and kets pass them.
    """
    other, upper, memory = right or left, right is None, memory_for_states()
    matrix, angle, top = np.empty((len(left[1]), len(other[1]))), 0.0, 0
    if len(matrix) > matrix.shape[1]:  # the fewer rows are held, so that the rest pass only once
        matrix, error = dense_overlaps(other, left)
        return matrix.T, error
    with track("Overlaps", matrix.size / (1 + upper)) as advance, one_blas_thread():
        while top < len(matrix):
            bras = _held(left, top, memory * 3 // 4)
            top = bras[-1].rows.stop
            if upper:
                cells = [*combinations_with_replacement(bras, 2)]
                angle = max(angle, _fill(matrix, cells, advance))
                del cells
            side = top if upper else 0
            while side < matrix.shape[1]:
                kets = _held(other, side, memory // 8)
                angle = max(angle, _fill(matrix, [*product(bras, kets)], advance))
                side = kets[-1].rows.stop
                del kets
            del bras
    return matrix, trace_distance(angle)


def _held(side: Side, start: int, memory: int) -> list[Group]:
    """The rows from ``start`` on, until they fill the memory. Only then are their sizes known."""
    (mps, values), held, taken = side, list[Group](), 0
    most, threads = mps.rows_in_a_slice(), thread_count()

    def task(part: slice) -> list[Group]:
        groups = mps.groups(values, slice(start + part.start, start + part.stop))
        return [tile for group in groups for tile in group.split(_TILE // max(group.bonds))]

    while start < len(values) and taken <= memory:
        count = min(len(values) - start, max(most * threads, sum(map(len, held))))
        if taken:
            count = min(count, max(threads, (memory - taken) * sum(map(len, held)) // taken))
        unit = min(most, -(-count // threads))  # each slice costs a pass through Python
        new = [*chain(*for_slices(task, count, count * mps.work, most, unit))]
        held, start, taken = held + new, start + count, taken + sum(tile.nbytes for tile in new)
    return held


def _fill(matrix: np.ndarray, cells: list[tuple[Group, Group]], advance: Advance) -> float:
    """Returns the largest sum of a bra's and a ket's angle."""

    def task(part: slice) -> None:
        for bras, kets in cells[part]:
            if bras is not kets or len(bras) > 1:
                matrix[bras.rows, kets.rows] = abs(_contracted(bras, kets)) ** 2
            advance(len(bras) * len(kets) / (1 + (bras is kets)))

    work = len(cells) * len(cells[0][0].tensors) * _TILE**2 * max(cells[0][0].bonds)
    for_slices(task, len(cells), work)
    return max(bras.angles.max() + kets.angles.max() for bras, kets in cells)


def _contracted(bras: Group, kets: Group) -> np.ndarray:
    """Each ket meets all bras in one product of matrices, and each bra all kets."""
    m, n = len(bras), len(kets)
    inside = np.ones((m, 1, n, 1), dtype=complex)  # (bra, its bond, ket, its bond)
    for bra, ket in zip(bras.tensors, kets.tensors, strict=True):
        a, (_, b, _, width) = bra.shape[1], ket.shape
        half = np.empty((m * a, 2, n, width), dtype=complex)
        before = inside.reshape(m * a, n, b).swapaxes(0, 1)
        np.matmul(before, ket.transpose(2, 0, 1, 3), out=half.transpose(1, 2, 0, 3))
        inside = bra.reshape(m, 2 * a, -1).conj().mT @ half.reshape(m, 2 * a, n * width)
    return inside.reshape(m, n)
