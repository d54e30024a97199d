"""Checks what an estimator is given to learn from."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from pydantic import NonNegativeFloat
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import get_tags
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from qfs.core.errors import InputError
from qfs.core.memory import require_memory
from qfs.evaluation.folds import Folds, make_folds, sample_rows
from qfs.evaluation.targets import Task, checked_groups
from qfs.evaluation.units import independent_units

LARGEST_TARGET = 1e150  # its square must stay finite

ClassWeight = dict[Any, NonNegativeFloat] | Literal["balanced"] | None


class Given(NamedTuple):
    """The arguments of ``fit``, unchecked."""

    X: Any
    y: Any
    sample_weight: Any = None
    groups: Any = None


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The rows whose weight is above zero. ``rows`` holds their positions in what was given.

    For a classifier ``y`` holds positions in ``classes``, and ``weights`` includes the
    ``class_weights``. ``y`` may have a column for each of several quantities, and is all zeros for
    a model that needs no target. ``groups`` holds whole numbers.
    """

    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    rows: np.ndarray
    groups: np.ndarray | None
    classes: np.ndarray | None = None
    class_weights: np.ndarray = field(default_factory=lambda: np.ones(0))

    def __getitem__(self, chosen: np.ndarray) -> "TrainingData":
        by_row = {name: vars(self)[name] for name in ("X", "y", "weights", "rows", "groups")}
        return replace(self, **{k: v[chosen] for k, v in by_row.items() if v is not None})

    @property
    def task(self) -> Task:
        return "regression" if self.classes is None else "classification"

    @property
    def targets(self) -> np.ndarray:
        """As they were given."""
        return self.y if self.classes is None else self.classes[self.y]

    @property
    def strata(self) -> np.ndarray:
        """What samples and folds are stratified by: the target, or the first of several."""
        return self.y if self.y.ndim == 1 else self.y[:, 0]

    @property
    def frequencies(self) -> np.ndarray:
        """The weights without those of the classes."""
        return self.weights if self.classes is None else self.weights / self.class_weights[self.y]

    @cached_property
    def units(self) -> np.ndarray:
        """Rows with one number stay on one side of a fold."""
        return independent_units(self.X, self.groups)

    def folded_sample(
        self, size: int, each_class: int, seed: int | None, n_folds: int = 5
    ) -> tuple[np.ndarray, Folds]:
        """The positions of about ``size`` rows, and folds among those."""
        rows = sample_rows(self.strata, size, seed, each_class)
        return rows, make_folds(self.units[rows], self.strata[rows], seed, n_folds)


def as_words(labels: np.ndarray) -> np.ndarray:
    """Bytes, such as SciPy reads from an ARFF file, as text. Other labels stay as they are."""
    is_bytes = labels.dtype.kind == "S"
    return np.char.decode(labels, "utf-8", "backslashreplace") if is_bytes else labels


def training_data(
    estimator: BaseEstimator,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
    class_weight: Any = None,
) -> TrainingData:
    """Check the data, and record the number and names of the columns on the estimator."""
    classify, tags = is_classifier(estimator), get_tags(estimator).target_tags
    with _explained(X):
        if tags.required:
            y = _checked_columns(y, classify, tags.multi_output)
            several = y is not None and y.ndim == 2 and y.shape[1] > 1
            X, y = validate_data(estimator, _dense(X), y, dtype=np.float64, multi_output=several)
        else:
            X = validate_data(estimator, _dense(X), dtype=np.float64)
            y = np.zeros(len(X))
    weights, factors = _checked_weights(sample_weight, len(X)), np.ones(len(X))
    groups = checked_groups(groups, len(X), "groups")
    if classify:
        _check_labels(y)
        if class_weight is not None:
            present = weights > 0
            factors[present] = class_factors(class_weight, y[present], weights[present])
    else:
        y = _quantities(y)
    data = TrainingData(X, y, weights * factors, np.arange(len(X)), groups)
    if not data.weights.all():
        data = data[np.flatnonzero(data.weights)]
    if not classify:
        return data
    classes, first, codes = np.unique(data.y, return_index=True, return_inverse=True)
    if len(classes) < 2:
        raise InputError(
            f"A classifier needs at least two classes, but the rows with a weight hold one class "
            f"or none: {classes.tolist()}. Check the target, or add rows of another class."
        )
    return replace(data, y=codes, classes=classes, class_weights=factors[data.rows[first]])


@contextmanager
def _explained(X: Any) -> Iterator[None]:
    """scikit-learn's refusals as qfs's own, naming the column where it does not."""
    try:
        yield
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        if isinstance(X, pd.DataFrame):
            words = X.infer_objects().select_dtypes(exclude=["number", "bool"]).columns.tolist()
            if words:
                raise InputError(
                    f"The columns {words[:5]} of X do not hold numbers. Drop them, or encode them "
                    "first, for example with sklearn.preprocessing.OneHotEncoder."
                ) from error
        if isinstance(error, ValueError):
            raise InputError(str(error)) from None
        raise


def _dense(X: Any) -> Any:
    """Every column becomes angles, so zeros save nothing."""
    if isinstance(X, pd.DataFrame) and any(isinstance(t, pd.SparseDtype) for t in X.dtypes):
        return pd.DataFrame(X.to_numpy(), columns=X.columns)
    if not issparse(X):
        return np.asarray(X) if isinstance(X, np.matrix) else X
    cure = "Reduce its columns first, for example with sklearn.decomposition.TruncatedSVD."
    require_memory(24 * math.prod(X.shape), "Making the sparse X dense", cure)
    return X.toarray()


