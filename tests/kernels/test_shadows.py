import numpy as np
import pytest

import qfs
from qfs.kernels.shadows import bases

X = np.random.default_rng(0).uniform(0, np.pi, (40, 3))
# One RY for each qubit gives the Bloch vector (sin x, 0, cos x).
ANGLES = qfs.AngleFeatureMap(rotation="Y")
BLOCH = np.stack([np.sin(X), 0 * X, np.cos(X)], axis=2).reshape(40, 9)


def embedded(shadows, rows=X, feature_map=ANGLES, **backend):
    kernel = qfs.ProjectedKernel(feature_map, shadows=shadows)
    return kernel.embed(rows, qfs.Executor({"seed": 0, **backend}))


def test_each_qubit_has_its_own_random_bases():
    drawn = bases(900, 2)
    counts = np.bincount(3 * drawn[:, 0] + drawn[:, 1]).reshape(3, 3)
    assert counts.sum(axis=0).tolist() == counts.sum(axis=1).tolist() == [300] * 3
    assert counts.min() > 70


def test_snapshots_scatter_around_the_bloch_vector_with_the_stated_variance():
    found = embedded(600)
    variances = 3 * (1 - BLOCH**2) / 600
    scores = ((found.values - BLOCH) / np.sqrt(variances))[np.abs(BLOCH) < 0.9]
    assert scores.mean() == pytest.approx(0, abs=0.2)
    assert scores.std() == pytest.approx(1, abs=0.15)
    assert found.variances.mean() == pytest.approx(variances.mean(), rel=0.02)


@pytest.mark.parametrize("feature_map", [qfs.ZZFeatureMap(), qfs.ReuploadingFeatureMap()])
def test_without_shots_the_bases_give_the_exact_vector(feature_map):
    found, exact = (embedded(n, X[:3], feature_map, shots=None) for n in (7, None))
    np.testing.assert_allclose(found.values, exact.values, atol=1e-12)


@pytest.mark.parametrize(("shots", "each"), [("auto", 1), (20, 20)])
def test_a_snapshot_is_one_shot_unless_shots_are_stated(shots, each):
    executor = qfs.Executor({"shots": shots})
    qfs.ProjectedKernel(shadows=30)(X[:4], backend=executor)
    assert (executor.usage.circuits, executor.usage.shots) == (120, 120 * each)


def test_readout_inversion_works_on_single_shots_and_clips_only_the_means():
    listed = [{"type": "readout", "shots": 10**7}]
    found = embedded(3000, X[:10], noise={"readout": [0.05, 0.25]}, mitigation=listed)
    np.testing.assert_allclose(found.raw, 0.7 * BLOCH[:10] + 0.2, atol=0.13)
    assert np.mean(found.values - BLOCH[:10]) == pytest.approx(0, abs=0.02)
    assert np.abs(found.values).max() == 1 and found.clipped > 0


@pytest.mark.parametrize("name", ["qiskit:aer", "pennylane:default.qubit", "braket:local"])
def test_shadows_run_on_every_platform(name):
    found = embedded(6, X[:2], name=name, shots=5000)
    np.testing.assert_allclose(found.values, BLOCH[:2], atol=0.04)


def test_the_search_for_a_bandwidth_takes_no_snapshots(batches):
    model = qfs.QSVC(kernel=qfs.ProjectedKernel(shadows=30), random_state=0)
    model.fit(X, X[:, 0] > np.pi / 2)
    assert len(model.bandwidth_scores_) > 1
    assert sum(len(batch) for batch in batches if batch.shots) == 40 * 30
