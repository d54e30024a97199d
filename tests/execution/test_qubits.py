"""The backend setting ``qubits``."""

from itertools import pairwise

import numpy as np
import pytest
from qiskit.providers.fake_provider import GenericBackendV2

import qfs
from qfs.backends.described import DescribedBackend
from qfs.circuits import Circuit
from tests.execution.devices import Queue, on
from tests.mitigation.devices import near_pi

LINEAR = qfs.FidelityKernel(qfs.ZZFeatureMap(1, "linear"))
X = near_pi(4, 3)
# Qubit q reads a 0 as 1 with the chance q / 100. Qubit 9 and the coupler 7-8 are broken.
LINE = qfs.Device(
    name="line",
    qubits={q: {"readout": 0.5 if q == 9 else (q / 100, 0)} for q in range(10)},
    couplers={pair: {"error": float(pair == (7, 8))} for pair in pairwise(range(10))},
    gates=["u", "cz"],
)


def layout_on(backend, kernel=LINEAR):
    return kernel.evaluate(X, backend=backend).info["layout"]


@pytest.mark.parametrize("qubits", [[6, 5, 4], range(3, 6), np.array([5, 6, 7])])
def test_the_listed_qubits_are_used_in_their_order_and_bring_their_own_noise(qubits):
    gram = LINEAR.evaluate(X[:1], X[:1] + 1e-9, backend={"noise": LINE, "qubits": qubits})
    assert list(gram.info["layout"]) == list(qubits)
    assert gram.values[0, 0] == pytest.approx(np.prod(1 - np.array(qubits) / 100))


def test_from_more_qubits_than_needed_the_best_are_chosen():
    assert sorted(layout_on({"noise": LINE, "qubits": [9, 7, 6, 5, 4, 3, 0]})) == [3, 4, 5]


@pytest.mark.parametrize("test", ["inversion", "swap"])
def test_swaps_stay_among_them(test):
    perfect = qfs.Device(name="p", qubits=9, couplers=[*pairwise(range(9))], gates=["u", "cz"])
    kernel, qubits = qfs.FidelityKernel(qfs.ZZFeatureMap(1), test), [8, 2, 7, 3, 6, 4, 5]
    gram = kernel.evaluate(X, backend={"noise": perfect, "qubits": qubits})
    assert set(gram.info["layout"]) <= set(qubits)
    np.testing.assert_allclose(gram.values, kernel(X), atol=1e-9)


@pytest.mark.parametrize("kernel", [LINEAR, qfs.FidelityKernel(qfs.ZZFeatureMap(1))])
@pytest.mark.parametrize(
    "backend",
    [
        {"name": "qiskit:fake_manila"},
        {"noise": "qiskit:fake_manila"},
        {"noise": "profile:ibm_heron"},
        {"name": GenericBackendV2(5, coupling_map=[[q, q + 1] for q in range(4)], seed=0)},
    ],
)
def test_every_kind_of_chip_takes_them(backend, kernel):
    gram = kernel.evaluate(X, backend=backend | {"qubits": [4, 3, 2], "seed": 0})
    assert sorted(gram.info["layout"]) == [2, 3, 4]
    assert np.abs(gram.values - kernel(X)).max() < 0.45


def test_copies_stay_among_them():
    backend = {"noise": "profile:ibm_heron", "shots": 10, "copies": "auto"}
    gram = LINEAR.evaluate(X, backend=backend | {"qubits": [40, 41, 42, 100, 101, 102]})
    assert [*map(sorted, gram.info["copies"])] == [[40, 41, 42], [100, 101, 102]]


@pytest.mark.parametrize(
    ("qubits", "cause"),
    [
        (3, "List the physical qubits"),
        ([], "List the physical qubits"),
        ([1, 2, 1], "1 is listed twice"),
        ([-1, 0, 1], "greater than or equal to 0"),
        ([1, 2, 12], "no qubit 12.*from 0 to 9"),
        ([1, 2], "needs 3 qubits, but `qubits` lists 2"),
        ([7, 8, 9], r"broken: \[9\]"),
        ([6, 7, 8], "parts: 6, 7; 8"),
    ],
)
def test_qubits_that_cannot_serve_are_refused(qubits, cause):
    with pytest.raises(qfs.QfsError, match=cause):
        layout_on({"noise": LINE, "qubits": qubits})


@pytest.mark.parametrize("backend", [{}, {"noise": {"depolarizing_2q": 0.01}}, on(Queue())])
def test_a_backend_without_a_chip_refuses_them(backend):
    with pytest.raises(qfs.UnsupportedError, match="Leave out `qubits`"):
        layout_on(backend | {"qubits": [0, 1, 2]})


class Described(DescribedBackend, Queue):
    description = LINE


def test_other_qubits_are_other_work_and_a_later_fault_hides_no_result():
    device = Described()
    first = LINEAR(X, backend=on(device, qubits=[1, 2, 3]))
    LINEAR(X, backend=on(device, qubits=[4, 5, 6]))
    assert len(device.jobs) == 2
    later = Described()
    later.description = LINE.model_copy(update={"qubits": LINE.qubits | {2: LINE.qubits[9]}})
    assert (LINEAR(X, backend=on(later, qubits=[1, 2, 3])) == first).all() and not later.jobs


def test_a_compiler_that_moves_the_circuit_is_caught():
    class Willful(Described):
        def compile(self, circuit):
            return super().compile(Circuit(circuit.n_qubits, circuit.ops))

    with pytest.raises(qfs.UnsupportedError, match="qubits of its own choice"):
        LINEAR(X, backend=on(Willful(), qubits=[4, 5, 6]))


def test_a_saved_model_keeps_them(tmp_path):
    model = qfs.QSVC(LINEAR, bandwidth=None, backend={"noise": LINE, "qubits": [6, 5, 4]})
    model.fit(X, [0, 1, 0, 1]).save(tmp_path / "model.qfs")
    loaded = qfs.load(tmp_path / "model.qfs")
    assert qfs.plan(loaded, X, [0, 1, 0, 1]).layout == (6, 5, 4)
    np.testing.assert_allclose(loaded.decision_function(X + 0.1), model.decision_function(X + 0.1))
