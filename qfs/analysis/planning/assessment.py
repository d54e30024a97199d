"""What an experiment would cost, found without sending a job."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from qfs.analysis.planning_resolution import Resolution, resolution
from qfs.backends import Backend
from qfs.core.errors import InputError, UnsupportedError
from qfs.estimators.kernel_model import KernelModel
from qfs.execution import BackendSettings, Executor, Phase
from qfs.execution.budget import BudgetError, amount
from qfs.execution.metering import MeteredRunner, Runs
from qfs.execution.shipments import Cost
from qfs.execution.work import is_journaled
from qfs.kernels.fidelity import FidelityKernel
from qfs.kernels.projected import ProjectedKernel


@dataclass(frozen=True)
class Plan:
    """The cost of an experiment, with its mitigation and calibration. Print it for a summary.

    Attributes
    ----------
    qubits, depth, two_qubit_gates : int
        The model's width, and the largest compiled circuit's depth and two-qubit gates.
    circuits, shots, jobs : int
        In all, as the device counts them: copies side by side are one circuit.
    seconds, usd : float or None
        QPU seconds and US dollars in all. None means unknown.
    phases : dict
        The same five figures for "fit" and for "predict".
    upper_bounds : tuple of str
        The phases whose size depends on results, and is given at its largest.
    resolution : Resolution or None
        Whether the shots can tell the kernel's entries apart.
    projected : Cost or None
        The same experiment with the projected kernel.
    """

    backend: str
    qubits: int
    depth: int
    two_qubit_gates: int
    circuits: int
    shots: int
    jobs: int
    seconds: float | None
    usd: float | None
    phases: dict[str, Cost]
    upper_bounds: tuple[str, ...]
    resolution: Resolution | None = None
    projected: Cost | None = None
    notes: tuple[str, ...] = ()

    @property
    def total(self) -> Cost:
        return sum(self.phases.values(), Cost())

    def to_dict(self) -> dict[str, Any]:
        content = asdict(self)
        if self.resolution:
            content["resolution"]["resolved"] = self.resolution.resolved
            if math.isinf(self.resolution.shots_needed):
                content["resolution"]["shots_needed"] = None
        return content

    def __str__(self) -> str:
        def bound(limited: Any) -> str:
            return ", at most" if limited else ""

        costs = {name + bound(name in self.upper_bounds): c for name, c in self.phases.items()}
        costs["total" + bound(self.upper_bounds)] = self.total
        if self.projected:
            costs["projected kernel instead"] = self.projected
        table = [["", "circuits", "shots", "jobs", "QPU seconds", "US dollars"]]
        table += [[name, *_cells(cost)] for name, cost in costs.items()]
        first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
        lines = [
            "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in table
        ]
        heading = (
            f"{self.backend}: {self.qubits} qubits, depth {self.depth:,}, "
            f"{self.two_qubit_gates:,} two-qubit gates"
        )
        remarks = [*filter(None, [self.resolution]), *self.notes]
        return "\n".join([heading, "", *lines, "", *map(str, remarks)]).rstrip()


def _cells(cost: Cost) -> list[str]:
    counts = [f"{count:,}" for count in (cost.circuits, cost.shots, cost.jobs)]
    prices = [(cost.seconds, ",.1f"), (cost.usd, ",.2f")]
    return counts + ["unknown" if value is None else format(value, spec) for value, spec in prices]


def plan(model: Any, X: Any, y: Any = None, X_test: Any = None, sample_weight: Any = None) -> Plan:
    """Price fitting ``model`` to X and y on its backend, and predicting ``X_test``.

    No job is sent and no budget is needed. The model may be the last step of a ``Pipeline``.

    Examples
    --------
    >>> from qfs import QSVC
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> cost = plan(QSVC(bandwidth=1.0, backend={"shots": 1000}), X[:100], y[:100])
    >>> cost.circuits, cost.shots
    (4950, 4950000)
    """
    if isinstance(model, Pipeline):
        if len(model) > 1:
            steps = clone(model[:-1])
            X = steps.fit_transform(X, y)
            X_test = None if X_test is None else steps.transform(X_test)
        model = model[-1]
    if not hasattr(model, "workload"):
        raise InputError(
            f"A {type(model).__name__} cannot be planned. Pass a qfs model. For a search, plan one "
            "candidate on one fold and multiply."
        )
    executor, phases = model.workload(X, y, X_test, sample_weight)
    device = _as_priced(executor)
    runs = runs_of(device, phases)
    made = priced(model, device, runs)
    notes = [*made.notes]
    if device is not executor:
        notes.append("This backend is free. The figures are those of the real device.")
    elif is_journaled(executor.backend):
        notes += _budget_notes(executor, runs, made.total)
    elif made.seconds is None:
        notes.append("This backend is free. Set `shots` to see the real device's QPU time.")
    if X_test is None and isinstance(model, KernelModel):
        notes.append("This is the fit alone. Give X_test to include prediction.")
    projected = None
    if (other := _with_projected_kernel(model, executor)) is not None:
        with suppress(UnsupportedError):  # not every model can take that kernel
            _, phases = other.workload(X, y, X_test, sample_weight)
            projected = sum(_costs(device, runs_of(device, phases)).values(), Cost())
    return replace(made, projected=projected, notes=tuple(notes))


def _as_priced(executor: Executor) -> Executor:
    """A simulator that imitates a ``real_device`` is priced as that, which takes larger jobs."""
    real = getattr(executor.backend, "real_device", None)
    if real is None or executor.shots is None:
        return executor
    return Executor(_opened(executor, real).model_copy(update={"seed": None}))


def _opened(executor: Executor, backend: Backend) -> BackendSettings:
    return executor.settings.model_copy(update={"name": backend, "noise": None, "options": {}})


def runs_of(executor: Executor, phases: Sequence[Phase]) -> Runs:
    return [(phase, executor.jobs(phase.batches)) for phase in phases]


def _costs(executor: Executor, runs: Runs) -> dict[str, Cost]:
    costs: dict[str, Cost] = {}
    for phase, jobs in runs:
        costs[phase.name] = costs.get(phase.name, Cost()) + executor.cost(jobs) * phase.repeats
    return costs


def priced(model: Any, executor: Executor, runs: Runs) -> Plan:
    """The plan for work that is already cut into jobs."""
    costs = _costs(executor, runs)
    total = sum(costs.values(), Cost())
    batches = [batch for phase, _ in runs for batch in phase.batches]
    circuits = {job.source.circuit for _, jobs in runs for job in jobs}
    found, notes = None, []
    if isinstance(model, KernelModel) and batches and executor.shots:
        found = resolution(batches[0], executor.shots, _survival(executor, runs))
        if found is None:
            notes.append("Whether the shots can resolve this kernel could not be simulated.")
    if total.seconds:
        notes.append(
            "QPU time is an estimate. Leave room in a budget of seconds: a job that would pass it "
            "is stopped, and gives no results."
        )
    return Plan(
        executor.backend.name,
        qubits=max((batch.circuit.n_qubits for batch in batches), default=0),
        depth=max((circuit.depth for circuit in circuits), default=0),
        two_qubit_gates=max((circuit.two_qubit_gates for circuit in circuits), default=0),
        **vars(total),
        phases=costs,
        upper_bounds=tuple(dict.fromkeys(phase.name for phase, _ in runs if phase.upper_bound)),
        resolution=found,
        notes=tuple(notes),
    )


def _survival(executor: Executor, runs: Runs) -> float:
    """The chance of a shot without error, for the shallowest circuit that carries data."""
    chip = executor.backend.chip
    circuits = [job.source.circuit for job in runs[0][1] if job.source.circuit.n_columns]
    if chip is None or not circuits:
        return 1.0
    circuit = min(circuits, key=lambda circuit: circuit.two_qubit_gates)
    return math.exp(-chip.error(circuit, circuit.physical_qubits))


def _budget_notes(executor: Executor, runs: Runs, total: Cost) -> list[str]:
    if executor.capabilities.paid and executor.settings.budget is None:
        return ["To run this, give the backend a `budget`."]
    runner = None
    try:
        runner = executor.runner
        assert isinstance(runner, MeteredRunner)
        runner.check(due := runner.outstanding(runs))
    except BudgetError as error:
        unsure = isinstance(runner, MeteredRunner) and runner.may_resume(runs)
        return [f"A run would be refused{', unless it is in the journal' * unsure}: {error}"]
    if (shots := due.cost.shots) < total.shots:
        return [f"Thanks to the journal, at most {amount('shots', shots)} remain to be sent."]
    return []


def _with_projected_kernel(model: Any, executor: Executor) -> KernelModel | None:
    if not isinstance(model, KernelModel) or executor.is_exact:
        return None
    kernel = model.checked_settings().kernel or model.default_parts()["kernel"]
    if not isinstance(kernel, FidelityKernel):
        return None
    return clone(model).set_params(
        kernel=ProjectedKernel(feature_map=kernel.feature_map),
        backend=_opened(executor, executor.backend),
    )
