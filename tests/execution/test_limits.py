"""What a device caps is split, what it cannot take is refused in the plan, and nothing is lost."""

from dataclasses import replace

import numpy as np
import pytest

import qfs
from qfs.backends import Answer, JobFailed, Rejected
from qfs.circuits import Batch, Circuit, Probabilities, Result, Samples, Slot, gate
from qfs.native.reference import ReferenceBackend
from tests.execution.devices import Queue, charged, entries, on

KERNEL = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=1))
ROWS = np.random.default_rng(5).uniform(0, 1.5, (4, 2))
Y = np.arange(4) % 2
COINS = Batch(Circuit(1, [gate("ry", 0, Slot(0))]), [[1.0], [2.0], [2.5]], Probabilities((0,)))


class Limited(Queue):
    """Runs gates as given, and keeps the batches that it was sent."""

    def __init__(self, **limits):
        super().__init__("limited")
        self.limits, self.batches = {"keeps_folds": True} | limits, {}

    @property
    def capabilities(self):
        return replace(super().capabilities, **self.limits)

    def submit(self, batch, tag):
        self.batches[tag] = batch
        return super().submit(batch, tag)


class Capped(ReferenceBackend):
    @property
    def capabilities(self):
        return replace(super().capabilities, max_shots=40, max_gates=20)


def assert_is_the_mean_of(result, row, bits):
    assert result.values[row, 1] == pytest.approx(bits.mean())
    assert result.variances[row, 1] == pytest.approx(bits.var(ddof=1) / bits.size)


@pytest.mark.parametrize("limit", ["max_shots", "max_executions"])
def test_shots_above_the_cap_are_split_and_pooled_and_paid_once(limit):
    device = Limited(**{limit: 40})
    first, again = (qfs.Executor(on(device)).run([COINS])[0] for _ in range(2))
    assert {batch.shots for batch in device.batches.values()} == {33, 34}
    assert charged("limited")["shots"] == 300
    for row, (angle,) in enumerate(COINS.values):
        own = [
            device.jobs[tag].values[batch.values[:, 0] == angle].ravel()
            for tag, batch in device.batches.items()
        ]
        assert_is_the_mean_of(first, row, np.concatenate(own))
    np.testing.assert_array_equal(first.values, again.values)


def test_a_capped_simulator_draws_other_shots_in_each_turn():
    samples = replace(COINS, measurement=Samples((0,)))
    (result,) = qfs.Executor({"name": Capped(), "shots": 120, "seed": 0}).run([samples])
    assert result.values.shape == (3, 120, 1)
    assert len({turn.tobytes() for turn in np.split(result.values, 3, axis=1)}) == 3
    with pytest.raises(qfs.TooLargeError, match="40,000 or fewer"):
        qfs.Executor({"name": Capped(), "shots": 10**9}).run([samples])


def test_calibrations_are_split_too_and_the_plan_counts_every_turn():
    device = Limited(max_shots=600)
    backend = on(device, shots=2000, mitigation=["readout", "zne"])
    model = qfs.QSVC(KERNEL, bandwidth=None, backend=backend)
    plan = qfs.plan(model, ROWS, Y)
    gram = model.fit(ROWS, Y).gram_
    assert (plan.circuits, plan.shots) == (4 * (3 * 6 + 2), 2000 * (3 * 6 + 2))
    assert (plan.jobs, plan.shots) == (len(device.jobs), charged("limited")["shots"])
    assert np.abs(gram.values - KERNEL(ROWS)).max() < 0.1


@pytest.mark.parametrize(
    "limits, message",
    [
        ({"max_gates": 20}, "at most 20 gates"),
        ({"min_shots": 101}, "at least 101 shots"),
        ({"min_executions": 601}, "under 601 shots"),
    ],
)
@pytest.mark.parametrize("estimator", [qfs.QSVC, qfs.VQC])
def test_the_plan_refuses_what_the_run_refuses(limits, message, estimator):
    device = Limited(**limits)
    model = estimator(bandwidth=None, backend=on(device, 10**9, mitigation="zne"))
    if estimator is qfs.QSVC:
        model.set_params(kernel=KERNEL)
    for attempt in (qfs.plan, estimator.fit):
        with pytest.raises(qfs.UnsupportedError, match=message):
            attempt(model, ROWS, Y)
    assert not device.jobs


