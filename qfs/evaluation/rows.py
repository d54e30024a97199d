"""Rows that come as arrays: checked, with their units, and with any test rows given."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from qfs.core.errors import InputError
from qfs.evaluation.targets import Task, check_shared_labels, checked_groups, checked_target
from qfs.evaluation.units import independent_units, link_units
from qfs.kernels.base import as_table, checked_rows


@dataclass(frozen=True, eq=False)
class CheckedRows:
    """Rows share one of the ``keys`` if they are copies. Any ``groups`` are numbered."""

    X: np.ndarray
    y: np.ndarray
    keys: np.ndarray
    groups: np.ndarray | None = None

    @classmethod
    def of(cls, X: Any, y: Any, groups: Any, task: Task | None, suffix: str = "") -> Self:
        X = as_table(X, f"X{suffix}")
        groups = checked_groups(groups, len(X), f"groups{suffix}")
        return cls(X, checked_target(y, len(X), f"y{suffix}", task), independent_units(X), groups)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: np.ndarray) -> Self:
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, X=self.X[rows], y=self.y[rows], keys=self.keys[rows], groups=groups)

    @cached_property
    def units(self) -> np.ndarray:
        """A number from 0 for each row, shared by copies of a row and by the rows of a group."""
        return link_units(np.unique(self.keys, return_inverse=True)[1], self.groups)

    def given_test_rows(
        self, X: Any, X_test: Any, y_test: Any, groups_test: Any, task: Task
    ) -> Self | None:
        """``X`` is what these rows were made of, with any names of its columns."""
        if (X_test is None) != (y_test is None) or (X_test is None and groups_test is not None):
            raise InputError("Give both X_test and y_test, or neither and no groups_test.")
        if X_test is None:
            return None
        test = self.of(X_test, y_test, groups_test, task, "_test")
        try:
            checked_rows(X, X_test)
        except InputError:
            raise InputError("X_test needs the columns of X, in the same order.") from None
        if task == "classification":
            check_shared_labels(self.y, test.y)
        return test
