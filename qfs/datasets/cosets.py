"""The coset data of Glick et al. 2024."""

from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat

from qfs.datasets.arguments import Rows, SampleCount, checked
from qfs.estimators.base import RandomState
from qfs.feature_maps.entanglement import Entanglement, groups


@checked
def make_cosets(
    n_samples: SampleCount = 200,
    n_qubits: Annotated[int, Field(ge=2, le=64)] = 5,
    edges: Entanglement = "linear",
    noise: NonNegativeFloat = 0.01,
    random_state: RandomState = None,
) -> Rows:
    """Two cosets of a graph state's stabiliser, as two angles for each qubit.

    ``CovariantFeatureMap(edges)`` at theta = pi / 2 sends each class to one state, up to the
    Gaussian ``noise`` on the angles. Labels alternate +1, -1. The columns must not be rescaled.
    """
    rng = np.random.default_rng(random_state)
    adjacency = np.zeros((n_qubits, n_qubits), dtype=int)
    for i, j in groups(edges, n_qubits):
        adjacency[i, j] = adjacency[j, i] = 1 - adjacency[i, j]  # a second CZ undoes the first
    y = np.resize([1, -1], n_samples)
    X = rng.uniform(-np.pi / 2, np.pi / 2, (2, 2 * n_qubits))[np.arange(n_samples) % 2]
    flips = rng.integers(2, size=(n_samples, n_qubits))
    X[:, 0::2] += flips * np.pi / 2
    X[:, 1::2] = (1 - 2 * flips) * X[:, 1::2] + (flips @ adjacency % 2) * np.pi / 2
    return X + rng.normal(0, noise, X.shape), y
