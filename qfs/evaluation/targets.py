"""The target: whether it holds classes or a quantity, and what it must be to give a score."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from qfs.core.errors import InputError

Task = Literal["classification", "regression"]

MAX_INTEGER_CLASSES = 20


def guess_task(y: np.ndarray) -> Task:
    """Text, two numbers, or a few whole numbers that recur are classes.

    >>> guess_task(np.array([1, 2, 3] * 2)), guess_task(np.array([1, 2, 3]))
    ('classification', 'regression')
    """
    if y.dtype.kind not in "iuf" or (distinct := len(np.unique(y))) <= 2:
        return "classification"
    few = distinct <= min(MAX_INTEGER_CLASSES, len(y) / 2)
    return "classification" if few and is_whole(y) else "regression"


def is_whole(values: np.ndarray | pd.Series) -> bool:
    numbers = np.asarray(values)
    return bool((np.abs(numbers) < 2**63).all() and (numbers == np.floor(numbers)).all())


def plain_labels(labels: Any) -> list:
    """As JSON can hold them: numbers, truth values and text, and anything else spelled out.

    >>> plain_labels(np.array(["2024-05-01"], "datetime64[ns]")), plain_labels(np.arange(2))
    (['2024-05-01'], [0, 1])
    """
    index = pd.Index(labels).infer_objects()
    return (index if index.dtype.kind in "biuf" else index.astype(str)).tolist()


def as_column(given: Any, n_rows: int, name: str) -> pd.Series:
    """One value for each row. ``name`` is the argument's, for the message."""
    # Through objects, so that NumPy does not turn the NaN among words into a word.
    is_time = isinstance(given, np.ndarray) and given.dtype.kind in "mM"  # would become integers
    values = np.asarray(given, dtype=None if is_time else object)
    if values.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(
            f"{name} needs one value for each of the {n_rows:,} rows, but has the shape "
            f"{values.shape}."
        )
    return pd.Series(values.ravel()).infer_objects()


def checked_groups(groups: Any, n_rows: int, name: str) -> np.ndarray | None:
    """A whole number for each row's group, if there are groups. Gaps form one of their own."""
    if groups is None:
        return None
    return pd.factorize(as_column(groups, n_rows, name), use_na_sentinel=False)[0]


def checked_target(y: Any, n_rows: int, name: str, task: Task | None) -> np.ndarray:
    """Values of one type with no gaps, which for regression are floats."""
    values = as_column(y, n_rows, name)
    if task == "regression":
        try:
            values = values.astype(float)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"Regression needs a target of numbers, and {name} is not one ({error}). For "
                "labels, choose classification."
            ) from None
    gaps = values.isna() | values.isin([np.inf, -np.inf])
    if gaps.any():
        raise InputError(
            f"{name} is missing or infinite, first in row {gaps.argmax()}. Drop such rows."
        )
    if pd.api.types.infer_dtype(values).startswith("mixed"):
        raise InputError(f"{name} mixes words and numbers. Give its values one type.")
    if pd.api.types.infer_dtype(values) == "date":  # as the models give them back
        values = pd.to_datetime(values)
    return values.to_numpy()


def check_shared_labels(y: np.ndarray, y_test: np.ndarray) -> None:
    """Labels of another type or spelling would be scored as all wrong."""
    trained, tested = y.tolist(), y_test.tolist()
    if set(trained).isdisjoint(tested):
        raise InputError(
            f"y_test holds {tested[0]!r} and y holds {trained[0]!r}, with no label in common. "
            "Spell the labels alike."
        )
