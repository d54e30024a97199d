"""A feature map, an ansatz and an observable, put together for a number of columns."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from qfs.circuits import Circuit, Expectations, Op
from qfs.circuits.angles import slots_of
from qfs.core.errors import InputError
from qfs.estimators.variational.ansatz import Ansatz, ModelCircuit
from qfs.estimators.variational.observables import Observable, Readout, bits_for
from qfs.execution import Executor
from qfs.execution.gradients import ParameterShift, circuit_function
from qfs.feature_maps.base import FeatureMap, TrainableFeatureMap

_THE_MAP = Op("feature map")


@dataclass(frozen=True, eq=False)
class Architecture:
    """A point is the map's weights, then the ansatz's, then the readout's parameters.

    With ``first_scale`` a fixed observable gets a trained factor, which starts at that value. A
    ``threshold`` is not trained.
    """

    feature_map: FeatureMap
    ansatz: Ansatz
    observable: Observable
    n_columns: int
    n_outputs: int
    squares: bool = False
    first_scale: float | None = None
    threshold: float | None = None

    @cached_property
    def _encoding(self) -> Circuit:
        circuit = self.feature_map.circuit(self.n_columns)
        values = self.feature_map.weight_values(self.n_columns)
        if isinstance(self.feature_map, TrainableFeatureMap):
            return replace(circuit, n_weights=len(values))
        ops = circuit.substituted(lambda slot: values[slot.index] if slot.is_weight else slot)
        return Circuit(circuit.n_qubits, ops, circuit.n_features)

    @cached_property
    def _outline(self) -> ModelCircuit:
        """The ansatz after one op that stands for the map, on the map's qubits without ancillas."""
        n_qubits = self.feature_map.opening().n_own_qubits(self._encoding)
        stand_in = replace(self._encoding, n_qubits=n_qubits, ops=(_THE_MAP,))
        return self.ansatz.after(stand_in, bits_for(self.n_outputs))

    @cached_property
    def _whole(self) -> ModelCircuit:
        encoding, opening = self._encoding, self.feature_map.opening()
        if opening.layout is None:
            return self.ansatz.after(encoding, bits_for(self.n_outputs))
        # Only the map's first use starts from all zeros. Each later one needs its opening.
        outline, ops = self._outline.circuit, list[Op]()
        for op in outline.ops:
            if op is _THE_MAP:
                ops += [*(opening.swaps() if ops else ()), *encoding.ops]
            elif op.name == _THE_MAP.name:
                raise InputError(
                    f"{type(self.ansatz).__name__} rewrites the feature map, which cannot be done "
                    "once it is routed. Import the circuit as it was before transpiling."
                )
            else:
                ops.append(op)
        n_qubits = max(outline.n_qubits, encoding.n_qubits)
        return self._outline._replace(circuit=replace(outline, n_qubits=n_qubits, ops=tuple(ops)))

    def _check_trainable(self) -> None:
        self.ansatz.check_trainable()
        if self.feature_map.opening().resets and _THE_MAP in self._outline.circuit.ops[1:]:
            raise InputError(
                "The feature map begins with a reset or a state preparation, which is mid-circuit "
                f"where {type(self.ansatz).__name__} repeats the map. Remove it, write it as "
                "gates, or use ansatz='layered'."
            )

    @property
    def circuit(self) -> Circuit:
        return self._whole.circuit

    @property
    def n_qubits(self) -> int:
        """The model's qubits, without the ancillas of routing."""
        model = self._outline if self.feature_map.opening().layout else self._whole
        return model.circuit.n_qubits - self.ansatz.n_ancillas()

    @cached_property
    def readout(self) -> Readout:
        outputs, idle = self._whole.outputs, "I" * (self.circuit.n_qubits - self.n_qubits)
        readout = self.observable.readout(self.n_qubits, outputs, self.n_outputs, self.squares)
        if idle and isinstance(readout.measurement, Expectations):
            paulis = tuple(pauli + idle for pauli in readout.measurement.paulis)
            readout = replace(readout, measurement=replace(readout.measurement, paulis=paulis))
        if readout.trained is None and self.first_scale is not None:
            readout = replace(readout, trained=(1, 1), first_scale=self.first_scale)
        return replace(readout, threshold=self.threshold)

    @property
    def fits(self) -> bool:
        """Whether the ansatz and the observable take this many qubits."""
        try:
            return self.readout is not None
        except InputError:
            return False

    @property
    def is_hyperplane(self) -> bool:
        """Whether the states are the feature map's own, with nothing trained before a feature."""
        later = self.circuit.ops[len(self._encoding.ops) :]
        slots = [slot for op in later for angle in op.angles for slot in slots_of(angle)]
        return not self._encoding.n_weights and all(slot.is_weight for slot in slots)

    def function(self, X: np.ndarray, executor: Executor) -> ParameterShift:
        """The measured terms on prepared rows, as a function of the weights."""
        features = self.feature_map.encode(X)[1][:, : self.circuit.n_features]
        return circuit_function(self.circuit, features, self.readout.measurement, executor)

    def start(self, seed: int) -> np.ndarray:
        self._check_trainable()
        rng, readout, n_own = np.random.default_rng(seed), self.readout, self._encoding.n_weights
        angles = rng.uniform(-np.pi, np.pi, self.circuit.n_weights)
        angles[:n_own] = self.feature_map.weight_values(self.n_columns)[:n_own]
        if self._whole.start is not None:
            angles[n_own:] = self._whole.start
        shape = readout.trained or (0,)
        trained = np.ones(shape) if readout.two_valued else rng.normal(size=shape)
        thresholds = np.full(self.n_outputs, self.threshold or 0.0)
        return np.concatenate([angles, trained.ravel(), thresholds])

    def unpacked(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The weights, the coefficients and the thresholds."""
        n = self.circuit.n_weights
        if point.shape != (n + np.prod(self.readout.trained or 0) + self.n_outputs,):
            raise InputError("The model's parameters do not match its circuit. Fit it again.")
        return point[:n], *self.readout.unpacked(point[n:])

    def outputs(self, values: np.ndarray, point: np.ndarray) -> np.ndarray:
        """f - d, from the measured terms."""
        _, coefficients, thresholds = self.unpacked(point)
        return values[:, : len(coefficients)] @ coefficients - thresholds

    def trained_map(self, point: np.ndarray) -> FeatureMap:
        n_own = self._encoding.n_weights
        update = {"weights": tuple(point[:n_own].tolist())} if n_own else {}
        return self.feature_map.model_copy(update=update, deep=True)
