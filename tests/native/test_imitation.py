"""``native`` imitating a described machine."""

import io
import json
from itertools import product
from math import ceil

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.optimize import brentq
from sklearn.base import clone

import qfs
from qfs.backends import DescribedBackend
from qfs.backends.profiles import PROFILES
from qfs.circuits import Batch, Probabilities
from qfs.kernels.cache import training_matrix
from tests.mitigation.devices import near_pi

KERNEL = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=1, entanglement="full"))
I, X, Y, Z = np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])  # noqa: E741
UNITARIES = {
    "rz": lambda angle: expm(-0.5j * angle * Z),
    "prx": lambda turn, phase: expm(-0.5j * turn * (np.cos(phase) * X + np.sin(phase) * Y)),
    "sx": lambda: expm(-0.25j * np.pi * X),
    "sxdg": lambda: expm(0.25j * np.pi * X),
    "x": lambda: X,
    "cz": lambda: np.diag([1, 1, 1, -1]),
    "rzz": lambda angle: expm(-0.5j * angle * np.kron(Z, Z)),
}
RECORDS = {
    "iqm_garnet_device_capabilities.json": {"prx", "rz", "cz"},
    "emerald_properties_251106.json": {"prx", "rz", "cz"},
    "rigetti_device_capabilities.json": {"rz", "sx", "sxdg", "x", "cz"},
    "ionq_forte_enterprise_device_capabilities.json": {"rz", "sx", "sxdg", "x", "rzz"},
}


class Record:
    """A vendor's figures, taken from the providers' own fields and never through qfs."""

    def __init__(self, path):
        record = json.loads(path.read_text())
        record = json.loads(record) if isinstance(record, str) else record
        self.own, self.standard = record["provider"], record["standardized"]

    def fidelity(self, qubit, kind):
        listed = self.standard["oneQubitProperties"][str(qubit)]["oneQubitFidelity"]
        return next(each["fidelity"] for each in listed if each["fidelityType"]["name"] == kind)

    def readout(self, qubit):
        if "timing" in self.own:
            return [1 - self.own["fidelity"]["spam"]["mean"]] * 2
        if "properties" in self.own:
            stated = self.own["properties"]["one_qubit"][str(qubit)]
            return stated["readout_error_0_to_1"], stated["readout_error_1_to_0"]
        return [1 - self.fidelity(qubit, "READOUT")] * 2

    def channel(self, qubits):
        pair = "-".join(map(str, sorted(qubits)))  # a KeyError if there is no such coupler
        if timing := self.own.get("timing"):
            kind = f"{len(qubits)}Q"
            decay = relaxation(timing[kind], timing["T1"], timing["T2"])
            return kraus(self.own["fidelity"][kind]["mean"], [decay] * len(qubits))
        if (own := self.own.get("properties")) and len(qubits) == 1:
            fidelity = own["one_qubit"][pair]["f1Q_simultaneous_RB"]
        elif own:
            fidelity = own["two_qubit"][pair]["fCZ"]
        elif len(qubits) == 1:
            fidelity = self.fidelity(*qubits, "RANDOMIZED_BENCHMARKING")
        else:
            (stated,) = self.standard["twoQubitProperties"][pair]["twoQubitGateFidelity"]
            fidelity = stated["fidelity"]
        return kraus(fidelity, [[I]] * len(qubits))


def relaxation(seconds, t1, t2):
    lost, flip = 1 - np.exp(-seconds / t1), (1 - np.exp(seconds / (2 * t1) - seconds / t2)) / 2
    amplitude = np.sqrt([[[1, 0], [0, 1 - lost]], [[0, lost], [0, 0]]])
    return [p @ a for p in (np.sqrt(1 - flip) * I, np.sqrt(flip) * Z) for a in amplitude]


def kraus(fidelity, decays):
    """Random Paulis and then the decays, with so many Paulis that the average fidelity is met."""
    d, paulis, decay = 2 ** len(decays), np.array([I, X, Y, Z]), np.array(decays[0])
    if len(decays) == 2:
        paulis, decay = (
            np.array([np.kron(*pair) for pair in product(*lists)])
            for lists in ([paulis] * 2, decays)
        )

    def operators(chance):
        weights = np.sqrt([1 - chance, *[chance / (d * d - 1)] * (d * d - 1)])
        return (decay[:, None] @ (weights[:, None, None] * paulis)).reshape(-1, d, d)

    def excess(chance):
        traces = np.trace(operators(chance), axis1=1, axis2=2)
        return (np.sum(abs(traces) ** 2) + d) / (d * d + d) - fidelity

    return operators(brentq(excess, 0, 1, xtol=1e-14) if excess(0) > 0 else 0)


