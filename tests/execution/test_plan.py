"""The plan is what runs: usage, the journal, the hook and a service's own count all equal it."""

import dataclasses
import os
import pickle
import uuid
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone, is_classifier

import qfs
from qfs.backends import Answer
from qfs.backends.routing import placed
from qfs.circuits import translate
from qfs.circuits.expansion import Expansion
from qfs.execution import Cost
from qfs.execution.journal import Journal
from qfs.execution.planner import Planner
from qfs.native.backend import NativeBackend
from tests.execution.devices import charged

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = np.random.default_rng(0).uniform(0, 2, (7, 2))
Y = np.arange(7) % 2
GATES = frozenset({"rz", "rx", "ry", "x", "cz"})


class Service(qfs.RemoteBackend):
    """A line of qubits that counts and bills what it is sent, with no help from the core."""

    def __init__(self, max_batches=1, max_rows=None):
        super().__init__()
        self.limits = {"max_batches": max_batches, "max_rows": max_rows}
        self.answers, self.counted = [], Cost()

    @cached_property
    def capabilities(self):
        return replace(super().capabilities, gates=GATES, keeps_folds=True, **self.limits)

    @cached_property
    def description(self):
        parts = {"each_qubit": {"readout": 0.01}, "each_coupler": {"error": 0.01}}
        links = list(pairwise(range(18)))
        return qfs.Device(name="line", qubits=18, couplers=links, gates=GATES, **parts)

    def compile(self, circuit):
        return placed(translate(circuit, GATES), self.chip)

    def price(self, circuits, shots):
        return qfs.Price(seconds=0.0, usd=0.25 + circuits * shots / 1024)

    def submit(self, batch, tag):
        return self.submit_together([batch], tag, None)

    def submit_together(self, batches, tag, time_limit):
        rows, shots = sum(map(len, batches)), sum(len(batch) * batch.shots for batch in batches)
        self.counted += Cost(rows, shots, 1, 0.0, 0.25 + shots / 1024)
        self.answers.append(Answer([NativeBackend().run(batch) for batch in batches]))
        return str(len(self.answers) - 1)

    def fetch(self, handle):
        return self.answers[int(handle)]


def counts(cost):
    return cost.circuits, cost.shots, cost.jobs


@st.composite
def models(draw):
    kind = draw(st.sampled_from([qfs.QSVC, qfs.QSVC, qfs.QKernelRidge, qfs.QSVR, qfs.VQC, qfs.VQR]))
    optimizer = draw(st.sampled_from([qfs.SPSA(trials=2), qfs.Adam()]))
    bandwidth = draw(st.sampled_from([0.5, None]))
    if kind in (qfs.VQC, qfs.VQR):
        return kind(
            "angle",
            qfs.LayeredAnsatz(depth=1),
            observable=draw(st.sampled_from(["local", "parity"])),
            optimizer=optimizer,
            max_iter=2,
            batch_size=draw(st.sampled_from([None, 3])),
            early_stopping=draw(st.booleans()),
            bandwidth=bandwidth,
        )
    trains = draw(st.booleans())
    feature_map = qfs.ReuploadingFeatureMap(1) if trains else qfs.ZZFeatureMap(1)
    kernels = [qfs.FidelityKernel(feature_map)] * 2
    if not trains or isinstance(optimizer, qfs.SPSA):
        kernels += [qfs.FidelityKernel(feature_map, "hadamard"), qfs.ProjectedKernel(feature_map)]
        kernels += [qfs.ProjectedKernel(feature_map, shadows=6)]
    training = qfs.KernelTraining(optimizer=optimizer, max_iter=2, batch_size=3)
    return kind(
        draw(st.sampled_from(kernels)),
        bandwidth=bandwidth,
        n_landmarks=draw(st.sampled_from([None, 3])),
        train_kernel=training if trains else None,
    )


