import numpy as np
import pytest

import qfs
from qfs.circuits import Batch, Expectations, PairBatch, Pairs, Probabilities
from tests.kraus import NOISE
from tests.mitigation.devices import near_pi, off_diagonal

KERNEL = qfs.FidelityKernel()
# On two qubits this noise is global, so the correction's model holds exactly.
GLOBAL = {"depolarizing_2q": 0.08}


@pytest.mark.parametrize("rows", [None, 1, 3])
def test_a_matrix_that_follows_the_model_is_recovered(rows):
    X, Y = near_pi(5, 2), near_pi(3, 2, seed=1)
    backend = {"noise": GLOBAL, "mitigation": {"type": "depolarizing", "rows": rows}}
    for tables in [(X,), (Y, X), (Y[:1], X), (Y, X[:1]), (Y[:1], X[:1]), (X[:1],)]:
        np.testing.assert_allclose(KERNEL(*tables, backend=backend), KERNEL(*tables), atol=1e-12)
    raw = KERNEL.evaluate(Y, X, backend).raw
    np.testing.assert_allclose(raw, 0.92**8 * KERNEL(Y, X) + (1 - 0.92**8) / 4, atol=1e-12)


def test_expectations_are_recovered_too():
    batch = Batch(*KERNEL.feature_map.encode(near_pi(4, 2)), Expectations(("XI", "ZY", "II")))
    (found,) = qfs.Executor({"noise": GLOBAL, "mitigation": "depolarizing"}).run([batch])
    np.testing.assert_allclose(found.values, qfs.Executor().run([batch])[0].values, atol=1e-12)


def test_it_equals_pennylanes_split_channel():
    from pennylane.kernels import mitigate_depolarizing_noise

    X = near_pi(5, 3)
    circuit, table = KERNEL.feature_map.encode(X)
    square = Pairs("rectangle", 5, 5), Probabilities.of_zeros(range(3))
    batch = PairBatch(circuit, circuit.inverse(), table, table, *square)
    measured = qfs.Executor({"noise": NOISE}).run([batch])[0].values.reshape(5, 5)
    expected = mitigate_depolarizing_noise(measured, 3, method="split_channel")
    found = KERNEL(X, backend={"noise": NOISE, "mitigation": "depolarizing"})
    np.testing.assert_allclose(off_diagonal(found), off_diagonal(expected).clip(0, 1), atol=1e-12)


def test_a_diagonal_that_is_lost_in_noise_is_refused():
    backend = {"noise": {"depolarizing_2q": 0.6}, "mitigation": "depolarizing"}
    with pytest.raises(qfs.BackendError, match="not clearly above noise"):
        KERNEL(near_pi(3, 2), backend=backend)
