"""Small inputs on which adapters are known to give believable wrong numbers."""

import numpy as np
import pytest

import qfs
from qfs.circuits import Batch, Circuit, Samples, Slot, gate
from tests.plugins.simulators import MAIN, on_every_simulator, on_main_simulators

X = np.random.default_rng(0).uniform(0, 2, (6, 2))


def bits(circuit, values, backend, shots=5):
    batch = Batch(circuit, values, Samples(tuple(range(circuit.n_qubits))), shots)
    return qfs.Executor(backend).run([batch])[0].values


@on_every_simulator
@pytest.mark.parametrize("shots", [3, 64])
def test_bare_qubits_keep_their_places(backend, shots):
    samples = bits(Circuit(4, [gate("x", 0), gate("x", 2)]), [[]], backend, shots)
    assert samples.tolist() == [[[1, 0, 1, 0]] * shots]


# A density matrix of 12 qubits takes 256 MiB. The conformance suite gives those 12 columns on 3.
@pytest.mark.parametrize("name", [n for n in MAIN if not n.endswith(("mixed", "dm"))])
def test_column_10_of_12_turns_qubit_10(name):
    encoded = qfs.AngleFeatureMap(rotation="Y").encode(np.pi * np.eye(12)[[10]])
    assert bits(*encoded, name).tolist() == [[[0] * 10 + [1, 0]] * 5]


@on_main_simulators
def test_the_names_of_inputs_and_weights_play_no_part(backend):
    def matrix(feature, weight):
        text = f"input float a; input float z; qubit q; ry({feature} * 2) q; rx({weight}) q; "
        text += f"rz({feature}) q;"
        feature_map = qfs.FeatureMap.from_circuit(text, features=feature, weights=[0.7])
        return qfs.FidelityKernel(feature_map)(X[:, :1], backend=backend)

    np.testing.assert_array_equal(matrix("a", "z"), matrix("z", "a"))


@on_every_simulator
def test_fair_coins_scatter_under_one_seed_and_repeat(backend):
    def heads():
        coins = Circuit(1, [gate("ry", 0, Slot(0))]), np.full((200, 1), np.pi / 2)
        return bits(*coins, {**backend, "seed": 3}, shots=100).mean(axis=(1, 2))

    assert (first := heads()).std() == pytest.approx(0.05, abs=0.01)
    np.testing.assert_array_equal(first, heads())


@on_every_simulator
def test_a_test_row_equal_to_a_training_row_gives_1(backend):
    matrix = qfs.FidelityKernel()(X[[2, 5]], X[:4], backend={**backend, "shots": 50})
    assert matrix[0, 2] == 1


@on_main_simulators
@pytest.mark.parametrize("shots", [None, 10])
def test_nan_is_refused_before_any_circuit(backend, shots, batches):
    with pytest.raises(ValueError, match="NaN"):
        qfs.FidelityKernel()([[0.1, np.nan], [1, 2]], backend={**backend, "shots": shots})
    assert not batches


@pytest.mark.parametrize("name", [n for n in MAIN[1:] if not n.endswith(("mixed", "dm"))])
def test_an_exact_kernel_prepares_one_state_a_row(name, batches):
    rows = np.random.default_rng(0).uniform(0, 2, (100, 5))
    qfs.FidelityKernel(qfs.AngleFeatureMap())(rows, backend=name)
    assert [len(batch) for batch in batches] == [100]


@pytest.mark.parametrize("name", MAIN[1:])
@pytest.mark.parametrize("shots", [None, 10])
def test_40_qubits_are_refused_with_their_size(name, shots):
    with pytest.raises(qfs.TooLargeError, match=r"40 qubits.*(TiB|bytes).*fewer features"):
        qfs.FidelityKernel(qfs.AngleFeatureMap())(
            np.eye(40)[:2], backend={"name": name, "shots": shots}
        )


@pytest.mark.parametrize("name", ["pennylane:default.qubit", "pennylane:lightning.qubit"])
def test_numpys_global_generator_is_left_alone(name):
    before = np.random.get_state()[1:3]
    qfs.FidelityKernel()(X, backend={"name": name, "shots": 10})
    np.testing.assert_equal(np.random.get_state()[1:3], before)


@pytest.mark.parametrize("name", ["qiskit:aer", "pennylane:default.qubit", "braket:local"])
def test_a_batch_in_several_blocks_keeps_its_order_and_draws_afresh(name, monkeypatch):
    monkeypatch.setattr("qfs.backends.simulators._BYTES_FOR_A_BLOCK", 1)
    kernel, left, right = qfs.FidelityKernel(qfs.AngleFeatureMap()), X[[0] * 8], X[1:3]
    closed_form = np.prod(np.cos((left[:, None] - right) / 2) ** 2, axis=-1)
    np.testing.assert_allclose(kernel(left, right, backend=name), closed_form, 0, 1e-10)
    sampled = kernel(left, right, backend={"name": name, "shots": 1000, "seed": 0})
    np.testing.assert_allclose(sampled, closed_form, 0, 0.07)
    assert len(set(sampled[:, 0])) > 4