MITIGATIONS = ["readout", {"type": "zne", "scales": [1, 3]}, {"type": "twirl", "copies": 2}]


@settings(max_examples=40)
@given(
    models(),
    st.lists(st.sampled_from([*MITIGATIONS, "depolarizing"]), unique_by=str, max_size=3),
    st.sampled_from([1, 2]),
    st.sampled_from([(1, None), (4, 9), (100, None)]),
)
def test_plan_usage_charges_and_the_service_agree(model, mitigation, copies, limits):
    journal = Journal().path.with_name(uuid.uuid4().hex)
    with mock.patch.dict(os.environ, QFS_JOURNAL=str(journal)):
        service, y = Service(*limits), Y if is_classifier(model) else X[:, 0]
        backend = {"name": service, "shots": 40, "mitigation": mitigation, "copies": copies}
        plan = qfs.plan(model.set_params(backend=backend), X, y, X[:2] + 0.1)
        assert not service.answers and not journal.exists()

        model.set_params(backend__budget={"usd": plan.usd, "shots": plan.shots}).fit(X, y)
        fit = service.counted
        assert counts(model.usage_) == counts(fit)
        assert fit == plan.phases["fit"]  # these optimizers take every step, so bounds are met
        model.predict(X[:2] + 0.1)
        assert counts(model.usage_) == counts(service.counted)
        spent = charged("service")
        assert (spent["shots"], spent["usd"]) == (service.counted.shots, service.counted.usd)
        assert "predict" in plan.upper_bounds and service.counted - plan.total == Cost()
        if not isinstance(model, qfs.QSVC | qfs.QSVR):  # no row drops out of these
            assert service.counted == plan.total


DISCRETE = qfs.FidelityKernel(qfs.DiscreteLogFeatureMap(23, 5, 2))
INTEGERS = np.arange(1.0, 8)[:, None]


@pytest.mark.parametrize(
    "model, rows",
    [
        (qfs.QSVC(DISCRETE, backend={"shots": 50}), INTEGERS),
        (qfs.QSVC(bandwidth=0.5, backend={}), X),
        (qfs.VQC(bandwidth=0.5, optimizer="adam", max_iter=3, backend={}), X),
        (qfs.VQC(bandwidth=0.5, optimizer="spsa", max_iter=3, backend={}), X),
        (
            qfs.QSVC(
                qfs.FidelityKernel("reuploading"),
                bandwidth=0.5,
                train_kernel={"optimizer": "adam", "max_iter": 3},
                backend={},
            ),
            X,
        ),
    ],
    ids=["closed form", "states", "adjoint", "own values", "trained states"],
)
def test_a_simulators_shortcuts_are_planned_counted_and_observed(model, rows, batches):
    plan = qfs.plan(model, rows, Y)
    batches.clear()
    usage = clone(model).set_params(backend__budget={"shots": plan.shots}).fit(rows, Y).usage_
    assert counts(usage) == counts(plan) and usage.circuits > 0
    assert (sum(map(len, batches)), len(batches)) == (plan.circuits, plan.jobs)
    assert charged("native")["shots"] == plan.shots


def test_a_closed_form_with_shots_keeps_the_budget():
    backend = {"shots": 1000, "budget": {"shots": 10}}
    assert qfs.plan(qfs.QSVC(DISCRETE, backend=backend), INTEGERS, Y).shots == 21_000
    with pytest.raises(qfs.BudgetError, match="needs 21,000 shots"):
        DISCRETE(INTEGERS, backend=backend)


def test_states_that_are_prepared_twice_for_want_of_memory_are_planned_twice(monkeypatch):
    monkeypatch.setattr("qfs.native.statevector.overlaps.MEMORY_FOR_STATES", 4 * 16 * 4)
    model = qfs.QSVC("fidelity", bandwidth=None)
    assert qfs.plan(model, X, Y).circuits == model.fit(X, Y).usage_.circuits == 7 + 4 + 1


