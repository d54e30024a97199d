import numpy as np
import pytest
from qfs_qiskit.convert import on_chip
from qiskit.circuit.library import zz_feature_map

import qfs
from tests.mitigation.devices import near_pi

FEZ = "qiskit:fake_fez"


def plan_of(feature_map, n, backend):
    kernel = qfs.FidelityKernel(feature_map)
    executor = qfs.Executor(backend, only_plans=True)
    work = kernel.comparison(near_pi(2, n), None, executor)
    return executor.plan([qfs.execution.work.Phase("fit", work.runs)])


@pytest.mark.parametrize("n", [6, 20, 100])
@pytest.mark.parametrize("is_imported", [False, True])
def test_linear_zz_is_as_shallow_at_any_width_and_is_the_same_kernel(n, is_imported):
    own = qfs.ZZFeatureMap(2, "linear")
    given = qfs.FeatureMap.from_circuit(zz_feature_map(n, 2, "linear")) if is_imported else own
    plan = plan_of(given, n, {"name": FEZ, "shots": 100})
    (circuit,) = plan.runs[0].circuits
    sent, _ = on_chip(circuit, 156, range(n))
    assert sent.depth(lambda each: each.name == "cz") == plan.two_qubit_depth == 16
    assert sent.depth() - 1 == plan.depth <= 110
    assert plan.two_qubit_gates == 8 * (n - 1) and plan.duration < 4e-6
    device = qfs.Device.of(FEZ)
    assert plan.layout == circuit.layout and plan.t2 == tuple(
        device.qubits[q].t2 for q in plan.layout
    )

    X = np.pi + np.random.default_rng(0).normal(0, 0.4 / np.sqrt(n), (2, n))
    executor = qfs.Executor({"name": FEZ, "shots": 100}, only_plans=True)
    half, table = given.encode(X)
    half, table = half.lowered(table)
    compiled = executor.backend.compile(half).circuit

    class Compiled(qfs.FeatureMap):
        def circuit(self, n_features):
            return compiled

    expected = qfs.FidelityKernel(own)(X)
    assert 0.05 < expected[0, 1] < 0.95
    np.testing.assert_allclose(qfs.FidelityKernel(Compiled())(table), expected, atol=1e-9)


@pytest.mark.parametrize(("n", "gates", "depth"), [(4, 30, 20), (6, 80, 32)])
def test_all_pairs_take_a_swap_network(n, gates, depth):
    # Qiskit 2.6's level 2 alone takes 42 and 105 gates.
    half = qfs.Executor(FEZ).backend.compile(qfs.ZZFeatureMap().circuit(n)).circuit
    assert (half.two_qubit_gates, half.two_qubit_depth) == (gates, depth)
