"""VQC's accuracy on gap data and, with no arguments, on three ordinary data sets."""

import numpy as np
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.model_selection import StratifiedKFold, cross_val_score

import qfs


def score_on_gap_data(observable, depth, seed):
    X, y = qfs.datasets.make_havlicek(80, random_state=seed)
    model = qfs.VQC(
        qfs.ZZFeatureMap(),
        qfs.LayeredAnsatz(depth),
        observable=observable,
        optimizer="spsa",
        bandwidth=None,
        random_state=seed,
    )
    return model.fit(X[:40], y[:40]).score(X[40:], y[40:])


# The second range of seeds played no part in choosing any default.
for observable, seeds in ("local", range(10)), ("local", range(1000, 1030)), ("parity", range(10)):
    means = [np.mean([score_on_gap_data(observable, d, s) for s in seeds]) for d in (1, 2, 3, 4)]
    print(f"gap data, {observable}, seeds {seeds}, depths 1 to 4: {np.round(means, 4)}", flush=True)

folds = StratifiedKFold(5, shuffle=True, random_state=0)
for load in (load_iris, load_wine, load_breast_cancer):
    scores = cross_val_score(qfs.VQC(), *load(return_X_y=True), cv=folds)
    print(f"{load.__name__.removeprefix('load_')}: {scores.mean():.3f}")
