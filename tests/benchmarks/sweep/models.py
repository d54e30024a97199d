"""Kernel estimators: one prediction, fits with shots, many classes, and the size of a pickle."""

import io
import pickle
import subprocess
import sys
import time
import warnings
from functools import partial

import numpy as np
from sklearn.datasets import make_blobs, make_classification
from sklearn.svm import SVC

import qfs
from qfs.kernels import cache
from tests.benchmarks.sweep import Line
from tests.benchmarks.timing import best_time

MANY_CLASSES = """
import io, resource
from sklearn.datasets import make_blobs
import qfs

X, y = make_blobs(10_000, 6, centers=1000, random_state=0)
model = qfs.QSVC(bandwidth=2.0).fit(X, y)
for method in (model.predict, model.decision_function, model.predict_proba):
    method(X[::5])
model.save(io.BytesIO())
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20)
"""


def saved(model):
    model.save(file := io.BytesIO())
    return file.getvalue()


def median_time(run, rows):
    """Of one call for each row. A request is short, so its usual time says more than its best."""
    times = []
    for row in rows:
        started = time.perf_counter()
        run(row)
        times.append(time.perf_counter() - started)
    return float(np.median(times))


def time_one_prediction():
    """Random targets make nearly every row a support vector."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2060, 10)), rng.integers(2, size=2060)
    classifier = qfs.QSVC(bandwidth=1.0).fit(X, y)
    models = {
        "QSVC": classifier,
        "a loaded QSVC": qfs.load(io.BytesIO(saved(classifier))),
        "QSVR": qfs.QSVR(bandwidth=1.0).fit(X, y),
        "QKernelRidge": qfs.QKernelRidge(bandwidth=1.0).fit(X, y),
        "QSVC on landmarks": qfs.QSVC(bandwidth=1.0, n_landmarks=2000).fit(X, y),
        "a projected QSVC": qfs.QSVC("projected", bandwidth=1.0).fit(X, y),
    }
    for name, model in models.items():
        count, size = len(model.support_), 2**model.n_qubits_
        states = rng.normal(size=(count, 2 * size)).view(complex)
        ours = median_time(model.predict, rng.uniform(-1, 1, (200, 1, 10)))
        bare = median_time(lambda state, kets=states: abs(kets @ state) ** 2, states[:200].conj())
        work = f"One row through {name}, {count:,} support vectors on {model.n_qubits_} qubits"
        whose = "a fidelity kernel's" if "projected" in name else "their"  # that one has no states
        yield Line(work, ours, f"the product with {whose} states", bare, 4)


def fit_time(model, make_data, repeats=2):
    tables = [make_data(random_state=number) for number in range(repeats + 1)]
    cache.clear()
    return best_time(lambda number: model.fit(*tables[number]), repeats)


def time_fit_with_shots():
    data = partial(make_classification, 4000, 6, n_informative=5, n_redundant=0)
    for name, bandwidth in ("default QSVC", "auto"), ("QSVC at a stated bandwidth", 1.3):
        model = partial(qfs.QSVC, bandwidth=bandwidth, n_qubits=6)
        ours, exact = fit_time(model(backend={"shots": 1000}), data), fit_time(model(), data)
        yield Line(f"A {name}, 4,000 rows, 6 qubits, 1,000 shots", ours, "the exact fit", exact, 5)


def time_hundred_classes():
    data = partial(make_blobs, 1000, 6, centers=100, cluster_std=2)
    ours, theirs = fit_time(qfs.QSVC(), data, 3), fit_time(SVC(), data, 3)
    yield Line("A default QSVC, 100 classes of 10 rows", ours, "SVC, with no search", theirs, 25)


def time_thousand_classes():
    output = subprocess.check_output([sys.executable, "-c", MANY_CLASSES])
    work = "Peak memory for 1,000 classes of 10 rows at a stated bandwidth: fit, predict, save"
    yield Line(work, float(output), "the limit", 4, 1, "GiB")


def time_pickles():
    """A pickle also holds the prepared training rows, from which gram_ is made again.

    The last line shows what that costs where few rows are support vectors.
    """
    X, y = make_classification(2000, 10, random_state=0)
    models = {
        "QSVC": qfs.QSVC(),
        "QSVC with shots": qfs.QSVC(bandwidth=1.0, backend={"shots": 1000}),
        "QSVR": qfs.QSVR(bandwidth=1.0),
        "QKernelRidge": qfs.QKernelRidge(bandwidth=1.0),
        "OneClassQSVM": qfs.OneClassQSVM(),
    }
    for name, model in models.items():
        with warnings.catch_warnings(action="ignore", category=qfs.QfsWarning):
            size = len(pickle.dumps(model.fit(X, y))) / 1e6
        floor = model.support_rows_.nbytes + model.coefficients_.nbytes + X.nbytes
        work = f"A pickled {name}, 2,000 rows, {len(model.support_):,} support vectors"
        yield Line(work, size, "those, their coefficients and the table", floor / 1e6, 2, "MB")
    model = qfs.QSVC(bandwidth=1.0).fit(*make_blobs(2000, 10, centers=2, random_state=0))
    work = f"A pickled QSVC, 2,000 rows, only {len(model.support_)} support vectors"
    ours, theirs = len(pickle.dumps(model)) / 1e6, len(saved(model)) / 1e6
    yield Line(work, ours, "its saved file, which holds those alone", theirs, 2, "MB")
