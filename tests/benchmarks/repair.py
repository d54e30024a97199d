"""Default models on 4,000 rows and 6 qubits with shots: the default repair beside clipping.

``python -m tests.benchmarks.repair`` prints scores on 2,000 other rows, which are measured with as
many shots. Each cell is a mean over two seeds: with "clip", with "auto" at the bandwidth and C that
"clip" chose, and with "auto" after its own search. It reads ../shared/data, and takes some minutes.
"""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification, make_friedman1
from sklearn.metrics import get_scorer
from sklearn.model_selection import train_test_split

import qfs

TABLES = Path(__file__).parents[3] / "shared" / "data" / "tables"
SHOTS = (100, 1000, 10_000)


def cases():
    bank = pd.read_csv(TABLES / "bank.csv").dropna()
    yield "bank", qfs.QSVC, ["accuracy"], bank.select_dtypes("number"), bank["deposit"]
    scans = pd.read_csv(TABLES / "mammography.csv", header=None)
    scorings = ["accuracy", "average_precision", "balanced_accuracy"]
    yield "mammography", qfs.QSVC, scorings, scans.iloc[:, :6], scans[6] == "'1'"
    shape = {"n_informative": 6, "n_redundant": 0, "n_classes": 4, "n_clusters_per_class": 3}
    X, y = make_classification(6000, 6, **shape, random_state=7)
    yield "4 classes", qfs.QSVC, ["accuracy"], X, y
    bikes = pd.read_csv(TABLES / "SeoulBikeData.csv", encoding="latin-1")
    yield "Seoul bikes", qfs.QSVR, ["r2"], bikes.iloc[:, 2:11], bikes.iloc[:, 1]
    yield "Friedman 1", qfs.QKernelRidge, ["r2"], *make_friedman1(6000, 6, noise=1, random_state=7)


def scores(estimator, scorings, X, y, shots, seed):
    X, X_test, y, y_test = train_test_split(
        np.asarray(X), np.asarray(y), train_size=4000, test_size=2000, random_state=seed
    )

    def fitted(**settings):
        model = estimator(n_qubits=6, backend={"shots": shots}, random_state=seed, **settings)
        return model.fit(X, y)

    clipped = fitted(psd_repair="clip")
    penalty = {"C": clipped.C_} if hasattr(clipped, "C_") else {"alpha": clipped.alpha_}
    models = clipped, fitted(bandwidth=clipped.preparation_.setting, **penalty), fitted()
    return [[get_scorer(name)(model, X_test, y_test) for model in models] for name in scorings]


def main():
    warnings.simplefilter("ignore", qfs.QfsWarning)
    print("| Data | Model | Score |", " | ".join(f"{shots:,} shots" for shots in SHOTS), "|")
    for name, estimator, scorings, X, y in cases():
        found = [[scores(estimator, scorings, X, y, n, seed) for n in SHOTS] for seed in (0, 1)]
        for scoring, means in zip(scorings, np.mean(found, axis=0).swapaxes(0, 1), strict=True):
            cells = [" / ".join(f"{100 * mean:.1f}" for mean in cell) for cell in means]
            print("|", " | ".join([name, estimator.__name__, scoring, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
