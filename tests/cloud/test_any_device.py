"""What the core gives a third party's device: budget, journal and recovery."""

import sqlite3
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

import qfs
from qfs.analysis.planning import Consent, approved_together
from qfs.circuits import Batch, Circuit, Result, Samples, Slot, gate
from qfs.execution.journal import FORMAT_VERSION, Journal
from tests.cloud.experiment import KERNEL, ROWS
from tests.execution.devices import Queue, entries, on

Y = np.arange(12) % 2


def test_submit_and_fetch_are_enough():
    device = Queue()
    first = KERNEL(ROWS, backend=on(device))
    assert np.abs(first - KERNEL(ROWS)).max() < 0.25
    np.testing.assert_array_equal(KERNEL(ROWS, backend=on(device)), first)
    assert len(device.jobs) == 1
    assert (KERNEL(ROWS, backend=on(device, trial=2)) != first).any()
    assert (KERNEL(ROWS + 0.01, backend=on(device)) != first).any()
    assert len(device.jobs) == 3


def test_clones_and_threads_cannot_multiply_a_budget():
    device = Queue()
    model = qfs.QSVC(KERNEL, bandwidth=None, backend=on(device, most=2 * 6600 + 6599))

    def fits(shift):
        try:
            return bool(clone(model).fit(ROWS + shift, Y))
        except qfs.BudgetError as error:
            assert "13,200 shots are spent" in str(error)
            return False

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(fits, np.arange(6) / 10)) == len(device.jobs) == 2


def test_a_named_account_spans_devices_until_it_is_reset():
    budget = {"shots": 7000, "name": "grant"}
    KERNEL(ROWS, backend=on(Queue("a"), budget=budget))
    with pytest.raises(qfs.BudgetError, match="qfs jobs reset grant"):
        KERNEL(ROWS, backend=on(Queue("b"), budget=budget))
    KERNEL(ROWS, backend=on(Queue("c"), most=7000))
    with Journal().open(writing=True) as journal:
        journal.reset("grant")
    KERNEL(ROWS, backend=on(Queue("b"), budget=budget))
    assert [entry.backend for entry in entries()] == ["a", "c", "b"]


def test_a_fit_in_two_parts_is_refused_before_the_first():
    device = Queue()
    model = qfs.QSVC(KERNEL, bandwidth=None, n_landmarks=4, backend=on(device, most=3799))
    with pytest.raises(qfs.BudgetError, match="needs 3,800 shots"):
        model.fit(ROWS, Y)
    assert not device.jobs
    model.set_params(backend=on(device, most=3800)).fit(ROWS, Y).fit(ROWS, Y)
    assert len(device.jobs) == 2


def test_a_rehearsal_does_not_use_up_the_real_budget():
    budget = {"shots": 7000, "name": "grant"}
    KERNEL(ROWS, backend=on("native", budget=budget))
    KERNEL(ROWS, backend=on(device := Queue(), budget=budget))
    assert len(device.jobs) == 1


def test_a_queue_does_not_become_free_by_stating_its_width():
    class Narrow(Queue):
        capabilities = qfs.Capabilities(max_qubits=5)

    with pytest.raises(qfs.PluginError, match="`paid`"):
        KERNEL(ROWS, backend=(device := Narrow()))
    assert not device.jobs


def descending(backend, rate=0.1):
    steps = {"max_iter": 3, "optimizer": qfs.Adam(learning_rate=rate)}
    return qfs.VQC(qfs.AngleFeatureMap(), bandwidth=None, backend=backend, **steps)


def test_training_that_only_begins_like_an_earlier_one_is_priced_in_full():
    device, X, y = Queue(), ROWS[:4], Y[:4]
    whole = qfs.plan(descending(on(device)), X, y).shots
    backend = on(device, most=int(1.6 * whole))
    descending(backend).fit(X, y)
    sent, other = len(device.jobs), descending(backend, rate=0.3)
    assert "would be refused" in str(qfs.plan(other, X, y))
    with pytest.raises(qfs.BudgetError):
        other.fit(X, y)
    assert len(device.jobs) == sent


def test_training_that_broke_off_resumes_within_the_budget_that_it_began_with():
    class Breaking(Queue):
        def fetch(self, handle):
            if len(self.jobs) == self.breaks_at:
                raise ConnectionError
            return super().fetch(handle)

    device, X, y = Breaking(), ROWS[:4], Y[:4]
    plan = qfs.plan(descending(on(device)), X, y)
    model, device.breaks_at = descending(on(device, most=plan.shots)), 3
    with pytest.raises(qfs.BackendError):
        model.fit(X, y)
    device.breaks_at = None
    model.fit(X, y).fit(X, y)
    assert len(device.jobs) == plan.jobs


