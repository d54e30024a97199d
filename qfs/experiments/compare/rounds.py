"""Runs a comparison: an exact fit for each repeat, and then each backend in turn."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from qfs.analysis.planning import Consent
from qfs.core.errors import (
    BackendError,
    InputError,
    QfsWarning,
    TooLargeError,
    UnsupportedError,
    warn_caller,
)
from qfs.core.isolation import ignoring
from qfs.core.memory import require_memory
from qfs.core.progress import track
from qfs.estimators.base import Estimator
from qfs.estimators.candidates import auto_width
from qfs.evaluation.scoring import Scoring
from qfs.execution import BackendLike, BackendSettings, Executor
from qfs.execution.labels import describe_backend
from qfs.experiments.compare.results import BackendResult, Results, Round
from qfs.experiments.config.schema import (
    MAX_REPEATS,
    backend_block,
    searching_by,
    without_private_settings,
)
from qfs.experiments.data import Split, split_arrays
from qfs.experiments.files import staged_folder, write_results
from qfs.experiments.predict import write_test_predictions
from qfs.experiments.run import (
    BaselineResult,
    Experiment,
    FitResult,
    fit_and_test,
)
from qfs.kernels import cache


class Comparison(Results):
    """What :func:`qfs.compare` returns: the figures, and the files that they make."""

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the report, JSON, predictions and Gram matrices. Returns the report's path."""
        with staged_folder(Path(folder)) as staging:
            self.write(staging)
        return Path(folder, "report.html")

    def write(self, folder: Path) -> None:
        from qfs.experiments.compare.report import comparison_report  # loads matplotlib

        models = {result.label: result.answers for result in self.succeeded}
        if self.exact_answers:
            models["exact"] = self.exact_answers
        models["baseline"] = [each.baseline.answers for each in self.rounds]
        splits = [each.split for each in self.rounds]
        write_test_predictions(folder / "predictions.csv", splits, models)
        np.savez(folder / "gram_matrices.npz", **self.gram_matrices())
        write_results(folder, self.to_dict(), comparison_report(self))


def compare(
    model: Estimator,
    X: Any,
    y: Any,
    backends: Sequence[BackendLike],
    *,
    X_test: Any = None,
    y_test: Any = None,
    groups: Any = None,
    groups_test: Any = None,
    scoring: str | Callable | None = None,
    test_size: float = 0.25,
    repeats: int = 1,
    random_state: int | None = None,
) -> Comparison:
    """Fit and test a model on each backend, beside its exact simulation and a classical baseline.

    A backend that fails is recorded as failed. If all do, ``BackendError`` says why.

    Parameters
    ----------
    model : Estimator
        It is cloned, and its own ``backend`` plays no part.
    backends : list of names, mappings or Backend objects
    X_test, y_test : array-like, optional
        Without them ``test_size`` of the rows is held out: stratified, a row's copies together.
    groups, groups_test : array-like, optional
        A name for each row of X, or of X_test, such as its patient. Rows that share one stay
        together in the split and the searches, and are one unit in the intervals.
    scoring : str or scorer, optional
        A scikit-learn scorer. By default the model's own, or else accuracy or R².
    repeats : int
        Each repeat has the next seed, for its split and its shots.
    random_state : int, optional
        The first seed. By default the model's, or 0.

    Examples
    --------
    >>> import qfs
    >>> X, y = qfs.datasets.make_havlicek(24, random_state=0)
    >>> model = qfs.QSVC(qfs.FidelityKernel(), bandwidth=None)
    >>> frame = compare(model, X, y, ["native", {"shots": 100}]).to_frame()
    >>> (frame["kernel_rmse"] < 1e-10).to_dict()
    {'native': True, 'native, 100 shots': False}
    """
    if not isinstance(model, Estimator):
        raise InputError("compare takes a qfs estimator first: compare(QSVC(), X, y, backends).")
    if not isinstance(backends, list | tuple) or not backends:
        raise InputError("backends takes a list, such as ['native', {'shots': 1000}].")
    if not isinstance(repeats, Integral) or not 1 <= repeats <= MAX_REPEATS:
        raise InputError(f"repeats takes a whole number from 1 to {MAX_REPEATS}, not {repeats!r}.")
    if random_state is not None and not (isinstance(random_state, Integral) and random_state >= 0):
        raise InputError(f"random_state takes a whole number from 0, not {random_state!r}.")
    seed = next(int(s) for s in (random_state, model.random_state, 0) if isinstance(s, Integral))
    settings = [BackendSettings.of(backend) for backend in backends]
    model = searching_by(clone(model).set_params(backend=None), scoring)
    task: Any = "classification" if is_classifier(model) else "regression"
    given = {"X_test": X_test, "y_test": y_test, "groups": groups, "groups_test": groups_test}
    split = partial(split_arrays, X, y, task, test_size=test_size, **given)
    splits = _splits(split(seed), split, seed, repeats)
    stated = model.get_params(deep=False).get("scoring") if scoring is None else scoring
    scorer = Scoring.of(stated, task, splits[0].y_train)
    described = " ".join(repr(without_private_settings(model)).split())
    config = {"model": described, **backend_block(settings), "seed": seed, "repeats": repeats}
    # Every backend and repeat would give the same warnings again.
    with warnings.catch_warnings(record=True, action="always", category=QfsWarning) as caught:
        found = Comparison(None, *_run(model, splits, settings, seed, Consent()), config, scorer)
    said = [(str(each.message), each.category) for each in caught]
    said += [(note, QfsWarning) for note in (*found.baseline_notes, *found.flaws)]
    for message, category in dict.fromkeys(said):
        warn_caller(message, category)
    return found


