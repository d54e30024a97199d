"""The generators, each with the paper that it follows."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt
from scipy.stats import unitary_group

from qfs.circuits import Batch, Expectations, Op, States
from qfs.core.arguments import checked
from qfs.core.docstrings import documented
from qfs.core.errors import InputError, TooLargeError
from qfs.estimators.base import RandomState
from qfs.execution import Executor
from qfs.feature_maps import FeatureMap
from qfs.feature_maps.discrete_log import check_generator, logarithms
from qfs.feature_maps.entanglement import Entanglement, groups
from qfs.feature_maps.huang import E2FeatureMap, HamiltonianFeatureMap, heisenberg_evolution
from qfs.feature_maps.pauli import ZZFeatureMap
from qfs.kernels import Kernel
from qfs.kernels.base import as_table
from qfs.kernels.geometry import (
    REGULARIZATIONS,
    Spectrum,
    classical_spectra,
    closest_kernel,
    separating_labels,
)
from qfs.kernels.projected import ProjectedKernel

DRAWS_AT_ONCE = 2048
MAX_DRAWS_FOR_A_ROW = 1000
MAX_ENGINEERED_ROWS = 5000
QNN_TIME = QNN_STEPS = 10

SampleCount = Annotated[int, Field(ge=2, le=1_000_000)]
FeatureCount = Annotated[int, Field(ge=1, le=30)]
Rows = tuple[np.ndarray, np.ndarray]


def hidden_observable(n_qubits: int, rng: np.random.Generator) -> np.ndarray:
    """V† (Z x ... x Z) V for a Haar-random V: the first thing that ``make_havlicek`` draws."""
    V = unitary_group.rvs(2**n_qubits, random_state=rng)
    parity = 1.0 - 2 * (np.bitwise_count(np.arange(2**n_qubits)) % 2)
    return V.conj().T @ (parity[:, None] * V)


@documented()
@checked
def make_havlicek(
    n_samples: SampleCount = 200,
    n_features: Annotated[int, Field(ge=1, le=8)] = 2,
    gap: Annotated[float, Field(ge=0, lt=1)] = 0.3,
    random_state: RandomState = None,
) -> Rows:
    """Draw angles that a hyperplane in the space of ``ZZFeatureMap(reps=2)`` separates.

    The label is the sign of a hidden observable's mean, as in Havlíček et al. 2019. Each seed hides
    another observable, so split the rows of one call, and do not call twice.

    Parameters
    ----------
    n_samples : int, default=200
        The number of rows.
    n_features : int, default=2
        The number of columns and of qubits, up to 8.
    gap : float, default=0.3
        Rows whose mean lies within this of zero are discarded.
    random_state : int, RandomState or Generator, default=None
        Seeds all that is drawn.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
        Angles in (0, 2 pi]. They must not be rescaled, so give a model ``bandwidth=None``.
    y : ndarray of shape (n_samples,)
        Labels that alternate +1, -1, so the first 40 rows have the paper's 20 of each class.

    Examples
    --------
    >>> import qfs
    >>> X, y = qfs.datasets.make_havlicek(4, random_state=0)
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


@documented(make_havlicek)
@checked
def make_discrete_log(
    n_samples: SampleCount = 500,
    p: int = 8191,
    g: int = 17,
    random_state: RandomState = None,
    secret: NonNegativeInt | None = None,
) -> Rows:
    """Draw integers whose label depends on their discrete logarithm.

    They suit ``DiscreteLogFeatureMap(p, g, k)``, and follow Liu, Arunachalam and Temme 2021. No
    integer repeats until all are used, so looking rows up earns a model nothing.

    Parameters
    ----------
    n_samples : int, default=500
        The number of rows.
    p : int, default=8191
        A prime.
    g : int, default=17
        A generator of the numbers from 1 to p - 1.
    secret : int, default=None
        The exponent at which the positive half starts. By default it is drawn.

    Returns
    -------
    X : ndarray of shape (n_samples, 1)
        Integers from 1 to p - 1.
    y : ndarray of shape (n_samples,)
        +1 on the half of the exponents that starts at ``secret``, and else -1.

    Examples
    --------
    >>> import qfs
    >>> X, y = qfs.datasets.make_discrete_log(6, p=7, g=3, secret=0)
    >>> sorted(X[y == 1, 0].tolist())  # 3**0, 3**2 and 3**1
    [1, 2, 3]
    """
    check_generator(p, g)
    rng = np.random.default_rng(random_state)
    start = rng.integers(p - 1) if secret is None else secret % (p - 1)
    x = np.resize(1 + rng.choice(p - 1, min(n_samples, p - 1), replace=False), n_samples)
    inside = (logarithms(p, g)[x] - start) % (p - 1) <= (p - 3) // 2
    return x[:, None], np.where(inside, 1, -1)


def _rows(X: Any, n_samples: int | None, n_features: int | None, rng: np.random.Generator) -> Any:
    if X is None:
        return rng.normal(size=(n_samples or 400, n_features or 8))
    if n_samples or n_features:
        raise InputError("n_samples and n_features size the rows drawn without X. Leave them out.")
    return as_table(X, "X")


def _own_stream(random_state: Any) -> np.random.Generator:
    """Independent of ``default_rng(random_state)``, from which the caller may have drawn X."""
    return np.random.default_rng(np.random.default_rng(random_state).integers(2**63))


