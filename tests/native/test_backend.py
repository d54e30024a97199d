import numpy as np
import pytest
from numpy.testing import assert_allclose

import qfs
from qfs.circuits import (
    Batch,
    Circuit,
    Expectations,
    PairBatch,
    Pairs,
    Probabilities,
    Samples,
    Weighted,
    features,
    gate,
)
from qfs.execution import Executor
from qfs.testing import check_backend
from tests.native.local_circuits import near_pi
from tests.random_circuits import random_circuit


def test_conformance():
    check_backend("native")


@pytest.mark.parametrize(
    "wanted",
    [
        Probabilities(tuple(range(9))[::-1]),
        Probabilities((8, 2), ((1, 0), (0, 0))),
        Expectations(("IIIIIIIII", "XYZIXYZIY", "YYYYIIIII", "IIIIIIIIZ")),
        Weighted.of((4, 0), [[[1, -1], [2, 2]], [[0.3, 1], [0, -0.2]], [[3, 3], [1, 1]]]),
    ],
    ids=lambda wanted: wanted.kind,
)
def test_exact_measurements_equal_the_reference(wanted):
    batch = Batch(random_circuit(1, 9, 120), near_pi(0, 11, 3, 1.0), wanted)
    expected = Executor("reference").run([batch])[0].values
    assert_allclose(Executor().run([batch])[0].values, expected, atol=1e-12)


@pytest.mark.parametrize("shape", ["rectangle", "triangle", "diagonal"])
@pytest.mark.parametrize("qubits", [(0, 1, 2), (1,)])
def test_pairs_of_two_different_circuits(shape, qubits):
    first, second, pairs = random_circuit(0), random_circuit(1), Pairs(shape, 4, 4)
    rows, zeros = near_pi(0, 8, 3, 1.0), Probabilities.of_zeros(qubits)
    batch = PairBatch(first, second, rows[:4], rows[4:], pairs, zeros)
    expected = Executor("reference").run([batch])[0].values
    assert_allclose(Executor().run([batch])[0].values, expected, atol=1e-12)


def test_sampled_pairs_scatter_as_binomial_counts():
    kernel, X = qfs.FidelityKernel(), near_pi(0, 60, 3, 0.3)
    above = np.triu_indices(60, 1)
    exact = kernel(X, backend="reference")[above]
    sampled = kernel(X, backend={"name": "native", "shots": 500, "seed": 0})[above]
    errors = (sampled - exact) / np.sqrt(exact * (1 - exact) / 500)
    assert abs(errors.mean()) < 0.1
    assert errors.var() == pytest.approx(1, abs=0.15)


def test_any_number_of_rows_is_one_job():
    executor, x = Executor(), np.linspace(0, 3, 50_000)[:, None]
    batch = Batch(Circuit(1, [gate("ry", 0, *features(1))]), x, Expectations(("Z",)))
    assert_allclose(executor.run([batch])[0].values, np.cos(x), atol=1e-14)
    assert executor.usage.jobs == 1


def test_shots_of_idle_and_flipped_qubits_come_in_the_order_asked():
    circuit = Circuit(200, [gate("x", 150), gate("cx", (150, 3))])
    batch = Batch(circuit, np.empty((2, 0)), Samples((150, 199, 3, 0)), 5)
    assert Executor().run([batch])[0].values.tolist() == [[[1, 0, 1, 0]] * 5] * 2
