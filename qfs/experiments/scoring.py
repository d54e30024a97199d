"""Scores with their uncertainty, and the classical baseline that they are set beside."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import binomtest, ttest_1samp
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics import r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from qfs.data.roles import Task
from qfs.estimators.kernel.regressors import SeededSVR
from qfs.experiments.data import Split

BASELINE_NAME = "Classical RBF SVM"
MAX_BASELINE_ROWS = 20_000
_RESAMPLES = 400


@dataclass(frozen=True)
class Score:
    """Accuracy or R², with a 95% interval for the luck of the test rows."""

    value: float
    low: float
    high: float

    @property
    def interval(self) -> str:
        return f"{self.low:.3f} to {self.high:.3f}"


def metric_name(task: Task) -> str:
    return "Accuracy" if task == "classification" else "R²"


def score(task: Task, y: np.ndarray, predicted: np.ndarray, n_distinct: int | None = None) -> Score:
    """Wilson's interval for accuracy, and a bootstrap for R².

    Where repeats test a row again, ``n_distinct`` keeps it from counting as new evidence.
    """
    n = n_distinct or len(y)
    if task == "classification":
        accuracy = float(np.mean(y == predicted))
        low, high = binomtest(round(accuracy * n), n).proportion_ci(method="wilson")
        return Score(accuracy, min(float(low), accuracy), max(float(high), accuracy))
    rng, errors = np.random.default_rng(0), (y - predicted) ** 2
    draws = (rng.integers(len(y), size=n) for _ in range(_RESAMPLES))
    scores = [1 - errors[rows].mean() / y[rows].var() for rows in draws if np.ptp(y[rows]) > 0]
    value = float(r2_score(y, predicted))
    low, high = np.quantile(scores or [value], [0.025, 0.975])
    return Score(value, float(low), float(high))


def score_entries(task: Task, result: Score | None, prefix: str = "") -> dict[str, object]:
    """A score under the keys of ``--json``. Those of the other task are null."""
    entries: dict[str, object] = dict.fromkeys(["accuracy", "r2", "interval"])
    if result is not None:
        entries["accuracy" if task == "classification" else "r2"] = result.value
        entries["interval"] = [result.low, result.high]
    return {prefix + key: value for key, value in entries.items()}


def baseline_predictions(split: Split, seed: int) -> np.ndarray:
    """From scikit-learn's default SVM on standardised columns (and a standardised target)."""
    rows = np.arange(len(split.y_train))
    if len(rows) > MAX_BASELINE_ROWS:
        rows = np.random.default_rng(seed).choice(rows, MAX_BASELINE_ROWS, replace=False)
        split.notes.append(f"The baseline learned from {MAX_BASELINE_ROWS:,} random training rows.")
    if split.task == "classification":
        machine = SVC(random_state=0)
    else:
        machine = TransformedTargetRegressor(SeededSVR(), transformer=StandardScaler())
    pipeline = make_pipeline(StandardScaler(), machine)
    return pipeline.fit(split.X_train[rows], split.y_train[rows]).predict(split.X_test)


def verdict(
    split: Split, predicted: np.ndarray, baseline: np.ndarray, name: str = "The quantum model"
) -> str:
    """Whether the two models differ by more than chance, on the same test rows."""
    y = split.y_test
    if split.task == "classification":
        gains = (predicted == y).astype(int) - (baseline == y)
        changed = int(np.count_nonzero(gains))
        chance = binomtest(int((gains > 0).sum()), changed).pvalue if changed else 1.0
    else:
        gains = (baseline - y) ** 2 - (predicted - y) ** 2
        chance = ttest_1samp(gains, 0).pvalue if np.ptp(gains) > 0 else 1.0
    if chance >= 0.05:
        return f"{name} and the baseline differ by no more than chance on these test rows."
    if gains.mean() < 0:
        return f"The baseline does better on these test rows (paired test, p = {chance:.2g})."
    return (
        f"{name} does better on these test rows (paired test, p = {chance:.2g}). "
        "The baseline is untuned; qfs advantage holds a fair contest."
    )
