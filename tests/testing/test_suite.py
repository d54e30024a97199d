"""The suite passes a sound backend, and names the fault in each one that is broken on purpose."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import typer

import qfs
from qfs.circuits import Circuit, Result, Samples, Slot, gate
from qfs.native.backend import NativeBackend
from qfs.native.reference import ReferenceBackend
from qfs.testing import CHECKS, ConformanceError, check_backend, examine
from qfs.testing.__main__ import main

SOUND = ReferenceBackend()


def backend_that(run, **claims):
    members = {"capabilities": replace(SOUND.capabilities, **claims), "run": staticmethod(run)}
    return type("Broken", (qfs.Backend,), members)()


def with_ops(batch, change):
    return SOUND.run(batch.transformed(lambda circuit: circuit.with_ops(change(circuit))))


def renumbered(batch, position):
    def moved(op):
        return op._replace(qubits=tuple(map(position, op.qubits)))

    return with_ops(batch, lambda circuit: map(moved, circuit.ops))


def reverses_bits(batch):
    return renumbered(batch, lambda q: batch.circuit.n_qubits - 1 - q)


def drops_idle_qubits(batch):
    return renumbered(batch, sorted({q for op in batch.circuit.ops for q in op.qubits}).index)


def miswires(name, change):
    return lambda batch: with_ops(
        batch, lambda circuit: [change(op) if op.name == name else op for op in circuit.ops]
    )


def negated(op):
    return op.inverse()[0]


def sorts_slots_as_text(batch):
    order = sorted(range(batch.circuit.n_columns), key=str)
    return with_ops(batch, lambda circuit: circuit.substituted(lambda s: Slot(order[s.index])))


def seeds_each_row(batch):
    return Result(np.vstack([SOUND.run(batch.rows(k, k + 1)).values for k in range(len(batch))]))


def after(change, only_samples=False):
    def run(batch):
        values = SOUND.run(batch).values
        untouched = only_samples and not isinstance(batch.measurement, Samples)
        return Result(values if untouched else change(values))

    return run


FAULTS = {
    "reversed bits": (reverses_bits, "bit_order"),
    "reversed samples only": (after(lambda bits: bits[..., ::-1], True), "bit_order"),
    "a dropped idle qubit": (drops_idle_qubits, "idle_qubits"),
    "a wrong sign of rx": (miswires("rx", negated), "angle_signs"),
    "a wrong sign of ry": (miswires("ry", negated), "angle_signs"),
    "a wrong sign of rz": (miswires("rz", negated), "angle_signs"),
    "a wrong sign of rzz": (miswires("rzz", negated), "gates"),
    "an unbound cp": (miswires("cp", lambda op: op._replace(angles=(0.0,))), "gates"),
    "a mirrored ecr": (miswires("ecr", lambda op: gate("ecr", op.qubits[::-1])), "gates"),
    "an ignored seed": (lambda batch: SOUND.run(replace(batch, seed=None)), "seeds"),
    "a fixed seed": (lambda batch: SOUND.run(replace(batch, seed=1)), "seeds"),
    "one seed for each row": (seeds_each_row, "shot_statistics"),
    "sorted shots": (after(lambda bits: np.sort(bits, axis=1), True), "shot_order"),
    "slots sorted as text": (sorts_slots_as_text, "parameter_order"),
    "a lost axis": (after(lambda values: values[0] if len(values) == 1 else values), "batch_sizes"),
    "reversed rows": (after(lambda values: values[::-1]), "batch_sizes"),
    "conjugate states": (after(np.conj), "states"),
    "one byte of bits": (after(lambda b: np.roll(b, b.shape[2] // 9, 2), True), "wide_registers"),
}


def test_a_sound_backend_passes_whatever_the_seed():
    assert len(check_backend(backend_that(SOUND.run)).findings) == len(CHECKS)
    for seed in range(1, 6):
        check_backend({"name": "reference", "seed": seed}, ["shot_statistics", "shot_order"])


@pytest.mark.parametrize(("run", "check"), FAULTS.values(), ids=FAULTS)
def test_a_broken_backend_fails(run, check):
    with pytest.raises(ConformanceError, match=f"failed {check}: {CHECKS[check].__doc__[:20]}"):
        check_backend(backend_that(run), check)


@pytest.mark.parametrize("fault", ["reversed bits", "a dropped idle qubit", "a wrong sign of rx"])
def test_faults_show_through_shots_alone_and_under_a_claim_of_noise(fault):
    run, check = FAULTS[fault]
    assert check in examine(backend_that(run, exact=(), noisy=True), check).failures


def test_the_wrong_gate_is_named_and_nothing_else_is_blamed():
    failures = examine(backend_that(FAULTS["a wrong sign of rzz"][0])).failures
    assert list(failures) == ["gates"] and "Wrong: rzz." in failures["gates"]


@pytest.mark.parametrize(
    ("claims", "check", "message"),
    [
        ({"exact": {"states", "amplitudes"}}, "capabilities", "amplitudes"),
        ({"pairs": True}, "capabilities", "no run_pairs"),
        ({"gradients": True}, "capabilities", "no differentiable"),
        ({"noisy": True}, "capabilities", "no state vectors"),
        ({"gates": {"h", "cx"}}, "capabilities", "cannot be built"),
        ({"exact": {"states", "expectations"}}, "expectations", "shape"),
        ({"exact": {"probabilities"}}, "chosen_outcomes", "shape"),
        ({"sampled": {"samples", "weighted"}}, "weighted", "shape"),
    ],
)
def test_a_false_claim_fails(claims, check, message):
    assert message in examine(backend_that(SOUND.run, **claims), check).failures[check]


def test_a_gradient_with_the_wrong_sign_fails():
    class Uphill(NativeBackend):
        def differentiable(self, *arguments):
            right = super().differentiable(*arguments)

            def linearised(weights, rows):
                values, pull_back = right.linearised(weights, rows)
                return values, lambda by_values: -pull_back(by_values)

            return SimpleNamespace(values=right.values, linearised=linearised)

    assert check_backend("native", "gradients").findings[0].status == "passed"
    assert "The gradient: " in examine(Uphill(), "gradients").failures["gradients"]


def test_a_paid_backend_needs_a_budget_and_must_not_pass_for_local():
    class Paid(ReferenceBackend):
        capabilities = qfs.Capabilities(paid=True)

        @classmethod
        def is_local(cls, device):
            return True

    with pytest.raises(qfs.InputError, match="budget"):
        check_backend(Paid())
    with pytest.raises(ConformanceError, match="is_local"):
        check_backend({"name": Paid(), "budget": {"shots": 1}}, "capabilities")


def test_a_crash_is_located_and_hides_no_other_check():
    def run(batch):
        return SOUND.run(batch) if batch.circuit != Circuit(1, [gate("x", 0)]) else 1 / 0

    failures = examine(backend_that(run), ["batch_sizes", "seeds"]).failures
    assert list(failures) == ["batch_sizes"] and "test_suite.py" in failures["batch_sizes"]


def test_an_unknown_check_is_refused():
    with pytest.raises(qfs.InputError, match="bit_order"):
        check_backend("reference", "bitorder")


@pytest.mark.parametrize(("name", "code"), [("reference", 0), ("broken", 1), ("absent", 2)])
def test_the_command_exits_with_the_outcome(name, code, plugin):
    plugin(qfs_backends=lambda: {"broken": type(backend_that(drops_idle_qubits))})
    with pytest.raises(typer.Exit) as stopped:
        main([name])
    assert stopped.value.exit_code == code
