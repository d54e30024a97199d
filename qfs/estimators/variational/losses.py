"""What training minimises: a mean over rows, and a penalty on the observable."""

from abc import abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat
from scipy.special import expit

from qfs.core.component import Component

LEAST_VARIANCE = 1e-12


class RowLosses(NamedTuple):
    """Each row's loss, and its derivatives by the outputs and by their variances."""

    values: np.ndarray
    by_outputs: np.ndarray
    by_variances: np.ndarray | None = None


class Loss(Component):
    """A subclass implements ``of_rows``, and may override ``balance``."""

    kind: ClassVar[str] = "loss_function"
    needs_variances: ClassVar[bool] = False
    needs_classes: ClassVar[bool] = True
    has_kinks: ClassVar[bool] = False

    @abstractmethod
    def of_rows(self, outputs: np.ndarray, targets: np.ndarray, variances: np.ndarray) -> RowLosses:
        """``outputs`` is f - d, as (rows, outputs). ``variances`` is of one shot, if needed.

        A classifier's targets are +1 for a row's class and -1 for the others. Two classes share
        one output.
        """

    def balance(self, total_weight: float, term_norm: float) -> tuple[float, float]:
        """The factors on the rows' mean loss, and on half the sum of squared coefficients."""
        return 1.0, 0.0


class _WithRidge(Loss):
    alpha: NonNegativeFloat = 0.03

    def balance(self, total_weight: float, term_norm: float) -> tuple[float, float]:
        return 1.0, self.alpha / total_weight


class CrossEntropy(_WithRidge):
    """The cross-entropy of a softmax, plus alpha / (2 N) times the squared coefficients."""

    def of_rows(self, outputs: np.ndarray, targets: np.ndarray, variances: np.ndarray) -> RowLosses:
        if outputs.shape[1] == 1:
            margins = targets * outputs
            return RowLosses(np.logaddexp(0, -margins[:, 0]), -targets * expit(-margins))
        shifted = outputs - outputs.max(axis=1, keepdims=True)
        odds = np.exp(shifted)
        total, own = odds.sum(axis=1), targets > 0
        return RowLosses(np.log(total) - shifted[own], odds / total[:, None] - own)


class SquaredError(_WithRidge):
    """The mean squared error, plus alpha / (2 N) times the squared coefficients."""

    needs_classes: ClassVar[bool] = False

    def of_rows(self, outputs: np.ndarray, targets: np.ndarray, variances: np.ndarray) -> RowLosses:
        errors = outputs - targets
        return RowLosses(np.sum(errors**2, axis=1), 2 * errors)


class Hinge(Loss):
    """The SVM's primal: |H|**2 / 2 + C times the sum of max(0, 1 - y (f - d)). C is as in SVC."""

    has_kinks: ClassVar[bool] = True

    C: PositiveFloat = 1.0

    def of_rows(self, outputs: np.ndarray, targets: np.ndarray, variances: np.ndarray) -> RowLosses:
        shortfalls = np.maximum(0, 1 - targets * outputs)
        return RowLosses(shortfalls.sum(axis=1), -targets * (shortfalls > 0))

    def balance(self, total_weight: float, term_norm: float) -> tuple[float, float]:
        return self.C * total_weight, term_norm


class Misclassification(Loss):
    """The sigmoid that Havlíček et al. 2019 use for the chance that shots give the wrong label.

    It is sigmoid(-sqrt(sharpness) y (f - d) / sqrt(2 variance)): a surrogate, not a probability.
    ``sharpness`` plays the part of a number of shots, and has no bearing on those really taken.
    """

    needs_variances: ClassVar[bool] = True

    sharpness: PositiveFloat = 200.0

    def of_rows(self, outputs: np.ndarray, targets: np.ndarray, variances: np.ndarray) -> RowLosses:
        floored = np.maximum(variances, LEAST_VARIANCE)
        gain = -targets * np.sqrt(self.sharpness / (2 * floored))
        wrong = expit(gain * outputs)
        by_outputs = wrong * (1 - wrong) * gain
        by_variances = -by_outputs * outputs / (2 * floored) * (variances > LEAST_VARIANCE)
        return RowLosses(wrong.sum(axis=1), by_outputs, by_variances)
