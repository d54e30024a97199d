"""Runs a compiled program on state vectors.

Several tiles are worked on at once, one in each lane: parts of one state where states are long,
and rows where they are short. Only the tiles are rearranged, so a state needs no second copy.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from qfs.native.jit import jitted, subroutine
from qfs.native.jit.lanes import (
    aligned,
    buffer,
    conj,
    constant,
    gather,
    gather_adjacent,
    gather_run,
    lane_count,
    load,
    mul,
    mul_add,
    parity,
    real_sum,
    scatter_adjacent,
    scatter_run,
    splat,
    store,
    store_lane,
)
from qfs.native.jit.threads import for_slices, thread_count
from qfs.native.statevector.program import PHASES, REAL, TILE_BITS, Program

_QUBITS_TO_SHARE = 20  # from here on one state is enough work for all threads
_WORK_FOR_A_TILE = 2**15
_BYTES_IN_A_SLICE = 2**22


def evolved(program: Program, values: np.ndarray, n_qubits: int, threads: bool) -> np.ndarray:
    """One state for each row. Threads share out the rows, or each stage of a few long states."""
    n, n_rows, work = program.n_qubits, len(values), program.work * len(values)
    states = aligned(n_rows << n, program.matrices.dtype, np.zeros).reshape(n_rows, 1 << n)
    if threads and n >= _QUBITS_TO_SHARE and n_rows < 4 * thread_count():
        # Fresh memory is mapped by whoever touches it first, and the first stage is one thread's.
        pages = states.reshape(-1)[::256]
        for_slices(lambda part: pages[part].fill(0), len(pages), work)
        states[:, 0] = 1
        for number, (*_, outer_mask) in enumerate(program.stages.tolist()):
            task = partial(_run, program, values, states, slice(number, number + 1))
            n_tiles = 1 << outer_mask.bit_count()
            for_slices(task, n_tiles, n_rows * n_tiles * _WORK_FOR_A_TILE)
        _normalize(states, work)
        return states

    def whole_states(rows: slice) -> None:
        states[rows, 0] = 1
        _run(program, values[rows], states[rows], slice(0, len(program.stages)), slice(0, 1 << n))
        _normalize(states[rows], work=0)

    if threads:
        most = max(1, _BYTES_IN_A_SLICE // states.itemsize >> n)
        for_slices(whole_states, n_rows, work, most, program.rows_together)
    else:
        whole_states(slice(None))
    return np.ascontiguousarray(states[:, : 1 << n_qubits])


def _normalize(states: np.ndarray, work: int) -> None:
    """In single precision the norm drifts with each gate, and is nearly all of a state's error."""
    if states.dtype != np.complex64:
        return
    reals = states.view(np.float32)
    # Sums in single precision must be short.
    pieces = reals.reshape(len(reals), -1, min(reals.shape[1], 1024))

    def squares(part: slice) -> np.ndarray:
        return np.vecdot(pieces[:, part], pieces[:, part]).sum(axis=1, dtype=float)

    def rescale(part: slice) -> None:
        pieces[:, part] *= scales[:, None, None]

    scales = (np.sum(for_slices(squares, pieces.shape[1], work), axis=0) ** -0.5).astype(np.float32)
    for_slices(rescale, pieces.shape[1], work)


def _run(
    program: Program, values: np.ndarray, states: np.ndarray, stages: slice, tiles: slice
) -> None:
    tile = 1 << min(program.n_qubits, TILE_BITS)
    values = np.require(values, float, ["C", "W"])  # any other kind of array would be compiled anew
    turns = np.empty((program.rows_together, len(program.columns)), dtype=states.dtype)
    offsets = np.empty((3, lane_count(states.dtype)), dtype=np.int64)
    scratch = buffer(2 * tile + program.slots, states.dtype)
    share = stages.start, stages.stop, tiles.start, tiles.stop
    _evolve(program, states, values, turns, offsets, scratch, tile, share)


