"""From raw columns to the numbers that a feature map gets. Fitted on training rows only."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy.fft import dct
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from qfs.core.errors import InputError

OUTLIER = 3.0  # standard deviations
HEAVY_TAILS = 4.0  # a kurtosis, which is 3 for a normal distribution
FAR = 1 / 3  # of a column's range


@dataclass(frozen=True, eq=False)
class Preparation:
    """x -> centre + bandwidth * ((x - mean) / scale) @ projection, or x if bandwidth is None.

    The standardised columns that ``softened`` marks pass through arcsinh, to draw in their tails.
    Before the bandwidth, the training rows have a root-mean-square length of 1 and lie within
    ``angle_range``, and their raw columns lie within ``column_range``. Other rows are held at the
    edges of both, since further out their angles would wrap around.
    """

    n_columns: int
    bandwidth: float | None = None
    centre: float = 0.0
    mean: Any = None
    scale: Any = None
    projection: Any = None
    softened: Any = None
    column_range: Any = None
    angle_range: Any = None

    def __call__(self, X: np.ndarray) -> np.ndarray:
        X = _held(X, self.column_range)
        if self.bandwidth is None:
            return X
        return self.centre + self.bandwidth * _held(self._unit_angles(X), self.angle_range)

    def _unit_angles(self, X: np.ndarray) -> np.ndarray:
        standard = (X - self.mean) / self.scale
        return np.dot(_soften(standard, self.softened), self.projection)

    @property
    def setting(self) -> float | Literal["clip"] | None:
        """The ``bandwidth`` that gives this preparation without a search."""
        return self.bandwidth or (None if self.column_range is None else "clip")

    def within(self, X: np.ndarray) -> "Preparation":
        """Holding new rows near the range of these."""
        angles = None if self.bandwidth is None else _reach_of(self._unit_angles(X))
        return replace(self, column_range=_reach_of(X), angle_range=angles)

    def widened(self, X: np.ndarray) -> "Preparation":
        """With a range that takes in these training rows too."""
        if self.column_range is None:
            return self
        new = self.within(X)
        both = {k: (vars(self)[k], vars(new)[k]) for k in ("column_range", "angle_range")}
        ranges = {k: _range_of(np.vstack(pair)) for k, pair in both.items() if pair[0] is not None}
        return replace(self, **ranges)  # type: ignore[arg-type]

    def columns_outside(self, X: np.ndarray) -> np.ndarray:
        """The columns that varied in training, and whose range one row leaves far, or most do."""
        if self.column_range is None:
            return np.empty(0, dtype=int)
        low, high = self.column_range
        beyond = np.maximum(low - X, X - high)
        is_far, are_most = beyond.max(axis=0) > FAR * (high - low), (beyond > 0).mean(axis=0) > 0.5
        return np.flatnonzero((high > low) & (is_far | are_most))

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
        optional = {
            "softened": (n_features,),
            "column_range": (2, n_features),
            "angle_range": (2, n_columns),
        }
        for name, shape in optional.items():
            fits = fits and (saved.get(name) is None or np.shape(saved[name]) == shape)
        if not fits or type(n_columns) is not int:
            raise ValueError("its preparation does not fit its columns")
        return cls(**saved)

    @classmethod
    def standardizing(cls, X: np.ndarray) -> "Preparation":
        """What a classical model gets: every column, with the care that a feature map's get."""
        return cls.scaling(X, None, 0.0, softens=True).within(X)

    @classmethod
    def scaling(
        cls, X: np.ndarray, n_columns: int | None, centre: float, softens: bool = False
    ) -> "Preparation":
        """Standardise, then reduce by PCA or repeat to reach any ``n_columns``. Bandwidth 1."""
        with np.errstate(over="ignore", invalid="ignore"):
            scaler = StandardScaler().fit(X)
        if len(huge := np.flatnonzero(~np.isfinite(scaler.var_))):
            raise InputError(f"Column {huge[0]} holds numbers too large to square. Rescale it.")
        standard = (X - scaler.mean_) / scaler.scale_
        n_rows, n_features = X.shape
        softened = None
        if softens:
            softened = np.mean(np.square(np.square(standard)), axis=0) > HEAVY_TAILS
            standard = _soften(standard, softened)
        shift = 1.0, centre, scaler.mean_, scaler.scale_
        if n_columns is None:  # a number serves, where a matrix for many columns would be large
            return cls(n_features, *shift, 1 / _length(standard), softened)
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
        return cls(n_columns, *shift, projection / _length(standard @ projection), softened)


def _soften(standard: np.ndarray, columns: np.ndarray | None) -> np.ndarray:
    """In place."""
    return standard if columns is None else np.arcsinh(standard, out=standard, where=columns)


def _length(rows: np.ndarray) -> float:
    """The root-mean-square length, or 1 if there is none to scale."""
    length = float(np.sqrt(np.sum(rows**2) / len(rows)))
    return length if length > 1e-12 else 1.0


def _range_of(X: np.ndarray) -> np.ndarray:
    return np.array([X.min(axis=0), X.max(axis=0)])


def _reach_of(X: np.ndarray) -> np.ndarray:
    """The range, and as far beyond it as two gaps between rows, but at most a twentieth."""
    low, high = _range_of(X)
    margin = (high - low) * min(2 / len(X), 0.05)
    return np.array([low - margin, high + margin])


def _held(X: np.ndarray, limits: np.ndarray | None) -> np.ndarray:
    return X if limits is None else X.clip(*limits)
