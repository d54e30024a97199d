"""Noisy kernels of the linear ZZ map (2 repetitions) on 100 qubits of fake_fez, beside Aer.

    python tests/benchmarks/wide_noise.py [matrix] [widths] [spread] [bit_flips]

Rows lie near pi, where the ideal entries are far from 0. Needs the `qiskit` extra.
"""

import resource
import sys
import time

import numpy as np
from timing import best_time
from wide_circuits import FEATURE_MAP, KERNEL, rows

import qfs

FEZ = {"noise": "qiskit:fake_fez"}
SHOTS, ROWS = 1000, 100


def timed(kernel, X, backend=FEZ):
    started = time.perf_counter()
    result = kernel.evaluate(X, backend=backend)
    return time.perf_counter() - started, result


def aer_shot_time(X, error, shots=50):
    """With less to do than qfs: gates as written, and depolarizing noise on CX alone."""
    from qiskit import transpile
    from qiskit.circuit.library import zz_feature_map
    from qiskit_aer import AerSimulator
    from qiskit_aer.noise import NoiseModel, depolarizing_error

    half = zz_feature_map(X.shape[1], entanglement="linear")
    half = transpile(half, basis_gates=["h", "p", "cx"], optimization_level=1)
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(error, 2), "cx")
    simulator = AerSimulator(method="matrix_product_state", noise_model=model, seed_simulator=0)
    pairs = [
        half.assign_parameters(X[0]).compose(half.assign_parameters(y).inverse()) for y in X[1:]
    ]
    for circuit in pairs:
        circuit.measure_all()
    seconds = []
    for count in (shots, 2 * shots):  # the difference leaves out what a call costs once
        started = time.perf_counter()
        result = simulator.run(pairs, shots=count).result()
        seconds.append(time.perf_counter() - started)
    ones = [bits.count("1") for c in result.get_counts() for bits in c for _ in range(c[bits])]
    kernel = qfs.FidelityKernel(FEATURE_MAP, bit_flips=round(np.mean(ones)))
    ours = kernel(X[:1], X[1:], backend={"noise": {"depolarizing_2q": error}}).mean()
    theirs = np.mean(np.array(ones) <= kernel.bit_flips)
    print(f"At most {kernel.bit_flips} ones under Aer's noise: Aer {theirs:.2f}, qfs {ours:.2f}")
    assert abs(ours - theirs) < 2 / len(ones) ** 0.5
    return (seconds[1] - seconds[0]) / shots / len(pairs)


def matrix():
    X = rows(0, ROWS, 100)
    KERNEL(X[:2, :10], backend=FEZ)  # loads the device
    first, result = timed(KERNEL, X)
    again = best_time(lambda seed: KERNEL(rows(seed, ROWS, 100), backend=FEZ), 2, warm=False)
    bound, above = result.info["truncation_error"], np.triu_indices(ROWS, 1)
    print(
        f"{ROWS} x {ROWS} on 100 qubits: {first:.2f} s with compiling, then {again:.2f} s. Mean "
        f"entry {result.values[above].mean():.4f} (ideal {KERNEL(X)[above].mean():.2f}), "
        f"bound {bound:.1e}"
    )
    projected = qfs.ProjectedKernel(FEATURE_MAP)
    projected(X[:2, :10], backend=FEZ)
    seconds, _ = timed(projected, rows(0, 1000, 100))
    print(f"Projected kernel of 1,000 rows: {seconds:.2f} s, {seconds / first:.2f} of the matrix")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GiB")
    shot = aer_shot_time(X[:4], 4 / 3 * qfs.Device.of(FEZ["noise"]).median_errors["two_qubit"])
    total = shot * SHOTS * len(above[0])
    print(f"Aer: {shot * 1e3:.1f} ms a shot, so {total / 3600:.1f} h: {total / first:,.0f}x")


def widths():
    """A mapping, since no chip has a line of 400 qubits."""
    noise = {"depolarizing_2q": 0.004, "amplitude_damping": 0.0005, "readout": [0.01, 0.02]}
    for n in (50, 100, 200, 400):
        seconds, _ = timed(KERNEL, rows(0, ROWS, n), {"noise": noise})
        print(f"{n} qubits: {seconds:.2f} s", flush=True)


def spread():
    """Angles over the whole circle need the largest bonds."""
    X = np.random.default_rng(0).uniform(0, 2 * np.pi, (ROWS, 100))
    seconds, result = timed(KERNEL, X)
    print(f"Random angles: {seconds:.2f} s, bound {result.info['truncation_error']:.1e}")


def bit_flips():
    kernel = qfs.FidelityKernel(FEATURE_MAP, bit_flips=8)
    seconds, result = timed(kernel, rows(0, 30, 100), FEZ | {"shots": SHOTS})
    print(f"Histograms of 30 rows: {seconds:.1f} s, bound {result.info['truncation_error']:.1e}")


if __name__ == "__main__":
    parts = {"matrix": matrix, "widths": widths, "spread": spread, "bit_flips": bit_flips}
    for name in sys.argv[1:] or parts:
        parts[name]()
