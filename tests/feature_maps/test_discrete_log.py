from itertools import takewhile

import numpy as np
import pytest

import qfs
from qfs.circuits import Batch, States
from qfs.datasets import make_discrete_log

EXACT_BACKENDS = [
    "native",
    "reference",
    "qiskit:aer",
    "pennylane:default.qubit",
    "pennylane:lightning.qubit",
    "braket:local",
]
TINY = [(7, 3, 1), (11, 2, 2)]


def everyone(p):
    return np.arange(1.0, p)[:, None]


def by_counting(p, g, k, xs):
    """The fidelity of equal superpositions, from the members that their sets share."""
    sets = [{int(x) * pow(g, i, p) % p for i in range(2**k)} for x in np.ravel(xs)]
    return np.array([[len(a & b) / 2**k for b in sets] for a in sets]) ** 2


def states(circuit, values):
    return qfs.Executor().run([Batch(circuit, values, States())])[0].values


def test_pinned_values():
    kernel = qfs.FidelityKernel(qfs.DiscreteLogFeatureMap(23, 5, 2))
    assert kernel([[1]], [[5], [2], [14], [22]]).tolist() == [[9 / 16, 1 / 4, 9 / 16, 0]]
    np.testing.assert_array_equal(kernel(everyone(23)), by_counting(23, 5, 2, everyone(23)))


def test_a_prime_past_a_million():
    p, g = 1_000_003, 2
    X = [[pow(g, e, p)] for e in (0, 5, 700, p - 40, 500_000)]
    kernel = qfs.FidelityKernel(qfs.DiscreteLogFeatureMap(p, g, 10))
    exact = by_counting(p, g, 10, X)
    np.testing.assert_allclose(kernel(X), exact, atol=1e-12)
    sampled = kernel(X, backend={"shots": 10_000, "seed": 0})
    assert 0 < np.abs(sampled - exact).max() < 4 * np.sqrt(0.25 / 10_000)


@pytest.mark.parametrize("backend", EXACT_BACKENDS)
@pytest.mark.parametrize(("p", "g", "k"), TINY)
def test_kernel_on_every_exact_backend(p, g, k, backend):
    K = qfs.FidelityKernel(qfs.DiscreteLogFeatureMap(p, g, k))(everyone(p), backend=backend)
    np.testing.assert_allclose(K, by_counting(p, g, k, everyone(p)), atol=1e-12)


@pytest.mark.parametrize(("p", "g", "k"), [*TINY, (23, 5, 3)])
def test_circuit_prepares_the_interval_with_the_index_back_at_zero(p, g, k):
    prepared = states(*qfs.DiscreteLogFeatureMap(p, g, k).encode(everyone(p)))
    expected = np.zeros((p - 1, 2 ** p.bit_length(), 2**k))
    for x in range(1, p):
        expected[x - 1, [x * pow(g, i, p) % p for i in range(2**k)], 0] = 2 ** (-k / 2)
    np.testing.assert_allclose(prepared, expected.reshape(p - 1, -1), atol=1e-12)


def test_without_the_erasure_all_states_are_orthogonal():
    circuit, values = qfs.DiscreteLogFeatureMap(11, 2, 2).encode(everyone(11))
    before = takewhile(lambda op: op.name == "h" or op.qubits[-1] < 4, circuit.ops)
    prepared = states(circuit.with_ops(list(before)), values)
    np.testing.assert_allclose(prepared @ prepared.conj().T, np.eye(10), atol=1e-12)


def test_the_positive_class_is_a_hyperplane():
    p, g, k = 23, 5, 2
    X, y = make_discrete_log(p - 1, p, g, secret=17)
    halfspace = np.zeros((32, 2**k))
    halfspace[X[y == 1, 0], 0] = np.sqrt(2 / (p - 1))
    prepared = states(*qfs.DiscreteLogFeatureMap(p, g, k).encode(X))
    fidelities = np.abs(prepared @ halfspace.ravel()) ** 2
    label = dict(zip(X[:, 0], y, strict=True))
    votes = np.array([sum(label[x * g**i % p] for i in range(4)) for x in X[:, 0]])
    assert (votes == 4).sum() == (votes == -4).sum() == 8
    np.testing.assert_allclose(fidelities[votes == 4], 2 ** (k + 1) / (p - 1))
    np.testing.assert_allclose(fidelities[votes == -4], 0, atol=1e-12)


@pytest.mark.parametrize("shots", [None, 1000])
def test_the_classifier_reaches_the_papers_accuracy(shots):
    X, y = make_discrete_log(2500, 8191, 17, random_state=0)
    kernel = qfs.FidelityKernel(qfs.DiscreteLogFeatureMap(8191, 17, 10))
    model = qfs.QSVC(kernel, C=10, backend={"shots": shots}, random_state=0)
    assert model.fit(X[:500], y[:500]).score(X[500:], y[500:]) >= 0.99


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ((21, 2, 1), "must be a prime"),
        ((23, 2, 1), "smallest g that does is 5"),
        ((23, 5, 4), "k=3 or less"),
        ((2**61 - 1, 37, 4), "from a table"),
    ],
)
def test_bad_groups_are_refused(settings, message):
    with pytest.raises(qfs.InputError, match=message):
        qfs.DiscreteLogFeatureMap(*settings)


@pytest.mark.parametrize("x", [0, 23, 2.5, -1])
def test_rows_outside_the_group_are_refused(x):
    with pytest.raises(qfs.InputError, match="whole numbers from 1 to 22"):
        qfs.FidelityKernel(qfs.DiscreteLogFeatureMap(23, 5, 2))([[1], [x]])


def test_a_large_prime_has_no_circuit():
    kernel = qfs.FidelityKernel(qfs.DiscreteLogFeatureMap(8191, 17, 10))
    with pytest.raises(qfs.TooLargeError, match="smaller p"):
        kernel([[1], [2]], backend={"noise": {"readout": [0.1, 0.1]}})
