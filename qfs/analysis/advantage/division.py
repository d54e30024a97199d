"""The user's table as training and test rows of a size that the study can afford."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qfs.analysis.advantage.rows import Table, Task, Training
from qfs.core.errors import InputError
from qfs.evaluation.folds import sample_rows
from qfs.kernels.base import checked_rows

TEST_ROWS_FOR_A_TRAINING_ROW = 4
MOST_NUMBERED_CLASSES = 20
MOST_POOLED_ROWS = 20_000
MOST_POOLED_CELLS = 600_000
LOPSIDED = 0.9
_SHARES = 100


@dataclass(frozen=True, eq=False)
class Division:
    """Where ``training`` is a sample, ``pool`` has more rows, and its folds hold out the same."""

    training: Training
    pool: Training | None
    test: Table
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
) -> Division:
    notes: list[str] = []
    table = Table.of(X, y, groups)
    task = task or _guess_task(table.y, notes)
    table = table.for_task(task)
    if (X_test is None) != (y_test is None) or (X_test is None and groups_test is not None):
        raise InputError("Give both X_test and y_test, or neither and no groups_test.")
    if X_test is None:
        table.check_variety()
        table, test = _hold_out(table, task, test_size, seed)
    else:
        test = Table.of(X_test, y_test, groups_test, "_test").for_task(task)
        try:
            checked_rows(X, X_test)
        except InputError:
            raise InputError("X_test needs the columns of X, in the same order.") from None

    training, pool = _sampled(table, task, max_rows, n_folds, seed)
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
        and (share := np.bincount(training.y).max() / len(training.y)) > LOPSIDED
    ):
        notes.append(
            f"One class holds {share:.1%} of the training rows, so accuracy says little about the "
            "others. If they are what matters, study a table with fewer rows of that class."
        )
    return Division(training, pool, test, notes)


def _guess_task(y: np.ndarray, notes: list[str]) -> Task:
    if y.dtype.kind not in "iuf" or (distinct := len(np.unique(y))) <= 2:
        return "classification"
    if (y % 1).any():
        return "regression"
    task: Task = "regression" if distinct > MOST_NUMBERED_CLASSES else "classification"
    notes.append(f"The target's {distinct:,} whole numbers were taken for {task}; see `task`.")
    return task


def _hold_out(table: Table, task: Task, test_size: float, seed: int) -> tuple[Table, Table]:
    """Stratified, with each unit on one side: evenly spaced ones of many small folds."""
    is_test = np.zeros(len(table), dtype=bool)
    for number, (_, share) in enumerate(table.folds(task, _SHARES, seed)):
        is_test[share] = int((number + 1) * test_size) > int(number * test_size)
    return table[~is_test], table[is_test]


def _sampled(
    table: Table, task: Task, max_rows: int, n_folds: int, seed: int
) -> tuple[Training, Training | None]:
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
    training = Training.of(sample, task, sample.folds(task, n_folds, seed))
    if len(sample) == len(pool):
        return training, None
    held_out = [chosen[rows] for _, rows in training.splits]
    splits = [(np.flatnonzero(~np.isin(pool.units, pool.units[rows])), rows) for rows in held_out]
    return training, Training.of(pool, task, splits)


def _check_test_rows(training: Training, test: Table) -> None:
    if not test.units.any() or (training.classes is None and not np.ptp(test.y)):
        raise InputError(
            "Scoring needs at least two test rows that differ, in their group if they have one "
            "and in their target for regression. Add rows, or raise test_size."
        )
    if training.classes is not None and set(training.classes.tolist()).isdisjoint(test.y.tolist()):
        raise InputError("No test row has a class of the training rows. Spell the labels alike.")
