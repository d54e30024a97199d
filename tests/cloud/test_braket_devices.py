"""Braket's real devices: their limits, their hours, their gates and their broken parts."""

import os
import time
from datetime import UTC, datetime

import numpy as np
import pytest

import qfs
from tests.cloud.standins.server import HangUp
from tests.execution.devices import charged, entries

pytestmark = pytest.mark.cloud

X = np.random.default_rng(0).uniform(0, 0.6, (12, 8))
Y = np.arange(12) % 2
SMALL = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=1))
ALL_PAIRS = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=2, entanglement="full"))


def model_on(backend, kernel=SMALL):
    return qfs.QSVC(kernel, bandwidth=None, backend=backend)


def assert_refused_alike(braket, model, message, rows=X[:4, :2]):
    for attempt in (qfs.plan, qfs.QSVC.fit):
        with pytest.raises(qfs.UnsupportedError, match=message):
            attempt(model, rows, Y[: len(rows)])
    assert not braket.jobs


@pytest.mark.parametrize(
    "device, entanglers, most",
    [("forte", 24, 60), ("ibex", 24, 250), ("cepheus", 78, 380), ("garnet", 72, 170)],
)
def test_the_gates_that_reach_the_device(braket, device, entanglers, most):
    rows = X[: 2 if device == "forte" else 10, :4] * 5  # angles of every sign and size
    rows[1] = rows[0] + 0.03
    measured = ALL_PAIRS(rows, backend=braket.backend(device, shots=200))
    (job,) = braket.jobs.values()
    ((gates, _, _),) = job.programs
    assert sum(len(on) == 2 for _, on in gates) <= entanglers and len(gates) <= most
    assert measured[0, 1] > 0.5 and np.abs(measured - ALL_PAIRS(rows)).max() < 0.12


def test_fortes_gate_limit_is_met_in_the_plan_and_counted_as_the_service_counts(braket):
    backend = braket.backend("forte", shots=100, mitigation="zne")
    deep = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=6, entanglement="full"))
    assert_refused_alike(braket, model_on(backend, deep), "at most 2,000 gates", X[:2])

    ALL_PAIRS(X[:2, :3], backend=backend)
    largest = len(next(iter(braket.jobs.values())).programs[0][0])
    with pytest.raises(qfs.UnsupportedError, match=f"would have {largest:,}"):
        ALL_PAIRS(X[2:4, :3], backend=backend | {"options": {"max_gates": largest - 1}})


@pytest.mark.parametrize("late", [False, True], ids=["at-once", "after-creation"])
def test_a_limit_that_nobody_states_costs_nothing(braket, late):
    braket.devices["forte"].max_gates = 20  # scales 1 and 3 would pass
    braket.validates_late, braket.polls_to_queue = late, 4
    backend = braket.backend("forte", mitigation="zne", budget={"usd": 10**4, "name": "lab"})
    with pytest.raises(qfs.BackendError, match="fridge" if late else "gates exceed 20"):
        SMALL(X[:3, :2], backend=backend)
    assert [job.state for job in braket.jobs.values()] == ["failed"] * late
    assert not charged("lab")["usd"]


def test_the_reason_for_refusing_a_program_set_is_passed_on(braket):
    braket.devices["garnet"].max_gates = 5
    with pytest.raises(qfs.BackendError, match=r"Program 0: \d+ gates exceed 5"):
        SMALL(X[:3, :2], backend=braket.backend())


def test_copies_on_a_trap_stay_within_its_gate_limit(braket):
    braket.devices["forte"].max_gates = 40
    backend = braket.backend("forte", copies="auto", options={"max_gates": 40})
    assert np.abs(SMALL(X[:5, :2], backend=backend) - SMALL(X[:5, :2])).max() < 0.08
    assert 1 < len(braket.jobs) < 10


@pytest.mark.parametrize("device", ["garnet", "forte"])
def test_a_row_with_999_shots_is_kept(braket, device):
    braket.short_rows = {0: {0: 999}}
    for _ in range(2):
        gram = SMALL.evaluate(X[:2, :2], backend=braket.backend(device))
        (job,) = braket.jobs.values()
        row = job.files.get("programs/0/executables/0.json", job.files["results.json"])
        if device == "garnet":
            zeros = row["measurements"].count([0, 0])
        else:
            zeros = round(999 * row["measurementProbabilities"]["00"])
        assert 0 < zeros < 999 and gram.values[0, 1] == pytest.approx(zeros / 999, abs=1e-12)
        assert any("fewer shots" in note for note in gram.notes)


