"""What changes with size: held states, the repair of many rows, many classes, and pickles."""

import copy
import io
import multiprocessing
import pickle
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.sparse import issparse
from sklearn.datasets import make_blobs, make_classification, make_friedman1, make_moons
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

import qfs
from qfs.circuits import Result
from qfs.core.archive import read_archive, write_archive
from qfs.estimators.kernel.repair import repaired
from qfs.kernels import cache, held
from qfs.native.reference import ReferenceBackend
from tests.execution.devices import Queue, on

ZZ = qfs.FidelityKernel(qfs.ZZFeatureMap())
X, Y = make_moons(300, noise=0.2, random_state=0)
NEW = X[:7] + 0.01


def fitted(estimator=qfs.QSVC, rows=60, **settings):
    return estimator(**{"kernel": ZZ, "bandwidth": None, **settings}).fit(X[:rows], Y[:rows])


def by_reference(model, rows=NEW):
    K = model.kernel_(rows, model.support_rows_, backend=ReferenceBackend())
    return (K @ model.coefficients_ + model.intercept_)[:, 0]


def circuits_to_predict(model):
    before = model.usage_.circuits
    model.predict(NEW[:1])
    return model.usage_.circuits - before


def reloaded(model):
    model.save(file := io.BytesIO())
    return qfs.load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize("settings", [{}, {"n_landmarks": 9}])
@pytest.mark.parametrize("estimator", [qfs.QSVC, qfs.QSVR, qfs.QKernelRidge, qfs.OneClassQSVM])
def test_support_vectors_are_simulated_once(estimator, settings):
    first = fitted(estimator, **settings)
    for model in first, reloaded(first), pickle.loads(pickle.dumps(first)):
        assert [circuits_to_predict(model) for _ in range(3)] == [len(model.support_) + 1, 1, 1]
        outputs = getattr(model, "decision_function", model.predict)(NEW)
        np.testing.assert_allclose(outputs, by_reference(model), atol=1e-9)


def test_held_states_follow_the_model_and_its_backend():
    (model := fitted()).predict(NEW)
    twin, exact = copy.copy(model), by_reference(model)
    model.set_params(kernel__feature_map__reps=1)  # a setting counts from the next fit
    np.testing.assert_allclose(model.decision_function(NEW), exact, atol=1e-9)
    model.fit(X[:60], Y[:60])
    assert abs(by_reference(model) - exact).max() > 0.1
    for each in model, twin:
        np.testing.assert_allclose(each.decision_function(NEW), by_reference(each), atol=1e-9)
    twin.support_rows_ += 0.3
    np.testing.assert_allclose(twin.decision_function(NEW), by_reference(twin), atol=1e-9)
    twin.kernel_ = model.kernel_
    np.testing.assert_allclose(twin.decision_function(NEW), by_reference(twin), atol=1e-9)
    for backend in {"options": {"max_bond": 2}}, ReferenceBackend(), {"shots": 10}:
        assert circuits_to_predict(model.set_params(backend=backend)) >= len(model.support_)


def test_held_states_follow_a_map_that_reads_a_global():
    class Capped(qfs.ZZFeatureMap):
        def slot_values(self, X):
            return np.minimum(X, cap)

    cap, rows = 9.0, X[:60].copy()
    rows[[0, -1]] = -0.5  # the first and the last support vector will not show the change
    model = qfs.QKernelRidge(qfs.FidelityKernel(Capped()), bandwidth=None).fit(rows, Y[:60])
    assert [circuits_to_predict(model) for _ in range(2)] == [61, 1]
    cap = 0.5
    np.testing.assert_allclose(model.predict(NEW), by_reference(model), atol=1e-9)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::RuntimeWarning")
def test_a_child_predicts_though_a_thread_was_predicting_at_the_fork():
    model = fitted()
    child = multiprocessing.get_context("fork").Process(target=model.predict, args=[NEW])
    with model._held._lock, held._holders_lock:
        child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


def test_threads_share_one_simulation_of_the_support_vectors(batches):
    model, rows = fitted(), np.random.default_rng(0).random((64, 1, 2))
    batches.clear()
    with ThreadPoolExecutor(8) as pool:
        outputs = np.concatenate(list(pool.map(model.decision_function, rows)))
    assert sum(map(len, batches)) == len(model.support_) + len(rows)
    np.testing.assert_allclose(outputs, by_reference(model, rows[:, 0]), atol=1e-9)


def test_all_models_together_hold_a_bounded_amount(monkeypatch):
    first, second, third = (fitted(qfs.QKernelRidge) for _ in range(3))
    monkeypatch.setattr(held, "MAX_BYTES", 2 * 60 * 4 * 16)
    order = first, second, first, third, first, second
    assert [*map(circuits_to_predict, order)] == [61, 61, 1, 61, 1, 61]
    large = fitted(qfs.QKernelRidge, rows=121)
    assert [*map(circuits_to_predict, [large, large, first])] == [122, 122, 1]


