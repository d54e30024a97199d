import numpy as np
import pandas as pd
import pytest
from joblib import Parallel, delayed
from qiskit.circuit.library import zz_feature_map
from qiskit.quantum_info import Statevector, partial_trace
from sklearn.cluster import SpectralClustering
from sklearn.datasets import make_blobs
from sklearn.decomposition import KernelPCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

import qfs
from qfs.circuits import States

A, B = [[0.1, 0.2]], [[0.5, 0.7]]
PINNED = 0.20300628
TESTS = ["inversion", "swap", "hadamard"]


def rows(n, width, seed=0, spread=np.pi):
    return np.pi + np.random.default_rng(seed).uniform(-spread, spread, (n, width))


def test_fidelity_matrix_is_psd_with_rank_sixteen():
    K = qfs.FidelityKernel()(rows(100, 2))
    np.testing.assert_array_equal(K, K.T)
    np.testing.assert_array_equal(np.diag(K), 1)
    assert np.linalg.eigvalsh(K).min() > -1e-12
    assert np.linalg.matrix_rank(K, tol=1e-9) == 16


@pytest.mark.parametrize("backend", ["native", "reference"])
@pytest.mark.parametrize("test", TESTS)
def test_every_route_gives_the_same_numbers(test, backend):
    kernel = qfs.FidelityKernel(test=test)
    assert kernel(A, B, backend)[0, 0] == pytest.approx(PINNED, abs=1e-8)
    X = rows(5, 2)
    for feature_map in ("zz", "hamiltonian", "amplitude"):
        kernel.feature_map = feature_map
        expected = qfs.FidelityKernel(feature_map)(X)
        np.testing.assert_allclose(kernel(X, backend=backend), expected, atol=1e-10)
        np.testing.assert_allclose(kernel(X[:2], X[2:], backend), expected[:2, 2:], atol=1e-10)


@pytest.mark.parametrize("backend", ["native", "reference"])
def test_inversion_errors_are_standard_normal(backend):
    X, kernel = rows(60, 2), qfs.FidelityKernel()
    upper = np.triu_indices(60, 1)
    exact = kernel(X)[upper]
    result = kernel.evaluate(X, backend={"name": backend, "shots": 2000, "seed": 1})
    errors = (result.values[upper] - exact) / np.sqrt(exact * (1 - exact) / 2000)
    assert abs(errors.mean()) < 4 / np.sqrt(len(errors))
    assert errors.var() == pytest.approx(1, abs=4 * np.sqrt(2 / len(errors)))
    assert result.variances[upper].mean() == pytest.approx(
        (exact * (1 - exact)).mean() / 2000, rel=0.02
    )


@pytest.mark.parametrize(
    ("test", "variance"),
    [("inversion", PINNED * (1 - PINNED)), ("swap", 1 - PINNED**2), ("hadamard", None)],
)
def test_few_shots_leave_no_bias(test, variance):
    # Uncorrected, the Hadamard test would be too high by (2 - K) / 20 = 0.09.
    estimates = qfs.FidelityKernel(test=test)(A * 60, B * 60, {"shots": 20, "seed": 2})
    assert estimates.mean() == pytest.approx(PINNED, abs=4 * estimates.std() / 60)
    if variance is not None:
        assert estimates.var() == pytest.approx(variance / 20, rel=0.1)


def test_circuits_are_counted_as_the_method_says(batches):
    X = rows(100, 5)
    qfs.FidelityKernel()(X)
    assert [(len(batch), batch.measurement) for batch in batches] == [(100, States())]
    for kernel, Y, expected in [
        (qfs.FidelityKernel(), None, 45),
        (qfs.FidelityKernel(), X[10:13], 30),
        (qfs.ProjectedKernel(), None, 30),
    ]:
        executor = qfs.Executor({"shots": 10})
        kernel(X[:10], Y, executor)
        assert (executor.usage.circuits, executor.usage.shots) == (expected, 10 * expected)


def test_a_test_row_equal_to_a_training_row_reads_one():
    X = rows(4, 3)
    assert qfs.FidelityKernel()(X[[2]], X, {"shots": 100})[0, 2] == 1


def test_states_that_exceed_the_budget_go_in_blocks(monkeypatch):
    X, kernel = rows(11, 3), qfs.FidelityKernel()
    expected = kernel(X)
    monkeypatch.setattr("qfs.native.statevector.overlaps.MEMORY_FOR_STATES", 3 * 4 * 16 * 8)
    np.testing.assert_allclose(kernel(X), expected, atol=1e-12)
    np.testing.assert_allclose(kernel(X[:5], X[5:]), expected[:5, 5:], atol=1e-12)
    np.testing.assert_allclose(kernel(X[2:], X[:2]), expected[2:, :2], atol=1e-12)