def test_shots_above_ibexs_cap_are_split_and_priced(braket):
    model = model_on(braket.backend("ibex", shots=5000))
    plan = qfs.plan(model, X[:2, :2], Y[:2])
    gram = model.fit(X[:2, :2], Y[:2]).gram_
    assert sorted(job.shots for job in braket.jobs.values()) == [1666, 1667]
    assert braket.counted == (3, 5000, 2)
    assert plan.usd == pytest.approx(2 * 0.30 + 5000 * 0.0235)
    assert gram.values[0, 1] == pytest.approx(SMALL(X[:2, :2])[0, 1], abs=0.05)


def test_too_few_shots(braket):
    assert_refused_alike(braket, model_on(braket.backend("forte", shots=50)), "at least 100 shots")
    twirled = braket.backend("forte", mitigation="twirl")  # its 16 copies share the 1,000 shots
    assert_refused_alike(braket, model_on(twirled), "at least 100 shots")


@pytest.mark.parametrize("status", ["OFFLINE", "RETIRED"])
def test_a_device_that_takes_no_tasks_is_refused_but_its_results_are_kept(braket, status):
    model, device = model_on(braket.backend()), braket.devices["garnet"]
    device.status = status
    assert_refused_alike(braket, model, status.lower())
    assert_refused_alike(braket, model_on(braket.backend(shots=10)), status.lower())
    with pytest.raises(qfs.UnsupportedError, match=status.lower()):
        qfs.plan(model_on(braket.backend(budget=None)), X[:4, :2], Y[:4])

    device.status = "ONLINE"
    first = model.fit(X[:4, :2], Y[:4]).predict(X[4:6, :2])
    device.status = status
    assert model.fit(X[:4, :2], Y[:4]).predict(X[4:6, :2]).tolist() == first.tolist()
    assert len(braket.jobs) == 2


def test_an_open_device_is_used_once_it_is_back(braket):
    braket.devices["garnet"].status = "OFFLINE"
    executor = qfs.Executor(braket.backend())
    braket.devices["garnet"].status = "ONLINE"
    SMALL(X[:2, :2], backend=executor)
    assert len(braket.jobs) == 1


def test_the_plan_shows_the_execution_windows(braket):
    plan = qfs.plan(model_on(braket.backend()), X[:4, :2], Y[:4])
    assert "Weekdays 00:00-01:29, 03:15-15:29, 17:15-23:59 UTC" in str(plan)


def test_rigettis_broken_parts_are_never_used(braket):
    # Without two-qubit gates, only its one-qubit error gives a broken qubit away.
    calibration = braket.devices["cepheus"].record["standardized"]["oneQubitProperties"]["37"]
    calibration["oneQubitFidelity"][-1]["fidelity"] = 0.99  # its readout, so that it is tempting
    for feature_map, rows in [("angle", X[:, :1]), (SMALL.feature_map, X[:, :2])]:
        backend = braket.backend("cepheus", shots=10, copies="auto")
        qfs.FidelityKernel(feature_map)(rows, backend=backend)
    broken = braket.devices["cepheus"].broken
    assert {frozenset([37]), frozenset([72, 81])} <= broken
    assert len(braket.used) > 50 and braket.used.isdisjoint(broken)


def test_a_trap_is_judged_by_its_own_calibration(braket):
    for device, two_qubit, readout in [("forte", 0.0075, 0.0045), ("ibex", 0.0184, 0.0022)]:
        plan = qfs.plan(model_on(braket.backend(device), ALL_PAIRS), X[:4, :4], Y[:4])
        # A two-qubit gate of average infidelity r suffers a Pauli error with the chance 5 r / 4.
        without_an_error = np.exp(-24 * 1.25 * two_qubit - 4 * readout)
        assert plan.resolution.survival == pytest.approx(without_an_error, abs=0.04)
    compiled_there = braket.backend(options={"verbatim": False})
    assert 0.9 < qfs.plan(model_on(compiled_there), X[:4, :2], Y[:4]).resolution.survival < 1


