"""The vendors' own clients, from fit to prediction."""

import numpy as np
import pytest

import qfs
from qfs.circuits import Batch, Circuit, Probabilities, Samples, gate

pytestmark = pytest.mark.cloud

_RNG = np.random.default_rng(0)
Y = np.arange(12) % 2
X = _RNG.normal(0, 0.12, (12, 3)) + 0.8 * Y[:, None] + 0.2


def model_on(backend, entanglement="full"):
    kernel = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=1, entanglement=entanglement))
    return qfs.QSVC(kernel, bandwidth=None, backend=backend)


def assert_within_shot_noise(measured, exact, shots):
    errors = (measured - exact) / np.sqrt((exact * (1 - exact) + 1 / shots) / shots)
    assert np.abs(errors).max() < 4.5


def counts(cost):
    return cost.circuits, cost.shots, cost.jobs


def test_fit_and_predict_match_the_exact_kernel_and_the_plan(service):
    model = model_on(service.backend())  # three qubits all coupled: it has to be routed
    plan = qfs.plan(model, X[:8], Y[:8], X[8:])
    assert not service.jobs

    model.fit(X[:8], Y[:8])
    assert service.counted == counts(plan.phases["fit"]) == (28, 28_000, 1)
    assert_within_shot_noise(model.gram_.values, model.kernel(X[:8]), 1000)

    assert model.predict(X[8:]).tolist() == Y[8:].tolist()
    assert service.counted[0] == 28 + 4 * len(model.support_)
    assert service.counted == counts(model.usage_)
    assert all(used <= most for used, most in zip(service.counted, counts(plan), strict=True))


@pytest.mark.parametrize(
    "mitigation",
    [["readout", "zne"], ["readout", "depolarizing", {"type": "twirl", "copies": 3}]],
    ids=["zne", "depolarizing-twirl"],
)
def test_mitigation_removes_the_noise_and_is_planned_exactly(service, mitigation):
    service.gate_error, service.reads_badly = 0.03, True
    model = model_on(service.backend(shots=4000, mitigation=mitigation), "linear")
    plan = qfs.plan(model, X[:4], Y[:4], X[10:])

    gram = model.fit(X[:4], Y[:4]).gram_
    assert service.counted == counts(plan.phases["fit"])
    exact = model.kernel(X[:4])
    assert np.abs(gram.raw - exact).max() > 0.15
    assert (np.abs(gram.values - exact) <= 4.5 * gram.standard_errors + 0.01).all()
    assert np.abs(gram.values - exact).max() < 0.06

    assert model.predict(X[10:]).tolist() == Y[10:].tolist()
    assert all(used <= most for used, most in zip(service.counted, counts(plan), strict=True))


def test_folds_reach_the_device_whole(service):
    bell = Circuit(2, [gate("h", 0), gate("cx", (0, 1))])
    batch = Batch(bell, np.empty((1, 0)), Probabilities((0, 1)))
    qfs.Executor(service.backend(mitigation="zne")).run([batch])
    (job,) = service.jobs.values()
    assert [sum(len(on) == 2 for _, on in gates) for gates, _, _ in job.programs] == [1, 3, 5]


def assert_bits_keep_their_order(backend, rows=2):
    flips = Circuit(4, [gate("x", 0), gate("x", 2)])
    batches = [Batch(flips, np.empty((rows, 0)), Samples(on)) for on in [(0, 1, 2, 3), (3, 0)]]
    whole, some = qfs.Executor(backend | {"shots": 100}).run(batches)
    assert whole.values.tolist() == [[[1, 0, 1, 0]] * 100] * rows
    assert some.values.tolist() == [[[0, 1]] * 100] * rows


def test_bit_order_and_idle_qubits(service):
    assert_bits_keep_their_order(service.backend())


