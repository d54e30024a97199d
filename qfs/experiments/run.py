"""Train one model, test it, and set it beside the baseline."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import confusion_matrix

from qfs.analysis.planning import Consent, approved_together
from qfs.core import registry
from qfs.estimators.base import Estimator
from qfs.evaluation.baselines import rbf_baseline
from qfs.evaluation.scores import Lead, Score, losses, score, score_entries
from qfs.execution import BackendSettings, Executor, Usage, settings_of
from qfs.experiments.config.schema import Config
from qfs.experiments.data import Data, Split

MAX_BASELINE_ROWS = 20_000


@dataclass
class Experiment:
    """``model`` is unfitted, on the first backend. ``split.notes`` says what was assumed."""

    config: Config
    data: Data
    split: Split
    model: Estimator

    @classmethod
    def prepare(cls, config: Config) -> "Experiment":
        data = Data.load(config.data.model_copy(update={"task": config.task}), config.seed)
        model = config.estimator(data.task)
        return cls(config, data, data.split(config.seed), model)

    @property
    def tables(self) -> list[Path]:
        return [path for path in (self.config.data.path, self.config.data.test) if path]

    @property
    def name(self) -> str:
        return self.config.data.path.name if self.config.data.path else self.data.table.source


@dataclass
class FitResult:
    """A model that has been fitted and has predicted the test rows, and what that took."""

    model: Estimator
    predictions: np.ndarray
    usage: Usage
    seconds: float
    shots: int | None  # for each circuit


def fit_and_test(
    fits: Sequence[tuple[Estimator, Executor, Split]], consent: Consent
) -> Iterator[FitResult]:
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
            model.set_params(backend=executor.settings)  # the open device is not kept
            yield FitResult(model, predictions, replace(model.usage_), seconds, executor.shots)


def baseline_predictions(split: Split, seed: int) -> np.ndarray:
    rows = np.arange(len(split.y_train))
    if len(rows) > MAX_BASELINE_ROWS:
        rows = np.random.default_rng(seed).choice(rows, MAX_BASELINE_ROWS, replace=False)
        split.notes.append(f"The baseline learned from {MAX_BASELINE_ROWS:,} random training rows.")
    baseline = rbf_baseline(split.task).fit(split.X_train[rows], split.y_train[rows])
    return baseline.predict(split.X_test)


def verdict(
    split: Split, predicted: np.ndarray, baseline: np.ndarray, name: str = "The quantum model"
) -> str:
    """Whether the two models differ by more than chance, on the same test rows."""
    own, other = (losses(split.task, split.y_test, each) for each in (predicted, baseline))
    lead = Lead.of(split.task, own, other, units=np.arange(len(own)))
    if lead.outcome == "tie":
        return f"{name} and the baseline differ by no more than chance on these test rows."
    test = f"paired difference {lead.value:+.3f}, 95% interval {lead.interval}"
    if lead.outcome == "classical":
        return f"The baseline does better on these test rows ({test})."
    return (
        f"{name} does better on these test rows ({test}). "
        "The baseline is untuned; qfs advantage holds a fair contest."
    )


@dataclass
class RunResult:
    experiment: Experiment
    fit: FitResult
    baseline_predictions: np.ndarray
    score: Score
    baseline_score: Score

    @property
    def split(self) -> Split:
        return self.experiment.split

    @property
    def backend(self) -> BackendSettings:
        return settings_of(self.fit.model.backend)

    @property
    def notes(self) -> list[str]:
        return [*self.split.notes, *self.fit.model.notes_]

    def confusion(self) -> np.ndarray:
        """A row for each true class and a column for each predicted one."""
        return confusion_matrix(self.split.y_test, self.fit.predictions, labels=self.split.classes)

    def to_dict(self) -> dict[str, Any]:
        split, fit = self.split, self.fit
        return {
            **split.to_dict(),
            **score_entries(split.task, self.score),
            **score_entries(split.task, self.baseline_score, "baseline_"),
            "confusion_matrix": None if split.classes is None else self.confusion().tolist(),
            **model_entries(fit.model),
            "backend": self.backend.label,
            "circuits": fit.usage.circuits,
            "shots": fit.usage.shots,
            "seconds": fit.seconds,
            "seed": self.experiment.config.seed,
            "notes": self.notes,
        }


def run(experiment: Experiment, consent: Consent) -> RunResult:
    split, executor = experiment.split, Executor(experiment.model.backend, ask=consent.ask)
    (fit,) = fit_and_test([(experiment.model, executor, split)], consent)
    baseline = baseline_predictions(split, experiment.config.seed)
    scores = (score(split.task, split.y_test, each) for each in (fit.predictions, baseline))
    return RunResult(experiment, fit, baseline, *scores)


def model_entries(model: Estimator) -> dict[str, Any]:
    """A fitted model under the keys of ``--json``."""
    fit, name = model.summary(), registry.name_of("estimator", type(model))
    return {"model": name, "qubits": fit.n_qubits, "bandwidth": fit.bandwidth}


def describe_model(model: Estimator) -> str:
    fit = model.summary()
    qubits = "1 qubit" if fit.n_qubits == 1 else f"{fit.n_qubits} qubits"
    columns = f"bandwidth {fit.bandwidth:g}" if fit.bandwidth else "columns unchanged"
    return f"{qubits}, {columns}"


def describe_backend(backend: BackendSettings) -> str:
    """
    >>> describe_backend(BackendSettings(shots=2000, noise={"readout": [0.1, 0.1]}))
    'native, 2,000 shots, noisy'
    """
    parts = [backend.label]
    if isinstance(backend.shots, int):
        parts.append(f"{backend.shots:,} shots")
    if backend.noise is not None:
        parts.append(f"noise of {backend.imitated}" if backend.imitated else "noisy")
    if backend.mitigation:
        parts.append("+".join(each.to_config()["type"] for each in backend.mitigation))
    parts += [f"{key}={value}" for key, value in backend.shareable()["options"].items()]
    return ", ".join(parts)
