from functools import reduce

import numpy as np
import pytest
from qfs_qiskit.compiling import DeviceCompiler
from qfs_qiskit.convert import on_chip, to_qiskit
from qfs_qiskit.fake import FakeDeviceBackend
from qiskit import transpile
from qiskit.transpiler import PassManager
from qiskit.transpiler.passes import ALAPScheduleAnalysis, PadDelay
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_ibm_runtime import fake_provider
from qiskit_ibm_runtime.executor.dynamical_decoupling import generate_dd_pass_manager
from qiskit_ibm_runtime.options_models.dynamical_decoupling import DynamicalDecouplingOptions

import qfs
from qfs.circuits import Batch, Circuit, Expectations, Probabilities, gate
from tests.mitigation.devices import NO_VALUES, measure, near_pi

MANILA = "qiskit:fake_manila"
LINEAR = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=2, entanglement="linear"))


def aer_fidelities(batch, passes):
    """The batch's gates, under Qiskit's own scheduling and Aer's own noise for the whole chip."""
    device, layout = fake_provider.FakeManilaV2(), list(batch.circuit.layout)
    model = NoiseModel.from_backend(device)  # its readout errors act only on a measurement
    simulator = AerSimulator(method="density_matrix", noise_model=model)
    misread = [device.properties().qubit_property(q) for q in reversed(layout)]
    reads_zero = reduce(
        np.kron, [[1 - q["prob_meas1_prep0"][0], q["prob_meas0_prep1"][0]] for q in misread]
    )
    circuits = [
        passes.run(to_qiskit(batch.circuit.bound(row), layout, 5)[0]) for row in batch.values
    ]
    for circuit in circuits:
        circuit.save_probabilities(layout)
    results = simulator.run(circuits, shots=1).result().results
    return np.array([row.data.probabilities @ reads_zero for row in results])


@pytest.mark.parametrize(("n_qubits", "sequence"), [(3, None), (5, None), (4, "XX"), (4, "XY4")])
def test_the_device_and_its_imitation_match_an_independent_calculation(n_qubits, sequence, batches):
    X, Y = near_pi(2, n_qubits), near_pi(2, n_qubits, seed=1)
    device, listed = fake_provider.FakeManilaV2(), [{"type": "decoupling", "sequence": sequence}]
    backend = {"mitigation": listed if sequence else []}
    on_aer = LINEAR.evaluate(X, Y, backend=backend | {"name": MANILA})
    imitated = LINEAR.evaluate(X, Y, backend=backend | {"noise": MANILA})
    if sequence:  # IBM's client rounds the pulses' times to its clock
        options = DynamicalDecouplingOptions(sequence_type=sequence, skip_reset_qubits=True)
        passes, tolerance = generate_dd_pass_manager(device, options), 1e-4
    else:
        timing = [ALAPScheduleAnalysis(target=device.target), PadDelay(target=device.target)]
        passes, tolerance = PassManager(timing), 1e-6
    expected = aer_fidelities(batches[0], passes)
    np.testing.assert_allclose(on_aer.values.ravel(), expected, atol=tolerance, rtol=0)
    np.testing.assert_allclose(imitated.values, on_aer.values, atol=1e-7, rtol=0)
    assert imitated.info["layout"] == on_aer.info["layout"]
    assert on_aer.info["two_qubit_gates"] == 8 * (n_qubits - 1) < on_aer.info["depth"]
    assert np.abs(aer_fidelities(batches[0], PassManager()) - expected).max() > 0.005


# A device for each two-qubit gate, one with two of them, and one with the oldest gate names.
@pytest.mark.parametrize("device", ["fez", "sherbrooke", "cairo", "burlington"])
def test_a_routed_and_mitigated_kernel_is_right_on_every_kind_of_device(device):
    name, kernel, X = (
        f"qiskit:fake_{device}",
        qfs.FidelityKernel(qfs.ZZFeatureMap(1)),
        near_pi(4, 3),
    )
    listed = ["readout", {"type": "zne", "scales": [1, 3]}, {"type": "twirl", "copies": 2}]
    imitated = kernel.evaluate(X, backend={"noise": name, "mitigation": listed})
    assert np.abs(imitated.values - kernel(X)).max() < np.abs(imitated.raw - kernel(X)).max() / 3
    np.testing.assert_allclose(
        kernel(X, backend=name), kernel(X, backend={"noise": name}), atol=1e-6
    )


def test_halves_that_differ_are_imitated_too():
    kernel, X = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=1), test="swap"), near_pi(5, 2)
    found = kernel(X, backend={"noise": MANILA})
    np.testing.assert_allclose(found, kernel(X, backend=MANILA), atol=1e-6)