def test_the_margins_of_early_jobs_leave_enough_for_the_later_ones():
    class Unbilled(Queue):
        def price(self, circuits, shots):
            return qfs.Price(seconds=5.0)

        def time_margin(self, seconds):
            return 10

        def submit_together(self, batches, tag, time_limit):
            limits.append(time_limit)
            return self.submit(*batches, tag)

        def bill(self, handle):
            return None

    limits, jobs = [], qfs.plan(descending(on(Unbilled())), ROWS[:4], Y[:4]).jobs
    descending(on(Unbilled(), budget={"seconds": 5 * jobs + 12})).fit(ROWS[:4], Y[:4])
    assert jobs > 2 and limits == [15, 7] + [5] * (jobs - 2)


def test_several_runs_are_held_against_the_budget_together():
    device = Queue()
    model = qfs.QSVC(KERNEL, bandwidth=None, backend=qfs.Executor(on(device, most=2 * 6600 - 1)))
    first, second = (model.workload(ROWS + shift, Y) for shift in (0, 1))
    third = model.workload(ROWS[:5], Y[:5], ROWS)  # 1,000 and 6,000 more
    with pytest.raises(qfs.BudgetError, match="needs 13,200"):
        approved_together([first, second], Consent()).__enter__()
    model.fit(ROWS, Y)
    with approved_together([first, third], Consent()):
        model.fit(ROWS, Y)
        with pytest.raises(qfs.BudgetError, match="needs 7,000"):
            model.fit(ROWS[:5], Y[:5])
    assert len(device.jobs) == 1


def test_a_job_that_may_have_arrived_is_not_sent_again_on_a_guess():
    class Unsure(Queue):
        def submit(self, batch, tag):
            super().submit(batch, tag)
            raise ConnectionError("password=made-up-password")

    device = Unsure()
    with pytest.raises(qfs.BackendError, match=r"password=\*\*\*"):
        KERNEL(ROWS, backend=on(device))
    with pytest.raises(qfs.BackendError, match=f"qfs jobs forget {entries()[0].tag}"):
        KERNEL(ROWS, backend=on(device))
    assert len(device.jobs) == 1


@pytest.mark.parametrize(
    "spoil, message",
    [(lambda bits: bits[1:], "shapes"), (lambda bits: bits + np.nan, "not a measurement")],
)
def test_an_impossible_answer_is_no_result(spoil, message):
    class Spoiling(Queue):
        def fetch(self, handle):
            return Result(spoil(self.jobs[handle].values))

    with pytest.raises(qfs.BackendError, match=message):
        KERNEL(ROWS, backend=on(Spoiling()))


def test_a_simulator_keeps_a_budget_and_refuses_the_settings_of_a_queue():
    KERNEL(ROWS, backend=on("native", most=7000))
    with pytest.raises(qfs.BudgetError, match="6,600 shots are spent"):
        KERNEL(ROWS, backend=on("native", most=7000))
    for setting in ({"timeout": 5}, {"trial": 2}, {"copies": 2}):
        with pytest.raises(qfs.UnsupportedError, match=f"`{next(iter(setting))}`"):
            KERNEL(ROWS, backend={"shots": 10} | setting)


def test_an_unknown_pennylane_device_is_paid_and_journaled(monkeypatch):
    import pennylane as qml

    opened, device = [], qml.device

    def open_device(name, **arguments):
        opened.append(name)
        if len(opened) == 1:
            raise OSError("offline")
        return device("default.qubit", **arguments)

    monkeypatch.setattr("qfs_pennylane.provider.installed_devices", lambda: ["acme.qpu"])
    monkeypatch.setattr(qml, "device", open_device)
    with pytest.raises(qfs.BudgetError, match="has no budget"):
        KERNEL(ROWS[:4], backend="pennylane:acme.qpu")
    assert not opened
    with pytest.raises(qfs.QfsError, match="offline"):
        KERNEL(ROWS[:4], backend=on("pennylane:acme.qpu"))
    first, second = (KERNEL(ROWS[:4], backend=on("pennylane:acme.qpu")) for _ in range(2))
    np.testing.assert_array_equal(first, second)
    assert np.abs(first - KERNEL(ROWS[:4])).max() < 0.25
    assert len(opened) == 2


