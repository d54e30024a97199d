import io

import numpy as np
import pandas as pd
import pytest
from qiskit.circuit.library import zz_feature_map
from qiskit.quantum_info import Pauli, Statevector
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils import estimator_checks

import qfs
from qfs.circuits.paulis import pauli_strings
from tests.execution.devices import Queue, on

X = np.random.default_rng(0).normal(size=(12, 3))
y = (X[:, 0] > 0).astype(int)
LINEAR = qfs.ZZFeatureMap(entanglement="linear")
STRINGS = [*pauli_strings("pairs", 3), "XIY", "ZYX", "III"]
EXACT = [
    "native",
    "reference",
    "qiskit:aer",
    "pennylane:default.qubit",
    "pennylane:lightning.qubit",
    "braket:local",
]


def by_qiskit(rows, strings):
    circuit = zz_feature_map(rows.shape[1], entanglement="linear")
    states = [Statevector(circuit.assign_parameters(row)) for row in rows]
    return np.array([[s.expectation_value(Pauli(p[::-1])).real for p in strings] for s in states])


def unscaled(observables, backend=None):
    return qfs.QuantumFeatures(LINEAR, observables, None, backend=backend)


@pytest.mark.parametrize("backend", EXACT, ids=str)
def test_features_are_qiskits_expectation_values(backend):
    found = unscaled(STRINGS, backend).fit_transform(X[:3])
    np.testing.assert_allclose(found, by_qiskit(X[:3], STRINGS), rtol=0, atol=1e-10)


