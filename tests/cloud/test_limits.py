"""What a device cannot do is refused before anything is sent."""

import json
import os

import numpy as np
import pytest

import qfs
from qfs.execution.journal import Journal
from tests.cloud import experiment
from tests.cloud.experiment import KERNEL, ROWS

pytestmark = pytest.mark.cloud


def refused(service, backend, message, rows=ROWS[:3]):
    with pytest.raises(qfs.QfsError, match=message):
        KERNEL(rows, backend=backend)
    assert not service.jobs


def test_a_paid_device_needs_a_budget(service):
    service.inject("request", lambda: service.violations.append("it was contacted"))
    refused(service, service.backend(budget=None), "has no budget")


def test_a_limit_that_cannot_be_priced(ibm):
    refused(ibm, ibm.backend(budget={"usd": 5}), "no price in usd")


def test_ibm_limits(ibm):
    refused(ibm, ibm.backend(), r"needs 6 qubits.*has 5", np.ones((2, 6)))
    refused(ibm, ibm.backend(shots=None), "cannot be exact")
    refused(ibm, ibm.backend(seed=1), "cannot be seeded")
    refused(ibm, ibm.backend("ibm_nowhere"), "does not reach a device 'ibm_nowhere'")


def test_ibm_jobs_are_few_and_a_fake_device_plans_the_same(ibm):
    X = np.random.default_rng(0).uniform(size=(100, 2))
    model = qfs.QSVC(KERNEL, bandwidth=None, backend=ibm.backend())
    plan = qfs.plan(model, X, np.arange(100) % 2)
    assert (plan.circuits, plan.jobs, round(plan.seconds / 60), plan.usd) == (4950, 1, 29, None)
    assert "A run would be refused" in str(plan)
    for shots, jobs in [(1000, 2), (5000, 4)]:
        settings = {"shots": shots, "mitigation": "readout"}
        backends = ibm.backend(**settings), settings | {"name": "qiskit:fake_manila", "seed": 1}
        real, fake = (
            qfs.plan(model.set_params(backend=b), X, np.arange(100) % 2, X[:5]) for b in backends
        )
        assert (fake.phases, fake.projected, fake.jobs) == (real.phases, real.projected, jobs)


def seconds_spent():
    with Journal().open() as journal:
        return journal.spending("qiskit:ibm_manila")["seconds"]


def test_slow_jobs_cannot_pass_a_budget_of_seconds(ibm):
    def run(seconds, **options):
        with experiment.in_seven_jobs():
            KERNEL(ROWS[:6], backend=ibm.backend(budget={"seconds": seconds}, options=options))

    # The jobs are estimated at 6 and 4 seconds, and take 24 and 16.
    ibm.window, ibm.slowness, ibm.polls_to_finish = 0, 8, 1
    with pytest.raises(qfs.BackendError, match=r"2 job\(s\).*time limit.*`time_factor`"):
        run(25)
    assert 23 <= sum(map(ibm.billed, ibm.jobs.values())) == seconds_spent() <= 25
    before = seconds_spent()
    run(1000, time_factor=3)
    assert [job.request["cost"] for job in ibm.jobs.values()][2:] == [28, 22]
    assert seconds_spent() == before + 24 + 16


def test_a_job_counts_with_its_time_limit_until_its_bill_is_in(ibm):
    backend, ibm.billing = ibm.backend(budget={"seconds": 18}), False
    KERNEL(ROWS[:3], backend=backend)
    assert seconds_spent() == 2 * 4 + 10
    with pytest.raises(qfs.BudgetError, match="set aside"):
        KERNEL(ROWS[3:6], backend=backend)
    ibm.billing = True
    KERNEL(ROWS[3:6], backend=backend)
    assert seconds_spent() == 2


