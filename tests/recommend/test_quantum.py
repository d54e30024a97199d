import numpy as np
import pytest

import qfs
from qfs import InputError, TooLargeError
from qfs.circuits import Circuit
from qfs.circuits.preparation import preparation, preparation_rotations, tree_angles
from qfs.native.reference import reference_states
from qfs.recommend import EmulatedRecommender, QuantumRecommender
from qfs.recommend.walk import Registers, flagged_phases, pass_rates, projection_circuit
from tests.recommend.cases import (
    LISTED,
    WORKED,
    assert_follows,
    low_rank,
    projected,
    squares,
    total_variation,
)
from tests.unitaries import assert_equal_up_to_phase

TINY = np.array([[1.0, 0.9], [0.6, 0]])


def test_state_preparation_with_signs_and_empty_nodes():
    angles = np.concatenate(tree_angles(np.array([0.4, 0.4, 0.8, 0.2])))
    np.testing.assert_allclose(angles, [1.9391, 1.5708, 0.4900], atol=1e-4)
    vector = np.array([0, 0, -1, 2, 0, -4, -2, 0]) / 5
    circuit = Circuit(3, preparation(range(3), preparation_rotations(vector)))
    np.testing.assert_allclose(reference_states(circuit, np.empty((1, 0)))[0], vector, atol=1e-12)
    assert circuit.two_qubit_gates == 2 + 4


def test_amplitudes_and_flag_follow_the_formula():
    matrix, size = np.random.default_rng(0).normal(size=(3, 4)), 8
    matrix[1] = 0
    flagged = flagged_phases(0.6, 3)
    _, values, right = np.linalg.svd(matrix)
    phases = 2 * np.arccos(np.append(values, 0) / np.linalg.norm(matrix))
    misses = phases[:, None] - 2 * np.pi * np.flatnonzero(flagged) / size
    w = (np.abs(np.exp(1j * misses[..., None] * np.arange(size)).mean(axis=-1)) ** 2).sum(axis=1)
    alpha = right @ matrix[2] / np.linalg.norm(matrix[2])

    circuit = projection_circuit(matrix, flagged)
    state = reference_states(circuit, preparation_rotations(matrix[2:])).reshape(4, 4, size, 2)
    assert np.sum(np.abs(state[..., 1]) ** 2) == pytest.approx(w @ alpha**2, abs=1e-10)
    expected = (w * alpha) @ right
    scale = np.linalg.norm(expected)
    assert_equal_up_to_phase(state[0, :, 0, 1] / scale, expected / scale)


def test_singular_values_are_estimated_to_the_stated_precision():
    readings = np.abs(np.cos(np.pi * np.arange(16) / 16))
    for value in np.linspace(0, 1, 41):
        close = np.abs(readings - value) <= np.pi / 16
        assert pass_rates(np.array([value]), close)[0] >= 8 / np.pi**2


@pytest.mark.parametrize(("shape", "bits"), [((1, 2), 1), ((5, 4), 3), ((2, 9), 2)])
def test_counts_are_those_of_the_circuit(shape, bits):
    circuit, stated = (
        projection_circuit(np.ones(shape), flagged_phases(0.5, bits)),
        Registers.of(shape, bits),
    )
    assert (stated.n_qubits, stated.gates, stated.two_qubit_gates) == (
        circuit.n_qubits,
        len(circuit.gates),
        circuit.two_qubit_gates,
    )


@pytest.mark.parametrize(
    "backend", ["native", "qiskit:aer", "pennylane:lightning.qubit", "braket:local"]
)
@pytest.mark.parametrize(("threshold", "bits"), [(1.5, 4), (0.75, 5)])
def test_the_worked_example(backend, threshold, bits):
    found = QuantumRecommender(threshold, bits, backend).fit(WORKED).distribution(4)
    assert total_variation(found, LISTED[threshold][0]) < 0.03
    emulated = EmulatedRecommender(threshold, bits).fit(WORKED).distribution(4)
    np.testing.assert_allclose(found, emulated, atol=1e-10)


def test_8_by_8_with_4_phase_bits():
    matrix = low_rank((8, 8), [1, 0.8], noise=0.1)
    circuit = QuantumRecommender(rank=2, phase_bits=4).fit(matrix)
    emulation = EmulatedRecommender(rank=2, phase_bits=4).fit(matrix)
    assert circuit.circuit_.n_qubits == 11
    for user, row in enumerate(projected(matrix, 2)):
        chances = circuit.probabilities(user)
        assert total_variation(chances / chances.sum(), squares(row)) < 0.03
        np.testing.assert_allclose(chances, emulation.probabilities(user), atol=1e-10)


