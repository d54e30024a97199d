import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qfs
from qfs.circuits import Circuit, Expectations, Probabilities, Slot, States, gate, weights
from qfs.circuits.outcomes import from_states
from qfs.execution.gradients import ParameterShift, circuit_function
from qfs.native.reference import reference_states
from qfs.native.statevector import adjoint
from qfs.native.statevector.adjoint import Adjoint
from tests.random_circuits import random_circuit

MEASUREMENTS = [Expectations(("ZIZ", "IZI")), Probabilities((2, 0), ((0, 1), (1, 1)))]


def trainable(seed, n_qubits=3):
    """Of five slots, two stay features and three become weights."""
    circuit = random_circuit(seed, n_qubits, n_features=5)
    ops = circuit.substituted(lambda s: s if s.index < 2 else Slot(s.index - 2, True))
    return Circuit(n_qubits, [*[gate("h", q) for q in range(n_qubits)], *ops], 2, 3)


def reference(circuit, X, point):
    return reference_states(circuit, np.hstack([X, np.tile(point, (len(X), 1))]))


def central_differences(function, point, step=1e-5):
    shifts = step * np.eye(len(point))
    return np.array([function(point + s) - function(point - s) for s in shifts]) / (2 * step)


@given(st.integers(0, 10**6), st.sampled_from(MEASUREMENTS), st.integers(1, 11))
def test_adjoint_parameter_shift_and_finite_differences_agree(seed, measurement, n_rows):
    rng, circuit = np.random.default_rng(seed), trainable(seed)
    X, point = rng.uniform(-1, 1, (12, 2)), rng.uniform(-1, 1, 3)
    rows, slopes = rng.permutation(12)[:n_rows], rng.normal(size=(n_rows, 2)) / n_rows

    def values(at):
        return from_states(reference(circuit, X[rows], at), measurement)

    expected = central_differences(lambda at: np.sum(slopes * values(at)), point)
    shifted = ParameterShift(circuit, X, measurement, qfs.Executor("reference"))
    for function in Adjoint(circuit, X, measurement), shifted:
        found, pull_back = function.linearised(point, rows)
        np.testing.assert_allclose(found, values(point), atol=1e-12)
        np.testing.assert_allclose(pull_back(slopes), expected, atol=1e-8)
        np.testing.assert_allclose(function.values(point[None], rows)[0], found, atol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_a_loss_of_the_states_is_differentiated(seed):
    rng, circuit = np.random.default_rng(seed), trainable(seed)
    X, point = rng.uniform(-1, 1, (5, 2)), rng.uniform(-1, 1, 3)

    def total_fidelity(at):
        states = reference(circuit, X, at)
        return np.sum(np.abs(states @ states.conj().T) ** 2)

    states, pull_back = Adjoint(circuit, X, States()).linearised(point, np.arange(5))
    found = pull_back(2 * (states @ states.conj().T) @ states)
    np.testing.assert_allclose(found, central_differences(total_fidelity, point), atol=1e-7)


def test_slices_threads_and_recomputed_states_change_nothing(monkeypatch):
    rng, circuit = np.random.default_rng(0), trainable(1, n_qubits=10)
    X, point, rows = rng.normal(size=(70, 2)), rng.normal(size=3), np.arange(70)
    measurement = Expectations(tuple("I" * q + "Z" + "I" * (9 - q) for q in range(10)))
    slopes = rng.normal(size=(70, 10))
    gradient = Adjoint(circuit, X, measurement).linearised(point, rows)[1](slopes)
    shifted = ParameterShift(circuit, X, measurement, qfs.Executor())
    np.testing.assert_allclose(gradient, shifted.linearised(point, rows)[1](slopes), atol=1e-10)
    monkeypatch.setattr(adjoint, "_BYTES_KEPT", 0)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    again = Adjoint(circuit, X, measurement).linearised(point, rows)[1](slopes)
    np.testing.assert_array_equal(again, gradient)


def test_rows_are_encoded_once_for_a_whole_fit(monkeypatch):
    encoded, original = [], adjoint.state_vectors
    monkeypatch.setattr(
        adjoint, "state_vectors", lambda c, X: encoded.append(len(X)) or original(c, X)
    )
    X = np.random.default_rng(0).normal(size=(20, 2))
    assert qfs.VQC(bandwidth=1.0, max_iter=9).fit(X, X[:, 0] > 0).n_iter_ == 9
    assert encoded == [20]


@pytest.mark.parametrize("backend", ["native", "reference"])
def test_an_undefined_angle_is_reported(backend):
    circuit = Circuit(1, [gate("ry", 0, np.log(weights(1)[0]))])
    function = circuit_function(
        circuit, np.empty((1, 0)), Expectations(("Z",)), qfs.Executor(backend)
    )
    with pytest.raises(qfs.InputError, match="NaN or infinite"):
        function.linearised(np.array([-1.0]), np.arange(1))
