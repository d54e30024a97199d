"""Instructions for a density matrix, and the tables in which ``evolution`` reads them."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from qfs.circuits import Angle, Circuit
from qfs.circuits.outcomes import bits_of
from qfs.native.density.steps import NoisyStep, Transfer, ZRotation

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
    """A qubit leaves by being measured. Its bit is the output named by its ``qubits``."""


@dataclass(frozen=True)
class Read:
    """The coefficients with I or Z on ``qubits``, any letter on ``whole``, and I elsewhere."""

    qubits: tuple[int, ...]
    whole: tuple[int, ...] = ()
    name: Hashable = ()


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
        For each column of the output, its coefficient. A program that draws bits reads none.
    outputs : dict
        For the name of each thing that is read or drawn, its columns.
    """

    circuit: Circuit
    angles: tuple[Angle, ...]
    steps: np.ndarray
    places: np.ndarray
    entries: np.ndarray
    read: np.ndarray
    outputs: dict[Hashable, slice]

    @cached_property
    def largest(self) -> int:
        """The most coefficients that are held at once."""
        return int(self.steps[:, 1].max(initial=1))


def tabulated(
    circuit: Circuit, instructions: Iterable[Instruction], opened: Iterable[int] = ()
) -> DensityProgram:
    """``opened`` are the qubits at the start, the most significant first."""
    digits = list(opened)[::-1]
    angles: dict[Angle, int] = {}
    lines: list[tuple[int, ...]] = []
    places, entries = [np.empty((0, 3), dtype=np.int64)], [np.empty(0)]
    read = [np.empty(0, dtype=np.int64)]
    outputs: dict[Hashable, slice] = {}
    n_entries = n_columns = 0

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
                line = DRAW, size, 0, 0, n_columns
                outputs[each.qubits] = slice(n_columns, n_columns := n_columns + 1)
            case Close():
                line = CLOSE, size, *stored(each.weights), 0
            case Read():
                strings = z_strings(strides[::-1])
                for q in each.whole:
                    strings = np.add.outer(strings, np.arange(4) * 4 ** digits.index(q)).ravel()
                read.append(strings)
                line = READ, size, n_columns, n_columns + len(strings), 0
                outputs[each.name] = slice(n_columns, n_columns := n_columns + len(strings))
        if isinstance(each, Close):
            digits.remove(*each.qubits)
        lines.append((*line, *strides, 0, 0, 0)[:8])
    return DensityProgram(
        circuit,
        tuple(angles),
        np.array(lines, dtype=np.int64).reshape(-1, 8),
        np.concatenate(places),
        np.concatenate(entries),
        np.concatenate(read),
        outputs,
    )


def z_strings(strides: list[int] | np.ndarray) -> np.ndarray:
    """The numbers of all strings of I and Z on the qubits with these strides, in binary order."""
    return bits_of(np.arange(2 ** len(strides)), len(strides)) @ (3 * np.array(strides, dtype=int))
