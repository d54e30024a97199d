"""Runs OpenQASM statements, unrolling loops and gate definitions into a neutral circuit."""

from collections import ChainMap
from collections.abc import Sequence
from itertools import repeat
from math import prod
from typing import Any

from qfs.circuits.angles import Angle, Expression, Slot
from qfs.circuits.circuit import Op
from qfs.circuits.gates import BARRIER
from qfs.circuits.importing import modifiers
from qfs.circuits.importing.builder import Opening, UnitaryBuilder
from qfs.circuits.importing.library import LIBRARY, Definition, recognized
from qfs.circuits.importing.modifiers import ExactOp
from qfs.circuits.importing.parameters import NamedCircuit
from qfs.circuits.qasm import limits
from qfs.circuits.qasm.limits import within
from qfs.circuits.qasm.syntax import Node, Parser, Statement
from qfs.circuits.qasm.values import CONSTANTS, MEASURED, UNSET, Evaluator, Qubit
from qfs.core.errors import InputError
from qfs.core.validation import suggestion

Scope = ChainMap[str, Any]

_INTEGERS = ("int", "uint", "bool")


def read_qasm(text: str) -> NamedCircuit:
    """The circuit of an OpenQASM 2 or 3 program, with its inputs in the order declared.

    >>> read_qasm("input array[float, 2] x; qubit[2] q; for int k in [0:1] ry(x[k]) q[k];").names
    ('x[0]', 'x[1]')
    """
    within(len(text), limits.MAX_BYTES, "characters of OpenQASM")
    parser = Parser(text)
    reader = _Reader(parser)
    try:
        for statement in parser.program():
            reader.run([statement], reader.globals)
    except InputError as error:
        line = reader.line or parser.tokens.line
        raise type(error)(f"Line {line} of the OpenQASM text: {error}") from None
    return reader.result()


