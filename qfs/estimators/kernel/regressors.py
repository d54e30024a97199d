"""Regression on a quantum kernel."""

from abc import abstractmethod
from typing import Any, Literal, Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from sklearn.base import RegressorMixin
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.svm import SVR

from qfs.estimators.base import BackendSetting, Bandwidth, QubitCount, RandomState
from qfs.estimators.kernel.model import KernelModel, Solution
from qfs.estimators.kernel.nystroem import fit_within_bounds
from qfs.estimators.kernel.training import KernelTrainingSetting
from qfs.kernels import Kernel
from qfs.kernels.gram import RepairMethod


class SeededSVR(SVR):
    """``SVR`` takes no seed, and draws one that it never uses from NumPy's global stream."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.random_state = 0
        return super().fit(X, y, sample_weight)


class _KernelRegressor(RegressorMixin, KernelModel):
    @abstractmethod
    def _regress(
        self, design: np.ndarray, y: np.ndarray, weights: np.ndarray, settings: Any, linear: bool
    ) -> tuple[np.ndarray, float]:
        """Coefficients and intercept, from a Gram matrix or, if ``linear``, from features."""

    def predict(self, X: Any) -> np.ndarray:
        return self._outputs(X)[:, 0]

    def _solve(
        self, K: np.ndarray, y: np.ndarray, weights: np.ndarray, settings: Any, linear: bool = False
    ) -> Solution:
        mean, scale = 0.0, 1.0
        automatic = settings.scale_target == "auto"
        if settings.bandwidth is not None if automatic else settings.scale_target:
            mean = np.average(y, weights=weights)
            scale = np.sqrt(np.average((y - mean) ** 2, weights=weights)) or 1.0
        coefficients, intercept = self._regress(K, (y - mean) / scale, weights, settings, linear)
        return scale * coefficients[:, None], np.array([scale * intercept + mean])

    def _solve_linear(
        self, features: np.ndarray, y: np.ndarray, weights: np.ndarray, settings: Any
    ) -> Solution:
        return self._solve(features, y, weights, settings, linear=True)

    def _merit(
        self, outputs: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> tuple[float, float]:
        spread = weights @ (y - np.average(y, weights=weights)) ** 2
        r2 = float(1 - weights @ (outputs[:, 0] - y) ** 2 / (spread or 1.0))
        return r2, r2


class QSVR(_KernelRegressor):
    """Support vector regression on a quantum kernel. Costs and other settings are as in QSVC.

    Parameters
    ----------
    C, epsilon : float
        As in scikit-learn's ``SVR``, for the target as the solver sees it.
    scale_target : bool or "auto"
        Standardise the target, so that the defaults suit any unit. "auto" does unless
        ``bandwidth`` is None. Predictions are always in the target's own unit.
    """

    def __init__(
        self,
        kernel: Kernel | None = None,
        *,
        C: PositiveFloat = 1.0,
        epsilon: NonNegativeFloat = 0.1,
        scale_target: bool | Literal["auto"] = "auto",
        bandwidth: Bandwidth = "auto",
        n_qubits: QubitCount = "auto",
        backend: BackendSetting = None,
        n_landmarks: PositiveInt | None = None,
        psd_repair: RepairMethod | None = "clip",
        project_test: bool = False,
        train_kernel: KernelTrainingSetting = None,
        random_state: RandomState = None,
    ) -> None:
        self._keep(locals())

    def _regress(
        self, design: np.ndarray, y: np.ndarray, weights: np.ndarray, settings: Any, linear: bool
    ) -> tuple[np.ndarray, float]:
        if linear:
            return fit_within_bounds(
                design, y - settings.epsilon, y + settings.epsilon, settings.C * weights
            )
        machine = SeededSVR(kernel="precomputed", C=settings.C, epsilon=settings.epsilon)
        machine.fit(design, y, sample_weight=weights)
        coefficients = np.zeros(len(y))
        coefficients[machine.support_] = machine.dual_coef_[0]
        return coefficients, machine.intercept_[0]


class QKernelRidge(_KernelRegressor):
    """Ridge regression on a quantum kernel. Costs and other settings are as in QSVR.

    Prediction needs every training row, as none drops out of the solution.

    Parameters
    ----------
    alpha : float
        The strength of the penalty, as in scikit-learn's ``KernelRidge``.
    """

    def __init__(
        self,
        kernel: Kernel | None = None,
        *,
        alpha: NonNegativeFloat = 1.0,
        scale_target: bool | Literal["auto"] = "auto",
        bandwidth: Bandwidth = "auto",
        n_qubits: QubitCount = "auto",
        backend: BackendSetting = None,
        n_landmarks: PositiveInt | None = None,
        psd_repair: RepairMethod | None = "clip",
        project_test: bool = False,
        train_kernel: KernelTrainingSetting = None,
        random_state: RandomState = None,
    ) -> None:
        self._keep(locals())

    def _regress(
        self, design: np.ndarray, y: np.ndarray, weights: np.ndarray, settings: Any, linear: bool
    ) -> tuple[np.ndarray, float]:
        if linear:
            ridge = Ridge(alpha=settings.alpha, fit_intercept=False)
            return ridge.fit(design, y, sample_weight=weights).coef_, 0.0
        ridge = KernelRidge(kernel="precomputed", alpha=settings.alpha)
        return ridge.fit(design.copy(), y, sample_weight=weights).dual_coef_, 0.0
