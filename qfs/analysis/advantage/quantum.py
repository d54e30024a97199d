"""The quantum side of the contest: a chosen kernel, measured on the user's backend."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qfs.analysis.advantage.grid import Grid
from qfs.analysis.advantage.rows import Training
from qfs.analysis.advantage.screening import Choice
from qfs.analysis.advantage.tuning import Tuned, kernel_machines, tune
from qfs.circuits import Result
from qfs.execution import Executor, Phase
from qfs.kernels.cache import training_matrix
from qfs.kernels.gram import repair_psd


@dataclass(frozen=True, eq=False)
class Measured:
    """``gram`` is as measured. The model learned from it after any repair."""

    choice: Choice
    gram: Result
    tuned: Tuned


def phases(
    choices: list[Choice], X: np.ndarray, X_test: np.ndarray, executor: Executor
) -> Iterator[Phase]:
    """The most that measuring and testing these kernels can run."""
    for choice in choices:
        kernel, train, test = choice.kernel, choice.preparation(X), choice.preparation(X_test)
        yield from kernel.phases("advantage", train, None, executor)
        for phase in kernel.phases("advantage", test, train, executor):
            yield replace(phase, upper_bound=True)  # only support vectors are compared with


def measure(choice: Choice, training: Training, grid: Grid, executor: Executor) -> Measured:
    """C is tuned on the measured matrix, since noise asks for more regularisation."""
    matrix = training_matrix(choice.kernel, choice.preparation(training.X), executor)
    K = matrix.gram.values
    K = K.copy() if matrix.kernel.is_definite(executor) else repair_psd(K).matrix

    def design_of(model: Any, X: np.ndarray) -> np.ndarray:
        needed = np.sort(model.support_) if training.task == "classification" else np.arange(len(K))
        embedded = matrix.kernel.embed(choice.preparation(X), executor)
        basis = Result(matrix.rows.values[needed])
        block = np.zeros((len(X), len(K)))
        block[:, needed] = matrix.kernel.compare(embedded, basis, executor).values
        return block

    candidates = kernel_machines(K, training, grid, choice.settings, design_of)
    return Measured(choice, matrix.gram, tune(candidates, training))
