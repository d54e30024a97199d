import importlib
import pkgutil
import re
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

import qfs.testing
from qfs.cli.app import app


@pytest.fixture
def new_plugin(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(app, ["new-plugin", *words])


@pytest.mark.parametrize(("name", "backend"), [("acme", "acme"), ("qfs-My-Chip2", "my-chip2")])
def test_the_new_backend_passes_the_suite(name, backend, new_plugin, plugin, monkeypatch):
    result = new_plugin(name)
    assert result.exit_code == 0 and f"qfs.testing {backend}" in result.stdout
    project = tomllib.loads(Path(name, "pyproject.toml").read_text())["project"]
    monkeypatch.syspath_prepend(Path(name).resolve())
    module = importlib.import_module(project["entry-points"]["qfs"][backend])
    plugin(qfs_backends=module.qfs_backends)
    assert "seeds" not in str(qfs.testing.check_backend(backend))  # only skips are listed


def test_the_new_remote_backend_is_paid_routes_and_passes_the_suite(
    new_plugin, plugin, monkeypatch
):
    assert "qfs.testing far --budget usd=50" in new_plugin("far", "--remote").stdout
    monkeypatch.syspath_prepend(Path("far").resolve())
    plugin(qfs_backends=importlib.import_module("qfs_far").qfs_backends)
    monkeypatch.setattr("qfs_far.service.SECONDS_IN_QUEUE", 0.02)
    backend = {"name": "far", "options": {"folder": "jobs"}}
    with pytest.raises(qfs.BudgetError):
        qfs.testing.check_backend(backend)
    report = qfs.testing.check_backend(backend | {"budget": {"usd": 50}})
    passed = {found.check for found in report.findings if found.status == "passed"}
    assert passed >= {"compiling", "routing", "price", "bill", "find", "cancel", "another_process"}
    device = qfs.Device.of("far")
    assert len(device.couplers) == device.n_qubits - 1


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


def test_the_stable_modules_hold_what_the_manual_says_and_all_that_the_templates_import():
    root = Path(__file__).parents[2]
    page = (root / "docs" / "plugins.md").read_text("utf-8")
    table = page.partition("## Stable modules")[2].partition("\n## ")[0]
    stable = dict(re.findall(r"^\| `(qfs[\w.]*)` \|(.*)\|$", table, re.MULTILINE))
    for module, names in stable.items():
        for name in re.findall(r"`(\w+)`", names):
            assert pkgutil.resolve_name(f"{module}:{name}") is not None
    taught = [*root.glob("qfs/cli/template/**/*.in"), *root.glob("examples/qfs-cirq/*/*.py")]
    text = "\n".join([page, *(path.read_text("utf-8") for path in taught)])
    imported = set(re.findall(r"^(?:from|import) (qfs[\w.]*)", text, re.MULTILINE))
    assert "qfs.backends" in imported and imported <= stable.keys()
