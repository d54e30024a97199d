"""Exact Gram matrices on `native`: beside other simulators, in single precision, and unentangled.

A peer runs in a process of its own, on a sample of the rows that is scaled up, and its matrix is
checked against ours. Peers are timed by the wall clock, whatever the sweep counts.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from functools import partial
from unittest.mock import patch

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

import qfs
from tests.benchmarks.sweep import Line, _gram_peers
from tests.benchmarks.sweep._inputs import angles
from tests.benchmarks.sweep._timing import python, seconds

ZZ = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=2, entanglement="full"))
SINGLE = {"options": {"precision": "single"}}
# Rows and qubits, and how many times as fast as any peer we aim to be.
SIZES = {(1000, 8): 5, (1000, 12): 5, (200, 16): 10, (24, 20): 10, (12, 24): 5}

HERE = sys.executable, _gram_peers.__file__
APART = sys.executable, "-m", "uv", "run", "--quiet", "--script", _gram_peers.__file__
# How each peer is started, and its sample at each size. It stops once it is far behind the fastest.
PEERS = {
    "TensorCircuit-NG with JAX": ((*APART, "tensorcircuit_zz"), [1000, 200, 16]),
    "MindQuantum": ((*APART, "mindquantum_zz"), [1000, 400, 32, 2]),
    "qsim": ((*APART, "qsim_zz"), [200, 200, 60, 6, 2]),
    "Qulacs": ((*HERE, "qulacs_zz"), [1000, 100, 8]),
    "PennyLane": ((*HERE, "pennylane_zz"), [1000, 30, 2]),
    "PennyLane with JAX": ((*HERE, "jax_zz"), [1000, 100]),
    "Qiskit ML": ((*HERE, "qiskit_ml_zz"), [60, 20, 4]),
}

FIRST_CALL = "import numpy, qfs; qfs.FidelityKernel()(numpy.random.rand(10, 8))"
PEAK_MEMORY = """
import sys, numpy, qfs
qfs.FidelityKernel()(numpy.random.rand(*map(int, sys.argv[1:])))
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def rows(n_rows, n_columns):
    return angles(n_rows, n_columns, spread=0.2)


def own_time(kernel, n_rows, n_columns, backend=None):
    kernel(rows(2, n_columns), backend=backend)
    run, budget = partial(kernel, backend=backend), _gram_peers.SECONDS_OF_TRIES
    return seconds(run, lambda: [rows(n_rows, n_columns)], budget)


def among_others(kernel, X, n_rows):
    """The entries of these rows, spread over a matrix of the size that is timed."""
    table, at = rows(n_rows, len(X[0])), np.linspace(0, n_rows - 1, len(X)).astype(int)
    table[at] = X
    return kernel(table)[np.ix_(at, at)]


def peer_times(command, kernel, jobs):
    """A job is the rows and qubits of the whole matrix, and the shape of a sample."""
    jobs = [(*size, [rows(*shape).tolist() for _ in range(3)]) for size, shape in jobs]
    answers = subprocess.check_output(command, input=json.dumps(jobs), text=True).splitlines()[-1]
    tolerance = 1e-4 if command[-1] == "qsim_zz" else 1e-10
    for (n_rows, _, samples), (took, corner) in zip(jobs, json.loads(answers), strict=True):
        expected = among_others(kernel, samples[0][: len(corner)], n_rows)
        np.testing.assert_allclose(corner, expected, rtol=0, atol=tolerance)
        yield took


def time_zz_beside_peers():
    ours, theirs = {size: own_time(ZZ, *size) for size in SIZES}, defaultdict(dict)
    for name, (command, samples) in PEERS.items():
        jobs = {size: (sample, size[1]) for size, sample in zip(SIZES, samples, strict=False)}
        for size, took in zip(jobs, peer_times(command, ZZ, jobs.items()), strict=True):
            theirs[size][name] = took
            print(f"{name}, {size[0]} x {size[1]}: {took:.3g} s", file=sys.stderr, flush=True)
    for (n_rows, n), lead in SIZES.items():
        work = f"Exact ZZ Gram matrix, {n_rows:,} rows x {n} qubits"
        yield Line.beside_fastest(work, ours[n_rows, n], theirs[n_rows, n], 1 / lead)


def time_single_precision():
    for n_rows, n in list(SIZES)[1:]:
        X = rows(n_rows, n)
        np.testing.assert_allclose(ZZ(X, backend=SINGLE), ZZ(X), rtol=0, atol=1e-5)
        double, single = (own_time(ZZ, n_rows, n, backend) for backend in (None, SINGLE))
        work = f"ZZ Gram matrix in single precision, {n_rows:,} rows x {n} qubits"
        yield Line(work, single, "double precision", double, 1 / 1.7)


def time_product_states():
    kernel, X = qfs.FidelityKernel(qfs.AngleFeatureMap(rotation="Y")), rows(20, 10)
    cosines = np.prod(np.cos((X[:, None] - X) / 2) ** 2, axis=-1)
    np.testing.assert_allclose(among_others(kernel, X, 3000), cosines, rtol=0, atol=1e-12)
    for n_tables, what in [(1, "3,000 rows"), (2, "3,000 against 3,000 rows")]:
        ours, theirs = (
            seconds(run, lambda: [rows(3000, 10) for _ in range(n_tables)])
            for run in (kernel, rbf_kernel)
        )
        yield Line(f"Product-state kernel, {what} x 10 qubits", ours, "`rbf_kernel`", theirs, 1.5)


def time_e3():
    for n, sample in [(8, 1000), (12, 100)]:
        start = _gram_peers.e3_start(n).tolist()
        kernel = qfs.FidelityKernel(qfs.HamiltonianFeatureMap(initial_state=start))
        ours = own_time(kernel, 1000, n - 1)
        (theirs,) = peer_times((*HERE, "qulacs_e3"), kernel, [((1000, n), (sample, n - 1))])
        yield Line(f"Exact E3 Gram matrix, 1,000 rows x {n} qubits", ours, "Qulacs", theirs, 0.2)


def time_compiling():
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        cold, warm = python("-c", FIRST_CALL), python("-c", FIRST_CALL)
    yield Line("The very first Gram matrix, which compiles", cold, "a later process", warm, 5)


def time_peak_memory():
    for n_rows, n in [(10_000, 12), (12, 24)]:
        peak = subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, str(n_rows), str(n)])
        floor = min(2**31, 16 * n_rows << n) + 8 * n_rows**2
        work = f"Peak memory of a Gram matrix, {n_rows:,} rows x {n} qubits"
        beside = "the matrix and up to 2 GiB of states"
        yield Line(work, int(peak) / 2**20, beside, floor / 2**30, 1.3, "GiB")
