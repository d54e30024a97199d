"""Kernels of circuits that entangle no qubits, or only small groups of them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import qfs
from qfs.circuits import GATES, Circuit, features, gate
from qfs.core.errors import UnsupportedError
from qfs.native.reference import reference_states
from qfs.native.statevector import factors
from tests.random_circuits import random_circuit

ANGLES = qfs.FidelityKernel(qfs.AngleFeatureMap(rotation="Y"))
ONE_QUBIT = tuple(name for name, known in GATES.items() if known.n_qubits == 1)


def cosines(X, Y):
    return np.prod(np.cos((X[:, None] - Y) / 2) ** 2, axis=-1)


@pytest.mark.parametrize("n_qubits", [1, 10, 300])
def test_angles_give_a_product_of_cosines_even_where_it_is_tiny(monkeypatch, n_qubits):
    monkeypatch.setattr(factors, "_ROWS_IN_A_STRIP", 16)
    X, executor = np.random.default_rng(0).uniform(0, 2.5, (45, n_qubits)), qfs.Executor()
    assert_allclose(ANGLES(X, backend=executor), cosines(X, X), rtol=1e-11)
    assert executor.usage.circuits == 45
    assert_allclose(ANGLES(X[:18], X[18:]), cosines(X[:18], X[18:]), rtol=1e-11)


def test_shots_are_drawn_from_the_same_values():
    X = np.random.default_rng(0).normal(0, 0.1, (9, 100))
    backend = {"shots": 10**6, "seed": 0}
    assert_allclose(ANGLES(X, backend=backend), cosines(X, X), rtol=0, atol=3e-3)
    assert_allclose(ANGLES(X[:2], X[2:], backend), cosines(X[:2], X[2:]), rtol=0, atol=3e-3)


def side_by_side(seed):
    """Random circuits on scattered groups of 3, 2, 1 and 1 qubits, and then swaps among all."""
    ops = []
    for k, group in enumerate([(5, 0, 3), (6, 1), (2,), (4,)]):
        part = random_circuit(seed + k, len(group), 15)
        ops += [op._replace(qubits=tuple(group[q] for q in op.qubits)) for op in part.ops]
    swaps = [gate("swap", (q, q + 1)) for q in range(6)]
    return Circuit(7, [*ops, *swaps, *random_circuit(seed, 7, 15, names=ONE_QUBIT).ops], 3)


@pytest.mark.parametrize("seed", range(5))
def test_any_gates_within_small_groups(seed):
    circuit, rows = side_by_side(seed), np.random.default_rng(seed).normal(size=(11, 3))
    overlaps, states = qfs.Executor().own_overlaps(circuit), reference_states(circuit, rows)
    expected, square = abs(states @ states.conj().T) ** 2, overlaps(rows, None)
    assert_allclose(square, expected, rtol=0, atol=1e-13)
    assert np.array_equal(square, square.T)
    assert_allclose(overlaps(rows[:2], rows[2:]), expected[:2, 2:], rtol=0, atol=1e-13)


def test_it_goes_by_what_the_gates_do():
    x, executor = features(6), qfs.Executor()
    turns = [gate("ry", q, x[q]) for q in range(6)]
    undone = [gate("cx", (q, q + 1)) for q in range(5) for _ in range(2)]
    assert executor.own_overlaps(Circuit(6, turns + undone))
    assert not executor.own_overlaps(Circuit(6, turns + undone[::2]))


def test_settings_that_need_circuits_are_not_passed_over():
    X = np.random.default_rng(0).normal(size=(3, 4))
    with pytest.raises(UnsupportedError, match="copies"):
        ANGLES(X, backend={"copies": 2})
    truncated = ANGLES.evaluate(X, backend={"options": {"max_bond": 2}})
    assert truncated.info["truncation_error"] == 0
