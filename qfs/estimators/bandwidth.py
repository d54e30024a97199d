"""Chooses among the preparations that ``bandwidth="auto"`` allows, by cross-validation."""

from collections.abc import Callable, Sequence

import numpy as np

from qfs.core.component import Settings
from qfs.core.digest import digest
from qfs.core.progress import track
from qfs.estimators.inputs import TrainingData
from qfs.estimators.preparation import Preparation
from qfs.evaluation.folds import Folds, make_folds, sample_rows
from qfs.execution import Executor
from qfs.execution.identity import described, rounded


def best_preparation(
    candidates: list[Preparation],
    merit_of: Callable[[Preparation, np.ndarray, Folds], tuple[float, float]],
    data: TrainingData,
    seed: int | None,
    n_rows: int,
    n_folds: int,
    executor: Executor,
    parts: Sequence[Settings],
) -> tuple[Preparation, dict[float | None, float]]:
    """The best candidate and each one's score, or the middle one if nothing can be held out.

    ``merit_of(candidate, rows, splits)`` gives a score, and a smoother figure to rank by.
    On a paid device the choice stands for all models that have the same rows and ``parts``.
    """
    if len(candidates) == 1:
        return candidates[0], {}

    def question() -> str:
        outlines = [(each.n_columns, each.bandwidth) for each in candidates]
        table = map(rounded, (data.X, data.y, data.weights))
        return digest("bandwidth", *table, seed, outlines, [*map(described, parts)])

    def search() -> tuple[int, list[float]]:
        rows = sample_rows(data.y, n_rows, seed, each_class=2)
        if not (splits := make_folds(data.X[rows], data.y[rows], seed, n_folds)):
            return (len(candidates) - 1) // 2, []
        merits = []
        with track("Choosing the bandwidth", len(candidates)) as advance:
            for candidate in candidates:
                merits.append(merit_of(candidate, rows, splits))
                advance(1)
        scores, ranks = np.transpose(merits)
        return int(np.argmax(np.nan_to_num(ranks, nan=-np.inf))), scores.tolist()

    best, scores = executor.settled(question, search)
    return candidates[best], dict(zip((c.bandwidth for c in candidates), scores, strict=False))
