"""Grids from Python, and what their cells share."""

import time
from collections import Counter
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_moons
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import qfs
from qfs.core.errors import InputError, TooLargeError
from qfs.estimators.baseline import GaussianSVC
from tests.execution.devices import Queue, charged, on

pytestmark = pytest.mark.filterwarnings("ignore::qfs.QfsWarning")
X, y = make_moons(24, noise=0.2, random_state=0)
PLAIN = qfs.QSVC(qfs.FidelityKernel(qfs.AngleFeatureMap()), bandwidth=None)


def test_each_cell_has_the_numbers_of_a_comparison_of_its_own():
    sets = {"near": (X, y), "far": make_moons(28, noise=0.4, random_state=1)}
    grid = [{"data": sets, "backend__shots": [20, 200]}, {"model.C": [0.1], "random_state": [5]}]
    runs = qfs.compare(PLAIN, X, y, [{"label": "own", "shots": 50}], grid=grid, repeats=2).runs()
    alone = [
        qfs.compare(PLAIN, *rows, [{"shots": n}], repeats=2)
        for rows in sets.values()
        for n in (20, 200)
    ]
    weak = qfs.QSVC(PLAIN.kernel, bandwidth=None, C=0.1)
    alone.append(qfs.compare(weak, X, y, [{"shots": 50}], repeats=2, random_state=5))
    figures = ["score", "baseline_score", "kernel_rmse", "shots", "seed"]
    expected = pd.concat([each.runs()[figures] for each in alone])
    assert runs[figures].to_numpy().tolist() == expected.to_numpy().tolist()
    assert runs["data"].tolist()[:8] == ["near"] * 4 + ["far"] * 4 and set(runs["label"]) == {"own"}


def test_cells_share_their_searches_and_baselines(monkeypatch):
    searched = Mock(wraps=qfs.QSVC._search)
    monkeypatch.setattr(qfs.QSVC, "_search", lambda *given: searched(*given))
    grid = {"kernel__feature_map": ["zz", "angle"], "backend__seed": [1, 2]}
    qfs.compare(qfs.QSVC(), X, y, [{"shots": 20}], grid=grid)
    kinds = Counter(type(call.args[0]) for call in searched.call_args_list)
    assert kinds == {qfs.QSVC: 2, GaussianSVC: 1}


def test_a_cell_that_fails_harms_no_other():
    grid = {"n_qubits": [5, 2]}
    runs = qfs.compare(qfs.QSVC(PLAIN.kernel, bandwidth=1), X, y, grid=grid).runs()
    assert runs["status"].tolist() == ["failed", "ok"] and "n_qubits=5" in runs["error"][0]


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"C": [1, -1]}, "With C=-1: C"),
        ({"see": [1]}, "see"),
        ({"C": 1}, "list of one or more"),
        ({"C": []}, "list of one or more"),
        ({"kernel": {"test": ["swap"]}}, "write kernel.test"),
        ({"backend__shots": [10, 0]}, "shots"),
        ({"backends.1.shots": [10]}, "no backends.1"),
        ({"backends": [[{"label": "a"}, {"label": "a"}]]}, "label 'a'"),
        ({"data": [(X, y), (X, y[1:])]}, "With data=2: .*one value for each"),
        ({"data": [X]}, "pairs"),
        ("C", "takes a mapping"),
    ],
)
def test_every_cell_is_checked_before_any_runs(grid, message, batches):
    with pytest.raises(InputError, match=message):
        qfs.compare(PLAIN, X, y, [{"shots": 10}], grid=grid)
    assert not batches


def test_a_grid_past_the_limit_is_refused_without_being_expanded():
    started = time.process_time()
    with pytest.raises(TooLargeError, match="100,002 or more runs, and the limit is 100,000"):
        qfs.compare(PLAIN, X, y, grid={"C": range(1, 50_002)}, repeats=2)
    with pytest.raises(TooLargeError):
        qfs.compare(PLAIN, X, y, grid={"C": range(10**12), "seed": range(10**30)})
    assert time.process_time() - started < 1


