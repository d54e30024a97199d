"""What a batch asks for. Each class states the shape of its result's values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np


@dataclass(frozen=True)
class States:
    """Asks for state vectors, which are complex and have the shape (n_rows, 2**n_qubits).

    Qubit 0 is the most significant bit of an amplitude's index.
    """

    kind: ClassVar[str] = "states"


@dataclass(frozen=True)
class Samples:
    """Asks for the measured bits, as uint8 with the shape (n_rows, shots, len(qubits)).

    Attributes
    ----------
    qubits : tuple of int
        The qubits to measure, in the order of the bits.
    """

    kind: ClassVar[str] = "samples"
    qubits: tuple[int, ...]


@dataclass(frozen=True)
class Probabilities:
    """Asks for the probabilities of outcomes, with the shape (n_rows, n_outcomes).

    Attributes
    ----------
    qubits : tuple of int
        The qubits to measure.
    outcomes : tuple of tuples of int, or None
        Each is a tuple of bits in the order of ``qubits``. None means all of them, with the first
        of ``qubits`` the most significant bit.
    """

    kind: ClassVar[str] = "probabilities"
    qubits: tuple[int, ...]
    outcomes: tuple[tuple[int, ...], ...] | None = None

    @classmethod
    def of_zeros(cls, qubits: Sequence[int]) -> "Probabilities":
        """Asks for the chance that all these qubits give 0."""
        return cls(tuple(qubits), ((0,) * len(qubits),))


@dataclass(frozen=True)
class Expectations:
    """Asks for the means of Pauli strings, with the shape (n_rows, n_strings).

    Attributes
    ----------
    paulis : tuple of str
        Strings such as "XIZ", with one letter for each qubit. The first is qubit 0's.
    """

    kind: ClassVar[str] = "expectations"
    paulis: tuple[str, ...]


def _as_tuples(weights: np.ndarray) -> tuple[tuple[tuple[float, float], ...], ...]:
    """Local terms on a wide circuit ignore most qubits, and those all share one tuple."""
    weights = np.asarray(weights, dtype=float)
    terms = [[(1.0, 1.0)] * weights.shape[1] for _ in weights]
    matters = (weights != 1).any(axis=-1)
    for (k, q), (w0, w1) in zip(
        np.argwhere(matters).tolist(), weights[matters].tolist(), strict=True
    ):
        terms[k][q] = w0, w1
    return tuple(map(tuple, terms))


@dataclass(frozen=True)
class _BitWeights:
    """For each term and measured qubit, the weights of a 0 and of a 1."""

    qubits: tuple[int, ...]
    weights: tuple[tuple[tuple[float, float], ...], ...]

    @property
    def array(self) -> np.ndarray:
        """The weights, with shape (terms, qubits, 2)."""
        return np.array(self.weights, dtype=float).reshape(len(self.weights), len(self.qubits), 2)

    def with_weights(self, weights: np.ndarray) -> Self:
        return replace(self, weights=_as_tuples(weights))


@dataclass(frozen=True)
class Weighted(_BitWeights):
    """Means of products of one weight for each measured bit: (rows, terms).

    Term ``k`` is the mean over shots of the product over ``j`` of ``weights[k][j][bit j]``.
    The weights (1, 0) ask for a zero, (1, -1) for Z and (1, 1) ignore the qubit. Applying or
    undoing readout error only changes weights, so no step needs all 2**n outcomes.

    Attributes
    ----------
    qubits : tuple of int
        The qubits to measure.
    weights : nested tuples of shape (n_terms, len(qubits), 2)
        The weights of a 0 and of a 1.
    """

    kind: ClassVar[str] = "weighted"

    @classmethod
    def of(cls, qubits: Sequence[int], weights: np.ndarray) -> "Weighted":
        """The measurement for an array of weights, with the shape (n_terms, len(qubits), 2)."""
        return cls(tuple(qubits), _as_tuples(weights))


@dataclass(frozen=True)
class Tally(_BitWeights):
    """The chance of at most d ones, for each d of ``limits``: (rows, terms * limits).

    In term ``k``, bit ``j`` counts as a zero with the chance ``weights[k][j][bit j]``, so (1, 0)
    counts it as it was read. At d = 0 a term is that of ``Weighted``, and readout error changes
    its weights in the same way. Each value is a mean over shots, with a variance of its own.

    Attributes
    ----------
    qubits : tuple of int
        The qubits to measure.
    weights : nested tuples of shape (n_terms, len(qubits), 2)
        The chances that a 0 and that a 1 count as a zero.
    limits : tuple of int
        The values of d.
    """

    kind: ClassVar[str] = "tally"
    limits: tuple[int, ...]

    @classmethod
    def of_ones(cls, qubits: Sequence[int], limits: Sequence[int] | None = None) -> "Tally":
        """Of the bits as they are read. By default every limit from 0 to ``len(qubits)``."""
        limits = range(len(qubits) + 1) if limits is None else limits
        return cls(tuple(qubits), (((1.0, 0.0),) * len(qubits),), tuple(limits))


Measurement = States | Samples | Probabilities | Expectations | Weighted | Tally


def n_values(measurement: Measurement, n_qubits: int) -> int:
    """The length of the last axis of the result."""
    match measurement:
        case States():
            return 2**n_qubits
        case Samples(qubits):
            return len(qubits)
        case Probabilities(qubits, outcomes):
            return 2 ** len(qubits) if outcomes is None else len(outcomes)
        case Expectations(paulis):
            return len(paulis)
        case Tally(_, weights, limits):
            return len(weights) * len(limits)
    return len(measurement.weights)


def moved(measurement: Measurement, positions: Sequence[int], n_qubits: int) -> Measurement:
    """The same measurement once qubit ``q`` sits at ``positions[q]`` of ``n_qubits``."""
    if isinstance(measurement, States):
        return measurement
    if isinstance(measurement, Expectations):
        letters = [dict(zip(positions, pauli, strict=True)) for pauli in measurement.paulis]
        return Expectations(
            tuple("".join(at.get(q, "I") for q in range(n_qubits)) for at in letters)
        )
    return replace(measurement, qubits=tuple(positions[q] for q in measurement.qubits))
