"""The cross-validation that tunes every model, classical or quantum, on the same folds."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.utils import get_tags

from qfs.analysis.advantage.grid import Grid
from qfs.analysis.advantage.rows import Training
from qfs.core.blas import one_blas_thread
from qfs.core.isolation import ignoring
from qfs.core.progress import Advance
from qfs.evaluation.baselines import kernel_machine
from qfs.evaluation.scoring import Answers

MOST_ROWS_FOR_ONE_THREAD = 1500

Design = Callable[[Any, np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Candidate:
    """An unfitted model, and the features or Gram matrix of the training rows that it learns from.

    ``design_of(fitted model, raw rows)`` gives the same for other rows.
    """

    settings: dict[str, Any]
    model: Any
    design: np.ndarray
    design_of: Design | None = None


@dataclass(frozen=True, eq=False)
class Tuned:
    """The best candidate, with its answers for each training row while that row was held out."""

    candidate: Candidate
    training: Training
    held_out: Answers
    score: float
    calibration: LogisticRegression | None = None

    def answers(self, X: np.ndarray) -> Answers:
        candidate, training = self.candidate, self.training
        assert candidate.design_of is not None
        with _quietly():
            fitted = _fitted(candidate.model, candidate.design, training, slice(None))
            answers = _answers(fitted, candidate.design_of(fitted, X), training)
        return training.decoded(_calibrated(answers, self.calibration))


@contextmanager
def _quietly() -> Iterator[None]:
    """A model that stops early is judged by its score, like any other."""
    with ignoring(ConvergenceWarning), config_context(skip_parameter_validation=True):
        yield


def _fitted(model: Any, X: np.ndarray, training: Training, rows: np.ndarray | slice) -> Any:
    y, weights = training.y[rows], None if training.weights is None else training.weights[rows]
    try:
        return clone(model).fit(X, y, sample_weight=weights)
    except ValueError as error:
        if "worse than random" not in str(error):
            raise
        return DummyClassifier().fit(X, y)  # AdaBoost gives up on labels such as a parity


def _answers(fitted: Any, design: np.ndarray, training: Training) -> Answers:
    """Where the score needs more than labels: decision values, or a forest's shares of votes."""
    answers, scoring = Answers(fitted.predict(design)), training.scoring
    if not (scoring.needs_decision or scoring.needs_probabilities):
        return answers
    if hasattr(fitted, "decision_function"):
        return replace(answers, classes=fitted.classes_, decision=fitted.decision_function(design))
    shares = fitted.predict_proba(design)
    decision = shares[:, 1] - 0.5 if shares.shape[1] == 2 else shares
    return replace(answers, classes=fitted.classes_, decision=decision)


def _calibrated(answers: Answers, calibration: LogisticRegression | None) -> Answers:
    if calibration is None or answers.decision is None or answers.classes is None:
        return answers
    probabilities = np.zeros((len(answers.decision), len(answers.classes)))
    probabilities[:, calibration.classes_] = calibration.predict_proba(np.c_[answers.decision])
    return replace(answers, probabilities=probabilities)


def suited_threads(n_rows: int) -> AbstractContextManager[object]:
    """BLAS threads gain little here, and on a busy machine they wait for each other for minutes."""
    return one_blas_thread() if n_rows <= MOST_ROWS_FOR_ONE_THREAD else nullcontext()


def kernel_machines(
    K: np.ndarray,
    training: Training,
    grid: Grid,
    settings: dict[str, Any],
    design_of: Design | None = None,
) -> list[Candidate]:
    """An SVM, or for regression kernel ridge, for each C."""
    return [
        Candidate({**settings, "C": C}, kernel_machine(training.task, C), K, design_of)
        for C in grid.C
    ]


def _validated(candidate: Candidate, training: Training) -> Tuned:
    is_gram = get_tags(candidate.model).input_tags.pairwise

    def fit_and_answer(train: np.ndarray, test: np.ndarray) -> Answers:
        design = candidate.design[:, train] if is_gram else candidate.design
        fitted = _fitted(candidate.model, design[train], training, train)
        return _answers(fitted, design[test], training)

    with _quietly():
        answers = Answers.joined([fit_and_answer(*rows) for rows in training.splits])
        calibration = None
        if training.scoring.needs_probabilities:  # Platt's, alike for every family
            truth = training.y[training.held_out]
            calibration = LogisticRegression(C=100).fit(np.c_[answers.decision], truth)
    answers = training.decoded(_calibrated(answers, calibration))
    score = training.scoring(training.judge.y, answers)
    return Tuned(candidate, training, answers, score, calibration)


def tune(
    candidates: Sequence[Candidate], training: Training, advance: Advance = lambda share: None
) -> Tuned:
    """The earliest of the best candidates. ``advance`` gets shares that sum to 1."""
    tried = []
    for candidate in candidates:
        tried.append(_validated(candidate, training))
        advance(1 / len(candidates))
    return max(tried, key=lambda tuned: tuned.score)
