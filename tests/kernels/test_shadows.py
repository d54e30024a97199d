from dataclasses import replace

import numpy as np
import pytest

import qfs
from qfs.circuits import Probabilities
from qfs.kernels.shadows import bases, snapshots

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


def test_pairs_of_snapshots_estimate_the_fidelity_without_bias():
    executor, count = qfs.Executor({"shots": None}), 60
    rows = np.array([[0.1, 0.2], [0.5, 0.7]])
    batch = snapshots(*qfs.ZZFeatureMap().encode(rows), rows.shape[1], count, executor)
    (measured,) = executor.run([replace(batch, measurement=Probabilities((0, 1)))])
    _, each_basis = np.unique(bases(count, 2), axis=0, return_index=True)
    # For each row, the chance of the two qubits' bases and then of their outcomes.
    a, b = measured.values.reshape(2, count, 4)[:, each_basis].reshape(2, 3, 3, 2, 2) / 9
    c = np.where(np.eye(3, dtype=bool)[..., None, None], [[5, -4], [-4, 5]], 0.5)
    fidelity = np.einsum("pqst,PQST,pPsS,qQtT", a, b, c, c)
    assert fidelity == pytest.approx(0.20300628, abs=1e-8)


def test_the_error_of_one_calibration_does_not_average_out_over_snapshots():
    backend = {"noise": {"readout": [0.05, 0.1]}, "mitigation": "readout", "shots": 1000}
    runs = [embedded(90, X[:1, :1], seed=seed, **backend) for seed in range(100)]
    stated = np.sqrt(np.mean([run.variances for run in runs], axis=0))
    np.testing.assert_allclose(stated, np.std([run.values for run in runs], axis=0), rtol=0.25)


@pytest.mark.parametrize("shots", ["auto", 10])
@pytest.mark.parametrize(
    ("mitigation", "kept"),
    [("depolarizing", 1), ("zne", np.dot([13, 4, -5], 0.95 ** np.array([4, 12, 20])) / 12)],
)
def test_gate_noise_is_mitigated_without_bias_from_few_shots(shots, mitigation, kept):
    # On two qubits this noise shrinks every component by 0.95 for each of four gates.
    rows, backend = X[:20, :2], {"noise": {"depolarizing_2q": 0.05}, "mitigation": mitigation}
    exact = embedded(None, rows, qfs.ZZFeatureMap()).values
    found = embedded(3000, rows, qfs.ZZFeatureMap(), shots=shots, **backend)
    assert np.vdot(found.values, exact) / np.vdot(exact, exact) == pytest.approx(kept, abs=0.025)
