"""Evaluates OpenQASM expressions to numbers, angle expressions, qubits and lists of those."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from qfs.circuits.angles import Angle, Call, Expression
from qfs.circuits.qasm.limits import MAX_DEPTH, MAX_INPUTS, MAX_WORK, within
from qfs.circuits.qasm.syntax import Node, Parser
from qfs.core.errors import InputError

MEASURED = object()  # The value of every classical bit.
UNSET = object()

CONSTANTS = {
    **{"pi": math.pi, "π": math.pi, "tau": math.tau, "τ": math.tau},
    **{"euler": math.e, "ℇ": math.e, "true": 1, "false": 0},
}
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": operator.pow,
    "unary-": operator.neg,
    "unary+": lambda a: a,
    "float": lambda a: a,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(math, name) for name in ("sin", "cos", "tan", "tanh", "exp", "log", "sqrt")},
    **{"arcsin": math.asin, "arccos": math.acos, "arctan": math.atan},
}
_ON_CONSTANTS: dict[str, Callable[..., Any]] = {
    "%": operator.mod,
    "floor": math.floor,
    "ceiling": math.ceil,
    "int": int,
    "bool": bool,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "unary!": operator.not_,
    "&&": lambda a, b: bool(a and b),
    "||": lambda a, b: bool(a or b),
}
_ON_INTEGERS: dict[str, Callable[..., int]] = {
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": lambda a, b: a << min(b, 1024),  # Any longer shift is refused as too large all the same.
    ">>": operator.rshift,
    "unary~": operator.invert,
    "popcount": int.bit_count,
}
_SYNONYMS = {
    **{"pow": "**", "mod": "%", "ln": "log", "angle": "float", "uint": "int"},
    **{"asin": "arcsin", "acos": "arccos", "atan": "arctan"},
}
_OPERATIONS = _ARITHMETIC | _FUNCTIONS | _ON_CONSTANTS | _ON_INTEGERS

Scope = Mapping[str, Any]


@dataclass(frozen=True, order=True)
class Qubit:
    """The nth declared qubit, the physical qubit ``$n``, or a gate's argument."""

    kind: Literal["declared", "physical", "argument"]
    index: int


