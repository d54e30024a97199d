"""A model's cross-validated answers on a sample of its training rows, under a device's noise."""

import copy
import math
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from numpy.random import Generator, default_rng
from sklearn.base import clone

from qfs.analysis.planning.rehearsal import Rehearsal, StandIn, rows_within
from qfs.analysis.planning.settling import settled, without_private_settings
from qfs.core.errors import QfsError, TooLargeError
from qfs.estimators.base import Estimator
from qfs.estimators.features.measuring import FeatureFit
from qfs.estimators.features.models import FeatureModel
from qfs.estimators.kernel.model import KernelFit
from qfs.estimators.variational.model import VariationalFit
from qfs.evaluation.baselines import constant_answers
from qfs.evaluation.folds import tested_rows
from qfs.evaluation.judge import Judge
from qfs.evaluation.scoring import Answers, Scoring
from qfs.execution import Executor, Phase

MOST_ROWS, FEWEST_ROWS = 300, 24
SECONDS_FOR_A_DEVICE = 10.0
LADDER = (10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 20_000, 50_000, 100_000)
_COUNTS_TRIED = 5  # the stated shots, and a bisection of the ladder
_MOST_QUBITS_TO_TRAIN = 12

# From a count of shots, or None for no shot noise, and the number of a draw, to held-out answers.
Ask = Callable[[int | None, int], Answers]


@dataclass(eq=False)
class Trial(ABC):
    """The rows and folds on which every device is tried. ``fit`` is an exact one, not yet run."""

    fit: KernelFit | FeatureFit | VariationalFit
    scoring: Scoring | None
    size: int = MOST_ROWS

    n_folds = 5
    most_draws = 8

    @cached_property
    def _sample(self) -> tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]]]:
        seed = (self.fit.model.seed_ or 0) + 1  # not the folds that chose the bandwidth
        return self.fit.data.folded_sample(self.size, 3, seed, self.n_folds)

    @property
    def n_rows(self) -> int:
        return len(self._sample[0])

    @property
    def n_draws(self) -> int:
        """Of the shots. About a thousand answers settle a score to half a point."""
        return min(self.most_draws, math.ceil(1000 / self.n_rows))

    @cached_property
    def judge(self) -> Judge | None:
        """Of the held-out rows of all draws, which count once. None where there is no score."""
        rows, folds = self._sample
        if self.scoring is None or not folds:
            return None
        data, tested = self.fit.data, rows[tested_rows(folds)]
        y, units = (np.tile(each[tested], self.n_draws) for each in (data.targets, data.units))
        guess = constant_answers(data.task, data.targets, len(y))
        return Judge(self.scoring, y, units, guess, len(tested))

    def _shuffled(self, X: np.ndarray) -> np.ndarray:
        return X[default_rng(0).permutation(len(X))[:MOST_ROWS]]

    @abstractmethod
    def affordable_rows(self, stand_in: StandIn) -> int: ...

    @abstractmethod
    def on(self, stand_in: StandIn) -> tuple[Rehearsal | None, Ask]: ...

    @property
    @abstractmethod
    def notes(self) -> list[str]: ...

    def gain_of_search(self, exact_score: float) -> float:
        """How far the score owes itself to settings that were chosen on the rows that it tests."""
        return 0.0

    def pooled(self, ask: Ask) -> Callable[[int | None], Answers]:
        """From a count of shots to the answers that ``judge`` scores."""

        @cache
        def answers(shots: int | None) -> Answers:
            if shots is None:
                return Answers.joined([ask(None, 0)] * self.n_draws)
            return Answers.joined([ask(shots, draw) for draw in range(self.n_draws)])

        return answers


class _RehearsedTrial(Trial):
    """The sample's circuits are simulated once, and each count of shots is drawn from that."""

    fit: KernelFit | FeatureFit

    @abstractmethod
    def _answers(self, rehearsal: Rehearsal, shots: int | None, rng: Generator) -> Answers: ...

    @property
    def _is_graded(self) -> bool:
        return self.scoring is not None and not self.scoring.is_default

    def affordable_rows(self, stand_in: StandIn) -> int:
        X = self._shuffled(self.fit.X)
        return stand_in.affordable_rows(self.fit.kernel, X, FEWEST_ROWS, SECONDS_FOR_A_DEVICE)

    def on(self, stand_in: StandIn) -> tuple[Rehearsal, Ask]:
        rehearsal = Rehearsal(self.fit.kernel, self.fit.X[self._sample[0]], stand_in)
        return rehearsal, lambda shots, draw: self._answers(rehearsal, shots, default_rng(draw))


