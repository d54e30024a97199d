"""The classical models that a quantum model is set beside. All are returned unfitted."""

from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVC, SVR

from qfs.evaluation.scoring import Answers
from qfs.evaluation.targets import Task

BASELINE_NAME = "Classical RBF SVM"
# A large C on labels that the kernel cannot separate would run for minutes, only to lose.
MAX_SVM_STEPS = 200_000
# Trying every column of a wide table at every split would take minutes.
MOST_COLUMNS_FOR_A_SPLIT = 64
# For the seed that an SVM draws and never uses. Seeding a stream each time would slow small fits.
UNUSED_STREAM = np.random.RandomState(0)


class SeededSVR(SVR):
    """``SVR`` takes no seed, and draws one that it never uses from NumPy's global stream."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.random_state = UNUSED_STREAM
        return super().fit(X, y, sample_weight)


def constant_answers(task: Task, y: np.ndarray, n_rows: int) -> Answers:
    """The commonest class of ``y``, or its mean: what a model that learned nothing would say."""
    if task == "regression":
        return Answers(np.full(n_rows, y.mean()))
    codes, classes = pd.factorize(y, sort=True)
    shares = np.bincount(codes)[None] / len(y)
    decision = shares[:, 1] - 0.5 if len(classes) == 2 else shares
    return Answers(classes[shares.argmax(axis=1)], classes, decision, shares)[np.zeros(n_rows, int)]


def ridge_penalty(C: float) -> float:
    return 1 / (2 * C)


def kernel_machine(task: Task, C: float) -> SVC | KernelRidge:
    """An SVM, or for regression kernel ridge, that takes a Gram matrix."""
    if task == "classification":
        return SVC(kernel="precomputed", C=C, max_iter=MAX_SVM_STEPS, random_state=0)
    return KernelRidge(kernel="precomputed", alpha=ridge_penalty(C))


def model_families(task: Task, n_columns: int, seed: int) -> dict[str, partial]:
    """For each family without a kernel, what makes a model from the settings that are tuned."""
    from sklearn import ensemble, neural_network  # slow to import, and few programs need them

    few = {"max_features": min(n_columns, MOST_COLUMNS_FOR_A_SPLIT)}

    def family(classifier: type, regressor: type, **fixed: Any) -> partial:
        model = classifier if task == "classification" else regressor
        return partial(model, random_state=seed, **fixed)

    return {
        "Random forest": family(
            ensemble.RandomForestClassifier,
            ensemble.RandomForestRegressor,
            **(few if task == "regression" else {}),
        ),
        "Gradient boosting": family(
            ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor, **few
        ),
        "AdaBoost": family(ensemble.AdaBoostClassifier, ensemble.AdaBoostRegressor),
        "Neural network": family(
            neural_network.MLPClassifier, neural_network.MLPRegressor, learning_rate_init=0.01
        ),
        "Histogram boosting": family(
            ensemble.HistGradientBoostingClassifier,
            ensemble.HistGradientBoostingRegressor,
            l2_regularization=1.0,
            early_stopping=False,
        ),
    }
