"""Every mitigation on 100 qubits with shots, for both kernels."""

from functools import cache

import numpy as np
import pytest

import qfs
from tests.mitigation.devices import near_pi

ZZ = qfs.ZZFeatureMap(reps=1, entanglement="linear")
X = near_pi(2, 100, spread=0.03)


@cache
def line(gate_error=0.0, readout=(0.0, 0.0), **coherent):
    return qfs.Device(
        name="line",
        qubits=100,
        couplers=[(q, q + 1) for q in range(99)],
        gates=["rz", "sx", "x", "cz"],
        each_qubit={"duration": 2e-8, "readout": readout},
        each_coupler={"duration": 2e-7, "error": gate_error},
        **coherent,
    )


def measured(kind, **backend):
    """The result, and which of its values the circuits measured."""
    if kind == "fidelity":
        return qfs.FidelityKernel(ZZ).evaluate(X, backend=backend), (0, 1)
    return qfs.ProjectedKernel(ZZ).embed(X, qfs.Executor(backend)), ...


@pytest.mark.parametrize("kind", ["fidelity", "projected"])
@pytest.mark.parametrize(
    ("mitigation", "errors", "left"),
    [
        (["readout"], {"readout": (0.004, 0.02)}, 0.1),
        (["zne"], {"gate_error": 0.002}, 0.1),
        (["depolarizing"], {"gate_error": 0.004}, 0.6),
        (["readout", "zne"], {"gate_error": 0.001, "readout": (0.004, 0.02)}, 0.1),
        (["decoupling"], {"detuning": 3e5}, 0.5),
        ([{"type": "twirl", "copies": 4}], {"over_rotation": 0.05}, 0.9),
    ],
)
def test_each_mitigation_undoes_the_error_that_it_is_for(kind, mitigation, errors, left):
    ideal, at = measured(kind)
    noisy, _ = measured(kind, noise=line(**errors))
    found, _ = measured(kind, noise=line(**errors), mitigation=mitigation, shots=10**8, seed=0)
    before, after = (np.linalg.norm(each.values[at] - ideal.values[at]) for each in (noisy, found))
    assert before > 0.05 and after < left * before
    assert found.info["truncation_error"] < 1e-3 and found.standard_errors[at].max() > 0


@pytest.mark.parametrize("error", [0.014, 0.07])
def test_depolarizing_restores_a_faint_signal_that_is_far_above_chance(error):
    ideal, at = measured("fidelity")
    found, _ = measured("fidelity", noise=line(error), mitigation=["depolarizing"])
    assert found.raw[at] < 0.01
    assert found.values[at] == pytest.approx(ideal.values[at], abs=0.05)
    assert 1e-7 < found.info["truncation_error"] < 1e-3  # of the restored value, not the raw one


def test_depolarizing_still_refuses_a_wide_signal_that_is_lost():
    for backend in ({"noise": line(0.2)}, {"noise": line(0.07), "shots": 1000}):
        with pytest.raises(qfs.BackendError, match="not clearly above noise"):
            measured("fidelity", **backend, mitigation=["depolarizing"])
