"""The user's table as training and test rows of a size that the study can afford."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from qfs.core.errors import InputError
from qfs.estimators.folds import folds, sample_rows
from qfs.estimators.inputs import TrainingData
from qfs.kernels.base import as_table, checked_rows

Task = Literal["classification", "regression"]

MIN_TRAINING_ROWS = 10
TEST_ROWS_FOR_A_TRAINING_ROW = 4
MOST_NUMBERED_CLASSES = 20
_SHARES = 100
_BANDS = 5


@dataclass(frozen=True, eq=False)
class Training:
    """All that a choice of model may see. ``y`` holds class numbers, or a standardised target."""

    X: np.ndarray
    y: np.ndarray
    classes: np.ndarray | None
    splits: list[tuple[np.ndarray, np.ndarray]]
    mean: float = 0.0
    scale: float = 1.0

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray, task: Task, n_folds: int, seed: int) -> "Training":
        if len(y) < MIN_TRAINING_ROWS:
            raise InputError(
                f"The study needs at least {MIN_TRAINING_ROWS} training rows, but has {len(y)}. "
                "Add rows."
            )
        if (y == y[0]).all():
            raise InputError("The target is the same in every training row. Check the target.")
        if not np.ptp(X, axis=0).any():
            raise InputError(
                "All training rows are the same, so nothing tells them apart. Check X."
            )
        data = _coded(X, y, task)
        splits = list(folds(data, np.arange(len(y)), seed, n_folds))
        if data.classes is None:
            return cls(X, (y - y.mean()) / y.std(), None, splits, y.mean(), y.std())
        if not splits or 2 * len(data.classes) > len(y):
            raise InputError(
                f"{len(data.classes):,} classes in {len(y):,} training rows leave too few distinct "
                "rows of each to cross-validate. Add rows, or set the task to regression."
            )
        return cls(X, data.y, data.classes, splits)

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


@dataclass(frozen=True, eq=False)
class Table:
    X: np.ndarray
    y: np.ndarray

    @classmethod
    def of(cls, X: Any, y: Any, suffix: str = "") -> "Table":
        table, name = as_table(X, f"X{suffix}"), f"y{suffix}"
        # Through objects, so that NumPy does not turn the NaN among words into a word.
        labels = np.asarray(y, dtype=object)
        if labels.shape not in ((len(table),), (len(table), 1)):
            raise InputError(
                f"{name} needs one value for each of the {len(table):,} rows of X{suffix}, but "
                f"has the shape {labels.shape}."
            )
        values = pd.Series(labels.ravel()).infer_objects()
        for row in np.flatnonzero(values.isna() | values.isin([np.inf, -np.inf]))[:1]:
            raise InputError(f"{name} is missing or infinite, first in row {row}. Drop such rows.")
        if pd.api.types.infer_dtype(values).startswith("mixed"):
            raise InputError(f"{name} mixes words and numbers. Give its values one type.")
        return cls(table, values.to_numpy())

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: np.ndarray) -> "Table":
        return Table(self.X[rows], self.y[rows])

    def for_task(self, task: Task) -> "Table":
        if task == "classification":
            return self
        if self.y.dtype.kind not in "biuf":
            raise InputError(
                "Regression needs a target of numbers. Set the task to classification."
            )
        return replace(self, y=self.y.astype(float))


def _coded(X: np.ndarray, y: np.ndarray, task: Task) -> TrainingData:
    """For stratifying. A quantity is cut into bands, within which the seed still shuffles."""
    if task == "regression":
        classes, codes = None, np.searchsorted(np.sort(y), y) * _BANDS // len(y)
    else:
        classes, codes = np.unique(y, return_inverse=True)
    return TrainingData(X, codes, np.ones(len(y)), np.arange(len(y)), classes)


def _guess_task(y: np.ndarray, notes: list[str]) -> Task:
    if y.dtype.kind not in "iuf" or (distinct := len(np.unique(y))) <= 2:
        return "classification"
    if (y % 1).any():
        return "regression"
    task: Task = "regression" if distinct > MOST_NUMBERED_CLASSES else "classification"
    notes.append(f"The target's {distinct:,} whole numbers were taken for {task}; see `task`.")
    return task


def _hold_out(table: Table, task: Task, test_size: float, seed: int) -> tuple[Table, Table]:
    """Stratified, with identical rows on one side: evenly spaced ones of many small folds."""
    is_test = np.zeros(len(table), dtype=bool)
    shares = folds(_coded(table.X, table.y, task), np.arange(len(table)), seed, _SHARES)
    for number, (_, share) in enumerate(shares):
        is_test[share] = int((number + 1) * test_size) > int(number * test_size)
    return table[~is_test], table[is_test]


def _sample(table: Table, task: Task, size: int, seed: int, each_class: int = 0) -> Table:
    return table[sample_rows(_coded(table.X, table.y, task), size, seed, each_class)]


def divide(
    X: Any,
    y: Any,
    X_test: Any,
    y_test: Any,
    *,
    task: Task | None,
    test_size: float,
    max_rows: int,
    n_folds: int,
    seed: int,
) -> tuple[Training, Table, list[str]]:
    """The training rows, the test rows, and notes on what was assumed or left out."""
    notes: list[str] = []
    table = Table.of(X, y)
    task = task or _guess_task(table.y, notes)
    table = table.for_task(task)
    if (X_test is None) != (y_test is None):
        raise InputError("Give both X_test and y_test, or neither.")
    if X_test is None:
        table, test = _hold_out(table, task, test_size, seed)
    else:
        test = Table.of(X_test, y_test, "_test").for_task(task)
        try:
            checked_rows(X, X_test)
        except InputError:
            raise InputError("X_test needs the columns of X, in the same order.") from None

    if task == "classification" and 2 * (n_classes := len(np.unique(table.y))) > max_rows:
        raise InputError(
            f"{n_classes:,} classes are too many for {max_rows:,} training rows. Raise max_rows, "
            "or set the task to regression."
        )
    sample = _sample(table, task, max_rows, seed, each_class=2)
    training = Training.of(sample.X, sample.y, task, n_folds, seed)
    if len(sample) < len(table):
        notes.append(
            f"Every model learned from a sample of {len(sample):,} of the {len(table):,} training "
            "rows. Classical models gain from more rows and can afford them; see `max_rows`."
        )
    if len(test) > (most := TEST_ROWS_FOR_A_TRAINING_ROW * max_rows):
        notes.append(f"A sample of {most:,} of the {len(test):,} test rows was scored.")
        test = _sample(test, task, most, seed)
    _check_test_rows(training, test)
    return training, test, notes


def _check_test_rows(training: Training, test: Table) -> None:
    if len(test) < 2 or (training.classes is None and not np.ptp(test.y)):
        raise InputError(
            "Scoring needs at least two test rows, with different targets for regression. "
            "Add rows, or raise test_size."
        )
    if training.classes is not None and set(training.classes.tolist()).isdisjoint(test.y.tolist()):
        raise InputError("No test row has a class of the training rows. Spell the labels alike.")