def test_a_simulator_keeps_its_gate_limit():
    KERNEL(ROWS, backend={"name": Capped(), "shots": 10})
    with pytest.raises(qfs.UnsupportedError, match="at most 20 gates"):
        KERNEL(ROWS, backend={"name": Capped(), "shots": 10, "mitigation": "zne"})


def test_a_new_limit_does_not_lock_paid_work_away():
    device = Limited()
    model = qfs.QSVC(KERNEL, bandwidth=None, backend=on(device))
    first = model.fit(ROWS, Y).gram_.values
    device.limits["max_gates"] = 1
    assert "at most 0 shots remain" in str(qfs.plan(model, ROWS, Y))
    np.testing.assert_array_equal(model.fit(ROWS, Y).gram_.values, first)


class Refusing(Limited):
    def submit(self, batch, tag):
        if batch.circuit.two_qubit_gates > 6:
            raise Rejected("too many gates")
        return super().submit(batch, tag)


class Validating(Limited):
    """Makes up its mind about a job when it is asked for the third time."""

    asked, most = 0, 6

    def is_accepted(self, handle):
        return self.asked > 2

    def fetch(self, handle):
        self.asked += 1
        if self.asked > 2 and self.batches[handle].circuit.two_qubit_gates > self.most:
            raise JobFailed("too many gates")
        return self.jobs[handle] if len(self.jobs) == 3 else None


@pytest.mark.parametrize("kind, sent", [(Refusing, 0), (Validating, 1)])
def test_an_unstated_limit_stops_the_run_before_the_smaller_circuits_are_sent(kind, sent):
    device = kind()
    with pytest.raises(qfs.BackendError, match="too many gates"):
        KERNEL(ROWS, backend=on(device, mitigation="zne"))
    assert len(device.jobs) == len(entries()) == sent


def test_the_rest_wait_for_the_acceptance_and_not_for_the_results():
    (device := Validating()).most = 10
    KERNEL(ROWS, backend=on(device, mitigation="zne", timeout=60))
    assert [batch.circuit.two_qubit_gates for batch in device.batches.values()] == [10, 6, 2]


class Dropping(Limited):
    """In its first job, rows have only so many shots, and then rubbish."""

    def fetch(self, handle):
        values = self.jobs[handle].values.copy()
        short = self.short if len(self.jobs) == 1 else {}
        for (_, row), shots in short.items():
            values[row, shots:] = 7
        return Answer([Result(values)], short=short)


def test_a_short_row_is_kept_and_counts_the_shots_that_it_has():
    (device := Dropping()).short = {(0, 0): 99, (0, 2): 60}
    for _ in range(2):
        (result,) = qfs.Executor(on(device)).run([COINS])
        (sent,) = device.jobs.values()
        for row, shots in enumerate([99, 100, 60]):
            assert_is_the_mean_of(result, row, sent.values[row, :shots])
        assert any("fewer shots" in note for note in result.notes)


def test_short_samples_are_filled_with_their_own_shots():
    (device := Dropping()).short = {(0, 1): 90}
    (result,) = qfs.Executor(on(device)).run([replace(COINS, measurement=Samples((0,)))])
    (sent,) = device.jobs.values()
    assert result.values[1].tolist() == [
        *sent.values[1, :90].tolist(),
        *sent.values[1, :10].tolist(),
    ]
    assert "repeated" in result.notes[0]


def test_a_row_that_lost_most_of_its_shots_has_failed_and_alone_is_sent_again():
    (device := Dropping()).short = {(0, 0): 99, (0, 1): 3}
    with pytest.raises(qfs.BackendError, match="3 of 100 shots"):
        qfs.Executor(on(device)).run([COINS])
    (result,) = qfs.Executor(on(device)).run([COINS])
    first, repair = device.jobs.values()
    assert len(repair.values) == 1
    assert_is_the_mean_of(result, 0, first.values[0, :99])
    assert_is_the_mean_of(result, 1, repair.values[0])


@pytest.mark.parametrize("spoil", [lambda bits: 1 - 2.0 * bits, lambda bits: 0.7 * bits])
def test_samples_that_are_not_bits_are_refused(spoil):
    class Signed(Capped):
        def run(self, batch):
            return Result(spoil(super().run(batch).values).tolist())

    with pytest.raises(qfs.BackendError, match=r"(-1.0|0.7), but samples hold only the bits"):
        qfs.Executor({"name": Signed(), "shots": 40}).run(
            [replace(COINS, measurement=Samples((0,)))]
        )
