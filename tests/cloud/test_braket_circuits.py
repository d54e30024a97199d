"""Routing and native gates, against Braket's own matrices and simulator."""

import json

import numpy as np
import pytest
from braket.default_simulator import StateVectorSimulator
from braket.ir.openqasm import Program
from hypothesis import given
from hypothesis import strategies as st
from qfs_braket.cloud.native import NativeGates
from qfs_braket.cloud.tasks import single_program

import qfs
from qfs.backends.routing import compiled
from qfs.circuits import GATES, Batch, Circuit, Samples, features, gate
from qfs.circuits.outcomes import marginal
from qfs.native.reference import reference_states

LINKS = [(3, 4), (4, 7), (7, 8), (7, 9)]


def chip(gates="rz sx sxdg x cz", links=LINKS):
    qubits = {q: {"readout": 0.01 * q} for link in LINKS for q in link}
    couplers = dict.fromkeys(links, {"error": 0.01})
    return qfs.Device(name="chip", qubits=qubits, couplers=couplers, gates=gates.split())


def random_circuit(seed, n_gates):
    rng, x = np.random.default_rng(seed), features(2)
    ops = [
        gate(name, rng.permutation(4)[: GATES[name].n_qubits], *angles)
        for name in rng.choice(sorted(GATES), n_gates)
        for angles in [[rng.normal() * x[k % 2] for k in range(GATES[name].n_angles)]]
    ]
    start = [gate("u", q, *rng.normal(size=3)) for q in range(4)]
    return Circuit(4, start + ops + start, n_features=2), rng.normal(size=(1, 2))


def chances(circuit, values):
    return np.abs(reference_states(circuit, values)) ** 2


@given(st.integers(0, 10**6))
def test_routing_keeps_the_circuit_and_uses_only_couplers(seed):
    circuit, values = random_circuit(seed, 8)
    placement = compiled(circuit, chip())
    layout = placement.circuit.layout
    used = {tuple(layout[q] for q in op.qubits) for op in placement.circuit.ops if op.qubits[1:]}
    assert {tuple(sorted(pair)) for pair in used} <= set(LINKS)
    routed = marginal(chances(placement.circuit, values), placement.end)
    np.testing.assert_allclose(routed, chances(circuit, values), atol=1e-10)


def test_a_chip_in_pieces_is_refused():
    broken = chip(links=[link for link in LINKS if link != (4, 7)])
    ring = Circuit(4, [gate("cz", (q, (q + 1) % 4)) for q in range(4)])
    with pytest.raises(qfs.UnsupportedError, match="no 4 qubits joined"):
        compiled(ring, broken)


@pytest.mark.parametrize(
    "names, gates",
    [
        ("prx cz", "prx rz cz"),
        ("rx rz cz", "rz sx sxdg x cz"),
        ("gpi gpi2 zz", "rz sx sxdg x rzz"),
        ("prx xx rz", "prx rz rxx"),
        ("gpi gpi2 zz", "rz sx sxdg x cz"),  # as journals hold them
        ("prx xx rz", "rz sx sxdg x cz"),
    ],
)
def test_braket_simulates_the_native_program_to_the_same_distribution(names, gates):
    circuit, values = random_circuit(3, 4)
    placement = compiled(circuit, chip(gates))
    assert placement.circuit.two_qubit_gates
    batch = Batch(placement.circuit, values, Samples((0, 1, 2, 3)), 1).lowered()
    program = json.loads(single_program(batch, NativeGates.among({*names.split()}, set(LINKS))))
    assert "#pragma braket verbatim" in program["source"]

    lines = [line for line in program["source"].splitlines() if "measure" not in line]
    wanted = ", ".join(f"${q}" for q in sorted(placement.circuit.layout))
    source = "\n".join([*lines, f"#pragma braket result probability {wanted}"])
    result = StateVectorSimulator().run(Program(source=source, inputs=program["inputs"]), shots=0)
    order = np.argsort(np.argsort(placement.circuit.layout))[list(placement.end)]
    found = marginal(np.array([result.resultTypes[0].value]), order)
    np.testing.assert_allclose(found, chances(circuit, values), atol=1e-6)
