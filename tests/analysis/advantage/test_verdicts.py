import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_wine

import qfs
from qfs import datasets
from qfs.analysis.advantage import DecisionRule
from qfs.analysis.advantage.rule import Validation, decide
from qfs.evaluation.scores import Lead

KERNELS_ONLY = {"C": [1, 32], "gamma_scales": [0.25, 2], "trees": [], "widths": [], "folds": 3}
PROJECTED = qfs.ProjectedKernel(qfs.E2FeatureMap())
FIDELITY = qfs.FidelityKernel(qfs.E2FeatureMap())
DISCRETE_LOG = qfs.FidelityKernel(qfs.DiscreteLogFeatureMap(8191, 17, 10))


@pytest.fixture(scope="module")
def engineered():
    return datasets.make_engineered(n_samples=400, n_features=8, random_state=0)


@pytest.fixture(scope="module")
def promising(engineered):
    return qfs.advantage(*engineered, PROJECTED, bandwidth=None, grid=KERNELS_ONLY)


def figures(result):
    """g / sqrt(N), B_C and B_Q."""
    evidence = result.evidence
    g = result.geometric_difference / np.sqrt(evidence.n_rows)
    return g, evidence.classical.bound, evidence.quantum.bound


def near(*reference):
    """The reference figures come from other draws, and most from 400 training rows, not 300."""
    return pytest.approx(reference, abs=0.07)


def test_the_e2_fidelity_kernel_has_no_advantage(engineered):
    X = engineered[0]
    result = qfs.advantage(X, X[:, 0] > -X[:, 1], FIDELITY, bandwidth=None, grid=KERNELS_ONLY)
    assert result.verdict == "no_advantage"
    assert figures(result) == near(0.09, 0.69, 1.0)
    assert [step.answer for step in result.steps] == [True, False]
    assert result.effective_dimension / 300 == pytest.approx(350 / 400, abs=0.05)


def test_engineered_labels_have_a_potential_advantage(promising):
    assert promising.verdict == "potential_advantage"
    assert figures(promising) == near(0.40, 0.99, 0.77)
    assert promising.contest.outcome == "quantum"
    assert promising.quantum_accuracy - promising.classical_accuracy >= 0.15


def test_a_classical_model_learns_linear_labels(engineered):
    X = engineered[0]
    result = qfs.advantage(X, X[:, 0] > -X[:, 1], PROJECTED, bandwidth=None, grid=KERNELS_ONLY)
    assert result.verdict == "classical_learns"
    assert figures(result) == near(0.40, 0.72, 1.01)
    assert result.contest.outcome == "classical"


def test_random_labels_are_hard_for_both(engineered):
    y = np.random.default_rng(0).integers(2, size=400)
    result = qfs.advantage(engineered[0], y, PROJECTED, bandwidth=None, grid=KERNELS_ONLY)
    assert result.verdict == "hard_for_both"
    assert figures(result) == near(0.40, 1.0, 1.01)
    assert result.contest.outcome == "tie"


def test_discrete_logarithms_have_a_potential_advantage():
    X, y = datasets.make_discrete_log(2300, random_state=0)
    test = {"X_test": X[300:], "y_test": y[300:]}
    result = qfs.advantage(X[:300], y[:300], DISCRETE_LOG, grid=KERNELS_ONLY, **test)
    assert result.verdict == "potential_advantage"
    assert figures(result) == near(0.30, 1.0, 0.38)
    assert result.evidence.closest.kernel.endswith("bits")
    assert max(entry.score for entry in result.contest.classical) < 0.56
    assert result.scaling == []


@pytest.mark.parametrize("seed", range(20))
def test_random_labels_promise_nothing(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(60, 4)), rng.integers(2, size=60)
    result = qfs.advantage(X, y, PROJECTED, grid=KERNELS_ONLY, random_state=seed)
    assert result.verdict != "potential_advantage"


def test_repeated_rows_with_random_labels_are_not_learned():
    rng = np.random.default_rng(1)
    X, y = np.repeat(rng.normal(size=(24, 3)), 5, axis=0), np.repeat(rng.integers(2, size=24), 5)
    rule = {"small_difference": 0}
    result = qfs.advantage(X, y, PROJECTED, bandwidth=None, grid=KERNELS_ONLY, rule=rule)
    assert result.evidence.classical.bound < 0.6  # as if they were
    assert result.verdict == "hard_for_both"


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
def test_natural_data_gets_no_false_promise(load):
    grid = {**KERNELS_ONLY, "bandwidths": [0.5, 2]}
    result = qfs.advantage(*load(return_X_y=True), n_qubits=4, max_rows=130, grid=grid)
    assert result.verdict in ("no_advantage", "classical_learns")
    assert result.contest.outcome != "quantum"
    assert result.classical_accuracy > 0.92


def test_screening_finds_the_map_that_made_the_labels():
    X, y = datasets.make_havlicek(120, random_state=0)
    result = qfs.advantage(X, y, grid={**KERNELS_ONLY, "bandwidths": [1]})
    assert result.model.kernel == qfs.FidelityKernel(qfs.ZZFeatureMap(reps=2))
    assert result.model.bandwidth == "clip"
    assert result.verdict == "potential_advantage"
    assert [entry.name.split()[0] for entry in result.contest.quantum] == ["Fidelity", "Projected"]


@pytest.mark.parametrize(
    ("rule", "lead", "learned_share", "verdict"),
    [
        ({}, 0.2, 0.2, "potential_advantage"),
        ({}, 0.01, 0.9, "classical_learns"),  # a forest does as well
        ({}, 0.01, 0.2, "hard_for_both"),
        ({"small_difference": 0.5}, 0.2, 0.2, "no_advantage"),
        ({"bound_margin": 0.5}, 0.2, 0.2, "hard_for_both"),
        ({"bound_margin": 0.5, "small_bound": 1.1}, 0.2, 0.2, "classical_learns"),
        ({"bound_margin": 0.5, "learned_share": 0.1}, 0.2, 0.2, "classical_learns"),
    ],
)
def test_thresholds_and_validation_steer_the_verdict(promising, rule, lead, learned_share, verdict):
    leads = Lead(lead, lead - 0.05, lead + 0.05), Lead(0.1, 0.05, 0.15)
    validation = Validation("Random forest", *leads, learned_share)
    assert decide(promising.evidence, validation, DecisionRule(**rule), False)[0] == verdict


def test_g_and_d_are_followed_over_qubit_counts():
    X, y = datasets.make_engineered(n_samples=100, n_features=6, random_state=0)
    result = qfs.advantage(X, y, PROJECTED, bandwidth=None, grid=KERNELS_ONLY)
    fidelity = [point for point in result.scaling if point.kernel == "fidelity"]
    assert [point.qubits for point in fidelity] == [2, 3, 4, 5, 6]
    dimensions = [point.effective_dimension for point in fidelity]
    assert dimensions == sorted(dimensions) and dimensions[0] <= 16
    assert result.scaling[-1].effective_dimension == pytest.approx(result.effective_dimension)
    assert result.scaling[-1].geometric_difference == pytest.approx(
        result.geometric_difference, rel=0.05
    )
