"""Noise the textbook way, as Kraus operators on whole density matrices: the tests' yardstick."""

from functools import reduce
from itertools import product

import numpy as np

from qfs.circuits import GATES

PAULIS = np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])

NOISE = {
    "depolarizing_1q": 0.004,
    "depolarizing_2q": 0.03,
    "amplitude_damping": 0.01,
    "phase_damping": 0.02,
    "readout": [0.02, 0.05],
}


def tensor_products(matrices, n):
    return np.array([reduce(np.kron, each) for each in product(matrices, repeat=n)])


def mapping_channel(noise):
    """For a gate, the Kraus operators of the documented channel that follows it."""

    def after(op):
        n = len(op.qubits)
        mixed, decay, fade = (
            noise[key] for key in (f"depolarizing_{n}q", "amplitude_damping", "phase_damping")
        )
        chances = np.full(4**n, mixed / 4**n)
        chances[0] += 1 - mixed
        depolarizing = np.sqrt(chances)[:, None, None] * tensor_products(PAULIS, n)
        amplitude = np.sqrt([[[1, 0], [0, 1 - decay]], [[0, decay], [0, 0]]])
        phase = np.sqrt([[[1, 0], [0, 1 - fade]], [[0, 0], [0, fade]]])
        return [depolarizing, tensor_products(amplitude, n), tensor_products(phase, n)]

    return after


def read_distribution(circuit, row, after, readout):
    """The chance of every reading. ``readout`` has P(1 given 0), P(0 given 1) for each qubit."""
    n = circuit.n_qubits
    rho = np.zeros((2**n, 2**n), dtype=complex)
    rho[0, 0] = 1
    for op in circuit.bound(row).gates:
        order = [*op.qubits, *(q for q in range(n) if q not in op.qubits)]
        moves = np.arange(2**n).reshape([2] * n).transpose(np.argsort(order)).ravel()
        for operators in [[GATES[op.name].matrix(*op.angles)], *after(op)]:
            whole = np.kron(operators, np.eye(2 ** (n - len(op.qubits))))[:, moves][:, :, moves]
            rho = (whole @ rho @ whole.conj().transpose(0, 2, 1)).sum(axis=0)
    confusion = reduce(np.kron, [[[1 - e0, e1], [e0, 1 - e1]] for e0, e1 in readout])
    return confusion @ rho.diagonal().real
