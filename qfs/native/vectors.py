"""State vectors for whole tables of values, in bounded memory."""

from collections.abc import Callable

import numpy as np

from qfs.circuits import Circuit
from qfs.core.memory import require_memory
from qfs.native.evolution import evolve
from qfs.native.program import Program, program_of
from qfs.native.threads import for_slices

_BYTES_FOR_A_SLICE = 2**22


def state_vectors(circuit: Circuit, values: np.ndarray) -> np.ndarray:
    """One state for each row. The circuit must be lowered."""
    n = circuit.n_qubits
    require_memory(16 * len(values) << n, f"Simulating {n} qubits", "Use fewer features or qubits.")
    program, states = program_of(circuit), np.empty((len(values), 1 << n), dtype=complex)
    for_slices(
        lambda rows: evolve(program, values[rows], states[rows]),
        len(values),
        program.work * len(values),
        unit=program.rows_together,
    )
    return states


def reduced_states(
    program: Program, values: np.ndarray, reduce: Callable[[np.ndarray, slice], np.ndarray]
) -> np.ndarray:
    """``reduce(states, rows)`` for slices of the rows, joined. Few states exist at a time."""
    parts: dict[int, np.ndarray] = {}

    def task(rows: slice) -> None:
        states = np.empty((rows.stop - rows.start, 1 << program.n_qubits), dtype=complex)
        evolve(program, values[rows], states)
        parts[rows.start] = reduce(states, rows)

    most = max(1, _BYTES_FOR_A_SLICE >> (program.n_qubits + 4))
    for_slices(task, len(values), program.work * len(values), most, program.rows_together)
    return np.concatenate([parts[start] for start in sorted(parts)])
