"""Instantaneous quantum polynomial circuits."""

from qfs.circuits import Circuit, features, gate
from qfs.feature_maps.base import FeatureMap, check_size
from qfs.feature_maps.entanglement import Entanglement, Repetitions, groups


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
