"""A user's own PennyLane device object, and third parties' simulators."""

import numpy as np
import pennylane as qml
import pytest
from qfs_pennylane import provider

import qfs

X = np.random.default_rng(0).uniform(2.4, 3.8, (4, 2))
ZZ = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=1))
KERNELS = [ZZ, qfs.ProjectedKernel(qfs.ZZFeatureMap(reps=1))]
PAID = {"shots": 2000, "budget": {"shots": 10**6}}


def with_noise(strength):
    def depolarize(op, **_):
        for wire in op.wires:
            qml.DepolarizingChannel(strength, wire)

    model = qml.NoiseModel({qml.noise.op_eq("CNOT"): depolarize})
    return qml.add_noise(qml.device("default.mixed", wires=2), model)


class Hosted(qml.devices.DefaultQubit):
    """As Braket's devices are, it has no samples of chosen wires."""

    def __init__(self, wires=2, device_arn="north", **_):
        super().__init__(wires=wires, seed=0)
        self._arn, self.tapes = device_arn, []

    def execute(self, circuits, execution_config=None):
        for tape in circuits:
            assert not isinstance(tape.measurements[0], qml.measurements.SampleMP)
            self.tapes.append(tape)
        return super().execute(circuits, execution_config)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("name", ["default.qubit", "default.mixed", "lightning.qubit"])
@pytest.mark.parametrize("wires", [None, ["b", 0, "a"]])
def test_a_local_simulator_is_free_and_exact_whatever_its_wires(kernel, name, wires):
    device = qml.device(name, wires=wires)
    with qml.Tracker(device) as tracker:
        np.testing.assert_allclose(kernel(X, backend=device), kernel(X), atol=1e-10)
    assert tracker.totals["executions"] >= len(X)


def test_a_seed_repeats_its_shots_and_its_own_shots_are_the_default():
    backend = {"name": qml.device("default.qubit"), "shots": 100, "seed": 3}
    assert (ZZ(X, backend=backend) == ZZ(X, backend=backend)).all()
    with pytest.warns(qml.exceptions.PennyLaneDeprecationWarning):
        assert qfs.Executor(qml.device("default.qubit", shots=70)).shots == 70


def test_its_noise_applies_and_is_mitigated():
    model, errors = qfs.QSVC(ZZ, bandwidth=None), []
    for mitigation in ([], ["readout", "zne"]):
        model.set_params(backend={"name": with_noise(0.01), "mitigation": mitigation})
        errors.append(abs(model.fit(X, [0, 1] * 2).gram_.values - ZZ(X)).max())
    assert errors[0] > 0.02 > 10 * errors[1]
    assert qfs.Executor(with_noise(0.01)).identity != qfs.Executor(with_noise(0.02)).identity


@pytest.mark.parametrize("wires", [None, 3])
@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_noise_after_every_gate_meets_only_the_circuits_own(wires, order):
    def embedding(x):
        for q in order:
            qml.RX(x[q], q)

    p = 0.03
    device = qml.noise.insert(qml.device("default.mixed", wires=wires), qml.DepolarizingChannel, p)
    # Each qubit has two gates, and each shrinks its Bloch vector by 1 - 4p/3.
    expected = np.prod(1 + (1 - 4 * p / 3) ** 2 * np.cos(X[:1, None] - X[1:]), axis=-1) / 4
    measured = qfs.FidelityKernel(embedding)(X[:1], X[1:], backend=device)
    np.testing.assert_allclose(measured, expected, atol=1e-10)


def test_a_subclass_is_paid_and_journaled_by_its_address():
    north, south = Hosted(), Hosted(device_arn="south")
    with pytest.raises(qfs.BudgetError, match="has no budget"):
        ZZ(X, backend=north)
    for device in (north, north, south):
        np.testing.assert_allclose(ZZ(X, backend={"name": device, **PAID}), ZZ(X), atol=0.05)
        assert len(device.tapes) == 6
    ZZ(X, backend=qfs.ForeignDevice(north, paid=False))
    assert len(north.tapes) == 12


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_third_partys_local_simulator_is_free_exact_and_seeded(kernel, monkeypatch):
    monkeypatch.setattr(provider, "installed_devices", lambda: ["braket.local.qubit"])
    monkeypatch.setattr(qml, "device", lambda name, wires: Hosted(wires))
    name = "pennylane:braket.local.qubit"
    np.testing.assert_allclose(kernel(X, backend=name), kernel(X), atol=1e-10)
    sampled = kernel(X, backend={"name": name, "shots": 2000, "seed": 0})
    assert 0 < abs(sampled - kernel(X)).max() < 0.05


@pytest.mark.parametrize(
    ("device", "message"),
    [
        (lambda: qml.device("null.qubit"), "returns zeros"),
        (lambda: qml.device("default.qubit", wires=1), "needs 2 qubits.*has 1"),
        (lambda: qml.PauliX(0), "PauliX is no device.*pennylane, qiskit"),
        (lambda: qfs.ForeignDevice(Hosted(), paid="no"), "True or False"),
    ],
)
def test_what_cannot_run_is_refused(device, message):
    with pytest.raises(qfs.InputError, match=message):
        ZZ(X, backend=device())


def test_a_description_holds_only_what_the_device_states():
    device = qfs.Device.of(qml.device("default.qubit", wires=3))
    assert (device.n_qubits, len(device.couplers)) == (3, 3)
    assert set(device.median_errors.values()) == {None}
    for unstated in (Hosted(), with_noise(0.01), qml.device("default.qubit")):
        with pytest.raises(qfs.InputError, match="states no"):
            qfs.Device.of(unstated)
