"""Variational models, trained kernels and the layer for PyTorch. The gradients must agree."""

import numpy as np
import pennylane as qml

import qfs
from qfs.circuits import Batch, States
from tests.benchmarks.sweep import Line
from tests.benchmarks.sweep._inputs import LINEAR_ZZ, RNG, angles, labeled
from tests.benchmarks.sweep._pennylane import layered, linear_zz
from tests.benchmarks.sweep._timing import once, seconds


def time_gradient():
    """JAX is PennyLane's fastest way. It gets the encoded states, and is compiled already."""
    import jax

    jax.config.update("jax_enable_x64", True)
    for n_rows, n, depth in (50, 4, 1), (500, 8, 2):
        X, y = angles(n_rows, n, 2.0), np.resize([-1, 1], n_rows)
        states = qfs.Executor().run([Batch(*LINEAR_ZZ.encode(X), States())])[0].values
        settings = {"observable": "parity", "loss": "squared_error", "bandwidth": None}
        model = qfs.VQC(LINEAR_ZZ, qfs.LayeredAnsatz(depth), **settings)
        objective = model.workload(X, y).training.objective

        @qml.qnode(qml.device("default.qubit", wires=n), diff_method="backprop")
        def parity(weights):
            qml.StatePrep(states, range(n))
            layered(weights, n)
            return qml.expval(qml.prod(*[qml.Z(q) for q in range(n)]))

        compiled = jax.jit(jax.value_and_grad(lambda weights: ((parity(weights) - y) ** 2).mean()))

        def ours(weights):
            return objective.gradient(np.append(weights, 0.0), 0)[1][:-1]

        def theirs(weights):
            return np.asarray(compiled(weights)[1])

        def draw():
            return [RNG.uniform(-np.pi, np.pi, 2 * n * (depth + 1))]

        np.testing.assert_allclose(theirs(*(point := draw())), ours(*point), atol=1e-10)
        work = f"`VQC`'s loss and gradient, {n_rows} rows x {n} qubits, depth {depth}"
        yield Line(work, seconds(ours, draw), "PennyLane with JAX", seconds(theirs, draw), 0.2)


def time_fit():
    from qiskit.circuit.library import efficient_su2, zz_feature_map
    from qiskit_machine_learning.algorithms import VQC
    from qiskit_machine_learning.optimizers import SPSA

    def draw():
        return (X := angles(20, 4)), (X[:, 0] > np.median(X[:, 0])).astype(int)

    settings = {"observable": "parity", "loss": "cross_entropy", "bandwidth": None}
    ours = qfs.VQC(LINEAR_ZZ, optimizer="spsa", max_iter=10, **settings)
    theirs = VQC(
        feature_map=zz_feature_map(4, reps=2, entanglement="linear"),
        ansatz=efficient_su2(4, reps=2, entanglement="linear"),
        optimizer=SPSA(10, learning_rate=0.1, perturbation=0.1),  # stated, to skip its calibration
    )
    work, own = "A fit of `VQC`, 20 rows, 10 steps of SPSA", seconds(ours.fit, draw)
    yield Line(work, own, "Qiskit Machine Learning", once(theirs.fit, *draw())[0], 0.1)


def time_kernel_training():
    """A step takes a Gram matrix of up to 200 rows, and its gradient."""
    kernel, steps = qfs.FidelityKernel(qfs.CovariantFeatureMap(shared=False)), 30
    model = qfs.QSVC(kernel, bandwidth=1.0, train_kernel={"max_iter": steps})
    for n_rows, n in (40, 4), (200, 10):
        model.fit(*labeled(10, 2 * n))
        ours = seconds(model.fit, lambda: labeled(n_rows, 2 * n))
        floor = steps * seconds(kernel, lambda: labeled(n_rows, 2 * n)[:1])
        work = f"Training a kernel, {n_rows} rows x {n} qubits, {steps} steps"
        yield Line(work, ours, f"{steps} Gram matrices", floor, 5)


def time_torch_layer():
    """Forward and backward, by the weights and by the inputs."""
    import torch

    from qfs.torch import QuantumLayer

    def step(layer, X):
        x = torch.tensor(X, requires_grad=True)
        layer.zero_grad()
        layer(x).square().sum().backward()
        return torch.cat([x.grad.ravel(), layer.weights.grad])

    for n, lead in (4, 20), (8, 40), (12, 20):
        ours, X, peers = QuantumLayer(LINEAR_ZZ, qfs.LayeredAnsatz(4), n).double(), angles(2, n), {}

        def circuit(inputs, weights):
            linear_zz(inputs)
            layered(weights, n)
            return [qml.expval(qml.Z(q)) for q in range(n)]

        for name, method in ("default", "backprop"), ("lightning", "adjoint"):
            device = qml.device(f"{name}.qubit", wires=n)
            node = qml.QNode(circuit, device, interface="torch", diff_method=method)
            peer = qml.qnn.TorchLayer(node, {"weights": len(ours.weights)}).double()
            peer.weights.data.copy_(ours.weights.data)
            torch.testing.assert_close(step(peer, X), step(ours, X), rtol=0, atol=1e-5)
            peers[f"`TorchLayer` on `{name}.qubit`"] = seconds(step, lambda: [peer, angles(64, n)])
        own = seconds(step, lambda: [ours, angles(64, n)])
        work = f"`QuantumLayer`, 64 rows x {n} qubits, depth 4"
        yield Line.beside_fastest(work, own, peers, 1 / lead)
