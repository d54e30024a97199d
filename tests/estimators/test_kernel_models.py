from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, load_iris, load_wine, make_blobs, make_moons
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC, SVR

import qfs
from qfs.kernels import cache
from qfs.native.reference import ReferenceBackend

IRIS, SPECIES = load_iris(return_X_y=True)
MOONS, SIDE = make_moons(60, noise=0.15, random_state=0)
ANGLE = qfs.FidelityKernel("angle")


def narrow_device(n_qubits):
    backend = ReferenceBackend()
    backend.capabilities = replace(backend.capabilities, max_qubits=n_qubits)
    return backend


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("class_weight", [None, "balanced", {"b": 3.0}])
def test_qsvc_decides_as_svc_does(n_classes, class_weight):
    X, codes = make_blobs([30, 10, 20, 15][:n_classes], center_box=(0, 3), random_state=0)
    y = np.array(["d", "b", "a", "c"])[codes]
    weights = (
        np.random.default_rng(0).uniform(0.5, 2, len(y)) if class_weight != "balanced" else None
    )
    options = {"C": 3.0, "class_weight": class_weight}
    ours = qfs.QSVC(ANGLE, bandwidth=None, **options).fit(X, y, weights)
    theirs = SVC(kernel=ANGLE, break_ties=True, **options).fit(X, y, weights)
    np.testing.assert_allclose(  # libsvm stops within 1e-3 of the optimum
        ours.decision_function(X + 0.1), theirs.decision_function(X + 0.1), atol=2e-3
    )
    np.testing.assert_array_equal(ours.predict(X + 0.1), theirs.predict(X + 0.1))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (qfs.QSVR(C=2.0), SVR(kernel="precomputed", C=2.0)),
        (qfs.QKernelRidge(alpha=0.1), KernelRidge(0.1, kernel="precomputed")),
    ],
)
def test_regressors_predict_as_scikit_learns_do(ours, theirs):
    X, y = IRIS[:, :3], IRIS[:, 3]
    ours.set_params(kernel=ANGLE, bandwidth=None).fit(X[::2], y[::2])
    expected = theirs.fit(ANGLE(X[::2]), y[::2]).predict(ANGLE(X[1::2], X[::2]))
    np.testing.assert_allclose(ours.predict(X[1::2]), expected, atol=1e-6)


@pytest.mark.parametrize("cls", [qfs.QSVR, qfs.QKernelRidge])
def test_regression_defaults_suit_any_unit(cls):
    X, y = load_diabetes(return_X_y=True)
    X, y = X[:, [2, 3, 8]], 1e4 * y + 1e9
    assert cls().fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.35


def test_the_default_works_on_raw_wine_and_shows_its_choice():
    X, X_test, y, y_test = train_test_split(*load_wine(return_X_y=True), random_state=0)
    model = qfs.QSVC().fit(X, y)
    assert model.score(X_test, y_test) >= 0.95
    assert model.bandwidth_scores_[model.bandwidth_] > 0.95
    prepared = model.preparation_(X)
    assert (prepared.shape[1], model.n_qubits_) == (13, 10)
    assert np.sqrt((prepared**2).sum(axis=1).mean()) == pytest.approx(model.bandwidth_)


@pytest.mark.parametrize(("number", "published"), [(1, 1.0), (2, 1.0), (3, 0.9875)])
def test_havlicek_sets(shared_data, number, published):
    train, test = (
        pd.read_csv(shared_data / f"havlicek/set{number}_{part}.csv")
        .iloc[:, 1:4]
        .dropna()
        .to_numpy()
        for part in ("train", "test")
    )
    for model in (qfs.QSVC(qfs.FidelityKernel(), bandwidth=None), qfs.QSVC(bandwidth=None)):
        assert model.fit(train[:, :2], train[:, 2]).score(test[:, :2], test[:, 2]) == published
    default = qfs.QSVC().fit(train[:, :2], train[:, 2])
    assert default.bandwidth_ is None
    assert default.score(test[:, :2], test[:, 2]) >= 0.97


