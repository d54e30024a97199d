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
    settings = model.set_params(optimizer__first_step=0.2).checked_settings()
    assert settings.optimizer == qfs.SPSA()


def test_settings_of_the_loss_adjust_the_default_for_the_observable():
    parity = qfs.VQC(observable="parity")
    for model in (
        clone(parity).set_params(loss__sharpness=10),
        qfs.VQC().set_params(loss__sharpness=10, observable="parity"),
        qfs.VQC(observable="parity", loss={"sharpness": 10}),
    ):
        assert model.checked_settings().loss == qfs.Misclassification(sharpness=10)
    with pytest.raises(qfs.InputError, match="Misclassification has no setting 'alpha'"):
        parity.set_params(loss__alpha=0.1)


@pytest.mark.parametrize(
    ("feature_map", "width"),
    [
        ({"type": "zz", "reps": 3, "entanglement": "linear"}, 4),
        ({"type": "zz", "reps": 2, "entanglement": "linear"}, 4),
        (qfs.ZZFeatureMap(3, "linear"), 4),
        ("zz", 4),
        ({"reps": 3}, 6),
    ],
)
def test_setting_the_map_gives_what_the_constructor_gives(feature_map, width):
    built = qfs.QSVC({"feature_map": feature_map}, bandwidth=1.0).fit(X, y)
    changed = qfs.QSVC(bandwidth=1.0).set_params(kernel__feature_map=feature_map).fit(X, y)
    assert (changed.kernel_, changed.n_qubits_, built.n_qubits_) == (built.kernel_, width, width)


@pytest.mark.parametrize(
    ("params", "feature_map"),
    [
        ({}, qfs.PackedFeatureMap(6)),
        ({"kernel__test": "hadamard"}, qfs.PackedFeatureMap(6)),
        ({"kernel__feature_map__qubits": 3}, qfs.PackedFeatureMap(3)),
        ({"n_qubits": 3}, qfs.PackedFeatureMap(3)),
        ({"kernel__feature_map__reps": 2}, qfs.ZZFeatureMap(2, "linear")),
        ({"kernel__feature_map__entanglement": "full"}, qfs.ZZFeatureMap(2, "full")),
        ({"kernel": {"feature_map": {"reps": 1}}}, qfs.ZZFeatureMap(1, "linear")),
        ({"bandwidth": None}, qfs.ZZFeatureMap(2, "linear")),
        ({"bandwidth": "clip"}, qfs.ZZFeatureMap(2, "linear")),
    ],
)
def test_zz_settings_and_unchanged_columns_select_the_linear_zz_map(params, feature_map):
    model, stream = qfs.QSVC(bandwidth=1.0).set_params(**params), io.BytesIO()
    model.fit(X, y).save(stream)
    for each in (model, clone(model).fit(X, y), qfs.load(stream).fit(X, y)):
        assert each.kernel_.feature_map == feature_map
