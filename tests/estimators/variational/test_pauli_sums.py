"""Users' own observables, a fixed threshold, and models without an ansatz."""

import warnings

import numpy as np
import pytest
from sklearn.datasets import load_iris
from typer.testing import CliRunner

import qfs
from qfs.cli.app import app
from qfs.datasets import make_havlicek

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, y = make_havlicek(24, random_state=0)
SUM = {"XY": 0.7, "ZI": -1.2, "IY": 0.4, "II": 0.1}


def model(**settings):
    return qfs.VQC("zz", **{"observable": SUM, "bandwidth": None, "max_iter": 15} | settings)


def qiskits_means(fitted, terms, rows):
    from qiskit import qasm3
    from qiskit.quantum_info import SparsePauliOp, Statevector

    from qfs.circuits.qasm import write_qasm

    operator = SparsePauliOp.from_list([(pauli[::-1], c) for pauli, c in terms.items()])
    circuits = (fitted.circuit_.bound([*row, *fitted.weights_]) for row in rows)
    states = [Statevector(qasm3.loads(write_qasm(circuit))) for circuit in circuits]
    return np.array([state.expectation_value(operator).real for state in states])


@pytest.mark.parametrize("terms", [SUM, {"XY": 1.0, "XI": 0.5}])
def test_the_output_is_qiskits_mean_of_the_sum_less_the_threshold(terms):
    fitted = model(observable=terms, threshold=0.25).fit(X, y)
    expected = qiskits_means(fitted, terms, X[:4]) - 0.25
    np.testing.assert_allclose(fitted.decision_function(X[:4]), expected, atol=1e-10)
    assert fitted.loss_curve_[-1] < 0.9 * fitted.loss_curve_[0]
    assert fitted.norms_[0] == pytest.approx(2 * np.linalg.norm(list(terms.values())))


def test_shifts_take_the_adjoint_methods_steps_and_are_planned():
    own, shifted = (
        model(optimizer="adam", max_iter=2, backend=backend) for backend in ("native", "reference")
    )
    planned = qfs.plan(shifted, X, y).circuits
    np.testing.assert_allclose(shifted.fit(X, y).weights_, own.fit(X, y).weights_, atol=1e-6)
    assert shifted.usage_.circuits == planned


def test_one_basis_gives_the_variance_that_parity_has():
    settings = {"loss": "misclassification", "max_iter": 3}
    ours, parity = (model(observable=each, **settings).fit(X, y) for each in ({"ZZ": 1}, "parity"))
    np.testing.assert_allclose(ours.loss_curve_, parity.loss_curve_)


def test_certified_labels_allow_for_every_basis():
    assert model().fit(X, y).span_between(0, 1) >= 2 * (0.7 + 0.4 + 1.2)
    assert model(observable={"XY": 1, "XI": 0.5}).fit(X, y).span_between(0, 1) == pytest.approx(3)


def test_strings_alone_get_trained_coefficients_for_each_class():
    X, y = load_iris(return_X_y=True)
    fitted = qfs.VQC(observable=["XIII", "IYII", "IIZZ", "IIXI"], bandwidth=0.5).fit(X, y)
    assert fitted.coefficients_.shape == (4, 3)
    assert fitted.score(X, y) > 0.9


@pytest.mark.parametrize("optimizer", ["scipy", "spsa", "adam", qfs.SciPy("cobyla")])
def test_a_fixed_threshold_stays_through_training_and_saving(optimizer, tmp_path):
    fitted = model(observable="local", threshold=-0.3, optimizer=optimizer, max_iter=20).fit(X, y)
    fitted.save(tmp_path / "model.qfs")
    loaded = qfs.load(tmp_path / "model.qfs")
    assert fitted.thresholds_.tolist() == loaded.thresholds_.tolist() == [-0.3]
    np.testing.assert_allclose(loaded.decision_function(X), fitted.decision_function(X))


def test_a_map_with_weights_needs_no_ansatz(tmp_path):
    own = qfs.FeatureMap.from_circuit(
        "input float x; input float w; qubit q; ry(w * x) q;", "x", [1.0]
    )
    rows = np.linspace(0, 1.5, 30)[:, None]
    fitted = qfs.VQR(own, "none", observable={"X": 1}, threshold=-2, bandwidth=None)
    fitted.fit(rows, 2 + 3 * np.sin(1.3 * rows[:, 0])).save(tmp_path / "model.qfs")
    assert fitted.weights_ == pytest.approx([1.3], abs=0.02)
    assert qfs.load(tmp_path / "model.qfs").predict([[0.0]]) == pytest.approx([2])


def test_a_config_states_all_three(tmp_path):
    (tmp_path / "config.yaml").write_text(
        "data: {dataset: iris}\n"
        "model: {type: vqc, feature_map: reuploading, ansatz: none, threshold: 0, n_qubits: 2,\n"
        "  bandwidth: 1, observable: {ZI: [1, 0, -1], XX: [0, 1, 0]}}\n"
    )
    done = CliRunner().invoke(app, ["run", str(tmp_path / "config.yaml"), "--out", str(tmp_path)])
    assert done.exit_code == 0, done.output
    loaded = qfs.load(tmp_path / "model.qfs")
    assert loaded.coefficients_.tolist() == [[1, 0, -1], [0, 1, 0]]
    assert not loaded.thresholds_.any()


def test_other_coefficients_do_not_resume_a_checkpoint(tmp_path):
    for terms in ({"ZZ": 1}, {"ZZ": -1}):
        assert not any(
            "resumed" in note
            for note in model(observable=terms, checkpoint=tmp_path).fit(X, y).notes_
        )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"observable": {"ZZZ": 1}}, "n_qubits=3"),
        ({"observable": {"ZZ": 1, "ZQ": 1}}, "'ZQ'"),
        ({"observable": {"ZZ": [1, 2]}}, "one number"),
        ({"observable": {"ZZ": 0}}, "Every coefficient"),
        ({"observable": {"ZZ": 1j}}, "number"),
        ({"observable": []}, "Pauli strings"),
        ({"loss": "misclassification"}, "share one basis"),
        ({"threshold": float("nan")}, "finite"),
    ],
)
def test_bad_settings_name_their_cause(settings, message):
    with pytest.raises(qfs.InputError, match=message):
        model(**settings).fit(X, y)


@pytest.mark.parametrize("string", ["ZZ", "ZZZ", "ZZZZZ"])
def test_the_default_map_gets_a_qubit_for_each_letter_and_its_columns_are_scaled(string):
    rows = np.random.default_rng(0).normal(500, 100, (30, 3))
    rows[:, 1:] += 3 * rows[:, :1]
    with warnings.catch_warnings(action="ignore", category=qfs.QfsWarning):
        fitted = qfs.VQC(observable=np.array([string]), max_iter=15).fit(rows, rows[:, 0] > 500)
    assert fitted.n_qubits_ == len(string) and fitted.bandwidth_ is not None


@pytest.mark.parametrize("terms", [[("ZZ", 1.0)], {"type": "paulis", "terms": "local"}])
def test_wrong_terms_are_shown_a_form_that_works(terms):
    with pytest.raises(qfs.InputError, match="Expected {'ZZI': 0.5"):
        model(observable=terms).fit(X, y)
