"""Parses the part of OpenQASM 2 and 3 that can describe a unitary circuit.

The language's reference parser takes 6 to 15 ms for each gate, and a saved model is parsed each
time it loads, so this one is our own.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

from qfs.circuits.qasm.limits import MAX_DEPTH, MAX_NESTING, within
from qfs.circuits.qasm.tokens import END, LAYOUT_PRAGMA, Tokens
from qfs.core.errors import InputError

T = TypeVar("T")

_PRECEDENCE = {
    operator: level
    for level, operators in enumerate(
        ["++", "||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %", "", "**"],
        start=1,
    )
    for operator in operators.split()
}
_SIGN = _PRECEDENCE["**"] - 1
_ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", "%=", "**=", "<<=", ">>=", "&=", "|=", "^=")
_NUMBER_TYPES = ("float", "angle", "int", "uint", "bool")
_LIBRARIES = ("stdgates.inc", "qelib1.inc")
_REFUSED = {
    "def": "Write the subroutine as a gate.",
    "opaque": "Define the gate.",
    **dict.fromkeys(
        ["while", "switch", "break", "continue", "end"], "Use for and if, on constants."
    ),
    **dict.fromkeys(["pragma", "#pragma"], "Remove it, if it does not change the state."),
    **dict.fromkeys(
        ["delay", "duration", "stretch", "cal", "defcal", "defcalgrammar", "extern"],
        "Remove it: a feature map holds only gates.",
    ),
    "complex": "Angles are real: use float.",
}


class Node(NamedTuple):
    """An expression: ``kind`` is an operator, or number, name, call, index, range or list."""

    kind: str
    value: Any = None
    parts: tuple["Node", ...] = ()
    depth: int = 1


class Statement(NamedTuple):
    line: int
    kind: str
    parts: tuple[Any, ...]


def _node(kind: str, *parts: Node, value: Any = None) -> Node:
    depth = 1 + max((part.depth for part in parts), default=0)
    within(depth, MAX_DEPTH, "levels in an expression")
    return Node(kind, value, parts, depth)


class Parser:
    def __init__(self, text: str) -> None:
        self.tokens = Tokens(text)
        self.version = 3
        self._called: set[str] = set()

    def program(self) -> Iterator[Statement]:
        tokens = self.tokens
        tokens.take()
        if tokens.accept("OPENQASM"):
            major = tokens.take().partition(".")[0]
            if major not in ("2", "3"):
                raise InputError("Only OpenQASM 2 and 3 are read. Begin with OPENQASM 3.0;")
            self.version = int(major)
            tokens.expect(";")
        while tokens.next != END:
            yield self._statement(0)

    def _statement(self, nesting: int) -> Statement:
        tokens = self.tokens
        within(nesting, MAX_NESTING, "nested blocks")
        while tokens.next == "@":  # An annotation is a hint to a compiler.
            tokens.skip_line()
        if tokens.next.startswith(LAYOUT_PRAGMA):
            places = tokens.take().removeprefix(LAYOUT_PRAGMA).split()
            return Statement(tokens.line, "layout", tuple(map(self._number, places)))
        if tokens.next == "{":
            return self._scope(tokens.next_line, nesting)
        if not tokens.next.lstrip("#").isidentifier():
            tokens.line = tokens.next_line
            raise tokens.unexpected("a statement")
        word = tokens.take()
        line = tokens.line
        if word in _REFUSED:
            raise InputError(f"{word!r} is not supported. {_REFUSED[word]}")
        if word.upper() == "OPENQASM":
            raise InputError("The version comes once, first and in capitals: OPENQASM 3.0;")
        if nesting and word in ("gate", "input", "qubit", "qreg"):
            raise InputError(f"{word!r} cannot stand inside a block. Move it to the top level.")
        if word == "box":
            return self._scope(line, nesting)
        compound = {"gate": self._definition, "for": self._loop, "if": self._branch}.get(word)
        if compound:
            return Statement(line, word, compound(nesting + 1))
        kind, *parts = self._simple(word)
        tokens.expect(";")
        return Statement(line, kind, tuple(parts))

    def _scope(self, line: int, nesting: int) -> Statement:
        return Statement(line, "if", (Node("number", 1), self._block(nesting + 1), []))

    def _block(self, nesting: int) -> list[Statement]:
        if not self.tokens.accept("{"):
            return [self._statement(nesting)]
        body = []
        while not self.tokens.accept("}"):
            if self.tokens.next == END:
                raise self.tokens.unexpected("'}'")
            body.append(self._statement(nesting))
        return body

    def _definition(self, nesting: int) -> tuple[Any, ...]:
        tokens = self.tokens
        name, line = tokens.name(), tokens.line
        angles = self._listed(tokens.name, ")", "(")
        qubits = self._listed(tokens.name, "{")
        body = self._block(nesting)
        if name in self._called or len({*angles, *qubits}) < len(angles) + len(qubits):
            tokens.line = line
            raise InputError(
                f"The gate {name!r} is used before its definition ends. Define it first."
                if name in self._called
                else f"The gate {name!r} has two arguments of one name. Rename one."
            )
        return name, angles, qubits, body

    def _loop(self, nesting: int) -> tuple[Any, ...]:
        tokens = self.tokens
        kind = self._type(tokens.take())[0] if tokens.next in _NUMBER_TYPES else "int"
        name = tokens.name()
        tokens.expect("in")
        values = self._designator() or self._expression()
        return kind, name, values, self._block(nesting)

    def _branch(self, nesting: int) -> tuple[Any, ...]:
        self.tokens.expect("(")
        condition = self._expression()
        self.tokens.expect(")")
        body = self._block(nesting)
        return condition, body, self._block(nesting) if self.tokens.accept("else") else []

    def _simple(self, word: str) -> tuple[Any, ...]:
        """A statement that ends in a semicolon, as its kind and then its parts."""
        tokens = self.tokens
        match word:
            case "include":
                if tokens.next.strip("\"'") not in _LIBRARIES:
                    if tokens.next[:1] not in "\"'":
                        raise tokens.unexpected("a name in quotes")
                    raise InputError(
                        f"{tokens.next[:80]} is not opened: only {' and '.join(_LIBRARIES)} are "
                        "built in. Paste its gates in place of the include."
                    )
                return "include", tokens.take()
            case "qubit":
                size = self._designator()
                return "qubits", tokens.name(), size
            case "qreg":
                return "qubits", tokens.name(), self._designator()
            case "bit" | "creg" | "output":
                if word == "output":
                    tokens.take()
                self._designator()
                name = tokens.name()
                self._designator()
                return "bits", name, self._bits_source() if tokens.accept("=") else []
            case "input":
                shape = self._type(tokens.take())[1]
                return "input", tokens.name(), shape
            case "const" | "array" | "float" | "angle" | "int" | "uint" | "bool":
                kind, shape = self._type(tokens.take() if word == "const" else word)
                name = tokens.name()
                value = self._expression() if tokens.accept("=") else None
                return "declare", name, kind, shape, value
            case "let":
                name = tokens.name()
                tokens.expect("=")
                return "declare", name, "qubit", [], self._expression()
            case "measure":
                measured = self._expression()
                if tokens.accept("->"):
                    self._expression()
                return "measure", [measured]
            case "reset" | "barrier":
                return word, self._listed(self._expression, ";")
        if tokens.next in ("[", *_ASSIGNMENTS):
            return self._assignment(word)
        return self._call(word)

    def _bits_source(self) -> list[Node]:
        if not self.tokens.accept("measure"):
            raise InputError(
                "Bits and the items of an array can be assigned only a measurement. Keep a number "
                "in an int or a float, and give an array its values where it is declared."
            )
        return [self._expression()]

    def _assignment(self, name: str) -> tuple[Any, ...]:
        tokens = self.tokens
        if self._designator():
            if tokens.next in _ASSIGNMENTS:
                tokens.take()
            return "measure", self._bits_source()
        operator = tokens.take().removesuffix("=")
        if tokens.next == "measure":
            return "measure", self._bits_source()
        value = self._expression()
        return "assign", name, _node(operator, Node("name", name), value) if operator else value

    def _call(self, name: str) -> tuple[Any, ...]:
        tokens = self.tokens
        modifiers = []
        arguments = self._listed(self._expression, ")", "(")
        while name in ("inv", "pow", "ctrl", "negctrl") and tokens.accept("@"):
            if len(arguments) not in {"inv": (0,), "pow": (1,)}.get(name, (0, 1)):
                raise InputError("Write inv @, pow(k) @, ctrl @, ctrl(n) @ or negctrl(n) @.")
            modifiers.append((name, arguments[0] if arguments else Node("number", 1)))
            within(len(modifiers), MAX_NESTING, "modifiers on a gate")
            name = tokens.name()
            arguments = self._listed(self._expression, ")", "(")
        self._called.add(name)
        return "call", name, modifiers, arguments, self._listed(self._expression, ";")

    def _type(self, word: str) -> tuple[str, list[Node]]:
        """The type of the numbers, and the shape if it is an array."""
        shape = []
        is_array = word == "array"
        if is_array:
            self.tokens.expect("[")
            word = self.tokens.take()
        if word not in _NUMBER_TYPES:
            raise InputError(f"Expected a type of number, but found {word[:40]!r}. Use float.")
        self._designator()
        if is_array:
            shape = self._listed(self._expression, "]", ",")
            within(len(shape), 7, "dimensions in an array")
            if not shape:
                raise self.tokens.unexpected("the array's size")
        return word, shape

    def _designator(self, depth: int = 0) -> Node | None:
        if not self.tokens.accept("["):
            return None
        size = self._subscript(depth)
        self.tokens.expect("]")
        return size

    def _listed(self, item: Callable[[], T], closing: str, opening: str = "") -> list[T]:
        """Items between commas. With ``opening``, the list is optional and ``closing`` is taken."""
        items: list[T] = []
        if opening and not self.tokens.accept(opening):
            return items
        while self.tokens.next != closing:
            items.append(item())
            if not self.tokens.accept(","):
                break
        if opening:
            self.tokens.expect(closing)
        return items

    def _subscript(self, depth: int) -> Node:
        """An expression, or ``start:stop`` or ``start:step:stop`` with any of them left out."""
        parts: list[Node] = []
        while len(parts) < 3 and (not parts or self.tokens.accept(":")):
            left_out = self.tokens.next in (":", "]")
            parts.append(Node("nothing") if left_out else self._expression(0, depth + 2))
        return parts[0] if len(parts) == 1 else _node("range", *parts)

    def _expression(self, above: int = 0, depth: int = 0) -> Node:
        tokens = self.tokens
        within(depth, MAX_DEPTH, "levels in an expression")
        if tokens.next in ("-", "+", "!", "~"):
            left = _node(f"unary{tokens.take()}", self._expression(_SIGN, depth + 1))
        else:
            left = self._operand(depth + 1)
        while True:
            operator = "**" if tokens.next == "^" and self.version == 2 else tokens.next
            if operator == "in":
                raise InputError("The test 'in' is not supported. Write k == 1 || k == 2.")
            if _PRECEDENCE.get(operator, 0) <= above:
                return left
            tokens.take()
            binding = _SIGN if operator == "**" else _PRECEDENCE[operator]
            left = _node(operator, left, self._expression(binding, depth + 1))

    def _operand(self, depth: int) -> Node:
        tokens = self.tokens
        word = tokens.next

        def inner() -> Node:
            return self._expression(0, depth + 1)

        if tokens.accept("("):
            node = self._expression(0, depth)
            tokens.expect(")")
        elif word == "{":
            node = _node("list", *self._listed(inner, "}", "{"))
        elif word.removeprefix(".")[:1].isdecimal():
            node = Node("number", self._number(tokens.take()))
            if tokens.next == "im":
                raise InputError("Complex numbers are not supported. Angles are real: remove im.")
        elif word.isidentifier() or word.removeprefix("$").isdecimal():
            tokens.take()
            if word in _NUMBER_TYPES:
                self._designator(depth)
            if tokens.next == "(":
                node = _node("call", *self._listed(inner, ")", "("), value=word)
            else:
                node = Node("name", word)
        else:
            raise tokens.unexpected("a number or a name")
        while tokens.next == "[":
            for index in self._listed(lambda: self._subscript(depth), "]", "["):
                node = _node("index", node, index)
        return node

    def _number(self, word: str) -> float:
        try:
            if word[:2].lower() in ("0x", "0b", "0o"):
                return int(word, 0)
            return int(word) if word.replace("_", "").isdecimal() else float(word)
        except ValueError:
            raise InputError(f"{word[:40]!r} is not a number. Correct it.") from None
