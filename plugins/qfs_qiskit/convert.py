"""From a lowered neutral circuit to Qiskit's."""

from collections.abc import Mapping, Sequence

from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import IGate, U1Gate, U3Gate

from qfs.backends.schedule import DELAY
from qfs.circuits import Circuit, Op, Slot

_WITHOUT_A_METHOD = {"u1": U1Gate, "u3": U3Gate}


def noise_label(op: Op) -> str:
    """The name by which Aer finds an op's noise. That of a delay depends on its length."""
    return f"{DELAY} {op.angles[0]:.12g}" if op.name == DELAY else op.name


def to_qiskit(
    circuit: Circuit,
    qubits: Sequence[int] | None = None,
    width: int | None = None,
    names: Mapping[str, str] | None = None,
) -> tuple[QuantumCircuit, ParameterVector]:
    """The circuit, with barriers and no measurement, and the parameter for each table column.

    Qubit ``q`` becomes ``qubits[q]`` of ``width``; by default both stay as they are. The core's
    gate names are Qiskit's, but for those in ``names``.
    """
    qubits = range(circuit.n_qubits) if qubits is None else qubits
    slots = ParameterVector("p", circuit.n_columns)
    built = QuantumCircuit(width or circuit.n_qubits)
    for op in circuit.ops:
        angles = [slots[circuit.column(a)] if isinstance(a, Slot) else a for a in op.angles]
        targets = [qubits[q] for q in op.qubits] or qubits
        name = names.get(op.name, op.name) if names else op.name
        if name == DELAY:
            built.append(IGate(label=noise_label(op)), targets)
        elif name in _WITHOUT_A_METHOD:
            built.append(_WITHOUT_A_METHOD[name](*angles), targets)
        else:
            getattr(built, name)(*angles, *targets)
    return built, slots


def on_chip(
    circuit: Circuit,
    n_physical: int,
    measured: Sequence[int],
    names: Mapping[str, str] | None = None,
) -> tuple[QuantumCircuit, ParameterVector]:
    """A compiled, lowered circuit as the device takes it, and the parameter for each column.

    Bit ``k`` of its one register, ``meas``, holds the compact qubit ``measured[k]``.
    """
    layout = circuit.physical_qubits
    built, slots = to_qiskit(circuit, layout, n_physical, names)
    built.add_register(ClassicalRegister(len(measured), "meas"))
    built.measure([layout[q] for q in measured], range(len(measured)))
    return built, slots
