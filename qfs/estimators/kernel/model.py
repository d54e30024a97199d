"""What the kernel estimators share: preparation, the Gram matrix, and prediction in blocks."""

import copy
import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Annotated, Any, ClassVar, Literal, Self, cast

import numpy as np
from pydantic import PositiveInt
from sklearn import config_context

from qfs.circuits import Result
from qfs.core.blas import one_blas_thread
from qfs.core.component import Described, Settings, checked_as
from qfs.core.digest import digest
from qfs.core.errors import InputError, TooLargeError
from qfs.core.progress import track
from qfs.estimators.candidates import Candidate, candidates
from qfs.estimators.defaults import linear_zz
from qfs.estimators.hyperplanes import dense
from qfs.estimators.inputs import Given, TrainingData, matching_rows
from qfs.estimators.kernel.deferred import DeferredMatrix, Recipe, measured_with_recipe
from qfs.estimators.kernel.nystroem import affordable, choose_landmarks, whitening
from qfs.estimators.kernel.repair import (
    RepairSetting,
    block,
    is_worth_approximating,
    repaired,
    repaired_folds,
)
from qfs.estimators.kernel.tolerance import Tolerance
from qfs.estimators.kernel.training import KernelTrainer, KernelTraining, KernelTrainingSetting
from qfs.estimators.prepared import ROWS_OF_A_RARE_CLASS, CommonSettings, PreparedModel
from qfs.estimators.workload import Workload
from qfs.evaluation.folds import Folds, cross_validate, sample_rows, tested_rows
from qfs.evaluation.scoring import Answers
from qfs.execution import Executor, Phase
from qfs.execution.identity import described, rounded
from qfs.feature_maps.packed import PackedFeatureMap
from qfs.kernels import Kernel
from qfs.kernels.base import check_matrix_fits
from qfs.kernels.cache import training_matrix
from qfs.kernels.fidelity import FidelityKernel
from qfs.kernels.held import HeldStates, Support
from qfs.kernels.histograms import Histograms, TolerantMatrix

DEFAULT_MIN_QUBITS = 6  # of the default ZZ map
ENTRIES_IN_A_BLOCK = 2**24
STATES_IN_A_BLOCK = 2**13
COSTS = (1.0, 4.0, 16.0, 64.0)  # the values of C to search, and of 1 / alpha
COSTS_WITH_SHOTS = (0.25, 1.0, 4.0, 16.0)  # large coefficients amplify shot noise

# (coefficients with one column for each output, intercepts). Those of many classes are sparse.
Solution = tuple[Any, np.ndarray]


@dataclass(eq=False)
class KernelFit(Workload):
    """A fit as it stands before any circuit runs on the backend."""

    model: "KernelModel"
    executor: Executor
    checked: "KernelModel"  # holds the settings
    data: TrainingData
    kernel: Kernel
    X: np.ndarray  # prepared
    landmarks: np.ndarray | None
    X_test: Any

    def __post_init__(self) -> None:
        self.model._check_kernel(self.kernel)
        self.trainer = None
        if (training := cast(KernelTraining | None, self.checked.train_kernel)) is not None:
            data, solve = replace(self.data, X=self.X), self.checked._solve
            self.trainer = KernelTrainer(
                training, self.kernel, data, solve, self.executor, self.model.seed_
            )

    @property
    def basis(self) -> np.ndarray:
        """The positions of the rows that every other is compared with."""
        return np.arange(len(self.X)) if self.landmarks is None else self.landmarks

    @property
    def repair(self) -> RepairSetting:
        return self.checked._repair(self.kernel, len(self.basis), self.executor)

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

    def held_out_answers(
        self, K: np.ndarray, rows: TrainingData, folds: Folds, calibrate: bool
    ) -> Answers:
        """What cross-validation answers, given ``K`` as the measured Gram matrix of ``rows``."""
        repair = self.repair
        if self.landmarks is not None and len(self.landmarks) < len(K):
            kept = choose_landmarks(rows, len(self.landmarks), self.model.seed_)
            features = K[:, kept] @ whitening(Result(block(K, kept, kept)))[0]
            K, repair = features @ features.T, None
        outputs = self.checked._held_out(K, rows, folds, repaired_folds(K, folds, repair))
        return self.model._held_out_answers(outputs, rows[tested_rows(folds)], calibrate)


