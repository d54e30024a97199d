import numpy as np
import pytest
from sklearn.datasets import load_iris, make_friedman1, make_moons
from sklearn.ensemble import RandomForestClassifier
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import f1_score, get_scorer, make_scorer, r2_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import qfs
from qfs.analysis.advantage import Grid
from qfs.analysis.advantage.advice import advise
from qfs.analysis.advantage.contest import Contest, Entry
from qfs.analysis.advantage.rows import Rows, Training
from qfs.analysis.advantage.screening import ridge_error
from qfs.evaluation.judge import Judge, Performance
from qfs.evaluation.scores import Lead
from qfs.evaluation.scoring import Scoring
from qfs.kernels import geometry

SMALL = {
    "C": [0.25, 32],
    "gamma_scales": [0.25, 4],
    "bandwidths": [0.5, 2],
    "depths": [2],
    "trees": [5],
    "widths": [5],
    "folds": 3,
}
X, Y = make_moons(120, noise=0.3, random_state=0)


def study(X_test, y_test):
    return qfs.advantage(X[:60], Y[:60], X_test=X_test, y_test=y_test, grid=SMALL)


@pytest.fixture(scope="module")
def result():
    return study(X[60:], Y[60:])


def entry_named(result, name):
    return next(entry for entry in result.contest.classical if entry.name == name)


def test_test_rows_reach_no_choice(result):
    def choices(result):
        entries = [*result.contest.quantum, *result.contest.classical]
        return (
            [(entry.name, entry.settings, entry.validation_score) for entry in entries],
            [(each.choice.name, each.choice.settings, each.error) for each in result.screened],
            (result.model.get_params(), result.verdict, result.steps, result.evidence),
        )

    other = study(1.1 * X[70:], 1 - Y[70:])
    assert choices(other) == choices(result)
    assert other.quantum_accuracy < result.quantum_accuracy - 0.2


def test_all_six_families_compete(result):
    assert {entry.name for entry in result.contest.classical} == {
        *("Linear SVM", "Gaussian SVM", "Random forest"),
        *("Gradient boosting", "AdaBoost", "Neural network"),
    }
    validated = [entry.validation_score for entry in result.contest.classical]
    assert validated == sorted(validated, reverse=True)


def test_tuning_agrees_with_scikit_learns_search(result):
    best = 0
    for rows in (StandardScaler().fit_transform(X[:60]), X[:60] - X[:60].mean(axis=0)):
        gammas = [scale / (2 * rows.var()) for scale in SMALL["gamma_scales"]]
        search = GridSearchCV(SVC(), {"C": SMALL["C"], "gamma": gammas}, cv=result.training.splits)
        best = max(best, search.fit(rows, Y[:60]).best_score_)
        if result.model.bandwidth is not None:
            break
    assert entry_named(result, "Gaussian SVM").validation_score == pytest.approx(best)


def test_entries_predict_as_the_models_that_they_name(result):
    quantum, forest = result.contest.quantum[0], entry_named(result, "Random forest")
    np.testing.assert_array_equal(
        quantum.predictions, result.model.fit(X[:60], Y[:60]).predict(X[60:])
    )
    plain = RandomForestClassifier(**forest.settings, random_state=0).fit(X[:60], Y[:60])
    assert forest.score == pytest.approx(plain.score(X[60:], Y[60:]))


def test_regression_is_scored_by_r2_in_the_targets_own_unit():
    X, y = make_friedman1(100, 5, random_state=0)
    y = 1e4 + 300 * y
    result = qfs.advantage(X[:70], y[:70], "fidelity", X_test=X[70:], y_test=y[70:], grid=SMALL)
    predicted = result.model.fit(X[:70], y[:70]).predict(X[70:])
    np.testing.assert_allclose(result.contest.quantum[0].predictions, predicted)
    assert result.quantum_score == pytest.approx(r2_score(y[70:], predicted))
    assert result.classical_score > 0.5 and len(result.contest.classical) == 6
    assert result.quantum_accuracy is result.to_dict()["classical_accuracy"] is None


def test_closed_form_validation_equals_refitting():
    X, y = make_friedman1(40, 5, random_state=0)
    table, K = Rows.of(X, y, None, "regression"), 0.7 * rbf_kernel(X, gamma=1)
    training = Training.of(table, table.folds("regression", 4, 0), Scoring.of(None, "regression"))
    errors = []
    for C in Grid().C:
        ridge = KernelRidge(kernel="precomputed", alpha=1 / (2 * C))
        predicted = cross_val_predict(ridge, K, training.y, cv=training.splits)
        errors.append(np.mean((predicted - training.y) ** 2))
    assert ridge_error(K, training, Grid()) == pytest.approx(min(errors))


