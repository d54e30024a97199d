"""Scores on the test rows, and which of their differences are more than noise."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qfs.analysis.advantage.division import Division
from qfs.analysis.advantage.tuning import Tuned
from qfs.core.markup import Table
from qfs.evaluation.judge import Judge, Performance, winner
from qfs.evaluation.scores import Lead, Outcome, json_number

_STANDINGS = {"quantum": "ahead", "classical": "behind", "tie": "tie"}


@dataclass(frozen=True, eq=False)
class Entry:
    """One family's tuned model."""

    name: str
    settings: dict[str, Any]
    validation_score: float
    performance: Performance
    lead: Lead  # of the chosen quantum model over this one

    @property
    def score(self) -> float:
        return self.performance.score.value

    @property
    def predictions(self) -> np.ndarray:
        return self.performance.answers.predicted

    def to_dict(self) -> dict[str, Any]:
        (score, interval), (lead, ends) = self.performance.score.to_json(), self.lead.to_json()
        return {
            "model": self.name,
            "settings": self.settings,
            "validation_score": json_number(self.validation_score),
            "score": score,
            "interval": interval,
            "balanced_accuracy": self.performance.balanced_accuracy,
            "flaw": self.performance.flaw,
            "quantum_lead": lead,
            "quantum_lead_interval": ends,
        }


@dataclass(frozen=True, eq=False)
class Contest:
    """The first entry on each side is the one that the training rows chose."""

    quantum: list[Entry]
    classical: list[Entry]
    constant_guess: Entry
    judge: Judge
    classical_gain: Lead  # of the chosen classical model over the constant guess

    @classmethod
    def hold(
        cls, quantum: dict[str, Tuned], classical: dict[str, Tuned], division: Division
    ) -> "Contest":
        """The only place where a model meets the test rows."""
        judge, first = division.judge, len(quantum)
        ranked = sorted(classical.items(), key=lambda item: -item[1].score)
        field = [
            (name, tuned.candidate.settings, tuned.score, tuned.answers(division.test.X))
            for name, tuned in (*quantum.items(), *ranked)
        ]
        guessed = division.training.judge.constant.score.value
        field.append((judge.guess_name, {}, guessed, judge.guess))
        chosen, rival = field[0][-1], field[first][-1]
        entries = [
            Entry(name, settings, validated, judge.performance(said), judge.lead(chosen, said))
            for name, settings, validated, said in field
        ]
        gain = judge.lead(rival, judge.guess)
        return cls(entries[:first], entries[first:-1], entries[-1], judge, gain)

    @property
    def y_test(self) -> np.ndarray:
        return self.judge.y

    @property
    def flaws(self) -> list[str]:
        """What is wrong with either side's chosen model."""
        chosen = self.quantum[0], self.classical[0]
        return [note for entry in chosen for note in entry.performance.notes(entry.name)]

    def outcome_against(self, entry: Entry) -> Outcome:
        return winner(entry.lead, self.quantum[0].performance, entry.performance)

    @property
    def rival(self) -> Entry:
        """The entry that decides the outcome. To win, the quantum model must beat them all."""
        chosen = self.classical[0]
        if chosen.lead.outcome != "quantum":
            return chosen
        return min([*self.classical, self.constant_guess], key=lambda entry: entry.lead.low)

    @property
    def outcome(self) -> Outcome:
        return self.outcome_against(self.rival)

    def table(self) -> Table:
        """A row for each model, with the chosen quantum model's lead over it."""
        rows = []
        for entry in (*self.quantum, *self.classical, self.constant_guess):
            lead = [str(entry.lead), _STANDINGS[self.outcome_against(entry)]]
            if entry in self.quantum:
                lead = ["", "chosen" if entry is self.quantum[0] else "runner-up"]
            tested = self.judge.cells(entry.performance)
            rows.append([entry.name, f"{entry.validation_score:.3f}", *tested, *lead])
        header = ["Model", "Validation", *self.judge.titles, "Lead (95% interval)", "Quantum"]
        return Table(header, rows)

    def summary(self) -> str:
        quantum, rival, lead = self.quantum[0], self.rival, self.rival.lead
        if np.isnan(lead.value):
            return f"{quantum.name} and {rival.name} cannot be compared. Choose another score."
        opening = {
            "quantum": "The quantum model wins",
            "classical": "The classical side wins",
            "tie": "A tie",
        }[self.outcome]
        found = (
            f"{opening}: on {len(self.y_test):,} test rows {quantum.name} scores "
            f"{quantum.score:.3f} and {rival.name} {rival.score:.3f}, a difference of "
            f"{lead.value:+.3f} (95% interval {lead.low:+.3f} to {lead.high:+.3f})."
        )
        if lead.outcome == self.outcome:
            return found
        leader = quantum if lead.outcome == "quantum" else rival
        return f"{found} {leader.name} wins nothing, since it {leader.performance.flaw}."
