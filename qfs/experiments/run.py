"""Train one model, test it, and set it beside the baseline."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import confusion_matrix

from qfs.analysis.planning import Consent, approved_together
from qfs.core import registry
from qfs.estimators.base import Estimator
from qfs.execution import BackendSettings, Executor, Usage, settings_of
from qfs.experiments.data import Split
from qfs.experiments.experiment import Experiment
from qfs.experiments.scoring import Score, baseline_predictions, score, score_entries


@dataclass
class Trial:
    """A model that has been fitted and has predicted the test rows, and what that took."""

    model: Estimator
    predictions: np.ndarray
    usage: Usage
    seconds: float
    shots: int | None  # for each circuit


def trials(fits: Sequence[tuple[Estimator, Executor, Split]], consent: Consent) -> Iterator[Trial]:
    """Fit a clone of each model on its executor, and test it. All are planned before any runs."""
    workloads, setup_seconds = [], []
    for model, executor, split in fits:
        started, model = time.perf_counter(), clone(model).set_params(backend=executor)
        workloads.append(model.workload(split.X_train, split.y_train, split.X_test))
        setup_seconds.append(time.perf_counter() - started)
    with approved_together(workloads, consent):
        for (_, executor, split), workload, setup in zip(
            fits, workloads, setup_seconds, strict=True
        ):
            started, model = time.perf_counter() - setup, workload.model
            workload.run()
            predictions, seconds = model.predict(split.X_test), time.perf_counter() - started
            model.set_params(backend=executor.settings)  # the open device goes with the trials
            yield Trial(model, predictions, replace(model.usage_), seconds, executor.shots)


@dataclass
class Run:
    experiment: Experiment
    trial: Trial
    baseline_predictions: np.ndarray
    score: Score
    baseline_score: Score

    @property
    def split(self) -> Split:
        return self.experiment.split

    @property
    def backend(self) -> BackendSettings:
        return settings_of(self.trial.model.backend)

    def confusion(self) -> np.ndarray:
        """A row for each true class and a column for each predicted one."""
        split = self.split
        return confusion_matrix(split.y_test, self.trial.predictions, labels=split.classes)

    def to_dict(self) -> dict[str, Any]:
        split, trial = self.split, self.trial
        return {
            **describe_split(split),
            **score_entries(split.task, self.score),
            **score_entries(split.task, self.baseline_score, "baseline_"),
            "confusion_matrix": None if split.classes is None else self.confusion().tolist(),
            **describe_model(trial.model),
            "backend": self.backend.label,
            "circuits": trial.usage.circuits,
            "shots": trial.usage.shots,
            "seconds": trial.seconds,
            "seed": self.experiment.config.seed,
            "notes": [*split.notes, *trial.model.notes_],
        }


def run(experiment: Experiment, consent: Consent) -> Run:
    split, executor = experiment.split, Executor(experiment.model.backend, ask=consent.ask)
    (trial,) = trials([(experiment.model, executor, split)], consent)
    baseline = baseline_predictions(split, experiment.config.seed)
    scores = (score(split.task, split.y_test, each) for each in (trial.predictions, baseline))
    return Run(experiment, trial, baseline, *scores)


def describe_split(split: Split) -> dict[str, Any]:
    return {
        "task": split.task,
        "target": split.encoding and split.encoding.target,
        "rows": split.n_rows,
        "train_rows": len(split.y_train),
        "test_rows": len(split.y_test),
        "features": split.n_features,
        "classes": split.classes,
    }


def describe_model(model: Estimator) -> dict[str, Any]:
    return {
        "model": registry.name_of("estimator", type(model)),
        "qubits": getattr(model, "n_qubits_", None),
        "bandwidth": getattr(model, "bandwidth_", None),
    }


def describe_backend(backend: BackendSettings) -> str:
    """
    >>> describe_backend(BackendSettings(shots=2000, noise={"readout": [0.1, 0.1]}))
    'native, 2,000 shots, noisy'
    """
    parts = [backend.label]
    if isinstance(backend.shots, int):
        parts.append(f"{backend.shots:,} shots")
    if backend.noise is not None:
        parts.append(f"noise of {backend.noise}" if isinstance(backend.noise, str) else "noisy")
    if backend.mitigation:
        parts.append("+".join(each.to_config()["type"] for each in backend.mitigation))
    parts += [f"{key}={value}" for key, value in backend.shareable()["options"].items()]
    return ", ".join(parts)