def test_each_kernel_is_decomposed_once_for_all_regularisers(monkeypatch):
    decomposed, eigh = [], np.linalg.eigh
    monkeypatch.setattr(np.linalg, "eigh", lambda K: decomposed.append(len(K)) or eigh(K))
    rows = np.random.default_rng(0).normal(size=(160, 4))
    grid = {**SMALL, "trees": [], "widths": []}
    qfs.advantage(rows, np.arange(160) % 2, "projected", bandwidth=1.0, grid=grid)
    assert decomposed == [120] * (len(geometry.GAUSSIAN_SCALES) + 2)  # and linear, and quantum


def contest(*leads, over_guess=0.4, flawed=None):
    def around(lead):
        return Lead(lead, lead - 0.05, lead + 0.05)

    def entry(name, lead):
        flaw = "never predicts the class 'b'" if name == flawed else None
        performance = Performance(None, around(0.9 - lead), 0.9 - lead, None, flaw)
        return Entry(name, {}, 0.8, performance, around(lead))

    classical = [entry(f"model {i}", lead) for i, lead in enumerate(leads)]
    guess, gain = entry("guess", over_guess), around(over_guess - leads[0])
    return Contest(
        [entry("quantum", 0)], classical, guess, Judge(None, np.empty(100), None, None), gain
    )


@pytest.mark.parametrize("verdict", ["no_advantage", "classical_learns", "hard_for_both"])
@pytest.mark.parametrize(
    ("lead", "over_guess", "opening"),
    [
        (0.2, 0.4, "The quantum model won"),
        (0.0, 0.4, "Use a classical model, such as model 0"),
        (0.04, 0.07, "Get more rows and repeat"),
        (0.0, 0.0, "Get more rows or more telling columns"),
    ],
)
def test_advice_follows_the_contest(verdict, lead, over_guess, opening):
    if verdict == "classical_learns" and over_guess < 0.1:
        opening = "Get more rows and repeat: model 0 learned these labels in cross-validation"
    advice = advise(verdict, contest(lead, over_guess=over_guess))
    assert advice.startswith(opening) and advice.count(". ") == 1


def test_a_quantum_win_needs_every_classical_model_beaten():
    assert contest(0.2, 0.1).outcome == "quantum"
    assert contest(0.2, 0.01).outcome == "tie" and "model 1" in contest(0.2, 0.01).summary()
    assert contest(0.01, -0.2).outcome == "tie"  # the test rows do not pick the classical champion


def test_a_model_that_misses_a_class_wins_no_contest():
    for flawed, lead in (("quantum", 0.2), ("model 0", -0.2)):
        found = contest(lead, flawed=flawed)
        assert found.outcome == "tie" and f"{flawed} wins nothing, since it" in found.summary()
    assert contest(-0.2, flawed="quantum").outcome == "classical"


@pytest.mark.parametrize("scoring", [None, "roc_auc", "f1"])
def test_every_model_gets_the_weights_and_the_score(scoring):
    rows, y = make_moons((170, 30), noise=0.35, random_state=0)
    y = np.array(["sound", "faulty"])[y]
    given = {"X_test": rows[100:], "y_test": y[100:], "scoring": scoring}
    given["grid"] = {**SMALL, "bandwidths": [1], "trees": [], "widths": []}
    result = qfs.advantage(rows[:100], y[:100], "fidelity", class_weight="balanced", **given)
    scorer = {None: "accuracy", "f1": make_scorer(f1_score, pos_label="faulty")}
    scorer, linear = get_scorer(scorer.get(scoring, scoring)), entry_named(result, "Linear SVM")
    scaler = StandardScaler(with_std=linear.settings["on"] == "columns").fit(rows[:100])
    plain = SVC(kernel="linear", C=linear.settings["C"], class_weight="balanced")
    plain.fit(scaler.transform(rows[:100]), y[:100])
    assert linear.score == pytest.approx(scorer(plain, scaler.transform(rows[100:]), y[100:]))
    model = result.model.fit(rows[:100], y[:100])
    assert result.quantum_score == pytest.approx(scorer(model, rows[100:], y[100:]))
    assert result.quantum_accuracy == pytest.approx(model.score(rows[100:], y[100:]))
    assert result.to_dict()["majority_accuracy"] == np.mean(y[100:] == "sound")


def test_a_score_of_probabilities_ranks_every_family_above_the_guess():
    rows, y = load_iris(return_X_y=True)
    grid = {**SMALL, "widths": []}
    found = qfs.advantage(rows, y, "fidelity", scoring="neg_log_loss", grid=grid).contest
    assert found.constant_guess.score == pytest.approx(-np.log(3), abs=0.01)
    assert min(entry.score for entry in (*found.quantum, *found.classical)) > -0.7


def test_the_full_grid_has_the_stated_sizes():
    result = Grid.model_validate("full")
    assert len(result.C) == 18 and (result.C[0], result.C[-1]) == (0.006, 1024)
    assert len(result.gamma_scales) == len(result.widths) == 8
    assert len(result.depths) * len(result.trees) == 20
    assert Grid.model_validate("Quick") == Grid()
