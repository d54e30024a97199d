"""What a comparison of backends found, and the forms in which it is handed over."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score

from qfs.core.errors import QfsError
from qfs.core.secrets import redacted, secrets_in
from qfs.estimators.base import Estimator
from qfs.execution import BackendSettings
from qfs.experiments.data import Split
from qfs.experiments.files import staged_folder
from qfs.experiments.kernel_quality import KernelQuality
from qfs.experiments.predict import write_test_predictions
from qfs.experiments.run import Trial, describe_model, describe_split
from qfs.experiments.scoring import Score, score, score_entries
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

    def add(self, trial: Trial, each: Round) -> None:
        quality = KernelQuality.of(trial.model, each.split, trial.shots, each.exact_kernel)
        if self.model is None:
            self.model, self.quality = trial.model, quality
        self.predictions.append(trial.predictions)
        self.measures.append(
            {
                "kernel_rmse": quality and quality.rmse,
                "shot_noise_rmse": quality and quality.shot_noise_rmse,
                "alignment": quality and quality.alignment,
                "negative_eigenvalues": quality and quality.negative_eigenvalues,
                "circuits": trial.usage.circuits,
                "shots": trial.usage.shots,
                "seconds": trial.seconds,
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
class Comparison:
    """The result of :func:`qfs.compare`. ``name`` is that of the data, where a config gave it."""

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

    def score(self, predictions: list[np.ndarray]) -> Score:
        """Over the test rows of all rounds."""
        splits = [each.split for each in self.rounds]
        distinct = np.unique(np.concatenate([split.test_lines for split in splits]))
        truth = np.concatenate([split.y_test for split in splits])
        return score(self.split.task, truth, np.concatenate(predictions), len(distinct))

    def _agreement(self, predictions: list[np.ndarray]) -> float | None:
        if self.exact_predictions is None:
            return None
        exact, own = np.concatenate(self.exact_predictions), np.concatenate(predictions)
        if self.split.task == "regression":
            return float(r2_score(exact, own))
        return float(np.mean(exact == own))

    def entries(self) -> list[dict[str, Any]]:
        """The figures of each backend. Those that it lacks are None."""
        return [
            {
                "backend": result.backend.label,
                "label": result.label,
                "status": "ok" if (ran := result.error is None) else "failed",
                **score_entries(self.split.task, self.score(result.predictions) if ran else None),
                "agreement": self._agreement(result.predictions) if ran else None,
                **result.summary(),
                "error": result.error,
            }
            for result in self.results
        ]

    def to_dict(self) -> dict[str, Any]:
        task, exact = self.split.task, self.exact_predictions
        return {
            **describe_split(self.split),
            **describe_model(self.model),
            "seed": self.config["seed"],
            "repeats": len(self.rounds),
            **score_entries(task, self.score(exact) if exact else None, "exact_"),
            **score_entries(task, self.score(self.baseline_predictions), "baseline_"),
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

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the report, JSON, predictions and Gram matrices. Returns the report's path."""
        with staged_folder(Path(folder)) as staging:
            self.write(staging)
        return Path(folder, "report.html")

    def write(self, folder: Path) -> None:
        from qfs.experiments.report.for_compare import comparison_report  # loads matplotlib

        (folder / "results.json").write_text(json.dumps(self.to_dict(), indent=2) + "\n")
        columns = {result.label: result.predictions for result in self.succeeded}
        columns |= {"exact": self.exact_predictions or [], "baseline": self.baseline_predictions}
        write_test_predictions(
            folder / "predictions.csv",
            [each.split for each in self.rounds],
            {name: np.concatenate(parts) for name, parts in columns.items() if parts},
        )
        np.savez(folder / "gram_matrices.npz", **self.gram_matrices())
        (folder / "report.html").write_text(comparison_report(self), encoding="utf-8")

    def gram_matrices(self) -> dict[str, Any]:
        """The first round's training matrices as measured, with ``exact`` and the targets ``y``."""
        if not hasattr(self.model, "gram_rows_"):
            return {}
        models = {"exact": self.rounds[0].exact_model, **{r.label: r.model for r in self.succeeded}}
        y = np.array(self.split.y_train[self.model.gram_rows_].tolist())  # no Python objects
        return {"y": y, **{name: model.gram_.values for name, model in models.items() if model}}
