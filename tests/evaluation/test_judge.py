import json
from dataclasses import astuple

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score, make_scorer, roc_auc_score

from qfs.evaluation.baselines import constant_answers
from qfs.evaluation.judge import Judge, winner
from qfs.evaluation.scoring import Answers, Scoring
from tests.benchmarks import honest_scores

CLASSES = np.array([0, 1])


def judge_of(y, scoring=None, units=None, task="classification"):
    units = np.arange(len(y)) if units is None else units
    return Judge(Scoring.of(scoring, task, y), y, units, constant_answers(task, y, len(y)))


def erring(y, wrong):
    return Answers(np.where(wrong, 1 - y, y), CLASSES)


def test_the_interval_of_independent_rows_is_wilsons():
    # The roots of (81 / 263 - p)^2 = 1.96^2 p (1 - p) / 263.
    y = np.arange(263) % 2
    found = judge_of(y).score(erring(y, np.arange(263) >= 81))
    assert (found.low, found.high) == pytest.approx((0.2553, 0.3662), abs=1e-4)


@pytest.mark.parametrize(
    ("won", "lost", "outcome"),
    [(0, 0, "tie"), (5, 0, "tie"), (6, 0, "quantum"), (12, 7, "tie"), (3, 14, "classical")],
)
def test_ties_are_those_of_mcnemars_exact_test(won, lost, outcome):
    y, kind = np.arange(150) % 2, np.repeat([0, 1, 2], [won, lost, 150 - won - lost])
    lead = judge_of(y).lead(erring(y, kind == 1), erring(y, kind == 0))
    assert lead.outcome == outcome and lead.value == pytest.approx((won - lost) / 150)
    assert (outcome == "tie") == (won == lost or stats.binomtest(won, won + lost).pvalue > 0.05)


def test_intervals_for_accuracy_cover_the_true_lead():
    rng, y = np.random.default_rng(0), np.arange(100) % 2
    cells = rng.choice(4, (600, 100), p=[0.7, 0.06, 0.14, 0.1])  # bit 0: one errs, 1: the other
    judge = judge_of(y)
    leads = [judge.lead(erring(y, row & 1), erring(y, row >> 1)) for row in cells]
    assert 0.93 < np.mean([lead.low <= 0.08 <= lead.high for lead in leads]) < 0.985


@pytest.mark.parametrize("scoring", ["r2", "neg_mean_squared_error"])
def test_leads_in_regression_are_the_paired_t_tests(scoring):
    y, own, other = np.random.default_rng(0).normal(size=(3, 30))
    lead = judge_of(y, scoring, task="regression").lead(Answers(y + own), Answers(y + other))
    expected = np.array(stats.ttest_rel(other**2, own**2).confidence_interval())
    assert [lead.low, lead.high] == pytest.approx(expected / (y.var() if scoring == "r2" else 1))


@pytest.mark.parametrize("scoring", ["accuracy", "f1", "roc_auc", "r2"])
def test_copies_of_a_row_narrow_no_interval(scoring):
    task = "regression" if scoring == "r2" else "classification"
    y = np.arange(16) % 2
    values = y + np.random.default_rng(0).normal(0, 0.6, (2, 16))

    def ends(rows):
        own, other = (
            Answers(v[rows]) if scoring == "r2" else Answers(1 * (v > 0.5), CLASSES, v - 0.5)[rows]
            for v in values
        )
        judge = judge_of(y[rows], scoring, rows, task)
        score, lead = judge.score(own), judge.lead(own, other)
        return score.low, score.high, lead.low, lead.high

    assert ends(np.arange(16).repeat(20)) == pytest.approx(ends(np.arange(16)))


@pytest.mark.parametrize(("name", "metric"), [("roc_auc", roc_auc_score), ("f1", f1_score)])
def test_slopes_give_the_interval_that_leaving_rows_out_gives(name, metric):
    y = 1 * (np.arange(300) % 3 == 0)
    values = np.round(np.random.default_rng(0).normal(y - 0.5), 1)
    answers = Answers(1 * (values > 0), CLASSES, values)
    method = "predict" if name == "f1" else "decision_function"
    quick = judge_of(y, name).score(answers)
    slow = judge_of(y, make_scorer(metric, response_method=method)).score(answers)
    assert astuple(quick) == pytest.approx(astuple(slow), abs=0.005)  # to first order


def test_groups_whose_rows_err_apart_are_worth_more_than_a_row_each():
    y, wrong = np.arange(3000) % 2, np.random.default_rng(0).random(3000) < 0.2
    found = judge_of(y, units=np.arange(3000) // 15).score(erring(y, wrong))
    assert found.high - found.low < 1.2 * honest_scores.wilson_width(0.8, 3000)


def test_a_few_rare_rows_that_are_all_found_prove_little():
    y = 1 * (np.arange(200) < 4)
    found = judge_of(y, "recall").score(Answers(y, CLASSES))
    assert found.value == found.high == 1 and found.low < 0.55  # Wilson's is 0.51


@pytest.mark.parametrize(
    ("predicted", "flaw"),
    [
        ("a" * 60, "learned nothing: it predicts 'a' for every held-out row"),
        ("aab" * 20, "never predicts the class 'c'"),
        ("abc" * 7 + "bca" * 7 + "cab" * 6, "may have learned nothing: its lead over the majority"),
        ("bca" * 20, "learned nothing: it is no better than the majority guess"),
        ("abc" * 18 + "bca" * 2, None),
    ],
)
def test_a_flaw_is_named(predicted, flaw):
    y = np.array(list("abc" * 20))
    found = judge_of(y).flaw(Answers(np.array(list(predicted)), np.unique(y)))
    assert found is None if flaw is None else flaw in found


def test_predicting_one_class_wins_nothing_however_accurate():
    y = 1 * (np.arange(500) < 20)
    judge = judge_of(y)
    weighted = judge.performance(erring(y, np.arange(500) >= 420))
    lazy = judge.performance(Answers(0 * y, CLASSES))
    lead = judge.lead(weighted.answers, lazy.answers)
    assert (weighted.plain, lazy.plain, lazy.balanced_accuracy) == (0.84, 0.96, 0.5)
    assert lead.outcome == "classical" and weighted.flaw is None
    assert winner(lead, weighted.flaw, lazy.flaw) == "tie"


def test_a_score_without_a_value_is_null_and_explained():
    y, trained = np.zeros(9, int), np.array([0, 0, 1])
    guess = constant_answers("classification", trained, 9)
    judge = Judge(Scoring.of("roc_auc", "classification", trained), y, np.arange(9), guess)
    entries = judge.entries(judge.performance(Answers(y, CLASSES, np.arange(9.0))))
    assert json.loads(json.dumps(entries | judge.to_dict(), allow_nan=False))["score"] is None
    assert "no value" in judge.notes[0]


@pytest.mark.parametrize(
    ("kind", "scoring"),
    [
        (honest_scores.independent, "accuracy"),
        (honest_scores.groups, "accuracy"),
        (honest_scores.few_patterns, "accuracy"),
        (honest_scores.rare_class, "balanced_accuracy"),
    ],
)
def test_intervals_hold_the_truth_and_equals_seldom_win(kind, scoring):
    found = honest_scores.measure(kind, scoring, 20, new_rows=6000)
    assert found["held"] >= 0.9 and found["winner"] <= 0.08
    assert kind is not honest_scores.independent or found["width / Wilson's"] <= 1.2


def test_a_gap_of_ten_points_is_found():
    assert honest_scores.gap_found("accuracy", 15) >= 0.8
