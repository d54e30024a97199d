"""``qfs new-plugin``: writes an installable package with a working backend."""

import re
from importlib import resources
from importlib.metadata import entry_points
from pathlib import Path
from string import Template
from typing import Annotated

import typer

from qfs.cli.terminal import say
from qfs.core import registry
from qfs.core.errors import InputError
from qfs.core.files import replacing


def new_plugin(
    name: Annotated[str, typer.Argument(help="The folder to create, and the backend's name.")],
    remote: Annotated[
        bool, typer.Option("--remote", help="For a paid machine behind a queue, not a simulator.")
    ] = False,
) -> None:
    """Start a plugin in ./NAME, with a backend that works and its tests."""
    backend = write_plugin(name, Path(), remote)
    say(
        f"Wrote the plugin to ./{name}. Install and check it:\n\n"
        f"  pip install -e ./{name}\n"
        f"  python -m qfs.testing {backend}{' --budget usd=50' if remote else ''}"
    )


def write_plugin(name: str, parent: Path, remote: bool = False) -> str:
    """Write the package to ``parent / name``, and return the name of its backend."""
    backend, folder = _backend_name(name), parent / name
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(f"{folder} already exists. Choose another name, or move it away.")
    words = re.split("[-_]", backend)
    package = "_".join(["qfs", *words])
    names = {
        "backend": backend,
        "package": package,
        "distribution": package.replace("_", "-"),
        "cls": "".join(map(str.capitalize, words)) + "Device",
    }
    common = resources.files("qfs.cli") / "template"
    own = common / "remote" if remote else common
    sources = {
        Path("pyproject.toml"): common,
        Path("README.md"): own,
        Path(package, "__init__.py"): common,
        Path(package, "backend.py"): own,
        Path("tests", "test_backend.py"): own,
    }
    if remote:
        sources[Path(package, "service.py")] = own
    for path, templates in sources.items():
        source = templates / f"{path.name}.in"
        with replacing(folder / path) as draft:
            draft.write_text(Template(source.read_text("utf-8")).substitute(names), "utf-8")
    return backend


def _backend_name(name: str) -> str:
    backend = re.sub("^qfs[-_]", "", name.lower())
    if not re.fullmatch("[a-z][a-z0-9]*([-_][a-z0-9]+)*", backend) or len(name) > 64:
        raise InputError(
            f"{name!r} cannot name a plugin. Begin with a letter and use up to 64 letters, "
            "digits, - and _, as in `qfs new-plugin acme`."
        )
    if backend in {"qfs", *registry.names("backend"), *entry_points(group="qfs").names}:
        raise InputError(f"An installed backend or plugin is called {backend!r}. Use another name.")
    return backend
