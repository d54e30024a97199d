import gzip
import io
import json
import os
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
    del manifest["checksum"]  # as 0.1.0 wrote it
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


@pytest.mark.filterwarnings("error::UserWarning")
def test_streams_serve_as_files():
    model, stream = qfs.QSVC(bandwidth=1.0).fit(FRAME, NAMES), io.BytesIO()
    model.save(stream)
    assert qfs.load(stream).predict(FRAME).tolist() == model.predict(FRAME).tolist()
    with pytest.raises(qfs.InputError, match="The stream holds a qfs model.*opens with qfs.load"):
        qfs.recommend.load(stream)
    for wrong in (io.StringIO(), stream.getvalue()):
        with pytest.raises(qfs.InputError, match="io.BytesIO"):
            qfs.load(wrong)

    reader, writer = os.pipe()
    with open(writer, "wb") as pipe:
        qfs.recommend.PopularityRecommender().fit([[1, 0, 0], [1, 0, 1]]).save(pipe)
    with open(reader, "rb") as pipe:
        assert qfs.recommend.load(pipe).recommend(0) == [2]


class Lab(qfs.Backend):
    capabilities = qfs.Capabilities(default_shots=40)

    def run(self, batch):
        return qfs.Executor().backend.run(batch)


@pytest.mark.parametrize(("backend", "shots"), [({"name": Lab(), "shots": 70}, 70), (Lab(), 40)])
def test_a_backend_object_leaves_its_shots_and_a_warning(backend, shots):
    rows, stream = FRAME[::15], io.BytesIO()
    qfs.QSVC(bandwidth=1.0, n_qubits=2, backend=backend).fit(rows, CODES[::15]).save(stream)
    with pytest.warns(UserWarning, match=f"a Lab object.*'native', with {shots} shots"):
        loaded = qfs.load(stream)
    loaded.predict(rows[:1])
    assert loaded.usage_.shots == shots * len(loaded.support_)
    assert qfs.load(stream, backend=backend).backend is backend

    qfs.recommend.QuantumRecommender(rank=1, backend=backend).fit([[1, 1], [1, 0]]).save(stream)
    with pytest.warns(UserWarning, match="a Lab object"):
        assert qfs.recommend.load(stream).backend["shots"] == shots


@pytest.mark.parametrize("cls", [qfs.QSVC, qfs.QSVR])
def test_a_file_that_forgot_its_backend_object_says_so(cls, saved):
    def forget(manifest):
        del manifest["content"]["backend_object"]
        manifest["content"]["settings"]["backend"]["shots"] = "auto"

    cls(bandwidth=0.3, n_qubits=2, backend=Lab(), random_state=0).fit(
        FRAME[::10], CODES[::10]
    ).save(saved)
    edit_manifest(saved, forget)
    with pytest.warns(UserWarning, match="fitted with shots or noise.*'native', exactly"):
        qfs.load(saved)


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


@pytest.mark.parametrize("random_state", [None, 5])
def test_an_executors_seed_comes_back_from_a_compressed_stream(tmp_path, random_state):
    rows = np.random.default_rng(0).uniform(0, 2, (12, 2))
    model = qfs.QSVC(bandwidth=1.0, backend=qfs.Executor({"shots": 50}, 3))
    model.set_params(random_state=random_state).fit(rows, rows[:, 0] > 1)
    with gzip.open(tmp_path / "model.gz", "wb") as stream:
        model.save(stream)
    with gzip.open(tmp_path / "model.gz") as stream:
        loaded = qfs.load(stream)
    np.testing.assert_array_equal(loaded.decision_function(rows), model.decision_function(rows))
