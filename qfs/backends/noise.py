"""The noise mapping of a backend's settings, and noise in a form that any simulator can apply."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache, reduce
from itertools import product
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, field_validator, model_validator

from qfs.circuits import ALL_GATES, Circuit, Op
from qfs.circuits.gates import PAULIS
from qfs.core.component import Settings
from qfs.core.errors import InputError


def _no_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise InputError(f"Expected a strength, such as 0.01, not {value}.")
    return value


Number = Annotated[float, BeforeValidator(_no_switch)]
Probability = Annotated[float, Field(ge=0, le=1), BeforeValidator(_no_switch)]


@dataclass(frozen=True, eq=False)
class Channels:
    """The noise on one compiled circuit.

    Attributes
    ----------
    gates : mapping
        For each gate's ``(name, qubits)``, the channel that follows it, as a Pauli transfer matrix:
        entry (P, Q) is Tr[P channel(Q)] / 2**len(qubits). Paulis count I, X, Y, Z, with the first
        qubit the most significant digit.
    readout : ndarray of shape (n_qubits, 2)
        For each qubit, P(1 given 0) and P(0 given 1).
    idle : mapping, optional
        For a position in ``circuit.ops``, the qubits that wait just before that op, each with its
        4 x 4 channel. The position ``len(circuit.ops)`` is just before the readout.
    """

    gates: Mapping[tuple[str, tuple[int, ...]], np.ndarray]
    readout: np.ndarray
    idle: Mapping[int, Mapping[int, np.ndarray]] = field(default_factory=dict)

    def in_order(self, circuit: Circuit) -> Iterator[tuple[Op, np.ndarray]]:
        """Each gate with the channel that follows it. A wait is an "id" gate with its own."""
        for position, op in enumerate((*circuit.ops, Op("barrier"))):
            if position in self.idle:
                yield from ((Op("id", (q,)), each) for q, each in self.idle[position].items())
            if op.qubits:
                yield op, self.gates[op.name, op.qubits]


class NoiseModel(Settings):
    """Gate and readout noise that means the same on every simulator.

    Circuits are rewritten into one-qubit gates, cx and cz. Every one of those is followed by
    depolarizing noise on its qubits, then amplitude damping and phase damping on each of them.
    A backend's ``noise`` also takes a mapping with these keys.

    Parameters
    ----------
    depolarizing_1q, depolarizing_2q : float, default=0.0
        The weight of the fully mixed state on the qubits of a one-qubit and a two-qubit gate.
    amplitude_damping : float, default=0.0
        The chance that 1 decays to 0.
    phase_damping : float, default=0.0
        Multiplies the off-diagonal entries by sqrt(1 - phase_damping).
    readout : (float, float), default=(0.0, 0.0)
        P(1 given 0) and P(0 given 1), for every qubit.

    Examples
    --------
    >>> import qfs
    >>> backend = {"noise": qfs.NoiseModel(readout=(0.1, 0.2))}
    >>> qfs.FidelityKernel(qfs.AngleFeatureMap())([[0.0, 0.0]], [[0.0, 0.0]], backend).round(6)
    array([[0.81]])
    """

    depolarizing_1q: Probability = 0.0
    depolarizing_2q: Probability = 0.0
    amplitude_damping: Probability = 0.0
    phase_damping: Probability = 0.0
    readout: tuple[Probability, Probability] = (0.0, 0.0)

    @model_validator(mode="before")
    @classmethod
    def _has_no_coherent_error(cls, value: Any) -> Any:
        if isinstance(value, Mapping) and (keys := value.keys() & {"detuning", "over_rotation"}):
            raise InputError(
                f"`{min(keys)}` belongs to a device. Name one beside it, as in "
                f"{{device: 'profile:ibm_heron', {min(keys)}: ...}}."
            )
        return value

    @field_validator("readout", mode="before")
    @classmethod
    def _check_two_errors(cls, value: Any) -> Any:
        if np.array(value, dtype=object).shape != (2,):
            raise InputError(
                "Expected two numbers for all qubits, [P(1 given 0), P(0 given 1)], such as "
                f"[0.02, 0.05], not {value!r}."
            )
        return value

    def depolarizing(self, n_qubits: int) -> float:
        """The weight of the fully mixed state after a gate on so many qubits."""
        return self.depolarizing_1q if n_qubits == 1 else self.depolarizing_2q

    def pauli_error(self, n_qubits: int) -> float:
        """The same depolarizing noise, as the chance of some Pauli other than the identity."""
        return self.depolarizing(n_qubits) * (1 - 0.25**n_qubits)

    def channels(self, circuit: Circuit) -> Channels:
        """The noise on a circuit of one-qubit gates, cx and cz, as a simulator applies it."""
        excited = 1 - self.amplitude_damping
        decay = damping(excited, np.sqrt(excited * (1 - self.phase_damping)))
        after = {}
        for n in (1, 2):
            kept = np.r_[1.0, np.full(4**n - 1, 1 - self.depolarizing(n))]
            after[n] = reduce(np.kron, [decay] * n) * kept
        return Channels(
            {(op.name, op.qubits): after[len(op.qubits)] for op in circuit.gates},
            np.tile(self.readout, (circuit.n_qubits, 1)),
        )


def damping(excited: float, coherent: float) -> np.ndarray:
    """The transfer matrix that keeps so much of a qubit's state 1, and of its coherences."""
    matrix = np.diag([1, coherent, coherent, excited])
    matrix[3, 0] = 1 - excited
    return matrix


@lru_cache(maxsize=1024)
def transfer_matrix(name: str, angles: tuple[float, ...]) -> np.ndarray:
    """The Pauli transfer matrix of an ideal gate."""
    return transfer_matrix_of(ALL_GATES[name].matrix(*angles))


def transfer_matrix_of(unitary: np.ndarray) -> np.ndarray:
    paulis = _pauli_strings(len(unitary).bit_length() - 1)
    images = unitary @ paulis @ unitary.conj().T
    return np.einsum("pab,qba->pq", paulis, images).real / len(unitary)


@cache
def _pauli_strings(n_qubits: int) -> np.ndarray:
    return np.array([reduce(np.kron, each) for each in product(PAULIS.values(), repeat=n_qubits)])


def confusion_matrices(errors: np.ndarray) -> np.ndarray:
    """From (qubits, 2) readout errors to (qubits, 2, 2): P(read the column, given the row)."""
    e0, e1 = np.transpose(errors)
    return np.array([[1 - e0, e0], [e1, 1 - e1]]).transpose(2, 0, 1)


def per_qubit(table: np.ndarray, matrices: Iterable[np.ndarray]) -> np.ndarray:
    """(rows, 2**qubits) times the Kronecker product of one 2 x 2 matrix for each qubit."""
    rows, size = table.shape
    for position, matrix in enumerate(matrices):
        halves = table.reshape(rows << position, 2, size >> (position + 1))
        table = halves[:, :1] * matrix[0, :, None] + halves[:, 1:] * matrix[1, :, None]
    return table.reshape(rows, size)


def misread(distribution: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """The (rows, 2**qubits) distribution of what is read, given that of the true bits."""
    return per_qubit(distribution, confusion_matrices(errors))
