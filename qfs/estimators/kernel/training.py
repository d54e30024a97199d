"""Fits the weights of a kernel's feature map to the targets, before a model is fitted on it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field, PositiveInt

from qfs.circuits import Probabilities, Slot, States, gate
from qfs.core.component import Described, Settings, checked_as
from qfs.core.digest import derive_seed
from qfs.core.errors import InputError, UnsupportedError
from qfs.core.progress import track
from qfs.estimators.hyperplanes import dense
from qfs.estimators.inputs import TrainingData, mean_and_scale
from qfs.estimators.optimizers import (
    SPSA,
    Descent,
    Optimizer,
    descend,
    step_phases,
    suitable,
    warn_if_unfinished,
)
from qfs.evaluation.folds import sample_rows
from qfs.execution import Executor, Phase, Work
from qfs.execution.gradients import (
    Linearization,
    ParameterShift,
    circuit_function,
    has_own_gradients,
)
from qfs.feature_maps.base import TrainableFeatureMap
from qfs.kernels import Kernel
from qfs.kernels.fidelity import FidelityKernel
from qfs.kernels.gram import repair_psd

Objective = Literal["alignment", "svm_dual"]
# From a Gram matrix, targets and weights to dual coefficients and intercepts.
Solve = Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


class KernelTraining(Settings):
    """How a kernel estimator's ``train_kernel`` fits the weights of its feature map.

    With SPSA, a step measures the Gram matrix of its rows twice. ``qfs.plan`` prices the training.

    Parameters
    ----------
    objective : {"alignment", "svm_dual"}, default="alignment"
        Raise the centered alignment with the target, or lower the SVM's optimal dual value.
    optimizer : Optimizer, str or mapping, default=None
        None suits the backend, as in ``VQC``.
    max_iter : int, default=60
        The most steps.
    batch_size : int or "auto", default="auto"
        Each step draws this many rows, in the target's proportions. "auto" is 200 where the
        backend has exact gradients, and else 20.

    Examples
    --------
    >>> import qfs
    >>> X, y = qfs.datasets.make_cosets(20, n_qubits=3, random_state=0)
    >>> kernel = qfs.FidelityKernel(qfs.CovariantFeatureMap(theta=0.5))
    >>> model = qfs.QSVC(kernel, train_kernel=qfs.KernelTraining(max_iter=30)).fit(X, y)
    >>> bool(model.loss_curve_[-1] < model.loss_curve_[0])
    True
    """

    objective: Objective = "alignment"
    optimizer: Optimizer | None = None
    max_iter: PositiveInt = 60
    batch_size: Annotated[int, Field(ge=3)] | Literal["auto"] = "auto"


def _from_name(value: Any) -> Any:
    if isinstance(value, bool):
        return KernelTraining() if value else None
    return {"objective": value} if isinstance(value, str) else value


KernelTrainingSetting = Annotated[
    KernelTraining | bool | Described,
    checked_as(KernelTraining | None),
    BeforeValidator(_from_name, KernelTraining | Objective | bool | None),
]


def misalignment(K: np.ndarray, ideal: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """1 - the centred alignment, with a weight counting as copies of a row, and its gradient."""
    shares = weights / weights.sum()
    centering = np.sqrt(shares)[:, None] * (np.eye(len(K)) - shares)
    kernel, target = centering @ K @ centering.T, centering @ ideal @ centering.T
    size, target_size = np.linalg.norm(kernel), np.linalg.norm(target)
    if min(size, target_size) < 1e-12:
        return 1.0, np.zeros_like(K)
    aligned = np.vdot(kernel, target) / (size * target_size)
    slope = (aligned * kernel / size - target / target_size) / size
    return float(1 - aligned), centering.T @ slope @ centering


class KernelTrainer:
    """This is the optimizer's ``Objective``. ``data.X`` is prepared already."""

    def __init__(
        self,
        settings: KernelTraining,
        kernel: Kernel,
        data: TrainingData,
        solve: Solve,
        executor: Executor,
        seed: int | None,
    ) -> None:
        feature_map = kernel.feature_map
        self.circuit, table = feature_map.encode(data.X)
        if not isinstance(feature_map, TrainableFeatureMap) or not self.circuit.n_weights:
            raise InputError(
                f"train_kernel needs a feature map with weights, and this "
                f"{type(feature_map).__name__} has none. Use CovariantFeatureMap, "
                "ReuploadingFeatureMap or your own circuit with weights."
            )
        if settings.objective == "svm_dual" and data.classes is None:
            raise InputError("train_kernel='svm_dual' is for classifiers. Use 'alignment'.")
        self.settings, self.kernel, self.data, self.solve = settings, kernel, data, solve
        self.executor, self.seed = executor, seed or 0
        self.features, self.start = np.hsplit(table, [self.circuit.n_features])
        self.n_angles = self.circuit.n_weights
        is_inversion = type(kernel) is FidelityKernel and kernel.test == "inversion"
        self.has_shift_rule = is_inversion and not kernel.counts_ones(executor)
        most = 200 if settings.batch_size == "auto" else settings.batch_size
        own = has_own_gradients(executor, self.circuit.n_qubits, min(most, len(data.y)))
        self.by_states = self.has_shift_rule and own
        self.size = 20 if settings.batch_size == "auto" and not self.by_states else most
        self.optimizer = suitable(settings.optimizer, self.by_states, self.size < len(data.y))
        if settings.optimizer is None and isinstance(self.optimizer, SPSA):
            self.optimizer.trials = 5

    def train(self) -> tuple[Kernel, np.ndarray]:
        """The kernel with its trained weights, and the loss at each step."""
        descent, steps = Descent(self.start[0]), self.settings.max_iter
        with track("Training the kernel", steps) as advance:
            descend(self.optimizer, self, descent, steps, self.seed, lambda: advance(1))
        if descent.step == steps:
            warn_if_unfinished(self.optimizer, descent, "Raise max_iter in train_kernel.")
        return self._kernel_at(descent.point), np.array(descent.losses)

    def phases(self) -> Iterator[Phase]:
        point, steps = self.start[0], self.settings.max_iter
        rows = self._rows(0)

        def for_points(count: int) -> Iterator[Phase]:
            for phase in self.kernel.phases("fit", self.data.X[rows], None, self.executor):
                yield replace(phase, repeats=count)  # each point has a matrix of its own

        def for_gradient() -> Iterator[Phase]:
            yield Phase("fit", self._linearization(point, rows).runs)

        return step_phases(self.optimizer, Descent(point), steps, for_points, for_gradient)

    def losses(self, points: np.ndarray, step: int) -> tuple[np.ndarray, np.ndarray]:
        X = self.data.X[rows := self._rows(step)]
        matrices = (self._kernel_at(p).matrix(X, None, self.executor).values for p in points)
        return np.array([self._loss(K, rows)[0] for K in matrices]), np.empty(0)

    def gradient(self, point: np.ndarray, step: int) -> tuple[float, np.ndarray]:
        rows = self._rows(step)
        values, pull_back = self.executor.perform(self._linearization(point, rows))
        if self.by_states:
            overlaps = values @ values.conj().T
            loss, slope = self._loss(np.abs(overlaps) ** 2, rows)
            return loss, pull_back(2 * (slope * overlaps) @ values)
        K, (i, j) = np.eye(len(rows)), np.triu_indices(len(rows), 1)
        K[i, j] = K[j, i] = values[:, 0]
        loss, slope = self._loss(K, rows)
        return loss, pull_back(2 * slope[i, j, None])

    def _rows(self, step: int) -> np.ndarray:
        """As many at every step, so that the price of one step holds for all."""
        data, seed = self.data, derive_seed(self.seed, step)
        rows = sample_rows(data.strata, self.size, seed, each_class=1)
        if data.classes is None or len(rows) <= self.size:
            return rows
        first_of_class = np.unique(data.y[rows], return_index=True)[1]
        spare = np.random.default_rng(seed).permutation(np.delete(rows, first_of_class))
        return np.union1d(rows[first_of_class], spare[: max(0, self.size - len(first_of_class))])

    def _kernel_at(self, point: np.ndarray) -> Kernel:
        feature_map = self.kernel.feature_map.model_copy(update={"weights": tuple(point.tolist())})
        return self.kernel.on(feature_map)

    def _loss(self, K: np.ndarray, rows: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss, and its derivative by each entry of K."""
        y, weights = self.data.y[rows], self.data.weights[rows]
        if self.settings.objective == "alignment":
            if self.data.classes is not None:
                return misalignment(K, (y[:, None] == y).astype(float), weights)
            mean, scale = mean_and_scale(y, np.ones(len(y)))
            standard = ((y - mean) / scale).reshape(len(y), -1)
            return misalignment(K, standard @ standard.T, weights)
        if not self.kernel.is_definite(self.executor):
            K = repair_psd(K).matrix
        alpha = dense(self.solve(K, y, weights)[0])
        # At the optimum, how alpha would move makes no difference to first order.
        return float(np.abs(alpha).sum() - np.vdot(alpha, K @ alpha) / 2), -alpha @ alpha.T / 2

    def _linearization(self, point: np.ndarray, rows: np.ndarray) -> Work[Linearization]:
        """Linearize the rows' states if the backend can, or else each pair's fidelity."""
        features, circuit = self.features[rows], self.circuit
        if self.by_states:
            function = circuit_function(circuit, features, States(), self.executor)
            return function.gradient_work(point, np.arange(len(rows)))
        if not self.has_shift_rule:
            raise UnsupportedError(
                "Only a FidelityKernel with test='inversion' and no `bit_flips` has gradients. "
                "Train this kernel with the optimizer 'spsa'."
            )
        width = circuit.n_features
        back = circuit.inverse().substituted(lambda s: s if s.is_weight else Slot(s.index + width))
        pair = replace(circuit, ops=(*circuit.ops, gate("barrier"), *back), n_features=2 * width)
        i, j = np.triu_indices(len(rows), 1)
        zeros = Probabilities.of_zeros(range(circuit.n_qubits))
        function = ParameterShift(pair, np.hstack([features[i], features[j]]), zeros, self.executor)
        return function.gradient_work(point, np.arange(len(i)))