@pytest.mark.parametrize("device", ["emerald", "cepheus", "forte", "ibex", "unknown gates", "sv1"])
def test_each_kind_of_braket_device(braket, device):
    executor = qfs.Executor(braket.backend(device, shots=1700))  # shares of it are not round
    kernel = model_on(None).kernel
    assert_within_shot_noise(kernel(X[:4], backend=executor), kernel(X[:4]), 1700)
    assert braket.counted == (6, 10_200, {"forte": 6, "sv1": 6, "ibex": 2}.get(device, 1))
    assert_bits_keep_their_order(braket.backend(device), rows=1)


@pytest.mark.parametrize("device", ["forte", "ibex"])
def test_mitigation_on_free_angle_gates(braket, device):
    braket.gate_error, braket.reads_badly = 0.05, True
    mitigation = ["readout", "zne", {"type": "twirl", "copies": 2}]
    kernel, rows = model_on(None).kernel, X[0, :2] + [[0], [0.05]]
    gram = kernel.evaluate(rows, backend=braket.backend(device, shots=4000, mitigation=mitigation))
    assert abs(gram.values - kernel(rows)).max() < 0.06 < abs(gram.raw - kernel(rows)).max() / 2


def test_an_ibm_device_with_one_way_couplers(ibm):
    kernel = model_on(None).kernel
    backend = ibm.backend("ibm_brisbane", mitigation={"type": "twirl", "copies": 2})
    assert_within_shot_noise(kernel(X[:4], backend=backend), kernel(X[:4]), 1000)


def test_the_projected_kernel_takes_three_circuits_a_row(service):
    kernel = qfs.ProjectedKernel(qfs.AngleFeatureMap())
    blochs = kernel.embed(X[:3], qfs.Executor(service.backend())).values.reshape(3, 3, 3)
    exact = np.stack([np.sin(X[:3]), 0 * X[:3], np.cos(X[:3])], axis=2)
    assert_within_shot_noise((1 + blochs) / 2, (1 + exact) / 2, 1000)
    assert service.counted == (9, 9000, 1)


@pytest.mark.parametrize("vendor, device, most", [("ibm", "ibm_fez", 10), ("braket", "garnet", 2)])
def test_copies_share_the_chip_and_each_is_mitigated_for_its_own_qubits(
    request, vendor, device, most
):
    service = request.getfixturevalue(vendor)
    service.reads_badly = True
    rows = _RNG.uniform(0, 0.7, (16 if vendor == "ibm" else 6, 4 if vendor == "ibm" else 3))
    pairs = len(rows) * (len(rows) - 1) // 2
    kernel = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=1, entanglement="linear"))
    backend = service.backend(device, shots=8000, copies="auto", mitigation="readout")

    gram = kernel.evaluate(rows, backend=backend)

    assert service.counted[0] <= pairs / most + 2
    used = [qubit for layout in gram.info["copies"] for qubit in layout]
    assert len(used) == len(set(used))
    assert np.abs(gram.raw - kernel(rows)).max() > 0.05
    assert (np.abs(gram.values - kernel(rows)) <= 4.5 * gram.standard_errors + 0.015).all()


def test_a_variational_model_stays_within_its_plan(service):
    model = qfs.VQC(qfs.AngleFeatureMap(), bandwidth=None, max_iter=2, backend=service.backend())
    plan = qfs.plan(model, X[:4, :2], Y[:4], X[8:, :2])
    first = model.fit(X[:4, :2], Y[:4]).predict(X[8:, :2])
    counted = service.counted
    assert all(0 < used <= most for used, most in zip(counted, counts(plan), strict=True))

    assert model.fit(X[:4, :2], Y[:4]).predict(X[8:, :2]).tolist() == first.tolist()
    assert service.counted == counted


def test_a_tolerance_adds_only_the_diagonal_to_the_plain_kernels_shots(service):
    model = model_on(service.backend()).fit(X[:6], Y[:6])
    model.set_params(kernel__bit_flips=1).fit(X[:6], Y[:6])
    assert service.counted[0] == 15 + 6
    assert_within_shot_noise(model.gram_.values, model.kernel(X[:6]), 1000)
