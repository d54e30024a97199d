"""The kernel classifier as an observable, and as the floor of all explicit classifiers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_iris

import qfs
from qfs.circuits.gates import PAULIS
from qfs.datasets import make_havlicek
from qfs.estimators.kernel.qsvc import ExplicitQSVC
from qfs.native.reference import reference_states

X, y = make_havlicek(40, random_state=0)
IRIS = load_iris(return_X_y=True)


def test_the_observable_gives_the_decision_function():
    model = qfs.QSVC("fidelity", C=1e6, bandwidth=None).fit(X, y)
    observable, alpha = model.observable(), model.dual_coef_[0]
    H, states = observable.matrix(), reference_states(*qfs.ZZFeatureMap().encode(X))
    means = np.einsum("ra,ab,rb->r", states.conj(), H, states).real
    np.testing.assert_allclose(means - observable.threshold, model.decision_function(X), atol=1e-9)
    np.testing.assert_allclose([np.trace(H), alpha.sum()], 0, atol=1e-9)
    assert observable.norm**2 == pytest.approx(alpha @ model.kernel_(X[model.support_]) @ alpha)
    assert observable.norm**2 == pytest.approx(np.abs(alpha).sum(), rel=2e-3)  # a hard margin
    assert observable.rank == np.linalg.matrix_rank(H) <= len(alpha)
    assert np.ptp(observable.spectrum) <= np.abs(alpha).sum()


def test_two_orthogonal_states_give_rank_two():
    rows = [[0, 0, 0], [np.pi, 0, 0]]
    model = qfs.QSVC(qfs.FidelityKernel("angle"), C=10, bandwidth=None).fit(rows, ["a", "b"])
    np.testing.assert_allclose(
        model.observable().matrix(), np.diag([-1, 0, 0, 0, 1, 0, 0, 0]), atol=1e-9
    )
    assert model.observable().rank == 2
    np.testing.assert_allclose(model.to_explicit().decision_function(rows), [-1, 1])


@pytest.mark.parametrize("rows, labels, n_qubits, pairs", [(X, y, 2, 1), (*IRIS, 3, 3)])
def test_the_explicit_classifier_has_the_same_outputs(tmp_path, rows, labels, n_qubits, pairs):
    model = qfs.QSVC(n_qubits=n_qubits, bandwidth=1.0).fit(rows, labels)
    model.to_explicit().save(tmp_path / "m.qfs")
    explicit = qfs.load(tmp_path / "m.qfs", backend="reference")
    np.testing.assert_allclose(explicit.predict_proba(rows), model.predict_proba(rows), atol=1e-9)
    explicit.set_params(backend={"shots": 100}).usage_.circuits = 0
    explicit.predict(rows[:5])
    assert explicit.usage_.circuits == 5 * pairs < 5 * len(model.support_)
    planned = qfs.plan(explicit, rows, labels, rows[:5]).circuits
    assert planned - qfs.plan(explicit, rows, labels).circuits == 5 * pairs


def test_pricing_an_explicit_classifier_leaves_the_random_state_alone():
    state = np.random.RandomState(0)
    ExplicitQSVC(n_qubits=2, bandwidth=1.0, random_state=state).workload(X, y, X[:5])
    assert state.rand() == np.random.RandomState(0).rand()


def test_what_has_no_explicit_form_is_refused():
    with pytest.raises(qfs.TooLargeError, match="at most 7 qubits"):
        qfs.QSVC(n_qubits=8, bandwidth=1.0).fit(X, y).to_explicit()
    with pytest.raises(qfs.UnsupportedError, match="FidelityKernel"):
        qfs.QSVC("projected", bandwidth=None).fit(X, y).observable()
    with pytest.raises(qfs.InputError, match="Name two different classes"):
        qfs.QSVC(bandwidth=1.0).fit(*IRIS).observable()


@given(
    seed=st.integers(0, 10**6),
    C=st.sampled_from([0.1, 1.0, 10.0]),
    ansatz=st.sampled_from(["tree", "mera", qfs.LayeredAnsatz(0), qfs.LayeredAnsatz(3)]),
    observable=st.sampled_from(["local", "parity", "scaled", qfs.LowRank(1), qfs.LowRank(4)]),
    n_qubits=st.integers(2, 3),
    steps=st.sampled_from([0, 40]),
)
def test_no_explicit_classifier_beats_the_svms_regularised_risk(
    seed, C, ansatz, observable, n_qubits, steps
):
    rng = np.random.default_rng(seed)
    rows, labels = rng.uniform(0, 2 * np.pi, (14, n_qubits)), np.resize([-1, 1], 14)

    def primal(model, norm):
        return norm**2 / 2 + C * np.maximum(0, 1 - labels * model.decision_function(rows)).sum()

    svm = qfs.QSVC("fidelity", C=C, bandwidth=None).fit(rows, labels)
    alpha = svm.dual_coef_[0]
    dual = np.abs(alpha).sum() - alpha @ svm.kernel_(rows[svm.support_]) @ alpha / 2
    explicit = qfs.VQC("zz", ansatz, observable=observable, loss=qfs.Hinge(C), bandwidth=None)
    explicit.set_params(max_iter=steps, random_state=seed).fit(rows, labels)
    assert explicit.loss_ == pytest.approx(primal(explicit, explicit.norms_[0]))
    assert min(explicit.loss_, primal(svm, svm.observable().norm)) >= dual - 1e-9


def test_a_full_rank_classifier_comes_close_to_that_floor():
    svm = qfs.QSVC("fidelity", C=10, bandwidth=None).fit(X, y)
    floor = np.abs(svm.dual_coef_).sum() - svm.observable().norm ** 2 / 2
    model = qfs.VQC("zz", qfs.LayeredAnsatz(4), observable=qfs.LowRank(4), loss=qfs.Hinge(10))
    assert floor <= model.set_params(bandwidth=None).fit(X, y).loss_ < 1.1 * floor


def test_a_fixed_observable_can_see_nothing_where_the_kernel_learns():
    x = np.linspace(-3, 3, 20)[:, None]
    feature_map, labels = qfs.AngleFeatureMap("X"), x[:, 0] > 0
    for angle, state in zip(x[:, 0], reference_states(*feature_map.encode(x)), strict=True):
        rho = (PAULIS["I"] - np.sin(angle) * PAULIS["Y"] + np.cos(angle) * PAULIS["Z"]) / 2
        np.testing.assert_allclose(np.outer(state, state.conj()), rho, atol=1e-12)
    measures_x = qfs.Ansatz.from_circuit("input float w; qubit q; rx(w) q; h q;")
    blind = qfs.VQC(feature_map, measures_x, observable="scaled", bandwidth=None).fit(x, labels)
    np.testing.assert_allclose(blind.decision_function(x) + blind.thresholds_, 0, atol=1e-9)
    svm = qfs.QSVC(qfs.FidelityKernel(feature_map), bandwidth=None)
    assert svm.fit(x, labels).score(x, labels) == 1
