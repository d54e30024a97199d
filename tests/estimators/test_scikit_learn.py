import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_moons
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import qfs

ESTIMATORS = [qfs.QSVC, qfs.QSVR, qfs.QKernelRidge]
X, y = make_moons(60, noise=0.15, random_state=0)


def exempt(estimator):
    reason = "as for SVC: a weight is not a repeated row to the solver, the scaler or the folds"
    return {f"check_sample_weight_equivalence_on_{k}_data": reason for k in ("dense", "sparse")}


@parametrize_with_checks([cls() for cls in ESTIMATORS], expected_failed_checks=exempt)
def test_estimator_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # without it the array check skips itself
    check(estimator)


@pytest.mark.parametrize("cls", ESTIMATORS)
def test_works_in_a_pipeline_on_ten_rows_of_a_data_frame(cls):
    frame = pd.DataFrame(X[:10], columns=["a", "b"])
    scaler = MinMaxScaler().set_output(transform="pandas")
    pipeline = make_pipeline(scaler, cls()).fit(frame, pd.Series(y[:10]))
    constant = 0.5 if is_classifier(pipeline) else 0.0  # what a constant prediction scores
    assert pipeline.score(frame, y[:10]) > constant + 0.1
    assert pipeline[-1].feature_names_in_.tolist() == ["a", "b"]
    check_dataframe_column_names_consistency(cls.__name__, cls(bandwidth=1.0, n_qubits=2))


def test_clone_keeps_every_option():
    backend = {
        "name": "native",
        "shots": 77,
        "seed": 5,
        "noise": {"depolarizing_1q": 0.01},
        "mitigation": ["readout"],
    }
    options = {
        "kernel": qfs.ProjectedKernel(qfs.IQPFeatureMap(reps=3), gamma=0.3),
        "C": 4.0,
        "bandwidth": 0.4,
        "n_qubits": 2,
        "backend": backend,
        "class_weight": {0: 2.0},
        "n_landmarks": 7,
        "psd_repair": "flip",
        "project_test": True,
        "random_state": 3,
    }
    copy = clone(qfs.QSVC(**options))
    assert options.items() <= copy.get_params(deep=False).items()
    assert copy.kernel is not options["kernel"]
    assert copy.get_params()["backend__noise__depolarizing_1q"] == 0.01


@pytest.mark.parametrize("kernel", [None, "fidelity", {"type": "fidelity"}, qfs.FidelityKernel()])
@pytest.mark.parametrize("backend", [None, "native", {"name": "native"}])
def test_nested_options_are_listed_and_take_effect(kernel, backend):
    model = qfs.QSVC(kernel, backend=backend, bandwidth=None)
    listed = "kernel__feature_map__qubits" if kernel is None else "kernel__feature_map__reps"
    assert {listed, "backend__shots"} <= model.get_params().keys()
    model.set_params(kernel__feature_map__reps=1, backend__shots=8).fit(X[:10], y[:10])
    assert model.kernel_.feature_map.reps == 1
    assert model.usage_.shots == 45 * 8
    assert qfs.QSVC(kernel).get_params()[listed] == (kernel and 2)


@pytest.mark.parametrize("cls", ESTIMATORS)
def test_a_parallel_grid_search_equals_models_built_by_hand(cls):
    def model(reps):
        return cls(qfs.FidelityKernel(qfs.ZZFeatureMap(reps=reps)), bandwidth=1.0)

    grid = {"kernel__feature_map__reps": [1, 2, 3]}
    search = GridSearchCV(model(2), grid, cv=3, n_jobs=2).fit(X, y)
    by_hand = [cross_val_score(model(reps), X, y, cv=3).mean() for reps in (1, 2, 3)]
    np.testing.assert_allclose(search.cv_results_["mean_test_score"], by_hand)
    assert len(set(by_hand)) > 1
