import tracemalloc
from functools import cache

import numpy as np
import pytest
from scipy.stats import unitary_group

import qfs
from qfs.backends import Channels
from qfs.circuits import Batch, PairBatch, Pairs, Probabilities, Weighted
from qfs.native.density import backend as noisy
from qfs.native.density import pairs as noisy_pairs
from qfs.native.reference import ReferenceBackend
from tests.kraus import NOISE, PAULIS, read_distribution, tensor_products
from tests.mitigation.devices import near_pi
from tests.random_circuits import random_circuit

KERNEL = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=2, entanglement="linear"))
READOUT = np.array([[0.02, 0.07], [0.1, 0.03], [0.0, 0.2], [0.05, 0.05], [0.01, 0.02]])


@cache
def odd_channel(qubits):
    """Kraus operators of a random channel, with no symmetry behind which a mistake could hide."""
    size = 2 ** len(qubits)
    isometry = unitary_group.rvs(2 * size, random_state=np.random.default_rng(qubits))[:, :size]
    return np.array([0.9**0.5 * np.eye(size), *0.1**0.5 * isometry.reshape(2, size, size)])


def textbook(circuit, row):
    readout = READOUT[: circuit.n_qubits]
    return read_distribution(circuit, row, lambda op: [odd_channel(op.qubits)], readout)


class OddDevice(ReferenceBackend):
    def channels(self, circuit):
        gates = {}
        for op in circuit.gates:
            paulis, kraus = tensor_products(PAULIS, len(op.qubits)), odd_channel(op.qubits)[:, None]
            images = (kraus @ paulis @ kraus.conj().mT).sum(axis=0)
            matrix = np.einsum("pab,qba->pq", paulis, images).real / len(paulis[0])
            gates[op.name, op.qubits] = matrix
        return Channels(gates, READOUT[: circuit.n_qubits])


@pytest.fixture
def imitation(plugin):
    plugin(qfs_backends=lambda: {"odd": OddDevice})
    return qfs.Executor({"noise": "odd"})


@pytest.fixture
def evolutions(monkeypatch):
    """How many rows each call of the engine evolved."""
    counts, evolved = [], noisy.evolved

    def counted(program, values, *rest):
        counts.append(len(values))
        return evolved(program, values, *rest)

    monkeypatch.setattr(noisy, "evolved", counted)
    monkeypatch.setattr(noisy_pairs, "evolved", counted)
    return counts


@pytest.mark.parametrize(("n_qubits", "n_rows"), [(1, 1), (2, 37), (3, 3), (4, 2), (5, 5)])
def test_every_gate_under_any_channel_matches_kraus_operators(imitation, n_qubits, n_rows):
    circuit, values = random_circuit(n_qubits, n_qubits, n_gates=30), near_pi(n_rows, 3)
    (found,) = imitation.run([Batch(circuit, values, Probabilities(tuple(range(n_qubits))))])
    expected = [textbook(circuit, row) for row in values]
    np.testing.assert_allclose(found.values, expected, atol=1e-12, rtol=0)


@pytest.mark.parametrize("pairs", [Pairs("triangle", 7, 7), Pairs("rectangle", 5, 4)])
@pytest.mark.parametrize("in_blocks", [False, True])
def test_the_product_equals_a_simulation_of_each_pair(
    imitation, evolutions, monkeypatch, pairs, in_blocks
):
    if in_blocks:
        monkeypatch.setattr(noisy_pairs, "BYTES_OF_STATES", 3 * 8 * 4**3)
        monkeypatch.setattr(noisy_pairs, "BYTES_OF_OBSERVABLES", 2 * 8 * 4**3)
    halves = random_circuit(0, n_gates=10), random_circuit(1, n_gates=10)
    weights = np.array([[[1, 0], [0, 1]], [[1, -1], [0.5, 2]]])
    tables = near_pi(pairs.n_left, 3), near_pi(pairs.n_right, 3, seed=1)
    batch = PairBatch(*halves, *tables, pairs, Weighted.of((2, 0), weights))
    (found,) = imitation.run([batch])
    read = np.array([textbook(batch.circuit, row) for row in batch.rows(0, len(pairs)).values])
    expected = np.einsum("rabc,kc,ka->rk", read.reshape(-1, 2, 2, 2), weights[:, 0], weights[:, 1])
    np.testing.assert_allclose(found.values, expected, atol=1e-12, rtol=0)
    assert max(evolutions) <= (3 if in_blocks else 7)


