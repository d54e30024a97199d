"""Exact fidelities from N states and one matrix product, within a memory budget."""

import numpy as np

from qfs.circuits import Batch, Circuit, States
from qfs.core.memory import available_memory, require_memory
from qfs.core.progress import track
from qfs.execution import Executor

MEMORY_FOR_STATES = 2**31


def fidelities_from_states(
    circuit: Circuit, left: np.ndarray, right: np.ndarray | None, executor: Executor
) -> np.ndarray:
    """Each state is prepared once if all fit in the budget; else once for each block of rows."""
    from qfs.native.overlaps import squared_overlaps

    state_bytes = 16 * 2**circuit.n_qubits
    require_memory(
        4 * state_bytes, f"Simulating {circuit.n_qubits} qubits", "Use fewer features or qubits."
    )
    # Two blocks are held at once, and joining a block from its jobs briefly doubles it.
    block = max(1, min(MEMORY_FOR_STATES, available_memory() // 2) // (3 * state_bytes))

    def states(values: np.ndarray, start: int) -> np.ndarray:
        return executor.run([Batch(circuit, values[start : start + block], States())])[0].values

    columns = left if right is None else right
    matrix = np.empty((len(left), len(columns)))
    whole = states(columns, 0) if right is not None and len(columns) <= block else None
    with track("Overlaps", len(left)) as advance:
        for i in range(0, len(left), block):
            bra, rows = states(left, i), slice(i, i + block)
            if right is None:
                squared_overlaps(bra, None, matrix[rows, rows])
            for j in range(i + block if right is None else 0, len(columns), block):
                tile = matrix[rows, j : j + block]
                squared_overlaps(bra, states(columns, j) if whole is None else whole, tile)
                if right is None:
                    matrix[j : j + block, rows] = tile.T
            advance(len(bra))
    if right is None:
        np.fill_diagonal(matrix, 1.0)
    return matrix
