"""Converts between a user's Braket ``Circuit`` and a neutral circuit."""

from collections.abc import Callable, Sequence
from math import pi
from typing import Any

import sympy
from braket.circuits import Circuit as BraketCircuit
from braket.circuits import FreeParameterExpression
from braket.circuits.compiler_directive import CompilerDirective
from braket.circuits.measure import Measure

from qfs.circuits import Angle, Circuit, Expression, Op, Slot, modifiers, translate
from qfs.circuits.converters import CircuitConverter, from_sympy, rebuilt
from qfs.circuits.gates import BARRIER
from qfs.circuits.modifiers import PHASE, Step, control, step
from qfs.circuits.parameters import Imported, NamedCircuit, slot_names
from qfs.circuits.unitary import UnitaryBuilder
from qfs.core.errors import InputError
from qfs_braket.convert import GATE_SET, METHODS

_NEUTRAL = {method: name for name, method in METHODS.items()}
_NEUTRAL |= {"u": "u", "cv": "csx", "gphase": PHASE}


def _phased(qubits: Sequence[int], phases: Sequence[Angle], middle: Step) -> list[Step]:
    turn = [step("rz", [q], phase) for q, phase in zip(qubits, phases, strict=True)]
    return [*modifiers.invert(turn), middle, *turn]


def _phase_on(*values: int) -> Callable[..., list[Step]]:
    return lambda q, angle: control([step(PHASE, (), angle)], q, values)


# The gates that the neutral set lacks, each with its exact phase.
_COMPOSED: dict[str, Callable[..., list[Step]]] = {
    "xy": lambda q, a: [step("rxx", q, -a / 2), step("ryy", q, -a / 2)],
    "pswap": lambda q, a: [step("swap", q), step("rzz", q, a), step(PHASE, (), a / 2)],
    "cphaseshift00": _phase_on(0, 0),
    "cphaseshift01": _phase_on(0, 1),
    "cphaseshift10": _phase_on(1, 0),
    "gpi": lambda q, a: _phased(q, [a], step("x", q)),
    "gpi2": lambda q, a: _phased(q, [a], step("rx", q, pi / 2)),
    "prx": lambda q, turn, a: _phased(q, [a], step("rx", q, turn)),
    "ms": lambda q, a, b, turn: _phased(q, [a, b], step("rxx", q, turn)),
}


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
                for op in modifiers.lower(_steps(instruction, slots)):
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


def _steps(instruction: Any, slots: dict[str, Slot]) -> list[Step]:
    operator, qubits = instruction.operator, [int(q) for q in instruction.target]
    name = operator.name.lower()
    if name not in _NEUTRAL and name not in _COMPOSED:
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
    if name in _NEUTRAL:
        steps = [step(_NEUTRAL[name], qubits, *angles)]
    else:
        steps = _COMPOSED[name](qubits, *angles)
    steps = modifiers.power(steps, float(instruction.power))
    return control(steps, map(int, instruction.control), instruction.control_state.as_tuple)
