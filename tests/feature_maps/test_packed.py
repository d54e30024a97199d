import numpy as np
import pytest
from qiskit.quantum_info import Statevector
from sklearn.metrics.pairwise import rbf_kernel

import qfs

SIZES = [(1, 1), (2, 3), (3, 7), (4, 15), (6, 2), (6, 24), (8, 96), (10, 13), (10, 384)]


def rows(n_rows, n_columns):
    return np.random.default_rng(0).normal(size=(n_rows, n_columns)) / np.sqrt(n_columns)


def test_the_kernel_is_that_of_qiskits_states():
    feature_map, X = qfs.PackedFeatureMap(4), 2 * rows(3, 9)
    states = np.array([Statevector(feature_map.export("qiskit", row=x)).data for x in X])
    expected = np.abs(states.conj() @ states.T) ** 2
    np.testing.assert_allclose(qfs.FidelityKernel(feature_map)(X), expected, atol=1e-12)


@pytest.mark.parametrize(("n_qubits", "n_columns"), SIZES)
def test_every_direction_counts_alike_wherever_the_rows_lie(n_qubits, n_columns):
    kernel, steps = qfs.FidelityKernel(qfs.PackedFeatureMap(n_qubits)), 1e-3 * rows(20, n_columns)
    start = 5 * rows(1, n_columns)
    fall = 1 - kernel(start, start + steps)[0]
    np.testing.assert_allclose(fall, np.sum(steps**2, axis=1) / 4, rtol=1e-3)


@pytest.mark.parametrize("n_columns", [2, 8, 30, 200])
def test_the_kernel_is_near_a_gaussian(n_columns):
    X = rows(60, n_columns)
    K = qfs.FidelityKernel(qfs.PackedFeatureMap())(X)
    assert np.abs(K - rbf_kernel(X, gamma=0.25)).mean() < 0.01


@pytest.mark.parametrize(("n_qubits", "n_columns"), [*SIZES, (40, 1600)])
def test_it_runs_on_a_line_with_few_gates(n_qubits, n_columns):
    circuit = qfs.PackedFeatureMap(n_qubits).circuit(n_columns)
    assert all(np.ptp(op.qubits) <= 1 for op in circuit.gates)
    assert circuit.two_qubit_gates <= max(3 * n_columns, n_qubits)


def test_the_width_follows_the_columns_from_six_to_ten():
    widths = [qfs.PackedFeatureMap().circuit(n).n_qubits for n in (1, 7, 10, 300)]
    assert widths == [6, 7, 10, 10]


def test_more_columns_than_it_can_tell_apart_are_refused():
    with pytest.raises(qfs.InputError, match="takes 7 columns on 3 qubits, but X has 8"):
        qfs.FidelityKernel(qfs.PackedFeatureMap(3))(rows(2, 8))


def test_the_circuit_stays_as_saved_models_know_it():
    circuit = qfs.PackedFeatureMap(3).circuit(7)
    pairs = ["".join(map(str, op.qubits)) for op in circuit.gates if op.name == "cx"]
    assert " ".join(pairs) == "01 12 10 12 01 12 10 12 01 12"
