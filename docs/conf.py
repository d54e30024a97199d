"""Sphinx's settings. Nothing here may need the network, to build the site or to read it."""

import re
import sys
from importlib.metadata import version as installed_version
from pathlib import Path

from sphinx.application import Sphinx

project = "qfs"
release = installed_version("quantum-feature-spaces")
sys.path.insert(0, str(Path(__file__).parent))
extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc", "api_pages"]

numpydoc_show_class_members = False  # api_pages chooses them
numpydoc_xref_param_type = True
numpydoc_xref_ignore = "all"
toc_object_entries = False  # each name has a heading

myst_heading_anchors = 4  # the same anchors as on a git host
smartquotes = False  # they would turn the -- of a flag into a dash

html_theme = "furo"
html_title = "Quantum Feature Spaces"
html_static_path = ["_static"]
html_css_files = ["tables.css"]
html_show_copyright = False
html_copy_source = False
html_theme_options = {"top_of_page_buttons": []}


def add_sidebar(app: Sphinx, page: str, source: list[str]) -> None:
    """Make the sidebar from the lists in index.md, which thus stays plain Markdown."""
    if page != "index":
        return
    for section in source[0].split("\n## ")[1:]:
        caption = section.partition("\n")[0]
        pages = re.findall(r"^- \[.+?\]\(([\w-]+)\.md\)", section, re.MULTILINE)
        lines = ["```{toctree}", ":hidden:", f":caption: {caption}", *pages, "```"]
        source[0] += "\n" + "\n".join(lines) + "\n"


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_sidebar)
