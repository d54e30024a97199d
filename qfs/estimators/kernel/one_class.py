"""Anomaly detection on a quantum kernel."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field
from scipy.linalg import orth
from scipy.spatial.distance import squareform
from sklearn.base import OutlierMixin
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM
from sklearn.utils import _safe_indexing, indexable

from qfs.core.docstrings import documented
from qfs.estimators.bandwidth import chosen_without_labels
from qfs.estimators.candidates import Candidate
from qfs.estimators.inputs import TrainingData, rows_to_predict
from qfs.estimators.kernel.model import KernelFit, KernelModel, KernelSettings, Solution
from qfs.estimators.kernel.nystroem import fit_within_bounds
from qfs.estimators.preparation import Preparation
from qfs.evaluation.baselines import UNUSED_STREAM
from qfs.evaluation.scoring import Answers
from qfs.execution import Executor
from qfs.kernels.projected import ProjectedKernel

OUTLIER, INLIER = -1, 1
FENCE_WIDTH = 4.0  # standard deviations


@dataclass(frozen=True, eq=False)
class Fence:
    """The region in which the circuit can tell how unusual a row is.

    Angles are periodic, so rows are held within ``limits``, and PCA keeps only the standardized
    directions ``kept``. What lies beyond would otherwise pass for normal. ``residual`` is the
    largest squared length that a training row has in the other directions.
    """

    mean: np.ndarray
    scale: np.ndarray
    limits: np.ndarray
    kept: np.ndarray | None = None
    residual: float = 0.0

    @classmethod
    def around(cls, X: np.ndarray, preparation: Preparation) -> "Fence":
        scaler = StandardScaler().fit(X)
        low, high = scaler.mean_ + FENCE_WIDTH * np.outer([-1, 1], scaler.scale_)
        fence = cls(scaler.mean_, scaler.scale_, preparation.within(X).column_range.clip(low, high))
        if preparation.n_columns >= X.shape[1]:
            return fence
        fence = replace(fence, kept=orth(preparation.projection))
        return replace(fence, residual=float(fence._residuals(fence._held(X)).max()))

    @classmethod
    def from_state(cls, saved: Mapping[str, Any], n_features: int) -> "Fence":
        fence = cls(**{**saved, "residual": float(saved["residual"])})
        shapes = fence.mean.shape, fence.scale.shape, fence.limits.shape
        fits = shapes == ((n_features,), (n_features,), (2, n_features))
        if not fits or not 0 <= fence.damping(fence.mean[None]).item() <= 1:
            raise ValueError("its fence does not fit its columns")
        return fence

    def _held(self, X: np.ndarray) -> np.ndarray:
        return (X.clip(*self.limits) - self.mean) / self.scale

    def _residuals(self, held: np.ndarray) -> np.ndarray:
        seen = held if self.kept is None else held @ self.kept
        return np.vecdot(held, held) - np.vecdot(seen, seen)

    def damping(self, X: np.ndarray) -> np.ndarray:
        """1 within the fence. Beyond, it falls as a standardized Gaussian kernel would."""
        held = self._held(X)
        with np.errstate(over="ignore"):
            beyond = np.sum(((X - self.mean) / self.scale) ** 2 - held**2, axis=1)
        return np.exp(-(beyond + np.maximum(self._residuals(held) - self.residual, 0)) / X.shape[1])


@dataclass(eq=False, repr=False, kw_only=True)
class OneClassSettings(KernelSettings):
    nu: Annotated[float, Field(gt=0, lt=1)] = field(default=0.5, kw_only=False)
    # These two need labels, so the constructor does not take them.
    scoring: None = field(default=None, init=False)
    train_kernel: None = field(default=None, init=False)


@documented()
class OneClassQSVM(OneClassSettings, OutlierMixin, KernelModel):
    """A one-class support vector machine on a quantum kernel, which finds unusual rows.

    It costs as many circuits as ``QSVC``. At least the share ``nu`` of the training rows become
    support vectors, so a smaller ``nu`` also makes predictions cheaper. In a config its type is
    ``one_class``.

    Parameters
    ----------
    nu : float, default=0.5
        About this share of the training rows count as outliers, as in ``OneClassSVM``.
    bandwidth : float, "auto", "clip" or None, default="auto"
        As in ``AngleScaler``, so "auto" needs no labels. Unless it is None, a row beyond the
        training range or four standard deviations is measured at that edge, and its score is
        damped by how far beyond it lies. With None, angles wrap around and so do the scores.

    Attributes
    ----------
    nu_ : float
        As stated.
    offset_ : ndarray of shape (1,)
        ``decision_function`` is ``score_samples`` minus this.
    dual_coef_ : ndarray of shape (1, n_support)
        The transpose of ``coefficients_``.

    Examples
    --------
    >>> import numpy as np, qfs
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> qfs.OneClassQSVM(nu=0.1).fit(X).predict([[0.5, 0, -0.5], [0, 40, 0]]).tolist()
    [1, -1]
    """

    _penalty = "nu"
    _fence: Fence | None = None
    # The positions of the rows that the fit measured, and their outputs.
    _training_outputs: tuple[np.ndarray, np.ndarray] | None = None

    @property
    def offset_(self) -> np.ndarray:
        return -self.intercept_

    @property
    def dual_coef_(self) -> np.ndarray:
        return self.coefficients_.T

    @documented(KernelModel.fit)
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn what normal rows look like.

        Parameters
        ----------
        y : array-like, default=None
            It is ignored.
        groups : array-like, default=None
            They have no effect.
        """
        return super().fit(X, y, sample_weight, groups)

    @documented(fit)
    def fit_predict(self, X: Any, y: Any = None, **arguments: Any) -> np.ndarray:
        """Fit, and label the same rows. A measured training matrix is not measured again.

        Parameters
        ----------
        **arguments
            The other arguments of :meth:`fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
            1 for each inlier, and -1 for each outlier.
        """
        if (known := self.fit(X, y, **arguments)._training_outputs) is None:
            return self.predict(X)
        rows, (used, measured) = rows_to_predict(self, X), known
        outputs = np.empty((len(rows), 1))
        outputs[used] = measured
        if len(others := np.delete(np.arange(len(rows)), used)):  # of weight 0, or not sampled
            outputs[others] = super()._outputs(_safe_indexing(indexable(X)[0], others))
        return self._answers(self._damped(outputs, rows)).predicted

    @documented(KernelModel.predict)
    def predict(self, X: Any) -> np.ndarray:
        """Say which rows are unusual.

        Returns
        -------
        ndarray of shape (n_samples,)
            1 for each inlier, and -1 for each outlier.
        """
        return self.answers(X).predicted

    @documented(predict)
    def decision_function(self, X: Any) -> np.ndarray:
        """Score how normal each row is. It costs as much as ``predict``.

        Returns
        -------
        ndarray of shape (n_samples,)
            Negative for outliers, and lower the more unusual a row is.
        """
        return self._outputs(X)[:, 0]

    @documented(predict)
    def score_samples(self, X: Any) -> np.ndarray:
        """Give ``decision_function`` plus ``offset_``. It costs as much as ``predict``.

        Returns
        -------
        ndarray of shape (n_samples,)
            Each row's weighted similarity to the support vectors. Far away, that is 0.
        """
        return self.decision_function(X) + self.offset_

    def _answers(self, outputs: np.ndarray) -> Answers:
        decision = outputs[:, 0]
        labels = np.where(decision < 0, OUTLIER, INLIER)
        return Answers(labels, np.array([OUTLIER, INLIER]), decision)

    def _outputs(self, X: Any) -> np.ndarray:
        return self._damped(super()._outputs(X), rows_to_predict(self, X))

    def _damped(self, outputs: np.ndarray, X: np.ndarray) -> np.ndarray:
        if self._fence is None:
            return outputs
        return outputs + (outputs + self.offset_) * (self._fence.damping(X)[:, None] - 1)

    def _warn_of_range(self, X: np.ndarray) -> None:
        """Rows beyond the training range are what this model is for."""

    def _candidates(self, data: TrainingData, checked: Self, executor: Executor) -> list[Candidate]:
        options, self._fence = super()._candidates(data, checked, executor), None
        if checked.bandwidth is not None:
            self._fence = Fence.around(data.X, options[0].preparation)
            fenced = replace(options[0].preparation, column_range=self._fence.limits)
            options[0] = replace(options[0], preparation=fenced)
        kernel = checked._part("kernel")
        return [chosen_without_labels(options, kernel, data.X, executor, self.seed_)]

    def _solve(self, K: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Solution:
        # The scores are at most the coefficients' sum, which small weights or a small nu shrink.
        tolerance = self._tolerance * min(1.0, self.nu * weights.sum())
        machine = OneClassSVM(kernel="precomputed", nu=self.nu, tol=tolerance)
        machine.random_state = UNUSED_STREAM
        machine.fit(K, sample_weight=weights)
        coefficients = np.zeros((len(K), 1))
        coefficients[machine.support_] = machine.dual_coef_.T
        return coefficients, machine.intercept_

    def _solve_linear(self, features: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Solution:
        """The rows are separated from the origin, which joins them as one more row.

        With coefficients that sum to 1 the offset is at most 1. The origin thus always misses its
        bound of -2, and its loss is the reward for a large offset.
        """
        total, n_rows = self.nu * weights.sum(), len(features)
        lower, upper = np.append(np.zeros(n_rows), -np.inf), np.append(np.full(n_rows, np.inf), -2)
        rows = np.pad(features, ((0, 1), (0, 0)))
        w = total * fit_within_bounds(rows, lower, upper, np.append(weights / total, 1))[0]
        # The solver's own offset is too high by the rounding of its loss.
        return w[:, None], self._intercept(features @ w, weights)

    def _intercept(self, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The one that leaves the share ``nu`` of the scores below zero."""
        return -np.quantile(scores.ravel(), [self.nu], method="inverted_cdf", weights=weights)

    def _fit_full(self, fit: KernelFit) -> Solution:
        coefficients, intercept = super()._fit_full(fit)
        is_overlap = not isinstance(fit.kernel, ProjectedKernel)
        is_noisy = fit.executor.capabilities.noisy and is_overlap and len(fit.X) > 1
        if not is_noisy and fit.repair != "auto":
            return coefficients, intercept
        # Noise shrinks all overlaps but the diagonal, and the approximate clip raises it. New rows
        # get no such help, so the offset counts a row as only as like itself as the closest two.
        K = self.gram_.values
        excess = np.maximum(K.diagonal() - squareform(K, checks=False).max(), 0)
        scores = K @ coefficients - excess[:, None] * coefficients
        intercept = self._intercept(scores, fit.data.weights)
        self._training_outputs = fit.data.rows, scores + intercept
        return coefficients, intercept

    def _finish(self, fit: KernelFit, design: np.ndarray, solution: Solution) -> None:
        # Where it is free, predict gives the labels, so that both round alike on the boundary.
        is_free = fit.executor.is_exact and fit.executor.guard is None
        self._training_outputs = None if is_free else (fit.data.rows, self._apply(design, solution))

    def fitted_state(self) -> dict[str, Any]:
        return super().fitted_state() | {"fence": self._fence and asdict(self._fence)}

    def restore_state(self, state: Mapping[str, Any]) -> None:
        super().restore_state(state)
        self._fence = state["fence"] and Fence.from_state(state["fence"], self.n_features_in_)
