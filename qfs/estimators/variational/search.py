"""Chooses how to prepare the columns, by short training runs on the built-in engine."""

from collections.abc import Iterator

import numpy as np

from qfs.core.errors import TooLargeError
from qfs.estimators.folds import Splits
from qfs.estimators.optimizers import Descent, SciPy, descend
from qfs.estimators.variational.architecture import Architecture
from qfs.estimators.variational.head import Head
from qfs.estimators.variational.objective import TrainingLoss
from qfs.execution import Executor
from qfs.execution.gradients import has_own_gradients

SEARCH_ROWS = 300
SEARCH_FOLDS = 3
SEARCH_STEPS = 25


def held_out_outputs(
    architecture: Architecture, X: np.ndarray, head: Head, splits: Splits, steps: int, seed: int
) -> Iterator[np.ndarray]:
    """For each split of the prepared rows, the outputs on the part that was not trained on."""
    executor, n_qubits = Executor(), architecture.circuit.n_qubits
    if not has_own_gradients(executor, n_qubits, len(X)):
        raise TooLargeError(
            f"bandwidth='auto' has to simulate whole states, and {n_qubits} qubits are too many. "
            "Give bandwidth a number, or use fewer qubits."
        )
    function = architecture.function(X, executor)
    for train, test in splits:
        objective = TrainingLoss(function, head, train)
        descent = Descent(objective.with_rough_head(architecture.start(seed)))
        descend(SciPy(), objective, descent, steps, seed, lambda: False)
        yield architecture.outputs(objective.measured(descent.point, test), descent.point)
