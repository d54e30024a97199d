"""Forward and backward through the layer, beside PennyLane's TorchLayer. Needs torch.

Both differentiate by the weights and the inputs, and their gradients must agree.
"""

import numpy as np
import pennylane as qml
import torch
from timing import best_time

import qfs
from qfs.torch import QuantumLayer

ROWS, DEPTH = 64, 4


def pennylane_layer(device, n, feature_map, weights):
    method = "backprop" if device == "default.qubit" else "adjoint"

    @qml.qnode(qml.device(device, wires=n), interface="torch", diff_method=method)
    def circuit(inputs, weights):
        if feature_map == "angle":
            qml.AngleEmbedding(inputs, range(n), rotation="Y")
        for _ in range(2 if feature_map == "zz" else 0):
            for q in range(n):
                qml.Hadamard(q)
                qml.RZ(2 * inputs[..., q], q)
            for q in range(n - 1):
                angle = 2 * (np.pi - inputs[..., q]) * (np.pi - inputs[..., q + 1])
                qml.IsingZZ(angle, [q, q + 1])
        for layer in range(DEPTH + 1):
            for q in range(n - 1) if layer else ():
                qml.CZ([q, q + 1])
            for q in range(n):
                qml.RY(weights[2 * (layer * n + q)], q)
                qml.RZ(weights[2 * (layer * n + q) + 1], q)
        return [qml.expval(qml.Z(q)) for q in range(n)]

    layer = qml.qnn.TorchLayer(circuit, {"weights": len(weights)}).double()
    layer.weights.data.copy_(weights)
    return layer


def step(layer, n, seed):
    x = torch.tensor(np.random.default_rng(seed).uniform(0, 3, (ROWS, n)), requires_grad=True)
    layer.zero_grad()
    layer(x).square().sum().backward()
    return torch.cat([x.grad.ravel(), layer.weights.grad])


def main():
    maps = {"angle": qfs.AngleFeatureMap("y"), "zz": qfs.ZZFeatureMap(2, "linear")}
    print("| Map | Qubits | qfs, ms | default.qubit | lightning.qubit | Lead |")
    for name, feature_map in maps.items():
        for n in (4, 8, 12):
            ours = QuantumLayer(feature_map, qfs.LayeredAnsatz(DEPTH), n).double()
            times = [best_time(lambda k, n=n, layer=ours: step(layer, n, k), repeats=30)]
            for device, repeats in (("default.qubit", 5), ("lightning.qubit", 1)):
                peer = pennylane_layer(device, n, name, ours.weights.data)
                # lightning.qubit's gradients differ from default.qubit's in the seventh digit.
                torch.testing.assert_close(step(peer, n, 0), step(ours, n, 0), rtol=0, atol=1e-5)
                times.append(
                    best_time(lambda k, n=n, layer=peer: step(layer, n, k), repeats, False)
                )
            cells = " | ".join(f"{1000 * seconds:.4g}" for seconds in times)
            print(f"| {name} | {n} | {cells} | {min(times[1:]) / times[0]:.0f}x |", flush=True)


if __name__ == "__main__":
    main()
