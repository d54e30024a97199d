"""From a lowered neutral circuit to the Braket SDK's, and to its simulator's operations."""

from collections.abc import Sequence
from typing import Any

from braket.circuits import Circuit as BraketCircuit
from braket.circuits import FreeParameter
from braket.default_simulator import gate_operations

from qfs.circuits import Circuit, Op, Slot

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


def slot_names(circuit: Circuit) -> list[str]:
    """One name for each table column. Braket reserves or misreads many that a user might pick."""
    return [f"p{column}" for column in range(circuit.n_columns)]


def to_braket(circuit: Circuit, qubits: Sequence[int] | None = None) -> BraketCircuit:
    """The gates, which must be in ``GATE_SET``, with qubit ``q`` on ``qubits[q]``.

    There is no barrier and no measurement. Braket drops idle qubits unless they are measured.
    """
    qubits = range(circuit.n_qubits) if qubits is None else qubits
    slots = [FreeParameter(name) for name in slot_names(circuit)]
    built = BraketCircuit()
    for op in circuit.gates:
        angles = [slots[circuit.column(a)] if isinstance(a, Slot) else a for a in op.angles]
        getattr(built, METHODS[op.name])(*[qubits[q] for q in op.qubits], *angles)
    return built


def to_operation(op: Op, row: Sequence[float]) -> Any:
    """One gate as the local simulator's own object, for one row of values."""
    angles = [row[a.index] if isinstance(a, Slot) else a for a in op.angles]
    return getattr(gate_operations, _NAMES[op.name][1])(op.qubits, *angles)
