"""Chooses among the preparations that ``bandwidth="auto"`` allows, by cross-validation."""

from collections.abc import Callable

import numpy as np

from qfs.core.progress import track
from qfs.estimators.folds import Splits, folds, sample_rows
from qfs.estimators.inputs import TrainingData
from qfs.estimators.preparation import Preparation


def best_preparation(
    candidates: list[Preparation],
    merit_of: Callable[[Preparation, np.ndarray, Splits], tuple[float, float]],
    data: TrainingData,
    seed: int | None,
    n_rows: int,
    n_folds: int,
) -> tuple[Preparation, dict[float | None, float]]:
    """The best candidate and each one's score, or the middle one if nothing can be held out.

    ``merit_of(candidate, rows, splits)`` gives a score, and a smoother figure to rank by.
    """
    best, highest = candidates[(len(candidates) - 1) // 2], -np.inf
    scores: dict[float | None, float] = {}
    if len(candidates) == 1:
        return best, scores
    rows = sample_rows(data, n_rows, seed, each_class=2)
    splits = list(folds(data, rows, seed, n_folds))
    if not splits:
        return best, scores
    with track("Choosing the bandwidth", len(candidates)) as advance:
        for candidate in candidates:
            scores[candidate.bandwidth], rank = merit_of(candidate, rows, splits)
            if rank > highest:
                best, highest = candidate, rank
            advance(1)
    return best, scores
