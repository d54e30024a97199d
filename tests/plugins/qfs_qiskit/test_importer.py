import numpy as np
import pytest
from qiskit import QuantumCircuit, QuantumRegister, qasm2, qasm3, transpile
from qiskit.circuit import Gate, Parameter, ParameterVector
from qiskit.circuit import library as lib
from qiskit.quantum_info import (
    Operator,
    SparsePauliOp,
    Statevector,
    random_clifford,
    random_unitary,
)
from qiskit.transpiler import CouplingMap

import qfs
from qfs import FeatureMap, InputError
from qfs.circuits.qasm import read_qasm
from tests.random_circuits import random_circuit
from tests.unitaries import assert_equal_up_to_phase, map_state, map_unitary, unitary

ROW = [0.3, 0.9, 0.5]
x = ParameterVector("x", 3)


def matrix(circuit, row=ROW):
    values = {p: row[p.index] for p in circuit.parameters}
    return Operator(circuit.assign_parameters(values)).reverse_qargs().data


def every_standard_gate():
    rng = np.random.default_rng(0)
    circuit = QuantumCircuit(4)
    for known in lib.get_standard_gate_name_mapping().values():
        if isinstance(known, Gate) and known.num_qubits:
            angles = [x[k % 3] * rng.uniform(1, 2) for k in range(len(known.params))]
            qubits = rng.permutation(4)[: known.num_qubits].tolist()
            circuit.append(known.base_class(*angles), qubits)
    return circuit


def functions():
    circuit = QuantumCircuit(1)
    for name in ("sin", "cos", "tan", "arcsin", "arccos", "arctan", "exp", "log", "abs"):
        circuit.rx(getattr(x[0], name)() / x[1] - 2 ** x[2], 0)
        circuit.ry((x[0] - x[1]).abs() + x[2] ** 0.5, 0)
    return circuit


def blocks():
    own = QuantumCircuit(1, name="x")
    own.ry(x[2], 0)
    own.global_phase = 0.4
    circuit = QuantumCircuit(QuantumRegister(1, "z"), QuantumRegister(3, "a"))
    circuit.append(own.to_gate(), [1])
    own.name = "own"
    circuit.append(own.to_gate().control(2, ctrl_state=1, annotated=True), [3, 0, 1])
    circuit.cx(0, 2, ctrl_state=0)
    circuit.mcx([0, 1, 3], 2)
    circuit.unitary(random_unitary(4, seed=1), [2, 0])
    circuit.append(random_clifford(2, seed=1), [1, 3])
    circuit.append(lib.PauliEvolutionGate(SparsePauliOp(["XY", "ZZ"], [1, 0.4]), x[0]), [0, 1])
    return circuit


def library_map():
    return lib.pauli_feature_map(3, paulis=["Y", "ZX"])


@pytest.mark.parametrize("build", [every_standard_gate, functions, blocks, library_map])
def test_import_has_qiskit_s_matrix(build):
    circuit = build()
    assert_equal_up_to_phase(map_unitary(FeatureMap.from_circuit(circuit), ROW), matrix(circuit))


@pytest.mark.parametrize("build", [every_standard_gate, library_map])
def test_qiskit_s_own_openqasm_is_read(build):
    circuit = build()
    expected = matrix(circuit)
    found = FeatureMap.from_circuit(qasm3.dumps(circuit))
    assert_equal_up_to_phase(map_unitary(found, ROW), expected)
    older = qasm2.dumps(circuit.assign_parameters(ROW))
    assert_equal_up_to_phase(unitary(read_qasm(older).circuit), expected)


STANDARD = {
    name: known
    for name, known in lib.get_standard_gate_name_mapping().items()
    if isinstance(known, Gate) and known.num_qubits
}


@pytest.mark.parametrize("name", [*STANDARD, "rc3x"])
def test_openqasm_knows_each_standard_gate_without_a_definition(name):
    known = STANDARD.get(name, lib.RC3XGate())
    angles = [0.7, -1.9, 2.3, 0.4][: len(known.params)]
    circuit = QuantumCircuit(known.num_qubits)
    circuit.append(known.base_class(*angles), circuit.qubits)
    qubits = ", ".join(f"q[{q}]" for q in range(known.num_qubits))
    text = f"qubit[{known.num_qubits}] q; {name}({', '.join(map(str, angles))}) {qubits};"
    assert_equal_up_to_phase(unitary(read_qasm(text).circuit), matrix(circuit))


