"""``precision: single``: within 1e-5 of the plain NumPy simulator, or refused."""

import io
from unittest.mock import patch

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor

import qfs
from qfs.circuits import Batch, Circuit, Expectations, Probabilities, States, features, gate
from qfs.core.errors import InputError, QfsWarning, UnsupportedError
from qfs.native import backend as native
from qfs.native.reference import reference_states
from qfs.native.statevector.overlaps import squared_overlaps
from tests.random_circuits import random_circuit

SINGLE = {"options": {"precision": "single"}}
RNG = np.random.default_rng(0)
X, Y = RNG.normal(np.pi, 0.2, (20, 4)), np.arange(20) % 2


def assert_is_single(values, expected):
    assert 1e-10 < np.abs(values - expected).max() < 1e-5


# Up to 8 qubits the lanes hold rows, from 12 parts of one state, and in between both.
@pytest.mark.parametrize("n", [1, 2, 3, 8, 10, 12, 13])
def test_states_of_random_circuits(n):
    circuit, rows = random_circuit(n, n, 80), RNG.normal(size=(19 if n < 12 else 2, 3))
    (states,) = qfs.Executor(SINGLE).run([Batch(circuit, rows, States())])
    assert states.values.dtype == np.complex64
    assert_is_single(states.values, reference_states(circuit, rows))


@pytest.mark.parametrize(
    ("feature_map", "n_columns"),
    [(qfs.ZZFeatureMap(), 2), (qfs.ZZFeatureMap(), 12), (qfs.HamiltonianFeatureMap(steps=60), 5)],
    ids=["narrow", "wide", "deep"],
)
def test_gram_matrices(feature_map, n_columns):
    kernel, rows = qfs.FidelityKernel(feature_map), RNG.normal(np.pi, 0.02, (18, n_columns))
    expected = kernel(rows, backend="reference")
    assert_is_single(kernel(rows, backend=SINGLE), expected)
    assert_is_single(kernel(rows[:3], rows[3:], SINGLE), expected[:3, 3:])
    assert_is_single(kernel(rows[:1], rows[1:], SINGLE), expected[:1, 1:])


@pytest.mark.parametrize("n_kets", [1, 3, 40])
def test_one_row_against_others_where_all_terms_round_the_same_way(n_kets):
    halves = RNG.uniform(0, 0.25, 8 + n_kets)
    states = np.repeat(np.c_[np.cos(halves), np.sin(halves)], 2**13, axis=1) / 2**6.5
    states = states.astype(np.complex64)
    for k in range(8):
        found = squared_overlaps(14, (np.asarray, states[[k]]), (np.asarray, states[8:]))
        assert_is_single(found, np.cos(halves[k] - halves[8:]) ** 2)


def test_one_rotation_a_hundred_times_over():
    circuit, rows = Circuit(2, [gate("rxx", (0, 1), *features(1))] * 100), RNG.normal(size=(50, 1))
    (result,) = qfs.Executor(SINGLE).run([Batch(circuit, rows, Probabilities((0,)))])
    assert_is_single(result.values[:, :1], np.cos(50 * rows) ** 2)


def test_long_states_that_threads_share(monkeypatch):
    monkeypatch.setattr("qfs.native.statevector.evolution._QUBITS_TO_SHARE", 15)
    kernel, rows = qfs.FidelityKernel(), RNG.normal(np.pi, 0.02, (2, 15))
    assert_is_single(kernel(rows, backend=SINGLE), kernel(rows, backend="reference"))


@pytest.mark.parametrize("wanted", [Expectations(("XYZI", "ZZII")), Probabilities((2, 0))])
def test_measurements(wanted):
    batch = Batch(*qfs.ZZFeatureMap().encode(X), wanted)
    found, expected = (qfs.Executor(each).run([batch])[0] for each in (SINGLE, "reference"))
    assert_is_single(found.values, expected.values)


def test_twice_as_many_states_fit_in_memory(monkeypatch):
    monkeypatch.setattr("qfs.native.statevector.overlaps.MEMORY_FOR_STATES", len(X) * 8 << 4)
    single, double = qfs.Executor(SINGLE), qfs.Executor()
    assert_is_single(*(qfs.FidelityKernel()(X, backend=each) for each in (single, double)))
    assert len(X) == single.usage.circuits < double.usage.circuits


def test_twice_as_many_fit_with_shots_too(monkeypatch):
    monkeypatch.setattr("qfs.native.statevector.overlaps.MEMORY_FOR_STATES", len(X) * 8 << 4)
    with patch.object(native, "state_vectors", wraps=native.state_vectors) as prepare:
        qfs.FidelityKernel()(X, backend=SINGLE | {"shots": 10})
    assert [len(call.args[1]) for call in prepare.call_args_list] == [len(X)]


