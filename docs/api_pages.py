"""A Sphinx extension that writes the API reference, with a page for each section of names."""

import inspect
import re
import shutil
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from numpydoc.xref import DEFAULT_LINKS
from public_names import Section, is_record, resolve, sections, shown_members
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.ext.autodoc.mock import mock

import qfs
from qfs.core import docstrings

FOLDER = "api"  # git ignores it


def _entry(name: str) -> Iterator[str]:
    thing, (module, _, short) = resolve(name), name.rpartition(".")
    yield from [short, "-" * len(short), "", f".. currentmodule:: {module}", ""]
    if not inspect.isclass(thing):
        yield from [f".. autofunction:: {short}", ""]
        return
    yield from [f".. autoclass:: {short}", ""]
    own, inherited = shown_members(thing)
    for base, labels in inherited.items():
        links = ", ".join(f":obj:`~{base}.{label}`" for label in labels)
        yield from [f"   From :class:`{base}`: {links}.", ""]
    for label, member in own.items():
        directive = "automethod" if callable(member) else "autoproperty"
        yield from [f"   .. {directive}:: {label}", ""]


def _page(section: Section) -> str:
    return re.sub(r"\W+", "-", section.title.lower())


def _write_pages(app: Sphinx) -> None:
    listed = sections()
    with mock(["torch"]):  # so that the site builds without it. A mock takes no `|`
        from qfs.torch.layer import QuantumLayer
    qfs.torch.QuantumLayer = QuantumLayer
    shutil.rmtree(folder := Path(app.srcdir, FOLDER), ignore_errors=True)
    folder.mkdir()
    for section in listed:
        lines = [section.title, "=" * len(section.title), ""]
        lines += [line for name in section.names for line in _entry(name)]
        (folder / f"{_page(section)}.rst").write_text("\n".join(lines), encoding="utf-8")


def _add_overview(app: Sphinx, page: str, source: list[str]) -> None:
    """Follow the words of api.md with a table of each section's names."""
    if page != "api":
        return
    pages = [f"{FOLDER}/{_page(section)}" for section in sections()]
    lines = ["", "```{toctree}", ":hidden:", *pages, "```"]
    for section in sections():
        lines += ["", f"## {section.title}", "", "```{eval-rst}", ".. list-table::", ""]
        for name in section.names:
            summary = " ".join(docstrings.sections(resolve(name))[""].split("\n\n")[0].split())
            lines += [f"   * - :obj:`~{name}`", f"     - {summary}"]
        lines.append("```")
    source[0] += "\n".join(lines) + "\n"


def _signature(app: Sphinx, kind: str, name: str, thing: Any, *_: Any) -> tuple[str, str] | None:
    """Annotations stay only where no docstring states the types."""
    if is_record(thing):
        return "", ""
    if kind == "property" or "Parameters" not in docstrings.sections(thing):
        return None
    called = thing.__init__ if hasattr(thing.__init__, "__signature__") else thing
    return re.sub(r"^\(self(, )?", "(", str(docstrings.unannotated(called))), ""


@cache
def _classes() -> dict[str, str]:
    names = (name for section in sections() for name in section.names)
    return {short: name for name in names if (short := name.rpartition(".")[2])[0].isupper()}


def _link_types(app: Sphinx, config: Config) -> None:
    """Types that are public classes become links. numpydoc's own links need the network."""
    config.numpydoc_xref_aliases = {word: word for word in DEFAULT_LINKS} | _classes()


def _link_mentions(app: Sphinx, kind: str, name: str, _: Any, __: Any, lines: list[str]) -> None:
    """So does a public class that a sentence names."""

    def link(found: re.Match[str]) -> str:
        return f":obj:`~{_classes()[found[1]]}`" if found[1] in _classes() else found[0]

    lines[:] = [re.sub(r"``(\w+)``", link, line) for line in lines]


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("config-inited", _link_types, priority=100)
    app.connect("autodoc-process-docstring", _link_mentions, priority=900)
    app.connect("builder-inited", _write_pages)
    app.connect("source-read", _add_overview)
    app.connect("autodoc-process-signature", _signature, priority=100)
    return {"parallel_read_safe": True}
