import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from qfs.cli import app


class Command:
    def __call__(self, *arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        return result

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout)

    def refusal(self, *arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert (result.exit_code, result.stdout) == (2, "")
        assert result.stderr.count("Error: ") == 1
        return result.stderr


@pytest.fixture
def command(tmp_path, monkeypatch):
    """``qfs``, run in this process and in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return Command()


@pytest.fixture
def blank_reports(monkeypatch):
    """Drawing takes longer than training, and has tests of its own."""
    monkeypatch.setattr("qfs.experiments.report.for_run.run_report", lambda run: "")
    monkeypatch.setattr("qfs.experiments.compare.study_report.comparison_report", lambda *given: "")


@pytest.fixture
def fruit(tmp_path):
    """``fruit.csv``: 40 rows that ``length`` alone separates."""
    rng = np.random.default_rng(0)
    is_pear = np.arange(40) % 2
    frame = pd.DataFrame(
        {
            "length": (3 + 4 * is_pear + rng.normal(0, 0.3, 40)).round(2),
            "weight": (150 + 40 * is_pear + rng.normal(0, 9, 40)).round(1),
            "kind": np.where(is_pear, "pear", "apple"),
        }
    )
    frame.to_csv(tmp_path / "fruit.csv", index=False)
    return frame
