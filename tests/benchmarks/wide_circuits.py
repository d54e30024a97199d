"""Kernels of linear ZZ maps (2 repetitions) on 100 qubits and more, beside Aer and quimb.

    python tests/benchmarks/wide_circuits.py [largest] [widths] [projected] [peers]

Rows lie near pi, where the entries are far from 0. Needs the `benchmarks` extra.
"""

import resource
import sys
import time
from itertools import combinations

import numpy as np
from timing import best_time

import qfs

FEATURE_MAP = qfs.ZZFeatureMap(reps=2, entanglement="linear")
KERNEL = qfs.FidelityKernel(FEATURE_MAP)


def rows(seed, n_rows, n_qubits):
    return np.pi + 0.05 * np.random.default_rng(seed).normal(size=(n_rows, n_qubits))


def entry_time(n_qubits, n_rows=1000):
    """Preparing the states included."""
    return best_time(lambda seed: KERNEL(rows(seed, n_rows, n_qubits))) * 2 / n_rows / (n_rows - 1)


def aer_entries(X):
    """One circuit for each pair, all bound in one call."""
    from qiskit import transpile
    from qiskit.circuit.library import zz_feature_map
    from qiskit_aer import AerSimulator

    n = X.shape[1]
    x, y = (zz_feature_map(n, entanglement="linear", parameter_prefix=name) for name in "xy")
    circuit = transpile(x.compose(y.inverse()), basis_gates=["h", "p", "cx"], optimization_level=1)
    circuit.save_amplitudes_squared([0])
    simulator = AerSimulator(method="matrix_product_state", max_parallel_experiments=0)
    left, right = np.triu_indices(len(X), 1)
    binds = dict(zip([*x.parameters, *y.parameters], np.hstack([X[left], X[right]]).T, strict=True))

    def entries():
        result = simulator.run(circuit, parameter_binds=[binds], shots=1).result()
        return [result.data(k)["amplitudes_squared"][0] for k in range(len(left))]

    return entries


def quimb_entries(X):
    """Only the overlaps are timed: on a large matrix the states cost next to nothing."""
    from quimb.tensor import CircuitMPS

    def state(row):
        circuit = CircuitMPS(len(row), cutoff=1e-24)
        for _ in range(2):
            for q, x in enumerate(row):
                circuit.h(q)
                circuit.rz(2 * x, q)
            for q in range(len(row) - 1):
                circuit.rzz(2 * (np.pi - row[q]) * (np.pi - row[q + 1]), q, q + 1)
        return circuit.psi

    states = [state(row) for row in X]
    return lambda: [abs(a.overlap(b)) ** 2 for a, b in combinations(states, 2)]


def peers():
    ours, X = entry_time(100), rows(0, 8, 100)
    expected = KERNEL(X)[np.triu_indices(len(X), 1)]
    print(f"100 qubits, qfs: {ours * 1e6:.2f} us an entry (mean entry {expected.mean():.2f})")
    for name, peer in [("Aer", aer_entries), ("quimb", quimb_entries)]:
        entries = peer(X)
        error = abs(entries() - expected).max()
        assert error < 1e-6, f"{name} differs by {error}"
        seconds = best_time(lambda _, entries=entries: entries(), warm=False) / len(expected)
        print(f"{name}: {seconds * 1e3:.2f} ms, {seconds / ours:.0f}x; it differs by {error:.0e}")


def widths():
    for n in (50, 100, 200, 400):
        print(f"{n} qubits: {entry_time(n) * 1e6:.2f} us an entry", flush=True)


def projected():
    kernel = qfs.ProjectedKernel(FEATURE_MAP)
    seconds = best_time(lambda seed: kernel(rows(seed, 1000, 100)))
    print(f"Projected kernel, 100 qubits x 1,000 rows: {seconds:.2f} s", flush=True)


def largest():
    started = time.perf_counter()
    mean = KERNEL(rows(0, 6400, 165)).mean()
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"165 qubits x 6,400 rows: {seconds:.0f} s, peak {peak:.2f} GiB (mean entry {mean:.2f})")


if __name__ == "__main__":
    parts = {"largest": largest, "widths": widths, "projected": projected, "peers": peers}
    for name in sys.argv[1:] or parts:
        parts[name]()
