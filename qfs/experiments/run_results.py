"""What one run found, with labels or without, and the function that makes the run."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.metrics import confusion_matrix

from qfs.analysis.planning import Consent
from qfs.core.isolation import ignoring
from qfs.estimators.features.models import FeatureModel
from qfs.evaluation.baselines import BASELINE_NAME
from qfs.evaluation.judge import Judge, Performance
from qfs.evaluation.scores import json_number
from qfs.execution import BackendSettings, Executor, settings_of
from qfs.experiments.data import Split
from qfs.experiments.run import (
    BASELINE,
    QUANTUM_MODEL,
    BaselineResult,
    Experiment,
    FitResult,
    fit_and_test,
    model_entries,
)

CONTROLS = {"ideal": "ideal features", "raw": "raw columns"}
MOST_NAMED_LINES = 10


@dataclass
class RunResult(ABC):
    """What the quantum model and the baseline said of the test rows."""

    experiment: Experiment
    fit: FitResult
    classical: BaselineResult

    @property
    def split(self) -> Split:
        return self.experiment.split

    @property
    def backend(self) -> BackendSettings:
        return settings_of(self.fit.model.backend)

    @property
    def names(self) -> tuple[str, str]:
        """Of the model and the baseline."""
        baseline = "Classical one-class RBF SVM" if self.split.is_one_class else BASELINE_NAME
        return type(self.fit.model).__name__, baseline

    @property
    def notes(self) -> list[str]:
        return [*self.split.notes, *self.fit.model.notes_, *self.classical.notes]

    @property
    def flaws(self) -> list[str]:
        return []

    @property
    @abstractmethod
    def verdict(self) -> str: ...

    @abstractmethod
    def table(self, digits: int = 3) -> list[list[str]]:
        """A header, and a row for each model."""

    @abstractmethod
    def _entries(self) -> dict[str, Any]: ...

    def to_dict(self) -> dict[str, Any]:
        fit = self.fit
        return {
            **self.split.to_dict(),
            **self._entries(),
            **model_entries(fit.model),
            "backend": self.backend.backend_name,
            "circuits": fit.usage.circuits,
            "shots": fit.usage.shots,
            "seconds": fit.seconds,
            "seed": self.experiment.config.seed,
            "notes": self.notes,
        }


@dataclass
class ScoredRun(RunResult):
    """``controls`` are those of a classical model on quantum features, by their keys."""

    judge: Judge
    quantum: Performance
    baseline: Performance
    controls: dict[str, Performance]

    @property
    def notes(self) -> list[str]:
        return [*super().notes, *self.judge.notes, *self.flaws]

    @property
    def flaws(self) -> list[str]:
        return [*self.quantum.notes(QUANTUM_MODEL), *self.baseline.notes(BASELINE)]

    @property
    def verdict(self) -> str:
        sentences = [*self.flaws, self.judge.verdict(self.quantum, self.baseline, QUANTUM_MODEL)]
        for key, control in self.controls.items():
            if not np.array_equal(control.answers.predicted, self.quantum.answers.predicted):
                lead = self.judge.lead(self.quantum.answers, control.answers)
                sentences.append(f"Measured features minus {CONTROLS[key]}: {lead}.")
        return " ".join(sentences)

    @property
    def performances(self) -> dict[str, Performance]:
        (own, baseline), controls = self.names, {}
        if isinstance(model := self.fit.model, FeatureModel):
            kind = f"{model.classical.capitalize()} model on"
            own = f"{kind} measured features"
            controls = {f"{kind} {CONTROLS[key]}": each for key, each in self.controls.items()}
        guess = "No anomaly found" if self.split.is_one_class else self.judge.guess_name
        return {own: self.quantum, **controls, baseline: self.baseline, guess: self.judge.constant}

    def table(self, digits: int = 3) -> list[list[str]]:
        rows = ([k, *self.judge.cells(found, digits)] for k, found in self.performances.items())
        return [["Model", *self.judge.titles], *rows]

    def confusion(self) -> np.ndarray:
        """A row for each true class and a column for each predicted one."""
        classes = pd.Index(self.split.labels)
        cells = [classes.get_indexer(y) for y in (self.split.y_test, self.fit.answers.predicted)]
        return confusion_matrix(*cells, labels=range(len(classes)))

    def _entries(self) -> dict[str, Any]:
        judge = self.judge
        controls = {
            key: judge.entries(control) | judge.lead_entries(self.quantum, control)
            for key, control in self.controls.items()
        }
        return {
            **judge.to_dict(),
            **judge.entries(self.quantum),
            **judge.entries(self.baseline, "baseline_"),
            **judge.lead_entries(self.quantum, self.baseline),
            **({"controls": controls} if controls else {}),
            "confusion_matrix": None if self.split.classes is None else self.confusion().tolist(),
        }


class UnlabeledRun(RunResult):
    """Two one-class models on rows without labels: what they flag, and how far they agree."""

    @property
    def decisions(self) -> list[np.ndarray]:
        return [np.asarray(each.answers.decision) for each in (self.fit, self.classical)]

    @property
    def agreement(self) -> float:
        """Spearman's correlation of their scores. It has no value if either is constant."""
        with ignoring(RuntimeWarning):
            return float(spearmanr(*self.decisions).statistic)

    def _most_unusual(self, decision: np.ndarray) -> list[int]:
        order = np.argsort(decision, kind="stable")[:MOST_NAMED_LINES]
        return self.split.test_lines[order[decision[order] < 0]].tolist()

    @property
    def verdict(self) -> str:
        verdict = "Without labels, neither model can be scored."
        if np.isnan(found := self.agreement):
            return verdict
        return f"{verdict} Their rankings of the test rows have a correlation of {found:.3f}."

    def table(self, digits: int = 3) -> list[list[str]]:
        rows = (
            [name, f"{(own < 0).mean():.1%}", ", ".join(map(str, self._most_unusual(own)))]
            for name, own in zip(self.names, self.decisions, strict=True)
        )
        return [["Model", "Test rows flagged", "Lines of the most unusual"], *rows]

    def _entries(self) -> dict[str, Any]:
        own, other = self.decisions
        return {
            "outlier_share": float((own < 0).mean()),
            "baseline_outlier_share": float((other < 0).mean()),
            "rank_correlation": json_number(self.agreement),
            "most_unusual_lines": self._most_unusual(own),
        }


def run(experiment: Experiment, consent: Consent) -> RunResult:
    split, executor = experiment.split, Executor(experiment.model.backend, ask=consent.ask)
    (fit,) = fit_and_test([(experiment.model, executor, split)], consent)
    baseline = BaselineResult.of(experiment.model, split)
    if not split.has_target:
        return UnlabeledRun(experiment, fit, baseline)
    judge, controls = split.judge(experiment.scoring), {}
    if isinstance(fit.model, FeatureModel):
        found = fit.model.controls(split.X_train, split.y_train, split.X_test, split.groups_train)
        controls = {key: judge.performance(found[key]) for key in CONTROLS if key in found}
    own, other = judge.performance(fit.answers), judge.performance(baseline.answers)
    return ScoredRun(experiment, fit, baseline, judge, own, other, controls)
