"""Ansatzes and observables, against dense linear algebra."""

from functools import reduce
from itertools import product

import numpy as np
import pytest

import qfs
from qfs.circuits import Circuit, gate
from qfs.circuits.gates import PAULIS
from qfs.circuits.outcomes import from_states
from qfs.native.reference import reference_states

X = np.random.default_rng(0).uniform(0, 2 * np.pi, (12, 2))
y = np.resize([1, -1], 12)
OBSERVABLES = ["local", "parity", "scaled", {"type": "low_rank", "rank": 3}]


def kron(letters):
    return reduce(np.kron, [PAULIS[letter] for letter in letters])


def layered_unitary(angles):
    """On two qubits, written out by hand."""

    def layer(a):
        def turn(ry, rz):
            c, s = np.cos(ry / 2), np.sin(ry / 2)
            return np.diag(np.exp([-0.5j * rz, 0.5j * rz])) @ [[c, -s], [s, c]]

        return np.kron(turn(*a[:2]), turn(*a[2:]))

    first, *later = map(layer, angles.reshape(-1, 4))
    return reduce(lambda W, turn: turn @ np.diag([1, 1, 1, -1]) @ W, later, first)


def diagonal(name, c):
    if name == "local":
        return c[0] * kron("ZI") + c[1] * kron("IZ") + c[2] * kron("ZZ")
    return c[0] * kron("ZZ") if isinstance(name, str) else np.diag([*c, 0])


@pytest.mark.parametrize("observable", OBSERVABLES)
def test_the_classifier_is_a_hyperplane_in_the_pauli_basis(observable):
    feature_map = qfs.ZZFeatureMap()
    model = qfs.VQC(feature_map, observable=observable, bandwidth=None, max_iter=3).fit(X, y)
    W, D = layered_unitary(model.weights_), diagonal(observable, model.coefficients_[:, 0])
    H, states = W.conj().T @ D @ W, reference_states(*feature_map.encode(X))
    basis = np.array([kron(letters) for letters in product("IXYZ", repeat=2)]) / 2
    normal = np.einsum("pab,ba->p", basis, H).real
    points = np.einsum("ra,pab,rb->rp", states.conj(), basis, states).real
    f = model.decision_function(X) + model.thresholds_
    np.testing.assert_allclose(f, np.einsum("ra,ab,rb->r", states.conj(), H, states), atol=1e-10)
    np.testing.assert_allclose(f, points @ normal, atol=1e-10)
    assert model.norms_[0] == pytest.approx(np.linalg.norm(H))
    assert qfs.bounds(model).rank == np.linalg.matrix_rank(H)
    assert model.span_between(0, 1) == pytest.approx(np.ptp(np.linalg.eigvalsh(H)))
    assert model.thresholds_[0] != 0


@pytest.mark.parametrize("n, depth", [(1, 0), (3, 1), (4, 3)])
def test_the_layered_ansatz_has_two_angles_a_qubit_in_each_layer(n, depth):
    circuit = qfs.LayeredAnsatz(depth).after(Circuit(n)).circuit
    assert (circuit.n_weights, circuit.two_qubit_gates) == (2 * n * (depth + 1), (n - 1) * depth)


@pytest.mark.parametrize("n, tree, more", [(2, 1, 0), (4, 3, 1), (8, 7, 4), (16, 15, 11)])
def test_blocks_of_the_tree_and_of_mera(n, tree, more):
    assert qfs.TreeAnsatz().after(Circuit(n)).circuit.two_qubit_gates == tree
    assert qfs.MERAAnsatz().after(Circuit(n)).circuit.two_qubit_gates == tree + more


@pytest.mark.parametrize("n", [4, 5])
def test_with_all_angles_zero_the_tree_measures_parity(n):
    for bits in product((0, 1), repeat=n):
        flips = Circuit(n, [gate("x", q) for q in range(n) if bits[q]])
        circuit, outputs, _ = qfs.TreeAnsatz().after(flips)
        states = reference_states(circuit, np.zeros((1, circuit.n_weights)))
        measurement = qfs.Parity().readout(n, outputs, 1).measurement
        assert len(outputs) == 1
        assert from_states(states, measurement)[0, 0] == pytest.approx((-1) ** sum(bits))


def test_parity_gives_each_of_many_classes_its_own_outcomes():
    readout = qfs.Parity().readout(3, range(3), 3)
    outputs = from_states(np.eye(8, dtype=complex), readout.measurement) @ readout.pattern
    assert set(outputs.ravel()) == {-1, 1}
    assert (outputs == 1).sum(axis=0).tolist() == [2, 2, 2]
    assert (outputs == 1).sum(axis=1).max() == 1
    assert readout.squared_norms(readout.pattern).tolist() == [8, 8, 8]


