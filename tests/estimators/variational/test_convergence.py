import warnings
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning

import qfs

X, y = (part[::2] for part in load_iris(return_X_y=True))
ONE_RY = 'OPENQASM 3; include "stdgates.inc"; input float w; qubit q; ry(w) q;'
ANGLES = np.linspace(-np.pi, np.pi, 200)[:, None]


def one_qubit(**settings):
    ansatz = qfs.Ansatz.from_circuit(ONE_RY)
    return qfs.VQR(qfs.AngleFeatureMap(), ansatz, observable="parity", bandwidth=None, **settings)


@pytest.mark.parametrize(
    ("unit", "optimizer"), [(1, None), (1, "spsa"), (1e-3, None), (50, "adam")]
)
def test_an_outlier_does_not_set_the_range_of_a_regressor(unit, optimizer):
    target = unit * np.sin(ANGLES[:, 0])
    target[150] += 2 * unit
    # The model is a cos(x + w) + b, whose best fit is linear least squares.
    waves = np.hstack([np.sin(ANGLES), np.cos(ANGLES), np.ones_like(ANGLES)])
    best = waves @ np.linalg.lstsq(waves, target)[0]
    model = one_qubit(optimizer=optimizer).fit(ANGLES, target)
    np.testing.assert_allclose(model.predict(ANGLES), best, atol=0.02 * unit)
    assert model.score(ANGLES, target) > 0.96


@pytest.mark.parametrize(
    "settings",
    [
        {"max_iter": 1},
        {"max_iter": 8},
        {"max_iter": 20, "optimizer": "spsa"},
        {"max_iter": 10, "batch_size": 8},
    ],
)
def test_a_fit_that_is_cut_short_warns(settings):
    with pytest.warns(ConvergenceWarning, match="Raise max_iter") as caught:
        qfs.VQC(bandwidth=1.0, **settings).fit(X, y)
    assert [Path(each.filename).name for each in caught] == [Path(__file__).name]


def test_slow_steady_progress_warns_however_long_it_ran():
    with pytest.warns(ConvergenceWarning):
        one_qubit(optimizer=qfs.Adam(0.004)).fit(ANGLES, np.sin(ANGLES[:, 0] + 1))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"optimizer": "adam"},
        {"batch_size": 16},
        {"backend": {"shots": 200, "seed": 0}},
        {"max_iter": 0},
        {"callback": lambda step: step.number == 2},
        {"early_stopping": True, "n_iter_no_change": 2},
    ],
)
def test_a_fit_that_levels_off_or_is_stopped_on_purpose_is_silent(settings):
    with warnings.catch_warnings(action="error", category=ConvergenceWarning):
        assert qfs.VQC(bandwidth=0.5, **settings).fit(X, y).score(X, y) > 0.8