def test_projected_kernel_pinned_values():
    kernel = qfs.ProjectedKernel(gamma=1)
    assert kernel(A, B)[0, 0] == pytest.approx(0.09648451, abs=1e-8)
    bloch = kernel.embed(np.array(A), qfs.Executor()).values[0, :3]
    np.testing.assert_allclose(bloch, [-0.081695, -0.349020, 0.565853], atol=1e-6)


def test_projected_kernel_equals_the_form_on_qiskits_reduced_states():
    X = rows(4, 3)
    whole = [Statevector(zz_feature_map(3).assign_parameters(x)) for x in X]
    parts = np.array(
        [[partial_trace(s, list({0, 1, 2} - {q})).data for q in range(3)] for s in whole]
    )
    distances = (abs(parts[:, None] - parts) ** 2).sum(axis=(2, 3, 4))
    np.testing.assert_allclose(
        qfs.ProjectedKernel(gamma=0.4)(X), np.exp(-0.8 * distances), atol=1e-10
    )


def test_automatic_gamma_comes_from_the_training_rows():
    X, kernel = rows(20, 3), qfs.ProjectedKernel(gamma_scale=1 / 3)
    v = kernel.embed(X, qfs.Executor()).values
    expected = rbf_kernel(v[:5], v[5:], gamma=1 / (9 * v[5:].var()))  # scikit-learn's "scale"
    np.testing.assert_allclose(kernel(X[:5], X[5:]), expected, atol=1e-12)
    np.testing.assert_allclose(kernel(X[:1], X[5:]), expected[:1], atol=1e-12)


def test_sampled_projected_kernel_is_psd_and_knows_its_error():
    X, kernel = rows(40, 3), qfs.ProjectedKernel(gamma=0.5)
    result = kernel.evaluate(X, backend={"shots": 4000, "seed": 0})
    assert np.linalg.eigvalsh(result.values).min() > -1e-12
    error = np.mean((result.values - kernel(X)) ** 2)
    assert error == pytest.approx(result.variances.mean(), rel=0.4)


def test_a_small_bandwidth_gives_a_gaussian_kernel():
    X, c = rows(6, 3), 0.05
    assert qfs.FidelityKernel("iqp")(1e-5 * X).min() > 1 - 1e-7
    gaussian = rbf_kernel(X, gamma=c**2 / 4)
    np.testing.assert_allclose(
        1 - qfs.FidelityKernel("angle")(c * X), 1 - gaussian, rtol=0.01, atol=1e-12
    )


@pytest.mark.parametrize("kernel", [qfs.FidelityKernel("angle"), qfs.ProjectedKernel("angle")])
def test_kernels_serve_scikit_learn(kernel):
    X, y = make_blobs(40, centers=[[0, 0], [2, 2]], cluster_std=0.3, random_state=0)
    assert SVC(kernel=kernel).fit(X[:30], y[:30]).score(X[30:], y[30:]) == 1
    leading = KernelPCA(1, kernel="precomputed").fit_transform(kernel(X))[:, 0]
    clusters = SpectralClustering(2, affinity="precomputed", random_state=0).fit_predict(kernel(X))
    assert adjusted_rand_score(y, leading > 0) == adjusted_rand_score(y, clusters) == 1


def test_a_kernel_gives_the_same_matrix_in_a_worker_before_and_after_use():
    X, kernel = rows(4, 2), qfs.FidelityKernel(qfs.IQPFeatureMap(reps=3))
    with Parallel(n_jobs=2) as parallel:
        (cold,) = parallel([delayed(kernel)(X)])
        here = kernel(X)
        (warm,) = parallel([delayed(kernel)(X)])
    np.testing.assert_allclose([cold, warm], [here, here], atol=1e-14)


