from dataclasses import replace

import numpy as np
import pytest

import qfs
from qfs.backends import Placement
from qfs.circuits import (
    Batch,
    Circuit,
    Expectations,
    Pairs,
    Probabilities,
    Result,
    Samples,
    features,
    gate,
)
from qfs.native.reference import ReferenceBackend

X = np.random.default_rng(0).uniform(0, 6, (12, 2))


def device(**capabilities):
    backend = ReferenceBackend()
    backend.capabilities = replace(backend.capabilities, **capabilities)
    return backend


class Shuffling(ReferenceBackend):
    """Starts qubit q at position 4 - q of five, and ends with the first two exchanged."""

    def compile(self, circuit):
        start = [4 - q for q in range(circuit.n_qubits)]
        ops = [op._replace(qubits=tuple(start[q] for q in op.qubits)) for op in circuit.ops]
        placed = Circuit(5, [*ops, gate("swap", (4, 3))], layout=[9, 7, 5, 3, 1])
        return Placement(placed, tuple(start), (3, 4, *start[2:]))


@pytest.mark.parametrize("shots", [None, 50])
def test_the_measurement_moves_with_the_qubits(shots):
    batch = Batch(
        Circuit(2, [gate("h", 0), gate("x", 1)]), np.empty((1, 0)), Expectations(("XI", "IZ"))
    )
    (result,) = qfs.Executor({"name": Shuffling(), "shots": shots}).run([batch])
    np.testing.assert_allclose(result.values, [[1, -1]])
    assert result.info["layout"] == [9, 7, 5, 3, 1]


@pytest.mark.parametrize("test", ["inversion", "swap", "hadamard"])
def test_compiled_pairs_give_the_same_kernel(test):
    backend = Shuffling()
    backend.prefers_states = lambda circuit, n_rows: False
    kernel = qfs.FidelityKernel(test=test)
    np.testing.assert_allclose(kernel(X[:2], X[2:5], backend), kernel(X[:2], X[2:5]), atol=1e-12)


@pytest.mark.parametrize("backend", ["native", "reference"])
def test_idle_qubits_keep_their_places(backend):
    batch = Batch(Circuit(4, [gate("x", 0), gate("x", 2)]), np.empty((1, 0)), Samples((0, 1, 2, 3)))
    (result,) = qfs.Executor({"name": backend, "shots": 3}).run([batch])
    assert result.values.tolist() == [[[1, 0, 1, 0]] * 3]


def test_no_job_exceeds_the_device_limit(batches):
    backend = device(max_rows=10)
    backend.prefers_states = lambda circuit, n_rows: False
    K = qfs.FidelityKernel()(X, backend=backend)
    assert [len(batch) for batch in batches] == [10] * 6 + [6]
    np.testing.assert_allclose(K, qfs.FidelityKernel()(X), atol=1e-12)


def test_pairs_are_built_one_job_at_a_time(monkeypatch):
    built, indices = [], Pairs.indices
    monkeypatch.setattr(Pairs, "indices", lambda *a: built.append(indices(*a)) or built[-1])
    backend = device(max_rows=500)
    backend.run = lambda batch: Result(np.zeros((len(batch), 1, 1)))
    qfs.FidelityKernel("angle")(np.arange(400.0)[:, None], backend={"name": backend, "shots": 1})
    assert max(len(i) for i, _ in built) == 500
    np.testing.assert_array_equal(np.hstack(built), np.triu_indices(400, 1))


@pytest.mark.parametrize("backend", ["native", device(max_rows=1)])
def test_one_seed_gives_independent_rows_and_repeats_exactly(backend):
    coins = Batch(Circuit(1, [gate("h", 0)]), np.empty((200, 0)), Probabilities.of_zeros([0]))

    def run(seed):
        return qfs.Executor({"name": backend, "shots": 100, "seed": seed}).run([coins, coins])

    first, second = (result.values for result in run(1))
    assert first.std() == pytest.approx(0.05, abs=0.01)
    assert abs(np.corrcoef(first[:, 0], second[:, 0])[0, 1]) < 0.3
    np.testing.assert_array_equal(run(1)[0].values, first)
    assert not np.array_equal(run(2)[0].values, first)
    assert not np.array_equal(run(None)[0].values, run(None)[0].values)


def test_sampled_paulis_match_the_bloch_vector():
    (x,) = features(1)
    circuit = Circuit(2, [gate("ry", 0, x), gate("rz", 0, 0.5), gate("x", 1)])
    batch = Batch(circuit, [[1.0]], Expectations(("XZ", "YI", "ZZ", "XI", "II")))
    (result,) = qfs.Executor({"shots": 100_000, "seed": 0}).run([batch])
    bloch = np.sin(1) * np.cos(0.5), np.sin(1) * np.sin(0.5), np.cos(1)
    expected = np.array([-bloch[0], bloch[1], -bloch[2], bloch[0], 1])
    np.testing.assert_allclose(result.values[0], expected, atol=0.013)
    np.testing.assert_allclose(result.variances[0], (1 - expected**2) / 100_000, rtol=0.05)


def test_an_empty_batch_reaches_no_backend(batches):
    batch = Batch(Circuit(2), np.empty((0, 0)), Probabilities((0, 1)))
    assert qfs.Executor().run([batch])[0].values.shape == (0, 4)
    assert not batches


@pytest.mark.parametrize(
    ("backend", "message"),
    [
        ("nativ", "Did you mean 'native'"),
        ("native:gpu", "leave out ':gpu'"),
        ({"shot": 5}, "Did you mean 'shots'"),
        ({"shots": 0}, "greater than 0"),
        ({"shots": True}, "shots"),
        ({"name": "reference", "noise": {"readout": [0.1, 0.1]}}, "cannot apply `noise`"),
        ({"noise": {"depolarising_1q": 0.1}}, "Did you mean 'depolarizing_1q'"),
        ({"name": "reference", "options": {"method": "x"}}, "unknown setting"),
        ({"name": device(exact=()), "shots": None}, "cannot be exact"),
        ({"name": device(seeded=False), "seed": 1}, "cannot be seeded"),
        ({"name": device(min_shots=10), "shots": 9}, "at least 10 shots"),
        (device(max_qubits=1), "needs 2 qubits.*has 1"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_an_error(backend, message):
    with pytest.raises(qfs.InputError, match=message):
        qfs.FidelityKernel()(X, backend=backend)


@pytest.mark.parametrize("answer", [np.zeros((12, 3)), np.full((12, 4), np.nan)])
def test_a_malformed_answer_never_becomes_a_number(answer):
    backend = device()
    backend.run = lambda batch: Result(answer)
    with pytest.raises(qfs.BackendError):
        qfs.FidelityKernel()(X, backend=backend)
