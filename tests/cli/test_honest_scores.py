"""Tables on which a score or a winner can mislead."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, f1_score, roc_auc_score

from qfs.estimators.kernel.model import KernelModel

pytestmark = pytest.mark.usefixtures("blank_reports")


@pytest.fixture
def rare(tmp_path):
    """``rare.csv``: 5% fraud, which ``a`` tells only roughly."""
    rng, is_fraud = np.random.default_rng(0), np.arange(400) < 20
    table = pd.DataFrame({"a": rng.normal(1.5 * is_fraud), "b": rng.normal(size=400)})
    table.assign(kind=np.where(is_fraud, "fraud", "sound")).to_csv(
        tmp_path / "rare.csv", index=False
    )


def test_few_distinct_rows_score_as_new_rows_would(command, shared_data):
    found = command.json("run", shared_data / "cases" / "few_distinct_rows.csv")
    assert found["accuracy"] > 0.9 and found["baseline_accuracy"] > 0.9
    assert (found["winner"], found["test_units"]) == ("tie", 200)


def test_a_model_that_predicts_one_class_is_called_that_once(command, rare):
    result = command("run", "rare.csv", "--set", "model.bandwidth=0.1", "--set", "model.C=0.01")
    said = (result.stdout + result.stderr).splitlines()
    assert "The quantum model learned nothing: it predicts 'sound'" in result.stdout
    notes = [line for line in said if line.startswith("Note")]
    assert len(notes) == len(set(notes)) and "does better" not in result.stdout


@pytest.mark.parametrize("scoring", ["roc_auc", "f1"])
def test_scores_can_be_recomputed_from_the_predictions(command, rare, scoring):
    found = command.json(
        "run", "rare.csv", "--set=model.class_weight=balanced", "--scoring", scoring
    )
    table = pd.read_csv("qfs-out/predictions.csv")
    for prefix, column in (("", "prediction"), ("baseline_", "baseline")):
        expected = {
            "roc_auc": roc_auc_score(table["true"], table[f"{prefix}decision"]),
            "f1": f1_score(table["true"], table[column], pos_label="fraud"),
        }
        balanced = balanced_accuracy_score(table["true"], table[column])
        assert found[f"{prefix}score"] == pytest.approx(expected[scoring])
        assert found[f"{prefix}balanced_accuracy"] == pytest.approx(balanced)
        assert (table[column] == "fraud").mean() > 0.1  # both got the weights
    assert found["majority_accuracy"] == 0.95
    assert found["positive_class"] == {"f1": "fraud"}.get(scoring)


def test_notes_about_the_baseline_are_printed(command, fruit, monkeypatch):
    monkeypatch.setattr("qfs.estimators.kernel.model.affordable", lambda rows, _: (10, rows))
    assert "Note: Baseline: The full Gram matrix" in command("run", "fruit.csv").stderr


@pytest.mark.parametrize(("name", "fits"), [("run", 2), ("plan", 1), ("compare", 3)])
def test_groups_and_the_score_reach_every_search(command, name, fits, monkeypatch):
    rng, subject = np.random.default_rng(0), np.arange(80) // 4
    table = pd.DataFrame(rng.normal(size=(20, 2))[subject] + rng.normal(0, 0.01, (80, 2)))
    table.add_prefix("x").assign(subject=subject, ill=subject % 2).to_csv("t.csv", index=False)
    seen, setup = [], KernelModel._setup_fit

    def watched(model, given, X_test):
        seen.append((model.scoring, set(np.unique(given.groups, return_counts=True)[1])))
        return setup(model, given, X_test)

    monkeypatch.setattr(KernelModel, "_setup_fit", watched)
    command(name, "t.csv", "--set", "data.group=subject", "--scoring", "f1_macro")
    assert seen == [("f1_macro", {4})] * fits
