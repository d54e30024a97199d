"""Compression by default: its bound against state vectors, and when the planner takes it."""

import tracemalloc
from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binom

import qfs
from qfs.circuits import (
    Batch,
    Circuit,
    Expectations,
    Probabilities,
    Samples,
    Weighted,
    features,
    gate,
)
from qfs.circuits.outcomes import from_states
from qfs.execution import Executor
from qfs.native.cones import Cone
from qfs.native.mps.dense_overlaps import Side, dense_overlaps
from qfs.native.mps.pivoting import pivoted_qr
from qfs.native.mps.truncation import CompressedMPS, layers_of
from qfs.native.reference import reference_states
from tests.native.local_circuits import Metcalf, band, local_circuit, near_pi, up_to_two
from tests.random_circuits import random_circuit


@pytest.fixture
def no_vectors(monkeypatch):
    """As if the few qubits that a state vector can check were many."""
    monkeypatch.setattr("qfs.native.cones.vectors_fit", lambda n_qubits: False)


def compressing(circuit, angle):
    layout = Cone(circuit, range(circuit.n_qubits), range(circuit.n_qubits), None).layout
    layers = layers_of(layout, circuit.n_columns)
    return CompressedMPS(layers, layout.order, [1] * (circuit.n_qubits + 1), angle, np.inf)


def angles_to_the_true_states(circuit, values, angle):
    """The true angles, and those stated."""
    mps, states = compressing(circuit, angle), reference_states(circuit, values)
    true, stated = [], []
    for group in mps.groups(values, slice(0, len(values))):
        for k, state in enumerate(states[group.rows]):
            vector = reduce(lambda a, b: np.tensordot(a, b, 1), [t[k] for t in group.tensors])
            vector = vector[0, ..., 0].transpose(np.argsort(mps.order)).ravel()
            overlap = np.vdot(vector, state)
            true.append(np.arctan2(np.linalg.norm(state - overlap * vector), abs(overlap)))
        stated += list(group.angles)
    return np.array(true), np.array(stated)


@pytest.mark.parametrize("shape", [(1, 1), (2, 40), (40, 3), (33, 17), (50, 64)])
@pytest.mark.parametrize("tolerance", [1e-2, 1e-13])
def test_a_pivoted_qr_states_its_loss_at_nearly_the_least_rank(shape, tolerance):
    rng, size = np.random.default_rng(0), min(shape)
    u, v = (np.linalg.qr(rng.normal(size=(3, n, 2 * size)).view(complex))[0] for n in shape)
    values = np.array([[0.9], [0.4], [0.0]]) ** np.arange(size)
    matrices = u * values[:, None] @ v.mT
    matrices[2, :, 1::2] = 0
    q, r, lost = pivoted_qr(matrices, np.full(3, tolerance**2))
    assert (lost <= tolerance**2).all()
    assert_allclose(np.linalg.norm(matrices - q @ r, axis=(1, 2)), np.sqrt(lost), atol=1e-14)
    ranks = q.any(axis=1).sum(axis=1)
    assert_allclose(q.conj().mT @ q, np.eye(ranks.max()) * q.any(axis=1)[:, None], atol=1e-14)
    assert (ranks <= (values > tolerance / 10).sum(axis=1)).all()