def _checked_columns(y: Any, classify: bool, takes_several: bool) -> Any:
    y = plain_targets(y)
    if y is not None and y.ndim == 2 and y.shape[1] > 1 and not takes_several:
        cure = (
            "For one-hot labels give y.argmax(axis=1), or y.idxmax(axis=1) of a data frame. For "
            "several labels a row, use sklearn.multioutput.MultiOutputClassifier(model)."
            if classify
            else "For several targets, use QSVR, QKernelRidge or sklearn's MultiOutputRegressor."
        )
        raise InputError(f"y should be a 1d array, but has {y.shape[1]} columns. {cure}")
    return y


def plain_targets(y: Any) -> Any:
    """Whole numbers and truth values keep their type, even from a nullable or object column."""
    if y is None:
        return None
    y = y.toarray() if issparse(y) else y
    # In a list of words, NumPy would turn NaN into the word "nan".
    cells, y = np.asarray(y, dtype=object), np.asarray(y)
    if y.ndim and (gaps := np.argwhere(pd.isna(cells))).size:
        raise InputError(
            f"y contains NaN or None, first in row {gaps[0, 0]}. Drop the rows without a label or "
            "value."
        )
    if y.dtype.kind not in "OT":
        return y
    if pd.api.types.infer_dtype(cells.ravel()) == "bytes":
        return y.astype(bytes)
    if set(map(type, cells.flat)) == {date}:
        return y.astype("datetime64[D]")
    return pd.Series(cells.ravel(), dtype=object).infer_objects().to_numpy().reshape(y.shape)


def _quantities(y: np.ndarray) -> np.ndarray:
    with suppress(TypeError, ValueError):
        if y.dtype.kind in "fiubO" and np.abs(y.astype(float)).max() <= LARGEST_TARGET:
            return y.astype(float)
    raise InputError(
        f"A regressor needs targets that are numbers below {LARGEST_TARGET:g}, and y starts with "
        f"{y[:3].tolist()}. Rescale y, or for labels use a classifier, such as QSVC."
    )


def mean_and_scale(Y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each column of targets. A constant one has the scale 1."""
    mean = np.average(Y, axis=0, weights=weights)
    scale = np.sqrt(np.average((Y - mean) ** 2, axis=0, weights=weights))
    return mean, np.where(scale > 0, scale, 1.0)


def _check_labels(y: np.ndarray) -> None:
    if y.dtype == object and not all(isinstance(label, str) for label in y):
        kind = "unknown"
    else:
        kind = type_of_target(as_words(y))
    if kind == "continuous":
        raise InputError(
            "Unknown label type: y is continuous. For a quantity use a regressor, such as QSVR; "
            "for classes give y.astype(str)."
        )
    if kind not in ("binary", "multiclass"):
        raise InputError(
            "Unknown label type: y mixes labels of different types, or holds something other than "
            "text, numbers and dates without a time zone. Give y.astype(str)."
        )


def class_factors(class_weight: Any, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    labels, codes = np.unique(y, return_inverse=True)
    if not isinstance(class_weight, Mapping):
        return compute_class_weight(class_weight, classes=labels, y=y, sample_weight=weights)[codes]
    # A config's keys are text, whatever the labels are.
    pairs = zip(labels.tolist(), as_words(labels).tolist(), strict=True)
    keys = [label if label in class_weight else str(word) for label, word in pairs]
    strangers = [key for key in class_weight if key not in keys]
    if strangers and len(class_weight) - len(strangers) < len(keys):  # else a fold lacks a class
        shown = keys if labels.dtype.kind == "M" else labels.tolist()  # only text can be saved
        raise InputError(
            f"class_weight names {strangers[:5]}, but the classes are {shown[:20]}. "
            "Spell them alike."
        )
    return np.array([class_weight.get(key, 1.0) for key in keys])[codes]


def _checked_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    weights = np.asarray(1.0 if sample_weight is None else sample_weight).astype(float)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape == (n_rows, 1):
        weights = weights[:, 0]
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight needs the shape ({n_rows},), not {weights.shape}.")
    if not np.isfinite(weights).all() or weights.min() < 0:
        raise InputError("sample_weight holds a negative number, NaN or infinity. Use 0 or more.")
    if not weights.any():
        raise InputError("Every sample weight is zero. Give at least some rows a weight.")
    return weights


def rows_to_predict(estimator: BaseEstimator, X: Any) -> np.ndarray:
    check_is_fitted(estimator)
    return matching_rows(estimator, X)


def matching_rows(estimator: BaseEstimator, X: Any) -> np.ndarray:
    """Checked against the columns that :func:`training_data` recorded."""
    # scikit-learn's checks take longer than a prediction for one row, and these rows need none.
    is_plain = type(X) is np.ndarray and X.dtype == np.float64 and X.size > 0
    is_plain = is_plain and X.shape[1:] == (vars(estimator).get("n_features_in_"),)
    if is_plain and "feature_names_in_" not in vars(estimator) and np.isfinite(X).all():
        return X
    with _explained(X):
        return validate_data(estimator, _dense(X), dtype=np.float64, reset=False)
