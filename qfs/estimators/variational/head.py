"""The classical part of a model: from measured means to outputs and a loss. It runs no circuit."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from qfs.core.blas import one_blas_thread
from qfs.estimators.variational.losses import CrossEntropy, Loss, SquaredError
from qfs.estimators.variational.observables import Readout

FIRST_SCALE = 3.0  # a parity of 1 is then a probability of 95%


class Slopes(NamedTuple):
    loss: float
    by_values: np.ndarray
    by_parameters: np.ndarray


@dataclass(frozen=True, eq=False)
class Head:
    """``targets`` and ``weights`` are those of all rows, ``total_weight`` of the training rows."""

    readout: Readout
    loss: Loss
    targets: np.ndarray
    weights: np.ndarray
    total_weight: float

    @property
    def holds_thresholds(self) -> bool:
        """The sigmoid is flat where one class is always predicted, and d would run off there."""
        return self.loss.needs_variances and self.readout.two_valued

    @property
    def fixed_start(self) -> np.ndarray | None:
        """The readout's own, or for two classes parity if it is a trained term. Else None.

        Fitted to a random circuit, the coefficients are small or spread over all terms, and the
        angles then settle for a narrow margin.
        """
        readout = self.readout
        if readout.first_scale is not None:
            return np.array([readout.first_scale, 0.0])
        if not isinstance(self.loss, CrossEntropy) or self.targets.shape[1] > 1:
            return None
        if readout.trained is None or readout.parity is None:
            return None
        return FIRST_SCALE * np.eye(readout.trained[0] + 1)[readout.parity]

    @property
    def for_start(self) -> "Head":
        """On a random circuit the hinge and the sigmoid can be least where all rows get one label.

        No angle has a slope there, so their start is fitted by least squares.
        """
        can_collapse = self.loss.has_kinks or self.loss.needs_variances
        if can_collapse and self.readout.trained is not None and not self.holds_thresholds:
            return replace(self, loss=SquaredError())
        return self

    def slopes(
        self, values: np.ndarray, parameters: np.ndarray, rows: np.ndarray, hold: bool = False
    ) -> Slopes:
        """The loss of all training rows, as estimated from the ``values`` measured on ``rows``."""
        readout = self.readout
        coefficients, thresholds = readout.unpacked(parameters)
        terms = values[:, : len(coefficients)]
        means = variances = terms @ coefficients
        if self.loss.needs_variances:
            i, j, t = readout.products.T
            products = coefficients[i] * coefficients[j]
            variances = values[:, t] @ products - means**2
        losses = self.loss.of_rows(means - thresholds, self.targets[rows], variances)

        on_rows, on_coefficients = self.loss.balance(self.total_weight, readout.term_norm)
        shares = self.weights[rows]
        shares = shares * (on_rows / shares.sum())
        by_means = shares[:, None] * losses.by_outputs
        hold = hold or readout.threshold is not None
        by_thresholds = np.zeros(len(thresholds)) if hold else -by_means.sum(axis=0)
        by_values, by_coefficients = np.zeros(values.shape), on_coefficients * coefficients
        if losses.by_variances is not None:
            by_squares = shares[:, None] * losses.by_variances
            by_means -= 2 * means * by_squares
            np.add.at(by_values.T, t, products @ by_squares.T)
            np.add.at(by_coefficients, i, 2 * coefficients[j] * (values[:, t].T @ by_squares))
        by_values[:, : len(coefficients)] += by_means @ coefficients.T
        by_coefficients += terms.T @ by_means

        loss = shares @ losses.values + on_coefficients * np.vdot(coefficients, coefficients) / 2
        if readout.trained is None:
            return Slopes(loss, by_values, by_thresholds)
        by_trained = by_coefficients * readout.pattern
        if readout.trained != by_trained.shape:
            by_trained = by_trained.sum(axis=0)
        return Slopes(loss, by_values, np.concatenate([by_trained.ravel(), by_thresholds]))

    def refitted(
        self, values: np.ndarray, parameters: np.ndarray, rows: np.ndarray, steps: int, hold: bool
    ) -> tuple[np.ndarray, float]:
        """The best parameters near these for fixed ``values``, and their loss."""

        def loss_and_gradient(trial: np.ndarray) -> tuple[float, np.ndarray]:
            found = self.slopes(values, trial, rows, hold)
            return found.loss, found.by_parameters

        with one_blas_thread():
            best = minimize(
                loss_and_gradient,
                parameters,
                jac=True,
                method="L-BFGS-B",
                options={"maxfun": steps},
            )
        return best.x, loss_and_gradient(best.x)[0]