def test_emulation_matches_the_circuit_on_a_wide_matrix():
    circuit, emulation = (
        cls(1.5, 3).fit(WORKED.T) for cls in (QuantumRecommender, EmulatedRecommender)
    )
    np.testing.assert_allclose(circuit.probabilities(3), emulation.probabilities(3), atol=1e-10)


@pytest.mark.parametrize(("threshold", "chance"), [(1.5, 0.8078), (0.75, 0.9335)])
def test_many_phase_bits_keep_the_ideal_share_of_shots(threshold, chance):
    model = EmulatedRecommender(threshold, 12).fit(WORKED)
    assert model.probabilities(4).sum() == pytest.approx(chance, abs=2e-3)


def test_shots_are_repeated_until_enough_are_kept():
    model = QuantumRecommender(1.5, 3, {"shots": 500, "seed": 1}).fit(WORKED)
    draws = model.sample(4, 3000)
    assert len(draws) == 3000 < model.usage_.shots
    assert_follows(draws, EmulatedRecommender(1.5, 3).fit(WORKED).distribution(4))
    np.testing.assert_array_equal(model.fit(WORKED).sample(4, 3000), draws)


def test_repeats_are_capped():
    model = QuantumRecommender(rank=1, phase_bits=4, backend={"shots": 100, "seed": 0})
    with pytest.raises(InputError, match="shots were kept"):
        model.fit([[5, 0], [0, 0.01]]).sample(1, 10)
    assert model.usage_.shots < 30_000


def test_a_remote_device_gets_no_job_beyond_the_plan():
    class Queue(qfs.RemoteBackend):
        def submit(self, batch, tag):
            jobs[tag] = qfs.Executor().run([batch])[0]
            return tag

        def fetch(self, handle):
            return jobs[handle]

    jobs = {}
    backend = {"name": Queue(), "shots": 200, "budget": {"shots": 10**6}}
    model = QuantumRecommender(rank=1, phase_bits=2, backend=backend).fit(TINY)
    assert model.recommend(1) == [1]
    with pytest.raises(InputError, match="of 200 shots were kept"):
        model.fit(TINY).sample(1, 500)
    assert len(jobs) == 1


def test_readout_error_is_mitigated():
    noisy = {"noise": {"readout": [0.03, 0.08]}}
    ideal, raw, mitigated = (
        QuantumRecommender(rank=1, phase_bits=2, backend=backend).fit(TINY).probabilities(1)
        for backend in (None, noisy, noisy | {"mitigation": ["readout"]})
    )
    assert np.abs(raw - ideal).max() > 0.02
    np.testing.assert_allclose(mitigated, ideal, atol=1e-8)


def test_noise_reaches_the_circuit():
    ideal = QuantumRecommender(rank=1, phase_bits=2).fit(TINY).probabilities(1)
    model = QuantumRecommender(rank=1, phase_bits=2, backend={"noise": {"depolarizing_2q": 0.05}})
    assert model.fit(TINY).probabilities(1).sum() < ideal.sum() / 2
    assert "mostly noise" in model.notes_[-1]


def test_a_plan_counts_what_then_runs(batches):
    model = QuantumRecommender(1.5, 3, {"shots": 700})
    plan = qfs.plan(model, WORKED, X_test=[3, 4])
    assert not batches
    list(model.fit(WORKED).rankings([3, 4]))
    assert (plan.circuits, plan.shots) == (model.usage_.circuits, model.usage_.shots) == (2, 1400)
    assert (plan.qubits, plan.two_qubit_gates) == (9, model.registers_.two_qubit_gates)


def test_a_budget_holds(batches):
    model = QuantumRecommender(1.5, 3, {"shots": 700, "budget": {"shots": 500}}).fit(WORKED)
    with pytest.raises(qfs.QfsError, match="budget"):
        model.recommend(4)
    assert not batches


def test_a_large_matrix_is_refused_and_never_emulated_unasked():
    with pytest.raises(TooLargeError, match="EmulatedRecommender"):
        QuantumRecommender().fit(np.ones((600, 200)))


def test_too_few_phase_bits_are_reported():
    assert "blur" in EmulatedRecommender(0.75, 2).fit(WORKED).notes_[0]


def test_dislikes_are_not_ranked_as_likes():
    with pytest.raises(InputError, match="negative"):
        EmulatedRecommender(rank=1).fit([[1, -5, 1], [1, 0, 0]]).recommend(1)
