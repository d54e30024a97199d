import json
from itertools import product

import numpy as np
import pandas as pd
import pytest

import qfs
from qfs.analysis.advantage.division import divide
from qfs.core.errors import QfsWarning
from qfs.core.progress import displayed_by

TINY = {"C": [1], "gamma_scales": [1], "bandwidths": [1], "trees": [], "widths": [], "folds": 2}
X = np.random.default_rng(0).normal(size=(40, 2))
Y = (X[:, 0] > 0).astype(int)


def study(X=X, y=Y, kernel="fidelity", **settings):
    return qfs.advantage(X, y, kernel, **{"grid": TINY, **settings})


def divided(X, y, test_size=0.25, seed=0, groups=None, max_rows=600):
    settings = {"task": None, "max_rows": max_rows, "n_folds": 5}
    return divide(X, y, groups=groups, test_size=test_size, seed=seed, **settings)


def test_the_coding_of_labels_changes_nothing():
    plain = str(study())
    for y in (np.array(["no", "yes"])[Y], pd.Series(Y).astype("category"), Y + 0.5, Y[:, None] > 0):
        assert str(study(pd.DataFrame(X), y)) == plain


def test_the_result_is_json_with_two_sentences_of_advice():
    result = study()
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["verdict"] == result.verdict
    assert result.advice.count(". ") == 1 and result.advice in str(result)


def test_a_large_table_is_sampled_and_says_so():
    rows = np.random.default_rng(0).normal(size=(20_000, 2))
    result = study(rows, rows[:, 0] > 1, max_rows=50)
    assert (result.evidence.n_rows, len(result.contest.y_test)) == (50, 200)
    assert "50 of the 15,000 training rows" in result.notes[0]
    assert "200 of the 5,000 test rows" in result.notes[1]


@pytest.mark.parametrize("test_size", [0.1, 0.25, 0.6])
def test_the_split_is_stratified_and_keeps_copies_together(test_size):
    rows = np.repeat(np.arange(200.0), 2)[:, None]
    division = divided(rows, rows[:, 0] < 40, test_size=test_size)
    training, test = division.training, division.test
    assert len(test) == 400 * test_size and test.y.mean() == pytest.approx(0.2, abs=0.01)
    assert not np.isin(test.X, training.X).any()


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (np.arange(60) % 3, "classification"),
        (np.arange(60.0), "regression"),
        (np.arange(60) % 3 / 4, "regression"),
        (np.array(list("abc") * 20), "classification"),
    ],
)
def test_the_target_decides_the_task(y, task):
    assert divided(np.arange(60.0)[:, None], y).training.task == task


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_no_group_straddles_the_split_or_a_fold(task):
    patient = np.arange(400) // 10
    rows = np.c_[patient, np.arange(400)]
    y = patient % 2 if task == "classification" else patient / 3
    division = divided(rows, y, groups=[f"p{number}" for number in patient], max_rows=100)
    sample, pool = division.training, division.pool
    assert (sample.task, len(sample.y), len(pool.y)) == (task, 100, 300)
    assert not np.isin(division.test.X[:, 0], pool.X[:, 0]).any()
    for each in (sample, pool):
        for train, held_out in each.splits:
            assert not np.isin(each.X[held_out, 0], each.X[train, 0]).any()
    np.testing.assert_array_equal(pool.X[pool.held_out], sample.X[sample.held_out])


def test_a_sample_does_not_win_the_contest_for_the_quantum_side():
    x = np.random.default_rng(0).uniform(0, 60, (2000, 1))
    kernel = qfs.FidelityKernel(qfs.AngleFeatureMap())
    settings = {"bandwidth": None, "max_rows": 50, "grid": {**TINY, "trees": [15]}}
    result = study(x, np.sin(x[:, 0]) > 0, kernel, **settings)
    pooled, *sampled = result.contest.classical
    assert all(entry.lead.outcome == "quantum" for entry in sampled)
    assert pooled.name == "Boosting on 1,500 rows" and pooled.score > 0.95
    assert (result.verdict, result.contest.outcome) == ("classical_learns", "tie")


def test_a_lopsided_target_is_pointed_out():
    assert "One class holds 95.0%" in divided(np.arange(80)[:, None], np.arange(80) < 4).notes[0]


def test_another_seed_holds_out_other_rows_of_a_regression():
    first, again, other = (set(divided(X, X[:, 0], seed=seed).test.y) for seed in (0, 0, 1))
    assert first == again != other


def test_a_parity_on_which_adaboost_gives_up_is_studied():
    bits = np.array(list(product([0, 1], repeat=5)))
    y = bits.sum(axis=1) % 2
    result = study(bits, y, X_test=bits, y_test=y, grid={**TINY, "trees": [3]})
    assert {entry.name: entry.score for entry in result.contest.classical}["AdaBoost"] == 0.5


