"""Exact fidelities from N states and one matrix product, on any backend that gives states."""

from collections.abc import Iterator

import numpy as np

from qfs.circuits import Batch, Circuit, Result, States
from qfs.execution import Work


def fidelities_from_states(
    circuit: Circuit, left: np.ndarray, right: np.ndarray | None
) -> Work[Result]:
    """The matrix between two tables of the circuit's values. ``right=None`` means ``left``."""
    from qfs.native.statevector.overlaps import (  # numba is slow to import
        overlaps_of_blocks,
        state_blocks,
    )

    sizes = len(left), None if right is None else len(right)
    blocks = state_blocks(circuit.n_qubits, *sizes)
    tables = [(left if are_bras or right is None else right)[rows] for are_bras, rows in blocks]

    def finish(answers: Iterator[list[Result]]) -> Result:
        matrix = overlaps_of_blocks(blocks, map(_states, answers), *sizes)
        if right is None:
            np.fill_diagonal(matrix, 1.0)
        return Result(matrix)

    return Work([[Batch(circuit, table, States())] for table in tables], finish)


def _states(results: list[Result]) -> np.ndarray:
    return results[0].values
