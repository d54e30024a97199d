import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
SCRIPTS = [
    script
    for script in sorted(EXAMPLES.rglob("*.py"))
    if not script.relative_to(EXAMPLES).parts[0].startswith("qfs-")  # packages of their own
    and not script.name.startswith("_")
]


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_the_example_runs_and_reports(script, request, tmp_path, monkeypatch, capsys):
    if '"shared"' in script.read_text(encoding="utf-8"):
        request.getfixturevalue("shared_data")
    if "import torch" in script.read_text(encoding="utf-8"):
        pytest.importorskip("torch", reason="torch is not installed")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.syspath_prepend(script.parent)
    monkeypatch.setattr(sys, "argv", [str(script), "--quick"])
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out.strip()


def test_the_eight_published_accuracies_are_reproduced(shared_data, monkeypatch, capsys):
    script = EXAMPLES / "reproductions" / "bowles.py"
    monkeypatch.syspath_prepend(script.parent)
    monkeypatch.setattr(sys, "argv", [str(script), str(shared_data)])
    runpy.run_path(str(script), run_name="__main__")
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[1:]]
    published = [0.70, 0.85, 0.728, 0.952, 0.9833, 0.8167, 0.95, 0.8333]
    assert [float(row[2]) for row in rows] == published
    assert [float(rows[i][1]) for i in (0, 2, 4, 5)] == [0.75, 0.776, 1, 1]  # on the training rows
