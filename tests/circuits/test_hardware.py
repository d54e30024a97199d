"""Native circuits, judged by the gate matrices of Qiskit and Braket."""

from collections import Counter
from math import pi, tau

import numpy as np
import pytest
from braket.circuits import gates as braket_gates
from qiskit.circuit.library import get_standard_gate_name_mapping

import qfs
from qfs.circuits import (
    ALL_GATES,
    PULSES,
    Batch,
    Circuit,
    Samples,
    Slot,
    features,
    for_hardware,
    gate,
    require_universal,
    to_native,
    translate,
)
from qfs.circuits.angles import slots_of
from tests.random_circuits import random_circuit

QISKIT = get_standard_gate_name_mapping()
BRAKET = {"prx": "PRx", "gpi": "GPi", "gpi2": "GPi2", "ms": "MS"}
# With the most gates other than rz that any one-qubit gate takes.
SETS = {
    "rx ry rxx": 3,
    "rx ry cz": 3,
    "rz sx iswap": 2,
    "u cz": 1,
    "u cx": 1,
    "prx cz": 2,
    "prx rz cz": 1,
    "prx rz rxx": 1,
    "prx rxx": 2,
    "rz sx ecr": 2,
    "rz sx x cz rzz": 2,
    "rz sx sxdg x cz iswap": 2,
    "gpi gpi2 rzz": 3,
    "gpi gpi2 ms": 3,
    "gpi2 ms": 4,
    "rz rx cp": 1,
    "gpi2 rx rz ms": 1,
    "rz ry ryy": 1,
    "p h cry": 11,
}
each_set = pytest.mark.parametrize("gates", [frozenset(s.split()) for s in SETS], ids=list(SETS))
# Multiples of pi / 2 are where Euler angles have no single value.
ROWS = np.array([[0.3, -2.2, 1.4], [97.0, -41.5, 7.7], [0, 0, 0], [pi, pi / 2, -pi / 2]])


def vendor_matrix(name, angles):
    if name in BRAKET:
        return getattr(braket_gates, BRAKET[name])(*angles).to_matrix()
    matrix, n = QISKIT[name].base_class(*angles).to_matrix(), QISKIT[name].num_qubits
    order = [*range(n)][::-1]  # Qiskit's first qubit is the least significant
    return matrix.reshape([2] * 2 * n).transpose(order + [n + k for k in order])


def unitary(circuit, row):
    tensor = np.eye(2**circuit.n_qubits, dtype=complex).reshape([2] * circuit.n_qubits + [-1])
    for name, qubits, angles in circuit.bound(row).gates:
        k = len(qubits)
        matrix = vendor_matrix(name, angles).reshape([2] * 2 * k)
        tensor = np.moveaxis(
            np.tensordot(matrix, tensor, (range(k, 2 * k), qubits)), range(k), qubits
        )
    return tensor.reshape(2**circuit.n_qubits, -1)


def assert_equal_circuits(first, second, rows=ROWS):
    for row in rows:
        a, b = unitary(first, row), unitary(second, row)
        np.testing.assert_allclose(a * np.vdot(a, b) / len(a), b, atol=1e-9)


def names(circuit):
    return Counter(op.name for op in circuit.gates)


@pytest.mark.parametrize("name", PULSES)
def test_pulses_are_brakets(name):
    angles = np.array([[0.7, -1.9, 2.3], [-5.0, 0.4, 1.1]])[:, : PULSES[name].n_angles]
    theirs = [vendor_matrix(name, row) for row in angles]
    np.testing.assert_allclose(PULSES[name].matrix(*angles.T), theirs, atol=1e-15)


@each_set
def test_any_universal_set_gives_the_same_unitary(gates):
    require_universal(gates)
    circuit = random_circuit(len("".join(gates)), n_gates=25, names=tuple(ALL_GATES))
    native, gate_by_gate = to_native(circuit, gates), translate(circuit, gates)
    assert names(native).keys() | names(gate_by_gate).keys() <= gates
    assert_equal_circuits(circuit, native)
    assert_equal_circuits(circuit, gate_by_gate, ROWS[:1])
    assert_equal_circuits(circuit.inverse(), native.inverse(), ROWS[:1])


@pytest.mark.parametrize(("basis", "most"), SETS.items())
def test_a_run_of_one_qubit_gates_is_merged_whatever_its_angles(basis, most):
    for seed in range(16):
        run = random_circuit(seed, n_qubits=1, n_gates=1 + seed % 8, names=tuple(ALL_GATES))
        native = to_native(run, set(basis.split()))
        assert sum(op.name != "rz" for op in native.ops) <= most
        assert_equal_circuits(run, native)


@each_set
def test_nothing_is_merged_across_a_barrier(gates):
    x = features(3)
    half = [gate("h", 0), gate("rzz", (0, 1), x[0]), gate("rz", 0, x[0]), gate("t", 1)]
    rest = [gate("rz", 0, x[1]), gate("ry", 1, x[2])]
    native = to_native(Circuit(2, [*half, gate("barrier"), *rest]), gates)
    cut = native.ops.index(gate("barrier"))
    assert_equal_circuits(Circuit(2, half, 3), native.with_ops(native.ops[:cut]), ROWS[:1])
    assert_equal_circuits(Circuit(2, rest, 3), native.with_ops(native.ops[cut:]), ROWS[:1])


