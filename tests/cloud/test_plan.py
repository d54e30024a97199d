import json

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import qfs

X = np.random.default_rng(0).uniform(0, 2 * np.pi, (1000, 10))
Y = np.arange(1000) % 2


def model_on(backend, feature_map=None, kernel=qfs.FidelityKernel):
    feature_map = feature_map or qfs.ZZFeatureMap(reps=2, entanglement="linear")
    return qfs.QSVC(kernel(feature_map), bandwidth=None, backend=backend)


def test_a_fake_device_is_planned_without_an_account_or_a_job(plugin):
    reached = set()
    plugin(qfs_observe_batch=lambda backend: reached.add(backend.name))
    backend = {"name": "qiskit:fake_manila", "shots": 1000, "mitigation": ["readout", "zne"]}
    plan = qfs.plan(model_on(backend), X[:100, :4], Y[:100], X[100:120, :4])

    assert plan.phases["fit"].circuits == 3 * 4950 + 2
    assert plan.phases["predict"].circuits == 3 * 20 * 100 + 2
    assert plan.projected.circuits == 3 * 3 * 120 + 2 * 2
    assert 0 <= plan.seconds - (2 * plan.jobs + 0.00035 * plan.shots) < plan.jobs
    assert (plan.qubits, plan.two_qubit_gates, plan.upper_bounds) == (4, 5 * 24, ("predict",))
    assert plan.usd is None and "unknown" in str(plan)
    assert 0.3 < plan.resolution.survival < 0.9
    assert json.loads(json.dumps(plan.to_dict(), allow_nan=False))["resolution"]["resolved"]
    assert reached == {"native"}


def test_a_fake_device_runs_what_was_planned_and_refuses_what_is_too_wide():
    model = model_on({"name": "qiskit:fake_manila", "shots": 100})
    plan = qfs.plan(model, X[:20, :2], Y[:20])
    usage = model.fit(X[:20, :2], Y[:20]).usage_
    assert (usage.circuits, usage.shots, usage.jobs) == (190, 19_000, plan.jobs)
    with pytest.raises(qfs.UnsupportedError, match=r"6 qubits.*has 5"):
        qfs.plan(model, X[:20, :6], Y[:20])


def test_the_shots_that_resolve_a_kernel_follow_its_closed_form():
    # With uniform angles each qubit's factor has the mean 1/2 and the mean square 3/8.
    def needed(n):
        return (0.5**n - 0.375**n) / (0.375**n - 0.25**n)

    for n in (2, 6):
        plan = qfs.plan(model_on({"shots": 3}, qfs.AngleFeatureMap()), X[:60, :n], Y[:60])
        assert needed(n) / 1.5 < plan.resolution.shots_needed < 1.5 * needed(n) + 1


def test_a_concentrated_kernel_is_called_out():
    plan = qfs.plan(model_on({"shots": 100}, qfs.ZZFeatureMap(2, "full")), X[:40], Y[:40])
    assert "100 shots cannot resolve" in str(plan)
    assert plan.resolution.shots_needed == pytest.approx(2**10, rel=0.5)  # as for random states

    alike = qfs.plan(model_on({"shots": 100}), np.ones((6, 2)), Y[:6])
    assert "No number of shots" in str(alike)
    assert alike.to_dict()["resolution"]["shots_needed"] is None


def test_a_simulator_is_free_and_its_plan_is_what_it_then_runs():
    model = model_on({"shots": 50}, kernel=qfs.ProjectedKernel)
    pipeline = make_pipeline(StandardScaler(), model)
    plan = qfs.plan(pipeline, X[:20, :3], Y[:20], X[20:25, :3])
    assert not hasattr(model, "usage_")
    pipeline.fit(X[:20, :3], Y[:20]).predict(X[20:25, :3])
    assert (plan.circuits, plan.shots, plan.jobs) == (75, 3750, model.usage_.jobs)
    assert (model.usage_.circuits, plan.usd, plan.projected) == (75, 0, None)


def test_other_models_are_refused():
    with pytest.raises(qfs.InputError, match="SVC cannot be planned"):
        qfs.plan(SVC(), X, Y)


def test_packing_a_large_fake_chip():
    backend = {"name": "qiskit:fake_fez", "shots": 1000}
    alone, packed = (qfs.plan(model_on(backend | {"copies": c}), X[:, :4], Y) for c in (1, "auto"))
    assert alone.circuits == 499_500 >= 10 * packed.circuits

    kernel = model_on(None).kernel
    backend |= {"shots": 20_000, "copies": 3, "mitigation": ["readout", "zne"], "seed": 0}
    gram = kernel.evaluate(X[:4, :2] / 20, backend=backend)
    assert len(gram.info["copies"]) == 3
    assert np.abs(gram.values - kernel(X[:4, :2] / 20)).max() < 0.03
    with pytest.raises(qfs.UnsupportedError, match="not 100"):
        kernel(X[:4, :2], backend=backend | {"copies": 100})
