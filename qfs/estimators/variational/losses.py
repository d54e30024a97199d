"""What training minimises: a mean over rows, and a penalty on the observable."""

from abc import abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat
from scipy.special import expit

from qfs.core.component import Component
from qfs.core.docstrings import documented

LEAST_VARIANCE = 1e-12


class RowLosses(NamedTuple):
    """Each row's loss, and its derivatives by the outputs and by their variances."""

    values: np.ndarray
    by_outputs: np.ndarray
    by_variances: np.ndarray | None = None


class Loss(Component):
    """What a variational model's training minimizes. A subclass implements ``of_rows``.

    It may also override ``balance``.
    """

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
    """A mean over rows, plus a ridge penalty.

    Parameters
    ----------
    alpha : float, default=0.03
        On N rows, the penalty is alpha / (2 N) times the observable's squared coefficients.
    """

    alpha: NonNegativeFloat = 0.03

    def balance(self, total_weight: float, term_norm: float) -> tuple[float, float]:
        return 1.0, self.alpha / total_weight


@documented()
class CrossEntropy(_WithRidge):
    """The cross-entropy of a softmax of the outputs. It is the default loss of ``VQC``.

    In a config its type is ``cross_entropy``.

    Examples
    --------
    >>> import qfs
    >>> model = qfs.VQC(loss=qfs.CrossEntropy(alpha=0.1))
    """

    def of_rows(self, outputs: np.ndarray, targets: np.ndarray, variances: np.ndarray) -> RowLosses:
        if outputs.shape[1] == 1:
            margins = targets * outputs
            return RowLosses(np.logaddexp(0, -margins[:, 0]), -targets * expit(-margins))
        shifted = outputs - outputs.max(axis=1, keepdims=True)
        odds = np.exp(shifted)
        total, own = odds.sum(axis=1), targets > 0
        return RowLosses(np.log(total) - shifted[own], odds / total[:, None] - own)


@documented()
class SquaredError(_WithRidge):
    """The mean squared error. It is the default loss of ``VQR``.

    In a config its type is ``squared_error``.

    Examples
    --------
    >>> import qfs
    >>> model = qfs.VQR(loss=qfs.SquaredError(alpha=0))
    """

    needs_classes: ClassVar[bool] = False

    def of_rows(self, outputs: np.ndarray, targets: np.ndarray, variances: np.ndarray) -> RowLosses:
        errors = outputs - targets
        return RowLosses(np.sum(errors**2, axis=1), 2 * errors)


class Hinge(Loss):
    """The primal objective of a support vector machine.

    It is half the observable's squared norm, plus C times the sum of max(0, 1 - y (f - d)) over
    the rows, where f is the observable's mean and d the threshold. In a config its type is
    ``hinge``.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a margin violation, as in scikit-learn's ``SVC``.

    Examples
    --------
    >>> import qfs
    >>> model = qfs.VQC(observable="low_rank", loss=qfs.Hinge(C=10))
    """

    has_kinks: ClassVar[bool] = True

    C: PositiveFloat = 1.0

    def of_rows(self, outputs: np.ndarray, targets: np.ndarray, variances: np.ndarray) -> RowLosses:
        shortfalls = np.maximum(0, 1 - targets * outputs)
        return RowLosses(shortfalls.sum(axis=1), -targets * (shortfalls > 0))

    def balance(self, total_weight: float, term_norm: float) -> tuple[float, float]:
        return self.C * total_weight, term_norm


class Misclassification(Loss):
    """The sigmoid that Havlíček et al. 2019 use for the chance that shots give the wrong label.

    It is sigmoid(-sqrt(sharpness) y (f - d) / sqrt(2 variance)), where f is the observable's mean
    and d the threshold. That is a surrogate, and not a probability. It is the default loss with
    ``Parity``. In a config its type is ``misclassification``.

    Parameters
    ----------
    sharpness : float, default=200.0
        It plays the part of a number of shots, and has no bearing on those really taken.

    Examples
    --------
    >>> import qfs
    >>> model = qfs.VQC(observable="parity", loss=qfs.Misclassification(sharpness=50))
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