class KernelTrial(_RehearsedTrial):
    """The model is trained and tested on parts of one rehearsed Gram matrix."""

    fit: KernelFit

    def _answers(self, rehearsal: Rehearsal, shots: int | None, rng: Generator) -> Answers:
        (rows, folds), K = self._sample, rehearsal.gram(shots, rng)
        return self.fit.held_out_answers(K, self.fit.data[rows], folds, self._is_graded)

    def gain_of_search(self, exact_score: float) -> float:
        """By nested cross-validation. A search on far more rows than the sample gains little."""
        (rows, folds), model = self._sample, without_private_settings(self.fit.model)
        stated = model.get_params(deep=False)
        searches = any(stated.get(name) == "auto" for name in ("bandwidth", "C", "alpha"))
        if not (searches and self.judge) or self.fit.trainer or 2 * len(rows) < len(self.fit.X):
            return 0.0
        model.set_params(backend=self.fit.executor.for_search())
        if stated["n_qubits"] == "auto":
            model.set_params(n_qubits=self.fit.model.summary().n_qubits)
        data, parts = self.fit.data[rows], []
        with suppress(QfsError):  # a fold may be too small to search in
            for train, test in folds:
                own = data[train]
                fitted = clone(model).fit(own.X, own.targets, groups=own.groups)
                parts.append(fitted.answers(data.X[test]))
            return exact_score - self.judge.value(Answers.joined(parts * self.n_draws))
        return 0.0

    @property
    def notes(self) -> list[str]:
        if self.fit.trainer is None:
            return []
        return ["The kernel is rehearsed at its starting weights, before train_kernel moves them."]


class FeatureTrial(_RehearsedTrial):
    """The classical model is trained and tested on parts of one table of rehearsed features."""

    n_folds = 3
    most_draws = 3

    def _answers(self, rehearsal: Rehearsal, shots: int | None, rng: Generator) -> Answers:
        (rows, folds), model = self._sample, self.fit.model
        assert isinstance(model, FeatureModel)
        data = replace(self.fit.data[rows], X=rehearsal.drawn(shots, rng))
        return model.held_out_answers(data, folds, self._is_graded)

    @property
    def notes(self) -> list[str]:
        return ["The classical model is rehearsed at one setting, without its search."]


class VariationalTrial(Trial):
    """The model is trained without noise, and predicts under the device's."""

    fit: VariationalFit
    n_folds = 3
    most_draws = 3

    @cached_property
    def _model(self) -> Estimator:
        model = settled(without_private_settings(self.fit.model), self.fit.model)
        return model.set_params(backend=self.fit.executor.for_search())

    @cached_property
    def _trained(self) -> list[tuple[Estimator, np.ndarray]]:
        """A model for each fold, and the rows that it has not seen."""
        data, folds = self.fit.data[self._sample[0]], self._sample[1]
        X, y = data.X, data.targets
        return [(clone(self._model).fit(X[train], y[train]), X[test]) for train, test in folds]

    def affordable_rows(self, stand_in: StandIn) -> int:
        if (width := self.fit.model.n_qubits_) > _MOST_QUBITS_TO_TRAIN:
            raise TooLargeError(f"Training on {width} qubits takes too long for a plan.")
        X, point = self._shuffled(self.fit.data.X), self.fit.training.descent.point

        def seconds(n_rows: int) -> float:
            def phases(executor: Executor) -> list[Phase]:
                batches = self.fit.model._prediction_batches(X[:n_rows], point, executor)
                return [Phase("predict", [[*batches]])]

            return _COUNTS_TRIED * self.most_draws * stand_in.seconds(phases)

        return rows_within(seconds, FEWEST_ROWS, len(X), SECONDS_FOR_A_DEVICE)

    def on(self, stand_in: StandIn) -> tuple[None, Ask]:
        def ask(shots: int | None, draw: int) -> Answers:
            backend = stand_in.changed(shots=shots, seed=draw).executor
            parts = [copy.copy(m).set_params(backend=backend).answers(X) for m, X in self._trained]
            return Answers.joined(parts)

        return None, ask

    @property
    def notes(self) -> list[str]:
        return [
            "The model was trained without noise or shots, and only predicts under each device's. "
            "Training on a device can end elsewhere, and may need more shots."
        ]


def point(judge: Judge) -> float:
    """A hundredth of the score's scale, which for an error is that of a constant guess."""
    is_a_share = judge.scoring.is_named and not judge.scoring.name.startswith("neg_")
    return 0.01 * (1 if is_a_share else abs(judge.constant.score.value) or 1)


def fewest_shots(
    judge: Judge, answers: Callable[[int | None], Answers], shots: int | None, least: int
) -> int | None:
    """A count on the ladder, from ``least``, or ``shots``, that comes within a point of the best.

    The bisection takes scores to rise with the shots. They need not, so it stays below stated
    shots that are enough.
    """
    best = max(judge.value(answers(None)), judge.value(answers(shots)))
    enough = best - point(judge)
    ladder = [count for count in LADDER if count >= least]
    if shots and shots >= least and judge.value(answers(shots)) >= enough:
        ladder = [*(count for count in ladder if count < shots), shots]
    at = bisect_left(ladder, True, key=lambda count: judge.value(answers(count)) >= enough)
    return ladder[at] if at < len(ladder) else None
