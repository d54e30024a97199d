import numpy as np
import pytest
from qiskit.circuit.library import zz_feature_map
from qiskit.quantum_info import Statevector
from scipy.linalg import expm
from scipy.stats import beta
from sklearn.svm import SVC

import qfs
from qfs import datasets
from qfs.circuits import Batch, Expectations
from qfs.datasets.generators import hidden_observable, random_network

PAULIS = np.array([[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])


def zz_states(X):
    circuit = zz_feature_map(2, reps=2).reverse_bits()
    return np.array([Statevector(circuit.assign_parameters(x)).data for x in X])


def means(states, observable):
    return np.einsum("ni,ij,nj->n", states.conj(), observable, states).real


@pytest.mark.parametrize("name", datasets.__all__)
def test_a_seed_fixes_the_rows(name):
    make = getattr(datasets, name)
    first, again, other = (make(n_samples=30, random_state=seed) for seed in (1, 1, 2))
    assert first[0].shape[0] == first[1].shape[0] == 30
    for part, same in zip(first, again, strict=True):
        np.testing.assert_array_equal(part, same)
    assert not np.array_equal(first[0], other[0])


@pytest.mark.parametrize("name", datasets.__all__)
@pytest.mark.parametrize("n_samples", [0, 2.5, 10**9, "many"])
def test_a_bad_count_is_refused(name, n_samples):
    with pytest.raises(qfs.InputError, match="n_samples"):
        getattr(datasets, name)(n_samples=n_samples)


def test_the_hidden_observable_classifies_gap_data_with_its_margin():
    X, y = datasets.make_havlicek(40, random_state=3)
    observable = hidden_observable(2, np.random.default_rng(3))
    np.testing.assert_allclose(np.linalg.eigvalsh(observable), [-1, -1, 1, 1])
    assert (y * means(zz_states(X), observable)).min() >= 0.3
    assert X.min() > 0 and X.max() <= 2 * np.pi and y.sum() == 0


@pytest.mark.parametrize("seed", range(3))
def test_a_hard_margin_on_gap_data_has_a_bounded_norm(seed):
    X, y = datasets.make_havlicek(40, random_state=seed)
    K = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=2))(X)
    machine = SVC(kernel="precomputed", C=1e6).fit(K, y)
    alpha, support = machine.dual_coef_[0], machine.support_
    assert machine.score(K, y) == 1
    assert alpha @ K[np.ix_(support, support)] @ alpha <= 4 / 0.3**2


def test_about_half_of_all_points_pass_the_gap():
    rng = np.random.default_rng(0)
    states = zz_states(rng.uniform(0, 2 * np.pi, (200, 2)))
    kept = [np.mean(np.abs(means(states, hidden_observable(2, rng))) >= 0.3) for _ in range(200)]
    assert 0.44 < np.quantile(kept, 0.1) < np.quantile(kept, 0.9) < 0.65
    # Under a Haar-random V the chance of even parity follows Beta(2, 2).
    assert np.mean(kept) == pytest.approx(2 * beta(2, 2).cdf(0.35), abs=0.02)


def test_a_gap_that_nothing_passes_is_given_up():
    with pytest.raises(qfs.InputError, match="smaller gap"):
        datasets.make_havlicek(n_features=4, gap=0.99, random_state=0)


@pytest.mark.parametrize("secret", range(22))
def test_every_secret_labels_half_of_the_group(secret):
    X, y = datasets.make_discrete_log(22, 23, 5, secret=secret)
    assert sorted(X[:, 0]) == list(range(1, 23))
    assert set(X[y == 1, 0]) == {pow(5, secret + i, 23) for i in range(11)}


@pytest.mark.parametrize("edges", ["linear", "circular", [(0, 2), (1, 2), (2, 3)]])
def test_each_coset_is_one_state_at_the_right_angle_only(edges):
    X, y = datasets.make_cosets(24, 4, edges, noise=0, random_state=0)
    same = y[:, None] == y
    right, wrong = (
        qfs.FidelityKernel(qfs.CovariantFeatureMap(edges, theta))(X) for theta in (np.pi / 2, 0.3)
    )
    np.testing.assert_allclose(right[same], 1)
    assert right[~same].max() < 0.9 and wrong[same].min() < 0.5


def test_engineered_labels_split_at_the_median_and_a_tenth_are_redrawn():
    X = np.random.default_rng(0).normal(size=(200, 4))
    rows, clean = datasets.make_engineered(X, "projected", 0, noise=0)
    np.testing.assert_array_equal(rows, X)
    assert clean.sum() == 0
    changed = np.mean(datasets.make_engineered(X, "projected", 0)[1] != clean)
    assert 0 < changed < 0.05 + 3 * np.sqrt(0.05 * 0.95 / 200)


def test_labels_are_engineered_even_where_no_classical_kernel_is_close():
    X, y = datasets.make_engineered(n_samples=200, n_features=1, noise=0, random_state=0)
    model = qfs.QSVC(qfs.ProjectedKernel(qfs.E2FeatureMap()), C=100, bandwidth=None)
    assert y.sum() == 0 and model.fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.8


def test_the_network_leaves_all_zeros_alone():
    _, y = datasets.make_qnn_regression(np.zeros((2, 4)), "e1", random_state=0)
    np.testing.assert_allclose(y, 1)


def test_the_network_conserves_total_z():
    X = np.random.default_rng(0).normal(size=(5, 3))
    encoding, values = qfs.E1FeatureMap().encode(X)
    circuit = encoding.with_ops([*encoding.ops, *random_network(3, np.random.default_rng(1))])
    batch = Batch(circuit, values, Expectations(("ZII", "IZI", "IIZ")))
    z = qfs.Executor().run([batch])[0].values
    np.testing.assert_allclose(z.sum(axis=1), np.cos(2 * X).sum(axis=1))
    assert np.abs(z - np.cos(2 * X)).max() > 0.1


def test_the_network_is_ten_units_of_heisenberg_evolution():
    X = np.random.default_rng(0).normal(size=(5, 2))
    coupling = np.random.default_rng(1).normal()
    evolution = expm(-10j * coupling * sum(np.kron(pauli, pauli) for pauli in PAULIS))
    starts = [np.kron(*(expm(-1j * value * PAULIS[0])[:, 0] for value in x)) for x in X]
    expected = np.abs(starts @ evolution.T) ** 2 @ [1, 1, -1, -1]
    encoding, values = qfs.E1FeatureMap().encode(X)
    circuit = encoding.with_ops([*encoding.ops, *random_network(2, np.random.default_rng(1))])
    found = qfs.Executor().run([Batch(circuit, values, Expectations(("ZI",)))])[0].values
    np.testing.assert_allclose(found[:, 0], expected, atol=1e-10)
