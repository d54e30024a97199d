"""Converts between a user's Braket ``Circuit`` and a neutral circuit."""

from typing import Any

import sympy
from braket.circuits import Circuit as BraketCircuit
from braket.circuits import FreeParameterExpression
from braket.circuits.compiler_directive import CompilerDirective
from braket.circuits.measure import Measure

from qfs.circuits import Angle, Circuit, Expression, Op, Slot, translate
from qfs.circuits.converters import CircuitConverter, from_sympy, rebuilt
from qfs.circuits.gates import BARRIER
from qfs.circuits.importing import modifiers
from qfs.circuits.importing.builder import UnitaryBuilder
from qfs.circuits.importing.library import LIBRARY
from qfs.circuits.importing.modifiers import ExactOp, control, exact
from qfs.circuits.importing.parameters import Imported, NamedCircuit, slot_names
from qfs.circuits.synthesis import synthesized
from qfs.core.errors import InputError
from qfs_braket.convert import GATE_SET, METHODS


class BraketConverter(CircuitConverter):
    def accepts(self, source: object) -> bool:
        return isinstance(source, BraketCircuit)

    def read(self, source: BraketCircuit, features: Any, weights: Any) -> Imported:
        """Qubit labels are renumbered in ascending order, without gaps."""
        names = tuple(sorted(parameter.name for parameter in source.parameters))
        slots = {name: Slot(index) for index, name in enumerate(names)}
        builder = UnitaryBuilder()
        for instruction in source.instructions:
            operator = instruction.operator
            if isinstance(operator, Measure):
                builder.measure(map(int, instruction.target))
            elif isinstance(operator, CompilerDirective):
                builder.add(Op(BARRIER))
            else:
                for op in modifiers.lower(_exact_ops(instruction, slots)):
                    builder.add(op)
        circuit = builder.circuit(sorted(map(int, source.qubits)), len(names))
        return NamedCircuit(circuit, names).assign(features, weights)

    def write(self, circuit: Circuit) -> BraketCircuit:
        """The parameters are named as in OpenQASM. Idle qubits get an identity, to keep them."""
        symbols = [sympy.Symbol(name) for name in slot_names(circuit)]

        def value(angle: Angle) -> Any:
            if not isinstance(angle, Expression):
                return angle
            return FreeParameterExpression(
                rebuilt(angle, lambda slot: symbols[circuit.column(slot)], _apply)
            )

        built = BraketCircuit()
        for name, qubits, angles in translate(circuit, GATE_SET).gates:
            getattr(built, METHODS[name])(*qubits, *map(value, angles))
        for idle in sorted(set(range(circuit.n_qubits)) - set(built.qubits)):
            built.i(idle)
        return built


def _apply(function: str, value: sympy.Expr) -> sympy.Expr:
    if function == "tanh":  # Braket runs circuits as OpenQASM, which has no tanh.
        return 1 - 2 / (sympy.exp(2 * value) + 1)
    return getattr(sympy, function.replace("arc", "a"))(value)


def _exact_ops(instruction: Any, slots: dict[str, Slot]) -> list[ExactOp]:
    operator, qubits = instruction.operator, [int(q) for q in instruction.target]
    name = operator.name.lower()
    if name == "unitary":
        # Synthesis loses the global phase, which a control or a root would make visible.
        if instruction.control or instruction.power != 1:
            raise InputError("A Unitary cannot take a control or a power. Put it into the matrix.")
        gates = synthesized(operator.to_matrix(), qubits)
        return [exact(op.name, op.qubits, *op.angles) for op in gates]
    if name not in LIBRARY:
        raise InputError(
            f"The circuit has the instruction {operator.name}, which is not a named gate. Write "
            "it with named gates, and set any noise on the backend."
        )
    angles = [
        from_sympy(sympy.sympify(value.expression, strict=True), slots)
        if isinstance(value, FreeParameterExpression)
        else float(value)
        for value in getattr(operator, "parameters", ())
    ]
    # In OpenQASM the phase of U is disputed, but here it is known.
    ops = [exact(name, qubits, *angles)] if name == "u" else LIBRARY[name].ops(qubits, angles)
    ops = modifiers.power(ops, float(instruction.power))
    return control(ops, map(int, instruction.control), instruction.control_state.as_tuple)
