"""Regression on a quantum kernel."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat
from sklearn.base import RegressorMixin
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge

from qfs.estimators.kernel.model import KernelModel, KernelSettings, Solution
from qfs.estimators.kernel.nystroem import fit_within_bounds
from qfs.evaluation.baselines import SeededSVR


@dataclass(eq=False, repr=False, kw_only=True)
class RegressorSettings(KernelSettings):
    scale_target: bool | Literal["auto"] = "auto"


class _KernelRegressor(RegressorSettings, RegressorMixin, KernelModel):
    @abstractmethod
    def _regress(
        self, design: np.ndarray, y: np.ndarray, weights: np.ndarray, linear: bool
    ) -> tuple[np.ndarray, float]:
        """Coefficients and intercept, from a Gram matrix or, if ``linear``, from features."""

    def predict(self, X: Any) -> np.ndarray:
        """The value for each row, in the target's own unit."""
        return self._outputs(X)[:, 0]

    def _solve(
        self, K: np.ndarray, y: np.ndarray, weights: np.ndarray, linear: bool = False
    ) -> Solution:
        mean, scale = 0.0, 1.0
        automatic = self.scale_target == "auto"
        if self.bandwidth is not None if automatic else self.scale_target:
            mean = np.average(y, weights=weights)
            scale = np.sqrt(np.average((y - mean) ** 2, weights=weights)) or 1.0
        coefficients, intercept = self._regress(K, (y - mean) / scale, weights, linear)
        return scale * coefficients[:, None], np.array([scale * intercept + mean])

    def _solve_linear(self, features: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Solution:
        return self._solve(features, y, weights, linear=True)


@dataclass(eq=False, repr=False, kw_only=True)
class QSVRSettings(RegressorSettings):
    C: PositiveFloat | Literal["auto"] = "auto"
    epsilon: NonNegativeFloat = 0.1


class QSVR(QSVRSettings, _KernelRegressor):
    """Support vector regression on a quantum kernel. Costs and other settings are as in QSVC.

    Parameters
    ----------
    C, epsilon : float
        As in scikit-learn's ``SVR``, for the target as the solver sees it. C may be "auto".
    scale_target : bool or "auto"
        Standardise the target, so that the defaults suit any unit. "auto" does unless
        ``bandwidth`` is None. Predictions are always in the target's own unit.
    """

    def _regress(
        self, design: np.ndarray, y: np.ndarray, weights: np.ndarray, linear: bool
    ) -> tuple[np.ndarray, float]:
        if linear:
            costs = float(self.C) * weights
            return fit_within_bounds(design, y - self.epsilon, y + self.epsilon, costs)
        machine = SeededSVR(
            kernel="precomputed", C=self.C, epsilon=self.epsilon, tol=self._tolerance
        )
        machine.fit(design, y, sample_weight=weights)
        coefficients = np.zeros(len(y))
        coefficients[machine.support_] = machine.dual_coef_[0]
        return coefficients, machine.intercept_[0]


@dataclass(eq=False, repr=False, kw_only=True)
class QKernelRidgeSettings(RegressorSettings):
    alpha: NonNegativeFloat | Literal["auto"] = "auto"


class QKernelRidge(QKernelRidgeSettings, _KernelRegressor):
    """Ridge regression on a quantum kernel. Costs and other settings are as in QSVR.

    Prediction needs every training row, as none drops out of the solution.

    Parameters
    ----------
    alpha : float or "auto"
        The strength of the penalty, as in scikit-learn's ``KernelRidge``. "auto" searches 1 to
        1/64 together with the bandwidth, and is 1 where the bandwidth is stated.
    """

    _penalty = "alpha"

    def _regress(
        self, design: np.ndarray, y: np.ndarray, weights: np.ndarray, linear: bool
    ) -> tuple[np.ndarray, float]:
        if linear:
            ridge = Ridge(alpha=self.alpha, fit_intercept=False)
            return ridge.fit(design, y, sample_weight=weights).coef_, 0.0
        ridge = KernelRidge(kernel="precomputed", alpha=self.alpha)
        return ridge.fit(design.copy(), y, sample_weight=weights).dual_coef_, 0.0
