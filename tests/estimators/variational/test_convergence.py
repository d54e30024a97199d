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
        {"optimizer": qfs.SciPy("cobyla")},
        {"optimizer": qfs.SciPy("nelder-mead")},
    ],
)
def test_a_fit_that_is_cut_short_warns(settings):
    with pytest.warns(ConvergenceWarning, match="Raise max_iter") as caught:
        qfs.VQC(bandwidth=1.0, **settings).fit(X, y)
    assert [Path(each.filename).name for each in caught] == [Path(__file__).name]


def test_a_loss_that_ends_above_its_start_warns():
    with pytest.warns(ConvergenceWarning):
        qfs.VQC(bandwidth=1.0, optimizer="spsa", max_iter=60).fit(*load_iris(return_X_y=True))


def test_kernel_training_warns_only_if_it_is_cut_short():
    model = qfs.QSVC(qfs.FidelityKernel("reuploading"), bandwidth=1.0, random_state=0)
    with pytest.warns(ConvergenceWarning, match="train_kernel"):
        model.set_params(train_kernel={"max_iter": 3}).fit(X, y)
    with warnings.catch_warnings(action="error", category=ConvergenceWarning):
        model.set_params(train_kernel=True).fit(X, y)


def test_a_gross_outlier_can_be_weighted_out_or_clipped():
    clean = np.sin(ANGLES[:, 0])
    target = np.where(np.arange(200) == 150, 100, clean)
    assert one_qubit().fit(ANGLES, target, 1.0 * (target < 100)).score(ANGLES, clean) > 0.99
    assert one_qubit().fit(ANGLES, target.clip(-2, 2)).score(ANGLES, clean) > 0.99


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