def test_a_journal_that_cannot_be_read_stops_the_run_and_is_left_alone():
    device, path = Queue(), Journal().path
    entries()
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (FORMAT_VERSION,)
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    with pytest.raises(qfs.InputError, match="Upgrade qfs"):
        KERNEL(ROWS, backend=on(device))
    path.write_text(notes := "somebody's notes\n" * 20)
    with pytest.raises(qfs.InputError, match="not a qfs journal"):
        KERNEL(ROWS, backend=on(device))
    assert not device.jobs and path.read_text() == notes


def test_a_journal_of_format_1_still_answers_its_work():
    with closing(sqlite3.connect(Journal().path)) as db:
        db.executescript(Path(__file__).with_name("journal_v1.sql").read_text())
    device, circuit = Queue(), Circuit(2, [gate("ry", 1, Slot(0))])
    batch = Batch(circuit, [[0.0], [np.pi]], Samples((0, 1)), shots=2)
    (result,) = qfs.Executor(on(device)).run([batch])
    assert result.values.tolist() == [[[0, 0]] * 2, [[0, 1]] * 2]
    assert not device.jobs


def test_memory_holds_one_job_at_a_time():
    class Zeros(qfs.RemoteBackend):
        capabilities = qfs.Capabilities(max_rows=2000, remote=True)

        def submit(self, batch, tag):
            return f"{len(batch)} {tag}"

        def fetch(self, handle):
            return Result(np.zeros((int(handle.split()[0]), 200, 2), dtype=np.uint8))

    X = np.random.default_rng(0).uniform(size=(400, 2))
    KERNEL(X[:2], backend={"name": Zeros(), "shots": 200})
    tracemalloc.start()
    KERNEL(X, backend={"name": Zeros(), "shots": 200})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 79_800 * 200 * 2 / 3  # a third of all the measured bits


def test_a_kernel_holds_both_its_tables_against_the_budget_first():
    device = Queue()
    with pytest.raises(qfs.BudgetError):  # each table takes 12 rows x 3 bases x 100 shots
        qfs.ProjectedKernel()(ROWS, ROWS + 1, backend=on(device, most=4000))
    assert not device.jobs


def test_a_comparison_that_could_fit_but_not_predict_pays_for_neither():
    device, model = Queue(), qfs.QSVC(KERNEL, bandwidth=None)
    comparison = qfs.compare(model, ROWS, Y, ["native", on(device, most=5000)])
    assert [result["status"] for result in comparison.to_dict()["results"]] == ["ok", "failed"]
    assert not device.jobs


class Lab(Queue):
    """Adds ``tilt`` to every angle."""

    def __init__(self, tilt=0.0, token=None):
        super().__init__()
        self.tilt = tilt if callable(tilt) else lambda: np.max(tilt)

    def submit(self, batch, tag):
        return super().submit(replace(batch, values=batch.values + self.tilt()), tag)


def returning(value):
    return lambda: value


@pytest.mark.parametrize("form", [float, returning, lambda tilt: tilt * np.eye(1, 2000, 1000)])
def test_unnamed_objects_of_one_class_are_told_apart_by_their_arguments(form):
    coin = Batch(Circuit(1, [gate("ry", 0, Slot(0))]), [[0.0]], Samples((0,)))
    labs = Lab(form(0.0)), Lab(form(np.pi), token="a"), Lab(tilt=form(np.pi), token="renewed")
    found = [qfs.Executor(on(lab)).run([coin])[0].values.mean() for lab in labs]
    assert found == [0, 1, 1]
    assert [len(lab.jobs) for lab in labs] == [1, 1, 0]


def test_an_object_without_arguments_or_with_a_name_keeps_that_name():
    named = Lab(0.3)
    named.name = "lab"
    assert [each.unique_name for each in (Lab(), named, Queue("North"))] == ["lab", "lab", "north"]
    with pytest.raises(qfs.InputError, match="Name it"):
        KERNEL(ROWS, backend=on(Lab([returning(k) for k in range(2000)])))


def test_an_argument_that_cannot_be_looked_into_does_not_stop_a_named_device():
    class Shy:
        def __array__(self):
            raise TypeError

        def __call__(self):
            return 0.0

    (device := Lab(Shy())).name = "north"
    KERNEL(ROWS, backend=on(device))
    assert len(device.jobs) == 1
