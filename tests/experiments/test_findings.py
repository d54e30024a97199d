import csv
import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import balanced_accuracy_score, mean_absolute_error

from qfs.evaluation.scoring import Answers
from qfs.experiments.compare.records import Round
from tests.benchmarks.false_winners import CASES, names_a_winner
from tests.experiments.made_up import cell_of, erring, held_out, made_up_study, study_of

Y = np.arange(200) % 2
ROWS = np.arange(200)
FORMULA = '=HYPERLINK("x")'


@pytest.fixture
def unpictured(monkeypatch):
    monkeypatch.setattr("qfs.experiments.compare.study_report.comparison_report", lambda *_: "")


def amounts(seed, scoring=None, **settings):
    rng = np.random.default_rng(seed)
    y = rng.normal(size=60)
    own, other = (Answers(y + spread * rng.normal(size=60)) for spread in (0.3, 0.5))
    return cell_of([Round(held_out(y), other)], {"a": [own]}, scoring, **settings)


def labels(own_errors, baseline_errors, **settings):
    """The two models err on different rows."""
    rounds = [Round(held_out(Y), erring(Y, 200 - baseline_errors <= ROWS))]
    return cell_of(rounds, {"a": [erring(Y, own_errors > ROWS)]}, **settings)


def test_leads_are_paired_t_tests_with_bonferronis_correction():
    cells = [amounts(seed, seed_of_data=seed) for seed in range(8)]
    for cell, (_, row) in zip(cells, study_of(*cells).to_frame().iterrows(), strict=True):
        (each,), y = cell.rounds, cell.rounds[0].rows.y
        pair = each.baseline, cell.runs["a"][0].answers
        test = stats.ttest_rel(*((y - own.predicted) ** 2 / y.var() for own in pair))
        assert row["p_value"] == pytest.approx(min(8 * test.pvalue, 1))
        assert (row["lead_low"], row["lead_high"]) == pytest.approx(
            test.confidence_interval(1 - 0.05 / 8)
        )
        assert (row["winner"] == "quantum") == (row["p_value"] < 0.05) == (row["lead_low"] > 0)


def test_a_lead_that_wins_alone_may_be_chance_among_many():
    alone = study_of(labels(10, 24))
    assert alone.to_dict()["winner"] == "quantum" and "one rival" in alone.verdict
    among = study_of(labels(10, 24, n=0), *(labels(10, 10, n=n) for n in range(1, 20)))
    first = among.to_frame().iloc[0]
    won, lost = 25 / 202, 11 / 202  # Bonett and Price add a row to each side
    reach = stats.norm.isf(0.025 / 20) * np.sqrt((won + lost - (won - lost) ** 2) / 202)
    assert (first["lead_low"], first["lead_high"]) == pytest.approx(
        (won - lost - reach, won - lost + reach)
    )
    assert first["winner"] == "tie" and "none shows a winner" in among.verdict
    clear = study_of(labels(2, 60, n=0), labels(60, 2, n=1), labels(9, 9, n=2))
    assert "model wins 1 on these test rows, the baseline wins 1, and 1 show" in clear.verdict


def test_a_clear_lead_of_a_flawed_model_wins_nothing_and_the_table_says_why():
    y = 1 * (ROWS < 20)
    study = study_of(cell_of([Round(held_out(y), erring(y, ROWS % 3 == 0))], {"a": [erring(y, y)]}))
    entry = study.entries()[0]
    assert entry["lead_interval"][0] > 0 and entry["winner"] == "tie"
    assert "| none: flaw |" in study.to_markdown()


def test_backends_that_answer_exactly_are_one_comparison():
    exact, other = erring(Y, ROWS < 10), erring(Y, ROWS < 12)
    rounds = [Round(held_out(Y), erring(Y, ROWS >= 176), exact)]
    same = study_of(cell_of(rounds, {"a": [exact], "b": [exact]})).to_dict()
    assert (same["comparisons"], same["winner"]) == (1, "quantum")
    differing = study_of(cell_of(rounds, {"a": [other], "b": [other]}))
    assert differing.to_dict()["comparisons"] == 3 and "Exact simulation" in differing.to_markdown()


def test_repeats_that_train_on_each_others_test_rows_count_a_row_at_most_twice():
    rng = np.random.default_rng(0)
    y, own, other = rng.normal(size=(3, 80))
    folds = np.split(np.arange(80), 4)
    rounds = [Round(held_out(y[rows], rows), Answers(other[rows])) for rows in folds]
    (entry,) = study_of(cell_of(rounds, {"a": [Answers(own[rows]) for rows in folds]})).entries()
    gains = ((y - other) ** 2 - (y - own) ** 2) / y.var()
    expected = stats.t.interval(0.95, 79, gains.mean(), np.sqrt(2) * stats.sem(gains))
    assert entry["lead_interval"] == pytest.approx(expected)


def test_studies_of_equal_models_seldom_name_a_winner():
    rng = np.random.default_rng(0)
    studies = (study_of(*(CASES["neighbor-3"](rng, i) for i in range(12))) for _ in range(40))
    corrected, uncorrected = np.sum([*map(names_a_winner, studies)], axis=0)
    assert corrected <= stats.binom.isf(0.05, 40, 0.05) < uncorrected / 2


