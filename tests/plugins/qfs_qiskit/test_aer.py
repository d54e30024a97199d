import numpy as np
import pytest
from qfs_qiskit.aer import AerBackend
from qiskit_aer import AerSimulator

import qfs
from qfs.circuits import Batch, Circuit, Probabilities, Samples, Slot, States, gate
from qfs.native.reference import reference_states
from tests.plugins.simulators import aer
from tests.random_circuits import random_circuit

ANGLES = np.array([[0.4], [1.3], [2.9]])
METHODS = ["statevector", "density_matrix", "matrix_product_state"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("name", "basis"),
    [("crx", "id"), ("cry", "id"), ("crz", "h"), ("cp", "h")],
)
def test_controlled_rotations_get_their_angles(name, basis, method):
    # Aer's parameter_binds would leave these four at the angle 0, and the target at 0.
    ops = [gate("x", 0), gate(basis, 1), gate(name, (0, 1), Slot(0)), gate(basis, 1)]
    batch = Batch(Circuit(2, ops), ANGLES, Probabilities((1,), ((1,),)))
    flipped = qfs.Executor(aer(method=method)).run([batch])[0].values
    np.testing.assert_allclose(flipped, np.sin(ANGLES / 2) ** 2, 0, 1e-10)


@pytest.mark.parametrize("n_qubits", [13, 15])
def test_states_are_right_on_either_side_of_aers_gate_fusion(n_qubits):
    circuit, values = random_circuit(1, n_qubits, 60), np.random.default_rng(0).normal(size=(2, 3))
    states = qfs.Executor("qiskit:aer").run([Batch(circuit, values, States())])[0].values
    overlaps = np.vecdot(states, reference_states(circuit, values))
    np.testing.assert_allclose(abs(overlaps), 1, 0, 1e-10)


@pytest.mark.parametrize("n_qubits", [40, 70])
def test_matrix_product_states_reach_widths_that_vectors_cannot(n_qubits):
    X = np.random.default_rng(0).uniform(0, 0.5, (3, n_qubits))
    closed_form = np.prod(np.cos((X[:, None] - X) / 2) ** 2, axis=-1)
    kernel, backend = qfs.FidelityKernel(qfs.AngleFeatureMap()), aer(method=METHODS[2])
    np.testing.assert_allclose(kernel(X, backend=backend), closed_form, 0, 1e-10)
    sampled = kernel(X, backend={**backend, "shots": 200, "seed": 0})
    np.testing.assert_allclose(sampled, closed_form, 0, 4 * 0.5 / 200**0.5)


@pytest.mark.parametrize("method", METHODS)
def test_rows_share_no_draws_at_many_shots(method):
    # Aer seeds a batch's rows 2,113 apart, and some of its methods add the shot's number.
    coin, shots = Circuit(1, [gate("ry", 0, Slot(0))]), 20_000
    batch = Batch(coin, np.full((12, 1), np.pi / 2), Samples((0,)), shots, seed=0)
    heads = qfs.Executor(aer(method=method, sampler="aer")).run([batch])[0].values.mean(axis=(1, 2))
    assert np.mean(np.diff(heads) ** 2) / (0.5 / shots) > 0.3  # shared draws would give 0.1


@pytest.mark.parametrize(
    ("sampler", "shots", "asked"), [("automatic", 4, 1), ("automatic", 3, 3), ("aer", 64, 64)]
)
def test_who_draws_the_shots(sampler, shots, asked, monkeypatch):
    runs, run = [], AerSimulator.run
    monkeypatch.setattr(AerSimulator, "run", lambda *a, **k: runs.append(k) or run(*a, **k))
    qfs.FidelityKernel()(np.eye(3, 2), backend={**aer(sampler=sampler), "shots": shots})
    assert [settings["shots"] for settings in runs] == [asked]


def test_a_missing_gpu_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(AerSimulator, "available_devices", lambda self: ("CPU",))
    with pytest.raises(qfs.UnsupportedError, match="no GPU.*qiskit-aer-gpu.*leave out"):
        qfs.QSVC(backend=aer(device="GPU", max_parallel_threads=3)).fit(np.eye(4), [0, 0, 1, 1])


def test_options_reach_aer(monkeypatch):
    monkeypatch.setattr(AerSimulator, "available_devices", lambda self: ("CPU", "GPU"))
    options = {"device": "GPU", "method": "density_matrix", "precision": "single"}
    received = AerBackend("aer", None, options).simulator.options
    assert {name: received[name] for name in options} == options


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"matrix_product_state_max_bond_dimension": 4}, "no effect unless"),
        ({"method": "matrix_product_state", "precision": "single"}, "double precision"),
        ({"method": "tensor_network"}, "device: GPU"),
        ({"method": "stabilizer"}, "statevector"),
    ],
)
def test_options_that_would_be_ignored_are_refused(options, message):
    with pytest.raises(qfs.InputError, match=message):
        qfs.Executor(aer(**options))
