"""Samples and folds for the cross-validation inside an estimator. They work on any class sizes."""

from collections.abc import Iterator

import numpy as np

from qfs.estimators.inputs import TrainingData

Splits = list[tuple[np.ndarray, np.ndarray]]


def _dealt(data: TrainingData, rows: np.ndarray, seed: int | None) -> np.ndarray:
    """The rows shuffled, then sorted by target, so that dealing them out in turn stratifies."""
    shuffled = np.random.default_rng(seed or 0).permutation(rows)
    return shuffled[np.argsort(data.y[shuffled], kind="stable")]


def sample_rows(data: TrainingData, size: int, seed: int | None, each_class: int = 0) -> np.ndarray:
    """``size`` rows in the target's proportions, plus any needed to have ``each_class`` of each."""
    rows = np.arange(len(data.y))
    if len(rows) <= size:
        return rows
    dealt = _dealt(data, rows, seed)
    chosen = [dealt[((np.arange(size) + 0.5) * len(rows) / size).astype(int)]]
    if data.classes is not None:
        for code in range(len(data.classes)):
            if np.count_nonzero(data.y[chosen[0]] == code) < each_class:
                chosen.append(dealt[data.y[dealt] == code][:each_class])
    return np.unique(np.concatenate(chosen))


def folds(
    data: TrainingData, rows: np.ndarray, seed: int | None, n_folds: int = 5
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """(train, held out) as positions in ``rows``, which is sorted.

    Identical rows stay together, or the narrowest kernel would win by looking them up. A class
    that falls into one fold is never held out, so every training part has every class.
    """
    _, first, twin = np.unique(data.X[rows], axis=0, return_index=True, return_inverse=True)
    fold = np.empty(len(rows), dtype=int)
    fold[np.searchsorted(rows, _dealt(data, rows[first], seed))] = np.arange(len(first)) % n_folds
    fold = fold[first[twin]]
    y = data.y[rows] if data.classes is not None else np.zeros(len(rows), dtype=int)
    for code in np.unique(y):
        if np.ptp(fold[y == code]) == 0:
            fold[y == code] = -1
    for number in np.unique(fold[fold >= 0]):
        yield np.flatnonzero(fold != number), np.flatnonzero(fold == number)
