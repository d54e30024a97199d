"""A noisy circuit as a short list of real linear maps on the Pauli coefficients of an operator.

Fixed gates and their channels are multiplied together. What depends on the row is only ever a
rotation about Z, which turns a qubit's X and Y coefficients into each other.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from qfs.backends import Channels
from qfs.backends.noise import transfer_matrix
from qfs.circuits import GATES, Angle, Circuit, Expression, Op
from qfs.circuits.translation import translate_ops

_FIXED_OR_RZ = frozenset(name for name, gate in GATES.items() if not gate.n_angles) | {"rz"}


@dataclass(frozen=True, eq=False)
class Transfer:
    """A Pauli transfer matrix on some qubits, the same for every row."""

    qubits: tuple[int, ...]
    matrix: np.ndarray

    def widened(self, qubits: tuple[int, ...]) -> np.ndarray:
        """The matrix on ``qubits``, which include its own."""
        if qubits == self.qubits:
            return self.matrix
        picks, same = _embedding(tuple(map(qubits.index, self.qubits)), len(qubits))
        return self.matrix[picks[:, None], picks] * same


@dataclass(frozen=True)
class ZRotation:
    """An rz gate whose angle depends on the row."""

    qubits: tuple[int, ...]
    angle: Angle


NoisyStep = Transfer | ZRotation


def noisy_steps(circuit: Circuit, channels: Channels, adjoint: bool = False) -> list[NoisyStep]:
    """The steps that evolve a state, or with ``adjoint`` take an observable back in time."""
    steps = _fused(_with_runs_joined(_steps(circuit, channels)))
    return [_adjoint(step) for step in reversed(steps)] if adjoint else steps


def _adjoint(step: NoisyStep) -> NoisyStep:
    if isinstance(step, ZRotation):
        return ZRotation(step.qubits, -step.angle)
    return Transfer(step.qubits, step.matrix.T)


def _steps(circuit: Circuit, channels: Channels) -> Iterator[NoisyStep]:
    steps_of = cache(lambda op: list(_steps_of(op, channels.gates[op.name, op.qubits])))
    for op, channel in channels.in_order(circuit):
        yield from [Transfer(op.qubits, channel)] if op.name == "id" else steps_of(op)


def _steps_of(op: Op, channel: np.ndarray) -> Iterator[NoisyStep]:
    if not any(isinstance(angle, Expression) for angle in op.angles):
        yield Transfer(op.qubits, channel @ transfer_matrix(op.name, op.angles))
        return
    for name, qubits, angles in translate_ops([op], _FIXED_OR_RZ):
        if angles and isinstance(angles[0], Expression):
            yield ZRotation(qubits, angles[0])
        else:
            yield Transfer(qubits, transfer_matrix(name, angles))
    if not np.array_equal(channel, np.eye(len(channel))):
        yield Transfer(op.qubits, channel)


def _with_runs_joined(steps: Iterator[NoisyStep]) -> Iterator[NoisyStep]:
    """Matrices on one qubit are multiplied while they are still small."""
    runs: dict[int, np.ndarray] = {}
    for step in steps:
        if isinstance(step, Transfer) and len(step.qubits) == 1:
            (q,) = step.qubits
            runs[q] = step.matrix.dot(runs[q]) if q in runs else step.matrix
            continue
        yield from (Transfer((q,), runs.pop(q)) for q in step.qubits if q in runs)
        yield step
    yield from (Transfer((q,), matrix) for q, matrix in runs.items())


def _fused(steps: Iterator[NoisyStep]) -> list[NoisyStep]:
    """Each matrix joins the step before it where that covers it, or takes in narrower ones."""
    fused: dict[int, NoisyStep] = {}
    latest: dict[int, int] = {}  # for each qubit, the last step on it
    for number, step in enumerate(steps):
        if isinstance(step, Transfer):
            before = {latest.get(q, -1) for q in step.qubits}
            if len(before) == 1 and isinstance(host := fused.get(at := min(before)), Transfer):
                fused[at] = Transfer(host.qubits, step.widened(host.qubits) @ host.matrix)
                continue
            for at in before:
                if isinstance(guest := fused.get(at), Transfer) and len(guest.qubits) == 1:
                    step = Transfer(step.qubits, step.matrix @ guest.widened(step.qubits))
                    del fused[at]
        fused[number] = step
        latest.update(dict.fromkeys(step.qubits, number))
    return list(fused.values())


@cache
def digits_of(n_qubits: int) -> np.ndarray:
    """For each Pauli string, the letter on each qubit as a number."""
    return np.array(list(product(range(4), repeat=n_qubits)))


@cache
def _embedding(positions: tuple[int, ...], n_qubits: int) -> tuple[np.ndarray, np.ndarray]:
    """Each string's part at ``positions``, and which two strings agree everywhere else."""
    digits = digits_of(n_qubits)
    picks = np.ravel_multi_index(tuple(digits[:, positions].T), (4,) * len(positions))
    others = np.delete(digits, positions, axis=1)
    return picks, (others[:, None] == others).all(axis=2)
