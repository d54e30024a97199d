"""Regression on a quantum kernel."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat
from sklearn.base import RegressorMixin
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.utils import Tags

from qfs.core.docstrings import documented
from qfs.estimators.base import Estimator
from qfs.estimators.inputs import mean_and_scale
from qfs.estimators.kernel.model import KernelFit, KernelModel, KernelSettings, Solution
from qfs.estimators.kernel.nystroem import fit_within_bounds
from qfs.evaluation.baselines import SeededSVR
from qfs.evaluation.scoring import Answers
from qfs.kernels.fidelity import FidelityKernel

# Entries are rounded by some 1e-7, and a ridge solution magnifies that by about 10 / alpha.
_LEAST_ALPHA_IN_SINGLE_PRECISION = 1e-3


@dataclass(eq=False, repr=False, kw_only=True)
class RegressorSettings(KernelSettings):
    scale_target: bool | Literal["auto"] = "auto"


class _KernelRegressor(RegressorSettings, RegressorMixin, KernelModel):
    """A kernel model of one or several quantities.

    Parameters
    ----------
    scale_target : bool or "auto", default="auto"
        Standardize the target, so that the defaults suit any unit. "auto" does so unless
        ``bandwidth`` is None. Predictions are always in the target's own unit.

    Attributes
    ----------
    loss_curve_ : ndarray of shape (n_steps,)
        The loss at each step of ``train_kernel``. It exists only with that setting.
    """

    @abstractmethod
    def _regress(
        self, design: np.ndarray, Y: np.ndarray, weights: np.ndarray, linear: bool
    ) -> Solution:
        """For each column of ``Y``, from a Gram matrix or, if ``linear``, from features."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    @documented(Estimator.predict)
    def predict(self, X: Any) -> np.ndarray:
        """Predict the value of each row.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_targets)
            The values, in the target's own unit.
        """
        return self.answers(X).predicted

    def _answers(self, outputs: np.ndarray) -> Answers:
        return Answers(outputs[:, 0] if outputs.shape[1] == 1 else outputs)

    def _solve(
        self, K: np.ndarray, y: np.ndarray, weights: np.ndarray, linear: bool = False
    ) -> Solution:
        Y, mean, scale = y.reshape(len(y), -1), np.zeros(1), np.ones(1)
        automatic = self.scale_target == "auto"
        if self.bandwidth is not None if automatic else self.scale_target:
            mean, scale = mean_and_scale(Y, weights)
        coefficients, intercept = self._regress(K, (Y - mean) / scale, weights, linear)
        return scale * coefficients, scale * intercept + mean

    def _solve_linear(self, features: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Solution:
        return self._solve(features, y, weights, linear=True)


@dataclass(eq=False, repr=False, kw_only=True)
class QSVRSettings(RegressorSettings):
    C: PositiveFloat | Literal["auto"] = "auto"
    epsilon: NonNegativeFloat = 0.1


@documented()
class QSVR(QSVRSettings, _KernelRegressor):
    """Support vector regression on a quantum kernel. It costs as many circuits as ``QSVC``.

    ``y`` may have a column for each of several targets. They share one Gram matrix, bandwidth and
    C, so a fit runs no more circuits than for one. In a config its type is ``qsvr``.

    Parameters
    ----------
    C : float or "auto", default="auto"
        The cost of an error, as in scikit-learn's ``SVR``. "auto" is searched as in ``QSVC``.
    epsilon : float, default=0.1
        Errors up to this size cost nothing. It applies to the target after any scaling.

    Attributes
    ----------
    C_ : float
        As stated or chosen.

    Examples
    --------
    >>> import numpy as np, qfs
    >>> X = np.linspace(-3, 3, 40)[:, None]
    >>> qfs.QSVR().fit(X[::2], np.sin(X[::2, 0])).score(X[1::2], np.sin(X[1::2, 0])) > 0.95
    True
    """

    def _regress(
        self, design: np.ndarray, Y: np.ndarray, weights: np.ndarray, linear: bool
    ) -> Solution:
        solutions = [self._regress_one(design, y, weights, linear) for y in Y.T]
        return np.column_stack([w for w, _ in solutions]), np.array([b for _, b in solutions])

    def _regress_one(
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


@documented()
class QKernelRidge(QKernelRidgeSettings, _KernelRegressor):
    """Ridge regression on a quantum kernel. Its fit costs as many circuits as that of ``QSVC``.

    Prediction needs every training row, as none drops out of the solution. As in ``QSVR``, ``y``
    may have several columns. In a config its type is ``qkernelridge``.

    Parameters
    ----------
    alpha : float or "auto", default="auto"
        The strength of the penalty, as in scikit-learn's ``KernelRidge``. "auto" is searched
        together with the bandwidth: from 1 to 1/64, or with shots from 4 to 1/16. It is 1 where the
        bandwidth is not searched.

    Attributes
    ----------
    alpha_ : float
        As stated or chosen.

    Examples
    --------
    >>> import numpy as np, qfs
    >>> X = np.linspace(-3, 3, 40)[:, None]
    >>> qfs.QKernelRidge().fit(X, np.hstack([np.sin(X), np.cos(X)])).predict([[0.0]]).round(1) + 0
    array([[0., 1.]])
    """

    _penalty = "alpha"

    def _finish(self, fit: KernelFit, design: np.ndarray, solution: Solution) -> None:
        is_single = fit.executor.is_exact and fit.executor.capabilities.amplitude_bytes < 16
        is_rounded = is_single and isinstance(fit.kernel, FidelityKernel) and fit.landmarks is None
        if is_rounded and (alpha := vars(fit.checked)["alpha"]) < _LEAST_ALPHA_IN_SINGLE_PRECISION:
            self._warn(
                f"With alpha={alpha:g}, the rounding of `precision: single` can change predictions "
                f"greatly. Raise alpha to {_LEAST_ALPHA_IN_SINGLE_PRECISION:g}, or leave out "
                "`precision`."
            )

    def _regress(
        self, design: np.ndarray, Y: np.ndarray, weights: np.ndarray, linear: bool
    ) -> Solution:
        intercept = np.zeros(Y.shape[1])
        if linear:
            ridge = Ridge(alpha=self.alpha, fit_intercept=False)
            return np.atleast_2d(ridge.fit(design, Y, sample_weight=weights).coef_).T, intercept
        ridge = KernelRidge(kernel="precomputed", alpha=self.alpha)
        return ridge.fit(design.copy(), Y, sample_weight=weights).dual_coef_, intercept
