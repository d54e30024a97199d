import zipfile

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_iris, load_wine, make_blobs, make_moons
from sklearn.model_selection import StratifiedKFold, cross_val_score

import qfs
from qfs.core.archive import read_archive, write_archive
from qfs.datasets import make_havlicek

X, y = make_moons(40, noise=0.2, random_state=0)


def small(**settings):
    return qfs.VQC(**{"bandwidth": 1.0, "n_qubits": 2, "max_iter": 12} | settings)


@pytest.mark.parametrize(
    "observable, depth, least", [(None, 1, 0.95), (None, 2, 0.98), ("parity", 1, 0.95)]
)
def test_gap_data_is_learnt_in_250_steps_of_spsa(observable, depth, least):
    model = qfs.VQC(
        "zz", qfs.LayeredAnsatz(depth), observable=observable, optimizer="spsa", bandwidth=None
    )
    scores = []
    for seed in range(10):
        rows, labels = make_havlicek(80, random_state=seed)
        model.set_params(random_state=seed).fit(rows[:40], labels[:40])
        scores.append(model.score(rows[40:], labels[40:]))
    assert model.n_iter_ == 250
    assert np.mean(scores) >= least


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
def test_the_default_works_on_raw_data(load):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    assert cross_val_score(qfs.VQC(), *load(return_X_y=True), cv=folds).mean() >= 0.93


def test_the_default_leaves_gap_data_unscaled():
    rows, labels = make_havlicek(80, random_state=0)
    model = qfs.VQC().fit(rows[:40], labels[:40])
    assert (model.bandwidth_, model.n_qubits_) == (None, 2)
    assert model.score(rows[40:], labels[40:]) >= 0.95


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"observable": "parity", "optimizer": "spsa"},
        {"observable": "scaled", "loss": qfs.Hinge(100), "ansatz": qfs.LayeredAnsatz(3)},
        {"ansatz": "mera", "optimizer": "adam"},
        {"observable": qfs.LowRank(8), "batch_size": 16},
        {"ansatz": "tree", "loss": "squared_error"},
    ],
)
def test_four_clusters_with_string_labels(settings):
    corners = [[0, 0], [0, 5], [5, 0], [5, 5]]
    rows, codes = make_blobs(60, centers=corners, cluster_std=0.4, random_state=0)
    labels = np.array(["west", "north", "south", "east"])[codes]
    model = qfs.VQC(bandwidth=1.0, **settings).fit(rows, labels)
    assert np.isfinite(model.loss_curve_).all()
    assert model.loss_curve_[-1] < model.loss_curve_[0]
    assert model.score(rows, labels) > 0.9
    chances = model.predict_proba(rows)
    assert model.classes_.tolist() == ["east", "north", "south", "west"]
    np.testing.assert_array_equal(model.classes_[chances.argmax(axis=1)], model.predict(rows))
    np.testing.assert_allclose(chances.sum(axis=1), 1)


@pytest.mark.parametrize("observable", ["local", "parity"])
def test_regression_works_in_the_targets_own_unit(observable):
    target = 1e6 + 1e4 * np.sin(X[:, 0] + X[:, 1])
    assert qfs.VQR(observable=observable, bandwidth=0.5).fit(X, target).score(X, target) > 0.9


@pytest.mark.parametrize("loss", ["misclassification", "hinge"])
@pytest.mark.parametrize("observable", ["local", "scaled", "low_rank"])
def test_no_loss_starts_where_every_row_gets_one_label(loss, observable):
    clusters = make_blobs(45, centers=[[0, 0], [0, 5], [5, 0]], cluster_std=0.5, random_state=0)
    for rows, labels in make_moons(40, noise=0.15, random_state=0), clusters:
        model = small(loss=loss, observable=observable, max_iter=60).fit(rows, labels)
        assert model.score(rows, labels) > 0.65 and model.norms_.max() > 1


def test_a_tie_goes_to_the_later_class():
    model = small().fit(X, y)
    model.parameters_[len(model.weights_) :] = 0
    assert model.predict(X).tolist() == [1] * 40


def test_minibatches_cover_the_rows_and_bound_the_work(batches):
    small(batch_size=10, optimizer="adam", max_iter=4, backend="reference").fit(X, y)
    *steps, _ = batches
    assert [len(batch) for batch in steps] == [10 * (1 + 2 * 12)] * 4
    assert len({value for batch in steps for value in batch.values[:, 0]}) == 40


def test_parameter_shift_trains_as_the_adjoint_method_does():
    own, shifted = (small(optimizer="adam", backend=b).fit(X, y) for b in ("native", "reference"))
    np.testing.assert_allclose(own.loss_curve_, shifted.loss_curve_, atol=1e-6)


@pytest.mark.parametrize(
    "settings, name",
    [({}, "SciPy"), ({"batch_size": 8}, "Adam"), ({"backend": {"shots": 10}}, "SPSA")],
)
def test_the_default_optimizer_suits_the_backend(settings, name):
    assert type(small(**settings).workload(X, y).training.optimizer).__name__ == name


def test_a_callback_sees_every_step_and_can_end_training():
    steps = []
    model = small(callback=lambda step: steps.append(step) or step.number == 5).fit(X, y)
    assert [step.number for step in steps] == [1, 2, 3, 4, 5]
    assert [step.loss for step in steps] == model.loss_curve_.tolist()
    np.testing.assert_array_equal(steps[-1].weights, model.weights_)


