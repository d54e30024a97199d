import importlib
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

import qfs.testing
from qfs.cli.app import app


@pytest.fixture
def new_plugin(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name: CliRunner().invoke(app, ["new-plugin", name])


@pytest.mark.parametrize(("name", "backend"), [("acme", "acme"), ("qfs-My-Chip2", "my-chip2")])
def test_the_new_backend_passes_the_suite(name, backend, new_plugin, plugin, monkeypatch):
    result = new_plugin(name)
    assert result.exit_code == 0 and f"qfs.testing {backend}" in result.stdout
    project = tomllib.loads(Path(name, "pyproject.toml").read_text())["project"]
    monkeypatch.syspath_prepend(Path(name).resolve())
    module = importlib.import_module(project["entry-points"]["qfs"][backend])
    plugin(qfs_backends=module.qfs_backends)
    assert "seeds" not in repr(qfs.testing.check_backend(backend))  # only skips are listed


@pytest.mark.parametrize("name", ["../up", "two words", "9lives", "a--b", "é", "x" * 65, ""])
def test_a_name_that_cannot_be_a_package_writes_nothing(name, new_plugin, tmp_path):
    result = new_plugin(name)
    assert result.exit_code == 2 and "cannot name a plugin" in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["native", "qfs-qiskit", "builtin", "qfs"])
def test_a_name_in_use_is_refused(name, new_plugin):
    assert "another name" in new_plugin(name).stderr


def test_existing_work_is_kept(new_plugin):
    Path("acme").mkdir()
    Path("acme/README.md").write_text("mine")
    assert new_plugin("acme").exit_code == 2
    assert [path.read_text() for path in Path("acme").iterdir()] == ["mine"]


def test_the_tutorial_shows_the_cirq_example_as_it_is():
    root = Path(__file__).parents[2]
    example = root / "examples" / "qfs-cirq" / "qfs_cirq" / "backend.py"
    assert example.read_text("utf-8") in (root / "docs" / "plugins.md").read_text("utf-8")
