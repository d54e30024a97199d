"""Chooses how to prepare the columns, by short training runs on the built-in engine."""

from collections.abc import Iterator

import numpy as np

from qfs.core.errors import TooLargeError
from qfs.estimators.optimizers import Descent, SciPy, descend
from qfs.estimators.variational.architecture import Architecture
from qfs.estimators.variational.head import Head
from qfs.estimators.variational.objective import TrainingLoss
from qfs.execution import Executor

SEARCH_ROWS = 300
SEARCH_FOLDS = 3
SEARCH_STEPS = 25


def held_out_outputs(
    architecture: Architecture,
    X: np.ndarray,
    head: Head,
    splits: list[tuple[np.ndarray, np.ndarray]],
    steps: int,
    seed: int,
) -> Iterator[np.ndarray]:
    """For each split of the prepared rows, the outputs on the part that was not trained on."""
    function = architecture.function(X, Executor())
    try:
        for train, test in splits:
            objective, descent = (
                TrainingLoss(function, head, train),
                Descent(architecture.start(seed)),
            )
            descent.point = objective.with_best_head(descent.point, head.holds_thresholds)[0]
            descend(SciPy(), objective, descent, min(steps, SEARCH_STEPS), seed, lambda: False)
            yield architecture.outputs(objective.measured(descent.point, test), descent.point)
    except TooLargeError as error:
        raise TooLargeError(
            f"{error} bandwidth='auto' has to simulate the circuit; a number does not."
        ) from None
