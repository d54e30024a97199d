"""Scores on the test rows, and which of their differences are more than noise."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qfs.analysis.advantage.rows import Rows
from qfs.analysis.advantage.tuning import Tuned
from qfs.evaluation.scores import Lead, Outcome, losses
from qfs.evaluation.targets import Task


@dataclass(frozen=True, eq=False)
class Entry:
    """One family's tuned model. Scores are accuracies, or R² for regression."""

    name: str
    settings: dict[str, Any]
    validation_score: float
    score: float
    predictions: np.ndarray
    lead: Lead  # of the chosen quantum model over this one

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.name,
            "settings": self.settings,
            "validation_score": self.validation_score,
            "score": self.score,
            "quantum_lead": self.lead.value,
            "quantum_lead_interval": [self.lead.low, self.lead.high],
        }


@dataclass(frozen=True, eq=False)
class Contest:
    """The first entry on each side is the one that the training rows chose."""

    quantum: list[Entry]
    classical: list[Entry]
    constant_guess: Entry
    y_test: np.ndarray
    classical_gain: Lead  # of the chosen classical model over the constant guess

    @classmethod
    def hold(
        cls,
        quantum: dict[str, Tuned],
        classical: dict[str, Tuned],
        constant_guess: Tuned,
        task: Task,
        test: Rows,
    ) -> "Contest":
        """The only place where a model meets the test rows."""
        ranked = sorted(classical.items(), key=lambda item: -item[1].score)
        field = [*quantum.items(), *ranked, ("Constant guess", constant_guess)]
        predictions = [tuned.predictions(test.X) for _, tuned in field]
        lost = [losses(task, test.y, predicted) for predicted in predictions]
        entries = [
            Entry(
                name,
                tuned.candidate.settings,
                tuned.score,
                float(1 - own.mean()),
                predicted,
                Lead.of(task, lost[0], own, test.units),
            )
            for (name, tuned), predicted, own in zip(field, predictions, lost, strict=True)
        ]
        first = len(quantum)
        gain = Lead.of(task, lost[first], lost[-1], test.units)
        return cls(entries[:first], entries[first:-1], entries[-1], test.y, gain)

    @property
    def rival(self) -> Entry:
        """The entry that decides the outcome. To win, the quantum model must beat them all."""
        chosen = self.classical[0]
        if chosen.lead.outcome != "quantum":
            return chosen
        return min([*self.classical, self.constant_guess], key=lambda entry: entry.lead.low)

    @property
    def outcome(self) -> Outcome:
        return self.rival.lead.outcome

    def summary(self) -> str:
        quantum, rival, lead = self.quantum[0], self.rival, self.rival.lead
        opening = {
            "quantum": "The quantum model wins",
            "classical": "The classical side wins",
            "tie": "A tie",
        }[self.outcome]
        return (
            f"{opening}: on {len(self.y_test):,} test rows {quantum.name} scores "
            f"{quantum.score:.3f} and {rival.name} {rival.score:.3f}, a difference of "
            f"{lead.value:+.3f} (95% interval {lead.low:+.3f} to {lead.high:+.3f})."
        )
