"""Squared overlaps of matrix product states whose tensors have no known zeros, by BLAS.

A state a lies close to a sketch a' with much smaller bonds, and <a|b> is <a|b'> + <a'|b> - <a'|b'>
up to the product of the two distances. So no two large bonds need to meet.
"""

from itertools import accumulate, chain, combinations_with_replacement, product
from typing import NamedTuple

import numpy as np

from qfs.core.blas import one_blas_thread
from qfs.core.progress import Advance, track
from qfs.native.jit.threads import for_slices, thread_count
from qfs.native.mps.compression import zipped
from qfs.native.mps.overlaps import memory_for_states
from qfs.native.mps.states import MPS, Group, trace_distance

_TILE = 128  # rows times bond dimension; the matrices of two such groups fit the second-level cache
_WORK_FOR_A_SITE = 200  # of one pair, whatever its size
_LEAST_BOND_TO_SKETCH = 16
_LEAST_ROWS_TO_SKETCH = 8  # on each side


class _Held(NamedTuple):
    """Consecutive rows' states, and their sketches if those save time."""

    states: list[Group]
    sketches: list[Group]

    @property
    def rows(self) -> slice:
        return slice(self.states[0].rows.start, self.states[-1].rows.stop)

    @property
    def nbytes(self) -> int:
        return sum(group.nbytes for group in chain(*self))


class Side(NamedTuple):
    """An MPS and its rows, of which the first may have been :func:`prepared`."""

    mps: MPS
    values: np.ndarray
    ready: _Held | None = None


def pair_work(bras: list[int], kets: list[int]) -> int:
    """For one pair with these bonds, without sketches."""
    return sum(_WORK_FOR_A_SITE + 2 * a * b * (a + b + 8) for a, b in zip(bras, kets, strict=True))


def dense_overlaps(left: Side, right: Side | None, slack: float = 0.0) -> tuple[np.ndarray, float]:
    """|<left_i|right_j>|^2, and a bound on its error, of which sketches may cause ``slack``.

    ``right=None`` means ``left`` again, and then only the entries above the diagonal are sure to
    be filled. Bras take most of the memory, and kets pass them.
    """
    other, upper, memory = right or left, right is None, memory_for_states()
    if len(left.values) > len(other.values):  # the fewer are held, so the rest pass only once
        matrix, error = dense_overlaps(other, left, slack)
        return matrix.T, error
    matrix, errors, top = np.zeros((len(left.values), len(other.values))), [0.0], 0
    distance = _sketch_distance(slack, len(matrix))
    with track("Overlaps", matrix.size / (1 + upper)) as advance, one_blas_thread():
        while top < len(matrix):
            bras = _held(left, top, memory * 3 // 4, distance)
            top = bras.rows.stop
            if upper:
                errors.append(_fill(matrix, bras, bras, advance))
            side = top if upper else 0
            while side < matrix.shape[1]:
                kets = _held(other, side, memory // 8, distance)
                errors.append(_fill(matrix, bras, kets, advance))
                side = kets.rows.stop
                del kets
            del bras
    return matrix, max(errors)


def prepared(side: Side, memory: int, slack: float) -> Side:
    """With the states of as many rows as the memory takes, for many calls with this ``slack``."""
    with one_blas_thread():
        ready = _held(side, 0, memory * 7 // 8, _sketch_distance(slack, len(side.values)))
    if ready.nbytes > memory:
        fitting = sum(size <= memory for size in accumulate(each.nbytes for each in ready.states))
        ready = _Held(ready.states[:fitting], [])
    return side._replace(ready=ready) if ready.states else side


def _sketch_distance(slack: float, n_rows: int) -> float:
    return float(np.sqrt(slack / 2)) if n_rows >= _LEAST_ROWS_TO_SKETCH else 0.0


def _held(side: Side, first: int, memory: int, distance: float) -> _Held:
    """The rows from ``first`` on, until they fill the memory. Only then are their sizes known."""
    (mps, values, ready), states, start, taken = side, list[Group](), first, 0
    if ready is not None and not first:
        states, start, taken = ready.states, ready.rows.stop, ready.nbytes
    most, threads = mps.rows_in_a_slice(), thread_count()

    def task(part: slice) -> list[Group]:
        groups = mps.groups(values, slice(start + part.start, start + part.stop))
        return [tile for group in groups for tile in group.split(_TILE // max(group.bonds))]

    while start < len(values) and taken <= memory:
        count = min(len(values) - start, max(most * threads, start - first))
        if taken:
            count = min(count, max(threads, (memory - taken) * (start - first) // taken))
        # Equal slices, and few, since each costs a pass through Python.
        size = -(-count // (threads * -(-count // (most * threads))))
        new = [*chain(*for_slices(task, count, count * mps.work, size, size))]
        states, start, taken = states + new, start + count, taken + sum(t.nbytes for t in new)
    if ready is not None and ready.sketches and states is ready.states:
        return ready
    if not distance or max(max(group.bonds) for group in states) < _LEAST_BOND_TO_SKETCH:
        return _Held(states, [])
    return _Held(states, _sketches(states, distance))


def _sketches(states: list[Group], distance: float) -> list[Group]:
    """Their ``angles`` are those to the states, and their tensors are left-orthonormal."""

    def sketch(group: Group) -> Group:
        tensors, kept, lost = zipped({}, group.tensors, np.full(len(group), distance))
        return Group(group.rows, tensors, np.arctan2(lost, kept))

    work = len(states) * pair_work(states[0].bonds, states[0].bonds)
    parts = for_slices(lambda part: [*map(sketch, states[part])], len(states), work)
    runs: list[list[Group]] = [[]]
    for group in chain(*parts):
        run = [*runs[-1], group]
        if runs[-1] and sum(map(len, run)) * max(max(each.bonds) for each in run) > _TILE:
            runs.append([])
        runs[-1].append(group)
    return [*map(Group.joined, runs)]


def _fill(matrix: np.ndarray, bras: _Held, kets: _Held, advance: Advance) -> float:
    """Returns the bound on the error of this block."""

    def largest(groups: list[Group]) -> float:
        return max(float(group.angles.max()) for group in groups)

    error = trace_distance(largest(bras.states) + largest(kets.states))
    if bras.sketches and kets.sketches:
        forward = _products(bras.states, kets.sketches)
        backward = forward if bras is kets else _products(kets.states, bras.sketches)
        products = forward + backward.conj().T - _products(bras.sketches, kets.sketches)
        error += 2 * largest(bras.sketches) * largest(kets.sketches)
    else:
        products = _products(bras.states, kets.states)
    matrix[bras.rows, kets.rows] = np.minimum(abs(products) ** 2, 1)
    advance(products.size / (1 + (bras is kets)))
    return error


def _products(bras: list[Group], kets: list[Group]) -> np.ndarray:
    """<bra|ket> for all their rows. Of a list with itself, only those above the diagonal."""
    top, side = bras[0].rows.start, kets[0].rows.start
    products = np.zeros((bras[-1].rows.stop - top, kets[-1].rows.stop - side), dtype=complex)
    cells = [*(combinations_with_replacement(bras, 2) if bras is kets else product(bras, kets))]

    def task(part: slice) -> None:
        for bra, ket in cells[part]:
            if bra is not ket or len(bra) > 1:
                products[bra.rows_from(top), ket.rows_from(side)] = _contracted(bra, ket)

    for_slices(task, len(cells), products.size * pair_work(bras[0].bonds, kets[0].bonds))
    return products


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
