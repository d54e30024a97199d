"""Whatever goes wrong, no result is lost and no accepted work is sent again."""

import os
import signal
import threading
import time

import numpy as np
import pytest

import qfs
from qfs.cli.plan import consent
from qfs.execution.journal import Journal
from qfs.execution.remote import waiting
from tests.cloud import experiment
from tests.cloud.experiment import JOBS, KERNEL, PAIRS, ROWS, SHOTS
from tests.cloud.standins.server import HangUp, Refusal

pytestmark = pytest.mark.cloud

ONCE = (PAIRS, PAIRS * SHOTS, JOBS)
_undisturbed = {}


class Trial:
    """Twelve rows on a device that takes ten circuits in a job."""

    def __init__(self, service):
        self.service, self.is_ibm = service, hasattr(service, "window")
        if self.is_ibm:
            service.window = 0
        else:
            service.devices["garnet"].sets["maximumExecutables"] = 10
        self.backend = service.backend(shots=SHOTS, budget={"shots": 10**6, "name": "lab"})

    def run(self, **settings):
        return KERNEL(ROWS, backend=self.backend | settings)

    def finish(self, counted=ONCE, free=0):
        """Restart, and compare with a run that nothing disturbed."""
        self.service.heal()
        self.assert_whole(self.run(), counted, free)

    def assert_whole(self, matrix, counted=ONCE, free=0):
        assert self.service.counted == counted
        assert spent() == counted[1] - free
        if self.is_ibm not in _undisturbed:
            _undisturbed[self.is_ibm] = self.run(trial=2)
        np.testing.assert_array_equal(matrix, _undisturbed[self.is_ibm])


def spent():
    with Journal().open() as journal:
        return journal.spending("lab")["shots"]


def states():
    with Journal().open() as journal:
        return [entry.state for entry in journal.jobs()]


@pytest.fixture
def trial(service):
    with experiment.in_seven_jobs():
        yield Trial(service)


def only(vendor):
    return pytest.mark.parametrize("service", [vendor], indirect=True)


def test_no_job_passes_the_limit_and_a_rerun_says_what_it_reused(trial, caplog):
    matrix = trial.run()
    assert [job.circuits for job in trial.service.jobs.values()] == [10] * 6 + [6]
    assert np.abs(matrix - KERNEL(ROWS)).max() < 4.5 * 0.5 / SHOTS**0.5

    again = KERNEL.evaluate(ROWS, backend=trial.backend)
    (note,) = again.notes
    assert "Reused 7 job(s) with 66 circuits" in note and "`trial` to 2" in note
    assert time.strftime("%Y-%m-%d", time.localtime(Journal().path.stat().st_mtime)) in note
    assert note in caplog.text
    trial.assert_whole(again.values)


@pytest.mark.parametrize(
    "moment, left",
    [
        ("submit", ["queued"] * 2 + ["sending"] + ["reserved"] * 4),
        ("accepted", ["queued"] * 2 + ["sending"] + ["reserved"] * 4),
        ("poll", None),
        ("storing", ["done"] * 2 + ["queued"] * 5),
    ],
    ids=["before-sending", "before-the-handle", "while-polling", "while-storing"],
)
def test_sigkill(trial, tmp_path, moment, left):
    def kill():
        os.kill(child.pid, signal.SIGKILL)
        raise HangUp

    trial.service.inject(moment, kill, after=2)
    child = experiment.start(trial.backend, tmp_path / "K.npy", moment == "storing")
    child.join(120)

    assert child.exitcode == -signal.SIGKILL
    assert len(trial.service.jobs) == {"submit": 2, "accepted": 3}.get(moment, JOBS)
    assert states() == left if left else "queued" in states()
    trial.finish()
    assert not any(job.state == "cancelled" for job in trial.service.jobs.values())


@only("braket")
def test_what_a_killed_run_left_unsent_falls_under_the_next_budget(trial, tmp_path):
    trial.service.inject("accepted", lambda: os.kill(child.pid, signal.SIGKILL))
    child = experiment.start(trial.backend, tmp_path / "K.npy")
    child.join(120)
    with pytest.raises(qfs.BudgetError, match="needs 11,200 shots"):
        trial.run(budget={"shots": 5000, "name": "lab"})
    with pytest.raises(qfs.BudgetError, match="--yes"):
        KERNEL(ROWS, backend=qfs.Executor(trial.backend, ask=consent(yes=False).ask))
    assert len(trial.service.jobs) == 1
    trial.finish()


def test_two_processes_with_one_journal_pay_once(trial, tmp_path):
    backend = trial.backend | {"budget": {"shots": PAIRS * SHOTS, "name": "lab"}}
    together, files = experiment.barrier(2), [tmp_path / "a.npy", tmp_path / "b.npy"]
    children = [experiment.start(backend, file, barrier=together) for file in files]
    for child in children:
        child.join(120)

    assert [child.exitcode for child in children] == [0, 0]
    assert len(trial.service.jobs) == JOBS
    np.testing.assert_array_equal(np.load(files[0]), np.load(files[1]))
    trial.assert_whole(np.load(files[0]))


