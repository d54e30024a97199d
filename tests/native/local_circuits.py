"""Seeded shallow circuits whose gates join nearby qubits, with rows whose overlaps are large."""

import numpy as np

import qfs
from qfs.circuits import GATES, Circuit, features, gate


def local_circuit(seed, n_qubits, layers=2, reach=3):
    """Each layer covers the line once with random gates out of the whole gate set."""
    rng = np.random.default_rng(seed)
    x = features(n_qubits)
    single = [name for name, known in GATES.items() if known.n_qubits == 1]
    joint = [name for name, known in GATES.items() if 1 < known.n_qubits <= min(reach, n_qubits)]

    def random_gate(names, window):
        name = str(rng.choice(names))
        angles = [x[rng.choice(window)] + rng.uniform(-3, 3) for _ in range(GATES[name].n_angles)]
        return gate(name, rng.permutation(window)[: GATES[name].n_qubits], *angles)

    ops = []
    for layer in range(layers):
        for q in range(n_qubits):
            ops += [gate("ry", q, x[q] * rng.uniform(0.5, 1)), random_gate(single, [q])]
        for start in range(layer % reach, n_qubits - reach + 1, reach):
            ops.append(random_gate(joint, np.arange(start, start + reach)))
    return Circuit(n_qubits, ops, n_qubits)


def near_pi(seed, n_rows, n_columns, spread=0.2):
    return np.pi + spread * np.random.default_rng(seed).normal(size=(n_rows, n_columns))


class Metcalf(qfs.FeatureMap):
    """The map of Metcalf et al. 2024, for columns from 0 to 2."""

    reach: int = 2
    gamma: float = 0.1

    def circuit(self, n_features):
        x, qubits = features(n_features), range(n_features)
        layer = [gate("rz", q, 2 * self.gamma * x[q]) for q in qubits] + [
            gate("rxx", (q, r), np.pi * self.gamma**2 * (1 - x[q]) * (1 - x[r]))
            for q, r in band(n_features, self.reach)
        ]
        return Circuit(n_features, [gate("h", q) for q in qubits] + 2 * layer)


def band(n_qubits, reach):
    return [(q, r) for q in range(n_qubits) for r in range(q + 1, min(n_qubits, q + reach + 1))]


def up_to_two(seed, n_rows, n_columns):
    return np.random.default_rng(seed).uniform(0, 2, (n_rows, n_columns))
