"""``QuantumFeatures`` beside the peers that can compute the same Pauli means.

Usage: python tests/benchmarks/features.py

The map is linear ZZ with two repetitions, and the observables are "pairs". qfs transforms 1,000
rows. A peer gets a few, whose features must agree, and its time is scaled to 1,000.
"""

import numpy as np
import pennylane as qml
from qiskit.circuit.library import zz_feature_map
from qiskit.quantum_info import SparsePauliOp
from qiskit_aer import AerSimulator
from timing import best_time

import qfs
from qfs.circuits.paulis import letters_of, pauli_strings

ROWS = 1000


def by_qfs(n_qubits, backend=None):
    linear = qfs.ZZFeatureMap(entanglement="linear")
    return qfs.QuantumFeatures(linear, "pairs", None, backend=backend).fit_transform


def by_aer(n_qubits):
    circuit = zz_feature_map(n_qubits, entanglement="linear")
    paulis = pauli_strings("pairs", n_qubits)
    for k, letters in enumerate(map(letters_of, paulis)):
        operator = SparsePauliOp("".join(letters.values())[::-1])
        circuit.save_expectation_value(operator, list(letters), label=f"f{k}")
    simulator = AerSimulator(method="matrix_product_state" if n_qubits > 12 else "statevector")

    def features(X):
        result = simulator.run([circuit.assign_parameters(row) for row in X], shots=1).result()
        tables = map(result.data, range(len(X)))
        return np.array([[table[f"f{k}"] for k in range(len(paulis))] for table in tables])

    return features


def by_pennylane(n_qubits):
    observables = list(map(qml.pauli.string_to_pauli_word, pauli_strings("pairs", n_qubits)))

    @qml.qnode(qml.device("default.qubit", wires=n_qubits), diff_method=None)
    def means(X):
        for _ in range(2):
            for q in range(n_qubits):
                qml.Hadamard(q)
                qml.RZ(2 * X[:, q], q)
            for q in range(n_qubits - 1):
                qml.IsingZZ(2 * (np.pi - X[:, q]) * (np.pi - X[:, q + 1]), [q, q + 1])
        return [qml.expval(observable) for observable in observables]

    return lambda X: np.column_stack(means(X))


def seconds(features, X, repeats=2):
    return best_time(lambda number: features(X + 0.01 * number), repeats) * ROWS / len(X)


def main():
    print(f"{'qubits':>6} {'features':>8} {'qfs':>8} {'1,000 shots':>12}  peers, and their ratio")
    for n_qubits in (4, 10, 30, 100):
        X = np.random.default_rng(0).normal(np.pi, 0.5, (ROWS, n_qubits))
        ours, own_time = by_qfs(n_qubits)(X), seconds(by_qfs(n_qubits), X)
        with_shots = seconds(by_qfs(n_qubits, {"shots": 1000}), X[: 2000 // n_qubits], repeats=1)
        peers, cells = {"Qiskit Aer": (by_aer, 400 // n_qubits)}, []
        if n_qubits <= 12:
            peers["PennyLane"] = by_pennylane, ROWS
        for name, (make, n_rows) in peers.items():
            features = make(n_qubits)
            np.testing.assert_allclose(features(X[:2]), ours[:2], atol=1e-6)
            time = seconds(features, X[:n_rows], repeats=1)
            cells.append(f"{name} {time:.2f} s ({time / own_time:.0f}x)")
        times = f"{own_time:7.3f}s {with_shots:11.2f}s"
        print(f"{n_qubits:6} {ours.shape[1]:8} {times}  {', '.join(cells)}", flush=True)


if __name__ == "__main__":
    main()