def test_held_states_leave_memory_with_their_model():
    (model := fitted()).predict(NEW)
    states = weakref.ref(model._held._entry.states)
    del model
    assert states() is None


def measured(exact, shots):
    upper = np.triu(np.random.default_rng(0).binomial(shots, exact) / shots, 1)
    K = upper + upper.T + np.eye(len(exact))
    return Result(K, K * (1 - K) / (shots - 1))


@pytest.mark.parametrize("shots", [20, 1000, 10**6])
def test_the_approximate_clip_is_definite_and_nearer_the_truth_than_a_shift(shots):
    gram = measured(exact := rbf_kernel(X, gamma=1), shots)
    before, repair = np.linalg.eigvalsh(gram.values), repaired(gram, "auto")
    after, depth = np.linalg.eigvalsh(repair.matrix), -before[0]
    assert 0 <= after[0] < 0.25 * depth
    np.testing.assert_allclose(after[-5:], before[-5:], atol=0.05 * depth)
    shifted = gram.values + depth * np.eye(300)
    assert np.linalg.norm(repair.matrix - exact) < 0.75 * np.linalg.norm(shifted - exact)
    assert repair.negative_eigenvalues == pytest.approx([before[0]], rel=0.1)


def test_what_shots_cannot_explain_is_clipped():
    gram = measured(rbf_kernel(X, gamma=1), 1000)
    gram.values[:100, :100] *= 0.1
    np.testing.assert_array_equal(repaired(gram, "auto").matrix, qfs.repair_psd(gram.values).matrix)


def test_a_matrix_without_spread_needs_no_repair():
    for K in np.eye(200), np.ones((200, 200)):
        np.testing.assert_allclose(repaired(Result(K, 0 * K), "auto").matrix, K, atol=1e-3)


@pytest.mark.parametrize("estimator", [qfs.QSVR, qfs.QKernelRidge])
def test_a_large_fit_with_shots_is_clipped_approximately_and_no_worse_for_it(estimator):
    rows, values = make_friedman1(1400, 5, noise=0.5, random_state=0)
    model = estimator(bandwidth=1.3, backend={"shots": 300, "seed": 0})
    scores = {}
    for repair, method in ("auto", "approximate clip"), ("clip", "clip"):
        model.set_params(psd_repair=repair).fit(rows[:1001], values[:1001])
        assert f"repaired ({method})" in model.notes_[-1]
        scores[repair] = model.score(rows[1001:], values[1001:])
    assert scores["auto"] > max(scores["clip"], 0.8)
    assert "(clip)" in model.set_params(psd_repair="auto").fit(rows[:99], values[:99]).notes_[-1]


def test_the_approximate_clip_finds_more_of_a_rare_class_than_a_shift(recwarn):
    shape = {"n_redundant": 0, "weights": [0.95], "flip_y": 0, "class_sep": 1.5}
    rows, labels = make_classification(5000, 3, **shape, random_state=0)
    model = qfs.QSVC(bandwidth=0.7, C=4, backend={"shots": 50, "seed": 0})
    found = {}
    for repair in "auto", "clip", "shift":
        model.set_params(psd_repair=repair).fit(rows[:1001], labels[:1001])
        found[repair] = model.predict(rows[1001:][labels[1001:] == 1]).mean()
    assert found["auto"] > max(found["clip"] - 0.03, found["shift"] + 0.03)


def test_only_a_free_fit_with_shots_and_the_plain_kernel_is_clipped_approximately():
    rows = np.random.default_rng(0).random((1001, 2))

    def repair(kernel=ZZ, backend=None, **settings):
        model = qfs.QSVC(kernel, bandwidth=None, backend=backend or {"shots": 9}, **settings)
        return model.workload(rows, np.arange(1001) % 2).repair

    assert repair() == "auto"
    assert repair(backend=on(Queue())) == repair(project_test=True) == "clip"
    assert repair(qfs.FidelityKernel(bit_flips=1)) == "clip"
    assert repair("projected") is repair(backend="native") is None


def test_the_approximate_clip_does_not_raise_the_share_of_outliers():
    rows = np.random.default_rng(0).normal(size=(3001, 3))
    model = qfs.OneClassQSVM(nu=0.05, backend={"shots": 200, "seed": 0}).fit(rows[:1001])
    assert np.mean(model.predict(rows[1001:]) == -1) == pytest.approx(0.05, abs=0.025)


BLOBS, LABELS = make_blobs(240, 2, centers=20, center_box=(0, 1.5), cluster_std=0.1, random_state=0)


