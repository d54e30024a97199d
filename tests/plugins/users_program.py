"""A program that has settings of its own, and takes the steps named on its command line."""

import json
import logging
import random
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numba
import numpy as np

import qfs
from qfs.core import registry
from qfs.core.isolation import ignoring
from tests.plugins.global_state import changes, global_state

KERNEL = qfs.FidelityKernel(qfs.ZZFeatureMap(entanglement="linear"))
# The rows and columns for each backend. These sizes reach native's threads, and the compiled
# kernels that Braket keeps for vectors of over ten qubits and for density matrices.
SHAPES = {
    "braket:local": (6, 11),
    "pennylane:default.qubit": (3, 3),
    "qiskit:aer": (3, 3),
    "braket:local_dm": (4, 4),
    "pennylane:default.mixed": (3, 3),
    "pennylane:lightning.qubit": (3, 3),
    "pennylane:reference.qubit": (3, 3),
    "pennylane:default.tensor": (2, 2),
    "qiskit:fake_manila": (2, 2),
    "native": (70, 9),
}
VENDORS = [name for name in SHAPES if name != "native"]


def gram(backend, seed):
    """Each seed has rows of its own, so that the cache answers nothing."""
    X = np.random.default_rng(seed).uniform(0, 0.3, SHAPES[backend]) + np.pi - 0.15
    return X, KERNEL(X, backend=backend)


def main(steps):
    if "import-braket" in steps:
        import braket.default_simulator  # noqa: F401
    import qfs.experiments.compare
    import qfs.native.backend  # SciPy adds warning filters of its own

    np.random.seed(1)
    random.seed(2)
    warnings.simplefilter("always", ResourceWarning)
    logging.getLogger("tornado").setLevel(logging.ERROR)
    logging.getLogger("qiskit_ibm_runtime").addHandler(logging.NullHandler())
    before, seeds, results = global_state(), count(), []

    def run(backend):
        X, K = gram(backend, next(seeds))
        results.append((backend, X.tolist(), K.tolist()))

    for step in steps:
        if step.startswith("threads:"):
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(run, _named(step.removeprefix("threads:")) * 4))
        elif step == "dask":
            KERNEL(np.eye(3), backend={"scheduler": "local", "shots": 10})
        elif step == "fits":
            X = np.random.default_rng(0).normal(size=(20, 2))
            for model, y in [(qfs.QSVC(), X[:, 0] > 0), (qfs.QSVR(), X[:, 0])]:
                with ignoring(qfs.QfsWarning):  # so few rows prove nothing, and it says so
                    qfs.compare(model, X, y, ["native"])
        elif step == "converters":
            assert len(registry.available("circuit_converter")) >= 3
        elif step.startswith("{"):
            KERNEL(np.eye(2), backend=json.loads(step))
        elif step != "import-braket":
            for backend in _named(step):
                run(backend)
    changed = changes(before)
    print(json.dumps({"results": results, "changed": changed, "numba": _numba_is_unstarted()}))


def _named(prefix):
    return VENDORS if prefix == "vendors" else [n for n in SHAPES if n.startswith(prefix)]


def _numba_is_unstarted():
    """If so, the program may still choose its threading layer, and fork."""
    try:
        numba.threading_layer()
    except ValueError:
        return True
    return False


if __name__ == "__main__":
    main(sys.argv[1:])