def test_aqts_calibration_is_read(braket):
    ibex = qfs.Device.of(braket.devices["ibex"].record)
    medians = {"one_qubit": 0.0003, "two_qubit": 0.0184, "readout": 0.0022}
    assert (ibex.n_qubits, len(ibex.couplers), ibex.gates) == (12, 66, ("prx", "rxx", "rz"))
    assert ibex.median_errors == pytest.approx(medians)
    assert ibex.part((0, 11)).duration == pytest.approx(335e-6)


def test_a_live_device_is_described_as_its_record(braket, shared_data):
    from braket.aws import AwsDevice

    stored = qfs.Device.of(shared_data / "devices" / "iqm_garnet_device_capabilities.json")
    os.environ["AWS_DEFAULT_REGION"] = "eu-north-1"
    for source in (braket.backend()["name"], AwsDevice(braket.devices["garnet"].arn)):
        assert qfs.Device.of(source).model_copy(update={"name": stored.name}) == stored


def test_a_lost_task_is_found_without_reading_the_history(braket):
    old = {
        "deviceArn": braket.devices["garnet"].arn,
        "createdAt": datetime.fromtimestamp(time.time() - 86_400, UTC).isoformat(),
        "outputS3Directory": "earlier",
    }
    braket.history = [old] * 500
    braket.inject("accepted", HangUp())
    executor = qfs.Executor(braket.backend())
    with pytest.MonkeyPatch.context() as patch, pytest.raises(qfs.BackendError, match="reach"):
        patch.setattr("qfs.execution.remote.waiting.PATIENCE", 0)
        SMALL(X[:2, :2], backend=executor)
    assert [job.state for job in entries()] == ["sending"]
    SMALL(X[:2, :2], backend=braket.backend())
    assert (len(braket.jobs), braket.listed) == (1, 1)


def test_the_region_of_a_managed_simulator(braket):
    os.environ["AWS_DEFAULT_REGION"] = "eu-north-1"
    with pytest.raises(qfs.BackendError, match="not found in eu-north-1.*option `region`"):
        SMALL(X[:2, :2], backend=braket.backend("sv1"))

    braket.stuck = {0}
    with pytest.raises(qfs.BackendError, match="timeout"):
        SMALL(
            X[:2, :2], backend=braket.backend("sv1", timeout=0.5, options={"region": "eu-west-2"})
        )
    braket.heal()
    SMALL(X[:2, :2], backend=braket.backend("sv1", options={"region": "us-west-1"}))
    assert [arn.split(":")[3] for arn in braket.jobs] == ["eu-west-2"]

    for region, message in [("us-east-1", "Leave out the option"), ("example.org/", "region")]:
        with pytest.raises(qfs.InputError, match=message):
            qfs.Executor(braket.backend(options={"region": region}))


def test_a_gate_limit_counts_the_pulses_that_bring_angles_into_range(braket):
    rows = X[:10, :3] * 5  # angles of every sign and size
    ALL_PAIRS(rows, backend=braket.backend("ibex", shots=10))
    (job,) = braket.jobs.values()
    pulses = sum(np.any(matrix[..., 0, -1]) for matrix, _ in job.programs[0][0])  # all but rz
    limited = braket.backend("ibex", shots=10, trial=2, options={"max_gates": pulses - 1})
    with pytest.raises(qfs.UnsupportedError, match=f"would have {pulses}\\."):
        qfs.plan(model_on(limited, ALL_PAIRS), rows, Y[:10])


@pytest.mark.filterwarnings("ignore:Training reached")
@pytest.mark.parametrize("kind", ["kernel", "variational"])
def test_work_in_the_journal_can_be_planned_while_its_device_is_offline(braket, kind):
    model, device = model_on(braket.backend(shots=20)), braket.devices["garnet"]
    if kind == "variational":
        model = qfs.VQC(max_iter=1, random_state=0, backend=model.backend)
    data = X[:4, :2], Y[:4], X[4:6, :2]
    device.status = "OFFLINE"
    with pytest.raises(qfs.UnsupportedError, match="offline"):
        qfs.plan(model, *data)
    device.status = "ONLINE"
    model.fit(*data[:2]).predict(data[2])
    device.status = "OFFLINE"
    plan = qfs.plan(model, *data)
    assert any("unless it is in the journal" in note and "offline" in note for note in plan.notes)
    with pytest.raises(qfs.UnsupportedError, match="offline"):
        qfs.plan(model, X[6:10, :2], Y[:4], data[2])
