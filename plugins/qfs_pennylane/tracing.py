"""Calls a user's quantum function on slots in place of numbers, and checks that this is sound."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import autoray
import numpy as np
import pennylane as qml

from qfs import circuits
from qfs.circuits import Call, Slot
from qfs.circuits.angles import evaluate
from qfs.circuits.converters import shallow
from qfs.circuits.parameters import FEATURE_NAMES, holds_numbers, starting_values
from qfs.core.errors import InputError, QfsError

_WIDEST_GUESS = 64
_CATEGORY_CODES = range(-1, 6)  # The values for which a function is likely to test with ==.
_WEIGHT_NAMES = {"w", "weights", "params", "theta"}

# With this, qml.math hands an angle expression to NumPy, which calls its methods.
autoray.register_backend(Slot, "numpy")
autoray.register_backend(Call, "numpy")


@contextmanager
def traceable() -> Iterator[None]:
    try:
        yield
    except QfsError:
        raise
    except Exception as error:
        if isinstance(error, TypeError) and "'complex'" in str(error):
            raise InputError(
                "An input is multiplied by a complex number, as qml.exp, qml.evolve and "
                "qml.TrotterProduct do. Use qml.PauliRot or qml.ApproxTimeEvolution."
            ) from error
        raise InputError(
            f"The function cannot be followed with symbols as its inputs ({type(error).__name__}: "
            f"{error}). Check that features= is its number of columns, and that inputs only set "
            "angles, through arithmetic and functions such as np.sin. For amplitudes, use "
            "AmplitudeFeatureMap."
        ) from error


class TracedFunction:
    """A function with at most one argument for the row, and any number for arrays of weights."""

    def __init__(self, function: Callable[..., Any], features: Any, weights: Any) -> None:
        self._function = function
        self._signature = inspect.signature(function)
        self._row, n_features, self._weights = _roles(self._signature, features, weights)
        self.values = tuple(v for array in self._weights.values() for v in starting_values(array))
        self.n_features = self._evident_width() if n_features is None else n_features

    def checked_tape(self) -> Any:
        """The tape on slots. ``if x[0] == 0`` or a random angle would fix one case for all rows."""
        with traceable():
            tape = self._on_slots(self.n_features)
        size = self.n_features + len(self.values)
        draws = np.random.default_rng(0).uniform(0.1, 0.9, size)
        for values in (draws, -draws, *(np.full(size, float(code)) for code in _CATEGORY_CODES)):
            parts = np.split(values, [self.n_features])
            with traceable(), np.errstate(all="ignore"):
                alike = _alike(tape, self._tape(*parts), parts)
            if not alike:
                raise InputError(
                    "The function applies different gates from call to call: it branches on its "
                    "inputs or draws random numbers. Let the inputs set only angles."
                )
        return tape

    def _tape(self, row: np.ndarray, weights: np.ndarray) -> Any:
        given = {self._row: row} if self._row else {}
        for name, array in self._weights.items():
            part, weights = np.split(weights, [np.size(array)])
            given[name] = part.reshape(np.shape(array))[()]
        call = self._signature.bind_partial()
        call.arguments.update(given)
        with qml.QueuingManager.stop_recording():
            return qml.tape.make_qscript(self._function)(*call.args, **call.kwargs)

    def _on_slots(self, n_features: int) -> Any:
        return self._tape(
            np.array(circuits.features(n_features), dtype=object),
            np.array(circuits.weights(len(self.values)), dtype=object),
        )

    def _evident_width(self) -> int:
        """The width past which a longer row is refused or makes no difference."""
        failure: InputError | None = None

        def outline(width: int) -> list[Any] | None:
            nonlocal failure
            try:
                with traceable():
                    operations = self._on_slots(width).operations
            except InputError as error:
                # A row that is too short says less about the function than any other failure.
                if failure is None or isinstance(failure.__cause__, IndexError):
                    failure = error
                return None
            return [(op.name, op.wires, _flat(op)) for op in operations]

        fits = False
        for width in range(1, _WIDEST_GUESS + 1):
            if (narrow := outline(width)) is not None:
                fits = True
                if all(outline(wider) in (None, narrow) for wider in (width + 1, 2 * width + 2)):
                    return width
        if failure and not fits:
            raise failure
        raise InputError(
            "The function takes rows of many lengths. Give the number of columns, as in features=4."
        )


def _flat(operation: Any) -> list[Any]:
    return [value for data in operation.data for value in np.ravel(data).tolist()]


def _alike(symbolic: Any, numeric: Any, parts: list[np.ndarray]) -> bool:
    def numbers(tape: Any) -> np.ndarray:
        values = [value for operation in tape.operations for value in _flat(operation)]
        return np.array(
            [evaluate(shallow(v), lambda s: parts[s.is_weight][s.index]) for v in values]
        )

    outlines = [[(op.name, op.wires) for op in tape.operations] for tape in (symbolic, numeric)]
    expected, found = numbers(symbolic), numbers(numeric)
    return (
        outlines[0] == outlines[1]
        and expected.shape == found.shape
        and np.allclose(expected, found, equal_nan=True)
    )


def _roles(
    signature: inspect.Signature, features: Any, weights: Any
) -> tuple[str | None, int | None, dict[str, Any]]:
    """The argument that takes the row, its length if given, and each weight argument's start."""
    needed = [
        name
        for name, parameter in signature.parameters.items()
        if parameter.default is parameter.empty
        and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]
    if features in ([], ()):
        features = 0
    if not (features is None or (isinstance(features, Integral) and int(features) >= 0)):
        raise InputError("For a function, features= is the number of columns, as in features=4.")
    width = None if features is None else int(features)
    if holds_numbers(weights):
        named = [name for name in signature.parameters if name.lower() in _WEIGHT_NAMES]
        others = [name for name in needed if name.lower() not in FEATURE_NAMES]
        candidates = named if len(named) == 1 else others
        weights = {candidates[0]: weights} if len(candidates) == 1 else weights
    weights = {} if weights is None else weights
    if isinstance(weights, Mapping) and weights.keys() <= signature.parameters.keys():
        rest = [name for name in needed if name not in weights]
        if len(rest) == (width != 0) or (width is None and not rest):
            return (rest[0], width, dict(weights)) if rest else (None, 0, dict(weights))
    raise InputError(
        f"It is not clear how to call this function of ({', '.join(signature.parameters)}). One "
        "argument takes the row. Give the starting values of any that take weights by name, as "
        "in weights={'theta': np.zeros((2, 3))}, and fix the others with functools.partial."
    )
