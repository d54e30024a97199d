"""The interface through which a plugin converts its SDK's circuits to and from neutral ones."""

import operator
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

from qfs.circuits.angles import FUNCTIONS, Angle, Call, Expression, Slot
from qfs.circuits.circuit import Circuit
from qfs.circuits.importing.parameters import Imported
from qfs.core import registry
from qfs.core.errors import InputError

_KIND = "circuit_converter"
_SYMPY_FUNCTIONS = {
    **{"Add": "add", "Mul": "mul", "Pow": "pow"},
    **{"asin": "arcsin", "acos": "arccos", "atan": "arctan"},
}
_OPERATORS: dict[str, Callable[..., Any]] = {
    "div": operator.truediv,
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "pow", "neg")},
}


class CircuitConverter(ABC):
    """Converts an SDK's circuits to and from those of qfs.

    The hook ``qfs_circuit_converters`` offers it, under the name by which its SDK is imported. It
    is asked about an object only if that SDK has been imported already.
    """

    @abstractmethod
    def accepts(self, source: object) -> bool:
        """Whether this is a circuit that :meth:`read` can take."""

    @abstractmethod
    def read(self, source: Any, features: Any, weights: Any) -> Imported:
        """The neutral circuit. Most end in ``NamedCircuit(...).assign(features, weights)``."""

    @abstractmethod
    def write(self, circuit: Circuit) -> Any:
        """The SDK's own circuit, with a parameter for each slot. Qubit q stays qubit q."""


def converter_named(sdk: str) -> CircuitConverter:
    return registry.lookup(_KIND, sdk.lower())()


def converter_for(source: object) -> CircuitConverter:
    homes = {cls.__module__.partition(".")[0] for cls in type(source).__mro__}
    sdks = registry.names(_KIND)
    # A plain function belongs to no SDK, so each one in use is asked.
    for sdk in [name for name in sdks if name in homes] or sdks:
        if sys.modules.get(sdk) and (converter := converter_named(sdk)).accepts(source):
            return converter
    cure = " For a function, import its SDK first." if callable(source) else ""
    raise InputError(
        f"Cannot read a circuit from this {type(source).__name__}. Give OpenQASM text or a circuit "
        f"of {', '.join(sdks) or 'an SDK that has a plugin'}.{cure}"
    )


def from_sympy(expression: Any, slots: Mapping[str, Slot]) -> Angle:
    """The angle for a SymPy expression, given the slot of each symbol by name."""
    if expression.is_Symbol:
        return slots[expression.name]
    if expression.is_number:
        if not (expression.is_real and expression.is_finite):
            raise InputError(f"An angle holds {expression}. Angles must be finite real numbers.")
        return float(expression)
    kind = type(expression).__name__
    function = _SYMPY_FUNCTIONS.get(kind, kind)
    if function not in FUNCTIONS and kind != "Abs":
        raise InputError(
            f"An angle uses {kind}, which qfs does not have. Compute that column beforehand, or "
            "use arithmetic, powers, exp, log and trigonometric functions."
        )
    parts = tuple(from_sympy(part, slots) for part in expression.args)
    if kind == "Abs":
        return cast(Expression, parts[0]).fabs()
    if function in ("add", "mul"):
        return _balanced(function, parts)
    return Call(function, parts)


def shallow(angle: Angle) -> Angle:
    """The angle with its long sums and products regrouped, to stay within limits on nesting."""
    if not isinstance(angle, Call):
        return angle
    function = angle.function
    if function not in ("add", "mul"):
        return Call(function, tuple(map(shallow, angle.arguments)))
    later = []
    while isinstance(angle, Call) and angle.function == function:
        angle, last = angle.arguments
        later.append(last)
    return _balanced(function, [shallow(part) for part in (angle, *reversed(later))])


def _balanced(function: str, parts: Sequence[Angle]) -> Angle:
    if len(parts) == 1:
        return parts[0]
    half = (len(parts) + 1) // 2
    return Call(function, (_balanced(function, parts[:half]), _balanced(function, parts[half:])))


def rebuilt(angle: Angle, symbol: Callable[[Slot], Any], apply: Callable[[str, Any], Any]) -> Any:
    """The angle in an SDK's own terms: its symbols, Python's operators and ``apply(name, x)``."""
    if isinstance(angle, Slot):
        return symbol(angle)
    if not isinstance(angle, Call):
        return angle
    parts = [rebuilt(part, symbol, apply) for part in angle.arguments]
    if angle.function in _OPERATORS:
        return _OPERATORS[angle.function](*parts)
    return apply(angle.function, parts[0])
