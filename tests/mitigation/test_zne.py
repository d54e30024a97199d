import numpy as np
import pytest

import qfs
from qfs.circuits import Circuit, Expectations, Probabilities, Weighted, gate
from qfs.mitigation.folding import folded
from qfs.native.reference import reference_states
from tests.kraus import NOISE
from tests.mitigation.devices import Optimising, Scripted, measure, near_pi
from tests.random_circuits import random_circuit

ONE_CX = Circuit(2, [gate("cx", (0, 1))])
ZEROS = Probabilities.of_zeros([0, 1])


@pytest.mark.parametrize(
    ("fit", "expected"), [("linear", 0.784579), ("richardson", 0.798726), ("exponential", 0.8)]
)
def test_each_fit_of_a_known_decay(fit, expected):
    device = Scripted({s: 0.25 + 0.55 * 0.9**s for s in (1, 3, 5)})
    found = measure(ONE_CX, ZEROS, name=device, mitigation={"type": "zne", "fit": fit})
    assert found.values[0, 0] == pytest.approx(expected, abs=1e-6)
    assert found.notes == ()


def test_an_overshoot_is_clipped_counted_and_keeps_its_raw_value():
    kernel = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=1))  # four cx for a pair
    backend = {
        "name": Scripted({4: 0.9, 12: 0.5, 20: 0.4}),
        "mitigation": {"type": "zne", "fit": "richardson"},
    }
    found = kernel.evaluate([[0.1, 0.2]], [[0.3, 0.4]], backend=backend)
    assert (found.values[0, 0], found.raw[0, 0], found.clipped) == (1.0, 0.9, 1)
    assert "clipped" in found.notes[0]


def test_a_fall_back_to_a_line_is_reported():
    found = measure(ONE_CX, ZEROS, name=Scripted({1: 0.4, 3: 0.2, 5: 0.3}), mitigation="zne")
    assert found.values[0, 0] == pytest.approx((13 * 0.4 + 4 * 0.2 - 5 * 0.3) / 12)
    assert "with a line" in found.notes[0]


@pytest.mark.parametrize("fit", ["linear", "richardson"])
def test_shot_variance_grows_by_the_squared_weights(fit):
    backend = {"shots": 10**6, "seed": 0, "mitigation": {"type": "zne", "fit": fit}}
    found = measure(Circuit(1, [gate("h", 0)]), Expectations(("Z",)), **backend)
    factor = {"linear": 1.458, "richardson": 5.219}[fit]
    assert found.variances[0, 0] * 10**6 == pytest.approx(factor, abs=1e-3)


def test_the_fit_uses_the_scales_that_folding_reached():
    circuit = Circuit(2, [gate("cx", (0, 1))] * 3)  # one fold gives 5 / 3, and two 7 / 3
    backend = {"noise": {"depolarizing_2q": 0.1}, "mitigation": {"type": "zne", "scales": [1, 2.2]}}
    found = measure(circuit, Weighted.of([0, 1], [[[1, -1]] * 2]), **backend)
    assert found.info["noise_scales"] == pytest.approx([1, 7 / 3])
    assert found.values[0, 0] == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("scale", [1.5, 3, 4.2])
def test_a_folded_circuit_is_the_same_circuit(scale):
    circuit, values = random_circuit(3, n_qubits=4, n_gates=40), near_pi(2, 3)
    states = [reference_states(c, values) for c in (circuit, folded(circuit, scale, 2))]
    np.testing.assert_allclose(np.abs(np.vecdot(*states)), 1, atol=1e-12)


@pytest.mark.parametrize(
    "name", ["native", "qiskit:aer", "pennylane:default.qubit", "braket:local"]
)
def test_without_noise_folding_changes_nothing(name):
    flips = Circuit(4, [gate("x", 0), gate("x", 2)])
    outcome = Probabilities((0, 1, 2, 3), ((1, 0, 1, 0),))
    assert measure(flips, outcome, name=name, mitigation="zne").values == pytest.approx(1)
    kernel, X = qfs.FidelityKernel(), near_pi(3, 2)
    found = kernel.evaluate(X, backend={"name": name, "mitigation": "zne"})
    np.testing.assert_allclose(found.values, kernel(X), atol=1e-10)
    assert found.notes == ()


def test_three_rows_at_three_scales_equal_three_single_rows():
    circuit, values = random_circuit(5), near_pi(3, 3)
    wanted, backend = Expectations(("ZII", "XYZ")), {"noise": NOISE, "mitigation": "zne"}
    alone = [measure(circuit, wanted, row[None], **backend).values[0] for row in values]
    np.testing.assert_allclose(
        measure(circuit, wanted, values, **backend).values, alone, atol=1e-12
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"fit": "richardson", "scales": np.linspace(1, 3, 15).tolist()}, "ill-conditioned"),
        ({"scales": [1, 1.01]}, "ill-conditioned"),
        ({"scales": [1, 3, 3]}, "repeat"),
        ({"scales": [3, 5]}, "lack 1"),
        ({"scales": [1, 1.5]}, "too few gates"),
        ({"scales": [0.5, 1]}, "scales"),
    ],
)
def test_scales_that_cannot_give_an_answer_are_refused(batches, options, cause):
    with pytest.raises(qfs.InputError, match=cause):
        measure(ONE_CX, ZEROS, noise=NOISE, mitigation={"type": "zne", **options})
    assert not batches


@pytest.mark.parametrize("mitigation", ["zne", "twirl", "depolarizing"])
def test_a_device_that_cancels_gates_is_refused(mitigation):
    with pytest.raises(qfs.UnsupportedError, match="cannot be stopped"):
        measure(ONE_CX, ZEROS, name=Optimising(), mitigation=mitigation)