class Evaluator:
    def __init__(self, parser: Parser) -> None:
        self.work = 0
        self._parser = parser

    def spend(self, amount: int) -> None:
        self.work += amount
        within(self.work, MAX_WORK, "steps of work to unroll the text")

    def angle(self, node: Node, scope: Scope) -> Angle:
        return self.converted(self.value(node, scope), "float")

    def whole(self, node: Node, scope: Scope) -> int:
        return self.converted(self.value(node, scope, whole=True), "int")

    def converted(self, value: Any, kind: str) -> Any:
        """The value as a variable of that type holds it."""
        value = _number(value)
        if kind not in ("float", "angle"):
            if isinstance(value, Expression):
                raise InputError(
                    "An input decides which gates run here, but it can only set their angles. "
                    "Use a constant."
                )
            if value != int(value):
                raise InputError(f"Expected a whole number, but found {value}. Round it.")
            return int(value)
        if not isinstance(value, Expression):
            return float(value)
        # A name that is used twice doubles the terms without making the text any longer.
        level: list[Angle] = [value]
        depth = 0
        while level:
            depth += 1
            self.spend(len(level))
            within(depth, MAX_DEPTH, "levels in an expression")
            level = [part for call in level if isinstance(call, Call) for part in call.arguments]
        return value

    def value(self, node: Node, scope: Scope, whole: bool = False, masked: bool = False) -> Any:
        """``whole``: an integer is wanted, so a division may round. ``masked``: ``&`` follows."""
        self.work += 1
        match node.kind:
            case "number":
                return _finite(node.value)
            case "name":
                return _look_up(node.value, scope)
            case "index":
                return self._index(self.value(node.parts[0], scope), node.parts[1], scope)
            case "range" | "nothing":
                raise InputError("A number is missing here. Give one, and both ends of a range.")
        name = node.value if node.kind == "call" else node.kind
        name = _SYNONYMS.get(name, name)
        # A type's width is not kept, and under a mask it does not matter.
        if name in ("rotl", "rotr") or (name == "unary~" and not masked):
            raise InputError(
                f"{name.removeprefix('unary')!r} depends on the width of its type, which qfs does "
                "not keep. Use shifts and a mask, as in ~k & 7."
            )
        if name == "^" and not whole:
            raise InputError(
                "In OpenQASM 3, ^ is not a power. Write ** instead, or int(a ^ b) for exclusive or."
            )
        wants_whole = whole or name == "int" or name in _ON_INTEGERS
        has_mask = name == "&" and any(part.kind != "unary~" for part in node.parts)
        parts = [self.value(part, scope, wants_whole, has_mask) for part in node.parts]
        if node.kind == "list":
            return parts
        if name == "++":
            joined = [q for part in parts for q in (part if isinstance(part, list) else [part])]
            within(len(joined), MAX_INPUTS, "items in a list")
            self.spend(len(joined))
            return joined
        if name == "sizeof" and len(parts) == 1 and isinstance(parts[0], list):
            return len(parts[0])
        return self._apply(name, [_number(part) for part in parts], whole)

    def _apply(self, name: str, parts: list[Any], whole: bool) -> Any:
        if name not in _OPERATIONS:
            raise InputError(f"Unknown function {name!r}. Choose from: {', '.join(_FUNCTIONS)}.")
        arity = 1 if name.isalpha() or name.startswith("unary") else 2
        if len(parts) != arity:
            raise InputError(f"{name} takes {arity} argument(s), not {len(parts)}. Correct it.")
        if any(isinstance(part, Expression) for part in parts):
            if name in _ON_CONSTANTS or name in _ON_INTEGERS:
                raise InputError(
                    f"{name.removeprefix('unary')!r} cannot be applied to an input. Use it on "
                    "constants only, or compute the column beforehand."
                )
            return Call(name, tuple(parts)) if name in _FUNCTIONS else _ARITHMETIC[name](*parts)
        integers = all(isinstance(part, int) for part in parts)
        if name in _ON_INTEGERS:
            operands = [self.converted(part, "int") for part in parts]
            if name in ("<<", ">>", "popcount") and operands[-1] < 0:
                raise InputError(f"{name!r} is given {operands[-1]}. Make it at least 0.")
            return _finite(_ON_INTEGERS[name](*operands))
        try:
            # In floats, because a power of integers can have any number of digits.
            result = _finite(_OPERATIONS[name](*map(float, parts)))
        except (ArithmeticError, ValueError):
            shown = " and ".join(f"{part:g}" for part in parts)
            raise InputError(f"{name!r} of {shown} has no finite real value. Correct it.") from None
        if not integers or name in _FUNCTIONS or name == "float":
            return result
        if result == int(result):
            return int(result)
        if name != "/" or self._parser.version == 2:
            return result
        if whole:
            return int(result)
        raise InputError(
            f"{parts[0]}/{parts[1]} divides integers, which is {int(result)} in OpenQASM 3 and "
            f"{result:g} in many tools. Write {parts[0]}.0/{parts[1]}, float(n)/m or int(n/m)."
        )

    def sequence(self, node: Node, scope: Scope, length: int | None = None) -> Sequence[Any]:
        """A list, or a range, which includes its end. A slice has a ``length`` to count from."""
        if node.kind != "range":
            values = self.value(node, scope, whole=length is not None)
            if not isinstance(values, list):
                raise InputError("Expected a range, a set or an array. Write [0:3] or {0, 2}.")
            return values

        def end(part: Node, default: int) -> int:
            if length is None:
                return self.whole(part, scope)
            index = default if part.kind == "nothing" else self.whole(part, scope)
            return index + length if -length <= index < 0 else index

        stride = self.whole(node.parts[1], scope) if len(node.parts) == 3 else 1
        if stride == 0:
            raise InputError("A range's step is 0. Write start:step:stop with another step.")
        first, last = (0, -1) if stride > 0 else (-1, 0)
        start, stop = end(node.parts[0], first), end(node.parts[-1], last)
        within((stop - start) / stride, MAX_WORK, "values in a range")
        return range(start, stop + (1 if stride > 0 else -1), stride)

    def _index(self, items: Any, index: Node, scope: Scope) -> Any:
        if not isinstance(items, list):
            raise InputError(
                "Only an array or a register has an index. Declare one as qubit[4] q or as "
                "input array[float[64], 4] x: the n of float[n] is a precision."
            )

        def item(position: int) -> Any:
            if not -len(items) <= position < len(items):
                raise InputError(
                    f"The index {position} is outside 0 to {len(items) - 1}. Indices start at 0, "
                    "and a range includes its end."
                )
            return items[position]

        if index.kind not in ("range", "list"):
            return item(self.whole(index, scope))
        positions = self.sequence(index, scope, len(items))
        self.spend(len(positions))
        return [item(self.converted(position, "int")) for position in positions]


def _look_up(name: str, scope: Scope) -> Any:
    if name.startswith("$"):
        within(len(name) - 1, 9, "digits in a qubit's number")
        return Qubit("physical", int(name[1:]))
    value = scope.get(name, UNSET)
    if value is UNSET:
        raise InputError(
            f"{name[:40]!r} is not declared, or has no value. Declare it first: a feature as "
            "`input float name;`, a register as `qubit[n] name;`."
        )
    if value is MEASURED:
        raise InputError(
            f"The circuit depends on the measured bits {name!r}, but a feature map is unitary. "
            "Use a controlled gate instead."
        )
    return value


def _number(value: Any) -> Any:
    if isinstance(value, list | Qubit):
        raise InputError("Expected one number, but found qubits or an array. Index the array.")
    return value


def _finite(value: Any) -> Any:
    if isinstance(value, complex) or not abs(value) < 1e308:
        raise InputError("A number is too large, or not real. Correct it.")
    return value
