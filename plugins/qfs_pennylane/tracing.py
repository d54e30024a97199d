"""Calls a user's quantum function on slots in place of numbers, and checks that this is sound."""

import inspect
import re
import traceback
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
from qfs.circuits.importing.parameters import FEATURE_NAMES, holds_numbers, starting_values
from qfs.core.errors import InputError, QfsError
from qfs_pennylane.bits import Bit, asks_for_bits, bits_of, plain
from qfs_pennylane.convert import unrecorded

_WIDEST_GUESS = 64
_CATEGORY_CODES = range(-1, 6)  # The values for which a function is likely to test with ==.
_WEIGHT_NAMES = {"w", "weights", "params", "theta"}
_CHECK = (
    "Check that features= is its number of columns, and that inputs only set angles, through "
    "arithmetic and functions such as np.sin. For amplitudes, use AmplitudeFeatureMap."
)
# By what Python or NumPy says of a symbol.
_CURES = {
    r"real number, not '?(Slot|Call|Bit)": (
        "An input cannot become a plain number. Use np.sin and its like in place of math.sin, "
        "and leave out float(), int() and astype()."
    ),
    r"not supported between instances": (
        "Inputs cannot be compared, clipped or normalized there. Compute that column beforehand. "
        "For amplitudes, use AmplitudeFeatureMap."
    ),
    r"has no callable|'(Slot|Call|Bit)' object has no attribute|unsupported operand": (
        "Angles do not have that operation. Compute that column beforehand, or use arithmetic, "
        "abs, powers, exp, log and trigonometric functions."
    ),
}

# With this, qml.math hands an angle expression to NumPy, which calls its methods.
autoray.register_backend(Slot, "numpy")
autoray.register_backend(Bit, "numpy")
autoray.register_backend(Call, "numpy")


@contextmanager
def traceable() -> Iterator[None]:
    try:
        yield
    except QfsError:
        raise
    except Exception as error:
        frames = traceback.walk_tb(error.__traceback__)
        if any(isinstance(frame.f_locals.get("self"), qml.QNode) for frame, _ in frames):
            raise InputError(
                "The function calls a QNode, which runs its circuit. Call qnode.func there, or "
                "give the QNode itself, with other arguments fixed by functools.partial."
            ) from error
        if isinstance(error, TypeError) and "'complex'" in str(error):
            raise InputError(
                "An input is multiplied by a complex number, as in qml.exp, qml.evolve, "
                "qml.TrotterProduct and qml.FermionicSWAP. Use qml.PauliRot or "
                "qml.ApproxTimeEvolution."
            ) from error
        cure = next((cure for sign, cure in _CURES.items() if re.search(sign, str(error))), _CHECK)
        raise InputError(
            f"The function cannot be followed with symbols as its inputs ({type(error).__name__}: "
            f"{error}). {cure}"
        ) from error