def test_a_hundred_qubits_give_what_their_light_cones_do():
    rows = np.random.default_rng(1).normal(np.pi, 0.5, (2, 100))
    frame = unscaled("pairs").set_output(transform="pandas").fit_transform(rows)
    assert frame.shape == (2, 300 + 9 * 99)
    expected = by_qiskit(rows[:, 48:54], ["IIYIII", "IIXYII"])
    np.testing.assert_allclose(frame[["Y50", "X50Y51"]], expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize(("observables", "settings"), [("z", 1), ("local", 3), ("pairs", 9)])
def test_commuting_strings_share_circuits_and_the_plan_is_the_bill(observables, settings):
    features = unscaled(observables, {"shots": 4000, "seed": 0})
    planned = qfs.plan(features, X)
    measured = features.fit(X).measure(X)
    assert features.usage_.circuits == planned.circuits == settings * len(X)
    exact = by_qiskit(X, pauli_strings(observables, 3))
    assert np.abs(measured.values - exact).max() < 4.5 / np.sqrt(4000)
    np.testing.assert_allclose(measured.standard_errors**2, (1 - exact**2) / 4000, atol=4e-5)


def test_mitigation_undoes_readout_error():
    noisy = {"noise": {"readout": [0.1, 0.1]}, "mitigation": ["readout"]}
    measured, exact = unscaled(["XII", "IYZ"], noisy).fit(X).measure(X), ["XII", "IYZ"]
    np.testing.assert_allclose(measured.values, by_qiskit(X, exact), atol=1e-9)
    np.testing.assert_allclose(measured.unmitigated, by_qiskit(X, exact) * [0.8, 0.64], atol=1e-9)


def test_a_pipeline_measures_each_row_once():
    features = qfs.QuantumFeatures(backend={"shots": 100})
    pipeline = make_pipeline(StandardScaler(), features, LogisticRegression())
    planned = qfs.plan(pipeline, X[:8], y[:8], X_test=X)
    pipeline.fit(X[:8], y[:8]).predict(X[:8])
    assert features.usage_.circuits == 3 * 8
    first = pipeline[:-1].transform(X[:8])
    np.testing.assert_array_equal(pipeline[:-1].transform(X[::-1])[:3:-1], first)
    assert features.usage_.circuits == planned.circuits == 3 * 12
    exact = features.set_params(backend=None).transform(pipeline[0].transform(X[:8]))
    assert 0 < np.abs(exact - first).max() < 0.5


def test_routed_groups_pass_the_transformer_by():
    pipeline = make_pipeline(qfs.QuantumFeatures(observables="z"), qfs.OneClassQSVM())
    with config_context(enable_metadata_routing=True):
        routed = pipeline.fit_predict(X, groups=np.arange(12) // 2)
    np.testing.assert_array_equal(routed, pipeline.fit(X).predict(X))


def test_a_paid_device_keeps_its_budget_and_journal():
    device = Queue()
    with pytest.raises(qfs.BudgetError):
        qfs.QuantumFeatures(backend=on(device, most=3500)).fit_transform(X)
    paid = qfs.QuantumFeatures(backend=on(device, most=3600))
    assert qfs.plan(make_pipeline(paid, LogisticRegression()), X, y).shots == 3600
    hidden = make_column_transformer((paid, [0, 1]))
    with pytest.raises(qfs.InputError):
        qfs.plan(make_pipeline(hidden, qfs.QSVC()), X, y)
    assert not device.jobs
    first, sent = paid.fit_transform(X), len(device.jobs)
    np.testing.assert_array_equal(paid.fit_transform(X), first)
    np.testing.assert_array_equal(paid.fit(X).transform(X), first)
    assert len(device.jobs) == sent > 0


def test_a_saved_transformer_gives_the_same_named_features():
    frame = pd.DataFrame(X, columns=list("abc"))
    features = qfs.QuantumFeatures({"reps": 1}, ["ZZII", "IXYI"]).fit(frame)
    features.set_params(observables="pairs")  # which counts from the next fit on
    features.save(stream := io.BytesIO())
    loaded = qfs.load(io.BytesIO(stream.getvalue()))
    np.testing.assert_array_equal(loaded.transform(frame), features.transform(frame))
    assert loaded.get_feature_names_out().tolist() == ["Z0Z1", "X1Y2"]
    assert (loaded.n_qubits_, loaded.feature_map_.reps) == (4, 1)


def test_strings_of_another_width_than_a_stated_maps_are_refused():
    with pytest.raises(qfs.InputError, match="2 letters, but the feature map has 3 qubits"):
        qfs.QuantumFeatures(LINEAR, ["ZZ"]).fit(X)
    with pytest.raises(qfs.InputError, match="2 letters, but the feature map has 3 qubits"):
        qfs.QuantumFeatures(observables=np.array("ZZ"), bandwidth=None).fit(X)


@pytest.mark.parametrize("feature_map", [None, "zz", {"type": "zz"}, qfs.ZZFeatureMap()])
def test_a_search_can_set_the_scalers_map_however_it_was_stated(feature_map):
    scaler = qfs.AngleScaler(feature_map).set_params(feature_map__reps=1)
    assert scaler.fit(X).feature_map_ == qfs.ZZFeatureMap(reps=1)


def test_the_projected_kernel_is_a_gaussian_kernel_on_the_features():
    kernel = qfs.ProjectedKernel(LINEAR, gamma=0.3, observables="pairs")
    expected = rbf_kernel(by_qiskit(X, pauli_strings("pairs", 3)), gamma=0.3)
    np.testing.assert_allclose(kernel(X), expected, atol=1e-10)
    with pytest.raises(qfs.InputError, match="Shadows measure only"):
        kernel.set_params(shadows=30)


@pytest.mark.parametrize("feature_map", [LINEAR, qfs.PackedFeatureMap()])
def test_the_scaler_prepares_columns_as_an_estimator_does(feature_map):
    model = qfs.QSVC(qfs.FidelityKernel(feature_map), bandwidth=0.7, n_qubits=3).fit(X, y)
    scaler = qfs.AngleScaler(feature_map, 0.7, 3).fit(X)
    np.testing.assert_array_equal(scaler.transform(3 * X), model.preparation_(3 * X))


def test_the_automatic_bandwidth_is_where_a_gaussian_kernel_would_put_it():
    # For normal rows in d dimensions, exp(-|x - y|^2 / 4) has the mean (1 + b^2 / d)^(-d / 2).
    rows = np.random.default_rng(0).normal(size=(200, 30))
    expected = np.sqrt(30 * (0.3 ** (-2 / 30) - 1))
    assert qfs.AngleScaler("packed").fit(rows).bandwidth_ == pytest.approx(expected, rel=0.1)


@pytest.mark.filterwarnings("ignore:13 columns were reduced")
def test_the_scaler_lets_scikit_learns_svm_learn_from_raw_columns():
    wine, kernel = load_wine(return_X_y=True), qfs.FidelityKernel(LINEAR)
    pipeline = make_pipeline(qfs.AngleScaler(LINEAR, n_qubits=6), SVC(kernel=kernel))
    unscaled_score = cross_val_score(pipeline[1:], wine[0][:, :6], wine[1], cv=3).mean()
    assert cross_val_score(pipeline, *wine, cv=3).mean() > 0.85 > 0.5 > unscaled_score


TRANSFORMERS = [qfs.QuantumFeatures(), qfs.AngleScaler(qfs.AngleFeatureMap())]


@estimator_checks.parametrize_with_checks(TRANSFORMERS)
def test_estimator_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("transformer", TRANSFORMERS)
def test_scikit_learns_checks_of_names_and_output(transformer):
    for check in (
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_dataframe_column_names_consistency,
    ):
        check(type(transformer).__name__, transformer)
