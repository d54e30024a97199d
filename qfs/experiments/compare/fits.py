"""The three kinds of fit in a study: the exact one, the baseline, and the run on a backend.

Each is a function of its arguments alone, so that any process can make it, and none raises.
"""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import clone

from qfs.analysis.planning import Consent
from qfs.analysis.planning.settling import narrowest_workload, settled, without_private_settings
from qfs.core.digest import digest
from qfs.core.errors import QfsWarning, TooLargeError
from qfs.core.secrets import cause_of
from qfs.estimators.base import Estimator
from qfs.estimators.workload import Workload
from qfs.execution import BackendSettings, Executor
from qfs.experiments.compare.pipelines import FeaturesThen
from qfs.experiments.compare.records import Run
from qfs.experiments.data import Split
from qfs.experiments.kernel_quality import KernelQuality
from qfs.experiments.run import BaselineResult, fit_and_test, model_entries
from qfs.kernels import Kernel, cache

Warned = tuple[str, type[Warning]]


@dataclass
class Detail:
    """A fit at length, for the report's pictures. ``gram_rows`` are positions of training rows."""

    model: Estimator | None
    gram: np.ndarray | None
    gram_rows: np.ndarray | None
    quality: KernelQuality | None = None

    @classmethod
    def of(cls, model: Estimator, quality: KernelQuality | None = None) -> "Detail":
        fit = model.summary()
        drawn = None if isinstance(model, FeaturesThen) else model  # it is tied to its backend
        return cls(drawn, None if fit.gram is None else fit.gram.values, fit.gram_rows, quality)


@dataclass
class Fit:
    """What a fit leaves behind. An exact one beyond simulation has neither answers nor an error.

    Attributes
    ----------
    choices, kernel : dict
        What an exact fit chose for the settings that were "auto", and its kernel's numbers.
    subjects : list of str
        What a paid run was the first repeat to measure. See ``Executor.for_repeat``.
    """

    run: Run = field(default_factory=Run)
    choices: dict[str, Any] = field(default_factory=dict)
    kernel: dict[str, Any] = field(default_factory=dict)
    subjects: list[str] = field(default_factory=list)
    warned: Sequence[Warned] = ()
    detail: Detail | None = None
    exception: Exception | None = None

    @classmethod
    def failed(cls, error: Exception, options: Mapping[str, Any] | None = None) -> "Fit":
        # A traceback would keep the failed fit's matrices alive.
        return cls(Run(error=cause_of(error, options or {})), exception=error.with_traceback(None))


def attempt(make: Callable[..., Fit], options: Mapping[str, Any], *arguments: Any) -> Fit:
    """Keep the warnings and any failure. ``options`` may hold credentials, which are blanked."""
    with warnings.catch_warnings(record=True, action="always", category=QfsWarning) as caught:
        try:
            fit = make(*arguments)
        except Exception as error:  # an SDK may raise anything, and the other runs go on
            fit = Fit.failed(error, options)
    fit.warned = list(dict.fromkeys((str(each.message), each.category) for each in caught))
    return fit


def fit_baseline(model: Estimator, split: Split) -> Fit:
    baseline = BaselineResult.of(model, split)
    return Fit(Run(baseline.answers, notes=baseline.notes))


def fit_exactly(model: Estimator, split: Split, devices: Sequence[Executor], detailed: bool) -> Fit:
    """Settles the preparation for these devices, and gives the answers to compare with."""
    stated = model.get_params(deep=False)
    try:
        # From this fit's checkpoint, native's own would resume and seem to cost nothing.
        rows = split.X_train, split.y_train, split.X_test, split.groups_train
        workload = narrowest_workload(without_private_settings(model), devices, *rows)
        workload.run()
        (exact := workload.model).name_columns(split.known_names)
        answers = exact.answers(split.X_test)
    except TooLargeError:
        if stated.get("bandwidth") == "auto":
            raise
        return Fit()  # beyond simulation, but perhaps not a device
    exact.set_params(backend=None)
    after = settled(model, exact).get_params(deep=False)
    choices = {k: after[k] for k, v in stated.items() if isinstance(v, str) and after[k] != v}
    run = Run(answers, chosen=model_entries(exact), notes=exact.notes_)
    detail = Detail.of(exact) if detailed else None
    return Fit(run, choices, _numbers_of(exact.summary().kernel), detail=detail)


def fit_for_limits(
    model: Estimator, split: Split, widths: Sequence[int], shots: int | None, detailed: bool
) -> Fit:
    """The exact fit for devices that keep no journal, which need not be open for it."""
    settings = BackendSettings(shots=shots or "auto")
    devices = [Executor(settings, max_qubits=width) for width in (None, *widths)]
    return fit_exactly(model, split, devices, detailed)


def fit_on(
    executor: Executor,
    model: Estimator,
    split: Split,
    exact_kernel: Mapping[str, Any],
    detailed: bool,
) -> Fit:
    cache.clear()  # a remembered matrix would look like no circuits and no time
    (fit,) = fit_and_test([(model, executor, split)], Consent())
    cache.clear()
    ideal = _with_numbers(fit.model.summary().kernel, exact_kernel)
    quality = KernelQuality.of(fit.model, split, fit.shots, ideal)
    measures = {
        "kernel_rmse": quality and quality.rmse,
        "shot_noise_rmse": quality and quality.shot_noise_rmse,
        "alignment": quality and quality.alignment,
        "negative_eigenvalues": quality and quality.negative_eigenvalues,
        **{name: vars(fit.usage)[name] for name in ("circuits", "shots", "qpu_seconds", "usd")},
        "seconds": fit.seconds,
    }
    run = Run(fit.answers, None, model_entries(fit.model), measures, fit.model.notes_)
    return Fit(run, detail=Detail.of(fit.model, quality) if detailed else None)


def workload_on(executor: Executor, model: Estimator, split: Split) -> Workload:
    """What ``fit_on`` will run, to be priced."""
    model = clone(model).set_params(backend=executor)
    return model.workload(split.X_train, split.y_train, split.X_test, groups=split.groups_train)


def seeded(model: Estimator, seed: int, choices: Mapping[str, Any] | None = None) -> Estimator:
    return clone(model).set_params(random_state=seed, **(choices or {}))


def _numbers_of(kernel: Kernel | None) -> dict[str, Any]:
    """Such as a projected kernel's scale, which noise moves. Unlike a kernel they can be stored."""
    if kernel is None:
        return {}
    numbers = {k: v for k, v in kernel.get_params(deep=False).items() if isinstance(v, Real)}
    return {"feature_map": digest(kernel.feature_map), "numbers": numbers}


def _with_numbers(kernel: Kernel | None, exact: Mapping[str, Any]) -> Kernel | None:
    """The exact fit's kernel, unless training has moved the map's weights elsewhere."""
    if kernel is None or not exact:
        return None
    is_same_map = exact["feature_map"] == digest(kernel.feature_map)
    return kernel.model_copy(update=exact["numbers"]) if is_same_map else kernel
