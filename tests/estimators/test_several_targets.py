import io

import numpy as np
import pytest
from sklearn.base import clone

import qfs

X = np.random.default_rng(0).normal(size=(60, 2))
Y = np.column_stack([np.sin(X[:, 0]), 5000 + 1000 * X[:, 0] * X[:, 1], np.ones(60)])


@pytest.mark.parametrize("cls", [qfs.QSVR, qfs.QKernelRidge])
@pytest.mark.parametrize("n_landmarks", [None, 20])
def test_each_target_is_fitted_as_if_alone(cls, n_landmarks):
    model = cls(bandwidth=1.5, n_qubits=3, n_landmarks=n_landmarks)
    together = clone(model).fit(X, Y).predict(X)
    for k in range(1 if n_landmarks else 3):  # the first target chooses the landmarks
        alone = model.fit(X, Y[:, k]).predict(X)
        np.testing.assert_allclose(together[:, k], alone, atol=3e-3 * Y[:, k].std())  # libsvm's


@pytest.mark.parametrize("cls", [qfs.QSVR, qfs.QKernelRidge])
def test_the_targets_share_one_search_and_one_matrix(cls):
    model = cls(n_qubits=3, backend={"shots": 10**5, "seed": 0}, scoring="neg_mean_squared_error")
    assert model.fit(X, Y[:, :2]).usage_.circuits == 60 * 59 // 2
    assert model.score(X, Y[:, :2]) > 0.9
    model.save(stream := io.BytesIO())
    np.testing.assert_array_equal(
        qfs.load(io.BytesIO(stream.getvalue())).predict(X), model.predict(X)
    )


@pytest.mark.filterwarnings("ignore:Training reached max_iter")
def test_a_kernel_is_trained_on_all_the_targets():
    kernel = qfs.FidelityKernel("reuploading")
    model = qfs.QKernelRidge(kernel, bandwidth=1, train_kernel={"max_iter": 10})
    curve = model.fit(X, Y).loss_curve_
    assert curve[-1] < curve[0] != model.fit(X, Y[:, 0]).loss_curve_[0]
