"""What VQC and VQR share: settings, preparation, training, prediction and saving."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema
from sklearn.base import clone

from qfs.circuits import Batch
from qfs.core.component import Settings
from qfs.core.errors import InputError
from qfs.estimators.bandwidth import best_preparation
from qfs.estimators.base import Estimator
from qfs.estimators.inputs import TrainingData, matching_rows, rows_to_predict, training_data
from qfs.estimators.optimizers import SPSA, Descent, suitable
from qfs.estimators.preparation import Preparation, preparations
from qfs.estimators.variational import search
from qfs.estimators.variational.ansatz import Ansatz, LayeredAnsatz
from qfs.estimators.variational.architecture import Architecture
from qfs.estimators.variational.head import Head
from qfs.estimators.variational.losses import Loss
from qfs.estimators.variational.objective import TrainingLoss
from qfs.estimators.variational.observables import LocalZ, Observable, Readout
from qfs.estimators.variational.stopping import EarlyStopping, held_out_rows
from qfs.estimators.variational.training import Step, Training
from qfs.estimators.workload import Workload
from qfs.evaluation.folds import Folds
from qfs.execution import Executor, Phase
from qfs.execution.gradients import has_own_gradients
from qfs.feature_maps import FeatureMap
from qfs.feature_maps.pauli import ZZFeatureMap

BANDWIDTHS = (0.25, 0.5, 1.0, 1.7)
DEFAULT_MIN_QUBITS = 4
MOST_FOR_BFGS = 500  # parameters: its step takes their cube
ROWS_IN_A_BLOCK = 2**16

Callback = SkipJsonSchema[Callable[[Step], Any]] | None
Fraction = Annotated[float, Field(gt=0, lt=1)]


@dataclass(eq=False)
class VariationalFit(Workload):
    model: "VariationalModel"
    executor: Executor
    training: Training
    X_test: Any

    def phases(self) -> Iterator[Phase]:
        yield from self.training.phases()
        if self.X_test is not None:
            rows, point = matching_rows(self.model, self.X_test), self.training.descent.point
            for batch in self.model._prediction_batches(rows, point, self.executor):
                yield Phase("predict", [[batch]], upper_bound=True)

    def run(self) -> None:
        self.model._train(self.training)


class VariationalModel(Estimator):
    """A model whose outputs are the means of trained observables, less ``thresholds_``.

    Attributes
    ----------
    circuit_ : Circuit
        The feature map and then the ansatz.
    weights_ : ndarray
        The circuit's. A trainable feature map's come first, and are also in ``feature_map_``.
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
    checkpoint: Any
    architecture_: Architecture
    preparation_: Preparation
    parameters_: np.ndarray
    optimizer_memory_: dict[str, dict[str, Any]]
    loss_curve_: np.ndarray
    bandwidth_scores_: dict[float | None, float]

    @classmethod
    def default_parts(cls) -> dict[str, Settings]:
        return {
            **super().default_parts(),
            "feature_map": ZZFeatureMap(reps=2, entanglement="linear"),
            "ansatz": LayeredAnsatz(),
            "observable": LocalZ(),
            "optimizer": SPSA(),
        }

    def _parts_chosen_at_fit(self) -> set[str]:
        return {"optimizer"}

    @abstractmethod
    def _loss(self, settings: Any) -> Loss: ...

    @property
    @abstractmethod
    def _n_outputs(self) -> int: ...

    @property
    @abstractmethod
    def _auto_qubits(self) -> int:
        """The most qubits that ``n_qubits="auto"`` takes."""

    @abstractmethod
    def _describe_target(self, data: TrainingData, earlier: Self | None) -> None:
        """Record what ``_targets`` needs."""

    @abstractmethod
    def _targets(self, y: np.ndarray, readout: Readout) -> np.ndarray:
        """What the outputs should be, as (rows, outputs)."""

    @abstractmethod
    def _merit(
        self, outputs: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> tuple[float, float]:
        """The score of held-out outputs, and a smoother figure to rank them by. High is good."""

    @property
    def _architecture_class(self) -> type[Architecture]:
        return Architecture

    def _finish(self, outputs: np.ndarray, objective: TrainingLoss) -> None:
        """Anything further to learn from the outputs on the training rows."""

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "parameters_")

    @property
    def n_iter_(self) -> int:
        return len(self.loss_curve_)

    def _set_architecture(self, architecture: Architecture) -> None:
        self.architecture_, self.circuit_ = architecture, architecture.circuit
        self.n_qubits_, self.bandwidth_ = self.circuit_.n_qubits, self.preparation_.bandwidth

    def _adopt(self, point: np.ndarray) -> None:
        architecture = self.architecture_
        self.weights_, self.coefficients_, self.thresholds_ = architecture.unpacked(point)
        self.norms_ = np.sqrt(architecture.readout.squared_norms(self.coefficients_))
        self.feature_map_, self.parameters_ = architecture.trained_map(point), point

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from rows X and targets y. If a warm start fails, the earlier model stays."""
        before = dict(vars(self))
        try:
            super().fit(X, y, sample_weight)
        except BaseException:
            if self.warm_start and "parameters_" in before:
                self.__dict__.update(before)
            raise
        return self

    def _train(self, training: Training) -> None:
        self.loss_, values = training.run()
        objective, descent, stopping = training.objective, training.descent, training.stopping
        self._note(*objective.function.notes)
        self.loss_curve_ = np.array(descent.losses)
        self.validation_curve_ = np.array(stopping.losses if stopping else [])
        self.optimizer_memory_ = {repr((training.optimizer, objective.head.loss)): descent.memory}
        self._adopt(descent.point)
        outputs = self.architecture_.outputs(values, descent.point)
        self._finish(outputs, objective)

    def _setup_fit(self, X: Any, y: Any, sample_weight: Any, X_test: Any) -> VariationalFit:
        settings = self.checked_settings()
        earlier = copy.copy(self) if settings.warm_start and self.__sklearn_is_fitted__() else None
        if earlier is not None:
            rows_to_predict(earlier, X)
        executor = self._begin_fit()
        data = training_data(self, X, y, sample_weight, vars(settings).get("class_weight"))
        self._describe_target(data, earlier)
        if earlier is None:
            self._prepare(data, settings, executor)
        else:
            self.preparation_ = earlier.preparation_
            self.bandwidth_scores_ = earlier.bandwidth_scores_
        architecture = self._architecture(settings, self.preparation_)
        self._set_architecture(architecture)

        rows, stopping, seed = np.arange(len(data.X)), None, self._own_seed
        if settings.early_stopping:
            held_out = held_out_rows(data, settings.validation_fraction, seed)
            stopping = EarlyStopping(held_out, settings.n_iter_no_change, settings.tol)
            rows = np.delete(rows, held_out)
        head = self._head(settings, architecture, data.y, data.weights, data.weights[rows].sum())
        function = architecture.function(self.preparation_(data.X), executor)
        objective = TrainingLoss(function, head, rows, settings.batch_size, seed)
        own_gradients = has_own_gradients(executor, self.n_qubits_, len(data.X))
        descent = Descent(architecture.start(seed))
        kinks = head.loss.has_kinks and len(descent.point) <= MOST_FOR_BFGS
        optimizer = suitable(settings.optimizer, own_gradients, objective.has_minibatches, kinks)
        if earlier is not None:
            _check_continues(earlier, architecture, settings)
            memory = earlier.optimizer_memory_.get(repr((optimizer, head.loss)), {})
            descent = Descent(earlier.parameters_, earlier.loss_curve_.tolist(), dict(memory))
        steps = optimizer.default_steps if settings.max_iter == "auto" else settings.max_iter
        training = Training(
            objective, optimizer, descent, descent.step + steps, stopping, settings.callback
        )
        if settings.checkpoint is not None and training.resume_from(settings.checkpoint):
            self._note(f"Training resumed from its checkpoint at step {training.descent.step}.")
        return VariationalFit(self, executor, training, X_test)

    @property
    def _own_seed(self) -> int:
        """A repeatable start lets a restart find its checkpoint and its paid jobs."""
        return self.seed_ or 0

    def _architecture(self, settings: Any, preparation: Preparation) -> Architecture:
        feature_map, ansatz, observable = (
            clone(getattr(settings, name) or self.default_parts()[name])
            for name in ("feature_map", "ansatz", "observable")
        )
        squares = self._loss(settings).needs_variances
        return self._architecture_class(
            feature_map, ansatz, observable, preparation.n_columns, self._n_outputs, squares
        )

    def _head(
        self,
        settings: Any,
        architecture: Architecture,
        y: np.ndarray,
        weights: np.ndarray,
        total_weight: float,
    ) -> Head:
        readout = architecture.readout
        return Head(readout, self._loss(settings), self._targets(y, readout), weights, total_weight)

    def _prepare(self, data: TrainingData, settings: Any, executor: Executor) -> None:
        feature_map: Any = settings.feature_map or self.default_parts()["feature_map"]
        candidates = preparations(
            data.X,
            feature_map,
            settings.bandwidth,
            settings.n_qubits,
            executor,
            fill_to=DEFAULT_MIN_QUBITS if self._keeps_default("feature_map") else 0,
            bandwidths=BANDWIDTHS,
            auto_max_qubits=self._auto_qubits,
        )
        # The candidates can differ in width, and the ansatz or observable may not take every one.
        candidates = [c for c in candidates if self._architecture(settings, c).fits] or candidates
        seed, steps, total = self._own_seed, search.SEARCH_STEPS, data.weights.sum()
        steps = steps if settings.max_iter == "auto" else min(steps, settings.max_iter)

        def merit_of(
            candidate: Preparation, rows: np.ndarray, splits: Folds
        ) -> tuple[float, float]:
            architecture, X = self._architecture(settings, candidate), candidate(data.X[rows])
            head = self._head(settings, architecture, data.y[rows], data.weights[rows], total)
            outputs, tested = search.held_out_outputs(architecture, X, head, splits, steps, seed)
            return self._merit(outputs, head.targets[tested], head.weights[tested])

        stated = settings.ansatz, settings.observable, self._loss(settings)
        parts = [feature_map, *filter(None, stated)]
        self.preparation_, self.bandwidth_scores_ = best_preparation(
            candidates,
            merit_of,
            data,
            seed,
            search.SEARCH_ROWS,
            search.SEARCH_FOLDS,
            executor,
            parts,
        )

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

        with executor.approved(Phase("predict", [[batch]]) for batch in batches()):
            results = [executor.run([batch])[0] for batch in batches()]
        self._note(*[note for result in results for note in result.notes])
        values = np.concatenate([result.values for result in results])
        return self.architecture_.outputs(values, self.parameters_)

    def saved_settings(self) -> dict[str, Any]:
        return super().saved_settings() | {"callback": None, "checkpoint": None}

    def fitted_state(self) -> dict[str, Any]:
        architecture = self.architecture_
        return super().fitted_state() | {
            "preparation": asdict(self.preparation_),
            "feature_map": architecture.feature_map.to_config(),
            "ansatz": architecture.ansatz.to_config(),
            "observable": architecture.observable.to_config(),
        }

    def restore_state(self, state: Mapping[str, Any]) -> None:
        super().restore_state(state)
        self.checkpoint = None  # whatever a file says, it may not choose where qfs writes
        self.preparation_ = Preparation.from_state(state)
        feature_map = FeatureMap.from_config(state["feature_map"])
        feature_map.check_width(self.preparation_.n_columns)
        architecture = self._architecture_class(
            feature_map,
            Ansatz.from_config(state["ansatz"]),
            Observable.from_config(state["observable"]),
            self.preparation_.n_columns,
            self._n_outputs,
        )
        self._set_architecture(architecture)
        self._adopt(self.parameters_)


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
