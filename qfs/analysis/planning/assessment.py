"""A plan with advice: whether its shots suffice, whether its budget does, and a cheaper way."""

import copy
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

from sklearn.pipeline import Pipeline

from qfs.analysis.planning.rehearsal import StandIn
from qfs.analysis.planning.remedies import remedies
from qfs.analysis.planning.resolution import Resolution, resolution
from qfs.analysis.planning.steps import quantum_step
from qfs.backends import RemoteBackend
from qfs.backends.asking import asking
from qfs.core.docstrings import documented
from qfs.core.errors import BudgetError, TooLargeError, UnsupportedError
from qfs.core.progress import track
from qfs.estimators.base import Estimator
from qfs.estimators.features.measuring import FeatureFit
from qfs.estimators.kernel.model import KernelFit
from qfs.estimators.workload import Plannable, Workload
from qfs.execution import Cost, Executor, Plan
from qfs.execution.budget import Guard
from qfs.execution.cost import amount
from qfs.execution.settings import Budget
from qfs.kernels.fidelity import FidelityKernel
from qfs.kernels.projected import ProjectedKernel


@documented()
@dataclass(frozen=True, eq=False, repr=False)
class AssessedPlan(Plan):
    """A :class:`Plan` with advice, as ``qfs.plan`` returns it. Print it for a summary.

    Attributes
    ----------
    resolution : Resolution or None
        Whether the shots can tell the kernel's entries apart, from a rehearsal under the device's
        noise, and what would help.
    projected : Cost or None
        The same experiment with the projected kernel.
    notes : tuple of str
        What else you should know, such as that a run would pass its budget.
    """

    resolution: Resolution | None = None
    projected: Cost | None = None
    notes: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """The figures, without the runs and the device, as ``qfs plan --json`` prints them."""
        figures = {k: value for k, value in vars(self).items() if k not in ("runs", "device")}
        return figures | {
            "phases": {name: asdict(cost) for name, cost in self.phases.items()},
            "resolution": self.resolution and self.resolution.to_dict(),
            "projected": self.projected and asdict(self.projected),
        }

    def _costs(self) -> dict[str, Cost]:
        instead = {"projected kernel instead": self.projected} if self.projected else {}
        return super()._costs() | instead

    def _remarks(self) -> list[str]:
        return [str(remark) for remark in (self.resolution, *self.notes) if remark]


@documented(Estimator.fit)
def plan(
    model: Plannable | Pipeline,
    X: Any,
    y: Any = None,
    X_test: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
) -> AssessedPlan:
    """Price fitting a model on its backend, and predicting some rows.

    No job is sent and no budget is needed. The model itself stays unfitted.

    Parameters
    ----------
    model : estimator, Pipeline, QuantumRecommender or QuantumLayer
        In a pipeline, one step is the quantum one.
    X : array-like of shape (n_samples, n_features)
        The training rows. For a recommender they are the ratings, and for a layer one batch.
    y : array-like of shape (n_samples,), default=None
        The targets, if the model needs any.
    X_test : array-like of shape (n_test, n_features), default=None
        Rows whose prediction is part of the price. For a recommender they are users.

    Returns
    -------
    AssessedPlan
        The circuits, shots, jobs, QPU seconds and dollars, and whether the shots suffice.

    Examples
    --------
    >>> import qfs
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> cost = qfs.plan(qfs.QSVC(bandwidth=1.0, backend={"shots": 1000}), X[:100], y[:100])
    >>> cost.circuits, cost.shots
    (4950, 4950000)
    """
    model, X, X_test = quantum_step(model, X, y, X_test)
    backend = Executor(model.backend, only_plans=True)
    made, workload, device = priced(model, backend, X, y, X_test, sample_weight, groups)
    return replace(_advised(made, workload, backend), projected=_projected(workload, device))


