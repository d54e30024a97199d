import json
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import qfs
from qfs.backends import Placement
from qfs.circuits import Circuit
from qfs.cli.app import app
from qfs.datasets import make_havlicek
from qfs.native.reference import ReferenceBackend

X, y = make_havlicek(16, random_state=0)
NOISY = {"shots": 64, "noise": {"readout": [0.05, 0.1]}, "mitigation": ["readout", "zne"]}


def havlicek(**settings):
    defaults = {"observable": "parity", "optimizer": qfs.SPSA(trials=2), "max_iter": 3}
    return qfs.VQC("zz", qfs.LayeredAnsatz(1), bandwidth=None, **defaults | settings)


@pytest.mark.parametrize("backend", ["qiskit:aer", "pennylane:default.qubit", "braket:local"])
@pytest.mark.parametrize("optimizer, steps", [(qfs.SPSA(trials=2), 3), ("adam", 1)])
def test_each_vendors_simulator_takes_the_same_steps(backend, optimizer, steps):
    ours = havlicek(optimizer=optimizer, max_iter=steps, loss="squared_error").fit(X[:4], y[:4])
    theirs = havlicek(optimizer=optimizer, max_iter=steps, loss="squared_error", backend=backend)
    theirs.fit(X[:4], y[:4])
    np.testing.assert_allclose(theirs.loss_curve_, ours.loss_curve_, atol=1e-7)
    np.testing.assert_allclose(theirs.decision_function(X), ours.decision_function(X), atol=1e-4)


def test_training_goes_on_on_a_fake_device():
    model = havlicek(optimizer="spsa", max_iter=100, warm_start=True).fit(X, y)
    model.set_params(backend={"name": "qiskit:fake_manila", "shots": 512, "seed": 0}, max_iter=2)
    assert model.fit(X, y).usage_.shots == (2 * 2 + 1) * 16 * 512
    assert model.score(X, y) >= 0.85


class FiveQubits(ReferenceBackend):
    """Puts a circuit on its qubits 4 and 2. The other three misread half their shots."""

    capabilities = replace(ReferenceBackend.capabilities, max_qubits=5)

    def compile(self, circuit):
        ops = [op._replace(qubits=tuple((4, 2)[q] for q in op.qubits)) for op in circuit.ops]
        return Placement(Circuit(5, ops, circuit.n_features, layout=range(5)), (4, 2), (4, 2))

    def run(self, batch):
        result = super().run(batch)
        if batch.shots:
            idle = np.isin(batch.measurement.qubits, (0, 1, 3))
            result.values[:, ::2, idle] ^= 1
        return result


def test_a_layout_and_noise_on_idle_qubits_change_nothing():
    model = qfs.VQC(bandwidth=None, observable=qfs.LowRank(3), max_iter=5).fit(X, y)
    expected, exact = model.predict_proba(X), model.decision_function(X)
    np.testing.assert_allclose(model.set_params(backend=FiveQubits()).predict_proba(X), expected)
    model.set_params(backend={"name": FiveQubits(), "shots": 10_000, "seed": 0})
    error = 4 * model.span_between(0, 1) / 2 / 100
    np.testing.assert_allclose(model.decision_function(X), exact, atol=error)
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_readout_noise_shrinks_the_outputs_and_mitigation_restores_them():
    model = havlicek().fit(X, y)
    f = model.decision_function(X) + model.thresholds_
    model.set_params(backend={"noise": {"readout": [0.1, 0.1]}})
    np.testing.assert_allclose(model.decision_function(X) + model.thresholds_, 0.8**2 * f)
    model.set_params(backend__mitigation=["readout"])
    np.testing.assert_allclose(model.decision_function(X) + model.thresholds_, f)


@pytest.mark.parametrize(
    "settings",
    [
        {"backend": NOISY},
        {"backend": {"shots": 8}, "optimizer": "adam", "batch_size": 4, "early_stopping": True},
        {"optimizer": "scipy"},
        {"backend": {"shots": 8}, "observable": "local"},
    ],
)
def test_the_plan_is_what_gets_spent(settings, batches):
    model = havlicek(**settings)
    plan = qfs.plan(model, X, y, X[:5])
    assert not batches and not hasattr(model, "parameters_")
    model.fit(X, y).predict(X[:5])
    assert (plan.circuits, plan.shots) == (model.usage_.circuits, model.usage_.shots)


def test_a_fit_that_would_pass_the_budget_never_starts(batches):
    with pytest.raises(qfs.QfsError, match="budget"):
        havlicek(backend={"shots": 100, "budget": {"shots": 10_000}}).fit(X, y)
    assert not batches


def test_a_wide_shallow_circuit_trains_without_whole_states():
    rows = np.random.default_rng(0).normal(size=(6, 40))
    model = qfs.VQC("angle", qfs.LayeredAnsatz(0), bandwidth=None, max_iter=1)
    assert model.set_params(optimizer__trials=1).fit(rows, y[:6]).score(rows, y[:6]) == 1
    assert qfs.bounds(model).vc_dimension.value == 4.0**40 + 1


@pytest.mark.parametrize("kind, key", [("vqc", "accuracy"), ("vqr", "r2")])
def test_a_config_runs_from_the_command_line(tmp_path, kind, key):
    rows = np.random.default_rng(0).normal(size=(60, 3))
    rows[:, 2] = rows[:, 0] + rows[:, 1] if kind == "vqr" else rows[:, 0] > rows[:, 1]
    np.savetxt(tmp_path / "table.csv", rows, delimiter=",", header="a,b,c", comments="")
    (tmp_path / "config.yaml").write_text(
        "data: {path: table.csv, target: c}\n"
        f"model: {{type: {kind}, ansatz: {{depth: 1}}, optimizer: scipy, bandwidth: 0.5,\n"
        "  checkpoint: my_own_folder}\n"
    )
    arguments = ["run", str(tmp_path / "config.yaml"), "--out", str(tmp_path), "--json"]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert json.loads(result.stdout)[key] > 0.85
    assert "Training" in (tmp_path / "report.html").read_text()
    assert (tmp_path / "my_own_folder").is_dir()
    for path in tmp_path.glob("*.*"):
        assert (b"my_own_folder" in path.read_bytes()) == (path.name == "config.yaml")
    assert qfs.load(tmp_path / "model.qfs").ansatz.depth == 1
