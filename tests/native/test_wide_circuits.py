"""Circuits too wide for a state vector, against closed forms and quimb."""

import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose

import qfs
from qfs.circuits import GATES, Batch, Circuit, Expectations, Samples, features, gate
from qfs.core.errors import TooLargeError
from qfs.execution import Executor
from tests.native.local_circuits import Metcalf, local_circuit, near_pi, up_to_two

LINEAR_ZZ = qfs.ZZFeatureMap(reps=2, entanglement="linear")


class Local(qfs.FeatureMap):
    def circuit(self, n_features):
        return local_circuit(0, n_features, reach=2)


def quimb_state(circuit, row, cutoff=1e-28):
    from quimb.tensor import CircuitMPS

    simulator = CircuitMPS(circuit.n_qubits, cutoff=cutoff)
    for op in circuit.bound(row).gates:
        simulator.apply_gate_raw(GATES[op.name].matrix(*op.angles).copy(), op.qubits)
    return simulator.psi


@pytest.mark.parametrize("feature_map", [LINEAR_ZZ, Local()], ids=["zz", "random"])
def test_sixty_qubits_agree_with_quimb(feature_map):
    X = near_pi(0, 3, 60, 0.08)
    states = [quimb_state(feature_map.circuit(60), row) for row in X]
    expected = np.array([[abs(a.H @ b) ** 2 for b in states] for a in states])
    assert 0.05 < expected.min() < 0.9
    kernel = qfs.FidelityKernel(feature_map)
    assert_allclose(kernel(X), expected, rtol=0, atol=1e-10)
    assert_allclose(kernel(X[:1], X), expected[:1], rtol=0, atol=1e-10)

    def mean(pauli):
        turned = states[0]
        for q, letter in enumerate(pauli):
            if letter != "I":
                turned = turned.gate(GATES[letter.lower()].matrix().copy(), q, contract=True)
        return (states[0].H @ turned).real

    bloch = qfs.ProjectedKernel(feature_map).embed(X[:1], Executor()).values.reshape(60, 3)
    for q in (0, 31, 59):
        assert_allclose(bloch[q], [mean("I" * q + axis) for axis in "XYZ"], rtol=0, atol=1e-10)
    long = Expectations(("Z" * 60, "I" * 20 + "ZZX" + "I" * 36 + "Z"))
    means = Executor().run([Batch(*feature_map.encode(X[:1]), long)])[0].values[0]
    assert_allclose(means, [mean(pauli) for pauli in long.paulis], rtol=0, atol=1e-10)


@pytest.mark.parametrize("reach", [2, 4, 6])
def test_metcalfs_map_agrees_with_quimb(reach):
    feature_map, X = Metcalf(reach=reach), up_to_two(reach, 2, 30)
    a, b = (quimb_state(feature_map.circuit(30), row, 1e-20) for row in X)
    result = qfs.FidelityKernel(feature_map).evaluate(X)
    assert result.values[0, 1] == pytest.approx(abs(a.H @ b) ** 2, rel=0, abs=1e-10)
    assert result.values[0, 1] > 0.1 and result.info.get("truncation_error", 0) < 1e-10


def test_forty_features_on_a_local_map_are_answered():
    X = near_pi(0, 5, 40)
    expected = np.prod(np.cos((X[:, None] - X) / 2) ** 2, axis=-1)
    assert_allclose(qfs.FidelityKernel(qfs.AngleFeatureMap())(X), expected, atol=1e-12)


@pytest.mark.parametrize("kernel", [qfs.FidelityKernel(), qfs.ProjectedKernel()], ids=["f", "p"])
@pytest.mark.parametrize("shots", [None, 100])
def test_forty_features_with_all_pairs_are_refused_in_little_memory(kernel, shots):
    tracemalloc.start()
    try:
        with pytest.raises(TooLargeError, match="40 qubits takes 16 TiB.*fewer features.*max_bond"):
            kernel(near_pi(0, 5, 40, 1.0), backend={"name": "native", "shots": shots})
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2**26


