"""The advantage test at full size on cases with known answers. Name some, or run them all."""

import sys
from collections import Counter

import numpy as np
from sklearn.datasets import load_breast_cancer, load_wine

import qfs
from qfs.datasets import make_discrete_log, make_engineered

PROJECTED = qfs.ProjectedKernel(qfs.E2FeatureMap())
FIDELITY = qfs.FidelityKernel(qfs.E2FeatureMap())
DISCRETE_LOG = qfs.FidelityKernel(qfs.DiscreteLogFeatureMap(8191, 17, 10))
KERNELS_ONLY = {"trees": [], "widths": []}


def first_rows(n, X, y, kernel, **settings):
    return qfs.advantage(X[:n], y[:n], kernel, X_test=X[n:], y_test=y[n:], **settings)


def best_classical(result):
    """By test score, which flatters the classical side."""
    return max(entry.score for entry in result.contest.classical)


def show(name, result):
    evidence = result.evidence
    print(
        f"{name:26} g/sqrt(N) {result.geometric_difference / np.sqrt(evidence.n_rows):.2f}  "
        f"B_C {evidence.classical.bound:.2f}  B_Q {evidence.quantum.bound:.2f}  "
        f"quantum {result.quantum_score:.3f}  classical {result.classical_score:.3f}  "
        f"{result.contest.outcome}  {result.verdict}"
    )


def verdicts():
    X, engineered = make_engineered(n_samples=400, n_features=8, random_state=0)
    linear, coin = X[:, 0] + X[:, 1] > 0, np.random.default_rng(0).integers(2, size=400)
    for name, y, kernel in [
        ("E2 fidelity, linear", linear, FIDELITY),
        ("E2 projected, engineered", engineered, PROJECTED),
        ("E2 projected, linear", linear, PROJECTED),
        ("E2 projected, random", coin, PROJECTED),
    ]:
        show(name, qfs.advantage(X, y, kernel, bandwidth=None))
    show("discrete log", qfs.advantage(*make_discrete_log(400, random_state=0), DISCRETE_LOG))


def natural():
    for name, load in (("breast cancer", load_breast_cancer), ("wine", load_wine)):
        show(name, qfs.advantage(*load(return_X_y=True)))


def random_labels():
    """Without trees and networks, which could only take a promise away."""
    cases = {"E2 projected, 400 x 8": ((400, 8), PROJECTED), "screened, 60 x 4": ((60, 4), None)}
    for name, (shape, kernel) in cases.items():
        settings = {"bandwidth": None if kernel else "auto", "grid": KERNELS_ONLY}
        found = Counter()
        for rng in map(np.random.default_rng, range(20)):
            X, y = rng.normal(size=shape), rng.integers(2, size=shape[0])
            found[qfs.advantage(X, y, kernel, **settings).verdict] += 1
        print(f"random labels, {name}: {dict(found)}")


def engineered():
    scores = []
    for seed in range(10):
        X, y = make_engineered(n_samples=400, n_features=8, random_state=seed)
        result = first_rows(300, X, y, PROJECTED, bandwidth=None, random_state=seed)
        scores.append((result.quantum_score, best_classical(result)))
    quantum, classical = np.transpose(scores)
    print(
        f"engineered, 10 draws: projected {quantum.mean():.3f}, best classical "
        f"{classical.mean():.3f}, lead {np.mean(quantum - classical):.3f} "
        f"(least {np.min(quantum - classical):.3f})"
    )


def discrete_log():
    for seed in range(3):
        X, y = make_discrete_log(2500, random_state=seed)
        exact, sampled = (
            qfs.QSVC(DISCRETE_LOG, C=10, backend={"shots": shots}, random_state=seed)
            .fit(X[:500], y[:500])
            .score(X[500:], y[500:])
            for shots in (None, 1000)
        )
        classical = best_classical(first_rows(500, X, y, DISCRETE_LOG))
        print(f"discrete log: exact {exact:.4f}, 1,000 shots {sampled:.4f}, classical {classical}")


CASES = [verdicts, natural, random_labels, engineered, discrete_log]

for case in CASES:
    if case.__name__ in sys.argv[1:] or len(sys.argv) == 1:
        case()
