"""The two kinds of quantum label in Huang et al. 2021."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from qfs.circuits import Batch, Expectations, Op
from qfs.core.errors import InputError, TooLargeError
from qfs.datasets.arguments import Rows, SampleCount, checked
from qfs.estimators.base import RandomState
from qfs.execution import Executor
from qfs.feature_maps import FeatureMap
from qfs.feature_maps.huang import E2FeatureMap, HamiltonianFeatureMap, heisenberg_evolution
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

MAX_ENGINEERED_ROWS = 5000
QNN_TIME = QNN_STEPS = 10

FeatureCount = Annotated[int, Field(ge=1, le=30)]


def _rows(X: Any, n_samples: int | None, n_features: int | None, rng: np.random.Generator) -> Any:
    if X is None:
        return rng.normal(size=(n_samples or 400, n_features or 8))
    if n_samples or n_features:
        raise InputError("n_samples and n_features size the rows drawn without X. Leave them out.")
    return as_table(X, "X")


def _own_stream(random_state: Any) -> np.random.Generator:
    """Independent of ``default_rng(random_state)``, from which the caller may have drawn X."""
    return np.random.default_rng(np.random.default_rng(random_state).integers(2**63))


@checked
def make_engineered(
    X: Any = None,
    kernel: Kernel | None = None,
    random_state: RandomState = None,
    noise: Annotated[float, Field(ge=0, le=1)] = 0.1,
    n_samples: SampleCount | None = None,
    n_features: FeatureCount | None = None,
) -> Rows:
    """Labels for X that are as easy for ``kernel``, and as hard for classical kernels, as can be.

    They exist for these rows only, so split afterwards. Takes O(rows**3) time.

    Parameters
    ----------
    X : array-like, optional
        Goes to the kernel unchanged. None draws ``n_samples`` (400) standard normal rows of
        ``n_features`` (8) columns.
    kernel : Kernel, name or mapping, optional
        None is ``ProjectedKernel(E2FeatureMap())``.
    noise : float
        The chance that a label is replaced by a random sign. 0.1 caps accuracy at about 0.95.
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


@checked
def make_qnn_regression(
    X: Any = None,
    feature_map: FeatureMap | None = None,
    random_state: RandomState = None,
    n_samples: SampleCount | None = None,
    n_features: FeatureCount | None = None,
) -> Rows:
    """Targets from -1 to 1: the mean of Z on qubit 0, after the map and a random quantum network.

    X is as in :func:`make_engineered`. ``feature_map=None`` is ``HamiltonianFeatureMap()``.
    Each seed draws another network: split one call's rows, do not call twice.
    """
    rng = _own_stream(random_state)
    network_rng, rows_rng = rng.spawn(2)
    X = _rows(X, n_samples, n_features, rows_rng)
    encoding, values = (feature_map or HamiltonianFeatureMap()).encode(X)
    n = encoding.n_qubits
    circuit = encoding.with_ops([*encoding.ops, *random_network(n, network_rng)])
    batch = Batch(circuit, values, Expectations(("Z" + "I" * (n - 1),)))
    return X, Executor().run([batch])[0].values[:, 0]
