"""One training run: its steps, its price, early stopping, callbacks and checkpoints."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from qfs.core.archive import damage_reported, read_archive, write_archive
from qfs.core.errors import InputError
from qfs.core.progress import track
from qfs.estimators.optimizers import Descent, Optimizer, descend, step_phases, warn_if_unfinished
from qfs.estimators.variational.objective import TrainingLoss
from qfs.estimators.variational.stopping import EarlyStopping
from qfs.execution import Phase
from qfs.execution.identity import rounded

SECONDS_BETWEEN_WRITES = 2.0


class TrainingStep(NamedTuple):
    """What a variational model's ``callback`` gets after each step.

    Attributes
    ----------
    number : int
        The step, counted from 1.
    loss : float
        On that step's rows.
    validation_loss : float or None
        On the held-out rows, with early stopping.
    weights : ndarray of shape (n_weights,)
        A copy of the circuit's weights.
    """

    number: int
    loss: float
    validation_loss: float | None
    weights: np.ndarray


class Checkpoint:
    """A run's progress on disk. Runs that differ get different files, and can share a folder."""

    def __init__(self, folder: Path, fingerprint: str) -> None:
        self.path = folder.expanduser() / f"{fingerprint[:24]}.checkpoint"
        self._unwritten: Callable[[], dict[str, Any]] | None = None
        self._written_at = -float("inf")

    def read(self) -> dict[str, Any] | None:
        try:
            return read_archive(self.path, "checkpoint") if self.path.is_file() else None
        except InputError as error:
            raise InputError(f"{error} Or delete it, and training starts afresh.") from error

    def note(self, progress: Callable[[], dict[str, Any]]) -> None:
        """``progress`` is called only if it gets written."""
        self._unwritten = progress
        if time.monotonic() - self._written_at >= SECONDS_BETWEEN_WRITES:
            self.flush()

    def flush(self) -> None:
        progress, self._unwritten = self._unwritten, None
        if progress is not None:
            write_archive(self.path, "checkpoint", progress())
            self._written_at = time.monotonic()


@dataclass
class Training:
    """The classical part is fitted to one pass over the rows after the steps, and often before."""

    objective: TrainingLoss
    optimizer: Optimizer
    descent: Descent
    last_step: int
    stopping: EarlyStopping | None = None
    callback: Callable[[TrainingStep], Any] | None = None
    checkpoint: Checkpoint | None = None

    @property
    def fingerprint(self) -> str:
        """Names all that affects the run, before it has taken a step."""
        objective, stopping = self.objective, self.stopping
        function, head = objective.function, objective.head
        numbers = function.features, head.targets, head.weights, self.descent.point
        return function.executor.identity.key(
            *map(rounded, numbers),
            objective.rows,
            (function.circuit.digest, function.measurement, head.readout.trained, head.loss),
            (head.readout.pattern.tolist(), head.readout.threshold),
            (self.optimizer, objective.batch_size, objective.seed, self.last_step),
            stopping and (stopping.patience, stopping.tolerance),
        )

    def resume_from(self, folder: Path) -> bool:
        """Take up any progress that the folder holds for this run, and keep more there."""
        self.checkpoint = Checkpoint(folder, self.fingerprint)
        if (saved := self.checkpoint.read()) is None:
            return False
        with damage_reported(self.checkpoint.path, "checkpoint"):
            point = saved["point"].reshape(self.descent.point.shape)
            self.descent = Descent(point, saved["losses"].tolist(), dict(saved["memory"]))
            if self.stopping is not None:
                for loss in saved["watched"].tolist():
                    self.stopping.add(loss, saved["best"])
        return True

    def phases(self) -> Iterator[Phase]:
        function, rows = self.objective.function, self.objective.rows
        weights, steps = self.descent.point[: self.objective.n_angles], self._steps_left
        one_pass = function.values_work(weights[None], rows).runs
        if not self.descent.step and self.objective.head.fixed_start is None:
            yield Phase("fit", one_pass)
        some = self.objective.rows_of(0)

        def for_points(count: int) -> Iterator[Phase]:
            yield Phase("fit", function.values_work(np.tile(weights, (count, 1)), some).runs)

        def for_gradient() -> Iterator[Phase]:
            yield Phase("fit", function.gradient_work(weights, some).runs)

        yield from step_phases(self.optimizer, self.descent, steps, for_points, for_gradient)
        if self.stopping is not None and steps:
            held_out = function.values_work(weights[None], self.stopping.rows).runs
            yield Phase("fit", held_out, steps, upper_bound=True)
        yield Phase("fit", one_pass, upper_bound=True)

    @property
    def _steps_left(self) -> int:
        return max(0, self.last_step - self.descent.step)

    def run(self) -> tuple[float, np.ndarray]:
        """Leaves the result in ``descent``. Returns its loss, and the rows' measured values."""
        objective, descent, had_steps = self.objective, self.descent, self._steps_left > 0
        if not descent.step:
            descent.point = objective.with_rough_head(descent.point)
        try:
            if objective.n_angles and not (self.stopping and self.stopping.has_stalled):
                with track("Training", self._steps_left) as advance:
                    seed, after_step = objective.seed, partial(self._after_step, advance)
                    descend(self.optimizer, objective, descent, self.last_step, seed, after_step)
        finally:
            if self.checkpoint is not None:
                self.checkpoint.flush()
        if had_steps and not self._steps_left and not (self.stopping and self.stopping.has_stalled):
            cure = "Raise max_iter, or fit again with warm_start=True."
            warn_if_unfinished(self.optimizer, descent, cure)
        if self.stopping is not None and self.stopping.best is not None:
            descent.point = self.stopping.best
        descent.point, loss, values = objective.with_best_head(descent.point)
        return loss, values

    def _after_step(self, advance: Callable[[float], None]) -> bool:
        descent, stopping, watched = self.descent, self.stopping, None
        advance(1)
        if stopping is not None:
            watched = self.objective.loss_on(descent.point, stopping.rows)
            stopping.add(watched, descent.point)
        if self.checkpoint is not None:
            self.checkpoint.note(self._progress())
        weights = descent.point[: self.objective.n_angles].copy()
        step = TrainingStep(descent.step, descent.losses[-1], watched, weights)
        wish = self.callback and self.callback(step)
        stalled = stopping is not None and stopping.has_stalled
        return stalled or (isinstance(wish, bool | np.bool_) and bool(wish))

    def _progress(self) -> Callable[[], dict[str, Any]]:
        """The run as it stands now, whatever an interrupted step does to it later."""
        descent, stopping = self.descent, self.stopping
        watched, best = (stopping.losses, stopping.best) if stopping else ([], None)
        now = {"point": descent.point, "memory": dict(descent.memory), "best": best}
        step, n_watched = descent.step, len(watched)
        return lambda: {
            **now,
            "losses": np.array(descent.losses[:step]),
            "watched": np.array(watched[:n_watched]),
        }