def test_a_pipeline_prepares_from_the_training_rows_alone():
    table = pd.DataFrame({"a": X[:, 0], "b": np.where(X[:, 1] > 1, np.nan, X[:, 1])})
    table["kind"] = np.where(np.arange(24) % 3, "round", "flat")
    columns = make_column_transformer((OneHotEncoder(), ["kind"]), remainder=SimpleImputer())
    pipeline = make_pipeline(columns, StandardScaler(), PLAIN)
    found = qfs.compare(pipeline, table, y, grid={"standardscaler__with_std": [True, False]})
    for cell in found.records:
        is_test = np.isin(np.arange(24), cell.rounds[0].rows.lines)
        pipeline.set_params(**cell.settings).fit(table[~is_test], y[~is_test])
        expected = pipeline.decision_function(table[is_test])
        assert cell.runs["native"][0].answers.decision == pytest.approx(expected)


def test_a_pipeline_may_go_on_after_quantum_features(tmp_path):
    pipeline = make_pipeline(qfs.QuantumFeatures(random_state=3), LogisticRegression())
    found = qfs.compare(pipeline, X, y, ["native", on(device := Queue())], folder=tmp_path)
    (cell,) = found.records
    is_test = np.isin(np.arange(24), cell.rounds[0].rows.lines)
    expected = pipeline.fit(X[~is_test], y[~is_test]).predict_proba(X[is_test])
    assert cell.runs["native"][0].answers.probabilities == pytest.approx(expected)
    assert found.entries()[1]["shots"] == charged("queue")["shots"] == 24 * 3 * 100
    assert device.jobs and len(list(tmp_path.glob("runs/*.qfs"))) == 4


def test_cells_that_share_a_budget_are_held_against_it_together():
    device, each = Queue(), 18 * 17 // 2 + 6 * 18  # the circuits of a run, at most
    grid = {"backends.1.shots": [100, 200]}
    short = qfs.compare(PLAIN, X, y, ["native", on(device, most=300 * each - 1)], grid=grid)
    assert short.runs()["status"].tolist() == ["ok", "failed"] * 2 and not device.jobs
    assert f"needs {300 * each:,} shots" in short.runs()["error"][1]
    for_one = qfs.compare(PLAIN, X, y, ["native", on(device, most=100 * each)], grid=grid)
    assert for_one.runs()["status"].tolist() == ["ok", "failed"] * 2 and not device.jobs
    enough = qfs.compare(PLAIN, X, y, ["native", on(device, most=300 * each)], grid=grid)
    assert set(enough.runs()["status"]) == {"ok"}


def test_a_training_matrix_is_priced_and_paid_for_once_for_all_values_of_c():
    device, most = Queue(), 100 * (18 * 17 // 2 + 3 * 6 * 18)
    found = qfs.compare(PLAIN, X, y, [on(device, most=most)], grid={"C": [1, 10, 100]})
    assert set(found.runs()["status"]) == {"ok"}
    assert [len(job.values) for job in device.jobs.values()].count(18 * 17 // 2) == 1


@pytest.mark.parametrize("key", ["model.backend", "qsvc__backend", "qsvc__backend__shots"])
def test_a_grid_over_the_models_own_backend_is_refused(key):
    model = make_pipeline(PCA(), PLAIN) if "qsvc" in key else PLAIN
    with pytest.raises(qfs.InputError, match="would change nothing"):
        qfs.compare(model, X, y, grid={key: [{"shots": 3}]})


def test_the_error_of_a_pipelines_step_names_its_cell():
    with pytest.raises(ValueError, match="With pca__n_components=9"):
        qfs.compare(make_pipeline(PCA(), PLAIN), X, y, grid={"pca__n_components": [1, 9]})


def test_a_grid_takes_a_series_and_names_lists_of_backends():
    grid = {"C": pd.Series([2]), "backends": [({"shots": 1}, {"shots": n}) for n in (2, 3)]}
    runs = qfs.compare(PLAIN, X, y, grid=grid).runs()
    assert runs["backends"].unique().tolist() == ["shots=2", "shots=3"] and set(runs["C"]) == {2}