@pytest.mark.parametrize(
    ("settings", "count"),
    [
        ({}, 2 * 60),
        ({"shots": 100}, 2 * 60),
        ({"mitigation": ["zne"]}, 3 * 2 * 60),
        ({"mitigation": ["depolarizing"]}, 3 * 60),
        ({"mitigation": [{"type": "twirl", "copies": 2}]}, 2 * 2 * 60),
        # Readout inversion adds two calibrations, and its mean and mean square to each column.
        ({"shots": 100, "mitigation": ["readout", "zne"]}, 2 + 3 * 4 * 60),
    ],
)
def test_a_gram_matrix_costs_evolutions_for_rows_and_not_for_pairs(evolutions, settings, count):
    KERNEL(near_pi(60, 3), backend={"noise": NOISE, **settings})
    assert sum(evolutions) == count


@pytest.mark.parametrize("n_qubits", [2, 4])
@pytest.mark.parametrize("mitigation", [[], [{"type": "readout", "shots": 10**9}]])
def test_shots_scatter_as_those_of_a_device_would(n_qubits, mitigation):
    # 10,000 copies of one pair, against real draws from that pair's whole distribution.
    noise, shots = {"readout": [0.1, 0.2]}, 50
    x, y = near_pi(2, n_qubits)
    circuit, values = KERNEL.feature_map.encode(np.array([x, y]))
    zeros = Weighted.of(range(n_qubits), [[[1, 0]] * n_qubits])  # as weights, it is not clipped
    tables = np.tile(values[0], (100, 1)), np.tile(values[1], (100, 1))
    batch = PairBatch(circuit, circuit.inverse(), *tables, Pairs("rectangle", 100, 100), zeros)
    executor = qfs.Executor({"noise": noise, "shots": shots, "seed": 0, "mitigation": mitigation})
    fast, drawn = executor.run([batch, batch.rows(0, len(batch))])

    spread = drawn.values.std()
    assert fast.values.mean() == pytest.approx(drawn.values.mean(), abs=4 * spread * 2**0.5 / 100)
    assert fast.values.std() == pytest.approx(spread, rel=0.04)
    assert fast.variances.mean() == pytest.approx(drawn.variances.mean(), rel=0.01)
    together = [np.corrcoef(r.values.T, r.unmitigated.T)[0, 1] for r in (fast, drawn)]
    assert together[0] == pytest.approx(together[1], abs=0.01)
    counts = fast.unmitigated * shots
    np.testing.assert_allclose(counts, counts.round(), atol=1e-9)


def test_a_seed_repeats_the_shots():
    def sampled(seed):
        backend = {"noise": NOISE, "shots": 200, "seed": seed, "mitigation": ["readout"]}
        return KERNEL(near_pi(8, 3), backend=backend)

    assert np.array_equal(sampled(1), sampled(1))
    assert not np.array_equal(sampled(1), sampled(2))


def test_memory_is_bounded_by_the_blocks(monkeypatch):
    monkeypatch.setattr(noisy_pairs, "BYTES_OF_STATES", 2**20)
    monkeypatch.setattr(noisy_pairs, "BYTES_OF_OBSERVABLES", 2**17)
    kernel, X = qfs.FidelityKernel(qfs.AngleFeatureMap()), near_pi(200, 6)
    kernel(X[:4], backend={"noise": NOISE})
    tracemalloc.start()
    kernel(X, backend={"noise": NOISE})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * 8 * 4**6  # less than the states alone, were they all held


@pytest.mark.parametrize("test", ["swap", "hadamard"])
def test_the_other_overlap_tests_take_the_product_too(evolutions, test):
    kernel, X = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=1), test=test), near_pi(30, 2)
    found = kernel.evaluate(X, backend={"noise": {}, "shots": 10**6, "seed": 0})
    np.testing.assert_allclose(found.values, qfs.FidelityKernel(kernel.feature_map)(X), atol=0.01)
    assert sum(evolutions) <= 2 * 3 * 30
