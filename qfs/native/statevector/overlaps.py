"""Squared overlaps of state vectors, which are prepared in blocks within a memory budget."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from qfs.core.memory import available_memory, require_memory
from qfs.core.progress import track
from qfs.native.statevector.inner_products import fill_overlaps

MEMORY_FOR_STATES = 2**31

Prepare = Callable[[np.ndarray], np.ndarray]


class StateBlock(NamedTuple):
    """Rows whose states are held together: of the left table if they are bras."""

    are_bras: bool
    rows: slice


def states_in_a_block(n_qubits: int) -> int:
    """How many states stay in memory while the others pass by in the rest of the budget."""
    return _staying(_room(n_qubits, 16))


def _room(n_qubits: int, amplitude_bytes: int) -> int:
    budget = min(MEMORY_FOR_STATES, available_memory() // 2)
    return max(2, budget // (amplitude_bytes << n_qubits))


def _staying(room: int) -> int:
    return room - max(1, room // 4)


def state_blocks(
    n_qubits: int, n_left: int, n_right: int | None, amplitude_bytes: int = 16
) -> list[StateBlock]:
    """The blocks to prepare, in order. ``n_right=None`` means the left table again.

    Each state is prepared once if one side fits in the budget, and else kets once for each block
    of bras.
    """
    require_memory(
        4 * 16 << n_qubits, f"Simulating {n_qubits} qubits", "Use fewer features or qubits."
    )

    def cut(are_bras: bool, start: int, stop: int, size: int) -> list[StateBlock]:
        return [StateBlock(are_bras, slice(at, at + size)) for at in range(start, stop, size)]

    n_states = n_left + (n_right or 0)
    # Asking for the free memory takes longer than a small matrix does.
    is_small = 16 * n_states << n_qubits < MEMORY_FOR_STATES >> 5
    room = n_states if is_small else _room(n_qubits, amplitude_bytes)
    staying = n_states if n_states <= room else _staying(room)
    if n_right is not None and n_right <= staying:
        return cut(False, 0, n_right, n_right) + cut(True, 0, n_left, room - n_right)
    blocks, passing = [], max(1, room - min(staying, n_left))
    for bra in cut(True, 0, n_left, staying):
        blocks += [bra, *cut(False, 0 if n_right else bra.rows.stop, n_right or n_left, passing)]
    return blocks


def overlaps_of_blocks(
    blocks: Sequence[StateBlock], states: Iterator[np.ndarray], n_left: int, n_right: int | None
) -> np.ndarray:
    """|<left_i|right_j>|^2, from the states of each of :func:`state_blocks` in turn."""
    matrix, mirror = np.empty((n_left, n_right or n_left)), n_right is None

    def fill(bras: np.ndarray, kets: np.ndarray, rows: slice, columns: slice) -> None:
        mirrored = matrix[columns, rows] if mirror else None
        fill_overlaps(bras, kets, matrix[rows, columns], mirrored, advance)

    all_kets = None if blocks[0].are_bras else next(states)
    with track("Overlaps", matrix.size) as advance:
        for are_bras, rows in blocks[all_kets is not None :]:
            if are_bras:
                bras = np.empty(0)  # the old ones leave memory before the new come
                bras, own_rows = next(states), rows
                if mirror:
                    fill(bras, bras, rows, rows)
                elif all_kets is not None:
                    fill(bras, all_kets, rows, slice(None))
            else:
                fill(bras, next(states), own_rows, rows)
    return matrix


def squared_overlaps(
    n_qubits: int,
    left: tuple[Prepare, np.ndarray],
    right: tuple[Prepare, np.ndarray] | None,
    amplitude_bytes: int = 16,
) -> np.ndarray:
    """A side is a function from rows to states, and its rows. ``right=None`` means ``left``."""
    sizes = len(left[1]), right and len(right[1])
    blocks = state_blocks(n_qubits, *sizes, amplitude_bytes)

    def states(block: StateBlock) -> np.ndarray:
        prepare, table = left if block.are_bras else right or left
        return prepare(table[block.rows])

    return overlaps_of_blocks(blocks, map(states, blocks), *sizes)
