import io

import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris

import qfs
from qfs.core import registry

X, y = (part[::5] for part in load_iris(return_X_y=True))
NOISY = {"shots": 9, "noise": {"readout": [0, 0.1]}, "mitigation": ["zne"], "budget": {"usd": 1}}
MODELS = [
    *(cls() for cls in registry.available("estimator").values()),
    *(cls() for cls in qfs.recommend.METHODS.values()),
    qfs.QSVC("projected", backend=NOISY, train_kernel=qfs.KernelTraining(optimizer="adam")),
    qfs.QSVR({"feature_map": {"reps": 3}}, backend="reference"),
    qfs.QKernelRidge(qfs.FidelityKernel("reuploading")),
    qfs.VQC({"type": "iqp"}, {"depth": 1}, observable="parity", optimizer={}),
]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_setting_what_get_params_reports_changes_nothing(model):
    reported = model.get_params()
    for params in [reported, *({key: value} for key, value in reported.items())]:
        assert vars(clone(model).set_params(**params)) == vars(model), list(params)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("reps", [2, 3])
@pytest.mark.parametrize(
    ("default", "key", "width"),
    [
        (qfs.QSVC(bandwidth=1.0), "kernel__feature_map__reps", 6),
        (qfs.VQR(bandwidth=1.0, max_iter=1), "feature_map__reps", 4),
    ],
)
def test_a_changed_default_still_fills_its_qubits(default, key, width, reps):
    model, stream = clone(default).set_params(**{key: reps}), io.BytesIO()
    model.fit(X[:, :2], y).save(stream)
    for each in (model, clone(model), qfs.load(stream)):
        assert each.get_params()[key] == reps
        assert each.fit(X[:, :2], y).n_qubits_ == width


def test_a_mapping_without_a_type_adjusts_the_default():
    model = qfs.QSVC({"feature_map": {"reps": 3}}, bandwidth=1.0)
    model.set_params(kernel__test="swap").fit(X, y)
    assert model.kernel_ == qfs.FidelityKernel(qfs.ZZFeatureMap(3, "linear"), test="swap")
    assert model.n_qubits_ == 6


@pytest.mark.parametrize(
    "model",
    [
        qfs.QSVC(qfs.FidelityKernel(qfs.ZZFeatureMap(2, "linear"))),
        qfs.QSVC({"feature_map": {"type": "zz"}}),
        qfs.QSVC().set_params(kernel__feature_map="iqp"),
    ],
)
def test_a_stated_map_gets_a_qubit_for_each_column(model):
    assert model.set_params(bandwidth=1.0, kernel__feature_map__reps=3).fit(X, y).n_qubits_ == 4


def test_parts_that_the_fit_chooses_are_not_reported_but_can_be_set():
    model = qfs.VQC(observable="parity")
    assert not {"optimizer__first_step", "loss__alpha"} & model.get_params().keys()
    settings = model.set_params(optimizer__first_step=0.2, loss__alpha=0.03).checked_settings()
    assert (settings.optimizer, settings.loss) == (qfs.SPSA(), qfs.CrossEntropy())
