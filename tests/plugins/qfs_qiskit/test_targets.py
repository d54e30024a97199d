"""A ``Device`` from a backend, a target or a name, against what Qiskit itself reports."""

from statistics import median

import pytest
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import Target
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qfs
from tests.plugins.qfs_qiskit.providers import Lab, chain, trap


def test_a_backend_and_its_target_give_their_calibration():
    backend = GenericBackendV2(3, ["rz", "sx", "x", "ecr"], coupling_map=[[1, 0], [1, 2]], seed=1)
    target, device = backend.target, qfs.Device.of(backend)
    assert device.directed and list(device.couplers) == [(1, 0), (1, 2)]
    assert device.gates == ("ecr", "rz", "sx", "x")
    for kind, name in [("one_qubit", "sx"), ("two_qubit", "ecr"), ("readout", "measure")]:
        assert device.median_errors[kind] == median(each.error for each in target[name].values())
    assert device.couplers[1, 2].duration == target["ecr"][1, 2].duration
    assert device.qubits[2].t2 == target.qubit_properties[2].t2
    bare = qfs.Device.of(target)
    assert (bare.qubits, bare.couplers) == (device.qubits, device.couplers)


def test_what_a_target_does_not_state_stays_unknown():
    line, ions = qfs.Device.of(Lab(chain())), qfs.Device.of(trap())
    assert set(line.median_errors.values()) == {None} and line.price.of_job(1, 1) == qfs.Price()
    assert (line.gates, len(line.couplers), line.directed) == (("cz", "prx", "rz"), 3, False)
    assert (line.limits.max_shots, line.limits.max_circuits) == (2000, 4)
    assert (ions.gates, len(ions.couplers)) == (("prx", "rxx", "rz"), 6)
    with pytest.raises(qfs.InputError, match="does not state its qubits"):
        qfs.Device.of(Target())


def test_an_ibm_snapshot_has_both_readout_errors_a_date_and_a_price():
    named, given = qfs.Device.of("qiskit:fake_manila"), qfs.Device.of(FakeManilaV2())
    assert (named.qubits, named.couplers) == (given.qubits, given.couplers)
    assert named.qubits[0].readout == pytest.approx((0.016, 0.055), abs=5e-4)
    assert named.date == FakeManilaV2().properties().last_update_date.date()
    assert named.price.of_job(100, 1000).seconds == 2 + 35
