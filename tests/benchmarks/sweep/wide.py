"""Ideal kernels on 100 qubits, beside the matrix product states of quimb and Aer."""

from itertools import combinations

import numpy as np
import quimb.tensor as qtn
from qiskit import transpile
from qiskit.circuit.library import zz_feature_map
from qiskit_aer import AerSimulator

import qfs
from tests.benchmarks.sweep import Line
from tests.benchmarks.sweep._inputs import KERNEL, RNG, angles
from tests.benchmarks.sweep._timing import once, seconds
from tests.native.local_circuits import Metcalf, band

QUBITS, SPREAD, GAMMA = 100, 0.05, 0.1
CUTOFFS = 1e-15, 1e-14  # for the two ways: about the loosest that keep entries within 1e-8
ONE, FLIP = np.eye(2), np.eye(2)[::-1]


def aer_entries(X):
    """One circuit for each pair, all bound in one call."""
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


def quimb_overlaps(states):
    return [abs(qtn.expec_TN_1D(a.H, b)) ** 2 for a, b in combinations(states, 2)]


def quimb_entries(X):
    """Only the overlaps are timed: on a large matrix the states cost next to nothing."""

    def state(row):
        circuit = qtn.CircuitMPS(len(row), cutoff=1e-24)
        for _ in range(2):
            for q, x in enumerate(row):
                circuit.h(q)
                circuit.rz(2 * x, q)
            for q in range(len(row) - 1):
                circuit.rzz(2 * (np.pi - row[q]) * (np.pi - row[q + 1]), q, q + 1)
        return circuit.psi

    states = [state(row) for row in X]
    return lambda: quimb_overlaps(states)


def time_linear_zz():
    X, n_rows = angles(8, QUBITS, SPREAD), 1000
    expected, peers = KERNEL(X)[np.triu_indices(len(X), 1)], {}
    ours = seconds(KERNEL, lambda: [angles(n_rows, QUBITS, SPREAD)])
    for name, peer in [("Aer", aer_entries), ("quimb", quimb_entries)]:
        entries = peer(X)
        assert abs(entries() - expected).max() < 1e-6, f"{name} differs"
        peers[f"{name}, scaled from 28 pairs"] = seconds(entries) / 28 * n_rows * (n_rows - 1) / 2
    yield Line.beside_fastest("Linear ZZ, 1,000 rows x 100 qubits", ours, peers, 0.002)


def gate_by_gate(x, reach):
    circuit = qtn.CircuitMPS(len(x), cutoff=CUTOFFS[0])
    for q in range(len(x)):
        circuit.h(q)
    for _ in range(2):
        for q in range(len(x)):
            circuit.rz(2 * GAMMA * x[q], q)
        for q, r in band(len(x), reach):
            circuit.rxx(np.pi * GAMMA**2 * (1 - x[q]) * (1 - x[r]), q, r)
    return circuit.psi


def by_operators(x, reach):
    """A qubit's RXX gates as one operator of bond dimension 2, which needs no swaps."""
    n, info, signs = len(x), {}, np.array([1, -1])[:, None, None]
    state = qtn.MPS_product_state([np.full(2, np.sqrt(0.5), dtype=complex)] * n)
    for _ in range(2):
        for q in range(n):
            state.gate_(np.diag(np.exp([-1j * GAMMA * x[q], 1j * GAMMA * x[q]])), q, contract=True)
        for q in range(n - 1):
            sites = range(q, min(n, q + reach + 1))
            halves = np.pi * GAMMA**2 * (1 - x[q]) * (1 - x[sites[1:]]) / 2
            *inner, last = (np.cos(t) * ONE - 1j * np.sin(t) * signs * FLIP for t in halves)
            arrays = [
                (ONE + signs * FLIP) / 2 + 0j,
                *(ONE[..., None, None] * u for u in inner),
                last,
            ]
            operator = qtn.MatrixProductOperator(arrays, sites=sites, L=n)
            state.gate_with_submpo_(operator, cutoff=CUTOFFS[1], cutoff_mode="rsum2", info=info)
    return state


def metcalf_lines(reach, sample=6):
    """quimb's time is that of a few rows and their pairs, scaled up."""

    def rows(count):
        return RNG.uniform(0, 2, (count, QUBITS))

    kernel, X, costs = qfs.FidelityKernel(Metcalf(reach=reach, gamma=GAMMA)), rows(sample), {}
    expected = kernel(X)[np.triu_indices(sample, 1)]
    for name, way in [("CircuitMPS", gate_by_gate), ("operators", by_operators)]:
        way(X[0, :8], reach)
        preparing, states = zip(*(once(way, row, reach) for row in X), strict=True)
        quimb_overlaps(states)  # its search for orders of contraction is not counted
        comparing, entries = once(quimb_overlaps, states)
        error = abs(expected - entries).max()
        assert error < 1e-8, f"quimb's {name} differs by {error}"
        name = f"quimb's {name}, scaled from {sample} rows, within {error:.0e}"
        costs[name] = np.array([np.mean(preparing), comparing / len(entries)])
    for n_rows in 20, 80:
        ours, counts = once(kernel, rows(n_rows))[0], [n_rows, n_rows * (n_rows - 1) / 2]
        work = f"Metcalf's map, reach {reach}, {n_rows} rows x 100 qubits"
        for name, cost in costs.items():
            yield Line(work, ours, name, cost @ counts, 0.2)


def time_reach_2():
    yield from metcalf_lines(2)


def time_reach_4():
    yield from metcalf_lines(4)


def time_reach_6():
    yield from metcalf_lines(6)
