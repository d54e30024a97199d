"""A split of rows that are given as arrays, not as a file."""

from typing import Any

import numpy as np
import pandas as pd

from qfs.core.errors import InputError
from qfs.data import splits
from qfs.data.roles import Task
from qfs.experiments.data import Split, check_classes
from qfs.kernels.base import as_table, checked_rows


def split_arrays(
    X: Any, y: Any, X_test: Any, y_test: Any, task: Task, test_size: float, seed: int
) -> Split:
    """Take the test rows as given, or else hold some out. Lines are positions, from 0."""
    if (X_test is None) != (y_test is None):
        raise InputError("Give both X_test and y_test, or neither.")
    if not 0 < test_size < 1:
        raise InputError(f"test_size is a share of the rows, between 0 and 1, not {test_size!r}.")
    rows = checked_rows(X, X_test)[0]
    targets = _targets(y, len(rows), task, "y")
    if X_test is None:
        units = splits.link_rows(pd.DataFrame(rows), None)
        test = splits.choose_test_rows(targets, units, test_size, seed, task == "regression")
        parts = rows[~test], targets[~test], rows[test], targets[test]
        split = Split(*parts, task, np.flatnonzero(test))
    else:
        tested = as_table(X_test, "X_test")
        truth = _targets(y_test, len(tested), task, "y_test")
        if task == "classification" and set(truth.tolist()).isdisjoint(targets.tolist()):
            raise InputError(
                f"y_test holds {truth.tolist()[0]!r} and y holds {targets.tolist()[0]!r}, with no "
                "label in common. Write the labels the same way in both."
            )
        split = Split(rows, targets, tested, truth, task, np.arange(len(tested)))
    split.column_names = [str(name) for name in getattr(X, "columns", ())]
    check_classes(split)
    return split


def _targets(y: Any, n_rows: int, task: Task, name: str) -> np.ndarray:
    try:
        targets = np.asarray(y, dtype=float if task == "regression" else None)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers for a regressor ({error}).") from None
    if targets.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(f"{name} needs one value for each of {n_rows} rows, not {targets.shape}.")
    if pd.isna(targets).any():
        raise InputError(f"{name} has missing values. Drop the rows without a target.")
    return pd.Series(targets.ravel()).infer_objects().to_numpy()
