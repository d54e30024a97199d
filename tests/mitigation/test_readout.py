import numpy as np
import pytest

import qfs
from qfs.circuits import Batch, Circuit, Expectations, Probabilities, Result, Weighted, gate
from qfs.mitigation import ReadoutInversion
from tests.mitigation.devices import NO_VALUES, measure, near_pi

READOUT = {"readout": [0.02, 0.05]}


def corrected_weights(qubits, weights, e0, e1):
    """``e0`` and ``e1`` are in the order of the circuit's qubits."""
    batch = Batch(Circuit(max(qubits) + 1), NO_VALUES, Weighted.of(qubits, weights))
    calibrations = [Result(np.array([e0])), Result(1 - np.array([e1]))]
    (expanded,) = ReadoutInversion().expand(batch, qfs.Capabilities(), calibrations).batches
    return expanded.measurement.array[len(weights) :]


def test_the_weights_are_those_worked_out_by_hand():
    found = corrected_weights([0], [[[1, 0]], [[1, -1]]], [0.02], [0.05])
    np.testing.assert_allclose(
        found[:, 0], [[1.021505, -0.053763], [1.043011, -1.107527]], atol=1e-6
    )


def test_each_qubit_gets_its_own_calibration():
    found = corrected_weights([2, 0, 1], [[[1, 0]] * 3], [0, 0, 0], [0.5, 0.2, 0])
    np.testing.assert_allclose(found[0], [[1, 0], [1, -1], [1, -0.25]], atol=1e-12)


@pytest.mark.parametrize("kernel", [qfs.FidelityKernel(), qfs.ProjectedKernel(gamma=1)])
def test_exact_noisy_probabilities_give_back_the_ideal_kernel(kernel):
    X = near_pi(5, 3)
    found = kernel.evaluate(X, backend={"noise": READOUT, "mitigation": ["readout"]})
    np.testing.assert_allclose(found.values, kernel(X), atol=1e-12, rtol=0)
    np.testing.assert_allclose(found.raw, kernel(X, backend={"noise": READOUT}), atol=1e-12)
    assert np.abs(found.raw - found.values).max() > 0.01


def test_the_variance_of_a_pauli_grows_by_the_contrast():
    backend = {"noise": {"readout": [0.2, 0.2]}, "shots": 10**6, "seed": 0}
    backend["mitigation"] = {"type": "readout", "shots": 10**9}
    found = measure(Circuit(2, [gate("h", 0), gate("h", 1)]), Expectations(("ZI", "ZZ")), **backend)
    np.testing.assert_allclose(found.variances * 10**6, [[0.6**-2, 0.6**-4]], rtol=0.02)


def test_sixty_qubits_need_no_table_of_outcomes():
    class Misreading(qfs.Backend):
        capabilities = qfs.Capabilities(gates={"x"}, noisy=True)

        def run(self, batch):
            flipped = [(q,) in [op.qubits for op in batch.circuit.ops] for q in range(60)]
            errors = np.random.default_rng(batch.seed).random((1, batch.shots, 60)) < 0.01
            return Result(errors ^ flipped)

    backend = {"name": Misreading(), "shots": 20_000, "seed": 0, "mitigation": "readout"}
    found = measure(Circuit(60), Weighted.of(range(60), [[[1, 0]] * 60]), **backend)
    assert found.raw[0, 0] == pytest.approx(0.99**60, abs=0.015)
    assert found.values[0, 0] == pytest.approx(1, abs=0.04)


def test_a_readout_that_says_nothing_is_refused():
    backend = {"noise": {"readout": [0.48, 0.5]}, "mitigation": "readout"}
    with pytest.raises(qfs.BackendError, match="cannot be inverted"):
        measure(Circuit(1), Probabilities((0,)), **backend)


def test_a_service_that_chooses_its_own_qubits_is_refused():
    batch = Batch(Circuit(1), NO_VALUES, Weighted.of([0], [[[1, 0]]]))
    with pytest.raises(qfs.UnsupportedError, match="chooses its own"):
        ReadoutInversion().expand(batch, qfs.Capabilities(paid=True, keeps_folds=False), None)


@pytest.mark.parametrize("shots", [None, 10**5])
def test_standard_errors_include_the_calibrations_own(shots):
    circuit = Circuit(3, [gate("ry", q, angle) for q, angle in enumerate([0.5, 0.7, 0.9])])
    terms = [[[1, 0]] * 3, [[1, -1], [1, 1], [1, 1]], [[1, -1]] * 3, [[1, 1], [0, 3], [1, 1]]]
    backend = {"noise": READOUT, "shots": shots, "mitigation": {"type": "readout", "shots": 1000}}
    runs = [measure(circuit, Weighted.of(range(3), terms), seed=s, **backend) for s in range(200)]
    stated = np.sqrt(np.mean([run.variances for run in runs], axis=0))
    np.testing.assert_allclose(stated, np.std([run.values for run in runs], axis=0), rtol=0.15)
    np.testing.assert_allclose(runs[0].info["readout_errors"], [[0.02, 0.05]] * 3, atol=0.025)


@pytest.mark.parametrize("shots", [1, True, 10**20])
def test_a_calibration_too_small_or_too_large_is_refused(shots):
    with pytest.raises(qfs.InputError, match="shots"):
        ReadoutInversion(shots=shots)


def test_one_row_has_no_pair_and_needs_no_calibration(batches):
    qfs.FidelityKernel()(near_pi(1, 2), backend={"noise": READOUT, "mitigation": "readout"})
    assert not batches