@documented(make_havlicek)
@checked
def make_engineered(
    X: Any = None,
    kernel: Kernel | None = None,
    random_state: RandomState = None,
    noise: Annotated[float, Field(ge=0, le=1)] = 0.1,
    n_samples: SampleCount | None = None,
    n_features: FeatureCount | None = None,
) -> Rows:
    """Make labels that are as easy for a quantum kernel, and as hard for classical ones, as can be.

    It follows Huang et al. 2021. The labels exist for these rows only, so split afterwards. It
    takes O(n_samples**3) time, and at most 5,000 rows.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features), default=None
        The rows, which are not scaled. None draws standard normal ones.
    kernel : Kernel, str or mapping, default=None
        None is ``ProjectedKernel(E2FeatureMap())``. It runs on the built-in engine.
    noise : float, default=0.1
        The probability that a label is replaced by a random sign. 0.1 caps accuracy at about 0.95.
    n_samples, n_features : int, default=None
        The shape of the rows that are drawn without ``X``. None is 400 rows, and 8 columns.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
        The rows, as given or drawn.
    y : ndarray of shape (n_samples,)
        +1 or -1.

    Examples
    --------
    >>> import qfs
    >>> X, y = qfs.datasets.make_engineered(n_samples=20, n_features=3, noise=0, random_state=0)
    >>> X.shape, int(y.sum())
    ((20, 3), 0)
    """
    rng = _own_stream(random_state)
    X = _rows(X, n_samples, n_features, rng)
    if len(X) > MAX_ENGINEERED_ROWS:
        raise TooLargeError(
            f"Labels can be engineered for at most {MAX_ENGINEERED_ROWS:,} rows, not {len(X):,}. "
            "Take a sample."
        )
    quantum = Spectrum.of((kernel or ProjectedKernel(feature_map=E2FeatureMap()))(X))
    classical = classical_spectra(X)
    closest = closest_kernel(classical, quantum)
    if closest is None:  # with few columns none is admissible, and the narrowest comes nearest
        rival, regularization = list(classical.values())[-1], min(REGULARIZATIONS)
    else:
        rival, regularization = classical[closest.kernel], closest.regularization
    values = separating_labels(rival, quantum, regularization)
    y = np.where(values > np.median(values), 1, -1)
    return X, np.where(rng.random(len(y)) < noise, rng.choice([-1, 1], len(y)), y)


def random_network(n_qubits: int, rng: np.random.Generator) -> list[Op]:
    """A Heisenberg chain's evolution under standard normal couplings."""
    return heisenberg_evolution(rng.normal(size=n_qubits - 1).tolist(), QNN_TIME, QNN_STEPS)


@documented(make_engineered)
@checked
def make_qnn_regression(
    X: Any = None,
    feature_map: FeatureMap | None = None,
    random_state: RandomState = None,
    n_samples: SampleCount | None = None,
    n_features: FeatureCount | None = None,
) -> Rows:
    """Make targets from a feature map and a random quantum network, as in Huang et al. 2021.

    Each seed draws another network, so split the rows of one call, and do not call twice.

    Parameters
    ----------
    feature_map : FeatureMap, str or mapping, default=None
        None is ``HamiltonianFeatureMap()``. It runs on the built-in engine.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
        The rows, as given or drawn.
    y : ndarray of shape (n_samples,)
        The mean of Z on qubit 0 after the map and the network, from -1 to 1.

    Examples
    --------
    >>> import qfs
    >>> X, y = qfs.datasets.make_qnn_regression(n_samples=5, n_features=2, random_state=0)
    >>> X.shape, y.shape
    ((5, 2), (5,))
    """
    rng = _own_stream(random_state)
    network_rng, rows_rng = rng.spawn(2)
    X = _rows(X, n_samples, n_features, rows_rng)
    encoding, values = (feature_map or HamiltonianFeatureMap()).encode(X)
    n = encoding.n_qubits
    circuit = encoding.with_ops([*encoding.ops, *random_network(n, network_rng)])
    batch = Batch(circuit, values, Expectations(("Z" + "I" * (n - 1),)))
    return X, Executor().run([batch])[0].values[:, 0]


@documented(make_havlicek)
@checked
def make_cosets(
    n_samples: SampleCount = 200,
    n_qubits: Annotated[int, Field(ge=2, le=64)] = 5,
    edges: Entanglement = "linear",
    noise: NonNegativeFloat = 0.01,
    random_state: RandomState = None,
) -> Rows:
    """Draw two cosets of a graph state's stabilizer, as in Glick et al. 2024.

    ``CovariantFeatureMap(edges)`` at theta = pi / 2 sends each class to one state, up to the noise.

    Parameters
    ----------
    n_qubits : int, default=5
        The number of the graph's vertices, up to 64.
    edges : str, list of pairs or Device, default="linear"
        The graph, in any form that ``CovariantFeatureMap`` takes.
    noise : float, default=0.01
        The standard deviation of the Gaussian noise on each angle.

    Returns
    -------
    X : ndarray of shape (n_samples, 2 * n_qubits)
        Two angles for each qubit. They must not be rescaled.
    y : ndarray of shape (n_samples,)
        Labels that alternate +1, -1.

    Examples
    --------
    >>> import qfs
    >>> X, y = qfs.datasets.make_cosets(4, n_qubits=3, noise=0, random_state=0)
    >>> qfs.FidelityKernel(qfs.CovariantFeatureMap())(X[:1], X[2:3]).round(6)  # of one class
    array([[1.]])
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
