"""The core's gates as the Braket SDK names them, and as its simulator's operations."""

from collections.abc import Sequence
from typing import Any

from braket.default_simulator import gate_operations, noise_operations

from qfs.circuits import Op

# For each gate that Braket has: the method of its Circuit, and the class in its simulator.
_NAMES = {
    "id": ("i", "Identity"),
    "h": ("h", "Hadamard"),
    "x": ("x", "PauliX"),
    "y": ("y", "PauliY"),
    "z": ("z", "PauliZ"),
    "s": ("s", "S"),
    "sdg": ("si", "Si"),
    "t": ("t", "T"),
    "tdg": ("ti", "Ti"),
    "sx": ("v", "V"),
    "sxdg": ("vi", "Vi"),
    "rx": ("rx", "RotX"),
    "ry": ("ry", "RotY"),
    "rz": ("rz", "RotZ"),
    "p": ("phaseshift", "PhaseShift"),
    "cx": ("cnot", "CX"),
    "cy": ("cy", "CY"),
    "cz": ("cz", "CZ"),
    "cp": ("cphaseshift", "CPhaseShift"),
    "rxx": ("xx", "XX"),
    "ryy": ("yy", "YY"),
    "rzz": ("zz", "ZZ"),
    "swap": ("swap", "Swap"),
    "iswap": ("iswap", "ISwap"),
    "ecr": ("ecr", "ECR"),
    "ccx": ("ccnot", "CCNot"),
    "cswap": ("cswap", "CSwap"),
}
METHODS = {name: method for name, (method, _) in _NAMES.items()}
GATE_SET = frozenset(_NAMES)

_OPERATIONS = {
    **{name: getattr(gate_operations, cls) for name, (_, cls) in _NAMES.items()},
    "pauli_error": noise_operations.Depolarizing,
    "amplitude_damping": noise_operations.AmplitudeDamping,
    "phase_damping": noise_operations.PhaseDamping,
}


def to_operation(op: Op, row: Sequence[float]) -> Any:
    """A gate or channel as the local simulator's own object, for one row of values."""
    if op.name == "pauli_error" and len(op.qubits) == 2:
        return noise_operations.TwoQubitDepolarizing(op.qubits, *op.angles)
    return _OPERATIONS[op.name](op.qubits, *op.angles_for(row))
