"""Glick et al. 2024: training a covariant kernel on the authors' seven-qubit coset data."""

import numpy as np
from _arguments import CHECKOUT, parse
from sklearn.svm import SVC

import qfs

FILE = "tables/dataset_graph7.csv"
EDGES = [(0, 2), (3, 4), (2, 5), (1, 4), (2, 3), (4, 6)]

table = np.loadtxt(
    parse(__doc__, CHECKOUT.parent / "shared" / "data", [FILE]).folder / FILE, delimiter=","
)
X, y = table[:, :-1], table[:, -1]


def covariant(theta, **settings):
    return qfs.QSVC(qfs.FidelityKernel(qfs.CovariantFeatureMap(EDGES, theta)), **settings)


trained = covariant(0.1, train_kernel="svm_dual", random_state=0)
models = {
    "theta = 0.1": covariant(0.1),
    "trained from 0.1": trained,
    "theta = pi/2": covariant(np.pi / 2),
    "Gaussian SVM": SVC(),
}
print(f"{'After 20 training rows':24} next 20  all other 108")
for name, model in models.items():
    model.fit(X[:20], y[:20])
    print(f"{name:24} {model.score(X[20:40], y[20:40]):7.3f} {model.score(X[20:], y[20:]):14.3f}")
print(f"Training found theta = {trained.kernel_.feature_map.weights[0] / np.pi:.3f} pi")
