"""The projected kernel of Huang et al. 2021."""

from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator
from scipy.spatial.distance import cdist

from qfs.circuits import Batch, Expectations, Result
from qfs.circuits.paulis import PauliSet, pauli_strings
from qfs.core.docstrings import documented
from qfs.core.errors import InputError
from qfs.execution import Executor, Work
from qfs.execution.stages import clipped
from qfs.feature_maps import FeatureMap
from qfs.feature_maps.pauli import ZZFeatureMap
from qfs.kernels.base import Kernel
from qfs.kernels.shadows import bloch_vectors, snapshots

_MOST_FOR_DIFFERENCES = 24  # with more means, a matrix product is quicker
_ROWS_AT_ONCE = 32


def pauli_means(feature_map: FeatureMap, observables: PauliSet, X: np.ndarray) -> Batch:
    """The batch that measures the observables on each row's state."""
    circuit, values = feature_map.encode(X)
    own = feature_map.opening().n_own_qubits(circuit)
    paulis = pauli_strings(observables, own, circuit.n_qubits - own)
    return Batch(circuit, values, Expectations(paulis))


@documented()
class ProjectedKernel(Kernel):
    """The projected kernel of Huang et al. 2021: ``K(x, y) = exp(-gamma |v(x) - v(y)|^2)``.

    v holds the means of some Pauli strings. By default it is every qubit's Bloch vector, which with
    shots or noise costs three circuits for each row. A pair costs none, and the matrix stays
    positive semidefinite under any noise. In a config its type is ``projected``.

    Parameters
    ----------
    gamma : float or "auto", default="auto"
        "auto" is ``3 gamma_scale / (length of v * variance of v)``, taken from the training rows:
        Y, or X when it is alone. An estimator freezes it when fitted.
    gamma_scale : float, default=1.0
        The factor in that formula.
    shadows : int, default=None
        Measure v from a classical shadow instead: this many snapshots of each row, each with every
        qubit in a random basis. A snapshot is one shot, unless the backend states ``shots``.
    observables : "local", "pairs", "z" or list of str, default="local"
        The Pauli strings, as in ``QuantumFeatures``. Shadows measure only "local".

    Examples
    --------
    >>> import qfs
    >>> qfs.ProjectedKernel(qfs.ZZFeatureMap(), gamma=1)([[0.1, 0.2]], [[0.5, 0.7]]).round(6)
    array([[0.096485]])
    """

    cacheable: ClassVar[bool] = True

    feature_map: FeatureMap = Field(default_factory=ZZFeatureMap)
    gamma: PositiveFloat | Literal["auto"] = "auto"
    gamma_scale: PositiveFloat = 1.0
    shadows: Annotated[int, Field(ge=6, le=10**6)] | None = None
    observables: PauliSet = "local"

    @model_validator(mode="after")
    def _check_shadows(self) -> Self:
        if self.shadows is not None and self.observables != "local":
            raise InputError("Shadows measure only observables='local'. Leave out one of the two.")
        return self

    def is_definite(self, executor: Executor) -> bool:
        return True

    def simplest(self) -> Self:
        return self.model_copy(update={"shadows": None})

    def embedding(self, X: np.ndarray, executor: Executor) -> Work[Result]:
        """The mean of each of the observables."""
        means, count = pauli_means(self.feature_map, self.observables, X), self.shadows
        if count is None:
            return Work.of([means], lambda results: results[0])
        own = self.feature_map.opening().n_own_qubits(means.circuit)
        batch = snapshots(means.circuit, means.values, own, count, executor)
        return Work.of([batch], lambda results: clipped(bloch_vectors(results[0], count), means))

    def frozen(self, training: np.ndarray) -> Self:
        if self.gamma != "auto":
            return self
        spread = training.shape[1] / 3 * float(training.var())
        return self.model_copy(
            update={"gamma": self.gamma_scale / (spread if spread > 1e-12 else 1)}
        )

    def compare(self, left: Result, right: Result | None, executor: Executor) -> Result:
        other = right or left
        gamma = float(self.frozen(other.values).gamma)
        matrix = _gaussian(left.values, other.values, gamma)
        raw = None if left.raw is None else _gaussian(left.raw, other.unmitigated, gamma)
        variances = None
        if left.variances is not None and other.variances is not None:
            spread = _spread(left.values, left.variances, other.values)
            spread += _spread(other.values, other.variances, left.values).T
            variances = (2 * gamma * matrix) ** 2 * np.maximum(spread, 0)  # to first order
        return Result.derived([left] if right is None else [left, right], matrix, variances, raw)


def _gaussian(left: np.ndarray, right: np.ndarray, gamma: float) -> np.ndarray:
    if left.shape[1] <= _MOST_FOR_DIFFERENCES or not len(right):
        distances = cdist(left, right, "sqeuclidean")
    else:
        distances = _by_a_product(left, right)
    distances *= -gamma
    return np.exp(distances, out=distances)


def _by_a_product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Squared distances. Centering keeps the digits of rows that lie close together."""
    others = right - right.mean(axis=0)
    rows = others if left is right else left - right.mean(axis=0)
    distances, norms = rows @ others.T, np.vecdot(others, others)
    distances *= -2
    for top in range(0, len(rows), _ROWS_AT_ONCE):  # adding the norms as one keeps symmetry
        own, block = rows[top : top + _ROWS_AT_ONCE], distances[top : top + _ROWS_AT_ONCE]
        block += np.add.outer(np.vecdot(own, own), norms)
    if left is right:
        np.fill_diagonal(distances, 0)
    return np.maximum(distances, 0, out=distances)


def _spread(rows: np.ndarray, variances: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The sum over k of variances[i, k] (rows[i, k] - others[j, k])^2."""
    own = (variances * rows**2).sum(axis=1, keepdims=True)
    return own - 2 * (variances * rows) @ others.T + variances @ (others**2).T
