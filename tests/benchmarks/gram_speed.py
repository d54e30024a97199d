"""The exact Gram matrix on `native` beside its peers, with compile time and peak memory.

    python tests/benchmarks/gram_speed.py [zz] [e3] [compile] [memory]

Every timed call is warm and gets new rows. A peer prepares a sample of the rows, which is scaled
up, and its answer is checked against ours. Needs the `benchmarks` extra.
"""

import os
import subprocess
import sys
import tempfile

import numpy as np
from gram_peers import (
    gram,
    hermitian_product,
    jax_zz,
    pennylane_zz,
    qiskit_ml_zz,
    qulacs_e3,
    qulacs_zz,
)
from timing import best_time

import qfs

# Rows, qubits, and the rows in a peer's sample and in Qiskit Machine Learning's.
ZZ_SIZES = [(1000, 8, 1000, 100), (1000, 12, 100, 30), (200, 16, 8, 6)]


def rows(seed, n_rows, n_columns):
    return np.pi + 0.2 * np.random.default_rng(seed).normal(size=(n_rows, n_columns))


def own_time(kernel, n_rows, n_columns):
    return best_time(lambda seed: kernel(rows(seed, n_rows, n_columns)), repeats=7)


def product_time(n_rows, n_qubits):
    states = rows(0, n_rows, 2 << n_qubits).view(complex)
    return best_time(lambda _: hermitian_product(states), repeats=7)


def states_time(states, kernel, n_rows, n_columns, sample):
    X = rows(0, sample, n_columns)
    np.testing.assert_allclose(gram(states(X)), kernel(X), rtol=0, atol=1e-10)
    seconds = best_time(lambda seed: states(rows(seed, sample, n_columns)), repeats=2, warm=False)
    return seconds * n_rows / sample


def qiskit_ml_time(kernel, n_rows, n, sample):
    evaluate, X = qiskit_ml_zz(n), rows(0, sample, n)
    np.testing.assert_allclose(evaluate(X), kernel(X), rtol=0, atol=1e-10)
    overlaps = best_time(lambda _: evaluate(X))
    both = best_time(lambda seed: evaluate(rows(seed, sample, n)), repeats=1, warm=False)
    return (both - overlaps) * n_rows / sample + overlaps * (n_rows / sample) ** 2


def zz():
    kernel = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=2, entanglement="full"))
    # These come first, before any peer has started threads of its own.
    own = [own_time(kernel, n_rows, n) for n_rows, n, _, _ in ZZ_SIZES]
    limits = [product_time(n_rows, n) for n_rows, n, _, _ in ZZ_SIZES]
    print("| Rows x qubits | qfs | zherk | Qulacs | PennyLane | with JAX | Qiskit ML ", end="")
    print("| Fastest peer / qfs | Qiskit ML / qfs | qfs / zherk |")
    for (n_rows, n, sample, small), ours, limit in zip(ZZ_SIZES, own, limits, strict=True):
        peers = [
            states_time(peer(n), kernel, n_rows, n, sample) + limit
            for peer in (qulacs_zz, pennylane_zz, jax_zz)
        ]
        peers.append(qiskit_ml_time(kernel, n_rows, n, small))
        times = " | ".join(f"{seconds:.3g} s" for seconds in [ours, limit, *peers])
        ratios = f"{min(peers) / ours:.1f} | {peers[-1] / ours:.0f} | {ours / limit:.2f}"
        print(f"| {n_rows} x {n} | {times} | {ratios} |", flush=True)


def e3():
    print("| E3, rows x qubits | qfs | Qulacs | Qulacs / qfs |")
    for n, sample in [(8, 1000), (12, 100)]:
        start = np.random.default_rng(n).uniform(0, np.pi, (n, 2))
        kernel = qfs.FidelityKernel(qfs.HamiltonianFeatureMap(initial_state=start.tolist()))
        ours = own_time(kernel, 1000, n - 1)
        peer = product_time(1000, n) + states_time(qulacs_e3(start), kernel, 1000, n - 1, sample)
        print(f"| 1000 x {n} | {ours:.3g} s | {peer:.3g} s | {peer / ours:.1f} |", flush=True)


def in_a_new_process(n_rows, n_qubits, **environment):
    """The seconds that its first Gram matrix takes, imports apart, and its peak memory in GiB."""
    code = f"""
import resource, time, numpy, qfs, qfs.native.backend
kernel, X = qfs.FidelityKernel(), numpy.random.rand({n_rows}, {n_qubits})
started = time.perf_counter()
kernel(X)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20)
"""
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | environment)
    return [float(word) for word in printed.split()]


def compile_time():
    with tempfile.TemporaryDirectory() as cache:
        cold, warm = (in_a_new_process(10, 8, NUMBA_CACHE_DIR=cache)[0] for _ in range(2))
    print(f"First call: {cold:.1f} s when it compiles, {warm:.2f} s in later processes")


def memory():
    seconds, peak = in_a_new_process(10_000, 12)
    print(f"10,000 rows x 12 qubits: {seconds:.0f} s, peak {peak:.2f} GiB", flush=True)


if __name__ == "__main__":
    # A child's peak memory counts its parent's, so that part runs while the parent is small.
    parts = {"memory": memory, "compile": compile_time, "e3": e3, "zz": zz}
    for name in sys.argv[1:] or parts:
        parts[name]()
