"""Checked rows, and the training rows with their folds."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from qfs.core.errors import InputError
from qfs.estimators.inputs import ClassWeight, class_factors
from qfs.evaluation.baselines import constant_answers
from qfs.evaluation.folds import Folds, make_folds, tested_rows
from qfs.evaluation.judge import Judge
from qfs.evaluation.rows import CheckedRows
from qfs.evaluation.scoring import Answers, Scoring
from qfs.evaluation.targets import Task

MIN_TRAINING_ROWS = 10
_BANDS = 5


class Rows(CheckedRows):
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
        if not np.ptp(self.X, axis=0).any():
            raise InputError("Every training row is the same. Add columns that tell them apart.")
        if (count := self.units.max() + 1) < MIN_TRAINING_ROWS:
            kind, cure = "different rows", "The others are copies. Add rows."
            if self.groups is not None:
                kind, cure = "separate groups", "Add groups, or check the column that names them."
            raise InputError(
                f"The study needs at least {MIN_TRAINING_ROWS} {kind} to train on, but the "
                f"{len(self):,} rows hold {count}. {cure}"
            )


@dataclass(frozen=True, eq=False)
class Training:
    """All that a choice of model may see. ``y`` holds class numbers, or a standardised target.

    ``scoring`` is what cross-validation goes by, and ``weights`` are those of the rows' classes.
    """

    X: np.ndarray
    y: np.ndarray
    units: np.ndarray
    classes: np.ndarray | None
    splits: Folds
    scoring: Scoring
    weights: np.ndarray | None = None
    mean: float = 0.0
    scale: float = 1.0

    @classmethod
    def of(
        cls, table: Rows, splits: Folds, scoring: Scoring, class_weight: ClassWeight = None
    ) -> "Training":
        X, y = table.X, table.y
        if scoring.task == "regression":
            mean, scale = y.mean(), y.std()
            return cls(X, (y - mean) / scale, table.units, None, splits, scoring, None, mean, scale)
        classes, codes = np.unique(y, return_inverse=True)
        if len(splits) < 2 or 2 * len(classes) > len(y):
            raise InputError(
                f"{len(classes):,} classes in {len(y):,} training rows leave too few distinct "
                "rows of each to cross-validate. Add rows, or set the task to regression."
            )
        weights = None
        if class_weight is not None:
            weights = class_factors(class_weight, y, np.ones(len(y)))
            if scoring.is_default:  # which would choose the settings that undo the weights
                scoring = Scoring.of("balanced_accuracy", "classification")
        return cls(X, codes, table.units, classes, splits, scoring, weights)

    @property
    def task(self) -> Task:
        return self.scoring.task

    @property
    def held_out(self) -> np.ndarray:
        """The rows that cross-validation tests, in its order."""
        return tested_rows(self.splits)

    def guess(self, n_rows: int) -> Answers:
        return self.decoded(constant_answers(self.task, self.y, n_rows))

    @cached_property
    def judge(self) -> Judge:
        """Of the answers that cross-validation gives."""
        rows = self.held_out
        truth = self.decoded(Answers(self.y[rows])).predicted
        return Judge(self.scoring, truth, self.units[rows], self.guess(len(rows)))

    def targets(self) -> np.ndarray:
        """A column for each class, or the target: centered, with rows of unit mean square."""
        columns = self.y[:, None] if self.classes is None else np.eye(len(self.classes))[self.y]
        centered = columns - columns.mean(axis=0)
        return centered * np.sqrt(len(centered) / np.vdot(centered, centered))

    def decoded(self, answers: Answers) -> Answers:
        """Answers about ``y``, in the user's own labels or unit."""
        if self.classes is None:
            return Answers(self.mean + self.scale * answers.predicted)
        return replace(answers, predicted=self.classes[answers.predicted], classes=self.classes)
