"""Bowles, Ahmed and Schuld 2024: their IQP kernel classifier, on eight of their data sets."""

import numpy as np
from _arguments import CHECKOUT, parse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

import qfs

# The published C, repeats of the embedding, and test accuracy.
PUBLISHED = {
    "hidden_manifold-6manifold-2d": (1, 1, 0.70),
    "hidden_manifold-6manifold-10d": (1, 1, 0.85),
    "mnist_3-5_2d-250": (1, 1, 0.728),
    "mnist_3-5_10d-250": (1, 1, 0.952),
    "linearly_separable_3d": (100, 1, 0.9833),
    "linearly_separable_10d": (10, 1, 0.8167),
    "two_curves-10d-10degree": (100, 1, 0.95),
    "two_curves-10d-20degree": (100, 5, 0.8333),
}
FILES = {
    name: [f"qml-benchmarks/{name}_{part}.csv" for part in ("train", "test")] for name in PUBLISHED
}
folder = parse(__doc__, CHECKOUT.parent / "shared" / "data", sum(FILES.values(), [])).folder

print(f"{'':29} train   test (published)  Gaussian SVM")
for name, (C, reps, published) in PUBLISHED.items():
    tables = (np.loadtxt(folder / file, delimiter=",") for file in FILES[name])
    train, test = ((table[:, :-1], table[:, -1]) for table in tables)
    iqp = qfs.QSVC(qfs.FidelityKernel(qfs.IQPFeatureMap(reps=reps)), C=C, bandwidth=None)
    quantum = make_pipeline(MinMaxScaler((-np.pi / 2, np.pi / 2)), iqp).fit(*train)
    classical = make_pipeline(StandardScaler(), SVC()).fit(*train)
    print(
        f"{name:29} {quantum.score(*train):.4f}  "
        f"{quantum.score(*test):.4f} ({published:.4f})   {classical.score(*test):.4f}"
    )
