"""Imported circuits where they do not start from all zeros, against Qiskit's own states."""

import numpy as np
import pennylane as qml
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import real_amplitudes, zz_feature_map
from qiskit.quantum_info import Operator, Pauli, Statevector
from qiskit.transpiler import CouplingMap
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import qfs
from qfs.circuits import Slot, gate
from tests.unitaries import assert_equal_up_to_phase

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = np.random.default_rng(0).uniform(0, 2, (6, 3))
y = np.resize([1, -1], 6)
MAP, ANSATZ = zz_feature_map(3, reps=1), real_amplitudes(3, reps=1, entanglement="full")
LAYOUTS = pytest.mark.parametrize(
    ("places", "level"),
    [([0, 1, 2], 0), ([2, 0, 1], 1), (None, 3), ([0, 4, 2], 1)],
    ids=["in order", "permuted", "optimized", "with ancillas"],
)


def routed(circuit, places, level):
    return transpile(
        circuit,
        coupling_map=CouplingMap.from_line(6),
        basis_gates=["rz", "sx", "cx"],
        initial_layout=places,
        optimization_level=level,
        seed_transpiler=0,
    )


def fitted(feature_map, ansatz):
    return qfs.VQC(feature_map, ansatz, observable="parity", bandwidth=None, max_iter=1).fit(X, y)


def assert_outputs(model, circuit_of, tmp_path):
    parities = [Statevector(circuit_of(row)).expectation_value(Pauli("ZZZ")).real for row in X]
    model.save(tmp_path / "model.qfs")
    for each in (model, qfs.load(tmp_path / "model.qfs")):
        found = each.decision_function(X) + each.thresholds_
        np.testing.assert_allclose(found, parities, atol=1e-9)


@LAYOUTS
@pytest.mark.parametrize("route_the_map", [False, True])
def test_a_routed_ansatz_equals_the_original(places, level, route_the_map, tmp_path):
    feature_map = routed(MAP, places, level) if route_the_map else MAP
    model = fitted(feature_map, routed(ANSATZ, places, level))
    trained = ANSATZ.assign_parameters(model.weights_)
    assert_outputs(model, lambda row: MAP.assign_parameters(row).compose(trained), tmp_path)


@LAYOUTS
def test_a_routed_map_can_be_repeated(places, level, tmp_path):
    model = fitted(routed(MAP, places, level), "reuploading")

    def circuit_of(row):
        circuit = QuantumCircuit(3)
        for layer, angles in enumerate(model.weights_.reshape(3, 3, 2)):
            if layer:
                circuit.cz([0, 1], [1, 2])
            circuit.compose(MAP.assign_parameters(row), inplace=True)
            for q, (ry, rz) in enumerate(angles):
                circuit.ry(ry, q)
                circuit.rz(rz, q)
        return circuit

    assert_outputs(model, circuit_of, tmp_path)


WIDE_MAP, WIDE_ANSATZ = routed(MAP, [4, 0, 2], 1), routed(ANSATZ, [0, 5, 2], 1)
STATES = [Statevector(MAP.assign_parameters(row)) for row in X]


def test_a_projected_kernel_leaves_out_the_ancillas():
    v = np.array(
        [[s.expectation_value(Pauli(p), [q]).real for q in range(3) for p in "XYZ"] for s in STATES]
    )
    expected = np.exp(-np.sum((v[:, None] - v) ** 2, axis=-1) / (3 * v.var()))
    np.testing.assert_allclose(qfs.ProjectedKernel(WIDE_MAP)(X), expected, atol=1e-9)
    shadows = qfs.ProjectedKernel(WIDE_MAP, shadows=6)
    found = shadows(X, backend={"shots": 10**6, "seed": 0})
    np.testing.assert_allclose(found, expected, atol=0.01)
    assert shadows.n_qubits(3) == 5  # what a device must hold


@pytest.mark.parametrize("parts", [(WIDE_MAP, ANSATZ), (MAP, WIDE_ANSATZ), (WIDE_MAP, WIDE_ANSATZ)])
@pytest.mark.parametrize(
    ("observable", "diagonals"),
    [
        ("low_rank", np.eye(8)[[0, 4]]),  # Qiskit's qubit 0 is the last bit
        (qfs.LowRank(outcomes=["000", "110"]), np.eye(8)[[0, 3]]),
        ("scaled", np.array([[1, -1, -1, 1, -1, 1, 1, -1]])),
    ],
)
def test_an_observable_leaves_out_the_ancillas(parts, observable, diagonals):
    model = qfs.VQC(*parts, observable=observable, bandwidth=None, n_qubits=3, max_iter=2).fit(X, y)
    D, trained = model.coefficients_[:, 0] @ diagonals, ANSATZ.assign_parameters(model.weights_)
    means = [state.evolve(trained).probabilities() @ D for state in STATES]
    np.testing.assert_allclose(model.decision_function(X) + model.thresholds_, means, atol=1e-9)
    np.testing.assert_allclose(model.norms_, np.linalg.norm(D))
    assert qfs.bounds(model).vc_dimension.value == 4**3 + 1


def test_an_explicit_classifier_leaves_out_the_ancillas(tmp_path):
    model = qfs.QSVC(qfs.FidelityKernel(WIDE_MAP), n_qubits=3).fit(X, y)
    H, states = model.observable(), [state.reverse_qargs() for state in STATES]
    margins = [state.expectation_value(Operator(H.matrix())).real - H.threshold for state in states]
    model.to_explicit().save(tmp_path / "model.qfs")
    for each in (model, qfs.load(tmp_path / "model.qfs")):
        np.testing.assert_allclose(each.decision_function(X), margins, atol=1e-9)