@pytest.mark.parametrize("shots", [None, 10])
@pytest.mark.parametrize("kernel", [qfs.FidelityKernel(), qfs.ProjectedKernel()])
@pytest.mark.parametrize(
    ("X", "Y", "message"),
    [
        ([[0, np.nan]], None, "X holds NaN or infinity, first in row 0, column 1"),
        (A, [[0, 1], [np.inf, 0]], "Y holds NaN or infinity, first in row 1, column 0"),
        (A, [[1, 2, 3]], "2 columns but Y has 3"),
        ([1, 2], None, "reshape"),
        ([["a", "b"]], None, "real numbers"),
        ([[1j, 0]], None, "complex"),
        (pd.DataFrame(A, columns=["a", "b"]), pd.DataFrame(B, columns=["b", "a"]), "differently"),
    ],
)
def test_bad_rows_are_refused_before_any_circuit(kernel, shots, X, Y, message, batches):
    with pytest.raises(ValueError, match=message):
        kernel(X, Y, {"shots": shots})
    assert not batches


def test_forty_entangled_qubits_are_refused_with_their_size():
    with pytest.raises(qfs.TooLargeError, match=r"(?s)16 TiB.*fewer"):
        qfs.FidelityKernel()(rows(2, 40))


def test_a_matrix_too_large_for_memory_names_the_ways_out():
    with pytest.raises(qfs.TooLargeError, match="n_landmarks.*write_gram"):
        qfs.FidelityKernel()(np.zeros((10**6, 1)))


def test_a_mitigated_hadamard_estimate_is_clipped_and_says_so():
    rows = 3 + 0.01 * np.random.default_rng(0).normal(size=(4, 2))
    backend = {"noise": {"depolarizing_2q": 0.005}, "mitigation": "depolarizing"}
    backend |= {"shots": 2000, "seed": 0}
    result = qfs.FidelityKernel(test="hadamard").evaluate(rows, backend=backend)
    assert result.values.max() == 1 and result.clipped and "clipped" in result.notes[-1]


def test_mitigation_that_would_not_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setattr("qfs.core.memory.available_memory", lambda: 2**27)
    rows = np.random.default_rng(0).normal(size=(1000, 2))
    backend = {"noise": {"depolarizing_2q": 0.01}, "mitigation": ["zne", "twirl"]}
    with pytest.raises(qfs.TooLargeError, match="Mitigating 499,500 values"):
        qfs.FidelityKernel()(rows, backend=backend)


@pytest.mark.parametrize(
    "kernel", [qfs.FidelityKernel("angle"), qfs.ProjectedKernel("angle", gamma=1)]
)
def test_an_entry_does_not_depend_on_its_neighbours_in_the_call(kernel):
    X, noisy = rows(2, 2), {"noise": {"readout": [0.04, 0.1]}}
    alone, beside = kernel(X[:1], X[:1], noisy), kernel(X, X[:1], noisy)
    expected = 0.96**2 if isinstance(kernel, qfs.FidelityKernel) else 1
    assert [alone[0, 0], beside[0, 0], kernel(X, X, noisy)[0, 0]] == pytest.approx([expected] * 3)
    assert kernel(X, backend=noisy)[0, 0] == 1


def test_scikit_learn_takes_a_kernel_wherever_it_takes_a_callable():
    X, kernel = rows(12, 2), qfs.FidelityKernel("angle")
    K, target = np.prod(np.cos((X[:, None] - X) / 2) ** 2, axis=-1), X[:, 0]
    for make, use in [
        (lambda k: KernelRidge(kernel=k), lambda model, A: model.fit(A, target).predict(A)),
        (lambda k: KernelPCA(2, kernel=k), lambda model, A: model.fit(A).eigenvalues_),
        (
            lambda k: SpectralClustering(2, affinity=k, random_state=0),
            lambda model, A: model.fit(A).affinity_matrix_,
        ),
    ]:
        np.testing.assert_allclose(use(make(kernel), X), use(make("precomputed"), K), atol=1e-10)
    with pytest.raises(qfs.InputError, match="Give `gamma` a number"):
        KernelRidge(kernel=qfs.ProjectedKernel()).fit(X, target)


@pytest.mark.parametrize("spread", [1.0, 1e-5])
def test_many_means_give_the_gaussian_of_their_differences(spread):
    X = 1 + spread * np.random.default_rng(0).normal(size=(70, 12))
    kernel = qfs.ProjectedKernel(qfs.AngleFeatureMap("y"), gamma=0.1 / spread**2)
    # After RY(x), a qubit's Bloch vector is at the angle x in one plane.
    squares = (4 * np.sin((X[:, None] - X) / 2) ** 2).sum(axis=2)
    expected, found = np.exp(-kernel.gamma * squares), kernel(X)
    np.testing.assert_allclose(found, expected, atol=1e-9)
    np.testing.assert_allclose(kernel(X[:40], X), expected[:40], atol=1e-9)
    assert np.array_equal(found, found.T) and (np.diag(found) == 1).all()
