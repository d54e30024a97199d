"""The interface of a feature map."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Number
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import model_validator

from qfs.circuits import Circuit, Slot, drawing
from qfs.circuits.converters import converter_named
from qfs.circuits.importing.builder import Opening
from qfs.circuits.qasm import write_qasm
from qfs.circuits.translation import without_pulses
from qfs.core import registry
from qfs.core.component import Component, Settings
from qfs.core.display import counted
from qfs.core.docstrings import documented
from qfs.core.errors import InputError, TooLargeError
from qfs.core.pictures import Picture

MAX_QUBITS = 1024
MAX_GATES = 1_000_000
# A notebook shows a circuit that has no width of its own on so many qubits or columns.
EXAMPLE_WIDTH = 4

_CLASSICAL_STEP = "x0, x1... are angles computed from the row, not its columns."
_NOT_CIRCUITS = (Mapping, Settings, Number, list, tuple, type, type(None))


@dataclass(frozen=True)
class InputSpec:
    """What a map wants of its columns. Estimators prepare data by it; the map scales nothing.

    Attributes
    ----------
    centre : float
        The value around which scaled columns are placed.
    columns_per_qubit : int
    width : int or None
        The number of columns, if it is fixed.
    rescale : bool
        False if the columns have a meaning that scaling would destroy.
    bandwidths : tuple of float or None
        The root-mean-square lengths of rows that are worth trying, if not the estimator's own.
    spare_bandwidths : tuple of float
        Larger ones, which are tried only while the score keeps rising.
    softens : bool
        Draw in the heavy tails of scaled columns, so that outliers do not wrap around.
    """

    centre: float = 0.0
    columns_per_qubit: int = 1
    width: int | None = None
    rescale: bool = True
    bandwidths: tuple[float, ...] | None = None
    spare_bandwidths: tuple[float, ...] = ()
    softens: bool = False


def may_be_circuit(value: Any) -> bool:
    return ";" in value if isinstance(value, str) else not isinstance(value, _NOT_CIRCUITS)


class Importable(Component):
    """A family of components that takes a user's circuit in place of one of its members."""

    @staticmethod
    @abstractmethod
    def from_circuit(circuit: Any) -> Any: ...

    def _example(self) -> Picture:
        raise NotImplementedError

    def _at_one_width(self, drawn: Picture, argument: str) -> Picture:
        caption = drawn.caption.replace(type(self).__name__, repr(self), 1)
        return replace(drawn, caption=f"{caption} picture({argument}) draws another width.")

    def _repr_html_(self) -> str | None:
        try:
            return self._example()._repr_html_()
        except Exception:  # these settings, or a user's subclass, may not take the example's width
            return None

    @model_validator(mode="wrap")
    @classmethod
    def _import_a_circuit(cls, value: Any, handler: Any) -> Any:
        # Text is a name or a program, never a path: a saved model may not choose what qfs opens.
        if isinstance(value, str) and ";" not in value and ".qasm" in value.lower():
            raise InputError(
                f"A file is not opened by its name alone. Give {cls.__name__}.from_circuit"
                f"({value!r}), or in a config {{type: qasm, path: {value}}}."
            )
        return handler(cls.from_circuit(value) if may_be_circuit(value) else value)