def test_every_snapshot_of_the_sdk_is_offered():
    snapshots = {getattr(each, "backend_name", None) for each in vars(fake_provider).values()}
    assert set(FakeDeviceBackend.devices()) == snapshots - {None}
    assert FakeDeviceBackend("fake_fez").capabilities.max_qubits == 156


def test_readout_errors_stay_asymmetric():
    channels = FakeDeviceBackend("fake_manila").channels(Circuit(1, layout=[0]))
    np.testing.assert_allclose(channels.readout, [[0.016, 0.055]], atol=5e-4)


def test_equal_rows_keep_their_gates_and_their_noise():
    x = near_pi(1, 3)
    found = LINEAR.evaluate(x, np.vstack([x, x]), backend=MANILA)
    assert found.info["two_qubit_gates"] == 16
    assert found.values.max() < 0.9


def test_observables_and_calibrations_follow_the_qubits_through_routing(batches):
    ring = [gate("cx", (q, (q + 1) % 4)) for q in range(4)]  # leaves 1000 as 0111
    circuit = Circuit(5, [gate("x", 0), gate("h", 4), *ring, gate("cz", (0, 2))])
    wanted = Expectations(("ZIIII", "IZIII", "IIIIX"))
    found = measure(circuit, wanted, name=MANILA, mitigation=["readout", "zne"])
    np.testing.assert_allclose(found.values, [[1, -1, 1]], atol=0.02)
    assert found.info["two_qubit_gates"] > 5
    measured = [{b.circuit.layout[q] for q in b.measurement.qubits} for b in batches]
    assert len(batches) == 5 and all(qubits == measured[0] for qubits in measured)


def test_bare_qubits_keep_their_place():
    flips = Circuit(4, [gate("x", 0), gate("x", 2)])
    outcome = Probabilities((0, 1, 2, 3), ((1, 0, 1, 0),))
    found = measure(flips, outcome, name=MANILA, mitigation=["readout", "zne"])
    assert found.values[0, 0] == pytest.approx(1, abs=0.005)


def test_folds_survive_the_most_aggressive_compiler(batches):
    LINEAR(near_pi(2, 3), backend={"name": MANILA, "mitigation": "zne"})
    counts = []
    for batch in batches:
        built, _ = on_chip(batch.circuit, 5, batch.measurement.qubits)
        squeezed = transpile(
            built, fake_provider.FakeManilaV2(), initial_layout=range(5), optimization_level=3
        )
        counts.append(squeezed.count_ops()["cx"])
    assert counts == [16, 48, 80]


def test_a_template_is_compiled_once(monkeypatch):
    compiled, compile_one = [], DeviceCompiler._compile
    monkeypatch.setattr(
        DeviceCompiler, "_compile", lambda *args: compiled.append(args) or compile_one(*args)
    )
    kernel, X = qfs.FidelityKernel(qfs.PauliFeatureMap(["Y", "XZ"], reps=1)), near_pi(6, 2)
    backend = {"name": MANILA, "mitigation": ["readout", "zne"]}
    qfs.QSVC(kernel=kernel, bandwidth=None, backend=backend).fit(X, [0, 1] * 3).predict(X[:2])
    assert len(compiled) == 1


def test_a_fit_on_156_qubits_simulates_a_few_good_ones(batches):
    X = near_pi(20, 2)
    model = qfs.QSVC(kernel=LINEAR, bandwidth=None, backend="qiskit:fake_fez")
    layout = model.fit(X, X[:, 0] > np.pi).gram_.info["layout"]
    assert [(len(batch), batch.circuit.n_qubits) for batch in batches] == [(190, 2)]
    chip = FakeDeviceBackend("fake_fez").chip
    assert chip.couplers[tuple(layout)] < np.median(list(chip.couplers.values()))


@pytest.mark.parametrize(
    ("backend", "width", "cause"),
    [
        (MANILA, 6, "needs 6 qubits.* has 5"),
        ({"noise": MANILA}, 6, "needs 6 qubits.* has 5"),
        ("qiskit:fake_manilla", 2, "fake_manila"),
        ("qiskit:fake_kyoto", 2, "working couplers"),  # its snapshot marks every coupler dead
    ],
)
def test_what_cannot_run_is_refused(backend, width, cause):
    with pytest.raises(qfs.QfsError, match=cause):
        LINEAR(near_pi(2, width), backend=backend)


def test_a_gate_that_would_get_no_noise_is_refused():
    batch = Batch(Circuit(3, [gate("cx", (0, 2))]), NO_VALUES, Probabilities((0,)))
    with pytest.raises(qfs.UnsupportedError, match="no working gate"):
        FakeDeviceBackend("fake_manila").run(batch)