@subroutine
def _multiply_factors(
    scratch: Any, slot: int, first: int, end: int, factors: Any, matrices: Any, turns: Any, at: Any
) -> None:
    """Four slots get the 2 x 2 product of the factors."""
    m00 = m11 = constant(scratch, 1)
    m01 = m10 = constant(scratch, 0)
    for factor in range(first, end):
        m, z = factors[factor, 0], gather(turns, factors[factor, 1], at)
        for k in range(4):
            entry = mul_add(splat(matrices[m, 4 + k]), z, splat(matrices[m, k]))
            store(scratch, slot + k, mul_add(splat(matrices[m, 8 + k]), conj(z), entry))
        a, b = load(scratch, slot), load(scratch, slot + 1)
        c, d = load(scratch, slot + 2), load(scratch, slot + 3)
        m00, m10 = mul_add(a, m00, mul(b, m10)), mul_add(c, m00, mul(d, m10))
        m01, m11 = mul_add(a, m01, mul(b, m11)), mul_add(c, m01, mul(d, m11))
    store(scratch, slot, m00)
    store(scratch, slot + 1, m01)
    store(scratch, slot + 2, m10)
    store(scratch, slot + 3, m11)


@subroutine
def mix(scratch: Any, size: int, mask: int, x: int, y: int, m: Any) -> None:
    """Apply the 2 x 2 matrix ``m`` to each two amplitudes whose masked bits read x and y."""
    i = 0
    while i < size:
        u, v = load(scratch, i + x), load(scratch, i + y)
        store(scratch, i + x, mul_add(m[0], u, mul(m[1], v)))
        store(scratch, i + y, mul_add(m[2], u, mul(m[3], v)))
        i = ((i | mask) + 1) & ~mask


@subroutine
def _mix_real(scratch: Any, size: int, mask: int, x: int, y: int, m: Any) -> None:
    i = 0
    while i < size:
        u, v = load(scratch, i + x), load(scratch, i + y)
        store(scratch, i + x, real_sum(m[0], u, m[1], v))
        store(scratch, i + y, real_sum(m[2], u, m[3], v))
        i = ((i | mask) + 1) & ~mask


@subroutine
def _turn_phases(scratch: Any, tile: int, slot: int, terms: Any, merges: Any, outer: int) -> None:
    """The phases are a Walsh-Hadamard transform of the terms' angles.

    It is taken on their exponentials, with products for sums, so no amplitude needs a sine.
    """
    one, span = constant(scratch, 1), 1
    store(scratch, tile, one)
    for k in range(len(merges)):
        store(scratch, tile + merges[k, 0] + merges[k, 1], one)
    for term in range(len(terms)):
        entry = tile + terms[term, 0]
        turn = load(scratch, slot + 2 * term + parity(terms[term, 1] & outer))
        store(scratch, entry, mul(load(scratch, entry), turn))
    for k in range(len(merges)):
        lower, bit, span = tile + merges[k, 0], merges[k, 1], 2 * merges[k, 1]
        lower_mask, upper_mask = merges[k, 2] - 1, merges[k, 3] - 1
        for i in range(bit - 1, -1, -1):  # downwards, since the first period is read till the end
            u = load(scratch, lower + (i & lower_mask))
            v = load(scratch, lower + bit + (i & upper_mask))
            store(scratch, lower + i, mul(u, v))
            store(scratch, lower + bit + i, mul(u, conj(v)))
    for i in range(tile):
        store(scratch, i, mul(load(scratch, i), load(scratch, tile + (i & (span - 1)))))


@subroutine
def _move_tile(
    states: Any, outer: int, state_at: Any, tile_mask: int, scratch: Any, tile: int, back: bool
) -> None:
    """Copy a tile for each lane from the states to the scratch, or back."""
    run = len(state_at) // 2 if tile_mask & 1 else 1
    mask, bits = tile_mask & -run, 0
    for i in range(0, tile, run):
        if run > 1 and back:
            scatter_run(states, outer + bits, state_at, scratch, i)
        elif run > 1:
            gather_run(states, outer + bits, state_at, scratch, i)
        elif back:
            scatter_adjacent(states, state_at[0] + outer + bits, load(scratch, i))
        else:
            store(scratch, i, gather_adjacent(states, state_at[0] + outer + bits))
        bits = (bits - mask) & mask  # the next subset of the mask


