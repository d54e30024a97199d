"""A model fitted on one platform predicts the same on the others, each in a process of its own."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

import qfs
from tests.plugins.simulators import MAIN

X, Y = load_iris(return_X_y=True)
TRAIN, TEST = slice(0, None, 17), slice(8, None, 50)
SDKS = {"qiskit", "pennylane", "braket"}

PREDICT = """
import json, sys
import qfs

rows, tasks = json.load(sys.stdin)
models = [qfs.load(path, backend) for path, backend in tasks]
scores = [model.decision_function(rows).tolist() for model in models]
labels = [model.predict(rows).tolist() for model in models]
json.dump([scores, labels, [model.usage_.circuits for model in models], [*sys.modules]], sys.stdout)
"""


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """For each backend and kernel: the saved file, its scores and its predictions."""
    folder, models = tmp_path_factory.mktemp("models"), []
    for name in MAIN:
        for kernel in (qfs.FidelityKernel, qfs.ProjectedKernel):
            model = qfs.QSVC(kernel(qfs.IQPFeatureMap()), bandwidth=0.5, n_qubits=2, backend=name)
            model.fit(X[TRAIN], Y[TRAIN]).save(path := folder / f"{len(models)}.qfs")
            models.append(
                (name, str(path), model.decision_function(X[TEST]), model.predict(X[TEST]))
            )
    return models


@pytest.mark.parametrize("vendor", ["native", *sorted(SDKS)])
def test_saved_models_predict_the_same_and_import_no_other_vendor(vendor, fitted):
    cases = [
        ((path, None if name == origin else name), scores, labels)
        for origin, path, scores, labels in fitted
        for name in MAIN
        if name.startswith(vendor)
    ]
    tasks, scores, labels = zip(*cases, strict=True)
    process = subprocess.run(
        [sys.executable, "-c", PREDICT],
        input=json.dumps([X[TEST].tolist(), tasks]),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    their_scores, their_labels, circuits, modules = json.loads(process.stdout)
    np.testing.assert_allclose(their_scores, scores, 0, 1e-9)
    np.testing.assert_array_equal(their_labels, labels)
    assert vendor == "native" or min(circuits) > 0
    assert SDKS.intersection(modules) == SDKS & {vendor}


def test_the_default_on_a_wide_mixed_table_predicts_the_same_everywhere(shared_data):
    frame = pd.read_csv(shared_data / "tables/bank.csv")
    X, y = pd.get_dummies(frame.drop(columns="deposit")), frame["deposit"]
    model, rows = qfs.QSVC().fit(X[::200], y[::200]), X[7::2000]
    assert (model.n_qubits_, model.preparation_.n_columns) == (10, X.shape[1])
    expected = model.decision_function(rows)
    for name in ("qiskit:aer", "pennylane:default.qubit", "braket:local"):
        found = model.set_params(backend=name).decision_function(rows)
        np.testing.assert_allclose(found, expected, atol=1e-9, err_msg=name)