def test_ibm_credentials_come_from_its_own_store(ibm, tmp_path):
    account = {name: os.environ.pop(f"QISKIT_IBM_{name.upper()}") for name in ("token", "url")}
    refused(ibm, ibm.backend(), "No IBM Quantum account.*qiskit:fake_manila")
    account |= {"instance": os.environ["QISKIT_IBM_INSTANCE"], "channel": "ibm_quantum_platform"}
    (tmp_path / "qiskit-ibm.json").write_text(json.dumps({"work": account}))
    KERNEL(ROWS[:2], backend=ibm.backend(options={"account": "work"}))
    assert len(ibm.jobs) == 1


def test_a_wrong_ibm_key(ibm):
    os.environ["QISKIT_IBM_TOKEN"] = "made-up-and-wrong"
    refused(ibm, ibm.backend(), "Could not open qiskit:ibm_manila.*valid API key")


def test_braket_limits(braket):
    refused(braket, braket.backend("forte", shots=99), "at least 100 shots")
    refused(braket, braket.backend("sv1", budget={"usd": 5}), "no price in usd")
    refused(braket, braket.backend(options={"task_fee": 0}), "task_fee")
    refused(braket, braket.backend(name="braket:arn:aws"), "not a device's ARN")
    refused(braket, braket.backend(name=braket.backend()["name"] + "x"), "not found")
    braket.devices["garnet"].status = "RETIRED"
    refused(braket, braket.backend(), "retired")


@pytest.mark.parametrize("mitigation", ["zne", "readout"])
def test_no_mitigation_where_the_service_compiles(braket, mitigation):
    refused(
        braket, braket.backend("unknown gates", mitigation=mitigation), f"Leave out `{mitigation}`"
    )
    compiled_there = braket.backend(mitigation=mitigation, options={"verbatim": False})
    refused(braket, compiled_there, f"Leave out `{mitigation}`")


def test_braket_tasks_keep_within_total_shots_and_are_priced(braket):
    X, y = np.random.default_rng(0).uniform(size=(100, 2)), np.arange(100) % 2
    model = qfs.QSVC(KERNEL, bandwidth=None, backend=braket.backend(budget={"usd": 7000}))
    plan = qfs.plan(model, X, y)
    assert (plan.jobs, plan.seconds) == (50, None)
    assert plan.usd == pytest.approx(50 * 0.30 + 4_950_000 * 0.00145)
    with pytest.raises(qfs.BudgetError, match=r"needs \$7,192.50.*budget is \$7,000.00"):
        model.fit(X, y)
    assert qfs.plan(model.set_params(backend=braket.backend("sv1")), X[:4], y[:4]).usd is None
    assert not braket.jobs

    braket.devices["garnet"].sets["maximumTotalShots"] = 2500
    KERNEL(ROWS[:4], backend=braket.backend())
    assert [job.circuits for job in braket.jobs.values()] == [2, 2, 2]


def test_a_chosen_aws_profile_also_reads_the_results(braket, tmp_path):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
        del os.environ[name]
    refused(braket, braket.backend(), "aws configure")
    braket.key_id = "MADEUPWORK"
    (tmp_path / ".aws").mkdir()
    (tmp_path / ".aws" / "credentials").write_text(
        "[work]\naws_access_key_id=MADEUPWORK\naws_secret_access_key=made-up\n"
    )
    matrix = KERNEL(ROWS[[0, 0]], backend=braket.backend(options={"profile": "work"}))
    assert matrix.tolist() == [[1, 1], [1, 1]]


@pytest.mark.parametrize("device", ["garnet", "sv1"])
def test_the_sdk_reads_the_stand_ins_results_as_qfs_does(braket, device):
    from braket.aws import AwsQuantumTask

    executor = qfs.Executor(braket.backend(device, shots=100))
    entry = KERNEL(ROWS[:2], backend=executor)[0, 1]
    (arn,) = braket.jobs
    result = AwsQuantumTask(arn, executor.backend.session, poll_interval_seconds=0.01).result()
    counts = result.measurement_counts if device == "sv1" else result[0][0].counts
    assert 0 < entry == counts["00"] / 100
