"""No edit to a manifest may give a raw exception, or other predictions."""

import copy
import io
import json
import random
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

import qfs
from qfs.recommend import METHODS, TreeStore

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

STORED = Path(__file__).parents[1] / "stored"
X, y = (part[::10] for part in load_iris(return_X_y=True))
FRAME, NAMES = pd.DataFrame(X[:, 1:], columns=list("abc")), pd.Series(list("xyz"))[y]
RATINGS = TreeStore.from_ratings(list("aabbccd"), [1, 2, 2, 3, 1, 4, 2], [5, 3, 4, 1, 2, 2, 5])
NOISY = {
    "shots": 50,
    "noise": {"readout": [0, 0.1]},
    "mitigation": {"type": "readout", "shots": 100},
}
SMALL = {"bandwidth": 1.0, "n_qubits": 2, "random_state": 0}
ZZ = qfs.FidelityKernel("zz")  # files without a checksum hold no later map
FITS = {
    "qsvc": lambda: qfs.QSVC(ZZ, backend=NOISY, **SMALL).fit(FRAME, NAMES),
    "explicit": lambda: qfs.ExplicitQSVC(ZZ, **SMALL).fit(FRAME, y),
    "qsvr": lambda: qfs.QSVR("projected", bandwidth=None).fit(FRAME, y),
    "ridge": lambda: qfs.QKernelRidge(qfs.FidelityKernel("iqp"), **SMALL).fit(FRAME, y),
    "vqc": lambda: qfs.VQC(max_iter=2, **SMALL).fit(FRAME, NAMES),
    "vqr": lambda: qfs.VQR(observable="parity", max_iter=2, **SMALL).fit(FRAME, y),
    **{name: lambda cls=cls: cls(random_state=0).fit(RATINGS) for name, cls in METHODS.items()},
}
DELETE = object()
WRONG_TYPES = ["?", True, 1.5, [["?"]], {"?": 1}]
EDITS_FOR_EACH = 60


def members_of(name):
    stream = io.BytesIO()
    if name in FITS:
        FITS[name]().save(stream)
    with zipfile.ZipFile(stream if name in FITS else STORED / name) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    return json.loads(members.pop("manifest.json")), members


def outputs(manifest, members, is_model):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, data in (members | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, data)
    if not is_model:
        model = qfs.recommend.load(stream)
        return [model.recommend(model.store_.users[0]), model.sample(model.store_.users[1], 9)]
    model = qfs.load(stream)
    rows = FRAME.iloc[::7, : model.n_features_in_]
    return [getattr(model, m)(rows) for m in ("predict", "predict_proba") if hasattr(model, m)]


def places(node, path=()):
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield (*path, key), node[key]
            yield from places(node[key], (*path, key))


def edited(manifest, path, value):
    node = manifest = copy.deepcopy(manifest)
    for key in path[:-1]:
        node = node[key]
    if value is DELETE:
        del node[path[-1]]
    else:
        node[path[-1]] = value
    return manifest


def harmful(manifest, members, edits):
    """The edits that are neither refused nor without effect."""
    is_model = manifest["format"] == "qfs model"
    expected, found = outputs(manifest, members, is_model), []
    for path, value in edits:
        try:
            np.testing.assert_equal(
                outputs(edited(manifest, path, value), members, is_model), expected
            )
        except qfs.InputError:
            pass
        except Exception as error:
            found.append((path, "deleted" if value is DELETE else value, type(error).__name__))
    return found


@pytest.mark.parametrize("name", FITS)
def test_any_edit_is_refused_or_harmless(name):
    manifest, members = members_of(name)
    values = [DELETE, None, 0, 3, [], {}, "full", *WRONG_TYPES]
    edits = [(path, value) for path, _ in places(manifest) for value in values]
    assert not harmful(manifest, members, random.Random(0).sample(edits, EDITS_FOR_EACH))


@pytest.mark.parametrize("name", [*FITS, *sorted(path.name for path in STORED.glob("*_v1.qfs"))])
def test_without_a_checksum_lost_entries_and_wrong_types_are_still_found(name):
    manifest, members = members_of(name)
    manifest.pop("checksum", None)
    deletions = [(path, DELETE) for path, _ in places(manifest)]
    # Where None stood a number may be valid, as may any id, or list of mitigations or of scales.
    edits = [
        (path, value)
        for path, old in places(manifest)
        for value in WRONG_TYPES
        if old is not None and type(old) is not type(value) and "names" not in path[:-1]
    ]
    deletions = [edit for edit in deletions if edit[0][-2:-1] not in [("mitigation",), ("scales",)]]
    edits = random.Random(0).sample(edits, min(len(edits), EDITS_FOR_EACH))
    assert not harmful(manifest, members, deletions + edits)


def test_a_setting_that_a_class_gains_later_may_be_absent(plugin):
    class Before(qfs.ZZFeatureMap):
        pass

    class After(qfs.ZZFeatureMap):
        twist: float = 0.0

    offer, stream = {"mine": Before}, io.BytesIO()
    plugin(qfs_feature_maps=lambda: offer)
    qfs.QSVC(qfs.FidelityKernel(Before(reps=1)), **SMALL).fit(X, y).save(stream)
    offer["mine"] = After
    assert qfs.load(stream).kernel_.feature_map == After(reps=1)
