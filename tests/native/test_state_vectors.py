"""The fused engine and its matrix products, against the plain NumPy simulator."""

import tracemalloc
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import qfs
from qfs.circuits import GATES, Batch, Circuit, Probabilities, features, gate
from qfs.native import cones
from qfs.native.fusion import PhaseLayer, fuse
from qfs.native.reference import reference_states
from qfs.native.statevector import inner_products, overlaps
from qfs.native.statevector.evaluator import state_vectors
from tests.random_circuits import random_circuit

DIAGONAL_AND_CX = (*[name for name, known in GATES.items() if known.diagonal], "cx", "cx", "h")


def assert_equals_reference(circuit, rows):
    """The global phase included."""
    states = state_vectors(*circuit.lowered(rows))
    assert states.dtype == np.complex128
    assert_allclose(states, reference_states(circuit, rows), atol=1e-12)


# Up to 8 qubits the lanes hold rows, from 11 parts of one state, and in between both.
@pytest.mark.parametrize("names", [tuple(GATES), DIAGONAL_AND_CX], ids=["all", "phases"])
@given(seed=st.integers(0, 10**6), n=st.integers(1, 12), n_rows=st.integers(1, 10))
def test_random_circuits(names, seed, n, n_rows):
    rows = np.random.default_rng(seed).normal(size=(n_rows, 3))
    assert_equals_reference(random_circuit(seed, n, 60, names=names), rows)


@pytest.mark.parametrize(
    ("feature_map", "n_columns"),
    [
        (qfs.ZZFeatureMap(), 13),
        (qfs.PauliFeatureMap(paulis=("Y", "XZ", "ZYX"), entanglement="linear"), 9),
        (qfs.HamiltonianFeatureMap(), 9),
        (qfs.AmplitudeFeatureMap(), 500),
        (qfs.CovariantFeatureMap(), 20),
        (qfs.ReuploadingFeatureMap(layers=20), 4),
    ],
    ids=lambda value: type(value).__name__,
)
def test_feature_maps(feature_map, n_columns):
    X = np.random.default_rng(0).normal(size=(2, n_columns))
    assert_equals_reference(*feature_map.encode(X))


def test_threads_share_the_stages_of_a_few_long_states(monkeypatch):
    monkeypatch.setattr("qfs.native.statevector.evolution._QUBITS_TO_SHARE", 14)
    monkeypatch.setattr("qfs.native.statevector.evolution._WORK_FOR_A_TILE", 2**30)
    rows = np.random.default_rng(0).normal(size=(2, 3))
    assert_equals_reference(random_circuit(0, 14, 150), rows)


def test_rows_that_repeat_some_values_of_earlier_rows():
    rows = np.random.default_rng(0).integers(2, size=(40, 3)).astype(float)
    assert_equals_reference(random_circuit(0, 4, 30), rows)


def test_a_circuit_without_gates_or_columns():
    assert state_vectors(Circuit(2), np.empty((2, 0))).tolist() == [[1, 0, 0, 0]] * 2


def test_fusion_goes_by_structure_and_not_by_how_a_layer_is_spelt():
    x = features(6)
    ops = [gate("h", q) for q in range(6)] + [gate("p", q, x[q]) for q in range(6)]
    for i, j in combinations(range(6), 2):
        ops += [gate("cx", (i, j)), gate("p", j, x[i] * x[j]), gate("cx", (i, j))]
    fused = fuse(Circuit(6, ops * 2).lowered(np.empty((0, 6)))[0])
    assert [isinstance(item, PhaseLayer) for item in fused] == ([False] * 6 + [True]) * 2


def test_cx_gates_that_do_not_undo_each_other_stay():
    ladder = [gate("cx", pair) for pair in pairwise(range(4))]
    turns = [gate(name, q, x) for name in ("rz", "rx") for q, x in enumerate(features(4))]
    circuit = Circuit(4, [*turns, *ladder, *turns[:4], *ladder, *turns])
    assert_equals_reference(circuit, np.random.default_rng(0).normal(size=(3, 4)))


def random_states(n_rows, n_qubits):
    states = np.random.default_rng(n_rows).normal(size=(n_rows, 2 << n_qubits)).view(complex)
    return states / np.linalg.norm(states, axis=1, keepdims=True)


@pytest.mark.parametrize("long_state", [2**7, 2**8], ids=["stretches", "tiles"])
@pytest.mark.parametrize("room", [2, 11, 20, 100])
def test_blocks_tiles_and_passes_make_the_plain_product(monkeypatch, room, long_state):
    monkeypatch.setattr(overlaps, "MEMORY_FOR_STATES", room * 16 << 7)
    monkeypatch.setattr(inner_products, "_ROWS_IN_A_TILE", 9)
    monkeypatch.setattr(inner_products, "_LONG_ROWS_IN_A_TILE", 18)
    monkeypatch.setattr(inner_products, "_AMPLITUDES_IN_A_PASS", 4)
    monkeypatch.setattr(inner_products, "_LONG_STATE", long_state)
    left, right = random_states(23, 7), random_states(13, 7)
    square = overlaps.squared_overlaps(7, (np.copy, left), None)
    assert_allclose(square, abs(left @ left.conj().T) ** 2, atol=1e-14)
    assert np.array_equal(square, square.T)
    between = overlaps.squared_overlaps(7, (np.copy, left), (np.copy, right))
    assert_allclose(between, abs(left @ right.conj().T) ** 2, atol=1e-14)


def test_states_beyond_the_budget_are_never_all_held(monkeypatch):
    kernel, X = qfs.FidelityKernel(), np.random.default_rng(0).normal(size=(48, 15))
    expected = kernel(X)
    monkeypatch.setattr(overlaps, "MEMORY_FOR_STATES", 12 * 2**20)  # all 48 take 24 MiB
    tracemalloc.start()
    try:
        matrix, peak = kernel(X), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 13 * 2**20
    assert_allclose(matrix, expected, atol=1e-13)


def test_a_deep_narrow_circuit_is_run_without_laying_out_an_mps(monkeypatch):
    monkeypatch.setattr(cones, "MPSLayout", None)
    circuit, row = random_circuit(0, 11, 1500), np.array([[0.3, -1.2, 0.8]])
    batch = Batch(circuit, row, Probabilities(tuple(range(11))))
    (found,) = qfs.Executor("native").run([batch])
    assert_allclose(found.values, abs(reference_states(circuit, row)) ** 2, atol=1e-12)
