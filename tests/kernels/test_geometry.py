import numpy as np
import pytest
from qiskit.circuit.library import zz_feature_map
from qiskit.quantum_info import Pauli, Statevector
from scipy.linalg import sqrtm
from sklearn.metrics.pairwise import rbf_kernel

import qfs
from qfs.kernels import geometry


def gram(n, seed):
    """Invertible, with a trace of n."""
    return rbf_kernel(np.random.default_rng(seed).normal(size=(n, 5)), gamma=0.3)


def by_the_book(K_classical, K_quantum, regularization):
    """g_gen and g_tra, from matrix roots and inverses."""
    quantum, classical = sqrtm(K_quantum).real, sqrtm(K_classical).real
    inverse = np.linalg.inv(K_classical + regularization * np.eye(len(quantum)))
    g_gen = np.linalg.norm(inverse @ classical @ quantum, 2)
    return g_gen, regularization * np.linalg.norm(inverse @ quantum, 2)


def test_complexity_under_the_identity_is_the_labels_squared_length():
    y = np.array([1.0, -2.0, 0.5])
    assert geometry.model_complexity(np.eye(3), y) == pytest.approx(5.25)


def test_complexity_of_an_observables_means_is_the_trace_of_its_square():
    X = np.random.default_rng(0).uniform(0, 2 * np.pi, (100, 2))
    states = [Statevector(zz_feature_map(2, reps=2).assign_parameters(x)) for x in X]
    y = [state.expectation_value(Pauli("IZ")).real for state in states]
    K = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=2))(X)
    assert geometry.model_complexity(K, y) == pytest.approx(4, abs=1e-8)


def test_regularised_complexity_and_bound_follow_their_formulas():
    K, y = gram(30, 0), np.random.default_rng(1).normal(size=30)
    alpha = np.linalg.solve(K + 0.05 * np.eye(30), y)
    assert geometry.model_complexity(K, y, 0.05) == pytest.approx(alpha @ K @ alpha)
    expected = np.sqrt(0.05**2 * alpha @ alpha / 30) + np.sqrt(alpha @ K @ alpha / 30)
    assert geometry.error_bound(K, y, 0.05) == pytest.approx(expected)


def test_a_kernel_differs_from_itself_by_one_at_any_scale():
    assert qfs.geometric_difference(gram(40, 0), 7 * gram(40, 0)) == pytest.approx(1)


def test_against_the_identity_g_is_the_root_of_the_top_eigenvalue():
    K = gram(40, 0)
    root = np.sqrt(np.linalg.eigvalsh(K)[-1])
    assert qfs.geometric_difference(np.eye(40), K) == pytest.approx(root)
    assert qfs.geometric_difference(np.eye(40), K, 0.1) == pytest.approx(root / 1.1)


@pytest.mark.parametrize("n", [30, 120], ids=["dense", "lanczos"])
@pytest.mark.parametrize("regularization", [0, 1e-3, 0.1])
def test_differences_equal_those_from_matrix_roots(n, regularization):
    pair = gram(n, 0), gram(n, 1)
    found = qfs.geometric_difference(*pair, regularization)
    training = geometry.training_difference(*pair, regularization)
    assert (found, training) == pytest.approx(by_the_book(*pair, regularization), abs=1e-7)


def test_closest_kernel_is_the_least_over_the_whole_grid():
    X = np.random.default_rng(0).normal(size=(50, 4))
    quantum = qfs.ProjectedKernel(qfs.E2FeatureMap())(X)
    admissible = []
    for scale in geometry.GAUSSIAN_SCALES:
        K = rbf_kernel(X, gamma=scale / (4 * X.var()))
        for regularization in geometry.REGULARIZATIONS:
            g, training = by_the_book(K, quantum, regularization)
            if training < 0.045:
                admissible.append((g, f"Gaussian {scale:g}", regularization))
    closest = geometry.closest_kernel(geometry.classical_spectra(X), geometry.Spectrum.of(quantum))
    assert (closest.kernel, closest.regularization) == min(admissible)[1:]
    assert closest.g == pytest.approx(min(admissible)[0])


def test_no_number_is_given_where_no_classical_kernel_is_admissible():
    classical = geometry.classical_spectra(np.linspace(0, 1, 200)[:, None])
    assert geometry.closest_kernel(classical, geometry.Spectrum.of(np.eye(200))) is None


@pytest.mark.parametrize(
    ("K", "d"), [(np.eye(9), 9), (np.ones((9, 9)), 1), (np.diag([2, 2, 0, 0]), 5 / 3)]
)
def test_effective_dimension(K, d):
    assert geometry.effective_dimension(K) == pytest.approx(d)


def test_separating_labels_attain_g_and_no_others_pass_it():
    classical, quantum = gram(40, 0), gram(40, 1)
    g = by_the_book(classical, quantum, 0)[0]
    y = geometry.separating_labels(classical, quantum)
    assert y @ np.linalg.solve(quantum, y) == pytest.approx(1)
    assert y @ np.linalg.solve(classical, y) == pytest.approx(g**2)
    for y in np.random.default_rng(0).normal(size=(20, 40)):
        s_classical, s_quantum = (geometry.model_complexity(K, y) for K in (classical, quantum))
        assert s_classical <= g**2 * s_quantum


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones((4, 4)), np.eye(4)), "infinite. Give a regularization"),
        ((np.eye(3), np.eye(4)), "same rows"),
        ((np.ones((3, 4)), np.eye(4)), "square"),
        ((np.zeros((4, 4)), np.eye(4)), "no positive eigenvalue"),
        ((np.eye(4), np.full((4, 4), np.nan)), "NaN"),
        ((np.eye(4), np.eye(4), -1), "0 or more"),
    ],
)
def test_bad_matrices_are_refused(arguments, message):
    with pytest.raises(qfs.InputError, match=message):
        qfs.geometric_difference(*arguments)
