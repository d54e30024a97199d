"""What a comparison of backends found."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from statistics import mean
from typing import Any

import numpy as np
import pandas as pd

from qfs.core.errors import QfsError
from qfs.core.secrets import redacted, secrets_in
from qfs.estimators.base import Estimator
from qfs.evaluation.scores import Score, score, score_entries, score_value
from qfs.execution import BackendSettings
from qfs.experiments.data import Split
from qfs.experiments.kernel_quality import KernelQuality
from qfs.experiments.run import FitResult, model_entries
from qfs.kernels import Kernel

_MEANS = ("kernel_rmse", "shot_noise_rmse", "alignment", "negative_eigenvalues")
_TOTALS = ("circuits", "shots", "seconds")


@dataclass
class Round:
    """One split, and the unfitted model that every backend gets for it.

    The exact parts are None where the circuits are too large to simulate.
    """

    split: Split
    model: Estimator
    baseline_predictions: np.ndarray
    exact_predictions: np.ndarray | None = None
    exact_kernel: Kernel | None = None
    exact_model: Estimator | None = None


@dataclass
class BackendResult:
    """One backend's part. ``model`` and ``quality`` are those of the first round."""

    backend: BackendSettings
    label: str
    error: str | None = None
    model: Estimator | None = None
    quality: KernelQuality | None = None
    predictions: list[np.ndarray] = field(default_factory=list)
    measures: list[dict[str, Any]] = field(default_factory=list)

    def add(self, fit: FitResult, each: Round) -> None:
        quality = KernelQuality.of(fit.model, each.split, fit.shots, each.exact_kernel)
        if self.model is None:
            self.model, self.quality = fit.model, quality
        self.predictions.append(fit.predictions)
        self.measures.append(
            {
                "kernel_rmse": quality and quality.rmse,
                "shot_noise_rmse": quality and quality.shot_noise_rmse,
                "alignment": quality and quality.alignment,
                "negative_eigenvalues": quality and quality.negative_eigenvalues,
                "circuits": fit.usage.circuits,
                "shots": fit.usage.shots,
                "seconds": fit.seconds,
            }
        )

    @contextmanager
    def failure_recorded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # an SDK may raise anything, and the other backends go on
            cause = (
                str(error) if isinstance(error, QfsError) else f"{type(error).__name__}: {error}"
            )
            self.error = redacted(cause, secrets_in(self.backend.options))

    def summary(self) -> dict[str, Any]:
        """Kernel figures are means over the rounds, and costs are totals."""
        summary: dict[str, Any] = dict.fromkeys(_MEANS + _TOTALS)
        for name in summary if self.error is None else ():
            values = [measures[name] for measures in self.measures]
            if None not in values:
                summary[name] = sum(values) if name in _TOTALS else mean(values)
        return summary


@dataclass(repr=False)
class Results:
    """The figures of a comparison. ``name`` is that of the data, where a config gave it."""

    name: str | None
    rounds: list[Round]
    results: list[BackendResult]
    config: dict[str, Any]

    @property
    def split(self) -> Split:
        return self.rounds[0].split

    @property
    def succeeded(self) -> list[BackendResult]:
        return [result for result in self.results if result.error is None]

    @property
    def model(self) -> Estimator:
        """A fit of the first round: the exact one, if there is one."""
        model = self.rounds[0].exact_model or self.succeeded[0].model
        assert model is not None
        return model

    @property
    def notes(self) -> list[str]:
        return [f"{r.label}: {note}" for r in self.succeeded if r.model for note in r.model.notes_]

    @property
    def exact_predictions(self) -> list[np.ndarray] | None:
        known = [r.exact_predictions for r in self.rounds if r.exact_predictions is not None]
        return known if len(known) == len(self.rounds) else None

    @property
    def baseline_predictions(self) -> list[np.ndarray]:
        return [each.baseline_predictions for each in self.rounds]

    @cached_property
    def scores(self) -> dict[str, Score]:
        """Of each backend that ran, by its label."""
        return {result.label: self._score(result.predictions) for result in self.succeeded}

    @cached_property
    def exact_score(self) -> Score | None:
        return self._score(self.exact_predictions) if self.exact_predictions else None

    @cached_property
    def baseline_score(self) -> Score:
        return self._score(self.baseline_predictions)

    def _score(self, predictions: list[np.ndarray]) -> Score:
        """Over the test rows of all rounds."""
        splits = [each.split for each in self.rounds]
        distinct = np.unique(np.concatenate([split.test_lines for split in splits]))
        truth = np.concatenate([split.y_test for split in splits])
        return score(self.split.task, truth, np.concatenate(predictions), len(distinct))

    def _agreement(self, result: BackendResult) -> float | None:
        if self.exact_predictions is None or result.error is not None:
            return None
        exact, own = np.concatenate(self.exact_predictions), np.concatenate(result.predictions)
        return score_value(self.split.task, exact, own)

    def entries(self) -> list[dict[str, Any]]:
        """The figures of each backend. Those that it lacks are None."""
        return [
            {
                "backend": result.backend.label,
                "label": result.label,
                "status": "ok" if result.error is None else "failed",
                **score_entries(self.split.task, self.scores.get(result.label)),
                "agreement": self._agreement(result),
                **result.summary(),
                "error": result.error,
            }
            for result in self.results
        ]

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.split.to_dict(),
            **model_entries(self.model),
            "seed": self.config["seed"],
            "repeats": len(self.rounds),
            **score_entries(self.split.task, self.exact_score, "exact_"),
            **score_entries(self.split.task, self.baseline_score, "baseline_"),
            "results": self.entries(),
            "notes": [*self.split.notes, *self.notes],
        }

    def to_frame(self) -> pd.DataFrame:
        """A row for each backend, indexed by its label."""
        frame = pd.DataFrame(self.entries()).set_index("label")
        ends = np.array([interval or [None, None] for interval in frame.pop("interval")], float)
        frame = frame.drop(columns="r2" if self.split.task == "classification" else "accuracy")
        frame.insert(3, "low", ends[:, 0])
        frame.insert(4, "high", ends[:, 1])
        return frame

    def __repr__(self) -> str:
        return self.to_frame().drop(columns="backend").dropna(axis=1, how="all").to_string()

    def gram_matrices(self) -> dict[str, Any]:
        """The first round's training matrices as measured, with ``exact`` and the targets ``y``."""
        if (rows := self.model.summary().gram_rows) is None:
            return {}
        models = {"exact": self.rounds[0].exact_model, **{r.label: r.model for r in self.succeeded}}
        grams = {name: model.summary().gram for name, model in models.items() if model}
        y = np.array(self.split.y_train[rows].tolist())  # no Python objects
        return {"y": y, **{name: gram.values for name, gram in grams.items() if gram is not None}}
