"""From the evidence to a verdict, with the path that led there."""

from dataclasses import dataclass
from math import sqrt
from typing import Literal

from pydantic import NonNegativeFloat, PositiveFloat

from qfs.analysis.advantage.evidence import Evidence
from qfs.analysis.advantage.rows import Training
from qfs.analysis.advantage.tuning import Tuned
from qfs.core.component import Settings
from qfs.evaluation.scores import Lead
from qfs.kernels.geometry import MAX_TRAINING_DIFFERENCE

Verdict = Literal["no_advantage", "classical_learns", "potential_advantage", "hard_for_both"]


class DecisionRule(Settings):
    """The thresholds by which :func:`qfs.advantage` reaches its verdict, for N training rows.

    The paper says only "much less than", so the numbers are this project's.

    Parameters
    ----------
    small_difference : float, default=0.15
        The geometric difference g is small up to this multiple of sqrt(N).
    small_dimension : float, default=0.1
        The effective dimension is small up to this share of N.
    bound_margin : float, default=0.1
        How far the quantum error bound must lie below the classical one.
    small_bound : float, default=0.8
        Classical kernels learn the labels if their error bound is at most this.
    learned_share : float, default=0.5
        A classical model also learns them if it avoids this share of a constant guess's loss.
    max_training_difference : float, default=0.045
        A classical kernel and regularizer count towards g if their g_tra is below this.

    Examples
    --------
    >>> from qfs.analysis.advantage import DecisionRule
    >>> cautious = DecisionRule(small_difference=0.3)
    """

    small_difference: NonNegativeFloat = 0.15
    small_dimension: NonNegativeFloat = 0.1
    bound_margin: NonNegativeFloat = 0.1
    small_bound: NonNegativeFloat = 0.8
    learned_share: NonNegativeFloat = 0.5
    max_training_difference: PositiveFloat = MAX_TRAINING_DIFFERENCE


@dataclass(frozen=True)
class DecisionStep:
    question: str
    answer: bool
    finding: str

    def __str__(self) -> str:
        return f"{self.question} {'Yes' if self.answer else 'No'}: {self.finding}"


@dataclass(frozen=True)
class Validation:
    """What cross-validation on the training rows says of the best classical model of any family.

    ``lead`` is the quantum model's over it, and ``gain`` its own over a constant guess.
    """

    model: str
    lead: Lead
    gain: Lead
    learned_share: float
    quantum_flaw: str | None = None

    @classmethod
    def of(cls, training: Training, quantum: Tuned, classical: dict[str, Tuned]) -> "Validation":
        name, best = max(classical.items(), key=lambda item: item[1].score)
        judge = training.judge
        guess = judge.constant.score.value
        at_stake = judge.scoring.best(judge.y) - guess
        share = (best.score - guess) / at_stake if at_stake else 0.0
        lead = judge.lead(quantum.held_out, best.held_out)
        gain = judge.lead(best.held_out, judge.guess)
        own, other = (judge.performance(tuned.held_out) for tuned in (quantum, best))
        return cls(name, lead, gain, share, own.flaw_against(other))


def decide(
    evidence: Evidence, validation: Validation, rule: DecisionRule, is_fidelity: bool
) -> tuple[Verdict, list[DecisionStep]]:
    steps = [_geometry(evidence, rule)]
    if steps[-1].answer:
        return "no_advantage", [*steps, _dimension(evidence, rule)] if is_fidelity else steps
    steps.append(_labels(evidence, rule))
    if steps[-1].answer:
        # The bounds know only kernels, and a forest may learn what a Gaussian kernel cannot.
        steps.append(_confirmation(validation))
        if steps[-1].answer:
            return "potential_advantage", steps
    steps.append(_classical_learning(evidence, validation, rule))
    return "classical_learns" if steps[-1].answer else "hard_for_both", steps


def _geometry(evidence: Evidence, rule: DecisionRule) -> DecisionStep:
    question = "Can a classical kernel match the quantum one on any labels?"
    if (closest := evidence.closest) is None:
        return DecisionStep(question, False, "none fits its functions closely enough to define g.")
    limit = rule.small_difference * sqrt(evidence.n_rows)
    finding = f"the geometric difference g is {closest.g:.2f}, and up to {limit:.2f} is small."
    return DecisionStep(question, closest.g <= limit, finding)


def _dimension(evidence: Evidence, rule: DecisionRule) -> DecisionStep:
    d, limit = evidence.effective_dimension, rule.small_dimension * evidence.n_rows
    finding = f"the effective dimension d is {d:.1f}, and up to {limit:.1f} is small"
    finding += "." if d <= limit else ", so the fidelity kernel itself may generalise badly."
    return DecisionStep(
        "Can a classical model learn any quantum one on this map?", d <= limit, finding
    )


def _labels(evidence: Evidence, rule: DecisionRule) -> DecisionStep:
    quantum, classical = evidence.quantum.bound, evidence.classical.bound
    return DecisionStep(
        "Do these labels favour the quantum kernel?",
        quantum <= classical - rule.bound_margin,
        f"its error bound is {quantum:.2f} and the classical one {classical:.2f}; it must be "
        f"lower by {rule.bound_margin:g}.",
    )


def _confirmation(validation: Validation) -> DecisionStep:
    flaw = validation.quantum_flaw
    caveat = f", but it {flaw}" if flaw and validation.lead.outcome == "quantum" else ""
    return DecisionStep(
        "Does it beat the best classical model in cross-validation?",
        validation.lead.outcome == "quantum" and not flaw,
        f"its lead over {validation.model} is {validation.lead}{caveat}.",
    )


def _classical_learning(
    evidence: Evidence, validation: Validation, rule: DecisionRule
) -> DecisionStep:
    question = "Does a classical model learn these labels?"
    # A small bound can come from rows that repeat, and a large share from few rows and luck.
    if validation.gain.low <= 0:
        finding = f"{validation.model} does not clearly beat a constant guess in cross-validation"
        return DecisionStep(question, False, f"{finding}; its lead is {validation.gain}.")
    bound, share = evidence.classical.bound, validation.learned_share
    return DecisionStep(
        question,
        bound <= rule.small_bound or share >= rule.learned_share,
        f"the classical bound is {bound:.2f} (up to {rule.small_bound:g} would do), and "
        f"{validation.model} avoids {share:.0%} of a constant guess's loss "
        f"({rule.learned_share:.0%} would do).",
    )
