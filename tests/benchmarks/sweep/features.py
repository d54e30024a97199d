"""Pauli means beside the SDKs, and the models that have a classical twin beside that twin."""

import numpy as np
import pennylane as qml
from qiskit.circuit.library import zz_feature_map
from qiskit.quantum_info import SparsePauliOp
from qiskit_aer import AerSimulator
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC, OneClassSVM

import qfs
from qfs.circuits.paulis import letters_of, pauli_strings
from tests.benchmarks.sweep import Line
from tests.benchmarks.sweep._inputs import LINEAR_ZZ, angles, drawing, labeled
from tests.benchmarks.sweep._pennylane import linear_zz
from tests.benchmarks.sweep._timing import seconds

ROWS = 1000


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
        linear_zz(X)
        return [qml.expval(observable) for observable in observables]

    return lambda X: np.column_stack(means(X))


def time_features():
    """A slow peer gets a few rows, and its time is scaled."""
    ours = qfs.QuantumFeatures(LINEAR_ZZ, "pairs", None).fit_transform
    for n in 4, 10, 100:
        X, peers = angles(2, n), {}
        makers = {"Qiskit Aer": (by_aer, 400 // n), "PennyLane": (by_pennylane, 4000 // n)}
        for name, (make, n_rows) in [*makers.items()][: 2 if n <= 12 else 1]:
            np.testing.assert_allclose((peer := make(n))(X), ours(X), atol=1e-6)
            peers[name] = seconds(peer, drawing(n_rows, n)) * ROWS / n_rows
        work = f'The features "pairs", {ROWS:,} rows x {n} qubits'
        yield Line.beside_fastest(work, seconds(ours, drawing(ROWS, n)), peers, 0.2)


def time_projected():
    kernel = qfs.ProjectedKernel(LINEAR_ZZ)
    for n_rows, n in (1000, 4), (4000, 10), (4000, 100):
        ours, floor = (
            seconds(kernel, drawing(n_rows, n)),
            seconds(rbf_kernel, drawing(n_rows, 3 * n)),
        )
        work = f"The projected kernel, {n_rows:,} rows x {n} qubits"
        yield Line(work, ours, "`rbf_kernel` of as many means", floor, 5)


def time_one_class():
    for n_rows in 500, 5000:
        ours, theirs = (
            seconds(model.fit, lambda: labeled(n_rows, 8)[:1])
            for model in (qfs.OneClassQSVM(nu=0.5), OneClassSVM(nu=0.5))
        )
        yield Line(f"`OneClassQSVM`, {n_rows:,} rows", ours, "`OneClassSVM`", theirs, 5)


def time_landmarks():
    ours = qfs.QSVC(n_landmarks=500, bandwidth=1.0)
    theirs = make_pipeline(Nystroem(n_components=500), LinearSVC())
    for n_rows in 2000, 40_000:
        own, other = (seconds(model.fit, lambda: labeled(n_rows, 8)) for model in (ours, theirs))
        work = f"500 landmarks, {n_rows:,} rows"
        yield Line(work, own, "`Nystroem` and `LinearSVC`", other, 2)
