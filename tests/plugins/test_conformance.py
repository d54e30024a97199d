import pytest

from qfs.testing import CHECKS, check_backend
from tests.plugins.simulators import aer, on_every_simulator

ESSENTIAL = {"bit_order", "idle_qubits", "gates", "parameter_order", "batch_sizes", "expectations"}
# These try a vendor's converter, which its other simulators share. The benchmark runs them on all.
OF_THE_CONVERTER = {"angle_scale", "large_angles", "special_angles", "large_batches"}
FIRST_OF_A_VENDOR = [{"name": n} for n in ("qiskit:aer", "pennylane:default.qubit", "braket:local")]


def passed(report):
    return {found.check for found in report.findings if found.status == "passed"}


@on_every_simulator
def test_every_simulator_conforms(backend):
    left_out = () if backend in FIRST_OF_A_VENDOR else OF_THE_CONVERTER
    checks = [name for name in CHECKS if name not in left_out]
    assert passed(check_backend(backend, checks)) >= ESSENTIAL | {"shot_statistics", "seeds"}


@pytest.mark.parametrize(
    "backend",
    [
        "pennylane:reference.qubit",
        {"name": "pennylane:lightning.qubit", "options": {"arguments": {"batch_obs": False}}},
    ],
)
def test_devices_behind_pennylanes_preprocessing_conform(backend):
    checks = ESSENTIAL - {"gates"} | {"states", "seeds"}
    assert passed(check_backend(backend, checks)) == checks


def test_a_tensor_network_keeps_the_qubits_in_order():
    report = check_backend("pennylane:default.tensor", ["bit_order", "idle_qubits"])
    assert len(passed(report)) == 2


def test_single_precision_needs_its_own_tolerance():
    with pytest.raises(AssertionError, match="failed states"):
        check_backend(aer(precision="single"), "states")
    check_backend(aer(precision="single"), "states", tolerance=1e-5)
