"""Models on a kernel with a tolerance, on real counts and on simulators."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.model_selection import LeaveOneOut, cross_validate
from sklearn.svm import SVC
from typer.testing import CliRunner

import qfs
from qfs.backends import Capabilities
from qfs.circuits import Result
from qfs.cli.app import app
from tests.execution.devices import Queue, on

RNG = np.random.default_rng(0)
y = np.arange(24) % 2
X = RNG.normal(0, 0.3, (24, 6)) + y[:, None]
NOISY = {"noise": {"readout": [0.1, 0.1]}}


def model_of(bit_flips="auto", kind=qfs.QSVC, **settings):
    kernel = qfs.FidelityKernel(qfs.AngleFeatureMap(), bit_flips=bit_flips)
    return kind(kernel, **{"bandwidth": None, "backend": NOISY} | settings)


class Replay(qfs.Backend):
    """Gives the shots of Agliardi et al. The angles of row i are all i, and a shot's ones lead."""

    capabilities = Capabilities(noisy=True, seeded=False, default_shots=500)

    def __init__(self, counts):
        super().__init__()
        self.counts = counts

    def run(self, batch):
        pairs = np.sort(np.abs(batch.values[:, [0, -1]]).round().astype(int), axis=1)
        ones = [np.repeat(np.arange(101), self.counts[i, j]) for i, j in pairs]
        return Result(np.tri(101, 100, -1, dtype=np.uint8)[np.array(ones)])


def test_auto_rescues_the_real_counts_of_a_hundred_qubits(shared_data):
    table = pd.read_csv(shared_data / "agliardi" / "hw100_train_hamming_histograms.csv")
    counts = np.zeros((30, 30, 101), dtype=int)
    counts[table.i, table.j] = table.filter(regex=r"^w\d+$")
    rows, labels = np.arange(30.0)[:, None].repeat(100, axis=1), table.groupby("i").label_i.first()
    model = model_of(backend=Replay(counts), n_qubits=100)
    folds = cross_validate(model, rows, labels, cv=LeaveOneOut(), return_estimator=True)
    assert folds["test_score"].mean() >= 0.9
    assert {each.kernel_.bit_flips for each in folds["estimator"]} == {15}
    assert {len(each.histograms_.of_diagonal.values) for each in folds["estimator"]} == {29}
    histograms = model.fit(rows, labels).histograms_
    all_zeros = histograms.shares[..., 0]
    plain = cross_validate(SVC(kernel="precomputed"), all_zeros, labels, cv=LeaveOneOut())
    assert plain["test_score"].mean() == pytest.approx(0.367, abs=1e-3)
    published = [0.0001, 0.459, 0.855, 0.967, 0.999]
    np.testing.assert_allclose(histograms.mean_diagonal[[0, 8, 12, 15, 20]], published, atol=6e-4)


@pytest.mark.parametrize("kind", [qfs.QSVC, qfs.QSVR, qfs.QKernelRidge])
@pytest.mark.parametrize("n_landmarks", [None, 8])
def test_auto_is_frozen_at_the_fit_and_saved_with_its_histograms(kind, n_landmarks):
    backend = NOISY | {"shots": 1000, "seed": 0}
    model = model_of(kind=kind, n_landmarks=n_landmarks, backend=backend).fit(X, y)
    assert model.kernel_.bit_flips == model.summary().bit_flips == 2  # 0.98 in Binomial(6, 0.1)
    assert model.kernel.bit_flips == "auto"
    assert model.score(X + 0.01, y) > 0.8
    model.save(file := io.BytesIO())
    loaded = qfs.load(file)
    assert loaded.summary().bit_flips == 2
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    np.testing.assert_array_equal(loaded.gram_rows_, model.gram_rows_)
    matrix = loaded.histograms_.matrix(2)
    np.testing.assert_array_equal(matrix.values, model.gram_.values)
    np.testing.assert_allclose(matrix.variances, model.gram_.variances, rtol=1e-6)


def test_a_training_row_is_predicted_from_its_own_row_of_the_matrix():
    model = model_of(psd_repair=None, C=1.0).fit(X, y)
    peer = SVC(kernel="precomputed").fit(K := model.gram_.values, y)
    assert K.diagonal().max() < 0.99
    np.testing.assert_allclose(model.decision_function(X), peer.decision_function(K), atol=1e-9)


def test_exact_matrices_are_repaired_too():
    model = model_of(2, backend=None).fit(3 * X, y)
    assert model.negative_eigenvalues_.min() < -0.01
    plain = model_of(backend=None).fit(X, y)
    assert (plain.kernel_.bit_flips, plain.histograms_, plain.summary().bit_flips) == (
        0,
        None,
        None,
    )


def test_a_seeded_simulator_measures_once_for_all_tolerances(batches):
    model = model_of(backend=NOISY | {"shots": 100}, random_state=0).fit(X, y)
    batches.clear()
    other = clone(model).set_params(kernel__bit_flips=3).fit(X, y)
    assert not batches
    np.testing.assert_array_equal(other.gram_.values, model.histograms_.matrix(3).values)
    assert (other.gram_.values != model.gram_.values).any()