def test_shots_and_tolerances():
    kernel = qfs.FidelityKernel()
    sampled = kernel(X, backend=SINGLE | {"shots": 10**6, "seed": 0})
    assert_allclose(sampled, kernel(X, backend="reference"), rtol=0, atol=3e-3)
    tolerant = qfs.FidelityKernel(bit_flips=1)
    assert_is_single(tolerant(X[:4], backend=SINGLE), tolerant(X[:4], backend="reference"))


def test_models_keep_their_precision_and_share_nothing_across_it():
    def fitted(backend):
        return qfs.QSVR("fidelity", bandwidth=None, backend=backend).fit(X, X[:, 0])

    double, single = fitted(None), fitted(SINGLE)
    assert single.usage_.circuits == len(X)  # the double matrix is remembered, and is not used
    assert fitted({"options": {"precision": "double"}}).usage_.circuits == 0
    assert 0 < np.abs(single.predict(X) - double.predict(X)).max() < 1e-2
    single.save(file := io.BytesIO())
    assert np.array_equal(qfs.load(io.BytesIO(file.getvalue())).predict(X), single.predict(X))


def test_a_matrix_on_disk_is_not_continued_in_another_precision(tmp_path):
    qfs.write_gram(tmp_path / "gram", qfs.FidelityKernel(), X)
    with pytest.raises(InputError, match="differs in its"):
        qfs.write_gram(tmp_path / "gram", qfs.FidelityKernel(), X, backend=SINGLE)


def test_a_gaussian_process_inverts_a_nearly_singular_matrix_and_tunes_nothing():
    rows = np.linspace(3, 3.3, 80).reshape(40, 2)
    kernel = qfs.GaussianProcessKernel(qfs.FidelityKernel(), backend=SINGLE)
    process = GaussianProcessRegressor(kernel).fit(rows, rows[:, 0])
    assert_allclose(process.predict(rows), rows[:, 0], atol=1e-2)
    kernel.set_params(bandwidth=1.0, bandwidth_bounds=(0.1, 10))
    with pytest.raises(UnsupportedError, match="without `bit_flips` or `precision`"):
        kernel(rows, eval_gradient=True)


def test_ridge_regression_warns_where_it_would_magnify_the_rounding():
    rows = np.random.default_rng(0).uniform(-1, 1, (200, 2))

    def fitted(backend, alpha, kernel="fidelity"):
        model = qfs.QKernelRidge(kernel, alpha=alpha, bandwidth=1.0, backend=backend)
        return model.fit(rows[:150], np.sin(3 * rows[:150, 0]))

    single, double = fitted(SINGLE, 1e-3), fitted(None, 1e-3)
    assert_allclose(single.predict(rows[150:]), double.predict(rows[150:]), rtol=0, atol=1e-2)
    with pytest.warns(QfsWarning, match="alpha=0.0001.*Raise alpha to 0.001"):
        fitted(SINGLE, 1e-4)
    for model in (single, fitted(None, 1e-4), fitted(SINGLE, 1e-4, "projected")):
        assert not any("precision" in note for note in model.notes_)


def test_what_has_no_single_precision_is_refused():
    with pytest.raises(UnsupportedError, match="Under `noise`.*Leave out `precision`"):
        qfs.Executor(SINGLE | {"noise": "profile:ionq_forte"})
    with pytest.raises(InputError, match="`max_bond`.*Leave out one"):
        qfs.Executor({"options": {"precision": "single", "max_bond": 4}})
    with pytest.raises(UnsupportedError, match="weights in double precision only"):
        qfs.VQC(backend=SINGLE).fit(X, Y)
    trained = qfs.FidelityKernel(qfs.CovariantFeatureMap())
    for model in qfs.VQC(), qfs.QSVC(trained, bandwidth=1.0, train_kernel="alignment"):
        with pytest.raises(UnsupportedError, match="weights in double precision only"):
            qfs.plan(model.set_params(backend=SINGLE), X, Y)
    with pytest.raises(InputError, match="'double' or 'single'"):
        qfs.Executor({"options": {"precision": "half"}})
    assert qfs.Executor({"options": {"precision": "double"}, "noise": "profile:ionq_forte"})


@pytest.mark.parametrize(
    ("feature_map", "method"),
    [(qfs.ZZFeatureMap(entanglement="linear"), "matrix product"), (qfs.AngleFeatureMap(), "small")],
)
def test_a_cheaper_method_says_that_it_stays_in_double_precision(feature_map, method):
    kernel, rows = qfs.FidelityKernel(feature_map), RNG.normal(np.pi, 0.02, (3, 30))
    with pytest.warns(QfsWarning, match=f"{method}.*in double precision"):
        assert np.array_equal(kernel(rows, backend=SINGLE), kernel(rows))
