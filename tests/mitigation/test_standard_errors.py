"""Stated standard errors beside the scatter of many seeded runs."""

import numpy as np
import pytest

import qfs

KERNEL = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=2, entanglement="linear"))


def runs_of(n_qubits, distances, depolarizing, shots, mitigation):
    row = np.pi + np.linspace(0.2, -0.3, n_qubits)[None]
    others = row + np.outer(distances, np.cos(np.arange(n_qubits)))
    noise = {"depolarizing_2q": depolarizing, "readout": [0.02, 0.05]}
    backend = {"noise": noise, "shots": shots, "mitigation": mitigation}
    runs = [KERNEL.evaluate(row, others, backend | {"seed": seed}) for seed in range(100)]
    values = np.array([run.values[0] for run in runs])
    errors = np.array([run.standard_errors[0] for run in runs])
    assert (np.abs(values - values.mean(axis=0)) < 2 * errors).mean(axis=0).min() >= 0.88
    return values, errors, runs


@pytest.mark.parametrize(
    "mitigation", [["readout", "zne"], ["depolarizing"], ["readout", "depolarizing"]], ids="+".join
)
def test_they_are_right_near_1_and_below(mitigation):
    values, errors, _ = runs_of(3, [0.02, 0.06, 0.15, 0.4], 0.005, 2000, mitigation)
    assert values[:, 0].mean() > 0.98
    np.testing.assert_allclose(errors.mean(axis=0), values.std(axis=0), rtol=0.3)


def test_they_cover_runs_of_which_some_fall_back_to_a_line():
    values, errors, runs = runs_of(4, [0.25], 0.085, 1000, ["readout", "zne"])
    assert 20 < sum("with a line" in " ".join(run.notes) for run in runs) < 80
    assert values.std() > 0.1
    assert errors.mean() == pytest.approx(values.std(), rel=0.4)
