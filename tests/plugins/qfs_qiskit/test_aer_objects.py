"""A user's own ``AerSimulator`` or ``NoiseModel``."""

import numpy as np
import pytest
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error, pauli_error

import qfs
from qfs.circuits import Circuit, Probabilities, gate
from tests.mitigation.devices import measure

X = np.random.default_rng(0).uniform(2.4, 3.8, (6, 2))
ZZ = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=1))
BELL = Circuit(2, [gate("h", 0), gate("cx", (0, 1))])


def depolarizing(strength, name="cx"):
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(strength, 2), name)
    return model


def as_object(model):
    return {"name": AerSimulator(noise_model=model)}


def as_noise(model):
    return {"name": "qiskit:aer", "noise": model}


def test_an_ideal_simulator_is_exact_and_free():
    np.testing.assert_allclose(ZZ(X, backend=AerSimulator()), ZZ(X), atol=1e-10)


@pytest.mark.parametrize("given", [as_object, as_noise])
@pytest.mark.parametrize(("name", "n_gates"), [("cx", 4), ("cz", 4), ("rzz", 2)])
def test_the_noise_reaches_whichever_gate_it_is_attached_to(given, name, n_gates):
    kept = 0.9**n_gates  # on two qubits, each error mixes the whole state
    found = ZZ(X[:2], X, backend=given(depolarizing(0.1, name)))
    np.testing.assert_allclose(found, kept * ZZ(X[:2], X) + (1 - kept) / 4, atol=1e-10)


def test_noise_on_the_oldest_gate_names_applies():
    model = NoiseModel()
    model.add_all_qubit_quantum_error(pauli_error([("X", 0.1), ("I", 0.9)]), ["u2", "u3"])
    found = measure(Circuit(1, [gate("x", 0)]), Probabilities((0,)), **as_noise(model))
    np.testing.assert_allclose(found.values, [[0.1, 0.9]], atol=1e-10)


def test_each_qubit_is_misread_as_the_model_says():
    model = NoiseModel()
    model.add_all_qubit_readout_error([[0.9, 0.1], [0.2, 0.8]])
    model.add_readout_error([[1, 0], [0.4, 0.6]], [1], warnings=False)
    found = measure(BELL, Probabilities((0, 1)), **as_noise(model))
    expected = (np.kron([0.9, 0.1], [1, 0]) + np.kron([0.2, 0.8], [0.4, 0.6])) / 2
    np.testing.assert_allclose(found.values, [expected], atol=1e-10)


def test_an_error_before_the_measurement_is_sampled_by_aer():
    model = NoiseModel()
    model.add_all_qubit_quantum_error(pauli_error([("X", 0.25), ("I", 0.75)]), "measure")
    found = measure(Circuit(1), Probabilities((0,)), **as_noise(model), seed=0)
    np.testing.assert_allclose(found.values, [[0.75, 0.25]], atol=0.05)


def test_one_model_fits_raw_and_mitigated():
    noise = depolarizing(0.02)
    noise.add_all_qubit_readout_error([[0.97, 0.03], [0.06, 0.94]])
    model, errors = qfs.QSVC(ZZ, bandwidth=None), []
    for mitigation in ([], ["readout", "zne"]):
        model.set_params(backend=as_object(noise) | {"mitigation": mitigation})
        errors.append(abs(model.fit(X, [0, 1] * 3).gram_.values - ZZ(X)).max())
    assert errors[1] < errors[0] / 10


def test_no_matrix_is_remembered_for_other_noise(tmp_path):
    weak, strong = depolarizing(0.01), depolarizing(0.3)
    simulator = AerSimulator(noise_model=weak)
    first = ZZ(X, backend=simulator)
    np.testing.assert_allclose(ZZ(X, backend=as_noise(weak)), first)
    qfs.write_gram(tmp_path / "gram", ZZ, X, backend=simulator)
    simulator.set_options(noise_model=strong)
    for backend in (simulator, as_noise(strong)):
        assert abs(ZZ(X, backend=backend) - first).max() > 0.1
    with pytest.raises(qfs.InputError, match="backend"):
        qfs.write_gram(tmp_path / "gram", ZZ, X, backend=simulator)
    qfs.write_gram(tmp_path / "gram", ZZ, X, backend=as_object(depolarizing(0.01)))


def test_a_saved_model_says_that_it_left_the_noise_behind(tmp_path):
    model = qfs.QSVC(ZZ, bandwidth=None, backend=as_noise(depolarizing(0.1))).fit(X, [0, 1] * 3)
    model.save(tmp_path / "model.qfs")
    with pytest.warns(UserWarning, match="on a NoiseModel object"):
        qfs.load(tmp_path / "model.qfs")


@pytest.mark.parametrize(
    ("backend", "message"),
    [
        ({"noise": depolarizing(0.1)}, "Only qiskit:aer"),
        ({"name": AerSimulator(), "noise": depolarizing(0.1)}, "takes no `noise`"),
        (as_noise(depolarizing(0.1, "my_gate")), "only for my_gate, which qfs would never run"),
    ],
)
def test_noise_that_would_not_apply_is_refused(backend, message):
    with pytest.raises(qfs.UnsupportedError, match=message):
        ZZ(X, backend=backend)


def test_a_simulator_with_noise_of_its_own_is_not_imitated_without_it():
    simulator = AerSimulator(noise_model=depolarizing(0.1))
    with pytest.raises(qfs.InputError, match="states no error rates.*itself as the backend"):
        ZZ(X, backend={"noise": simulator})
