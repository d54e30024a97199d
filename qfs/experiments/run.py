"""Train one model, test it, and set it beside the baseline."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import confusion_matrix

from qfs.analysis.planning import Consent, approved_together
from qfs.core import registry
from qfs.core.errors import InputError, QfsWarning
from qfs.core.isolation import ignoring
from qfs.estimators.base import Estimator
from qfs.estimators.baseline import baseline_for
from qfs.evaluation.judge import Judge, Performance
from qfs.evaluation.scoring import Answers, Scoring
from qfs.execution import BackendSettings, Executor, Usage, settings_of
from qfs.experiments.config.schema import Config
from qfs.experiments.data import Data, Split

QUANTUM_MODEL, BASELINE = "The quantum model", "The baseline"


@dataclass
class Experiment:
    """``model`` is unfitted, on the first backend. ``split.notes`` says what was assumed."""

    config: Config
    data: Data
    split: Split
    model: Estimator
    scoring: Scoring

    @classmethod
    def prepare(cls, config: Config) -> "Experiment":
        data = Data.load(config.data.model_copy(update={"task": config.task}), config.seed)
        model = config.estimator(data.task)
        split = data.split(config.seed)
        scoring = Scoring.of(config.stated_scoring, data.task, split.y_train)
        return cls(config, data, split, model, scoring)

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
    answers: Answers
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
        rows = split.X_train, split.y_train, split.X_test
        workloads.append(model.workload(*rows, groups=split.groups_train))
        setup_seconds.append(time.perf_counter() - started)
    with approved_together(workloads, consent):
        for (_, executor, split), workload, setup in zip(
            fits, workloads, setup_seconds, strict=True
        ):
            started, model = time.perf_counter() - setup, workload.model
            workload.run()
            model.name_columns(split.known_names)
            answers, seconds = model.answers(split.X_test), time.perf_counter() - started
            model.set_params(backend=executor.settings)  # the open device is not kept
            yield FitResult(model, answers, replace(model.usage_), seconds, executor.shots)


@dataclass
class BaselineResult:
    answers: Answers
    notes: list[str]

    @classmethod
    def of(cls, model: Estimator, split: Split) -> "BaselineResult":
        """An RBF SVM that is searched for as ``model`` is."""
        with ignoring(QfsWarning):  # they would seem to be about the quantum model
            baseline = baseline_for(model, split.task)
            baseline.fit(split.X_train, split.y_train, groups=split.groups_train)
            notes = [f"Baseline: {note}" for note in baseline.notes_]
            # What it would say of the test rows, the quantum model says too.
            return cls(baseline.answers(split.X_test), notes)


@dataclass
class RunResult:
    experiment: Experiment
    fit: FitResult
    judge: Judge
    quantum: Performance
    baseline: Performance
    baseline_notes: list[str]

    @property
    def split(self) -> Split:
        return self.experiment.split

    @property
    def backend(self) -> BackendSettings:
        return settings_of(self.fit.model.backend)

    @property
    def notes(self) -> list[str]:
        given = [*self.split.notes, *self.judge.notes, *self.fit.model.notes_, *self.baseline_notes]
        return [*given, *self.flaws]

    @property
    def flaws(self) -> list[str]:
        return [*self.quantum.notes(QUANTUM_MODEL), *self.baseline.notes(BASELINE)]

    @property
    def verdict(self) -> str:
        outcome = self.judge.verdict(self.quantum, self.baseline, QUANTUM_MODEL)
        return " ".join([*self.flaws, outcome])

    def confusion(self) -> np.ndarray:
        """A row for each true class and a column for each predicted one."""
        classes = pd.Index(self.split.labels)
        cells = [classes.get_indexer(y) for y in (self.split.y_test, self.fit.answers.predicted)]
        return confusion_matrix(*cells, labels=range(len(classes)))

    def to_dict(self) -> dict[str, Any]:
        split, fit = self.split, self.fit
        return {
            **split.to_dict(),
            **self.judge.to_dict(),
            **self.judge.entries(self.quantum),
            **self.judge.entries(self.baseline, "baseline_"),
            **self.judge.lead_entries(self.quantum, self.baseline),
            "confusion_matrix": None if split.classes is None else self.confusion().tolist(),
            **model_entries(fit.model),
            "backend": self.backend.backend_name,
            "circuits": fit.usage.circuits,
            "shots": fit.usage.shots,
            "seconds": fit.seconds,
            "seed": self.experiment.config.seed,
            "notes": self.notes,
        }


def run(experiment: Experiment, consent: Consent) -> RunResult:
    split, executor = experiment.split, Executor(experiment.model.backend, ask=consent.ask)
    (fit,) = fit_and_test([(experiment.model, executor, split)], consent)
    baseline, judge = BaselineResult.of(experiment.model, split), split.judge(experiment.scoring)
    own, other = judge.performance(fit.answers), judge.performance(baseline.answers)
    return RunResult(experiment, fit, judge, own, other, baseline.notes)


def model_entries(model: Estimator) -> dict[str, Any]:
    """A fitted model under the keys of ``--json``."""
    fit, name = model.summary(), type(model).__name__
    with suppress(InputError):  # a model that only Python can name
        name = registry.name_of("estimator", type(model))
    chosen = {"bandwidth": fit.bandwidth, "C": fit.C, "alpha": fit.alpha}
    counts = {"landmarks": fit.n_landmarks, "bit_flips": fit.bit_flips}
    return {"model": name, "qubits": fit.n_qubits, **chosen, **counts}


def describe_model(*fits: dict[str, Any]) -> str:
    """From the entries of one fit, or of each repeat's.

    >>> describe_model({"qubits": 1, "bandwidth": 0.5}, {"qubits": 1, "bandwidth": None})
    '1 qubit, bandwidth 0.5 / none'
    """
    parts = []
    for key in ("qubits", "bandwidth", "C", "alpha", "landmarks", "bit_flips"):
        values = ["none" if fit.get(key) is None else f"{fit[key]:,g}" for fit in fits]
        shown = values[0] if len(set(values)) == 1 else " / ".join(values)
        if shown == "none":
            parts += ["columns unchanged"] if key == "bandwidth" else []
        elif key in ("qubits", "landmarks"):
            parts.append(f"{shown} {key[:-1] if shown == '1' else key}")
        else:
            parts.append(f"{key} {shown}")
    return ", ".join(parts)
