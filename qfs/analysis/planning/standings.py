"""What a plan on several devices found, and how it is shown."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from qfs.analysis.planning.assessment import AssessedPlan
from qfs.analysis.planning.trials import LADDER
from qfs.core.display import Displayed, Part, counted, figure
from qfs.core.markup import Table
from qfs.evaluation.scores import Score
from qfs.evaluation.scoring import Scoring
from qfs.execution import Cost
from qfs.execution.cost import amount

_DETAILS = ("plan", "notes", "interval", "at_fewest_shots")


@dataclass
class DevicePlan:
    """One device's line in a ranking. A figure that is unknown or does not apply is None.

    Attributes
    ----------
    label : str
    rank : int
        From 1. Devices that differ by no more than chance share a rank.
    usd, seconds : float
        The price and QPU time of the fit and of predicting any test rows.
    shots : int
        For each circuit.
    kernel_rmse : float
        The root-mean-square difference between the rehearsed and the exact Gram matrix.
    score : float
        Cross-validated under the device's noise and shots.
    interval : (float, float)
        The 95% interval of that score.
    fewest_shots : int
        The fewest of 10, 20, 50, ... and ``shots`` that come within a point of its best score.
    at_fewest_shots : Cost
        What the experiment costs with that many.
    plan : AssessedPlan
        The whole plan, at the stated shots.
    error : str
        Why the device cannot run the experiment.
    notes : tuple of str
    """

    label: str
    rank: int | None = None
    usd: float | None = None
    seconds: float | None = None
    shots: int | None = None
    kernel_rmse: float | None = None
    score: float | None = None
    interval: tuple[float, float] | None = None
    fewest_shots: int | None = None
    at_fewest_shots: Cost | None = None
    plan: AssessedPlan | None = None
    error: str | None = None
    notes: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """The figures as JSON values."""
        scored: dict[str, Any] = {}
        if self.score is not None and self.interval is not None:
            scored["score"], scored["interval"] = Score(self.score, *self.interval).to_json()
        cheaper = self.at_fewest_shots and asdict(self.at_fewest_shots)
        details = {"at_fewest_shots": cheaper, "plan": self.plan and self.plan.to_dict()}
        return vars(self) | scored | details

    def cells(self) -> list[str]:
        cheaper = self.at_fewest_shots or Cost(seconds=None, usd=None)
        price = "" if not cheaper.seconds else f"{cheaper.seconds:,.0f} s"
        return [
            figure(self.rank, "d", ""),
            self.label,
            figure(self.shots, ",", "exact"),
            figure(self.usd, ",.2f"),
            figure(self.seconds, ",.1f"),
            figure(self.kernel_rmse, ".3f", ""),
            figure(self.score, ".3f", ""),
            Score(0, *self.interval).interval if self.interval else "",
            figure(self.fewest_shots, ",", ""),
            amount("usd", cheaper.usd) if cheaper.usd else price,
        ]


@dataclass(repr=False)
class Ranking(Displayed):
    """What :func:`qfs.rank_devices` returns. Print it for a table.

    Attributes
    ----------
    plans : list of DevicePlan
        By rank, and within a rank by kernel error. Devices without a rank come last.
    scoring : Scoring or None
    exact_score, guess_score : float or None
        Of the same model without noise or shots, and of a constant guess.
    rows, train_rows : int
        How many rows were rehearsed, of how many.
    notes : list of str
    """

    plans: list[DevicePlan]
    scoring: Scoring | None
    exact_score: float | None
    guess_score: float | None
    rows: int
    train_rows: int
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        """The figures as JSON values, with the verdict."""
        return vars(self) | {
            "plans": [each.to_dict() for each in self.plans],
            "scoring": self.scoring and self.scoring.name,
            "verdict": self.verdict,
        }

    def to_frame(self) -> pd.DataFrame:
        """A data frame with a row for each device, indexed by its label."""
        rows = [{k: v for k, v in vars(each).items() if k not in _DETAILS} for each in self.plans]
        return pd.DataFrame(rows).set_index("label")

    @property
    def verdict(self) -> str:
        """Which device comes first, or that the rehearsal cannot tell."""
        first = [each for each in self.plans if each.rank == 1]
        if len(first) < 2:
            return f"{first[0].label!r} ranks first." if first else "No device could be rehearsed."
        said = f"{len(first)} devices share the first rank: this rehearsal cannot tell their "
        if first[0].score is None:
            said += "kernel errors apart."
        else:
            said += "scores apart."
            machines = [each for each in first if each.usd != 0]
            if len(machines) > 1 and machines[0].kernel_rmse is not None:
                said += f" Of the machines, {machines[0].label!r} has the smallest kernel error."
        if len(paid := [each for each in first if each.usd]) > 1:
            cheapest = min(paid, key=lambda each: each.usd or 0)
            said += f" Of those priced in dollars, {cheapest.label!r} is the cheapest."
        return said

    def _headline(self) -> str:
        first = [each.label for each in self.plans if each.rank == 1]
        leader = f"{first[0]!r} ranks first" if len(first) == 1 else f"{len(first)} rank first"
        return f"{counted(len(self.plans), 'device')}; {leader}"

    def _parts(self) -> Iterator[Part]:
        title = self.scoring.title if self.scoring else "score"
        header = ["rank", "device", "shots", "US dollars", "QPU seconds", "kernel error", title]
        header += ["95% interval", "fewest shots", "which cost"]
        rows = [each.cells() for each in self.plans if each.error is None]
        columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
        if rows:
            titles, *cells = zip(*columns, strict=True)
            yield Table(titles, cells, left=1 + any(row[0] for row in rows))
        yield from (
            f"{each.label} cannot run it: {each.error}" for each in self.plans if each.error
        )
        yield from ["", self.verdict]
        if self.exact_score is not None and self.guess_score is not None:
            yield (
                f"Without noise or shots the model scores {self.exact_score:.3f}, and a constant "
                f"guess {self.guess_score:.3f}. With its fewest shots, a device comes within a "
                f"point of its best score. Counts from {LADDER[0]} to {LADDER[-1]:,} were searched."
            )
        yield from ["", *self.notes, *self._device_notes()]

    def _device_notes(self) -> list[str]:
        """A sentence that holds for several devices is said once, under all their labels."""
        labels: dict[str, list[str]] = defaultdict(list)
        for each in self.plans:
            for sentence in dict.fromkeys(re.split(r"(?<=\.) (?=[A-Z])", " ".join(each.notes))):
                labels[sentence].append(each.label)
        said: dict[str, list[str]] = defaultdict(list)
        for sentence in sorted(filter(None, labels), key=lambda each: len(labels[each])):
            said["; ".join(labels[sentence])].append(sentence)
        return [f"{names}: {' '.join(sentences)}" for names, sentences in said.items()]
