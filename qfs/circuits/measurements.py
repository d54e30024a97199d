"""What a batch asks for. Each class states the shape of its result's values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np


@dataclass(frozen=True)
class States:
    """State vectors: complex, (rows, 2**n_qubits), qubit 0 the most significant bit."""

    kind: ClassVar[str] = "states"


@dataclass(frozen=True)
class Samples:
    """Measured bits: uint8, (rows, shots, len(qubits)), in the order of ``qubits``."""

    kind: ClassVar[str] = "samples"
    qubits: tuple[int, ...]


@dataclass(frozen=True)
class Probabilities:
    """One value for each outcome, a tuple of bits in the order of ``qubits``: (rows, outcomes).

    ``outcomes=None`` means all of them, with the first of ``qubits`` the most significant bit.
    """

    kind: ClassVar[str] = "probabilities"
    qubits: tuple[int, ...]
    outcomes: tuple[tuple[int, ...], ...] | None = None

    @classmethod
    def of_zeros(cls, qubits: Sequence[int]) -> "Probabilities":
        return cls(tuple(qubits), ((0,) * len(qubits),))


@dataclass(frozen=True)
class Expectations:
    """Means of Pauli strings such as ``"XIZ"``, one letter for each qubit: (rows, strings)."""

    kind: ClassVar[str] = "expectations"
    paulis: tuple[str, ...]


@dataclass(frozen=True)
class Weighted:
    """Means of products of one weight for each measured bit: (rows, terms).

    Term ``k`` is the mean over shots of the product over ``j`` of ``weights[k][j][bit j]``.
    The weights (1, 0) ask for a zero, (1, -1) for Z and (1, 1) ignore the qubit. Applying or
    undoing readout error only changes weights, so no step needs all 2**n outcomes.
    """

    kind: ClassVar[str] = "weighted"
    qubits: tuple[int, ...]
    weights: tuple[tuple[tuple[float, float], ...], ...]

    @classmethod
    def of(cls, qubits: Sequence[int], weights: np.ndarray) -> "Weighted":
        terms = np.asarray(weights, dtype=float).tolist()
        return cls(tuple(qubits), tuple(tuple((w0, w1) for w0, w1 in term) for term in terms))

    @property
    def array(self) -> np.ndarray:
        """The weights, with shape (terms, qubits, 2)."""
        return np.array(self.weights, dtype=float).reshape(len(self.weights), len(self.qubits), 2)


Measurement = States | Samples | Probabilities | Expectations | Weighted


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
