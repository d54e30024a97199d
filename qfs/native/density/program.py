"""A noisy circuit's steps as the tables from which whole density matrices are evolved."""

from dataclasses import dataclass

import numpy as np

from qfs.backends import Channels
from qfs.circuits import Angle, Circuit
from qfs.native.density.steps import ZRotation, digits_of, noisy_steps

_ROUNDING = 1e-15


@dataclass(frozen=True, eq=False)
class DensityProgram:
    """Steps in the form that ``evolution`` reads.

    Attributes
    ----------
    circuit : Circuit
        Where the angles' slots are in a table.
    angles : tuple of Angle
    steps : ndarray of shape (steps, 6)
        The angle's number, or -1 for a matrix; the range of the matrix's entries; and the strides
        of its qubits, rising and padded with 0.
    places : ndarray of shape (entries, 3)
        For each nonzero entry the offsets of its row and column, and whether it opens its row.
    entries : ndarray
    """

    circuit: Circuit
    angles: tuple[Angle, ...]
    steps: np.ndarray
    places: np.ndarray
    entries: np.ndarray


def density_program(circuit: Circuit, channels: Channels, adjoint: bool = False) -> DensityProgram:
    """The program that evolves a state, or with ``adjoint`` takes an observable back in time."""
    steps = noisy_steps(circuit, channels, adjoint)
    angles: dict[Angle, int] = {}
    table = np.zeros((len(steps), 6), dtype=np.int64)
    places, entries = [np.empty((0, 3), dtype=np.int64)], [np.empty(0)]
    count = 0
    for line, step in zip(table, steps, strict=True):
        strides = [4 ** (circuit.n_qubits - 1 - q) for q in step.qubits]
        line[3 : 3 + len(strides)] = sorted(strides)
        if isinstance(step, ZRotation):
            line[0] = angles.setdefault(step.angle, len(angles))
            continue
        kept = np.abs(step.matrix) > _ROUNDING
        kept[~kept.any(axis=1), 0] = True  # a row of zeros must still be written
        rows, columns = np.nonzero(kept)
        offsets = digits_of(len(strides)) @ strides
        opens = np.r_[True, rows[1:] != rows[:-1]]
        places.append(np.column_stack([offsets[rows], offsets[columns], opens]))
        entries.append(step.matrix[kept])
        line[:3] = -1, count, count + len(rows)
        count += len(rows)
    return DensityProgram(
        circuit, tuple(angles), table, np.concatenate(places), np.concatenate(entries)
    )
