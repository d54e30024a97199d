"""Bowles, Ahmed and Schuld 2024: their IQP kernel classifier, on four of their data sets."""

import numpy as np
from _arguments import CHECKOUT, parse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

import qfs

# The published C, training accuracy and test accuracy.
PUBLISHED = {
    "hidden_manifold-6manifold-2d": (1, 0.75, 0.70),
    "mnist_3-5_2d-250": (1, 0.776, 0.728),
    "linearly_separable_3d": (100, 1.0, 0.9833),
    "linearly_separable_10d": (10, 1.0, 0.8167),
}
FILES = {
    name: [f"qml-benchmarks/{name}_{part}.csv" for part in ("train", "test")] for name in PUBLISHED
}
folder = parse(__doc__, CHECKOUT.parent / "shared" / "data", sum(FILES.values(), [])).folder

print(f"{'':29} train (published)  test (published)  Gaussian SVM")
for name, (C, published_train, published_test) in PUBLISHED.items():
    tables = (np.loadtxt(folder / file, delimiter=",") for file in FILES[name])
    train, test = ((table[:, :-1], table[:, -1]) for table in tables)
    iqp = qfs.QSVC(qfs.FidelityKernel(qfs.IQPFeatureMap(reps=1)), C=C, bandwidth=None)
    quantum = make_pipeline(MinMaxScaler((-np.pi / 2, np.pi / 2)), iqp).fit(*train)
    classical = make_pipeline(StandardScaler(), SVC()).fit(*train)
    print(
        f"{name:29} {quantum.score(*train):.4f} ({published_train:.4f})    "
        f"{quantum.score(*test):.4f} ({published_test:.4f})   {classical.score(*test):.4f}"
    )