@dataclass(eq=False, repr=False, kw_only=True)
class KernelSettings(CommonSettings):
    """The settings of a model on a kernel.

    Parameters
    ----------
    kernel : Kernel, str or mapping, default=None
        None is the fidelity kernel of ``PackedFeatureMap``, or of a linear ZZ map where the
        columns pass unchanged. The names are "fidelity" and "projected". A mapping without ``type``
        adjusts the default.
    n_landmarks : int, "auto" or None, default="auto"
        Compare every row with this many only (the Nyström approximation), which makes the cost
        linear in the rows. "auto" does so beyond 15,000 rows, or sooner if memory is short. None
        is always the full matrix.
    psd_repair : "auto", "clip", "flip", "shift" or None, default="auto"
        What is done about the negative eigenvalues of a measured training matrix; see
        ``repair_psd``. "auto" clips them, and beyond 1,000 simulated rows with shots does so
        approximately, which is far quicker.
    project_test : bool, default=False
        Change test rows' kernel values as the repair changed the training matrix. Prediction
        then needs every training row, not just the support vectors.
    train_kernel : "alignment", "svm_dual", mapping or KernelTraining, default=None
        First fit the feature map's weights. ``kernel_`` then holds them.
    """

    kernel: Annotated[Kernel | Described, checked_as(Kernel | None)] = field(
        default=None, kw_only=False
    )
    n_landmarks: PositiveInt | Literal["auto"] | None = "auto"
    psd_repair: RepairSetting = "auto"
    project_test: bool = False
    train_kernel: KernelTrainingSetting = None


