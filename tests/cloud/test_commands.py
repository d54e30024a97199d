"""Paid commands, and the journal as users see it."""

import json
import logging
import zipfile

import numpy as np
import pytest
from typer.main import get_command
from typer.testing import CliRunner

from qfs import BackendError
from qfs.cli.app import app
from qfs.execution.journal import Journal
from tests.cloud.experiment import KERNEL, ROWS
from tests.cloud.standins.server import Refusal

pytestmark = pytest.mark.cloud


def qfs(*arguments, code=0, typed=None):
    result = CliRunner().invoke(app, [*map(str, arguments)], input=typed, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def journal():
    return json.loads(qfs("jobs", "--json").stdout)


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    noise = np.random.default_rng(0).normal(0, 0.1, (12, 2))
    rows = [f"{a + k % 2},{b + k % 2},{'ny'[k % 2]}" for k, (a, b) in enumerate(noise)]
    (tmp_path / "rows.csv").write_text("\n".join(["a,b,label", *rows]))

    def write(backend):
        kernel = {"type": "fidelity", "feature_map": "angle"}
        model = {"type": "qsvc", "kernel": kernel, "bandwidth": 1.0}
        content = {"data": {"path": "rows.csv"}, "model": model, "backend": backend, "seed": 0}
        (tmp_path / "job.json").write_text(json.dumps(content))
        return "job.json"

    return write


def test_every_command_that_runs_on_a_chosen_backend_can_be_told_yes():
    for name, command in get_command(app).commands.items():
        flags = {flag for parameter in command.params for flag in parameter.opts}
        assert name == "plan" or "--backend" not in flags or "--yes" in flags, name


def test_a_config_is_no_permission_to_spend(braket, config, monkeypatch):
    job = config(braket.backend(shots=100, budget={"usd": 50}))
    plan = json.loads(qfs("plan", job, "--json").stdout)
    assert plan["usd"] == pytest.approx(0.3 * plan["jobs"] + 0.00145 * plan["shots"])
    assert (plan["qubits"], plan["seconds"]) == (2, None)

    unasked = qfs("run", job, code=2).stderr
    assert "--yes" in unasked and f"${plan['usd']:.2f}" in unasked and "predict, at most" in unasked
    assert "--yes" in qfs("compare", job, code=2).stderr
    monkeypatch.setattr("qfs.cli.plan._has_terminal", lambda: True)
    assert "not sent" in qfs("run", job, code=2, typed="n\n").stderr
    assert not braket.jobs

    assert qfs("run", job, typed="y\n").stderr.count("Send them?") == 1
    assert braket.counted[0] <= plan["circuits"]

    sent, backend = len(braket.jobs), json.dumps(braket.backend(shots=100))
    qfs("predict", "qfs-out/model.qfs", "rows.csv")
    qfs("predict", "qfs-out/model.qfs", "rows.csv", "--backend", backend, code=2, typed="n\n")
    assert len(braket.jobs) == sent
    told = qfs("predict", "qfs-out/model.qfs", "rows.csv", "--backend", backend, "--yes")
    assert told.stdout.split()[1:] == ["n", "y"] * 6 and len(braket.jobs) > sent


def test_the_whole_run_must_fit_the_budget_and_a_rerun_is_free(braket, config):
    plan = json.loads(qfs("plan", config(braket.backend(shots=100)), "--json").stdout)
    short = config(braket.backend(shots=100, budget={"shots": plan["shots"] - 1}))
    assert "None of it was sent" in qfs("run", short, "--yes", code=2).stderr
    assert not braket.jobs

    enough = config(braket.backend(shots=100, budget={"shots": plan["shots"]}))
    first = json.loads(qfs("run", enough, "--yes", "--json").stdout)
    counted = braket.counted
    second = json.loads(qfs("run", enough, "--yes", "--json").stdout)
    assert (second["accuracy"], braket.counted) == (first["accuracy"], counted)
    assert any("Reused" in note for note in second["notes"])


def test_jobs_are_listed_fetched_cancelled_and_forgotten(service, config):
    job = config(service.backend(shots=100, timeout=0.5, budget={"shots": 10**5, "name": "lab"}))
    service.stuck = {0, 1}
    assert "timeout" in qfs("run", job, "--yes", code=2).stderr
    assert "timeout" in qfs("run", job, "--yes", "--set", "backend.trial=2", code=2).stderr
    first, second = service.jobs
    assert first in qfs("jobs").stdout
    assert "--all" in qfs("jobs", "cancel", code=2).stderr
    assert "no job 'nonesuch'" in qfs("jobs", "fetch", "nonesuch", code=2).stderr

    service.stuck, service.polls_to_finish = {1}, 1
    qfs("jobs", "fetch")
    assert [entry["state"] for entry in journal()["jobs"]] == ["done", "queued"]
    qfs("jobs", "cancel", "--all")
    assert [entry["state"] for entry in journal()["jobs"]] == ["done", "cancelled"]
    assert service.jobs[second].state == "cancelled"

    qfs("jobs", "forget", first)
    assert [entry["handle"] for entry in journal()["jobs"]] == [second]
    assert journal()["accounts"]["lab"]["shots"] == service.counted[1]  # the cancelled one is free
    qfs("jobs", "reset", "lab")
    assert journal()["accounts"] == {}


def test_a_task_that_completes_while_it_is_cancelling_is_kept(braket):
    backend = braket.backend(shots=100)
    braket.stuck, braket.state_once_cancelled = {0}, "cancelling"
    with pytest.raises(BackendError, match="timeout"):
        KERNEL(ROWS[:2], backend=backend | {"timeout": 0.2})
    assert "not stopped yet" in qfs("jobs", "cancel", "--all").stderr
    (job,) = braket.jobs.values()
    job.state = "done"
    KERNEL(ROWS[:2], backend=backend)
    assert len(braket.jobs) == 1
    qfs("jobs", "reset", backend["name"])  # as the user spells it, with capitals
    assert journal()["accounts"] == {}


def test_no_credential_is_stored_or_shown(service, config, tmp_path, caplog):
    caplog.set_level(logging.DEBUG, "qfs")
    job = config(service.backend(shots=100))
    service.inject("submit", Refusal(403))
    said = qfs("run", job, "--yes", code=2).output
    assert "***" in said  # the stand-in did echo them
    said += qfs("run", job, "--yes").output + qfs("plan", job).output + qfs("jobs").output

    with zipfile.ZipFile(tmp_path / "qfs-out" / "model.qfs") as model:
        stored = [model.read(name) for name in model.namelist()]
    files = [*(tmp_path / "qfs-out").iterdir(), *Journal().path.parent.iterdir()]
    assert {"report.html", "journal.sqlite"} <= {file.name for file in files}
    everything = b"".join(
        [*stored, *(f.read_bytes() for f in files), (said + caplog.text).encode()]
    )
    assert [secret for secret in service.secrets if secret.encode() in everything] == []
