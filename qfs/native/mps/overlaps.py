"""Squared overlaps of matrix product states by a list of products, with a ket in each lane."""

from typing import Any, NamedTuple

import numpy as np

from qfs.core.blas import one_blas_thread
from qfs.core.memory import available_memory, require_memory
from qfs.core.progress import Advance, track
from qfs.native.jit import jitted, subroutine
from qfs.native.jit.lanes import LANES, buffer, conj, load, load_lane, mul_add, splat, store
from qfs.native.jit.threads import for_slices
from qfs.native.mps.contraction import Contraction
from qfs.native.mps.states import SMALLER_BONDS, PatternedMPS, trace_distance

MEMORY_FOR_STATES = 2**30

Side = tuple[PatternedMPS, np.ndarray]


class _Packed(NamedTuple):
    """Rows from ``start`` on. ``groups[g]`` is a buffer of all entries, a row in each lane."""

    start: int
    groups: np.ndarray
    angle: float


def memory_for_states() -> int:
    return min(MEMORY_FOR_STATES, available_memory() // 2)


def mps_overlaps(
    contraction: Contraction, left: Side, right: Side | None
) -> tuple[np.ndarray, float]:
    """|<left_i|right_j>|^2, and a bound on its error.

    A side is an MPS and its rows. ``right=None`` means ``left`` again, and then only the entries
    above the diagonal are filled.
    """
    other, upper = right or left, right is None
    group_bytes = 16 * LANES * max(left[0].n_entries, other[0].n_entries)
    require_memory(
        3 * group_bytes,
        f"Comparing matrix product states of bond dimension {max(left[0].bonds)}",
        SMALLER_BONDS,
    )
    block = LANES * max(1, memory_for_states() // (2 * group_bytes))
    matrix, angle = np.empty((len(left[1]), len(other[1]))), 0.0
    whole = _packed(other, 0, block) if not upper and len(other[1]) <= block else None
    with track("Overlaps", matrix.size / (1 + upper)) as advance:
        for top in range(0, len(matrix), block):
            bras = _packed(left, top, block)
            for side in range(top if upper else 0, matrix.shape[1], block):
                kets = bras if upper and side == top else whole or _packed(other, side, block)
                _fill_block(contraction, bras, kets, matrix, advance)
                angle = max(angle, bras.angle + kets.angle)
                del kets
            del bras
    return matrix, trace_distance(angle)


def _packed(side: Side, start: int, count: int) -> _Packed:
    mps, values = side[0], side[1][start : start + count]
    n_groups, n_entries = -(-len(values) // LANES), mps.n_entries
    groups = buffer(n_groups * n_entries).reshape(n_groups, n_entries, 2, LANES)
    groups[-1] = 0  # for its spare lanes

    def task(rows: slice) -> float:
        sites, angle = mps.entries(values[rows])
        group, lane = np.divmod(np.arange(rows.start, rows.stop), LANES)
        entries = np.vstack(sites).T
        groups[group, :, 0, lane], groups[group, :, 1, lane] = entries.real, entries.imag
        return angle

    with one_blas_thread():
        angles = for_slices(task, len(values), mps.work * len(values), mps.rows_in_a_slice())
    return _Packed(start, groups.reshape(n_groups, -1), max(angles))


def _fill_block(
    contraction: Contraction, bras: _Packed, kets: _Packed, matrix: np.ndarray, advance: Advance
) -> None:
    n_bras, n_kets, upper = len(bras.groups), len(kets.groups), bras is kets
    wanted = np.ones((n_bras, n_kets), dtype=bool)
    cells = np.column_stack(np.nonzero(np.triu(wanted) if upper else wanted))

    def task(part: slice) -> None:
        scratch = buffer((LANES + 2) * contraction.widest)
        _contract(contraction, cells[part], bras, kets, scratch, matrix)
        advance((part.stop - part.start) * LANES**2)

    for_slices(task, len(cells), len(cells) * LANES**2 * contraction.work)


@subroutine
def _absorb(
    starts: Any, products: Any, scratch: Any, old: int, new: int, widest: int, site: Any, lane: int
) -> None:
    """Half a site's sums for two bras, from the slots at ``old`` to those at ``new``.

    ``site`` holds the entries. With ``lane=-1`` they are the kets', and else those of the bras in
    that lane and the next.
    """
    for k in range(len(starts) - 1):
        one = two = splat(0j)
        for p in range(starts[k], starts[k + 1]):
            source, entry = old + products[p, 0], products[p, 1]
            if lane < 0:
                a = b = load(site, entry)
            else:
                a, b = conj(load_lane(site, entry, lane)), conj(load_lane(site, entry, lane + 1))
            one = mul_add(a, load(scratch, source), one)
            two = mul_add(b, load(scratch, source + widest), two)
        store(scratch, new + k, one)
        store(scratch, new + k + widest, two)


@jitted
def _contract(
    contraction: Contraction, cells: Any, bras: _Packed, kets: _Packed, scratch: Any, matrix: Any
) -> None:
    """A cell is a group of bras and one of kets. ``scratch`` holds each bra's E, then two T.

    Bras go two at a time, so that one's multiplications fill the other's waits.
    """
    sites, starts, products, widest, _ = contraction
    t = LANES * widest
    for cell in range(len(cells)):
        bra, ket = bras.groups[cells[cell, 0]], kets.groups[cells[cell, 1]]
        i, j = bras.start + LANES * cells[cell, 0], kets.start + LANES * cells[cell, 1]
        n_bras = LANES if i + LANES <= matrix.shape[0] else matrix.shape[0] - i
        n_kets = LANES if j + LANES <= matrix.shape[1] else matrix.shape[1] - j
        for lane in range(LANES):
            store(scratch, lane * widest, splat(1 + 0j))
        for site in range(len(sites)):
            first, middle, end = sites[site, 0], sites[site, 1], sites[site, 2]
            to_t, to_e = starts[first : middle + 1], starts[middle : end + 1]
            bra_site = bra[2 * LANES * sites[site, 3] :]
            ket_site = ket[2 * LANES * sites[site, 4] :]
            for lane in range(0, n_bras, 2):
                e = lane * widest
                _absorb(to_t, products, scratch, e, t, widest, ket_site, np.int64(-1))
                _absorb(to_e, products, scratch, t, e, widest, bra_site, lane)
        for lane in range(n_bras):
            at = 2 * LANES * lane * widest
            for k in range(n_kets):
                real, imaginary = scratch[at + k], scratch[at + LANES + k]
                matrix[i + lane, j + k] = real * real + imaginary * imaginary
