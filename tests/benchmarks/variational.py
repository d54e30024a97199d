"""Loss and gradient beside PennyLane's, and a whole fit beside Qiskit Machine Learning's.

Needs the `benchmarks` extra. Name `gradient` or `fit` to run just one. JAX compiles for a minute.
"""

import sys
from functools import partial

import numpy as np
from sklearn.datasets import load_iris
from timing import best_time

import qfs
from qfs.circuits import Batch, States

ROWS, QUBITS, DEPTH = 500, 8, 4
LIGHTNING_ROWS = 50
FIT_STEPS = 30


def pennylane_circuit(start, weights):
    import pennylane as qml

    start()
    for layer in range(DEPTH + 1):
        for q in range(QUBITS - 1) if layer else ():
            qml.CZ([q, q + 1])
        for q in range(QUBITS):
            qml.RY(weights[2 * (layer * QUBITS + q)], q)
            qml.RZ(weights[2 * (layer * QUBITS + q) + 1], q)
    return qml.expval(qml.prod(*[qml.Z(q) for q in range(QUBITS)]))


def pennylane_zz(X):
    import pennylane as qml

    for _ in range(2):
        for q in range(QUBITS):
            qml.Hadamard(q)
            qml.RZ(2 * X[:, q], q)
        for q in range(QUBITS - 1):
            qml.IsingZZ(2 * (np.pi - X[:, q]) * (np.pi - X[:, q + 1]), [q, q + 1])


def gradients():
    import jax
    import pennylane as qml

    jax.config.update("jax_enable_x64", True)
    rng = np.random.default_rng(0)
    X, y = rng.uniform(0, 2 * np.pi, (ROWS, QUBITS)), np.resize([-1, 1], ROWS)
    points = rng.uniform(-np.pi, np.pi, (41, 2 * QUBITS * (DEPTH + 1)))
    feature_map = qfs.ZZFeatureMap(reps=2, entanglement="linear")
    states = qfs.Executor().run([Batch(*feature_map.encode(X), States())])[0].values
    model = qfs.VQC(
        feature_map,
        qfs.LayeredAnsatz(DEPTH),
        observable="parity",
        loss="squared_error",
        bandwidth=None,
    )

    def native(rows):
        objective = model.workload(X[:rows], y[:rows]).training.objective
        return lambda k: objective.gradient(np.append(points[k], 0.0), 0)[1][:-1]

    def loss(device, method, start, rows=ROWS):
        node = qml.QNode(pennylane_circuit, qml.device(device, wires=QUBITS), diff_method=method)
        return lambda weights: qml.math.mean((node(start, weights) - y[:rows]) ** 2)

    def with_autograd(function):
        return lambda k: qml.grad(function)(qml.numpy.array(points[k], requires_grad=True))

    def with_jax(function):
        compiled = jax.jit(jax.value_and_grad(function))
        return lambda k: np.asarray(compiled(points[k])[1])

    def prepared():
        qml.StatePrep(states, range(QUBITS))

    encoded, few = partial(pennylane_zz, X), partial(pennylane_zz, X[:LIGHTNING_ROWS])
    peers = {
        "backpropagation": (with_autograd(loss("default.qubit", "backprop", encoded)), ROWS),
        f"lightning.qubit adjoint (from {LIGHTNING_ROWS} rows)": (
            with_autograd(loss("lightning.qubit", "adjoint", few, LIGHTNING_ROWS)),
            LIGHTNING_ROWS,
        ),
        "warm jax.jit, given the encoded states": (
            with_jax(loss("default.qubit", "backprop", prepared)),
            ROWS,
        ),
    }
    ours = best_time(native(ROWS), repeats=40)
    print(f"Loss and gradient: {ROWS} rows, {QUBITS} qubits, depth {DEPTH}")
    print(f"{'native':<44}{1000 * ours:9.1f} ms", flush=True)
    for name, (gradient, rows) in peers.items():
        np.testing.assert_allclose(gradient(0), native(rows)(0), atol=1e-10)
        seconds = best_time(gradient, warm=False) * ROWS / rows
        print(f"{name:<44}{1000 * seconds:9.1f} ms {seconds / ours:7.0f}x", flush=True)


def fits():
    from qiskit.circuit.library import efficient_su2, zz_feature_map
    from qiskit_machine_learning.algorithms import VQC
    from qiskit_machine_learning.optimizers import SPSA

    X, y = load_iris(return_X_y=True)
    X, y = X[50:], y[50:] - 1
    X = np.pi + 0.25 * (X - X.mean(axis=0)) / X.std(axis=0)
    ours = qfs.VQC(
        qfs.ZZFeatureMap(reps=2, entanglement="linear"),
        observable="parity",
        loss="cross_entropy",
        optimizer="spsa",
        max_iter=FIT_STEPS,
        bandwidth=None,
    )
    theirs = VQC(
        feature_map=zz_feature_map(4, reps=2, entanglement="linear"),
        ansatz=efficient_su2(4, reps=2, entanglement="linear"),
        optimizer=SPSA(maxiter=FIT_STEPS),
    )
    seconds = best_time(lambda k: ours.set_params(random_state=k).fit(X, y), repeats=5)
    peer = best_time(lambda k: theirs.fit(X, y), repeats=1, warm=False)
    print(f"A fit: {len(X)} rows, 4 qubits, depth 2, {FIT_STEPS} steps of SPSA")
    print(f"{'native':<44}{1000 * seconds:9.1f} ms")
    print(f"{'Qiskit Machine Learning':<44}{1000 * peer:9.1f} ms {peer / seconds:7.0f}x")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["gradient", "fit"]:
        {"gradient": gradients, "fit": fits}[name]()
