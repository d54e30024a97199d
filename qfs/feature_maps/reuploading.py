"""Data re-uploading, after Pérez-Salinas et al. 2020."""

import numpy as np
from pydantic import NonNegativeInt

from qfs.circuits import Circuit, features, gate, weights
from qfs.feature_maps.base import TrainableFeatureMap, check_size, frozen_stream
from qfs.feature_maps.entanglement import Repetitions, groups


class ReuploadingFeatureMap(TrainableFeatureMap):
    """``layers`` times: RX(w x_k), a trainable RZ RY RZ on each qubit, and a chain of CZ.

    The weights run by layer, then by qubit, as (w, first RZ, RY, second RZ). Each w starts at 1,
    and ``seed`` draws the starting rotations.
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
