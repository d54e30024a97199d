"""From a lowered neutral circuit to PennyLane's operations."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pennylane as qml

from qfs.backends.simulators import operations_for
from qfs.circuits import Circuit, Op, Slot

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


def to_operation(op: Op, values: np.ndarray) -> Any:
    """One gate for one row of values, or broadcast over a table's rows."""
    angles: list[Any] = [values.T[a.index] if isinstance(a, Slot) else a for a in op.angles]
    if len(angles) > 1:  # PennyLane broadcasts a gate's angles only if all have one shape
        angles = list(np.broadcast_arrays(*angles))
    return OPERATIONS[op.name](*angles, wires=op.qubits)


def to_operations(circuit: Circuit, values: np.ndarray) -> list[Any]:
    """The gates on the wires 0 to n - 1, without barriers. See :func:`to_operation`."""
    return operations_for(circuit, to_operation)(values)
