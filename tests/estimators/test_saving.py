import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError

import qfs
from qfs.circuits import Circuit, features, gate
from qfs.core.archive import read_archive, write_archive

FRAME, CODES = load_iris(return_X_y=True, as_frame=True)
NAMES = np.array(["Setosa", "versicolor", "Virgínica"])[CODES]


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "model.qfs"
    qfs.QSVC(bandwidth=1.0).fit(FRAME, CODES).save(path)
    return path


def edit_manifest(path, edit):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["manifest.json"])
    edit(manifest)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in (members | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, data)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (qfs.QSVC(class_weight={1: 2.0}, random_state=np.random.RandomState(0)), CODES),
        (qfs.QSVC("projected", backend={"shots": 50, "seed": 1}), pd.Series(NAMES)),
        (qfs.QSVC(qfs.FidelityKernel("reuploading"), n_landmarks=9), CODES > 0),
        (qfs.QSVC(bandwidth=None), pd.Categorical(NAMES)),
        (qfs.QSVR(), CODES),
        (qfs.QKernelRidge(), CODES),
    ],
)
def test_a_loaded_model_predicts_the_same(model, y, tmp_path):
    model.fit(FRAME, y).save(tmp_path / "m.qfs", extra={"$array": {3: "x"}})
    loaded = qfs.load(tmp_path / "m.qfs")
    np.testing.assert_array_equal(loaded.predict(FRAME), model.predict(FRAME), strict=True)
    if hasattr(model, "predict_proba"):
        np.testing.assert_array_equal(loaded.predict_proba(FRAME), model.predict_proba(FRAME))
    assert loaded.bandwidth_scores_ == model.bandwidth_scores_
    assert loaded.extra_ == {"$array": {3: "x"}}
    assert getattr(loaded, "class_weight", None) == getattr(model, "class_weight", None)
    with pytest.raises(ValueError, match="feature names"):
        loaded.predict(FRAME.iloc[:, ::-1])


def test_date_labels_are_kept(tmp_path):
    days = np.array(["2020-01-01", "2021-01-01", "2022-01-01"], dtype="datetime64[D]")[CODES]
    qfs.QSVC(bandwidth=1.0).fit(FRAME, days).save(tmp_path / "m.qfs")
    assert qfs.load(tmp_path / "m.qfs").predict(FRAME[:1]) == days[0]


def test_a_file_cut_short_or_changed_anywhere_is_refused_or_unharmed(saved):
    whole, expected = saved.read_bytes(), qfs.load(saved).decision_function(FRAME)
    for position in range(0, len(whole), len(whole) // 60):
        saved.write_bytes(whole[:position])
        with pytest.raises(qfs.InputError, match="cut short, damaged"):
            qfs.load(saved)
        saved.write_bytes(whole[:position] + bytes([whole[position] ^ 4]) + whole[position + 1 :])
        try:
            loaded = qfs.load(saved)
        except qfs.InputError:
            continue
        np.testing.assert_array_equal(loaded.decision_function(FRAME), expected)


def test_a_newer_format_says_to_upgrade(saved):
    edit_manifest(saved, lambda manifest: manifest.update(format_version=99))
    with pytest.raises(qfs.InputError, match="version 99.*Upgrade"):
        qfs.load(saved)


def test_a_pickled_array_is_not_opened(tmp_path):
    path = tmp_path / "pickle.qfs"
    write_archive(path, "model", {"$": 0})
    edit_manifest(path, lambda manifest: manifest.update(content={"$array": 0}))
    with zipfile.ZipFile(path, "a") as archive, archive.open("arrays/0.npy", "w") as member:
        np.save(member, np.array([{}], dtype=object), allow_pickle=True)
    with pytest.raises(qfs.InputError, match="allow_pickle"):
        read_archive(path, "model")


@pytest.mark.parametrize("block", [{"name": "qiskit:ibm_torino"}, {"noise": "qiskit:ibm_torino"}])
def test_a_file_selects_no_remote_device(saved, block):
    edit_manifest(saved, lambda manifest: manifest["content"]["settings"]["backend"].update(block))
    with pytest.warns(UserWarning, match="ibm_torino.*predicts on 'native'"):
        assert qfs.load(saved).backend is None


def test_a_file_neither_holds_nor_grants_a_budget_or_scheduler(saved):
    secret = {"budget": {"usd": 5}, "scheduler": "tcp://127.0.0.1:9"}
    qfs.load(saved, backend=secret).save(saved)
    assert b"budget" not in saved.read_bytes() and b"tcp:" not in saved.read_bytes()
    edit_manifest(saved, lambda manifest: manifest["content"]["settings"]["backend"].update(secret))
    assert not qfs.load(saved).backend.keys() & secret.keys()


class Doubled(qfs.FeatureMap):
    def circuit(self, n_features):
        return Circuit(n_features, [gate("ry", x.index, 2 * x) for x in features(n_features)])


def test_a_users_map_is_saved_once_registered_and_a_failure_keeps_the_old_file(saved, plugin):
    before = saved.read_bytes()
    with pytest.raises(NotFittedError):
        qfs.QSVC().save(saved)
    model = qfs.QSVC(qfs.FidelityKernel(Doubled()), bandwidth=1.0).fit(FRAME, CODES)
    with pytest.raises(qfs.InputError, match="Doubled is not registered.*qfs_feature_maps"):
        model.save(saved)
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]
    plugin(qfs_feature_maps=lambda: {"doubled": Doubled})
    model.save(saved)
    assert qfs.load(saved).kernel_.feature_map == Doubled()