@pytest.mark.parametrize(
    ("basis", "entanglers", "most"),
    [("gpi gpi2 rzz", 24, 64), ("prx rz rxx", 24, 64), ("prx rz cz", 48, 128), ("u cz", 48, 128)],
)
def test_the_all_pairs_zz_kernel_stays_small(basis, entanglers, most):
    circuit = qfs.ZZFeatureMap(reps=2, entanglement="full").circuit(4)
    half = to_native(circuit, set(basis.split()))
    assert 2 * half.two_qubit_gates == entanglers
    assert 2 * len(half.gates) <= most
    assert_equal_circuits(circuit, half, [[0.3, 1.2, 2.9, -0.8]])


def test_an_rzz_that_was_spelled_out_takes_one_gate():
    x = features(3)
    spelled = [gate("cx", (0, 1)), gate("p", 1, x[0]), gate("h", 2), gate("cx", (0, 1))]
    for between, count in [([], 1), ([gate("h", 0)], 2), ([gate("barrier")], 2)]:
        circuit = Circuit(3, [*spelled[:2], *between, *spelled[2:]], 3)
        native = to_native(circuit, {"prx", "rz", "rxx"})
        assert native.two_qubit_gates == count
        assert_equal_circuits(circuit, native, ROWS[:1])


def test_a_quarter_turn_takes_one_fixed_gate():
    ops = [
        gate("rxx", (0, 1), pi / 2),
        gate("rzz", (1, 0), -pi / 2),
        gate("ms", (0, 1), 1, 2, pi / 2),
    ]
    native = to_native(Circuit(2, ops), {"u", "cx"})
    assert native.two_qubit_gates == 3
    assert_equal_circuits(Circuit(2, ops), native, [[]])


@pytest.mark.parametrize("basis", ["rz sx ecr", "u cx", "prx cz", "gpi gpi2 ms", "u crx"])
def test_gates_follow_the_direction_of_their_couplers(basis):
    circuit = Circuit(3, random_circuit(4, n_gates=15).ops, 3, layout=(7, 2, 5))
    couplers = {(7, 2), (5, 2), (5, 7)}
    native = to_native(circuit, set(basis.split()), couplers)
    assert {
        tuple(native.layout[q] for q in op.qubits) for op in native.ops if op.qubits[1:]
    } <= couplers
    assert native.two_qubit_gates == to_native(circuit, set(basis.split())).two_qubit_gates
    assert_equal_circuits(circuit, native, ROWS[:1])


def test_the_phases_of_a_deep_circuit_stay_short():
    x = features(3)
    layer = [gate("rz", 0, x[0]), gate("ry", 0, x[1]), gate("cz", (0, 1))]
    circuit = Circuit(2, layer * 200, 3)
    native = to_native(circuit, {"prx", "cz"})
    assert max(len([*slots_of(angle)]) for op in native.ops for angle in op.angles) < 60
    assert names(native)["prx"] < 220
    assert_equal_circuits(circuit, native, ROWS[:1])


@each_set
@pytest.mark.parametrize("quarter_turns", [False, True])
def test_hardware_gets_its_own_gates_within_their_ranges(gates, quarter_turns):
    half = to_native(random_circuit(7, n_gates=8, names=("u", "rzz", "cx", "rxx")), gates)
    circuit = half.with_ops([*half.ops, gate("barrier"), *half.inverse().ops[:-5], gate("h", 0)])
    sent = for_hardware(Batch(circuit, ROWS, Samples((0, 1, 2)), 10), gates, quarter_turns)
    assert names(sent.circuit).keys() <= gates
    assert sent.circuit.two_qubit_gates == circuit.two_qubit_gates
    for row, own in zip(ROWS, sent.values, strict=True):
        expected, found = unitary(circuit, row), unitary(sent.circuit, own)
        np.testing.assert_allclose(abs(found), abs(expected), atol=1e-9)
        for name, _, angles in sent.circuit.bound(own).gates:
            joint = (0, pi / 2) if quarter_turns else (-pi, pi)
            ranges = {
                "prx": [(0, pi), (0, tau)],
                "ms": [(0, tau), (0, tau), joint],
                "cry": [(-tau, tau)],
                **dict.fromkeys(["gpi", "gpi2"], [(0, tau)]),
                **dict.fromkeys(["rxx", "ryy", "rzz"], [joint]),
            }.get(name, [(-pi, pi)] * len(angles))
            assert all(low <= a <= high for a, (low, high) in zip(angles, ranges, strict=True))


def test_z_rotations_cost_no_pulses_on_hardware_that_lacks_rz():
    ops = [gate("sx", 0), gate("rz", 0, Slot(0)), gate("barrier"), gate("sx", 0), gate("t", 0)]
    batch = Batch(Circuit(1, ops), ROWS[:, :1], Samples((0,)), 10)
    assert names(for_hardware(batch, {"gpi", "gpi2", "rzz"}).circuit) == {"gpi2": 2}
