"""One cell of a study, judged: each model's score over the repeats, and its lead."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean, stdev
from typing import Any, Literal

import numpy as np
from scipy.stats import rankdata

from qfs.evaluation.baselines import BASELINE_NAME
from qfs.evaluation.intervals import mean_gain
from qfs.evaluation.judge import Judge, Performance, lead_entries
from qfs.evaluation.scores import Lead, json_number
from qfs.evaluation.scoring import Answers, Scoring
from qfs.experiments.compare.names import Name
from qfs.experiments.compare.records import COSTS, KERNEL_FIGURES, Cell, Round, Run
from qfs.experiments.run import BASELINE

EXACT_NAME = "Exact simulation"
PLAIN_SCORES = ("accuracy", "balanced_accuracy", "r2")
# A kernel error that rounding explains, even in single precision.
_ROUNDING = 1e-5
_CHOSEN = ("qubits", "bandwidth", "C", "alpha", "landmarks", "bit_flips")
_JUDGED = (*PLAIN_SCORES, "score", "interval", "flaw", "lead", "lead_interval", "winner")


@dataclass(eq=False)
class Pool:
    """The test rows of some rounds together. A row that is tested again is still one unit."""

    scoring: Scoring
    rounds: list[Round]

    @cached_property
    def judge(self) -> Judge:
        y, units, lines = (
            np.concatenate([getattr(each.rows, name) for each in self.rounds])
            for name in ("y", "units", "lines")
        )
        guess = self._joined([each.rows.guess for each in self.rounds])
        # Two rows that are each tested with the other in training share their luck. At worst, as
        # for the nearest neighbor, a row then counts twice. This is the chance of such a pair.
        first, n_distinct = self.rounds[0].rows, len(np.unique(lines))
        crossed = min((n_distinct - len(first.y)) / first.facts["train_rows"], 1)
        return Judge(self.scoring, y, units, guess, n_distinct, 1 + crossed)

    def _joined(self, parts: list[Answers]) -> Answers:
        """Each fit's decision values have a scale of their own, so their ranks are pooled."""
        if len(parts) > 1 and self.scoring.is_named and self.scoring.needs_decision:
            parts = [
                replace(part, decision=(rankdata(values) - 0.5) / len(values))
                if (values := part.decision) is not None and values.ndim == 1
                else part
                for part in parts
            ]
        return Answers.joined(parts)

    def judged(self, parts: list[Answers]) -> Performance:
        return self.judge.performance(self._joined(parts))

    @cached_property
    def baseline(self) -> Performance:
        return self.judged([each.baseline for each in self.rounds])

    @cached_property
    def exact(self) -> Performance | None:
        known = [each.exact for each in self.rounds if each.exact is not None]
        return self.judged(known) if len(known) == len(self.rounds) else None


@dataclass(eq=False)
class Entry:
    """One model in one cell, over the repeats. It has no ``performance`` if all of them failed.

    ``settings`` are the cell's, ``backend`` are the backend's own, and ``lines`` has the figures
    of each run.
    """

    role: Literal["backend", "exact", "baseline"]
    label: str
    settings: dict[str, Name]
    pool: Pool | None = None
    performance: Performance | None = None
    backend: dict[str, Name] = field(default_factory=dict)
    lines: list[dict[str, Any]] = field(default_factory=list)
    lead: Lead | None = None

    @property
    def metric(self) -> str:
        return self.pool.scoring.title if self.pool else ""

    @property
    def subject(self) -> str:
        """Of a sentence."""
        subjects = {"exact": "The exact simulation", "baseline": BASELINE}
        return subjects.get(self.role, f"The model on {self.label}")

    @cached_property
    def is_exact(self) -> bool:
        """Whether it answers as the exact simulation does, and so adds no comparison to it."""
        own, exact = self.performance, self.pool.exact if self.pool else None
        if own is None or exact is None:
            return False
        same = np.allclose if exact.answers.classes is None else np.array_equal
        scores = own.score.value, exact.score.value
        return same(own.answers.predicted, exact.answers.predicted) and np.allclose(*scores)

    @property
    def stands_for_exact(self) -> bool:
        """A sampled or noisy backend may answer alike by luck, and is no reference for others."""
        figures = self.figures
        return self.is_exact and not figures["shots"] and (figures["kernel_rmse"] or 0) <= _ROUNDING

    @cached_property
    def figures(self) -> dict[str, Any]:
        """Under the keys of ``--json``. Those that it lacks are None."""
        ran = [line for line in self.lines if line["error"] is None]
        status = "ok" if len(ran) == len(self.lines) else "partial" if ran else "failed"
        figures: dict[str, Any] = {"backend": self.backend.get("backend"), "label": self.label}
        figures |= {
            "status": status,
            "repeats": len(ran),
            **dict.fromkeys([*_JUDGED, "p_value", "agreement"]),
        }
        if self.pool and (own := self.performance):
            figures |= self.pool.judge.entries(own)
            if self.pool.exact and self.role == "backend":
                figures["agreement"] = _agreement(self.pool.exact.answers, own.answers)
            if self.lead is not None:
                figures |= lead_entries(self.lead, own, self.pool.baseline)
                figures["p_value"] = json_number(self.lead.p_value)

        def known(key: str) -> list[Any]:
            values = [line[key] for line in ran]
            return [] if None in values else values

        scores, errors = known("score"), known("kernel_rmse")
        figures["score_mean"] = fmean(scores) if scores else None
        figures["score_std"] = stdev(scores) if scores[1:] else None
        figures |= {
            key: fmean(values) if (values := known(key)) else None for key in KERNEL_FIGURES
        }
        figures["kernel_rmse_interval"] = _error_interval(errors) if errors[1:] else None
        figures |= {key: sum(values) if (values := known(key)) else None for key in COSTS}
        figures["error"] = next(filter(None, (line["error"] for line in self.lines)), None)
        return figures


