"""A backend that names only a machine's own gates runs kernels, mitigations and gradients."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pytest

import qfs
from qfs.circuits import PULSES, Circuit, Expectations, features, gate, weights
from qfs.execution.gradients import circuit_function
from qfs.native.reference import ReferenceBackend
from tests.random_circuits import random_circuit

X = np.random.default_rng(0).uniform(2.5, 3.8, (3, 3))
KERNEL = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=1, entanglement="full"))
each_set = pytest.mark.parametrize(
    "basis",
    ["rx ry rxx", "rz sx iswap", "u cz", "prx cz", "rz sx ecr", "gpi gpi2 rzz", "prx rz rxx"],
)


class Machine(ReferenceBackend):
    def __init__(self, basis):
        super().__init__()
        self.capabilities = replace(super().capabilities, gates=basis.split())
        self.circuits = []

    def run(self, batch):
        assert {op.name for op in batch.circuit.gates} <= self.capabilities.gates
        self.circuits.append(batch.circuit)
        return super().run(batch)


@each_set
def test_mitigated_kernels_are_those_of_the_circuit(basis):
    mitigation = [{"type": "zne", "scales": [1, 3]}, {"type": "twirl", "copies": 2}]
    for kernel in KERNEL, qfs.ProjectedKernel():
        found = kernel(X, backend={"name": Machine(basis), "mitigation": mitigation})
        np.testing.assert_allclose(found, kernel(X), atol=1e-9)


@each_set
def test_folding_multiplies_the_native_two_qubit_gates(basis):
    machine = Machine(basis)
    KERNEL(X, backend={"name": machine, "mitigation": "zne"})
    once = 6 if basis.endswith(("rxx", "rzz")) else 12
    assert [circuit.two_qubit_gates for circuit in machine.circuits] == [once, 3 * once, 5 * once]


def test_twirling_rotations_leaves_one_pulse_between_them():
    machine = Machine("prx rz rxx")
    KERNEL(X, backend={"name": machine, "mitigation": {"type": "twirl", "copies": 4}})
    for circuit in machine.circuits:
        assert {abs(op.angles[0]) for op in circuit.gates if op.name == "rxx"} == {np.pi / 2}
        assert sum(op.name == "prx" for op in circuit.ops) <= 2 * circuit.two_qubit_gates + 6


@each_set
def test_shifted_gradients_pass_through_merged_gates(basis):
    x, w = features(3), weights(3)
    ops = [gate("gpi2", 0, x[0]), gate("rx", 0, w[0] * x[1]), gate("prx", 0, w[1], w[0])]
    ops += [gate("h", 1), gate("cry", (0, 1), w[2]), gate("ms", (0, 1), w[1], x[2], w[2])]
    circuit, at, rows = Circuit(2, ops), np.array([0.4, -1.1, 2.0]), np.arange(3)
    wanted = Expectations(("ZZ",))
    exact = circuit_function(circuit, X, wanted, qfs.Executor())
    steps = 1e-6 * np.eye(3)
    slopes = (exact.values(at + steps, rows) - exact.values(at - steps, rows)).sum((1, 2)) / 2e-6
    for function in exact, circuit_function(circuit, X, wanted, qfs.Executor(Machine(basis))):
        pull_back = function.linearised(at, rows)[1]
        np.testing.assert_allclose(pull_back(np.ones((3, 1))), slopes, atol=1e-7)


def test_a_map_written_in_pulses_runs_and_exports_anywhere():
    class Pulses(qfs.FeatureMap):
        def circuit(self, n_features):
            return random_circuit(0, names=tuple(PULSES))

    expected = qfs.FidelityKernel(Pulses())(X, backend=Machine("prx gpi gpi2 ms"))
    for source in Pulses(), Pulses().to_qasm(3), Pulses().circuit(3):
        np.testing.assert_allclose(qfs.FidelityKernel(source)(X), expected, atol=1e-10)


class Service(qfs.RemoteBackend):
    sent = 0

    @cached_property
    def capabilities(self):
        return replace(super().capabilities, gates={"rz", "sx", "x", "cz"})

    def submit(self, batch, tag):
        self.sent += 1
        self.answer = ReferenceBackend().run(batch)
        return tag

    def fetch(self, handle):
        return self.answer


def test_work_that_was_paid_for_unmerged_is_not_bought_again(monkeypatch):
    backend = {"name": (service := Service()), "shots": 50, "budget": {"shots": 1000}}
    with monkeypatch.context() as older:  # as in 0.1.0
        older.setattr("qfs.execution.stages.compiled", lambda batch, *_: batch.lowered())
        first = KERNEL(X, backend=backend)
    np.testing.assert_array_equal(KERNEL(X, backend=backend), first)
    assert service.sent == 1


def test_twirling_does_not_nest_the_expressions_of_merged_angles():
    device = qfs.Device(name="trap", qubits=3, couplers=[(0, 1), (1, 2)], gates=["gpi2", "ms"])
    executor = qfs.Executor({"noise": device, "mitigation": {"type": "twirl", "copies": 2}})
    model = qfs.QSVC(KERNEL, bandwidth=None, backend=executor)
    (stage,) = qfs.plan(model, X, [0, 1, 0]).runs[0].stages
    assert max(len(repr(op)) for op in stage[0].mitigated.first.ops) < 100_000
    np.testing.assert_allclose(KERNEL(X, backend=executor), KERNEL(X), atol=1e-9)


def test_a_plan_of_many_twirled_circuits_joins_the_halves_of_each_once():
    mitigation = ["readout", {"type": "twirl", "copies": 80}]  # more than any cache keeps
    backend = {"noise": "profile:iqm_garnet", "mitigation": mitigation}
    model = qfs.QSVC(KERNEL, bandwidth=None, backend=backend)
    batches = [each.translated for each in qfs.plan(model, X, [0, 1, 0]).runs[0].stages[-1]]
    assert all(replace(batch, seed=1).circuit is batch.circuit for batch in batches)
