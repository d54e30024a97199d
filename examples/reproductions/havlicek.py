"""Havlíček et al. 2019: the kernel method on the paper's three sets, and the variational one."""

import numpy as np
import pandas as pd
from _arguments import CHECKOUT, parse
from sklearn.svm import SVC

import qfs

FILES = [f"havlicek/set{number}_{part}.csv" for number in (1, 2, 3) for part in ("train", "test")]
arguments = parse(__doc__, CHECKOUT.parent / "shared" / "data", FILES)
feature_map = qfs.ZZFeatureMap(reps=2)

print("Kernel method, test accuracy\nset  exact  the paper's device  Gaussian SVM")
for number in (1, 2, 3):
    train, test = (
        pd.read_csv(arguments.folder / f"havlicek/set{number}_{part}.csv").dropna(subset="Label")
        for part in ("train", "test")
    )
    X, X_test = (table.iloc[:, 1:3].to_numpy() for table in (train, test))
    models = qfs.QSVC(qfs.FidelityKernel(feature_map), bandwidth=None), SVC()
    exact, classical = (each.fit(X, train.Label).score(X_test, test.Label) for each in models)
    device = np.mean(test["Test Result"] == test.Label)
    print(f"{number:3}  {exact:.4f} {device:17.4f} {classical:13.4f}")

draws, depths = (1, (0, 2)) if arguments.quick else (20, range(5))
print(f"\nVariational method, test accuracy over {draws} hidden observables\ndepth  mean  worst")
for depth in depths:
    scores = []
    for seed in range(draws):
        X, y = qfs.datasets.make_havlicek(240, random_state=seed)
        model = qfs.VQC(
            feature_map,
            {"type": "layered", "depth": depth},
            observable="parity",
            loss="misclassification",
            optimizer="spsa",
            max_iter=250,
            bandwidth=None,
            random_state=seed,
        )
        scores.append(model.fit(X[:40], y[:40]).score(X[40:], y[40:]))
    print(f"{depth:5} {np.mean(scores):.3f}  {min(scores):.3f}")
