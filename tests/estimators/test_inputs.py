import numpy as np
import pandas as pd
import pytest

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
        (qfs.QSVC(), X, pd.Series([1, "a"] * 3), "mixes labels"),
        (qfs.QSVC(), X, X["a"] / 7, "QSVR"),
        (qfs.QSVC(), X.assign(c=WORDS, d=pd.Timestamp("2020")), CODES, "'c', 'd'"),
        (qfs.QSVR(), X, X["a"] * 1e200, "Rescale y"),
        (qfs.QSVC(class_weight={"Yes": 3}), X, WORDS, "names .'Yes'., but the classes"),
    ],
    ids=range(7),
)
def test_what_cannot_be_learned_is_refused_with_the_cause(model, rows, y, message):
    with pytest.raises(InputError, match=message):
        model.fit(rows, y)


@pytest.mark.parametrize("class_weight", [{1: 3}, {"1": 3}, {0: 1, 1: 3, 2: 9}])
def test_class_weights_take_labels_or_their_text(class_weight):
    data = training_data(qfs.QSVC(), X, CODES, class_weight=class_weight)
    assert data.weights.tolist() == [1, 3] * 3