def test_norms_need_no_sum_over_all_outcomes():
    readout = qfs.ScaledParity().readout(200, range(200), 1)
    assert readout.squared_norms(np.array([[3.0]])) == 9 * 2.0**200
    readout = qfs.LowRank(2).readout(200, range(200), 1)
    assert readout.squared_norms(np.array([[3.0], [4.0]])) == 25


def test_reuploading_reaches_a_frequency_that_one_encoding_cannot():
    x = np.linspace(-np.pi, np.pi, 30)[:, None]
    target = np.cos(2 * x[:, 0])
    model = qfs.VQR(qfs.AngleFeatureMap(), qfs.LayeredAnsatz(1), bandwidth=None)
    assert model.fit(x, target).score(x, target) < 0.1
    assert model.set_params(ansatz=qfs.ReuploadingAnsatz(1)).fit(x, target).score(x, target) > 0.99


def test_exchanging_the_names_of_inputs_and_weights_changes_nothing():
    def outputs(x, w):
        text = f"input float {x}; input float {w}; qubit q; ry({x} * {w}) q; rx({w}) q;"
        feature_map = qfs.FeatureMap.from_circuit(text, features=x)
        model = qfs.VQC(feature_map, max_iter=5).fit(X[:, :1], y)
        assert model.feature_map_.weights == (model.weights_[0],) != feature_map.weights
        return model.decision_function(X[:, :1])

    np.testing.assert_array_equal(outputs("z", "a"), outputs("a", "z"))


def test_an_imported_ansatz_equals_the_same_one_built_in(tmp_path):
    text = "input float a; input float b; input float c; input float d; qubit[2] q;"
    text += "ry(a) q[0]; rz(b) q[0]; ry(c) q[1]; rz(d) q[1];"
    own = qfs.VQC("zz", qfs.Ansatz.from_circuit(text), bandwidth=None, max_iter=5).fit(X, y)
    built_in = qfs.VQC("zz", qfs.LayeredAnsatz(0), bandwidth=None, max_iter=5).fit(X, y)
    own.save(tmp_path / "m.qfs")
    loaded = qfs.load(tmp_path / "m.qfs").decision_function(X)
    np.testing.assert_allclose(loaded, built_in.decision_function(X))
    started = qfs.Ansatz.from_circuit(text, weights=[1, 2, 3, 4])
    model = qfs.VQC("zz", started, bandwidth=None, max_iter=0).fit(X, y)
    assert model.weights_.tolist() == [1, 2, 3, 4]
    with pytest.raises(qfs.InputError, match="Set n_qubits=2"):
        qfs.VQC("zz", started, bandwidth=None).fit(np.hstack([X, X]), y)


def test_a_qiskit_circuit_serves_as_the_ansatz():
    from qiskit.circuit.library import real_amplitudes, zz_feature_map
    from qiskit.quantum_info import Pauli, Statevector

    circuit = real_amplitudes(2, reps=2)
    model = qfs.VQC("zz", circuit, observable="parity", bandwidth=None)
    model.set_params(max_iter=3).fit(X, y)
    whole = zz_feature_map(2).assign_parameters(X[0])
    whole.compose(circuit.assign_parameters(model.weights_), inplace=True)
    expected = Statevector(whole).expectation_value(Pauli("ZZ")) - model.thresholds_[0]
    assert model.decision_function(X[:1])[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    "observable, message",
    [
        (qfs.LowRank(5), "up to 4 different outcomes"),
        (qfs.LowRank(outcomes=["01", "01"]), "different outcomes"),
        ("parity", "needs 3 qubits to tell 6 classes"),
    ],
)
def test_an_observable_that_does_not_fit_is_refused(observable, message):
    with pytest.raises(qfs.InputError, match=message):
        qfs.VQC(observable=observable, bandwidth=None).fit(X, np.arange(12) % 6)


@pytest.mark.parametrize(
    "settings, n_qubits",
    [
        ({"observable": qfs.LowRank(8)}, 4),
        ({"ansatz": qfs.LayeredAnsatz(1).after(Circuit(2)).circuit}, 2),
    ],
)
def test_the_bandwidth_search_leaves_out_widths_that_do_not_fit(settings, n_qubits):
    assert qfs.VQC(max_iter=1, **settings).fit(X, y).n_qubits_ == n_qubits
