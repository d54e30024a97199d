import io
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kurtosis
from sklearn import config_context
from sklearn.datasets import load_diabetes, make_classification, make_moons
from sklearn.metrics import balanced_accuracy_score, make_scorer, roc_auc_score
from sklearn.model_selection import (
    GroupKFold,
    cross_val_predict,
    cross_validate,
    train_test_split,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC, SVR

import qfs
from qfs.estimators.baseline import baseline_for
from qfs.evaluation.folds import make_folds

MOONS, SIDE = make_moons(80, noise=0.3, random_state=0)


def table(path, **options):
    frame = pd.read_csv(path, **options)
    return pd.get_dummies(frame.iloc[:, :-1]).to_numpy(float), frame.iloc[:, -1].to_numpy()


def softened(X, baseline):
    """The baseline's preparation from scikit-learn's parts, and its gamma."""
    heavy = kurtosis(X, fisher=False) > 4
    soften = FunctionTransformer(lambda Z: np.where(heavy, np.arcsinh(Z), Z))
    prepare = make_pipeline(StandardScaler(), soften)
    return prepare, baseline.bandwidth_**2 / 4 / np.mean(np.sum(prepare.fit_transform(X) ** 2, 1))


def subjects(n, seed):
    """Each subject has one label, and 15 rows that lie close together."""
    rng = np.random.default_rng(seed)
    centers = rng.normal(size=(n, 5))
    labels, groups = centers[:, 0] + rng.normal(size=n) > 0, np.repeat(np.arange(n), 15)
    return centers[groups] + 0.1 * rng.normal(size=(15 * n, 5)), labels[groups], groups


@pytest.mark.parametrize(
    ("cls", "name"), [(qfs.QSVC, "C"), (qfs.QSVR, "C"), (qfs.QKernelRidge, "alpha")]
)
def test_the_penalty_is_searched_with_the_bandwidth_and_is_one_beside_a_stated_one(cls, name):
    X = np.random.default_rng(0).uniform(-1, 1, (120, 2))
    y = np.sin(5 * X[:, 0]) * np.cos(4 * X[:, 1])
    y = y > 0 if cls is qfs.QSVC else y
    searched = cls().fit(X, y)
    chosen = getattr(searched, f"{name}_")
    assert chosen != 1 == getattr(cls(bandwidth=2.0).fit(X, y), f"{name}_")
    stated = cls(bandwidth=searched.preparation_.setting, **{name: chosen}).fit(X, y)
    np.testing.assert_array_equal(stated.coefficients_, searched.coefficients_)


def test_values_of_c_share_their_gram_matrices(batches):
    model = qfs.QSVC().fit(MOONS, SIDE)
    assert len(batches) == len(model.bandwidth_scores_) + 1


def test_a_stated_scorer_gives_the_scores_and_the_choice():
    kernel = qfs.FidelityKernel("angle")
    model = qfs.QSVC(kernel, C=2, scoring="roc_auc").fit(MOONS, SIDE)
    K, folds = kernel(model.preparation_(MOONS)), make_folds(MOONS, SIDE, None)
    machine = SVC(kernel="precomputed", C=2)
    margins = cross_val_predict(machine, K, SIDE, cv=folds, method="decision_function")
    best = max(model.bandwidth_scores_.values())
    assert model.bandwidth_scores_[model.bandwidth_] == best
    assert best == pytest.approx(roc_auc_score(SIDE, margins))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_variational_regressor_is_scored_in_the_targets_unit():
    y = 1000 * MOONS[:, 0]
    model = qfs.VQR(max_iter=10, scoring="neg_mean_absolute_error").fit(MOONS, y)
    assert 10 < -max(model.bandwidth_scores_.values()) < np.abs(y - y.mean()).mean()


def test_a_wrong_scorer_is_refused_and_a_function_is_not_saved():
    with pytest.raises(qfs.InputError, match="Did you mean 'roc_auc'"):
        qfs.QSVC(scoring="rocauc", bandwidth=1.0).fit(MOONS, SIDE)
    model = qfs.QSVC(scoring=make_scorer(balanced_accuracy_score)).fit(MOONS, SIDE)
    model.save(stream := io.BytesIO())
    assert qfs.load(stream).scoring is None


def test_with_groups_the_searchs_score_is_that_of_new_subjects():
    (X, y, groups), (X_new, y_new, _) = subjects(40, 0), subjects(200, 1)
    leaky, honest = qfs.QSVC().fit(X, y), qfs.QSVC().fit(X, y, groups=groups.astype(str))
    assert max(leaky.bandwidth_scores_.values()) > 0.99
    expected = honest.score(X_new, y_new)
    assert honest.bandwidth_scores_[honest.bandwidth_] == pytest.approx(expected, abs=0.15)


def test_metadata_routing_hands_the_groups_on():
    X, y, groups = subjects(16, 0)
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), qfs.QSVC())
        found = cross_validate(
            pipeline, X, y, cv=GroupKFold(2), params={"groups": groups}, return_estimator=True
        )
    assert all(max(each[-1].bandwidth_scores_.values()) < 0.95 for each in found["estimator"])


