"""The covariant map of Glick et al. 2024, for data with group structure."""

from math import pi

import numpy as np

from qfs.circuits import Circuit, features, gate, weights
from qfs.core.errors import InputError
from qfs.feature_maps.base import InputSpec, TrainableFeatureMap
from qfs.feature_maps.entanglement import Entanglement, groups


class CovariantFeatureMap(TrainableFeatureMap):
    """RY(theta) on every qubit, CZ on each edge, then RZ(-2 x[2k+1]) and RX(-2 x[2k]) on qubit k.

    Parameters
    ----------
    edges : the name of an entanglement, such as "linear", or a list of pairs
    theta : float
        Where the trainable angles start.
    shared : bool
        One trainable angle for all qubits, or one each.
    """

    edges: Entanglement = "linear"
    theta: float = pi / 2
    shared: bool = True

    @property
    def input(self) -> InputSpec:
        return InputSpec(columns_per_qubit=2, rescale=False)

    def initial_weights(self, n_features: int) -> np.ndarray:
        return np.full(1 if self.shared else n_features // 2, self.theta)

    def circuit(self, n_features: int) -> Circuit:
        if n_features % 2:
            raise InputError(
                f"CovariantFeatureMap takes two columns for each qubit, but X has {n_features}. "
                "Add or drop a column."
            )
        n = n_features // 2
        x, theta = features(n_features), weights(n)
        ops = [gate("ry", q, theta[0 if self.shared else q]) for q in range(n)]
        ops += [gate("cz", edge) for edge in groups(self.edges, n)]
        ops += [gate("rz", q, -2 * x[2 * q + 1]) for q in range(n)]
        ops += [gate("rx", q, -2 * x[2 * q]) for q in range(n)]
        return Circuit(n, ops)
