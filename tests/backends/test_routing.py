from itertools import pairwise

import numpy as np
import pytest

import qfs
from qfs.backends.routing import compiled
from qfs.circuits import Batch, Probabilities, gate
from qfs.native.reference import reference_states
from tests.mitigation.devices import near_pi
from tests.random_circuits import random_circuit
from tests.unitaries import assert_equal_up_to_phase

STAR = [(3, 1), (3, 2), (4, 3), (5, 4)]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("gates", "directed"),
    [("rz sx x ecr", True), ("u cx", True), ("prx rz cz", False), ("rz sx rzz", False)],
)
def test_any_circuit_runs_along_the_couplers_and_gives_the_same_outcomes(gates, directed, seed):
    device = qfs.Device(
        name="star", qubits=range(1, 6), couplers=STAR, gates=gates.split(), directed=directed
    )
    circuit = random_circuit(seed, 5, n_gates=30)
    placed = compiled(circuit, device).circuit
    pairs = {tuple(placed.layout[q] for q in op.qubits) for op in placed.gates if op.qubits[1:]}
    assert pairs <= {*STAR, *(pair[::-1] for pair in STAR if not directed)}
    assert {op.name for op in placed.gates} <= set(gates.split())
    batch = Batch(circuit, near_pi(3, 3), Probabilities(tuple(range(5))))
    found, ideal = (
        qfs.Executor(b).run([batch])[0].values for b in ({"noise": device}, "reference")
    )
    np.testing.assert_allclose(found, ideal, atol=1e-10)


@pytest.mark.parametrize(("n_qubits", "qiskits"), [(4, 42), (6, 105)])
def test_swaps_take_no_more_gates_than_qiskits_on_the_same_lattice(n_qubits, qiskits):
    # The counts are those of Qiskit 2.6's level 2 on FakeFez.
    circuit = qfs.ZZFeatureMap(reps=2, entanglement="full").encode(near_pi(1, n_qubits))[0]
    assert compiled(circuit, qfs.Device.of("profile:ibm_heron")).circuit.two_qubit_gates <= qiskits


def test_all_pairs_of_many_qubits_go_straight_to_a_swap_network(monkeypatch):
    monkeypatch.setattr("qfs.backends.swaps.Router._swap_greedily", None)
    circuit = qfs.ZZFeatureMap(reps=1, entanglement="full").circuit(31)
    routed = compiled(circuit, qfs.Device.of("profile:ibm_heron")).circuit
    assert routed.two_qubit_gates <= 3 * 31 * 30 // 2 and routed.two_qubit_depth <= 3 * 31


@pytest.mark.parametrize("seed", range(12))
def test_commuting_gates_are_routed_in_any_order_and_give_the_same_state(seed):
    names = ["rzz"] * 12 + ["cz", "cp", "rz", "h", "rxx"][: 1 + seed % 5]
    circuit = random_circuit(seed, 7, n_gates=60, names=names)
    circuit = circuit.with_ops([*(gate("h", q) for q in range(7)), *circuit.ops])
    placement = compiled(
        circuit, qfs.Device.of(["profile:ibm_heron", "profile:iqm_garnet"][seed % 2])
    )
    found, ideal = (reference_states(each, near_pi(1, 3)) for each in (placement.circuit, circuit))
    assert_equal_up_to_phase(found.reshape([2] * 7).transpose(placement.end).ravel(), ideal[0])


def test_poor_and_broken_parts_are_avoided():
    qubits = {q: {"error": error} for q, error in enumerate([0.05, 1e-3, 1e-3, 0.5, 1e-4, 1e-4])}
    couplers = {pair: {"error": 1.0 if pair == (4, 5) else 0.01} for pair in pairwise(range(6))}
    device = qfs.Device(name="line", qubits=qubits, couplers=couplers, gates=["u", "cz"])
    kernel = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=1))
    assert sorted(kernel.evaluate(near_pi(2, 2), backend={"noise": device}).info["layout"]) == [
        1,
        2,
    ]
    with pytest.raises(qfs.UnsupportedError, match="no 4 qubits joined"):
        kernel(near_pi(2, 4), backend={"noise": device})
    with pytest.raises(qfs.UnsupportedError, match="no 6 qubits"):
        qfs.FidelityKernel(qfs.AngleFeatureMap())(near_pi(2, 6), backend={"noise": device})
