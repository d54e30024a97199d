from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import qfs
from qfs.backends import open_backend
from qfs.circuits import GATES, Circuit, Expectations, Probabilities, Result, gate
from qfs.mitigation.twirl import twirled
from qfs.native.reference import ReferenceBackend, reference_states
from tests.kraus import NOISE, PAULIS, mapping_channel, read_distribution, tensor_products
from tests.mitigation.devices import measure, near_pi
from tests.random_circuits import random_circuit

THETA = 0.4
TWO_SCALES = {"type": "zne", "scales": [1, 3]}
LINEAR = qfs.FidelityKernel(qfs.ZZFeatureMap(entanglement="linear"))
PLUS_THEN_CZ = Circuit(2, [gate("h", 0), gate("cz", (0, 1))])


class OverRotating(ReferenceBackend):
    def run(self, batch):
        ops = []
        for op in batch.circuit.ops:
            ops += [op, gate("rzz", op.qubits, THETA)] if op.name == "cz" else [op]
        return Result(reference_states(batch.circuit.with_ops(ops), batch.values))


def test_every_copy_is_the_same_circuit():
    names = ("cx", "cy", "cz", "ecr", "swap", "iswap", "ry", "t")
    circuit, values = random_circuit(0, n_gates=40, names=names), near_pi(2, 3)
    copies = twirled(circuit, 20, 0)
    assert len(set(copies)) == 20
    for copy in copies:
        overlaps = np.vecdot(reference_states(copy, values), reference_states(circuit, values))
        np.testing.assert_allclose(np.abs(overlaps), 1, atol=1e-12)


def test_a_coherent_error_becomes_a_flip():
    wanted = Expectations(("XI", "YI"))
    bare = measure(PLUS_THEN_CZ, wanted, name=OverRotating())
    np.testing.assert_allclose(bare.values, [[np.cos(THETA), np.sin(THETA)]])
    found = measure(PLUS_THEN_CZ, wanted, name=OverRotating(), mitigation="twirl")
    np.testing.assert_allclose(found.values, [[1 - 2 * np.sin(THETA / 2) ** 2, 0]], atol=1e-12)


def test_pauli_noise_is_left_as_it_is():
    kernel, X, noise = qfs.FidelityKernel(), near_pi(4, 2), {"depolarizing_2q": 0.05}
    found = kernel(X, backend={"noise": noise, "mitigation": "twirl"})
    np.testing.assert_allclose(found, kernel(X, backend={"noise": noise}), atol=1e-12)


@pytest.mark.parametrize(("shots", "copies"), [(1003, 16), (5, 5)])
def test_the_copies_share_the_shots(batches, shots, copies):
    found = measure(PLUS_THEN_CZ, Expectations(("YI",)), shots=shots, seed=0, mitigation="twirl")
    assert (len(batches), sum(batch.shots for batch in batches)) == (copies, shots)
    assert found.variances[0, 0] == pytest.approx(1 / shots, rel=0.8)


def test_the_mean_is_that_of_every_twirl_by_kraus_operators():
    noise, pairs = NOISE | {"amplitude_damping": 0.05}, tensor_products(PAULIS, 2)
    start, end = [gate("ry", 0, 1.1), gate("rx", 1, 2.0)], [gate("ry", 0, 0.7)]
    forth, back = gate("cx", (0, 1)), gate("cz", (0, 1))
    cx, cz = GATES["cx"].matrix(), GATES["cz"].matrix()

    def as_gates(pair):
        letters = divmod(abs(np.einsum("pab,ba->p", pairs, pair)).argmax(), 4)
        return [gate("ixyz"[letter], q) for q, letter in enumerate(letters) if letter]

    def read(ops):
        circuit = Circuit(2, [*start, *ops, *end])
        return read_distribution(circuit, [], mapping_channel(noise), [noise["readout"]] * 2)

    twirls = (
        [*as_gates(a), forth, *as_gates(b @ cx @ a @ cx), back, *as_gates(cz @ b @ cz)]
        for a, b in product(pairs, repeat=2)
    )
    expected = np.mean([*map(read, twirls)], axis=0)
    circuit = Circuit(2, [*start, forth, back, *end])
    found = measure(circuit, Probabilities((0, 1)), noise=noise, mitigation="twirl")
    assert found.values[0] == pytest.approx(expected, abs=5e-4)
    assert abs(read([forth, back]) - expected).max() > 0.02


def one_by_one(noise, X, mitigation):
    """The copies that a device would get, each simulated by itself."""
    backend = open_backend("native", noise)
    drawing = backend.create("", noise, {})
    drawing.capabilities = replace(backend.capabilities, twirling=False)
    executor = qfs.Executor({"name": drawing, "mitigation": mitigation})
    return LINEAR(X, backend=executor), executor.usage


@pytest.mark.parametrize(
    ("noise", "mitigation"),
    [
        (qfs.backends.NoiseModel(amplitude_damping=0.03, depolarizing_1q=0.01), ["twirl"]),
        (
            qfs.backends.NoiseModel(amplitude_damping=0.01),
            [TWO_SCALES, "twirl"],
        ),
        (qfs.Device.of("profile:ibm_heron"), ["twirl", "decoupling"]),
        (qfs.Device.of("profile:iqm_garnet"), ["twirl"]),
        (qfs.Device.of("profile:ionq_forte"), ["twirl", TWO_SCALES]),
        (qfs.Device.of("profile:aqt_ibex"), ["twirl"]),
        (qfs.Device.of("profile:ibm_heron", gates=("rz", "sx", "x", "rzz")), ["twirl", TWO_SCALES]),
    ],
)
def test_one_evolution_gives_what_the_copies_give_and_counts_as_they_do(batches, noise, mitigation):
    X, executor = near_pi(4, 3), qfs.Executor({"noise": noise, "mitigation": mitigation})
    found = LINEAR(X, backend=executor)
    assert len(batches) <= 2
    expected, usage = one_by_one(noise, X, mitigation)
    plain, twirled_alone = (
        LINEAR(X, backend={"noise": noise, "mitigation": m}) for m in ([], "twirl")
    )
    # The added gates' own noise is what the mean must get right.
    assert np.abs(found - expected).max() < min(0.002, 0.05 * np.abs(twirled_alone - plain).max())
    assert (executor.usage.circuits, executor.usage.jobs) == (usage.circuits, usage.jobs)


@pytest.mark.parametrize("error", [{"over_rotation": 0.1}, {"detuning": 1e5}])
def test_under_coherent_errors_each_copy_is_simulated(batches, error):
    device = qfs.Device.of("profile:ibm_heron", **error)
    LINEAR(near_pi(3, 2), backend={"noise": device, "mitigation": "twirl"})
    assert len({batch.circuit for batch in batches}) == 16


def test_the_mean_of_the_copies_takes_all_their_shots():
    executor = qfs.Executor({"noise": {}, "shots": 1003, "mitigation": "twirl"})
    LINEAR(near_pi(2, 2), backend=executor)
    assert (executor.usage.circuits, executor.usage.shots) == (16, 1003)


def test_one_shot_which_would_not_be_twirled_is_refused():
    with pytest.raises(qfs.InputError, match="`shots` to 16"):
        measure(PLUS_THEN_CZ, Expectations(("YI",)), shots=1, mitigation="twirl")