@pytest.mark.parametrize(
    ("name", "C", "published"),
    [
        ("hidden_manifold-6manifold-2d", 1, (0.75, 0.70)),
        ("mnist_3-5_2d-250", 1, (0.776, 0.728)),
        ("linearly_separable_3d", 100, (1.0, 0.9833)),
        ("linearly_separable_10d", 10, (1.0, 0.8167)),
    ],
)
def test_published_iqp_accuracies(shared_data, name, C, published):
    parts = [
        np.loadtxt(shared_data / f"qml-benchmarks/{name}_{part}.csv", delimiter=",")
        for part in ("train", "test")
    ]
    scale = MinMaxScaler((-np.pi / 2, np.pi / 2)).fit(parts[0][:, :-1]).transform
    model = qfs.QSVC(qfs.FidelityKernel("iqp"), C=C, bandwidth=None)
    model.fit(scale(parts[0][:, :-1]), parts[0][:, -1])
    assert tuple(round(model.score(scale(t[:, :-1]), t[:, -1]), 4) for t in parts) == published


@pytest.mark.parametrize(("theta", "expected"), [(np.pi / 2, 1.0), (0.1, 0.55)])
def test_covariant_columns_pass_unchanged(shared_data, theta, expected):
    table = np.loadtxt(shared_data / "tables/dataset_graph7.csv", delimiter=",")
    edges = [(0, 2), (3, 4), (2, 5), (1, 4), (2, 3), (4, 6)]
    model = qfs.QSVC(qfs.FidelityKernel(qfs.CovariantFeatureMap(edges, theta)))
    assert (
        model.fit(table[:20, :-1], table[:20, -1]).score(table[20:40, :-1], table[20:40, -1])
        == expected
    )


def test_probabilities_are_near_the_true_ones_and_cost_no_circuits():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=2400)
    X = rng.normal(size=(2400, 1)) + 2 * y[:, None] - 1
    truth = 1 / (1 + np.exp(-2 * X[400:, 0]))
    model = qfs.QSVC(ANGLE, bandwidth=0.5).fit(X[:400], y[:400])
    assert model.usage_.circuits == 400
    assert log_loss(y[400:], model.predict_proba(X[400:])) < log_loss(y[400:], truth) + 0.02


def test_the_likeliest_class_is_the_predicted_one_even_on_noise():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1100, 2)), rng.integers(6, size=100)
    model = qfs.QSVC(bandwidth=2.0).fit(X[:100], y)
    np.testing.assert_array_equal(model.predict_proba(X).argmax(axis=1), model.predict(X))


def test_prediction_evaluates_support_vectors_only():
    X, y = make_blobs(60, centers=[[0, 0], [2, 2]], cluster_std=0.4, random_state=0)
    model = qfs.QSVC(ANGLE, bandwidth=None, backend={"shots": 500}, random_state=0).fit(X, y)
    assert model.usage_.circuits == 60 * 59 // 2 and len(model.support_) < 20
    model.predict(X[:5])
    assert model.usage_.circuits == 60 * 59 // 2 + 5 * len(model.support_)


@pytest.mark.parametrize("project", [False, True])
def test_the_test_block_is_projected_only_on_request(project):
    model = qfs.QSVC(ANGLE, bandwidth=None, backend={"shots": 20, "seed": 0}, project_test=project)
    model.fit(MOONS, SIDE).set_params(backend=None)
    w, V = np.linalg.eigh(model.gram_.values)
    machine = SVC(kernel="precomputed").fit(V * np.maximum(w, 0) @ V.T, SIDE)
    block = ANGLE(MOONS + 0.1, MOONS) @ (V * (w > 0) @ V.T if project else np.eye(60))
    np.testing.assert_allclose(
        model.decision_function(MOONS + 0.1), machine.decision_function(block), atol=1e-5
    )
    assert f"{np.sum(w < 0)} negative eigenvalues" in model.notes_[0]


def test_projected_gamma_is_frozen_and_training_rows_are_not_measured_again():
    model = qfs.QSVC("projected", bandwidth=1.0, backend={"shots": 99}).fit(MOONS, SIDE)
    model.predict(MOONS[:2])
    assert isinstance(model.kernel_.gamma, float)
    assert model.usage_.circuits == 3 * 62


def test_the_bandwidth_search_stays_off_the_chosen_backend(plugin):
    counts = {}
    plugin(
        qfs_observe_batch=lambda backend, batch: counts.update(
            {backend.name: counts.get(backend.name, 0) + len(batch)}
        )
    )
    qfs.QSVC(backend={"name": "reference", "shots": 5}).fit(MOONS[:10], SIDE[:10])
    assert counts["reference"] == 45 and counts["native"] > 0


@pytest.mark.parametrize(
    ("backend", "matrices"), [(None, 2), ({"shots": 9, "seed": 1}, 2), ({"shots": 9}, 6)]
)
def test_a_search_over_c_reuses_exact_and_seeded_matrices_only(backend, matrices, batches):
    def no_prediction(model, X, y):
        return 0

    model = qfs.QSVC(bandwidth=1.0, backend=backend)
    GridSearchCV(model, {"C": [1, 2, 3]}, cv=2, refit=False, scoring=no_prediction).fit(MOONS, SIDE)
    assert len(batches) == matrices


