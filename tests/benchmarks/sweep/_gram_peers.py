# /// script
# requires-python = ">=3.11,<3.13"
# dependencies = ["cotengra", "jax", "mindquantum", "qsimcirq", "tensorcircuit-ng"]
# ///
"""Times exact Gram matrices in another simulator, written the fastest way we found with its gates.

``_gram_peers.py PEER`` reads its jobs from standard input as JSON. A peer is a function from a
table to its states, and all of them then get BLAS's Hermitian product. MindQuantum pins a version
of rich that qfs cannot use, so ``uv run`` gives the peers above an environment of their own.
"""

import json
import multiprocessing
import os
import sys
import time
from functools import cache, partial
from itertools import combinations, cycle
from unittest.mock import patch

import numpy as np
from scipy.linalg import get_blas_funcs

CHECKED_ROWS = 12
SECONDS_OF_TRIES = 1.0
# A peer that takes a row at a time gains more from a process for each core than from its threads.
MOST_QUBITS_FOR_PROCESSES = 16


def gram(states):
    upper = get_blas_funcs("herk", [states])(1.0, states.T, trans=2)
    upper = upper.real**2 + upper.imag**2
    return upper + np.triu(upper, 1).T


def zz_angles(X):
    """Of one repetition: each qubit's RZ, and then each pair's RZZ."""
    i, j = np.triu_indices(X.shape[1], 1)
    return 2 * np.hstack([X, (np.pi - X[:, i]) * (np.pi - X[:, j])])


def row_by_row(state_of, table, n, dtype=complex):
    out = np.empty((len(table), 2**n), dtype=dtype)
    for k, row in enumerate(table):
        out[k] = state_of(row)
    return out


def tensorcircuit_zz(n):
    """``rzm`` is a diagonal gate, which takes up to half the time of ``rzz``."""
    import tensorcircuit as tc

    backend = tc.set_backend("jax")
    tc.set_dtype("complex128")

    def state(angles):
        circuit = tc.Circuit(n)
        for _ in range(2):
            for q in range(n):
                circuit.h(q)
                circuit.rz(q, theta=angles[q])
            for k, pair in enumerate(combinations(range(n), 2), start=n):
                circuit.rzm(*pair, theta=angles[k])
        return circuit.state()

    compiled = backend.jit(backend.vmap(state))
    return lambda X: np.asarray(compiled(zz_angles(X)))


def mindquantum_zz(n):
    from mindquantum import RZ, Circuit, H, Rzz, Simulator

    layer = Circuit([gate.on(q) for q in range(n) for gate in (H, RZ(f"a{q}"))])
    for k, pair in enumerate(combinations(range(n), 2), start=n):
        layer += Rzz(f"a{k}").on(list(pair))
    circuit, simulator = layer + layer, Simulator("mqvector", n)

    def state(angles):
        simulator.reset()
        simulator.apply_circuit(circuit, angles)
        return simulator.get_qs()

    return lambda X: row_by_row(state, zz_angles(X), n)


def qsim_zz(n):
    """It has only single precision. Fusing three qubits was the fastest, of two to six."""
    import cirq
    import qsimcirq

    threads = int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count())
    options = qsimcirq.QSimOptions(3, cpu_threads=threads, denormals_are_zeros=True)
    simulator, qubits = qsimcirq.QSimSimulator(options), cirq.LineQubit.range(n)
    hadamards, pairs = cirq.H.on_each(qubits), list(combinations(qubits, 2))

    def state(turns):  # binding a circuit's symbols takes longer than building it anew
        singles = [cirq.ZPowGate(exponent=t).on(q) for q, t in zip(qubits, turns, strict=False)]
        doubles = [cirq.ZZPowGate(exponent=t).on(*p) for p, t in zip(pairs, turns[n:], strict=True)]
        return simulator.simulate(cirq.Circuit(hadamards, singles, doubles) * 2).final_state_vector

    return lambda X: row_by_row(state, (zz_angles(X) / np.pi).tolist(), n, np.complex64)


def qulacs_zz(n):
    from qulacs import ParametricQuantumCircuit, QuantumState

    pairs = list(combinations(range(n), 2))
    circuit, state = ParametricQuantumCircuit(n), QuantumState(n)
    for _ in range(2):
        for q in range(n):
            circuit.add_H_gate(q)
            circuit.add_parametric_RZ_gate(q, 0)
        for pair in pairs:
            circuit.add_parametric_multi_Pauli_rotation_gate(list(pair), [3, 3], 0)

    def state_of(angles):
        for index, angle in enumerate(angles):
            circuit.set_parameter(index, angle)
        state.set_zero_state()
        circuit.update_quantum_state(state)
        return state.get_vector()

    return lambda X: row_by_row(state_of, np.tile(-zz_angles(X), 2).tolist(), n)