def test_early_stopping_holds_out_whole_groups():
    X, y, groups = subjects(20, 0)
    fit = qfs.VQC(bandwidth=1.0, early_stopping=True).workload(X, y, groups=groups)
    assert set(np.bincount(groups[fit.training.stopping.rows])) == {0, 15}


def test_groups_of_another_length_are_refused():
    with pytest.raises(qfs.InputError, match="groups needs one value for each of the 80 rows"):
        qfs.QSVC().fit(MOONS, SIDE, groups=[1, 2])


def test_with_few_shots_the_search_keeps_to_what_they_can_resolve():
    X = np.random.default_rng(0).normal(size=(240, 3))
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 2
    exact = qfs.QSVR().fit(X[:140], y[:140])
    sampled = qfs.QSVR(backend={"shots": 200}, random_state=0)
    assert sampled.fit(X[:140], y[:140]).score(X[140:], y[140:]) > 0.6
    sampled.set_params(C=exact.C_, bandwidth=exact.bandwidth_)
    assert sampled.fit(X[:140], y[:140]).score(X[140:], y[140:]) < 0.3


def test_many_columns_keep_their_signal_and_any_reduction_is_told(shared_data):
    parts = train_test_split(*table(shared_data / "cases/signal_lost_in_pca.csv"), random_state=0)
    X, X_test, y, y_test = parts
    with warnings.catch_warnings(action="error"):
        default = qfs.QSVC().fit(X, y)
    assert default.n_qubits_ == 10 and default.score(X_test, y_test) >= 0.9
    for model, kept in ((qfs.QSVC({"feature_map": {"reps": 2}}), 10), (qfs.QSVC(n_qubits=4), 15)):
        with pytest.warns(qfs.QfsWarning, match=f"37 columns were reduced to {kept} "):
            assert "reduced" in model.fit(X, y).notes_[0]


@pytest.mark.parametrize(("name", "step"), [("oil-spill.csv", 1), ("mammography.csv", 3)])
def test_the_search_does_not_give_up_on_a_rare_class(shared_data, name, step):
    X, y = (part[::step] for part in table(shared_data / "tables" / name, header=None))
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.4, stratify=y, random_state=0)
    assert balanced_accuracy_score(y_test, qfs.QSVC().fit(X, y).predict(X_test)) >= 0.65


@pytest.mark.parametrize("cls", [qfs.QSVC, qfs.VQC])
def test_a_class_that_is_never_predicted_is_told(shared_data, cls):
    with pytest.warns(qfs.QfsWarning, match=r"never predicts the classes \[1\]"):
        cls(bandwidth=0.5).fit(*table(shared_data / "cases/rare_class.csv"))


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_the_baseline_is_scikit_learns_svm_with_the_models_weights(class_weight):
    X, y = make_classification(150, 12, weights=[0.8], random_state=0)
    X[:, :3] = np.exp(X[:, :3])
    model = qfs.QSVC(class_weight=class_weight, scoring="roc_auc")
    baseline = baseline_for(model, "classification").fit(X, y)
    prepare, gamma = softened(X, baseline)
    theirs = SVC(C=baseline.C_, gamma=gamma, class_weight=class_weight)
    expected = make_pipeline(prepare, theirs).fit(X, y).decision_function(X)
    np.testing.assert_allclose(baseline.decision_function(X), expected, atol=5e-3)
    assert (baseline.scoring, baseline.usage_.circuits) == ("roc_auc", 0)


def test_the_baseline_for_a_quantity_is_scikit_learns_svr():
    X, y = (part[:150] for part in load_diabetes(return_X_y=True))
    baseline = baseline_for(qfs.VQR(), "regression").fit(X, y)
    prepare, gamma = softened(X, baseline)
    theirs = make_pipeline(prepare, SVR(C=baseline.C_, gamma=gamma))
    expected = y.mean() + y.std() * theirs.fit(X, (y - y.mean()) / y.std()).predict(X)
    np.testing.assert_allclose(baseline.predict(X), expected, atol=0.5)


@pytest.mark.parametrize("shape", [(10, 10), (12, 7)])
def test_the_search_goes_on_to_narrow_kernels_where_they_do_better(shape):
    rng = np.random.default_rng(0)
    X = rng.integers(shape, size=(900, 2))
    y = rng.integers(2, size=shape)[*X.T]
    for model in (qfs.QSVC(), baseline_for(qfs.QSVC(), "classification")):
        assert model.fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.9
        assert model.bandwidth_ > 3


def test_a_search_that_cannot_do_as_asked_says_so():
    with pytest.warns(qfs.QfsWarning, match="No rows could be held out"):
        qfs.QSVC().fit(MOONS, SIDE, groups=SIDE)
    with pytest.warns(qfs.QfsWarning, match="has no value on the rows that the search held out"):
        qfs.QSVC(scoring="roc_auc_ovr").fit(MOONS, np.r_[2, SIDE[1:]])
