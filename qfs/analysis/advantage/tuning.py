"""The cross-validation that tunes every model, classical or quantum, on the same folds."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import get_tags

from qfs.analysis.advantage.grid import Grid
from qfs.analysis.advantage.rows import Training
from qfs.core.blas import one_blas_thread
from qfs.core.isolation import ignoring
from qfs.core.progress import Advance
from qfs.evaluation.baselines import kernel_machine
from qfs.evaluation.folds import cross_validate
from qfs.evaluation.scores import losses

MOST_ROWS_FOR_ONE_THREAD = 1500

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


def suited_threads(n_rows: int) -> AbstractContextManager[object]:
    """BLAS threads gain little here, and on a busy machine they wait for each other for minutes."""
    return one_blas_thread() if n_rows <= MOST_ROWS_FOR_ONE_THREAD else nullcontext()


def kernel_machines(
    K: np.ndarray,
    training: Training,
    grid: Grid,
    settings: dict[str, Any],
    predict: Predict | None = None,
) -> list[Candidate]:
    """An SVM, or for regression kernel ridge, for each C."""
    return [
        Candidate({**settings, "C": C}, kernel_machine(training.task, C), K, predict)
        for C in grid.C
    ]


def _validated(candidate: Candidate, training: Training) -> Tuned:
    is_gram = get_tags(candidate.model).input_tags.pairwise

    def fit_and_predict(train: np.ndarray, test: np.ndarray) -> np.ndarray:
        design = candidate.design[:, train] if is_gram else candidate.design
        return _fitted(candidate.model, design[train], training.y[train]).predict(design[test])

    with _quietly():
        predicted, tested = cross_validate(fit_and_predict, training.splits)
    return Tuned(candidate, training, losses(training.task, training.y[tested], predicted))


def tune(
    candidates: Sequence[Candidate], training: Training, advance: Advance = lambda share: None
) -> Tuned:
    """The earliest of the best candidates. ``advance`` gets shares that sum to 1."""
    tried = []
    for candidate in candidates:
        tried.append(_validated(candidate, training))
        advance(1 / len(candidates))
    return max(tried, key=lambda tuned: tuned.score)
