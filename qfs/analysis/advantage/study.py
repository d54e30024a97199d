"""The study from end to end: choose on training rows, measure, decide, and only then test."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Annotated, Any, cast

import numpy as np
from pydantic import Field

from qfs.analysis.advantage import quantum
from qfs.analysis.advantage.classical import classical_views, tuned_families
from qfs.analysis.advantage.contest import Contest
from qfs.analysis.advantage.division import divide
from qfs.analysis.advantage.evidence import Evidence
from qfs.analysis.advantage.grid import Grid
from qfs.analysis.advantage.result import Advantage
from qfs.analysis.advantage.rows import MIN_TRAINING_ROWS
from qfs.analysis.advantage.rule import DecisionRule, Validation, decide
from qfs.analysis.advantage.screening import choices, screen
from qfs.analysis.advantage.tuning import suited_threads
from qfs.core.arguments import checked
from qfs.core.component import Described, checked_as
from qfs.core.docstrings import documented
from qfs.core.errors import QfsWarning, warn_caller
from qfs.core.memory import require_memory
from qfs.estimators.base import Bandwidth, QubitCount, RandomState
from qfs.estimators.inputs import ClassWeight
from qfs.estimators.prepared import CommonSettings
from qfs.evaluation.targets import Task
from qfs.execution import Executor
from qfs.kernels import Kernel
from qfs.kernels.fidelity import FidelityKernel

DEFAULT_MAX_ROWS = 600
MAX_ROWS = 10_000
MATRICES_HELD = 50


@documented(Executor, CommonSettings)
@checked
def advantage(
    X: Any,
    y: Any,
    kernel: Annotated[Kernel | Described, checked_as(Kernel | None)] = None,
    *,
    backend: Any = None,
    bandwidth: Bandwidth = "auto",
    n_qubits: QubitCount = "auto",
    task: Task | None = None,
    scoring: Annotated[str | Callable | None, checked_as(Any)] = None,
    class_weight: ClassWeight = None,
    X_test: Any = None,
    y_test: Any = None,
    groups: Any = None,
    groups_test: Any = None,
    test_size: Annotated[float, Field(ge=0.01, le=0.99)] = 0.25,
    max_rows: Annotated[int, Field(ge=MIN_TRAINING_ROWS, le=MAX_ROWS)] = DEFAULT_MAX_ROWS,
    grid: Annotated[Grid | Described, checked_as(Grid | None)] = None,
    rule: Annotated[DecisionRule | Described, checked_as(DecisionRule | None)] = None,
    random_state: RandomState = 0,
) -> Advantage:
    """Test whether a quantum kernel could win on this data. Most often the answer is no.

    Kernels and bandwidths are chosen on the built-in engine. ``backend`` then measures the chosen
    kernel, at no more than the cost of fitting a ``QSVC`` and predicting the test rows.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The rows, as numbers without gaps. They need no scaling.
    y : array-like of shape (n_samples,)
        The labels or target values.
    kernel : Kernel, str or mapping, default=None
        None screens the built-in maps, each under the fidelity and the projected kernel.
    task : {"classification", "regression"}, default=None
        By default y holds classes if it has text, two values, or up to 20 whole numbers that recur.
    scoring : str or callable, default=None
        A scikit-learn scorer, by which every model is tuned and tested. None is accuracy or R².
    class_weight : dict or "balanced", default=None
        Weights for every model. Without ``scoring`` they are then tuned by balanced accuracy.
    X_test, y_test : array-like, default=None
        Test rows and their targets, in place of holding some out.
    groups, groups_test : array-like, default=None
        A name for each row of X, or of X_test, such as its patient. Rows that share one stay
        together in the split and the folds, and count as one observation in the intervals.
    test_size : float, default=0.25
        The share of the rows to hold out, if there is no ``X_test``.
    max_rows : int, default=600
        More training rows than this, or test rows than four times this, are sampled, with a note.
        Time grows with its cube.
    grid : "quick", "full", mapping or Grid, default=None
        The settings over which both sides are tuned. None is "quick".
    rule : mapping or DecisionRule, default=None
        The thresholds that lead to the verdict.
    random_state : int, RandomState or Generator, default=0
        Seeds the split, the folds, the classical models and the shots.

    Returns
    -------
    Advantage
        The verdict, its evidence, and every tuned model's test score.

    Examples
    --------
    >>> import qfs
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> qfs.advantage(X, y, kernel="fidelity", grid={"trees": [], "widths": []}).contest.outcome
    'tie'
    """
    grid, rule = cast(Grid, grid or Grid()), cast(DecisionRule, rule or DecisionRule())
    kernel = cast(Kernel | None, kernel)
    seed = random_state
    if not isinstance(seed, int):
        seed = int(np.random.default_rng(seed).integers(2**31))
    division = divide(
        *(X, y, X_test, y_test, groups, groups_test),
        task=task,
        test_size=test_size,
        max_rows=max_rows,
        n_folds=grid.folds,
        seed=seed,
        scoring=scoring,
        class_weight=class_weight,
    )
    training, test = division.training, division.test
    n_rows = len(training.y)
    require_memory(8 * MATRICES_HELD * n_rows**2, f"A study of {n_rows:,} rows", "Lower max_rows.")
    executor = Executor(backend, seed)

    with suited_threads(n_rows), ExitStack() as approval:
        options = choices(training.X, kernel, bandwidth, n_qubits, grid, executor)
        finalists, screened = screen(options, training, grid, tune_gamma=kernel is None)
        if not executor.is_exact or executor.capabilities.journaled:
            finalists = finalists[:1]  # the runner-up is not worth its shots
        phases = quantum.phases(finalists, training.X, test.X, executor)
        approval.enter_context(executor.approved(phases))
        measured = [quantum.measure(each, training, grid, executor) for each in finalists]
        best, choice = measured[0], finalists[0]

        views = classical_views(training.X, choice.kernel.feature_map, choice.preparation)
        classical = tuned_families(training, division.pool, views, grid, seed)
        evidence = Evidence.of(best.gram.values, training, views, rule.max_training_difference)
        validation = Validation.of(training, best.tuned, classical)
        is_fidelity = isinstance(choice.kernel, FidelityKernel)
        verdict, steps = decide(evidence, validation, rule, is_fidelity)

        entrants = {each.choice.name: each.tuned for each in measured}
        contest = Contest.hold(entrants, classical, division)

    shots = evidence.concentration.shots_to_resolve
    model = choice.estimator(training, best.tuned.candidate.settings["C"])
    if class_weight is not None:
        model.set_params(class_weight=class_weight)
    doubts = [*contest.flaws, *best.gram.notes, *_noise_notes(best, evidence, executor)]
    for doubt in doubts:
        warn_caller(doubt, QfsWarning)
    return Advantage(
        verdict=verdict,
        steps=steps,
        evidence=evidence,
        shots_to_resolve=shots if is_fidelity and executor.is_exact and shots < np.inf else None,
        contest=contest,
        model=model.set_params(backend=executor.settings, random_state=seed),
        choice=choice,
        screened=screened,
        rule=rule,
        usage=executor.usage,
        notes=[*division.notes, *doubts],
        training=training,
    )


def _noise_notes(best: quantum.Measured, evidence: Evidence, executor: Executor) -> list[str]:
    if executor.is_exact:
        return []
    notes = ["Noise in a measured kernel can raise g and d without making the kernel any better."]
    variances = best.gram.variances
    if variances is not None and variances.mean() > evidence.concentration.variance / 2:
        notes.append(
            "Shot noise is larger than the differences between the kernel's entries. Use more "
            "shots, or a smaller bandwidth."
        )
    return notes