def test_early_stopping_returns_to_the_best_step():
    steps, noise = [], np.random.default_rng(0).integers(2, size=40)
    model = small(early_stopping=True, validation_fraction=0.3, n_iter_no_change=5, tol=0)
    model.set_params(optimizer="adam", max_iter=200, callback=steps.append).fit(X, noise)
    best = int(np.argmin(model.validation_curve_))
    assert model.n_iter_ == best + 1 + 5 < 200
    np.testing.assert_array_equal(model.weights_, steps[best].weights)
    assert qfs.bounds(model).n_rows == 28


def test_a_warm_start_goes_on_from_a_saved_model(tmp_path):
    model = small(warm_start=True, optimizer="adam").fit(X, y).save(tmp_path / "m.qfs")
    first, preparation = model.loss_, model.preparation_
    loaded = qfs.load(tmp_path / "m.qfs").fit(X, y)
    model.fit(X, y)
    assert model.n_iter_ == 24
    assert model.loss_curve_[12] == pytest.approx(first) and model.loss_ < first
    np.testing.assert_array_equal(loaded.weights_, model.weights_)
    np.testing.assert_array_equal(model.fit(X + 9, y).preparation_(X), preparation(X))
    assert np.ptp(model.preparation_(X + 9), axis=0).all()  # the new rows are not held at an edge


@pytest.mark.parametrize(
    "change, labels, message",
    [({"ansatz__depth": 3}, y, "has changed"), ({}, y + 1, "classes of the earlier fit")],
)
def test_a_warm_start_that_cannot_continue_keeps_the_model(change, labels, message):
    model = small(warm_start=True).fit(X, y)
    before = model.decision_function(X)
    with pytest.raises(qfs.InputError, match=message):
        model.set_params(**change).fit(X, labels)
    np.testing.assert_array_equal(model.decision_function(X), before)


def interrupt(step):
    if step.number == 7:
        raise KeyboardInterrupt


@pytest.mark.parametrize(
    "settings",
    [
        {"optimizer": "adam", "batch_size": 8, "early_stopping": True},
        {"backend": {"shots": 50, "seed": 1}},
    ],
)
def test_an_interrupted_run_resumes_to_the_same_model(tmp_path, settings):
    whole = small(**settings).fit(X, y)
    with pytest.raises(KeyboardInterrupt):
        small(**settings, checkpoint=tmp_path, callback=interrupt).fit(X, y)
    steps = []
    resumed = small(**settings, checkpoint=tmp_path, callback=steps.append).fit(X, y)
    assert [step.number for step in steps] == [8, 9, 10, 11, 12]
    assert "step 7" in resumed.notes_[0]
    np.testing.assert_array_equal(resumed.parameters_, whole.parameters_)
    np.testing.assert_array_equal(resumed.loss_curve_, whole.loss_curve_)
    assert resumed.usage_.circuits < whole.usage_.circuits


def test_other_data_or_settings_never_resume_from_a_checkpoint(tmp_path):
    model = small(checkpoint=tmp_path, max_iter=2).fit(X, y)
    assert not clone(model).fit(X, 1 - y).notes_
    assert not clone(model).set_params(loss="hinge").fit(X, y).notes_
    assert len(list(tmp_path.iterdir())) == 3
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(qfs.InputError, match="damaged.*delete it"):
        model.fit(X, y)


@pytest.mark.parametrize("cls", [qfs.VQC, qfs.VQR])
def test_a_saved_model_predicts_alike_and_holds_no_callback_or_path(tmp_path, cls):
    model = cls(
        qfs.ReuploadingFeatureMap(),
        "mera",
        observable="scaled",
        max_iter=3,
        callback=lambda step: None,
        checkpoint=tmp_path / "private",
    )
    model.fit(X, y).save(tmp_path / "m.qfs")
    assert b"private" not in zipfile.ZipFile(tmp_path / "m.qfs").read("manifest.json")
    loaded = qfs.load(tmp_path / "m.qfs", backend="reference")
    np.testing.assert_allclose(loaded._outputs(X), model._outputs(X), atol=1e-10)
    assert loaded.feature_map_ == model.feature_map_


def test_a_file_cannot_choose_where_a_refit_writes(tmp_path):
    path = tmp_path / "m.qfs"
    small(max_iter=1).fit(X, y).save(path)
    content = read_archive(path, "model")
    content["settings"]["checkpoint"] = str(tmp_path / "theirs")
    write_archive(path, "model", content)
    qfs.load(path).fit(X, y)
    assert list(tmp_path.iterdir()) == [path]


def test_compare_counts_all_steps_of_a_checkpointed_model_and_keeps_the_path_private(tmp_path):
    plain, kept = (
        qfs.compare(small(checkpoint=folder), X, y, ["native"])
        for folder in (None, tmp_path / "private")
    )
    assert kept.to_frame()["circuits"].tolist() == plain.to_frame()["circuits"].tolist()
    assert kept.config == plain.config
    assert len(list((tmp_path / "private").iterdir())) == 1


@pytest.mark.parametrize(
    "model, message",
    [
        (small(optimizer="scipy", batch_size=5), "same rows at every step"),
        (small(ansatz="trea"), "Did you mean 'tree'"),
        (small(callback="os.system"), "callable"),
        (qfs.VQR(loss="hinge"), "is for classes"),
        (qfs.VQC(n_qubits=40), "40 qubits are too many"),
    ],
)
def test_settings_that_cannot_work_are_refused(model, message):
    with pytest.raises(qfs.InputError, match=message):
        model.fit(X, y)
