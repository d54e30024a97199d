"""Maps with one qubit for each column, which the column turns directly."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, NonNegativeInt

from qfs.circuits import Circuit, features, gate, weights
from qfs.feature_maps.base import FeatureMap, TrainableFeatureMap, check_size, frozen_stream
from qfs.feature_maps.entanglement import Entanglement, Repetitions, groups


def _upper(value: Any) -> Any:
    return value.upper() if isinstance(value, str) else value


class AngleFeatureMap(FeatureMap):
    """Turns qubit k by x_k. The kernel is the product of cos^2((x_k - y_k) / 2) on every axis."""

    rotation: Annotated[Literal["X", "Y", "Z"], BeforeValidator(_upper)] = "Y"

    def circuit(self, n_features: int) -> Circuit:
        # RZ does nothing to |0>, so it needs an H first.
        ops = [gate("h", q) for q in range(n_features) if self.rotation == "Z"]
        ops += [gate(f"r{self.rotation.lower()}", x.index, x) for x in features(n_features)]
        return Circuit(n_features, ops)


class IQPFeatureMap(FeatureMap):
    """PennyLane's ``IQPEmbedding``: H and RZ(x_i) on each qubit, RZZ(x_i x_j) on each pair."""

    reps: Repetitions = 1
    entanglement: Entanglement = "full"

    def circuit(self, n_features: int) -> Circuit:
        x = features(n_features)
        ops = [gate("h", q) for q in range(n_features)]
        ops += [gate("rz", q, x[q]) for q in range(n_features)]
        ops += [gate("rzz", (i, j), x[i] * x[j]) for i, j in groups(self.entanglement, n_features)]
        check_size(len(ops) * self.reps, self)
        return Circuit(n_features, ops * self.reps)


class ReuploadingFeatureMap(TrainableFeatureMap):
    """``layers`` times: RX(w x_k), a trainable RZ RY RZ on each qubit, and a chain of CZ.

    This is the data re-uploading of Pérez-Salinas et al. 2020. The weights run by layer, then by
    qubit, as (w, first RZ, RY, second RZ). Each w starts at 1, and ``seed`` draws the others.
    """

    layers: Repetitions = 2
    seed: NonNegativeInt = 0

    def initial_weights(self, n_features: int) -> np.ndarray:
        values = frozen_stream(self.seed).uniform(-np.pi, np.pi, (self.layers * n_features, 4))
        values[:, 0] = 1
        return values.ravel()

    def circuit(self, n_features: int) -> Circuit:
        check_size(5 * self.layers * n_features, self)
        x, slots = features(n_features), iter(weights(4 * self.layers * n_features))
        ops = []
        for _ in range(self.layers):
            for q in range(n_features):
                ops.append(gate("rx", q, next(slots) * x[q]))
                ops += [gate(name, q, next(slots)) for name in ("rz", "ry", "rz")]
            ops += [gate("cz", pair) for pair in groups("linear", n_features)]
        return Circuit(n_features, ops)
