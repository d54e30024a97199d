"""Exact fidelities from N states and one matrix product, on any backend that gives states."""

import numpy as np

from qfs.circuits import Batch, Circuit, States
from qfs.execution import Executor


def fidelities_from_states(
    circuit: Circuit, left: np.ndarray, right: np.ndarray | None, executor: Executor
) -> np.ndarray:
    """The matrix between two tables of the circuit's values. ``right=None`` means ``left``."""
    from qfs.native.overlaps import squared_overlaps  # numba takes a while to import

    def states(values: np.ndarray) -> np.ndarray:
        return executor.run([Batch(circuit, values, States())])[0].values

    others = None if right is None else (states, right)
    matrix = squared_overlaps(circuit.n_qubits, (states, left), others)
    if right is None:
        np.fill_diagonal(matrix, 1.0)
    return matrix
