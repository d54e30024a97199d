"""Seeded random circuits over the whole gate set, for comparing simulators."""

import numpy as np

from qfs.circuits import ALL_GATES, GATES, Circuit, features, gate


def random_circuit(seed, n_qubits=3, n_gates=20, n_features=3, names=tuple(GATES)):
    rng = np.random.default_rng(seed)
    x = features(n_features)
    usable = [name for name in names if ALL_GATES[name].n_qubits <= n_qubits]

    def angle():
        a, b = (x[i] for i in rng.integers(n_features, size=2))
        return [rng.uniform(-4, 4), a, 2 * a - b, a * b + 0.3][rng.integers(4)]

    ops = [
        gate(
            str(name),
            rng.permutation(n_qubits)[: ALL_GATES[name].n_qubits],
            *[angle() for _ in range(ALL_GATES[name].n_angles)],
        )
        for name in rng.choice(usable, n_gates)
    ]
    return Circuit(n_qubits, ops, n_features)
