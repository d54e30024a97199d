"""The interface of a feature map."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from qfs.circuits import Circuit
from qfs.core.component import Component
from qfs.core.errors import InputError, TooLargeError

MAX_QUBITS = 1024
MAX_GATES = 1_000_000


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
    """

    centre: float = 0.0
    columns_per_qubit: int = 1
    width: int | None = None
    rescale: bool = True


class FeatureMap(Component):
    """Turns a row into a state. A subclass declares its settings and implements ``circuit``.

    >>> from qfs.circuits import Circuit, features, gate
    >>> class Squares(FeatureMap):
    ...     def circuit(self, n_features):
    ...         x = features(n_features)
    ...         return Circuit(n_features, [gate("ry", q, x[q] ** 2) for q in range(n_features)])
    >>> Squares().n_qubits(3)
    3
    """

    kind: ClassVar[str] = "feature_map"

    @property
    def input(self) -> InputSpec:
        return InputSpec()

    @abstractmethod
    def circuit(self, n_features: int) -> Circuit:
        """The circuit for rows of ``n_features`` columns."""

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
        return self.circuit(n_features).n_qubits

    def n_columns(self, n_qubits: int) -> int:
        """The most columns that fit on ``n_qubits``."""
        return n_qubits * self.input.columns_per_qubit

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
        """The circuit for these rows, and its table of values."""
        n_rows, n_features = X.shape
        self.check_width(n_features)
        circuit, slots = self.circuit(n_features), self.slot_values(X)
        weights = self.weight_values(n_features)
        if circuit.n_features > slots.shape[1] or circuit.n_weights > len(weights):
            raise InputError(
                f"The circuit of {type(self).__name__} reads {circuit.n_features} features and "
                f"{circuit.n_weights} weights, but gets {slots.shape[1]} and {len(weights)}."
            )
        if (circuit.n_features, circuit.n_weights) != (slots.shape[1], len(weights)):
            circuit = replace(circuit, n_features=slots.shape[1], n_weights=len(weights))
        return circuit, np.hstack([slots, np.broadcast_to(weights, (n_rows, len(weights)))])


class TrainableFeatureMap(FeatureMap):
    """A map with weight slots. ``weights=None`` stands for its starting values."""

    weights: tuple[float, ...] | None = None

    @abstractmethod
    def initial_weights(self, n_features: int) -> np.ndarray: ...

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


def check_size(n_gates: int, feature_map: FeatureMap) -> None:
    if n_gates > MAX_GATES:
        raise TooLargeError(
            f"{type(feature_map).__name__} would have about {n_gates:,} gates; the limit is "
            f"{MAX_GATES:,}. Use fewer features or repetitions, or linear entanglement."
        )
