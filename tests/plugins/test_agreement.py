"""Every platform gives the same numbers: exactly, or up to shot noise."""

from functools import cache

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import qfs
from qfs.circuits import Batch, Expectations, Probabilities, States
from qfs.circuits.outcomes import from_states
from qfs.core import registry
from qfs.native.reference import reference_states
from tests.plugins.simulators import EVERY, on_every_simulator, on_main_simulators
from tests.random_circuits import random_circuit

ROWS = np.random.default_rng(0).uniform(0.3, 1.3, (5, 3))
QASM = """include "stdgates.inc"; input array[float, 3] x; qubit[3] q;
h q[0]; cry(x[0] * x[1]) q[0], q[2]; cp(sin(x[2])) q[2], q[0]; U(x[1], 0.3, x[2]) q[0];"""
MAPS = {
    "zz": (qfs.ZZFeatureMap(), ROWS),
    "packed": (qfs.PackedFeatureMap(3), np.c_[ROWS, ROWS[::-1]]),
    "z": (qfs.ZFeatureMap(), ROWS),
    "pauli": (qfs.PauliFeatureMap(["Y", "XZ", "ZYX"], reps=1), ROWS),
    "angle": (qfs.AngleFeatureMap(), ROWS),
    "amplitude": (qfs.AmplitudeFeatureMap(), ROWS - 0.5),
    "iqp": (qfs.IQPFeatureMap(), ROWS),
    "e1": (qfs.E1FeatureMap(), ROWS),
    "e2": (qfs.E2FeatureMap(), ROWS),
    "hamiltonian": (qfs.HamiltonianFeatureMap(steps=2), ROWS[:, :2]),
    "covariant": (qfs.CovariantFeatureMap(), np.c_[ROWS, ROWS[::-1]]),
    "reuploading": (qfs.ReuploadingFeatureMap(), ROWS),
    "discrete_log": (qfs.DiscreteLogFeatureMap(5, 2, 1), np.array([[1], [2], [3], [4], [2]])),
    "qasm": (qfs.FeatureMap.from_circuit(QASM), ROWS),
}
KERNELS = [qfs.FidelityKernel, qfs.ProjectedKernel]


@cache
def expected(kernel, name):
    feature_map, X = MAPS[name]
    return kernel(feature_map)(X[:2], X[2:], backend="reference")


def test_no_feature_map_is_left_out():
    assert sorted(MAPS) == registry.names("feature_map")


@on_every_simulator
@pytest.mark.parametrize("kernel", KERNELS)
def test_exact_kernels_agree_for_every_map(kernel, backend):
    for name, (feature_map, X) in MAPS.items():
        matrix = kernel(feature_map)(X[:2], X[2:], backend=backend)
        np.testing.assert_allclose(matrix, expected(kernel, name), 0, 1e-10, err_msg=name)


@on_main_simulators
@pytest.mark.parametrize("test", ["swap", "hadamard"])
def test_the_other_overlap_tests_match_the_closed_form(test, backend):
    X = ROWS[:3, :2]
    closed_form = np.prod(np.cos((X[:, None] - X) / 2) ** 2, axis=-1)
    matrix = qfs.FidelityKernel(qfs.AngleFeatureMap(), test=test)(X, backend=backend)
    np.testing.assert_allclose(matrix, closed_form, 0, 1e-10)


@settings(max_examples=20)
@example(seed=13353, n_qubits=2, n_gates=7, n_rows=1)  # one row at a diagonal gate
@given(st.integers(0, 2**32), st.integers(1, 4), st.integers(0, 25), st.integers(1, 3))
def test_random_circuits_agree(seed, n_qubits, n_gates, n_rows):
    rng = np.random.default_rng(seed)
    circuit, values = random_circuit(seed, n_qubits, n_gates), rng.uniform(-3, 3, (n_rows, 3))
    some = tuple(rng.permutation(n_qubits)[: rng.integers(n_qubits) + 1].tolist())
    paulis = tuple("".join(rng.choice(list("IXYZ"), n_qubits)) for _ in range(3))
    wanted = [Probabilities(some), Probabilities.of_zeros(range(n_qubits)), Expectations(paulis)]
    truth = reference_states(circuit, values)
    for name, backend in EVERY.items():
        executor = qfs.Executor(backend)
        results = executor.run([Batch(circuit, values, measurement) for measurement in wanted])
        for measurement, result in zip(wanted, results, strict=True):
            right = from_states(truth, measurement)
            np.testing.assert_allclose(result.values, right, 0, 1e-10, err_msg=name)
        if "states" in executor.capabilities.exact:
            states = executor.run([Batch(circuit, values, States())])[0].values
            np.testing.assert_allclose(abs(np.vecdot(states, truth)), 1, 0, 1e-10, err_msg=name)


def assert_standard(errors):
    """Mean 0 and variance 1, each within four of its standard errors."""
    assert len(errors) > 100
    assert abs(np.mean(errors)) < 4 / len(errors) ** 0.5
    assert abs(np.var(errors) - 1) < 4 * (2 / len(errors)) ** 0.5


@on_every_simulator
def test_standardised_errors_have_mean_0_and_variance_1(backend):
    shots, errors = 400, {kernel: [] for kernel in KERNELS}
    sampled, exact = qfs.Executor({**backend, "shots": shots, "seed": 1}), qfs.Executor("reference")
    for feature_map, X in MAPS.values():
        fidelity, projected = qfs.FidelityKernel(feature_map), qfs.ProjectedKernel(feature_map)
        pairs = np.triu_indices(len(X), 1)
        chances = [fidelity(X, backend=on)[pairs] for on in (sampled, exact)]
        zeros = [(1 + projected.embed(X, on).values.ravel()) / 2 for on in (sampled, exact)]
        for kernel, (got, truth) in zip(KERNELS, [chances, zeros], strict=True):
            variance = truth * (1 - truth) / shots
            bell_shaped = variance * shots**2 > 5
            errors[kernel].extend((got - truth)[bell_shaped] / variance[bell_shaped] ** 0.5)
    for kernel in KERNELS:
        assert_standard(errors[kernel])


@on_every_simulator
@pytest.mark.parametrize("kernel", KERNELS)
def test_a_seed_repeats_exactly(kernel, backend):
    def matrix(seed):
        return kernel(qfs.ZFeatureMap())(ROWS, backend={**backend, "shots": 200, "seed": seed})

    np.testing.assert_array_equal(matrix(0), matrix(0))
    assert not np.array_equal(matrix(0), matrix(1))
    assert not np.array_equal(matrix(None), matrix(None))


def test_platforms_draw_their_own_shots_under_one_seed():
    kernel = qfs.FidelityKernel(qfs.AngleFeatureMap())
    names = ["qiskit:aer", "pennylane:default.qubit", "braket:local"]
    matrices = [kernel(ROWS, backend={"name": name, "shots": 200, "seed": 0}) for name in names]
    assert len({matrix.tobytes() for matrix in matrices}) == len(names)
