"""QSVC() with no arguments against a standardised RBF SVM, by 5-fold accuracy.

Usage: python tests/benchmarks/default_accuracy.py [folder that holds tables/]
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import qfs

# file: (how to read it, the label's column, columns to leave out)
TABLES = {
    "winequality-red.csv": ({"sep": ";"}, "quality", []),
    "data_banknote_authentication.txt": ({"header": None}, 4, []),
    "sonar.csv": ({"header": None}, 60, []),
    "breast-cancer-wisconsin.data": ({"header": None, "na_values": "?"}, 10, [0]),
    "wdbc_data.csv": ({}, "diagnosis", ["id", "Unnamed: 32"]),
    "penguins.csv": ({}, "species", ["island", "sex", "year"]),
    "dataset_graph7.csv": ({"header": None}, 14, []),
}


def problems(folder):
    for name in ("iris", "wine", "breast_cancer", "digits"):
        yield name, *getattr(datasets, f"load_{name}")(return_X_y=True)
    yield "moons", *datasets.make_moons(400, noise=0.2, random_state=0)
    yield "circles", *datasets.make_circles(400, noise=0.1, factor=0.5, random_state=0)
    for name, (options, label, unused) in TABLES.items():
        frame = pd.read_csv(folder / "tables" / name, **options)
        yield name, frame.drop(columns=[label, *unused]).to_numpy(float), frame[label].to_numpy()
    for path in sorted(folder.glob("qml-benchmarks/*_train.csv")):
        parts = [path, path.with_name(path.name.replace("_train", "_test"))]
        table = np.vstack([np.loadtxt(part, delimiter=",") for part in parts])
        yield path.name.removesuffix("_train.csv"), table[:, :-1], table[:, -1]


def accuracy(X, y, *steps):
    model = make_pipeline(SimpleImputer(strategy="median"), *steps)
    splits = StratifiedKFold(5, shuffle=True, random_state=0)
    return 100 * cross_val_score(model, X, y, cv=splits, error_score="raise").mean()


if __name__ == "__main__":
    default = Path(__file__).parents[3] / "shared" / "data"
    gaps = []
    print(f"{'data':36}{'QSVC':>7}{'RBF':>7}{'gap':>7}{'seconds':>9}")
    for name, X, y in problems(Path(sys.argv[1]) if sys.argv[1:] else default):
        started = time.perf_counter()
        ours = accuracy(X, y, qfs.QSVC())
        seconds = time.perf_counter() - started
        theirs = accuracy(X, y, StandardScaler(), SVC())
        gaps.append(ours - theirs)
        print(f"{name:36}{ours:7.1f}{theirs:7.1f}{gaps[-1]:+7.1f}{seconds:9.1f}", flush=True)
    print(f"mean gap {np.mean(gaps):+.2f}, worst {min(gaps):+.2f}")
