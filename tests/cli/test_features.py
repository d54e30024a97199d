"""Classical models on quantum features, and one-class models, through the commands."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import qfs

ONE_CLASS = ("--set", "model={type: one_class, nu: 0.1}")


@pytest.fixture
def parts(tmp_path):
    """``parts.csv``: 80 sound parts, and then 10 that are too long and 10 that are too light."""
    frame = pd.DataFrame(np.random.default_rng(0).normal(50, 1, (100, 2)), columns=["mm", "g"])
    frame.loc[80:89, "mm"] += 9
    frame.loc[90:, "g"] -= 9
    frame["state"] = ["sound"] * 80 + ["long"] * 10 + ["light"] * 10
    frame.to_csv(tmp_path / "parts.csv", index=False)
    frame[["mm", "g"]].head(80).to_csv(tmp_path / "sound.csv", index=False)
    frame[["mm", "g"]][75:83].to_csv(tmp_path / "new.csv", index=False)
    return frame


def predicted(command, *arguments):
    return pd.read_csv(io.StringIO(command("predict", "qfs-out/model.qfs", *arguments).stdout))


def test_raw_ideal_and_measured_features_stand_side_by_side(command, fruit):
    blind = "{shots: 20, noise: {readout: [0.5, 0.5]}}"
    arguments = "fruit.csv", "--set", "model=feature_classifier", "--backend", blind
    found = command.json("run", *arguments)
    assert found["controls"]["raw"]["score"] == found["controls"]["ideal"]["score"] == 1
    assert found["controls"]["ideal"]["lead"] == pytest.approx(found["score"] - 1)
    assert found["score"] < 0.9
    assert found["circuits"] == command.json("plan", *arguments)["circuits"] == 3 * 40
    report = Path("qfs-out/report.html").read_text()
    assert all(f"on {k}" in report for k in ("measured features", "ideal features", "raw columns"))


@pytest.mark.usefixtures("blank_reports")
def test_a_model_on_features_predicts_from_its_file(command, fruit):
    model = "model={type: feature_classifier, classical: linear, observables: pairs}"
    command("run", "fruit.csv", "--set", model)
    assert predicted(command, "fruit.csv").prediction.tolist() == fruit.kind.tolist()


def test_labels_score_a_one_class_model_that_never_sees_an_anomaly(command, parts):
    found = command.json("run", "parts.csv", "--target", "state", *ONE_CLASS)
    assert (found["task"], found["scoring"]) == ("anomaly_detection", "roc_auc")
    assert (found["train_rows"], found["test_rows"], found["features"]) == (60, 40, 2)
    tested = pd.read_csv("qfs-out/predictions.csv")
    assert (tested.true == np.where(parts.state[tested.line - 2] == "sound", 1, -1)).all()
    assert found["score"] == roc_auc_score(tested.true, tested.decision) == 1
    assert found["baseline_score"] == 1 and found["guess_score"] == 0.5
    assert "Classical one-class RBF SVM" in Path("qfs-out/report.html").read_text()
    assert predicted(command, "new.csv", "--decisions").decision.nsmallest(3).index.min() == 5
    assert "--decisions" in command.refusal(
        "predict", "qfs-out/model.qfs", "new.csv", "--probabilities"
    )


@pytest.mark.usefixtures("blank_reports")
def test_the_normal_labels_are_stated_and_anomalies_are_the_positive_class(command, parts):
    settings = "--set", "data.normal=[long, LIGHT]", "--scoring", "average_precision"
    arguments = "parts.csv", "--target", "state", "--test", "parts.csv", *ONE_CLASS, *settings
    found = command.json("run", *arguments)
    tested = pd.read_csv("qfs-out/predictions.csv")
    assert (found["train_rows"], (tested.true == -1).sum()) == (20, 80)
    expected = average_precision_score(tested.true == -1, -tested.decision)
    assert found["score"] == pytest.approx(expected)


def test_without_labels_a_run_says_which_rows_stand_out(command, parts):
    arguments = "sound.csv", "--test", "new.csv", *ONE_CLASS
    found = command.json("run", *arguments)
    assert (found["target"], found["features"], found["train_rows"]) == (None, 2, 80)
    assert sorted(found["most_unusual_lines"][:3]) == [7, 8, 9] and "score" not in found
    assert "true" not in pd.read_csv("qfs-out/predictions.csv")
    assert "neither model can be scored" in Path("qfs-out/report.html").read_text()
    assert predicted(command, "new.csv").prediction.tolist()[5:] == [-1] * 3
    planned = command.json("plan", *arguments, "--shots", 100)
    assert planned["phases"]["fit"]["circuits"] == 80 * 79 // 2


@pytest.mark.usefixtures("blank_reports")
@pytest.mark.parametrize("model", ["one_class", "feature_classifier"])
def test_the_new_models_are_compared_across_backends(command, parts, model):
    arguments = "parts.csv", "--target", "state", "--set", f"model={model}"
    found = command.json("compare", *arguments, "--backend", "native", "--backend", "{shots: 500}")
    assert [each["status"] for each in found["results"]] == ["ok", "ok"]
    assert min(each["score"] for each in found["results"]) > 0.9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("run", "--set", "model=quantum_features"), "use feature_classifier"),
        (("run", "--set", "model={type: feature_classifier, classical: os.system}"), "'forest'"),
        (("run", "--set", "data.normal=sound"), "data.normal is for the model one_class"),
        (("run", *ONE_CLASS, "--set", "data.normal=sound"), "needs a column of labels"),
        (("run", *ONE_CLASS, "--target", "state", "--set", "data.normal=ok"), "the labels are"),
        (("run", *ONE_CLASS, "--target", "state", "--scoring", "neg_log_loss"), "probabilities"),
        (("compare", *ONE_CLASS), "needs labels"),
        (("advantage", *ONE_CLASS), "Leave out the model one_class"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cure(command, parts, arguments, message):
    assert message in " ".join(command.refusal(arguments[0], "parts.csv", *arguments[1:]).split())


def test_a_saved_transformer_and_a_one_class_model_in_python_are_refused(command, parts):
    qfs.QuantumFeatures().fit(parts[["mm", "g"]]).save("features.qfs")
    assert "holds a transformer" in command.refusal("predict", "features.qfs", "new.csv")
    with pytest.raises(qfs.InputError, match="compared from a config"):
        qfs.compare(qfs.OneClassQSVM(), parts[["mm", "g"]], parts.state, ["native"])


def test_several_targets_get_a_column_each(command, parts):
    rows = parts[["mm", "g"]]
    model = qfs.QKernelRidge(bandwidth=1).fit(rows, rows * [1, 10]).save("two.qfs")
    found = pd.read_csv(io.StringIO(command("predict", "two.qfs", "new.csv").stdout))
    assert found.columns.tolist() == ["prediction(0)", "prediction(1)"]
    np.testing.assert_allclose(found, model.predict(rows[75:83]))


@pytest.mark.usefixtures("blank_reports")
def test_one_test_row_has_no_ranking(command, parts):
    parts[["mm", "g"]].head(1).to_csv("one.csv", index=False)
    said = command("run", "sound.csv", "--test", "one.csv", *ONE_CLASS).stdout
    assert "neither model can be scored" in said and "correlation" not in said
