import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.svm import SVC

import qfs
from qfs.estimators.kernel.training import misalignment

EDGES = [(0, 2), (3, 4), (2, 5), (1, 4), (2, 3), (4, 6)]
X = np.random.default_rng(0).normal(size=(12, 2))
y = np.arange(12) % 3
KERNEL = qfs.FidelityKernel(qfs.ReuploadingFeatureMap(layers=2))


@pytest.mark.parametrize(
    "training, backend",
    [
        ("alignment", None),
        ("svm_dual", None),
        ({"batch_size": 10}, None),
        ({"objective": "svm_dual", "max_iter": 30}, {"shots": 1024, "seed": 0}),
    ],
)
def test_the_covariant_kernel_trains_from_chance_to_perfect(shared_data, training, backend):
    table = np.loadtxt(shared_data / "tables" / "dataset_graph7.csv", delimiter=",")
    train, test = [(part[:, :-1], part[:, -1]) for part in (table[:20], table[20:40])]
    kernel = qfs.FidelityKernel(qfs.CovariantFeatureMap(EDGES, theta=0.1))
    assert qfs.QSVC(kernel).fit(*train).score(*test) == 0.55
    model = qfs.QSVC(kernel, train_kernel=training, backend=backend).fit(*train)
    assert model.score(*test) == 1.0
    assert model.loss_curve_[-1] < model.loss_curve_[0]
    assert kernel.feature_map.weights is None


@pytest.mark.parametrize("objective", ["alignment", "svm_dual"])
@pytest.mark.parametrize("backend", ["native", "reference"])
def test_gradients_match_finite_differences(objective, backend):
    model = qfs.QSVC(KERNEL, C=0.1, bandwidth=None, train_kernel=objective, backend=backend)
    trainer = model.workload(X[:6], y[:6]).trainer
    point = trainer.start[0]
    expected = approx_fprime(point, lambda p: trainer.losses(p[None], 0)[0][0], 1e-7)
    np.testing.assert_allclose(trainer.gradient(point, 0)[1], expected, atol=2e-5)


def test_the_losses_are_the_alignment_and_the_dual_value():
    K, two = KERNEL(X), y % 2

    def first_loss(objective):
        training = {"objective": objective, "max_iter": 1}
        return qfs.QSVC(KERNEL, bandwidth=None, train_kernel=training).fit(X, two).loss_curve_[0]

    assert first_loss("alignment") == pytest.approx(1 - qfs.alignment(K, two))
    machine = SVC(kernel="precomputed").fit(K, two)
    alpha, part = machine.dual_coef_[0], K[np.ix_(machine.support_, machine.support_)]
    assert first_loss("svm_dual") == pytest.approx(np.abs(alpha).sum() - alpha @ part @ alpha / 2)
    counts = 1 + np.arange(12) % 4
    copies = np.arange(12).repeat(counts)
    weighted = misalignment(K, 1.0 * (y[:, None] == y), counts)[0]
    assert weighted == pytest.approx(1 - qfs.alignment(K[np.ix_(copies, copies)], y[copies]))


def test_a_regressor_learns_the_frequency_and_keeps_it_when_saved(tmp_path):
    text = "input float x; input float w; qubit q; ry(w * x) q;"
    kernel = qfs.FidelityKernel(qfs.FeatureMap.from_circuit(text, features="x", weights=[1.5]))
    x = np.linspace(-np.pi, np.pi, 40, endpoint=False)[:, None]
    model = qfs.QKernelRidge(kernel, alpha=1e-3, train_kernel="alignment")
    model.fit(x, np.cos(2 * x[:, 0])).save(tmp_path / "m.qfs")
    loaded = qfs.load(tmp_path / "m.qfs")
    assert loaded.kernel_.feature_map.weights[0] == pytest.approx(2, abs=0.2)
    np.testing.assert_array_equal(loaded.predict(x), model.predict(x))


@pytest.mark.parametrize("kernel", [KERNEL, qfs.ProjectedKernel(KERNEL.feature_map)])
def test_the_plan_counts_training_on_subsamples(kernel):
    training = {"batch_size": 4, "max_iter": 3}
    model = qfs.QSVC(kernel, bandwidth=None, train_kernel=training, backend={"shots": 10})
    assert qfs.plan(model, X, y).circuits == model.fit(X, y).usage_.circuits
    if kernel is KERNEL:
        assert model.usage_.circuits == 6 * 2 * (5 + 3) + 66


@pytest.mark.parametrize(
    "model, message",
    [
        (qfs.QSVC(bandwidth=1.0, train_kernel="alignment"), "needs a feature map with weights"),
        (qfs.QSVR(KERNEL, bandwidth=None, train_kernel="svm_dual"), "is for classifiers"),
        (
            qfs.QSVC(qfs.ProjectedKernel(KERNEL.feature_map), train_kernel={"optimizer": "adam"}),
            "optimizer 'spsa'",
        ),
    ],
)
def test_what_cannot_be_trained_is_refused(model, message):
    with pytest.raises(qfs.InputError, match=message):
        model.fit(X, y)
