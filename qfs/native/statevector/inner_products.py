"""The matrix of squared overlaps between two tables of states, on all threads.

With states A + iB, the overlaps follow from three real products: P = (A + B)(A' + B')^T,
M = B A'^T and W = A B'^T. The real part is P - M - W and the imaginary part M - W. BLAS would
need the states copied into planes, would write three whole matrices, and leaves cores idle where
the rows are few. Here a tile of the matrix stays in the cache from its first sum to its square.
"""

from functools import partial
from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from qfs.core.progress import Advance
from qfs.native.jit import jitted, subroutine
from qfs.native.jit.lanes import Emitter, buffer, instruction, lane_count
from qfs.native.jit.threads import for_slices

_ROWS_IN_A_TILE = 176
_AMPLITUDES_IN_A_PASS = 64
_LONGEST_SINGLE_SUM = 256
_BRAS = 8  # that meet a vector of kets at once
# Threads share out the tiles where states are short, and else so many stretches of each tile.
_LONG_STATE = 2**15
_STRETCHES = 16
_LONG_ROWS_IN_A_TILE = 256


def fill_overlaps(
    bras: np.ndarray,
    kets: np.ndarray,
    block: np.ndarray,
    mirrored: np.ndarray | None,
    advance: Advance,
) -> None:
    """Write |<bra|ket>|^2 into ``block``, and its transpose into ``mirrored``.

    If the bras are the kets and are mirrored, each pair is computed once. The product is in single
    precision if both tables are.
    """
    same, dtype = bras is kets and mirrored is not None, np.result_type(bras, kets, np.complex64)
    bras = np.require(bras, dtype, ["C", "W"])  # any other kind of array would be compiled anew
    kets = bras if same else np.require(kets, dtype, ["C", "W"])
    if len(bras) == 1 and mirrored is None and bras.size < _LONG_STATE:  # nothing is read twice
        block[0] = np.abs(_overlaps_with(bras[0], kets)) ** 2
        advance(block.size)
        return
    lanes = lane_count(dtype)
    if (missing := lanes // 2 - bras.shape[1]) > 0:  # states are read a vector at a time
        bras, kets = (np.pad(states, ((0, 0), (0, missing))) for states in (bras, kets))
    width = bras.shape[1]
    step = _ROWS_IN_A_TILE if width < _LONG_STATE else _LONG_ROWS_IN_A_TILE
    corners = product(range(0, len(bras), step), range(0, len(kets), step))
    tiles = [(i, j) for i, j in corners if i <= j or not same]

    def sums(i: int, j: int, stretch: slice) -> np.ndarray:
        left, right, upper = bras[i : i + step], kets[j : j + step], same and i == j
        n_left, n_right = (-(-len(states) // lanes) * lanes for states in (left, right))
        length = min(width, _AMPLITUDES_IN_A_PASS)
        planes = buffer(-(-3 * length * (n_left + n_right) // lanes // 2), bras.dtype)
        totals, offsets = np.zeros((2, n_left, n_right)), np.empty(lanes, dtype=np.int64)
        _sum(left, right, upper, stretch.start, stretch.stop, length, planes, offsets, totals)
        return totals

    def finish(i: int, j: int, totals: np.ndarray) -> None:
        tile, upper = block[i : i + step, j : j + step], same and i == j
        _square(totals, upper)
        tile[:] = squares = totals[0, : len(tile), : tile.shape[1]]
        if mirrored is not None and not upper:
            mirrored[j : j + step, i : i + step] = squares.T
        advance(tile.size * (1 if mirrored is None or upper else 2))

    def whole_tiles(part: slice) -> None:
        for i, j in tiles[part]:
            finish(i, j, sums(i, j, slice(0, width)))

    work = width * max(len(bras), _BRAS) * max(len(kets), lanes) // 4
    if width < _LONG_STATE:
        for_slices(whole_tiles, len(tiles), work, most=1)
        return
    stretch = width // _STRETCHES
    for i, j in tiles:
        parts = for_slices(partial(sums, i, j), width, work, stretch, stretch)
        finish(i, j, np.sum(parts, axis=0))


def _overlaps_with(bra: np.ndarray, kets: np.ndarray) -> np.ndarray:
    """In single precision a long sum of like terms drifts past 1e-5, so it is taken in pieces."""
    if bra.dtype != np.complex64:
        return kets @ bra.conj()
    pieces = bra.reshape(-1, min(len(bra), _LONGEST_SINGLE_SUM))
    return np.vecdot(pieces, kets.reshape(-1, *pieces.shape)).sum(axis=1, dtype=complex)


@instruction(types.void)
def _pack_run(code: Emitter, states: Any, start: Any, offsets: Any, planes: Any, at: Any) -> None:
    """A, B and A + B for each amplitude of a run, with a state in each lane."""
    columns = code.transposed([code.read(row) for row in code.places(states, start, offsets)])
    for k, (a, b) in enumerate(zip(columns[::2], columns[1::2], strict=True)):
        for plane, vector in enumerate([a, b, code.builder.fadd(a, b)]):
            code.write(vector, code.at(planes, at), 3 * k + plane)


@instruction(types.void)
def _add_products(
    code: Emitter, planes: Any, bras: Any, kets: Any, length: Any, totals: Any, *places: Any
) -> None:
    """Add the overlaps of eight packed bras with a vector of packed kets to the totals.

    ``places`` are the offset of their corner in the totals, a row's length and a plane's size.
    """
    builder, (corner, row_length, plane_size) = code.builder, places
    wanted = list(product([(2, 2), (1, 0), (0, 1)], range(_BRAS)))
    sums = [cgutils.alloca_once_value(builder, code.vector(None)) for _ in wanted]
    together = len(wanted) if "+avx512f" in code.features else 6  # as many as registers can hold
    for first in range(0, len(wanted), together):
        with cgutils.for_range(builder, length) as loop:
            step = builder.mul(loop.index, length.type(3 * code.count))
            for k in range(first, first + together):
                (left, right), row = wanted[k]
                bra = builder.load(code.at(planes, bras, step, left * code.count + row))
                ket = code.read(code.at(planes, kets, step), right)
                builder.store(code.fused(code.repeated(bra), ket, builder.load(sums[k])), sums[k])
    doubles = ir.VectorType(ir.DoubleType(), code.count)
    for row in range(_BRAS):
        p, m, w = map(builder.load, sums[row::_BRAS])
        for plane, part in enumerate([builder.fsub(p, builder.fadd(m, w)), builder.fsub(m, w)]):
            steps = corner, *[row_length] * row, *[plane_size] * plane
            at = code.at(code.at(totals, *steps, unit=doubles.element), unit=doubles)
            code.write(builder.fadd(builder.load(at, align=8), builder.fpext(part, doubles)), at)


@subroutine
def _pack(states: Any, start: int, length: int, planes: Any, at: int, offsets: Any) -> None:
    (n_rows, width), lanes = states.shape, len(offsets)
    for top in range(0, n_rows, lanes):
        for lane in range(lanes):  # spare lanes repeat the last row
            offsets[lane] = (top + lane if top + lane < n_rows else n_rows - 1) * width
        for k in range(0, length, lanes // 2):
            _pack_run(states, start + k, offsets, planes, at + 3 * (top * length + k * lanes))


@jitted
def _sum(
    bras: Any,
    kets: Any,
    upper: bool,
    first: int,
    end: int,
    length: int,
    planes: Any,
    offsets: Any,
    totals: Any,
) -> None:
    """The totals are doubles, so that single precision rounds only within a pass."""
    lanes, (_, n_left, n_right) = len(offsets), totals.shape
    kets_at = 0 if upper else 3 * length * n_left
    for start in range(first, end, length):
        _pack(bras, start, length, planes, np.int64(0), offsets)
        if not upper:
            _pack(kets, start, length, planes, kets_at, offsets)
        for i in range(0, len(bras), _BRAS):
            top = i & -lanes
            for j in range(top if upper else 0, n_right, lanes):
                bra, ket = 3 * length * top + i - top, kets_at + 3 * length * j
                corner = i * n_right + j
                _add_products(planes, bra, ket, length, totals, corner, n_right, n_left * n_right)


@jitted
def _square(totals: Any, upper: bool) -> None:
    """The squares replace the real parts."""
    for i in range(totals.shape[1]):
        for j in range(i if upper else 0, totals.shape[2]):
            totals[0, i, j] = totals[0, i, j] ** 2 + totals[1, i, j] ** 2
        for j in range(i if upper else 0):
            totals[0, i, j] = totals[0, j, i]
