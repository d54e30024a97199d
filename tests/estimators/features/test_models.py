import io

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression, Ridge

import qfs
from qfs.estimators.features.learners import LEAST_SHARE, learn
from qfs.estimators.inputs import TrainingData

X, y = load_iris(return_X_y=True)
X, y = X[::2], y[::2]
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, len(y))


def learned(family, setting, target, classes=None):
    return learn(family, setting, TrainingData(X, target, WEIGHTS, y, None, classes), 0)(X + 0.13)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_arrays_classify_as_scikit_learns_models_do(n_classes):
    labels, classes, new = y % n_classes, np.arange(n_classes), X + 0.13
    forest = ensemble.RandomForestClassifier(min_samples_leaf=5, random_state=0)
    shares = np.exp(learned("forest", 5, labels, classes)) - LEAST_SHARE
    np.testing.assert_allclose(shares, forest.fit(X, labels, WEIGHTS).predict_proba(new), atol=1e-9)
    others = {
        ("boosting", 2): ensemble.GradientBoostingClassifier(
            max_depth=2, init="zero", max_features=4, random_state=0
        ),
        ("linear", 10): LogisticRegression(C=0.1 / X.var(axis=0).mean(), tol=1e-8, max_iter=999),
    }
    for (family, setting), other in others.items():
        odds = np.exp(learned(family, setting, labels, classes))
        expected = other.fit(X, labels, WEIGHTS).predict_proba(new)
        np.testing.assert_allclose(odds / odds.sum(axis=1, keepdims=True), expected, atol=1e-3)


def test_the_arrays_regress_as_scikit_learns_models_do():
    target = 1000 + 50 * X[:, 0] * X[:, 3]
    ridge = Ridge(10 * X.var(axis=0).mean()).fit(X, target, WEIGHTS)
    np.testing.assert_allclose(learned("linear", 10, target)[:, 0], ridge.predict(X + 0.13))
    boosted = ensemble.GradientBoostingRegressor(max_depth=1).fit(X, target, WEIGHTS)
    np.testing.assert_allclose(learned("boosting", 1, target)[:, 0], boosted.predict(X + 0.13))


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (qfs.QuantumFeatureClassifier(), np.array(list("abc"))[y]),
        (qfs.QuantumFeatureClassifier(classical="boosting", scoring="roc_auc"), y == 1),
        (qfs.QuantumFeatureRegressor(classical="forest"), 1000 + X[:, 2]),
    ],
)
def test_a_model_learns_measures_each_row_once_and_is_saved(model, target):
    model = clone(model).set_params(backend={"shots": 2000}, random_state=0)
    planned = qfs.plan(model, X[::2], target[::2], X[1::2])
    assert model.fit(X[::2], target[::2]).score(X[1::2], target[1::2]) > 0.8
    assert model.usage_.circuits == planned.circuits == 3 * len(X)
    model.save(stream := io.BytesIO())
    loaded = qfs.load(io.BytesIO(stream.getvalue()))
    np.testing.assert_equal(vars(loaded.answers(X)), vars(model.answers(X)))


def test_the_ideal_control_is_the_exact_fit_and_the_raw_one_ignores_the_circuit():
    settings = {"bandwidth": 0.5, "class_weight": {0: 3}, "random_state": 1}
    blind = {"noise": {"readout": [0.5, 0.5]}, "shots": 10}
    with pytest.warns(qfs.QfsWarning, match="never predicts"):
        noisy = qfs.QuantumFeatureClassifier(backend=blind, **settings).fit(X, y)
    before = noisy.usage_.circuits
    controls = noisy.controls(X, y, X)
    assert noisy.usage_.circuits == before
    exact = qfs.QuantumFeatureClassifier(**settings).fit(X, y)
    np.testing.assert_allclose(controls["ideal"].probabilities, exact.predict_proba(X))
    assert (controls["raw"].predicted == y).mean() > 0.9 > 0.7 > noisy.score(X, y)


def test_devices_are_ranked_by_what_their_features_leave_to_learn():
    good = {"label": "good", "shots": 2000}
    blind = {"label": "blind", "shots": 20, "noise": {"readout": [0.5, 0.5]}}
    ranked = qfs.rank_devices(qfs.QuantumFeatureClassifier(), X, y, [blind, good]).to_frame()
    assert ranked["rank"].to_dict() == {"good": 1, "blind": 2}
    assert ranked.score["good"] > 0.85 > 0.5 > ranked.score["blind"]
    assert qfs.plan(qfs.QuantumFeatures(backend=good), X).resolution.resolved
    assert not qfs.plan(qfs.QuantumFeatures(backend=blind), X).resolution.resolved


def test_a_wrong_score_is_refused_before_any_circuit(batches):
    with pytest.raises(qfs.InputError, match="not a score for classification"):
        qfs.QuantumFeatureClassifier(bandwidth=1, scoring="r2").fit(X, y)
    assert not batches
