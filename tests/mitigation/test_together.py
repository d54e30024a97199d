from itertools import permutations

import numpy as np
import pytest

import qfs
from qfs.circuits import Circuit, Samples
from tests.kraus import NOISE
from tests.mitigation.devices import measure, near_pi, off_diagonal

KERNEL = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=2, entanglement="linear"))
MILD = NOISE | {"depolarizing_1q": 0.001, "amplitude_damping": 0.001, "phase_damping": 0.002}
MITIGATED = {"shots": 8192, "seed": 0, "mitigation": ["readout", "zne"]}


def rmse(found, exact):
    return np.sqrt(np.mean(off_diagonal(found - exact) ** 2))


@pytest.mark.parametrize(("n_qubits", "spread"), [(3, 0.48), (5, 0.32)])
def test_readout_and_zne_cut_the_error_fourfold_on_a_fake_device(n_qubits, spread):
    X = near_pi(10, n_qubits, spread)
    exact = KERNEL(X)
    assert 0.4 < off_diagonal(exact).mean() < 0.6
    found = KERNEL.evaluate(X, backend={"name": "qiskit:fake_manila", **MITIGATED})
    assert rmse(found.raw, exact) > 4 * rmse(found.values, exact)


@pytest.mark.parametrize("name", ["native", "pennylane:default.mixed", "braket:local_dm"])
def test_the_same_config_helps_under_a_noise_mapping(name):
    X = near_pi(3, 2, 0.4)
    found = KERNEL.evaluate(X, backend={"name": name, "noise": MILD, **MITIGATED})
    assert rmse(found.raw, KERNEL(X)) > 3 * rmse(found.values, KERNEL(X))


@pytest.mark.parametrize("mitigation", ["zne", "depolarizing"])
def test_the_projected_kernel_gains_too(mitigation):
    kernel, X = qfs.ProjectedKernel(KERNEL.feature_map, gamma=1), near_pi(10, 2)
    found = kernel.evaluate(X, backend={"noise": MILD, "mitigation": ["readout", mitigation]})
    assert rmse(found.raw, kernel(X)) > 3 * rmse(found.values, kernel(X))


def test_the_order_of_the_list_plays_no_part():
    X, twirl = near_pi(3, 2), {"type": "twirl", "copies": 2}
    first, *others = (
        KERNEL(X, backend={"noise": MILD, **MITIGATED, "mitigation": list(listed)})
        for listed in permutations(["readout", "zne", twirl])
    )
    assert all(np.array_equal(first, other) for other in others)


def test_readout_is_undone_before_the_fit():
    # Only then does this noise leave a pure exponential, which the fit removes exactly.
    X, noise = near_pi(4, 2), {"depolarizing_2q": 0.05, "readout": [0.03, 0.15]}
    listed = ["zne", {"type": "twirl", "copies": 2}, "depolarizing", "readout"]
    found = KERNEL.evaluate(X, backend={"noise": noise, "mitigation": listed})
    np.testing.assert_allclose(found.values, KERNEL(X), atol=1e-10)
    np.testing.assert_allclose(found.raw, KERNEL(X, backend={"noise": noise}), atol=1e-10)


@pytest.mark.parametrize("mitigation", [[], ["zne"], ["depolarizing"], ["twirl"]])
def test_standard_errors_match_the_scatter_of_shots(mitigation):
    X, Y = near_pi(60, 3, 0.35), near_pi(60, 3, 0.35, seed=1)
    listed = [{"type": "readout", "shots": 10**8}, *mitigation]
    backend = {"noise": MILD | {"depolarizing_2q": 0.01}, "mitigation": listed, "seed": 0}
    mean, found = KERNEL(X, Y, backend), KERNEL.evaluate(X, Y, backend | {"shots": 20_000})
    inside = (mean > 0.3) & (mean < 0.9)
    scores = ((found.values - mean) / found.standard_errors)[inside]
    assert scores.std() == pytest.approx(1, abs=0.15)


def test_a_fitted_model_keeps_raw_values_errors_and_the_extra_cost():
    X, y = near_pi(4, 2), [0, 1, 0, 1]
    backend = {"noise": MILD, "shots": 1000, "seed": 0, "mitigation": ["readout", "zne"]}
    model = qfs.QSVC(kernel=KERNEL, bandwidth=None, backend=backend).fit(X, y)
    np.testing.assert_allclose(model.gram_.raw, KERNEL(X, backend={"noise": MILD}), atol=0.06)
    assert (off_diagonal(model.gram_.standard_errors) > 0).all()
    usage = model.usage_  # six pairs at three scales, and two calibrations
    assert (usage.circuits, usage.mitigation_circuits, usage.mitigation_shots) == (20, 14, 14_000)


def test_single_shots_cannot_be_mitigated():
    with pytest.raises(qfs.UnsupportedError, match="corrects means"):
        measure(Circuit(1), Samples((0,)), shots=10, mitigation="readout")


def test_a_variational_model_gets_mitigated_outputs():
    X = near_pi(12, 2)
    model = qfs.VQR(bandwidth=None, random_state=0).fit(X, np.sin(X[:, 0]))
    exact = model.predict(X)

    def error(mitigation):
        model.set_params(backend={"noise": MILD, "mitigation": mitigation})
        return np.abs(model.predict(X) - exact).max()

    assert error([]) > 4 * error(["readout", "zne"]) > 0