class TracedFunction:
    """A function with at most one argument for the row, and any number for arrays of weights."""

    def __init__(self, function: Callable[..., Any], features: Any, weights: Any) -> None:
        self._function = function
        self._signature = inspect.signature(function)
        self._row, n_features, self._weights = _roles(self._signature, features, weights)
        self.values = tuple(v for array in self._weights.values() for v in starting_values(array))
        self._takes_table = False
        self._symbol = Slot
        self.n_features = self._settled_width(n_features)

    def _settled_width(self, given: int | None) -> int:
        """Try a row of plain symbols, and then whatever its failure suggests: bits or a table."""
        while True:
            try:
                width = self._evident_width() if given is None else given
                with traceable():
                    self._on_slots(width)
                return width
            except InputError as error:
                if asks_for_bits(error.__cause__) and self._symbol is Slot:
                    self._symbol = Bit
                elif _asks_for_table(error.__cause__) and not self._takes_table:
                    self._takes_table = True
                else:
                    raise

    def checked_tape(self) -> Any:
        """The tape on slots. ``if x[0] == 0`` or a random angle would fix one case for all rows."""
        with traceable():
            tape = self._on_slots(self.n_features)
        size = self.n_features + len(self.values)
        draws = np.random.default_rng(0).uniform(0.1, 0.9, size)
        bits = [bit.index for op in tape.operations for bit in bits_of(op) if isinstance(bit, Slot)]
        for values in (draws, -draws, *(np.full(size, float(code)) for code in _CATEGORY_CODES)):
            values[bits] = values[bits] > 0.5
            parts = np.split(values, [self.n_features])
            with traceable(), np.errstate(all="ignore"):
                alike = _alike(tape, self._tape(*parts), parts)
            if not alike:
                raise InputError(
                    "The function applies different gates from call to call: it branches on its "
                    "inputs or draws random numbers. Let the inputs set only angles."
                )
        if self._takes_table:
            self._check_rows_are_independent(tape, draws)
        return tape

    def _check_rows_are_independent(self, tape: Any, draws: np.ndarray) -> None:
        row, weights = np.split(draws, [self.n_features])
        table = np.stack([row, row / 2])
        with traceable(), np.errstate(all="ignore"):
            tapes = qml.transforms.broadcast_expand(self._tape(table, weights))[0]
            alike = _alike(tape, tapes[0], [row, weights])
            alike = alike and _alike(tape, tapes[-1], [row / 2, weights])
        if not alike:
            raise InputError(
                "The function mixes the rows of its table, but a row's state may depend on that "
                "row alone. Index columns as x[:, 0], and scale the data beforehand."
            )

    def _tape(self, row: np.ndarray, weights: np.ndarray) -> Any:
        row, weights = row.copy(), weights.copy()  # The function may change them in place.
        given = {self._row: np.atleast_2d(row) if self._takes_table else row} if self._row else {}
        for name, array in self._weights.items():
            part, weights = np.split(weights, [np.size(array)])
            given[name] = part.reshape(np.shape(array))[()]
        call = self._signature.bind_partial()
        call.arguments.update(given)
        with unrecorded():
            return qml.tape.make_qscript(self._function)(*call.args, **call.kwargs)

    def _on_slots(self, n_features: int) -> Any:
        return self._tape(
            np.array([self._symbol(index) for index in range(n_features)], dtype=object),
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
                if (
                    failure is None
                    or isinstance(failure.__cause__, IndexError)
                    or (asks_for_bits(error.__cause__) and self._symbol is Slot)
                ):
                    failure = error
                return None
            return [(op.name, op.wires, _flat(op)) for op in operations]

        fits = False
        for width in range(1, _WIDEST_GUESS + 1):
            if (narrow := outline(width)) is not None:
                fits = True
                longer = map(outline, range(width + 1, _WIDEST_GUESS + 2))
                if next(filter(None, longer), narrow) != narrow:
                    continue
                # One number broadcasts against a vector of any length, so that fit proves nothing.
                stretched = width == 1 and "broadcast" in str(failure)
                if not stretched and outline(2 * width + 2) in (None, narrow):
                    return width
        if failure and not fits:
            raise failure
        raise InputError(
            "The function takes rows of many lengths. Give the number of columns, as in "
            "from_circuit(function, features=4)."
        )


def _asks_for_table(error: BaseException | None) -> bool:
    """Whether a row was refused for lacking a second axis, as by x[:, 0] or x.shape[1]."""
    signs = (
        "too many indices",
        "tuple index out of range",
        "axis 1 is out of",
        "(expected 2, got 1)",
    )
    return isinstance(error, IndexError | ValueError) and any(sign in str(error) for sign in signs)


def _flat(operation: Any) -> list[Any]:
    return bits_of(operation) or [
        plain(value) for data in operation.data for value in np.ravel(data).tolist()
    ]


def _alike(symbolic: Any, numeric: Any, parts: list[np.ndarray]) -> bool:
    def numbers(tape: Any) -> np.ndarray:
        values = [value for operation in tape.operations for value in _flat(operation)]
        return np.array([evaluate(v, lambda s: parts[s.is_weight][s.index]) for v in values])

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
    row = "An ansatz gets no row without features=" if width == 0 else "One argument takes the row"
    name = next((name for name in reversed(needed) if name.lower() not in FEATURE_NAMES), "theta")
    raise InputError(
        f"It is not clear how to call this function of ({', '.join(signature.parameters)}). {row}. "
        "Give the starting values of the arguments that take weights by name, as in "
        f"{'Ansatz' if width == 0 else 'FeatureMap'}.from_circuit(function, "
        f"weights={{{name!r}: np.zeros((2, 3))}}), and fix any others with functools.partial."
    )
