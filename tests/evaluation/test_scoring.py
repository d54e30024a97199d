import numpy as np
import pytest
from sklearn.datasets import load_diabetes, load_iris
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import (
    average_precision_score,
    f1_score,
    get_scorer,
    get_scorer_names,
    make_scorer,
)

from qfs.core.errors import InputError
from qfs.evaluation.scoring import Answers, Scoring

X, SPECIES = load_iris(return_X_y=True)
X = X[:, :2]


def answers_for(y):
    model = LogisticRegression().fit(X, y)
    said = model.predict(X), model.classes_, model.decision_function(X), model.predict_proba(X)
    return model, Answers(*said)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("n_classes", [2, 3, None])
def test_every_scorer_that_suits_gives_what_scikit_learn_gives(n_classes):
    if n_classes is None:
        task, (rows, y) = "regression", load_diabetes(return_X_y=True)
        model = Ridge().fit(rows, y)
        answers = Answers(model.predict(rows))
    else:
        task, rows, y = "classification", X, SPECIES % n_classes
        model, answers = answers_for(y)
    suited = 0
    for name in get_scorer_names():
        try:
            scoring = Scoring.of(name, task, y)
        except InputError:
            continue
        suited += 1
        assert scoring(y, answers) == pytest.approx(get_scorer(name)(model, rows, y)), name
        assert np.isfinite(scoring(y, answers, np.ones(len(y)))), name
    assert suited >= {2: 41, 3: 34, None: 13}[n_classes]


@pytest.mark.parametrize(
    ("labels", "positive"),
    [(["sound", "faulty"], "faulty"), (["Yes", "No"], "Yes"), ([1, 2], 1), ([2, 4], 4)],
)
def test_the_positive_class_is_the_affirmative_or_the_rarer(labels, positive):
    y = np.array(labels)[SPECIES % 2]
    model, answers = answers_for(y)
    for name, metric, method in (
        ("f1", f1_score, "predict"),
        ("average_precision", average_precision_score, "decision_function"),
    ):
        scoring = Scoring.of(name, "classification", y)
        expected = make_scorer(metric, pos_label=positive, response_method=method)(model, X, y)
        assert scoring.positive == positive and scoring(y, answers) == pytest.approx(expected)


def test_a_class_that_training_lacked_counts_as_negative():
    y = np.array([1, 1, 2, 2])
    answers = Answers(np.array([1, 1, 1, 0]), np.array([0, 1]), np.array([3.0, 1, 2, -1]))
    found = [Scoring.of(name, "classification")(y, answers) for name in ("f1", "roc_auc")]
    assert found == pytest.approx([0.8, 0.75])


def test_a_users_scorer_sees_the_labels():
    y = np.array(["sound", "faulty"])[SPECIES % 2]
    model, answers = answers_for(y)
    for scorer in (
        make_scorer(f1_score, pos_label="sound"),
        lambda model, X, y: model.predict_proba(X)[y == "sound", 1].mean(),
    ):
        found = Scoring.of(scorer, "classification", y)(y, answers, np.ones(len(y)))
        assert found == pytest.approx(scorer(model, X, y))


def test_a_score_says_what_it_needs():
    found = [Scoring.of(name, "classification") for name in (None, "roc_auc", "neg_log_loss")]
    assert [(s.is_default, s.needs_decision, s.needs_probabilities) for s in found] == [
        (True, False, False),
        (False, True, False),
        (False, False, True),
    ]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("balanced accuracy", "Did you mean 'balanced_accuracy'"),
        ("auc", "Try accuracy"),
        ("r2", "not a score for classification"),
        ("f1", "Choose f1_macro"),
        ("roc_auc", "Choose roc_auc_ovr"),
    ],
)
def test_an_unsuitable_score_is_refused_with_the_cure(name, message):
    with pytest.raises(InputError, match=message):
        Scoring.of(name, "classification", SPECIES)
