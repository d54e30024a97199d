"""Any ``BackendV2``: what it is sent, what it costs, and how it is known again."""

import pickle
import threading
from unittest.mock import Mock

import numpy as np
import pytest
import requests
from qiskit.circuit import Gate
from qiskit.providers import JobStatus
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import InstructionProperties, Target
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import qfs
from qfs.backends import JobFailed
from qfs.circuits import Batch, Circuit, Samples
from tests.plugins.qfs_qiskit.providers import Cloud, Job, Lab, chain, trap

X = np.random.default_rng(0).uniform(2.4, 3.8, (8, 3))
Y = np.arange(8) % 2
ZZ = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=1))
ANGLES = qfs.FidelityKernel(qfs.AngleFeatureMap())
PAID = {"shots": 2000, "budget": {"shots": 10**6}}


def free(device, **settings):
    return {"name": qfs.ForeignDevice(device, paid=False), "shots": 2000, **settings}


@pytest.mark.parametrize("target", [chain, trap])
@pytest.mark.parametrize("kernel", [ZZ, qfs.ProjectedKernel(qfs.ZZFeatureMap(reps=1))])
def test_circuits_arrive_in_the_targets_gates_couplers_and_limits(target, kernel):
    found = kernel(X[:4], backend=free(Lab(target()), shots=4000))
    np.testing.assert_allclose(found, kernel(X[:4]), atol=0.04)


def test_a_gate_that_works_one_way_is_sent_that_way_and_mitigated():
    links = [[0, 1], [2, 1], [2, 3]]
    device = GenericBackendV2(4, ["rz", "sx", "x", "ecr"], coupling_map=links, seed=1)
    for link in links:
        noisier = InstructionProperties(error=0.015, duration=3e-7)
        device.target.update_instruction_properties("ecr", tuple(link), noisier)
    backend = {"name": device, "shots": 8000, "seed": 0, "mitigation": ["readout", "zne"]}
    found, exact = ZZ.evaluate(X[:1], X[:2], backend=backend), ZZ(X[:1], X[:2])
    assert abs(found.values - exact).max() < abs(found.raw - exact).max() / 3


def test_a_target_without_standard_gates_is_refused():
    target = Target(num_qubits=2)
    target.add_instruction(Gate("pulse", 1, []))
    with pytest.raises(qfs.UnsupportedError, match="has pulse, and qfs compiles to Qiskit's"):
        ZZ(X[:2, :2], backend=free(Lab(target)))


class Forwarded(GenericBackendV2):
    def run(self, circuits, **options):
        self.n_runs = vars(self).get("n_runs", 0) + 1
        return super().run(circuits, **options)


@pytest.mark.parametrize("device", [Lab(), Forwarded(3)], ids=["unknown", "subclass"])
def test_what_is_not_a_known_simulator_is_paid(device):
    with pytest.raises(qfs.BudgetError, match="has no budget"):
        ANGLES(X[:3], backend=device)
    with pytest.raises(qfs.BudgetError, match="needs 6,000 shots"):
        ANGLES(X[:3], backend={"name": device, "shots": 2000, "budget": {"shots": 5999}})
    assert not vars(device).get("jobs") and "n_runs" not in vars(device)


@pytest.mark.parametrize(
    "settings",
    [{"paid": False}, {"options": {"paid": False}}, {"name": {"device": "lab", "paid": False}}],
)
def test_no_setting_makes_a_device_free(settings):
    device = Lab()
    with pytest.raises(qfs.InputError):
        ANGLES(X[:2], backend={"name": device} | settings)
    assert not device.jobs


def test_the_journal_answers_again_for_the_same_object_and_an_equal_one():
    device, equal = Forwarded(3, seed=1), Forwarded(3, seed=1)
    first, *again = (ANGLES(X[:3], backend={"name": d, **PAID}) for d in (device, device, equal))
    assert (first == again).all() and device.n_runs == 1 and "n_runs" not in vars(equal)


def changed(device, **options):
    device.set_options(**options)
    return device


@pytest.mark.parametrize(
    "pair",
    [
        lambda: (Lab(), Lab(tilt=1.0)),
        lambda: (Lab(chain(3)), Lab(chain(4))),
        lambda: (Forwarded(3, seed=1), Forwarded(3, seed=2)),
        lambda: (Forwarded(3, seed=1), changed(Forwarded(3, seed=1), precision="single")),
        lambda: (Cloud({}), Cloud({}, url="http://127.0.0.1/south")),
    ],
    ids=["setting", "target", "calibration", "option", "address"],
)
def test_different_objects_of_one_name_share_no_results(pair):
    for device in pair():
        ANGLES(X[:2], backend={"name": device, **PAID})
        assert vars(device).get("jobs") or vars(device).get("n_runs")


def test_an_object_that_is_changed_is_measured_again_unless_it_has_an_alias():
    device = Lab()
    for name, n_jobs in [(device, 2), (qfs.ForeignDevice(device, alias="north"), 3)]:
        for device.tilt in (0.0, 1.0):
            ANGLES(X[:2], backend={"name": name, **PAID})
        assert len(device.jobs) == n_jobs