@pytest.mark.parametrize("seed", range(12))
def test_the_bound_holds_on_random_circuits(seed):
    circuit = [
        random_circuit(seed, 8, 50),
        local_circuit(seed, 9, layers=4, reach=4),
        Metcalf(reach=4, gamma=0.1 * (1 + seed // 3)).circuit(10),
    ][seed % 3]
    circuit, values = circuit.lowered(near_pi(seed, 3, circuit.n_columns, 0.1) - 2)
    for angle in (0.7, 0.2, 1e-3, 5e-11):
        true, stated = angles_to_the_true_states(circuit, values, angle)
        assert (true <= stated + 1e-13).all() and (stated <= 1.1 * angle).all()


def test_the_bound_is_the_angle_of_the_discarded_schmidt_value():
    # cos(0.05)|00> + sin(0.05)|11> is cut to |00> if the tolerance allows that, and else kept.
    circuit = Circuit(2, [gate("ry", 0, 0.1), gate("cx", (0, 1))])
    for allowed, lost in [(0.06, 0.05), (0.04, 0.0)]:
        found = angles_to_the_true_states(circuit, np.empty((1, 0)), allowed)
        assert_allclose(found, [[lost], [lost]], atol=1e-14)


@pytest.mark.parametrize("seed", [95, 97, 118])
def test_the_bound_allows_for_partial_swaps_that_lengthen_what_was_cut(seed):
    # On these seeds the true angle exceeds the plain sum of the losses by a tenth.
    rng, n, ops = np.random.default_rng(seed), 3 + seed % 2, []
    for _ in range(3):
        pair = rng.permutation(n)[:2]
        ops += [*(gate("ry", q, rng.uniform(0, 3)) for q in pair), gate("cx", pair)]
    pair, (x,) = rng.permutation(n)[:2], features(1)
    circuit = Circuit(n, ops + [gate(name, pair, x) for name in ("rxx", "ryy", "rzz")])
    true, stated = angles_to_the_true_states(circuit, np.geomspace(0.003, 0.2, 12)[:, None], 0.05)
    assert true.max() > 0.001 and (true <= stated + 1e-13).all()


def test_rounding_does_not_widen_a_deep_circuit(monkeypatch):
    bonds, x, ops = [], features(12), []
    monkeypatch.setattr(CompressedMPS, "_check", lambda self, k, now, _: bonds.append(max(now)))
    for layer in range(100):
        for q in range(layer % 2, 11, 2):
            ops += [gate("u", q, x[q], x[q + 1], 0.3), gate("swap", (q, q + 1))]
    true, stated = angles_to_the_true_states(Circuit(12, ops), up_to_two(0, 1, 12), 5e-11)
    assert max(bonds) == 1 and true <= stated + 1e-13 < 5e-11  # it stays a product state


def test_every_measurement_is_within_its_stated_bound(no_vectors):
    feature_map, X = Metcalf(reach=5), up_to_two(0, 4, 13)
    states = reference_states(*feature_map.encode(X))
    fidelities, kernel = abs(states.conj() @ states.T) ** 2, qfs.FidelityKernel(feature_map)
    tolerant = qfs.FidelityKernel(feature_map, bit_flips=1)
    found = [
        (kernel.evaluate(X), fidelities),
        (kernel.evaluate(X, X[:3]), fidelities[:, :3]),
        (tolerant.evaluate(X[:1], X[1:2]), tolerant(X[:1], X[1:2], backend="reference")),
    ]
    for wanted in [
        Expectations(("Y" * 13, "I" * 6 + "XZ" + "I" * 5)),
        Probabilities((9, 2, 6)),
        Weighted.of((6, 3), [[[30, -10], [1, 2]]]),
    ]:
        batch = Batch(*feature_map.encode(X), wanted)
        found.append((Executor().run([batch])[0], from_states(states, wanted)))
    for result, expected in found:
        assert abs(result.values - expected).max() <= result.info["truncation_error"] < 1e-10
    assert "within 1e-10 of exact" in found[0][0].notes[0]


def test_shots_allow_a_bias_far_below_their_noise(no_vectors):
    feature_map, X, shots = Metcalf(reach=5), up_to_two(0, 3, 18), 10_000
    kernel, executor = qfs.FidelityKernel(feature_map), Executor({"shots": shots, "seed": 0})
    sampled = kernel.evaluate(X, backend=executor)
    assert abs(sampled.values - kernel(X)).max() < 2 / np.sqrt(shots)
    local = qfs.ProjectedKernel(feature_map).embed(X[:1], executor)
    bits = executor.run([Batch(*feature_map.encode(X[:1]), Samples(tuple(range(18))), 100)])[0]
    for result, noise in [(sampled, 0.005), (local, 0.01), (bits, 0.05)]:
        assert 1e-10 < result.info["truncation_error"] < noise / 400


@pytest.mark.parametrize("memory", [1, 2**17, 2**30])
def test_every_group_and_block_lands_in_its_place(no_vectors, monkeypatch, memory):
    monkeypatch.setattr("qfs.native.mps.overlaps.MEMORY_FOR_STATES", memory)
    monkeypatch.setattr("qfs.native.mps.truncation._BYTES_FOR_A_GROUP", memory // 4)
    kernel, X = qfs.FidelityKernel(Metcalf(reach=6)), up_to_two(1, 12, 11)
    X[2:4] = 1  # product states, with smaller bonds than their neighbors'
    expected = kernel(X, backend="reference")
    assert_allclose(kernel(X), expected, rtol=0, atol=1e-10)
    assert_allclose(kernel(X[:9], X[4:]), expected[:9, 4:], rtol=0, atol=1e-10)


def test_sketches_stay_within_the_bound_that_they_add():
    circuit, values = Metcalf(reach=5, gamma=0.3).circuit(12).lowered(up_to_two(0, 9, 12))
    states, side = reference_states(circuit, values), Side(compressing(circuit, 1e-11), values)
    for slack in (1e-3, 1e-7):
        matrix, bound = dense_overlaps(side, side, slack)
        error = abs(matrix - abs(states.conj() @ states.T) ** 2).max()
        assert slack / 100 < error <= bound <= 1.001 * slack


def test_one_entangled_row_does_not_widen_the_others():
    X = np.ones((200, 20))
    X[100] = up_to_two(0, 1, 20)
    circuit, values = Metcalf(reach=6).circuit(20).lowered(X)
    tracemalloc.start()
    try:
        groups = list(compressing(circuit, 5e-11).groups(values, slice(0, 200)))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    widest = max(groups, key=lambda group: max(group.bonds))
    assert 200 * widest.nbytes / len(widest) > 2 * peak


def test_state_vectors_keep_the_circuits_on_which_they_are_cheaper():
    assert Executor().prefers_states(Metcalf(reach=5).circuit(14), 100)
    assert Executor().prefers_states(qfs.ZZFeatureMap().circuit(24), 12)


def test_the_angles_decide_between_compression_and_state_vectors():
    kernel, X = qfs.FidelityKernel(Metcalf(reach=6, gamma=1.0)), np.ones((4, 22))
    X[0, 0], X[1] = 1000, 1 + 0.01 * up_to_two(0, 1, 22)  # the trial takes the unusual row 0
    compressed = kernel.evaluate(X)
    assert 0 < compressed.info["truncation_error"] < 1e-10
    X[3] = up_to_two(0, 1, 22)
    for rows in ([0, 1, 2, 3], [3, 1, 2]):  # a later row defeats compression; the trial does
        exact = kernel.evaluate(X[rows])
        assert "truncation_error" not in exact.info
        assert exact.values[1, 2] == pytest.approx(compressed.values[1, 2], rel=0, abs=1e-10)


def test_large_angles_are_refused_after_a_few_layers(monkeypatch):
    layers, apply = [], CompressedMPS._after
    monkeypatch.setattr(CompressedMPS, "_after", lambda *a: layers.append(a[1]) or apply(*a))
    with pytest.raises(qfs.TooLargeError, match="too entangled to be compressed.*max_bond"):
        qfs.FidelityKernel(Metcalf(reach=6, gamma=1.0))(up_to_two(0, 50, 34))
    assert max(layers) <= 3 and len(layers) < 40


def test_one_hopeless_row_at_the_end_of_a_long_table_is_found_first(monkeypatch):
    sizes, apply = [], CompressedMPS._after
    monkeypatch.setattr(CompressedMPS, "_after", lambda *a: sizes.append(len(a[2])) or apply(*a))
    monkeypatch.setattr("qfs.native.mps.truncation.MAX_BOND_BITS", 5)
    X = np.vstack([1 + 0.01 * up_to_two(0, 100, 40), up_to_two(0, 1, 40)])
    with pytest.raises(qfs.TooLargeError, match="too entangled to be compressed"):
        qfs.FidelityKernel(Metcalf(reach=6, gamma=1.0))(X)
    assert set(sizes) == {1}


@pytest.mark.parametrize("memory", [2**29, 2**18])
def test_a_model_keeps_its_compressed_support_vectors(no_vectors, monkeypatch, memory):
    monkeypatch.setattr("qfs.kernels.held.MAX_BYTES", memory)
    kernel, X = qfs.FidelityKernel(Metcalf(reach=6)), up_to_two(0, 24, 11)
    model = qfs.QKernelRidge(kernel, bandwidth=None, alpha=1, n_qubits=11).fit(X[:10], X[:10, 0])
    expected = kernel(X[10:], X[:10], backend="reference") @ model.coefficients_ + model.intercept_
    counts, groups = [], CompressedMPS.groups
    monkeypatch.setattr(
        CompressedMPS, "groups", lambda *a: counts.append(a[2].stop - a[2].start) or groups(*a)
    )
    for rows in [0], [1], range(14):  # the last are enough for sketches, and outnumber the support
        counts.clear()
        assert_allclose(model.predict(X[10:][rows]), expected[rows, 0], rtol=0, atol=1e-9)
    assert 0 < model._held._entry.states.nbytes <= memory
    assert sum(counts) - 14 in ([0] if memory == 2**29 else range(1, 10))


def test_kept_states_state_their_bound_and_give_way_to_a_hard_row():
    circuit, X = Metcalf(reach=6, gamma=1.0).circuit(22), 1 + 0.001 * up_to_two(0, 3, 22)
    held = Executor().held_overlaps(circuit, X[:1], X[1:], 2**29)
    easy, hard = held.of(X[:1]), held.of(np.vstack([X[:1], up_to_two(0, 1, 22)]))
    assert "truncation_error" not in hard.info
    assert abs(easy.values - hard.values[:1]).max() <= easy.info["truncation_error"] < 1e-10


@pytest.mark.parametrize("max_bond", [1, 3, 8])
def test_small_capped_states_are_compared_as_large_ones_are(monkeypatch, max_bond):
    kernel, X = qfs.FidelityKernel(Metcalf(reach=3, gamma=0.3)), up_to_two(0, 11, 9)
    X[4], backend = 1, {"options": {"max_bond": max_bond}}  # a product state among the others
    with monkeypatch.context() as patch:
        patch.setattr("qfs.native.planner.dense_overlaps", None)  # BLAS is slow on such bonds
        listed = kernel.evaluate(X, backend=backend)
    monkeypatch.setattr("qfs.native.planner._MOST_BOND_TO_LIST", 0)
    dense = kernel.evaluate(X, backend=backend)
    assert_allclose(listed.values, dense.values, rtol=0, atol=1e-12)
    assert listed.info["truncation_error"] == pytest.approx(dense.info["truncation_error"])
    error = abs(listed.values - kernel(X, backend="reference")).max()
    assert 0 < error <= listed.info["truncation_error"]


def test_a_deep_circuit_is_judged_by_its_true_bonds(monkeypatch):
    monkeypatch.setattr("qfs.core.memory.available_memory", lambda: 2**27)
    x, X = features(34), np.array([[0.0] * 34, [0.001] * 34])
    ops = [gate("rzz", pair, x[pair[0]]) for pair in band(34, 33)]
    circuit = Circuit(34, [gate("h", q) for q in range(34)] + ops, 34)
    found = qfs.FidelityKernel(qfs.FeatureMap.from_circuit(circuit)).evaluate(X)
    # With k ones, the sum of Z Z over all pairs is ((34 - 2 k)^2 - 34) / 2.
    k = np.arange(35)
    expected = abs(binom.pmf(k, 34, 0.5) @ np.exp(0.001j * (34 - 2 * k) ** 2 / 4)) ** 2
    assert abs(found.values[0, 1] - expected) <= found.info["truncation_error"] < 1e-10
