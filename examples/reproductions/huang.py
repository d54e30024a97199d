"""Huang et al. 2021: amplitude encoding, and QNN and engineered labels under E1, E2 and E3.

The rows are Gaussian, where the paper's are principal components of Fashion-MNIST.
"""

import numpy as np
from _arguments import parse
from scipy.stats import unitary_group
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import PolynomialFeatures

import qfs
from qfs.circuits import Batch, States

quick = parse(__doc__).quick
draws, n_rows, n_features = (1, 80, 4) if quick else (3, 400, 8)
grid = {"C": [1, 32], "trees": [], "widths": [], "folds": 2} if quick else "quick"
MAPS = {"E1": qfs.E1FeatureMap(), "E2": qfs.E2FeatureMap(), "E3": qfs.HamiltonianFeatureMap()}


def amplitude_example(d=8):
    """However hard the unitary, its output is a quadratic form in the normalised row."""
    X = np.random.default_rng(0).normal(size=(200, d))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    states = qfs.Executor().run([Batch(*qfs.AmplitudeFeatureMap().encode(X), States())])[0].values
    y = np.abs(states @ unitary_group.rvs(d, random_state=0)) ** 2 @ np.repeat([1, -1], d // 2)
    products, n = PolynomialFeatures((2, 2), include_bias=False).fit_transform(X), d * (d + 1) // 2
    fit = LinearRegression(fit_intercept=False).fit(products[:n], y[:n])
    error = np.abs(fit.predict(products[n:]) - y[n:]).max()
    print(f"Amplitude encoding: a quadratic fit to {n} rows is off by at most {error:.0e}")


def study(X, y, feature_map, seed):
    """The projected kernel's study, then the fidelity kernel's, which needs no second contest."""
    kernels = qfs.ProjectedKernel(feature_map), qfs.FidelityKernel(feature_map)
    grids = grid, {"gamma_scales": [1], "trees": [], "widths": []}
    return [
        qfs.advantage(X, y, kernel, bandwidth=None, grid=each, random_state=seed)
        for kernel, each in zip(kernels, grids, strict=True)
    ]


def qnn_errors(feature_map, seed):
    X, y = qfs.datasets.make_qnn_regression(None, feature_map, seed, n_rows, n_features)
    projected, fidelity = (each.contest for each in study(X, y, feature_map, seed))

    def error(entry):
        return np.mean(np.abs(entry.predictions - projected.y_test))

    best_classical = min(map(error, projected.classical))
    return error(projected.quantum[0]), error(fidelity.quantum[0]), best_classical


def engineered_figures(feature_map, seed):
    kernel = qfs.ProjectedKernel(feature_map)
    X, y = qfs.datasets.make_engineered(None, kernel, seed, n_samples=n_rows, n_features=n_features)
    both = study(X, y, feature_map, seed)
    return (
        *(each.quantum_accuracy for each in both),
        max(entry.score for entry in both[0].contest.classical),
        *(each.geometric_difference or np.nan for each in both),
        *(each.effective_dimension for each in both),
    )


def show(title, header, figures):
    print(f"\n{title}, mean of {draws} draws\nmap " + "".join(f"{name:>13}" for name in header))
    for name, feature_map in MAPS.items():
        means = np.mean([figures(feature_map, seed) for seed in range(draws)], axis=0)
        print(f"{name:4}" + "".join(f"{value:13.3f}" for value in means))


amplitude_example()
MODELS = ["projected", "fidelity", "classical"]
show("QNN labels: mean absolute error", MODELS, qnn_errors)
show(
    "Labels engineered to favour the projected kernel: accuracy, g and d",
    [*MODELS, "g projected", "g fidelity", "d projected", "d fidelity"],
    engineered_figures,
)
