"""Decoupling against a detuning, and twirling against an over-rotation."""

import numpy as np
import pytest

import qfs
from tests.mitigation.devices import Scripted, near_pi, off_diagonal

KERNEL = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=2, entanglement="linear"))
HERON = "profile:ibm_heron"


def error(rows, kernel=KERNEL, **backend):
    return np.sqrt(np.mean(off_diagonal(kernel(rows, backend=backend) - kernel(rows)) ** 2))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("source", "hertz"), [(HERON, 3e5), ("qiskit:fake_fez", 3e5), ("profile:ionq_forte", 150)]
)
def test_decoupling_at_least_halves_the_error_under_a_detuning(source, hertz, seed):
    rows = near_pi(10, 4, seed=seed)
    backend = {"noise": qfs.Device.of(source, detuning=hertz), "shots": 8192, "seed": seed}
    assert error(rows, mitigation="decoupling", **backend) < error(rows, **backend) / 2


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("source", [HERON, "profile:iqm_garnet"])
def test_twirling_lets_zne_undo_an_over_rotation(source, seed):
    rows = near_pi(8, 3, seed=seed)
    backend = {"noise": qfs.Device.of(source, over_rotation=0.1), "shots": 8192, "seed": seed}
    twirl = {"type": "twirl", "seed": seed}
    assert error(rows, mitigation=[twirl, "zne"], **backend) < error(
        rows, mitigation="zne", **backend
    )


@pytest.mark.parametrize(
    "kernel",
    [KERNEL, qfs.ProjectedKernel(KERNEL.feature_map, gamma=1)],
    ids=["fidelity", "projected"],
)
def test_it_stacks_with_the_others(kernel):
    rows, others = near_pi(6, 3), ["readout", "zne", {"type": "twirl", "copies": 2}]
    device = qfs.Device.of(HERON, detuning=3e5)
    stacked = error(rows, kernel, noise=device, mitigation=[*others, "decoupling"])
    assert stacked < error(rows, kernel, noise=device, mitigation=others) / 2
    assert stacked < error(rows, kernel, noise=device, mitigation="decoupling")


def test_it_does_nothing_against_decay_and_its_pulses_cost():
    rows = near_pi(6, 3)
    errors = [error(rows, noise=HERON, mitigation=listed) for listed in ([], "decoupling")]
    assert errors[0] < errors[1] < 1.2 * errors[0]


def test_it_adds_no_circuit_shot_or_time():
    def planned(*mitigation):
        backend = {"noise": HERON, "shots": 1000, "mitigation": list(mitigation)}
        model = qfs.QSVC(KERNEL, bandwidth=None, backend=backend)
        plan = qfs.plan(model, near_pi(6, 3), np.arange(6) % 2)
        return plan.circuits, plan.shots, plan.seconds, plan.duration

    assert planned("decoupling") == pytest.approx(planned()) and None not in planned()


@pytest.mark.parametrize("name", ["native", "qiskit:aer"])
@pytest.mark.parametrize("noise", [None, {"depolarizing_1q": 0.01}], ids=["ideal", "mapping"])
def test_where_no_qubit_waits_it_changes_nothing(name, noise):
    rows, backend = near_pi(3, 3), {"name": name, "noise": noise}
    found = KERNEL(rows, backend=backend | {"mitigation": "decoupling"})
    np.testing.assert_allclose(found, KERNEL(rows, backend=backend), atol=1e-12)


def test_a_noisy_device_that_cannot_time_pulses_refuses_it():
    with pytest.raises(qfs.UnsupportedError, match="cannot time this device's gates"):
        KERNEL(near_pi(2, 2), backend={"name": Scripted({}), "mitigation": "decoupling"})
