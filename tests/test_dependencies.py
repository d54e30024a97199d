"""Whatever the source imports is declared, and not merely brought along by another package."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRA_OF = {"qfs": "dask", "qfs/torch": "torch"} | {
    f"plugins/{folder.name}": folder.name.removeprefix("qfs_")
    for folder in sorted(ROOT.glob("plugins/qfs_*"))
}


def imported(folder):
    for path in folder.rglob("*.py"):
        if path.parent == ROOT / "qfs/torch" != folder:
            continue
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module


@pytest.mark.parametrize(("folder", "extra"), EXTRA_OF.items())
def test_every_import_is_declared(folder, extra):
    if extra == "torch":
        pytest.importorskip("torch", reason="torch is not installed")
    wanted = PROJECT["dependencies"] + PROJECT["optional-dependencies"][extra]
    declared = {canonicalize_name(Requirement(line).name) for line in wanted}
    provided = {
        module
        for module, packages in packages_distributions().items()
        if declared & set(map(canonicalize_name, packages))
    }
    used = {module.partition(".")[0] for module in imported(ROOT / folder)}
    assert used - provided - sys.stdlib_module_names - {"qfs", Path(folder).name} == set()