def reading(circuit, channel, readout):
    """The chance of every reading of a bound circuit, from its whole density matrix."""
    n, layout = circuit.n_qubits, circuit.layout
    rho = np.zeros((2,) * 2 * n, dtype=complex)
    rho[(0,) * 2 * n] = 1
    for name, qubits, angles in circuit.gates:
        noise = I[None] if name == "rz" else channel([layout[q] for q in qubits])
        operators, axes = noise @ UNITARIES[name](*angles), [*qubits, *(n + q for q in qubits)]
        both = np.einsum("kab,kcd->acbd", operators, operators.conj()).reshape((2,) * 2 * len(axes))
        rho = np.tensordot(both, rho, (range(len(axes), 2 * len(axes)), axes))
        rho = np.moveaxis(rho, range(len(axes)), axes)
    chances = rho.reshape(2**n, 2**n).diagonal().real.reshape((2,) * n)
    for q, (e0, e1) in enumerate(map(readout, layout)):
        chances = np.moveaxis(np.tensordot([[1 - e0, e1], [e0, 1 - e1]], chances, (1, q)), 0, q)
    return chances.ravel()


@pytest.mark.parametrize("file", RECORDS)
def test_a_kernel_under_a_real_record_equals_a_textbook_calculation(file, shared_data, batches):
    path, rows = shared_data / "devices" / file, near_pi(3, 4)
    found = KERNEL(rows, backend={"noise": path})[np.triu_indices(3, 1)]
    (batch,) = batches
    assert {op.name for op in batch.circuit.gates} <= RECORDS[file]
    circuits = [batch.circuit.bound(row) for row in batch.rows(0, 3).values]
    record = Record(path)
    channels = {}

    def channel(qubits):
        if (key := tuple(qubits)) not in channels:
            channels[key] = record.channel(qubits)
        return channels[key]

    expected = [reading(circuit, channel, record.readout)[0] for circuit in circuits]
    np.testing.assert_allclose(found, expected, atol=1e-9, rtol=0)
    # Without the noise those circuits give the kernel, and the noise is far from nothing.
    ideal = [
        reading(c, lambda on: np.eye(2 ** len(on))[None], lambda q: (0, 0))[0] for c in circuits
    ]
    np.testing.assert_allclose(ideal, KERNEL(rows)[np.triu_indices(3, 1)], atol=1e-9)
    assert np.abs(found - ideal).max() > 0.01


def test_a_snapshot_of_an_ibm_device_has_aers_noise():
    fake = qfs.Executor("qiskit:fake_fez").backend
    circuit = fake.compile(KERNEL.feature_map.encode(near_pi(1, 5))[0].factored[0]).circuit
    ours = qfs.Executor({"noise": qfs.Device.of("qiskit:fake_fez")}).backend.channels(circuit)
    aers = fake.channels(circuit)
    np.testing.assert_allclose(ours.readout, aers.readout, atol=1e-12)
    for gate, matrix in aers.gates.items():
        np.testing.assert_allclose(ours.gates[gate], matrix, atol=1e-7)


def line(name="line", **figures):
    couplers = [(q, q + 1) for q in range(5)]
    return qfs.Device(
        name=name, qubits=6, couplers=couplers, gates=["rz", "sx", "x", "cz"], **figures
    )


def test_decay_beyond_the_stated_error_stays_and_t2_is_held_to_twice_t1():
    device = line(each_qubit={"error": 1e-6, "duration": 1.0, "t1": 10.0, "t2": 500.0})
    flip = qfs.circuits.Circuit(1, [qfs.circuits.gate("x", 0)])
    half = flip.with_ops([qfs.circuits.gate(name, 0) for name in ("sx", "barrier", "sx")])
    batches = [Batch(circuit, np.empty((1, 0)), Probabilities((0,))) for circuit in (flip, half)]
    flipped, turned = (r.values[0, 1] for r in qfs.Executor({"noise": device}).run(batches))
    assert flipped == pytest.approx(np.exp(-0.1))
    assert turned == pytest.approx(np.exp(-0.1) * (1 + np.exp(-0.05)) / 2)


