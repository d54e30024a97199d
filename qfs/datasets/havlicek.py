"""The gap data of Havlíček et al. 2019."""

from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.stats import unitary_group

from qfs.circuits import Batch, States
from qfs.core.errors import InputError
from qfs.datasets.arguments import Rows, SampleCount, checked
from qfs.estimators.base import RandomState
from qfs.execution import Executor
from qfs.feature_maps.pauli import ZZFeatureMap

DRAWS_AT_ONCE = 2048
MAX_DRAWS_FOR_A_ROW = 1000


def hidden_observable(n_qubits: int, rng: np.random.Generator) -> np.ndarray:
    """V† (Z x ... x Z) V for a Haar-random V: the first thing that ``make_havlicek`` draws."""
    V = unitary_group.rvs(2**n_qubits, random_state=rng)
    parity = 1.0 - 2 * (np.bitwise_count(np.arange(2**n_qubits)) % 2)
    return V.conj().T @ (parity[:, None] * V)


@checked
def make_havlicek(
    n_samples: SampleCount = 200,
    n_features: Annotated[int, Field(ge=1, le=8)] = 2,
    gap: Annotated[float, Field(ge=0, lt=1)] = 0.3,
    random_state: RandomState = None,
) -> Rows:
    """Angles in (0, 2 pi] that a hyperplane in the space of ``ZZFeatureMap(reps=2)`` separates.

    The label is the sign of a hidden observable's mean, and rows whose mean lies within ``gap``
    of zero are discarded. Labels alternate +1, -1, so ``X[:40]`` is the paper's training set of
    20 rows a class. Each seed hides another observable: split one call's rows, do not call twice.
    The columns must not be rescaled.

    >>> X, y = make_havlicek(4, random_state=0)
    >>> X.shape, y.tolist()
    ((4, 2), [1, -1, 1, -1])
    """
    rng = np.random.default_rng(random_state)
    observable = hidden_observable(n_features, rng)
    feature_map, executor = ZZFeatureMap(reps=2), Executor()
    y = np.resize([1, -1], n_samples)
    X = np.empty((n_samples, n_features))
    unfilled = {label: np.flatnonzero(y == label) for label in (1, -1)}
    drawn = 0
    while missing := sum(map(len, unfilled.values())):
        if drawn > MAX_DRAWS_FOR_A_ROW * (n_samples - missing + 20):
            raise InputError(
                f"Only {n_samples - missing:,} of {drawn:,} points on {n_features} qubits passed "
                f"the gap of {gap}. Use a smaller gap, or fewer features."
            )
        points = 2 * np.pi * (1 - rng.random((DRAWS_AT_ONCE, n_features)))
        states = executor.run([Batch(*feature_map.encode(points), States())])[0].values
        means = np.sum((states.conj() @ observable) * states, axis=1).real
        for label, rows in unfilled.items():
            passed = points[label * means >= gap][: len(rows)]
            X[rows[: len(passed)]], unfilled[label] = passed, rows[len(passed) :]
        drawn += DRAWS_AT_ONCE
    return X, y
