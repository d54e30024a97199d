import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.datasets import make_moons
from typer.testing import CliRunner

from qfs import Executor, RemoteBackend
from qfs.cli.app import app
from qfs.execution.opening import opened

GRID = "{C: [1, 32], gamma_scales: [1], bandwidths: [1], trees: [], widths: [], folds: 2}"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def qfs(*arguments, code=0, typed=None):
    result = CliRunner().invoke(app, arguments, input=typed, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def config(**settings):
    Path("study.yaml").write_text(yaml.safe_dump(settings))
    return "study.yaml"


def study(source, *flags):
    return json.loads(qfs("advantage", source, "--grid", GRID, "--json", *flags).stdout)


def test_a_table_gets_a_verdict_a_report_and_a_winner_that_runs(monkeypatch):
    X, y = make_moons(80, noise=0.4, random_state=0)
    pd.DataFrame(X, columns=["a", "<b>"]).assign(kind=y).to_csv("moons.csv", index=False)
    printed = qfs("advantage", "moons.csv", "--grid", GRID, "--seed", "3").stdout
    out = Path("qfs-advantage").resolve()
    result = json.loads((out / "results.json").read_text())
    assert f"Verdict: {result['verdict']}" in printed and "Gaussian SVM" in printed
    assert result["kernels_screened"] > 20 and result["rows"] == 80

    page = (out / "report.html").read_text(encoding="utf-8")
    for part in ("Decision path", "Contest", "Geometric difference against qubits", "&lt;b&gt;"):
        assert part in page
    assert "Effective dimension against qubits" in page and "qfs advantage --grid" in page

    monkeypatch.chdir(out)
    run = json.loads(qfs("run", "winner.yaml", "--json").stdout)
    assert run["accuracy"] == pytest.approx(result["quantum_accuracy"])
    assert (run["qubits"], run["bandwidth"]) == (result["qubits"], result["bandwidth"])


def test_a_configs_kernel_is_studied_on_its_backend():
    feature_map = {"type": "discrete_log", "p": 8191, "g": 17, "k": 10}
    source = config(
        data={"dataset": "discrete_log", "options": {"n_samples": 200}},
        model={"kernel": {"type": "fidelity", "feature_map": feature_map}, "C": 3},
        backend={"shots": 1000},
    )
    run = qfs("advantage", source, "--grid", GRID, "--json")
    result = json.loads(run.stdout)
    assert result["verdict"] == "potential_advantage" and result["geometric_difference"] > 2
    assert result["quantum_accuracy"] > 0.9 > 0.75 > result["classical_accuracy"]
    assert result["shots"] == 1000 * result["circuits"] > 0
    assert "built to favour" in result["notes"][-1] and "leaves aside: C" in run.stderr


def test_regression_gives_r2_and_a_winner_that_repeats_it():
    source = config(
        data={"dataset": "qnn_regression", "options": {"n_samples": 80, "n_features": 2}},
        model={"kernel": {"type": "projected", "feature_map": "hamiltonian"}},
    )
    result = study(source, "--rule", "{small_difference: 100}", "--out", "here")
    assert result["quantum_accuracy"] is None and result["rule"]["small_difference"] == 100
    run = json.loads(qfs("run", "here/winner.yaml", "--json").stdout)
    assert run["r2"] == pytest.approx(result["quantum_r2"])


@pytest.mark.parametrize("test", [None, "other.csv"])
def test_recognising_a_patient_is_not_learning(test):
    rng = np.random.default_rng(0)
    for name in ("visits.csv", "other.csv"):
        patient = np.arange(120) // 5
        X = rng.normal(size=(24, 3))[patient] + rng.normal(0, 0.01, (120, 3))
        table = pd.DataFrame(X, columns=list("abc"))
        table.assign(patient=[name + str(n) for n in patient], ill=patient % 2).to_csv(
            name, index=False
        )
    data = {"path": "visits.csv", "group": "patient", "test": test}
    result = study(
        config(data=data, model={"kernel": "projected"}), "--rule", "{small_difference: 0}"
    )
    assert result["verdict"] == "hard_for_both"
    low, high = result["contest"]["constant_guess"]["quantum_lead_interval"]
    assert high - low > 0.25


class Paid(RemoteBackend):
    def __init__(self):
        super().__init__("paid")
        self.jobs, self.circuits = {}, 0

    def submit(self, batch, tag):
        self.jobs[tag] = Executor().run([batch])[0]
        self.circuits += len(batch)
        return tag

    def fetch(self, handle):
        return self.jobs[handle]


@pytest.mark.parametrize("kernel", ["fidelity", "projected"])
def test_a_paid_device_gets_only_what_was_agreed_to(kernel, monkeypatch):
    device = Paid()
    monkeypatch.setattr(
        "qfs.execution.executor.opened",
        lambda settings, needs_budget: device if settings.budget else opened(settings, False),
    )
    monkeypatch.setattr("qfs.experiments.report.for_advantage.advantage_report", lambda *_: "")
    source = config(
        data={"dataset": "moons", "options": {"n_samples": 24}},
        model={"kernel": kernel},
        backend={"shots": 20, "budget": {"shots": 10**6}},
    )
    command = "advantage", source, "--grid", GRID, "--json"
    assert "--yes" in qfs(*command, code=2).stderr
    monkeypatch.setattr("qfs.cli.plan._has_terminal", lambda: True)
    assert "not sent" in qfs(*command, code=2, typed="n\n").stderr
    assert not device.jobs and not Path("qfs-advantage").exists()

    asked = qfs(*command, typed="y\n").stderr
    assert asked.count("Send them?") == 1
    assert 0 < device.circuits <= int(re.search(r"(\d+) circuits", asked)[1])
    sent = device.circuits
    qfs(*command, "--yes")
    assert device.circuits == sent


@pytest.mark.parametrize(
    ("flags", "message"),
    [(("--grid", "huge"), "quick, full"), (("--max-rows", "3"), "max_rows")],
)
def test_a_mistake_exits_with_two_and_leaves_nothing(flags, message):
    result = qfs("advantage", config(data={"dataset": "iris"}), *flags, code=2)
    assert message in result.stderr and not Path("qfs-advantage").exists()