def test_what_is_not_stated_adds_no_noise_and_is_named():
    result = KERNEL.evaluate(near_pi(3, 3), backend={"noise": line()})
    np.testing.assert_allclose(result.values, KERNEL(near_pi(3, 3)), atol=1e-12)
    (note,) = result.notes
    assert "crosstalk" in note and "two-qubit gate errors; readout errors" in note


@pytest.mark.parametrize("name", PROFILES)
def test_mitigation_wins_back_most_of_a_profiles_error(name):
    rows = near_pi(5, 3)

    def error(*mitigation):
        found = KERNEL.evaluate(rows, backend={"noise": name, "mitigation": list(mitigation)})
        assert any("typical figures" in note for note in found.notes)
        return np.abs(found.values - KERNEL(rows)).mean()

    raw = error()
    assert error("readout") < raw
    assert error("readout", "zne") < raw / 3
    assert error("depolarizing") < raw / 3
    assert error({"type": "twirl", "copies": 2}, "readout", "zne") < raw / 2


def test_copies_have_the_noise_of_their_own_qubits():
    qubits = {q: {"readout": 0.01 * (q + 1)} for q in range(3)}
    device = qfs.Device(name="trap", qubits=qubits, couplers="all", gates=["prx", "rz", "rxx"])
    idle = Batch(qfs.circuits.Circuit(1), np.empty((6, 0)), Probabilities((0,)))
    (found,) = qfs.Executor({"noise": device, "copies": "auto", "shots": 10**8}).run([idle])
    np.testing.assert_allclose(found.values[:, 1], [0.01, 0.02, 0.03] * 2, atol=2e-4)


@pytest.mark.parametrize("others", [None, near_pi(9, 2, seed=1)], ids=["triangle", "rectangle"])
@pytest.mark.parametrize(
    "mitigation",
    [[], ["readout", "zne"], ["depolarizing", {"type": "twirl", "copies": 2}]],
    ids=range(3),
)
def test_copies_on_equal_qubits_give_the_same_kernel(mitigation, others, monkeypatch):
    monkeypatch.setattr("qfs.execution.chunks.SAMPLED_TILE", 16)
    backend, rows = {"noise": "profile:aqt_ibex", "mitigation": mitigation}, near_pi(40, 2)
    found = KERNEL.evaluate(
        rows, others, backend=backend | {"copies": 3, "shots": 10**9, "seed": 0}
    )
    assert len(found.info["copies"]) == 3
    np.testing.assert_allclose(found.values, KERNEL(rows, others, backend=backend), atol=2e-3)


def plan_of(noise, shots=1000, **settings):
    model = qfs.QSVC(KERNEL, bandwidth=None, backend={"noise": noise, "shots": shots, **settings})
    return qfs.plan(model, near_pi(30, 3), np.arange(30) % 2)


@pytest.mark.parametrize(
    ("name", "usd", "seconds"),
    [
        ("ibm_heron", None, ceil(2 + 435_000 * 0.00035)),
        ("iqm_garnet", 5 * 0.3 + 435_000 * 0.00145, None),
        ("rigetti_cepheus", 5 * 0.3 + 435_000 * 0.000425, None),
        ("ionq_forte", 435 * 0.3 + 435_000 * 0.08, None),
        ("aqt_ibex", 44 * 0.3 + 435_000 * 0.0235, None),
    ],
)
def test_a_plan_gives_the_real_devices_price(name, usd, seconds):
    made = plan_of(f"profile:{name}")
    assert (made.usd, made.seconds) == (pytest.approx(usd), seconds)
    assert "This backend is free" in str(made)


def test_a_plan_packs_copies_and_refuses_what_the_real_device_would():
    assert plan_of("profile:aqt_ibex", copies="auto").circuits == ceil(435 / 4)
    with pytest.raises(qfs.UnsupportedError, match="ionq_forte' takes at least 100 shots"):
        plan_of("profile:ionq_forte", shots=50)
    assert "Set `shots`" in str(plan_of("profile:ionq_forte", shots=None))
    with pytest.raises(qfs.UnsupportedError, match="13 qubits, but 'profile:aqt_ibex' has 12"):
        KERNEL(near_pi(2, 13), backend={"noise": "profile:aqt_ibex"})


