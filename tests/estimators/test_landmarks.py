import numpy as np
import pytest
from sklearn.datasets import load_iris, make_blobs, make_classification, make_moons
from sklearn.svm import SVC, SVR

import qfs
from qfs.estimators.kernel import model as kernel_model
from qfs.estimators.kernel.nystroem import fit_within_bounds

IRIS, SPECIES = load_iris(return_X_y=True)


@pytest.mark.parametrize("C", [0.1, 10.0])
def test_the_linear_solver_reaches_libsvms_objective(C):
    X, y = make_classification(300, 8, flip_y=0.1, random_state=0)
    target = X[:, 0] + y
    for machine, labels, lower, upper in [
        (SVC, y, np.where(y, 1, -np.inf), np.where(y, np.inf, -1)),
        (SVR, target, target - 0.1, target + 0.1),
    ]:
        reference = machine(kernel="linear", C=C).fit(X, labels)
        solutions = [
            fit_within_bounds(X, lower, upper, np.full(300, C)),
            (reference.coef_[0], reference.intercept_[0]),
        ]
        ours, theirs = (
            w @ w / 2 + C * abs(X @ w + b - np.clip(X @ w + b, lower, upper)).sum()
            for w, b in solutions
        )
        assert ours == pytest.approx(theirs, rel=0.01)


def test_landmarks_that_span_the_feature_space_lose_nothing():
    X, y = IRIS[:, :2], IRIS[:, 3]
    full, few = (
        qfs.QKernelRidge("fidelity", bandwidth=None, n_landmarks=count).fit(X, y)
        for count in (None, 40)  # two qubits have rank 16
    )
    np.testing.assert_allclose(few.predict(X + 0.1), full.predict(X + 0.1), atol=1e-7)


@pytest.mark.parametrize("cls", [qfs.QSVC, qfs.QSVR])
@pytest.mark.parametrize("kernel", [None, "projected"])
def test_few_landmarks_score_like_the_full_kernel(cls, kernel):
    full, few = (
        cls(kernel, bandwidth=0.5, n_landmarks=count).fit(IRIS[::2], SPECIES[::2])
        for count in (None, 40)
    )
    assert few.score(IRIS[1::2], SPECIES[1::2]) > full.score(IRIS[1::2], SPECIES[1::2]) - 0.03


def test_measured_cost_is_linear_in_the_rows_and_noise_is_not_blown_up(monkeypatch):
    monkeypatch.setattr(kernel_model, "ENTRIES_IN_A_BLOCK", 2000)
    X, y = make_moons(600, noise=0.15, random_state=0)
    model = qfs.QSVC(bandwidth=1.2, n_landmarks=40, backend={"shots": 500}, random_state=0)
    assert model.fit(X[:300], y[:300]).usage_.circuits == 40 * 39 // 2 + 260 * 40
    exact = qfs.QSVC(bandwidth=1.2).fit(X[:300], y[:300]).score(X[300:], y[300:])
    assert model.score(X[300:], y[300:]) > exact - 0.05


WAVE = np.random.default_rng(0).uniform(0, 2, (150, 2))
HEIGHT = np.sin(2 * WAVE[:, 0]) + WAVE[:, 1]


@pytest.mark.parametrize(
    ("y", "C"),
    [(HEIGHT + 1e6, 1.0), (HEIGHT + 100, 1e-2), (np.r_[1e6, HEIGHT[1:]], 1.0), (0 * HEIGHT + 5, 1)],
    ids=["offset", "offset and small C", "outlier", "constant"],
)
def test_an_unscaled_target_is_fitted_as_libsvm_fits_it(y, C):
    full, few = (
        qfs.QSVR("fidelity", C=C, bandwidth=None, n_landmarks=count).fit(WAVE, y).predict(WAVE)
        for count in (None, 40)
    )
    np.testing.assert_allclose(few, full, rtol=0, atol=0.05)


def test_a_rare_class_has_landmarks():
    X, y = make_blobs([500, 500, 6], centers=[[0, 0], [3, 0], [0, 9]], random_state=0)
    model = qfs.QSVC(bandwidth=1.5, n_landmarks=30).fit(X, y)
    assert len(model.gram_rows_) == 30
    assert np.count_nonzero(y[model.gram_rows_] == 2) == 3


@pytest.mark.parametrize("cls", [qfs.QSVC, qfs.QKernelRidge])
@pytest.mark.parametrize("count", [1, 20, 100])
def test_no_landmark_is_spent_on_a_repeated_row(cls, count):
    X, y = make_moons(30, noise=0.1, random_state=0)
    rows = np.r_[:30, [0, 1] * 200]
    model = cls(bandwidth=0.5, n_landmarks=count).fit(X[rows], y[rows])
    assert len(set(rows[model.gram_rows_])) == len(model.gram_rows_) == min(count, 30)


def test_a_table_too_long_for_its_landmarks_features_is_sampled_and_says_so(monkeypatch):
    monkeypatch.setattr("qfs.estimators.kernel.nystroem.MOST_ROWS_IN_FULL", 2000)
    monkeypatch.setattr("qfs.estimators.kernel.nystroem.FEATURE_ENTRIES", 2_100_000)
    rows = np.random.default_rng(0).normal(size=(4000, 2))
    target = np.sin(rows[:, 0])
    with pytest.warns(qfs.QfsWarning, match="1,000 landmarks only, and .* sample of 2,100 rows"):
        model = qfs.QKernelRidge(bandwidth=2.0).fit(rows, target)
    assert model.score(rows, target) > 0.99
    np.testing.assert_array_equal(model.preparation_(rows[model.support_]), model.support_rows_)