def compare_experiment(experiment: Experiment, consent: Consent) -> Comparison:
    config = experiment.config
    splits = _splits(experiment.split, experiment.data.split, config.seed, config.repeats)
    with ignoring(QfsWarning):  # the notes hold them, with their backends
        rounds, results = _run(experiment.model, splits, config.all_backends, config.seed, consent)
    return Comparison(experiment.name, rounds, results, config.shareable(), experiment.scoring)


def _splits(first: Split, split: Callable[[int], Split], seed: int, repeats: int) -> list[Split]:
    """``first``, which was made with ``seed``, and a split for each further repeat."""
    size = first.X_train.nbytes + first.X_test.nbytes
    require_memory(size * (repeats - 1), f"Keeping {repeats:,} splits", "Use fewer repeats.")
    return [first, *(split(seed + i) for i in range(1, repeats))]


def _run(
    model: Estimator,
    splits: list[Split],
    backends: Sequence[BackendSettings],
    seed: int,
    consent: Consent,
) -> tuple[list[Round], list[BackendResult]]:
    results = [BackendResult(*pair) for pair in zip(backends, _labels(backends), strict=True)]
    executors: dict[str, Executor] = {}
    for result in results:
        with result.failure_recorded():
            executors[result.label] = Executor(result.backend, ask=consent.ask)

    rounds: list[Round] = []
    for i, split in enumerate(splits if _working(results) else ()):
        rounds.append(_exact_round(model, split, seed + i, [*executors.values()], keep_fit=i == 0))

    for result in _working(results):
        with result.failure_recorded():
            _run_backend(result, executors[result.label], rounds, consent)
    if not _working(results):
        raise BackendError("No backend ran. " + " ".join(f"{r.label}: {r.error}" for r in results))
    return rounds, results


def _run_backend(
    result: BackendResult, executor: Executor, rounds: list[Round], consent: Consent
) -> None:
    fits = [(each.model, executor.for_repeat(i), each.split) for i, each in enumerate(rounds)]
    cache.clear()  # a remembered matrix would look like no circuits and no time
    with track(result.label, len(rounds)) as advance:
        for fit, each in zip(fit_and_test(fits, consent), rounds, strict=True):
            result.add(fit, each)
            cache.clear()
            advance(1)


def _working(results: list[BackendResult]) -> list[BackendResult]:
    return [result for result in results if result.error is None]


def _labels(backends: Sequence[BackendSettings]) -> list[str]:
    labels = [describe_backend(backend) for backend in backends]
    counts = Counter(labels)
    return [f"{label} (#{i})" if counts[label] > 1 else label for i, label in enumerate(labels, 1)]


def _exact_round(
    model: Estimator, split: Split, seed: int, devices: list[Executor], keep_fit: bool
) -> Round:
    """Fit exactly, which settles the preparation and gives the answers to compare with."""
    model = clone(model).set_params(random_state=seed)
    baseline = partial(BaselineResult.of, model, split)
    try:
        # From this fit's checkpoint, native's own would resume and seem to cost nothing.
        exact = _fit_narrowest(without_private_settings(model), split, devices)
    except TooLargeError:
        if model.get_params().get("bandwidth") == "auto":
            raise
        return Round(split, model, baseline())  # beyond simulation, but perhaps not a device
    return Round(
        split,
        _settled(model, exact.model),
        baseline(),
        exact.answers,
        exact.model.summary().kernel,
        exact.model if keep_fit else None,
    )


def _fit_narrowest(model: Estimator, split: Split, devices: list[Executor]) -> FitResult:
    """A device that the model cannot shrink to is passed over here, and fails by itself later."""

    def fit(width: int | None) -> FitResult:
        exact = Executor(max_qubits=width, stands_in_for=devices)
        (result,) = fit_and_test([(model, exact, split)], Consent())
        return result

    limits = {width for each in devices for width in (auto_width(each), each.max_qubits)}
    for width in sorted(filter(None, limits)):
        with suppress(UnsupportedError):
            return fit(width)
    return fit(None)


def _settled(model: Estimator, fitted: Estimator) -> Estimator:
    """The unfitted model with the fit's automatic choices stated outright."""
    stated, fit = model.get_params(deep=False), fitted.summary()
    chosen: dict[str, Any] = {}
    if stated.get("n_qubits") == "auto" and fit.n_qubits:
        chosen["n_qubits"] = fit.n_qubits
    if stated.get("bandwidth") == "auto" and (fit.bandwidth or fit.preparation):
        chosen["bandwidth"] = fit.bandwidth or fit.preparation and fit.preparation.setting
    for name, value in (("C", fit.C), ("alpha", fit.alpha)):
        if stated.get(name) == "auto" and value:
            chosen[name] = value
    if chosen.get("bandwidth", 0) is None and stated.get("scale_target") == "auto":
        chosen["scale_target"] = True  # which a stated bandwidth of None would switch off
    return clone(model).set_params(**chosen)
