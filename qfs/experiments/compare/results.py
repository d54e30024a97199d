"""What a comparison of backends found."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import mean
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from qfs.core.errors import QfsError
from qfs.core.secrets import redacted, secrets_in
from qfs.estimators.base import Estimator
from qfs.evaluation.judge import Judge, Performance
from qfs.evaluation.scoring import Answers, Scoring
from qfs.execution import BackendSettings
from qfs.experiments.data import Split
from qfs.experiments.kernel_quality import KernelQuality
from qfs.experiments.run import BASELINE, BaselineResult, FitResult, model_entries
from qfs.kernels import Kernel

EXACT_NAME = "Exact simulation"
_MEANS = ("kernel_rmse", "shot_noise_rmse", "alignment", "negative_eigenvalues")
_TOTALS = ("circuits", "shots", "seconds")


@dataclass
class Round:
    """One split, and the unfitted model that every backend gets for it.

    The exact parts are None where the circuits are too large to simulate.
    """

    split: Split
    model: Estimator
    baseline: BaselineResult
    exact_answers: Answers | None = None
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
    answers: list[Answers] = field(default_factory=list)
    chosen: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    measures: list[dict[str, Any]] = field(default_factory=list)

    def add(self, fit: FitResult, each: Round) -> None:
        quality = KernelQuality.of(fit.model, each.split, fit.shots, each.exact_kernel)
        if self.model is None:
            self.model, self.quality = fit.model, quality
        self.answers.append(fit.answers)
        self.chosen.append(model_entries(fit.model))
        self.notes += fit.model.notes_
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
    scoring: Scoring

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
    def chosen(self) -> list[dict[str, Any]]:
        """The settings of each round, which all backends share."""
        return self.succeeded[0].chosen

    @property
    def notes(self) -> list[str]:
        """Each once. What the models said is under a backend's label, unless all said it."""
        said = {result.label: result.notes for result in self.succeeded}
        if (exact := self.rounds[0].exact_model) is not None:
            said[EXACT_NAME] = exact.notes_
        notes = [
            note if all(note in others for others in said.values()) else f"{label}: {note}"
            for label, own in said.items()
            for note in own
        ]
        return list(dict.fromkeys([*self.judge.notes, *notes, *self.baseline_notes, *self.flaws]))

    @property
    def baseline_notes(self) -> list[str]:
        return [note for each in self.rounds for note in each.baseline.notes]

    @property
    def flaws(self) -> list[str]:
        """Which models can win nothing, and why."""
        models = {f"The model on {label}": found for label, found in self.performances.items()}
        if self.exact is not None and all(each.flaw != self.exact.flaw for each in models.values()):
            models["The exact simulation"] = self.exact
        models[BASELINE] = self.baseline
        return [note for name, found in models.items() for note in found.notes(name)]

    @property
    def exact_answers(self) -> list[Answers] | None:
        known = [r.exact_answers for r in self.rounds if r.exact_answers is not None]
        return known if len(known) == len(self.rounds) else None

    @cached_property
    def judge(self) -> Judge:
        """Of the test rows of all rounds."""
        judges = [each.split.judge(self.scoring) for each in self.rounds]
        y, units = (np.concatenate([vars(j)[name] for j in judges]) for name in ("y", "units"))
        lines = np.concatenate([each.split.test_lines for each in self.rounds])
        guess = self._pooled([judge.guess for judge in judges])
        return Judge(self.scoring, y, units, guess, len(np.unique(lines)))

    def _pooled(self, parts: list[Answers]) -> Answers:
        """Each fit's decision values have a scale of their own, so their ranks are pooled."""
        if len(parts) > 1 and self.scoring.is_named:
            parts = [
                replace(part, decision=(rankdata(values) - 0.5) / len(values))
                if (values := part.decision) is not None and values.ndim == 1
                else part
                for part in parts
            ]
        return Answers.joined(parts)

    def _judged(self, parts: list[Answers]) -> Performance:
        return self.judge.performance(self._pooled(parts))

    @cached_property
    def performances(self) -> dict[str, Performance]:
        """Of each backend that ran, by its label."""
        return {result.label: self._judged(result.answers) for result in self.succeeded}

    @cached_property
    def exact(self) -> Performance | None:
        return self._judged(self.exact_answers) if self.exact_answers else None

    @cached_property
    def baseline(self) -> Performance:
        return self._judged([each.baseline.answers for each in self.rounds])

    @property
    def contender(self) -> tuple[str, Performance]:
        """What stands for the quantum model: the exact one, or else the first backend's."""
        if self.exact is not None:
            return "The exact simulation", self.exact
        label, found = next(iter(self.performances.items()))
        return f"The model on {label}", found

    @property
    def verdict(self) -> str:
        name, found = self.contender
        return " ".join([*self.flaws, self.judge.verdict(found, self.baseline, name)])

    def _agreement(self, found: Performance | None) -> float | None:
        if self.exact is None or found is None:
            return None
        return Scoring.of(None, self.split.task)(self.exact.answers.predicted, found.answers)

    def entries(self) -> list[dict[str, Any]]:
        """The figures of each backend. Those that it lacks are None."""
        return [
            {
                "backend": result.backend.label,
                "label": result.label,
                "status": "ok" if result.error is None else "failed",
                **self.judge.entries(found := self.performances.get(result.label)),
                **self.judge.lead_entries(found, self.baseline),
                "agreement": self._agreement(found),
                **result.summary(),
                "error": result.error,
            }
            for result in self.results
        ]

    def to_dict(self) -> dict[str, Any]:
        first, *later = self.chosen
        shared = {k: v if all(each[k] == v for each in later) else None for k, v in first.items()}
        contender = self.contender[1]
        return {
            **self.split.to_dict(),
            **shared,
            "bandwidths": [each["bandwidth"] for each in self.chosen],
            "chosen": self.chosen,
            "seed": self.config["seed"],
            "repeats": len(self.rounds),
            **self.judge.to_dict(),
            **self.judge.entries(self.exact, "exact_"),
            **self.judge.entries(self.baseline, "baseline_"),
            "balanced_accuracy": contender.balanced_accuracy,
            **self.judge.lead_entries(contender, self.baseline),
            "results": self.entries(),
            "notes": [*self.split.notes, *self.notes],
        }

    def to_frame(self) -> pd.DataFrame:
        """A row for each backend, indexed by its label. ``low`` and ``high`` bound ``score``."""
        frame = pd.DataFrame(self.entries()).set_index("label")
        ends = np.array([interval or [None, None] for interval in frame.pop("interval")], float)
        has_classes = self.split.task == "classification"
        unused = ["r2"] if has_classes else ["accuracy", "balanced_accuracy"]
        frame = frame.drop(columns=[*unused, "lead_interval"])
        after = frame.columns.tolist().index("score") + 1
        frame.insert(after, "low", ends[:, 0])
        frame.insert(after + 1, "high", ends[:, 1])
        return frame

    def __repr__(self) -> str:
        frame = self.to_frame().drop(columns=["backend", "flaw"]).dropna(axis=1, how="all")
        judge, yardsticks = self.judge, {"baseline": self.baseline}
        yardsticks[judge.guess_name.lower()] = judge.constant
        scores = ", ".join(f"{name} {found.score.value:.3f}" for name, found in yardsticks.items())
        return "\n".join([frame.to_string(), f"{self.scoring.title}: {scores}", *self.flaws])

    def gram_matrices(self) -> dict[str, Any]:
        """The first round's training matrices as measured, with ``exact`` and the targets ``y``."""
        if (rows := self.model.summary().gram_rows) is None:
            return {}
        models = {"exact": self.rounds[0].exact_model, **{r.label: r.model for r in self.succeeded}}
        grams = {name: model.summary().gram for name, model in models.items() if model}
        y = np.array(self.split.y_train[rows].tolist())  # no Python objects
        return {"y": y, **{name: gram.values for name, gram in grams.items() if gram is not None}}
