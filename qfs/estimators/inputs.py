"""Checks what an estimator is given to learn from."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from qfs.core.errors import InputError

LARGEST_TARGET = 1e150  # its square must stay finite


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
    with _explained(X):
        X, y = validate_data(estimator, X, _targets(y), dtype=np.float64, y_numeric=not classify)
    weights = _checked_weights(sample_weight, len(X))
    if classify:
        _check_labels(y)
        if class_weight is not None:
            present = weights > 0
            weights[present] *= _class_factors(class_weight, y[present], weights[present])
    elif y.dtype.kind not in "fiub" or np.abs(y.astype(float)).max() > LARGEST_TARGET:
        raise InputError(
            f"A regressor needs targets that are numbers below {LARGEST_TARGET:g}. Rescale y, or "
            "use a classifier."
        )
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


@contextmanager
def _explained(X: Any) -> Iterator[None]:
    """scikit-learn's refusals as qfs's own, naming the column where it does not."""
    try:
        yield
    except (TypeError, ValueError) as error:
        if isinstance(X, pd.DataFrame) and not isinstance(error, InputError):
            words = X.infer_objects().select_dtypes(exclude=["number", "bool"]).columns.tolist()
            if words:
                raise InputError(
                    f"The columns {words[:5]} of X do not hold numbers. Drop them, or encode them "
                    "first, for example with sklearn.preprocessing.OneHotEncoder."
                ) from error
        if isinstance(error, ValueError):
            raise InputError(str(error)) from None
        raise


def _targets(y: Any) -> Any:
    """Whole numbers and truth values keep their type, even from a nullable or object column."""
    kinds = pd.Series, pd.api.extensions.ExtensionArray, np.ndarray, list
    if not isinstance(y, kinds) or np.ndim(y) != 1:
        return y
    for row in np.flatnonzero(pd.isna(y))[:1]:
        raise InputError(
            f"y contains NaN or None, first in row {row}. Drop the rows without a label or value."
        )
    y = np.asarray(y)
    return pd.Series(y, dtype=object).infer_objects().to_numpy() if y.dtype == object else y


def _check_labels(y: np.ndarray) -> None:
    if y.dtype == object and not all(isinstance(label, str) for label in y):
        kind = "unknown"
    else:
        kind = "bytes" if y.dtype.kind == "S" else type_of_target(y)
    if kind == "continuous":
        raise InputError(
            "Unknown label type: y is continuous. For a quantity use a regressor, such as QSVR; "
            "for classes give y.astype(str)."
        )
    if kind not in ("binary", "multiclass"):
        raise InputError(
            "Unknown label type: y mixes labels of different types, has missing ones, or holds "
            "neither text nor numbers. Drop the rows without a label, and give y.astype(str)."
        )


def _class_factors(class_weight: Any, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    labels, codes = np.unique(y, return_inverse=True)
    if not isinstance(class_weight, Mapping):
        return compute_class_weight(class_weight, classes=labels, y=y, sample_weight=weights)[codes]
    # A config's keys are text, whatever the labels are.
    keys = [label if label in class_weight else str(label) for label in labels.tolist()]
    strangers = [key for key in class_weight if key not in keys]
    if strangers and len(class_weight) - len(strangers) < len(keys):  # else a fold lacks a class
        raise InputError(
            f"class_weight names {strangers[:5]}, but the classes are {labels.tolist()[:20]}. "
            "Spell them alike."
        )
    return np.array([class_weight.get(key, 1.0) for key in keys])[codes]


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
    with _explained(X):
        return validate_data(estimator, X, dtype=np.float64, reset=False)
