"""Chooses how to prepare the columns, by short training runs on the built-in engine."""

import numpy as np

from qfs.core.errors import TooLargeError
from qfs.estimators.optimizers import Descent, SciPy, descend
from qfs.estimators.variational.architecture import Architecture
from qfs.estimators.variational.head import Head
from qfs.estimators.variational.objective import TrainingLoss
from qfs.evaluation.folds import Folds, cross_validate
from qfs.execution import Executor
from qfs.execution.gradients import has_own_gradients

SEARCH_ROWS = 300
SEARCH_FOLDS = 3
SEARCH_STEPS = 25


def held_out_outputs(
    architecture: Architecture, X: np.ndarray, head: Head, splits: Folds, steps: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The outputs for prepared rows while they were not trained on, and those rows' positions."""
    executor, n_qubits = Executor(), architecture.circuit.n_qubits
    if not has_own_gradients(executor, n_qubits, len(X)):
        raise TooLargeError(
            f"bandwidth='auto' has to simulate whole states, and {n_qubits} qubits are too many. "
            "Give bandwidth a number, or use fewer qubits."
        )
    function = architecture.function(X, executor)

    def fit_and_predict(train: np.ndarray, test: np.ndarray) -> np.ndarray:
        objective = TrainingLoss(function, head, train)
        descent = Descent(objective.with_rough_head(architecture.start(seed)))
        descend(SciPy(), objective, descent, steps, seed, lambda: False)
        return architecture.outputs(objective.measured(descent.point, test), descent.point)

    return cross_validate(fit_and_predict, splits)
