from pathlib import Path

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.usefixtures("blank_reports")
PLATFORMS = Path(__file__).parents[2] / "examples" / "platforms.yaml"


def test_the_example_agrees_on_all_platforms(command):
    # Fewer and narrower training rows than the example's, since two simulators take one at a time.
    smaller = ["--set", "model.n_qubits=3", "--set", "data.test_size=0.8"]
    found = command.json("compare", PLATFORMS, *smaller)
    assert [result["backend"] for result in found["results"]] == [
        "native",
        "qiskit:aer",
        "pennylane:default.qubit",
        "pennylane:lightning.qubit",
        "braket:local",
    ]
    for result in found["results"]:
        assert result["error"] is None
        assert result["kernel_rmse"] < 1e-10 and result["circuits"] >= 569
        assert result["agreement"] == 1 and result["accuracy"] == found["exact_accuracy"] > 0.85


def test_ideal_noisy_and_mitigated_stand_side_by_side(command, fruit):
    Path("three.yaml").write_text(
        "data: fruit.csv\n"
        "model: {n_qubits: 2, bandwidth: 1}\n"
        "backends:\n"
        "  - native\n"
        "  - &noisy {name: native, noise: {readout: [0.05, 0.1]}}\n"
        "  - {<<: *noisy, mitigation: [readout]}\n"
    )
    ideal, noisy, mitigated = command.json("compare", "three.yaml")["results"]
    assert mitigated["label"] == "native, noisy, readout"
    assert max(ideal["kernel_rmse"], mitigated["kernel_rmse"]) < 1e-9 < 0.02 < noisy["kernel_rmse"]

    matrices = np.load("qfs-comparison/gram_matrices.npz")
    errors = (matrices["native, noisy"] - matrices["exact"])[np.triu_indices(30, 1)]
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(noisy["kernel_rmse"])
    assert sorted(matrices["y"]) == ["apple"] * 15 + ["pear"] * 15
    columns = pd.read_csv("qfs-comparison/predictions.csv").columns.tolist()
    models = ["native", "native, noisy", mitigated["label"], "exact", "baseline"]
    assert columns == ["line", "true", *models, *(f"{name}_decision" for name in models)]


def test_a_failed_backend_is_shown_and_the_others_are_kept(command, fruit):
    flags = ["--backend", "acme:q1", "--backend", "{shots: 100}", "--repeats", "2"]
    result = command("compare", "fruit.csv", *flags, "--set", "model.bandwidth=1")
    lines = [line.split() for line in result.stdout.splitlines()]
    assert ["acme:q1", "failed"] in lines
    assert sum(line[:3] == ["native,", "100", "shots"] for line in lines) == 2
    assert "acme:q1 failed: Unknown backend 'acme'" in result.stderr
    assert pd.read_csv("qfs-comparison/predictions.csv")["repeat"].tolist() == [0] * 10 + [1] * 10


def test_it_is_an_error_if_no_backend_runs(command, fruit):
    assert "No backend ran" in command.refusal("compare", "fruit.csv", "--backend", "acme")
    assert not Path("qfs-comparison").exists()
