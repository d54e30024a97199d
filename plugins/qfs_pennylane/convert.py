"""From a lowered neutral circuit to PennyLane's operations."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import product
from typing import Any

import numpy as np
import pennylane as qml

from qfs.circuits import Op
from qfs.circuits.gates import PAULIS

OPERATIONS: dict[str, Callable[..., Any]] = {
    "id": qml.Identity,
    "h": qml.Hadamard,
    "x": qml.PauliX,
    "y": qml.PauliY,
    "z": qml.PauliZ,
    "s": qml.S,
    "sdg": lambda wires: qml.adjoint(qml.S(wires)),
    "t": qml.T,
    "tdg": lambda wires: qml.adjoint(qml.T(wires)),
    "sx": qml.SX,
    "sxdg": lambda wires: qml.adjoint(qml.SX(wires)),
    "rx": qml.RX,
    "ry": qml.RY,
    "rz": qml.RZ,
    "p": qml.PhaseShift,
    "u": qml.U3,
    "cx": qml.CNOT,
    "cy": qml.CY,
    "cz": qml.CZ,
    "cp": qml.ControlledPhaseShift,
    "crx": qml.CRX,
    "cry": qml.CRY,
    "crz": qml.CRZ,
    "rxx": qml.IsingXX,
    "ryy": qml.IsingYY,
    "rzz": qml.IsingZZ,
    "swap": qml.SWAP,
    "iswap": qml.ISWAP,
    "ecr": qml.ECR,
    "ccx": qml.Toffoli,
    "cswap": qml.CSWAP,
}

_PAULI_PAIRS = [np.kron(first, second) for first, second in product(PAULIS.values(), repeat=2)]


def _pauli_error(probability: float, wires: tuple[int, ...]) -> Any:
    if len(wires) == 1:
        return qml.DepolarizingChannel(probability, wires=wires)
    # PennyLane has no two-qubit depolarizing channel.
    sizes = np.sqrt([1 - probability, *[probability / 15] * 15])
    return qml.QubitChannel(list(sizes[:, None, None] * _PAULI_PAIRS), wires=wires)


_WITH_CHANNELS: dict[str, Callable[..., Any]] = OPERATIONS | {
    "pauli_error": _pauli_error,
    "amplitude_damping": qml.AmplitudeDamping,
    "phase_damping": qml.PhaseDamping,
}


def to_operation(op: Op, columns: np.ndarray) -> Any:
    """A gate or channel for one row of values, or broadcast over a table's columns."""
    angles = op.angles_for(columns)
    if len(angles) > 1:  # PennyLane broadcasts a gate's angles only if all have one shape
        angles = list(np.broadcast_arrays(*angles))
    return _WITH_CHANNELS[op.name](*angles, wires=op.qubits)


@contextmanager
def unrecorded() -> Iterator[None]:
    """Wait until no other thread records, keep them waiting, and pause this thread's own tape.

    PennyLane has one recorder for all threads, and qfs's operations belong on nobody's tape.
    """
    manager, held_by_every_tape = qml.QueuingManager, qml.queuing.AnnotatedQueue._lock
    with held_by_every_tape, manager.stop_recording() if manager.recording() else nullcontext():
        yield
