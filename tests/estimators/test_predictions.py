import io
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.datasets import make_moons
from sklearn.metrics import log_loss

import qfs

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

LINE = np.random.default_rng(0).normal(size=(200, 1))
FAR = np.array([4.0, 6, 8, 10, 30, 1e6])[:, None]
MOONS, SIDE = make_moons(60, noise=0.3, random_state=0)
NOISE = {"noise": {"depolarizing_2q": 0.05}}


@pytest.mark.parametrize(
    "model",
    [
        qfs.VQC(),
        qfs.VQC(bandwidth=1.0),
        qfs.QSVC(),
        qfs.QSVC(qfs.FidelityKernel("angle")),
        qfs.QSVC(qfs.FidelityKernel("angle"), bandwidth=0.7),
        qfs.ExplicitQSVC(n_qubits=3),
    ],
    ids=repr,
)
def test_no_label_flips_beyond_the_training_range_and_the_user_is_told(model):
    frame = pd.DataFrame(LINE, columns=["dose"])
    model.fit(frame, LINE[:, 0] > 0).save(stream := io.BytesIO())
    far = pd.DataFrame(np.vstack([FAR, -FAR]), columns=["dose"])
    for each in (model, qfs.load(stream)):
        with pytest.warns(qfs.QfsWarning, match="beyond the training range, as in column 'dose'"):
            np.testing.assert_array_equal(each.predict(far), far["dose"] > 0)
    with warnings.catch_warnings(action="error"):
        model.predict(1.1 * frame)


@pytest.mark.parametrize("cls", [qfs.QSVR, qfs.QKernelRidge, qfs.VQR])
def test_a_quantity_levels_off_beyond_the_training_range(cls):
    predicted = cls().fit(LINE, LINE[:, 0]).predict(FAR)
    assert predicted.min() > 0.7 * LINE.max() and np.ptp(predicted[1:]) < 1e-9


def test_columns_that_are_each_in_range_do_not_wrap_together():
    X = np.random.default_rng(0).normal(size=(200, 30))
    model = qfs.VQC(bandwidth=1.7, max_iter=1).fit(X, X[:, 0] > 0)
    prepare, angles = model.preparation_, model.preparation_(X)
    corners = 2 * np.sign(prepare.projection.T)
    assert (prepare(corners) <= angles.max(axis=0) + 0.02 * np.ptp(angles, axis=0)).all()
    unheld = prepare.bandwidth * (X - prepare.mean) / prepare.scale @ prepare.projection
    np.testing.assert_allclose(angles, np.pi + unheld)


def test_without_a_bandwidth_no_row_is_changed():
    model = qfs.QSVC(qfs.FidelityKernel("angle"), bandwidth=None).fit(LINE, LINE[:, 0] > 0)
    with warnings.catch_warnings(action="error"):
        around = model.decision_function(LINE + 20 * np.pi)
    np.testing.assert_allclose(around, model.decision_function(LINE), atol=1e-9)


@pytest.mark.parametrize("cls", [qfs.QSVC, qfs.VQC])
@pytest.mark.parametrize("class_weight", [None, "balanced", {1: 8.0}])
def test_probabilities_follow_the_real_frequencies_under_any_class_weights(cls, class_weight):
    rng = np.random.default_rng(0)
    y = (rng.random(5000) < 0.04).astype(int)
    X = rng.normal(size=(5000, 1)) + 1.5 * y[:, None]
    truth = expit(1.5 * X[1000:, 0] - 1.5**2 / 2 + np.log(0.04 / 0.96))
    model = cls(bandwidth=0.5, class_weight=class_weight).fit(X[:1000], y[:1000])
    answers = model.answers(X[1000:])
    assert answers.probabilities[:, 1].mean() == pytest.approx(0.04, abs=0.012)
    assert log_loss(y[1000:], answers.probabilities) < log_loss(y[1000:], truth) + 0.045
    weighted = answers.probabilities * model.class_weight_
    np.testing.assert_array_equal(weighted.argmax(axis=1), answers.predicted)
    np.testing.assert_array_equal(answers.decision > 0, answers.predicted)


@pytest.mark.parametrize("model", [qfs.QSVC(bandwidth=1.0), qfs.VQC(bandwidth=1.0, max_iter=5)])
def test_unseeded_shots_give_labels_and_probabilities_that_agree(model):
    model.set_params(backend={"shots": 10}).fit(MOONS, SIDE)
    probabilities = model.predict_proba(MOONS)
    np.testing.assert_array_equal(probabilities.argmax(axis=1), model.predict(MOONS))
    assert (model.set_params(backend__seed=1).predict_proba(MOONS) != probabilities).any()


def test_answers_measure_each_row_once():
    model = qfs.QSVC(bandwidth=1.0, backend={"shots": 10}).fit(MOONS, SIDE)
    before = model.usage_.circuits
    model.answers(MOONS[:3])
    assert model.usage_.circuits - before == 3 * len(model.support_)


def test_a_model_fitted_under_noise_warns_where_that_noise_is_absent():
    model = qfs.QSVR(bandwidth=1.0, n_qubits=2, backend=NOISE).fit(MOONS, MOONS[:, 0])
    model.save(stream := io.BytesIO())
    with warnings.catch_warnings(action="error"):
        model.predict(MOONS)
        qfs.load(stream, backend=NOISE | {"shots": 100}).predict(MOONS)
    for moved in (qfs.load(stream, backend="native"), model.set_params(backend=None)):
        with pytest.warns(qfs.QfsWarning, match="fitted under noise"):
            moved.predict(MOONS)


def test_files_of_the_first_release_hold_no_row_at_an_edge():
    model = qfs.load(Path(__file__).parents[1] / "stored/vqc_v1.qfs")
    far = np.full((2, model.n_features_in_), [[50.0], [51.0]])
    assert np.ptp(model.preparation_(far), axis=0).any()
