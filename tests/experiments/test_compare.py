import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_wine, make_moons
from sklearn.metrics import fbeta_score, make_scorer

import qfs
from qfs.core.errors import InputError, QfsWarning
from qfs.native.reference import ReferenceBackend

X, y = make_moons(60, noise=0.2, random_state=0)
PRODUCT = qfs.FidelityKernel(qfs.AngleFeatureMap())


def first_runs(found):
    return [runs[0] for runs in found.records[0].runs.values()]


def narrow(width):
    backend = ReferenceBackend(f"{width} qubits")
    backend.capabilities = replace(backend.capabilities, max_qubits=width)
    return backend


def test_the_measured_error_is_the_shot_noise_of_a_known_kernel():
    found = qfs.compare(qfs.QSVC(PRODUCT, bandwidth=None), X, y, [{"shots": 200}])
    rows = found.details.split.X_train
    exact = np.prod(np.cos((rows[:, None] - rows) / 2) ** 2, axis=-1)
    measured, above = found.gram_matrices()["native, 200 shots"], np.triu_indices(len(rows), 1)
    entry = found.to_frame().iloc[0]
    assert entry["kernel_rmse"] == pytest.approx(np.sqrt(np.mean((measured - exact)[above] ** 2)))
    assert entry["shot_noise_rmse"] == pytest.approx(
        np.sqrt(np.mean((exact * (1 - exact))[above]) / 200)
    )
    assert entry["kernel_rmse"] == pytest.approx(entry["shot_noise_rmse"], rel=0.1)
    assert entry["negative_eigenvalues"] == np.sum(np.linalg.eigvalsh(measured) < 0) > 0
    assert entry["low"] < entry["accuracy"] < entry["high"]


def test_all_backends_get_the_preparation_that_fits_the_narrowest():
    wine, kinds = (part[::3] for part in load_wine(return_X_y=True, as_frame=True))
    found = qfs.compare(qfs.QSVC(), wine, kinds, ["native", narrow(3), narrow(5)])
    assert [run.chosen["qubits"] for run in first_runs(found)] == [3, 3, 3]
    assert len({run.chosen["bandwidth"] for run in first_runs(found)}) == 1
    assert found.to_frame()["kernel_rmse"].max() < 1e-10
    assert found.details.split.feature_names == list(wine.columns)


def test_a_stated_width_fails_only_the_device_that_is_too_narrow():
    found = qfs.compare(qfs.QSVC(n_qubits=4, bandwidth=1), X, y, [narrow(3), "native"])
    failed, kept = found.to_dict()["results"]
    assert (failed["status"], failed["accuracy"], kept["status"]) == ("failed", None, "ok")
    assert "4" in failed["error"] and "3" in failed["error"]


def test_a_crash_in_an_sdk_costs_only_its_own_result_and_shows_no_secret():
    class Crashing(ReferenceBackend):
        def run(self, batch):
            raise ConnectionError("401 for Bearer abcdefgh12345")

    frame = qfs.compare(qfs.QSVC(bandwidth=1), X, y, [Crashing(), "native"]).to_frame()
    assert frame["status"].tolist() == ["failed", "ok"]
    assert frame["error"].iloc[0].endswith("401 for Bearer ***")


def test_repeats_change_the_split_and_add_up_the_cost():
    model, backends = qfs.QSVC(PRODUCT, bandwidth=None), [{"shots": 20, "seed": 3}] * 2
    found = qfs.compare(model, X, y, backends, repeats=3)
    assert len({tuple(each.rows.lines) for each in found.records[0].rounds}) == 3
    frame, n = found.to_frame(), len(found.details.split.y_train)
    assert frame.index.tolist() == ["native, 20 shots (#1)", "native, 20 shots (#2)"]
    assert frame["circuits"].iloc[0] == frame["circuits"].iloc[1] > 3 * n * (n - 1) / 2


def test_testing_the_same_rows_again_does_not_narrow_the_interval():
    model, given = qfs.QSVC(PRODUCT, bandwidth=None), {"X_test": X[40:], "y_test": y[40:]}
    once, thrice = (
        qfs.compare(model, X[:40], y[:40], ["native"], repeats=n, **given).entries()[0]
        for n in (1, 3)
    )
    assert once["interval"] == pytest.approx(thrice["interval"])


def test_regression_predicts_as_a_plain_fit_does():
    angles, target = qfs.datasets.make_qnn_regression(
        n_samples=60, n_features=2, feature_map=qfs.ZZFeatureMap(), random_state=0
    )
    model = qfs.QSVR(qfs.FidelityKernel(), random_state=0)
    found = qfs.compare(model, angles, 1000 * target, ["reference"])
    model.fit(found.details.split.X_train, found.details.split.y_train)
    assert model.bandwidth_ is None  # the choice that, if stated, would leave the target unscaled
    np.testing.assert_allclose(
        first_runs(found)[0].answers.predicted, model.predict(found.details.split.X_test), atol=1
    )
    assert found.to_frame()["agreement"].iloc[0] == pytest.approx(1)