def test_a_later_object_fetches_the_jobs_that_were_left_even_after_a_recalibration():
    jobs = {}
    with pytest.MonkeyPatch.context() as patch, pytest.raises(qfs.BackendError, match="lid"):
        patch.setattr(Job, "status", Mock(side_effect=RuntimeError("the lid was closed")))
        ZZ(X[:4], backend={"name": Cloud(jobs), **PAID})
    recalibrated = chain()
    recalibrated.update_instruction_properties("cz", (1, 0), InstructionProperties(error=0.2))
    assert jobs
    found = ZZ(X[:4], backend={"name": Cloud(jobs, recalibrated), **PAID})
    assert [len(job.experiments) for job in jobs.values()] == [4, 2]
    np.testing.assert_allclose(found, ZZ(X[:4]), atol=0.05)


def test_a_failed_job_gives_its_reason_and_is_sent_again():
    device = Cloud({})
    device.arriving = JobStatus.ERROR
    with pytest.raises(qfs.BackendError, match="job-0.*the fridge is warm"):
        ANGLES(X[:2], backend={"name": device, **PAID})
    device.arriving = JobStatus.DONE
    found = ANGLES(X[:2], backend={"name": device, **PAID})
    np.testing.assert_allclose(found, ANGLES(X[:2]), atol=0.05)


@pytest.mark.parametrize("make", [Lab, lambda: Cloud({})], ids=["at once", "queued"])
@pytest.mark.parametrize("lost", [1, -1])
def test_a_shot_too_few_or_too_many_wastes_no_job(make, lost):
    backend = {"name": make(), **PAID, "options": {"arguments": {"lost": lost}}}
    np.testing.assert_allclose(ANGLES(X[:3], backend=backend), ANGLES(X[:3]), atol=0.05)
    with pytest.raises(qfs.BackendError, match=r"\b10 (of 2000 )?shots"):
        ANGLES(X[:3], backend=backend | {"options": {"arguments": {"lost": 1990}}})


def test_clones_and_searches_share_the_object():
    device = Lab()
    device.connection = threading.Lock()  # as a client has, and no copy can
    for backend in (device, {"name": device}):
        model = qfs.QSVC(ANGLES, bandwidth=None, backend=backend)
        assert clone(model).backend == backend
        assert model.set_params(**model.get_params()).backend is backend
    model.set_params(backend__shots=50, backend__budget={"shots": 10**4})
    search = GridSearchCV(model, {"C": [1, 10]}, cv=2, error_score="raise").fit(X[:6, :2], Y[:6])
    n_circuits = sum(len(job.experiments) for job in device.jobs.values())
    assert 15 < n_circuits <= 15 + 2 * (3 + 9)  # the second C pays for no training matrix
    assert search.best_estimator_.get_params()["backend__name"].device is device


def test_plan_compare_and_saving_name_the_object(tmp_path):
    device = GenericBackendV2(3, seed=1)
    model = qfs.QSVC(ANGLES, bandwidth=None, backend={"name": device, "shots": 100, "seed": 0})
    plan = qfs.plan(model, X, Y)
    assert (plan.circuits, plan.usd) == (model.fit(X, Y).usage_.circuits, 0)
    assert (pickle.loads(pickle.dumps(model)).predict(X[:2]) == model.predict(X[:2])).all()

    model.save(tmp_path / "model.qfs")
    with pytest.warns(UserWarning, match="on a GenericBackendV2 object.*with 100 shots"):
        qfs.load(tmp_path / "model.qfs")
    assert qfs.load(tmp_path / "model.qfs", backend=device).backend is device

    found = qfs.compare(model, X, Y, backends=[device, Lab()], test_size=0.25)
    own, lab = found.entries()
    assert (own["label"], own["error"]) == ("object:generic_backend_3q", None)
    assert "'object:lab' costs money" in lab["error"]
    with pytest.raises(qfs.InputError, match="stands for a Python object"):
        ANGLES(X, backend=found.config["backends"][0])


def test_a_lost_connection_is_waited_out(monkeypatch):
    answers = [requests.ConnectionError("no route"), JobStatus.RUNNING, JobStatus.DONE]
    monkeypatch.setattr(Job, "status", Mock(side_effect=answers))
    ANGLES(X[:2], backend={"name": (device := Cloud({})), **PAID})
    assert len(device.jobs) == 1


def test_shots_come_from_the_settings_or_the_devices_options_and_not_from_arguments():
    assert qfs.Executor(free(changed(Lab(), shots=77), shots="auto")).shots == 77
    with pytest.raises(qfs.InputError, match="qfs sets shots itself"):
        qfs.Executor(free(Lab(), options={"arguments": {"shots": 5}}))


def test_only_a_job_that_has_not_finished_is_cancelled():
    device, batch = Cloud({}), Batch(Circuit(1), np.zeros((1, 0)), Samples((0,)), shots=10)
    backend = qfs.ForeignDevice(device).open()
    finished = backend.submit(batch, "first")
    device.arriving = JobStatus.QUEUED
    waiting = backend.submit(batch, "second")
    assert (backend.cancel(finished), backend.cancel(waiting)) == (False, True)
    assert backend.fetch(finished).results[0].values.shape == (1, 10, 1)
    with pytest.raises(JobFailed, match="cancelled"):
        backend.fetch(waiting)
