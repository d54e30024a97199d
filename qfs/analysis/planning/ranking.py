"""Ranks devices by a rehearsal of the user's own experiment on each."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from qfs.analysis.planning.assessment import AssessedPlan, lacks_shots_for_a_price, priced
from qfs.analysis.planning.rehearsal import StandIn
from qfs.analysis.planning.resolution import Resolution
from qfs.analysis.planning.settling import narrowest_workload, searching_by, settled
from qfs.analysis.planning.standings import DevicePlan, Ranking
from qfs.analysis.planning.steps import quantum_step
from qfs.analysis.planning.trials import (
    FeatureTrial,
    KernelTrial,
    Trial,
    VariationalTrial,
    fewest_shots,
    point,
)
from qfs.core.docstrings import documented
from qfs.core.errors import BackendError, InputError, QfsError, QfsWarning
from qfs.core.isolation import ignoring
from qfs.core.progress import track
from qfs.core.secrets import cause_of
from qfs.estimators.base import Estimator
from qfs.estimators.features.measuring import FeatureFit
from qfs.estimators.kernel.model import KernelFit
from qfs.estimators.variational.model import VariationalFit
from qfs.estimators.workload import Workload
from qfs.evaluation.judge import Judge
from qfs.evaluation.scores import json_number
from qfs.evaluation.scoring import Answers, Scoring
from qfs.execution import BackendLike, BackendSettings, Executor
from qfs.execution.labels import labels_of

# Without a score, kernel errors that are closer than this factor share a rank.
_ALIKE = 1.1

Price = Callable[[Executor], AssessedPlan]


@dataclass(eq=False)
class _Entrant:
    """A device on its way into the ranking."""

    line: DevicePlan
    settings: BackendSettings
    executor: Executor | None = None
    stand_in: StandIn | None = None
    least_shots: int = 1
    answers: Answers | None = None

    @contextmanager
    def refusal_recorded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # an SDK may raise anything, and the other devices go on
            self.line.error, self.executor = cause_of(error, self.settings.options), None

    @contextmanager
    def failed_rehearsal_noted(self) -> Iterator[None]:
        try:
            yield
        except QfsError as error:
            self.line.notes += (f"It could not be rehearsed, so it has no rank. {error}",)
            self.stand_in = None


@documented(Estimator.fit)
def rank_devices(
    model: Estimator | Pipeline,
    X: Any,
    y: Any,
    backends: Sequence[BackendLike],
    *,
    X_test: Any = None,
    groups: Any = None,
    scoring: str | Callable | None = None,
) -> Ranking:
    """Price an experiment on each backend, and rank them by a rehearsal under their noise.

    No job is sent, and profiles and snapshots need no account. All backends get the width,
    bandwidth and C that :func:`qfs.compare` would give them. Scores come from cross-validation on
    up to 300 training rows, or fewer where the simulation is slow.

    Parameters
    ----------
    model : Estimator or Pipeline
        Its own ``backend`` plays no part.
    backends : list
        Each in any form that ``backend=`` takes. One that cannot run the experiment is listed with
        its reason.
    X_test : array-like of shape (n_test, n_features), default=None
        Rows whose prediction is part of the price. They have no part in the scores.
    scoring : str or callable, default=None
        A scikit-learn scorer. None is the model's own, or else accuracy or R².

    Returns
    -------
    Ranking
        Each device's rank, price, kernel error and forecast score.

    Examples
    --------
    >>> import qfs
    >>> X, y = qfs.datasets.make_havlicek(24, random_state=0)
    >>> devices = [
    ...     {"label": "ions", "noise": "profile:ionq_forte", "shots": 100},
    ...     {"label": "chip", "noise": "profile:iqm_garnet", "shots": 100},
    ... ]
    >>> ranking = qfs.rank_devices(qfs.QSVC(qfs.FidelityKernel(), bandwidth=None), X, y, devices)
    >>> ranking.to_frame()["usd"].sort_index().round().to_dict()
    {'chip': 41.0, 'ions': 2291.0}
    """
    if not isinstance(backends, list | tuple) or not backends:
        raise InputError("backends takes a list, such as [{'noise': 'profile:ionq_forte'}, ...].")
    model, X, X_test = quantum_step(model, X, y, X_test)
    if not isinstance(model, Estimator):
        raise InputError(f"A {type(model).__name__} has no score. Give qfs.plan each backend.")
    settings = [BackendSettings.of(backend) for backend in backends]
    entrants = [
        _Entrant(DevicePlan(label), each)
        for label, each in zip(labels_of(settings), settings, strict=True)
    ]
    for entrant in entrants:
        with entrant.refusal_recorded():
            entrant.executor = Executor(entrant.settings, only_plans=True)

    model = searching_by(clone(model).set_params(backend=None), scoring)
    model.random_state = 0 if model.random_state is None else model.random_state
    with ignoring(QfsWarning):  # the notes hold them
        exact = narrowest_workload(model, _open(entrants), X, y, groups=groups, only_plans=True)
        model, notes = settled(model, exact.model), list(exact.model.notes_)

        def price(executor: Executor) -> AssessedPlan:
            return priced(model, executor, X, y, X_test, groups=groups)[0]

        for entrant in entrants:
            _price(entrant, price)
        _open(entrants)
        trial = _trial_of(exact, scoring or model.get_params(deep=False).get("scoring"))
        if trial is None:
            notes = [f"A {type(model).__name__} cannot be rehearsed, so it is only priced.", *notes]
            return Ranking([each.line for each in entrants], None, None, None, 0, len(X), notes)
        return _rehearsed(entrants, trial, price, notes)


def _open(entrants: list[_Entrant]) -> list[Executor]:
    if executors := [each.executor for each in entrants if each.executor]:
        return executors
    reasons = " ".join(f"{each.line.label}: {each.line.error}" for each in entrants)
    raise BackendError(f"No backend can run it. {reasons}")


def _price(entrant: _Entrant, price: Price) -> None:
    if (executor := entrant.executor) is None:
        return
    with entrant.refusal_recorded():
        line = entrant.line
        line.plan = price(executor)
        line.shots, line.notes = executor.shots, line.plan.notes
        real = executor.backend.real_device or executor.backend
        entrant.least_shots = real.capabilities.min_shots
        if not lacks_shots_for_a_price(executor):
            line.usd, line.seconds = line.plan.usd, line.plan.seconds


def _trial_of(fit: Workload, stated: Any) -> Trial | None:
    if not isinstance(fit, KernelFit | FeatureFit | VariationalFit):
        return None
    scoring, data = None, fit.data
    if get_tags(fit.model).target_tags.required and data.y.ndim == 1:
        scoring = Scoring.of(stated, data.task, data.targets)
    if isinstance(fit, FeatureFit):
        return FeatureTrial(fit, scoring)
    return (KernelTrial if isinstance(fit, KernelFit) else VariationalTrial)(fit, scoring)


def _rehearsed(entrants: list[_Entrant], trial: Trial, price: Price, notes: list[str]) -> Ranking:
    for entrant in entrants:
        if entrant.executor is not None and entrant.line.plan is not None:
            with entrant.failed_rehearsal_noted():
                entrant.stand_in = _stand_in(entrant.executor, entrant.line.plan)
                trial.size = min(trial.size, trial.affordable_rows(entrant.stand_in))
    with track("Rehearsing", len(entrants)) as advance:
        for entrant in entrants:
            with entrant.failed_rehearsal_noted():
                _rehearse(entrant, trial, price)
            advance(1)
    tried, judge = [each for each in entrants if each.stand_in], trial.judge
    exact = guess = None
    if judge is not None and tried and (stand_in := tried[0].stand_in):
        exact = json_number(judge.value(trial.pooled(trial.on(stand_in.without_noise)[1])(None)))
        guess = json_number(judge.constant.score.value)
    _rank(tried, judge)
    if exact is not None and guess is not None and (gain := trial.gain_of_search(exact)) > 0:
        exact = _lowered(exact, gain, guess)
        for line in (each.line for each in tried):
            if line.score is not None and line.interval is not None:
                drop = line.score - _lowered(line.score, gain, guess)
                line.score -= drop
                line.interval = line.interval[0] - drop, line.interval[1] - drop
        notes = [
            f"Scores are lowered by up to {gain:.3f}, which the search for settings gains by "
            "having seen the rows that are scored.",
            *notes,
        ]
    lines = [each.line for each in entrants]
    lines.sort(key=lambda line: (line.rank or np.inf, bool(line.error), line.kernel_rmse or 0))
    rows, total = trial.n_rows if tried else 0, len(trial.fit.data.y)
    if tried:
        notes = [_method(rows, total, judge is not None), *trial.notes, *notes]
    return Ranking(lines, trial.scoring, exact, guess, rows, total, notes)


def _lowered(score: float, gain: float, guess: float) -> float:
    """A device that only guesses has no part in the gain."""
    return max(score - gain, min(score, guess))


def _stand_in(device: Executor, plan: AssessedPlan) -> StandIn:
    stand_in = StandIn.of(device, plan)
    if device.capabilities.noisy and not stand_in.executor.capabilities.noisy:
        raise InputError("It does not describe its noise.")  # and would rank as a perfect device
    return stand_in


def _rehearse(entrant: _Entrant, trial: Trial, price: Price) -> None:
    if entrant.stand_in is None:
        return
    line, judge = entrant.line, trial.judge
    rehearsal, ask = trial.on(entrant.stand_in)
    line.notes = *entrant.stand_in.caveats, *line.notes
    shots = line.shots if rehearsal is None else rehearsal.shots
    if rehearsal is not None:
        line.kernel_rmse = rehearsal.kernel_rmse
        if shots and line.plan:
            found = Resolution.of(rehearsal)
            line.plan = replace(line.plan, resolution=found)
            if not found.resolved:
                line.notes = f"{found.verdict} A plan for it alone says what helps.", *line.notes
    if judge is None:
        return
    answers = trial.pooled(ask)
    entrant.answers, score = answers(shots), judge.score(answers(shots))
    if np.isnan(score.value):
        return
    line.score, line.interval = score.value, (score.low, score.high)
    if judge.performance(answers(None)).flaw_against(judge.constant):
        line.notes = "Under its noise, no number of shots clearly beats a guess.", *line.notes
    elif shots := fewest_shots(judge, answers, shots, entrant.least_shots):
        line.fewest_shots = shots
        with suppress(QfsError):
            settings = entrant.settings.model_copy(update={"shots": shots})
            line.at_fewest_shots = price(Executor(settings, only_plans=True)).total


def _rank(tried: list[_Entrant], judge: Judge | None) -> None:
    """A device drops to a rank of its own only if it is clearly behind the best of the last one."""
    scored = [each for each in tried if each.line.score is not None]

    def is_behind(own: _Entrant, leader: _Entrant) -> bool:
        if judge is None or own.answers is None or leader.answers is None or not scored:
            return (own.line.kernel_rmse or 0) > _ALIKE * (leader.line.kernel_rmse or 0)
        # The interval is for the luck of the rows. That of the few draws can be most of a point.
        lead = judge.lead(leader.answers, own.answers, len(scored) - 1)
        return lead.low > 0 and lead.value > point(judge)

    order = sorted(scored, key=lambda each: -(each.line.score or 0)) or sorted(
        (each for each in tried if each.line.kernel_rmse is not None),
        key=lambda each: each.line.kernel_rmse or 0,
    )
    leader = 0
    for position, entrant in enumerate(order):
        if position and is_behind(entrant, order[leader]):
            leader = position
        entrant.line.rank = leader + 1


def _method(rows: int, total: int, has_score: bool) -> str:
    sample = f"a sample of {rows:,} of the {total:,}" if rows < total else f"the {total:,}"
    said = f"This is a simulation, on {sample} training rows. No job was sent."
    if not has_score:
        return f"{said} There is no single score to forecast, so kernel errors decide the ranks."
    more = " All the rows may score higher." if rows < total else ""
    return f"{said} Scores are cross-validated, and use no test row.{more}"
