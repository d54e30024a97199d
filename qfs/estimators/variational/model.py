"""What VQC and VQR share: settings, preparation, training, prediction and saving."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, cast

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt
from pydantic.json_schema import SkipJsonSchema
from sklearn.base import clone

from qfs.circuits import Batch
from qfs.core.component import Described, Settings, checked_as
from qfs.core.docstrings import documented
from qfs.core.errors import InputError, TooLargeError
from qfs.estimators.candidates import Candidate, candidates
from qfs.estimators.defaults import linear_zz
from qfs.estimators.inputs import Given, TrainingData, matching_rows, rows_to_predict
from qfs.estimators.optimizers import SPSA, Descent, Optimizer, SciPy, descend, suitable
from qfs.estimators.prepared import CommonSettings, PreparedModel
from qfs.estimators.variational.ansatz import Ansatz, LayeredAnsatz
from qfs.estimators.variational.architecture import Architecture
from qfs.estimators.variational.head import Head
from qfs.estimators.variational.losses import Loss
from qfs.estimators.variational.objective import TrainingLoss
from qfs.estimators.variational.observables import LocalZ, Observable, Readout
from qfs.estimators.variational.pauli_sum import PauliSum, as_observable
from qfs.estimators.variational.stopping import EarlyStopping, held_out_rows
from qfs.estimators.variational.training import Training, TrainingStep
from qfs.estimators.workload import Workload
from qfs.evaluation.folds import Folds, cross_validate
from qfs.execution import Executor, Phase
from qfs.execution.gradients import has_own_gradients
from qfs.feature_maps import FeatureMap

BANDWIDTHS = (0.25, 0.5, 1.0, 1.7)
DEFAULT_MIN_QUBITS = 4
SEARCH_STEPS = 25
MOST_FOR_BFGS = 500  # parameters: its step takes their cube
ROWS_IN_A_BLOCK = 2**16
_CIRCUIT_PARTS = ("feature_map", "ansatz", "observable")

# Either also takes a circuit of any SDK, so no type can be ruled out.
FeatureMapSetting = Annotated[object, checked_as(FeatureMap | None)]
AnsatzSetting = Annotated[object, checked_as(Ansatz | None)]


@dataclass(eq=False)
class VariationalFit(Workload):
    model: "VariationalModel"
    executor: Executor
    training: Training
    data: TrainingData
    X_test: Any

    def phases(self) -> Iterator[Phase]:
        yield from self.training.phases()
        if self.X_test is not None:
            rows, point = matching_rows(self.model, self.X_test), self.training.descent.point
            for batch in self.model._prediction_batches(rows, point, self.executor):
                yield Phase("predict", [[batch]], upper_bound=True)

    def run(self) -> None:
        self.model._train(self.training, self.data)


@dataclass(eq=False, repr=False, kw_only=True)
class VariationalSettings(CommonSettings):
    """The settings of a variational model.

    Parameters
    ----------
    n_qubits : int or "auto", default="auto"
        The width of the feature map. Columns that do not fit are reduced by PCA, with a warning.
        "auto" is at most 8, and for a classifier at most one more than its classes, or 4 if that
        is more. It is also at most 6 under noise, and at most the backend's width.
    random_state : int, RandomState or Generator, default=None
        Seeds the shots, the starting weights, the optimizer and the folds. All but the shots take
        None as 0.
    feature_map : FeatureMap, str, mapping or circuit, default=None
        None is a linear ZZ map, with columns repeated to fill four qubits. Any weights that a map
        has are trained too.
    ansatz : Ansatz, str, mapping or circuit, default=None
        The names are "layered", "reuploading", "tree", "mera" and "none". None is
        ``LayeredAnsatz(depth=2)``, and "none" leaves only the map's own weights to be trained.
    observable : Observable, str, mapping or list of str, default=None
        The names are "local", "parity", "scaled" and "low_rank". None is "local", a trained sum of
        Z on each qubit and ZZ on neighbors. ``{"ZZ": 1, "XI": 2}`` is a fixed sum of Pauli strings,
        and ``["ZZ", "XI"]`` a trained one.
    threshold : float, default=None
        What is subtracted from the observable's mean. None trains it.
    loss : Loss, str or mapping, default=None
        The names are "cross_entropy", "misclassification", "hinge" and "squared_error". A regressor
        takes only the last. For a classifier None is the first, or with "parity" the second.
    optimizer : Optimizer, str or mapping, default=None
        The names are "spsa", "adam" and "scipy". None is SPSA, unless the backend has exact
        gradients. Then it is L-BFGS, or BFGS for the hinge, or Adam with mini-batches.
    max_iter : int or "auto", default="auto"
        The most steps. "auto" is 100 for SciPy, 200 for Adam and 250 for SPSA.
    batch_size : int, default=None
        The number of rows in one step. None is all.
    warm_start : bool, default=False
        Let another ``fit`` go on from this one, with the same preparation.
    early_stopping : bool, default=False
        Hold out some rows, stop when their loss no longer falls, and return to where it was lowest.
    validation_fraction : float, default=0.1
        The share of the rows that early stopping holds out.
    n_iter_no_change : int, default=20
        Early stopping ends training after so many steps without a gain.
    tol : float, default=1e-4
        The least fall of the held-out loss that counts as a gain.
    callback : callable, default=None
        It gets a ``TrainingStep`` after each step, and ends training by returning True.
    checkpoint : str or path, default=None
        A folder for progress. A fit with the same data and settings resumes from it.
    """

    feature_map: FeatureMapSetting = field(default=None, kw_only=False)
    ansatz: AnsatzSetting = field(default=None, kw_only=False)
    observable: Annotated[Observable | Described | Sequence[str], checked_as(Observable | None)] = (
        None
    )
    threshold: float | None = None
    loss: Annotated[Loss | Described, checked_as(Loss | None)] = None
    optimizer: Annotated[Optimizer | Described, checked_as(Optimizer | None)] = None
    max_iter: NonNegativeInt | Literal["auto"] = "auto"
    batch_size: PositiveInt | None = None
    warm_start: bool = False
    early_stopping: bool = False
    validation_fraction: Annotated[float, Field(gt=0, lt=1)] = 0.1
    n_iter_no_change: PositiveInt = 20
    tol: NonNegativeFloat = 1e-4
    callback: SkipJsonSchema[Callable[[TrainingStep], Any]] | None = None
    checkpoint: Annotated[Path | str | None, checked_as(Path | None)] = None


class VariationalModel(VariationalSettings, PreparedModel):
    """A model whose outputs are the means of trained observables, less ``thresholds_``.

    Attributes
    ----------
    circuit_ : Circuit
        The feature map and then the ansatz.
    weights_ : ndarray of shape (n_weights,)
        The circuit's trained angles. Those of a trainable feature map come first.
    feature_map_ : FeatureMap
        The map at the chosen width, with any trained weights.
    coefficients_ : ndarray of shape (n_terms, n_outputs)
        The coefficient of each term in each output's observable. There is one output, or with more
        than two classes one for each.
    thresholds_ : ndarray of shape (n_outputs,)
        What is subtracted from each observable's mean.
    norms_ : ndarray of shape (n_outputs,)
        The Frobenius norm of each observable.
    loss_curve_ : ndarray of shape (n_iter,)
        The loss at each step, on that step's rows.
    validation_curve_ : ndarray
        The loss of the held-out rows at each step. It is empty without early stopping.
    loss_ : float
        The loss of the final model, on all the rows that it trained on.
    n_iter_ : int
        The number of steps taken.
    """

    _search_folds = 3
    saved_attributes: ClassVar[tuple[str, ...]] = (
        *PreparedModel.saved_attributes,
        "parameters_",
        "optimizer_memory_",
        "loss_curve_",
        "validation_curve_",
        "loss_",
    )

    @classmethod
    def default_parts(cls) -> dict[str, Settings]:
        return {
            **super().default_parts(),
            "feature_map": linear_zz(),
            "ansatz": LayeredAnsatz(),
            "observable": LocalZ(),
            "optimizer": SPSA(),
        }

    @classmethod
    def _checked(cls, stated: Mapping[str, Any]) -> Settings:
        return super()._checked({**stated, "observable": as_observable(stated.get("observable"))})

    def _search_rows(self, n_rows: int) -> int:
        return 300

    def _is_settled(self, name: str) -> bool:
        return name != "optimizer" or self.optimizer is not None

    @abstractmethod
    def _loss(self) -> Loss: ...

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

    @property
    def _first_scale(self) -> float | None:
        """Where a trained factor on a fixed observable starts, if the model trains one."""
        return None

    def _fixed_threshold(self, stated: float | None) -> float | None:
        """The stated threshold, in the unit of the outputs."""
        return stated

    def _finish(self, outputs: np.ndarray, objective: TrainingLoss, data: TrainingData) -> None:
        """Anything further to learn from the outputs on the training rows."""

    def __sklearn_is_fitted__(self) -> bool:
        return "parameters_" in vars(self)

    @property
    def n_iter_(self) -> int:
        return len(self.loss_curve_)

    def _set_architecture(self, architecture: Architecture) -> None:
        self.architecture_, self.circuit_ = architecture, architecture.circuit
        self.n_qubits_ = architecture.n_qubits

    def _adopt(self, point: np.ndarray) -> None:
        architecture = self.architecture_
        self.weights_, self.coefficients_, self.thresholds_ = architecture.unpacked(point)
        self.norms_ = np.sqrt(architecture.readout.squared_norms(self.coefficients_))
        self.feature_map_ = architecture.trained_map(point)
        self.parameters_ = np.concatenate([point[: -len(self.thresholds_)], self.thresholds_])

    @documented(PreparedModel.fit)
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train on rows and their targets. If a warm start fails, the earlier model stays.

        On a paid device the whole training is first held against the budget, at its most steps.
        """
        before = dict(vars(self))
        try:
            super().fit(X, y, sample_weight, groups)
        except BaseException:
            if self.warm_start and "parameters_" in before:
                self.__dict__.update(before)
            raise
        return self

    def _train(self, training: Training, data: TrainingData) -> None:
        self.loss_, values = training.run()
        objective, descent, stopping = training.objective, training.descent, training.stopping
        self._warn(*objective.function.notes)
        self.loss_curve_ = np.array(descent.losses)
        self.validation_curve_ = np.array(stopping.losses if stopping else [])
        self.optimizer_memory_ = {repr((training.optimizer, objective.head.loss)): descent.memory}
        self._adopt(descent.point)
        outputs = self.architecture_.outputs(values, descent.point)
        self._finish(outputs, objective, data)

    def _setup_fit(self, given: Given, X_test: Any) -> VariationalFit:
        checked = self._checked_copy()
        earlier = copy.copy(self) if checked.warm_start and self.__sklearn_is_fitted__() else None
        if earlier is not None:
            rows_to_predict(earlier, given.X)
        executor = self._begin_fit()
        data = self._training_data(given, checked)
        self._describe_target(data, earlier)
        loss = checked._loss()
        parts = (getattr(checked, name) or checked._part(name) for name in _CIRCUIT_PARTS)
        feature_map, ansatz, observable = map(clone, parts)
        architecture = Architecture(
            feature_map,
            ansatz,
            observable,
            data.X.shape[1],
            self._n_outputs,
            loss.needs_variances,
            self._first_scale,
            self._fixed_threshold(checked.threshold),
        )
        if earlier is None:
            feature_map = self._prepare(data, checked, architecture, loss, executor).feature_map
        else:
            feature_map = feature_map.on_qubits(earlier.n_qubits_)
            self._set_preparation(earlier.preparation_.widened(data.X), earlier.bandwidth_scores_)
        architecture = _for(architecture, Candidate(feature_map, self.preparation_))
        self._set_architecture(architecture)

        rows, stopping, seed = np.arange(len(data.X)), None, self._own_seed
        if checked.early_stopping:
            held_out = held_out_rows(data, checked.validation_fraction, seed)
            stopping = EarlyStopping(held_out, checked.n_iter_no_change, checked.tol)
            rows = np.delete(rows, held_out)
        targets = self._targets(data.y, architecture.readout)
        head = Head(architecture.readout, loss, targets, data.weights, data.weights[rows].sum())
        function = architecture.function(self.preparation_(data.X), executor)
        objective = TrainingLoss(function, head, rows, checked.batch_size, seed)
        own_gradients = has_own_gradients(
            executor, self.circuit_.n_qubits, len(data.X), function.measurement
        )
        descent = Descent(architecture.start(seed))
        kinks = loss.has_kinks and len(descent.point) <= MOST_FOR_BFGS
        chosen = cast(Optimizer | None, checked.optimizer)
        optimizer = suitable(chosen, own_gradients, objective.has_minibatches, kinks)
        if earlier is not None:
            _check_continues(earlier, architecture, checked)
            memory = earlier.optimizer_memory_.get(repr((optimizer, loss)), {})
            descent = Descent(earlier.parameters_, earlier.loss_curve_.tolist(), dict(memory))
        steps = optimizer.default_steps if checked.max_iter == "auto" else checked.max_iter
        training = Training(
            objective, optimizer, descent, descent.step + steps, stopping, checked.callback
        )
        if checked.checkpoint is not None and training.resume_from(Path(checked.checkpoint)):
            self._note(f"Training resumed from its checkpoint at step {training.descent.step}.")
        return VariationalFit(self, executor, training, data, X_test)

    @property
    def _own_seed(self) -> int:
        """A repeatable start lets a restart find its checkpoint and its paid jobs."""
        return self.seed_ or 0

    def _prepare(
        self, data: TrainingData, checked: Self, draft: Architecture, loss: Loss, executor: Executor
    ) -> Candidate:
        """Choose the preparation, by short training runs of ``draft`` at each candidate's width."""
        n_letters = draft.observable.n_qubits if isinstance(draft.observable, PauliSum) else None
        options = candidates(
            data.X,
            draft.feature_map,
            checked.bandwidth,
            self._width(checked, data.X.shape[1], n_letters),
            executor,
            fill_to=DEFAULT_MIN_QUBITS if self._keeps_default("feature_map") else 0,
            bandwidths=BANDWIDTHS,
            auto_max_qubits=self._auto_qubits,
        )
        # The candidates can differ in width, and the ansatz or observable may not take every one.
        fitting = [each for each in options if _for(draft, each).fits]
        steps = SEARCH_STEPS if checked.max_iter == "auto" else min(SEARCH_STEPS, checked.max_iter)
        seed = self._own_seed

        def cross_validation(
            candidate: Candidate, rows: TrainingData, folds: Folds
        ) -> Callable[[int], np.ndarray]:
            architecture, X = _for(draft, candidate), candidate.preparation(rows.X)
            targets = self._targets(rows.y, architecture.readout)
            head = Head(architecture.readout, loss, targets, rows.weights, data.weights.sum())
            outputs = _held_out_outputs(architecture, X, head, folds, steps, seed)
            return lambda _: outputs

        stated = [
            part for part in (checked.ansatz, checked.observable) if isinstance(part, Settings)
        ]
        parts = [draft.feature_map, *stated, loss]
        return self._choose(fitting or options, cross_validation, data, seed, executor, parts)[0]

    def _prediction_batches(
        self, X: np.ndarray, point: np.ndarray, executor: Executor
    ) -> Iterator[Batch]:
        weights = point[None, : self.circuit_.n_weights]
        for start in range(0, len(X), ROWS_IN_A_BLOCK):
            block = self.preparation_(X[start : start + ROWS_IN_A_BLOCK])
            function = self.architecture_.function(block, executor)
            yield function.values_batch(weights, np.arange(len(block)))

    def _outputs(self, X: Any, shots: int | None = None) -> np.ndarray:
        X, executor = self._begin_prediction(X)

        def batches() -> Iterator[Batch]:
            for batch in self._prediction_batches(X, self.parameters_, executor):
                yield replace(batch, shots=shots)

        with executor.approved(Phase("predict", [[batch]]) for batch in batches()):
            results = [executor.run([batch])[0] for batch in batches()]
        self._warn(*[note for result in results for note in result.notes])
        values = np.concatenate([result.values for result in results])
        return self.architecture_.outputs(values, self.parameters_)

    def saved_settings(self) -> dict[str, Any]:
        return super().saved_settings() | {"callback": None, "checkpoint": None}

    def fitted_state(self) -> dict[str, Any]:
        parts = {name: getattr(self.architecture_, name).to_config() for name in _CIRCUIT_PARTS}
        return super().fitted_state() | parts

    def restore_state(self, state: Mapping[str, Any]) -> None:
        super().restore_state(state)
        self.checkpoint = None  # whatever a file says, it may not choose where qfs writes
        feature_map = FeatureMap.from_config(state["feature_map"])
        feature_map.check_width(self.preparation_.n_columns)
        architecture = Architecture(
            feature_map,
            Ansatz.from_config(state["ansatz"]),
            Observable.from_config(state["observable"]),
            self.preparation_.n_columns,
            self._n_outputs,
            first_scale=self._first_scale,
        )
        self._set_architecture(architecture)
        self._adopt(self.parameters_)


def _for(draft: Architecture, candidate: Candidate) -> Architecture:
    n_columns = candidate.preparation.n_columns
    return replace(draft, feature_map=candidate.feature_map, n_columns=n_columns)


def _held_out_outputs(
    architecture: Architecture, X: np.ndarray, head: Head, folds: Folds, steps: int, seed: int
) -> np.ndarray:
    """The outputs for prepared rows while they were not trained on."""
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

    return cross_validate(fit_and_predict, folds)[0]


def _check_continues(
    earlier: VariationalModel, architecture: Architecture, checked: VariationalModel
) -> None:
    before = earlier.architecture_
    if (
        (before.circuit, before.observable) != (architecture.circuit, architecture.observable)
        or checked.bandwidth not in ("auto", earlier.bandwidth_, earlier.preparation_.setting)
        or checked.n_qubits not in ("auto", earlier.n_qubits_)
    ):
        raise InputError(
            "warm_start continues the fitted model, but its feature map, ansatz, observable, "
            "bandwidth or n_qubits has changed. Change it back, or set warm_start=False."
        )
