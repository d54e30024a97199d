"""A model's loss on its training rows, as an optimiser sees it."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from qfs.estimators.variational.head import Head
from qfs.execution.gradients import ParameterShift

ROUGH_STEPS = 15
FINAL_STEPS = 100
HELD_STEPS = 100


@dataclass(frozen=True, eq=False)
class TrainingLoss:
    """An ``Objective``. A step's rows depend on the seed and its number alone, so runs resume."""

    function: ParameterShift
    head: Head
    rows: np.ndarray
    batch_size: int | None = None
    seed: int = 0

    @property
    def n_angles(self) -> int:
        return self.function.circuit.n_weights

    @property
    def has_minibatches(self) -> bool:
        return self.batch_size is not None and self.batch_size < len(self.rows)

    def rows_of(self, step: int) -> np.ndarray:
        """Each pass over the rows shuffles them anew, and leaves out those that fill no batch."""
        if self.batch_size is None or not self.has_minibatches:
            return self.rows
        epoch, position = divmod(step, len(self.rows) // self.batch_size)
        order = _shuffled(len(self.rows), self.seed, epoch)
        return self.rows[order[position * self.batch_size : (position + 1) * self.batch_size]]

    def losses(self, points: np.ndarray, step: int) -> tuple[np.ndarray, np.ndarray]:
        n, rows, head = self.n_angles, self.rows_of(step), self.head
        measured = self.function.values(points[:, :n], rows)
        found = [
            head.slopes(values, point[n:], rows, head.holds_thresholds)
            for values, point in zip(measured, points, strict=True)
        ]
        by_parameters = sum(each.by_parameters for each in found) / len(found)
        if step < HELD_STEPS and head.fixed_start is not None:
            by_parameters *= 0  # or the start is lost before SPSA's slow angles can use it
        return np.array([each.loss for each in found]), np.asarray(by_parameters)

    def gradient(self, point: np.ndarray, step: int) -> tuple[float, np.ndarray]:
        n, rows, head = self.n_angles, self.rows_of(step), self.head
        values, pull_back = self.function.linearised(point[:n], rows)
        found = head.slopes(values, point[n:], rows, head.holds_thresholds)
        return found.loss, np.concatenate([pull_back(found.by_values), found.by_parameters])

    def measured(self, point: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self.function.values(point[None, : self.n_angles], rows)[0]

    def loss_on(self, point: np.ndarray, rows: np.ndarray) -> float:
        return self.head.slopes(self.measured(point, rows), point[self.n_angles :], rows).loss

    def with_rough_head(self, point: np.ndarray) -> np.ndarray:
        """A start at which the classical part suits the circuit, from one pass at most."""
        head = self.head
        if (start := head.fixed_start) is not None:
            return np.concatenate([point[: self.n_angles], start])
        return self._refitted(head.for_start, point, ROUGH_STEPS, head.holds_thresholds)[0]

    def with_best_head(self, point: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
        """Fit the classical part fully. Return the point, its loss and the values measured."""
        return self._refitted(self.head, point, FINAL_STEPS, hold=False)

    def _refitted(
        self, head: Head, point: np.ndarray, steps: int, hold: bool
    ) -> tuple[np.ndarray, float, np.ndarray]:
        n, values = self.n_angles, self.measured(point, self.rows)
        parameters, loss = head.refitted(values, point[n:], self.rows, steps, hold)
        return np.concatenate([point[:n], parameters]), loss, values


@lru_cache(maxsize=1)
def _shuffled(n_rows: int, seed: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch, 2]).permutation(n_rows)
