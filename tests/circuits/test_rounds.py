from itertools import combinations

import numpy as np
import pennylane as qml
import pytest
from qiskit.circuit.library import pauli_feature_map, zz_feature_map

import qfs
from qfs.circuits import GATES, Circuit, gate
from qfs.circuits.circuit import conjugated
from qfs.circuits.hardware import in_rounds
from qfs.circuits.hardware.coloring import colors
from tests.execution.devices import Queue, on
from tests.random_circuits import random_circuit
from tests.unitaries import assert_equal_up_to_phase, unitary

ROW = [0.3, -2.2, 1.4]


def n_rounds(groups):
    found = colors(groups)
    seats = [(color, q) for color, group in zip(found, groups, strict=True) for q in group]
    assert len(seats) == len(set(seats))
    return len(set(found))


@pytest.mark.parametrize("n", range(2, 14))
def test_all_pairs_take_as_many_rounds_as_a_tournament(n):
    assert n_rounds(list(combinations(range(3, 3 + n), 2))) == n - 1 + n % 2


@pytest.mark.parametrize("seed", range(20))
def test_a_bipartite_graph_takes_as_many_rounds_as_its_busiest_qubit_has_gates(seed):
    rng = np.random.default_rng(seed)
    pairs = rng.permutation(np.argwhere(rng.random((9, 9)) < 0.5) + np.array([0, 9]))
    assert n_rounds([*map(tuple, pairs.tolist())]) == np.bincount(pairs.ravel()).max()


@pytest.mark.parametrize("reach", [2, 3, 6])
def test_a_band_is_within_vizings_bound(reach):
    pairs = [(a, b) for a, b in combinations(range(40), 2) if b - a <= reach]
    assert n_rounds(pairs) <= 2 * reach + 1


@pytest.mark.parametrize("name", ["rzz", "rxx", "ryy", "cz", "cp"])
def test_a_heavy_hex_lattice_takes_three_rounds(name):
    couplers = qfs.Device.of("profile:ibm_heron").couplers
    ops = [gate(name, pair, *[0.3] * GATES[name].n_angles) for pair in couplers]
    assert in_rounds(Circuit(156, ops)).two_qubit_depth == 3


def pennylane_line(x):
    qml.IQPEmbedding(x, range(12), n_repeats=2, pattern=[(q, q + 1) for q in range(11)])


@pytest.mark.parametrize(
    ("build", "depth"),
    [
        (lambda: qfs.ZZFeatureMap(2, "linear"), 4),
        (lambda: qfs.ZZFeatureMap(2, "circular"), 4),
        (lambda: qfs.ZZFeatureMap(1, "full"), 11),
        (lambda: qfs.PauliFeatureMap(["Z", "XX", "YY"], 1, "linear"), 4),
        (lambda: qfs.PauliFeatureMap(["ZZZ"], 1, "linear"), 9),
        (lambda: qfs.FeatureMap.from_circuit(zz_feature_map(12, 2, "linear")), 4),
        (lambda: qfs.FeatureMap.from_circuit(pauli_feature_map(12, 2, "linear", paulis=["YY"])), 4),
        (lambda: qfs.FeatureMap.from_circuit(pennylane_line, 12), 4),
    ],
)
def test_built_in_and_imported_maps_are_ordered_alike(build, depth):
    assert in_rounds(build().circuit(12)).two_qubit_depth == depth


@pytest.mark.parametrize("seed", range(60))
def test_the_matrix_stays_and_the_depth_never_grows(seed):
    rng = np.random.default_rng(seed)
    names = ["cx", "rz", "rzz", *rng.choice(list(GATES), 3)]
    gates, ops = iter(random_circuit(seed, 4, 36, names=names).ops), []
    for inside in gates:  # gates between others and their inverses are what gets joined
        ops += conjugated([next(gates), next(gates)][: rng.integers(3)], [inside])
    circuit = Circuit(4, ops, 3)
    ordered = in_rounds(circuit)
    assert_equal_up_to_phase(unitary(ordered, ROW), unitary(circuit, ROW))
    assert ordered.two_qubit_depth <= circuit.two_qubit_depth


def test_nothing_passes_a_barrier():
    h, first, second, third = gate("h", 0), *(gate("cz", (q, q + 1)) for q in range(3))
    circuit = Circuit(4, [first, second, h, gate("barrier"), h, third])
    assert in_rounds(circuit) == circuit


def test_a_remote_device_that_compiles_for_itself_gets_rounds_too():
    X = np.random.default_rng(0).uniform(size=(4, 6))
    model = qfs.QSVC(qfs.FidelityKernel(qfs.ZZFeatureMap(2, "linear")), bandwidth=None)
    plan = qfs.plan(model.set_params(backend=on(Queue())), X, [0, 1, 0, 1])
    assert (plan.two_qubit_depth, plan.layout, plan.duration) == (8, None, None)


def test_a_noise_mapping_acts_on_the_gates_as_written():
    circuit = qfs.ZZFeatureMap(1, "linear").circuit(6)
    executor = qfs.Executor({"noise": {"depolarizing_2q": 0.01}})
    assert executor.backend.compile(circuit).circuit.two_qubit_depth == 10
