import json
from dataclasses import asdict
from itertools import product

import numpy as np
import pytest
from scipy.stats import binom
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError

import qfs
from qfs.analysis.bounds import formulas
from qfs.datasets import make_havlicek

X, y = make_havlicek(40, random_state=0)


def basis_state_model(labels):
    """A hard-margin SVM on the eight basis states of three qubits."""
    rows = np.pi * np.array(list(product((0, 1), repeat=3)))
    model = qfs.QSVC(qfs.FidelityKernel("angle"), C=100, bandwidth=None)
    return model.fit(rows, labels)


def test_known_values():
    assert formulas.vc_dimension(2) == 17
    assert formulas.vc_risk(17, 40, 0.95) == pytest.approx(1.0922, abs=1e-4)
    assert formulas.vc_risk(17, 1000, 0.95) == pytest.approx(0.3201, abs=1e-4)
    assert formulas.vc_risk(17, 17, 0.95) is None
    assert formulas.fat_shattering_lower(3, 1, 0.5) == 3
    assert formulas.fat_shattering_upper(3, 1, 0.5) == 37
    assert [formulas.margin_vc_dimension(n, 1, 0.1) for n in (2, 4)] == [17, 101]
    for n_rows, risk in (40, 52.605), (1000, 5.551), (10**6, 0.01819):
        assert formulas.margin_risk(18, n_rows, 0.95) == pytest.approx(risk, rel=3e-4)
    assert formulas.margin_risk(18, 17, 0.95) is None
    assert qfs.shots_needed(0.01) == 18_445
    assert qfs.shots_needed(0.01, span=2) == 73_778
    assert qfs.shots_needed(0.01, estimates=4950) == 60_981


@pytest.mark.parametrize("n, vc_rows, margin_rows", [(2, 53, 8_750), (4, 696, 157_000)])
def test_where_the_risk_bounds_stop_being_vacuous(n, vc_rows, margin_rows):
    h = 4**n + 1
    assert formulas.vc_risk(h, vc_rows, 0.95) < 1 < formulas.vc_risk(h, vc_rows - 1, 0.95)
    assert formulas.margin_risk(h + 1, margin_rows, 0.95) == pytest.approx(1, abs=0.005)


def test_diagonal_observables_shatter_basis_states():
    for labels in [[1, -1] * 4, [1, 1, -1, -1, -1, 1, -1, 1]]:
        model = basis_state_model(labels)
        np.testing.assert_allclose(model.observable().matrix(), np.diag(labels), atol=1e-6)
        found = qfs.bounds(model)
        assert (found.margin, found.norm, found.rank) == pytest.approx((1, np.sqrt(8), 8))
        assert found.fat_lower.value <= 8 <= found.fat_upper.value
        assert found.rank_fat_upper.value == found.fat_upper.value == 66


def test_full_rank_gains_the_root_of_the_rows_over_rank_one():
    labels = np.resize([1, -1], 8)
    superposition = (labels > 0) / 2
    rank_one = np.diag(np.outer(superposition, superposition))  # its means on the basis states
    separation = 2 * qfs.bounds(basis_state_model(labels)).geometric_margin
    assert np.ptp(rank_one) == 1 / 4
    assert separation == pytest.approx(2 / np.sqrt(8))
    assert separation / np.ptp(rank_one) == pytest.approx(np.sqrt(8))


@pytest.mark.parametrize("chance", [0.02, 0.5, 0.9])
def test_hoeffdings_count_holds_for_the_exact_binomial(chance):
    shots = qfs.shots_needed(0.05, 0.9)
    inside = np.abs(np.arange(shots + 1) / shots - chance) <= 0.05
    assert binom.pmf(np.arange(shots + 1), shots, chance)[inside].sum() >= 0.9


def test_the_matrix_count_holds_in_simulation():
    kernel, shots = qfs.FidelityKernel(), formulas.shots_for_matrix(40, 0.5)
    assert shots == 1560
    error = np.linalg.norm(kernel(X, backend={"shots": shots, "seed": 0}) - kernel(X))
    assert 0.25 < error < 0.5


def test_bisecting_on_the_threshold_recovers_the_value():
    model = qfs.VQC(observable="parity", bandwidth=None, max_iter=2).fit(X, y)
    f, low, high = model.decision_function(X[:1])[0] + model.thresholds_[0], -1, 1
    queries = qfs.bounds(model, error=0.01).label_queries
    for _ in range(queries):
        model.parameters_[-1] = middle = (low + high) / 2
        low, high = (middle, high) if model.predict(X[:1])[0] == 1 else (low, middle)
    assert queries == 8 and low <= f <= high <= low + 0.01


