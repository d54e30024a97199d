import io
from dataclasses import FrozenInstanceError, fields

import numpy as np
import pandas as pd
import pytest

import qfs

X = np.random.default_rng(0).normal(size=(12, 2))
y = np.where(X[:, 0] > 0, "yes", "no")


def test_a_kernel_model_gives_its_matrix_and_its_maps_circuit():
    model = qfs.QSVC(bandwidth=0.5, n_qubits=2).fit(pd.DataFrame(X, columns=["a", "b"]), y)
    summary = model.summary()
    assert (summary.n_qubits, summary.bandwidth, summary.loss_curve) == (2, 0.5, None)
    assert summary.gram.values.shape == (12, 12) and summary.gram_rows.tolist() == [*range(12)]
    assert summary.circuit == qfs.PackedFeatureMap(2).circuit(2)
    assert summary.feature_names.tolist() == ["a", "b"]
    assert summary.classes.tolist() == ["no", "yes"]
    with pytest.raises(FrozenInstanceError):
        summary.n_qubits = 3

    model.save(stream := io.BytesIO())
    loaded = qfs.load(stream).summary()
    assert (loaded.bandwidth, loaded.kernel, loaded.gram) == (0.5, summary.kernel, None)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_variational_model_gives_its_whole_circuit_and_its_losses():
    summary = qfs.VQR(bandwidth=0.5, n_qubits=2, max_iter=3).fit(X, X[:, 0]).summary()
    assert (summary.n_qubits, summary.bandwidth, len(summary.loss_curve)) == (2, 0.5, 3)
    assert summary.circuit.n_weights == 12
    assert summary.kernel is summary.gram is summary.classes is summary.feature_names is None


def test_a_plugins_estimator_gives_what_it_stored_and_none_for_the_rest():
    class Constant(qfs.Estimator):
        def _setup_fit(self, given, X_test): ...

        def predict(self, X): ...

    model = Constant()
    model.n_qubits_ = 3
    summary = model.summary()
    assert [f.name for f in fields(summary) if getattr(summary, f.name)] == ["n_qubits"]
    assert summary.circuit is None
