"""qfs's usual map and ansatz, written for PennyLane."""

import numpy as np
import pennylane as qml


def linear_zz(X):
    n = X.shape[-1]
    for _ in range(2):
        for q in range(n):
            qml.Hadamard(q)
            qml.RZ(2 * X[..., q], q)
        for q in range(n - 1):
            qml.IsingZZ(2 * (np.pi - X[..., q]) * (np.pi - X[..., q + 1]), [q, q + 1])


def layered(weights, n):
    for layer in range(len(weights) // (2 * n)):
        for q in range(n - 1) if layer else ():
            qml.CZ([q, q + 1])
        for q in range(n):
            qml.RY(weights[2 * (layer * n + q)], q)
            qml.RZ(weights[2 * (layer * n + q) + 1], q)
