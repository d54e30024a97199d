"""Converts between a user's PennyLane function and a neutral circuit."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pennylane as qml

from qfs.circuits import Circuit, Op, Slot
from qfs.circuits.angles import as_angle
from qfs.circuits.converters import CircuitConverter, rebuilt
from qfs.circuits.gates import BARRIER, GATES
from qfs.circuits.importing import modifiers
from qfs.circuits.importing.builder import Opening, UnitaryBuilder
from qfs.circuits.importing.modifiers import PHASE, ExactOp, exact
from qfs.circuits.importing.parameters import Imported
from qfs.core.errors import InputError
from qfs_pennylane.bits import bits_of, plain
from qfs_pennylane.convert import OPERATIONS, unrecorded
from qfs_pennylane.tracing import TracedFunction, traceable

_NEUTRAL = {operation: name for name, operation in OPERATIONS.items()}


class PennyLaneConverter(CircuitConverter):
    def accepts(self, source: object) -> bool:
        return callable(source)

    def read(self, source: Any, features: Any, weights: Any) -> Imported:
        """Wires keep the order of a QNode's device, or else of their numbers or first use."""
        function, wires = _function_and_wires(source)
        traced = TracedFunction(function, features, weights)
        tape = traced.checked_tape()
        if wires is None:
            numbered = all(isinstance(wire, int | np.integer) for wire in tape.wires)
            wires = sorted(tape.wires) if numbered else tape.wires
        if outside := [wire for wire in tape.wires if wire not in wires]:
            raise InputError(f"The QNode's device lacks the wires {outside}. Add them to it.")
        number = {wire: q for q, wire in enumerate(wires)}
        builder = UnitaryBuilder()
        with traceable(), unrecorded():
            for operation in tape.operations:
                qubits = [number[wire] for wire in operation.wires]
                if _prepares_a_state(operation) and builder.is_fresh(qubits):
                    builder.reset(qubits)
                for op in modifiers.lower(_exact_ops(operation, number)):
                    builder.add(op)
        ops = builder.circuit(range(len(wires)), 0).ops
        circuit = Circuit(len(wires), ops, traced.n_features, len(traced.values))
        return Imported(circuit, values=traced.values or None, opening=Opening(builder.resets))

    def write(self, circuit: Circuit) -> Callable[..., None]:
        """A quantum function of ``x``, and of ``weights`` if any. ``x`` may be a table of rows."""

        def apply(*arrays: Any) -> None:
            arrays = tuple(qml.math.stack(a) if isinstance(a, list | tuple) else a for a in arrays)
            for array, size in zip(arrays, (circuit.n_features, circuit.n_weights), strict=False):
                if (shape := tuple(qml.math.shape(array)))[-1:] != (size,):
                    raise InputError(f"Expected {size} values in a row, but the shape is {shape}.")

            def value(slot: Slot) -> Any:
                array = arrays[slot.is_weight]
                return array[slot.index] if qml.math.ndim(array) == 1 else array[..., slot.index]

            for wire in range(circuit.n_qubits):  # Else PennyLane orders wires by first use.
                qml.Identity(wire)
            for name, qubits, angles in circuit.ops:
                values = [rebuilt(a, value, lambda f, x: getattr(qml.math, f)(x)) for a in angles]
                if name == BARRIER:
                    qml.Barrier(range(circuit.n_qubits))
                elif name == "u":  # U3 cannot broadcast over only some of its angles.
                    qml.PhaseShift(values[2], qubits)
                    qml.RY(values[0], qubits)
                    qml.PhaseShift(values[1], qubits)
                else:
                    OPERATIONS[name](*values, wires=qubits)

        if circuit.n_weights:
            return lambda x, weights: apply(x, weights)
        return (lambda x: apply(x)) if circuit.n_features else lambda: apply()


def _function_and_wires(source: Any) -> tuple[Callable[..., Any], Any]:
    """The quantum function behind any QNode, and the wires of its device if it has any."""
    if isinstance(source, partial):
        function, wires = _function_and_wires(source.func)
        return partial(function, *source.args, **source.keywords), wires
    if not isinstance(source, qml.QNode):
        return source, None
    if source.compile_pipeline:
        raise InputError(
            "This QNode has transforms, which cannot be imported. Give its plain "
            "function, qnode.func, and set noise and mitigation on the backend."
        )
    return source.func, source.device.wires


def _prepares_a_state(operation: Any) -> bool:
    """Whether it promises its state only from all zeros. Embedding a row's bits flips wires."""
    return isinstance(operation, qml.operation.StatePrepBase) and not _embeds_bits(operation)


def _embeds_bits(operation: Any) -> bool:
    bits = bits_of(operation) if isinstance(operation, qml.BasisState) else []
    return any(isinstance(bit, Slot) for bit in bits)


def _exact_ops(operation: Any, number: dict[Any, int]) -> list[ExactOp]:
    name = _NEUTRAL.get(type(operation))
    if name == "id":
        return []
    if name in GATES:
        return [exact(name, [number[w] for w in operation.wires], *map(_angle, operation.data))]
    if _embeds_bits(operation):
        # RX(pi b) with this phase is X to the power b.
        return [
            part
            for wire, bit in zip(operation.wires, bits_of(operation), strict=True)
            for part in (
                exact("rx", [number[wire]], np.pi * bit),
                exact(PHASE, (), np.pi / 2 * bit),
            )
        ]
    if isinstance(operation, qml.GlobalPhase):
        return [exact(PHASE, (), -_angle(operation.data[0]))]
    if isinstance(operation, qml.Barrier):
        return [] if operation.only_visual else [ExactOp(Op(BARRIER))]
    if isinstance(operation, qml.ops.Adjoint):
        return modifiers.invert(_exact_ops(operation.base, number))
    if isinstance(operation, qml.ops.Pow):
        return modifiers.power(_exact_ops(operation.base, number), _angle(operation.z))
    if isinstance(operation, qml.ops.Controlled):
        controls = [number[wire] for wire in operation.control_wires]
        values = map(int, operation.control_values)
        return modifiers.control(_exact_ops(operation.base, number), controls, values)
    if not getattr(operation, "has_decomposition", False):
        raise InputError(
            f"The operation {operation.name} cannot be written as gates. A feature map has no "
            "mid-circuit measurement, and its noise is set on the backend."
        )
    return [part for inner in operation.decomposition() for part in _exact_ops(inner, number)]


def _angle(value: Any) -> Any:
    value = np.asarray(value)
    if value.size != 1:
        raise InputError("A gate is given an array as its angle. Give it one number, as x[0].")
    return plain(as_angle(value.item()))
