"""A QR decomposition with column pivoting that stops as soon as little enough is left.

It finds nearly the rank that singular values would, down to rounding, in a fraction of their time.
LAPACK's own cannot stop early.
"""

from typing import Any

import numpy as np

from qfs.native.jit import jitted, subroutine
from qfs.native.jit.lanes import LANES, buffer, conj, load, mul_add, splat, store

_STRIP = 2 * LANES  # columns that are reflected together, while they are in the first-level cache
_STALE = 1e-10  # a sum of squares that subtraction has shrunk this much is added up again


def pivoted_qr(
    matrices: np.ndarray, allowed: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Q, R, and the squared norm of each complex matrix minus Q R, within its ``allowed``.

    No matrix may be all zeros. Q has at least one orthonormal column, and then zeros where another
    matrix has a higher rank.
    """
    rows, height, width = matrices.shape
    most, slots = min(height, width), 2 * -(-width // _STRIP)
    allocate = np.zeros if rows > 1 else np.empty  # one matrix fills all that is returned
    q, r = allocate((rows, height, most), complex), allocate((rows, most, width), complex)
    lost, mirrors = np.empty(rows), np.empty((most, height), complex)
    work = buffer((height + 1) * slots)  # the last slots hold the columns' norms
    scratch = work, mirrors, work[2 * LANES * height * slots :], np.empty(width, np.int64)
    rank = _decompose(np.ascontiguousarray(matrices, complex), allowed, q, r, lost, scratch)
    return q[:, :, :rank].copy(), r[:, :rank], lost


@jitted
def _decompose(matrices: Any, allowed: Any, q: Any, r: Any, lost: Any, scratch: Any) -> int:
    """By Householder's reflections, whose normals are ``mirrors``. Returns the highest rank."""
    work, mirrors, norms, columns = scratch
    highest, height = 1, matrices.shape[1]
    for row in range(len(matrices)):
        rank, width = np.int64(0), _fill(work, matrices[row], columns)
        left = counted = _norms_below(work, height, rank, width, norms)
        while (left > allowed[row] or not rank) and rank < min(height, width):
            _pivot(work, height, rank, width, norms, columns)
            _aim(mirrors[rank], work, height, rank)
            _reflect(mirrors[rank], work, height, rank, width)
            left = 0.0
            for j in range(r.shape[2]):
                r[row, rank, j] = 0
            for j in range(rank, width):
                r[row, rank, columns[j]] = value = _entry(work, height, rank, j)
                norms[_place(1, 0, j)] -= value.real**2 + value.imag**2
                left += norms[_place(1, 0, j)]
            rank += 1
            if left <= max(allowed[row], _STALE * counted):
                left = counted = _norms_below(work, height, rank, width, norms)
        lost[row], highest = left, max(highest, int(rank))
        for k in range(2 * height * _strips(rank)):
            store(work, k, splat(0j))
        for k in range(rank - 1, -1, -1):
            work[_place(height, k, k)] = 1.0
            _reflect(mirrors[k], work, height, k, rank)
        for i in range(height):
            for j in range(rank):
                q[row, i, j] = _entry(work, height, i, j)
    return highest


@subroutine
def _strips(width: int) -> int:
    return (width + _STRIP - 1) // _STRIP


@subroutine
def _place(height: int, i: int, j: int) -> Any:
    """Of an entry's real part. Each strip of columns lies row by row, in two slots for a row."""
    strip, slot, lane = j // _STRIP, j // LANES % 2, j % LANES
    return np.uint64((2 * (strip * height + i) + slot) * 2 * LANES + lane)


@subroutine
def _entry(work: Any, height: int, i: int, j: int) -> complex:
    at = _place(height, i, j)
    return complex(work[at], work[at + np.uint64(LANES)])


@subroutine
def _put(work: Any, height: int, i: int, j: int, value: complex) -> None:
    at = _place(height, i, j)
    work[at], work[at + np.uint64(LANES)] = value.real, value.imag


@subroutine
def _fill(work: Any, matrix: Any, columns: Any) -> int:
    """Copy the columns that are not all zeros, note which they are, and count them."""
    height, width = len(matrix), 0
    for j in range(matrix.shape[1]):
        for i in range(height):
            if matrix[i, j] != 0:
                columns[width], width = j, width + 1
                break
    for k in range(2 * height * (width // _STRIP), 2 * height * _strips(width)):
        store(work, k, splat(0j))
    for i in range(height):
        for j in range(width):
            _put(work, height, i, j, matrix[i, columns[j]])
    return width


@subroutine
def _norms_below(work: Any, height: int, top: int, width: int, norms: Any) -> float:
    """Fill in the sums of squares of the columns that are left, and return their total."""
    for strip in range(top // _STRIP, _strips(width)):
        one = two = splat(0j)
        for at in range(2 * (strip * height + top), 2 * (strip + 1) * height, 2):
            one = mul_add(conj(load(work, at)), load(work, at), one)
            two = mul_add(conj(load(work, at + 1)), load(work, at + 1), two)
        store(norms, 2 * strip, one)
        store(norms, 2 * strip + 1, two)
    total = 0.0
    for j in range(top, width):
        total += norms[_place(1, 0, j)]
    return total


@subroutine
def _pivot(work: Any, height: int, top: int, width: int, norms: Any, columns: Any) -> None:
    """Bring the longest of the remaining columns to their front."""
    best = top
    for j in range(top, width):
        best = j if norms[_place(1, 0, j)] > norms[_place(1, 0, best)] else best
    here, there = _place(1, 0, top), _place(1, 0, best)
    norms[here], norms[there] = norms[there], norms[here]
    columns[top], columns[best] = columns[best], columns[top]
    for i in range(top, height):
        value = _entry(work, height, i, best)
        _put(work, height, i, best, _entry(work, height, i, top))
        _put(work, height, i, top, value)


@subroutine
def _aim(mirror: Any, work: Any, height: int, top: int) -> None:
    """Fill in v, such that 1 - v v* clears the column ``top`` below the diagonal."""
    square = 0.0
    for i in range(top, height):
        mirror[i] = value = _entry(work, height, i, top)
        square += value.real**2 + value.imag**2
    norm, first = square**0.5, abs(mirror[top])
    mirror[top] += mirror[top] * (norm / first) if first > 1e-100 else norm
    scale = (square + norm * first) ** -0.5
    for i in range(top, height):
        mirror[i] *= scale


@subroutine
def _reflect(mirror: Any, work: Any, height: int, top: int, width: int) -> None:
    """Apply 1 - v v* to the strips that hold the columns from ``top`` on."""
    for strip in range(top // _STRIP, _strips(width)):
        start = 2 * strip * height
        one = two = odd_one = odd_two = splat(0j)
        for i in range(top, height):  # the sums take turns, so that none waits for its last step
            factor, at = conj(splat(-mirror[np.uint64(i)])), start + 2 * i
            one, odd_one = odd_one, mul_add(factor, load(work, at), one)
            two, odd_two = odd_two, mul_add(factor, load(work, at + 1), two)
        one, two = mul_add(splat(1 + 0j), one, odd_one), mul_add(splat(1 + 0j), two, odd_two)
        for i in range(top, height):
            factor, at = splat(mirror[np.uint64(i)]), start + 2 * i
            store(work, at, mul_add(factor, one, load(work, at)))
            store(work, at + 1, mul_add(factor, two, load(work, at + 1)))
