"""Leaves a large training matrix out of a pickle, where it can be simulated again for free."""

import secrets
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from qfs.circuits import Result
from qfs.core.errors import warn_of
from qfs.execution import BackendSettings, Executor
from qfs.kernels import Kernel
from qfs.kernels.cache import TrainingMatrix, training_matrix

MOST_ROWS_PICKLED = 200


@dataclass(frozen=True, eq=False)
class Recipe:
    """All that decides a training matrix."""

    kernel: Kernel
    X: np.ndarray
    backend: BackendSettings
    seed: int | None

    def matrix(self) -> Result:
        return training_matrix(self.kernel, self.X, Executor(self.backend, self.seed)).gram


def measured_with_recipe(
    kernel: Kernel, X: np.ndarray, executor: Executor
) -> tuple[TrainingMatrix, Recipe | None]:
    """There is no recipe for a small matrix, nor for one that is paid for or cannot be repeated."""
    seeded = executor
    if not executor.is_repeatable:
        seeded = Executor(executor, secrets.randbits(31), executor.usage)
    if len(X) <= MOST_ROWS_PICKLED or not seeded.is_repeatable or kernel.counts_ones(executor):
        return training_matrix(kernel, X, executor), None
    measured = training_matrix(kernel, X, seeded, remember=seeded is executor)
    settings = executor.settings.model_copy(update={"scheduler": None, "timeout": None}, deep=False)
    return measured, Recipe(measured.kernel.__sklearn_clone__(), X, settings, seeded.seed)


class DeferredMatrix(Result):
    """A training matrix whose arrays are simulated again when they are first read."""

    _recipe: Recipe
    _row_sums: np.ndarray

    @classmethod
    def of(cls, gram: Result, recipe: Recipe) -> "DeferredMatrix":
        sums = gram._row_sums if isinstance(gram, cls) else gram.values.sum(axis=1)
        deferred = object.__new__(cls)
        facts: dict[str, Any] = {"clipped": gram.clipped, "notes": gram.notes, "info": gram.info}
        vars(deferred).update(facts, _recipe=recipe, _row_sums=sums)
        return deferred

    def __repr__(self) -> str:
        """A notebook shows this with the model, which must not start a simulation."""
        size = len(self._row_sums)
        return f"<Result: {size} x {size} values, simulated again when they are first read>"

    @cached_property
    def _matrix(self) -> Result:
        matrix = self._recipe.matrix()
        if not np.allclose(matrix.values.sum(axis=1), self._row_sums, rtol=1e-6):
            warn_of(
                "gram_ was simulated again, and is not the matrix that the model was fitted to. "
                "The kernel or a simulator has changed since. To keep a matrix, store it by itself."
            )
        return matrix

    values = cached_property(lambda self: self._matrix.values)  # type: ignore[assignment]
    variances = cached_property(lambda self: self._matrix.variances)  # type: ignore[assignment]
    raw = cached_property(lambda self: self._matrix.raw)  # type: ignore[assignment]
