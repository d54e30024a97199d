"""IBM's own facts: each device's time, its status, and its objects."""

import ast
import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris

import qfs
from qfs.backends.schedule import schedule
from tests.cloud.experiment import KERNEL, ROWS

pytestmark = pytest.mark.cloud

X, Y = np.random.default_rng(0).uniform(size=(12, 2)), np.arange(12) % 2


def model_on(backend):
    return qfs.QSVC(KERNEL, bandwidth=None, backend=backend)


def test_a_nighthawk_is_priced_and_limited_by_its_own_repetition_delay(ibm):
    model = model_on(ibm.backend("ibm_miami", budget={"seconds": 600}))
    plan = qfs.plan(model, X, Y)
    assert plan.circuits == 66
    assert 2 + 66_000 * 0.004 <= plan.seconds <= 280  # the snapshot waits 4,000 microseconds
    model.fit(X, Y)
    (job,) = ibm.jobs.values()
    assert job.state == "done" and 264 <= ibm.billed(job) <= plan.seconds < job.request["cost"]

    with pytest.raises(qfs.BudgetError, match="None of it was sent"):
        model_on(ibm.backend("ibm_miami", budget={"seconds": 62, "name": "small"})).fit(X + 1, Y)


def test_an_offline_device_is_refused_by_its_plan_but_its_results_stay(ibm):
    first = KERNEL(ROWS[:3], backend=ibm.backend())
    ibm.status = "offline"
    for attempt in (qfs.plan, qfs.QSVC.fit):
        with pytest.raises(qfs.UnsupportedError, match="ibm_manila.*offline"):
            attempt(model_on(ibm.backend()), X, Y)
    assert (KERNEL(ROWS[:3], backend=ibm.backend()) == first).all() and len(ibm.jobs) == 1

    ibm.status = "paused"
    assert "runs none now: it is 'paused'" in str(qfs.plan(model_on(ibm.backend()), X, Y))


def test_a_retired_device_is_refused_by_its_plan(ibm):
    ibm.retired = {"ibm_manila"}
    with pytest.raises(qfs.InputError, match="'ibm_manila', which may be retired"):
        qfs.plan(model_on(ibm.backend()), X, Y)


def test_the_manuals_example_fits_the_free_plan_with_its_time_limits(ibm):
    page = (Path(__file__).parents[2] / "docs" / "hardware.md").read_text()
    backend = ast.literal_eval(re.search(r'backend = (\{"name": "qiskit:ibm_.*)', page)[1])
    X, y = load_iris(return_X_y=True)
    model = qfs.QSVC(qfs.FidelityKernel(qfs.ZZFeatureMap()), bandwidth=0.5, backend=backend)
    plan = qfs.plan(model, X[::3], y[::3], X[1::15])
    assert 2 * plan.seconds + 10 * plan.jobs <= backend["budget"]["seconds"] <= 600
    assert plan.seconds == pytest.approx(int(re.search(r"about (\d+) QPU", page)[1]), abs=5)


def test_the_clients_own_object_is_the_device_of_that_name(ibm):
    from qiskit_ibm_runtime import QiskitRuntimeService

    device = QiskitRuntimeService().backend("ibm_manila")
    with pytest.raises(qfs.BudgetError, match="has no budget"):
        KERNEL(ROWS[:3], backend=device)
    with pytest.raises(qfs.InputError, match="IBM's own device, and paid"):
        KERNEL(ROWS[:3], backend=qfs.ForeignDevice(device, paid=False))
    measured = KERNEL(ROWS[:3], backend=ibm.backend(name=device))
    np.testing.assert_allclose(measured, KERNEL(ROWS[:3]), atol=0.07)
    assert (KERNEL(ROWS[:3], backend=ibm.backend()) == measured).all() and len(ibm.jobs) == 1
    assert qfs.Device.of(device) == qfs.Device.of("qiskit:ibm_manila")


@pytest.mark.parametrize(("sequence", "copies"), [("XX", 2), ("XY4", 1)])
def test_decoupling_reaches_the_service_as_timed_pulses(ibm, batches, sequence, copies):
    kernel, rows = qfs.FidelityKernel(qfs.ZZFeatureMap(2, "linear")), np.c_[X[:3], Y[:3]] / 3 + 3
    for listed in (["readout"], ["readout", {"type": "decoupling", "sequence": sequence}]):
        backend = ibm.backend("ibm_fez", mitigation=listed, copies=copies)
        np.testing.assert_allclose(kernel(rows, backend=backend), kernel(rows), atol=0.08)
    plain, decoupled = ibm.jobs.values()
    assert plain.request["cost"] == decoupled.request["cost"]
    before, after = (job.request["circuits"] for job in (plain, decoupled))
    added = [
        b.count_ops().get("x", 0) - a.count_ops().get("x", 0)
        for a, b in zip(before, after, strict=True)
    ]
    assert not any(added[:-1]) and "delay" not in before[-1].count_ops()  # calibrations get none
    assert after[-1].count_ops()["delay"] > added[-1] > 0

    # IBM's client fills the very waits that a rehearsal does.
    kernel(rows, backend={"noise": "qiskit:fake_fez", "mitigation": listed[1]})
    waits = schedule(batches[-1].circuit, qfs.Device.of("qiskit:fake_fez").gate_time).waits
    rehearsed = copies * sum(len(wait.pulses) for wait in waits)
    assert added[-1] == pytest.approx(rehearsed, rel=0 if copies == 1 else 0.1)
