"""Checks what an estimator is given to learn from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from qfs.core.errors import InputError


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The rows whose weight is above zero. ``rows`` holds their positions in what was given.

    For a classifier ``y`` holds positions in ``classes``, and ``weights`` includes class weights.
    """

    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    rows: np.ndarray
    classes: np.ndarray | None


def training_data(
    estimator: Any, X: Any, y: Any, sample_weight: Any = None, class_weight: Any = None
) -> TrainingData:
    """Also records the number and names of the columns on the estimator."""
    classify = is_classifier(estimator)
    X, y = validate_data(estimator, X, y, dtype=np.float64, y_numeric=not classify)
    weights = _checked_weights(sample_weight, len(X))
    if classify:
        try:
            check_classification_targets(y)
        except TypeError:
            raise InputError(
                "y mixes labels of different types, or has missing ones. Drop the rows without a "
                "label, and give the rest one type."
            ) from None
        if class_weight is not None:
            present = weights > 0
            labels, codes = np.unique(y[present], return_inverse=True)
            factors = compute_class_weight(
                class_weight, classes=labels, y=y[present], sample_weight=weights[present]
            )
            weights[present] *= factors[codes]
    rows = np.flatnonzero(weights)
    if len(rows) < len(X):
        X, y, weights = X[rows], y[rows], weights[rows]
    if not classify:
        return TrainingData(X, y.astype(float), weights, rows, None)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise InputError(
            f"A classifier needs at least two classes, but the rows with a weight hold one class "
            f"or none: {classes.tolist()}. Check the target, or add rows of another class."
        )
    return TrainingData(X, codes, weights, rows, classes)


def _checked_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    weights = np.asarray(1.0 if sample_weight is None else sample_weight).astype(float)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight needs the shape ({n_rows},), not {weights.shape}.")
    if not np.isfinite(weights).all() or weights.min() < 0:
        raise InputError("sample_weight holds a negative number, NaN or infinity. Use 0 or more.")
    if not weights.any():
        raise InputError("Every sample weight is zero. Give at least some rows a weight.")
    return weights


def rows_to_predict(estimator: Any, X: Any) -> np.ndarray:
    check_is_fitted(estimator)
    return validate_data(estimator, X, dtype=np.float64, reset=False)
