"""How often a study names a winner anywhere, when all its models are equally good.

    python -m tests.benchmarks.false_winners [STUDIES] [CASE ...]

A study has 20 cells, each with a table of its own, which is the worst case for chance. The model
and the baseline are one learner, trained afresh in each repeat on two different but equally telling
pairs of columns. So the luck of the training rows counts too. The nearest neighbor is the least
stable learner there is. "Uncorrected" is the share with the intervals of single comparisons.
"""

import sys
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from qfs.evaluation.judge import winner
from qfs.evaluation.scoring import Answers
from qfs.experiments.compare.records import Round
from tests.experiments.made_up import CLASSES, cell_of, held_out, study_of

CELLS, ROWS = 20, 160


def linear(X, y, X_test):
    weights = np.linalg.lstsq(np.c_[X, np.ones(len(X))], y)[0]
    values = X_test @ weights[:-1] + weights[-1]
    if y.dtype.kind == "f":
        return Answers(values)
    return Answers(1 * (values > 0.5), CLASSES, values - 0.5)


def neighbor(X, y, X_test):
    return Answers(y[cdist(X_test, X).argmin(axis=1)], None if y.dtype.kind == "f" else CLASSES)


def cell(rng, number, learner, repeats, scoring=None, noise=0.7):
    signal = rng.normal(size=ROWS)
    X = signal[:, None] + noise * rng.normal(size=(ROWS, 4))
    y, rounds, answers = signal if scoring == "r2" else 1 * (signal > 0), [], []
    for _ in range(repeats):
        test, train = np.split(rng.permutation(ROWS), [ROWS // 4])
        own, other = (learner(part[train], y[train], part[test]) for part in np.hsplit(X, 2))
        rounds.append(Round(held_out(y[test], test), other))
        answers.append(own)
    return cell_of(rounds, {"model": answers}, scoring, table=number)


CASES = {
    "once": partial(cell, learner=linear, repeats=1),
    "repeats": partial(cell, learner=linear, repeats=3),
    "auc": partial(cell, learner=linear, repeats=3, scoring="roc_auc"),
    "r2": partial(cell, learner=linear, repeats=3, scoring="r2"),
    "neighbor-1": partial(cell, learner=neighbor, repeats=1),
    "neighbor-3": partial(cell, learner=neighbor, repeats=3),
    "neighbor-10": partial(cell, learner=neighbor, repeats=10),
    "neighbor-r2-1": partial(cell, learner=neighbor, repeats=1, scoring="r2"),
    "neighbor-r2-10": partial(cell, learner=neighbor, repeats=10, scoring="r2"),
    "noise": partial(cell, learner=neighbor, repeats=10, noise=1000),
}


def names_a_winner(study):
    """With the correction, and without."""
    alone = []
    for entry in study.contenders:
        own, baseline = entry.performance, entry.pool.baseline
        alone.append(winner(entry.pool.judge.lead(own.answers, baseline.answers), own, baseline))
    return set(study.winners) != {"tie"}, set(alone) != {"tie"}


if __name__ == "__main__":
    count, *names = sys.argv[1:] or ["200"]
    print(f"{'Case':12} Corrected  Uncorrected")
    for name in names or CASES:
        rng = np.random.default_rng(1)
        studies = (
            study_of(*(CASES[name](rng, i) for i in range(CELLS))) for _ in range(int(count))
        )
        corrected, uncorrected = np.mean([*map(names_a_winner, studies)], axis=0)
        print(f"{name:12} {corrected:9.1%} {uncorrected:12.1%}", flush=True)
