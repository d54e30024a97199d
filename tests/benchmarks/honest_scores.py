"""How often the 95% intervals hold the true score, and how often a winner is named.

    python tests/benchmarks/honest_scores.py [DATA_SETS] [SCORE ...] [--quantum]

Each generated table goes through the split and the judge that the commands use. A model's true
score is scikit-learn's metric on 40,000 new rows. The model is a logistic or linear regression on
two columns. Its rival is the same fit applied to two other, equally telling columns, and so is
exactly as good. `--quantum` measures instead what `qfs.compare` reports for the default model.
"""

import sys
import warnings
from collections import defaultdict
from functools import partial

import numpy as np
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression

import qfs
from qfs.evaluation.judge import winner
from qfs.evaluation.scoring import Answers, Scoring
from qfs.experiments.data import split_arrays

NEW_ROWS = 40_000
METRICS = {
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "roc_auc": metrics.roc_auc_score,
    "f1": metrics.f1_score,
    "r2": metrics.r2_score,
}


def independent(rng, n=400):
    """Columns, the quantity whose sign is the class, and groups."""
    signal = rng.normal(size=n)
    return signal[:, None] + 0.7 * rng.normal(size=(n, 4)), signal, None


def groups(rng, n=600):
    """Subjects of 15 rows, which differ little from each other."""
    X, signal, _ = independent(rng, n // 15)
    subject = np.repeat(range(n // 15), 15)
    return X[subject] + 0.2 * rng.normal(size=(len(subject), 4)), signal[subject], subject


def few_patterns(rng, n=800):
    X, signal, _ = independent(rng, n)
    return 1.0 * (X > 0), signal, None


def rare_class(rng, n=800):
    """3% positives, so about six among the test rows."""
    X, signal, _ = independent(rng, n)
    return X, signal - stats.norm.ppf(0.97), None


KINDS = (independent, groups, few_patterns, rare_class)


def stand_in(split, columns, class_weight=None):
    """A fitted model, as a function from rows to its answers."""
    if split.task == "regression":
        line = LinearRegression().fit(split.X_train[:, columns], split.y_train)
        return lambda X: Answers(line.predict(X[:, columns]))
    model = LogisticRegression(class_weight=class_weight)
    model.fit(split.X_train[:, columns], split.y_train)
    return lambda X: Answers(
        model.predict(X[:, columns]), model.classes_, model.decision_function(X[:, columns])
    )


def true_score(name, y, answers):
    return METRICS[name](y, answers.decision if name == "roc_auc" else answers.predicted)


def wilson_width(share, n):
    low, high = stats.binomtest(round(share * n), n).proportion_ci(method="wilson")
    return high - low


def measure(kind, name, n_sets, new_rows=NEW_ROWS):
    """The shares of intervals that hold the truth and of winners named, and the mean widths."""
    task = "regression" if name == "r2" else "classification"
    found = defaultdict(list)
    for seed in range(n_sets):
        rng = np.random.default_rng(seed)
        (X, y, subjects), (X_new, y_new, _) = kind(rng), kind(rng, new_rows)
        if task == "classification":
            y, y_new = 1 * (y > 0), 1 * (y_new > 0)
        split = split_arrays(X, y, task, seed, groups=subjects)
        judge = split.judge(Scoring.of(name, task, split.y_train))
        weights = "balanced" if kind is rare_class and seed % 2 else None
        model = stand_in(split, [0, 1], weights)
        own, other = (judge.performance(model(X)) for X in (split.X_test, split.X_test[:, ::-1]))
        lead, score = judge.lead(own.answers, other.answers), own.score
        found["held"].append(score.low <= true_score(name, y_new, model(X_new)) <= score.high)
        found["winner"].append(winner(lead, own, other) != "tie")
        found["clear lead"].append(lead.outcome != "tie")
        found["width"].append(score.high - score.low)
        if name == "accuracy":
            found["width / Wilson's"].append(
                (score.high - score.low) / wilson_width(score.value, len(split.y_test))
            )
    return {key: float(np.mean(values)) for key, values in found.items()}


def gap_found(name, n_sets):
    """How often a model that is truly 10 points better wins, on 500 test rows.

    The two err independently, which is the hardest case for a paired test. With balanced classes
    F1 and balanced accuracy equal the accuracy, of 0.80 and 0.70.
    """
    shifts = stats.norm.ppf([0.8, 0.7]) / (np.sqrt(2) if name == "roc_auc" else 1)
    wins = []
    for seed in range(n_sets):
        rng = np.random.default_rng(seed)
        y, noise = rng.integers(2, size=2000), rng.normal(size=(2000, 2))
        task, X = "classification", (2 * y[:, None] - 1) * shifts + noise
        if name == "r2":
            task, y, explained = "regression", rng.normal(size=2000), np.array([0.8, 0.7])
            X = y[:, None] + np.sqrt(1 / explained - 1) * noise
        split = split_arrays(X, y, task, seed)
        judge = split.judge(Scoring.of(name, task, split.y_train))
        own, other = (judge.performance(stand_in(split, [i])(split.X_test)) for i in (0, 1))
        lead = judge.lead(own.answers, other.answers)
        wins.append(winner(lead, own, other) == "quantum")
    return float(np.mean(wins))


def measure_default_model(kind, n_sets):
    """The share of `qfs.compare`'s intervals that hold the default model's true accuracy."""
    held = []
    for seed in range(n_sets):
        rng = np.random.default_rng(seed)
        (X, y, subjects), (X_new, y_new, _) = kind(rng), kind(rng, 6000)
        compare = partial(qfs.compare, groups=subjects, random_state=seed)
        with warnings.catch_warnings(action="ignore"):
            found = compare(qfs.QSVC(), X, y > 0, ["native"])
            truth = found.details.model.score(X_new, y_new > 0)
        low, high = found.to_dict()["exact_interval"]
        held.append(low <= truth <= high)
    return float(np.mean(held))


if __name__ == "__main__":
    n_sets = int(next(filter(str.isdecimal, sys.argv[1:]), 200))
    if "--quantum" in sys.argv:
        for kind in KINDS:
            print(f"{kind.__name__:13} held {measure_default_model(kind, n_sets):.3f}", flush=True)
        sys.exit()
    for name in [name for name in METRICS if name in sys.argv] or METRICS:
        for kind in KINDS[:3] if name == "r2" else KINDS:
            shares = "  ".join(f"{k} {v:.3f}" for k, v in measure(kind, name, n_sets).items())
            print(f"{name:18} {kind.__name__:13} {shares}", flush=True)
        print(f"{name:18} a gap of 10 points found {gap_found(name, n_sets):.3f}", flush=True)
