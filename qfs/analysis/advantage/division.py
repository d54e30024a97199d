"""The user's table as training and test rows of a size that the study can afford."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qfs.analysis.advantage.rows import Rows, Training
from qfs.core.errors import InputError
from qfs.estimators.inputs import ClassWeight
from qfs.evaluation.folds import sample_rows
from qfs.evaluation.judge import Judge
from qfs.evaluation.scoring import Scoring
from qfs.evaluation.splits import choose_test_rows
from qfs.evaluation.targets import Task, guess_task, is_whole

TEST_ROWS_FOR_A_TRAINING_ROW = 4
MOST_POOLED_ROWS = 20_000
MOST_POOLED_CELLS = 600_000
LOPSIDED = 0.9


@dataclass(frozen=True, eq=False)
class Division:
    """Where ``training`` is a sample, ``pool`` has more rows, and its folds hold out the same."""

    training: Training
    pool: Training | None
    test: Rows
    judge: Judge
    notes: list[str]


def divide(
    X: Any,
    y: Any,
    X_test: Any = None,
    y_test: Any = None,
    groups: Any = None,
    groups_test: Any = None,
    *,
    task: Task | None,
    test_size: float,
    max_rows: int,
    n_folds: int,
    seed: int,
    scoring: str | Callable | None = None,
    class_weight: ClassWeight = None,
) -> Division:
    notes: list[str] = []
    table = Rows.of(X, y, groups, task)
    task = task or _guessed_task(table.y, notes)
    if task == "regression":
        table = replace(table, y=table.y.astype(float))
        if class_weight is not None:
            raise InputError("class_weight is for classes, and the task is regression. Remove it.")
    if (test := table.given_test_rows(X, X_test, y_test, groups_test, task)) is None:
        table.check_variety()
        is_test = choose_test_rows(table.y, table.units, test_size, seed, task)
        table, test = table[~is_test], table[is_test]

    table.check_variety()
    scorer = Scoring.of(scoring, task, table.y)
    training, pool = _sampled(table, scorer, class_weight, max_rows, n_folds, seed)
    if len(training.y) < len(table):
        notes.append(
            f"The kernels and the tuned models learned from a sample of {len(training.y):,} of "
            f"the {len(table):,} training rows; see `max_rows`."
        )
    if len(test) > (most := TEST_ROWS_FOR_A_TRAINING_ROW * max_rows):
        notes.append(f"A sample of {most:,} of the {len(test):,} test rows was scored.")
        test = test[sample_rows(test.strata(task), most, seed)]
    _check_test_rows(training, test)
    if (
        task == "classification"
        and training.scoring.is_default
        and (share := np.bincount(training.y).max() / len(training.y)) > LOPSIDED
    ):
        notes.append(
            f"One class holds {share:.1%} of the training rows, so accuracy says little about the "
            "others. If they are what matters, set class_weight to balanced, or scoring to "
            "balanced_accuracy."
        )
    judge = Judge(scorer, test.y, test.units, training.guess(len(test)))
    return Division(training, pool, test, judge, [*notes, *judge.notes])


def _guessed_task(y: np.ndarray, notes: list[str]) -> Task:
    task = guess_task(y)
    if y.dtype.kind in "iuf" and is_whole(y) and (distinct := len(np.unique(y))) > 2:
        notes.append(f"The target's {distinct:,} whole numbers were taken for {task}; see `task`.")
    return task


def _sampled(
    table: Rows, scoring: Scoring, class_weight: ClassWeight, max_rows: int, n_folds: int, seed: int
) -> tuple[Training, Training | None]:
    task = scoring.task
    if task == "classification" and 2 * (n_classes := len(np.unique(table.y))) > max_rows:
        raise InputError(
            f"{n_classes:,} classes are too many for {max_rows:,} training rows. Raise max_rows, "
            "or set the task to regression."
        )
    size = max(max_rows, min(MOST_POOLED_ROWS, MOST_POOLED_CELLS // table.X.shape[1]))
    pool = table[sample_rows(table.strata(task), size, seed, each_class=2)]
    chosen = sample_rows(pool.strata(task), max_rows, seed, each_class=2)
    sample = (pool if pool.groups is None else replace(pool, groups=pool.units))[chosen]
    sample.check_variety()
    training = Training.of(sample, sample.folds(task, n_folds, seed), scoring, class_weight)
    if len(sample) == len(pool):
        return training, None
    held_out = [chosen[rows] for _, rows in training.splits]
    splits = [(np.flatnonzero(~np.isin(pool.units, pool.units[rows])), rows) for rows in held_out]
    return training, Training.of(pool, splits, scoring, class_weight)


def _check_test_rows(training: Training, test: Rows) -> None:
    if not test.units.any() or (training.classes is None and not np.ptp(test.y)):
        raise InputError(
            "Scoring needs at least two test rows that differ, in their group if they have one "
            "and in their target for regression. Add rows, or raise test_size."
        )
