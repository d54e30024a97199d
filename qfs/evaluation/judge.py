"""How every command judges a model on held-out rows, and who wins."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from qfs.evaluation.intervals import Jackknife, mean_gain, proportion_interval
from qfs.evaluation.scores import Lead, Outcome, Score, json_number
from qfs.evaluation.scoring import Answers, Scoring
from qfs.evaluation.targets import plain_labels

MOST_NAMED_CLASSES = 5


@dataclass(frozen=True, eq=False)
class Performance:
    """A model on the test rows.

    ``plain`` is its accuracy or R². ``flaw`` ends a sentence that says what is wrong with it. It
    never predicts the ``missed`` classes, and ``only_misses`` says that it is sound but for that.
    """

    answers: Answers
    score: Score
    plain: float
    balanced_accuracy: float | None
    flaw: str | None = None
    missed: frozenset = frozenset()
    only_misses: bool = False

    def flaw_against(self, other: "Performance") -> str | None:
        """Why it cannot win. Missing a class that the other misses too is no reason."""
        return None if self.only_misses and self.missed <= other.missed else self.flaw

    def notes(self, name: str) -> list[str]:
        return [] if self.flaw is None else [f"{name} {self.flaw}."]


def winner(lead: Lead, own: Performance, other: Performance) -> Outcome:
    """The side with a clear lead, unless its model learned nothing or alone misses a class."""
    flaws = {"quantum": own.flaw_against(other), "classical": other.flaw_against(own), "tie": None}
    return "tie" if flaws[lead.outcome] else lead.outcome


def lead_entries(lead: Lead, own: Performance, other: Performance) -> dict[str, Any]:
    """A lead under the keys of ``--json``."""
    value, ends = lead.to_json()
    outcome = None if np.isnan(lead.value) else winner(lead, own, other)
    return {"lead": value, "lead_interval": ends, "winner": outcome}


@dataclass(frozen=True, eq=False)
class Judge:
    """Held-out rows: their targets, their independent units, and the constant guess for them.

    Where repeats test a row again, ``n_distinct`` keeps it from counting as new evidence. Where
    they train on each other's test rows, ``inflation`` multiplies every variance.
    """

    scoring: Scoring
    y: np.ndarray
    units: np.ndarray
    guess: Answers
    n_distinct: int | None = None
    inflation: float = 1.0
    _known: dict[Answers, np.ndarray] = field(default_factory=dict, init=False, repr=False)
    _values: dict[Answers, float] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def _jackknife(self) -> Jackknife:
        return Jackknife(self.scoring, self.y, pd.factorize(self.units)[0], self.inflation)

    def _replicates(self, answers: Answers) -> np.ndarray:
        if answers not in self._known:
            self._known[answers] = self._jackknife.replicates(answers)
        return self._known[answers]

    def value(self, answers: Answers) -> float:
        """The score, without an interval."""
        if answers not in self._values:
            self._values[answers] = self.scoring(self.y, answers)
        return self._values[answers]

    def plain_values(self, answers: Answers) -> dict[str, float]:
        """Those of ``accuracy``, ``balanced_accuracy`` and ``r2`` that suit the task."""
        judges = [self._plain, self._second] if self._has_classes else [self._plain]
        return {judge.scoring.name: judge.value(answers) for judge in judges}

    @property
    def _has_classes(self) -> bool:
        return self.scoring.task == "classification"

    @cached_property
    def _plain(self) -> "Judge":
        if self.scoring.is_default:
            return self
        return replace(self, scoring=Scoring.of(None, self.scoring.task))

    @cached_property
    def _second(self) -> "Judge":
        """Of the balanced accuracy, where there are classes."""
        if self._has_classes and self.scoring.name != "balanced_accuracy":
            return replace(self, scoring=Scoring.of("balanced_accuracy", "classification"))
        return self

    def score(self, answers: Answers) -> Score:
        value, jackknife = self.value(answers), self._jackknife
        if self.scoring.is_default and self._has_classes:
            right = self.y == answers.predicted
            most_rows = self.n_distinct or len(right)
            ends = proportion_interval(right, jackknife.units, most_rows, self.inflation)
        else:
            ends = jackknife.interval(self._replicates(answers))
        return Score.within(value, *ends)

    def lead(self, own: Answers, other: Answers, comparisons: int = 1) -> Lead:
        """Its interval and p-value allow for its being one of so many ``comparisons``."""
        value = self.value(own) - self.value(other)
        if self.scoring.is_default:
            gains = self._losses(other) - self._losses(own)
            found = mean_gain(gains, self._jackknife.units, self._has_classes)
            found = found.inflated(self.inflation)
        else:
            found = self._jackknife.difference(self._replicates(own), self._replicates(other))
        # Imagined units may carry the center across zero, which is no evidence of anything.
        p_value = 1.0 if value * found.center <= 0 else found.p_value(comparisons)
        return replace(Lead.within(value, *found.interval(comparisons)), p_value=p_value)

    def _losses(self, answers: Answers) -> np.ndarray:
        """One for each row, scaled so that 1 - their mean is the accuracy or R²."""
        if self._has_classes:
            return (self.y != answers.predicted).astype(float)
        return (self.y - answers.predicted) ** 2 / (self.y.var() or 1)

    def performance(self, answers: Answers) -> Performance:
        balanced = self._second.value(answers) if self._has_classes else None
        plain = self._plain.value(answers)
        if answers is self.guess:  # a yardstick, which needs no interval
            return Performance(answers, Score(self.value(answers), np.nan, np.nan), plain, balanced)
        score, missed = self.score(answers), self._missed(answers)
        found = Performance(answers, score, plain, balanced, missed=frozenset(missed))
        if np.isnan(score.value):
            cause = "the held-out rows lack a class, or training did"
            cause = cause if self._has_classes else "a value or a prediction is outside its domain"
            return replace(found, flaw=f"cannot be judged by {self.scoring.name}: {cause}")
        doubt, given = self._doubt(answers), pd.unique(answers.predicted)
        is_constant = len(given) == 1 and len(pd.unique(self.y)) > 1
        if is_constant and not (missed and self._ranks_better(answers)):
            alike = repr(plain_labels(given)[0]) if self._has_classes else "the same"
            return replace(
                found, flaw=f"learned nothing: it predicts {alike} for every held-out row"
            )
        if not missed:
            return replace(found, flaw=doubt)
        more = ", ..." if len(missed) > MOST_NAMED_CLASSES else ""
        names = ", ".join(map(repr, missed[:MOST_NAMED_CLASSES])) + more
        flaw = f"never predicts the class{'es' if missed[1:] else ''} {names}"
        return replace(found, flaw=flaw, only_misses=not (doubt or is_constant))

    @cached_property
    def constant(self) -> Performance:
        return self.performance(self.guess)

    @property
    def guess_name(self) -> str:
        return "Majority guess" if self._has_classes else "Mean guess"

    def _missed(self, answers: Answers) -> list:
        """The classes of both the training and the held-out rows that are never predicted."""
        if answers.classes is None:
            return []
        labels = pd.Index(answers.classes)
        return plain_labels(answers.classes[labels.isin(self.y) & ~labels.isin(answers.predicted)])

    def _ranks_better(self, answers: Answers) -> bool:
        """Whether the chosen score sees more than the labels, and puts the guess behind."""
        is_graded = self.scoring.needs_decision or self.scoring.needs_probabilities
        return is_graded and self.value(answers) > self.constant.score.value

    def _doubt(self, answers: Answers) -> str | None:
        """Unless the model is clearly better than the guess, by any score that is shown."""
        if len(pd.unique(self.y)) == 1:
            return "cannot show what it learned: the held-out rows all have the same target"
        leads = []
        for judge in dict.fromkeys([self._plain, self._second, self]):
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

    def verdict(
        self, own: Performance, baseline: Performance, name: str, comparisons: int = 1
    ) -> str:
        """Whether the model called ``name`` and the baseline differ by more than chance."""
        lead = self.lead(own.answers, baseline.answers, comparisons)
        among = f", allowing for {comparisons:,} comparisons" * (comparisons > 1)
        if np.isnan(lead.value):
            return f"{name} and the baseline cannot be compared. Choose another score."
        if lead.outcome == "tie":
            rows = f"these test rows{among}"
            return f"{name} and the baseline differ by no more than chance on {rows}."
        leader = name if lead.value > 0 else "The baseline"
        test = f"paired difference {lead.value:+.3f}, 95% interval {lead.interval}{among}"
        if winner(lead, own, baseline) == "tie":
            return f"{leader} scores higher ({test}), but a model with such a flaw wins nothing."
        caveat = " That is one rival; qfs advantage holds a wider contest." * (lead.value > 0)
        return f"{leader} does better on these test rows ({test}).{caveat}"

    def lead_entries(self, own: Performance, baseline: Performance) -> dict[str, Any]:
        return lead_entries(self.lead(own.answers, baseline.answers), own, baseline)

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
            "positive_class": self._positive,
            "test_units": len(pd.unique(self.units)),
            "majority_accuracy": self.constant.plain if self._has_classes else None,
            "guess_score": json_number(self.constant.score.value),
        }

    @property
    def _positive(self) -> Any:
        return None if self.scoring.positive is None else plain_labels([self.scoring.positive])[0]

    @property
    def notes(self) -> list[str]:
        if self._positive is None:
            return []
        return [f"{self.scoring.title} takes {self._positive!r} for the positive class."]
