"""Stratified samples and folds that work on any class sizes, and the cross-validation loop.

``y`` holds class numbers as integers, or a quantity as floats. The rows that a seed chooses decide
which circuits run, so a change here makes users pay again for what their journal holds.
"""

from collections.abc import Callable

import numpy as np

# The positions of the rows to train on, and of those held out.
Folds = list[tuple[np.ndarray, np.ndarray]]


def _shuffled_by_target(rows: np.ndarray, y: np.ndarray, seed: int | None) -> np.ndarray:
    """The rows shuffled, then sorted by target, so that taking them in turn stratifies."""
    shuffled = np.random.default_rng(seed or 0).permutation(rows)
    return shuffled[np.argsort(y[shuffled], kind="stable")]


def _holds_classes(y: np.ndarray) -> bool:
    return y.dtype.kind != "f"


def sample_rows(y: np.ndarray, size: int, seed: int | None, each_class: int = 0) -> np.ndarray:
    """``size`` rows in the target's proportions, plus any needed to have ``each_class`` of each."""
    rows = np.arange(len(y))
    if len(rows) <= size:
        return rows
    ordered = _shuffled_by_target(rows, y, seed)
    chosen = [ordered[((np.arange(size) + 0.5) * len(rows) / size).astype(int)]]
    if _holds_classes(y):
        for code in np.unique(y):
            if np.count_nonzero(y[chosen[0]] == code) < each_class:
                chosen.append(ordered[y[ordered] == code][:each_class])
    return np.unique(np.concatenate(chosen))


def make_folds(units: np.ndarray, y: np.ndarray, seed: int | None, n_folds: int = 5) -> Folds:
    """Stratified folds. ``units`` is X itself, or a number for each row, such as its group's.

    Rows with equal ``units`` stay together, or the narrowest kernel would win by looking them up.
    A class that falls into one fold is never held out, so every training part has every class.
    """
    _, first, twin = np.unique(units, axis=0, return_index=True, return_inverse=True)
    fold = np.empty(len(y), dtype=int)
    fold[_shuffled_by_target(first, y, seed)] = np.arange(len(first)) % n_folds
    fold = fold[first[twin]]
    classes = y if _holds_classes(y) else np.zeros(len(y), dtype=int)
    for code in np.unique(classes):
        if np.ptp(fold[classes == code]) == 0:
            fold[classes == code] = -1
    numbers = np.unique(fold[fold >= 0])
    return [(np.flatnonzero(fold != n), np.flatnonzero(fold == n)) for n in numbers]


def tested_rows(folds: Folds) -> np.ndarray:
    """The rows that cross-validation holds out, in its order."""
    return np.concatenate([test for _, test in folds])


def cross_validate(
    fit_and_predict: Callable[[np.ndarray, np.ndarray], np.ndarray], folds: Folds
) -> tuple[np.ndarray, np.ndarray]:
    """What ``fit_and_predict(train, test)`` gives for all held-out rows, and their positions."""
    outputs = [fit_and_predict(train, test) for train, test in folds]
    return np.concatenate(outputs), tested_rows(folds)
