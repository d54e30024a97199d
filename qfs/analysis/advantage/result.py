"""What ``advantage`` returns."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from math import isnan
from typing import Any

from qfs.analysis.advantage.advice import advise
from qfs.analysis.advantage.contest import Contest, Entry
from qfs.analysis.advantage.evidence import Evidence
from qfs.analysis.advantage.rows import Training
from qfs.analysis.advantage.rule import DecisionRule, DecisionStep, Verdict
from qfs.analysis.advantage.scaling import ScalingPoint, scaling
from qfs.analysis.advantage.screening import Choice, Screened
from qfs.analysis.advantage.tuning import suited_threads
from qfs.core.display import Displayed, Heading, Part
from qfs.estimators.base import Estimator
from qfs.evaluation.targets import Task
from qfs.execution import Usage


@dataclass(frozen=True, eq=False, repr=False)
class Advantage(Displayed):
    """The verdict on the chosen quantum kernel, with all that it rests on.

    Attributes
    ----------
    verdict : "no_advantage", "classical_learns", "potential_advantage" or "hard_for_both"
        From the training rows alone.
    steps : list of DecisionStep
        The decision path.
    evidence : Evidence
        Geometric differences, effective dimension, model complexities and concentration.
    shots_to_resolve : float or None
        With fewer shots, noise hides the differences between the entries. Known only for a
        fidelity kernel that was computed exactly.
    contest : Contest
        Every tuned model's score on the test rows. Its ``outcome`` is "quantum", "classical" or
        "tie".
    model : Estimator
        The chosen quantum model with its tuned settings, unfitted.
    screened : list of Screened
        The quantum kernels that were tried, best first; empty if there was no choice.
    rule : DecisionRule
        The thresholds that were used.
    usage : Usage
        What ran on the backend.
    notes : list of str
        What you should know, such as that rows were sampled.
    """

    verdict: Verdict
    steps: list[DecisionStep]
    evidence: Evidence
    shots_to_resolve: float | None
    contest: Contest
    model: Estimator
    choice: Choice
    screened: list[Screened]
    rule: DecisionRule
    usage: Usage
    notes: list[str]
    training: Training

    @property
    def task(self) -> Task:
        """Either "classification" or "regression"."""
        return self.training.task

    @property
    def geometric_difference(self) -> float | None:
        """The least regularized g, or None if no classical kernel and regularizer is admissible."""
        closest = self.evidence.closest
        return closest.g if closest else None

    @property
    def effective_dimension(self) -> float:
        """How many directions the kernel uses on the training rows, from 1 to their number."""
        return self.evidence.effective_dimension

    @property
    def quantum_score(self) -> float:
        """The test score of the quantum model that the training rows chose."""
        return self.contest.quantum[0].score

    @property
    def classical_score(self) -> float:
        """The test score of the classical model that the training rows chose."""
        return self.contest.classical[0].score

    @property
    def quantum_accuracy(self) -> float | None:
        """The chosen quantum model's test accuracy, whatever the scoring. None for a quantity."""
        return self._plain(self.contest.quantum[0], "classification")

    @property
    def classical_accuracy(self) -> float | None:
        """The chosen classical model's test accuracy, whatever the scoring. None for a quantity."""
        return self._plain(self.contest.classical[0], "classification")

    def _plain(self, entry: Entry, task: Task) -> float | None:
        return entry.performance.plain if self.task == task else None

    @cached_property
    def scaling(self) -> list[ScalingPoint]:
        """The geometric difference and the effective dimension against the number of qubits.

        They are simulated when first asked for. The list is empty for a map whose columns cannot be
        reduced.
        """
        with suited_threads(len(self.training.y)):
            return scaling(self.choice, self.training.X, self.rule.max_training_difference)

    @property
    def advice(self) -> str:
        """Two sentences on what to do next."""
        return advise(self.verdict, self.contest)

    def to_dict(self) -> dict[str, Any]:
        """The findings as JSON values. Scores that belong to the other task are None."""
        evidence, contest, judge = self.evidence, self.contest, self.contest.judge
        quantum, classical = contest.quantum[0].performance, contest.classical[0].performance
        return {
            "verdict": self.verdict,
            "advice": self.advice,
            "task": self.task,
            "train_rows": evidence.n_rows,
            "test_rows": len(contest.y_test),
            "kernel": self.choice.name,
            "qubits": self.choice.n_qubits,
            "bandwidth": self.choice.preparation.bandwidth,
            "kernels_screened": len(self.screened),
            "geometric_difference": self.geometric_difference,
            "plain_geometric_difference": evidence.plain_difference,
            "geometric_differences": [asdict(each) for each in evidence.differences],
            "effective_dimension": evidence.effective_dimension,
            "classical_fit": asdict(evidence.classical),
            "quantum_fit": asdict(evidence.quantum),
            "concentration": asdict(evidence.concentration)
            | {"shots_to_resolve": self.shots_to_resolve},
            "steps": [asdict(step) for step in self.steps],
            "rule": self.rule.to_config(),
            **judge.to_dict(),
            **judge.entries(quantum, "quantum_"),
            **judge.entries(classical, "classical_"),
            "balanced_accuracy": quantum.balanced_accuracy,
            "winner": None if isnan(contest.rival.lead.value) else contest.outcome,
            "contest": {
                "outcome": contest.outcome,
                "rival": contest.rival.name,
                "quantum": [entry.to_dict() for entry in contest.quantum],
                "classical": [entry.to_dict() for entry in contest.classical],
                "constant_guess": contest.constant_guess.to_dict(),
            },
            "circuits": self.usage.circuits,
            "shots": self.usage.shots,
            "notes": self.notes,
        }

    def _headline(self) -> str:
        return f"{self.verdict} for {self.choice.name} on {self.choice.n_qubits} qubits"

    def _parts(self) -> Iterator[Part]:
        yield Heading(self._headline())
        yield from (f"{number}. {step}" for number, step in enumerate(self.steps, 1))
        yield ""
        yield self.contest.table()
        yield from ["", self.contest.summary(), self.advice]
        yield from (f"Note: {note}" for note in self.notes)