def priced(
    model: Plannable,
    backend: Executor,
    X: Any,
    y: Any,
    X_test: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
) -> tuple[AssessedPlan, Workload, Executor]:
    """The plan without a rehearsal, its workload, and the executor whose prices it has."""
    model = copy.copy(model)
    model.backend = backend
    workload = model.workload(X, y, X_test, sample_weight, groups)
    device = _as_priced(workload.executor)
    made, notes = device.plan(workload.phases()), []
    if device is not workload.executor:
        notes.append("This backend is free. The figures are those of the real device.")
        notes += over_budget(device.settings.budget, made.total)
    elif device.guard is not None and device.capabilities.journaled:
        notes += _budget_notes(device.guard, made)
    elif made.seconds is None or lacks_shots_for_a_price(device):
        notes.append(
            "This backend is free. Set `shots` to see the real device's QPU time or price."
        )
    if X_test is None and isinstance(workload, KernelFit | FeatureFit):
        notes.append("This is the fit alone. Give X_test to include prediction.")
    return _with_notes(made, device, notes), workload, device


def assessed(
    made: Plan, workload: Workload, device: Executor, notes: Sequence[str]
) -> AssessedPlan:
    return _advised(_with_notes(made, device, notes), workload, device)


def _with_notes(made: Plan, device: Executor, notes: Sequence[str]) -> AssessedPlan:
    own: list[str] = []
    if isinstance(device.backend, RemoteBackend):
        with asking(device.backend, "read the hours"):
            own += filter(None, [device.backend.availability()])
    if made.seconds:
        own.append(
            "QPU time is an estimate. Leave room in a budget of seconds: a job that would pass it "
            "is stopped, and gives no results."
        )
    return AssessedPlan(**vars(made), notes=(*own, *notes))


def _advised(made: AssessedPlan, fit: Workload, device: Executor) -> AssessedPlan:
    if not isinstance(fit, KernelFit | FeatureFit) or not device.shots or len(fit.X) < 3:
        return made
    stand_in = StandIn.of(device, made)
    with track("Rehearsing the shots", 2) as advance:
        if (found := resolution(fit.kernel, fit.X, stand_in)) is None:
            note = "Whether the shots can resolve this kernel could not be simulated."
            return replace(made, notes=(note, *made.notes))
        advance(1)
        return replace(made, resolution=replace(found, remedies=remedies(fit, stand_in, found)))


def lacks_shots_for_a_price(executor: Executor) -> bool:
    """Whether it imitates a real device exactly, so that its plan has only a simulator's price."""
    return executor.shots is None and executor.backend.real_device is not None


def _as_priced(executor: Executor) -> Executor:
    """A simulator that imitates a ``real_device`` is priced as that, which takes larger jobs."""
    if executor.shots is None or (real := executor.backend.real_device) is None:
        return executor
    changes: dict[str, Any] = {"name": real, "noise": None, "options": {}, "seed": None}
    return Executor(executor.settings.model_copy(update=changes), only_plans=True)


def over_budget(budget: Budget | None, cost: Cost) -> list[str]:
    """For a rehearsal, which leaves the real device's account and jobs alone."""
    return [
        f"They come to {amount(unit, needed)}, and the budget is {amount(unit, limit)}."
        for unit, limit in (budget.limits if budget else {}).items()
        if (needed := vars(cost)[unit]) and round(needed, 6) > limit
    ]


def _budget_notes(guard: Guard, made: Plan) -> list[str]:
    try:
        if guard.has_begun(made.runs):  # the plan itself has checked all other work
            guard.check_device(made.runs)
        if guard.is_paid and not guard.limits:
            return ["To run this, give the backend a `budget`."]
        guard.check_limits()
        shots = guard.check(made.runs).cost.shots
    except (BudgetError, UnsupportedError) as error:
        unless = ", unless it is in the journal" if guard.may_resume(made) else ""
        return [f"A run would be refused{unless}: {error}"]
    if shots < made.shots:
        return [f"Thanks to the journal, at most {amount('shots', shots)} remain to be sent."]
    return []


def _projected(fit: Workload, device: Executor) -> Cost | None:
    if (
        isinstance(fit, KernelFit)
        and isinstance(fit.kernel, FidelityKernel)
        and not device.is_exact
    ):
        with suppress(UnsupportedError, TooLargeError):  # not every model can take that kernel
            other = replace(fit, kernel=ProjectedKernel(feature_map=fit.kernel.feature_map))
            return device.plan(other.phases()).total
    return None