def test_a_hard_margin_svm_before_and_after_saving(tmp_path):
    model = qfs.QSVC("fidelity", C=1e6, bandwidth=None).fit(X, y).save(tmp_path / "m.qfs")
    found, alpha = qfs.bounds(model), model.dual_coef_[0]
    assert found == qfs.bounds(qfs.load(tmp_path / "m.qfs"))
    assert found.margin == pytest.approx(1, abs=2e-3)
    assert found.norm**2 == pytest.approx(alpha @ model.kernel_(X[model.support_]) @ alpha)
    assert found.support_vc_dimension.value == len(alpha) + 1
    assert (found.vc_risk.value, found.vc_risk.vacuous) == (pytest.approx(1.0922, abs=1e-4), True)
    assert found.margin_risk.value == pytest.approx(52.605, abs=1e-3) and found.margin_risk.vacuous
    assert "1.092 (vacuous)" in str(found)
    assert json.loads(json.dumps(asdict(found)))["vc_dimension"]["value"] == 17


def test_with_enough_rows_the_vc_bound_says_something():
    rows, labels = make_havlicek(1000, random_state=0)
    found = qfs.bounds(qfs.QSVC(bandwidth=None).fit(rows, labels))
    assert (found.vc_risk.value, found.vc_risk.vacuous) == (pytest.approx(0.3201, abs=1e-4), False)


def test_parity_has_full_rank_and_a_training_error_voids_the_margin_bound():
    model = qfs.VQC(observable="parity", bandwidth=None, max_iter=0).fit(X, y)
    found = qfs.bounds(model)
    assert (found.rank, found.norm**2) == (4, 4)
    assert found.training_error == pytest.approx(1 - model.score(X, y)) and found.margin < 0
    assert found.margin_risk.value is None and "wrong" in found.margin_risk.reason
    assert found.vc_risk.value == pytest.approx(found.training_error + 1.0922, abs=1e-4)


@pytest.mark.parametrize("model", [qfs.QSVC(), qfs.QSVC(n_landmarks=20), qfs.VQC(max_iter=20)])
def test_of_many_classes_the_hardest_pair_is_reported(model):
    rows, codes = load_iris(return_X_y=True)
    model.set_params(bandwidth=0.5).fit(rows, np.array(["a", "b", "c"])[codes])
    assert qfs.bounds(model).classes == ("b", "c")
    assert "does not bound the whole model" in str(qfs.bounds(model))
    easy = qfs.bounds(model, classes=("c", "a"))
    assert (easy.classes, easy.n_rows, easy.training_error) == (("a", "c"), 100, 0)


def test_bounds_that_do_not_hold_are_withheld():
    found = qfs.bounds(qfs.QSVC("projected", bandwidth=None).fit(X, y))
    assert found.vc_dimension.value == np.inf and found.fat_lower.value is None
    for model in (
        qfs.VQC(ansatz="reuploading", max_iter=1),
        qfs.QSVC(qfs.FidelityKernel("reuploading"), train_kernel={"max_iter": 1}),
    ):
        found = qfs.bounds(model.set_params(bandwidth=None).fit(X, y))
        assert found.vc_dimension.value is None and "fixed feature map" in found.vc_risk.reason
        assert found.norm > 0


def test_a_fit_to_shot_noise_gets_no_risk_bound_on_any_later_backend(tmp_path):
    rng = np.random.default_rng(0)
    rows, coins = rng.uniform(0, 6, (120, 1)), rng.integers(2, size=120)
    settings = {"bandwidth": None, "backend": {"shots": 10, "seed": 0}}
    # This SVM gets every measured row right, which would bound a coin's risk by 0.49.
    svm = qfs.QSVC(qfs.FidelityKernel("angle"), C=1000, **settings)
    for model in svm, qfs.VQC("angle", max_iter=0, **settings):
        model.fit(rows, coins).save(tmp_path / "m.qfs")
        found = qfs.bounds(qfs.load(tmp_path / "m.qfs", backend="native"))
        assert found.vc_risk.vacuous and "shots or noise" in found.vc_risk.reason
        assert found.vc_dimension.value == 5


def test_an_explicit_svm_needs_one_circuit_and_meets_its_own_shot_count():
    model = qfs.QSVC("fidelity", C=100, bandwidth=None, random_state=0).fit(X, y)
    explicit = model.to_explicit()
    found = qfs.bounds(explicit)
    assert found.circuits == 1 and found.shots < qfs.bounds(model).shots
    result = explicit.predict_certified(X, found.shots)
    assert explicit.usage_.circuits == 40 and result.errors == pytest.approx([0.1], rel=1e-3)
    assert 0 < np.abs(result.margins[:, 0] - model.decision_function(X)).max() < 0.1


def test_wrong_arguments():
    with pytest.raises(NotFittedError):
        qfs.bounds(qfs.VQC())
    with pytest.raises(qfs.InputError, match="QSVC or VQC"):
        qfs.bounds(qfs.QSVR())
    with pytest.raises(qfs.InputError, match="error above 0"):
        qfs.bounds(basis_state_model([0, 1] * 4), error=0)
