"""Turns any unitary matrix into gates, by the Shannon decomposition (Shende et al. 2006)."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cossin, schur

from qfs.circuits.circuit import Op, gate
from qfs.circuits.euler import euler_angles
from qfs.circuits.preparation import multiplexed, multiplexer_rotations


def synthesized(unitary: np.ndarray, qubits: Sequence[int]) -> list[Op]:
    """Equal up to a global phase, with about 3/4 * 4**n CX. The first qubit is most significant."""
    if len(qubits) == 1:
        column = unitary[:, 0] / np.sqrt(complex(np.linalg.det(unitary)))
        return [gate("u", qubits[0], *euler_angles(*column))]
    half = len(unitary) // 2
    after, angles, before = cossin(unitary, p=half, q=half, separate=True)
    return [
        *_either(before, qubits),
        *multiplexed("ry", qubits[1:], qubits[0], multiplexer_rotations(2 * angles)),
        *_either(after, qubits),
    ]


def _either(blocks: Sequence[np.ndarray], qubits: Sequence[int]) -> list[Op]:
    """On the other qubits, the first block where the first qubit is 0 and else the second."""
    triangle, basis = schur(blocks[0] @ blocks[1].conj().T, output="complex")
    phases = np.angle(np.diag(triangle))
    entry = np.exp(0.5j * phases)[:, None] * (basis.conj().T @ blocks[1])
    return [
        *synthesized(entry, qubits[1:]),
        *multiplexed("rz", qubits[1:], qubits[0], multiplexer_rotations(-phases)),
        *synthesized(basis, qubits[1:]),
    ]
