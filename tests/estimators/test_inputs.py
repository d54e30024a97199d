from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.svm import SVC

import qfs
from qfs.core.errors import InputError
from qfs.estimators.inputs import training_data

X = pd.DataFrame({"a": np.arange(6.0), "b": np.arange(6.0) % 4})
CODES = np.arange(6) % 2
WORDS = pd.Series(["no", "yes"] * 3)


@pytest.mark.parametrize(
    ("y", "kind"),
    [
        (pd.Series(CODES, dtype="Int64"), "i"),
        (pd.Series(CODES, dtype="boolean"), "b"),
        (CODES.astype(object), "i"),
        (WORDS.astype("category"), "O"),
    ],
)
def test_labels_keep_their_type(y, kind):
    data = training_data(qfs.QSVC(), X, y)
    assert data.classes.dtype.kind == kind
    assert data.classes[data.y].tolist() == list(y)


@pytest.mark.parametrize(
    ("model", "rows", "y", "message"),
    [
        (qfs.QSVC(), X, WORDS.astype("string").mask(CODES == 1), "first in row 1"),
        (qfs.QSVC(), X, [0, 1, None, 0, 1, 0], "first in row 2"),
        (qfs.QSVC(), X, ["a", np.nan, "b"] * 2, "first in row 1"),
        (qfs.QSVC(), X, np.eye(2)[CODES], r"y.argmax\(axis=1\)"),
        (qfs.VQC(), X, pd.get_dummies(WORDS), "idxmax"),
        (qfs.VQR(), X, X, "MultiOutputRegressor"),
        (qfs.QSVR(), X, WORDS, "use a classifier"),
        (qfs.QSVC("precomputed"), X, CODES, r"SVC\(kernel='precomputed'\)"),
        (qfs.QSVR("rbf"), X, CODES, "not a quantum kernel"),
        (qfs.QSVC(qfs.ZZFeatureMap()), X, CODES, r"FidelityKernel\(feature_map\)"),
        (qfs.QSVC(), X, pd.Series([1, "a"] * 3), "mixes labels"),
        (qfs.QSVC(), X, pd.to_datetime(CODES, unit="D", utc=True), "without a time zone"),
        (qfs.QSVC(), X, X["a"] / 7, "QSVR"),
        (qfs.QSVC(), X.assign(c=WORDS, d=pd.Timestamp("2020")), CODES, "'c', 'd'"),
        (qfs.QSVR(), X, X["a"] * 1e200, "Rescale y"),
        (qfs.QSVC(class_weight={"Yes": 3}), X, WORDS, "names .'Yes'., but the classes"),
    ],
    ids=range(16),
)
def test_what_cannot_be_learned_is_refused_with_the_cause(model, rows, y, message):
    with pytest.raises(InputError, match=message):
        model.fit(rows, y)


@pytest.mark.parametrize("class_weight", [{1: 3}, {"1": 3}, {0: 1, 1: 3, 2: 9}])
def test_class_weights_take_labels_or_their_text(class_weight):
    data = training_data(qfs.QSVC(), X, CODES, class_weight=class_weight)
    assert data.weights.tolist() == [1, 3] * 3


TABLE = X.to_numpy()
TABLES = {
    "lists": TABLE.tolist(),
    "float32": TABLE.astype(np.float32),
    "matrix": sparse.csr_matrix(TABLE).todense(),
    "csr": sparse.csr_matrix(TABLE),
    "coo": sparse.coo_array(TABLE),
    "sparse frame": X.astype(pd.SparseDtype(float, 0)),
    "nullable": X.astype("Int64"),
    "categories": X.astype("category"),
}
LABELS = {
    "bytes": WORDS.to_numpy().astype(bytes),
    "bytes from ARFF": pd.Series([b"no", b"yes"] * 3),
    "NumPy strings": np.array(WORDS.tolist(), dtype="T"),
    "objects": CODES.astype(object),
    "truth": CODES == 1,
    "column": CODES[:, None],
    "nullable column": pd.DataFrame({"y": CODES}, dtype="Int64"),
    "categorical": pd.Categorical(WORDS),
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
@pytest.mark.parametrize(("table", "labels"), list(zip(TABLES, LABELS, strict=True)))
def test_the_usual_containers_give_the_model_that_plain_arrays_give(table, labels):
    K = np.prod(np.cos((TABLE[:, None] - TABLE) / 2) ** 2, axis=2)
    expected = SVC(kernel="precomputed", C=100).fit(K, CODES).decision_function(K)
    rows, y = TABLES[table], LABELS[labels]
    model = qfs.QSVC(qfs.FidelityKernel("angle"), C=100, bandwidth=None)
    model.fit(rows, y, sample_weight=np.ones((6, 1)))
    np.testing.assert_allclose(model.decision_function(rows), expected, atol=1e-2)
    assert model.predict(rows).tolist() == np.ravel(y).tolist()
    assert model.score(rows, y) == 1


@pytest.mark.parametrize("container", [list, pd.Series, pd.Categorical])
def test_dates_are_labels_and_are_saved(container, tmp_path):
    days = [date(2020, 1, 1), date(1500, 6, 2)] * 3
    model = qfs.QSVC(
        qfs.FidelityKernel("angle"), C=100, bandwidth=None, class_weight={"2020-01-01": 2}
    )
    model.fit(X, container(days)).save(tmp_path / "model.qfs")
    for each in (model, qfs.load(tmp_path / "model.qfs")):
        assert each.predict(X).tolist() == days
        assert each.score(X, container(days)) == 1


def test_a_misspelt_timestamp_in_class_weight_is_shown_the_text_that_works():
    times = np.array(["2020-01-01", "2020-01-02"] * 3, dtype="datetime64[s]")
    with pytest.raises(qfs.InputError, match=r"are \['2020-01-01 00:00:00', "):
        qfs.QSVC(bandwidth=1, class_weight={"2020-01-01": 2}).fit(X, times)
    model = qfs.QSVC(bandwidth=1, class_weight={"2020-01-01 00:00:00": 2}).fit(X, times)
    assert model.class_weight_[0] == 2 * model.class_weight_[1]


def test_a_sparse_table_too_large_to_be_dense_is_refused():
    with pytest.raises(qfs.TooLargeError, match="TruncatedSVD"):
        qfs.QSVC().fit(sparse.coo_array((10**6, 10**9)), [0, 1])
