"""``OneClassQSVM()`` against scikit-learn's ``OneClassSVM()`` on standardized columns, by ROC AUC.

Usage: python tests/benchmarks/one_class.py [folder that holds tables/]

The commoner class is normal. Each of five splits trains on half of the rows, at most 2,000, and
tests on as many others: "clean" leaves the anomalies out of training, and "mixed" keeps them in.
"kernel alone" leaves out the damping of rows beyond the training range, which is classical.
"""

import sys
from pathlib import Path

import numpy as np
from default_accuracy import public_tables
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM

import qfs

TABLES = "breast_cancer", "mammography.csv", "ionosphere.csv", "oil-spill.csv"


def areas(train, test, is_normal):
    ours = qfs.OneClassQSVM().fit(train)
    theirs = make_pipeline(StandardScaler(), OneClassSVM()).fit(train)
    damped = ours.decision_function(test)
    ours._fence = None
    scores = damped, ours.decision_function(test), theirs.decision_function(test)
    return [roc_auc_score(is_normal, each) for each in scores]


def main(folder):
    print(f"{'':16}{'clean: qfs':>14}{'kernel alone':>14}{'RBF':>14}", end="")
    print(f"{'mixed: qfs':>14}{'kernel alone':>14}{'RBF':>14}")
    found = {}
    for name, X, y, _ in public_tables(folder):
        if name in TABLES:
            labels, counts = np.unique(y, return_counts=True)
            is_normal, size = y == labels[counts.argmax()], min(len(y) // 2, 2000)
            splits = StratifiedShuffleSplit(5, train_size=size, test_size=size, random_state=0)
            scores = [
                areas(X[a[is_normal[a]]], X[b], is_normal[b]) + areas(X[a], X[b], is_normal[b])
                for a, b in splits.split(X, y)
            ]
            found[name] = np.mean(scores, axis=0)
    for name, row in (found | {"mean": np.mean(list(found.values()), axis=0)}).items():
        print(f"{name:16}" + "".join(f"{value:14.3f}" for value in row))


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "../shared/data"))
