import numpy as np
import pytest

from qfs.circuits import (
    ALL_GATES,
    GATES,
    Circuit,
    features,
    gate,
    require_universal,
    to_native,
    translate,
)
from qfs.circuits.rules import MORE_RULES, RULES
from qfs.circuits.translation import controlled
from qfs.core.errors import UnsupportedError
from qfs.native.reference import reference_states
from tests.random_circuits import random_circuit

ROWS = np.random.default_rng(0).uniform(-3, 3, (2, 3))


def assert_same_states(first, second):
    overlaps = np.vecdot(reference_states(first, ROWS), reference_states(second, ROWS))
    np.testing.assert_allclose(abs(overlaps), 1, atol=1e-12)


@pytest.mark.parametrize("name", ALL_GATES)
def test_each_rule_and_inverse_matches_its_gate(name):
    known = ALL_GATES[name]
    op = gate(name, [2, 0, 1][: known.n_qubits], *[0.7, -1.9, 2.3][: known.n_angles])
    start = random_circuit(1, n_gates=40, names=("u", "cx"))
    for rule in RULES[name] + MORE_RULES.get(name, []):
        assert_same_states(
            start.with_ops([*start.ops, op]),
            start.with_ops([*start.ops, *rule(*op.qubits, *op.angles)]),
        )
    assert_same_states(start, start.with_ops([*start.ops, op, *op.inverse()]))


@pytest.mark.parametrize(
    "basis", ["rz sx x cx", "rz sx x ecr", "rz sx cz", "rx ry cz", "rx rz cz", "rz ry rzz"]
)
def test_every_gate_reaches_a_device_basis(basis):
    gates = frozenset(basis.split())
    circuit = random_circuit(2, n_gates=200)
    translated = translate(circuit, set(gates))
    assert {op.name for op in circuit.ops} == set(GATES)
    assert {op.name for op in translated.ops} <= gates
    assert_same_states(circuit, translated)


@pytest.mark.parametrize(
    ("basis", "cause"),
    [
        ("rx rz", "no two-qubit gate entangles"),
        ("u swap", "no two-qubit gate entangles"),
        ("h t cx", "no one-qubit gate has a free angle"),
        ("rz x cz", "do not reach every rotation"),
        ("gpi rzz", "do not reach every rotation"),
    ],
)
def test_a_gate_set_that_is_not_universal_is_refused_with_the_cause(basis, cause):
    gates, circuit = frozenset(basis.split()), random_circuit(0, names=("u", "cx"))
    for refuse in (translate, to_native, lambda _, gates: require_universal(gates)):
        with pytest.raises(UnsupportedError, match=cause):
            refuse(circuit, gates)


@pytest.mark.parametrize(
    ("basis", "digest"),
    [
        ("rz sx x cz", "1ae27fed42a0"),
        ("rz sx x ecr", "d8b51e5583dd"),
        ("rz sx sxdg x cz prx gpi2 rxx", "ba0cb7b03777"),
        ("rz ry rzz", "71dd25a0297a"),
    ],
)
def test_translations_that_name_paid_work_are_those_of_0_1_0(basis, digest):
    ops = [
        gate(name, range(g.n_qubits), *features(g.n_angles)) for name, g in sorted(GATES.items())
    ]
    assert translate(Circuit(3, ops), frozenset(basis.split())).digest.startswith(digest)


def test_a_misspelled_gate_is_refused():
    with pytest.raises(UnsupportedError, match="Unknown gate 'rzzz'.*rzz"):
        require_universal({"u", "rzzz"})


def test_controlled_ops_act_only_where_the_control_is_one():
    circuit = random_circuit(3, n_gates=60)
    both = Circuit(4, [gate("h", 3), *controlled(circuit.ops, 3)], 3)
    states = reference_states(both, ROWS).reshape(2, 8, 2) * np.sqrt(2)
    np.testing.assert_allclose(abs(states[:, 0, 0]), 1)
    np.testing.assert_allclose(abs(np.vecdot(states[:, :, 1], reference_states(circuit, ROWS))), 1)
