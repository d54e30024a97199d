"""Train one model, test it, and set it beside the baseline."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sklearn.base import clone

from qfs.analysis.planning import Consent, approved_together
from qfs.core import registry
from qfs.core.errors import InputError, QfsWarning
from qfs.core.isolation import ignoring
from qfs.estimators.base import Estimator
from qfs.estimators.baseline import baseline_for
from qfs.evaluation.scoring import Answers, Scoring
from qfs.execution import Executor, Usage
from qfs.experiments.anomalies import load_data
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
        data = load_data(config)
        model = config.estimator(data.task)
        split = data.split(config.seed)
        return cls(config, data, split, model, split.scoring(config.stated_scoring))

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
