"""Kernels of linear ZZ maps (2 repetitions) on 100 qubits and more.

    python tests/benchmarks/wide_circuits.py [largest] [widths] [projected]

Rows lie near pi, where the entries are far from 0. The sweep's `wide` has the peers.
"""

import resource
import sys
import time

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
    parts = {"largest": largest, "widths": widths, "projected": projected}
    for name in sys.argv[1:] or parts:
        parts[name]()