@subroutine
def _apply(scratch: Any, tile: int, steps: Any, terms: Any, merges: Any, outer: int) -> None:
    slot = 2 * tile
    for step in range(len(steps)):
        kind, first, end = steps[step, 0], steps[step, 1], steps[step, 2]
        x, y, mask = steps[step, 3], steps[step, 4], steps[step, 5]
        if kind == PHASES:
            _turn_phases(scratch, tile, slot, terms[first:end], merges[x:y], outer)
            slot += 2 * (end - first)
            continue
        a, b = load(scratch, slot), load(scratch, slot + 1)
        c, d = load(scratch, slot + 2), load(scratch, slot + 3)
        if kind == REAL:
            _mix_real(scratch, tile, mask, x, y, (a, b, c, d))
        else:
            mix(scratch, tile, mask, x, y, (a, b, c, d))
        slot += 4


@jitted
def _evolve(
    program: Program,
    states: Any,
    values: Any,
    turns: Any,
    offsets: Any,
    scratch: Any,
    tile: int,
    share: tuple[int, int, int, int],
) -> None:
    """``scratch`` holds the tile, a table of phases as long, and then the stage's coefficients."""
    n_qubits, stages, steps, factors, terms, merges, matrices, columns, scales, _, _ = program
    first_stage, end_stage, first_tile, end_tile = share
    n_rows, size = states.shape
    together, n_turns = turns.shape
    state_at, turns_at, lane_bits = offsets[0], offsets[1], offsets[2]
    top = 0
    while top < n_rows:
        count = together if top + together <= n_rows else n_rows - top
        for r in range(count):
            row = top + r
            for k in range(n_turns):
                column = columns[k]
                if top == 0 or (
                    column >= 0 and values[row, column] != values[row - together, column]
                ):
                    angle = scales[k] * (values[row, column] if column >= 0 else 1.0)
                    turns[r, k] = complex(math.cos(angle), math.sin(angle))

        for stage in range(first_stage, end_stage):
            first_step, end_step = stages[stage, 0], stages[stage, 1]
            tile_mask, lane_mask, outer_mask = stages[stage, 2], stages[stage, 3], stages[stage, 4]
            bits = 0
            for lane in range(len(state_at)):
                r = bits >> n_qubits if bits >> n_qubits < count else 0  # spare lanes repeat a row
                state_at[lane] = (top + r) * size + (bits & (size - 1))
                turns_at[lane], lane_bits[lane] = r * n_turns, bits
                bits = (bits - lane_mask) & lane_mask

            slot = 2 * tile
            for step in range(first_step, end_step):
                first, end = steps[step, 1], steps[step, 2]
                if steps[step, 0] != PHASES:
                    _multiply_factors(scratch, slot, first, end, factors, matrices, turns, turns_at)
                    slot += 4
                    continue
                for term in range(first, end):
                    for lane in range(len(state_at)):
                        r = lane_bits[lane] >> n_qubits
                        odd = parity(terms[term, 1] & lane_bits[lane])
                        z = turns[r if r < count else 0, terms[term, 2]]
                        store_lane(scratch, slot + odd, lane, z)
                        store_lane(scratch, slot + 1 - odd, lane, z.conjugate())
                    slot += 2

            outer = number = np.int64(0)  # a literal 0 would compile each subroutine twice
            while number < end_tile:
                if number >= first_tile:
                    _move_tile(states, outer, state_at, tile_mask, scratch, tile, False)
                    _apply(scratch, tile, steps[first_step:end_step], terms, merges, outer)
                    _move_tile(states, outer, state_at, tile_mask, scratch, tile, True)
                outer, number = (outer - outer_mask) & outer_mask, number + 1
                if outer == 0:
                    break
        top += together
