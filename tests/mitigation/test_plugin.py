import json
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

from qfs.cli.app import app
from qfs.core import registry

PACKAGE = Path(__file__).parents[2] / "examples" / "qfs-rescale"


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """The example's metadata on the path, as an installer leaves it, and a fresh registry."""
    project = tomllib.loads((PACKAGE / "pyproject.toml").read_text())["project"]
    record = tmp_path / "site" / "qfs_rescale-0.1.0.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: qfs-rescale\nVersion: 0.1.0\n")
    points = [f"{name} = {module}" for name, module in project["entry-points"]["qfs"].items()]
    (record / "entry_points.txt").write_text("\n".join(["[qfs]", *points]))
    monkeypatch.syspath_prepend(record.parent)
    monkeypatch.syspath_prepend(PACKAGE)
    monkeypatch.setattr(registry, "_registry", None)


def test_an_installed_mitigation_runs_from_a_config(installed, tmp_path):
    arguments = ["compare", str(PACKAGE / "config.yaml"), "--out", str(tmp_path / "out"), "--json"]
    outcome = CliRunner().invoke(app, arguments)
    assert outcome.exit_code == 0, outcome.output
    (result,) = json.loads(outcome.stdout)["results"]
    assert result["kernel_rmse"] < 1e-10  # on two qubits, its model of this noise is exact
