"""VQC's accuracy on gap data and, with no arguments, on three ordinary data sets."""

import numpy as np
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.model_selection import StratifiedKFold, cross_val_score

import qfs

draws = [qfs.datasets.make_havlicek(80, random_state=seed) for seed in range(10)]
for observable in ("parity", "local"):
    for depth in (1, 2, 3, 4):
        model = qfs.VQC(
            qfs.ZZFeatureMap(),
            qfs.LayeredAnsatz(depth),
            observable=observable,
            optimizer="spsa",
            bandwidth=None,
        )
        scores = [
            model.set_params(random_state=seed).fit(X[:40], y[:40]).score(X[40:], y[40:])
            for seed, (X, y) in enumerate(draws)
        ]
        print(f"gap data, {observable}, depth {depth}: {np.mean(scores):.4f} (least {min(scores)})")

folds = StratifiedKFold(5, shuffle=True, random_state=0)
for load in (load_iris, load_wine, load_breast_cancer):
    scores = cross_val_score(qfs.VQC(), *load(return_X_y=True), cv=folds)
    print(f"{load.__name__.removeprefix('load_')}: {scores.mean():.3f}")