@pytest.fixture(scope="module")
def many():
    return qfs.QSVC(ZZ, C=5, bandwidth=None).fit(BLOBS[:200], LABELS[:200])


def test_many_classes_decide_as_svc_does(many):
    peer = SVC(kernel="precomputed", C=5).fit(ZZ(BLOBS[:200]), LABELS[:200])
    expected = peer.decision_function(ZZ(BLOBS, BLOBS[:200]))
    assert issparse(many.dual_coef_)
    for model in many, reloaded(many), pickle.loads(pickle.dumps(many)):
        np.testing.assert_allclose(model.decision_function(BLOBS), expected, atol=1e-8)
        np.testing.assert_array_equal(model.predict_proba(BLOBS).argmax(1), expected.argmax(1))


def test_a_pair_among_many_classes_has_the_bounds_of_that_pair_alone(many):
    rows = np.flatnonzero(np.isin(LABELS[:200], (3, 11)))
    alone = qfs.bounds(qfs.QSVC(ZZ, C=5, bandwidth=None).fit(BLOBS[rows], LABELS[rows]))
    found = qfs.bounds(many, classes=(3, 11))
    for name in "n_rows", "training_error", "margin", "norm", "rank", "circuits":
        assert getattr(found, name) == pytest.approx(getattr(alone, name), rel=1e-6)


def test_many_classes_serve_every_other_way_to_predict(many):
    labels = many.predict(BLOBS[200:])
    np.testing.assert_array_equal(many.to_explicit().predict(BLOBS[200:]), labels)
    found = many.predict_certified(BLOBS[200:], 10**8)
    assert found.certain.mean() > 0.5 and (found.labels == labels)[found.certain].all()
    for settings in {"n_landmarks": 30}, {"backend": {"shots": 10**6}, "project_test": True}:
        model = qfs.QSVC(ZZ, C=5, bandwidth=None, random_state=0, **settings)
        assert model.fit(BLOBS[:200], LABELS[:200]).score(BLOBS[200:], labels) > 0.9


def test_sparse_coefficients_that_point_outside_the_model_are_refused(many, tmp_path):
    many.save(path := tmp_path / "many.qfs")
    content = read_archive(path, "model")
    content["state"]["coefficients_"]["indices"][0] = 10**6
    write_archive(path, "model", content)
    with pytest.raises(qfs.InputError, match="damaged"):
        qfs.load(path)


def test_no_margin_is_held_for_every_row_and_pair(many, recwarn):
    rows, labels = make_blobs(600, 2, centers=200, cluster_std=0.05, random_state=0)
    tracemalloc.start()
    qfs.QSVC(bandwidth=1.0).fit(rows, labels).predict_proba(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 600 * 19_900 / 2
    assert all(each.category is qfs.QfsWarning for each in recwarn)


@pytest.mark.parametrize(
    ("estimator", "settings"),
    [
        (qfs.QSVC, {}),
        (qfs.QSVC, {"backend": {"shots": 100}}),
        (qfs.QSVC, {"n_landmarks": 250}),
        (qfs.ExplicitQSVC, {}),
        (qfs.QSVR, {"kernel": "projected", "backend": {"shots": 100}, "random_state": 0}),
        (
            qfs.QKernelRidge,
            {"backend": {"noise": {"readout": [0.02, 0.05]}, "mitigation": "readout"}},
        ),
        (qfs.OneClassQSVM, {}),
    ],
)
def test_a_pickle_leaves_out_the_matrix_and_gives_it_back(estimator, settings, batches, recwarn):
    model = fitted(estimator, 300, **settings)
    batches.clear()
    cache.clear()
    twin = pickle.loads(pickle.dumps(pickle.loads(pickled := pickle.dumps(model))))
    assert " x " in repr(twin.gram_) and twin._repr_html_()
    assert len(pickled) < 40_000 and not batches
    twin.set_params(backend=None)
    for name in "values", "variances", "raw", "info":
        np.testing.assert_equal(getattr(twin.summary().gram, name), getattr(model.gram_, name))
    assert len(pickle.dumps(twin)) < 40_000
    assert not [each for each in recwarn if "gram_" in str(each.message)]
    if estimator is qfs.QSVC:
        assert qfs.bounds(twin).norm == qfs.bounds(model).norm


def test_a_matrix_that_cannot_be_made_again_stays_in_the_pickle(batches):
    model = fitted(rows=201, backend={"shots": 10, "budget": {"shots": 10**6}})
    batches.clear()
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).gram_.values, model.gram_.values
    )
    assert not batches


def test_a_matrix_that_comes_back_changed_says_so():
    twin = pickle.loads(pickle.dumps(fitted(rows=201)))
    twin.gram_._recipe.X[0] += 0.1
    with pytest.warns(qfs.QfsWarning, match="not the matrix"):
        assert twin.gram_.values.shape == (201, 201)
