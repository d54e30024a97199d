"""What the kernel estimators share: preparation, the Gram matrix, and prediction in blocks."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, ClassVar, cast

import numpy as np
from sklearn import config_context

from qfs.circuits import Result
from qfs.core.component import Settings
from qfs.core.errors import InputError, TooLargeError
from qfs.core.progress import track
from qfs.estimators.bandwidth import best_preparation
from qfs.estimators.base import Estimator
from qfs.estimators.inputs import TrainingData, matching_rows, rows_to_predict, training_data
from qfs.estimators.kernel.nystroem import choose_landmarks, whitening
from qfs.estimators.kernel.training import KernelTrainer
from qfs.estimators.preparation import Preparation, preparations
from qfs.estimators.workload import Workload
from qfs.evaluation.folds import Folds, cross_validate
from qfs.execution import Executor, Phase
from qfs.feature_maps.pauli import ZZFeatureMap
from qfs.kernels import Kernel
from qfs.kernels.base import check_matrix_fits
from qfs.kernels.cache import training_matrix
from qfs.kernels.fidelity import FidelityKernel
from qfs.kernels.gram import repair_psd

DEFAULT_MIN_QUBITS = 6
SEARCH_ROWS = 600
SEARCH_FOLDS = 5
ENTRIES_IN_A_BLOCK = 2**24

# (coefficients with one column for each output, intercepts)
Solution = tuple[np.ndarray, np.ndarray]


@dataclass(eq=False)
class KernelFit(Workload):
    """A fit as it stands before any circuit runs on the backend."""

    model: "KernelModel"
    executor: Executor
    settings: Any
    data: TrainingData
    kernel: Kernel
    X: np.ndarray  # prepared
    landmarks: np.ndarray | None
    X_test: Any

    def __post_init__(self) -> None:
        self.model._check_kernel(self.kernel)
        self.trainer = None
        if (training := self.settings.train_kernel) is not None:
            solve, data = (
                partial(self.model._solve, settings=self.settings),
                replace(self.data, X=self.X),
            )
            self.trainer = KernelTrainer(
                training, self.kernel, data, solve, self.executor, self.model.seed_
            )

    @property
    def basis(self) -> np.ndarray:
        """The positions of the rows that every other is compared with."""
        return np.arange(len(self.X)) if self.landmarks is None else self.landmarks

    def phases(self) -> Iterator[Phase]:
        kernel, basis = self.kernel, self.X[self.basis]
        others = np.delete(self.X, self.basis, axis=0)
        if self.trainer is not None:
            yield from self.trainer.phases()
        matrix = kernel.phases("fit", basis, None, self.executor)
        for phase in chain(matrix, _block_phases("fit", kernel, others, basis, self.executor)):
            yield replace(phase, upper_bound=self.trainer is not None)  # the weights will differ
        if self.X_test is not None:
            rows = self.model.preparation_(matching_rows(self.model, self.X_test))
            for phase in self.model._prediction_phases(self, rows):
                yield replace(phase, upper_bound=True)

    def run(self) -> None:
        self.model._fit(self)


class KernelModel(Estimator):
    """A model whose outputs are ``K(x, support rows) @ coefficients_ + intercept_``.

    Attributes
    ----------
    kernel_ : Kernel
        The kernel in use, with its data-dependent settings frozen.
    bandwidth_ : float or None
        None if the columns pass unchanged.
    bandwidth_scores_ : dict
        The cross-validated score of each candidate; empty if there was no choice.
    n_qubits_ : int
    preparation_ : Preparation
        Call it on raw rows to get what the feature map gets.
    gram_ : Result
        The training (or landmark) matrix as measured, before repair. It is not saved.
    gram_rows_ : ndarray
        The positions of the training rows that it covers.
    negative_eigenvalues_ : ndarray
        What the repair found.
    support_ : ndarray
        The positions of the training rows that prediction needs.
    support_rows_ : ndarray
        Those rows, prepared and embedded.
    """

    saved_attributes: ClassVar[tuple[str, ...]] = (
        *Estimator.saved_attributes,
        "bandwidth_scores_",
        "n_qubits_",
        "loss_curve_",
        "negative_eigenvalues_",
        "support_",
        "support_rows_",
        "coefficients_",
        "intercept_",
    )

    @classmethod
    def default_parts(cls) -> dict[str, Settings]:
        kernel = FidelityKernel(feature_map=ZZFeatureMap(reps=2, entanglement="linear"))
        return {**super().default_parts(), "kernel": kernel}

    @abstractmethod
    def _solve(self, K: np.ndarray, y: np.ndarray, weights: np.ndarray, settings: Any) -> Solution:
        """The coefficient of each training row, from their Gram matrix."""

    @abstractmethod
    def _solve_linear(
        self, features: np.ndarray, y: np.ndarray, weights: np.ndarray, settings: Any
    ) -> Solution:
        """The same model for the linear kernel of explicit features: a coefficient for each."""

    @abstractmethod
    def _merit(
        self, outputs: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> tuple[float, float]:
        """The score of held-out outputs, and a smoother figure to rank them by. High is good."""

    def _finish(self, fit: KernelFit, gram_of: Any) -> None:
        """Anything further to learn. ``gram_of(rows)`` gives a part of the training matrix."""

    def _record(self, y: np.ndarray, outputs: np.ndarray, squared_norms: np.ndarray) -> None:
        """Keep what is wanted of the training rows' outputs, and of each output's norm."""

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coefficients_")

    def _check_kernel(self, kernel: Kernel) -> None:
        """Refuse a kernel that this model cannot take."""

    def _fit(self, fit: KernelFit) -> None:
        kernel, basis = fit.kernel, fit.basis
        if fit.trainer is not None:
            kernel, self.loss_curve_ = fit.trainer.train()
        measured = training_matrix(kernel, fit.X[basis], fit.executor)
        self.kernel_, self.gram_ = measured.kernel.__sklearn_clone__(), measured.gram
        self.negative_eigenvalues_ = np.empty(0)
        self._note(*self.gram_.notes)
        if fit.landmarks is None:
            coefficients, intercept = self._fit_full(fit)
        else:
            coefficients, intercept = self._fit_landmarks(fit, measured.rows.values)
        needed = np.flatnonzero(coefficients.any(axis=1))
        self.gram_rows_ = fit.data.rows[basis]
        self.support_ = self.gram_rows_[needed]
        self.support_rows_ = measured.rows.values[needed]
        self.coefficients_, self.intercept_ = coefficients[needed], intercept

    def _setup_fit(self, X: Any, y: Any, sample_weight: Any, X_test: Any) -> KernelFit:
        settings = self.checked_settings()
        executor = self._begin_fit()
        data = training_data(self, X, y, sample_weight, vars(settings).get("class_weight"))
        kernel = cast(Kernel, settings.kernel or self.default_parts()["kernel"])
        landmarks = None
        if settings.n_landmarks is not None and settings.n_landmarks < len(data.X):
            landmarks = choose_landmarks(data, settings.n_landmarks, self.seed_)
        check_matrix_fits(len(data.X), len(data.X if landmarks is None else landmarks), executor)
        candidates = preparations(
            data.X,
            kernel.feature_map,
            settings.bandwidth,
            settings.n_qubits,
            executor,
            circuit_width=kernel.n_qubits,
            fill_to=DEFAULT_MIN_QUBITS if self._keeps_default("kernel") else 0,
        )
        self.preparation_, self.bandwidth_scores_ = self._best_of(
            candidates, kernel, data, settings, executor
        )
        self.bandwidth_ = self.preparation_.bandwidth
        self.n_qubits_ = kernel.feature_map.n_qubits(self.preparation_.n_columns)
        X = self.preparation_(data.X)
        return KernelFit(self, executor, settings, data, kernel, X, landmarks, X_test)

    def _best_of(
        self,
        candidates: list[Preparation],
        kernel: Kernel,
        data: TrainingData,
        settings: Any,
        executor: Executor,
    ) -> tuple[Preparation, dict[float | None, float]]:
        """Cross-validate on the built-in engine, whatever the backend: it is fast and free."""

        def merit_of(
            candidate: Preparation, rows: np.ndarray, splits: Folds
        ) -> tuple[float, float]:
            X, engine = candidate(data.X[rows]), executor.for_search()
            try:
                trial = training_matrix(kernel.simplest(), X, engine, purpose="search")
            except TooLargeError as error:
                raise TooLargeError(
                    f"{error} bandwidth='auto' has to simulate the kernel; a number does not."
                ) from None
            return self._merit(*self._held_out(trial.gram.values, data, rows, splits, settings))

        parts = kernel, kernel.feature_map
        return best_preparation(
            candidates, merit_of, data, self.seed_, SEARCH_ROWS, SEARCH_FOLDS, executor, parts
        )

    def _held_out(
        self, K: np.ndarray, data: TrainingData, rows: np.ndarray, splits: Folds, settings: Any
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Outputs for rows that the model did not see, with their targets and weights."""
        y, weights = data.y[rows], data.weights[rows]

        def fit_and_predict(train: np.ndarray, test: np.ndarray) -> np.ndarray:
            part = K[np.ix_(train, train)]
            coefficients, intercept = self._solve(part, y[train], weights[train], settings)
            return K[np.ix_(test, train)] @ coefficients + intercept

        with config_context(assume_finite=True, skip_parameter_validation=True):
            outputs, tested = cross_validate(fit_and_predict, splits)
        return outputs, y[tested], weights[tested]

    def _fit_full(self, fit: KernelFit) -> Solution:
        settings, data, K = fit.settings, fit.data, self.gram_.values
        repair = None
        if settings.psd_repair is not None and not fit.executor.is_exact:
            repair = repair_psd(K, settings.psd_repair)
            K, self.negative_eigenvalues_ = repair.matrix, repair.negative_eigenvalues
            if len(found := self.negative_eigenvalues_):
                self._note(
                    f"The Gram matrix had {len(found)} negative eigenvalues, down to "
                    f"{found.min():.3g}, and was repaired ({repair.method})."
                )
        coefficients, intercept = self._solve(K, data.y, data.weights, settings)
        outputs = K @ coefficients
        self._record(data.y, outputs + intercept, np.sum(coefficients * outputs, axis=0))
        self._finish(fit, lambda rows: K[np.ix_(rows, rows)])
        if repair is not None and settings.project_test:
            coefficients = repair.project(coefficients.T).T  # the projection is symmetric
        return coefficients, intercept

    def _fit_landmarks(self, fit: KernelFit, landmarks: np.ndarray) -> Solution:
        data = fit.data
        transform, self.negative_eigenvalues_ = whitening(self.gram_)
        features = np.empty((len(fit.X), transform.shape[1]))
        features[fit.landmarks] = self.gram_.values @ transform
        others = np.delete(np.arange(len(features)), np.asarray(fit.landmarks))
        for rows, block in self._kernel_blocks(fit.X[others], landmarks, fit.executor):
            features[others[rows]] = block.values @ transform
        weights, intercept = self._solve_linear(features, data.y, data.weights, fit.settings)
        self._record(data.y, features @ weights + intercept, np.sum(weights**2, axis=0))
        self._finish(fit, lambda rows: features[rows] @ features[rows].T)
        return transform @ weights, intercept

    def _kernel_blocks(
        self, X: np.ndarray, basis: np.ndarray, executor: Executor
    ) -> Iterator[tuple[slice, Result]]:
        with track("Kernel rows", len(X)) as advance:
            for rows in _blocks(len(X), len(basis)):
                embedded = self.kernel_.embed(X[rows], executor)
                block = self.kernel_.compare(embedded, Result(basis), executor)
                self._note(*block.notes)
                yield rows, block
                advance(len(block.values))

    def _outputs(self, X: Any) -> np.ndarray:
        X = rows_to_predict(self, X)
        outputs = np.tile(self.intercept_, (len(X), 1))
        if len(self.support_):
            X, basis, executor = self.preparation_(X), self.support_rows_, self._executor()
            with executor.approved(_block_phases("predict", self.kernel_, X, basis, executor)):
                for rows, block in self._kernel_blocks(X, basis, executor):
                    outputs[rows] += block.values @ self.coefficients_
        return outputs

    def _prediction_phases(self, fit: KernelFit, X: np.ndarray) -> Iterator[Phase]:
        """The most that predicting these prepared rows can run, once the fit is solved."""
        basis = fit.X[fit.basis]
        return _block_phases("predict", fit.kernel, X, basis, fit.executor)

    def fitted_state(self) -> dict[str, Any]:
        parts = {"kernel": self.kernel_.to_config(), "preparation": asdict(self.preparation_)}
        return super().fitted_state() | parts

    def restore_state(self, state: Mapping[str, Any]) -> None:
        super().restore_state(state)
        self.kernel_ = Kernel.from_config(state["kernel"])
        self.preparation_ = Preparation.from_state(state)
        self.bandwidth_ = self.preparation_.bandwidth
        if self.coefficients_.shape != (len(self.support_rows_), len(self.intercept_)):
            raise InputError("The saved model's arrays do not match. Save it again.")


def _blocks(n_rows: int, n_columns: int) -> list[slice]:
    size = max(1, ENTRIES_IN_A_BLOCK // n_columns)
    return [slice(start, start + size) for start in range(0, n_rows, size)]


def _block_phases(
    name: str, kernel: Kernel, X: np.ndarray, basis: np.ndarray, executor: Executor
) -> Iterator[Phase]:
    for rows in _blocks(len(X), len(basis)):
        yield from kernel.phases(name, X[rows], basis, executor)
