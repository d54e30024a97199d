"""Checked rows, and the training rows with their folds."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from qfs.core.errors import InputError
from qfs.evaluation.folds import make_folds
from qfs.kernels.base import as_table

Task = Literal["classification", "regression"]

MIN_TRAINING_ROWS = 10
_BANDS = 5


@dataclass(frozen=True, eq=False)
class Table:
    """``groups`` numbers the rows' groups, if they have any."""

    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None = None

    @classmethod
    def of(cls, X: Any, y: Any, groups: Any = None, suffix: str = "") -> "Table":
        table = as_table(X, f"X{suffix}")

        def column(given: Any, name: str) -> pd.Series:
            # Through objects, so that NumPy does not turn the NaN among words into a word.
            values = np.asarray(given, dtype=object)
            if values.shape not in ((len(table),), (len(table), 1)):
                raise InputError(
                    f"{name} needs one value for each of the {len(table):,} rows of X{suffix}, "
                    f"but has the shape {values.shape}."
                )
            return pd.Series(values.ravel()).infer_objects()

        values = column(y, name := f"y{suffix}")
        for row in np.flatnonzero(values.isna() | values.isin([np.inf, -np.inf]))[:1]:
            raise InputError(f"{name} is missing or infinite, first in row {row}. Drop such rows.")
        if pd.api.types.infer_dtype(values).startswith("mixed"):
            raise InputError(f"{name} mixes words and numbers. Give its values one type.")
        if groups is not None:
            groups = pd.factorize(column(groups, f"groups{suffix}"), use_na_sentinel=False)[0]
        return cls(table, values.to_numpy(), groups)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: np.ndarray) -> "Table":
        return Table(self.X[rows], self.y[rows], None if self.groups is None else self.groups[rows])

    @cached_property
    def units(self) -> np.ndarray:
        """A number from 0 for each row, shared by identical rows and by the rows of a group."""
        twins = np.unique(self.X, axis=0, return_inverse=True)[1]
        if self.groups is None:
            return twins
        size = len(self) + self.groups.max(initial=0) + 1
        links = coo_array((np.ones(len(self)), (twins, len(self) + self.groups)), (size, size))
        return connected_components(links, directed=False)[1][twins]

    def for_task(self, task: Task) -> "Table":
        if task == "classification":
            return self
        if self.y.dtype.kind not in "biuf":
            raise InputError(
                "Regression needs a target of numbers. Set the task to classification."
            )
        return replace(self, y=self.y.astype(float))

    def strata(self, task: Task) -> np.ndarray:
        """For stratifying. A quantity is cut into bands, within which the seed still shuffles."""
        y = self.y
        if task == "regression":
            return np.floor(np.searchsorted(np.sort(y), y) * _BANDS / len(y))
        return np.unique(y, return_inverse=True)[1]

    def folds(self, task: Task, n_folds: int, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """(train, held out), stratified, with each unit on one side."""
        return make_folds(self.units, self.strata(task), seed, n_folds)

    def check_variety(self) -> None:
        if len(self) < MIN_TRAINING_ROWS:
            raise InputError(
                f"The study needs at least {MIN_TRAINING_ROWS} training rows, but has "
                f"{len(self)}. Add rows."
            )
        if (self.y == self.y[0]).all():
            raise InputError("The target is the same in every training row. Check the target.")
        if (count := self.units.max() + 1) < MIN_TRAINING_ROWS:
            kind, cure = "different rows", "No kernel can beat looking so few up. Add columns."
            if self.groups is not None:
                kind, cure = "separate groups", "Add groups, or check the column that names them."
            raise InputError(
                f"The study needs at least {MIN_TRAINING_ROWS} {kind} to train on, but the "
                f"{len(self):,} rows hold {count}. {cure}"
            )


@dataclass(frozen=True, eq=False)
class Training:
    """All that a choice of model may see. ``y`` holds class numbers, or a standardised target."""

    X: np.ndarray
    y: np.ndarray
    units: np.ndarray
    classes: np.ndarray | None
    splits: list[tuple[np.ndarray, np.ndarray]]
    mean: float = 0.0
    scale: float = 1.0

    @classmethod
    def of(
        cls, table: Table, task: Task, splits: list[tuple[np.ndarray, np.ndarray]]
    ) -> "Training":
        X, y = table.X, table.y
        if task == "regression":
            return cls(X, (y - y.mean()) / y.std(), table.units, None, splits, y.mean(), y.std())
        classes, codes = np.unique(y, return_inverse=True)
        if len(splits) < 2 or 2 * len(classes) > len(y):
            raise InputError(
                f"{len(classes):,} classes in {len(y):,} training rows leave too few distinct "
                "rows of each to cross-validate. Add rows, or set the task to regression."
            )
        return cls(X, codes, table.units, classes, splits)

    @property
    def task(self) -> Task:
        return "regression" if self.classes is None else "classification"

    @property
    def held_out(self) -> np.ndarray:
        """The rows that cross-validation tests, in its order."""
        return np.concatenate([test for _, test in self.splits])

    def targets(self) -> np.ndarray:
        """A column for each class, or the target: centred, with rows of unit mean square."""
        columns = self.y[:, None] if self.classes is None else np.eye(len(self.classes))[self.y]
        centred = columns - columns.mean(axis=0)
        return centred * np.sqrt(len(centred) / np.vdot(centred, centred))

    def decode(self, predicted: np.ndarray) -> np.ndarray:
        """Predictions of ``y`` as the user's own labels or unit."""
        if self.classes is None:
            return self.mean + self.scale * predicted
        return self.classes[predicted]


def losses(task: Task, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """One for each row, scaled so that 1 - their mean is the accuracy or R²."""
    if task == "classification":
        return (y != predicted).astype(float)
    return (y - predicted) ** 2 / y.var()