class FeatureMap(Importable):
    """Turns a row into a state. A subclass declares its settings and implements ``circuit``.

    A map uses the columns as they come. The estimators and ``AngleScaler`` scale them first.

    Examples
    --------
    >>> import qfs
    >>> from qfs.circuits import Circuit, features, gate
    >>> class Squares(qfs.FeatureMap):
    ...     def circuit(self, n_features):
    ...         x = features(n_features)
    ...         return Circuit(n_features, [gate("ry", q, x[q] ** 2) for q in range(n_features)])
    >>> Squares().n_qubits(3)
    3
    """

    kind: ClassVar[str] = "feature_map"

    @property
    def input(self) -> InputSpec:
        """What the map wants of its columns, by which estimators prepare them."""
        return InputSpec()

    @abstractmethod
    def circuit(self, n_features: int) -> Circuit:
        """Build the circuit for rows of some width.

        Parameters
        ----------
        n_features : int
            The number of columns.

        Returns
        -------
        Circuit
            It has a slot for each feature, and for each weight of a trainable map.
        """

    def opening(self) -> Opening:
        """What ``circuit`` leaves out because it starts from all zeros."""
        return Opening()

    def slot_values(self, X: np.ndarray) -> np.ndarray:
        """The values of the circuit's feature slots: an optional classical step."""
        return X

    def weight_values(self, n_features: int) -> np.ndarray:
        """The values of the circuit's weight slots."""
        return np.empty(0)

    def closed_form(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray | None:
        """The squared overlaps, for a map whose circuit is too large to simulate."""
        return None

    def n_qubits(self, n_features: int) -> int:
        """Count the qubits that hold the state. Any ancillas of routing come after them.

        Parameters
        ----------
        n_features : int
            The number of columns.

        Returns
        -------
        int
            The number of qubits.
        """
        return self.opening().n_own_qubits(self.circuit(n_features))

    def n_columns(self, n_qubits: int) -> int:
        """The most columns that fit on ``n_qubits``."""
        return n_qubits * self.input.columns_per_qubit

    def on_qubits(self, n_qubits: int) -> Self:
        """The map at this width, if it can have one that its columns do not decide."""
        return self

    def check_width(self, n_features: int) -> None:
        """Refuse a number of columns that this map cannot take, before building anything."""
        name, width = type(self).__name__, self.input.width
        if width is not None and n_features != width:
            raise InputError(f"This {name} takes {width} columns, but X has {n_features}.")
        if width is None and n_features > self.n_columns(MAX_QUBITS):
            raise TooLargeError(
                f"{name} would put {n_features} columns on more than {MAX_QUBITS} qubits. "
                "Use fewer features, or let an estimator reduce them with n_qubits."
            )

    def encode(self, X: np.ndarray) -> tuple[Circuit, np.ndarray]:
        """Turn rows into what a ``Batch`` needs. Nothing runs.

        Parameters
        ----------
        X : ndarray of shape (n_samples, n_features)
            The rows, which are not scaled.

        Returns
        -------
        circuit : Circuit
            The one circuit that serves all rows.
        values : ndarray of shape (n_samples, circuit.n_columns)
            The values of its slots for each row: the features, and then the weights.
        """
        n_rows, n_features = X.shape
        self.check_width(n_features)
        circuit, slots = without_pulses(self.circuit(n_features)), self.slot_values(X)
        weights = self.weight_values(n_features)
        if circuit.n_features > slots.shape[1] or circuit.n_weights > len(weights):
            raise InputError(
                f"The circuit of {type(self).__name__} reads {circuit.n_features} features and "
                f"{circuit.n_weights} weights, but gets {slots.shape[1]} and {len(weights)}."
            )
        if (circuit.n_features, circuit.n_weights) != (slots.shape[1], len(weights)):
            circuit = replace(circuit, n_features=slots.shape[1], n_weights=len(weights))
        return circuit, np.hstack([slots, np.broadcast_to(weights, (n_rows, len(weights)))])

    @staticmethod
    def from_circuit(
        circuit: Any, features: Any = None, weights: Any = None
    ) -> "TrainableFeatureMap":
        """Make your own circuit a map that runs on every backend and is saved with a model.

        Parameters
        ----------
        circuit : str, path, Circuit, or an SDK's circuit or function
            Text is an OpenQASM program, or the path of a ``.qasm`` file.
        features : names, parameters or vectors, default=None
            The parameters that get the columns, in column order. They are needed unless the
            circuit has just one vector, or one run of numbered names, besides its ``weights``.
            For a function, give the number of columns.
        weights : names, parameters, vectors, floats or mapping, default=None
            The trainable parameters, their starting values, or a mapping from one to the other.
            By default every parameter that is not a feature is a weight.

        Returns
        -------
        FeatureMap
            A map of fixed width, which keeps the circuit as OpenQASM text.

        Examples
        --------
        >>> import qfs
        >>> text = "input float a; input float b; qubit q; ry(a * b) q;"
        >>> print(qfs.FeatureMap.from_circuit(text, features="b", weights=[0.5]).draw())
        q0: ─RY(w0*x0)─
        """
        return registry.lookup(FeatureMap.kind, "qasm").from_circuit(circuit, features, weights)

    @documented()
    def to_qasm(
        self,
        n_features: int | None = None,
        *,
        row: ArrayLike | None = None,
        free_weights: bool = False,
    ) -> str:
        """Write the circuit as OpenQASM 3, with an input for each feature.

        Parameters
        ----------
        n_features : int, default=None
            The number of columns. It is needed unless the map has a fixed width or gets ``row``.
        row : array-like of shape (n_features,), default=None
            Numbers to put in place of the features. A map with a classical step needs them.
        free_weights : bool, default=False
            Leave the weights as parameters, and do not put in their present values.

        Returns
        -------
        str
            The program.
        """
        return write_qasm(self._to_export(n_features, row, free_weights))

    @documented(to_qasm)
    def export(
        self,
        sdk: str,
        n_features: int | None = None,
        *,
        row: ArrayLike | None = None,
        free_weights: bool = False,
    ) -> Any:
        """Convert the circuit to an SDK's own object, with a parameter for each feature.

        Parameters
        ----------
        sdk : str
            The name of a circuit converter: "qiskit", "pennylane", "braket" or a plugin's.

        Returns
        -------
        object
            The SDK's circuit, in which qubit q is still qubit q.
        """
        return converter_named(sdk).write(self._to_export(n_features, row, free_weights))

    def draw(self, n_features: int | None = None, width: int = 100) -> str:
        """Draw the circuit as text, cut short if it is large.

        Parameters
        ----------
        n_features : int, default=None
            The number of columns. It is needed unless the map has a fixed width.
        width : int, default=100
            The most characters in a line.

        Returns
        -------
        str
            The drawing, for ``print``.
        """
        picture = drawing.draw(self.circuit(self.stated_width(n_features)), width)
        if self.has_classical_step():
            picture += f"\n\n{_CLASSICAL_STEP}"
        return picture

    def picture(self, n_features: int | None = None, overview: bool = False) -> Picture:
        """Draw the map's circuit, as :meth:`qfs.circuits.Circuit.picture` does. Nothing runs.

        Parameters
        ----------
        n_features : int, default=None
            The number of columns. It is needed unless the map has a fixed width.
        overview : bool, default=False
            Give each gate only a colored mark, as is always done past 20 qubits.

        Returns
        -------
        Picture

        Examples
        --------
        >>> from qfs import AngleFeatureMap
        >>> AngleFeatureMap().picture(3).caption
        'AngleFeatureMap on 3 columns: 3 qubits, 3 gates, depth 1.'
        """
        width = self.stated_width(n_features)
        drawn = self.circuit(width).picture(overview)
        caption = f"{type(self).__name__} on {counted(width, 'column')}: {drawn.caption}"
        if self.has_classical_step():
            caption += f" {_CLASSICAL_STEP}"
        return replace(drawn, caption=caption)

    def _example(self) -> Picture:
        if self.input.width is not None:
            return self.picture()
        width = min(EXAMPLE_WIDTH, self.n_columns(MAX_QUBITS))
        return self._at_one_width(self.picture(width), "n_features")

    def has_classical_step(self) -> bool:
        """Whether the circuit's feature slots hold something else than the row's columns."""
        return type(self).slot_values is not FeatureMap.slot_values

    def stated_width(self, n_features: int | None) -> int:
        """The number of columns, checked. None stands for the map's own, if that is fixed."""
        if n_features is None and self.input.width is not None:
            return self.input.width
        if not isinstance(n_features, int | np.integer) or n_features < 1:
            raise InputError(
                f"{type(self).__name__} takes its width from the data. Give the number of columns, "
                "as in n_features=4."
            )
        self.check_width(n_features)
        return int(n_features)

    def _to_export(
        self, n_features: int | None, row: ArrayLike | None, free_weights: bool
    ) -> Circuit:
        if row is None:
            if self.has_classical_step():
                raise InputError(
                    f"{type(self).__name__} computes its angles from the row outside the circuit, "
                    "so it is exported one row at a time. Give row=[...]."
                )
            X = np.zeros((1, self.stated_width(n_features)))
        else:
            X = np.asarray(row, dtype=float)[None]
            if X.ndim != 2 or n_features not in (None, X.size) or not np.isfinite(X).all():
                raise InputError("row= takes one row, of one finite number for each feature.")
            self.stated_width(X.size)
        circuit, table = self.encode(X)
        if row is not None:
            circuit.lowered(table)  # Refuses a row on which an angle is not defined.

        def fill(slot: Slot) -> Slot | float:
            is_free = free_weights if slot.is_weight else row is None
            return slot if is_free else float(table[0, circuit.column(slot)])

        n_inputs = circuit.n_features if row is None else 0
        ops = [*self.opening().swaps(), *circuit.substituted(fill)]
        return Circuit(circuit.n_qubits, ops, n_inputs, circuit.n_weights if free_weights else 0)


class TrainableFeatureMap(FeatureMap):
    """A map with weight slots, which ``train_kernel`` and the variational models can fit.

    Parameters
    ----------
    weights : sequence of float, default=None
        The values of the trainable angles. None stands for the map's starting values.
    """

    weights: tuple[float, ...] | None = None

    @abstractmethod
    def initial_weights(self, n_features: int) -> np.ndarray:
        """Give the values at which the weights start.

        Parameters
        ----------
        n_features : int
            The number of columns.

        Returns
        -------
        ndarray of shape (n_weights,)
        """

    def weight_values(self, n_features: int) -> np.ndarray:
        initial = self.initial_weights(n_features)
        if self.weights is None:
            return initial
        if len(self.weights) != len(initial):
            raise InputError(
                f"On {n_features} columns {type(self).__name__} has {len(initial)} weights, but "
                f"{len(self.weights)} were given. Give that many, or None."
            )
        return np.array(self.weights)


def frozen_stream(seed: int) -> np.random.RandomState:
    """Draws that are the same in any NumPy, so that a saved model keeps its angles."""
    return np.random.RandomState(seed % 2**32)


def check_size(n_gates: int, feature_map: FeatureMap) -> None:
    if n_gates > MAX_GATES:
        raise TooLargeError(
            f"{type(feature_map).__name__} would have about {n_gates:,} gates; the limit is "
            f"{MAX_GATES:,}. Use fewer features or repetitions, or linear entanglement."
        )