def test_a_5xx_after_acceptance(trial):
    trial.service.inject("accepted", Refusal(503), after=2)
    matrix = trial.run()
    cancelled = [job.number for job in trial.service.jobs.values() if job.state == "cancelled"]
    assert cancelled == ([3] if trial.is_ibm else [])  # only IBM's client repeats without a token
    trial.assert_whole(matrix)


@only("ibm")
def test_a_duplicate_that_has_already_run_is_counted(trial):
    trial.service.polls_to_finish = 1
    trial.service.inject("accepted", Refusal(503), after=2)
    trial.assert_whole(trial.run(), (PAIRS + 10, (PAIRS + 10) * SHOTS, JOBS + 1))


def test_the_connection_breaks_after_acceptance(trial):
    trial.service.inject("accepted", HangUp(), after=2)
    trial.assert_whole(trial.run())


def test_throttling_is_waited_out(trial):
    trial.service.inject("submit", Refusal(429), after=1, times=3)
    trial.service.inject("poll", Refusal(429), after=1, times=2)
    trial.assert_whole(trial.run())


@only("ibm")
def test_the_rate_limit_is_kept_without_being_told(trial):
    trial.service.window = 0.7
    with experiment.in_seven_jobs(rate_limit=(5, 0.7)):
        trial.run()
    assert (trial.service.throttled, trial.service.counted) == (0, ONCE)


def test_the_connection_is_cut_while_job_3_of_7_is_fetched(trial, monkeypatch):
    monkeypatch.setattr(waiting, "PATIENCE", 0)
    monkeypatch.setattr("urllib3.util.retry.Retry.sleep", lambda *_: None)
    trial.service.inject("results", HangUp(), after=2, times=100)
    with pytest.raises(qfs.BackendError, match=r"out of reach.*Run the same experiment again"):
        trial.run()
    assert states() == ["done"] * 2 + ["queued"] * 5
    trial.finish()


def test_expired_credentials(trial):
    def expire():
        trial.service.inject("request", Refusal(401 if trial.is_ibm else 403), times=100)

    trial.service.inject("accepted", expire, after=2)
    with pytest.raises(qfs.BackendError, match=r"save_account|aws configure") as caught:
        trial.run()
    assert "***" in str(caught.value)
    assert not any(secret in str(caught.value) for secret in trial.service.secrets)
    trial.finish()


def test_a_failed_job_is_reported_and_alone_is_sent_again(trial):
    trial.service.failing = {2}
    with pytest.raises(qfs.BackendError, match=r"(job|task-)2: .*the fridge is warm"):
        trial.run()
    free = 0 if trial.is_ibm else 10 * SHOTS  # IBM bills the time that it ran
    trial.finish((PAIRS + 10, (PAIRS + 10) * SHOTS, JOBS + 1), free)


@only("braket")
@pytest.mark.parametrize("rows", [[1, 7], range(10)], ids=["two", "all"])
def test_failed_rows_never_turn_into_numbers_and_alone_are_sent_again(trial, rows):
    trial.service.failing_rows = {4: rows}
    with pytest.raises(qfs.BackendError, match=rf"{len(rows)} of its 10 circuits failed \(a laser"):
        trial.run()
    trial.finish((PAIRS + len(rows), (PAIRS + len(rows)) * SHOTS, JOBS + 1))


def test_a_job_that_never_ends(trial):
    trial.service.stuck = {0}
    executor = qfs.Executor(trial.backend | {"timeout": 1})
    with pytest.raises(
        qfs.BackendError, match=r"timeout of 1 s ended the wait for \S*(job|task-)0"
    ):
        KERNEL(ROWS, backend=executor)
    trial.finish()


@only("braket")
def test_the_timeout_ends_a_request_that_is_never_answered(trial):
    released = threading.Event()
    trial.service.inject("poll", lambda: released.wait(60))
    with pytest.raises(qfs.BackendError, match="timeout of 1 s"):
        trial.run(timeout=1)
    assert "done" not in states()
    released.set()
    trial.finish()


@only("braket")
def test_ctrl_c_leaves_jobs_running_and_says_how_to_go_on(trial, caplog, ctrl_c):
    main = threading.main_thread().ident
    trial.service.inject("poll", lambda: signal.pthread_kill(main, signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        trial.run()
    assert "keep running" in caplog.text and "qfs jobs cancel" in caplog.text
    assert states() == ["queued"] * JOBS
    trial.finish()


@only("ibm")
def test_a_new_calibration_does_not_make_finished_work_new(trial):
    first = KERNEL.evaluate(ROWS, backend=trial.backend)
    trial.service.broken = {first.info["layout"][0]}
    np.testing.assert_array_equal(trial.run(), first.values)
    assert trial.service.counted == ONCE

    fresh = KERNEL.evaluate(ROWS[:3], backend=trial.backend | {"trial": 2})
    assert trial.service.broken.isdisjoint(fresh.info["layout"])