class PaidSimulator(NativeBackend):
    capabilities = replace(NativeBackend.capabilities, paid=True)

    def price(self, circuits, shots):
        return qfs.Price(usd=float(circuits))


@pytest.mark.parametrize(
    "model, rows, shots",
    [
        (qfs.VQC("angle", bandwidth=None, optimizer="adam", max_iter=2), X, None),
        (qfs.QSVC(DISCRETE), INTEGERS, 20),
        (qfs.QSVC("fidelity", bandwidth=None), X, None),
    ],
    ids=["gradients", "closed form", "states"],
)
def test_a_paid_backend_is_charged_whatever_it_can_do_itself(model, rows, shots):
    plan = qfs.plan(model.set_params(backend={"name": PaidSimulator(), "shots": shots}), rows, Y)
    with pytest.raises(qfs.BudgetError):
        model.set_params(backend__budget={"usd": plan.usd - 1}).fit(rows, Y)
    model.set_params(backend__budget={"usd": plan.usd}).fit(rows, Y)
    assert charged("paidsimulator")["usd"] == model.usage_.circuits == plan.usd > 0


def test_readout_is_corrected_on_a_paid_device_that_takes_weights():
    class Misreading(PaidSimulator):
        def run(self, batch):
            return qfs.Executor({"noise": {"readout": [0.2, 0.2]}}).run([batch])[0]

    backend = {"name": Misreading(), "shots": 20_000, "mitigation": "readout", "seed": 0}
    found = qfs.FidelityKernel("angle")(X[:2], backend=backend | {"budget": {"usd": 3}})
    assert found[0, 1] == pytest.approx(np.prod(np.cos((X[0] - X[1]) / 2) ** 2), abs=0.03)


def test_the_jobs_that_a_plan_shows_are_those_that_are_sent_and_are_packed_once():
    sent, service = [], Service(4, 9)
    backend = {"name": service, "shots": 1000, "mitigation": "readout", "budget": {"usd": 100}}
    model = qfs.QSVC("fidelity", bandwidth=0.5, backend=backend)
    (run,) = (plan := qfs.plan(model, X, Y)).runs
    shown = [program.batch() for job in run.jobs for program in job.programs]
    assert pickle.loads(pickle.dumps(plan)).to_dict() == plan.to_dict()
    with pytest.raises(dataclasses.FrozenInstanceError):
        plan.runs = ()

    submit = service.submit_together
    service.submit_together = lambda batches, *rest: sent.extend(batches) or submit(batches, *rest)
    with mock.patch.object(Planner, "plan", autospec=True, side_effect=Planner.plan) as planned:
        model.fit(X, Y)
    assert planned.call_count == 1
    assert [batch.digest for batch in sent] == [batch.digest for batch in shown]


def test_a_mitigation_may_not_change_what_was_planned():
    class Fickle(qfs.Mitigation):
        def calibrations(self, batch):
            return [batch.rows(0, 1)]

        def expand(self, batch, device, calibrations):
            return Expansion([batch] * (2 if calibrations else 1), lambda results: results[0])

    with pytest.raises(qfs.PluginError, match="not those that were planned"):
        qfs.FidelityKernel()(X, backend={"shots": 10, "mitigation": Fickle()})


def test_an_executor_that_only_plans_runs_nothing():
    with pytest.raises(qfs.UnsupportedError, match="only plans"):
        qfs.FidelityKernel()(X, backend=qfs.Executor(only_plans=True))


def test_a_closed_form_is_planned_where_its_circuit_is_too_large_to_build():
    X, y = qfs.datasets.make_discrete_log(30, random_state=0)
    kernel = qfs.FidelityKernel(qfs.DiscreteLogFeatureMap(8191, 17))
    model = qfs.QSVC(kernel, bandwidth=None, backend={"shots": 1000})
    assert qfs.plan(model, X, y).shots == model.fit(X, y).usage_.shots == 30 * 29 // 2 * 1000