def test_the_cache_is_keyed_by_content_and_bounded(monkeypatch, batches):
    monkeypatch.setattr(cache, "MAX_BYTES", 200)  # one entry of 4 x 4 and 4 x 2 floats
    X, executor = MOONS[:4].copy(), qfs.Executor()
    cache.training_matrix(ANGLE, X, executor)
    X += [[1], [0], [0], [0]]
    second = cache.training_matrix(ANGLE, X, executor).gram.values
    cache.training_matrix(ANGLE, X.copy(), executor)
    cache.training_matrix(ANGLE, MOONS[:4], executor)
    assert len(batches) == 3
    np.testing.assert_array_equal(second, ANGLE(X))


def test_rows_of_weight_zero_are_left_out():
    weights = np.arange(60) % 3 > 0
    weighted = qfs.QSVC().fit(MOONS, SIDE, weights)
    dropped = qfs.QSVC().fit(MOONS[weights], SIDE[weights])
    np.testing.assert_allclose(weighted.decision_function(MOONS), dropped.decision_function(MOONS))
    np.testing.assert_array_equal(weighted.support_, np.flatnonzero(weights)[dropped.support_])


@pytest.mark.parametrize(
    ("settings", "columns", "expected"),
    [
        ({}, 2, 6),
        ({"n_qubits": 3}, 2, 3),
        ({"backend": narrow_device(5)}, 2, 5),
        ({"backend": narrow_device(5)}, 13, 5),
        ({"kernel": "fidelity"}, 2, 2),
        ({"kernel": qfs.FidelityKernel(test="swap"), "backend": narrow_device(5)}, 13, 2),
        ({"kernel": qfs.FidelityKernel("hamiltonian"), "n_qubits": 4}, 13, 4),
        ({"kernel": qfs.FidelityKernel("amplitude")}, 13, 4),
        ({"kernel": qfs.FidelityKernel("covariant")}, 13, 6),
    ],
)
def test_qubit_counts(settings, columns, expected):
    X = np.random.default_rng(0).normal(size=(8, columns))
    assert qfs.QSVC(bandwidth=1.0, **settings).fit(X, [0, 1] * 4).n_qubits_ == expected


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({}, np.zeros(150), "at least two classes"),
        ({}, np.array([None, "a", "b"] * 50), "label"),
        ({"C": -1}, SPECIES, "C: Input should be greater than 0"),
        ({"n_qubits": 6, "backend": narrow_device(5)}, SPECIES, "needs 6 qubits.*has 5"),
        ({"n_qubits": 2, "bandwidth": None}, SPECIES, "4 columns on 4 qubits"),
        ({"n_qubits": 6, "kernel": "fidelity"}, SPECIES, "n_qubits=6 does not fit"),
        ({"class_weight": {"setosa": 2}}, SPECIES, "class"),
    ],
)
def test_bad_input_is_refused_before_any_circuit(settings, y, message, batches):
    with pytest.raises(ValueError, match=message):
        qfs.QSVC(**settings).fit(IRIS, y)
    assert not batches


@pytest.mark.parametrize("settings", [{}, {"kernel": "projected"}, {"n_landmarks": 7}])
def test_the_workload_is_what_a_fit_runs_and_bounds_prediction(settings):
    model = qfs.QSVC(backend={"shots": 9}, **settings)
    plan = qfs.plan(model, MOONS, SIDE, MOONS[:5])
    planned = {name: cost.circuits for name, cost in plan.phases.items()}
    assert model.fit(MOONS, SIDE).usage_.circuits == planned["fit"]
    model.predict(MOONS[:5])
    assert planned["fit"] < model.usage_.circuits <= planned["fit"] + planned["predict"]


def test_the_bandwidth_search_truncates_where_the_user_asked_for_it():
    X = np.random.default_rng(0).normal(size=(10, 40))
    model = qfs.QSVC(
        qfs.FidelityKernel(qfs.ZZFeatureMap(reps=12, entanglement="linear")), n_qubits=40
    )
    with pytest.raises(qfs.TooLargeError, match="max_bond"):
        model.fit(X, X[:, 0] > 0)
    model.set_params(backend={"options": {"max_bond": 2}}).fit(X, X[:, 0] > 0)
    assert len(model.bandwidth_scores_) > 1
    assert model.gram_.info["truncation_error"] > 0
