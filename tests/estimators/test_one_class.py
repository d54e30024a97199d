import io

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM
from sklearn.utils.estimator_checks import parametrize_with_checks

import qfs
from tests.estimators.test_scikit_learn import exempt
from tests.execution.devices import Queue, on

X = np.random.default_rng(0).normal(size=(120, 3))
ANGLE = qfs.FidelityKernel(qfs.AngleFeatureMap(rotation="Y"))


def product_kernel(A, B):
    return np.prod(np.cos((A[:, None] - B[None]) / 2) ** 2, axis=-1)


def test_on_unchanged_columns_it_is_scikit_learns_machine():
    weights, new = np.linspace(0.5, 2, 80), 2 * X[80:]
    ours = qfs.OneClassQSVM(ANGLE, 0.2, bandwidth=None).fit(X[:80], sample_weight=weights)
    theirs = OneClassSVM(kernel=product_kernel, nu=0.2).fit(X[:80], sample_weight=weights)
    for method in ("predict", "decision_function", "score_samples"):
        np.testing.assert_allclose(getattr(ours, method)(new), getattr(theirs, method)(new))
    for name in ("offset_", "support_", "dual_coef_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name))


def test_landmarks_that_span_the_space_give_the_same_scores():
    full = qfs.OneClassQSVM(ANGLE, 0.2, bandwidth=1.5).fit(X)
    few = qfs.OneClassQSVM(ANGLE, 0.2, bandwidth=1.5, n_landmarks=40).fit(X)  # the rank is 27
    gap = np.abs(few.decision_function(X) - full.decision_function(X)).max()
    assert gap < 0.03 * full.offset_[0]
    assert (few.predict(X) == -1).mean() == pytest.approx(0.2, abs=0.04)


@pytest.mark.parametrize("kernel", [None, ANGLE, "fidelity", "projected"])
@pytest.mark.parametrize("bandwidth", ["auto", "clip"])
def test_a_far_outlier_is_an_outlier_wherever_its_angle_would_wrap_to(kernel, bandwidth):
    model = qfs.OneClassQSVM(kernel, 0.05, bandwidth=bandwidth).fit(X)
    far = np.outer([*np.linspace(7, 60, 100), -1e6, 1e300], [0, 1, 0])
    assert model.score_samples(far).max() < model.score_samples(X).min()
    assert set(model.predict(far)) == {-1} and not model.notes_


def test_a_far_training_row_and_a_change_in_a_constant_column_are_outliers():
    rows = np.column_stack([X, np.ones(len(X))])
    for distance in (20, 50, 1e9):
        rows[0, 0] = distance
        model = qfs.OneClassQSVM(ANGLE, 0.1).fit(rows)
        assert model.score_samples(rows).argmin() == 0
    model = qfs.OneClassQSVM(ANGLE).fit(rows[1:])
    assert model.predict([[0, 0, 0, 1], [0, 0, 0, 9]]).tolist() == [1, -1]


@pytest.mark.filterwarnings("ignore:6 columns were reduced")
def test_a_row_that_only_pca_would_make_normal_is_an_outlier_after_saving_too():
    rows = np.hstack([X, X + 0.01 * X[::-1]])
    model = qfs.OneClassQSVM(ANGLE, 0.1, n_qubits=3).fit(rows)
    model.save(stream := io.BytesIO())
    loaded, new = qfs.load(io.BytesIO(stream.getvalue())), [[0] * 6, [1.5] * 3 + [-1.5] * 3]
    assert loaded.predict(new).tolist() == [1, -1]
    np.testing.assert_array_equal(loaded.score_samples(new), model.score_samples(new))


def test_with_no_settings_it_finds_tumors_as_well_as_an_rbf_machine():
    rows, is_benign = load_breast_cancer(return_X_y=True)
    train = rows[::2][is_benign[::2] == 1]
    models = qfs.OneClassQSVM(), make_pipeline(StandardScaler(), OneClassSVM())
    ours, theirs = (
        roc_auc_score(is_benign[1::2], model.fit(train).decision_function(rows[1::2]))
        for model in models
    )
    assert ours > theirs - 0.03 > 0.85


def test_noise_does_not_raise_the_share_of_false_alarms():
    noisy = {"noise": {"depolarizing_2q": 0.03, "readout": [0.1, 0.1]}}
    models = (qfs.OneClassQSVM(nu=0.1, n_qubits=3, backend=each) for each in (None, noisy))
    exact, measured = ((model.fit(X[:40]).predict(X[40:]) == -1).mean() for model in models)
    assert measured == pytest.approx(exact, abs=0.08)


def test_fit_predict_pays_for_the_training_matrix_alone():
    device = Queue()
    model = qfs.OneClassQSVM(nu=0.3, n_qubits=3, backend=on(device))
    rows = np.vstack([X[:19], [0, 30, 0]])
    planned = qfs.plan(model, rows)
    assert not device.jobs
    labels = model.fit_predict(rows)
    assert model.usage_.circuits == planned.circuits == 190
    assert labels[-1] == -1 and (labels == 1).sum() >= 8


def test_fit_predict_pays_for_a_row_of_weight_zero_alone():
    rows, weights = pd.DataFrame(X[:12], columns=list("abc")), np.arange(12) != 4
    rows.loc[4] = 30
    model = qfs.OneClassQSVM(n_qubits=3, backend=on(Queue()))
    assert model.fit_predict(rows, sample_weight=weights)[4] == -1
    assert model.usage_.circuits == 11 * 10 // 2 + len(model.support_)


def test_fit_predict_pays_once_on_an_exact_backend_with_a_budget():
    model = qfs.OneClassQSVM(n_qubits=3, backend={"budget": {"shots": 1000}})
    planned = qfs.plan(model, X[:12])
    model.fit_predict(X[:12])
    assert model.usage_.circuits == planned.circuits


def test_the_unit_of_the_weights_changes_no_label():
    models = (qfs.OneClassQSVM(ANGLE, 0.2).fit(X[:80], sample_weight=w) for w in (1, 1e-6))
    np.testing.assert_array_equal(*(model.predict(X[80:]) for model in models))


def test_noise_that_only_scales_a_projected_kernels_features_changes_nothing():
    backends = None, {"noise": {"readout": [0.1, 0.1]}}
    models = (qfs.OneClassQSVM("projected", 0.1, backend=each).fit(X[:20]) for each in backends)
    np.testing.assert_allclose(*(model.decision_function(X[80:]) for model in models), atol=1e-6)


@parametrize_with_checks([qfs.OneClassQSVM(n_qubits=4)], expected_failed_checks=exempt)
def test_estimator_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)
