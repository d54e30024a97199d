"""Runs a compiled program on state vectors.

Eight tiles are worked on at once, one in each lane: parts of one state where states are long, and
eight rows where they are short. Only the tiles are rearranged, so a state needs no second copy.
"""

import math
from typing import Any

import numpy as np

from qfs.native.jit import jitted, subroutine
from qfs.native.jit.lanes import (
    LANES,
    buffer,
    conj,
    gather,
    load,
    mul,
    mul_add,
    parity,
    scatter,
    splat,
    store,
    store_lane,
)
from qfs.native.statevector.program import TILE_BITS, Program


def evolve(program: Program, values: np.ndarray, states: np.ndarray) -> None:
    """Write one state for each row of ``values`` into the C-contiguous ``states``."""
    tile = 1 << min(program.n_qubits, TILE_BITS)
    values = np.require(values, float, ["C", "W"])  # any other kind of array would be compiled anew
    turns = np.empty((program.rows_together, len(program.columns)), dtype=complex)
    offsets = np.empty((3, LANES), dtype=np.int64)
    _evolve(program, states, values, turns, offsets, buffer(2 * tile + program.slots), tile)


@subroutine
def _multiply_factors(
    scratch: Any, slot: int, first: int, end: int, factors: Any, matrices: Any, turns: Any, at: Any
) -> None:
    """Four slots get the 2 x 2 product of the factors."""
    m00 = m11 = splat(1 + 0j)
    m01 = m10 = splat(0j)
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
def _turn_phases(
    scratch: Any, tile: int, slot: int, first: int, end: int, size: int, terms: Any, outer: int
) -> None:
    """The phases are a Walsh-Hadamard transform of the terms' angles.

    It is taken on their exponentials, with products for sums, so no amplitude needs a sine.
    """
    base = 0
    while base < tile:
        for i in range(size):
            store(scratch, tile + i, splat(1 + 0j))
        for term in range(first, end):
            odd = parity(terms[term, 0] & base) ^ parity(terms[term, 1] & outer)
            entry = tile + (terms[term, 0] & (size - 1))
            turn = load(scratch, slot + 2 * (term - first) + odd)
            store(scratch, entry, mul(load(scratch, entry), turn))
        bit = 1
        while bit < size:
            i = 0
            while i < size:
                u, v = load(scratch, tile + i), load(scratch, tile + i + bit)
                store(scratch, tile + i, mul(u, v))
                store(scratch, tile + i + bit, mul(u, conj(v)))
                i = ((i | bit) + 1) & ~bit
            bit *= 2
        for i in range(size):
            store(scratch, base + i, mul(load(scratch, base + i), load(scratch, tile + i)))
        base += size


@jitted
def _evolve(
    program: Program, states: Any, values: Any, turns: Any, offsets: Any, scratch: Any, tile: int
) -> None:
    """``scratch`` holds the tile, a table of phases as long, and then the stage's coefficients."""
    n_qubits, stages, steps, factors, terms, matrices, columns, scales, _, _ = program
    n_rows, size = states.shape
    together, n_turns = turns.shape
    state_at, turns_at, lane_bits = offsets[0], offsets[1], offsets[2]
    top = 0
    while top < n_rows:
        count = together if top + together <= n_rows else n_rows - top
        for r in range(count):
            row = top + r
            for i in range(size):
                states[row, i] = 0
            states[row, 0] = 1
            for k in range(n_turns):
                column = columns[k]
                if top == 0 or (
                    column >= 0 and values[row, column] != values[row - together, column]
                ):
                    angle = scales[k] * (values[row, column] if column >= 0 else 1.0)
                    turns[r, k] = complex(math.cos(angle), math.sin(angle))

        for stage in range(len(stages)):
            first_step, end_step = stages[stage, 0], stages[stage, 1]
            tile_mask, lane_mask, outer_mask = stages[stage, 2], stages[stage, 3], stages[stage, 4]
            bits = 0
            for lane in range(LANES):
                r = bits >> n_qubits if bits >> n_qubits < count else 0  # spare lanes repeat a row
                state_at[lane] = (top + r) * size + (bits & (size - 1))
                turns_at[lane], lane_bits[lane] = r * n_turns, bits
                bits = (bits - lane_mask) & lane_mask  # the next subset of the mask

            slot = 2 * tile
            for step in range(first_step, end_step):
                first, end = steps[step, 0], steps[step, 1]
                if steps[step, 2]:
                    _multiply_factors(scratch, slot, first, end, factors, matrices, turns, turns_at)
                    slot += 4
                    continue
                for term in range(first, end):
                    for lane in range(LANES):
                        r = lane_bits[lane] >> n_qubits
                        z = turns[r if r < count else 0, terms[term, 2]]
                        odd = parity(terms[term, 1] & lane_bits[lane])
                        store_lane(scratch, slot + odd, lane, z)
                        store_lane(scratch, slot + 1 - odd, lane, complex(z.real, -z.imag))
                    slot += 2

            outer = 0
            while True:
                bits = 0
                for i in range(tile):
                    store(scratch, i, gather(states, outer + bits, state_at))
                    bits = (bits - tile_mask) & tile_mask
                slot = 2 * tile
                for step in range(first_step, end_step):
                    first, end, mask = steps[step, 0], steps[step, 1], steps[step, 2]
                    if mask:
                        a, b = load(scratch, slot), load(scratch, slot + 1)
                        c, d = load(scratch, slot + 2), load(scratch, slot + 3)
                        mix(scratch, tile, mask, steps[step, 3], steps[step, 4], (a, b, c, d))
                        slot += 4
                    else:
                        _turn_phases(scratch, tile, slot, first, end, steps[step, 3], terms, outer)
                        slot += 2 * (end - first)
                for i in range(tile):
                    scatter(states, outer + bits, state_at, load(scratch, i))
                    bits = (bits - tile_mask) & tile_mask
                outer = (outer - outer_mask) & outer_mask
                if outer == 0:
                    break
        top += together
