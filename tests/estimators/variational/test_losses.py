from itertools import product

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import binom, norm
from sklearn.metrics import log_loss, mean_squared_error

import qfs
from qfs.estimators.optimizers import Descent, _probe, descend

rng = np.random.default_rng(0)
X = rng.uniform(0, 2 * np.pi, (12, 2))
OBSERVABLES = ["local", "parity", "scaled", "low_rank"]
LOSSES = ["cross_entropy", "squared_error", "hinge", qfs.Misclassification(sharpness=3)]


def test_the_sigmoid_is_a_surrogate_for_the_binomial_tail():
    f, shots = np.array([[0.1]]), 200
    tail = binom.cdf(99, shots, 0.55) + binom.pmf(100, shots, 0.55) / 2
    assert tail == pytest.approx(0.078388, abs=1e-6)
    assert norm.cdf(-np.sqrt(shots) * 0.1 / np.sqrt(0.99)) == pytest.approx(0.077609, abs=1e-6)
    surrogate = qfs.Misclassification().of_rows(f, np.ones((1, 1)), 1 - f**2).values
    assert surrogate == pytest.approx(0.267952, abs=1e-6)
    sure = qfs.Misclassification().of_rows(np.ones((1, 1)), np.ones((1, 1)), np.zeros((1, 1)))
    assert np.isfinite(np.concatenate([part.ravel() for part in sure])).all()


@pytest.mark.parametrize("observable", OBSERVABLES)
def test_the_variance_in_the_loss_is_that_of_the_measured_observable(observable):
    y = np.resize([-1, 1], 12)
    loss = qfs.Misclassification(sharpness=2)
    model = qfs.VQC("zz", observable=observable, loss=loss, bandwidth=None, max_iter=0).fit(X, y)
    table = np.hstack([X, np.tile(model.weights_, (12, 1))])
    batch = qfs.circuits.Batch(model.circuit_, table, qfs.circuits.Probabilities((0, 1)))
    chances = qfs.Executor("reference").run([batch])[0].values
    terms = {"local": [[1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]], "low_rank": np.eye(4)[:2]}
    D = model.coefficients_[:, 0] @ np.array(terms.get(observable, [[1, -1, -1, 1]]))
    f, deviation = chances @ D, np.sqrt(chances @ D**2 - (chances @ D) ** 2)
    expected = 1 / (1 + np.exp(y * (f - model.thresholds_) / deviation))
    assert model.loss_ == pytest.approx(expected.mean())


@pytest.mark.parametrize("n_classes", [2, 3])
def test_cross_entropy_and_squared_error_are_scikit_learns(n_classes):
    y, weights = np.arange(12) % n_classes, np.linspace(1, 3, 12)
    model = qfs.VQC(loss=qfs.CrossEntropy(alpha=0.5), bandwidth=None, max_iter=2).fit(X, y, weights)
    penalty = 0.25 * np.sum(model.coefficients_**2) / weights.sum()
    expected = log_loss(y, model.predict_proba(X), sample_weight=weights) + penalty
    assert model.loss_ == pytest.approx(expected)
    model = qfs.VQR(loss=qfs.SquaredError(alpha=0), bandwidth=None, max_iter=2).fit(X, 100 * y)
    assert model.loss_ == pytest.approx(mean_squared_error(y, model.predict(X) / 100) / y.var())


@pytest.mark.parametrize("observable, loss", list(product(OBSERVABLES, LOSSES)))
def test_the_gradient_of_every_loss_and_observable(observable, loss):
    for n_classes in (2, 3):
        model = qfs.VQC(
            qfs.ReuploadingFeatureMap(1), "tree", observable=observable, loss=loss, bandwidth=None
        )
        training = model.workload(
            X, np.arange(12) % n_classes, None, np.linspace(1, 2, 12)
        ).training
        objective, point = training.objective, training.descent.point + 0.1
        expected = approx_fprime(point, lambda p, o=objective: o.losses(p[None], 0)[0][0], 1e-7)
        if objective.head.holds_thresholds:
            expected[-objective.head.targets.shape[1] :] = 0
        np.testing.assert_allclose(objective.gradient(point, 0)[1], expected, atol=2e-5)


class Bowl:
    n_angles = 3
    curvature = np.array([[2.0, 0.5, 0], [0.5, 1, 0.2], [0, 0.2, 3]])

    def __init__(self):
        self.calls = []

    def losses(self, points, step):
        self.calls.append(points)
        return np.einsum("pi,ij,pj->p", points, self.curvature, points) / 2, np.empty(0)

    def gradient(self, point, step):
        return self.losses(point[None], step)[0][0], self.curvature @ point


def test_spsa_estimates_average_to_the_gradient_of_a_quadratic():
    point, directions = np.array([0.3, -1.0, 2.0]), np.array(list(product([-1, 1], repeat=3)))
    slopes = _probe(Bowl(), Descent(point), directions, 0.2)[0]
    np.testing.assert_allclose(slopes @ directions / 8, Bowl.curvature @ point)


def test_spsa_follows_spalls_schedules():
    bowl, descent, path = Bowl(), Descent(np.ones(3)), [np.ones(3)]
    descend(qfs.SPSA(), bowl, descent, 30, 0, lambda: path.append(descent.point))
    trials, *steps = bowl.calls
    assert (len(trials), {len(points) for points in steps}, len(steps)) == (50, {2}, 30)
    usual = np.abs((trials[:25] - trials[25:]) / 0.4 @ Bowl.curvature @ path[0]).mean()
    for k, (ahead, behind) in enumerate(steps):
        c, a = 0.2 / (k + 1) ** 0.101, 0.2 / usual * (26 / (k + 26)) ** 0.602
        u = (ahead - behind) / (2 * c)
        np.testing.assert_allclose(np.abs(u), 1)
        np.testing.assert_allclose(path[k + 1], path[k] - a * u * (u @ Bowl.curvature @ path[k]))


@pytest.mark.parametrize(
    "optimizer", [qfs.SPSA(), qfs.Adam(), qfs.SciPy(), qfs.SciPy("COBYLA"), qfs.SciPy("powell")]
)
def test_optimizers_find_the_bottom_within_the_calls_they_announce(optimizer):
    bowl, descent = Bowl(), Descent(np.ones(3))
    announced = sum((points or 1) * calls for points, calls in optimizer.calls(descent, 120))
    descend(optimizer, bowl, descent, 120, 0, lambda: False)
    assert np.abs(descent.point).max() < 0.05
    assert sum(map(len, bowl.calls)) <= announced