def test_each_run_has_a_line_and_the_summary_follows_from_them(unpictured, tmp_path):
    backends = {"ideal": None, "few": {"shots": 10, "mitigation": "readout"}, "broken": None}
    study = made_up_study({"data": ["a", "b"], "seed": [5]}, backends, repeats=3)
    study.save(tmp_path)
    runs, summary = pd.read_csv(tmp_path / "runs.csv"), study.to_frame()
    assert list(runs) == list(study.runs()) and list(runs)[:3] == ["data", "seed", "label"]
    assert runs["label"].tolist() == [*np.repeat(list(backends), 3)] * 2
    assert runs["repeat"].tolist() == runs["run_seed"].tolist() == [0, 1, 2] * 6
    assert runs.loc[runs["score"].isna(), "error"].tolist() == ["No device."] * 6
    assert study.failures == ["broken failed: No device."]
    few, found = runs[3:6], summary.loc["few"].iloc[0]
    assert set(few["backend.shots"]) == {10} and set(few["backend.mitigation"]) == {"readout"}
    assert found["score"] == pytest.approx(few["score"].mean()) == found["score_mean"]
    assert (found["score_std"], found["shots"]) == pytest.approx((few["score"].std(), 27_000))
    ends = stats.ttest_1samp(few["kernel_rmse"], 0).confidence_interval()
    assert (found["kernel_rmse_low"], found["kernel_rmse_high"]) == pytest.approx(ends)
    said = pd.read_csv(tmp_path / "predictions.csv").query("data == 'a' and label == 'few'")
    last = said[said["repeat"] == 2]
    balanced = balanced_accuracy_score(last["true"], last["prediction"])
    assert few["balanced_accuracy"].iloc[2] == pytest.approx(balanced)
    assert json.loads((tmp_path / "results.json").read_text())["grid"]["data"] == ["a", "b"]


def test_a_failed_repeat_leaves_the_others_paired_with_their_own_baseline(unpictured, tmp_path):
    rounds = [Round(held_out(Y), erring(Y, errors > ROWS)) for errors in (100, 20)]
    answers = {"exact": ["Timed out.", erring(Y, ROWS < 10), "No split."]}
    study = study_of(cell_of([*rounds, None], answers))
    row = study.to_frame().iloc[0]
    assert (row["status"], row["repeats"], row["error"]) == ("partial", 1, "Timed out.")
    assert (row["score"], row["lead"]) == pytest.approx((0.95, 0.05))
    assert "exact (1 of 3 repeats)" in study.to_markdown()
    study.save(tmp_path)
    said = pd.read_csv(tmp_path / "predictions.csv")
    assert said.groupby("repeat")["exact (backend)"].count().tolist() == [0, 200]


def test_a_sampled_backend_that_agrees_by_luck_does_not_hide_the_exact_simulation():
    lucky = made_up_study({}, {"many": {"shots": 10**9}})
    assert lucky.to_frame()["agreement"].tolist() == [1]
    assert "Exact simulation" in lucky.to_markdown()
    assert "Exact simulation" not in made_up_study({}, {"ideal": None}).to_markdown()


def test_cells_may_differ_in_task_and_score():
    cell = amounts(0, "neg_mean_absolute_error", data="b")
    study = study_of(labels(10, 10, data="a"), cell)
    error = mean_absolute_error(cell.rounds[0].rows.y, cell.runs["a"][0].answers.predicted)
    runs = study.runs()
    assert runs["scoring"].tolist() == ["accuracy", "neg_mean_absolute_error"]
    assert runs["score"].tolist() == pytest.approx([0.95, -error])
    assert "| a | Accuracy | a | 0.950 |" in study.to_markdown()


def test_no_cell_of_a_csv_file_is_a_formula(unpictured, tmp_path):
    grid = {"+key": [FORMULA, "a\r=1+1", -1.5]}
    made_up_study(grid, {"@label": None}, n_test=4).save(tmp_path)
    for name in ("runs.csv", "summary.csv", "predictions.csv"):
        with (tmp_path / name).open(newline="", encoding="utf-8") as file:
            keys, given, *_ = zip(*csv.reader(file), strict=True)
        assert set(keys) == {"'+key", "'" + FORMULA, "a\r=1+1", "-1.5"} and "'@label" in given


def test_notes_that_differ_in_their_figures_only_are_shown_once():
    cells = [labels(10, 10, n=n) for n in range(3)]
    for n, cell in enumerate(cells):
        cell.runs["a"][0].notes.extend([f"It had {n} negative eigenvalues.", "It is simulated."])
    study = study_of(*cells)
    first = "With n = 0: It had 0 negative eigenvalues. Notes like this one: 3."
    assert study.notes == [first, "It is simulated."]
    assert "It had 2 negative eigenvalues." in study.to_dict()["cells"][2]["notes"]


def test_saving_keeps_a_users_own_figures_and_leaves_no_stale_pdf(tmp_path):
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures" / "mine.png").write_text("mine")
    made_up_study({"../C": [1, 2]}, {"a": None}).save(tmp_path, pdf=True)
    before = (tmp_path / "figures" / "score-by-c.pdf").read_bytes()
    made_up_study({"../C": [1, 3]}, {"a": None}).save(tmp_path)
    files = {path.name: path.read_bytes() for path in (tmp_path / "figures").iterdir()}
    assert sorted(files) == ["mine.png", "score-by-c.pdf", "score-by-c.png", "score-by-c.svg"]
    assert files["score-by-c.pdf"] != before and b"Type3" not in before
    assert files["score-by-c.png"].startswith(b"\x89PNG")
