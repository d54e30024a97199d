"""How the suite runs: afresh, within a budget, and by the noise that a device states."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pytest
import typer
from scipy.stats import binom
from typer.testing import CliRunner

import qfs
from qfs.backends import Device
from qfs.circuits import Circuit, gate
from qfs.execution.journal import Journal
from qfs.testing import ConformanceError, check_backend, examine, plan
from qfs.testing.__main__ import main
from qfs.testing.judging import FALSE_ALARM, interval
from tests.testing.planted import machines, simulators
from tests.testing.sound import Machine, Simulator, settings

FEW = ["answers", "bit_order", "find", "cancel"]


def claiming(cls, **claims):
    return type("Claiming", (cls,), {"capabilities": replace(cls().capabilities, **claims)})()


def spending():
    with Journal().open() as journal:
        return journal.spending("machine"), journal.jobs()


def test_a_remote_plugin_that_breaks_after_its_first_pass_fails():
    sound, broken = Machine("north"), machines.ReadsOutcomesFromTheRight("north")
    check_backend(settings(sound), "bit_order")
    assert "bit_order" in examine(settings(broken), "bit_order").failures


def test_the_cost_is_told_first_and_is_what_the_service_and_the_journal_count(caplog):
    machine, told = Machine(), []
    made = plan(machine, FEW)
    assert list(made.phases) == FEW and not machine.jobs()
    examine(settings(machine), FEW, ask=lambda name, cost: told.append((cost, machine.jobs())))
    assert told == [(made.total, [])]
    spent, jobs = spending()
    assert made.jobs == len(jobs) == len(machine.jobs()) and not any(job.is_open for job in jobs)
    at_the_service = [machine.job(handle) for handle in machine.jobs()]
    assert made.usd == pytest.approx(sum(job["usd"] for job in at_the_service))
    assert spent["usd"] == pytest.approx(
        sum(job["usd"] for job in at_the_service if job["state"] == "done")
    )
    check_backend(settings(machine), "answers")
    assert "sends 1 job(s) to Machine: 120 shots, $0.42" in caplog.text


def test_a_budget_for_only_some_of_the_checks_sends_nothing():
    machine = Machine()
    with pytest.raises(qfs.BudgetError, match="has no budget"):
        check_backend(machine)
    with pytest.raises(qfs.BudgetError, match="None of it was sent"):
        check_backend({"name": machine, "budget": {"usd": plan(machine, FEW).usd - 0.01}}, FEW)
    assert not machine.jobs()


def test_a_device_that_refuses_every_job_is_not_planned_as_free():
    class Offline(Machine):
        def check(self, batch):
            raise qfs.UnsupportedError("It is offline.")

    with pytest.raises(qfs.BackendError, match="`answers` fails before any job.*It is offline"):
        plan(Offline(), FEW)


def test_malformed_answers_are_paid_for_once():
    machine = machines.ReturnsEigenvalues()
    report = examine(settings(machine), FEW)
    assert list(report.failures) == ["answers"] and len(machine.jobs()) == 1
    assert "skipped bit_order, find, cancel: not sent, as `answers` failed" in str(report)


def test_a_find_that_ignores_the_tag_never_gets_the_users_own_jobs_cancelled():
    machine = machines.FindsEveryJob()
    own = [machine.submit_together([], tag, None) for tag in ("first", "second")]
    assert list(examine(settings(machine), "bit_order").failures) == ["find"]
    assert [machine.job(handle)["state"] for handle in machine.jobs()] == ["queued"] * len(own)


def test_a_duplicate_is_planned_and_charged_if_it_cannot_be_stopped():
    class Unstoppable(Machine):
        cancel = qfs.RemoteBackend.cancel

    machine = Unstoppable("machine")
    assert plan(machine, "duplicates").usd == pytest.approx(0.8)
    check_backend(settings(machine), "duplicates")
    assert spending()[0]["usd"] == pytest.approx(0.8) and len(machine.jobs()) == 2


def test_a_service_that_cannot_find_or_cancel_is_no_failure_and_leaves_no_job_open():
    class Plain(Machine):
        def find(self, tag):
            return None

        def cancel(self, handle):
            raise qfs.UnsupportedError("It has no such call.")

    assert "2 skipped" in str(check_backend(settings(Plain()), ["find", "cancel"]))
    assert [job.state for job in spending()[1]] == ["done"] * 4


def test_noise_that_is_stated_passes_and_noise_that_would_hide_any_fault_is_no_pass():
    def stating(readout):
        class Stating(machines.FarNoisierThanItStates):
            @cached_property
            def description(self):
                qubits = dict.fromkeys(range(1, 13), {"error": 0.0005, "readout": readout})
                return Device(**dict(super().description) | {"qubits": qubits})

        return examine(settings(Stating()), ["bit_order", "parameter_order"])

    assert str(stating(0.14)).endswith("2 passed")
    assert "skipped parameter_order: the stated noise would hide any fault" in str(stating(0.3))
    assert "passed bit_order: too noisy to try X on qubit 0;" in str(stating(0.3))


def test_a_given_allowance_replaces_the_stated_errors():
    check_backend(settings(machines.FarNoisierThanItStates()), "bit_order", noise_allowance=0.5)


@pytest.mark.parametrize(
    ("bug", "check"),
    [
        (simulators.ReversedQubits, "bit_order"),
        (simulators.DropsIdleQubits, "idle_qubits"),
        (simulators.WrongSignOfRx, "angle_signs"),
        (simulators.JoinsChunksOf100InReverse, "large_batches"),
        (simulators.CachesWithoutConstants, "similar_circuits"),
    ],
)
def test_faults_show_through_shots_alone_under_unstated_noise(bug, check):
    assert check in examine(claiming(bug, exact=(), noisy=True), check).failures


@pytest.mark.parametrize("shots", [40, 1000])
@pytest.mark.parametrize("chance", [0, 1e-6, 0.02, 0.5, 0.97, 1])
def test_the_bounds_on_a_probability_miss_it_as_seldom_as_stated(shots, chance):
    counts = np.arange(shots + 1)
    low, high = interval(counts / shots, shots)
    for missed in (low > chance, high < chance):
        assert binom.pmf(counts[missed], shots, chance).sum() <= FALSE_ALARM
    assert (high - low).max() < 7 / shots**0.5


def test_the_wrong_gate_is_named():
    with pytest.raises(ConformanceError, match="failed gates: Each gate has .* Wrong: rzz. "):
        check_backend(simulators.WrongSignOfRzz(), "gates")


@pytest.mark.parametrize(
    ("claims", "check", "message"),
    [
        ({"exact": {"states", "amplitudes"}}, "capabilities", "amplitudes"),
        ({"gradients": True}, "capabilities", "no differentiable"),
        ({"noisy": True}, "capabilities", "no state vectors"),
        ({"min_shots": 2000}, "capabilities", "min_shots"),
        ({"gates": {"h", "cx"}}, "capabilities", "h"),
        ({"exact": {"states", "expectations"}}, "expectations", "shape"),
        ({"exact": {"probabilities"}}, "chosen_outcomes", "shape"),
        ({"sampled": {"samples", "weighted"}}, "weighted", "shape"),
    ],
)
def test_a_false_claim_fails(claims, check, message):
    assert message in examine(claiming(Simulator, **claims), check).failures[check]


def test_a_paid_backend_must_not_pass_for_local():
    with pytest.raises(ConformanceError, match="is_local"):
        backend = claiming(Simulator, paid=True)
        check_backend({"name": backend, "budget": {"shots": 1}}, "capabilities")


def test_a_crash_is_located_and_hides_no_other_check_and_no_credential_shows():
    class Crashing(Simulator):
        def secrets(self):
            return ["t0k3n-0f-th3-us3r"]

        def run(self, batch):
            if batch.circuit == Circuit(1, [gate("x", 0)]):
                raise KeyError(*self.secrets())
            return super().run(batch)

    failures = examine(Crashing(), ["batch_sizes", "seeds"]).failures
    assert list(failures) == ["batch_sizes"] and "test_suite.py" in failures["batch_sizes"]
    assert "t0k3n" not in failures["batch_sizes"]


def test_an_unknown_check_is_refused():
    with pytest.raises(qfs.InputError, match="bit_order"):
        check_backend("reference", "bitorder")


@pytest.fixture
def command(plugin):
    class Tuned(Machine):
        class Options(qfs.backends.Options):
            flip: bool = False

        def measure(self, batch):
            return super().measure(batch) ^ self.options.flip

    plugin(qfs_backends=lambda: {"broken": simulators.DropsIdleQubits, "machine": Tuned})
    (app := typer.Typer()).command()(main)
    return lambda *words: CliRunner().invoke(app, [*words, "--only", "idle_qubits"])


@pytest.mark.parametrize(
    ("words", "code", "saying"),
    [
        ("reference", 0, "1 passed"),
        ("reference broken", 1, "failed idle_qubits"),
        ("absent", 2, "Unknown backend"),
        ("machine", 2, "has no budget"),
        ("machine --budget 50", 2, "--budget takes KEY=VALUE"),
        ("machine --budget usd=1 --yes", 2, "the budget is $1.00"),
        ("machine --budget usd=50", 2, "add --yes"),
        ("machine --plan --shots 100", 0, "$1.10"),
        ("machine --budget usd=50 --yes", 0, "8,000 shots, $8.30"),
        ("machine --budget usd=50 --yes --option flip=true", 1, "failed idle_qubits"),
    ],
)
def test_the_command_takes_a_budget_and_options(words, code, saying, command):
    result = command(*words.split())
    assert (result.exit_code, saying in result.output) == (code, True), result.output
    assert bool(Machine().jobs()) == ("usd=50 --yes" in words)


def test_the_command_takes_a_mapping(command):
    assert command("{name: machine, budget: {usd: 50}}", "--yes").exit_code == 0
