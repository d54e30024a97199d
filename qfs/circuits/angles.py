"""Gate angles as expressions of features and weights."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from qfs.circuits.euler import of_rotations
from qfs.core.docstrings import documented

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "pow": np.power,
    "neg": np.negative,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "arcsin": np.arcsin,
    "arccos": np.arccos,
    "arctan": np.arctan,
    "tanh": np.tanh,
    "exp": np.exp,
    "log": np.log,
    "sqrt": np.sqrt,
}
# Only compiling makes the others. They are evaluated, and never differentiated or exported.
_EVALUATED = FUNCTIONS | {
    "euler_tilt": lambda *rotations: of_rotations(*rotations).tilt,
    "euler_after": lambda *rotations: of_rotations(*rotations).after,
    "euler_before": lambda *rotations: of_rotations(*rotations).before,
}


def _operator(function: str, reflected: bool = False) -> Callable[["Expression", Any], "Call"]:
    def apply(self: "Expression", other: Any) -> "Call":
        if not isinstance(other, Expression | Real):
            return NotImplemented
        operands = (self, as_angle(other))
        return Call(function, operands[::-1] if reflected else operands)

    return apply


def _function(function: str) -> Callable[["Expression"], "Call"]:
    return lambda self: Call(function, (self,))


class Expression:
    """An angle that depends on slots. Arithmetic and NumPy's ``np.sin`` and its like build more."""

    __slots__ = ()

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", True)
    __pow__, __rpow__ = _operator("pow"), _operator("pow", True)

    sin, cos, tan = _function("sin"), _function("cos"), _function("tan")
    arcsin, arccos, arctan = _function("arcsin"), _function("arccos"), _function("arctan")
    tanh, exp, log, sqrt = _function("tanh"), _function("exp"), _function("log"), _function("sqrt")

    def __neg__(self) -> "Angle":
        if isinstance(self, Call) and self.function == "neg":
            return self.arguments[0]
        return Call("neg", (self,))

    # The rest are written with FUNCTIONS, which every SDK and OpenQASM can express.

    def __pos__(self) -> "Expression":
        return self

    def __abs__(self) -> "Call":
        return (self**2).sqrt()

    def sinh(self) -> "Call":
        return (self.exp() - (-1 * self).exp()) / 2

    def cosh(self) -> "Call":
        return (self.exp() + (-1 * self).exp()) / 2

    def expm1(self) -> "Call":
        return self.exp() - 1

    def log1p(self) -> "Call":
        return (1 + self).log()

    def log2(self) -> "Call":
        return self.log() / np.log(2)

    def log10(self) -> "Call":
        return self.log() / np.log(10)

    def radians(self) -> "Call":
        return self * (np.pi / 180)

    fabs, deg2rad, conjugate = __abs__, radians, __pos__


@dataclass(frozen=True, slots=True)
class Slot(Expression):
    """A place in a circuit for a value from a table. Get them from ``features`` or ``weights``.

    Attributes
    ----------
    index : int
        The number of the feature, or of the weight.
    is_weight : bool
    """

    index: int
    is_weight: bool = False


@dataclass(frozen=True, slots=True)
class Call(Expression):
    """A function of other angles, which arithmetic on slots builds.

    Attributes
    ----------
    function : str
        Such as "add", "mul" or "sin".
    arguments : tuple of float or Expression
    """

    function: str
    arguments: tuple["Angle", ...]


Angle = float | Expression


def as_angle(value: Any) -> Angle:
    return value if isinstance(value, Expression) else float(value)


def features(count: int) -> list[Slot]:
    """Make the slots for a row's features.

    Parameters
    ----------
    count : int
        How many.

    Returns
    -------
    list of Slot
        They can stand in any angle, alone or in arithmetic and NumPy's functions.

    Examples
    --------
    >>> import numpy as np
    >>> from qfs.circuits import Circuit, features, gate
    >>> x = features(2)
    >>> Circuit(1, [gate("ry", 0, np.sin(x[0]) * x[1])]).n_features
    2
    """
    return [Slot(index) for index in range(count)]


@documented(features)
def weights(count: int) -> list[Slot]:
    """Make the slots for a circuit's trainable weights.

    Examples
    --------
    >>> from qfs.circuits import Circuit, features, gate, weights
    >>> (x,), (w,) = features(1), weights(1)
    >>> Circuit(1, [gate("ry", 0, w * x)])
    <Circuit: 1 qubits, 1 gates, 1 features, 1 weights>
    """
    return [Slot(index, is_weight=True) for index in range(count)]


def slots_of(angle: Angle) -> Iterator[Slot]:
    if isinstance(angle, Slot):
        yield angle
    elif isinstance(angle, Call):
        for argument in angle.arguments:
            yield from slots_of(argument)


def evaluate(angle: Angle, value_of: Callable[[Slot], Any]) -> Any:
    """The angle's value, given each slot's as a number or an array."""
    if isinstance(angle, Slot):
        return value_of(angle)
    if isinstance(angle, Call):
        return _EVALUATED[angle.function](*[evaluate(part, value_of) for part in angle.arguments])
    return angle


def substitute(angle: Angle, replacement: Callable[[Slot], Angle]) -> Angle:
    """The angle with its slots replaced, as a plain number if none remains."""
    if isinstance(angle, Slot):
        return as_angle(replacement(angle))
    if not isinstance(angle, Call):
        return angle
    arguments = tuple(substitute(part, replacement) for part in angle.arguments)
    if any(isinstance(part, Expression) for part in arguments):
        return Call(angle.function, arguments)
    return float(_EVALUATED[angle.function](*arguments))


_PARTIALS: dict[str, Callable[..., tuple[Any, ...]]] = {
    "add": lambda a, b: (1.0, 1.0),
    "sub": lambda a, b: (1.0, -1.0),
    "mul": lambda a, b: (b, a),
    "div": lambda a, b: (1 / b, -a / b**2),
    "pow": lambda a, b: (b * a ** (b - 1), a**b * np.log(np.where(a > 0, a, 1.0))),
    "neg": lambda a: (-1.0,),
    "sin": lambda a: (np.cos(a),),
    "cos": lambda a: (-np.sin(a),),
    "tan": lambda a: (np.cos(a) ** -2,),
    "arcsin": lambda a: ((1 - a**2) ** -0.5,),
    "arccos": lambda a: (-((1 - a**2) ** -0.5),),
    "arctan": lambda a: (1 / (1 + a**2),),
    "tanh": lambda a: (np.cosh(a) ** -2,),
    "exp": lambda a: (np.exp(a),),
    "log": lambda a: (1 / a,),
    # 0 at 0, or else abs(w * x), which is the root of a square, would have NaN where x is 0.
    "sqrt": lambda a: (0.5 / np.sqrt(np.where(a == 0, np.inf, a)),),
}


def with_slopes(
    angle: Angle, value_of: Callable[[Slot], Any]
) -> tuple[Any, list[tuple[Slot, Any]]]:
    """The angle's value, and its derivative by each occurrence of a weight."""
    if not isinstance(angle, Call):
        slopes = [(slot, 1.0) for slot in slots_of(angle) if slot.is_weight]
        return np.asarray(evaluate(angle, value_of)), slopes
    values, inner = zip(*(with_slopes(part, value_of) for part in angle.arguments), strict=True)
    partials = zip(_PARTIALS[angle.function](*values), inner, strict=True) if any(inner) else ()
    slopes = [(slot, partial * slope) for partial, own in partials for slot, slope in own]
    return FUNCTIONS[angle.function](*values), slopes
