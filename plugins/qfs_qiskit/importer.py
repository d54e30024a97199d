"""Converts between a user's ``QuantumCircuit`` and a neutral circuit."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Instruction, ParameterExpression, ParameterVector, ParameterVectorElement
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import SparsePauliOp
from qiskit.synthesis import LieTrotter

from qfs.circuits import GATES, Angle, Circuit, Op, Slot, gate
from qfs.circuits.converters import CircuitConverter, from_sympy, rebuilt
from qfs.circuits.gates import BARRIER
from qfs.circuits.importing.builder import Opening, UnitaryBuilder
from qfs.circuits.importing.parameters import Imported, NamedCircuit
from qfs.core.errors import InputError


class QiskitConverter(CircuitConverter):
    def accepts(self, source: object) -> bool:
        return isinstance(source, QuantumCircuit | Instruction)

    def read(self, source: Any, features: Any, weights: Any) -> Imported:
        if isinstance(source, Instruction):
            source = QuantumCircuit(source.num_qubits, source.num_clbits).compose(source)
        # A vector counts whole, so that x[2] is the third column even if no gate uses x[1].
        vectors = {
            p.vector.name: p.vector
            for p in source.parameters
            if isinstance(p, ParameterVectorElement)
        }
        parameters = [*source.parameters, *(p for vector in vectors.values() for p in vector)]
        names = tuple(dict.fromkeys(p.name for p in parameters))
        reader = _Reader({name: Slot(index) for index, name in enumerate(names)})
        reader.add(source, range(source.num_qubits))
        order, layout = _qubit_order(source, reader.builder.ops)
        circuit = reader.builder.circuit(order, len(names))
        opening = Opening(reader.builder.resets, layout)
        return NamedCircuit(circuit, names, opening).assign(features, weights)

    def write(self, circuit: Circuit) -> QuantumCircuit:
        """The parameters are the vectors ``x`` and ``w``."""
        vectors = ParameterVector("x", circuit.n_features), ParameterVector("w", circuit.n_weights)
        built = QuantumCircuit(circuit.n_qubits)
        for name, qubits, angles in circuit.ops:
            values = [rebuilt(a, lambda s: vectors[s.is_weight][s.index], _apply) for a in angles]
            getattr(built, name)(*values, *qubits)
        return built


def _qubit_order(
    source: QuantumCircuit, ops: Sequence[Op]
) -> tuple[Sequence[int], tuple[int, ...] | None]:
    """The qubits to keep, in order, and the ``Opening.layout`` if routing moved or added any.

    A circuit that was laid out for a device gets back its own qubits, without the idle rest.
    """
    if source.layout is None:
        return range(source.num_qubits), None
    ends = source.layout.final_index_layout()
    starts = source.layout.initial_index_layout(filter_ancillas=True)
    order = [*ends, *sorted({*starts, *(q for op in ops for q in op.qubits)} - set(ends))]
    return order, None if starts == order else tuple(map(order.index, starts))


def _apply(function: str, value: ParameterExpression) -> ParameterExpression:
    if function == "sqrt":
        return value**0.5
    if function == "tanh":
        return 1 - 2 / ((2 * value).exp() + 1)
    return getattr(value, function)()


class _Reader:
    def __init__(self, slots: dict[str, Slot]) -> None:
        self.builder = UnitaryBuilder()
        self._symbolic = cache(lambda value: from_sympy(value.sympify(), slots))

    def _angle(self, value: Any) -> Angle:
        is_free = isinstance(value, ParameterExpression) and value.parameters
        return self._symbolic(value) if is_free else float(value)

    def add(self, circuit: QuantumCircuit, places: Sequence[int]) -> None:
        place = dict(zip(circuit.qubits, places, strict=True))
        for instruction in circuit.data:
            name, qubits = instruction.name, [place[qubit] for qubit in instruction.qubits]
            # The name alone proves nothing: a user's own block may be called "u" or "x".
            if instruction.is_standard_gate() and name in GATES:
                self.builder.add(gate(name, qubits, *map(self._angle, instruction.params)))
            elif instruction.is_control_flow():
                raise InputError(
                    f"The circuit has control flow ({name}), but a feature map is a fixed list of "
                    "gates. Unroll loops in Python, and use controlled gates for conditions."
                )
            elif (definition := _definition(instruction.operation)) is not None:
                self.add(definition, qubits)
            elif name == BARRIER:
                self.builder.add(Op(BARRIER))
            elif name in ("measure", "reset"):
                getattr(self.builder, name)(qubits)
            else:
                self.add(_synthesized(instruction.operation), qubits)


def _definition(operation: Any) -> QuantumCircuit | None:
    if isinstance(operation, PauliEvolutionGate) and _is_rough_by_default(operation):
        raise InputError(
            "A PauliEvolutionGate has terms that do not commute. Qiskit's Statevector then gives "
            "the exact evolution, but its compiler one Trotter step. Give circuit.decompose() for "
            "that step, or choose the steps, as in synthesis=SuzukiTrotter(reps=4)."
        )
    try:
        return getattr(operation, "definition", None)
    except (QiskitError, TypeError) as error:
        raise InputError(
            f"Qiskit cannot write {operation.name!r} as gates while its parameters are free. Use "
            "rotations, a PauliEvolutionGate, or for amplitudes AmplitudeFeatureMap."
        ) from error


def _is_rough_by_default(evolution: PauliEvolutionGate) -> bool:
    if type(evolution.synthesis) is not LieTrotter or evolution.synthesis.reps != 1:
        return False
    parts = evolution.operator if isinstance(evolution.operator, list) else [evolution.operator]
    convert = SparsePauliOp.from_sparse_observable
    parts = [part if isinstance(part, SparsePauliOp) else convert(part) for part in parts]
    paulis = SparsePauliOp.sum(parts).paulis
    return len(paulis.commutes_with_all(paulis)) < len(paulis)


def _synthesized(operation: Any) -> QuantumCircuit:
    """Gates for an operation that has no definition, such as a Clifford or an annotated gate."""
    refusal = InputError(
        f"The instruction {operation.name!r} cannot be written as gates. Remove it, or give it a "
        "definition."
    )
    alone = QuantumCircuit(operation.num_qubits)
    try:
        alone.append(operation, alone.qubits)
        gates = transpile(
            alone, basis_gates=list(GATES), optimization_level=0, qubits_initially_zero=False
        )
    except QiskitError as error:
        raise refusal from error
    if not all(instruction.is_standard_gate() for instruction in gates.data):
        raise refusal
    return gates