def test_landmarks_need_no_full_matrix():
    model = qfs.QSVC(PRODUCT, bandwidth=None, n_landmarks=8)
    found = qfs.compare(model, X, y, ["reference"])
    assert found.gram_matrices()["reference"].shape == (8, 8)
    assert found.entries()[0]["kernel_rmse"] < 1e-10


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": np.where(X > 1.9, np.nan, X)}, "NaN"),
        ({"y": y[1:]}, "one value for each"),
        ({"y": np.zeros(60)}, "only the class"),
        ({"backends": "native"}, "takes a list"),
        ({"X_test": X}, "both X_test and y_test"),
        ({"repeats": 0}, "repeats"),
    ],
)
def test_bad_arguments_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        qfs.compare(qfs.QSVC(), **{"X": X, "y": y, "backends": ["native"]} | change)


def test_test_labels_of_another_type_are_refused_and_not_scored_as_zero():
    rows, labels = np.arange(12.0).reshape(6, 2), np.arange(6) % 2
    with pytest.raises(InputError, match="no label in common"):
        qfs.compare(qfs.QSVC(), rows, labels, ["native"], X_test=rows, y_test=labels.astype(str))


@pytest.mark.parametrize(("n_qubits", "expected"), [("auto", 6), (7, 7)])
def test_noise_caps_the_automatic_qubits_alone_and_in_a_comparison(n_qubits, expected):
    rows, labels = np.random.default_rng(0).normal(size=(6, 9)), np.arange(6) % 2
    model, noisy = qfs.QSVC(bandwidth=0.5, n_qubits=n_qubits), {"noise": {"readout": [0.01, 0.01]}}
    comparison = qfs.compare(model, rows, labels, ["native", noisy])
    assert [run.chosen["qubits"] for run in first_runs(comparison)] == [expected] * 2
    assert model.set_params(backend=noisy).fit(rows, labels).n_qubits_ == expected


def test_each_repeat_reports_its_own_bandwidth():
    X, y = make_moons(60, noise=0.3, random_state=1)  # so noisy that the searches disagree
    found = qfs.compare(qfs.QSVC(), X, y, ["native"], repeats=4)
    alone = [
        qfs.QSVC(random_state=seed).fit(
            np.delete(X, each.rows.lines, axis=0), np.delete(y, each.rows.lines)
        )
        for seed, each in enumerate(found.records[0].rounds)
    ]
    reported = found.to_dict()
    assert reported["bandwidths"] == [model.bandwidth_ for model in alone]
    assert len(set(reported["bandwidths"])) > 1 and reported["bandwidth"] is None


def test_python_is_warned_once_however_many_backends_and_repeats():
    model, rare = qfs.QSVC(bandwidth=0.1, C=0.01, n_qubits=2), np.arange(60) < 8
    with pytest.warns(QfsWarning) as warned:
        found = qfs.compare(model, X, rare, ["native", "reference"], repeats=2)
    said = [str(each.message) for each in warned]
    assert len(said) == len(set(said)) and {each.filename for each in warned} == {__file__}
    assert "The model on native learned nothing: it predicts False for every held-out row." in said
    assert found.to_dict()["winner"] != "quantum" and "Majority guess" in str(found)


def test_warnings_that_differ_only_in_their_figures_come_as_one():
    backend = {"noise": {"depolarizing_2q": 0.05}, "shots": 100, "mitigation": ["zne"]}
    with pytest.warns(QfsWarning) as warned:
        found = qfs.compare(qfs.QSVC(bandwidth=1, n_qubits=2), X, y, [backend], repeats=3)
    (said,) = [str(each.message) for each in warned if "zne:" in str(each.message)]
    count = sum("with a line" in note for note in found.to_dict()["notes"])
    assert count > 2 and said.endswith(f"Notes like this one: {count}.")
    assert "dollars" not in found.to_latex("costs") and "Circuits" in found.to_latex("costs")


def test_a_scorer_of_ones_own_and_groups_reach_the_comparison():
    scorer, groups = make_scorer(fbeta_score, beta=2), np.arange(60) // 3
    found = qfs.compare(qfs.QSVC(n_qubits=2), X, y, ["native"], scoring=scorer, groups=groups)
    split, reported = found.details.split, found.to_dict()
    assert reported["exact_score"] == pytest.approx(
        scorer(found.details.model, split.X_test, split.y_test)
    )
    assert set(split.groups_train).isdisjoint(groups[split.test_lines])
    assert (reported["scoring"], reported["test_units"]) == ("fbeta_score", len(split.y_test) / 3)


@pytest.mark.parametrize("kind", ["datetime64[D]", "datetime64[ns]", object])
def test_dates_as_labels_are_written_as_text(kind, tmp_path):
    days = ["2024-01-01", "2024-05-02"]
    labels = np.array(days, "datetime64[D]").astype(kind)[y]
    found = qfs.compare(qfs.QSVC(bandwidth=1.0), X, labels, ["native"], scoring="f1")
    written = json.loads(json.dumps(found.to_dict()))
    found.save(tmp_path)
    assert written["classes"] == days and written["positive_class"] in days
    assert written["exact_score"] > 0.7


def test_a_report_on_rows_of_one_class_gives_no_foreign_warning(tmp_path):
    sure = X[:, 1] > 0.8
    with pytest.warns(QfsWarning, match="cannot show what it learned") as warned:
        found = qfs.compare(qfs.QSVC(), X, y, ["native"], X_test=X[sure], y_test=0 * y[sure])
        found.save(tmp_path)
    assert {each.category for each in warned} == {QfsWarning}
