import numpy as np
import pytest
from sklearn.datasets import load_iris

import qfs
from qfs.datasets import make_havlicek

X, y = make_havlicek(30, random_state=0)
MODELS = [qfs.QSVC("fidelity", C=10, bandwidth=None), qfs.VQC(bandwidth=None, max_iter=20)]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("confidence", [0.5, 0.95])
def test_simulation_confirms_the_confidence_of_the_shot_counts(model, confidence):
    model.set_params(random_state=0).fit(X, y)
    rows, exact = np.tile(X, (40, 1)), np.tile(model.decision_function(X), 40)
    shots = qfs.bounds(model, error=1.0, confidence=confidence).shots
    found = model.predict_certified(rows, shots, confidence)
    misses = np.abs(found.margins[:, 0] - exact)
    assert found.errors[0] == pytest.approx(1.0, rel=0.1)
    assert np.mean(misses > min(1.0, found.errors[0])) <= 1 - confidence
    assert np.mean(misses > 0.1) > 0.3  # the shots were really taken
    assert 0.9 * shots < found.shots <= shots
    np.testing.assert_array_equal(found.certain, np.abs(found.margins[:, 0]) > found.errors[0])


def test_the_per_circuit_count_keeps_every_entry_within_its_share():
    model = qfs.QSVC("fidelity", C=10, bandwidth=None).fit(X, y)
    found, alpha = qfs.bounds(model, error=1.0, confidence=0.8), model.dual_coef_[0]
    rows, support = np.tile(X, (10, 1)), X[model.support_]
    sampled = model.kernel_(rows, support, {"shots": found.shots_per_circuit, "seed": 0})
    share = 1.0 / np.abs(alpha).sum()
    worst = np.abs(sampled - model.kernel_(rows, support)).max(axis=1)
    assert np.mean(worst > share) <= 0.2 and worst.max() > share / 2
    worst_case = model.kernel_(X, support) + share * np.sign(alpha)
    np.testing.assert_allclose(
        worst_case @ alpha + model.intercept_, model.decision_function(X) + 1
    )


def test_shots_spent_by_coefficient_beat_equal_shares():
    model = qfs.QSVC("fidelity", C=100, bandwidth=None, random_state=0).fit(X, y)
    rows, n_support = np.tile(X, (100, 1)), len(model.support_)
    exact, model.usage_.shots = model.decision_function(rows), 0
    found = model.predict_certified(rows, 200 * n_support)
    assert model.usage_.shots == found.shots * len(rows)
    equal = model.set_params(backend={"shots": 200}).decision_function(rows)
    assert np.std(found.margins[:, 0] - exact) < 0.95 * np.std(equal - exact)


@pytest.mark.parametrize("cls", [qfs.QSVC, qfs.VQC])
def test_of_many_classes_certain_labels_are_the_exact_ones(cls):
    rows, labels = load_iris(return_X_y=True)
    model = cls(bandwidth=2.0 if cls is qfs.QSVC else 0.5, n_qubits=2, random_state=0)
    model.fit(rows, labels)
    few, many = (model.predict_certified(rows, shots) for shots in (2_000, 10**8))
    assert 0 < few.certain.sum() < many.certain.sum()
    assert many.certain.mean() > 0.95
    np.testing.assert_array_equal(few.labels[few.certain], model.predict(rows)[few.certain])


@pytest.mark.parametrize(
    "backend, arguments, message",
    [
        (None, (2,), "needs a shot"),
        (None, (100.5,), "whole number"),
        (None, (100, 95), "between 0 and 1"),
        ({"mitigation": "readout"}, (100,), "Mitigated values"),
        ({"shots": 1, "budget": {"shots": 1000}}, (100,), "budget"),
    ],
)
def test_what_cannot_be_certified_is_refused(backend, arguments, message):
    model = qfs.QSVC(bandwidth=None).fit(X, y).set_params(backend=backend)
    with pytest.raises(qfs.QfsError, match=message):
        model.predict_certified(X, *arguments)
