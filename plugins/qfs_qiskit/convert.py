"""From a lowered neutral circuit to Qiskit's."""

from collections.abc import Sequence

from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector

from qfs.circuits import Circuit, Slot


def to_qiskit(
    circuit: Circuit, qubits: Sequence[int] | None = None, width: int | None = None
) -> tuple[QuantumCircuit, ParameterVector]:
    """The circuit, with barriers and no measurement, and the parameter for each table column.

    Qubit ``q`` becomes ``qubits[q]`` of ``width``; by default both stay as they are.
    """
    qubits = range(circuit.n_qubits) if qubits is None else qubits
    slots = ParameterVector("p", circuit.n_columns)
    built = QuantumCircuit(width or circuit.n_qubits)
    for op in circuit.ops:
        angles = [slots[circuit.column(a)] if isinstance(a, Slot) else a for a in op.angles]
        # The core's gate names are Qiskit's.
        targets = [qubits[q] for q in op.qubits] or qubits
        getattr(built, op.name)(*angles, *targets)
    return built, slots
