"""Files in format 1. They are never written again: a new format adds files of its own."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import qfs
from tests.execution.devices import Queue, on

HERE = Path(__file__).parent
ROWS = np.array([[0, 1, 0.5], [1, -0.5, 0]])
CHANCES = [[0.40608589, 0.15821299, 0.43570112], [0.49657201, 0.1098337, 0.39359429]]


@pytest.mark.parametrize(
    ("name", "method", "outputs"),
    [
        ("qsvc_v1.qfs", "predict_proba", CHANCES),
        ("qsvr_v1.qfs", "predict", [0.45861284, 0.83342307]),
        ("vqc_v1.qfs", "decision_function", [-6.69510205, 5.05855508]),
        ("vqr_v1.qfs", "predict", [0.79676547, -2.6764977]),
    ],
)
def test_a_model_gives_the_outputs_that_it_gave_when_saved(name, method, outputs):
    model = qfs.load(HERE / name)
    rows = ROWS[:, : model.n_features_in_]
    np.testing.assert_allclose(getattr(model, method)(rows), outputs, atol=1e-6)


def test_a_twirled_model_keeps_the_copies_that_it_was_fitted_with():
    model = qfs.load(HERE / "twirled_v1.qfs")
    outputs = model.decision_function([[0.1, 0.2, 0.3], [1, 2, 3]])
    np.testing.assert_allclose(outputs, [0.03743310748336791, -0.17085448572008732], atol=1e-9)


def test_how_copies_are_simulated_does_not_rename_paid_work():
    def keys(backend):
        twirls = ({"type": "twirl", "each_copy": each} for each in (False, True))
        return {qfs.Executor(backend | {"mitigation": [t]}).identity.key() for t in twirls}

    assert len(keys(on(Queue()))) == 1 and len(keys({"noise": {"depolarizing_2q": 0.1}})) == 2


def test_a_regressor_with_an_untrained_scale_trains_on():
    X = np.random.default_rng(0).normal(size=(20, 2))
    model = qfs.load(HERE / "vqr_v1.qfs").set_params(warm_start=True, max_iter=50)
    before = model.loss_
    assert model.fit(X, 3 * X[:, 0] + 1).loss_ < before


def test_a_recommender_opens():
    assert qfs.recommend.load(HERE / "recommender_v1.qfs").recommend(4, 2) == [0, 3]


def test_an_unfinished_matrix_is_resumed(tmp_path, batches):
    X = np.arange(8.0).reshape(4, 2)
    folder = shutil.copytree(HERE / "tiles_v1", tmp_path / "tiles")
    matrix = qfs.write_gram(folder, qfs.FidelityKernel("angle"), X, tile=2)
    np.testing.assert_allclose(matrix, np.prod(np.cos((X[:, None] - X) / 2) ** 2, axis=2))
    assert sum(map(len, batches)) == 1  # the only pair of the one missing tile
