"""Scores, their 95% intervals, and the paired test of one model against another."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy import stats
from sklearn.metrics import r2_score

from qfs.evaluation.targets import Task

Outcome = Literal["quantum", "classical", "tie"]

METRIC_NAMES = {"classification": "Accuracy", "regression": "R²"}
_RESAMPLES = 400


def score_value(
    task: Task, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None
) -> float:
    if task == "classification":
        return float(np.average(y == predicted, weights=weights))
    return float(r2_score(y, predicted, sample_weight=weights))


def losses(task: Task, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """One for each row, scaled so that 1 - their mean is the accuracy or R²."""
    if task == "classification":
        return (y != predicted).astype(float)
    return (y - predicted) ** 2 / (y.var() or 1)


def json_number(value: float) -> float | None:
    """JSON has only null for what is undefined or without end."""
    return value if np.isfinite(value) else None


@dataclass(frozen=True)
class Score:
    """Accuracy or R², with a 95% interval for the luck of the test rows."""

    value: float
    low: float
    high: float

    @classmethod
    def within(cls, value: float, low: float, high: float) -> Self:
        """Imagined units pull an interval toward chance, but never off the value itself."""
        return cls(value, float(np.minimum(low, value)), float(np.maximum(high, value)))

    def to_json(self) -> tuple[float | None, list[float | None]]:
        """The value and the interval."""
        return json_number(self.value), [json_number(self.low), json_number(self.high)]

    @property
    def interval(self) -> str:
        return "" if np.isnan(self.low) else f"{self.low:.3f} to {self.high:.3f}"


def score(task: Task, y: np.ndarray, predicted: np.ndarray, n_distinct: int | None = None) -> Score:
    """Wilson's interval for accuracy, and a bootstrap for R².

    Where repeats test a row again, ``n_distinct`` keeps it from counting as new evidence.
    """
    n, value = n_distinct or len(y), score_value(task, y, predicted)
    if task == "classification":
        low, high = stats.binomtest(round(value * n), n).proportion_ci(method="wilson")
        return Score(value, min(float(low), value), max(float(high), value))
    rng, errors = np.random.default_rng(0), (y - predicted) ** 2
    draws = (rng.integers(len(y), size=n) for _ in range(_RESAMPLES))
    scores = [1 - errors[rows].mean() / y[rows].var() for rows in draws if np.ptp(y[rows]) > 0]
    low, high = np.quantile(scores or [value], [0.025, 0.975])
    return Score(value, float(low), float(high))


def score_entries(task: Task, result: Score | None, prefix: str = "") -> dict[str, object]:
    """A score under the keys of ``--json``. Those of the other task are null."""
    entries: dict[str, object] = dict.fromkeys(["accuracy", "r2", "interval"])
    if result is not None:
        entries["accuracy" if task == "classification" else "r2"] = result.value
        entries["interval"] = [result.low, result.high]
    return {prefix + key: value for key, value in entries.items()}


@dataclass(frozen=True)
class Lead(Score):
    """One model's score minus another's on the same rows, with a 95% interval."""

    @classmethod
    def of(cls, task: Task, own: np.ndarray, other: np.ndarray, units: np.ndarray) -> "Lead":
        """Bonett and Price's interval for paired proportions, or Student's for paired errors.

        ``own`` and ``other`` are losses. Rows of one unit are one observation, not many.
        """
        unit = np.unique(units, return_inverse=True)[1]
        gains, sizes = np.bincount(unit, other - own), np.bincount(unit)
        value, n, typical = gains.sum() / len(own), len(sizes), sizes @ sizes / len(own)
        if task == "classification":  # one more unit won, and one more lost
            gains, sizes = np.r_[gains, typical, -typical], np.r_[sizes, typical, typical]
            factor, most = stats.norm.ppf(0.975), 1.0
        else:
            factor, most = stats.t.ppf(0.975, n - 1) * np.sqrt(n / (n - 1)), np.inf
        center = gains.sum() / sizes.sum()
        reach = factor * np.linalg.norm(gains - center * sizes) / sizes.sum()
        low, high = np.clip([center - reach, center + reach], -most, most)
        return cls(float(value), float(low), float(high))

    @property
    def outcome(self) -> Outcome:
        """For a lead of the quantum model."""
        return "quantum" if self.low > 0 else "classical" if self.high < 0 else "tie"

    def __str__(self) -> str:
        return f"{self.value:+.3f} ({self.low:+.3f} to {self.high:+.3f})"
