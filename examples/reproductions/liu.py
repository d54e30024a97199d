"""Liu, Arunachalam and Temme 2021: learning labels that hide behind a discrete logarithm.

The kernel comes from a table of logarithms, so this shows the separation and is no speed-up.
"""

import numpy as np
from _arguments import parse

import qfs

quick = parse(__doc__).quick
P, G, K = 8191, 17, 10
kernel = qfs.FidelityKernel(qfs.DiscreteLogFeatureMap(P, G, K))
draws, n_train = (1, 200) if quick else (30, 500)

print(f"Test accuracy on 2,000 rows after {n_train} training rows, over {draws} secrets")
for shots in (None, 1000):
    scores = []
    for seed in range(draws):
        X, y = qfs.datasets.make_discrete_log(n_train + 2000, P, G, seed)
        model = qfs.QSVC(kernel, C=10, backend={"shots": shots}, random_state=seed)
        scores.append(model.fit(X[:n_train], y[:n_train]).score(X[n_train:], y[n_train:]))
    print(f"{shots or 'no':>4} shots: mean {np.mean(scores):.4f}, worst {min(scores):.4f}")

print("\nTuned classical models, on the integers' bits, for the last secret")
study = qfs.advantage(
    X[:n_train],
    y[:n_train],
    kernel,
    X_test=X[n_train:],
    y_test=y[n_train:],
    grid={"trees": [], "widths": []} if quick else "quick",
)
for entry in study.contest.classical:
    print(f"{entry.name:18} {entry.score:.4f}")
print(f"Verdict: {study.verdict}")