class _Reader:
    """Each ``_run_<kind>`` method runs one kind of statement."""

    def __init__(self, parser: Parser) -> None:
        self.line = 0  # while no statement is running
        self.values = Evaluator(parser)
        self.globals: Scope = ChainMap({}, CONSTANTS)
        self.gates = dict(LIBRARY)
        self.inputs: list[str] = []
        self.nesting = -1  # The top level does not count.
        self.n_declared = 0
        self.qubits: dict[Qubit, int] = {}
        self.builder = UnitaryBuilder()
        self.layout: tuple[int, ...] | None = None
        self.bodies: list[list[ExactOp]] = []  # of the gate definitions now being unrolled

    def result(self) -> NamedCircuit:
        if not self.qubits:
            raise InputError("The OpenQASM text has no qubits. Declare some, as in qubit[2] q;")
        order = [self.qubits[qubit] for qubit in sorted(self.qubits)]
        circuit = self.builder.circuit(order, len(self.inputs))
        return NamedCircuit(circuit, tuple(self.inputs), Opening(self.builder.resets, self.layout))

    def run(self, statements: list[Statement], scope: Scope) -> None:
        outer = self.line
        self.nesting += 1
        within(self.nesting, limits.MAX_NESTING, "nested gates and blocks")
        self.values.spend(1 + 4 * len(statements))
        for statement in statements:
            self.line, kind, parts = statement
            if self.bodies and kind in ("measure", "reset", "bits"):
                raise InputError("A gate's definition cannot measure or reset. Move that out.")
            getattr(self, f"_run_{kind}")(scope, *parts)
        self.nesting -= 1
        self.line = outer

    def _bind(self, scope: Scope, name: str, value: Any) -> None:
        if name in scope.maps[0] or name in CONSTANTS:
            raise InputError(f"The name {name!r} is already taken. Choose another.")
        scope[name] = value

    def _size(self, node: Node, scope: Scope) -> int:
        size = self.values.whole(node, scope)
        if size < 1:
            raise InputError(f"A size or count is {size}. Make it at least 1.")
        return size

    def _number(self, qubit: Any) -> int:
        if not isinstance(qubit, Qubit):
            raise InputError("Expected a qubit, but found a number. Angles go in round brackets.")
        if qubit.kind == "argument":
            return qubit.index
        if self.bodies:
            raise InputError("A gate's definition can act only on its arguments. Add one.")
        if qubit not in self.qubits:
            within(len(self.qubits) + 1, limits.MAX_QUBITS, "qubits")
            self.qubits[qubit] = len(self.qubits)
        return self.qubits[qubit]

    def _operands(self, nodes: list[Node], scope: Scope) -> list[list[int]]:
        """The qubits of each application: a register stands for each of its qubits in turn."""
        values = [self.values.value(node, scope) for node in nodes]
        lengths = {len(value) for value in values if isinstance(value, list)}
        if len(lengths) > 1:
            raise InputError(f"The registers have the sizes {sorted(lengths)}. Make them equal.")
        count = lengths.pop() if lengths else 1
        self.values.spend(count * len(values))
        return [
            [self._number(value[k] if isinstance(value, list) else value) for value in values]
            for k in range(count)
        ]

    def _each_qubit(self, nodes: list[Node], scope: Scope) -> list[int]:
        return [qubits[0] for node in nodes for qubits in self._operands([node], scope)]

    def _emit(self, ops: list[ExactOp]) -> None:
        self.values.spend(len(ops))
        if self.bodies:
            self.bodies[-1] += ops
            return
        for op in modifiers.lower(ops):
            self.builder.add(op)
            within(len(self.builder.ops), limits.MAX_GATES, "gates")

    def _run_include(self, scope: Scope, name: str) -> None:
        """Its gates are built in."""

    def _run_layout(self, scope: Scope, *places: float) -> None:
        if not places or len(set(places) & set(range(self.n_declared))) < len(places):
            raise InputError("The layout must name different declared qubits. Correct it.")
        self.layout = tuple(map(int, places))

    def _run_qubits(self, scope: Scope, name: str, size: Node | None) -> None:
        first = self.n_declared
        self.n_declared += 1 if size is None else self._size(size, scope)
        within(self.n_declared, limits.MAX_QUBITS, "qubits")
        register = [Qubit("declared", index) for index in range(first, self.n_declared)]
        for qubit in register:
            self._number(qubit)
        self._bind(scope, name, register[0] if size is None else register)

    def _run_bits(self, scope: Scope, name: str, measured: list[Node]) -> None:
        self._bind(scope, name, MEASURED)
        self._run_measure(scope, measured)

    def _run_input(self, scope: Scope, name: str, shape: list[Node]) -> None:
        sizes = [self._size(size, scope) for size in shape]
        within(len(self.inputs) + prod(sizes), limits.MAX_INPUTS, "inputs")
        within(len(name), 200, "characters in a name")

        def slots(label: str, sizes: list[int]) -> Any:
            if sizes:
                return [slots(f"{label}[{k}]", sizes[1:]) for k in range(sizes[0])]
            self.inputs.append(label)
            return Slot(len(self.inputs) - 1)

        self._bind(scope, name, slots(name, sizes))

    def _run_declare(
        self, scope: Scope, name: str, kind: str, shape: list[Node], node: Node | None
    ) -> None:
        def shaped(value: Any, sizes: list[int]) -> Any:
            if not sizes:
                return self.values.converted(value, kind)
            if not isinstance(value, list) or len(value) != sizes[0]:
                raise InputError(f"{name!r} needs {sizes[0]} values in braces. Give that many.")
            self.values.spend(len(value))
            return [shaped(item, sizes[1:]) for item in value]

        value: Any = UNSET
        if node is not None:
            value = self.values.value(node, scope, whole=kind in _INTEGERS)
            if kind != "qubit":
                value = shaped(value, [self._size(size, scope) for size in shape])
            elif isinstance(value, Expression):
                value = self.values.converted(value, "float")
        self._bind(scope, name, value)
        scope[f"type of {name}"] = "qubit" if shape else kind

    def _run_assign(self, scope: Scope, name: str, node: Node) -> None:
        home = next((names for names in scope.maps if name in names), {})
        kind = home.get(f"type of {name}", "qubit")
        if kind == "qubit" or (self.bodies and home is self.globals.maps[0]):
            raise InputError(f"{name!r} cannot be assigned here. Declare it as a float or an int.")
        value = self.values.value(node, scope, whole=kind in _INTEGERS)
        home[name] = self.values.converted(value, kind)

    def _run_measure(self, scope: Scope, operands: list[Node]) -> None:
        self.builder.measure(self._each_qubit(operands, scope))

    def _run_reset(self, scope: Scope, operands: list[Node]) -> None:
        self.builder.reset(self._each_qubit(operands, scope))

    def _run_barrier(self, scope: Scope, operands: list[Node]) -> None:
        self._each_qubit(operands, scope)
        self._emit([ExactOp(Op(BARRIER))])

    def _run_if(
        self, scope: Scope, condition: Node, body: list[Statement], otherwise: list[Statement]
    ) -> None:
        self.run(body if self.values.whole(condition, scope) else otherwise, scope.new_child())

    def _run_for(
        self, scope: Scope, kind: str, name: str, node: Node, body: list[Statement]
    ) -> None:
        values = self.values.sequence(node, scope)
        for done, value in enumerate(values):
            before = self.values.work
            self.run(body, scope.new_child({name: self.values.converted(value, kind)}))
            # Refuse at once a loop that is bound to pass the limit, with room for uneven rounds.
            ahead = (self.values.work - before) * (len(values) - done - 1)
            within(ahead / 8, limits.MAX_WORK, "steps of work to unroll the text")

    def _run_gate(
        self, scope: Scope, name: str, angles: list[str], qubits: list[str], body: list[Statement]
    ) -> None:
        if self.gates.get(name) is not LIBRARY.get(name):
            raise InputError(f"The gate {name!r} is defined twice. Remove or rename one.")

        def ops(on: Sequence[int], values: Sequence[Angle]) -> list[ExactOp]:
            names: dict[str, Any] = dict(zip(angles, values, strict=True))
            names |= {label: Qubit("argument", q) for label, q in zip(qubits, on, strict=True)}
            self.bodies.append([])
            self.run(body, self.globals.new_child(names))
            return self.bodies.pop()

        size = sum(self._gate(parts[0]).least_size for _, kind, parts in body if kind == "call")
        within(size, limits.MAX_GATES, "gates")
        written = Definition(len(qubits), len(angles), ops, max(size, 1))
        self.gates[name] = recognized(name, written)

    def _gate(self, name: str) -> Definition:
        if name not in self.gates:
            raise InputError(f"Unknown gate {name[:40]!r}. {suggestion(name[:40], LIBRARY)}")
        return self.gates[name]

    def _run_call(
        self,
        scope: Scope,
        name: str,
        prefixes: list[tuple[str, Node]],
        arguments: list[Node],
        operands: list[Node],
    ) -> None:
        gate = self._gate(name)
        angles = [self.values.angle(argument, scope) for argument in arguments]
        changes: list[tuple[str, Any]] = [
            (kind, self.values.angle(node, scope) if kind == "pow" else self._size(node, scope))
            for kind, node in prefixes
        ]
        n_controls = sum(amount for kind, amount in changes if kind.endswith("ctrl"))
        if (len(angles), len(operands)) != (gate.n_angles, n_controls + gate.n_qubits):
            raise InputError(
                f"Here {name!r} takes {gate.n_angles} angle(s) and {n_controls + gate.n_qubits} "
                f"qubit(s), but has {len(angles)} and {len(operands)}. Correct the call."
            )
        for qubits in self._operands(operands, scope):
            if len(set(qubits)) < len(qubits):
                raise InputError(f"{name!r} is given one qubit twice. Give it different ones.")
            controls = qubits[:n_controls]
            ops = gate.ops(qubits[n_controls:], angles)
            for kind, amount in reversed(changes):
                if kind == "inv":
                    ops = modifiers.invert(ops)
                elif kind == "pow":
                    ops = modifiers.power(ops, amount)
                    for op, _ in ops:
                        for angle in op.angles:
                            self.values.converted(angle, "float")
                else:
                    controls, own = controls[:-amount], controls[-amount:]
                    ops = modifiers.control(ops, own, repeat(int(kind == "ctrl")))
                self.values.spend(len(ops))
            self._emit(ops)