@pytest.mark.parametrize("n_landmarks", [None, 8])
def test_a_paid_fit_costs_its_plan_and_another_tolerance_nothing(n_landmarks):
    device = Queue()
    model = model_of(backend=on(device), bandwidth="auto", n_landmarks=n_landmarks, random_state=0)
    plan = qfs.plan(model, X, y, X_test=X[:3])
    n_basis = n_landmarks or len(X)
    circuits = n_basis * (n_basis + 1) // 2 + (len(X) - n_basis) * n_basis
    assert (plan.phases["fit"].circuits, plan.phases["predict"].circuits) == (circuits, 3 * n_basis)
    assert model.fit(X, y).usage_.circuits == circuits
    n_jobs = len(device.jobs)
    for bit_flips in (2, 0):
        other = clone(model).set_params(kernel__bit_flips=bit_flips).fit(X, y)
        assert (other.bandwidth_, len(device.jobs)) == (model.bandwidth_, n_jobs)
        np.testing.assert_allclose(other.gram_.values, model.histograms_.matrix(bit_flips).values)
        assert any("An earlier fit" in note for note in other.notes_) == (bit_flips == 0)


def test_an_approved_prediction_takes_the_tolerance_that_was_chosen_since():
    executor = qfs.Executor(NOISY | {"budget": {"shots": 10**4}})
    model = model_of(kind=qfs.QKernelRidge, backend=executor)
    workload = model.workload(X, y, X[:3])
    with executor.approved(workload.phases()):
        workload.run()
        predicted = workload.model.predict(X[:3])
    np.testing.assert_allclose(predicted, model_of(kind=qfs.QKernelRidge).fit(X, y).predict(X[:3]))


def test_certified_labels_use_the_tolerance():
    model = model_of(backend=NOISY | {"seed": 0}).fit(X, y)
    found = model.predict_certified(X[:4], shots=10**6)
    assert np.abs(found.margins[:, 0] - model.decision_function(X[:4])).max() < found.errors[0]


def test_what_rests_on_overlaps_is_refused():
    model = model_of().fit(X, y)
    for action in (model.observable, model.to_explicit, lambda: qfs.bounds(model)):
        with pytest.raises(qfs.UnsupportedError, match="bit_flips=0"):
            action()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_kernel_is_trained_on_the_entries_that_it_will_give():
    def first_loss(bit_flips):
        kernel = qfs.FidelityKernel(qfs.ReuploadingFeatureMap(layers=1), bit_flips=bit_flips)
        training = {"max_iter": 2, "batch_size": 24}
        model = qfs.QSVC(kernel, bandwidth=None, train_kernel=training, random_state=0)
        return model.fit(X[:, :3], y).loss_curve_[0], 1 - qfs.alignment(kernel(X[:, :3]), y)

    (plain, _), (loss, expected) = first_loss(0), first_loss(1)
    assert abs(loss - expected) < abs(plain - expected) / 3


@pytest.mark.parametrize("bit_flips", [1, "auto"])
def test_the_kernel_error_is_against_the_same_setting_without_noise(bit_flips):
    table = qfs.compare(model_of(bit_flips), X, y, [NOISY], X_test=X[:6], y_test=y[:6]).to_frame()
    kernel = model_of(bit_flips).kernel
    errors = (kernel(X, backend=NOISY) - kernel(X))[np.triu_indices(len(X), 1)]
    assert table.kernel_rmse.iloc[-1] == pytest.approx(np.sqrt(np.mean(errors**2)))


def test_a_command_sets_the_tolerance_and_reports_it(tmp_path):
    pd.DataFrame(X).assign(label=y).to_csv(tmp_path / "rows.csv", index=False)
    settings = ["model.kernel.bit_flips=auto", "backend.noise.readout=[0.1, 0.1]"]
    arguments = [
        "run",
        str(tmp_path / "rows.csv"),
        "--target",
        "label",
        "--out",
        str(tmp_path / "o"),
    ]
    result = CliRunner().invoke(app, [*arguments, "--json", *(f"--set={s}" for s in settings)])
    chosen = json.loads(result.stdout)["bit_flips"]
    assert chosen == qfs.load(tmp_path / "o" / "model.qfs").kernel_.bit_flips > 0
    assert f"bit_flips {chosen}" in (tmp_path / "o" / "report.html").read_text(encoding="utf-8")


def test_the_search_finds_the_wider_bandwidth_that_a_tolerance_needs():
    rows, digits = load_digits(n_class=4, return_X_y=True)
    backend = {"noise": {"readout": [0.1, 0.1]}, "shots": 1000}
    settings = {"n_qubits": 40, "random_state": 0, "backend": backend}
    model = model_of(bandwidth="auto", **settings).fit(rows[:32], digits[:32])
    plain = model_of(0, bandwidth="auto", **settings).workload(rows[:32], digits[:32]).model
    narrow = model_of(bandwidth=plain.bandwidth_, C=plain.C_, **settings).fit(
        rows[:32], digits[:32]
    )
    assert model.score(rows[32:62], digits[32:62]) > 0.9
    assert narrow.score(rows[32:62], digits[32:62]) < 0.7


def test_the_search_expects_the_errors_of_the_chosen_qubits():
    def bandwidth(readouts, **backend):
        qubits = {q: {"readout": error} for q, error in enumerate(readouts)}
        device = qfs.Device(name="two halves", qubits=qubits, couplers="all", gates=["u", "cz"])
        model = model_of(bandwidth="auto", random_state=0, backend={"noise": device, **backend})
        return model.workload(X, y).model.bandwidth_

    both = [0.001] * 6 + [0.12] * 6
    assert bandwidth(both, qubits=range(6, 12)) == bandwidth([0.12] * 6) != bandwidth(both)