def test_a_grid_takes_imported_circuits():
    grid = {"ansatz": [qfs.Ansatz.from_circuit(c) for c in (ANSATZ, real_amplitudes(3))]}
    search = GridSearchCV(qfs.VQC(MAP, max_iter=1), grid, cv=2, error_score="raise").fit(X, y)
    assert search.best_params_["ansatz"] in grid["ansatz"]


def test_a_circuit_is_no_kernel():
    with pytest.raises(qfs.InputError, match=r"FidelityKernel\(circuit\)"):
        qfs.QSVC(MAP).fit(X, y)


def test_a_routed_map_used_once_gains_no_gates_and_exports_its_unitary():
    compiled = routed(MAP, [0, 1, 2], 0)
    feature_map = qfs.FeatureMap.from_circuit(compiled)
    assert feature_map.opening().swaps()
    assert len(feature_map.circuit().ops) == compiled.size()
    assert fitted(feature_map, qfs.LayeredAnsatz(0)).circuit_.ops[:-6] == feature_map.circuit().ops
    exported = Operator(feature_map.export("qiskit", row=X[0]))
    assert_equal_up_to_phase(exported.data, Operator(MAP.assign_parameters(X[0])).data)


def test_an_ansatz_that_rewrites_a_routed_map_is_refused():
    class Echo(qfs.LayeredAnsatz):
        def _between(self, encoding):
            return list(encoding.inverse().ops)

    with pytest.raises(qfs.InputError, match="before transpiling"):
        fitted(routed(MAP, [0, 1, 2], 0), Echo())


def beginning_with(start):
    circuit = QuantumCircuit(3)
    start(circuit)
    return circuit.compose(MAP)


TEXT = "input array[float, 3] x; qubit[3] q; reset q[1]; for k in [0:2] ry(x[k]) q[k];"
RESETTING = {
    "reset": beginning_with(lambda circuit: circuit.reset(1)),
    "initialize": beginning_with(lambda circuit: circuit.initialize([0.6, 0.8], 0)),
    "openqasm": TEXT,
    "StatePrep": lambda x: (qml.StatePrep([0.6, 0.8], 0), qml.AngleEmbedding(x, range(3))),
    "BasisState": lambda x: (qml.BasisState([1], 0), qml.AngleEmbedding(x, range(3))),
}


@pytest.mark.parametrize("source", RESETTING.values(), ids=RESETTING)
def test_a_reset_is_refused_only_in_mid_circuit(source):
    roles = {"features": 0, "weights": {"x": np.zeros(3)}} if callable(source) else {}
    with pytest.raises(qfs.InputError, match="ansatz begins with a reset"):
        qfs.Ansatz.from_circuit(source, **roles)
    with pytest.raises(qfs.InputError, match="ReuploadingAnsatz repeats the map"):
        fitted(source, "reuploading")
    assert fitted(source, "layered").n_qubits_ == 3


def test_a_reset_is_refused_in_a_config_s_ansatz():
    with pytest.raises(qfs.InputError, match="ansatz begins with a reset"):
        fitted("zz", {"type": "qasm", "text": TEXT})


def product_of_ry():
    from braket.circuits import Circuit, FreeParameter

    def function(x):
        qml.AngleEmbedding(x, range(3), rotation="Y")
        return qml.state()

    braket = Circuit()
    for q in range(3):
        braket.ry(q, FreeParameter(f"x{q}"))
    node = qml.QNode(function, qml.device("default.qubit"))
    qiskit = real_amplitudes(3, reps=0)
    neutral = qfs.circuits.Circuit(3, [gate("ry", q, Slot(q)) for q in range(3)])
    return [
        qiskit,
        qiskit.to_gate(),
        qiskit.to_instruction(),
        function,
        node,
        braket,
        TEXT,
        neutral,
    ]


def test_a_circuit_serves_as_a_feature_map(tmp_path):
    fidelities = np.prod(np.cos((X[:, None] - X) / 2) ** 2, axis=-1)
    projected = qfs.ProjectedKernel(qfs.AngleFeatureMap())(X)
    for source in product_of_ry():
        np.testing.assert_allclose(qfs.FidelityKernel(source)(X), fidelities, atol=1e-10)
        np.testing.assert_allclose(qfs.ProjectedKernel(source)(X), projected, atol=1e-10)
        model = clone(qfs.VQC(source, ANSATZ, observable="parity", max_iter=1)).fit(X, y)
        trained = ANSATZ.assign_parameters(model.weights_)
        assert_outputs(
            model,
            lambda row, last=trained: real_amplitudes(3, reps=0).assign_parameters(row) & last,
            tmp_path,
        )


@pytest.mark.parametrize("value", [qfs.ZZFeatureMap, 3, None, qfs.LayeredAnsatz()])
def test_what_is_no_circuit_is_told_the_types(value):
    with pytest.raises(qfs.InputError, match="Expected a FeatureMap"):
        qfs.FidelityKernel(value)


def test_an_absolute_value_has_a_slope_where_its_feature_is_zero():
    def function(x, w):
        qml.RY(np.abs(w * x[0]), 0)

    rows = np.linspace(0, 2, 9)[:, None]
    feature_map = qfs.FeatureMap.from_circuit(function, weights=1.0)
    model = qfs.VQR(feature_map, qfs.LayeredAnsatz(0)).fit(rows, np.cos(1.3 * rows[:, 0]))
    assert model.score(rows, np.cos(1.3 * rows[:, 0])) > 0.99
