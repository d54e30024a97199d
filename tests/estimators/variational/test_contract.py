import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import qfs

X, y = make_moons(60, noise=0.25, random_state=0)


def exempt(estimator):
    reason = "a weight is not a repeated row to the scaler or the folds"
    return {f"check_sample_weight_equivalence_on_{k}_data": reason for k in ("dense", "sparse")}


QUICK = {"bandwidth": 0.5, "max_iter": 10}


@parametrize_with_checks([qfs.VQC(**QUICK), qfs.VQR(**QUICK)], expected_failed_checks=exempt)
def test_estimator_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # without it the array check skips itself
    check(estimator)


@pytest.mark.parametrize("cls", [qfs.VQC, qfs.VQR])
def test_no_arguments_and_ten_rows(cls):
    assert cls().fit(X[:10], y[:10]).score(X[:10], y[:10]) > 0.5
    check_dataframe_column_names_consistency(cls.__name__, cls(n_qubits=2, **QUICK))


def test_without_scaling_a_weight_is_a_repeated_row():
    counts, model = np.arange(60) % 3, qfs.VQC(bandwidth=None, max_iter=3, optimizer="adam")
    weighted = clone(model).fit(X, y, counts)
    repeated = model.fit(X.repeat(counts, axis=0), y.repeat(counts))
    np.testing.assert_allclose(weighted.loss_curve_, repeated.loss_curve_, atol=1e-6)


def test_clone_keeps_every_option():
    options = {
        "feature_map": qfs.IQPFeatureMap(reps=3),
        "ansatz": qfs.ReuploadingAnsatz(1),
        "observable": qfs.LowRank(3),
        "threshold": 0.5,
        "loss": qfs.Hinge(C=2),
        "optimizer": qfs.Adam(0.3),
        "max_iter": 7,
        "batch_size": 5,
        "bandwidth": 0.4,
        "n_qubits": 2,
        "scoring": "f1",
        "backend": {"shots": 77, "seed": 5, "noise": {"readout": [0, 0.1]}, "mitigation": ["zne"]},
        "class_weight": "balanced",
        "warm_start": True,
        "early_stopping": True,
        "validation_fraction": 0.2,
        "n_iter_no_change": 3,
        "tol": 0.1,
        "callback": print,
        "checkpoint": "folder",
        "random_state": 3,
    }
    assert clone(qfs.VQC(**options)).get_params(deep=False) == options


def test_nested_options_are_listed_and_take_effect():
    nested = {"feature_map__reps": 1, "ansatz__depth": 0, "backend__shots": 8, "loss__alpha": 1e9}
    model = qfs.VQC(bandwidth=None, max_iter=2)
    assert nested.keys() <= model.get_params().keys()
    model.set_params(**nested, optimizer__trials=1).fit(X, y)
    assert (model.feature_map_.reps, len(model.weights_)) == (1, 4)
    assert model.usage_.shots == 8 * 60 * (2 + 2 * 2 + 1)
    assert model.norms_[0] < 1e-3


def test_a_parallel_grid_search_over_depths_equals_models_built_by_hand():
    def model(depth):
        return qfs.VQR(ansatz=qfs.LayeredAnsatz(depth), **QUICK)

    search = GridSearchCV(model(2), {"ansatz__depth": [1, 2, 3]}, cv=2, n_jobs=2).fit(X, y)
    by_hand = [cross_val_score(model(depth), X, y, cv=2).mean() for depth in (1, 2, 3)]
    np.testing.assert_allclose(search.cv_results_["mean_test_score"], by_hand)
    assert len(set(by_hand)) == 3
