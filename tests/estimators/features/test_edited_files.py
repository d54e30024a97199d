"""A file that was edited, and given a new checksum, is refused as it loads."""

import io
from functools import cache

import numpy as np
import pytest

import qfs
from qfs.core.archive import read_archive, write_archive

X = np.random.default_rng(0).normal(size=(12, 3))
MODELS = {
    "linear": qfs.QuantumFeatureClassifier(),
    "forest": qfs.QuantumFeatureRegressor(classical="forest"),
    "one_class": qfs.OneClassQSVM(),
}


@cache
def saved(name):
    MODELS[name].fit(X, X[:, 0] > 0).save(stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "path", "edit"),
    [
        ("linear", "classical.coefficients", lambda old: old[:3]),
        ("linear", "classical.intercept", lambda old: old * np.nan),
        ("linear", "classes_", lambda old: old[:1]),
        ("linear", "sharpness_", lambda old: "1"),
        ("linear", "preparation.n_columns", lambda old: 10**6),
        ("forest", "classical.children", lambda old: old + 1),
        ("forest", "classical.roots", lambda old: old * 0),
        ("forest", "classical.columns", lambda old: old + 9),
        ("forest", "classical.values", lambda old: old[:, [0, 0]]),
        ("one_class", "fence.mean", lambda old: old[:, None]),
        ("one_class", "fence.residual", lambda old: "far"),
        ("one_class", "fence.kept", lambda old: np.ones((2, 2))),
    ],
)
def test_parts_that_do_not_fit_are_refused(name, path, edit):
    content = read_archive(io.BytesIO(saved(name)), "model")
    owner, _, key = path.rpartition(".")
    part = content["state"].get(owner, content["state"])
    part[key] = edit(part[key])
    write_archive(stream := io.BytesIO(), "model", content)
    with pytest.raises(qfs.InputError, match="damaged"):
        qfs.load(io.BytesIO(stream.getvalue()))
