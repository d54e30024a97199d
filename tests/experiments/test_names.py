from pathlib import Path

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

import qfs
from qfs.experiments.compare.names import LONGEST_NAME, names_of


def model(reps=2, **settings):
    return qfs.QSVC(qfs.FidelityKernel(qfs.ZZFeatureMap(reps=reps)), **settings)


@pytest.mark.parametrize(
    ("values", "names"),
    [
        (
            ["zz", {"type": "zz", "reps": 3}, {"type": "iqp", "reps": 3}],
            ["zz", "zz, reps=3", "iqp"],
        ),
        (
            [model(1), model(3), qfs.VQC(), model(1)],
            ["QSVC, reps=1", "QSVC, reps=3", "VQC", "QSVC, reps=1"],
        ),
        (
            [make_pipeline(PCA(n), model()) for n in (2, 3)],
            ["PCA + QSVC, n_components=2", "PCA + QSVC, n_components=3"],
        ),
        (
            [{"path": "a.csv", "drop": ["x", "y"]}, {"path": "a.csv"}],
            ["a.csv, drop=x + y", "a.csv"],
        ),
        (
            [["readout", "zne"], ["readout", {"type": "zne", "scales": [1, 2]}]],
            ["readout + zne", "readout + zne, scales=1, 2"],
        ),
        ([{"n_qubits": 3}, {}], ["n_qubits=3", "default"]),
        ([Path("a/t.csv"), Path("b/t.csv")], ["t.csv (#1)", "t.csv (#2)"]),
        ([1, "1", np.float64(0.5), True], ["1 (#1)", "1 (#2)", 0.5, True]),
        ([np.zeros((9, 2)), np.ones((9, 2))], ["9 × 2 values (#1)", "9 × 2 values (#2)"]),
        ([np.mean, object(), []], ["mean", "object", "none"]),
    ],
)
def test_names_are_short_and_distinct(values, names):
    assert names_of(values) == names


def test_long_blocks_stay_distinct():
    names = names_of([{"path": f"{'a' * 90}{i}{'b' * 90}"} for i in range(3)])
    assert len(set(names)) == 3 and max(map(len, names)) <= LONGEST_NAME + 5


def test_a_name_shows_no_credential():
    models = [model(backend={"options": {"token": token}}) for token in ("hunter2", "hunter3")]
    assert names_of(models) == ["QSVC"] * 2