def e3_start(n):
    return np.random.default_rng(n).uniform(0, np.pi, (n, 2))


def qulacs_e3(n, steps=20):
    """Each bond's XX, YY and ZZ rotations are fused into one dense gate, which all steps share."""
    from qulacs import QuantumCircuit, QuantumState
    from qulacs.gate import DenseMatrix

    initial, state = QuantumState(n), QuantumState(n)
    vector = np.ones(1)
    for polar, azimuth in e3_start(n):
        vector = np.kron([np.cos(polar / 2), np.exp(1j * azimuth) * np.sin(polar / 2)], vector)
    initial.load(vector)

    def state_of(bonds):
        step = QuantumCircuit(n)
        for j, matrix in enumerate(bonds):
            step.add_gate(DenseMatrix([j, j + 1], matrix))
        state.load(initial)
        for _ in range(steps):
            step.update_quantum_state(state)
        return state.get_vector()

    def states(X):
        turns = (2 * (n - 1) / 3 / steps * X)[..., None, None]
        bonds = np.cos(turns) * np.eye(4) - 1j * np.sin(turns) * np.eye(4)[[0, 2, 1, 3]]
        return row_by_row(state_of, bonds, n)

    return states


def pennylane_zz(n):
    import pennylane as qml

    @qml.qnode(qml.device("default.qubit", wires=n))
    def states(X):
        for _ in range(2):
            for q in range(n):
                qml.Hadamard(q)
                qml.RZ(2 * X[..., q], q)
            for i, j in combinations(range(n), 2):
                qml.IsingZZ(2 * (np.pi - X[..., i]) * (np.pi - X[..., j]), [i, j])
        return qml.state()

    return states


def jax_zz(n):
    import jax

    jax.config.update("jax_enable_x64", True)
    compiled = jax.jit(pennylane_zz(n))
    return lambda X: np.asarray(compiled(X))


def qiskit_ml_zz(n):
    """This one gives the matrix itself. Given the same rows again, it only takes their overlaps."""
    from qiskit.circuit.library import zz_feature_map
    from qiskit_machine_learning.kernels import FidelityStatevectorKernel

    return FidelityStatevectorKernel(
        feature_map=zz_feature_map(n), enforce_psd=False, auto_clear_cache=False
    ).evaluate


ROW_BY_ROW = mindquantum_zz, qsim_zz, qulacs_zz, qulacs_e3


@cache
def built(peer, n):
    return peer(n)


def states_of(peer, n, X):
    return built(peer, n)(X)


@cache
def processes():
    """Each has one thread."""
    with patch.dict(os.environ, OMP_NUM_THREADS="1"):
        return multiprocessing.get_context("spawn").Pool()


def best_time(run, arguments, budget=0.0):
    """The arguments come round again while the budget lasts, as qfs too gets its best of many."""
    times = []
    for argument in cycle(arguments):
        if len(times) >= len(arguments) and sum(times) >= budget:
            break
        started = time.perf_counter()
        run(argument)
        times.append(time.perf_counter() - started)
    return min(times)


def timed_states(peer, n_rows, n, samples):
    """The seconds for all rows, scaled up from the samples, and a corner of the first's matrix."""
    states = partial(states_of, peer, n)

    def on_processes(X):
        return np.concatenate(processes().map(states, np.array_split(X, os.cpu_count())))

    run = on_processes if peer in ROW_BY_ROW and n <= MOST_QUBITS_FOR_PROCESSES else states
    first = np.asarray(run(samples[0]))
    preparing = best_time(run, samples[1:], SECONDS_OF_TRIES) * n_rows / len(first)
    stretch = np.resize(first[:, : 2**20], (n_rows, min(2**n, 2**20)))
    multiplying = best_time(gram, [stretch] * 3, SECONDS_OF_TRIES) * 2**n / stretch.shape[1]
    return preparing + multiplying, gram(first[:CHECKED_ROWS].astype(complex))


def timed_matrix(peer, n_rows, n, samples):
    evaluate, scale = peer(n), n_rows / len(samples[0])
    corner = evaluate(samples[0])[:CHECKED_ROWS, :CHECKED_ROWS]
    overlaps, both = best_time(evaluate, [samples[0]] * 3), best_time(evaluate, samples[1:])
    return (both - overlaps) * scale + overlaps * scale**2, corner


if __name__ == "__main__":
    chosen = globals()[sys.argv[1]]
    timed = timed_matrix if chosen is qiskit_ml_zz else timed_states
    answers = [timed(chosen, *size, np.array(samples)) for *size, samples in json.load(sys.stdin)]
    print(json.dumps([(seconds, corner.tolist()) for seconds, corner in answers]))
