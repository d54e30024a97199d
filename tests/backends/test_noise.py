import numpy as np
import pytest

import qfs
from qfs.backends.noisy import NOISY_GATES
from qfs.circuits import Batch, Circuit, Expectations, Probabilities, Samples, gate
from qfs.testing import CHECKS, check_backend
from tests.kraus import NOISE, mapping_channel, read_distribution
from tests.random_circuits import random_circuit

VENDORS = ["qiskit:aer", "pennylane:default.mixed", "braket:local_dm"]
SIMULATORS = ["native", *VENDORS]
NO_VALUES = np.empty((1, 0))


def measure(circuit, measurement, values=NO_VALUES, **backend):
    return qfs.Executor(backend).run([Batch(circuit, values, measurement)])[0].values


@pytest.mark.parametrize("name", SIMULATORS)
def test_the_mapping_means_the_documented_channel(name):
    circuit = random_circuit(1, n_gates=40, names=sorted(NOISY_GATES))
    rows = np.random.default_rng(1).normal(size=(2, 3))
    expected = np.array(
        [
            read_distribution(circuit, r, mapping_channel(NOISE), [NOISE["readout"]] * 3)
            for r in rows
        ]
    ).reshape(2, 2, 2, 2)
    found = measure(circuit, Probabilities((2, 0)), rows, name=name, noise=NOISE)
    np.testing.assert_allclose(found, expected.sum(axis=2).mT.reshape(2, 4), atol=1e-10, rtol=0)


@pytest.mark.parametrize("name", VENDORS)
@pytest.mark.parametrize("kind", [qfs.FidelityKernel, qfs.ProjectedKernel])
def test_the_four_simulators_give_one_kernel(name, kind):
    kernel = kind(qfs.PauliFeatureMap(["Y", "ZZ"], reps=1))
    X = np.random.default_rng(0).normal(np.pi, 0.4, (4, 3))
    own = kernel(X, backend={"noise": NOISE})
    found = kernel(X, backend={"name": name, "noise": NOISE})
    np.testing.assert_allclose(found, own, atol=1e-9, rtol=0)
    assert np.abs(own - kernel(X)).max() > 0.01


@pytest.mark.parametrize("name", SIMULATORS)
def test_depolarizing_is_the_weight_of_the_fully_mixed_state(name):
    noise = {"depolarizing_1q": 0.2, "depolarizing_2q": 1.0}
    circuit = Circuit(3, [gate("x", 0), gate("cx", (1, 2))])
    found = measure(circuit, Expectations(("ZII", "IZZ")), name=name, noise=noise)
    np.testing.assert_allclose(found, [[-0.8, 0]], atol=1e-10)


@pytest.mark.parametrize("name", SIMULATORS)
@pytest.mark.parametrize("shots", [None, 40_000])
def test_readout_error_reaches_exact_and_sampled_means(name, shots):
    backend = {"name": name, "noise": {"readout": [0.1, 0.3]}, "shots": shots, "seed": 0}
    found = measure(Circuit(1), Expectations(("Z",)), **backend)
    assert found[0, 0] == pytest.approx(0.8, abs=1e-12 if shots is None else 4 * 0.6 / 200)


@pytest.mark.parametrize("name", SIMULATORS)
def test_a_width_that_cannot_fit_is_refused_with_a_cure_that_works(name):
    # Each qubit meets all others, so no light cone is narrower than the circuit.
    circuit = Circuit(30, [gate("cz", (a, b)) for a in range(30) for b in range(a)] * 2)
    with pytest.raises(qfs.QfsError, match=r"noise .*on 30 qubits.*leave out the noise"):
        measure(circuit, Probabilities((0,)), name=name, noise=NOISE)


@pytest.mark.parametrize(
    ("backend", "cure"),
    [
        ({"name": "qiskit:aer", "noise": NOISE}, "the same `noise`"),
        ({"name": "qiskit:fake_guadalupe"}, "noise='qiskit:fake_guadalupe'"),
    ],
)
def test_a_vendors_simulator_points_to_native_for_wide_circuits(monkeypatch, backend, cure):
    monkeypatch.setattr("qfs.core.memory.available_memory", lambda: 2**32)
    circuit = Circuit(16, [gate("x", q) for q in range(16)])
    with pytest.raises(qfs.TooLargeError, match=f"'native' with {cure}"):
        measure(circuit, Probabilities((0,)), **backend)
    assert measure(circuit, Probabilities((0,)), noise=backend.get("noise", backend["name"])).size


def test_samples_carry_readout_error_in_the_order_asked_for():
    backend = {"noise": {"readout": [0.1, 0.3]}, "shots": 10_000, "seed": 0}
    bits = measure(Circuit(3, [gate("x", 2)]), Samples((2, 0)), **backend)
    np.testing.assert_allclose(bits.mean(axis=1), [[0.7, 0.1]], atol=4 * 0.5 / 100)


def test_noise_follows_each_gate_of_a_rewritten_one():
    noise = {"depolarizing_2q": 0.1}
    swap = measure(Circuit(2, [gate("swap", (0, 1))]), Expectations(("ZZ",)), noise=noise)
    assert swap[0, 0] == pytest.approx(0.9**3)


@pytest.mark.parametrize(
    ("name", "noise", "cure"),
    [
        ("pennylane:default.qubit", NOISE, "default.mixed"),
        ("braket:local", NOISE, "local_dm"),
        ("qiskit:fake_manila", NOISE, "its own noise"),
        ("qiskit:aer", "qiskit:fake_manila", "Only 'native'"),
        ("native", "reference", "does not describe its noise"),
        ("native", "strong", "mapping or a device's name"),
        ("native", {"depolarizing": 0.1}, "depolarizing_1q"),
        ("native", {"readout": [0.1, 1.5]}, "readout"),
        ("native", {"readout": 0.02}, "two numbers"),
        ("native", {"readout": [[0.1, 0.1], [0.2, 0.2]]}, "two numbers"),
        ("native", {"depolarizing_2q": True}, "a strength, such as"),
    ],
)
def test_noise_that_cannot_be_applied_is_refused(name, noise, cure):
    with pytest.raises(qfs.QfsError, match=cure):
        qfs.FidelityKernel()([[0.1, 0.2], [0.3, 0.4]], backend={"name": name, "noise": noise})


@pytest.mark.parametrize(
    "backend",
    [
        *(
            {"name": n, "noise": {"depolarizing_2q": 0.002, "readout": [0.01, 0.02]}}
            for n in SIMULATORS
        ),
        {"name": "qiskit:fake_manila"},
        {"name": "native", "noise": "qiskit:fake_manila"},
    ],
    ids=lambda backend: backend["name"],
)
def test_noisy_backends_conform(backend):
    slow = {"angle_scale", "large_angles", "special_angles", "large_batches", "similar_circuits"}
    check_backend(backend, [name for name in CHECKS if name not in slow])
