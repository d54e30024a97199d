"""Layers that commute in another basis than Z's, however they are spelled."""

from math import pi

import numpy as np
import pytest
from numpy.testing import assert_allclose

import qfs
from qfs.circuits import Circuit, features, gate
from qfs.native.cones import Cone
from qfs.native.fusion import Block, PhaseLayer, fuse, fusions
from qfs.native.reference import reference_states
from qfs.native.statevector.evaluator import state_vectors
from tests.native.local_circuits import Metcalf, band, near_pi
from tests.random_circuits import random_circuit

N = 8


def between(before, after):
    """CX, RZ, CX between changes of basis, given as (name, *angles) for each qubit."""

    def rotation(pair, angle):
        def turned(gates):
            return [gate(name, q, *angles) for q in pair for name, *angles in gates(q)]

        core = [gate("cx", pair), gate("rz", pair[1], angle), gate("cx", pair)]
        return [*turned(before), *core, *turned(after)]

    return rotation


def each(*gates):
    return lambda q: gates


def on_the_control(outer, inner):
    return lambda pair, angle: [gate(outer, pair), gate(inner, pair[0], angle), gate(outer, pair)]


HARDWARE_H = each(("rz", pi / 2), ("sx",), ("rz", pi / 2))
SPELLINGS = {
    "rxx": lambda pair, angle: [gate("rxx", pair, angle)],
    "ryy": lambda pair, angle: [gate("ryy", pair, angle)],
    "rxx with rx": lambda pair, angle: [gate("rxx", pair, angle), gate("rx", pair[0], angle)],
    "rxx with y": lambda pair, angle: [gate("rxx", pair, angle), gate("y", pair[1])],
    "h": between(each(("h",)), each(("h",))),
    "u": between(each(("u", pi / 2, 0, pi)), each(("u", pi / 2, 0, pi))),
    "rz and sx": between(HARDWARE_H, HARDWARE_H),
    "rx": between(each(("rx", pi / 2)), each(("rx", -pi / 2))),
    "sdg and h": between(each(("sdg",), ("h",)), each(("h",), ("s",))),
    "an axis for each qubit": between(lambda q: [("ry", 1.0 + q)], lambda q: [("ry", -1.0 - q)]),
    "cx": on_the_control("cx", "rx"),
    "cy": on_the_control("cy", "ry"),
}


def lowered(circuit, seed=0):
    return circuit.lowered(near_pi(seed, 3, circuit.n_columns, 1.0))


def joint(fused):
    """How many blocks, and how many layers of phases, join qubits."""
    blocks = [item for item in fused if isinstance(item, Block) and len(item.qubits) > 1]
    layers = [item for item in fused if isinstance(item, PhaseLayer)]
    return len(blocks), sum(any(len(qubits) > 1 for qubits, _ in item.terms) for item in layers)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_commuting_layer_is_one_layer_of_phases(spelling):
    x = features(N)
    ops = [gate("u", q, x[q], x[q - 1], 0.3) for q in range(N)]
    for pair in band(N, 4):
        ops += SPELLINGS[spelling](pair, x[pair[0]] * x[pair[1]])
    imported = qfs.FeatureMap.from_circuit(qfs.FeatureMap.from_circuit(Circuit(N, ops)).to_qasm())
    for written in (Circuit(N, ops), imported.circuit()):
        circuit, values = lowered(written)
        assert joint(fuse(circuit)) == (0, 1)
        expected = reference_states(circuit, values)
        assert_allclose(state_vectors(circuit, values), expected, atol=1e-13)


def test_pauli_maps_with_an_axis_for_each_qubit():
    across = [(q, r) for q in range(0, N, 2) for r in range(1, N, 2)]
    for paulis, pairs in [(["Z", "YY"], "full"), (["Y", "XY"], across)]:
        circuit = qfs.PauliFeatureMap(paulis=paulis, entanglement=pairs).circuit(N)
        assert joint(fuse(lowered(circuit)[0])) == (0, 2)


def test_a_change_of_basis_that_does_not_pay_is_left_out():
    x = features(N)
    ops = [gate(name, pair, x[0]) for pair in band(N, 1) for name in ("rxx", "ryy", "rzz")]
    assert joint(fuse(lowered(Circuit(N, ops))[0])) == (N - 1, 0)


def test_a_light_cone_and_a_bond_follow_the_layers_and_not_their_order():
    circuit = lowered(Metcalf(reach=3).circuit(60))[0]
    assert Cone(circuit, [30], [30], None).qubits == list(range(24, 37))
    assert max(Cone(circuit, range(60), range(60), None).mps.bonds) == 2**6


@pytest.mark.parametrize("seed", range(30))
def test_other_bases_keep_the_unitary_and_its_global_phase(seed, monkeypatch):
    rng, x = np.random.default_rng(seed), features(3)
    ops = list(random_circuit(seed, 3, 6).ops)
    fixed = ["h", "h", "x", "y", "z", "s", "sdg", "sx", "sxdg", "t"]
    for _ in range(25):
        a, b, _ = rng.permutation(3)
        axis, angle = str(rng.choice([*"xyz"])), [x[a], 0.7, pi / 2][rng.integers(3)]
        ops += [
            [gate(str(rng.choice(fixed)), a), gate(str(rng.choice(fixed)), b)],
            [gate(f"r{axis}", a, angle)],
            [gate(f"r{axis}{axis}", (a, b), angle)],
            on_the_control(f"c{rng.choice([*'xy'])}", f"r{axis}")((a, b), angle),
        ][rng.integers(4)]
    circuit, values = lowered(random_circuit(seed, 3, 6).with_ops(ops), seed)
    _, turned = fusions(circuit)
    monkeypatch.setattr("qfs.native.statevector.program.fuse", lambda _: turned)
    assert_allclose(state_vectors(circuit, values), reference_states(circuit, values), atol=1e-13)
