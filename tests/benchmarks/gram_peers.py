"""Exact Gram matrices in other simulators, each written the fastest way we found.

A peer is a function from a table to its states. All of them then get BLAS's Hermitian product.
"""

from itertools import combinations

import numpy as np
from scipy.linalg.blas import zherk


def hermitian_product(states):
    return zherk(1.0, states.T, trans=2)


def gram(states):
    upper = hermitian_product(np.asarray(states))
    upper = upper.real**2 + upper.imag**2
    return upper + np.triu(upper, 1).T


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

    def states(X):
        i, j = np.transpose(pairs)
        angles = -2 * np.tile(np.hstack([X, (np.pi - X[:, i]) * (np.pi - X[:, j])]), 2)
        out = np.empty((len(X), 2**n), dtype=complex)
        for k, row in enumerate(angles.tolist()):
            for index, angle in enumerate(row):
                circuit.set_parameter(index, angle)
            state.set_zero_state()
            circuit.update_quantum_state(state)
            out[k] = state.get_vector()
        return out

    return states


def qulacs_e3(start, steps=20):
    """Each bond's XX, YY and ZZ rotations are fused into one dense gate, which all steps share."""
    from qulacs import QuantumCircuit, QuantumState
    from qulacs.gate import DenseMatrix

    n = len(start)
    initial, state = QuantumState(n), QuantumState(n)
    vector = np.ones(1)
    for polar, azimuth in start:
        vector = np.kron([np.cos(polar / 2), np.exp(1j * azimuth) * np.sin(polar / 2)], vector)
    initial.load(vector)

    def states(X):
        turns = (2 * (n - 1) / 3 / steps * X)[..., None, None]
        bonds = np.cos(turns) * np.eye(4) - 1j * np.sin(turns) * np.eye(4)[[0, 2, 1, 3]]
        out = np.empty((len(X), 2**n), dtype=complex)
        for k, row in enumerate(bonds):
            step = QuantumCircuit(n)
            for j, matrix in enumerate(row):
                step.add_gate(DenseMatrix([j, j + 1], matrix))
            state.load(initial)
            for _ in range(steps):
                step.update_quantum_state(state)
            out[k] = state.get_vector()
        return out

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