def test_remembered_matrices_follow_the_content_of_a_file(tmp_path):
    def matrix(error):
        line(each_coupler={"error": error}).save(tmp_path / "line.json")
        executor = qfs.Executor({"noise": tmp_path / "line.json"})
        return training_matrix(KERNEL, near_pi(4, 2), executor).gram

    first = matrix(0.01)
    assert matrix(0.05).values.sum() < first.values.sum()
    assert matrix(0.01) is first


def reloaded(model):
    model.save(stream := io.BytesIO())
    return qfs.load(io.BytesIO(stream.getvalue()))


@pytest.mark.parametrize("estimator", [qfs.QSVC(KERNEL), qfs.VQC(max_iter=2)], ids=["qsvc", "vqc"])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_model_keeps_the_description_that_it_was_fitted_with(estimator, tmp_path):
    device, path, rows = line(each_coupler={"error": 0.03}), tmp_path / "line.json", near_pi(8, 2)
    device.save(path)
    model = clone(estimator).set_params(backend={"noise": str(path)}, bandwidth=1.0, random_state=0)
    scores = model.fit(rows, np.arange(8) % 2).decision_function(rows)
    line().save(path)
    np.testing.assert_allclose(model.decision_function(rows), scores)
    path.unlink()
    loaded = reloaded(model)
    assert loaded.device_ == model.device_ == device == reloaded(loaded).device_
    np.testing.assert_allclose(loaded.decision_function(rows), scores)
    assert not np.allclose(model.set_params(backend=None).decision_function(rows), scores)


def test_a_remote_device_is_imitated_from_its_description_and_gets_no_job(plugin):
    class Queue(DescribedBackend):
        description = line(each_coupler={"error": 0.03}, price={"usd_per_shot": 0.5})

        def submit(self, batch, tag):
            raise AssertionError("a job was sent")

        fetch = submit

    plugin(qfs_backends=lambda: {"queue": Queue})
    assert qfs.Device.of("queue") == Queue.description
    assert plan_of("queue").usd == 435_000 * 0.5
    rows = near_pi(8, 2)
    model = qfs.QSVC(KERNEL, bandwidth=1.0, backend={"noise": "queue"}).fit(rows, np.arange(8) % 2)
    loaded = reloaded(model)
    assert qfs.Executor(loaded.backend).settings.noise == Queue.description
    np.testing.assert_allclose(loaded.decision_function(rows), model.decision_function(rows))


@pytest.mark.parametrize("backend", ["profile:aqt_ibex", line()], ids=["profile", "device"])
def test_a_description_is_no_backend(backend):
    with pytest.raises(qfs.InputError, match=r"give the backend as \{'noise'"):
        qfs.Executor(backend)


def test_a_rehearsals_plan_holds_the_real_price_against_the_budget():
    rows, kernel = np.random.default_rng(0).uniform(0, 1, (4, 2)), qfs.FidelityKernel()

    def notes(usd):  # 6 jobs at $0.30, and 600 shots at $0.08
        backend = {"noise": "profile:ionq_forte", "shots": 100, "budget": {"usd": usd}}
        model = qfs.QSVC(kernel, bandwidth=None, backend=backend)
        return " ".join(qfs.plan(model, rows, [0, 1] * 2).notes)

    assert "come to $49.80, and the budget is $49.00" in notes(49)
    assert "budget" not in notes(49.8)


def test_editing_a_models_device_changes_no_other_run():
    rows, backend = np.random.default_rng(0).uniform(0, 1, (4, 2)), {"noise": "profile:aqt_ibex"}
    model = qfs.QSVC(qfs.FidelityKernel("angle"), bandwidth=None, backend=backend)
    couplers = model.fit(rows, [0, 1] * 2).device_.couplers
    couplers.update(dict.fromkeys(couplers, qfs.backends.Coupler(error=0.2)))
    assert qfs.Executor(backend).backend.description.median_errors["two_qubit"] == 0.0184


def test_copies_that_cannot_be_had_name_the_imitated_device_and_the_cure():
    rows, backend = np.eye(3), {"noise": "profile:aqt_ibex", "copies": 5}
    kernel = qfs.FidelityKernel(qfs.ZZFeatureMap())
    with pytest.raises(qfs.UnsupportedError, match="aqt_ibex' has no shots here. Set `shots`"):
        kernel(rows, backend=backend)
    with pytest.raises(qfs.UnsupportedError, match="aqt_ibex' has good qubits for 4 copies"):
        kernel(rows, backend=backend | {"shots": 10})
