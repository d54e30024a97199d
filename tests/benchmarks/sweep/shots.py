"""Shots without noise, beside the exact values and NumPy's draws from them."""

import numpy as np

import qfs
from tests.benchmarks.sweep import Line
from tests.benchmarks.sweep._inputs import KERNEL, LINEAR_ZZ, RNG, drawing
from tests.benchmarks.sweep._timing import seconds

SHOTS = {"shots": 1000}


def time_kernel():
    def floor(X):
        RNG.binomial(SHOTS["shots"], KERNEL(X)[np.triu_indices(len(X), 1)])

    for shape in (50, 4), (2000, 8):
        ours = seconds(lambda X: KERNEL(X, backend=SHOTS), drawing(*shape))
        work = "A kernel with shots, {:,} rows x {} qubits".format(*shape)
        yield Line(work, ours, "Exact, and a binomial draw", seconds(floor, drawing(*shape)), 2)


def time_features():
    """Up to 16 qubits the means come from whole outcomes, in nine bases."""

    def transform(X, backend=None):
        return qfs.QuantumFeatures(LINEAR_ZZ, "pairs", None, backend=backend).fit_transform(X)

    def floor(X):
        RNG.binomial(SHOTS["shots"], np.clip((1 + transform(X)) / 2, 0, 1))

    transform(drawing(3, 30)()[0], SHOTS)
    for shape in (1000, 4), (1000, 10), (100, 30), (100, 100):
        ours = seconds(lambda X: transform(X, SHOTS), drawing(*shape))
        work = "Features with shots, {:,} rows x {} qubits".format(*shape)
        yield Line(work, ours, "Exact, and a binomial draw", seconds(floor, drawing(*shape)), 10)


def time_bit_flips():
    """A histogram of n qubits takes the means of n + 1 observables."""
    noisy = SHOTS | {"noise": "profile:ibm_heron"}
    for n_rows, n_qubits in (200, 6), (12, 40):
        kernel = qfs.FidelityKernel(LINEAR_ZZ, bit_flips=1 + n_qubits // 10)
        draw = drawing(n_rows, n_qubits, 0.05)
        kernel(draw()[0][:3], backend=noisy)
        ours, plain = (seconds(lambda X: k(X, backend=noisy), draw) for k in (kernel, KERNEL))
        work = f"`bit_flips`, {n_rows} rows x {n_qubits} noisy qubits"
        yield Line(work, ours, "The plain kernel", plain, n_qubits + 1)
