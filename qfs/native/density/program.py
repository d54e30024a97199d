"""Instructions for a density matrix, and the tables in which ``evolution`` reads them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from qfs.backends import Channels
from qfs.circuits import Angle, Circuit
from qfs.circuits.outcomes import bits_of
from qfs.native.density.steps import NoisyStep, Transfer, ZRotation, noisy_steps

MULTIPLY, TURN, OPEN, CLOSE, DRAW, READ = range(6)
_ROUNDING = 1e-15


@dataclass(frozen=True)
class Open:
    """One more qubit, in the state 0."""

    qubits: tuple[int]


@dataclass(frozen=True)
class Close:
    """A qubit leaves, weighed by the observable with these coefficients of I and Z."""

    qubits: tuple[int]
    weights: tuple[float, float] = (1.0, 0.0)


@dataclass(frozen=True)
class Draw(Close):
    """A qubit leaves by being measured. Its bit goes into a column of the output."""

    column: int = 0


@dataclass(frozen=True)
class Read:
    """The means of every string of I and Z on some qubits go into the output, from ``column``."""

    qubits: tuple[int, ...]
    column: int


Instruction = NoisyStep | Open | Close | Read


@dataclass(frozen=True, eq=False)
class DensityProgram:
    """
    Attributes
    ----------
    circuit : Circuit
        Where the angles' slots are in a table.
    angles : tuple of Angle
    steps : ndarray of shape (steps, 8)
        The kind; how many coefficients the open qubits have; a range of ``entries`` or of
        ``read``; an angle's or a column's number; and the qubits' strides, last qubit first and
        padded with 0.
    places : ndarray of shape (entries, 3)
        For each nonzero entry of a matrix its row, its column, and whether it opens its row.
    entries : ndarray
    read : ndarray
        The numbers of the coefficients that are read.
    """

    circuit: Circuit
    angles: tuple[Angle, ...]
    steps: np.ndarray
    places: np.ndarray
    entries: np.ndarray
    read: np.ndarray

    @cached_property
    def largest(self) -> int:
        """The most coefficients that are held at once."""
        return int(self.steps[:, 1].max(initial=1))


def density_program(circuit: Circuit, channels: Channels, adjoint: bool = False) -> DensityProgram:
    """The program that evolves a state, or with ``adjoint`` takes an observable back in time."""
    return program_of(circuit, noisy_steps(circuit, channels, adjoint), range(circuit.n_qubits))


def program_of(
    circuit: Circuit, instructions: Iterable[Instruction], opened: Iterable[int] = ()
) -> DensityProgram:
    """``opened`` are the qubits at the start, the most significant first."""
    digits = list(opened)[::-1]
    angles: dict[Angle, int] = {}
    lines: list[tuple[int, ...]] = []
    places, entries, read = [np.empty((0, 3), dtype=np.int64)], [np.empty(0)], []
    n_entries = 0

    @cache  # light cones share their steps
    def stored(step: Transfer | tuple[float, float]) -> tuple[int, int]:
        nonlocal n_entries
        if isinstance(step, Transfer):
            kept = np.abs(step.matrix) > _ROUNDING
            kept[~kept.any(axis=1), 0] = True  # a row of zeros must still be written
            rows, columns = np.nonzero(kept)
            places.append(np.column_stack([rows, columns, np.diff(rows, prepend=-1)]))
            entries.append(step.matrix[kept])
        else:
            places.append(np.zeros((2, 3), dtype=np.int64))
            entries.append(np.array(step))
        n_entries += len(entries[-1])
        return n_entries - len(entries[-1]), n_entries

    for each in instructions:
        size = 4 ** len(digits)
        if isinstance(each, Open):
            digits += each.qubits
        strides = [4 ** digits.index(q) for q in reversed(each.qubits)]
        match each:
            case Transfer():
                line = MULTIPLY, size, *stored(each), 0
            case ZRotation():
                line = TURN, size, 0, 0, angles.setdefault(each.angle, len(angles))
            case Open():
                line = OPEN, 4 * size, 0, 0, 0
            case Draw():
                line = DRAW, size, 0, 0, each.column
            case Close():
                line = CLOSE, size, *stored(each.weights), 0
            case Read():
                line = READ, size, len(read), len(read) + 2 ** len(strides), each.column
                read += z_strings(strides[::-1]).tolist()
        if isinstance(each, Close):
            digits.remove(*each.qubits)
        lines.append((*line, *strides, 0, 0, 0)[:8])
    return DensityProgram(
        circuit,
        tuple(angles),
        np.array(lines, dtype=np.int64).reshape(-1, 8),
        np.concatenate(places),
        np.concatenate(entries),
        np.array(read, dtype=np.int64),
    )


def z_strings(strides: list[int] | np.ndarray) -> np.ndarray:
    """The numbers of all strings of I and Z on the qubits with these strides, in binary order."""
    return bits_of(np.arange(2 ** len(strides)), len(strides)) @ (3 * np.array(strides, dtype=int))