class KernelModel(KernelSettings, PreparedModel):
    """A model whose outputs are ``K(x, support rows) @ coefficients_ + intercept_``.

    Attributes
    ----------
    kernel_ : Kernel
        The kernel in use, with its data-dependent settings frozen.
    n_landmarks_ : int or None
        As stated or chosen. None stands for the full matrix.
    gram_ : Result
        The training (or landmark) matrix as measured, before repair, in its ``values``. It is not
        saved. A pickle leaves out a large one that is free to simulate again, which reading it then
        does.
    gram_rows_ : ndarray of shape (n_rows,)
        The positions of the training rows that it covers.
    histograms_ : Histograms or None
        With ``bit_flips``, the counts of ones behind that matrix. They are saved, and
        ``histograms_.matrix(d)`` is the matrix for another tolerance.
    negative_eigenvalues_ : ndarray
        What the repair found. The approximate clip of a large matrix finds only the least.
    support_ : ndarray of shape (n_support,)
        The positions of the training rows that prediction needs.
    support_rows_ : ndarray of shape (n_support, n_values)
        Those rows, prepared. A projected kernel keeps their measured features instead.
    coefficients_ : ndarray of shape (n_support, n_outputs)
        The weight of each of those rows. There is an output for each target, or for each pair of
        classes. Beyond 16 classes the array is sparse.
    intercept_ : ndarray of shape (n_outputs,)
        What is added to each output.
    """

    _search_folds = 5
    _penalty: ClassVar[Literal["C", "alpha", "nu"]] = "C"  # the setting that may be searched
    _tolerance = 1e-3  # libsvm's own
    _recipe: Recipe | None = None  # of gram_
    saved_attributes: ClassVar[tuple[str, ...]] = (
        *PreparedModel.saved_attributes,
        "n_qubits_",
        "n_landmarks_",
        "C_",
        "alpha_",
        "loss_curve_",
        "negative_eigenvalues_",
        "support_",
        "support_rows_",
        "coefficients_",
        "intercept_",
    )

    @classmethod
    def default_parts(cls) -> dict[str, Settings]:
        return {**super().default_parts(), "kernel": FidelityKernel(PackedFeatureMap())}

    def _search_rows(self, n_rows: int) -> int:
        return int(np.clip(n_rows // 6, 600, 1500))

    @abstractmethod
    def _solve(self, K: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Solution:
        """The coefficient of each training row, from their Gram matrix."""

    @abstractmethod
    def _solve_linear(self, features: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Solution:
        """The same model for the linear kernel of explicit features: a coefficient for each."""

    def _apply(self, design: np.ndarray, solution: Solution) -> np.ndarray:
        """The outputs of some rows, from their kernel values or features."""
        coefficients, intercept = solution
        return design @ coefficients + intercept

    def _finish(self, fit: KernelFit, design: np.ndarray, solution: Solution) -> None:
        """Learn anything further from what the solver got: the Gram matrix, or the features."""

    def __sklearn_is_fitted__(self) -> bool:
        return "coefficients_" in vars(self)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if self._recipe is None or "gram_" not in state:
            return state
        return state | {"gram_": DeferredMatrix.of(self.gram_, self._recipe)}

    def _check_kernel(self, kernel: Kernel) -> None:
        """Refuse a kernel that this model cannot take."""

    def _fit(self, fit: KernelFit) -> None:
        kernel, basis = fit.kernel, fit.basis
        if fit.trainer is not None:
            kernel, self.loss_curve_ = fit.trainer.train()
        measured, self._recipe = measured_with_recipe(kernel, fit.X[basis], fit.executor)
        self._held = HeldStates()
        self.kernel_, self.gram_ = measured.kernel.__sklearn_clone__(), measured.gram
        self.negative_eigenvalues_ = np.empty(0)
        self.histograms_ = self.gram_.histograms if isinstance(self.gram_, TolerantMatrix) else None
        self._warn(*self.gram_.notes)
        if fit.landmarks is None:
            coefficients, intercept = self._fit_full(fit)
        else:
            coefficients, intercept = self._fit_landmarks(fit, measured.rows.values)
        needed = np.flatnonzero(abs(coefficients).sum(axis=1))
        self.gram_rows_ = fit.data.rows[basis]
        self.support_ = self.gram_rows_[needed]
        self.support_rows_ = measured.rows.values[needed]
        self.coefficients_, self.intercept_ = coefficients[needed], intercept

    def _setup_fit(self, given: Given, X_test: Any) -> KernelFit:
        checked, executor = self._checked_copy(), self._begin_fit()
        data = self._training_data(given, checked)
        kernel: Kernel = checked._part("kernel")
        data, landmarks = self._landmarks(data, checked.n_landmarks, executor)
        check_matrix_fits(len(data.X), len(data.X if landmarks is None else landmarks), executor)
        options, tolerance = self._candidates(data, checked, executor), None
        if len(options) > 1:
            options, tolerance = self._for_tolerance(options, kernel, data, executor)
        penalties, shots = [vars(checked)[self._penalty]], None
        if penalties == ["auto"] and len(options) == 1:
            penalties = [1.0]
        elif penalties == ["auto"]:
            shots = executor.fewest_shots
            costs = COSTS if shots is None else COSTS_WITH_SHOTS
            penalties = [cost if self._penalty == "C" else 1 / cost for cost in costs]
        solvers = [checked._solver(value, is_rough=len(penalties) > 1) for value in penalties]

        repair = checked._repair(kernel, len(data.X), executor)

        def cross_validation(
            candidate: Candidate, rows: TrainingData, folds: Folds
        ) -> Callable[[int], np.ndarray]:
            # Noise adds up over the rows, so fewer shots let a sample stand for all of them.
            fewer = shots and math.ceil(shots * len(rows.y) / len(data.y))
            engine = executor.for_search(None if tolerance else fewer, self.seed_ or 0)
            simplest = kernel.on(candidate.feature_map).simplest()
            try:
                trial = training_matrix(simplest, candidate.preparation(rows.X), engine, "search")
            except TooLargeError as error:
                raise TooLargeError(
                    f"{error} bandwidth='auto' has to simulate the kernel; a number does not."
                ) from None
            K = trial.gram.values
            if tolerance:
                K = tolerance.matrix(K, fewer, self.seed_ or 0)
            matrices = repaired_folds(K, folds, repair if shots or tolerance else None)
            return lambda step: solvers[step]._held_out(K, rows, folds, matrices)

        parts = kernel.without_tolerance(), kernel.feature_map  # all tolerances share their shots
        chosen, step = self._choose(
            options, cross_validation, data, self.seed_, executor, parts, len(solvers)
        )
        setattr(self, f"{self._penalty}_", penalties[step])
        self.n_qubits_, solver = chosen.n_qubits, checked._solver(penalties[step])
        kernel, X = kernel.on(chosen.feature_map), self.preparation_(data.X)
        return KernelFit(self, executor, solver, data, kernel, X, landmarks, X_test)

    def _candidates(self, data: TrainingData, checked: Self, executor: Executor) -> list[Candidate]:
        kernel: Kernel = checked._part("kernel")
        is_default = self._keeps_default("kernel")
        is_packed = isinstance(kernel.feature_map, PackedFeatureMap)
        return candidates(
            data.X,
            kernel.feature_map,
            checked.bandwidth,
            checked.n_qubits,
            executor,
            width_of=lambda feature_map, n: kernel.on(feature_map).n_qubits(n),
            fill_to=DEFAULT_MIN_QUBITS if is_default and not is_packed else 0,
            # Columns that are angles already, as Havlíček's are, need the ZZ map.
            for_unchanged=linear_zz()
            if is_default and kernel.feature_map == PackedFeatureMap()
            else None,
        )

    def _for_tolerance(
        self, options: list[Candidate], kernel: Kernel, data: TrainingData, executor: Executor
    ) -> tuple[list[Candidate], Tolerance | None]:
        """The candidates with the wider bandwidths that ``bit_flips`` needs.

        A paid device keeps those of its first fit, so that another tolerance finds the same shots.
        """
        first, plain = options[0], kernel.without_tolerance()
        tolerance = Tolerance.expected(
            kernel.on(first.feature_map), first.preparation.n_columns, executor
        )
        wanted = tolerance.stretch if tolerance else 1.0
        parts = type(self).__name__, self.seed_, first.n_qubits
        (stretch,) = executor.settled(
            lambda: digest("stretch", rounded(data.X), *parts, described(plain)), lambda: [wanted]
        )
        if max(stretch / wanted, wanted / stretch) > 1.5:
            self._warn(
                "An earlier fit with another `bit_flips` chose the bandwidth, which is kept so "
                f"that its shots serve again. About {wanted / stretch:.2g} times that bandwidth "
                "would suit this one better. State it to measure anew."
            )
        return [option.stretched(stretch) for option in options], tolerance

    def _landmarks(
        self, data: TrainingData, count: Any, executor: Executor
    ) -> tuple[TrainingData, np.ndarray | None]:
        """The rows to learn from, and the positions of any landmarks among them."""
        n_rows, is_automatic, sampled = len(data.X), count == "auto", ""
        if is_automatic:
            count, most_rows = affordable(n_rows, executor)
            if most_rows < n_rows:
                data = data[sample_rows(data.strata, most_rows, self.seed_, ROWS_OF_A_RARE_CLASS)]
                sampled = f", and learns from a sample of {len(data.X):,} rows"
        landmarks = None
        if count is not None and count < n_rows:
            landmarks = choose_landmarks(data, count, self.seed_)
        self.n_landmarks_ = None if landmarks is None else len(landmarks)
        if is_automatic and landmarks is not None:
            self._warn(
                f"The full Gram matrix of {n_rows:,} rows would be too large, so the model "
                f"compares rows with {len(landmarks):,} landmarks only{sampled}. A number for "
                "n_landmarks sets how many, and uses every row."
            )
        return data, landmarks

    def _solver(self, penalty: float, is_rough: bool = False) -> Self:
        """A copy with this C or alpha. A rough one ranks as well, and at a large C much sooner."""
        twin = copy.copy(self)
        setattr(twin, self._penalty, penalty)
        if is_rough:
            twin._tolerance = 0.05
        return twin

    def _repair(self, kernel: Kernel, n_rows: int, executor: Executor) -> RepairSetting:
        """What ``psd_repair`` comes to for such a matrix."""
        if all(map(kernel.is_definite, executor.devices)):
            return None
        if self.psd_repair != "auto":
            return self.psd_repair
        needs_clip = self.project_test or any(map(kernel.counts_ones, executor.devices))
        return "auto" if is_worth_approximating(n_rows, executor) and not needs_clip else "clip"

    def _held_out(
        self, K: np.ndarray, rows: TrainingData, folds: Folds, matrices: Any = None
    ) -> np.ndarray:
        """The outputs of cross-validation on ``K``, the Gram matrix of ``rows``.

        ``matrices`` may hold each fold's repaired training matrix.
        """
        from qfs.native.jit.threads import for_slices  # numba is slow to import

        def solve(numbers: slice) -> Solution:
            train = folds[numbers.start][0]
            matrix = matrices[numbers.start] if matrices else block(K, train, train)
            with config_context(assume_finite=True, skip_parameter_validation=True):
                return self._solve(matrix, rows.y[train], rows.weights[train])

        with one_blas_thread():  # the folds share the cores, since libsvm releases the GIL
            solutions = iter(for_slices(solve, len(folds), len(folds) * K.size, most=1))
            return cross_validate(
                lambda train, test: self._apply(block(K, test, train), next(solutions)), folds
            )[0]

    def _fit_full(self, fit: KernelFit) -> Solution:
        checked, data, K = fit.checked, fit.data, self.gram_.values
        repair = None
        if (method := None if fit.kernel.is_definite(fit.executor) else fit.repair) is not None:
            repair = repaired(self.gram_, method)
            K, self.negative_eigenvalues_ = repair.matrix, repair.negative_eigenvalues
            if len(found := self.negative_eigenvalues_):
                count, name = f"{len(found)} ", str(repair.method)
                if not repair.negative_directions.size:
                    count, name = "", "approximate clip"
                self._note(
                    f"The Gram matrix had {count}negative eigenvalues, down to "
                    f"{found.min():.3g}, and was repaired ({name})."
                )
        coefficients, intercept = checked._solve(K, data.y, data.weights)
        self._finish(fit, K, (coefficients, intercept))
        if repair is not None and checked.project_test:
            coefficients = repair.project(dense(coefficients).T).T  # the projection is symmetric
        return coefficients, intercept

    def _fit_landmarks(self, fit: KernelFit, landmarks: np.ndarray) -> Solution:
        transform, self.negative_eigenvalues_ = whitening(self.gram_)
        features = np.empty((len(fit.X), transform.shape[1]))
        features[fit.landmarks] = self.gram_.values @ transform
        others = np.delete(np.arange(len(features)), np.asarray(fit.landmarks))
        for rows, values in self._kernel_blocks(fit.X[others], Result(landmarks), fit.executor):
            features[others[rows]] = values @ transform
        weights, intercept = fit.checked._solve_linear(features, fit.data.y, fit.data.weights)
        self._finish(fit, features, (weights, intercept))
        return transform @ weights, intercept

    def _kernel_blocks(
        self, X: np.ndarray, basis: Result, executor: Executor
    ) -> Iterator[tuple[slice, np.ndarray]]:
        with track("Kernel rows", len(X)) as advance:
            for rows in _blocks(len(X), len(basis.values), executor):
                embedded = self.kernel_.embed(X[rows], executor)
                measured = self.kernel_.compare(embedded, basis, executor)
                self._warn(*measured.notes)
                yield rows, measured.values
                advance(len(measured.values))

    def _outputs(self, X: Any) -> np.ndarray:
        X, executor = self._begin_prediction(X)
        basis, solution = self.support_rows_, (self.coefficients_, self.intercept_)
        if not len(basis):
            return self._apply(np.empty((len(X), 0)), solution)
        X = self.preparation_(X)
        with executor.approved(_block_phases("predict", self.kernel_, X, basis, executor)):
            blocks = self._kernel_blocks(X, Support(basis, held=self._held), executor)
            return np.concatenate([self._apply(values, solution) for _, values in blocks])

    def _prediction_phases(self, fit: KernelFit, X: np.ndarray) -> Iterator[Phase]:
        """The most that predicting these prepared rows can run, once the fit is solved."""
        return _block_phases("predict", fit.kernel, X, fit.X[fit.basis], fit.executor)

    def fitted_state(self) -> dict[str, Any]:
        state = super().fitted_state() | {"kernel": self.kernel_.to_config()}
        if self.histograms_ is not None:
            state |= {"histograms": self.histograms_.to_state(), "gram_rows": self.gram_rows_}
        return state

    def restore_state(self, state: Mapping[str, Any]) -> None:
        super().restore_state(state)
        self._held = HeldStates()
        self.kernel_, self.histograms_ = Kernel.from_config(state["kernel"]), None
        if "histograms" in state:
            self.histograms_ = Histograms.from_state(state["histograms"])
            self.gram_rows_ = state["gram_rows"]
        if (chosen := f"{self._penalty}_") not in state:  # 0.1.0 searched none
            setattr(self, chosen, vars(self)[self._penalty])
        if self.coefficients_.shape != (len(self.support_rows_), len(self.intercept_)):
            raise InputError("The saved model's arrays do not match. Save it again.")


def _blocks(n_rows: int, n_columns: int, executor: Executor) -> list[slice]:
    size = max(1, ENTRIES_IN_A_BLOCK // n_columns)
    if executor.is_exact and not executor.capabilities.journaled:
        size = min(size, STATES_IN_A_BLOCK)
    return [slice(start, start + size) for start in range(0, n_rows, size)]


def _block_phases(
    name: str, kernel: Kernel, X: np.ndarray, basis: np.ndarray, executor: Executor
) -> Iterator[Phase]:
    for rows in _blocks(len(X), len(basis), executor):
        yield from kernel.phases(name, X[rows], basis, executor)
