"""Checked rows, and the training rows with their folds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from qfs.core.errors import InputError
from qfs.evaluation.folds import Folds, make_folds, tested_rows
from qfs.evaluation.splits import link_units
from qfs.evaluation.targets import Task, as_column, checked_target
from qfs.kernels.base import as_table

MIN_TRAINING_ROWS = 10
_BANDS = 5


@dataclass(frozen=True, eq=False)
class Rows:
    """``groups`` numbers the rows' groups, if they have any."""

    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None = None

    @classmethod
    def of(cls, X: Any, y: Any, groups: Any, task: Task | None, suffix: str = "") -> "Rows":
        X = as_table(X, f"X{suffix}")
        if groups is not None:
            names = as_column(groups, len(X), f"groups{suffix}")
            groups = pd.factorize(names, use_na_sentinel=False)[0]
        return cls(X, checked_target(y, len(X), f"y{suffix}", task), groups)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: np.ndarray) -> "Rows":
        return Rows(self.X[rows], self.y[rows], None if self.groups is None else self.groups[rows])

    @cached_property
    def units(self) -> np.ndarray:
        """A number from 0 for each row, shared by identical rows and by the rows of a group."""
        return link_units(np.unique(self.X, axis=0, return_inverse=True)[1], self.groups)

    def strata(self, task: Task) -> np.ndarray:
        """For stratifying. A quantity is cut into bands, within which the seed still shuffles."""
        if task == "regression":
            return np.floor(np.searchsorted(np.sort(self.y), self.y) * _BANDS / len(self))
        return np.unique(self.y, return_inverse=True)[1]

    def folds(self, task: Task, n_folds: int, seed: int) -> Folds:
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
    splits: Folds
    mean: float = 0.0
    scale: float = 1.0

    @classmethod
    def of(cls, table: Rows, task: Task, splits: Folds) -> "Training":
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
        return tested_rows(self.splits)

    def targets(self) -> np.ndarray:
        """A column for each class, or the target: centered, with rows of unit mean square."""
        columns = self.y[:, None] if self.classes is None else np.eye(len(self.classes))[self.y]
        centered = columns - columns.mean(axis=0)
        return centered * np.sqrt(len(centered) / np.vdot(centered, centered))

    def decode(self, predicted: np.ndarray) -> np.ndarray:
        """Predictions of ``y`` as the user's own labels or unit."""
        if self.classes is None:
            return self.mean + self.scale * predicted
        return self.classes[predicted]