def test_light_cones_answer_on_a_grid_that_no_mps_can_hold():
    side, x = 14, features(196)
    grid = np.arange(196).reshape(side, side)
    edges = [edge for lines in (grid, grid.T) for line in lines for edge in pairwise(line)]
    circuit = Circuit(
        196, [gate("ry", q, x[q]) for q in range(196)] + [gate("cz", e) for e in edges]
    )
    X = np.random.default_rng(0).uniform(0, 1, (3, 196))
    # CZ turns X on a qubit into X times Z on each neighbour.
    expected = np.sin(X)
    for a, b in edges:
        expected[:, [a, b]] *= np.cos(X[:, [b, a]])
    wanted = Expectations(tuple("I" * q + "X" + "I" * (195 - q) for q in range(196)))
    assert_allclose(Executor().run([Batch(circuit, X, wanted)])[0].values, expected, atol=1e-12)
    with pytest.raises(TooLargeError, match="196 qubits"):
        Executor().run([Batch(circuit, X, Expectations(("X" * 196,)))])


def test_shots_keep_the_correlations_of_a_wide_state():
    ghz = Circuit(80, [gate("h", 0), *[gate("cx", pair) for pair in pairwise(range(80))]])
    batch = Batch(ghz, np.empty((1, 0)), Samples(tuple(range(80))), 2000, seed=0)
    bits = Executor().run([batch])[0].values[0]
    assert (bits == bits[:, :1]).all()
    assert bits.mean() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("kind", [qfs.FidelityKernel, qfs.ProjectedKernel])
def test_wide_kernels_with_shots_lie_near_the_exact_ones(kind):
    kernel, X = kind(LINEAR_ZZ), near_pi(0, 4, 40, 0.15)
    sampled = kernel(X, backend={"name": "native", "shots": 4000, "seed": 0})
    assert 0 < abs(sampled - kernel(X)).max() < 0.04


def test_the_method_follows_the_structure():
    native = Executor()
    assert native.prefers_states(LINEAR_ZZ.circuit(8), 1000)
    assert native.prefers_states(qfs.ZZFeatureMap().circuit(16), 1000)
    assert not native.prefers_states(LINEAR_ZZ.circuit(16), 1000)


def test_a_sparse_mps_is_chosen_although_its_bond_is_large():
    band = [(i, j) for i in range(18) for j in range(i + 1, min(18, i + 8))]
    feature_map = qfs.ZZFeatureMap(reps=1, entanglement=band)
    assert not Executor().prefers_states(feature_map.circuit(18), 100)


def test_the_choice_counts_states_that_must_be_prepared_again(monkeypatch):
    circuit = qfs.ZZFeatureMap(reps=4, entanglement="linear").circuit(12)
    assert Executor().prefers_states(circuit, 1000)
    monkeypatch.setattr("qfs.native.statevector.overlaps.MEMORY_FOR_STATES", 2**19)
    assert not Executor().prefers_states(circuit, 1000)


def test_an_mps_too_dense_to_compare_is_refused_as_that(monkeypatch):
    monkeypatch.setattr("qfs.native.mps.contraction.MAX_PRODUCTS", 16)
    with pytest.raises(TooLargeError, match=r"2\^2, with too few zeros.*max_bond"):
        qfs.FidelityKernel(LINEAR_ZZ)(near_pi(0, 2, 43))


def test_a_classifier_on_sixty_qubits():
    y = np.arange(40) % 2
    X = near_pi(0, 40, 60, 0.05) + 0.05 * y[:, None]
    model = qfs.QSVC(kernel=qfs.FidelityKernel(LINEAR_ZZ), bandwidth=None, n_qubits=60)
    assert model.fit(X[:30], y[:30]).score(X[30:], y[30:]) == 1
