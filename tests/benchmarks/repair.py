"""Default models on 4,000 rows and 6 qubits with shots: the default repair beside an exact clip.

``python -m tests.benchmarks.repair [SHOTS ...]`` prints scores on 4,000 other rows, which are
measured with as many shots. Each cell has the mean with ``psd_repair="clip"``, and the default's
mean gain over it with the standard error. It reads ../shared/data, and takes about 20 minutes.

The default repair was designed on the first five cases, with the seeds 0 to 2.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import sem
from sklearn.datasets import make_classification, make_friedman1, make_friedman3
from sklearn.metrics import (
    accuracy_score,
    average_precision_score,
    balanced_accuracy_score,
    r2_score,
)
from sklearn.model_selection import train_test_split

import qfs

TABLES = Path(__file__).parents[3] / "shared" / "data" / "tables"
SHOTS = (100, 1000, 10_000)
SEEDS = (10, 11, 12)
SCORES = {
    "accuracy": lambda y, answers: accuracy_score(y, answers.predicted),
    "balanced accuracy": lambda y, answers: balanced_accuracy_score(y, answers.predicted),
    "average precision": lambda y, answers: average_precision_score(y, answers.decision),
    "R²": lambda y, answers: r2_score(y, answers.predicted),
}
FOR_A_RARE_CLASS = ["accuracy", "balanced accuracy", "average precision"]


def cases():
    bank = pd.read_csv(TABLES / "bank.csv").dropna()
    yield "bank", qfs.QSVC, ["accuracy"], bank.select_dtypes("number"), bank["deposit"]
    scans = pd.read_csv(TABLES / "mammography.csv", header=None)
    yield "mammography", qfs.QSVC, FOR_A_RARE_CLASS, scans.iloc[:, :6], scans[6] == "'1'"
    shape = {"n_samples": 8000, "n_features": 6, "n_informative": 6, "n_redundant": 0}
    X, y = make_classification(**shape, n_classes=4, n_clusters_per_class=3, random_state=7)
    yield "4 classes", qfs.QSVC, ["accuracy"], X, y
    bikes = pd.read_csv(TABLES / "SeoulBikeData.csv", encoding="latin-1")
    yield "Seoul bikes", qfs.QSVR, ["R²"], bikes.iloc[:, 2:11], bikes.iloc[:, 1]
    yield "Friedman 1", qfs.QKernelRidge, ["R²"], *make_friedman1(8000, 6, noise=1, random_state=7)

    X, y = make_classification(**shape, weights=[0.95], random_state=8)
    yield "5 % positives", qfs.QSVC, FOR_A_RARE_CLASS, X, y
    weather, is_raining = bikes.iloc[:, 1:9], bikes.iloc[:, 9] > 0
    yield "Seoul rain", qfs.QSVC, FOR_A_RARE_CLASS, weather, is_raining
    yield "Seoul bikes", qfs.QKernelRidge, ["R²"], bikes.iloc[:, 2:11], bikes.iloc[:, 1]
    yield "Friedman 3", qfs.QSVR, ["R²"], *make_friedman3(8000, noise=0.1, random_state=8)


def scores(estimator, scorings, X, y, shots, seed):
    """For each scoring: with an exact clip, and with the default."""
    X, X_test, y, y_test = train_test_split(
        np.asarray(X), np.asarray(y), train_size=4000, test_size=4000, random_state=seed
    )
    settings = {"n_qubits": 6, "backend": {"shots": shots}, "random_state": seed}
    models = estimator(psd_repair="clip", **settings), estimator(**settings)
    answers = [model.fit(X, y).answers(X_test) for model in models]
    return [[100 * SCORES[name](y_test, each) for each in answers] for name in scorings]


def cell(clipped, default):
    return f"{clipped.mean():.1f} {np.mean(default - clipped):+.1f} ± {sem(default - clipped):.1f}"


def main(shots):
    warnings.simplefilter("ignore", qfs.QfsWarning)
    print("| Data | Model | Score |", " | ".join(f"{count:,} shots" for count in shots), "|")
    for name, estimator, scorings, X, y in cases():
        found = [[scores(estimator, scorings, X, y, n, seed) for seed in SEEDS] for n in shots]
        for scoring, by_shots in zip(scorings, np.transpose(found, (2, 0, 3, 1)), strict=True):
            cells = [cell(*pair) for pair in by_shots]
            print("|", " | ".join([name, estimator.__name__, scoring, *cells]), "|", flush=True)


if __name__ == "__main__":
    main([*map(int, sys.argv[1:])] or SHOTS)
