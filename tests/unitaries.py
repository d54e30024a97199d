"""Compares circuits with matrices and states from elsewhere, up to a global phase."""

import numpy as np

from qfs.circuits import Circuit, gate
from qfs.native.reference import reference_states


def unitary(circuit, row=()):
    """The matrix of a neutral circuit, with qubit 0 the most significant bit."""
    n = circuit.n_qubits
    # Applied to one half of n Bell pairs, a circuit leaves its matrix in the amplitudes.
    pairs = [op for q in range(n) for op in (gate("h", q), gate("cx", (q, n + q)))]
    doubled = Circuit(2 * n, [*pairs, *circuit.bound(row).ops])
    return reference_states(doubled, np.empty((1, 0))).reshape(2**n, 2**n) * 2 ** (n / 2)


def map_unitary(feature_map, row):
    circuit, table = feature_map.encode(np.array([row], dtype=float))
    return unitary(circuit, table[0])


def map_state(feature_map, row):
    return reference_states(*feature_map.encode(np.array([row], dtype=float)))[0]


def assert_equal_up_to_phase(found, expected):
    overlap = np.vdot(found, expected)
    assert abs(overlap) > 0.5
    np.testing.assert_allclose(found * overlap / abs(overlap), expected, atol=1e-10)
