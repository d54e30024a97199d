"""Matrix product states and light cones, against the plain NumPy simulator."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import chisquare

import qfs
from qfs.circuits import (
    GATES,
    Batch,
    Circuit,
    Expectations,
    PairBatch,
    Pairs,
    Probabilities,
    Samples,
    States,
    Weighted,
    features,
    gate,
)
from qfs.circuits.outcomes import from_states
from qfs.core.errors import InputError
from qfs.execution import Executor
from qfs.native.cones import Cone, light_cone
from qfs.native.fusion import fuse
from qfs.native.mps.contraction import contraction
from qfs.native.mps.dense_overlaps import Side, dense_overlaps
from qfs.native.mps.evaluator import MPSEvaluator
from qfs.native.mps.overlaps import mps_overlaps
from qfs.native.mps.states import ExactMPS
from qfs.native.observables import terms_of
from qfs.native.reference import reference_states
from qfs.native.statevector.evaluator import VectorEvaluator
from tests.native.local_circuits import local_circuit, near_pi
from tests.random_circuits import random_circuit

WIDTHS = [3, 4, 5, 7, 8, 9, 11, 12, 13, 14, 15, 16]


def mps_of(circuit, max_bond=256):
    qubits = range(circuit.n_qubits)
    return Cone(circuit, qubits, qubits, max_bond).mps


def overlaps_by_mps(circuit, left, right, max_bond=256):
    mps = mps_of(circuit, max_bond)
    sides = (mps, left), None if right is None else (mps, right)
    if not isinstance(mps, ExactMPS):
        return dense_overlaps(*[side and Side(*side) for side in sides])
    return mps_overlaps(contraction(mps.patterns, mps.patterns), *sides)


def overlaps_by_reference(circuit, left, right):
    return abs(reference_states(circuit, left).conj() @ reference_states(circuit, right).T) ** 2


def some_paulis(n, seed):
    rng = np.random.default_rng(seed)
    short = [
        "I" * q + "".join(rng.choice(list("XYZ"), 2)) + "I" * (n - q - 2) for q in range(n - 1)
    ]
    return Expectations((*short, "Z" * n, "Y" + "I" * (n - 2) + "X", "I" * (n - 1) + "Z"))


def truncating(max_bond, **settings):
    return Executor({"name": "native", "options": {"max_bond": max_bond}, **settings})


@pytest.mark.parametrize("n", WIDTHS)
def test_mps_and_cones_equal_state_vectors(n):
    circuit, values = local_circuit(n, n, layers=3).lowered(near_pi(n, 4, n))
    states = reference_states(circuit, values)
    expected = abs(states[:3].conj() @ states.T) ** 2
    assert expected.min() > 0.02

    matrix, error = overlaps_by_mps(circuit, values[:3], values)
    assert_allclose(matrix, expected, atol=1e-12)
    assert error == 0

    paulis = some_paulis(n, n)
    terms, means = terms_of(paulis), from_states(states, paulis)
    assert_allclose(MPSEvaluator(mps_of(circuit)).means(values, terms)[0], means, atol=1e-12)
    for term, column in zip(terms, means.T, strict=True):
        flipped = [q for q, operator in term.operators.items() if operator.flips]
        evaluator = VectorEvaluator(*light_cone(fuse(circuit), term.operators, flipped))
        assert_allclose(evaluator.means(values, [term])[0][:, 0], column, atol=1e-12)


@pytest.mark.parametrize("name", [name for name, known in GATES.items() if known.n_qubits > 1])
def test_every_joint_gate_across_a_gap_and_in_any_order(name):
    x, known = features(5), GATES[name]
    turns = [gate("u", q, x[q], 0.3 + q, x[q - 1]) for q in range(5)]
    joint = [
        gate(name, qs[: known.n_qubits], *x[: known.n_angles]) for qs in [(4, 0, 2), (1, 3, 0)]
    ]
    circuit, values = Circuit(5, [*turns, joint[0], *turns, joint[1], *turns]).lowered(
        near_pi(0, 3, 5)
    )
    expected = overlaps_by_reference(circuit, values, values)
    assert_allclose(overlaps_by_mps(circuit, values, values)[0], expected, atol=1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_deep_circuits_lose_nothing_at_full_bond_dimension(seed):
    circuit, values = random_circuit(seed, 6, 60).lowered(near_pi(seed, 3, 3, 0.05))
    matrix, error = overlaps_by_mps(circuit, values, values, max_bond=8)
    assert_allclose(matrix, overlaps_by_reference(circuit, values, values), atol=1e-12)
    assert error == 0


@pytest.mark.parametrize("memory", [1, 2**30])
def test_every_block_and_lane_lands_in_its_place(monkeypatch, memory):
    monkeypatch.setattr("qfs.native.mps.overlaps.MEMORY_FOR_STATES", memory)
    circuit, values = local_circuit(1, 5).lowered(near_pi(1, 21, 5))
    expected = overlaps_by_reference(circuit, values, values)
    assert_allclose(overlaps_by_mps(circuit, values[:19], values[8:])[0], expected[:19, 8:])
    above = np.triu_indices(21, 1)
    assert_allclose(overlaps_by_mps(circuit, values, None)[0][above], expected[above])


def test_halves_of_a_pair_may_be_different_circuits():
    first = local_circuit(0, 6)
    second = first.with_ops([*first.ops, gate("rzz", (0, 5), 0.4)]).inverse()
    rows, zeros = near_pi(0, 4, 6), Probabilities.of_zeros(range(6))
    batch = PairBatch(first, second, rows, rows, Pairs("triangle", 4, 4), zeros)
    expected = Executor("reference").run([batch])[0].values
    for executor in (Executor("native"), truncating(64)):
        assert_allclose(executor.run([batch])[0].values, expected, atol=1e-12)


@pytest.mark.parametrize(
    "wanted",
    [
        Probabilities((5, 0, 3)),
        Probabilities((6, 1), ((1, 0), (0, 0))),
        Weighted.of((4, 2), [[[1, -1], [2, 2]], [[0.3, 1], [1, -0.2]], [[3, 3], [1, 1]]]),
    ],
)
def test_distributions_and_weights_from_an_mps(wanted):
    batch = Batch(local_circuit(2, 7), near_pi(2, 3, 7), wanted)
    expected = Executor("reference").run([batch])[0].values
    assert_allclose(truncating(64).run([batch])[0].values, expected, atol=1e-12)


def test_samples_from_an_mps_follow_the_joint_distribution():
    circuit, row, qubits = local_circuit(3, 8), near_pi(3, 1, 8, 1.0), (7, 0, 2, 3, 4, 6, 1)
    batch = Batch(circuit, row, Samples(qubits), 20_000)
    bits = truncating(64, seed=0).run([batch])[0].values[0]
    counts = np.bincount(bits @ (1 << np.arange(7)[::-1]), minlength=128)
    expected = 20_000 * from_states(reference_states(circuit, row), Probabilities(qubits))[0]
    common = expected > 5
    pooled = [np.append(c[common], c[~common].sum()) for c in (counts, expected)]
    assert chisquare(*pooled).pvalue > 1e-3
    assert np.array_equal(truncating(64, seed=0).run([batch])[0].values[0], bits)


@pytest.mark.parametrize(
    ("edges", "bond"),
    [
        (list(pairwise(range(30))), 2),
        ([(q, (q + 1) % 30) for q in range(30)], 4),
        ([(15, q) for q in range(30) if q != 15], 2),
        (list(pairwise(np.random.default_rng(0).permutation(30))), 2),
    ],
    ids=["line", "ring", "star", "shuffled line"],
)
def test_a_layer_of_phases_gets_the_bond_of_its_graph(edges, bond):
    x = features(30)
    ops = [gate("h", q) for q in range(30)] + [gate("rzz", edge, x[edge[0]]) for edge in edges]
    assert max(mps_of(Circuit(30, ops)).bonds) == bond


def test_a_ladder_of_cx_gates_is_not_fused_into_long_wires():
    ladder = [gate("cx", pair) for pair in pairwise(range(30))]
    turns = [gate("rz", q, x) for q, x in enumerate(features(30))]
    ops = [*[gate("h", q) for q in range(30)], *ladder, *turns, *ladder[::-1]]
    assert max(mps_of(Circuit(30, ops)).bonds) <= 4


@pytest.mark.parametrize(
    "feature_map", [qfs.HamiltonianFeatureMap(steps=3, time=0.2), qfs.ZZFeatureMap()], ids=repr
)
def test_truncation_stays_within_the_error_it_reports(feature_map):
    X, kernel = near_pi(0, 4, 8, 0.15), qfs.FidelityKernel(feature_map)
    exact, errors = kernel(X, backend="reference"), []
    for max_bond in (2, 6):
        result = kernel.evaluate(X, backend=truncating(max_bond))
        errors.append(abs(result.values - exact).max())
        assert 1e-10 < errors[-1] <= result.info["truncation_error"]
        assert f"max_bond={max_bond}" in result.notes[0]
    assert errors[1] < errors[0] / 5
    assert result.info["truncation_error"] < 0.2

    batch = Batch(*feature_map.encode(X), some_paulis(feature_map.n_qubits(8), 0))
    means, exact = truncating(6).run([batch])[0], Executor("reference").run([batch])[0]
    assert 0 < abs(means.values - exact.values).max() <= means.info["truncation_error"] < 0.2


def test_the_bound_is_the_discarded_schmidt_value():
    # cos(0.1)|00> + sin(0.1)|11> cut to |00> lies at the trace distance sin(0.1).
    circuit = Circuit(2, [gate("ry", 0, 0.2), gate("cx", (0, 1))])
    result = truncating(1).run([Batch(circuit, np.empty((1, 0)), Probabilities((0, 1)))])[0]
    assert_allclose(result.values, [[1, 0, 0, 0]], atol=1e-12)
    assert result.info["truncation_error"] == pytest.approx(np.sin(0.1))


@pytest.mark.parametrize("max_bond", [0, 129, 2.5, True, "many"])
def test_a_bad_bond_dimension_is_refused(max_bond):
    with pytest.raises(InputError, match="max_bond"):
        truncating(max_bond)


def test_state_vectors_are_not_passed_off_as_truncated():
    with pytest.raises(InputError, match="Leave out `max_bond`"):
        truncating(2).run([Batch(Circuit(1), np.empty((1, 0)), States())])


def test_pairs_run_in_parts_report_their_worst_bound_once(monkeypatch):
    kernel, X = qfs.FidelityKernel(test="swap"), near_pi(0, 4, 3, 0.3)
    whole = kernel.evaluate(X, backend=truncating(2))
    monkeypatch.setattr("qfs.backends.simulators._BYTES_FOR_A_BLOCK", 1)
    parts = kernel.evaluate(X, backend=truncating(2))
    assert_allclose(parts.values, whole.values, atol=1e-12)
    assert parts.info["truncation_error"] == pytest.approx(whole.info["truncation_error"])
    assert len(parts.notes) == 1 and parts.notes == whole.notes
