"""The cross-validation that tunes every model, classical or quantum, on the same folds."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVC

from qfs.analysis.advantage.grid import Grid
from qfs.analysis.advantage.rows import Training, losses
from qfs.core.isolation import ignoring
from qfs.core.progress import Advance

# A large C on labels that the kernel cannot separate would run for minutes, only to lose.
MAX_SVM_STEPS = 200_000

Predict = Callable[[Any, np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Candidate:
    """An unfitted model, and the features or Gram matrix of the training rows that it learns from.

    ``predict(fitted model, raw rows)`` applies it to other rows.
    """

    settings: dict[str, Any]
    model: Any
    design: np.ndarray
    predict: Predict | None = None


@dataclass(frozen=True, eq=False)
class Tuned:
    """The best candidate, with its loss on each training row while that row was held out."""

    candidate: Candidate
    training: Training
    losses: np.ndarray

    @property
    def score(self) -> float:
        return float(1 - self.losses.mean())

    def predictions(self, X: np.ndarray) -> np.ndarray:
        candidate, training = self.candidate, self.training
        assert candidate.predict is not None
        with _quietly():
            fitted = _fitted(candidate.model, candidate.design, training.y)
            return training.decode(candidate.predict(fitted, X))


@contextmanager
def _quietly() -> Iterator[None]:
    """A model that stops early is judged by its score, like any other."""
    with ignoring(ConvergenceWarning), config_context(skip_parameter_validation=True):
        yield


def _fitted(model: Any, X: np.ndarray, y: np.ndarray) -> Any:
    try:
        return clone(model).fit(X, y)
    except ValueError as error:
        if "worse than random" not in str(error):
            raise
        return DummyClassifier().fit(X, y)  # AdaBoost gives up on labels such as a parity


def ridge_penalty(C: float) -> float:
    return 1 / (2 * C)


def kernel_machines(
    K: np.ndarray,
    training: Training,
    grid: Grid,
    settings: dict[str, Any],
    predict: Predict | None = None,
) -> list[Candidate]:
    """An SVM, or for regression kernel ridge, for each C."""
    models = [
        KernelRidge(kernel="precomputed", alpha=ridge_penalty(C))
        if training.task == "regression"
        else SVC(kernel="precomputed", C=C, max_iter=MAX_SVM_STEPS, random_state=0)
        for C in grid.C
    ]
    pairs = zip(grid.C, models, strict=True)
    return [Candidate({**settings, "C": C}, model, K, predict) for C, model in pairs]


def cross_validate(candidate: Candidate, training: Training) -> Tuned:
    is_gram = getattr(candidate.model, "kernel", None) == "precomputed"
    predicted = []
    with _quietly():
        for train, test in training.splits:
            design = candidate.design[:, train] if is_gram else candidate.design
            fitted = _fitted(candidate.model, design[train], training.y[train])
            predicted.append(fitted.predict(design[test]))
    y = training.y[training.held_out]
    return Tuned(candidate, training, losses(training.task, y, np.concatenate(predicted)))


def tune(
    candidates: Sequence[Candidate], training: Training, advance: Advance = lambda share: None
) -> Tuned:
    """The earliest of the best candidates. ``advance`` gets shares that sum to 1."""
    tried = []
    for candidate in candidates:
        tried.append(cross_validate(candidate, training))
        advance(1 / len(candidates))
    return max(tried, key=lambda tuned: tuned.score)
