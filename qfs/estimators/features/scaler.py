"""The estimators' preparation of columns, as a transformer."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from qfs.core.component import checked_as, schema_of
from qfs.core.docstrings import documented
from qfs.core.errors import QfsWarning, warn_caller
from qfs.estimators.bandwidth import chosen_without_labels
from qfs.estimators.base import Bandwidth, Estimator, QubitCount
from qfs.estimators.candidates import candidates
from qfs.estimators.features.transformer import QuantumFeatures
from qfs.estimators.inputs import rows_to_predict, training_data
from qfs.execution import Executor
from qfs.feature_maps import FeatureMap
from qfs.kernels.fidelity import FidelityKernel


@dataclass(eq=False, repr=False)
class ScalerSettings:
    feature_map: Annotated[Any, checked_as(FeatureMap | None)] = None
    bandwidth: Bandwidth = "auto"
    n_qubits: QubitCount = "auto"


@documented()
class AngleScaler(ScalerSettings, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Turns columns into angles that suit a feature map, as the estimators do. It needs no labels.

    Columns are standardized, reduced by PCA to what the qubits can take, and scaled so that the
    angles do not wrap around. New rows are held near the training range. No circuit is paid for.

    Parameters
    ----------
    feature_map : FeatureMap, str, mapping or circuit, default=None
        The map that will get the angles. None is ``ZZFeatureMap()``, as for the kernels.
    bandwidth : float, "auto", "clip" or None, default="auto"
        A number is the root-mean-square length of a row's angles. "auto" simulates up to 64 rows,
        and takes the length at which their states reach 70% of their largest variance. "clip" only
        holds new rows near the training range, and None changes nothing.
    n_qubits : int or "auto", default="auto"
        The width of the feature map. "auto" is at most 10.

    Attributes
    ----------
    feature_map_ : FeatureMap
        The map at the chosen width.
    n_qubits_ : int
        That width.
    bandwidth_ : float or None
        As stated or chosen. It is None if the columns pass unchanged.
    preparation_ : callable
        From an array of raw rows to their angles.
    n_features_in_ : int
        The number of columns that ``fit`` got.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names. It exists only after a fit on a data frame whose columns are named by text.

    Examples
    --------
    >>> import qfs
    >>> from sklearn.datasets import load_wine
    >>> qfs.AngleScaler("angle", n_qubits=13).fit_transform(load_wine().data).shape
    (178, 13)
    """

    @documented(QuantumFeatures.fit)
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the scaling of the columns."""
        checked = dict(schema_of(ScalerSettings)(**self.get_params(deep=False)))
        kernel = _kernel_on(checked.pop("feature_map"))
        X, executor = training_data(self, X, y).X, Executor()
        options = candidates(X, kernel.feature_map, executor=executor, **checked)
        chosen = chosen_without_labels(options, kernel, X, executor, None)
        for note in chosen.notes(X.shape[1]):
            warn_caller(note, QfsWarning)
        self.feature_map_, self.n_qubits_ = chosen.feature_map, chosen.n_qubits
        self.preparation_, self.bandwidth_ = chosen.preparation, chosen.preparation.bandwidth
        self._n_features_out = chosen.preparation.n_columns
        return self

    @documented(Estimator.predict)
    def transform(self, X: Any) -> np.ndarray:
        """Turn rows into angles.

        Returns
        -------
        ndarray of shape (n_samples, n_angles)
            What the feature map is to get. There are fewer angles where PCA reduced the columns.
        """
        X = rows_to_predict(self, X)
        return self.preparation_(X.copy())

    def set_params(self, **params: Any) -> Self:
        """Change settings, also those of a map that is the default, a name or a mapping.

        Parameters
        ----------
        **params
            New values, under names such as ``bandwidth`` or ``feature_map__reps``.

        Returns
        -------
        self
            The changed transformer.
        """
        if any(name.startswith("feature_map__") for name in params):
            stated = params.get("feature_map", self.feature_map)
            params["feature_map"] = _kernel_on(stated).feature_map.__sklearn_clone__()
        return super().set_params(**params)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _kernel_on(feature_map: Any) -> FidelityKernel:
    return FidelityKernel() if feature_map is None else FidelityKernel(feature_map)
