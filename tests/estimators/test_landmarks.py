import numpy as np
import pytest
from sklearn.datasets import load_iris, make_classification, make_moons
from sklearn.svm import SVC, SVR

import qfs
from qfs.estimators import kernel_model
from qfs.estimators.nystroem import fit_within_bounds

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
