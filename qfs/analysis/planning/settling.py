"""Makes a model's automatic choices once, so that several devices all get the same model."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from sklearn.base import clone

from qfs.core.errors import UnsupportedError
from qfs.estimators.base import Estimator
from qfs.estimators.candidates import auto_width
from qfs.estimators.workload import Workload
from qfs.execution import Executor

# Settings of an estimator that mean something only on the user's own machine.
PRIVATE_SETTINGS = ("checkpoint", "callback")


def searching_by(model: Estimator, scoring: str | Callable | None) -> Estimator:
    """Let the model search by the score that it is tested by, unless it has one of its own."""
    if model.get_params(deep=False).get("scoring", "has no such setting") is None:
        model.set_params(scoring=scoring)
    return model


def has_private_settings(model: Estimator) -> bool:
    return any(model.get_params(deep=False).get(name) is not None for name in PRIVATE_SETTINGS)


def without_private_settings(model: Estimator) -> Estimator:
    """An unfitted copy that writes no file and calls nothing of the user's."""
    private = model.get_params(deep=False).keys() & PRIVATE_SETTINGS
    return clone(model).set_params(**dict.fromkeys(private))


def narrowest_workload(
    model: Estimator,
    devices: Sequence[Executor],
    X: Any,
    y: Any,
    X_test: Any = None,
    groups: Any = None,
    only_plans: bool = False,
) -> Workload:
    """An exact fit of a clone, as wide as the narrowest device, that has not run yet.

    A device that the model cannot shrink to is passed over here, and fails by itself later.
    """

    def workload(width: int | None) -> Workload:
        exact = Executor(max_qubits=width, stands_in_for=devices, only_plans=only_plans)
        return clone(model).set_params(backend=exact).workload(X, y, X_test, groups=groups)

    for width in widths_of(devices):
        with suppress(UnsupportedError):
            return workload(width)
    return workload(None)


def widths_of(devices: Sequence[Executor]) -> list[int]:
    """The widths to which these devices would shrink a model, from the narrowest on."""
    limits = {width for each in devices for width in (auto_width(each), each.max_qubits)}
    return sorted(filter(None, limits))


def settled(model: Estimator, chosen_by: Estimator) -> Estimator:
    """The unfitted model with the automatic choices of a fit, or of its setup, stated outright."""
    stated, fit = model.get_params(deep=False), chosen_by.summary()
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
