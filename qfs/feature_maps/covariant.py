"""The covariant map of Glick et al. 2024, for data with group structure."""

from math import pi

import numpy as np

from qfs.circuits import Circuit, features, gate, weights
from qfs.core.docstrings import documented
from qfs.core.errors import InputError
from qfs.feature_maps.base import InputSpec, TrainableFeatureMap
from qfs.feature_maps.entanglement import Entanglement, groups


@documented()
class CovariantFeatureMap(TrainableFeatureMap):
    """The covariant map of Glick et al. 2024, for data with group structure.

    It is RY(theta) on every qubit, CZ on each edge, and then RZ(-2 x[2k+1]) and RX(-2 x[2k]) on
    qubit k. So each qubit takes two columns. In a config its type is ``covariant``.

    Parameters
    ----------
    edges : str, list of pairs or Device, default="linear"
        The pairs that get a CZ, in any form that the ``entanglement`` of ``ZZFeatureMap`` takes.
    theta : float, default=pi / 2
        Where the trainable angles start.
    shared : bool, default=True
        Whether all qubits share one trainable angle. Otherwise each has its own.

    Examples
    --------
    >>> import qfs
    >>> qfs.CovariantFeatureMap(shared=False).circuit(6)
    <Circuit: 3 qubits, 11 gates, 6 features, 3 weights>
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
