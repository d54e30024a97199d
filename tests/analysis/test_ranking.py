import json
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.datasets import load_iris, make_regression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import qfs
from qfs.analysis.planning.trials import fewest_shots
from qfs.evaluation.scoring import Scoring
from qfs.experiments.compare.pipelines import FeaturesThen

X, Y = (each[::3] for each in load_iris(return_X_y=True))
SMALL = {"bandwidth": 1.0, "n_qubits": 3}


def device(label, readout, shots=200, **settings):
    return {"label": label, "noise": {"readout": [readout] * 2}, "shots": shots, **settings}


def by_label(ranking):
    json.dumps(ranking.to_dict(), allow_nan=False)
    return {each.label: each for each in ranking.plans}


class Silent(qfs.RemoteBackend):
    def submit(self, batch, tag):
        raise AssertionError("A plan sent a job.")

    def fetch(self, handle):
        return None


def test_only_clear_differences_are_ranked_and_failures_are_listed():
    backends = [
        device("useless", 0.5),
        {"label": "few shots", "noise": "profile:ionq_forte", "shots": 10},
        device("good", 0.02),
        device("better", 0.01),
        {"label": "unknown", "name": "nowhere"},
        {"label": "silent", "name": Silent(), "shots": 100},
    ]
    ranking = qfs.rank_devices(qfs.QSVC(**SMALL), X, Y, backends)
    found = by_label(ranking)
    assert [(each.label, each.rank) for each in ranking.plans[:3]] == [
        ("better", 1),
        ("good", 1),
        ("useless", 3),
    ]
    assert "cannot tell their scores apart" in ranking.verdict
    assert found["useless"].score < 0.5 and found["useless"].fewest_shots is None
    assert "100" in found["few shots"].error and "nowhere" in found["unknown"].error
    assert (found["silent"].rank, found["silent"].error) == (None, None)
    assert found["silent"].plan.shots == 100 * 50 * 49 // 2
    for said in ("This is a simulation", "unknown cannot run it", "does not describe its noise"):
        assert said in str(ranking)
    with pytest.raises(qfs.BackendError, match=r"No backend can run it.*nowhere"):
        qfs.rank_devices(qfs.QSVC(**SMALL), X, Y, ["nowhere"])


def test_the_kernel_error_of_shots_alone_follows_the_binomial_law():
    model = qfs.QSVC(**SMALL)
    fit = model.workload(X, Y)
    exact = fit.kernel(fit.X)[np.triu_indices(len(X), 1)]
    (line,) = qfs.rank_devices(model, X, Y, [{"shots": 100}]).plans
    assert line.kernel_rmse == pytest.approx(np.sqrt(np.mean(exact * (1 - exact) / 100)), rel=0.07)


def test_the_fewest_shots_come_near_the_best_and_far_fewer_do_not():
    rows, y = make_regression(60, 3, noise=5, random_state=0)
    model = make_pipeline(StandardScaler(), qfs.QKernelRidge(**SMALL))
    (best,) = qfs.rank_devices(model, rows, y, [device("best", 0.1, shots=None)]).plans
    counts = best.fewest_shots, best.fewest_shots // 5
    found = by_label(qfs.rank_devices(model, rows, y, [device(str(n), 0.1, n) for n in counts]))
    enough, too_few = (found[str(n)] for n in counts)
    assert too_few.score < best.score - 0.01 <= enough.score
    assert best.at_fewest_shots.shots == best.fewest_shots * 60 * 59 // 2


def test_stated_shots_that_score_best_by_luck_are_enough():
    scores = {None: 0.85, 700: 0.9}
    judge = SimpleNamespace(
        value=lambda shots: scores.get(shots, 0.85), scoring=Scoring.of(None, "classification")
    )
    assert fewest_shots(judge, lambda shots: shots, 700, least=1) == 700


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_variational_model_predicts_under_each_noise():
    model = qfs.VQC("angle", qfs.LayeredAnsatz(depth=1), max_iter=15, **SMALL)
    ranking = qfs.rank_devices(model, X, Y, [device("useless", 0.5), device("good", 0.01)])
    good, useless = ranking.plans
    assert (good.label, good.kernel_rmse, useless.rank) == ("good", None, 2)
    assert good.score > 0.7 > 0.5 > useless.score
    assert "trained without noise" in str(ranking)


def test_without_a_score_the_kernel_error_ranks_and_a_sample_is_stated():
    rows = np.random.default_rng(0).normal(size=(400, 3))
    backends = [device("worse", 0.1), device("better", 0.01)]
    ranking = qfs.rank_devices(qfs.OneClassQSVM(**SMALL), rows, None, backends)
    assert [(each.label, each.rank, each.score) for each in ranking.plans] == [
        ("better", 1, None),
        ("worse", 2, None),
    ]
    assert "a sample of 300 of the 400 training rows" in str(ranking)


def test_the_search_does_not_flatter_the_score_of_pure_noise():
    def forecast(seed):
        X, y = np.random.default_rng(seed).normal(size=(40, 3)), np.arange(40) % 2
        return qfs.rank_devices(qfs.QSVC(n_qubits=2), X, y, ["native"]).plans[0].score

    assert np.mean([forecast(seed) for seed in range(6)]) == pytest.approx(0.5, abs=0.05)


def test_a_model_that_cannot_be_rehearsed_is_still_priced():
    X, y = qfs.datasets.make_havlicek(12, random_state=0)
    model = FeaturesThen(qfs.QuantumFeatures(), make_pipeline(SVC()), 1.0, 2)
    ranking = qfs.rank_devices(model, X, y, [{"shots": 10}, {"shots": 20}])
    assert [each.plan.shots for each in ranking.plans] == [12 * 3 * 10, 12 * 3 * 20]
    assert "only priced" in str(ranking)
