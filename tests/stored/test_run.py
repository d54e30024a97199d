"""Models that 0.1.0's ``qfs run`` saved, new rows, and what its ``qfs predict`` printed for them.

It took dates for words, filled gaps among words with the commonest, took an ARFF file's comment
for the header, and split a line only at its tabs.
"""

from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from qfs.cli import app

HERE = Path(__file__).parent / "run_v1"


@pytest.mark.parametrize("name", ["dates_and_gaps.csv", "quoted.arff", "aligned.data"])
def test_a_model_reads_new_rows_by_the_rules_it_was_trained_with(name):
    rows = HERE / name
    result = CliRunner().invoke(app, ["predict", str(rows.with_suffix(".qfs")), str(rows)])
    assert result.exit_code == 0, result.stderr
    expected = np.loadtxt(rows.with_suffix(".out"), skiprows=1)
    np.testing.assert_allclose(np.array(result.stdout.split()[1:], float), expected, atol=1e-9)
