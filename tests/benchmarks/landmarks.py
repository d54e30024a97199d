"""Time, memory and accuracy of QSVC with 500 landmarks on 8 qubits.

Usage: python tests/benchmarks/landmarks.py
"""

import resource
import time

from sklearn.datasets import make_classification

import qfs

X, y = make_classification(
    105_000, 8, n_informative=6, n_redundant=0, n_clusters_per_class=3, random_state=0
)
X_test, y_test = X[100_000:], y[100_000:]


def fit(n_rows, **settings):
    started = time.perf_counter()
    model = qfs.QSVC(random_state=0, **settings).fit(X[:n_rows], y[:n_rows])
    seconds = time.perf_counter() - started
    assert model.n_qubits_ == 8
    return seconds, 100 * model.score(X_test, y_test)


fit(700, n_landmarks=500)  # compiles the engine
for bandwidth in ("auto", 1.0):
    few, many = (fit(n, n_landmarks=500, bandwidth=bandwidth) for n in (10_000, 100_000))
    print(
        f"bandwidth={bandwidth}: 10,000 rows {few[0]:.2f} s ({few[1]:.1f} %), "
        f"100,000 rows {many[0]:.2f} s ({many[1]:.1f} %), {many[0] / few[0]:.1f}x"
    )
print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GiB")
print(f"5,000 rows: {fit(5000, n_landmarks=500)[1]:.2f} % against {fit(5000)[1]:.2f} % in full")
