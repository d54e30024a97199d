"""From raw columns to the numbers that a feature map gets. Fitted on training rows only."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy.fft import dct
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from qfs.core.component import to_plain
from qfs.core.digest import digest
from qfs.core.errors import InputError, UnsupportedError
from qfs.execution import Executor
from qfs.execution.identity import rounded
from qfs.feature_maps import FeatureMap

AUTO_MAX_QUBITS = 10
# Each further qubit adds error on a device, and quadruples the cost of simulating one.
AUTO_MAX_NOISY_QUBITS = 6
BANDWIDTHS = (0.25, 0.45, 0.7, 1.0, 1.4, 2.0)
OUTLIER = 3.0  # standard deviations


@dataclass(frozen=True, eq=False)
class Preparation:
    """x -> centre + bandwidth * ((x - mean) / scale) @ projection, or x if bandwidth is None.

    Before the bandwidth, the training rows have a root-mean-square length of 1.
    """

    n_columns: int
    bandwidth: float | None = None
    centre: float = 0.0
    mean: Any = None
    scale: Any = None
    projection: Any = None

    def __call__(self, X: np.ndarray) -> np.ndarray:
        if self.bandwidth is None:
            return X
        return self.centre + self.bandwidth * (((X - self.mean) / self.scale) @ self.projection)

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Preparation":
        """The one in a saved model's state, which must fit that model's columns."""
        saved, n_features = state["preparation"], state["n_features_in_"]
        n_columns, centre, bandwidth = saved["n_columns"], saved["centre"], saved["bandwidth"]
        shapes = [np.shape(saved[name]) for name in ("mean", "scale", "projection")]
        if bandwidth is None:
            fits = n_columns == n_features and not any(shapes)
        else:
            fits = shapes == [(n_features,), (n_features,), (n_features, n_columns)]
            fits = fits and type(bandwidth) in (int, float) and type(centre) in (int, float)
        if not fits or type(n_columns) is not int:
            raise ValueError("its preparation does not fit its columns")
        return cls(**saved)

    @classmethod
    def scaling(cls, X: np.ndarray, n_columns: int, centre: float) -> "Preparation":
        """Standardise, then reduce by PCA or repeat to reach ``n_columns``. Bandwidth 1."""
        with np.errstate(over="ignore", invalid="ignore"):
            scaler = StandardScaler().fit(X)
        if len(huge := np.flatnonzero(~np.isfinite(scaler.var_))):
            raise InputError(f"Column {huge[0]} holds numbers too large to square. Rescale it.")
        standard = (X - scaler.mean_) / scaler.scale_
        n_rows, n_features = X.shape
        projection = np.zeros((n_features, n_columns))
        if n_columns >= n_features:
            source = np.arange(n_columns) % n_features
            # A column's copies share its length, so repeating favours no column.
            projection[source, np.arange(n_columns)] = np.bincount(source)[source] ** -0.5
        elif standard.any():
            rank = min(n_columns, n_rows)
            # A column that is nearly constant has huge outliers, which would claim a component.
            tamed = standard.clip(-OUTLIER, OUTLIER)
            projection[:, :rank] = PCA(rank, random_state=0).fit(tamed).components_.T
        if n_columns != n_features:
            # A rotation keeps distances and evens out the qubits' angles, so none wraps early.
            projection = dct(projection, type=4, norm="ortho")
        length = np.sqrt(np.sum((standard @ projection) ** 2) / n_rows)
        projection /= length if length > 1e-12 else 1
        return cls(n_columns, 1.0, centre, scaler.mean_, scaler.scale_, projection)


def auto_width(executor: Executor) -> int | None:
    """The widest circuit to which ``n_qubits="auto"`` shrinks on a device, if any."""
    limits = [executor.max_qubits, AUTO_MAX_NOISY_QUBITS if executor.capabilities.noisy else None]
    return min(filter(None, limits), default=None)


def preparations(
    X: np.ndarray,
    feature_map: FeatureMap,
    bandwidth: float | Literal["auto"] | None,
    n_qubits: int | Literal["auto"],
    executor: Executor,
    *,
    circuit_width: Callable[[int], int] | None = None,
    fill_to: int = 0,
    bandwidths: Sequence[float] = BANDWIDTHS,
    auto_max_qubits: int = AUTO_MAX_QUBITS,
) -> list[Preparation]:
    """The preparations that the settings allow: one, unless ``bandwidth="auto"`` has a choice.

    ``circuit_width`` gives the qubits that run for a number of columns, if more than the map's.
    Columns are repeated only with ``fill_to``, the fewest qubits that "auto" should use.
    """
    spec, n_features = feature_map.input, X.shape[1]
    name = type(feature_map).__name__
    width_of = circuit_width or feature_map.n_qubits
    device_width = auto_width(executor)

    def checked(n_columns: int) -> int:
        feature_map.check_width(n_columns)
        if n_qubits not in ("auto", actual := feature_map.n_qubits(n_columns)):
            cure = ", or a number for bandwidth, which reduces them"
            raise InputError(
                f"n_qubits={n_qubits} does not fit: {name} puts {n_columns} columns on {actual} "
                f"qubits. Use n_qubits='auto'{cure if actual > int(n_qubits) else ''}."
            )
        executor.check_width(width_of(n_columns))
        return n_columns

    if bandwidth is None or (bandwidth == "auto" and not spec.rescale):
        return [Preparation(checked(n_features))]

    if spec.width is not None:
        n_columns = min(spec.width, n_features)
    else:
        wanted = max(n_features, feature_map.n_columns(fill_to)) if fill_to else n_features
        if n_qubits == "auto":
            n_columns = min(wanted, feature_map.n_columns(auto_max_qubits))
        else:
            most = feature_map.n_columns(n_qubits)
            n_columns = most if fill_to else min(most, n_features)
        step = spec.columns_per_qubit
        n_columns -= n_columns % step
        if n_columns < 1:
            raise UnsupportedError(f"{name} needs more columns or qubits than it was given.")
        while n_qubits == "auto" and device_width and n_columns > step:
            if width_of(n_columns) <= device_width:
                break
            n_columns -= step
    scaling = _settled_scaling(X, checked(n_columns), spec.centre, executor)
    if bandwidth != "auto":
        return [replace(scaling, bandwidth=bandwidth)]
    candidates = [replace(scaling, bandwidth=value) for value in bandwidths]
    if n_features == n_columns or (n_features < n_columns and n_qubits == "auto"):
        candidates.append(Preparation(n_features))
    return candidates


def _settled_scaling(
    X: np.ndarray, n_columns: int, centre: float, executor: Executor
) -> Preparation:
    """Where principal components tie, each BLAS build finds others."""
    fields = executor.settled(
        lambda: digest("scaling", rounded(X), n_columns, centre),
        lambda: to_plain(asdict(Preparation.scaling(X, n_columns, centre))),
    )
    return Preparation(**fields | {k: np.array(fields[k]) for k in ("mean", "scale", "projection")})
