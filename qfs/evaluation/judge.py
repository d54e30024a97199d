"""How every command judges a model on held-out rows, and who wins."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from qfs.evaluation.intervals import Jackknife, mean_gain_interval, proportion_interval
from qfs.evaluation.scores import Lead, Outcome, Score, json_number
from qfs.evaluation.scoring import Answers, Scoring

MOST_NAMED_CLASSES = 5


@dataclass(frozen=True, eq=False)
class Performance:
    """A model on the test rows.

    ``plain`` is its accuracy or R². ``flaw`` ends a sentence that says why it can win nothing.
    """

    answers: Answers
    score: Score
    plain: float
    balanced_accuracy: float | None
    flaw: str | None = None

    def notes(self, name: str) -> list[str]:
        return [] if self.flaw is None else [f"{name} {self.flaw}."]


def winner(lead: Lead, quantum_flaw: str | None, classical_flaw: str | None) -> Outcome:
    """The side with a clear lead, unless its model learned nothing or misses a class."""
    flaws = {"quantum": quantum_flaw, "classical": classical_flaw, "tie": None}
    return "tie" if flaws[lead.outcome] else lead.outcome


@dataclass(frozen=True, eq=False)
class Judge:
    """Held-out rows: their targets, their independent units, and the constant guess for them.

    Where repeats test a row again, ``n_distinct`` keeps it from counting as new evidence.
    """

    scoring: Scoring
    y: np.ndarray
    units: np.ndarray
    guess: Answers
    n_distinct: int | None = None
    _known: dict[Answers, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def _jackknife(self) -> Jackknife:
        return Jackknife(self.scoring, self.y, pd.factorize(self.units)[0])

    def _replicates(self, answers: Answers) -> np.ndarray:
        if answers not in self._known:
            self._known[answers] = self._jackknife.replicates(answers)
        return self._known[answers]

    @property
    def _has_classes(self) -> bool:
        return self.scoring.task == "classification"

    @cached_property
    def _plain(self) -> "Judge":
        return replace(self, scoring=Scoring.of(None, self.scoring.task))

    @cached_property
    def _second(self) -> "Judge":
        """Where else than in accuracy or R² a model may show that it learned something."""
        if self._has_classes and self.scoring.name != "balanced_accuracy":
            return replace(self, scoring=Scoring.of("balanced_accuracy", "classification"))
        return self

    def score(self, answers: Answers) -> Score:
        value, jackknife = self.scoring(self.y, answers), self._jackknife
        if self.scoring.is_default and self._has_classes:
            right = self.y == answers.predicted
            ends = proportion_interval(right, jackknife.units, self.n_distinct or len(right))
        else:
            ends = jackknife.interval(self._replicates(answers))
        return Score.within(value, *ends)

    def lead(self, own: Answers, other: Answers) -> Lead:
        value = self.scoring(self.y, own) - self.scoring(self.y, other)
        if self.scoring.is_default:
            gains = self._losses(other) - self._losses(own)
            ends = mean_gain_interval(gains, self._jackknife.units, self._has_classes)
        else:
            ends = self._jackknife.difference(self._replicates(own), self._replicates(other))
        return Lead.within(value, *ends)

    def _losses(self, answers: Answers) -> np.ndarray:
        """One for each row, scaled so that 1 - their mean is the accuracy or R²."""
        if self._has_classes:
            return (self.y != answers.predicted).astype(float)
        return (self.y - answers.predicted) ** 2 / (self.y.var() or 1)

    def performance(self, answers: Answers) -> Performance:
        balanced = self._second.scoring(self.y, answers) if self._has_classes else None
        plain = self._plain.scoring(self.y, answers)
        if answers is self.guess:  # a yardstick, which needs no interval
            value = self.scoring(self.y, answers)
            return Performance(answers, Score(value, np.nan, np.nan), plain, balanced)
        return Performance(answers, self.score(answers), plain, balanced, self.flaw(answers))

    @cached_property
    def constant(self) -> Performance:
        return self.performance(self.guess)

    @property
    def guess_name(self) -> str:
        return "Majority guess" if self._has_classes else "Mean guess"

    def flaw(self, answers: Answers) -> str | None:
        given = pd.unique(answers.predicted).tolist()
        if len(given) == 1 and len(pd.unique(self.y)) > 1:
            alike = repr(given[0]) if self._has_classes else "the same"
            return f"learned nothing: it predicts {alike} for every held-out row"
        if self._has_classes:
            assert answers.classes is not None
            learnable = set(self.y.tolist()) & set(answers.classes.tolist())
            if missed := sorted(learnable - set(given)):
                more = ", ..." if len(missed) > MOST_NAMED_CLASSES else ""
                names = ", ".join(map(repr, missed[:MOST_NAMED_CLASSES])) + more
                return f"never predicts the class{'es' if missed[1:] else ''} {names}"
        leads = []
        for judge in (self._plain, self._second):
            leads.append(judge.lead(answers, self.guess))
            if leads[-1].low > 0:
                return None
        guess = self.guess_name.lower()
        if any(lead.value > 0 for lead in leads):
            return f"may have learned nothing: its lead over the {guess} could be chance"
        return f"learned nothing: it is no better than the {guess}"

    def _others(self, found: Performance) -> dict[str, float]:
        """What is always shown beside the chosen score."""
        others = {self._plain.scoring.title: found.plain}
        if found.balanced_accuracy is not None:
            others[self._second.scoring.title] = found.balanced_accuracy
        return {title: value for title, value in others.items() if title != self.scoring.title}

    @property
    def titles(self) -> list[str]:
        """Of a table's columns, which ``cells`` fills."""
        return [self.scoring.title, "95% interval", *self._others(self.constant)]

    def cells(self, found: Performance, digits: int = 3) -> list[str]:
        values = found.score.value, *self._others(found).values()
        first, *others = (f"{value:.{digits}f}" for value in values)
        return [first, found.score.interval, *others]

    def verdict(self, own: Performance, baseline: Performance, name: str) -> str:
        """Whether the model called ``name`` and the baseline differ by more than chance."""
        lead = self.lead(own.answers, baseline.answers)
        if lead.outcome == "tie":
            return f"{name} and the baseline differ by no more than chance on these test rows."
        leader, flaw = (name, own.flaw) if lead.value > 0 else ("The baseline", baseline.flaw)
        test = f"paired difference {lead.value:+.3f}, 95% interval {lead.interval}"
        if flaw:
            return f"{leader} scores higher ({test}), but a model with such a flaw wins nothing."
        caveat = " That is one rival; qfs advantage holds a wider contest." * (lead.value > 0)
        return f"{leader} does better on these test rows ({test}).{caveat}"

    def lead_entries(self, own: Performance | None, baseline: Performance) -> dict[str, Any]:
        if own is None:
            return dict.fromkeys(["lead", "lead_interval", "winner"])
        lead = self.lead(own.answers, baseline.answers)
        value, ends = lead.to_json()
        outcome = winner(lead, own.flaw, baseline.flaw)
        return {"lead": value, "lead_interval": ends, "winner": outcome}

    def entries(self, found: Performance | None, prefix: str = "") -> dict[str, Any]:
        """A model's figures under the keys of ``--json``. Those that do not apply are null."""
        keys = ["accuracy", "r2", "balanced_accuracy", "score", "interval", "flaw"]
        entries: dict[str, Any] = dict.fromkeys(keys)
        if found is not None:
            entries["accuracy" if self._has_classes else "r2"] = found.plain
            entries |= {"balanced_accuracy": found.balanced_accuracy, "flaw": found.flaw}
            entries["score"], entries["interval"] = found.score.to_json()
        return {prefix + key: value for key, value in entries.items()}

    def to_dict(self) -> dict[str, Any]:
        return {
            "scoring": self.scoring.name,
            "positive_class": self.scoring.positive,
            "test_units": len(pd.unique(self.units)),
            "majority_accuracy": self.constant.plain if self._has_classes else None,
            "guess_score": json_number(self.constant.score.value),
        }

    @property
    def notes(self) -> list[str]:
        notes, scoring = [], self.scoring
        if scoring.positive is not None:
            notes.append(f"{scoring.title} takes {scoring.positive!r} for the positive class.")
        if np.isnan(self.constant.score.value):
            notes.append(f"{scoring.title} has no value on these test rows, which lack a class.")
        return notes