def _error_interval(errors: list[float]) -> list[float]:
    """For a given table, the seeds draw splits and shots independently."""
    low, high = mean_gain(np.array(errors), np.arange(len(errors))).interval()
    return [max(float(low), 0.0), float(high)]


def _agreement(exact: Answers | None, own: Answers) -> float | None:
    if exact is None:
        return None
    if exact.classes is None:
        return json_number(Scoring.of(None, "regression")(exact.predicted, own))
    return float(np.mean(exact.predicted == own.predicted))


class JudgedCell:
    """``settings`` names the cell's grid values, and ``backends`` each backend's, by label."""

    def __init__(
        self, cell: Cell, settings: dict[str, Name], backends: dict[str, dict[str, Name]]
    ) -> None:
        self.record, self.settings = cell, settings
        self._pools: dict[tuple[Round, ...], Pool] = {}
        self._judges = {
            each: Judge(cell.scoring, each.rows.y, each.rows.units, each.rows.guess)
            for each in cell.rounds
            if each and cell.scoring
        }
        self.pool = self._pool(list(self._judges))
        self.entries = [self._entry(label, backends[label]) for label in cell.runs]
        self.exact: Entry | None = None
        self.baseline: Entry | None = None
        if pool := self.pool:
            if pool.exact:
                self.exact = Entry("exact", EXACT_NAME, settings, pool, pool.exact)
            self.baseline = Entry("baseline", BASELINE_NAME, settings, pool, pool.baseline)

    def _pool(self, rounds: list[Round]) -> Pool | None:
        if not rounds or self.record.scoring is None:
            return None
        return self._pools.setdefault(tuple(rounds), Pool(self.record.scoring, rounds))

    def _entry(self, label: str, backend: dict[str, Name]) -> Entry:
        """Where some repeats failed, the baseline is judged on the others too."""
        runs = list(zip(self.record.rounds, self.record.runs[label], strict=True))
        ran = [(each, run.answers) for each, run in runs if each and run.answers]
        pool = self._pool([each for each, _ in ran])
        performance = pool.judged([answers for _, answers in ran]) if pool else None
        lines = [self._line(repeat, *pair) for repeat, pair in enumerate(runs)]
        return Entry("backend", label, self.settings, pool, performance, backend, lines)

    def _line(self, repeat: int, each: Round | None, run: Run) -> dict[str, Any]:
        scoring, facts = self.record.scoring, each.rows.facts if each else {}
        scores: dict[str, Any] = dict.fromkeys(
            ["score", *PLAIN_SCORES, "baseline_score", "exact_score", "lead", "agreement"]
        )
        if each is not None:
            judge = self._judges[each]
            scores["baseline_score"] = judge.value(each.baseline)
            scores["exact_score"] = each.exact and judge.value(each.exact)
            if run.answers is not None:
                scores |= {"score": judge.value(run.answers), **judge.plain_values(run.answers)}
                scores["lead"] = scores["score"] - scores["baseline_score"]
                scores["agreement"] = _agreement(each.exact, run.answers)
        return {
            "repeat": repeat,
            "seed": self.record.seed + repeat,
            "status": "ok" if run.error is None else "failed",
            "scoring": scoring and scoring.name,
            **{key: value and json_number(value) for key, value in scores.items()},
            **{key: run.measures.get(key) for key in KERNEL_FIGURES},
            **{f"chosen_{key}": run.chosen.get(key) for key in _CHOSEN},
            **{key: facts.get(key) for key in ("train_rows", "test_rows")},
            **{key: run.measures.get(key) for key in COSTS},
            "error": run.error,
        }

    @property
    def ran(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.performance]

    @property
    def contenders(self) -> list[Entry]:
        """What is set against the baseline. Backends that answer exactly count as one."""
        exact = [self.exact] if self.exact and self.ran else []
        others = [e for e in self.ran if not (exact and e.is_exact and e.pool is self.pool)]
        return [*exact, *others]

    @property
    def shown(self) -> list[Entry]:
        """The backends, the exact simulation unless one of them stands for it, and the baseline."""
        is_shown = any(entry.stands_for_exact for entry in self.entries)
        return [*self.entries, *filter(None, [None if is_shown else self.exact, self.baseline])]

    def set_leads(self, comparisons: int) -> None:
        """``comparisons`` is the number of contenders in the whole study."""
        for entry in filter(None, [*self.entries, self.exact]):
            if entry.pool and entry.performance:
                pair = entry.performance.answers, entry.pool.baseline.answers
                entry.lead = entry.pool.judge.lead(*pair, comparisons)

    @property
    def chosen(self) -> list[dict[str, Any]]:
        """The settings that each round chose, which all backends share."""
        rounds = zip(*self.record.runs.values(), strict=True)
        found = (next((run.chosen for run in runs if run.answers), None) for runs in rounds)
        return [chosen for chosen in found if chosen is not None]

    @property
    def data_notes(self) -> list[str]:
        return self.pool.rounds[0].rows.notes if self.pool else []

    @property
    def baseline_notes(self) -> list[str]:
        return [note for each in self._judges for note in each.baseline_notes]

    @property
    def model_notes(self) -> list[tuple[str, str]]:
        """Each once, after the label of the backend that gave it. That is blank if all did."""
        if self.pool is None:
            return []
        said = {e.label: _notes_of(self.record.runs[e.label]) for e in self.ran}
        if self.exact:
            said[EXACT_NAME] = dict.fromkeys(n for each in self._judges for n in each.exact_notes)
        shared = set.intersection(*map(set, said.values())) if said else set()
        notes = [("", note) for note in self.pool.judge.notes]
        notes += [
            ("" if n in shared else f"{label}: ", n) for label, own in said.items() for n in own
        ]
        return list(dict.fromkeys(notes + [("", note) for note in self.baseline_notes]))

    @property
    def notes(self) -> list[str]:
        return [*self.data_notes, *map("".join, self.model_notes), *self.flaws]

    @property
    def flaws(self) -> list[str]:
        """What is wrong with each model."""
        models = self.ran
        if self.exact and all(e.figures["flaw"] != self.exact.figures["flaw"] for e in models):
            models.append(self.exact)
        return list(_flaws_of([*models, self.baseline]))

    def to_dict(self) -> dict[str, Any]:
        """What ``--json`` has beside the backends' results. Its lead is the first contender's."""
        if not (self.pool and self.ran):
            return {"seed": self.record.seed, "repeats": len(self.record.rounds)}
        pool, contender, chosen = self.pool, self.contenders[0].figures, self.chosen
        shared = {
            k: v if all(c.get(k) == v for c in chosen) else None for k, v in chosen[0].items()
        }
        lead = ("balanced_accuracy", "lead", "lead_interval", "p_value", "winner")
        return {
            **pool.rounds[0].rows.facts,
            **shared,
            "bandwidths": [each.get("bandwidth") for each in chosen],
            "chosen": chosen,
            "seed": self.record.seed,
            "repeats": len(self.record.rounds),
            **pool.judge.to_dict(),
            **pool.judge.entries(pool.exact, "exact_"),
            **pool.judge.entries(pool.baseline, "baseline_"),
            **{key: contender[key] for key in lead},
        }


def _notes_of(runs: Sequence[Run]) -> dict[str, Any]:
    return dict.fromkeys(note for run in runs for note in run.notes)


def _flaws_of(entries: Sequence[Entry | None]) -> Iterator[str]:
    for entry in entries:
        if entry and entry.performance:
            yield from entry.performance.notes(entry.subject)
