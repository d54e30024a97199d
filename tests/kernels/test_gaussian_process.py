import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, WhiteKernel

import qfs
from qfs.circuits import Result
from qfs.datasets import make_havlicek

X = np.random.default_rng(0).uniform(-2, 2, (15, 1))
y = np.sin(2 * X[:, 0])
ANGLE = qfs.FidelityKernel(qfs.AngleFeatureMap())


def test_the_posterior_is_the_closed_forms():
    def k(a, b):
        return np.cos(0.7 * (a - b.T) / 2) ** 2

    new = np.array([[0.3], [1.1]])
    process = GaussianProcessRegressor(qfs.GaussianProcessKernel(ANGLE, 0.7), alpha=0.1).fit(X, y)
    mean, deviation = process.predict(new, return_std=True)
    gain = k(new, X) @ np.linalg.inv(k(X, X) + 0.1 * np.eye(15))
    np.testing.assert_allclose(mean, gain @ y)
    np.testing.assert_allclose(deviation**2, np.diag(1 - gain @ k(X, new)))


def test_the_process_tunes_the_bandwidth():
    kernel = qfs.GaussianProcessKernel(ANGLE, 1.8, (1.0, 3.0))
    half = 1.8 * (X - X.T) / 2
    gradient = kernel(X, eval_gradient=True)[1][..., 0]
    np.testing.assert_allclose(gradient, -half * np.sin(2 * half), atol=1e-7)
    process = GaussianProcessRegressor(kernel, alpha=1e-3).fit(X, y)
    assert process.kernel_.bandwidth == pytest.approx(2, abs=0.01)


def test_a_sampled_matrix_is_measured_once_and_repaired(batches):
    quantum = qfs.GaussianProcessKernel(ANGLE, 2.0, backend={"shots": 200})
    covariance = ConstantKernel() * quantum + WhiteKernel(0.1, "fixed")
    process = GaussianProcessRegressor(covariance).fit(X, y)
    process.log_marginal_likelihood(process.kernel_.theta + 0.1)
    assert sum(map(len, batches)) == 15 * 14 // 2
    assert np.linalg.eigvalsh(process.kernel_.k1(X)).min() > -1e-10


@pytest.mark.parametrize("shots", [300, 100_000])
def test_shot_noise_does_not_blow_up_a_process_without_a_noise_term(shots):
    kernel = qfs.GaussianProcessKernel(ANGLE, 2.0, backend={"shots": shots, "seed": 0})
    assert GaussianProcessRegressor(kernel).fit(X, y).score(X, y) > 0.9


def test_a_classifier_learns_gap_data():
    rows, labels = make_havlicek(80, random_state=0)
    process = GaussianProcessClassifier(10 * qfs.GaussianProcessKernel(), optimizer=None)
    assert process.fit(rows[:40], labels[:40]).score(rows[40:], labels[40:]) >= 0.95


@pytest.mark.parametrize(
    "kernel, message",
    [
        (qfs.GaussianProcessKernel("projected"), "Give `gamma` a number"),
        (qfs.GaussianProcessKernel(ANGLE, 1.0, (0.1, 2), {"shots": 9}), "needs exact values"),
        (qfs.GaussianProcessKernel(ANGLE, None, (0.1, 2)), "bandwidth to start from"),
        (qfs.GaussianProcessKernel(ANGLE, "auto"), "takes a number"),
    ],
)
def test_what_would_give_a_wrong_posterior_is_refused(kernel, message):
    with pytest.raises(qfs.InputError, match=message):
        GaussianProcessRegressor(kernel).fit(X, y)


POWER = [1]


class ClosedForm(qfs.AngleFeatureMap):
    def closed_form(self, X, Y):
        return np.cos((X - Y.T) / 2) ** (2 * POWER[0])


class Raised(qfs.FidelityKernel):
    def compare(self, left, right, executor):
        return Result(super().compare(left, right, executor).values ** POWER[0])


@pytest.mark.parametrize("own", [qfs.FidelityKernel(ClosedForm()), Raised("angle")])
def test_a_users_code_is_measured_again_for_each_fit(own):
    kernel = qfs.GaussianProcessKernel(own, backend={"shots": 10**6, "seed": 0})
    fitted = kernel
    for POWER[0] in (1, 3):
        fitted = GaussianProcessRegressor(fitted).fit(X, y).kernel_
        expected = np.cos((X - X.T) / 2) ** (2 * POWER[0])
        np.testing.assert_allclose([kernel(X), fitted(X)], [expected] * 2, atol=0.03)


def test_but_only_once_in_a_fit(batches):
    quantum = qfs.GaussianProcessKernel(Raised("angle"), backend={"shots": 200})
    GaussianProcessRegressor(quantum + WhiteKernel(0.1)).fit(X, y)
    assert sum(map(len, batches)) == 15 * 14 // 2
