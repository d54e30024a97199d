"""What a study keeps of its work: small records that hold no fitted model and no training rows.

A cell is one choice from the grid, a round is one repeat of a cell, and a run is one round on one
backend.
"""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from qfs.backends import Device
from qfs.estimators.base import Estimator
from qfs.evaluation.scoring import Answers, Scoring
from qfs.execution import BackendSettings
from qfs.experiments.data import Split
from qfs.experiments.kernel_quality import KernelQuality

# The keys of ``Run.measures``. Over repeats the first are averaged, and the second added.
KERNEL_FIGURES = ("kernel_rmse", "shot_noise_rmse", "alignment", "negative_eigenvalues")
COSTS = ("circuits", "shots", "qpu_seconds", "usd", "seconds")


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The test rows of a split without their features, and what is said of the split."""

    y: np.ndarray
    units: np.ndarray
    lines: np.ndarray
    guess: Answers
    facts: dict[str, Any]
    description: str
    notes: list[str]

    @classmethod
    def of(cls, split: Split) -> Self:
        rows = split.y_test, split.test_units, split.test_lines
        return cls(*rows, split.guess(), split.to_dict(), str(split), list(split.notes))


@dataclass(frozen=True, eq=False)
class Round:
    """What all backends are set beside. ``exact`` is None beyond the reach of simulation."""

    rows: HeldOut
    baseline: Answers
    exact: Answers | None = None
    baseline_notes: list[str] = field(default_factory=list)
    exact_notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Run:
    """It has ``answers``, or else an ``error``. ``chosen`` is from ``model_entries``."""

    answers: Answers | None = None
    error: str | None = None
    chosen: dict[str, Any] = field(default_factory=dict)
    measures: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    device: Device | None = None


@dataclass(frozen=True, eq=False)
class Cell:
    """``settings`` has the grid's values as given. ``backends`` and ``runs`` go by label.

    There is a round, and a run of each backend, for each repeat, whose seeds count from ``seed``.
    A round that failed is None, and its runs say why. ``scoring`` is None if no round began.
    """

    settings: dict[str, Any]
    seed: int
    scoring: Scoring | None
    rounds: list[Round | None]
    backends: dict[str, BackendSettings]
    runs: dict[str, list[Run]]


@dataclass(frozen=True, eq=False)
class Details:
    """The first round at length, which only a study of one cell keeps, for its pictures.

    ``model`` is the exact fit, or else any backend's. ``qualities`` go by label, and ``grams`` is
    what ``gram_matrices`` returns.
    """

    split: Split
    model: Estimator | None
    qualities: dict[str, KernelQuality]
    grams: dict[str, np.ndarray]