def test_a_table_of_few_patterns_is_scored_as_new_rows_would_be():
    bits = np.random.default_rng(0).integers(2, size=(200, 3))
    result = study(bits, bits[:, 0] ^ bits[:, 1], grid={**TINY, "C": [32]})
    assert (result.quantum_accuracy, result.classical_accuracy) == (1, 1)


def test_python_is_warned_once_of_each_model_that_learned_nothing():
    with pytest.warns(QfsWarning, match="learned nothing") as warned:
        result = study(y=np.arange(40) < 4, grid={**TINY, "C": [0.01]})
    assert [str(each.message) for each in warned] == result.contest.flaws and len(warned) == 2
    assert result.to_dict()["winner"] == "tie"


def test_rare_classes_and_one_column_are_studied():
    y = np.r_[Y[:-3], 2, 3, 3]
    assert study(X[:, :1], y, None).classical_accuracy > 0.7


def test_a_vendors_simulator_gives_the_same_numbers():
    native, vendor = study(), study(backend="qiskit:aer")
    assert vendor.geometric_difference == pytest.approx(native.geometric_difference, rel=1e-5)
    assert vendor.quantum_accuracy == native.quantum_accuracy
    assert vendor.model.backend.name == "qiskit:aer"


def test_only_the_winner_is_sampled_and_only_against_support_vectors(batches):
    result = study(kernel=None, backend={"shots": 100})
    sampled = sum(len(batch) for batch in batches if batch.shots)
    assert len(result.screened) > 20 and len(result.contest.quantum) == 1
    assert 0 < result.usage.circuits == sampled < 30 * 29 / 2 + 10 * 30
    assert any("Noise" in note for note in result.notes)


def test_shots_are_stated_only_where_entries_are_exact_probabilities():
    assert study().shots_to_resolve > 1
    for result in (study(kernel="projected"), study(backend={"shots": 10})):
        assert result.to_dict()["concentration"]["shots_to_resolve"] is None


def test_too_few_shots_are_pointed_out():
    few, many = (study(bandwidth=0.02, backend={"shots": shots}) for shots in (10, 10**7))
    assert "more shots" in few.notes[-1] and "more shots" not in many.notes[-1]


def test_work_past_the_budget_is_refused_before_any_shot(batches):
    with pytest.raises(qfs.QfsError, match="budget"):
        study(backend={"shots": 100, "budget": {"shots": 50_000}})  # enough for training alone
    assert not any(batch.shots for batch in batches)


def test_progress_is_reported_to_its_end():
    done = {}

    class Display:
        def __init__(self, description, total):
            self.description, self.total = description, total

        def __enter__(self):
            done[self.description] = 0
            return self.advance

        def advance(self, amount):
            done[self.description] += amount / self.total

        def __exit__(self, *error):
            pass

    with displayed_by(Display):
        study()
    for stage in ("Screening quantum kernels", "Tuning classical models", "Comparing geometries"):
        assert done[stage] == pytest.approx(1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"X": X[:8], "y": Y[:8]}, "at least 10 training rows"),
        ({"X": np.where(X > 1, np.nan, X)}, "NaN"),
        ({"X": np.ones((40, 2))}, "Every training row is the same"),
        ({"X": np.tile(X[:8], (5, 1))[:32], "y": Y[:32]}, "10 different rows.* 32 rows hold 8"),
        ({"scoring": "r2"}, "not a score for classification"),
        ({"class_weight": {7: 2}}, "class_weight names"),
        ({"y": X[:, 0], "class_weight": "balanced"}, "class_weight is for classes"),
        ({"groups": np.arange(40) % 5}, "10 separate groups"),
        ({"groups": [1, 2]}, "groups needs one value for each"),
        ({"X_test": X, "y_test": Y, "groups_test": np.ones(40)}, "two test rows that differ"),
        ({"y": Y[:-1]}, "one value for each of the 40 rows"),
        ({"y": np.ones(40)}, "same in every training row"),
        ({"y": ["a", "b"] * 19 + ["a", float("nan")]}, "missing or infinite, first in row 39"),
        ({"y": ["a", 1] * 20}, "mixes"),
        ({"y": np.arange(40), "task": "classification"}, "set the task to regression"),
        ({"y": ["a", "b"] * 20, "task": "regression"}, "target of numbers"),
        ({"X_test": X}, "both X_test and y_test"),
        ({"X_test": X[:, :1], "y_test": Y}, "columns of X"),
        ({"X_test": X, "y_test": Y.astype(str)}, "Spell the labels alike"),
        ({"grid": "huge"}, "quick, full"),
        ({"grid": {"C": []}}, "C"),
        ({"rule": {"margin": 1}}, "unknown setting"),
        ({"max_rows": 10**6}, "max_rows"),
        ({"kernel": "zz"}, "fidelity"),
        ({"bandwith": 1}, "Did you mean 'bandwidth'"),
    ],
)
def test_bad_input_is_refused_before_any_circuit(settings, message, batches):
    with pytest.raises(qfs.InputError, match=message):
        study(**settings)
    assert not batches
