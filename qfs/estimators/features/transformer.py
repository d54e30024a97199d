"""Pauli means as a scikit-learn transformer."""

from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from qfs.circuits import Result
from qfs.circuits.paulis import pauli_name
from qfs.core.docstrings import documented
from qfs.estimators.base import Estimator
from qfs.estimators.features.measuring import FeatureFit, MeasuresFeatures
from qfs.estimators.inputs import Given, TrainingData
from qfs.estimators.prepared import CommonSettings
from qfs.execution.identity import rounded


class _KnownRows:
    def __init__(self, rows: np.ndarray) -> None:
        self._rows = rounded(rows)

    @cached_property
    def _places(self) -> dict[bytes, int]:
        return {row.tobytes(): position for position, row in enumerate(self._rows)}

    def positions(self, rows: np.ndarray) -> np.ndarray:
        """Where each row stands among these, or -1. The same table keeps its order, copies too."""
        if np.array_equal(rows := rounded(rows), self._rows):
            return np.arange(len(rows))
        return np.array([self._places.get(row.tobytes(), -1) for row in rows])


class _Measured(NamedTuple):
    """The prepared training rows, their features, and the identity of the backend then."""

    rows: _KnownRows
    features: Result
    backend: str


@documented(CommonSettings)
class QuantumFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, MeasuresFeatures):
    """Turns each row into the means of Pauli strings in its state, for any classical model.

    Strings that commute qubit by qubit share a circuit. With shots or noise a row costs three
    circuits for "local", nine for "pairs" and one for "z", at any width. ``fit`` runs none, and the
    rows of ``fit_transform`` are not measured again until the backend changes.

    Examples
    --------
    >>> import numpy as np, qfs
    >>> features = qfs.QuantumFeatures("angle", ["ZI", "ZZ"], bandwidth=None)
    >>> features.fit_transform([[0, np.pi], [np.pi / 3, 0]]).round(6).tolist()
    [[1.0, -1.0], [0.5, 0.5]]
    >>> features.get_feature_names_out().tolist()
    ['Z0', 'Z0Z1']
    """

    def __sklearn_is_fitted__(self) -> bool:
        return "feature_map_" in vars(self)

    def fit(self, X: Any, y: Any = None) -> Self:  # type: ignore[override]
        """Learn how to prepare the columns. No circuit runs on the backend.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows, as numbers without gaps.
        y : array-like, default=None
            It is ignored.

        Returns
        -------
        self
            The fitted transformer.
        """
        self._setup_fit(Given(X, y), None)
        return self

    @documented(fit)
    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Fit, and measure the features of the same rows. ``qfs.plan`` prices this as the fit.

        Returns
        -------
        ndarray of shape (n_samples, n_observables)
            The means, from -1 to 1.
        """
        self._setup_fit(Given(X, y), None).approve_and_run()
        return self.training_.features.values.copy()

    @documented(Estimator.predict)
    def transform(self, X: Any) -> np.ndarray:
        """Measure the features of each row. The class's docstring gives the cost.

        Returns
        -------
        ndarray of shape (n_samples, n_observables)
            The means, from -1 to 1.
        """
        return self.measure(X).values

    @documented(Estimator.predict)
    def measure(self, X: Any) -> Result:
        """Measure the features, and say how good they are. It costs as much as ``transform``.

        Returns
        -------
        Result
            The features as ``values``, with their ``standard_errors`` and ``unmitigated`` values.
        """
        X, executor = self._begin_prediction(X)
        rows, known = self.preparation_(X), vars(self).get("training_")
        positions = np.full(len(rows), -1)
        if known is not None and known.backend == self._executor().identity.key():
            positions = known.rows.positions(rows)
        if (is_new := positions < 0).all():
            return self._measured("predict", rows, executor)
        parts = [self.training_.features]
        if is_new.any():
            parts.append(self._measured("predict", rows[is_new], executor))

        def in_order(arrays: list[np.ndarray]) -> np.ndarray:
            table = arrays[0][positions]
            for new in arrays[1:]:
                table[is_new] = new
            return table

        return Result.merged(parts, in_order)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name each feature by its letters other than I, each followed by its qubit.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of the columns, which are only checked against those that ``fit`` got.

        Returns
        -------
        ndarray of shape (n_observables,)
            Names such as "X0", "Y0", "Z0" and "X0X1".
        """
        super().get_feature_names_out(input_features)  # which checks the argument
        return np.array(list(map(pauli_name, self.observables_)), dtype=object)

    @property
    def _n_features_out(self) -> int:
        return len(self.observables_)

    def _training_data(self, given: Given, checked: Self) -> TrainingData:
        # A later step may weigh the rows, but it gets the features of all.
        return super()._training_data(Given(given.X, None), checked)

    def _learn(self, fit: FeatureFit, features: Result) -> None:
        self.training_ = _Measured(_KnownRows(fit.X), features, fit.executor.identity.key())

    def _to_measure(self, fit: FeatureFit, rows: np.ndarray) -> np.ndarray:
        return rows[_KnownRows(fit.X).positions(rows) < 0]