@pytest.mark.parametrize("n", [2, 3, 4])
@pytest.mark.parametrize("entanglement", ["pairwise", "reverse_linear", "sca", "circular"])
def test_entanglement_names_mean_what_they_do_in_qiskit(entanglement, n):
    # Terms that do not commute, so that the order and direction of the groups show.
    paulis = ["Z", "XY"] + (["YZX"] if n > 2 and entanglement != "pairwise" else [])
    row, settings = [*ROW, 1.3][:n], {"paulis": paulis, "reps": 6, "entanglement": entanglement}
    expected = matrix(lib.pauli_feature_map(n, **settings), row)
    assert_equal_up_to_phase(map_unitary(qfs.PauliFeatureMap(**settings), row), expected)


def test_pairwise_entanglement_takes_only_pairs():
    with pytest.raises(InputError, match="Use 'linear'"):
        qfs.PauliFeatureMap(paulis=["ZZZ"], entanglement="pairwise").circuit(3)


@pytest.mark.parametrize(
    "inputs", [ParameterVector("x", 12), [Parameter(f"x{k}") for k in range(12)]]
)
def test_column_10_turns_qubit_10(inputs):
    circuit = QuantumCircuit(12)
    for q, angle in enumerate(inputs):
        circuit.ry(angle, q)
    circuit.measure_all()
    state = map_state(FeatureMap.from_circuit(circuit), np.pi * np.eye(12)[10])
    assert abs(state[0b000000000010]) == pytest.approx(1)


@pytest.mark.parametrize("names", ["za", "az"])
def test_exchanging_names_changes_nothing(names):
    inputs, trained = (ParameterVector(name, 1) for name in names)
    circuit = QuantumCircuit(1)
    circuit.ry(inputs[0], 0)
    circuit.rz(trained[0], 0)
    found = FeatureMap.from_circuit(circuit, features=inputs, weights=[np.pi / 2])
    assert_equal_up_to_phase(map_state(found, [0.6]), [np.cos(0.3), 1j * np.sin(0.3)])


def test_a_circuit_compiled_for_a_chip_gets_its_own_qubits_back():
    compiled = transpile(
        library_map(),
        coupling_map=CouplingMap.from_line(40),
        initial_layout=[21, 20, 22],
        optimization_level=0,
        seed_transpiler=0,
    )
    expected = matrix(library_map())[:, 0]
    assert_equal_up_to_phase(map_state(FeatureMap.from_circuit(compiled), ROW), expected)


def test_an_angle_may_sum_hundreds_of_features():
    inputs = ParameterVector("x", 200)
    circuit = QuantumCircuit(1)
    circuit.ry(sum(inputs), 0)
    state = map_state(FeatureMap.from_circuit(circuit), np.full(200, 0.01))
    assert_equal_up_to_phase(state, [np.cos(1), np.sin(1)])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda c: (c.measure(0, 0), c.h(0)), "mid-circuit measurement"),
        (lambda c: c.reset(0), "reset follows"),
        (lambda c: c.if_test((0, 1), QuantumCircuit(1), [0], []), "control flow"),
        (lambda c: c.append(Gate("mystery", 1, []), [0]), "'mystery' cannot be written"),
        (lambda c: c.delay(10, 0), "'delay' cannot be written"),
        (lambda c: c.rx(x[1].sign(), 0), "uses sign"),
        (lambda c: c.append(lib.HamiltonianGate(np.eye(2), x[1]), [0]), "parameters are free"),
        (lambda c: c.append(lib.PauliEvolutionGate(SparsePauliOp(["X", "Z"])), [0]), "not commute"),
    ],
)
def test_refusals(change, cause):
    circuit = QuantumCircuit(1, 1)
    circuit.ry(x[0], 0)
    change(circuit)
    with pytest.raises(InputError, match=cause):
        FeatureMap.from_circuit(circuit)


@pytest.mark.parametrize("source", [random_circuit(0, n_gates=120), functions()])
def test_export_has_our_matrix(source):
    feature_map = FeatureMap.from_circuit(source)
    assert_equal_up_to_phase(matrix(feature_map.export("qiskit")), map_unitary(feature_map, ROW))


def test_a_map_with_a_classical_step_exports_a_row():
    exported = qfs.AmplitudeFeatureMap().export("qiskit", row=[1, -2, 2])
    state = Statevector(exported).reverse_qargs().data
    assert_equal_up_to_phase(state, np.array([1, -2, 2, 0]) / 3)
