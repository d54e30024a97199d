"""What VQC and VQR share: settings, preparation, training, prediction and saving."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from qfs.circuits import Batch, Circuit
from qfs.core.component import Settings
from qfs.core.digest import digest
from qfs.core.errors import InputError
from qfs.estimators.base import Estimator
from qfs.estimators.folds import folds, sample_rows
from qfs.estimators.inputs import TrainingData, rows_to_predict, training_data
from qfs.estimators.optimizers import SPSA, Descent, suitable
from qfs.estimators.preparation import Preparation, preparations
from qfs.estimators.variational import search
from qfs.estimators.variational.ansatz import Ansatz, LayeredAnsatz
from qfs.estimators.variational.architecture import Architecture
from qfs.estimators.variational.checkpoints import Checkpoint
from qfs.estimators.variational.head import Head
from qfs.estimators.variational.losses import Loss
from qfs.estimators.variational.objective import TrainingLoss
from qfs.estimators.variational.observables import LocalZ, Observable, Readout
from qfs.estimators.variational.training import EarlyStopping, Step, Training
from qfs.execution import Executor, Phase
from qfs.execution.gradients import has_own_gradients
from qfs.feature_maps import FeatureMap
from qfs.feature_maps.pauli import ZZFeatureMap

BANDWIDTHS = (0.25, 0.5, 1.0, 1.7)
DEFAULT_MIN_QUBITS = 4
ROWS_IN_A_BLOCK = 2**16

Callback = SkipJsonSchema[Callable[[Step], Any]] | None
Fraction = Annotated[float, Field(gt=0, lt=1)]


class VariationalModel(Estimator):
    """A model whose outputs are the means of trained observables, less ``thresholds_``.

    Attributes
    ----------
    circuit_ : Circuit
        The feature map and then the ansatz.
    weights_ : ndarray
        The circuit's. Those of a trainable feature map come first, and are also in ``feature_map_``.
    coefficients_ : ndarray of shape (terms, outputs)
    thresholds_, norms_ : ndarray of shape (outputs,)
        d, and the Frobenius norm of each observable.
    loss_curve_, validation_curve_ : ndarray
        The loss at each step, on its training rows and, with early stopping, on those held out.
    loss_ : float
        On all training rows, as the model stands.
    n_iter_ : int
    bandwidth_, bandwidth_scores_, n_qubits_, preparation_
        As in the kernel models.
    """

    saved_attributes: ClassVar[tuple[str, ...]] = (
        *Estimator.saved_attributes,
        "bandwidth_scores_",
        "parameters_",
        "optimizer_memory_",
        "loss_curve_",
        "validation_curve_",
        "loss_",
    )
    warm_start: Any
    architecture_: Architecture
    preparation_: Preparation
    parameters_: np.ndarray
    optimizer_memory_: dict[str, dict[str, Any]]
    loss_curve_: np.ndarray

    @classmethod
    def default_parts(cls) -> dict[str, Settings]:
        return {
            **super().default_parts(),
            "feature_map": ZZFeatureMap(reps=2, entanglement="linear"),
            "ansatz": LayeredAnsatz(),
            "observable": LocalZ(),
            "optimizer": SPSA(),
        }

    @abstractmethod
    def _loss(self, settings: Any) -> Loss: ...

    @abstractmethod
    def _auto_qubits(self, data: TrainingData) -> int:
        """The most qubits that ``n_qubits="auto"`` takes."""

    @abstractmethod
    def _describe_target(self, data: TrainingData, earlier: Self | None) -> int:
        """Record what ``_targets`` needs, and return the number of outputs."""

    @abstractmethod
    def _targets(self, y: np.ndarray, readout: Readout) -> np.ndarray:
        """What the outputs should be, as (rows, outputs)."""

    @abstractmethod
    def _merit(
        self, outputs: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> tuple[float, float]:
        """The score of held-out outputs, and a smoother figure to rank them by. High is good."""

    def _finish(self, outputs: np.ndarray, head: Head, rows: np.ndarray) -> None:
        """Anything further to learn from the outputs on the training ``rows``."""

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "parameters_")

    @property
    def circuit_(self) -> Circuit:
        return self.architecture_.circuit

    @property
    def n_qubits_(self) -> int:
        return self.circuit_.n_qubits

    @property
    def bandwidth_(self) -> float | None:
        return self.preparation_.bandwidth

    @property
    def n_iter_(self) -> int:
        return len(self.loss_curve_)

    def _adopt(self, point: np.ndarray) -> None:
        architecture = self.architecture_
        self.weights_, self.coefficients_, self.thresholds_ = architecture.unpacked(point)
        self.norms_ = np.sqrt(architecture.readout.squared_norms(self.coefficients_))
        self.feature_map_, self.parameters_ = architecture.trained_map(point), point

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from rows X and targets y. If a warm start fails, the earlier model stays."""
        before = dict(vars(self))
        try:
            self._train(*self._pose(X, y, sample_weight))
        except BaseException:
            if self.warm_start and "parameters_" in before:
                vars(self).update(before)
            raise
        return self

    def _train(self, training: Training, executor: Executor) -> None:
        executor.check_affordable(training.phases())
        self.loss_, values = training.run()
        objective, descent, stopping = training.objective, training.descent, training.stopping
        self._note(*objective.function.notes)
        self.loss_curve_ = np.array(descent.losses)
        self.validation_curve_ = np.array(stopping.losses if stopping else [])
        self.optimizer_memory_ = {type(training.optimizer).__name__: descent.memory}
        self._adopt(descent.point)
        outputs = self.architecture_.outputs(values, descent.point)
        self._finish(outputs, objective.head, objective.rows)

    def _pose(self, X: Any, y: Any, sample_weight: Any) -> tuple[Training, Executor]:
        """The run as it stands before any circuit runs on the backend."""
        settings = self.checked_settings()
        earlier = copy.copy(self) if settings.warm_start and self.__sklearn_is_fitted__() else None
        if earlier is not None:
            rows_to_predict(earlier, X)
        executor = self._begin_fit()
        data = training_data(self, X, y, sample_weight, getattr(settings, "class_weight", None))
        # A repeatable start lets a restart find its checkpoint and its paid jobs.
        seed, loss, defaults = self.seed_ or 0, self._loss(settings), self.default_parts()
        build = partial(
            Architecture,
            *[
                (getattr(settings, name) or defaults[name]).__sklearn_clone__()
                for name in ("feature_map", "ansatz", "observable")
            ],
            n_outputs=self._describe_target(data, earlier),
            squares=loss.needs_variances,
        )
        held_out = _held_out(data, settings, seed)
        rows = np.delete(np.arange(len(data.X)), held_out)
        minibatches = settings.batch_size is not None and settings.batch_size < len(rows)
        optimizer = suitable(settings.optimizer, has_own_gradients(executor), minibatches)
        steps = optimizer.default_steps if settings.max_iter == "auto" else settings.max_iter

        def head_of(architecture: Architecture, chosen: Any = slice(None)) -> Head:
            readout, total = architecture.readout, float(data.weights[rows].sum())
            targets = self._targets(data.y[chosen], readout)
            return Head(readout, loss, targets, data.weights[chosen], total)

        if earlier is None:
            self._prepare(data, settings, executor, build, head_of, steps)
        else:
            self.preparation_, self.bandwidth_scores_ = earlier.preparation_, {}
        self.architecture_ = architecture = build(n_columns=self.preparation_.n_columns)
        function = architecture.function(self.preparation_(data.X), executor)
        descent = Descent(architecture.start(seed))
        if earlier is not None:
            _check_continues(earlier, architecture, settings)
            memory = earlier.optimizer_memory_.get(type(optimizer).__name__, {})
            descent = Descent(earlier.parameters_, earlier.loss_curve_.tolist(), dict(memory))
        objective = TrainingLoss(function, head_of(architecture), rows, settings.batch_size, seed)
        stopping = EarlyStopping(held_out, settings.n_iter_no_change, settings.tol)
        training = Training(
            objective,
            optimizer,
            descent,
            descent.step + steps,
            stopping if len(held_out) else None,
            settings.callback,
        )
        if settings.checkpoint is not None:
            self._resume(training, settings.checkpoint, executor)
        return training, executor

    def _prepare(
        self,
        data: TrainingData,
        settings: Any,
        executor: Executor,
        build: Callable[..., Architecture],
        head_of: Callable[[Architecture, np.ndarray], Head],
        steps: int,
    ) -> None:
        candidates = preparations(
            data.X,
            settings.feature_map or self.default_parts()["feature_map"],
            settings.bandwidth,
            settings.n_qubits,
            executor,
            fill_to=DEFAULT_MIN_QUBITS if settings.feature_map is None else 0,
            bandwidths=BANDWIDTHS,
            auto_max_qubits=self._auto_qubits(data),
        )
        self.preparation_ = candidates[(len(candidates) - 1) // 2]
        self.bandwidth_scores_: dict[float | None, float] = {}
        if len(candidates) == 1:
            return
        seed, best = self.seed_ or 0, -np.inf
        rows = sample_rows(data, search.SEARCH_ROWS, seed, each_class=2)
        splits = list(folds(data, rows, seed, search.SEARCH_FOLDS))
        for candidate in candidates if splits else ():
            architecture = build(n_columns=candidate.n_columns)
            head, X = head_of(architecture, rows), candidate(data.X[rows])
            outputs = np.vstack(
                [*search.held_out_outputs(architecture, X, head, splits, steps, seed)]
            )
            tested = np.concatenate([test for _, test in splits])
            score, rank = self._merit(outputs, head.targets[tested], head.weights[tested])
            self.bandwidth_scores_[candidate.bandwidth] = score
            if rank > best:
                self.preparation_, best = candidate, rank

    def _resume(self, training: Training, folder: Path, executor: Executor) -> None:
        objective, stopping = training.objective, training.stopping
        fingerprint = digest(
            objective.function.circuit.digest,
            objective.function.features.round(9) + 0.0,  # last digits vary with the BLAS build
            objective.head.targets.round(9) + 0.0,
            objective.head.weights,
            objective.rows,
            training.descent.point,
            (self.architecture_.observable, objective.head.loss, training.optimizer),
            (objective.batch_size, objective.seed, training.last_step),
            stopping and (stopping.patience, stopping.tolerance),
            executor.settings.shareable() | {"timeout": None},
        )
        if training.resume_from(Checkpoint(folder, fingerprint)):
            self._note(f"Training resumed from its checkpoint at step {training.descent.step}.")

    def _prediction_batches(
        self, X: np.ndarray, point: np.ndarray, executor: Executor
    ) -> Iterator[Batch]:
        weights = point[None, : self.circuit_.n_weights]
        for start in range(0, len(X), ROWS_IN_A_BLOCK):
            block = self.preparation_(X[start : start + ROWS_IN_A_BLOCK])
            function = self.architecture_.function(block, executor)
            yield function.values_batch(weights, np.arange(len(block)))

    def _outputs(self, X: Any, shots: int | None = None) -> np.ndarray:
        X, executor = rows_to_predict(self, X), self._executor()

        def batches() -> Iterator[Batch]:
            for batch in self._prediction_batches(X, self.parameters_, executor):
                yield replace(batch, shots=shots)

        executor.check_affordable(Phase("predict", [batch]) for batch in batches())
        results = [executor.run([batch])[0] for batch in batches()]
        self._note(*[note for result in results for note in result.notes])
        values = np.concatenate([result.values for result in results])
        return self.architecture_.outputs(values, self.parameters_)

    def workload(
        self, X: Any, y: Any, X_test: Any = None, sample_weight: Any = None
    ) -> tuple[Executor, list[Phase]]:
        draft = copy.copy(self)
        draft.random_state = copy.deepcopy(self.random_state)
        training, executor = draft._pose(X, y, sample_weight)
        phases = list(training.phases())
        if X_test is not None:
            draft._adopt(training.descent.point)
            rows = rows_to_predict(draft, X_test)
            batches = draft._prediction_batches(rows, draft.parameters_, executor)
            phases += [Phase("predict", [batch], upper_bound=True) for batch in batches]
        return executor, phases

    def saved_settings(self) -> dict[str, Any]:
        return super().saved_settings() | {"callback": None, "checkpoint": None}

    def fitted_state(self) -> dict[str, Any]:
        architecture = self.architecture_
        return super().fitted_state() | {
            "preparation": asdict(self.preparation_),
            "feature_map": architecture.feature_map.to_config(),
            "ansatz": architecture.ansatz.to_config(),
            "observable": architecture.observable.to_config(),
            "n_outputs": architecture.n_outputs,
        }

    def restore_state(self, state: Mapping[str, Any]) -> None:
        super().restore_state(state)
        self.preparation_ = Preparation(**state["preparation"])
        feature_map = FeatureMap.from_config(state["feature_map"])
        feature_map.check_width(self.preparation_.n_columns)
        self.architecture_ = Architecture(
            feature_map,
            Ansatz.from_config(state["ansatz"]),
            Observable.from_config(state["observable"]),
            self.preparation_.n_columns,
            state["n_outputs"],
        )
        self._adopt(self.parameters_)


def _held_out(data: TrainingData, settings: Any, seed: int) -> np.ndarray:
    """The rows that early stopping watches. Every class keeps a row to train on."""
    if not settings.early_stopping:
        return np.empty(0, dtype=int)
    rows = sample_rows(data, max(1, round(settings.validation_fraction * len(data.y))), seed)
    kinds = data.y if data.classes is not None else np.zeros(len(data.y))
    others = np.delete(kinds, rows)
    rows = rows[np.isin(kinds[rows], others)]
    if not len(rows):
        raise InputError(
            f"early_stopping has no rows to hold out of n_samples={len(data.y)}. Add rows, lower "
            "validation_fraction, or turn it off."
        )
    return rows


def _check_continues(earlier: VariationalModel, architecture: Architecture, settings: Any) -> None:
    before = earlier.architecture_
    if (
        (before.circuit, before.observable) != (architecture.circuit, architecture.observable)
        or settings.bandwidth not in ("auto", earlier.bandwidth_)
        or settings.n_qubits not in ("auto", earlier.n_qubits_)
    ):
        raise InputError(
            "warm_start continues the fitted model, but its feature map, ansatz, observable, "
            "bandwidth or n_qubits has changed. Change it back, or set warm_start=False."
        )
